"""A title as rectangles of coverage: its shadow, then its letters."""

import math

import numpy as np

from lightstudio.core.exact_arrays import WHITE, box_blur
from lightstudio.core.records import record
from lightstudio.core.vectors import Place, Size
from lightstudio.formats.text.fill import Coverage, fill
from lightstudio.formats.text.lettering import Lettering

SHADOW_RADIUS = 0.09  # ems, for each of two box blurs
SHADOW_BOOST = 3


@record
class TitleShape:
    """All that decides which pixels a title covers."""

    lettering: Lettering
    size: float
    position: Place
    anchor: Place
    frame: Size
    shadow: bool

    def coverage(self) -> Coverage | None:
        from lightstudio.formats.text.layout import typeset  # which is slow to import

        block, em = typeset(self.lettering), self.size * min(self.frame)
        extents = block.width, block.height
        sides = zip(self.position, self.frame, self.anchor, extents, strict=True)
        x, y = (place * side - anchor * extent * em for place, side, anchor, extent in sides)
        letters = fill(block, em, x, y, self.frame)
        if letters and self.shadow:
            return _shadow(letters, math.ceil(min(em, *self.frame) * SHADOW_RADIUS), self.frame)
        return letters


def _shadow(letters: Coverage, radius: int, frame: Size) -> Coverage:
    blurred = box_blur(letters.alpha, radius) * (SHADOW_BOOST * 255 // 2) // WHITE
    left, top = letters.left - 2 * radius, letters.top - 2 * radius
    in_frame = blurred[max(-top, 0) : frame[1] - top, max(-left, 0) : frame[0] - left]
    transmittance = 255 - np.minimum(in_frame, 255)
    alpha = 255 - transmittance * transmittance // 255
    return Coverage(max(left, 0), max(top, 0), alpha.astype(np.uint8, order="C"))
