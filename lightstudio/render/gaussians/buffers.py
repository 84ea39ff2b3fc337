"""A capture's Gaussians on a device, and what each of them adds to a view."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Size
from lightstudio.formats.captures.decoding import is_far_from_origin
from lightstudio.formats.captures.gaussians import SHAPE_PLANES, Gaussians
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.render.gaussians.rasteriser import bin_count, entry_capacity, rasterise
from lightstudio.render.gaussians.subject_frame import SubjectFrame
from lightstudio.render.gaussians.view import View

NEAR = 0.01  # as in gsplat, and scaled down for a subject smaller than one unit


@identity_record
class DeviceGaussians:
    device: Device
    planes: Buffer
    native: abi.Gaussians
    subject_frame: SubjectFrame  # in the coordinates of those planes

    @classmethod
    def upload(cls, device: Device, gaussians: Gaussians, subject_frame: SubjectFrame) -> Self:
        rows = gaussians.planes
        if is_far_from_origin(gaussians.position):
            # The kernels hold Gaussians and cameras in float32, which is precise only near zero.
            rows = rows.copy()
            rows[:3] = gaussians.position - np.array(subject_frame.centre, np.float64)[:, None]
            subject_frame = replace(subject_frame, centre=(0, 0, 0))
        planes = device.upload(rows)
        native = abi.Gaussians(planes=planes, count=len(gaussians), degree=gaussians.degree)
        native.antialiased = gaussians.antialiased
        return cls(device, planes, native, subject_frame)

    @property
    def count(self) -> int:
        return self.native.count

    @cached_property
    def as_cloud(self) -> abi.Cloud:
        return abi.Cloud(planes=self.planes, count=self.count)

    def project_args(self, view: View, size: Size) -> abi.ProjectArgs:
        """The view is in the subject frame, and the camera in the capture's own coordinates."""
        subject_frame, args = self.subject_frame, abi.ProjectArgs()
        args.gaussians, camera = self.native, args.camera
        camera.position = subject_frame.point_to_capture(view.position)
        camera.right, camera.down, camera.forward = map(subject_frame.vector_to_capture, view[1:4])
        camera.fx = camera.fy = view.focal
        camera.cx, camera.cy = view.centre
        camera.width, camera.height = size
        camera.near = NEAR * min(subject_frame.unit, 1)
        return args

    def render(self, view: View, size: Size) -> NDArray[np.float32]:
        """Planes of premultiplied red, green and blue in sRGB, and of transmittance."""
        image = self.device.empty((4, size[1], size[0]), np.float32)
        rasterise(self.device, self.project_args(view, size), abi.BlendArgs(image=image))
        return self.device.download(image)

    def importance(
        self, views: list[View], size: Size
    ) -> tuple[NDArray[np.float64], NDArray[np.uint64]]:
        """For each Gaussian, over all views: the pixels that it covers, and the squared error that
        leaving it out would make."""
        sums = self.device.zeros((2, self.count), np.uint64)
        for view in views:
            rasterise(self.device, self.project_args(view, size), abi.ImportanceArgs(sums=sums))
        weights, errors = self.device.download(sums)
        return weights / abi.WEIGHT_STEPS, errors


def memory_needed(count: int, degree: int, size: Size) -> int:
    """The bytes that a GPU holds for a capture and its frame, outside a transition."""
    own = 4 * (SHAPE_PLANES + 3 * (degree + 1) * (degree + 1))
    projected, sorting = 40, 9
    counting = 4 * min(bin_count(size), 8192) * min(count // 256 + 1, 1024)
    frame = 4 * entry_capacity(count) + 34 * size[0] * size[1]
    return count * (own + projected + sorting) + counting + frame
