"""Depth files of every kind, read as 16-bit nearness."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lightstudio.errors import InputError
from lightstudio.media.alignment import PRED_ONLY, oriented
from lightstudio.media.arrays import read_array
from lightstudio.media.images import alpha_of, decoding, is_deep_grey, open_header, open_oriented
from lightstudio.media.nearness import nearness_of, seems_like_distance

log = logging.getLogger(__name__)

LARGEST_MAP = 64_000_000  # pixels; the tracer uses about a million
HEIC_DISTANCE = 2  # the one representation in which larger is farther
SWITCH = "invert_depth = true, or --invert-depth"


class Depth(NamedTuple):
    nearness: NDArray[np.uint16]
    turned: bool  # by a tag of its own


def depth_beside(picture: Path) -> Path | None:
    """The map that `lightstudio depth` writes, if it is there."""
    path = picture.with_name(f"{picture.stem}.depth.png")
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
    known = np.isfinite(values) & (True if holes is None else holes[::step, ::step] > 0)
    if not known.any():
        raise InputError(f"{path}: it holds no finite value: export the depth map again")
    nearness = nearness_of(values, known, invert)
    if nearness.min() == nearness.max():
        log.warning(f"{path} has the same depth everywhere, so the picture is flat")
    elif not invert and seems_like_distance(values, nearness):
        log.warning(
            f"{path} is read as larger is nearer, but looks like distances: if so, set {SWITCH}"
        )
    return Depth(nearness, turned)


def embedded_depth(image: Image.Image, path: Path, invert: bool) -> Depth | None:
    """Of a phone's portrait."""
    for inside in image.info.get("depth_images", ()):
        with decoding(path):
            values = np.asarray(inside.to_pillow())
        farther = inside.info.get("metadata", {}).get("representation_type") == HEIC_DISTANCE
        known = np.ones(values.shape[:2], bool)
        return Depth(nearness_of(_grey(values, path), known, invert != farther), turned=True)
    return None


def _levels(image: Image.Image, path: Path, orientation: int) -> NDArray[Any]:
    if is_deep_grey(image):
        return np.asarray(image)
    levels = np.asarray(image.convert("RGBA"))[..., :3]
    with decoding(path), open_header(path) as again:
        tiles = getattr(again, "tile", None)
        if again.format != "PNG" or not tiles or tiles[0].args not in ("RGB;16B", "RGBA;16B"):
            return levels
        # Pillow keeps the high bytes of 16-bit colour. The other byte order gives the low ones.
        tiles[0] = tiles[0]._replace(args=tiles[0].args.replace("16B", "16L"))
        return np.asarray(
            levels * np.uint16(256) + oriented(np.asarray(again), orientation)[..., :3]
        )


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
