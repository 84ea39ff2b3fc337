"""Pixels that Pillow cannot hold, such as colour in floats, and the limit on any picture's size."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lightstudio.core.errors import InputError
from lightstudio.formats.pictures.primaries import Chromaticities, matrix_to_srgb, transformed
from lightstudio.formats.points import nearest_levels

MOST_PIXELS = 300_000_000
MOST_CHANNELS = 4  # at that size; a smaller picture may have more
PIXELS_AT_ONCE = 1 << 20
DEEP_WHITE = 65535


class Samples(NamedTuple):
    values: NDArray[Any]  # rows, columns, and one channel or three
    alpha: NDArray[np.float32] | None = None  # 0 to 1
    orientation: int = 1  # the EXIF tag that has been applied
    premultiplied: bool = False
    linear: Chromaticities | None = None  # the primaries, if the values are linear
    profile: bytes | None = None  # ICC, if they are not


def too_large(path: Path) -> InputError:
    return InputError(f"{path}: it has over {MOST_PIXELS // 10**6} megapixels: scale it down")


def check_size(path: Path, pixels: int, numbers: int = 0) -> None:
    """Call it before decoding. `numbers` counts the samples of all channels."""
    if pixels > MOST_PIXELS:
        raise too_large(path)
    if numbers > MOST_CHANNELS * MOST_PIXELS:
        raise InputError(
            f"{path}: its channels hold more than {MOST_CHANNELS} of {MOST_PIXELS // 10**6} "
            "megapixels would: save only the passes that are needed"
        )


def alpha_levels(samples: Samples) -> NDArray[np.uint8] | None:
    """None where it is opaque throughout."""
    if samples.alpha is None:
        return None
    levels = _levels(samples.alpha, 1)
    return None if levels.min() == 255 else levels


def white_of(samples: Samples) -> int:
    """For values that are not linear."""
    if samples.values.dtype.kind != "f":
        return DEEP_WHITE
    # Floats run to 1, with highlights somewhat past it, or else to 255.
    return 255 if np.max(samples.values, initial=0, where=np.isfinite(samples.values)) > 16 else 1


def straight(samples: Samples, rows: slice) -> NDArray[np.float64]:
    """Finite values that are not premultiplied. NaN becomes 0."""
    with np.errstate(all="ignore"):
        values = samples.values[rows].astype(np.float64)
        if samples.premultiplied and samples.alpha is not None:
            values /= np.where(samples.alpha[rows] > 0, samples.alpha[rows], 1)[..., None]
        return np.asarray(np.nan_to_num(values).clip(-1e6, 1e6))


def image_of(samples: Samples) -> Image.Image:
    """Floats as 8 bits. Linear light becomes sRGB, and is clipped at white as in any viewer."""
    height, width, channels = samples.values.shape
    matrix = matrix_to_srgb(samples.linear) if samples.linear and channels == 3 else None
    white = white_of(samples)
    levels, rows = np.empty(samples.values.shape, np.uint8), max(PIXELS_AT_ONCE // width, 1)
    for top in range(0, height, rows):
        band = slice(top, top + rows)
        values = straight(samples, band)
        if matrix:
            values = transformed(matrix, values.reshape(-1, 3)).T.reshape(values.shape)
        levels[band] = nearest_levels(values) if samples.linear else _levels(values, white)
    if (alpha := alpha_levels(samples)) is not None:
        levels = np.dstack([levels, alpha])
    image = Image.fromarray(levels[..., 0] if channels == 1 and alpha is None else levels)
    if samples.profile:
        image.info["icc_profile"] = samples.profile
    return image


def _levels(values: NDArray[Any], white: int) -> NDArray[np.uint8]:
    with np.errstate(invalid="ignore"):
        bounded = np.clip(np.nan_to_num(values), 0, white)
    return np.asarray(np.rint(bounded * 255 / white), np.uint8)
