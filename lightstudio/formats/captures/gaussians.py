"""A capture in the host's memory, in its file's own coordinates."""

from dataclasses import field, replace
from math import isqrt
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record, record
from lightstudio.core.vectors import Vector
from lightstudio.formats.captures.cameras import View

HARMONIC_0 = 0.28209479177387814  # a colour is 0.5 plus this times the first coefficient
SHAPE_PLANES = 11  # those before the harmonics


@record
class UpHint:
    """What a file says about which way is up."""

    axis: Vector
    stated: bool  # the file states it, as opposed to its format's convention
    either_way: bool = False  # the opposite direction is just as common


@identity_record
class StoredCamera:
    view: View
    elements: dict[str, NDArray[Any]]  # as the file has them


@identity_record
class Gaussians:
    """The values of an INRIA PLY, with one row of `planes` per property. The kernels read that
    array directly, and the properties below are views of it."""

    planes: NDArray[np.float32]
    up_hint: UpHint | None = None
    antialiased: bool = False  # trained with Mip-Splatting's filter, which preserves energy
    file_format: str = ""  # such as "SPZ version 2"
    dropped: int = 0  # rows of the file that held no usable numbers
    extras: dict[str, NDArray[Any]] = field(default_factory=dict)  # a PLY's other properties
    precise: NDArray[np.float64] | None = None  # float64 positions, if float32 is too coarse
    camera: StoredCamera | None = None

    @staticmethod
    def planes_for(count: int, degree: int) -> NDArray[np.float32]:
        return np.zeros((SHAPE_PLANES + 3 * (degree + 1) * (degree + 1), count), np.float32)

    def __len__(self) -> int:
        return int(self.planes.shape[1])

    @property
    def position(self) -> NDArray[np.floating]:
        return self.planes[0:3] if self.precise is None else self.precise

    @property
    def log_scale(self) -> NDArray[np.float32]:
        """Natural logarithms of the standard deviations along each Gaussian's three axes."""
        return self.planes[3:6]

    @property
    def rotation(self) -> NDArray[np.float32]:
        """A quaternion w, x, y, z, of any length."""
        return self.planes[6:10]

    @property
    def logit(self) -> NDArray[np.float32]:
        """The logit of the opacity, which may be infinite."""
        return self.planes[10, :]

    @property
    def harmonics(self) -> NDArray[np.float32]:
        """Spherical harmonics, indexed by coefficient, channel and Gaussian."""
        return self.planes[SHAPE_PLANES:].reshape((self.degree + 1) ** 2, 3, len(self))

    @property
    def degree(self) -> int:
        return isqrt((len(self.planes) - SHAPE_PLANES) // 3) - 1

    def only(self, kept: NDArray[np.bool_]) -> Self:
        extras = {name: values[kept] for name, values in self.extras.items()}
        planes = self.planes.compress(kept, axis=1)
        precise = None if self.precise is None else self.precise.compress(kept, axis=1)
        return replace(self, planes=planes, extras=extras, precise=precise)


@identity_record
class PointCloud:
    """Points with no size. Each array has three rows."""

    position: NDArray[np.float64]
    color: NDArray[np.uint8] | None  # sRGB
    normal: NDArray[np.float32] | None
    up_hint: UpHint | None = None
    file_format: str = ""
    dropped: int = 0
    camera: StoredCamera | None = None

    def __len__(self) -> int:
        return int(self.position.shape[1])

    def only(self, kept: NDArray[np.bool_]) -> Self:
        color = None if self.color is None else self.color[:, kept]
        normal = None if self.normal is None else self.normal[:, kept]
        return replace(self, position=self.position[:, kept], color=color, normal=normal)
