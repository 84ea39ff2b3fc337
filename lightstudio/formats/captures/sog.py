"""PlayCanvas's SOG: a pixel for each Gaussian in each of several lossless images."""

from math import pi

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.formats.captures import decoding, sog_files
from lightstudio.formats.captures.capture_file import CaptureFile
from lightstudio.formats.captures.decoding import BYTES, damaged, lerp
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.formats.captures.sog_files import Coded, Meta, SogFiles

_ENTRIES_A_ROW = 64
_DEGREE_BY_WIDTH = {_ENTRIES_A_ROW * decoding.higher_coefficients(d): d for d in range(1, 5)}
_SPARE_PIXELS = 1 << 20  # writers pad their images
# Version 3 stores the root of an opacity, and those above 1 count as 1.
_ROOT_LOGITS = exact_arrays.logit(np.minimum(BYTES * BYTES / (204 * 204), 1))


def read(source: CaptureFile) -> Gaussians:
    return decoding.without_invalid_rows(source.path, decode(source))


def decode(source: CaptureFile, model: str | None = None) -> Gaussians:
    """With its invalid rows. `model` is that of a streamed SOG, which overrules its chunks'."""
    path = source.path
    with sog_files.opened(source) as files:
        meta = files.read_meta()
        decoding.check_count(path, meta.rows)
        scales = _byte_table(files, meta, meta.scales, 3)
        colors = _byte_table(files, meta, meta.sh0, 4 if meta.version == 1 else 3)
        # Decode the images first, so that a false count is refused before the floats are allocated.
        names = *meta.means.files, *meta.scales.files, *meta.quats.files, *meta.sh0.files
        low, high, scale, rotation, color = (_channels(files, name, meta.rows) for name in names)
        degree, entries, labels = _read_palette(files, meta)
    model = model or meta.model
    result = Gaussians(
        Gaussians.planes_for(meta.rows, degree),
        decoding.Y_DOWN,
        model == "antialiased" or meta.antialias,
        f"SOG version {meta.version}",
    )
    positions = [*map(_position_table, meta.means.mins, meta.means.maxs)]
    logits = {1: colors[-1], 2: decoding.BYTE_LOGITS, 3: _ROOT_LOGITS}[meta.version]
    quaternions = _from_exponential_map if meta.version == 3 else _from_smallest_three
    for part in decoding.slices(meta.rows):
        for axis in range(3):
            steps = high[axis, part].astype(np.uint16) << 8 | low[axis, part]
            result.position[axis, part] = positions[axis].take(steps)
            result.log_scale[axis, part] = scales[axis].take(scale[axis, part])
            result.harmonics[0, axis, part] = colors[axis].take(color[axis, part])
        result.logit[part] = logits.take(color[3, part])
        result.rotation[:, part] = quaternions(rotation[:, part])
        if degree:
            result.harmonics[1:, :, part] = entries.take(labels[part], axis=0).transpose(1, 2, 0)
    if model == "2dgs":
        result.log_scale[2] = -np.inf
    return result


def _channels(files: SogFiles, name: str, count: int) -> NDArray[np.uint8]:
    return files.pixels(name, count, 4 * count + _SPARE_PIXELS).reshape(-1, 4)[:count].T


def _position_table(least: float, most: float) -> NDArray[np.float32]:
    """The coordinate for each of an axis's 65,536 quantised values."""
    logs = lerp(least, most, np.arange(65536) / 65535)
    return np.asarray(np.copysign(exact_arrays.exp(np.abs(logs)) - 1, logs), np.float32)


def _byte_table(files: SogFiles, meta: Meta, coded: Coded, channels: int) -> NDArray[np.float32]:
    """A lookup table from byte to value for each channel, with NaN where the file gives none."""
    table = np.full((channels, 256), np.nan, np.float32)
    if meta.version == 1:
        low, high = (np.reshape(end or 0.0, (-1, 1)) for end in (coded.mins, coded.maxs))
        if None in (coded.mins, coded.maxs) or not {len(low), len(high)} <= {1, channels}:
            raise damaged(files.meta, "an image lacks its mins and maxs")
        table[:] = lerp(low, high, BYTES / 255)
    elif coded.codebook is None:
        raise damaged(files.meta, "an image lacks its codebook")
    else:
        table[:, : len(coded.codebook)] = np.array(coded.codebook, float)
        if coded.codebook[0] is None:  # JSON has no minus infinity. PlayCanvas extrapolates too
            table[:, 0] = table[:, 1] - (table[:, 255] - table[:, 1]) / 255
    return table


def _read_palette(
    files: SogFiles, meta: Meta
) -> tuple[int, NDArray[np.float32], NDArray[np.uint32]]:
    """Returns the degree, the entries by coefficient and channel, and each Gaussian's entry."""
    if meta.palette is None:
        return 0, np.empty(0, np.float32), np.empty(0, np.uint32)
    most_entries = min(meta.palette.count, max(meta.rows, 1 << 16))
    most = most_entries * decoding.higher_coefficients(4) + _SPARE_PIXELS
    pixels = files.pixels(meta.palette.files[0], 1, most)
    width = pixels.shape[1]
    if width not in _DEGREE_BY_WIDTH:
        path = files.path_of(meta.palette.files[0])
        raise damaged(path, f"it is {width} pixels wide, not 192, 512, 960 or 1536")
    degree = min(_DEGREE_BY_WIDTH[width], decoding.MOST_DEGREE)
    entries = pixels.reshape(-1, width // _ENTRIES_A_ROW, 4)[: meta.palette.count]
    words = _channels(files, meta.palette.files[1], meta.rows).T.view("<u4")[:, 0]
    labels = words & (0xFFFFFF if meta.version == 3 else 0xFFFF)
    if labels.max() >= len(entries):
        raise damaged(files.path_of(meta.palette.files[1]), "it points past the palette's end")
    table = _byte_table(files, meta, meta.palette, 1)[0]
    return degree, table[entries[:, : decoding.higher_coefficients(degree), :3]], labels


def _from_smallest_three(rgba: NDArray[np.uint8]) -> NDArray[np.float64]:
    three = (rgba[:3] / 127.5 - 1) * decoding.ROOT_HALF
    return np.where(rgba[3] >= 252, decoding.unit_quaternions(three, rgba[3] & 3), np.nan)


def _from_exponential_map(rgba: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The vector's length is half the angle. The Taylor series need only its square."""
    x, y, z = (rgba[:3] - 128.0) * (pi / 2 / 127)
    square = x * x + y * y + z * z
    cosine = sine_over_angle = np.ones_like(square)
    for n in range(20, 0, -2):
        cosine = 1 - cosine * square / (n * (n - 1))
        sine_over_angle = 1 - sine_over_angle * square / (n * (n + 1))
    return np.array([cosine, x * sine_over_angle, y * sine_over_angle, z * sine_over_angle])
