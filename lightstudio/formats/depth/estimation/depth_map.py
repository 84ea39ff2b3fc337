"""From a picture to its depth map, as a 16-bit PNG."""

import io
import logging
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from lightstudio.core.errors import InputError
from lightstudio.formats.depth.estimation.network import Network
from lightstudio.formats.depth.estimation.upsampling import upsample
from lightstudio.formats.depth.maps import PICTURE_SUFFIX, SOFTWARE
from lightstudio.formats.pictures.picture import read_colours

log = logging.getLogger(__name__)

LONGEST_SIDE = 2048
BAND = 256  # rows shrunk at a time, because Pillow copies what it is given


def output_paths(wanted: dict[Path, Path]) -> dict[Path, Path]:
    """Where each source's depth goes, with each file once. Refuses two with the same output."""
    targets: dict[Path, Path] = {}
    claimed: dict[str, Path] = {}
    for source, target in wanted.items():
        first = claimed.setdefault(os.path.realpath(target), source)
        if first != source and not (first.exists() and source.exists() and first.samefile(source)):
            raise InputError(
                f"{target} would be the map of both {first} and {source}: rename one of them"
            )
        targets.setdefault(first, target)
    return targets


def depth_png(picture: Path, network: Network) -> bytes:
    guide = _shrunk(read_colours(picture))
    nearness = upsample(_zero_to_one(network.predict(guide), picture), guide)
    # Readers may take 0 for a hole.
    levels = (1 + np.rint(nearness.clip(0, 1) * 65534)).astype(np.uint16)
    file, text = io.BytesIO(), PngImagePlugin.PngInfo()
    text.add_text("Software", SOFTWARE)
    text.add_text(PICTURE_SUFFIX, picture.suffix.encode(errors="replace").decode())
    Image.fromarray(levels).save(file, "PNG", pnginfo=text)
    return file.getvalue()


def _shrunk(rgb: NDArray[np.uint8]) -> Image.Image:
    rows, columns = rgb.shape[:2]
    # A strip keeps its proportions even where that leaves it longer.
    scale = min(1, max(LONGEST_SIDE / max(rows, columns), 1 / min(rows, columns)))
    width, height = round(columns * scale), round(rows * scale)
    narrowed = Image.new("RGB", (width, rows))
    for top in range(0, rows, BAND):
        band = Image.fromarray(rgb[top : top + BAND])
        narrowed.paste(band.resize((width, band.height), Image.Resampling.BICUBIC), (0, top))
    return narrowed.resize((width, height), Image.Resampling.BICUBIC)


def _zero_to_one(depth: NDArray[np.float64], picture: Path) -> NDArray[np.float32]:
    known = depth[np.isfinite(depth)]
    low, high = known.min(), known.max()
    if known.size < depth.size:
        log.warning("%s: the model left gaps in its depth, which join the background", picture)
    # Do not stretch mere rounding errors over the whole range.
    if high - low <= 1e-5 * abs(high):
        log.warning("%s: the model sees no depth in it, so its map is flat", picture)
        return np.full(depth.shape, 0.5, np.float32)
    filled = np.where(np.isfinite(depth), depth, low)
    return np.asarray((filled - low) / (high - low), np.float32)
