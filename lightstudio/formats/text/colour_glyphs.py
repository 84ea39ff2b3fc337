"""A block's colour glyphs, such as emoji, as pixels. They are PNGs (CBDT and sbix) or COLR."""

import io
import math
from functools import lru_cache

import numpy as np
import uharfbuzz as hb
from numpy.typing import NDArray
from PIL import Image

from lightstudio.core.errors import InputError
from lightstudio.formats.text import colr
from lightstudio.formats.text.blend_modes import composite, unpremultiplied
from lightstudio.formats.text.font import Font
from lightstudio.formats.text.gradients import Floats
from lightstudio.formats.text.layout import Block
from lightstudio.formats.text.outline import GRID

_LARGEST_SIDE = 512  # pixels of one painted glyph, which is finer than its points will be

Levels = tuple[int, ...]


def draw_colour_glyphs(
    block: Block, em: float, x: float, y: float, size: tuple[int, int], foreground: Levels
) -> NDArray[np.uint8]:
    """Placed as `fill` places the letters. It gives sRGB and alpha, not premultiplied. A font may
    paint parts in the text's own colour, which is `foreground`."""
    pixels = np.zeros((*size[::-1], 4), np.uint8)
    for glyph in block.coloured:
        left, top, right, bottom = (side * em / GRID for side in glyph.box)
        scale = min(_LARGEST_SIDE / max(right - left, bottom - top), 1)
        wanted = round((right - left) * scale) or 1, round((bottom - top) * scale) or 1
        image, region = _image(glyph.font, glyph.number, wanted, foreground), []
        for low, high, most in (y + top, y + bottom, size[1]), (x + left, x + right, size[0]):
            region.append(part := slice(max(math.floor(low), 0), min(math.ceil(high), most)))
            shares = (np.arange(part.start, part.stop) + 0.5 - low) / (high - low)
            image = _resampled(image, shares).swapaxes(0, 1)
        back = pixels[tuple(region)] / 255
        back[..., :3] *= back[..., 3:]
        image = composite(image, back)
        pixels[tuple(region)] = np.rint(255 * np.dstack([unpremultiplied(image), image[..., 3]]))
    return pixels


def _resampled(image: NDArray[np.floating], shares: Floats) -> Floats:
    """Linear interpolation at those shares of its height. It is clear beyond its ends."""
    padded = np.pad(image, ((1, 2), (0, 0), (0, 0)))
    rows = np.clip(shares * len(image) + 0.5, 0, len(image) + 1)
    above = np.floor(rows).astype(np.intp)
    share = (rows - above)[:, None, None]
    return np.asarray(padded[above] * (1 - share) + padded[above + 1] * share)


@lru_cache(maxsize=8)
def _image(font: Font, number: int, size: tuple[int, int], foreground: Levels) -> Floats:
    """Premultiplied, and filling the glyph's box. A bitmap keeps its own size."""
    if font.is_painted(number):
        left, top, width, height = font.native.get_glyph_extents(number)
        across, down = size[0] / width, size[1] / height
        to_pixels = colr.Affine(across, 0, 0, down, -left * across, -top * down)
        own = hb.Color(*foreground, 255)
        return colr.paint(font.native, number, font.outline, to_pixels, size, own)
    try:
        data = io.BytesIO(font.native.get_glyph_color_png(number).data)
        with Image.open(data, formats=["PNG"]) as png:
            image: Floats = np.asarray(png.convert("RGBA")) / 255
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise InputError(f"{font.path}: an emoji's picture is damaged: use another copy") from None
    image[..., :3] *= image[..., 3:]
    return image
