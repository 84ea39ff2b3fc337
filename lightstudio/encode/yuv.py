"""Planes of 10-bit YUV from a frame of 16 bits, for the layouts that the renderer does not pack.

ffmpeg's scaler takes 65280 for white, so it would make such a frame 3 levels too bright.
"""

import numpy as np
from numpy.typing import NDArray

from lightstudio.formats.pictures.samples import DEEP_WHITE
from lightstudio.formats.playback import BT709

# How many rows and columns share a sample of chroma, by ffmpeg's name for the layout.
SUBSAMPLING = {
    "yuv420p10le": (2, 2),
    "yuva420p10le": (2, 2),
    "yuv422p10le": (1, 2),
    "yuv444p10le": (1, 1),
    "yuva444p10le": (1, 1),
}
ROWS_AT_ONCE = 32  # so that the floats stay in the cache


def _summed(plane: NDArray[np.float32], rows: int, columns: int) -> NDArray[np.float32]:
    """Over each group that shares its chroma. An odd side repeats its last pixel."""
    if any(lacking := (-plane.shape[0] % rows, -plane.shape[1] % columns)):
        plane = np.pad(plane, [(0, lacking[0]), (0, lacking[1])], "edge")
    plane = plane[::2] + plane[1::2] if rows == 2 else plane
    return plane[:, ::2] + plane[:, 1::2] if columns == 2 else plane


def yuv_planes(frame: NDArray[np.uint16], layout: str) -> NDArray[np.uint16]:
    """Y, Cb, Cr and any alpha, one after the other, in BT.709's limited range."""
    (rows, columns), (kr, kg, kb) = SUBSAMPLING[layout], BT709
    chroma = 448 / (DEEP_WHITE * rows * columns)
    planes: list[list[NDArray[np.uint16]]] = [[] for _ in range(frame.shape[2])]
    for top in range(0, len(frame), ROWS_AT_ONCE):
        band = frame[top : top + ROWS_AT_ONCE].transpose(2, 0, 1)
        red, green, blue, *alpha = band.astype(np.float32, order="C")
        luma = kr * red + kg * green + kb * blue
        levels = (
            luma * (876 / DEEP_WHITE) + 64.5,
            _summed(blue - luma, rows, columns) * (chroma / (1 - kb)) + 512.5,
            _summed(red - luma, rows, columns) * (chroma / (1 - kr)) + 512.5,
            *(one * (1023 / DEEP_WHITE) + 0.5 for one in alpha),
        )
        for plane, values in zip(planes, levels, strict=True):
            plane.append(values.astype(np.uint16).ravel())
    return np.concatenate([band for plane in planes for band in plane])
