"""Chooses the inks to knock out or to reverse, and replaces them with clean edges.

Both jobs give each pixel a tone, and split the ink at one tone. Whole regions on the low side are
then chosen by what they border on. That is done once, on a survey of a fixed size.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lightstudio.formats.artwork.paper import WHITE, border_of
from lightstudio.formats.artwork.pixels import (
    Colour,
    Mask,
    Pixels,
    distance,
    highest_near,
    in_bands,
    lowest_near,
    luma,
    premultiplied,
    ranked,
    scaled,
    straight,
    unranked,
)
from lightstudio.formats.artwork.regions import count_in, regions_of

LOST = 66  # levels from the background, in every channel
LOST_SPLIT = 83  # a little more, so that noise does not break up an ink near that limit
NEAR_BLACK = 17, 17, 17
VISIBLE = 48  # the alpha from which a pixel counts as ink
STEP = 32  # a smaller change of tone across an edge's width is a gradient
LETTERING_CONTRAST = 56  # in luma
EDGE = 2  # pixels
MOST_NESTED = 8


@dataclass(frozen=True, eq=False)
class Replacement:
    """Inks whose tone is at most `split` are replaced, where they lie in `zone`."""

    background: Colour | None  # tone is the distance from this, or luma if there is none
    split: int
    low_zone: Mask  # on the survey's pixels
    high_zone: Mask  # the same for inks above the split
    colour: Colour | None  # None knocks them out

    def applied(self, pixels: Pixels, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Pixels:
        """`rows` and `columns` say where in the survey each of the pixels lies."""

        def replaced(band: slice) -> Pixels:
            changed = pixels[band].copy()
            low, high = (z[rows[band]][:, columns] for z in (self.low_zone, self.high_zone))
            if (low | high).any():
                self._replace(changed, low, high)
            return changed

        return in_bands(pixels.shape, EDGE, replaced)

    def _replace(self, pixels: Pixels, low: Mask, high: Mask) -> None:
        rgb, alpha = straight(pixels), pixels[..., 3]
        tone = luma(rgb) if self.background is None else distance(rgb, self.background)
        ink, within = alpha >= VISIBLE, (low | high) & (alpha > 0)
        own = tone[within].astype(np.int32)
        packed = ranked(tone, rgb)
        most, other = unranked(np.maximum(highest_near(packed * ink, EDGE), packed)[within])
        least = np.minimum(lowest_near(np.where(ink, tone, 255), EDGE)[within], own)
        edge = (least <= self.split) & (most > self.split)
        # The ends of an edge's range are flat ink with a little noise.
        slack = (most - least) // 16
        ramp = 255 * (most - slack - own) // np.maximum(most - least - 2 * slack, 1)
        lowness = np.where(edge, np.clip(ramp, 0, 255), 255 * (own <= self.split))
        share = (lowness * low[within] + (255 - lowness) * high[within])[:, None]
        if self.colour is None:
            pixels[within] = scaled(pixels[within], 255 - share)
            return
        mixed = (share * self.colour + (255 - share) * other + 127) // 255
        rgb[within] = np.where(share > 0, mixed, rgb[within])
        pixels[within] = premultiplied(rgb, alpha)[within]


class _Split:
    """The regions of ink on either side of a tone, and what their outlines border on."""

    def __init__(self, alpha: NDArray[np.uint8], tone: NDArray[np.uint8], split: int) -> None:
        self.ink = alpha >= VISIBLE
        self.low, self.high = self.ink & (tone <= split), self.ink & (tone > split)
        (lows, self.first_high), (highs, more) = regions_of(self.low), regions_of(self.high)
        self.regions = np.where(self.high, highs + (self.first_high - 1), lows).astype(np.int32)
        self.count = self.first_high + more - 1
        self.outline = self.ink & (_outline(self.low) | _outline(self.high))
        # Cut-out rasters often have a fringe of another colour, which is no ink of its own.
        self.outer = _outline(self.ink, EDGE + 1)
        # A soft shadow has no sharp edge to empty space.
        drop = alpha - lowest_near(np.pad(alpha, 1), 1)[1:-1, 1:-1]
        self.open = highest_near(_outline(self.ink) & (drop >= STEP), EDGE)
        self.touching = highest_near(self.low, 1) & highest_near(self.high, 1)
        least, most = _extremes(tone, self.ink)
        self.gradual = self.touching & (most - least < STEP)

    def total(self, mask: Mask) -> NDArray[np.intp]:
        return count_in(self.regions, self.count, mask)

    def outline_has(self, mask: Mask, percent: int) -> Mask:
        return 100 * self.total(self.outline & mask) > percent * self.total(self.outline)

    def zone(self, chosen: Mask, side: Mask) -> Mask:
        """The chosen regions of one side, and their edges."""
        mine = chosen[self.regions] & side
        zone, others = mine, side & ~mine
        for _ in range(EDGE + 1):
            zone = highest_near(zone, 1) & ~others
            others = highest_near(others, 1) & ~zone
        return zone


def _outline(mask: Mask, width: int = 1) -> Mask:
    return mask & ~lowest_near(np.pad(mask, 1), width)[1:-1, 1:-1]


def _extremes(tone: NDArray[np.uint8], ink: Mask) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    return lowest_near(np.where(ink, tone, 255), EDGE), highest_near(tone * ink, EDGE)


def reversal(survey: Pixels, background: Colour) -> Replacement | None:
    rgb, alpha = straight(survey), survey[..., 3]
    tone = distance(rgb, background)
    if not ((tone <= LOST) & (alpha >= VISIBLE)).any():
        return None
    colour = NEAR_BLACK if luma(np.array(background, np.uint8)) > 140 else WHITE
    split = _Split(alpha, tone, LOST_SPLIT)
    if split.high.any() and border_of(split.low.view(np.uint8)).all():
        return None  # the page is a ground of the background's own colour
    # A black badge with white lettering reads well on black, and would not if it were white.
    lightness, old, new = (
        luma(np.asarray(c, np.uint8)).astype(int) for c in (rgb, background, colour)
    )
    alike = 3 * np.abs(lightness - new) < 2 * np.abs(lightness - old)
    alike &= lowest_near(split.high, 1)
    body = split.total(split.low & ~split.outline)
    is_fringe = split.outline_has(split.touching, 33) & (2 * body < split.total(split.outline))
    chosen = (
        (2 * split.total(split.low & (tone <= LOST)) > body)
        & ~is_fringe
        & split.outline_has(split.open, 33)
        & ~split.outline_has(split.gradual, 10)
        & ~split.outline_has(highest_near(alike, EDGE + 1) & ~split.open, 10)
    )
    if not chosen.any():
        return None
    zone = split.zone(chosen, split.low)
    # Hairlines are too faint to be regions, and have only empty space around them.
    zone |= (
        highest_near((alpha > 0) & (tone <= LOST), 1)
        & highest_near(zone, 4 * EDGE)
        & (~highest_near(split.ink, 1))
    )
    return Replacement(background, LOST_SPLIT, zone, np.zeros_like(zone), colour)


def _busiest_tone(tone: NDArray[np.uint8], ink: Mask) -> int | None:
    """The tone that most of the strong edges between inks cross."""
    least, most = _extremes(tone, ink)
    edges = lowest_near(ink, EDGE) & (most - least >= LETTERING_CONTRAST)
    if not edges.any():
        return None
    pairs, counts = np.unique(least[edges].astype(int) * 256 + most[edges], return_counts=True)
    levels = np.arange(256)[:, None]
    margins = np.maximum(np.minimum(levels - pairs // 256, pairs % 256 - levels), 0)
    return int(np.argmax((np.minimum(margins, STEP) * 8 * counts + margins * counts).sum(axis=1)))


def knockout(survey: Pixels) -> Replacement | None:
    """Lettering and details that stand out from the ink around them."""
    alpha, tone = survey[..., 3], luma(straight(survey))
    level = _busiest_tone(tone, alpha >= 128)
    if level is None:
        return None
    split = _Split(alpha, tone, level)
    decided = split.outline_has(split.outer, 33) | split.outline_has(split.gradual, 33)
    # The region with the most of the outer edge stays, however much lettering it holds.
    outer = split.total(_outline(split.ink))
    decided |= 4 * outer > outer.max()
    chosen = np.zeros(split.count, bool)
    # From the outside in, regions alternate: a badge stays, a letter goes, its counter stays.
    for depth in range(MOST_NESTED):
        reached = highest_near(decided[split.regions] & split.ink, 1) & split.ink
        inner = (split.total(reached) > 0) & ~decided
        if not inner.any():
            break
        chosen |= inner & (depth % 2 == 0)
        decided |= inner
    if not chosen.any():
        return None
    low, high = split.zone(chosen, split.low), split.zone(chosen, split.high)
    return Replacement(None, level, low, high, None)
