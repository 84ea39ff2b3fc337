"""A title as rectangles of coverage: its shadow, then its letters."""

import math

import numpy as np

from lightstudio.core.exact_arrays import WHITE, box_blur
from lightstudio.core.vectors import Size
from lightstudio.formats.text.fill import Coverage, fill
from lightstudio.formats.text.layout import typeset
from lightstudio.render.title_shape import TitleShape

SHADOW_RADIUS = 0.09  # ems, for each of two box blurs
SHADOW_BOOST = 3


def coverage_of(shape: TitleShape) -> Coverage | None:
    block, em = typeset(shape.lettering), shape.size * min(shape.frame)
    extents = block.width, block.height
    sides = zip(shape.position, shape.frame, shape.anchor, extents, strict=True)
    x, y = (place * side - anchor * extent * em for place, side, anchor, extent in sides)
    letters = fill(block, em, x, y, shape.frame)
    if letters and shape.shadow:
        return _shadow(letters, math.ceil(min(em, *shape.frame) * SHADOW_RADIUS), shape.frame)
    return letters


def _shadow(letters: Coverage, radius: int, frame: Size) -> Coverage:
    blurred = box_blur(letters.alpha, radius) * (SHADOW_BOOST * 255 // 2) // WHITE
    left, top = letters.left - 2 * radius, letters.top - 2 * radius
    in_frame = blurred[max(-top, 0) : frame[1] - top, max(-left, 0) : frame[0] - left]
    transmittance = 255 - np.minimum(in_frame, 255)
    alpha = 255 - transmittance * transmittance // 255
    return Coverage(max(left, 0), max(top, 0), alpha.astype(np.uint8, order="C"))
