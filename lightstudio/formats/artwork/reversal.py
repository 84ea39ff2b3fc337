"""Chooses the inks that a background would hide, where changing them cannot spoil the logo."""

from functools import partial

import numpy as np

from lightstudio.formats.artwork.inks import EDGE, VISIBLE, Levels, Replacement, Split
from lightstudio.formats.artwork.paper import WHITE, border_of
from lightstudio.formats.artwork.pixels import (
    Colour,
    Mask,
    Pixels,
    distance,
    highest_near,
    lowest_near,
    luma,
    straight,
)

LOST = 66  # levels of contrast with the background
LOST_SPLIT = 83  # a little more, so that noise does not break up an ink near that limit
SAME_LUMA = 24  # a colour with more luma contrast than this can be read
NEUTRAL = 90  # how far an ink that stands for black or white can be from it
NEAR_BLACK = 17, 17, 17


def reversal(survey: Pixels, background: Colour) -> Replacement | None:
    rgb, alpha, ground = straight(survey), survey[..., 3], np.array(background, np.uint8)
    contrast = partial(_contrast, ground)
    tone = contrast(rgb)
    lost = tone <= LOST
    if not (lost & (alpha >= VISIBLE)).any():
        return None
    split = Split(alpha, tone, LOST_SPLIT)
    if split.high.any() and border_of(split.low.view(np.uint8)).all():
        return None  # the page is a ground of the background's own colour
    colour = NEAR_BLACK if luma(ground) > 140 else WHITE
    from_old, from_new = (_luma_gap(rgb, np.array(c, np.uint8)) for c in (background, colour))
    reversible, free = _parts(split, 3 * from_new.astype(int) < 2 * from_old.astype(int))
    area = split.total(split.low)
    faint = (area > 0) & ~split.is_fringe()
    neutral = _is_black_or_white(ground) & (2 * split.total(_is_black_or_white(rgb)) > area)

    # Black or white lettering is reversed. Smaller parts joined to other inks follow, all or none.
    chosen, joined = faint & neutral & free, faint & neutral & ~free
    if 100 * split.total(lost)[chosen].sum() <= np.count_nonzero(split.ink):
        chosen[:] = False  # specks
    if reversible[joined].all() and area[joined].sum() < area[chosen].sum():
        chosen |= joined
    # A colour is the brand's own, so it must be unreadable, free wherever it is used, and more
    # than one piece of a many-coloured mark.
    coloured = faint & ~neutral & (2 * split.total(distance(rgb, ground) <= LOST) > area)
    unreadable = split.total(from_old <= SAME_LUMA)[coloured].sum()
    is_major = 3 * area[coloured].sum() > np.count_nonzero(split.ink)
    if is_major and free[coloured].all() and 4 * unreadable > 3 * area[coloured].sum():
        chosen |= coloured
    if not chosen.any():
        return None

    zone = split.zone(chosen, split.low)
    # Hairlines are too faint to be regions, and have only empty space around them.
    hairlines = highest_near((alpha > 0) & lost, 1) & ~highest_near(split.ink, 1)
    zone |= hairlines & highest_near(zone, 4 * EDGE)
    return Replacement(contrast, LOST_SPLIT, zone, np.zeros_like(zone), colour)


def _parts(split: Split, like_new: Mask) -> tuple[Mask, Mask]:
    """The regions that could be reversed, and those of them that stand free of other inks."""
    other = lowest_near(split.high, 1)

    def beside(mask: Mask, percent: int) -> Mask:
        return split.outline_has(highest_near(other & mask, EDGE + 1) & split.touching, percent)

    reversible = (
        split.outline_has(split.open, 33)
        & ~split.outline_has(split.gradual & ~split.open, 10)
        & ~beside(like_new, 10)  # white lettering on a black badge would be lost in its turn
    )
    enclosed = (split.total(split.outer) == 0)[split.regions]
    return reversible, reversible & ~beside(other, 25) & ~beside(enclosed, 10)


def _luma_gap(rgb: Levels, other: Levels) -> Levels:
    return distance(luma(rgb)[..., None], luma(other)[None])


def _contrast(ground: Levels, rgb: Levels) -> Levels:
    """A difference in one channel shows less than the same difference in luma."""
    apart = distance(rgb, ground)
    return np.asarray(np.maximum(_luma_gap(rgb, ground), apart - apart // 4))


def _is_black_or_white(rgb: Levels) -> Mask:
    """Brands use dark colours, such as navy, for black. A pale tint does not stand for white."""
    channels, lightness = [rgb[..., n] for n in range(3)], luma(rgb).astype(np.int16)
    chroma = np.maximum.reduce(channels) - np.minimum.reduce(channels)
    return np.asarray(np.minimum(lightness + chroma // 2, 255 - lightness + chroma) <= NEUTRAL)
