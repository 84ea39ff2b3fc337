"""Tells flat artwork from photos and other pictures, by a small sample of its pixels."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from lightstudio.core.errors import InputError
from lightstudio.core.files import version_of
from lightstudio.formats.artwork.paper import (
    MOST_NOISE,
    NEARLY_OPAQUE,
    border_of,
    median_of,
    paper_of,
)
from lightstudio.formats.artwork.pixels import (
    Colour,
    Mask,
    Pixels,
    bounds,
    distance,
    highest_near,
    lowest_near,
    premultiplied,
    range_near,
)
from lightstudio.formats.artwork.regions import regions_of
from lightstudio.formats.pictures.images import eight_bit, open_header

SAMPLE_SIDE = 512
LARGE = 1_000_000  # pixels
# Flat artwork compresses well, so a large file with more bytes a pixel than this is not decoded.
MOST_BYTES_A_PIXEL = {"JPEG": 0.3, "PNG": 0.75}
EDGE_CONTRAST = 40  # levels, among a pixel's neighbours
LEAST_SHARP_PERCENT = 70  # of the ink's outline, which rules out glows and ramps
MOST_EDGE = 64  # pixels on edges, for each pixel of the sample's side: drawings have more
MOST_PIECES = 100  # screenshots and pages of text have more
LEAST_BODY_PERCENT = 10  # of the ink lies clear of edges, unlike in a pencil's strokes
MOST_INKS = 8
SAME_INK = 8  # levels
LEAST_FLAT_PERCENT = 80


def is_flat_artwork(path: Path) -> bool:
    """Whether a raster is a few flat inks on transparency or plain paper. A bad file is not."""
    version = version_of(path)
    return version is not None and _recognised(path, version)


@lru_cache(maxsize=4096)
def _recognised(path: Path, _version: tuple[int, ...]) -> bool:
    try:
        with open_header(path) as image:
            rgba = None if _is_photo_by_header(image, path) else _reduced(image)
    except InputError:
        return False
    return rgba is not None and _is_flat(rgba)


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


def _reduced(image: Image.Image) -> Pixels:
    image.draft(None, (SAMPLE_SIDE, SAMPLE_SIDE))
    return np.asarray(eight_bit(image).convert("RGBA"))


def _sample(rgba: Pixels) -> Pixels:
    """Every few pixels, unmixed, since an average would smooth a photo's grain away."""
    step = _step(rgba)
    return np.ascontiguousarray(rgba[::step, ::step])


def _step(rgba: Pixels) -> int:
    return max(max(rgba.shape[:2]) // SAMPLE_SIDE, 1)


def _ink(rgba: Pixels, paper: Colour | None) -> Mask:
    solid = rgba[..., 3] >= 128
    return solid & (distance(rgba[..., :3], paper) > MOST_NOISE) if paper else solid


def _is_flat(rgba: Pixels) -> bool:
    whole, step, paper = _sample(rgba), _step(rgba), None
    if border_of(whole[..., 3]).min() >= NEARLY_OPAQUE:
        paper = paper_of(whole[..., :3])
    ink = _ink(whole, paper)
    if ink.all() or not ink.any():
        return False
    left, top, right, bottom = (side * step for side in bounds(ink))
    margin = 4 * step
    close = rgba[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]
    sample = _sample(close)
    rgb, ink = sample[..., :3], _ink(sample, paper)
    edges = range_near(premultiplied(rgb, sample[..., 3]), 1) >= EDGE_CONTRAST
    outline = ink & highest_near(~ink, 1)
    is_simple = (
        _percent(edges, outline) >= LEAST_SHARP_PERCENT
        and np.count_nonzero(edges) <= MOST_EDGE * max(ink.shape)
        and regions_of(ink)[1] <= MOST_PIECES
    )
    if not is_simple:
        return False
    # On transparency, even the edge of a hairline has its ink's own colour.
    body = ink & ~edges if paper else ink & (~edges | outline)
    if _percent(body, ink) < LEAST_BODY_PERCENT:
        return False
    return _has_few_inks(rgb[body]) or _is_gradient(rgb, ink & ~edges)


def _percent(part: Mask, whole: Mask) -> int:
    return 100 * int(np.count_nonzero(part & whole)) // max(int(np.count_nonzero(whole)), 1)


def _has_few_inks(colours: NDArray[np.uint8]) -> bool:
    """An ink is a narrow peak among the colours. Shading spreads a colour out, and fails."""
    total, inked = len(colours), 0
    for _ in range(MOST_INKS):
        if not len(colours):
            break
        red, green, blue = (colours >> 2).astype(np.int32).T
        cells = red << 12 | green << 6 | blue
        gaps = distance(colours, median_of(colours[cells == np.bincount(cells).argmax()]))
        inked += int(np.count_nonzero(gaps <= SAME_INK))
        colours = colours[gaps > 3 * SAME_INK]
    return 100 * inked >= LEAST_FLAT_PERCENT * total


def _is_gradient(rgb: NDArray[np.uint8], inside: Mask) -> bool:
    """In flat inks and drawn gradients, a pixel is the mean of those on either side of it."""
    levels, reach = rgb.astype(np.int16), 3
    middle, before, after = slice(reach, -reach), slice(None, -2 * reach), slice(2 * reach, None)
    twice = 2 * levels[middle, middle]
    across = np.abs(levels[middle, before] + levels[middle, after] - twice)
    down = np.abs(levels[before, middle] + levels[after, middle] - twice)
    even = np.maximum(across, down).max(axis=2) <= 1
    deep = lowest_near(inside, reach)[middle, middle]
    return _percent(even, deep) >= LEAST_FLAT_PERCENT
