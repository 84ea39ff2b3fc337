"""Depth maps as 16-bit nearness with no holes. Larger values in the file are nearer."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightstudio.errors import InputError, unreadable
from lightstudio.media.images import is_deep_grey, open_image

FLAT = 40000  # the nearness that lies on the picture's own plane


def read_depth(path: Path) -> NDArray[np.uint16]:
    values = _read_array(path) if path.suffix.lower() in (".npy", ".npz") else _read_image(path)
    if values.ndim > 2:
        values = values.squeeze()
    if values.ndim != 2 or values.size == 0 or values.dtype.kind not in "fiub":
        raise InputError(
            f"{path}: expected one number per pixel, found {values.dtype} of shape {values.shape}: "
            "save a two-dimensional array"
        )
    if not np.isfinite(values).any():
        raise InputError(f"{path}: it holds no finite value: export the depth map again")
    return normalise(values)


def _read_array(path: Path) -> NDArray[Any]:
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return loaded
            if len(loaded.files) != 1:
                raise InputError(
                    f"{path}: it holds {len(loaded.files)} arrays ({', '.join(loaded.files)}): "
                    "save the depth map alone"
                )
            return np.asarray(loaded[loaded.files[0]])
    except OSError as error:
        raise unreadable(path, error) from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{path}: this is not a whole NumPy array of numbers: save it again with numpy.save"
        ) from None


def _read_image(path: Path) -> NDArray[Any]:
    image = open_image(path)
    if is_deep_grey(image):
        return np.asarray(image)
    rgb = np.asarray(image.convert("RGBA"))[..., :3]
    if np.count_nonzero(np.ptp(rgb, axis=2) > 8) > rgb[..., 0].size // 100:
        raise InputError(f"{path}: this depth map is in colour: export it as plain grey")
    return rgb[..., 1]


def normalise(values: NDArray[Any]) -> NDArray[np.uint16]:
    depth = values.astype(np.float64)
    known = np.isfinite(depth)
    if not known.all():
        depth[~known] = np.inf
        depth = _fill_rows(_fill_rows(depth).T).T
    # A few wild values must not flatten everything else.
    ordered = np.sort(depth, axis=None)
    low, high = ordered[ordered.size // 200], ordered[-1 - ordered.size // 200]
    margin = (high - low) / 10 if high > low else np.inf
    low, high = max(low - margin, ordered[0]), min(high + margin, ordered[-1])
    if high <= low:
        return np.full(depth.shape, FLAT, np.uint16)
    nearness = (np.clip(depth, low, high) - low) / (high - low)
    return np.ascontiguousarray(np.rint(nearness * 65535), np.uint16)


def _fill_rows(depth: NDArray[np.float64]) -> NDArray[np.float64]:
    """A hole takes the farther of its two ends: most holes are background that a subject hid."""
    known, columns = np.isfinite(depth), np.arange(depth.shape[1])
    before = np.maximum.accumulate(np.where(known, columns, 0), axis=1)
    after = np.minimum.accumulate(np.where(known, columns, columns[-1])[:, ::-1], axis=1)[:, ::-1]
    return np.minimum(np.take_along_axis(depth, before, 1), np.take_along_axis(depth, after, 1))
