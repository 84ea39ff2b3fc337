"""The gradients of COLRv1, in arithmetic that is the same on every CPU."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
PAD, REPEAT, REFLECT = range(3)  # as the format numbers them


class ColourLine(NamedTuple):
    stops: list[tuple[float, tuple[float, ...]]]  # in order: an offset, and premultiplied sRGB
    extend: int

    def at(self, t: Floats) -> Floats:
        """Premultiplied RGBA in the last axis. It is clear where `t` is NaN."""
        if not self.stops:
            return np.zeros((*t.shape, 4))
        offsets, colours = (np.array(column) for column in zip(*self.stops, strict=True))
        known, first, length = ~np.isnan(t), offsets[0], offsets[-1] - offsets[0]
        t = np.clip(np.nan_to_num(t), -1e9, 1e9)
        if self.extend != PAD and length:
            laps = (t - first) / length
            share = laps - np.floor(laps)
            if self.extend == REFLECT:
                share = np.where(np.floor(laps) % 2 == 1, 1 - share, share)
            t = first + share * length
        after = np.searchsorted(offsets, t, "right")
        before, after = np.maximum(after - 1, 0), np.minimum(after, len(offsets) - 1)
        share = (t - offsets[before]) / np.maximum(offsets[after] - offsets[before], 1e-9)
        mixed = colours[before] + (colours[after] - colours[before]) * share[..., None]
        return np.asarray(mixed * known[..., None])


def linear(x: Floats, y: Floats, *points: float) -> Floats:
    """From the first point to the second, and constant along the line to the third."""
    x0, y0, x1, y1, x2, y2 = points
    across, up = y2 - y0, x0 - x2
    if not (length := (x1 - x0) * across + (y1 - y0) * up):
        return np.full_like(x, np.nan)
    return ((x - x0) * across + (y - y0) * up) / length


def radial(x: Floats, y: Floats, *circles: float) -> Floats:
    """The last of the circles between and beyond these two that passes through each place."""
    x0, y0, r0, x1, y1, r1 = circles
    x, y, dx, dy, dr = x - x0, y - y0, x1 - x0, y1 - y0, r1 - r0
    a, b, c = dx * dx + dy * dy - dr * dr, x * dx + y * dy + r0 * dr, x * x + y * y - r0 * r0
    with np.errstate(divide="ignore", invalid="ignore"):
        root = math.copysign(1, a) * np.sqrt(b * b - a * c)
        last, first = ((b + root) / a, (b - root) / a) if a else (c / (2 * b),) * 2
        return np.where(r0 + last * dr >= 0, last, np.where(r0 + first * dr >= 0, first, np.nan))


def sweep(x: Floats, y: Floats, *centre_and_angles: float) -> Floats:
    """The angles are in radians, anticlockwise from the x axis."""
    x0, y0, start, end = centre_and_angles
    return (_angle(x - x0, y - y0) - start) / (end - start or 1e-9)


def _angle(x: Floats, y: Floats) -> Floats:
    """From 0 to a whole turn. NumPy's arctan2 differs between CPUs."""
    slope = np.abs(y) / np.maximum(np.abs(x), 1e-9)
    for _ in range(4):  # each halves the angle, so that a short series is enough
        slope = slope / (1 + np.sqrt(1 + slope * slope))
    square = slope * slope
    angle = 16 * slope * (1 - square * (1 / 3 - square / 5))
    angle = np.where(x < 0, math.pi - angle, angle)
    return np.where(y < 0, 2 * math.pi - angle, angle)
