"""What training starts from, in the dataset's own coordinates."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record, record
from lightstudio.core.vectors import Size, Vector


@record
class Lens:
    """OpenCV's rational model, in the pixels of an image of `size` whose centres lie at halves."""

    size: Size
    fx: float
    fy: float
    cx: float
    cy: float
    radial: tuple[float, ...] = (0.0,) * 6  # k1 to k3 above the fraction, and k4 to k6 below it
    tangential: tuple[float, float] = 0.0, 0.0


@record
class PosedPhoto:
    name: str  # relative to the folder of photos, with its extension
    path: Path
    mask: Path | None
    lens: Lens
    position: Vector
    axes: tuple[Vector, Vector, Vector]  # right, down and forward, as unit vectors
    orientation: int = 1  # the EXIF turn from the stored pixels to those of the lens


@identity_record
class Dataset:
    photos: tuple[PosedPhoto, ...]  # in the order of their names
    test_photos: tuple[PosedPhoto, ...]  # which the dataset itself keeps for scoring
    points: NDArray[np.float64]  # a row of x, y and z for each, and perhaps none
    colours: NDArray[np.uint8]  # a row of sRGB for each point
    files: tuple[Path, ...]  # all that it is read from


class PhotoPixels(NamedTuple):
    """Turned as the lens has them. They have its shape, at any scale."""

    rgb: NDArray[np.uint8]
    alpha: NDArray[np.uint8] | None  # 0 where the scene is empty
    ignored: NDArray[np.bool_] | None
    up: tuple[int, int]  # the photo's upright direction, as steps right and down in these pixels
