"""What is known of a photo without decoding it."""

from pathlib import Path
from typing import NamedTuple

from PIL import Image

from lightstudio.core.errors import InputError
from lightstudio.core.vectors import Size
from lightstudio.formats.pictures.images import open_header, orientation_of, read_samples


class Header(NamedTuple):
    size: Size  # as stored
    orientation: int  # the EXIF tag
    always_turned: bool = False  # every decoder applies that tag


def read_header(path: Path) -> Header:
    try:
        with open_header(path) as image:
            tag = orientation_of(image, exif_of(image))
            # Pillow gives the upright size of these two.
            size = turned_size(image.size, tag if image.format in ("HEIF", "TIFF") else 1)
            return Header(size, tag, image.format == "HEIF")
    except InputError:
        if not (samples := read_samples(path)):  # Pillow opens no colour in floats
            raise
    height, width = samples.values.shape[:2]
    return Header(turned_size((width, height), samples.orientation), samples.orientation)


def exif_of(image: Image.Image) -> Image.Exif:
    # A PNG's own method would decode it, to look for tags after the pixels.
    return Image.Image.getexif(image)


def turned_size(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if orientation > 4 else size


def same_shape(a: Size, b: Size) -> bool:
    """Whether one is the other scaled, with its sides rounded either way."""
    return abs(a[0] * b[1] - a[1] * b[0]) <= max(sum(a), sum(b))
