"""Traced points in the host's memory."""

from dataclasses import replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightstudio.core import exact
from lightstudio.core.records import identity_record, record


@record
class Viewpoint:
    """A picture's camera. The picture is 2 units high at z = 0, and the eye is on the z axis."""

    aspect: float
    fov: float  # vertical, in degrees
    subject_z: float
    density: str
    isolation: float = 0  # from 0 for a scene to 1 for a subject on a plain backdrop, or cut out

    @cached_property
    def eye(self) -> float:
        return 1 / exact.tan_degrees(self.fov / 2)


@identity_record
class Points:
    """One row per point, in priority order."""

    position: NDArray[np.float32]  # x, y, z: y is up, and larger z is nearer
    normal: NDArray[np.float32]
    color: NDArray[np.uint8]  # sRGB
    uv: NDArray[np.float32]  # 0 to 1 from the picture's top left
    weight: NDArray[np.float32]  # the inverse of the sampling density
    emphasis: NDArray[np.float32]  # how strongly the light style shows it
    viewpoint: Viewpoint
    grade: NDArray[np.int16] | None = None  # the levels that the light style adds to `color`

    def __len__(self) -> int:
        return len(self.weight)

    def first(self, count: int) -> Self:
        """The first points, which are a sparser sample of the whole picture."""
        return self.rows(slice(count))

    def rows(self, which: slice | NDArray[np.intp]) -> Self:
        arrays = (item for item in vars(self).items() if isinstance(item[1], np.ndarray))
        chosen: dict[str, Any] = {name: array[which] for name, array in arrays}
        return replace(self, **chosen)

    def graded(self) -> Self:
        """In the colours of the light style."""
        if self.grade is None:
            return self
        levels = np.clip(self.color + self.grade.astype(np.int32), 0, 255)
        return replace(self, color=levels.astype(np.uint8), grade=None)


@cache
def linear_levels() -> NDArray[np.float32]:
    """The linear light of each 8-bit sRGB level."""
    return np.array([exact.srgb_to_linear(level / 255) for level in range(256)], np.float32)


def nearest_levels(light: ArrayLike) -> NDArray[np.uint8]:
    """The 8-bit sRGB levels of linear light."""
    levels = linear_levels()
    return np.asarray(np.searchsorted((levels[:-1] + levels[1:]) / 2, np.asarray(light)), np.uint8)


@cache
def _rounding() -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """For each upper half of a float's bits: its lowest level, and the light that ends that level.

    Floats that share an upper half differ by less than a level, so they span two levels at most.
    """
    ends = np.array([*(exact.srgb_to_linear((n + 0.5) / 255) for n in range(255)), np.inf], "f4")
    lowest = np.nan_to_num((np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32))
    levels = np.searchsorted(ends, lowest).astype(np.uint8)
    return levels, ends[levels]


def rounded_levels(light: NDArray[np.float32]) -> NDArray[np.uint8]:
    """As `nearest_levels`, but nearest on the sRGB scale, and quick enough for a whole picture."""
    (lowest, ends), values = _rounding(), np.ascontiguousarray(light).reshape(-1)
    levels = np.empty(len(values), np.uint8)
    for start in range(0, len(values), 1 << 16):
        part = values[start : start + (1 << 16)]
        upper = (part.view(np.uint32) >> 16).astype(np.intp)
        levels[start : start + len(part)] = lowest.take(upper) + (part > ends.take(upper))
    return levels.reshape(light.shape)
