"""Rasterises text by exact pixel coverage. Font libraries' pixels change with their versions.

Edges are cut at every row and then at every column. Each piece adds the area to its right within
its pixel, and the rest of its height to the next pixel; a running sum along the row gives the
coverage. Heights are integers that cancel exactly, so nothing leaks past a glyph.
"""

import math

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record
from lightstudio.formats.text.layout import Block
from lightstudio.formats.text.outline import GRID, Integers, box_of, expand_ranges

_STEPS = 1 << 11  # sub-pixel steps per pixel
_FULL = 2 * _STEPS * _STEPS  # a covered pixel; 255 times this fits 31 bits
_LARGEST_EM = 1e12  # beyond it, floats no longer resolve a pixel
_EDGES_AT_ONCE = 4096

Floats = NDArray[np.float64]


@identity_record
class Coverage:
    left: int
    top: int
    alpha: NDArray[np.uint8]  # rows, columns; linear in area

    @property
    def region(self) -> tuple[slice, slice]:
        """Its rows and columns of the frame."""
        rows, columns = self.alpha.shape
        return slice(self.top, self.top + rows), slice(self.left, self.left + columns)


def fill(block: Block, em: float, x: float, y: float, size: tuple[int, int]) -> Coverage | None:
    """Draws `em` pixels to the em, with the box's top left at (x, y) of a (width, height) frame."""
    return fill_edges(block.edges, em, x, y, size)


def fill_edges(
    boundary: Integers, em: float, x: float, y: float, size: tuple[int, int]
) -> Coverage | None:
    if not (len(boundary) and 0 < em <= _LARGEST_EM and math.isfinite(x) and math.isfinite(y)):
        return None
    ink = [side / GRID for side in box_of(boundary)]
    left = max(math.floor(x + ink[0] * em), 0)
    top = max(math.floor(y + ink[1] * em), 0)
    columns = min(math.ceil(x + ink[2] * em), size[0]) - left
    rows = min(math.ceil(y + ink[3] * em), size[1]) - top
    if columns <= 0 or rows <= 0:
        return None

    # A spare column on the left gathers all that is off the frame, and two on the right are unused.
    areas = np.zeros((rows, columns + 3), np.int32)
    origin = np.array([[x - left], [y - top]] * 2) * _STEPS
    for start in range(0, len(boundary), _EDGES_AT_ONCE):
        edges = boundary[start : start + _EDGES_AT_ONCE].T
        ends = np.rint(np.ascontiguousarray(edges[:4]) * (em * _STEPS / GRID) + origin)
        _add_areas(areas, *_cut_at_rows(ends, edges[4], rows))
    np.cumsum(areas, axis=1, out=areas)
    np.clip(areas, 0, _FULL, out=areas)
    areas *= 255
    areas += _FULL // 2
    areas //= _FULL
    alpha = areas[:, 1:-2].astype(np.uint8, order="C")
    return Coverage(left, top, alpha) if alpha.any() else None


def _cut_at_rows(
    ends: Floats, side: NDArray[np.int64], rows: int
) -> tuple[NDArray[np.int64], Floats, Floats, Floats]:
    """Each piece's row, least and greatest x, and signed height."""
    top, bottom = np.clip(ends[1::2], 0, rows * _STEPS).astype(np.int64)
    first = top // _STEPS
    edge, row = expand_ranges(first, np.where(bottom > top, (bottom - 1) // _STEPS + 1 - first, 0))
    x0, y0, x1, y1 = ends.take(edge, axis=1)
    upper, lower = np.maximum(y0, row * _STEPS), np.minimum(y1, (row + 1) * _STEPS)
    slope = (x1 - x0) / (y1 - y0)
    a, b = x0 + (upper - y0) * slope, x0 + (lower - y0) * slope
    return row, np.minimum(a, b), np.maximum(a, b), (lower - upper) * side[edge]


def _add_areas(
    areas: NDArray[np.int32], row: NDArray[np.int64], low: Floats, high: Floats, height: Floats
) -> None:
    columns = areas.shape[1] - 3
    high = np.maximum(high, low + 1)  # gives an upright piece a width to divide by
    first, last = (np.clip(np.floor(x / _STEPS), -1, columns).astype(np.int64) for x in (low, high))
    piece, column = expand_ranges(first, last - first + 1)
    low, high, height, column_left = low[piece], high[piece], height[piece], column * _STEPS
    start = np.where(column < 0, low, np.maximum(low, column_left))
    end = np.maximum(start, np.minimum(high, column_left + _STEPS))
    before, after = (np.rint(height * ((x - low) / (high - low))) for x in (start, end))
    rise = (after - before).astype(np.int32)
    twice_middle = np.rint(np.clip(start + end - 2 * column_left, 0, 2 * _STEPS)).astype(np.int32)
    cell = row[piece] * areas.shape[1] + column + 1
    np.add.at(areas.reshape(-1), cell, rise * (2 * _STEPS - twice_middle))
    np.add.at(areas.reshape(-1), cell + 1, rise * twice_middle)
