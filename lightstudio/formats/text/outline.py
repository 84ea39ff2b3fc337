"""A glyph's curves as straight edges on an integer grid."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record

GRID = 1 << 16  # steps to the em
_TOLERANCE = 4  # steps that an edge may stray from its curve: 1/8 pixel at a 2000 pixel em
_LIMIT = 32 * GRID  # no real glyph extends further, but a damaged one may

Integers = NDArray[np.int64]
Box = tuple[int, int, int, int]  # left, top, right, bottom
Point = tuple[float, float]


@identity_record
class Outline:
    edges: Integers  # rows of x0, y0, x1, y1, with y down; every contour is closed
    box: Box


def box_of(edges: Integers) -> Box:
    x, y = edges[:, 0:4:2], edges[:, 1:4:2]
    return int(x.min()), int(y.min()), int(x.max()), int(y.max())


class Pen:
    """Receives a glyph from HarfBuzz, which calls these methods by name."""

    def __init__(self, units_per_em: int) -> None:
        self._scale = GRID / units_per_em
        self._contours: list[list[tuple[Point, ...]]] = []

    def moveTo(self, point: Point) -> None:
        self._contours.append([(point,)])

    def lineTo(self, *points: Point) -> None:
        self._contours[-1].append(points)

    qCurveTo = curveTo = lineTo

    def closePath(self) -> None:
        pass

    def outline(self) -> Outline | None:
        rings = [self._flatten(segments) for _, *segments in self._contours if segments]
        if not rings:
            return None
        edges = np.concatenate([np.hstack([np.roll(ring, 1, axis=0), ring]) for ring in rings])
        box = box_of(edges)
        return Outline(edges, box) if box[0] < box[2] and box[1] < box[3] else None

    def _flatten(self, segments: list[tuple[Point, ...]]) -> Integers:
        """In plain floats, since NumPy is slow on so few numbers."""
        curves = [
            [(_limited(x * self._scale), _limited(y * -self._scale)) for x, y in _snap(one, later)]
            for one, later in zip(segments, segments[1:] + segments[:1], strict=True)
        ]
        axes: tuple[list[float], list[float]] = [], []
        for number, curve in enumerate(curves):
            xs, ys = zip(curves[number - 1][-1], *curve, strict=True)
            steps = _steps_along(xs, ys)
            for axis, controls in zip(axes, (xs, ys), strict=True):
                axis += _sample(controls, steps)
        return np.asarray(np.rint(np.column_stack(axes)), np.int64)


def _limited(steps: float) -> float:
    return min(max(steps, -_LIMIT), _LIMIT)


def _rounded(point: Point) -> Point:
    x, y = (round(value, 0) if math.isfinite(value) else 0.0 for value in point)
    return x, y


def _snap(segment: tuple[Point, ...], following: tuple[Point, ...]) -> list[Point]:
    """Rounds away the last bits of HarfBuzz's floats, which may differ between processors."""
    points = list(map(_rounded, segment))
    if len(segment) == len(following) == 2 and all(
        abs(before + after - 2 * end) < 0.01
        for before, end, after in zip(*segment, following[0], strict=True)
    ):
        # TrueType implies a point halfway between two controls. Rounding it would leave a kink.
        (x, y), (next_x, next_y) = points[0], _rounded(following[0])
        points[1] = (x + next_x) / 2, (y + next_y) / 2
    return points


def _steps_along(xs: Sequence[float], ys: Sequence[float]) -> int:
    """How many edges a Bézier curve needs, by Wang's formula."""
    degree, most = len(xs) - 1, 0.0
    for n in range(degree - 1):
        dx, dy = ((at[n + 2] - at[n + 1]) - (at[n + 1] - at[n]) for at in (xs, ys))
        most = max(most, dx * dx + dy * dy)
    bend = math.sqrt(most)
    return max(1, math.ceil(math.sqrt(degree * (degree - 1) * bend / (8 * _TOLERANCE))))


def _sample(controls: Sequence[float], steps: int) -> Sequence[float]:
    """One coordinate of the points along a Bézier curve, without its first."""
    if len(controls) == 2:
        return controls[1:]
    shares = [(1 - step / steps, step / steps) for step in range(1, steps + 1)]
    rows = [[a * s + b * t for s, t in shares] for a, b in pairwise(controls)]
    while len(rows) > 1:
        rows = [
            [a * s + b * t for a, b, (s, t) in zip(*pair, shares, strict=True)]
            for pair in pairwise(rows)
        ]
    return rows[0]


def expand_ranges(first: Integers, counts: Integers) -> tuple[Integers, Integers]:
    """Concatenates range(first[i], first[i] + counts[i]). Returns each item's i, and its value."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]
