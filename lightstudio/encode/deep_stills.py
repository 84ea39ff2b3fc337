"""One frame as the bytes of a 16-bit PNG or an OpenEXR file."""

import io
import logging
import struct
import zlib
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from lightstudio.encode.marks import Kind, exr_mark, png_chunk, signed_exr
from lightstudio.formats.pictures.primaries import SRGB
from lightstudio.score.timeline import Timeline

# As ls_linear_plane.
LINEAR_CHANNELS = "R", "G", "B", "A", "light.R", "light.G", "light.B", "surface.A", "Z"
PNG_START = b"\x89PNG\r\n\x1a\n"
PNG_COLOUR_TYPES = {3: 2, 4: 6}  # by the number of channels
SUB_FILTER = 1

log = logging.getLogger(__name__)


def deep_png(pixels: NDArray[np.uint16]) -> bytes:
    """Pillow cannot write colour in 16 bits."""
    height, width, channels = pixels.shape
    plain, step = pixels.astype(">u2").reshape(height, -1).view(np.uint8), 2 * channels
    rows = np.hstack([np.full((height, 1), SUB_FILTER, np.uint8), plain])
    rows[:, 1 + step :] -= plain[:, :-step]
    # The low bytes seldom repeat, so a search for more than runs would gain about 3%.
    deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", width, height, 16, PNG_COLOUR_TYPES[channels]),
        b"IDAT": deflate.compress(rows.data) + deflate.flush(),
        b"IEND": b"",
    }
    return b"".join([PNG_START, *(png_chunk(*chunk) for chunk in chunks.items())])


def linear_channels(planes: NDArray[np.float16]) -> dict[str, NDArray[np.float16]]:
    return dict(zip(LINEAR_CHANNELS, planes, strict=True))


def encode_exr(planes: NDArray[np.float16], fps: Fraction, mark: Kind | None = None) -> bytes:
    import OpenEXR

    header = {
        "type": OpenEXR.scanlineimage,
        # Every reader has it, and compositors, which ask for a row at a time, read it fastest.
        "compression": OpenEXR.ZIPS_COMPRESSION,
        "chromaticities": SRGB,
        "framesPerSecond": fps.limit_denominator(1 << 20),  # so that both parts fit 32 bits
        **(exr_mark(mark) if mark else {}),
    }
    OpenEXR.File(header, linear_channels(planes)).write(encoded := io.BytesIO())
    return signed_exr(encoded.getvalue()) if mark else encoded.getvalue()


def note_effects_left_out(timeline: Timeline, numbers: range) -> None:
    """Of linear frames."""
    left_out = dict.fromkeys(
        effect.name
        for effect in timeline.effects
        if max(effect.frames.start, numbers.start) < min(effect.frames.stop, numbers.stop)
        and effect.code.stage == "ldr"
    )
    if left_out:
        log.warning(
            f"linear frames come before the tone curve, so they leave out {', '.join(left_out)}: "
            "to keep every effect, write PNG in 16 bits, or ProRes"
        )
