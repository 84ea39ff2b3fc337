"""Decodes a photo and its mask, turned as its lens has them. Threads can do so side by side."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lightstudio.formats.datasets.dataset import PhotoPixels, PosedPhoto
from lightstudio.formats.datasets.headers import same_shape
from lightstudio.formats.pictures.alignment import oriented, resized
from lightstudio.formats.pictures.picture import read_mask
from lightstudio.formats.pictures.pixels import read_pixels

_UNDONE_BY = {6: 8, 8: 6}  # each other EXIF orientation undoes itself
_TOP = np.array([[0, 1, 0], [0, 0, 0], [0, 0, 0]], np.uint8)


def read_photo(photo: PosedPhoto, longest_side: int) -> PhotoPixels:
    """The whole photo, at its full size or reduced to no less than `longest_side`."""
    return read_turned(photo.path, photo.orientation, longest_side, photo.mask)


def read_turned(
    path: Path, orientation: int, longest_side: int, mask: Path | None = None
) -> PhotoPixels:
    """Applies `orientation` to the stored pixels, in place of the photo's own tag."""
    upright, alpha, _, _, tag = read_pixels(path, longest_side)

    def from_upright(values: NDArray[np.uint8]) -> NDArray[np.uint8]:
        stored = oriented(values, _UNDONE_BY.get(tag, tag))
        return np.ascontiguousarray(oriented(stored, orientation))

    rgb, ignored = from_upright(upright), None
    if mask:
        levels, is_upright = read_mask(mask)
        # A mask with no tag lies as the lens does, unless its shape says otherwise.
        if is_upright:
            levels = from_upright(levels)
        elif not same_shape((len(levels), len(levels[0])), (len(rgb), len(rgb[0]))):
            levels = from_upright(levels) if orientation == 1 else oriented(levels, orientation)
        ignored = np.ascontiguousarray(resized(levels, rgb.shape) < 128)
    row, column = divmod(int(from_upright(_TOP).argmax()), 3)
    return PhotoPixels(
        rgb,
        None if alpha is None else from_upright(alpha),
        ignored if ignored is not None and ignored.any() else None,
        (column - 1, row - 1),
    )
