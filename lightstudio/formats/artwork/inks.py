"""Splits a logo's ink at one tone, and replaces chosen regions of it with clean edges.

Reversal and knockout choose whole regions by what they border on. That is done once, on a survey
of a fixed size.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record
from lightstudio.formats.artwork.pixels import (
    Colour,
    Map,
    Mask,
    Pixels,
    highest_near,
    in_bands,
    lowest_near,
    premultiplied,
    ranked,
    scaled,
    straight,
    unranked,
)
from lightstudio.formats.artwork.regions import count_in, regions_of

VISIBLE = 48  # the alpha from which a pixel counts as ink
STEP = 32  # a smaller change of tone across an edge's width is a gradient
EDGE = 2  # pixels
LARGE = 1000  # pixels along a survey

Levels = NDArray[np.uint8]
Tone = Callable[[Levels], Levels]  # gives each colour a level


@identity_record
class Replacement:
    """Inks whose tone is at most `split` are replaced, where they lie in `zone`."""

    tone: Tone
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
        tone = self.tone(rgb)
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


class Split:
    """The regions of ink on either side of a tone, and what their outlines border on."""

    def __init__(self, alpha: Levels, tone: Levels, split: int) -> None:
        self.ink = alpha >= VISIBLE
        self.low, self.high = self.ink & (tone <= split), self.ink & (tone > split)
        (lows, self.first_high), (highs, more) = regions_of(self.low), regions_of(self.high)
        self.regions = np.where(self.high, highs + (self.first_high - 1), lows).astype(np.int32)
        self.count = self.first_high + more - 1
        self.outline = self.ink & (_outline(self.low) | _outline(self.high))
        # Tracings have cracks between their inks. In a small raster, a gap that narrow is meant.
        is_large = max(alpha.shape) >= LARGE
        self.silhouette = closed(np.pad(self.ink, 1))[1:-1, 1:-1] if is_large else self.ink
        # Cut-out rasters often have a fringe of another colour, which is no ink of its own.
        self.outer = self.ink & _outline(self.silhouette, EDGE + 1)
        # A soft shadow has no sharp edge to empty space.
        drop = alpha - lowest_near(np.pad(alpha, 1), 1)[1:-1, 1:-1]
        self.open = highest_near(_outline(self.ink) & (drop >= STEP), EDGE)
        self.touching = highest_near(self.low, 1) & highest_near(self.high, 1)
        least, most = extremes(tone, self.ink)
        self.gradual = self.touching & (most - least < STEP)

    def total(self, mask: Mask) -> NDArray[np.intp]:
        return count_in(self.regions, self.count, mask)

    def outline_has(self, mask: Mask, percent: int) -> Mask:
        return 100 * self.total(self.outline & mask) > percent * self.total(self.outline)

    def is_fringe(self) -> Mask:
        """A sliver along another ink, such as the blend at its edge, is no ink of its own."""
        is_thin = 2 * self.total(self.ink & ~self.outline) < self.total(self.outline)
        return is_thin & self.outline_has(self.touching, 33)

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


def closed(values: Map) -> Map:
    """Fills gaps of up to two pixels."""
    return lowest_near(highest_near(values, 1), 1)


def extremes(tone: Levels, ink: Mask) -> tuple[Levels, Levels]:
    return lowest_near(np.where(ink, tone, 255), EDGE), highest_near(tone * ink, EDGE)
