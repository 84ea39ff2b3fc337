"""Traced points in the host's memory."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightstudio.core import exact


@dataclass(frozen=True)
class Viewpoint:
    """A picture's camera. The picture is 2 units high at z = 0, and the eye is on the z axis."""

    aspect: float
    fov: float  # vertical, in degrees
    subject_z: float
    density: str

    @cached_property
    def eye(self) -> float:
        return 1 / exact.tan_degrees(self.fov / 2)


@dataclass(frozen=True, eq=False)
class Points:
    """One row per point, in priority order."""

    position: NDArray[np.float32]  # x, y, z: y is up, and larger z is nearer
    normal: NDArray[np.float32]
    color: NDArray[np.uint8]  # sRGB
    uv: NDArray[np.float32]  # 0 to 1 from the picture's top left
    weight: NDArray[np.float32]  # the inverse of the sampling density
    emphasis: NDArray[np.float32]  # how strongly the light style shows it
    viewpoint: Viewpoint

    def __len__(self) -> int:
        return len(self.weight)

    def first(self, count: int) -> Self:
        """The first points, which are a sparser sample of the whole picture."""
        arrays = {name: value for name, value in vars(self).items() if name != "viewpoint"}
        return replace(self, **{name: array[:count] for name, array in arrays.items()})


@cache
def linear_levels() -> NDArray[np.float32]:
    """The linear light of each 8-bit sRGB level."""
    return np.array([exact.srgb_to_linear(level / 255) for level in range(256)], np.float32)


def nearest_levels(light: ArrayLike) -> NDArray[np.uint8]:
    """The 8-bit sRGB levels of linear light."""
    levels = linear_levels()
    return np.asarray(np.searchsorted((levels[:-1] + levels[1:]) / 2, np.asarray(light)), np.uint8)


def rounded_levels(light: NDArray[np.float32]) -> NDArray[np.uint8]:
    """As `nearest_levels`, but nearest on the sRGB scale, as a deep signal is rounded to 8 bits."""
    halves = np.array([exact.srgb_to_linear((n + 0.5) / 255) for n in range(255)], np.float32)
    levels = np.empty(light.shape, np.uint8)
    rows = max((1 << 18) * len(light) // max(light.size, 1), 1)  # the search takes 8 bytes a value
    for top in range(0, len(light), rows):
        levels[top : top + rows] = np.searchsorted(halves, light[top : top + rows])
    return levels
