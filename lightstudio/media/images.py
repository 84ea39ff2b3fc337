"""Opening image files with Pillow: upright, decoded in full, and with errors that name the file."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from lightstudio.errors import InputError, reason, unreadable


def open_image(path: Path) -> Image.Image:
    try:
        # Pillow warns of large pictures and odd metadata, neither of which stops it.
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            image.load()
            return ImageOps.exif_transpose(image)
    except UnidentifiedImageError:
        raise InputError(
            f"{path}: this is not a picture that can be read: use PNG, JPEG, WebP or TIFF"
        ) from None
    except Image.DecompressionBombError:
        raise InputError(f"{path}: the picture is too large: scale it down") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise unreadable(path, error) from None
    except (OSError, SyntaxError, ValueError, RuntimeError, EOFError) as error:
        raise InputError(f"{path}: the file is damaged ({reason(error)}): save it again") from None


def is_deep_grey(image: Image.Image) -> bool:
    """Pillow's own conversions clip these modes to white."""
    return image.mode.startswith("I") or image.mode == "F"


def eight_bit(image: Image.Image) -> Image.Image:
    if not is_deep_grey(image):
        return image
    values = np.nan_to_num(np.asarray(image, np.float64))
    # Floats run to 1, with highlights somewhat past it, or else to 255.
    white = 65535 if image.mode != "F" else 1 if values.max() <= 16 else 255
    return Image.fromarray(np.rint(np.clip(values, 0, white) * 255 / white).astype(np.uint8))


def alpha_of(image: Image.Image) -> NDArray[np.uint8] | None:
    """None where the image is opaque throughout."""
    if not image.has_transparency_data:
        return None
    if is_deep_grey(image):
        alpha = np.where(np.asarray(image) == image.info["transparency"], 0, 255).astype(np.uint8)
    else:
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
    return None if alpha.min() == 255 else alpha


def require_same_shape(path: Path, shape: tuple[int, ...], picture: tuple[int, ...]) -> None:
    """Any resolution will do, but a map is never stretched to other proportions."""
    (height, width), (picture_height, picture_width) = shape[:2], picture[:2]
    stretch = abs(width * picture_height - height * picture_width)
    if stretch > 0.03 * width * picture_height + max(picture_height, picture_width) / 2:
        raise InputError(
            f"{path}: it is {width}x{height}, which is not the shape of the "
            f"{picture_width}x{picture_height} picture: crop or turn it to match"
        )
