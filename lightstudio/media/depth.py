"""Depth files of every kind, read as 16-bit nearness."""

import logging
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from lightstudio.errors import InputError
from lightstudio.media.alignment import PRED_ONLY, oriented
from lightstudio.media.arrays import read_array
from lightstudio.media.ffmpeg import Ffmpeg
from lightstudio.media.files import head_of
from lightstudio.media.images import alpha_of, decoding, is_deep_grey, open_oriented
from lightstudio.media.nearness import distance_threshold, nearness_of

log = logging.getLogger(__name__)

LARGEST_MAP = 64_000_000  # pixels; the tracer uses about a million
HEIC_DISTANCE = 2  # the one representation in which larger is farther
PNG_GREY_AND_ALPHA = 4
FEWEST_VALUES = 0.4  # of its pixels, below which a map is called sparse


class Depth(NamedTuple):
    nearness: NDArray[np.uint16]
    turned: bool  # by a tag of its own
    doubt: float = 1  # if its top is nearer than its bottom by this, it likely holds distances


def depth_path(picture: Path) -> Path:
    """Where `lightstudio depth` writes a picture's map."""
    return picture.with_name(f"{picture.stem}.depth.png")


def depth_beside(picture: Path) -> Path | None:
    path = depth_path(picture)
    if not path.is_file():
        return None
    log.warning(f"using the depth map {path}")
    return path


def read_depth(path: Path, invert: bool = False) -> Depth:
    values, holes, turned = read_array(path), None, False
    if values is None:
        image, orientation = open_oriented(path)
        if inside := embedded_depth(image, path, invert):
            return inside
        if image.format == "HEIF" and image.mode.startswith("RGB"):
            raise InputError(f"{path}: it holds no depth: take the photo in portrait mode")
        values, holes, turned = _levels(image, path, orientation), alpha_of(image), orientation != 1
    step = 1 + int(values.shape[0] * values.shape[1] > LARGEST_MAP) * 3
    values = _grey(values[::step, ::step], path)
    opaque = np.ones(values.shape, bool) if holes is None else holes[::step, ::step] > 0
    if not (np.isfinite(values) & opaque).any():
        raise InputError(f"{path}: it holds no finite value: export the depth map again")
    nearness, known = nearness_of(values, opaque, invert)
    if nearness.min() == nearness.max():
        log.warning(f"{path} has the same depth everywhere, so the picture is flat")
    elif known < FEWEST_VALUES:
        log.warning(
            f"{path} has values for only {known:.0%} of its pixels, and the rest is filled in "
            "coarsely: a dense map will look better"
        )
    return Depth(nearness, turned, 1 if invert else distance_threshold(values))


def note_if_distances(path: Path, upright: NDArray[np.uint16], doubt: float) -> None:
    """The ground is seldom farther than the sky."""
    band = max(len(upright) // 5, 1)
    top, bottom = (int(rows.sum(dtype=np.int64)) for rows in (upright[:band], upright[-band:]))
    if top - bottom > doubt * 65535 * band * upright.shape[1]:
        log.warning(
            f"{path} is read as larger is nearer, but looks like distances: "
            "if so, set invert_depth = true, or --invert-depth"
        )


def embedded_depth(image: Image.Image, path: Path, invert: bool) -> Depth | None:
    """Of a phone's portrait."""
    for inside in image.info.get("depth_images", ()):
        with decoding(path):
            values = np.asarray(inside.to_pillow())
        farther = inside.info.get("metadata", {}).get("representation_type") == HEIC_DISTANCE
        known = np.ones(values.shape[:2], bool)
        return Depth(nearness_of(_grey(values, path), known, invert != farther)[0], turned=True)
    return None


def _levels(image: Image.Image, path: Path, orientation: int) -> NDArray[Any]:
    if is_deep_grey(image):
        return np.asarray(image)
    head = head_of(path)
    is_deep = {
        "PNG": head[24:25] == b"\x10",
        "TIFF": 16 in getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, ()),
        "PPM": bool(re.match(rb"P6\s+\d+\s+\d+\s+65535", head)),
    }
    if not is_deep.get(image.format or ""):
        return np.asarray(image.convert("RGBA"))[..., :3]
    # Pillow keeps only the high bytes of 16-bit colour.
    is_grey = image.format == "PNG" and head[25] == PNG_GREY_AND_ALPHA
    pixels, channels = ("ya16le", 2) if is_grey else ("rgb48le", 3)
    codec = str(image.format).lower()
    source = f"-cpuflags 0 -noautorotate -f image2 -pattern_type none -c:v {codec} -i"
    output = f"-frames:v 1 -pix_fmt {pixels} -f rawvideo pipe:1"
    with Ffmpeg(
        [*source.split(), f"file:{path.absolute()}", *output.split()], reading=True
    ) as ffmpeg:
        data = ffmpeg.pipe.read()
    width, height = image.size[:: -1 if orientation > 4 else 1]
    if len(data) != 2 * width * height * channels:
        raise InputError(f"{path}: its 16-bit colour cannot be read: save it as plain grey")
    levels = oriented(np.frombuffer(data, "<u2").reshape(height, width, channels), orientation)
    return levels[..., 0] if is_grey else levels


def _grey(values: NDArray[Any], path: Path) -> NDArray[Any]:
    if values.ndim == 2:
        return values
    with np.errstate(all="ignore"):
        rgb = np.nan_to_num(values[..., :3].astype(np.float32), posinf=0, neginf=0)
        tinted = np.ptp(rgb, axis=2) > (8 if values.dtype == np.uint8 else np.abs(rgb).max() / 32)
    if np.count_nonzero(tinted) > tinted.size // 100:
        raise InputError(
            f"{path}: this depth map is in colour, or has the photo beside it: "
            f"export it alone as plain grey ({PRED_ONLY})"
        )
    return values[..., 1]
