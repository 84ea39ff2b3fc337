"""Tells flat artwork from photos and other pictures, by a small sample of its pixels."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from lightstudio.core.errors import InputError
from lightstudio.core.files import version_of
from lightstudio.formats.artwork.paper import SAME_PAPER, border_of, paper_of
from lightstudio.formats.artwork.pixels import Pixels, distance, range_near
from lightstudio.formats.pictures.images import eight_bit, open_header

SAMPLE_SIDE = 512
LARGE = 1_000_000  # pixels
# Flat artwork compresses well, so a large file with more bytes a pixel than this is not decoded.
MOST_BYTES_A_PIXEL = {"JPEG": 0.3, "PNG": 0.75}


def is_flat_artwork(path: Path) -> bool:
    """Whether a raster is a few flat inks on transparency or plain paper. A bad file is not."""
    version = version_of(path)
    return version is not None and _recognised(path, version)


@lru_cache(maxsize=4096)
def _recognised(path: Path, _version: tuple[int, ...]) -> bool:
    try:
        with open_header(path) as image:
            sample = None if _is_photo_by_header(image, path) else _sample(image)
    except InputError:
        return False
    return sample is not None and _is_flat(sample)


def _is_photo_by_header(image: Image.Image, path: Path) -> bool:
    # Asking a PNG for tags that it has not shown yet would decode it.
    if "exif" in image.info:
        camera = image.getexif().get_ifd(ExifTags.IFD.Exif)
        if ExifTags.Base.ExposureTime in camera or ExifTags.Base.FNumber in camera:
            return True
    pixels = image.width * image.height
    metadata = sum(len(value) for value in image.info.values() if isinstance(value, bytes | str))
    most = MOST_BYTES_A_PIXEL.get(image.format or "")
    return bool(most and pixels > LARGE and path.stat().st_size - metadata > most * pixels)


def _sample(image: Image.Image) -> Pixels:
    """Every few pixels, unmixed, since an average would smooth a photo's grain away."""
    image.draft(None, (SAMPLE_SIDE, SAMPLE_SIDE))
    step = max(max(image.size) // SAMPLE_SIDE, 1)
    return np.asarray(eight_bit(image).convert("RGBA"))[::step, ::step].copy()


def _is_flat(rgba: Pixels) -> bool:
    rgb, alpha = rgba[..., :3], rgba[..., 3]
    if border_of(alpha).min() < 128:
        ink = alpha >= 128
    elif paper := paper_of(rgb):
        ink = distance(rgb, paper) > SAME_PAPER
    else:
        return False
    return bool(2 * np.count_nonzero(ink & (range_near(rgb, 1) <= 1)) > np.count_nonzero(ink))
