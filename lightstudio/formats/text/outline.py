"""A glyph's curves as straight edges on an integer grid."""

import math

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
        curves = [
            np.clip(_snap(segment, following) * (self._scale, -self._scale), -_LIMIT, _LIMIT)
            for segment, following in zip(segments, segments[1:] + segments[:1], strict=True)
        ]
        points = [_sample(np.vstack([curves[n - 1][-1], curve])) for n, curve in enumerate(curves)]
        return np.rint(np.concatenate(points)).astype(np.int64)


def _snap(segment: tuple[Point, ...], following: tuple[Point, ...]) -> NDArray[np.float64]:
    """Rounds away the last bits of HarfBuzz's floats, which may differ between processors."""
    points = np.rint(np.nan_to_num(segment, posinf=0, neginf=0))
    if len(segment) == len(following) == 2 and all(
        abs(before + after - 2 * end) < 0.01
        for before, end, after in zip(*segment, following[0], strict=True)
    ):
        # TrueType implies a point halfway between two controls. Rounding it would leave a kink.
        points[1] = (points[0] + np.rint(following[0])) / 2
    return np.asarray(points, np.float64)


def _sample(controls: NDArray[np.float64]) -> NDArray[np.float64]:
    """Points along a Bézier curve, without its first; Wang's formula says how many."""
    degree = len(controls) - 1
    if degree == 1:
        return controls[1:]
    dx, dy = np.diff(controls, 2, axis=0).T
    bend = math.sqrt((dx * dx + dy * dy).max())
    steps = max(1, math.ceil(math.sqrt(degree * (degree - 1) * bend / (8 * _TOLERANCE))))
    t = (np.arange(1, steps + 1) / steps)[:, None]
    points = controls[:, None]
    for _ in range(degree):
        points = points[:-1] * (1 - t) + points[1:] * t
    return np.asarray(points[0])


def expand_ranges(first: Integers, counts: Integers) -> tuple[Integers, Integers]:
    """Concatenates range(first[i], first[i] + counts[i]). Returns each item's i, and its value."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]
