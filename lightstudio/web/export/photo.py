"""A photo's files: the picture, its two hidden layers and their depth."""

import io
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from lightstudio.core import exact
from lightstudio.core.vectors import Size
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import rounded_levels
from lightstudio.native.device import Device
from lightstudio.render.photo.layered_picture import LayeredPicture, inpaint, pixels_of
from lightstudio.render.points.survey import survey_picture
from lightstudio.web.export.clip import Clip
from lightstudio.web.export.cut_out import without_hidden_parts
from lightstudio.web.export.depth_cells import CELL, pack_cells
from lightstudio.web.export.tracks import shortened

FRONT, BACK, MIDDLE, DEPTH = "photo.webp", "back.webp", "middle.webp", "depth.bin"
MOST_PIXELS, LONGEST_SIDE = 5_000_000, 4096
FINE_QUALITY, QUALITY, HIDDEN_QUALITY = 95, 85, 75
FINE_BYTES = 700_000  # the most that a picture may take at a better quality
LOSSLESS_PIXELS = 1_000_000  # a picture of more would seldom fit
MOST_HEADROOM = 4  # times white at the shot's brightest, beyond which 8 bits would band
BLOCK = 16  # cells


def _webp(image: Image.Image, **options: Any) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, "WEBP", **options)
    return encoded.getvalue()


def _peak(clip: Clip, picture: Picture) -> float:
    """The light that white stands for. A low exposure shows highlights that lie above 1."""
    if picture.linear is None:
        return 1
    looks = (clip.layer(number).look for number in clip.spread(16))
    gains = [exact.exp2(look.exposure) * (max(look.tint) or 1) for look in looks]
    return max(min(float(picture.linear.max()), 1 / min(gains), MOST_HEADROOM / max(gains)), 1)


def _fitted(size: Size) -> Size:
    scale = min(math.sqrt(MOST_PIXELS / math.prod(size)), LONGEST_SIDE / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _front(picture: Picture, peak: float) -> bytes:
    levels = picture.rgb
    if picture.linear is not None and peak > 1:
        levels = rounded_levels(picture.linear / np.float32(peak))
    image = Image.fromarray(levels)
    if picture.mask is not None:
        image.putalpha(Image.fromarray(picture.mask))
    image = image.resize(_fitted(image.size), Image.Resampling.BICUBIC)
    choices: list[dict[str, Any]] = [{"quality": FINE_QUALITY}]
    if math.prod(image.size) <= LOSSLESS_PIXELS:
        # A small picture is shown enlarged, and so would be its flaws.
        choices.insert(0, {"lossless": True, "quality": 25, "method": 1})
    for options in choices:
        if len(fine := _webp(image, **options)) <= FINE_BYTES:
            return fine
    return _webp(image, quality=QUALITY)


def _hidden(texels: NDArray[np.uint64], exists: NDArray[np.bool_]) -> bytes:
    """It is blurred away from where it exists, which makes its file small."""
    image = Image.fromarray(np.dstack(pixels_of(texels)))
    blocks = Image.fromarray(exists.astype(np.float32)).reduce(BLOCK)
    near = Image.fromarray(np.asarray(blocks) > 0).convert("L").filter(ImageFilter.MaxFilter(3))
    blurred = image.reduce(BLOCK).resize(image.size, Image.Resampling.BILINEAR)
    sharp = near.resize(image.size, Image.Resampling.NEAREST)
    return _webp(Image.composite(image, blurred, sharp), quality=HIDDEN_QUALITY)


def pack_photo(
    clip: Clip, photo: LayeredPicture, device: Device
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Its entry in the scene, and its files."""
    picture = without_hidden_parts(photo.picture)
    _, buffers = inpaint(device, survey_picture(device, picture).maps)
    words, back, middle = map(device.download, buffers)
    cells, relief, peak = words.view(CELL), photo.relief, _peak(clip, picture)
    entry = {
        "cells": cells.shape[::-1],
        "relief": shortened([relief.eye, relief.aspect, relief.farthest, relief.span], 7),
        "peak": shortened(peak)[0],
        "cutOut": picture.mask is not None,
    }
    return entry, {
        FRONT: _front(picture, peak),
        # A ray that slips under a steep slope meets the back, so that has to be everywhere.
        BACK: _hidden(back, np.ones(cells.shape, np.bool_)),
        MIDDLE: _hidden(middle, cells["middle"] > 0),
        DEPTH: pack_cells(cells),
    }
