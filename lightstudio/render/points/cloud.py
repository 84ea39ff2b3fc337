"""Points on a device, one plane of floats per property."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from lightstudio.core.records import record
from lightstudio.formats.points import Points, Viewpoint, linear_levels, rounded_levels
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device


@record
class Cloud:
    device: Device
    planes: Buffer
    count: int
    viewpoint: Viewpoint

    @classmethod
    def upload(cls, device: Device, points: Points) -> Self:
        colour, rank = linear_levels()[points.color], np.arange(len(points), dtype=np.float32)
        columns = points.position, points.normal, colour, points.uv
        planes = np.vstack([*(part.T for part in columns), points.weight, points.emphasis, rank])
        return cls(device, device.upload(planes), len(points), points.viewpoint)

    @cached_property
    def native(self) -> abi.Cloud:
        return abi.Cloud(planes=self.planes, count=self.count)

    def download(self, first: int | None = None) -> Points:
        """Colours are rounded to 8 bits, and clipped at white."""
        rows = self.device.download(self.planes, first).T
        return Points(
            position=rows[:, 0:3].copy(),
            normal=rows[:, 3:6].copy(),
            color=rounded_levels(rows[:, 6:9]),
            uv=rows[:, 9:11].copy(),
            weight=rows[:, 11].copy(),
            emphasis=rows[:, 12].copy(),
            viewpoint=self.viewpoint,
        )

    def arranged(self) -> Self:
        """The same points, sorted so that they draw faster. Each keeps its priority rank."""
        device = self.device
        arranged = replace(self, planes=device.empty((abi.PLANES, self.count), np.float32))
        keys, spare = device.empty(self.count, np.uint64), device.empty(self.count, np.uint64)
        args = abi.ArrangeArgs(source=self.native, arranged=arranged.native, keys=keys, spare=spare)
        device.run("arrange", args)
        return arranged
