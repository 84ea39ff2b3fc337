"""The light that gives a flat colour back after the tone curve, so that a brand's colour holds."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from lightstudio.formats.points import linear_levels

# A colour stays under the tone curve's spill, which would bleach it, and bright enough
# to glow. The boost makes up for what bloom and sparkle take.
BRIGHTEST, DIMMEST, BOOST = 1.3, 0.25, 1.15
BLACKISH = 0.03  # darker ink has no hue to keep
GAIN = BRIGHTEST * BOOST  # for points of these colours


@cache
def _toned_levels() -> NDArray[np.float64]:
    """What the tone curve makes of each level's light, as in tone_curve.h."""
    x = linear_levels().astype(np.float64) * BRIGHTEST
    return np.asarray(1 - 1 / (1 + x * (1 + x * (0.5 + x / 6))))


def as_light(levels: NDArray[np.uint8], lights_black: bool) -> NDArray[np.uint8]:
    """The colours that the tone curve turns back into these, at a brightness that it can reach.
    In reversed artwork, what is still black is a detail within other ink, and stays dark."""
    toned, colour = _toned_levels(), linear_levels()[levels].astype(np.float64)
    if lights_black:
        colour += np.maximum(1 - colour.max(axis=1, keepdims=True) / BLACKISH, 0)
    peak = np.maximum(colour.max(axis=1, keepdims=True), BLACKISH)
    wanted = colour * (np.clip(peak, DIMMEST, toned[-1]) / peak)
    return np.asarray(np.searchsorted((toned[:-1] + toned[1:]) / 2, wanted), np.uint8)
