"""Where a capture's subject is, and how it stands.

The subject frame gives a capture the coordinates of a picture: y is up, the front faces +z, and the
subject is about 2 across. Lamps, dust and music work in it as they do on a picture.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.exact_arrays import weighted_quantile
from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Vector, add, dot, scaled
from lightstudio.formats.captures.cameras import View
from lightstudio.formats.points import Viewpoint
from lightstudio.native import abi
from lightstudio.render.gaussians.region import Region
from lightstudio.render.points.survey import FOV

Rows = NDArray[np.float64]  # x, y and z

VIEWPOINT = Viewpoint(1.0, FOV, 0.0, "even")


def along(axes: tuple[Vector, ...], rows: NDArray[Any]) -> Rows:
    x, y, z = np.asarray(rows, np.float64)
    return np.stack([a * x + b * y + c * z for a, b, c in axes])


def lengths(rows: Rows) -> NDArray[np.float64]:
    x, y, z = rows
    return np.asarray(np.sqrt(x * x + y * y + z * z))


def ends_of(rows: Rows, weights: Rows, share: float) -> tuple[Rows, Rows]:
    """As columns: where each row has that share of the weight below it, and above it."""
    low, high = (
        np.array([[weighted_quantile(row, weights, at)] for row in rows])
        for at in (share, 1 - share)
    )
    return low, high


@identity_record
class SubjectFrame:
    """Its centre, axes and unit are in the capture's coordinates."""

    centre: Vector
    right: Vector
    up: Vector
    back: Vector
    unit: float
    sure: bool = True  # whether the up axis can be trusted
    outline: Rows | None = None  # of an object: the radii and heights of its outermost points
    region: Region | None = None  # of a place
    photograph: View | None = None  # the one view that the capture was made from

    def vector_from_capture(self, vector: Vector) -> Vector:
        return dot(vector, self.right), dot(vector, self.up), dot(vector, self.back)

    def vector_to_capture(self, vector: Vector) -> Vector:
        return add(add(scaled(self.right, vector[0]), self.up, vector[1]), self.back, vector[2])

    def point_from_capture(self, position: Vector) -> Vector:
        return scaled(self.vector_from_capture(add(position, self.centre, -1)), 1 / self.unit)

    def point_to_capture(self, position: Vector) -> Vector:
        return add(self.centre, self.vector_to_capture(position), self.unit)

    def rows_from_capture(self, positions: NDArray[Any]) -> Rows:
        offsets = np.asarray(positions, np.float64) - np.array(self.centre)[:, None]
        return along((self.right, self.up, self.back), offsets) / self.unit

    @cached_property
    def native(self) -> abi.SubjectFrame:
        return abi.SubjectFrame(
            centre=self.centre, right=self.right, up=self.up, back=self.back, unit=self.unit
        )


IDENTITY_FRAME = SubjectFrame((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), 1)
