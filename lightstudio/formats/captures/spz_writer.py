"""Writes SPZ version 2, which every reader opens, with the same bytes on every machine."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.errors import InputError
from lightstudio.core.vectors import dot, scaled
from lightstudio.formats.captures import spz, spz_notes
from lightstudio.formats.captures.decoding import is_far_from_origin, slices
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.formats.captures.transforms import (
    UNIT_AXES,
    Axes,
    Transform,
    axes_of,
    normalised,
    quaternion_product,
    transformed,
)
from lightstudio.formats.exact_gzip import write_gzip

_VERSION = 2
_BLOCK = 1 << 15  # Gaussians that share a Huffman code
_LARGEST = (1 << 23) - 1  # of a position's 24 bits
_USUAL_BITS, _MOST_BITS = 12, 23  # fractional ones
_STEPS_A_GAUSSIAN = 8  # of position, that the median Gaussian's deviation should span
# For each up direction, where the file's x, y and z point. Its y is up.
_UPRIGHT: list[Axes] = [
    UNIT_AXES,
    ((1, 0, 0), (0, -1, 0), (0, 0, -1)),  # what Niantic's library does to a PLY
    ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    ((0, -1, 0), (1, 0, 0), (0, 0, 1)),
    ((0, 1, 0), (-1, 0, 0), (0, 0, 1)),
]

log = logging.getLogger(__name__)


def write_spz(gaussians: Gaussians, file: BinaryIO, path: Path) -> None:
    """`path` is the file's name in messages."""
    to_own = _to_own(gaussians)
    (a, b, c), (d, e, f), (g, h, i) = to_own.axes
    turn = Transform(((a, d, g), (b, e, h), (c, f, i)))
    to_file = turn.after(Transform(offset=scaled(to_own.offset, -1)))
    stored = transformed(Gaussians(gaussians.planes.copy(), precise=gaussians.precise), to_file)
    stored = replace(stored, precise=None)
    bits = _fit_positions(stored, path)
    _warn_of_clipping(stored, path)
    _least_rotations(stored)
    flags = spz.ANTIALIASED * gaussians.antialiased
    header = spz.HEADER.pack(spz.MAGIC, _VERSION, len(stored), stored.degree, bits, flags, 0)
    write_gzip(
        file, chain([header], _blocks(stored, bits)), spz_notes.extra_field(gaussians, to_own)
    )


def _to_own(gaussians: Gaussians) -> Transform:
    """From the file's coordinates, in which other programs expect y up and a nearby origin."""
    hint = gaussians.up_hint
    axes = max(_UPRIGHT, key=lambda axes: dot(axes[1], hint.axis)) if hint else UNIT_AXES
    if not is_far_from_origin(gaussians.position):
        return Transform(axes)
    x, y, z = (_quantile(row, 0.5) for row in gaussians.position)
    return Transform(axes, (x, y, z))


def _quantile(values: NDArray[Any], share: float) -> float:
    place = int(len(values) * share)
    return float(np.partition(values, place)[place]) + 0.0  # which of two zeros it finds may vary


def _bits_to_hold(reach: float) -> int:
    return min(math.frexp(_LARGEST / max(reach, 1e-30))[1] - 1, _MOST_BITS)


def _fit_positions(stored: Gaussians, path: Path) -> int:
    """Chooses the fractional bits. A few strays must not make every position coarse, so those
    are brought nearer and made smaller, which looks the same from the origin."""
    reach = np.abs(stored.position).max(axis=0).astype(np.float64)
    for_all, for_most = _bits_to_hold(float(reach.max())), _bits_to_hold(_quantile(reach, 0.99))
    if for_most < 0:
        raise InputError(
            f"{path}: the capture reaches past {_LARGEST:,}, which SPZ cannot hold: write a PLY"
        )
    # A disc's thickness may be zero, so a Gaussian's size is taken along its middle axis.
    size = float(exact_arrays.exp(_quantile(np.sort(stored.log_scale, axis=0)[1], 0.5)))
    needed = max(math.frexp(_STEPS_A_GAUSSIAN / size)[1], 0)
    bits = min(max(needed, _USUAL_BITS), max(for_all, min(needed, for_most)))
    if (step := 1 / (1 << bits)) > size and bits < _MOST_BITS:
        log.warning(
            f"{path}: the capture is so wide that SPZ rounds its positions to {step:.2g}, "
            "which is more than a typical Gaussian's size: crop it, or write a PLY"
        )
    if strays := int(np.count_nonzero(is_stray := reach > _LARGEST * step)):
        shares = _LARGEST * step / reach[is_stray]
        stored.position[:, is_stray] *= shares
        stored.log_scale[:, is_stray] += exact_arrays.log(shares)
        log.warning(
            f"{path}: {strays:,} of its Gaussians lay beyond SPZ's range, "
            "and were brought nearer and made smaller: write a PLY to keep their places"
        )
    return bits


def _color_levels(harmonics: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((harmonics * 0.15 + 0.5) * 255)


def _scale_levels(log_scale: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((log_scale + 10) * 16)


def _higher_levels(harmonics: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((harmonics + 1) * 128)


def _warn_of_clipping(stored: Gaussians, path: Path) -> None:
    """Nearly every capture has a few values past the ends of a byte, and those do not show."""
    harmonics = stored.harmonics.reshape(-1, len(stored))
    kinds = {
        "sizes": [_scale_levels(stored.log_scale.max(axis=0))],
        "colours": chain(map(_color_levels, harmonics[:3]), map(_higher_levels, harmonics[3:])),
    }
    for kind, rows in kinds.items():
        is_clipped = np.zeros(len(stored), np.bool_)
        for levels in rows:
            is_clipped |= (levels < -1) | (levels > 256)
        if (share := np.count_nonzero(is_clipped) / len(stored)) > 0.1:
            log.warning(
                f"{path}: {share:.0%} of its Gaussians have {kind} beyond SPZ's range, "
                "which were clipped: write a PLY to keep them"
            )


def _cube_symmetries() -> NDArray[np.float64]:
    """The 24 rotations of a cube onto itself, as rows of w, x, y and z."""
    found = [q for q in product((1, 0, -1), repeat=4) if q.count(0) != 1 and q > (0, 0, 0, 0)]
    return normalised(np.array(found).T)


def _least_rotations(stored: Gaussians) -> None:
    """Version 2 derives w from the other parts, which is up to 14 degrees out where w is small.
    A Gaussian has 24 equal descriptions, with its axes swapped, and one has a w above 0.85."""
    symmetries = _cube_symmetries()
    orders = np.abs(axes_of(symmetries)).argmax(axis=1)  # the old axis that each new one was
    for part in slices(len(stored)):
        w, x, y, z = rotation = normalised(stored.rotation[:, part])
        best = np.abs([w * a - x * b - y * c - z * d for a, b, c, d in symmetries.T]).argmax(axis=0)
        rotation = quaternion_product(rotation, symmetries[:, best])
        stored.rotation[:, part] = np.where(rotation[0] < 0, -rotation, rotation)
        stored.log_scale[:, part] = np.take_along_axis(
            stored.log_scale[:, part], orders[:, best], 0
        )


def _blocks(stored: Gaussians, bits: int) -> Iterator[bytes]:
    for part in slices(len(stored), _BLOCK):
        steps = np.rint(stored.position[:, part].astype(np.float64) * (1 << bits))
        words = np.ascontiguousarray(steps.clip(-_LARGEST, _LARGEST).T, "<i4")
        yield words.view(np.uint8).reshape(-1, 4)[:, :3].tobytes()
    attributes: list[tuple[NDArray[np.float32], Callable[[NDArray[Any]], NDArray[Any]]]] = [
        (stored.logit[None], lambda logit: exact_arrays.sigmoid(logit) * 255),
        (stored.harmonics[0], _color_levels),
        (stored.log_scale, _scale_levels),
        (stored.rotation[1:], lambda parts: (parts + 1) * 127.5),
        (stored.harmonics[1:].reshape(-1, len(stored)), _higher_levels),
    ]
    for rows, levels_of in attributes:
        for part in slices(len(stored), _BLOCK):
            levels = levels_of(rows[:, part].astype(np.float64))
            yield np.rint(levels).clip(0, 255).astype(np.uint8).T.tobytes()
