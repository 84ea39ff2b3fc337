"""Recovers the samples of over 8 bits from files that Pillow opens but rounds."""

import re
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ImageFile import ImageFile

from lightstudio.core.files import head_of
from lightstudio.formats.pictures.alignment import oriented
from lightstudio.formats.pictures.images import has_deep_colour, is_deep_grey, open_header
from lightstudio.formats.pictures.samples import DEEP_WHITE, Samples

# For each layout of a PNG: the one in which Pillow keeps the low bytes, and their channels.
_LOW_BYTES = {
    "RGB;16B": ("RGB;16L", slice(3)),
    "RGBA;16B": ("RGBA;16L", slice(3)),
    "LA;16B": ("RGBA", slice(1, 2)),
}


def deep_samples(image: Image.Image, orientation: int, path: Path) -> Samples | None:
    """The colours of an image from `open_oriented`. None if it has only 8 bits."""
    if image.format == "HEIF" and image.info["bit_depth"] > 8:
        samples = _of_heic(path)
    elif is_deep_grey(image):
        samples = Samples(np.asarray(image)[..., None])
    elif image.format == "PNG" and has_deep_colour(image, path):
        low = oriented(_low_bytes(path), orientation)
        samples = Samples(np.asarray(image)[..., : low.shape[2]].astype(np.uint16) << 8 | low)
    else:
        return None
    return samples._replace(profile=image.info.get("icc_profile"))


def read_deep_ppm(path: Path) -> Samples | None:
    """None for any file but a PPM of over 8 bits."""
    if not head_of(path).startswith((b"P3", b"P6")):
        return None
    with open_header(path) as image:
        decoder, _, offset, args = cast(ImageFile, image).tile[0]
        if decoder == "raw" or not isinstance(args, tuple) or (white := args[-1]) <= 255:
            return None
        count = 3 * image.height * image.width
        if decoder == "ppm":
            values = np.fromfile(path, ">u2", count, offset=offset)
        else:
            words = re.sub(rb"#[^\r\n]*", b"", path.read_bytes()[offset:]).split()
            values = np.array(list(map(int, words[:count])), np.uint16)
        if len(values) < count:
            raise ValueError("some of its pixels are missing")
    return Samples(_widened(values.reshape(image.height, image.width, 3), white))


def _low_bytes(path: Path) -> NDArray[np.uint8]:
    with open_header(path) as image:
        tiles = cast(ImageFile, image).tile
        layout, channels = _LOW_BYTES[str(tiles[0].args)]
        tiles[0] = tiles[0]._replace(args=layout)
        return np.asarray(image)[..., channels]


def _of_heic(path: Path) -> Samples:
    import pillow_heif

    with path.open("rb") as file:
        heif = pillow_heif.open_heif(file, convert_hdr_to_8bit=False, hdr_to_16bit=False)
        values = _widened(np.atleast_3d(np.asarray(heif)), (1 << heif.info["bit_depth"]) - 1)
    colours = values[..., : 3 if values.shape[2] >= 3 else 1]
    if heif.premultiplied_alpha:
        alpha = (values[..., -1] / DEEP_WHITE).astype(np.float32)
        return Samples(colours, alpha, premultiplied=True)
    return Samples(colours)


def _widened(values: NDArray[Any], white: int) -> NDArray[np.uint16]:
    levels = np.minimum(np.arange(DEEP_WHITE + 1), white)
    return np.asarray(np.rint(levels * DEEP_WHITE / white).astype(np.uint16)[values])
