"""A window of a raster at another scale, in integers: area-averaged down, and bicubic up."""

import math

import numpy as np
from numpy.typing import NDArray

from lightstudio.formats.artwork.pixels import PIXELS_AT_ONCE, Pixels

BITS = 14  # of a weight
KEPT_BITS = 7  # of a level's fraction, between the two passes

Taps = tuple[NDArray[np.int64], NDArray[np.int32]]


def _taps(scale: float, first: int, count: int, length: int) -> Taps:
    """For each new pixel, the old pixels that it mixes, and weights that add up to exactly 1."""
    place = (first + np.arange(count, dtype=np.float64))[:, None]
    if scale <= 1:
        start = np.floor(place / scale)
        edges = start + np.arange(min(math.ceil(1 / scale), length) + 2)
        running = np.clip(edges * scale - place, 0, 1)
    else:
        centre = (place + 0.5) / scale - 0.5
        start = np.floor(centre) - 1
        t = centre - start - 1
        s = 1 - t
        # These are the running sums of the four Catmull-Rom weights.
        near, far = -0.5 * t * s * s, -0.5 * t * t * s
        middle = near + 1 + t * t * (1.5 * t - 2.5)
        running = np.hstack([0 * t, near, middle, 1 - far, 0 * t + 1])
    weights = np.diff(np.rint(running * (1 << BITS)).astype(np.int32), axis=1)
    sources = start.astype(np.int64) + np.arange(weights.shape[1])
    if scale <= 1:
        weights *= (sources >= 0) & (sources < length)
    else:  # the page's own edge stays sharp, with its share of the last pixel
        inside = np.clip(length * scale - place, 0, 1) * (place >= 0)
        weights = np.diff(np.rint(running * inside * (1 << BITS)).astype(np.int32), axis=1)
    return np.clip(sources, 0, length - 1), weights


def _mixed(rows: NDArray[np.uint8] | NDArray[np.int32], taps: Taps, up: bool) -> NDArray[np.int32]:
    sources, weights = taps
    total = np.zeros((len(sources), *rows.shape[1:]), np.int32)
    for tap in range(sources.shape[1]):
        total += rows[sources[:, tap]] * weights[:, tap, None, None]
    if up:  # overshoot would ring in flat inks, so stay between the two nearest pixels
        a, b = rows[sources[:, 1]], rows[sources[:, 2]]
        whole = weights.sum(axis=1, dtype=np.int32)[:, None, None]
        np.clip(total, np.minimum(a, b) * whole, np.maximum(a, b) * whole, out=total)
    return total


def resampled(pixels: Pixels, scale: float, left: int, top: int, width: int, height: int) -> Pixels:
    columns, across = _taps(scale, left, width, pixels.shape[1])
    rows, down = _taps(scale, top, height, pixels.shape[0])
    first = int(columns.min())
    used = pixels[:, first : int(columns.max()) + 1]
    window = np.empty((height, width, 4), np.uint8)
    step = max(PIXELS_AT_ONCE // 8 // max(width, used.shape[1]), 1)
    for row in range(0, height, step):
        band = slice(row, row + step)
        half = _rounded(_mixed(used, (rows[band], down[band]), scale > 1), BITS - KEPT_BITS)
        turned = np.ascontiguousarray(half.swapaxes(0, 1))
        whole = _rounded(_mixed(turned, (columns - first, across), scale > 1), BITS + KEPT_BITS)
        window[band] = np.minimum(whole, whole[..., 3:]).swapaxes(0, 1)
    return window


def _rounded(values: NDArray[np.int32], bits: int) -> NDArray[np.int32]:
    return (values + (1 << (bits - 1))) >> bits
