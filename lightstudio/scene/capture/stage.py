"""Where a capture's subject is, and how it stands.

The stage is a picture's world laid over the capture: y is up, the front faces +z, and the subject
is about 2 across. Lamps, dust and music work there as they do on a picture.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lightstudio import exact_arrays
from lightstudio.media.captures.gaussians import Gaussians, PointCloud
from lightstudio.media.points import Viewpoint
from lightstudio.native import abi
from lightstudio.scene.hashing import uniform
from lightstudio.scene.statistics import weighted_quantile
from lightstudio.scene.tracer import FOV
from lightstudio.scene.vectors import add, cross, direction, dot, scaled
from lightstudio.score.units import Vector

Rows = NDArray[np.float64]  # x, y and z

VIEWPOINT = Viewpoint(1.0, FOV, 0.0, "even")
SAMPLE = 32768
BULK, FENCE = 0.05, 0.35  # a floater lies this far past the bulk's ends, as a share of its length
FRINGE = 0.002  # the share of the rest that may lie outside the subject's box, on each side
# A place has this share of itself on most sides, this many times as far off as its median.
SURROUNDINGS, SPRAWL = 0.02, 2.5
FRONT_CELLS, FRONT_LEAD = 48, 1.25


def along(axes: tuple[Vector, ...], rows: NDArray[Any]) -> Rows:
    x, y, z = np.asarray(rows, np.float64)
    return np.stack([a * x + b * y + c * z for a, b, c in axes])


def lengths(rows: Rows) -> NDArray[np.float64]:
    x, y, z = rows
    return np.asarray(np.sqrt(x * x + y * y + z * z))


def sample_of(capture: Gaussians | PointCloud, count: int) -> tuple[NDArray[np.intp], Rows]:
    """Indices from all over a file, and their opacities."""
    chosen = np.arange(len(capture))
    if len(capture) > count:
        chosen = ((np.arange(count) + uniform(0, count)) * (len(capture) / count)).astype(np.intp)
    if isinstance(capture, PointCloud):
        return chosen, np.ones(len(chosen))
    return chosen, exact_arrays.sigmoid(capture.logit[chosen]) + 1e-9


def _ends(rows: Rows, weights: Rows, share: float) -> tuple[Rows, Rows]:
    low, high = (
        np.array([[weighted_quantile(row, weights, at)] for row in rows])
        for at in (share, 1 - share)
    )
    return low, high


@dataclass(frozen=True, eq=False)
class Stage:
    """All but the last three are in the capture's coordinates."""

    centre: Vector
    right: Vector
    up: Vector
    back: Vector
    unit: float
    sure: bool = True  # of up
    is_place: bool = False  # it has surroundings, so the camera stands inside it
    outline: Rows | None = None  # the subject's outermost points, on the stage

    @classmethod
    def of(cls, capture: Gaussians | PointCloud, up: Vector, sure: bool = True) -> Self:
        chosen, weights = sample_of(capture, SAMPLE)
        positions = capture.position[:, chosen]
        # Turning about x takes each tool's habit into the others', and so their fronts.
        back = direction(cross((1, 0, 0), up) if abs(up[0]) < 0.9 else cross(up, (0, 1, 0)))
        rows = along((cross(up, back), up, back), positions)
        middle = _ends(rows, weights, 0.5)[0]
        near = weighted_quantile(lengths(rows - middle), weights, 0.5)
        if is_place := _is_surrounded(rows - middle, weights, SPRAWL * near):
            kept = lengths(rows - middle) <= near
        else:
            weights = weights * _breadths(capture, chosen)
            low, high = _ends(rows, weights, BULK)
            fence = FENCE * (high - low).max()
            kept = ((rows >= low - fence) & (rows <= high + fence)).all(axis=0)
        back = _front(positions[:, kept], up, back)
        axes = cross(up, back), up, back
        rows, weights = along(axes, positions[:, kept]), weights[kept]
        low, high = _ends(rows, weights, FRINGE)
        middle = _ends(rows, weights, 0.5)[0] if is_place else (low + high) / 2
        rows = np.clip(rows, low, high) - middle
        radii = np.sqrt(rows[0] * rows[0] + rows[2] * rows[2])
        unit = max(weighted_quantile(radii, weights, 1 - FRINGE), float(np.abs(rows[1]).max()))
        unit = unit if unit > 1e-20 else _own_size(capture, chosen)
        centre: Vector = (0, 0, 0)
        for axis, place in zip(axes, middle[:, 0].tolist(), strict=True):
            centre = add(centre, axis, place)
        outline = _outline(np.minimum(radii / unit, 1), rows[1] / unit)
        return cls(centre, *axes, unit, sure, is_place, outline)

    def turned_in(self, vector: Vector) -> Vector:
        return dot(vector, self.right), dot(vector, self.up), dot(vector, self.back)

    def turned_out(self, vector: Vector) -> Vector:
        return add(add(scaled(self.right, vector[0]), self.up, vector[1]), self.back, vector[2])

    def placed_in(self, position: Vector) -> Vector:
        return scaled(self.turned_in(add(position, self.centre, -1)), 1 / self.unit)

    def placed_out(self, position: Vector) -> Vector:
        return add(self.centre, self.turned_out(position), self.unit)

    def rows_in(self, positions: NDArray[Any]) -> Rows:
        offsets = np.asarray(positions, np.float64) - np.array(self.centre)[:, None]
        return along((self.right, self.up, self.back), offsets) / self.unit

    @property
    def native(self) -> abi.Stage:
        return abi.Stage(self.centre, self.right, self.up, self.back, self.unit)


def _is_surrounded(offsets: Rows, weights: Rows, reach: float) -> bool:
    x, _, z = offsets
    sides = (exact_arrays.total(weights[side > reach]) for side in (x, -x, z, -z))
    return (
        reach > 0 and sum(side > SURROUNDINGS * exact_arrays.total(weights) for side in sides) > 2
    )


def _breadths(capture: Gaussians | PointCloud, chosen: NDArray[np.intp]) -> Rows:
    """A plain surface has few Gaussians, and wide ones. The cap holds floaters back."""
    if isinstance(capture, PointCloud):
        return np.ones(len(chosen))
    second = exact_arrays.exp(np.clip(np.sort(capture.log_scale[:, chosen], axis=0)[1], -40, 40))
    typical = np.sort(second)[len(second) // 2]
    return np.asarray(np.clip(second / typical, 1, 8))


def _front(positions: NDArray[Any], up: Vector, usual: Vector) -> Vector:
    """Of four sides, the one that shows the most centres, which crowd where there is detail."""

    def showing(back: Vector) -> float:
        rows = along((cross(up, back), up, back), positions)
        rows -= rows.min(axis=1)[:, None]
        x, y, z = rows * (FRONT_CELLS / max(float(rows.max()), 1e-20))
        cells = x.astype(np.intp) * (FRONT_CELLS + 1) + y.astype(np.intp)
        nearest = np.zeros(cells.max() + 1)
        np.maximum.at(nearest, cells, z)
        return np.count_nonzero(z > nearest[cells] - 0.7) * (FRONT_LEAD if back == usual else 1)

    right = cross(up, usual)
    return max((usual, right, scaled(right, -1), scaled(usual, -1)), key=showing)


def _own_size(capture: Gaussians | PointCloud, chosen: NDArray[np.intp]) -> float:
    """For a capture whose centres all coincide."""
    if isinstance(capture, PointCloud):
        return 1
    largest = float(exact_arrays.exp(capture.log_scale[:, chosen].max()))
    return 3 * largest if 1e-20 < largest < 1e20 else 1


def _outline(radii: Rows, heights: Rows) -> Rows:
    """The shape that the subject sweeps as it turns: the widest point in each slice of height."""
    slices = np.floor(heights * 16).astype(np.int64)
    order = np.lexsort((radii, slices))
    widest = order[np.flatnonzero(np.diff(slices[order], append=math.inf))]
    chosen = np.concatenate([widest, [heights.argmin(), heights.argmax()]])
    return np.stack([radii[chosen], heights[chosen]])


ON_STAGE = Stage((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), 1)
