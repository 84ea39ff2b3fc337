"""Depth files of every kind, read as 16-bit nearness."""

import logging
import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lightstudio.core.errors import InputError
from lightstudio.core.files import head_of
from lightstudio.formats.depth.direction import UnclearDepthError, larger_is_farther
from lightstudio.formats.depth.nearness import nearness_of
from lightstudio.formats.depth.portraits import LostDepthError, portrait_depth
from lightstudio.formats.ffmpeg import Ffmpeg
from lightstudio.formats.pictures.alignment import PRED_ONLY, alignment_of, has_shape, oriented
from lightstudio.formats.pictures.arrays import read_array
from lightstudio.formats.pictures.exr import EXR_START, Exr
from lightstudio.formats.pictures.images import (
    alpha_of,
    decoding,
    has_deep_colour,
    is_deep_grey,
    open_header,
    open_oriented,
    read_samples,
)

log = logging.getLogger(__name__)

LARGEST_MAP = 64_000_000  # pixels; the tracer uses about a million
PNG_GREY_AND_ALPHA = 4
SPARSE_SHARE = 0.4  # a map with values for less of its pixels than this is sparse
SOFTWARE = "lightstudio"  # in the maps that `lightstudio depth` writes
PICTURE_SUFFIX = "Picture suffix"  # a text field of those maps, since a.jpg and a.png share a name


class DepthMap(NamedTuple):
    """A depth file's raw values, and what the file says about them."""

    path: Path
    values: NDArray[Any]
    alpha: NDArray[Any] | None = None
    upright: bool = False  # needs no rotation to match its picture
    holds: Literal["nearness", "depth pass", "unknown"] = "unknown"


class Depth(NamedTuple):
    nearness: NDArray[np.uint16]
    inverted: bool  # larger was read as farther


def depth_path(picture: Path) -> Path:
    """Where `lightstudio depth` writes a picture's map."""
    return picture.with_name(f"{picture.stem}.depth.png")


def has_map_beside(picture: Path) -> bool:
    """Its own, or a namesake's."""
    return _is_file(depth_path(picture))


def _is_file(path: Path) -> bool:
    with suppress(OSError):  # a name that is too long
        return path.is_file()
    return False


def depth_beside(picture: Path) -> Path | None:
    path = depth_path(picture)
    if not has_map_beside(picture):
        return None
    if (owner := _estimated_from(path, picture)) and not owner.samefile(picture):
        log.warning(f"{path} is the map of {owner}, so {picture} goes without: rename {picture}")
        return None
    log.warning(f"using the depth map {path}")
    return path


def _estimated_from(path: Path, picture: Path) -> Path | None:
    """`picture` or a namesake, if the map says which and that file is still there."""
    try:
        with open_header(path) as image:
            suffix = image.info.get(PICTURE_SUFFIX)
    except InputError:
        return None  # reading the map will say what is wrong with it
    if not isinstance(suffix, str) or not re.fullmatch(r"(\.\w+)?", suffix):
        return None
    owner = picture.with_name(picture.stem + suffix)
    return owner if _is_file(owner) else None


def read_depth(
    path: Path,
    invert: bool | None = False,
    rgb: NDArray[np.uint8] | None = None,
    orientation: int = 1,
) -> Depth:
    """If `rgb` is given, aligns the map with it. `orientation` is that picture's EXIF tag."""
    return _to_depth(_read_map(path), invert, rgb, orientation)


def read_levels(path: Path) -> NDArray[Any]:
    """A map's values as they are stored."""
    return _grey(_read_map(path).values, path)


def embedded_depth(
    image: Image.Image, path: Path, invert: bool | None, rgb: NDArray[np.uint8], orientation: int
) -> Depth | None:
    """The depth inside a phone's portrait or a multi-pass render, if there is any."""
    try:
        found = _embedded_map(image, path, orientation)
    except LostDepthError as error:
        log.warning(str(error))
        return None
    if found is None or not np.fmin.reduce(found.values, None) < np.fmax.reduce(found.values, None):
        return None
    if not has_shape(found.values.shape, rgb.shape):
        log.warning(f"{path} was cropped or turned without its depth, which is left out")
        return None
    return _to_depth(found, invert, None, 1)


def _to_depth(
    found: DepthMap, invert: bool | None, rgb: NDArray[np.uint8] | None, orientation: int
) -> Depth:
    path, step = found.path, 1 + int(math.prod(found.values.shape[:2]) > LARGEST_MAP) * 3
    values = _grey(found.values[::step, ::step], path)
    opaque = np.ones(values.shape, bool) if found.alpha is None else found.alpha[::step, ::step] > 0
    if not (np.isfinite(values) & opaque).any():
        raise InputError(f"{path}: it holds no finite value: export the depth map again")
    if rgb is not None:
        plain = (
            values if found.upright or orientation == 1 else nearness_of(values, opaque, False)[0]
        )
        turn = alignment_of(path, plain, rgb, 1 if found.upright else orientation)
        values, opaque = oriented(values, turn), oriented(opaque, turn)
    if invert is None and found.holds != "nearness":
        invert = larger_is_farther(values, opaque, found.holds == "depth pass")
        if invert is None:
            raise UnclearDepthError(path)
        if invert:
            log.info(f"{path} holds distances, so larger is read as farther")
    nearness, known = nearness_of(values, opaque, bool(invert))
    if nearness.min() == nearness.max():
        log.warning(f"{path} has the same depth everywhere, so the picture is flat")
    elif known < SPARSE_SHARE:
        log.warning(
            f"{path} has values for only {known:.0%} of its pixels, and the rest is filled in "
            "coarsely: a dense map will look better"
        )
    return Depth(nearness, bool(invert))


def _read_map(path: Path) -> DepthMap:
    if (values := read_array(path, "depth")) is not None:
        return DepthMap(path, values)
    if found := _depth_pass(path):
        return found
    if samples := read_samples(path):
        values = samples.values[..., 0] if samples.values.shape[2] == 1 else samples.values
        return DepthMap(path, values, samples.alpha, samples.orientation != 1)
    image, orientation = open_oriented(path)
    if found := _embedded_map(image, path, orientation):
        return found
    if image.format == "HEIF" and image.mode.startswith("RGB"):
        raise InputError(f"{path}: it holds no depth: take the photo in portrait mode")
    values = _levels(image, path, orientation)
    if _is_estimate(image, values, path):
        return DepthMap(path, values, alpha_of(image), upright=True, holds="nearness")
    return DepthMap(path, values, alpha_of(image), orientation != 1)


def _is_estimate(image: Image.Image, levels: NDArray[Any], path: Path) -> bool:
    """Whether `lightstudio depth` wrote it. A map with no tag counts if it has the default name and
    its levels fill the range from just above 0, which millimetres do not."""
    if image.info.get("Software") == SOFTWARE:
        return True
    is_named = path.name.endswith(".depth.png") and is_deep_grey(image)
    return is_named and 0 < int(levels.min()) <= 256 and int(levels.max()) >= 60_000


def _depth_pass(path: Path, beside_colour: bool = False) -> DepthMap | None:
    if not head_of(path).startswith(EXR_START):
        return None
    with decoding(path):
        values = Exr(path).depth(beside_colour)
    return None if values is None else DepthMap(path, values, holds="depth pass")


def _embedded_map(image: Image.Image, path: Path, orientation: int) -> DepthMap | None:
    if (values := portrait_depth(image, path)) is None:
        return _depth_pass(path, beside_colour=True)
    # The HEIC decoder rotates the depth too, but a JPEG's depth is stored unrotated.
    values = values if image.format == "HEIF" else oriented(values, orientation)
    return DepthMap(path, values, upright=True, holds="nearness")


def _levels(image: Image.Image, path: Path, orientation: int) -> NDArray[Any]:
    if is_deep_grey(image):
        return np.asarray(image)
    if not has_deep_colour(image, path):
        return np.asarray(image.convert("RGBA"))[..., :3]
    is_grey = image.format == "PNG" and head_of(path)[25] == PNG_GREY_AND_ALPHA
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
        raise in_colour(path)
    return values[..., 1]


def in_colour(path: Path) -> InputError:
    return InputError(
        f"{path}: this depth map is in colour, or has the photo beside it: "
        f"export it alone as plain grey ({PRED_ONLY})"
    )
