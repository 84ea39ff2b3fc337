"""The trainer's memory on a device, and the stages of one step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.render.gaussians.rasteriser import StageBuffers, bin_count
from lightstudio.train.photos import PhotoStore
from lightstudio.train.schedule import Schedule
from lightstudio.train.starting import Extent
from lightstudio.train.views import TrainingView

NEAR = 0.01  # of a typical camera's distance from the scene
SSIM_SHARE = 0.25
OPACITY_COST = 0.04  # of the mean opacity, beside the mean error of a pixel
EXPOSURE_DECAY = 0.3


class TrainerState(NamedTuple):
    """All that changes from one step to the next."""

    step: int
    planes: NDArray[np.float32]  # see ls_state_plane
    gains: NDArray[np.int64]  # see ls_exposures

    @classmethod
    def first(cls, gaussians: Gaussians, photos: int) -> "TrainerState":
        planes = np.zeros((abi.STATE_PLANES, len(gaussians)), np.float32)
        planes[: abi.STATE_MOMENTUM] = gaussians.planes
        return cls(0, planes, np.zeros(3 * photos + 3, np.int64))


class Trainer:
    def __init__(
        self,
        device: Device,
        views: Sequence[TrainingView],
        photos: PhotoStore,
        schedule: Schedule,
        extent: Extent,
        state: TrainerState,
    ) -> None:
        """`photos` starts with those of the views."""
        self._device, self._views, self._photos = device, views, photos
        self._schedule, self._extent, self.step = schedule, extent, state.step
        self.count, most = state.planes.shape[1], schedule.most_gaussians
        self._states = [device.empty(abi.STATE_PLANES * most, np.float32) for _ in range(2)]
        device.fill(self._state(), state.planes)
        self._gains = device.upload(state.gains.copy())
        self._totals = device.zeros(abi.LOSS_TOTALS, np.int64)
        self._keys = device.empty(3 * most, np.uint64)
        self._buffers = StageBuffers(device, most, max(bin_count(view.lens.size) for view in views))
        self._values_compared = self._errors_read = 0

        pixels = max(view.lens.size[0] * view.lens.size[1] for view in views)
        image, gradient = (device.empty(planes * pixels, np.float32) for planes in (4, 3))
        sums = device.zeros(abi.SUM_WORDS * most, np.uint64)
        self._blend = abi.BlendArgs(image=image)
        self._loss = abi.LossArgs(image=image, gradient=gradient, totals=self._totals)
        self._loss.exposures = abi.Exposures(gains=self._gains, photos=len(views))
        self._backward = abi.BlendBackwardArgs(image=image, gradient=gradient, sums=sums)
        self._update = abi.UpdateArgs(sums=sums)

    def _state(self) -> Buffer:
        return self._states[0].rows(0, abi.STATE_PLANES * self.count)

    def state(self) -> TrainerState:
        planes = self._device.download(self._state()).reshape(abi.STATE_PLANES, self.count)
        return TrainerState(self.step, planes, self._device.download(self._gains))

    def gaussians(self) -> Gaussians:
        planes = self._device.download(self._states[0].rows(0, abi.STATE_MOMENTUM * self.count))
        return Gaussians(planes.reshape(abi.STATE_MOMENTUM, self.count))

    def take_mean_squared_error(self) -> float:
        """Of the steps since the last call. It waits for them."""
        total = int(self._device.download(self._totals)[abi.TOTAL_SQUARED_ERROR])
        mean = (total - self._errors_read) / abi.LOSS_STEPS / max(self._values_compared, 1)
        self._errors_read, self._values_compared = total, 0
        return mean

    def advance(self) -> None:
        schedule, step, run = self._schedule, self.step, self._device.run
        if count := schedule.count_before(step, self.count):
            self._densify(count)
        index, factor = schedule.photo(step), schedule.factor(step)
        photo, buffers = self._photos.on_device(index, factor), self._buffers
        buffers.use_for(self.count, (photo.width, photo.height))

        update, blend, loss, backward = self._update, self._blend, self._loss, self._backward
        project = update.project
        project.camera = self._views[index].pinhole(NEAR * self._extent.distance, factor)
        project.gaussians.planes = update.state = self._states[0]
        project.gaussians.count, project.gaussians.degree = self.count, schedule.degree(step)
        project.projection = blend.projection = backward.projection = buffers.projection
        blend.bins = backward.bins = buffers.bins
        # Against a changing background, only an opaque surface can match a photo.
        loss.background = backward.background = tuple(exact_arrays.uniform(step, 3).tolist())
        loss.photo, loss.ssim_share = photo, SSIM_SHARE
        exposures = loss.exposures
        exposures.photo, exposures.decay = index, EXPOSURE_DECAY
        exposures.rate = schedule.exposure_rate(step)
        schedule.set_rates(step, update)
        update.opacity_cost = OPACITY_COST * photo.width * photo.height / self.count

        run("project", project)
        run("bin", buffers.bin_args)
        run("blend", blend)
        run("loss", loss)
        run("blend_backward", backward)
        run("update", update)
        self._values_compared += 3 * photo.width * photo.height
        self.step += 1

    def _densify(self, count: int) -> None:
        old, new = self._states
        args = abi.DensifyArgs(state=old, new_state=new, count=self.count, new_count=count)
        args.keys, args.seed = self._keys, self.step
        args.centre, args.radius = self._extent.centre, self._extent.radius
        self._device.run("densify", args)
        self._states, self.count = [new, old], count
