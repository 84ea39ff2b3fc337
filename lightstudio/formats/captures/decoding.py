"""What the capture readers share: limits, slicing, dequantisation and dropping invalid rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import sqrt
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.errors import InputError
from lightstudio.formats.captures.gaussians import HARMONIC_0, Gaussians, UpHint

MOST_ROWS = 1 << 26
MOST_DEGREE = 3  # a fourth band is left out
SLICE = 8192  # rows, few enough to stay in the CPU's cache
Y_DOWN = UpHint((0.0, -1.0, 0.0), stated=False)  # as in COLMAP, where most training starts
ROOT_HALF = sqrt(0.5)  # only a unit quaternion's largest component can exceed it
BYTES = np.arange(256, dtype=np.float64)
BYTE_LOGITS = exact_arrays.logit(BYTES / 255).astype(np.float32)
FAR_FROM_ORIGIN = 64  # in capture sizes; beyond it, float32 has under 17 bits for the capture
CONVERT_HINT = "convert it to PLY, for example with splat-transform"


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path}: the file is damaged ({cause}): copy or export it again")


def cut_short(path: Path, count: int, what: str = "Gaussians") -> InputError:
    return InputError(f"{path}: it ends before its {count:,} {what} do: copy or export it again")


def check_count(path: Path, count: int, what: str = "Gaussians") -> None:
    if count == 0:
        raise InputError(f"{path}: it holds no {what}: export it again")
    if count > MOST_ROWS:
        raise InputError(
            f"{path}: it has {count:,} {what}, and the most is {MOST_ROWS:,}: crop or thin it"
        )


def slices(count: int, size: int | None = None) -> Iterator[slice]:
    size = size or SLICE
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def higher_coefficients(degree: int) -> int:
    """The number of harmonic coefficients per channel, not counting the constant one."""
    return degree * (degree + 2)


def first_harmonic(colors: NDArray[np.float64]) -> NDArray[np.float64]:
    return (colors - 0.5) / HARMONIC_0


def lerp(low: Any, high: Any, shares: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(low * (1 - shares) + high * shares)


def bit_fields(words: NDArray[Any], widths: Sequence[int]) -> NDArray[np.uint32]:
    """Unpacks a row for each field, from the highest bits down to bit 0."""
    shifts = [sum(widths[place + 1 :]) for place in range(len(widths))]
    return np.array([words >> s & (1 << w) - 1 for s, w in zip(shifts, widths, strict=True)])


def unit_quaternions(three: NDArray[np.float64], missing: Any) -> NDArray[np.float64]:
    """Decodes "smallest three" quaternions. Component `missing` is derived, and non-negative."""
    a, b, c = three
    rest = np.sqrt(np.maximum(0, 1 - (a * a + b * b + c * c)))
    orders = [(rest, a, a, a), (a, rest, b, b), (b, b, rest, c), (c, c, c, rest)]
    return np.array([np.choose(missing, order) for order in orders])


def is_far_from_origin(position: NDArray[np.floating]) -> bool:
    """Whether the points are far from the origin for their size, as in geographic coordinates."""
    sample = position[:, :: 1 + position.shape[1] // 1024].astype(np.float64)
    sample = np.sort(sample[:, np.isfinite(sample).all(axis=0)], axis=1)
    if not (count := sample.shape[1]):
        return False
    low, middle, high = (sample[:, count * tenths // 10] for tenths in (1, 5, 9))
    return bool(np.abs(middle).max() / FAR_FROM_ORIGIN > (high - low).max())


def compacted(rows: NDArray[Any], kept: NDArray[np.bool_]) -> NDArray[Any]:
    """Keeps the given columns, moving them in place so that no second copy is needed."""
    count = int(np.count_nonzero(kept))
    if count == len(kept):
        return rows
    result = rows.reshape(-1)[: len(rows) * count].reshape(len(rows), count)
    for target, row in zip(result, rows, strict=True):
        target[:] = row[kept]
    return result


def joined(path: Path, parts: list[Gaussians]) -> Gaussians:
    """One capture, of the highest degree. It empties `parts`, to free each once it is copied."""
    if len(parts) == 1:
        return parts.pop()
    check_count(path, count := sum(map(len, parts)))
    whole = Gaussians(
        Gaussians.planes_for(count, max(part.degree for part in parts)),
        parts[0].up_hint,
        any(part.antialiased for part in parts),
        precise=np.empty((3, count)) if any(part.precise is not None for part in parts) else None,
    )
    while parts:
        part = parts.pop()
        columns = slice(count - len(part), count)
        whole.planes[: len(part.planes), columns] = part.planes
        whole.position[:, columns] = part.position
        count -= len(part)
    return whole


def count_dropped(path: Path, kept: NDArray[np.bool_], what: str) -> int:
    if not kept.any():
        raise InputError(
            f"{path}: each of its {len(kept):,} {what} holds a NaN or an infinity: export it again"
        )
    return len(kept) - int(np.count_nonzero(kept))


def without_invalid_rows(path: Path, read: Gaussians) -> Gaussians:
    """Drops the Gaussians that cannot be drawn. The result reuses the memory of `read`."""
    kept = ~np.isnan(read.logit)
    for row in read.log_scale:
        kept &= row < np.inf
    for row in *read.planes[:3], *read.rotation, *read.harmonics.reshape(-1, len(read)):
        kept &= np.isfinite(row)
    if dropped := count_dropped(path, kept, "Gaussians"):
        extras = {name: values[kept] for name, values in read.extras.items()}
        planes = compacted(read.planes, kept)
        precise = None if read.precise is None else compacted(read.precise, kept)
        return replace(read, planes=planes, extras=extras, precise=precise, dropped=dropped)
    return read
