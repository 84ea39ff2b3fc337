"""lightstudio's real stages of training, one at a time and on any device, and a GPU's clock."""

import warnings
from collections.abc import Callable
from types import ModuleType

import kernels
import numpy as np
from scenes import Scene

from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.render.gaussians.rasteriser import StageBuffers, bin_count


class Stages:
    """Draws a scene on black. `camera` is chapter 1's, and pictures are (height, width, 3)."""

    def __init__(self, device: Device, camera, scene: Scene) -> None:
        self.device, size, count = device, (camera.width, camera.height), len(scene)
        planes, state = kernels.stored(scene).planes, np.zeros((abi.STATE_PLANES, count), "f4")
        state[: len(planes)] = planes
        self.state = device.upload(state)
        self._buffers = buffers = StageBuffers(device, count, bin_count(size))
        buffers.use_for(count, size)
        self._project = abi.ProjectArgs(
            gaussians=abi.Gaussians(planes=self.state, count=count),
            camera=kernels.pinhole(camera),
            projection=buffers.projection,
        )
        self._image = device.empty((4, *size[::-1]), np.float32)
        self._gradient = device.zeros((3, *size[::-1]), np.float32)
        self._sums = device.zeros((count, abi.SUM_WORDS), np.uint64)
        drawn = {"projection": buffers.projection, "bins": buffers.bins, "image": self._image}
        self._blend = abi.BlendArgs(**drawn)
        self._backward = abi.BlendBackwardArgs(gradient=self._gradient, sums=self._sums, **drawn)

    def project_and_bin(self) -> None:
        self.device.run("project", self._project)
        self.device.run("bin", self._buffers.bin_args)

    def blend(self) -> None:
        self.device.run("blend", self._blend)

    def blend_backward(self) -> None:
        self.device.run("blend_backward", self._backward)

    def picture(self) -> np.ndarray:
        self.project_and_bin()
        self.blend()
        return self.device.download(self._image)[:3].transpose(1, 2, 0)

    def sums(self, gradient: np.ndarray) -> np.ndarray:
        """Takes the loss's gradient by each pixel of the last picture. For each Gaussian, it gives
        the gradient by red, green, blue and log opacity, as integers with 16 bits of fraction."""
        self.device.fill(self._gradient, gradient.transpose(2, 0, 1))
        self.device.fill(self._sums, np.zeros(self._sums.shape, np.uint64))
        self.blend_backward()
        return self.device.download(self._sums).view(np.int64)[:, [6, 7, 8, 0]]

    def update(self, **rates: float) -> None:
        """One step of Adam, from the last sums."""
        args = abi.UpdateArgs(project=self._project, sums=self._sums, state=self.state, **rates)
        self.device.run("update", args)


def milliseconds(cupy: ModuleType, work: Callable[[], object], device=None) -> float:
    """The median time of a GPU's work, by CUDA events. Give `device` if the work is its stages."""
    with warnings.catch_warnings(action="ignore"):  # newer versions of CuPy have another spelling
        stream = cupy.cuda.ExternalStream(device.stream) if device else cupy.cuda.Stream.null
    marks = []
    for _ in range(11):
        work()
        marks.append(stream.record())
    marks[-1].synchronize()
    return float(np.median(list(map(cupy.cuda.get_elapsed_time, marks[1:-1], marks[2:]))))
