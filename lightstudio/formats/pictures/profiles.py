"""ICC profiles, identified by their effect on colours, since their names are unreliable."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

from lightstudio.core.errors import InputError
from lightstudio.formats.pictures.primaries import SRGB, Chromaticities

D50 = 0.3457, 0.3585  # the white to which a profile's colorants are adapted
LINEAR_HALF = 188  # the sRGB level of half the light
_MODES = {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}


def by_profile(image: Image.Image, profile: bytes, path: Path) -> Image.Image | None:
    """Converts an L, RGB or CMYK image to sRGB, or returns None if the profile's mode differs.

    Converters often leave the old profile on a picture, and viewers ignore it too.
    """
    mode = mode_of(profile)
    if mode is None or (mode != image.mode and not (mode != "CMYK" and _is_grey(image))):
        return None
    transform = _transform(profile, mode, path)
    # Converting sRGB to itself would only let the colour engine's version change pixels.
    if mode == "RGB" and _changes_nothing(transform):
        return image
    return transform.apply(image if mode == image.mode else image.convert(mode))


def linear_primaries(profile: bytes, path: Path) -> Chromaticities | None:
    """The profile's primaries if its transfer is linear, or else None."""
    if (mode := mode_of(profile)) not in ("L", "RGB"):
        return None
    half = _transform(profile, mode, path).apply(Image.new(mode, (1, 1), "#808080"))
    if abs(int(np.asarray(half)[0, 0, 1]) - LINEAR_HALF) > 1:
        return None
    return primaries_of(profile) if mode == "RGB" else SRGB


def is_srgb(profile: bytes, path: Path) -> bool:
    """Takes a grey or an RGB profile, and refuses a damaged one."""
    transform = _transform(profile, mode := mode_of(profile) or "RGB", path)
    return mode == "RGB" and _changes_nothing(transform)


def primaries_of(profile: bytes) -> Chromaticities | None:
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile
    red, green, blue = source.red_colorant, source.green_colorant, source.blue_colorant
    return (*red[1][:2], *green[1][:2], *blue[1][:2], *D50) if red and green and blue else None


def mode_of(profile: bytes) -> str | None:
    return _MODES.get(profile[16:20]) if profile[36:40] == b"acsp" else None


def _is_grey(image: Image.Image) -> bool:
    pixels = np.atleast_3d(np.asarray(image))
    return image.mode != "CMYK" and bool((pixels == pixels[..., :1]).all())


def _srgb() -> ImageCms.ImageCmsProfile:
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))


def _transform(profile: bytes, mode: str, path: Path) -> ImageCms.ImageCmsTransform:
    try:
        return ImageCms.buildTransform(io.BytesIO(profile), _srgb(), mode, "RGB")
    except ImageCms.PyCMSError:
        raise InputError(
            f"{path}: its colour profile is damaged, so its colours are unknown: "
            "save it again with the right profile, or with none if it is sRGB"
        ) from None


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    lattice = 15 * np.indices((18, 18, 18), np.uint8).reshape(3, 1, -1).transpose(1, 2, 0)
    shown = np.asarray(transform.apply(Image.fromarray(lattice)), int)
    return bool(np.abs(shown - lattice).max() <= 2)
