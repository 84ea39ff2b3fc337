"""A picture's colours as sRGB, by its ICC profile, its coding tags or its PNG gamma."""

import io
import logging
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from lightstudio import exact
from lightstudio.media.files import head_of
from lightstudio.media.images import eight_bit
from lightstudio.media.points import nearest_levels

log = logging.getLogger(__name__)

# Codes are those of ITU-T H.273. The matrices lead from linear light to sRGB's primaries.
BT2020, DISPLAY_P3 = 9, 12
LINEAR, PQ, HLG = 8, 16, 18
MATRICES = {
    BT2020: [(1.6605, -0.5876, -0.0729), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1188)],
    DISPLAY_P3: [(1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0982)],
}
SAME = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
HDR_WHITE = 203  # cd/m², at which paper is white
SHOULDER = 0.6  # HDR light above this rolls off towards white
PIXELS_AT_ONCE = 1 << 20


def to_srgb(image: Image.Image, path: Path) -> NDArray[np.uint8]:
    info, kind = image.info, image.format
    image = eight_bit(image)
    if image.mode not in ("L", "CMYK", "RGB"):
        image = image.convert("RGBA").convert("L" if image.mode in ("1", "LA") else "RGB")
    coding = _coding(path) if kind in ("AVIF", "HEIF", "PNG") else None
    if (profile := info.get("icc_profile")) and not (coding and coding[1] in (PQ, HLG)):
        return _rgb(_by_profile(image, profile, path))
    if coding:
        return _by_coding(_rgb(image), *coding)
    gamma = info.get("gamma")
    # Programs write a gamma of 1/2.2 to mean sRGB.
    if kind == "PNG" and gamma and "srgb" not in info and abs(gamma * 2.2 - 1) > 0.05:
        light = [exact.power(level / 255, min(1 / gamma, 100)) for level in range(256)]
        return nearest_levels(light)[_rgb(image)]
    return _rgb(image)


def _rgb(image: Image.Image) -> NDArray[np.uint8]:
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _by_profile(image: Image.Image, profile: bytes, path: Path) -> Image.Image:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        # Converting sRGB to itself would only let the colour engine's version change pixels.
        if "sRGB" not in ImageCms.getProfileDescription(source):
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, source, srgb, outputMode="RGB") or image
    except (OSError, TypeError, ImageCms.PyCMSError):
        log.warning("%s: its colour profile cannot be used, so it is read as sRGB", path)
    return image


def _coding(path: Path) -> tuple[int, int] | None:
    """The primaries and the transfer, which Pillow does not report."""
    header = re.split(b"IDAT|mdat", head_of(path, 1 << 16))[0]
    found = re.search(rb"colrnclx\0(.)\0(.)|\0\0\0\x04cICP(.)(.)", header, re.DOTALL)
    if not found:
        return None
    primaries, transfer = (code[0] for code in found.groups() if code is not None)
    return primaries, transfer


def _light(signal: float, transfer: int) -> float:
    if transfer == PQ:
        root = exact.power(signal, 32 / 2523)
        share = exact.power(
            max(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root), 8192 / 1305
        )
        return share * 10_000 / HDR_WHITE
    if transfer == HLG:
        bright = (exact.exp2((signal - 0.55991073) / 0.17883277 / exact.LN2) + 0.28466892) / 12
        return exact.power(signal * signal / 3 if signal <= 0.5 else bright, 1.2) * 1000 / HDR_WHITE
    return signal if transfer == LINEAR else exact.srgb_to_linear(signal)


def _by_coding(rgb: NDArray[np.uint8], primaries: int, transfer: int) -> NDArray[np.uint8]:
    if primaries not in MATRICES and transfer not in (LINEAR, PQ, HLG):
        return rgb
    table = np.array([_light(level / 255, transfer) for level in range(256)])
    pixels, converted = rgb.reshape(-1, 3), np.empty((rgb.size // 3, 3), np.uint8)
    for start in range(0, len(pixels), PIXELS_AT_ONCE):
        red, green, blue = table[pixels[start : start + PIXELS_AT_ONCE]].T
        light = np.array(
            [r * red + g * green + b * blue for r, g, b in MATRICES.get(primaries, SAME)]
        )
        if transfer in (PQ, HLG):
            # All three channels roll off together, which keeps the hue.
            peak = np.maximum(light.max(axis=0), SHOULDER)
            over = (peak - SHOULDER) / (1 - SHOULDER)
            light *= (SHOULDER + (1 - SHOULDER) * over / (1 + over)) / peak
        converted[start : start + PIXELS_AT_ONCE] = nearest_levels(light).T
    return converted.reshape(rgb.shape)
