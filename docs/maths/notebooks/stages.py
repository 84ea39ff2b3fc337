"""lightstudio's real stages of training, one at a time and on any device, and a GPU's clock."""

import warnings
from collections.abc import Callable
from types import ModuleType

import kernels
import numpy as np
from scenes import Scene

from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.native import abi
from lightstudio.native.device import Device


class Stages:
    """`camera` is chapter 1's, and pictures are (height, width, 3). They are drawn on black, and
    only the backward stage sees the `background`."""

    def __init__(
        self, device: Device, camera, scene: Scene | Gaussians, background=(0, 0, 0)
    ) -> None:
        self.device, size, count = device, (camera.width, camera.height), len(scene)
        held, state = kernels.stored(scene), np.zeros((abi.STATE_PLANES, count), "f4")
        state[: len(held.planes)] = held.planes
        self.state = device.upload(state)
        self._buffers = buffers = kernels.stage_buffers(device, count, *size)
        self._project = abi.ProjectArgs(
            gaussians=abi.Gaussians(planes=self.state, count=count, degree=held.degree),
            camera=kernels.pinhole(camera),
            projection=buffers.projection,
        )
        self._image = device.empty((4, *size[::-1]), np.float32)
        self._gradient = device.zeros((3, *size[::-1]), np.float32)
        self.sum_words = device.zeros((count, abi.SUM_WORDS), np.uint64)
        drawn = {"projection": buffers.projection, "bins": buffers.bins, "image": self._image}
        self._blend = abi.BlendArgs(**drawn)
        self._backward = abi.BlendBackwardArgs(
            gradient=self._gradient, sums=self.sum_words, **drawn
        )
        self._backward.background = tuple(background)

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

    def all_sums(self, gradient: np.ndarray) -> np.ndarray:
        """Takes the loss's gradient by each pixel of the last picture. For each Gaussian, it gives
        what blend_backward adds up, as integers with 16 bits of fraction."""
        self.device.fill(self._gradient, gradient.transpose(2, 0, 1))
        self.device.fill(self.sum_words, np.zeros(self.sum_words.shape, np.uint64))
        self.blend_backward()
        return self.device.download(self.sum_words).view(np.int64)

    def sums(self, gradient: np.ndarray) -> np.ndarray:
        """Of those, the gradient by red, green, blue and log opacity."""
        return self.all_sums(gradient)[:, [6, 7, 8, 0]]

    def update(self, **fields) -> None:
        """One step of Adam, from the last sums."""
        args = abi.UpdateArgs(
            project=self._project, sums=self.sum_words, state=self.state, **fields
        )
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
