"""A picture with its mask and depth, decoded and ready to trace."""

import hashlib
import io
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from lightstudio.errors import InputError
from lightstudio.media.depth import read_depth
from lightstudio.media.images import alpha_of, eight_bit, open_image, require_same_shape

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Picture:
    rgb: NDArray[np.uint8]  # rows, columns, sRGB
    mask: NDArray[np.uint8] | None = None  # the picture's size
    depth: NDArray[np.uint16] | None = None  # any size; larger is nearer

    def digest(self) -> str:
        digest = hashlib.sha256()
        for array in self.rgb, self.mask, self.depth:
            digest.update(b"-" if array is None else repr(array.shape).encode() + array.tobytes())
        return digest.hexdigest()


def read_picture(path: Path, depth: Path | None = None, mask: Path | None = None) -> Picture:
    image = open_image(path)
    rgb = np.asarray(_to_srgb(image, path))
    cover = _read_mask(mask, rgb.shape) if mask else alpha_of(image)
    if cover is not None and not cover.any():
        raise InputError(
            f"{mask or path}: the mask is empty: make what should be kept white, or opaque"
        )
    nearness = read_depth(depth) if depth else None
    if depth and nearness is not None:
        require_same_shape(depth, nearness.shape, rgb.shape)
    return Picture(rgb, cover, nearness)


def _to_srgb(image: Image.Image, path: Path) -> Image.Image:
    profile = image.info.get("icc_profile")
    image = eight_bit(image)
    if image.mode not in ("L", "CMYK", "RGB"):
        image = image.convert("RGBA").convert("L" if image.mode in ("1", "LA") else "RGB")
    if profile:
        try:
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            # Converting sRGB to itself would only let the colour engine's version change pixels.
            if "sRGB" not in ImageCms.getProfileDescription(source):
                srgb = ImageCms.createProfile("sRGB")
                image = ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
        except (OSError, ImageCms.PyCMSError):
            log.warning("%s: its colour profile cannot be used, so it is read as sRGB", path)
    return image.convert("RGB")


def _read_mask(path: Path, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    image = open_image(path)
    mask = alpha_of(image)
    if mask is None or mask.min() >= 128:
        mask = np.asarray(eight_bit(image).convert("RGBA").convert("L"))
    require_same_shape(path, mask.shape, shape)
    rows, columns = (
        (2 * np.arange(wanted) + 1) * have // (2 * wanted)
        for wanted, have in zip(shape[:2], mask.shape, strict=True)
    )
    return np.asarray(mask[np.ix_(rows, columns)], np.uint8)
