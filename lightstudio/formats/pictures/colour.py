"""A picture's colours as sRGB, by its ICC profile, its coding tags or its PNG gamma."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lightstudio.core import exact
from lightstudio.formats.pictures.coding_tags import coding_of
from lightstudio.formats.pictures.images import eight_bit
from lightstudio.formats.pictures.primaries import IDENTITY, transformed
from lightstudio.formats.pictures.profiles import by_profile
from lightstudio.formats.pictures.samples import PIXELS_AT_ONCE
from lightstudio.formats.points import nearest_levels

# Codes are those of ITU-T H.273. The matrices lead from linear light to sRGB's primaries.
BT2020, DISPLAY_P3 = 9, 12
LINEAR, PQ, HLG = 8, 16, 18
MATRICES = {
    BT2020: [(1.6605, -0.5876, -0.0729), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1188)],
    DISPLAY_P3: [(1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0982)],
}
STRIP = 1 << 16  # pixels
HDR_WHITE = 203  # the reference white, in cd/m²
SHOULDER = 0.6  # HDR light above this rolls off towards white


def to_srgb(image: Image.Image, path: Path) -> NDArray[np.uint8]:
    info, kind, exponent = image.info, image.format, png_exponent(image)
    image = eight_bit(image)
    if image.mode not in ("L", "CMYK", "RGB"):
        image = image.convert("RGBA").convert("L" if image.mode in ("1", "LA") else "RGB")
    coding, profile = coding_of(path, kind), info.get("icc_profile")
    is_hdr = coding and coding.transfer in (PQ, HLG)
    if profile and not is_hdr and (converted := by_profile(image, profile, path)):
        return _rgb(converted)
    if coding:
        return _by_coding(_rgb(image), *coding)
    if exponent:
        light = [exact.power(level / 255, exponent) for level in range(256)]
        return nearest_levels(light)[_rgb(image)]
    return _rgb(image)


def png_exponent(image: Image.Image) -> float | None:
    """The power that turns a PNG's signal into light, unless its gamma stands for sRGB."""
    gamma = image.info.get("gamma") if image.format == "PNG" else None
    # Programs write a gamma of 1/2.2 to mean sRGB.
    if gamma and "srgb" not in image.info and abs(gamma * 2.2 - 1) > 0.05:
        return float(min(1 / gamma, 100))
    return None


def _rgb(image: Image.Image) -> NDArray[np.uint8]:
    """In strips that fit the cache. A whole photo would be copied through new memory twice."""
    width, height = image.size
    rgb, rows = np.empty((height, width, 3), np.uint8), max(STRIP // width, 1)
    for top in range(0, height, rows):
        strip = image.crop((0, top, width, min(top + rows, height)))
        rgb[top : top + rows] = np.asarray(strip if strip.mode == "RGB" else strip.convert("RGB"))
    return rgb


def to_linear(signal: float, transfer: int) -> float:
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


def rolled_off(light: NDArray[np.float64]) -> NDArray[np.float64]:
    """Takes a row for each channel. All three roll off together, which keeps the hue."""
    peak = np.maximum(light.max(axis=0), SHOULDER)
    over = (peak - SHOULDER) / (1 - SHOULDER)
    return np.asarray(light * ((SHOULDER + (1 - SHOULDER) * over / (1 + over)) / peak))


def _by_coding(rgb: NDArray[np.uint8], primaries: int, transfer: int) -> NDArray[np.uint8]:
    if primaries not in MATRICES and transfer not in (LINEAR, PQ, HLG):
        return rgb
    table = np.array([to_linear(level / 255, transfer) for level in range(256)])
    pixels, converted = rgb.reshape(-1, 3), np.empty((rgb.size // 3, 3), np.uint8)
    for start in range(0, len(pixels), PIXELS_AT_ONCE):
        stored = table[pixels[start : start + PIXELS_AT_ONCE]]
        light = transformed(MATRICES.get(primaries, IDENTITY), stored)
        if transfer in (PQ, HLG):
            light = rolled_off(light)
        converted[start : start + PIXELS_AT_ONCE] = nearest_levels(light).T
    return converted.reshape(rgb.shape)
