"""The colours of a picture of over 8 bits, in linear light with sRGB's primaries."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact
from lightstudio.formats.pictures.coding_tags import Coding
from lightstudio.formats.pictures.colour import HLG, MATRICES, PQ, rolled_off, to_linear
from lightstudio.formats.pictures.primaries import SRGB, Matrix, matrix_to_srgb, transformed
from lightstudio.formats.pictures.profiles import is_srgb, linear_primaries, mode_of, primaries_of
from lightstudio.formats.pictures.samples import DEEP_WHITE, Samples, straight, white_of
from lightstudio.formats.pictures.tone_curves import Curve, curves_of

# A point's power is capped at 1024 times white's, and the photo style weighs a point by up to 64.
BRIGHTEST = 16
KNOTS = 255 * 16  # a curve is exact at these steps, which include every 8-bit level
PIXELS_AT_ONCE = 1 << 14  # few enough to stay in the processor's cache


class ColourSpace(NamedTuple):
    curves: list[Curve]  # one for all channels, or one for each; none if the values are linear
    matrix: Matrix | None = None
    is_hdr: bool = False  # its highlights roll off


def linear_light(
    samples: Samples, path: Path, coding: Coding | None = None, exponent: float | None = None
) -> NDArray[np.float32] | None:
    """Rows, columns and RGB, from 0 to BRIGHTEST. None if only Pillow can apply its profile.

    `exponent` comes from a PNG's gamma.
    """
    if not (space := _colour_space(samples, path, coding, exponent)):
        return None
    height, width, channels = samples.values.shape
    tables = [_table(curve) for curve in space.curves]
    is_whole = samples.values.dtype == np.uint16 and not samples.premultiplied
    white = white_of(samples) if tables else 1
    linear, rows = np.empty((height, width, 3), np.float32), max(PIXELS_AT_ONCE // width, 1)
    for top in range(0, height, rows):
        band = slice(top, top + rows)
        light = samples.values[band] if is_whole else straight(samples, band) / white
        if len(tables) == 3:
            light = np.dstack([_looked_up(tables[n], light[..., n % channels]) for n in range(3)])
        elif tables:
            light = _looked_up(tables[0], light)
        pixels = np.broadcast_to(light, linear[band].shape).reshape(-1, 3)
        planes = transformed(space.matrix, pixels) if space.matrix else pixels.T
        planes = rolled_off(planes) if space.is_hdr else planes
        linear[band] = planes.T.reshape(-1, width, 3)
        linear[band].clip(0, BRIGHTEST, out=linear[band])
        linear[band] += 0  # CPUs differ on whether -0 is clipped to 0
    return linear


def _colour_space(
    samples: Samples, path: Path, coding: Coding | None, exponent: float | None
) -> ColourSpace | None:
    """The tags count in the same order as for 8 bits."""
    values, profile = samples.values, samples.profile
    primaries = samples.linear
    if profile and values.dtype.kind == "f":
        primaries = linear_primaries(profile, path)
    if primaries:
        return ColourSpace([], None if primaries == SRGB else matrix_to_srgb(primaries))
    is_hdr = coding is not None and coding.transfer in (PQ, HLG)
    mode = mode_of(profile) if profile and not is_hdr else None
    if profile and (mode == "RGB" or (mode == "L" and (values == values[..., :1]).all())):
        if is_srgb(profile, path):
            return ColourSpace([exact.srgb_to_linear])
        if not (curves := curves_of(profile)):
            return None
        primaries = primaries_of(profile) if mode == "RGB" else None
        return ColourSpace(curves, matrix_to_srgb(primaries) if primaries else None)
    if coding:
        curve = partial(to_linear, transfer=coding.transfer)
        return ColourSpace([curve], MATRICES.get(coding.primaries), is_hdr)
    if exponent:
        return ColourSpace([partial(exact.power, exponent=exponent)])
    return ColourSpace([exact.srgb_to_linear])


def _table(curve: Curve) -> NDArray[np.float64]:
    """The light of every 16-bit level."""
    knots = np.array([curve(step / KNOTS) for step in range(KNOTS + 1)])
    return _looked_up(knots, np.arange(DEEP_WHITE + 1) / DEEP_WHITE)


def _looked_up(table: NDArray[np.float64], signal: NDArray[Any]) -> NDArray[np.float64]:
    """Takes 16-bit levels, or floats from 0 to 1. numpy.interp could fuse its arithmetic."""
    if signal.dtype == np.uint16:
        return table.take(signal)
    place = signal.clip(0, 1) * (len(table) - 1)
    low = np.minimum(place.astype(np.intp), len(table) - 2)
    return np.asarray(table[low] + (table[low + 1] - table[low]) * (place - low))
