"""Erases what a picture's mask hides, since the picture's files are published."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from lightstudio.formats.pictures.picture import Picture

BLOCKS = 128  # along the longer side. The depth stays for one more, so that an outline is an edge


def _resized(values: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.float32]:
    height, width = shape
    return np.asarray(Image.fromarray(values).resize((width, height), Image.Resampling.BILINEAR))


def _filled(sums: NDArray[np.float32], known: NDArray[np.float32]) -> NDArray[np.float32]:
    """By pull-push. `sums` is the values times `known`."""
    if sums.size == 1:
        return sums / known
    half = tuple((side + 1) // 2 for side in sums.shape)
    coarser = _filled(_resized(sums, half), _resized(known, half))
    return sums + (1 - known) * _resized(coarser, sums.shape)


def without_hidden_parts(picture: Picture) -> Picture:
    """Their colour is black, and their depth goes on smoothly from around the rest."""
    if picture.mask is None:
        return picture
    shown, depth = picture.mask > 0, picture.depth
    if depth is not None:
        blocks = Image.fromarray(shown.astype(np.float32)).reduce(-(-max(shown.shape) // BLOCKS))
        near = Image.fromarray(np.asarray(blocks) > 0).convert("L").filter(ImageFilter.MaxFilter(3))
        known = (_resized(np.asarray(near, np.float32), depth.shape) > 0).astype(np.float32)
        depth = np.rint(_filled(depth * known, known).clip(0, 65535)).astype(np.uint16)
    linear = None if picture.linear is None else picture.linear * shown[..., None]
    return replace(picture, rgb=picture.rgb * shown[..., None], depth=depth, linear=linear)
