"""The cells of a layered depth image, as a deflated file that `player/cells.js` reads.

It is not an image, since a browser may change an image's values. Each field is a plane of errors
from the predictor of JPEG-LS, with their low bytes before their high ones.
"""

import zlib

import numpy as np
from numpy.typing import NDArray

# DepthCell, in kernels/shared/photo/layers.h.
CELL = np.dtype(
    [("front", "<u2"), ("back", "<u2"), ("ceilings", "u1", 2), ("middle", "u1"), ("opacity", "u1")]
)
TOP_DEPTH = 4095  # with fewer levels, a lamp would show terraces
CEILING_STEP = 4


def _residuals(plane: NDArray[np.int32]) -> bytes:
    padded = np.pad(plane, ((1, 0), (1, 0)))
    left, above, corner = padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]
    errors = plane - np.clip(
        left + above - corner, np.minimum(left, above), np.maximum(left, above)
    )
    zigzag = errors << 1 ^ errors >> 31
    return np.stack([zigzag & 255, zigzag >> 8]).astype(np.uint8).tobytes()


def pack_cells(cells: NDArray[np.void]) -> bytes:
    front, back, ceilings, middle, opacity = (cells[n].astype(np.int32) for n in CELL.names or ())
    front, back = ((depth * TOP_DEPTH + 32767) // 65535 for depth in (front, back))
    # A ceiling that is too high only costs a ray another step.
    small, large = np.moveaxis(-(-ceilings // CEILING_STEP), 2, 0)
    planes = front, np.where(back == front, 0, back + 1), small, large, middle, opacity
    return zlib.compress(b"".join(map(_residuals, planes)))
