"""A picture with its mask and depth, decoded and ready to trace."""

import hashlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lightstudio.core.errors import InputError
from lightstudio.core.records import record
from lightstudio.formats.depth.maps import Depth, embedded_depth, read_depth
from lightstudio.formats.depth.nearness import near_part
from lightstudio.formats.depth.outlines import with_whole_outlines
from lightstudio.formats.pictures.alignment import alignment_of, oriented, resized
from lightstudio.formats.pictures.arrays import read_array
from lightstudio.formats.pictures.images import (
    alpha_of,
    decoding,
    is_deep_grey,
    open_oriented,
    read_samples,
)
from lightstudio.formats.pictures.pixels import read_pixels
from lightstudio.formats.pictures.samples import alpha_levels

MOST_LABELS = 32
NO_DEPTH_HINT = (
    "with no depth map a picture gets only a gentle relief: `lightstudio depth PICTURE` makes one"
)


@record
class PictureOptions:
    """How to interpret a picture's depth and mask."""

    invert_depth: bool | None = None  # larger is farther; None where it is not stated
    invert_mask: bool = False  # black keeps
    keep_near: float | Literal["auto"] | None = None  # a share of the depth's range


@record
class Picture:
    rgb: NDArray[np.uint8]  # rows, columns, sRGB
    mask: NDArray[np.uint8] | None = None  # the picture's size
    depth: NDArray[np.uint16] | None = None  # any size; larger is nearer
    inverted: bool = False  # its map's larger values were read as farther
    linear: NDArray[np.float32] | None = None  # over 8 bits: the light that `rgb` is rounded from

    def digest(self) -> str:
        digest = hashlib.sha256()
        for array in self.rgb, self.mask, self.depth:
            digest.update(b"-" if array is None else repr(array.shape).encode())
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        if self.linear is not None:
            digest.update(np.ascontiguousarray(self.linear).data)
        return digest.hexdigest()


def read_picture(
    path: Path,
    depth: Path | None = None,
    mask: Path | None = None,
    reading: PictureOptions | None = None,
) -> Picture:
    reading = reading or PictureOptions()
    rgb, cover, linear, image, orientation = read_pixels(path)
    if depth:
        found: Depth | None = read_depth(depth, reading.invert_depth, rgb, orientation)
    else:
        found = embedded_depth(image, path, reading.invert_depth, rgb, orientation)
    if mask:
        levels, turned = read_mask(mask)
        turn = alignment_of(mask, levels, rgb, 1 if turned else orientation)
        cover = resized(oriented(levels, turn), rgb.shape)
    if reading.invert_mask:
        if cover is None:
            raise InputError(f"{path}: there is no mask or alpha to invert: name a mask")
        cover = 255 - cover
    if cover is not None and not cover.any():
        kept = "black, or transparent" if reading.invert_mask else "white, or opaque"
        raise InputError(f"{mask or path}: the mask is empty: make what should be kept {kept}")
    nearness = with_whole_outlines(found.nearness, rgb, cover) if found else None
    if reading.keep_near is not None:
        cover = _keep_near(path, cover, nearness, reading.keep_near, rgb.shape)
    return Picture(rgb, cover, nearness, bool(found and found.inverted), linear)


def read_colours(path: Path) -> NDArray[np.uint8]:
    """A picture's upright sRGB pixels alone."""
    return read_pixels(path).rgb


def read_mask(path: Path) -> tuple[NDArray[np.uint8], bool]:
    """Returns the mask, and whether its own EXIF tag has rotated it."""
    values, orientation = read_array(path, "mask"), 1
    if values is None and (samples := read_samples(path)):
        alpha, orientation = alpha_levels(samples), samples.orientation
        values = alpha if alpha is not None and alpha.min() < 128 else samples.values
    if values is None:
        image, orientation = open_oriented(path)
        with decoding(path):
            values = _mask_of_image(image, path)
    values = values if values.ndim == 2 else values[..., min(values.shape[2] - 1, 1)]
    if values.dtype == np.uint8 and values.max() > MOST_LABELS:
        return values, orientation != 1
    with np.errstate(all="ignore"):
        levels = np.nan_to_num(values.astype(np.float32))
    # Segmentation models write a label per pixel, or a probability from 0 to 1.
    white = 1 if levels.max() <= MOST_LABELS else 255 if levels.max() <= 255 else 65535
    return np.rint(np.clip(levels, 0, white) * (255 / white)).astype(np.uint8), orientation != 1


def _mask_of_image(image: Image.Image, path: Path) -> NDArray[Any]:
    alpha = alpha_of(image)
    if is_deep_grey(image):
        return np.asarray(image) if alpha is None else alpha
    rgba = image.convert("RGBA")
    grey, rgb = np.asarray(rgba.convert("L")), np.asarray(rgba)[..., :3]
    if alpha is not None and alpha.min() < 128:
        solid = grey[alpha >= 128]
        black, white = np.count_nonzero(solid == 0), np.count_nonzero(solid == 255)
        if min(black, white) > 0.01 * len(solid) and black + white > 0.9 * len(solid):
            raise InputError(
                f"{path}: either its alpha or its black and white could be the mask: "
                "flatten it, or paint it all white to use its alpha"
            )
        return alpha
    if rgba.getcolors(MOST_LABELS) and (rgb.max(axis=2) - rgb.min(axis=2)).max() > 64:
        return np.asarray(rgb.any(axis=2))  # labels, each in a colour of its own
    return grey


def _keep_near(
    path: Path,
    cover: NDArray[np.uint8] | None,
    nearness: NDArray[np.uint16] | None,
    share: float | Literal["auto"],
    shape: tuple[int, ...],
) -> NDArray[np.uint8]:
    if nearness is None:
        raise InputError(
            f"{path}: keeping its near part needs a depth map: `lightstudio depth` makes one"
        )
    near = resized(near_part(nearness, None if share == "auto" else share), shape)
    kept = near if cover is None else np.minimum(near, cover)
    if not kept.any():
        raise InputError(f"{path}: its near part is empty: keep a larger share of the depth")
    return kept
