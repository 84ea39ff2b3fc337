"""Prepares a logo for one colour: chooses the details to knock out, and finds the seams."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from lightstudio.formats.artwork.inks import (
    EDGE,
    STEP,
    Levels,
    Replacement,
    Split,
    Tone,
    closed,
    extremes,
)
from lightstudio.formats.artwork.pixels import (
    Mask,
    Pixels,
    highest_near,
    lowest_near,
    luma,
    straight,
)
from lightstudio.formats.artwork.regions import regions_of

LETTERING_CONTRAST = 56  # levels
MOST_NESTED = 8
SEAM = 160  # two shapes that abut within a pixel leave it an alpha of 191 or more


def knockout(survey: Pixels) -> Replacement | None:
    """Lettering and details that stand out from the ink around them."""
    rgb, alpha = straight(survey), survey[..., 3]
    # Red on purple differs little in luma, but much in one channel. Luma is preferred.
    tones: list[Tone] = [luma, *(partial(_channel, n) for n in range(3))]
    strengths = np.array([_edge_strengths(tone(rgb), alpha >= 128) for tone in tones])
    strengths[0] *= 2
    if not strengths.any():
        return None
    best, level = divmod(int(strengths.argmax()), 256)
    tone = tones[best](rgb)
    split = Split(alpha, tone, level)
    # Noise and the blends between inks stray only a little way across the level.
    clear = split.ink & (np.abs(tone.astype(np.int16) - level) >= STEP // 2)
    is_noise = split.is_fringe() & (2 * split.total(clear) < split.total(split.ink))
    chosen = _details(split) & ~is_noise
    if 2000 * split.total(clear)[chosen].sum() <= np.count_nonzero(split.ink):
        return None  # specks
    low, high = split.zone(chosen, split.low), split.zone(chosen, split.high)
    return Replacement(tones[best], level, low, high, None)


def solid_of(survey: Pixels) -> Mask:
    """Where the ink is opaque, or would be but for a seam between shapes that abut."""
    alpha = np.pad(survey[..., 3], 1)
    return np.asarray((closed(alpha) == 255) & (alpha >= SEAM))[1:-1, 1:-1]


def _channel(number: int, rgb: Levels) -> Levels:
    return np.ascontiguousarray(rgb[..., number])


def _edge_strengths(tone: Levels, ink: Mask) -> NDArray[np.intp]:
    """For each level, how many strong edges between inks cross it, and how clearly."""
    least, most = extremes(tone, ink)
    edges = lowest_near(ink, EDGE) & (most - least >= LETTERING_CONTRAST)
    pairs, counts = np.unique(least[edges].astype(int) * 256 + most[edges], return_counts=True)
    levels = np.arange(256)[:, None]
    margins = np.maximum(np.minimum(levels - pairs // 256, pairs % 256 - levels), 0)
    return np.asarray(((np.minimum(margins, STEP) * 8 + margins) * counts).sum(axis=1))


def _details(split: Split) -> Mask:
    decided = split.outline_has(split.outer, 33) | split.outline_has(split.gradual, 33)
    # The regions with the most of a shape's outer edge stay, however much lettering they hold.
    shapes, count = regions_of(split.silhouette)
    shape, most = np.zeros(split.count, np.intp), np.zeros(count, np.intp)
    shape[split.regions[split.ink]] = shapes[split.ink]
    outer = split.total(split.outline & split.outer)
    np.maximum.at(most, shape, outer)
    decided |= 2 * outer > most[shape]
    chosen = np.zeros(split.count, bool)
    # From the outside in, regions alternate: a badge stays, a letter goes, its counter stays.
    for depth in range(MOST_NESTED):
        reached = highest_near(decided[split.regions] & split.ink, 1) & split.ink
        inner = (split.total(reached) > 0) & ~decided
        if not inner.any():
            break
        chosen |= inner & (depth % 2 == 0)
        decided |= inner
    return chosen
