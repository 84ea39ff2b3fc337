"""Integer operations on premultiplied pixels, and on the neighbourhoods of pixels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]  # rows, columns, and sRGB levels premultiplied by the fourth, alpha
Mask = NDArray[np.bool_]
Colour = tuple[int, int, int]
Map = TypeVar("Map", bound=NDArray[Any])

PIXELS_AT_ONCE = 1 << 20


def scaled(levels: NDArray[Any], by: NDArray[Any]) -> NDArray[np.uint8]:
    """The rounded product of two levels, in which 255 stands for 1."""
    return ((levels.astype(np.uint16) * by.astype(np.uint16) + 127) // 255).astype(np.uint8)


def premultiplied(rgb: NDArray[np.uint8], alpha: NDArray[np.uint8]) -> Pixels:
    return np.dstack([*(scaled(rgb[..., channel], alpha) for channel in range(3)), alpha])


def straight(pixels: Pixels) -> NDArray[np.uint8]:
    """The colours without their alpha. An empty pixel is black."""
    rgb, alpha = pixels[..., :3].copy(), pixels[..., 3]
    partial = (alpha > 0) & (alpha < 255)
    share = alpha[partial].astype(np.uint16)[:, None]
    rgb[partial] = np.minimum((rgb[partial].astype(np.uint16) * 255 + share // 2) // share, 255)
    return rgb


def distance(rgb: NDArray[np.uint8], other: Colour | NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The largest difference in any channel."""
    levels = np.asarray(other, np.uint8)
    pairs = ((rgb[..., n], levels[..., n]) for n in range(rgb.shape[-1]))
    gaps = [np.maximum(a, b) - np.minimum(a, b) for a, b in pairs]
    return cast(NDArray[np.uint8], np.maximum.reduce(gaps))


def luma(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    red, green, blue = (rgb[..., channel].astype(np.uint16) for channel in range(3))
    return np.asarray((77 * red + 150 * green + 29 * blue + 128) >> 8, np.uint8)


def _spread(values: Map, reach: int, pick: np.ufunc) -> Map:
    spread = values.copy()
    for view in spread, spread.swapaxes(0, 1):
        for _ in range(reach):
            pairs = pick(view[:-1], view[1:])
            view[:-1] = pairs
            pick(view[1:], pairs, out=view[1:])
    return spread


def highest_near(values: Map, reach: int) -> Map:
    """The maximum of the square that reaches this many pixels from each one."""
    return _spread(values, reach, np.maximum)


def lowest_near(values: Map, reach: int) -> Map:
    return _spread(values, reach, np.minimum)


def range_near(levels: NDArray[np.uint8], reach: int) -> NDArray[np.uint8]:
    """How far any one channel varies around each pixel."""
    planes = (np.ascontiguousarray(levels[..., n]) for n in range(levels.shape[2]))
    ranges = [highest_near(plane, reach) - lowest_near(plane, reach) for plane in planes]
    return cast(NDArray[np.uint8], np.maximum.reduce(ranges))


def ranked(rank: NDArray[np.uint8], rgb: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Packs each colour under a rank, so that a maximum or minimum brings its colour along."""
    return np.dstack([rgb, rank]).view("<u4")[..., 0]


def unranked(packed: NDArray[np.uint32]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The rank and the colour."""
    parts = packed.astype("<u4")[..., None].view(np.uint8).astype(np.int32)
    return parts[..., 3], parts[..., :3]


def percentile(levels: NDArray[np.uint8], percent: int) -> int:
    """The lowest level that this share of the values does not pass, or 0 if there are none."""
    counts = np.cumsum(np.bincount(levels.ravel(), minlength=256))
    return int(np.searchsorted(100 * counts, percent * levels.size))


def bounds(mask: Mask) -> tuple[int, int, int, int]:
    """Left, top, right and bottom. The mask must not be empty."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def in_bands(shape: tuple[int, ...], reach: int, work: Callable[[slice], Pixels]) -> Pixels:
    """Runs a filter of this reach on a few rows at a time, which bounds its memory."""
    height, width = shape[:2]
    whole, step = np.empty((height, width, 4), np.uint8), max(PIXELS_AT_ONCE // width, 64)
    for top in range(0, height, step):
        start = max(top - reach, 0)
        band = work(slice(start, top + step + reach))
        whole[top : top + step] = band[top - start :][:step]
    return whole
