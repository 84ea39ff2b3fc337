"""A shot's capture: read, cropped and stood upright."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.core.vectors import Vector, add, direction, length
from lightstudio.formats.captures.cameras import Crop, View
from lightstudio.formats.captures.decoding import slices
from lightstudio.formats.captures.formats import read_capture
from lightstudio.formats.captures.gaussians import Gaussians, PointCloud, UpHint
from lightstudio.native.device import Device
from lightstudio.render.gaussians.subject_frame import SubjectFrame, along
from lightstudio.score.units import format_axis, format_vector
from lightstudio.sources.capture.filming import filmed_frame
from lightstudio.sources.capture.photos import are_of, up_of
from lightstudio.sources.capture.subject import find_subject_frame

Capture = Gaussians | PointCloud

FARTHEST = 1e8

log = logging.getLogger(__name__)


def noun_of(capture: Capture) -> str:
    return "Gaussian" if isinstance(capture, Gaussians) else "point"


def bounds_of(capture: Capture) -> tuple[Vector, Vector]:
    a, b, c = capture.position.min(axis=1).tolist()
    x, y, z = capture.position.max(axis=1).tolist()
    return (a, b, c), (x, y, z)


def read_bounded(path: Path, level: int | None = None) -> Capture:
    capture = read_capture(path, level)
    sample = np.abs(capture.position[:, :: 1 + len(capture) // 1024]).max(axis=0)
    if np.sort(sample)[len(sample) * 9 // 10] > FARTHEST:
        raise InputError(f"{path}: its coordinates are beyond {FARTHEST:g}: scale it down")
    return capture


def open_capture(
    path: Path,
    crop: Crop | None = None,
    up: Vector | None = None,
    antialiased: bool | None = None,
    level: int | None = None,
    photos: Sequence[View] = (),
) -> Capture:
    """None leaves a value to the file."""
    capture = read_bounded(path, level)
    if capture.dropped:
        log.warning(
            f"{path}: {capture.dropped:,} of its {noun_of(capture)}s hold NaN or infinity, "
            "and are left out"
        )
    if isinstance(capture, Gaussians) and antialiased is not None:
        capture = replace(capture, antialiased=antialiased)
    if not crop:
        return capture
    # A part has fewer signs of its up than the whole.
    if not up and (guess := up_of(capture, own_photos(path, capture, photos))).sure:
        capture = replace(capture, up_hint=UpHint(guess.axis, stated=True))
    if not (kept := _within(crop, capture.position)).any():
        low, high = bounds_of(capture)
        first, last = (format_vector(end, max(add(high, low, -1)) / 10) for end in (low, high))
        raise InputError(f"{path}: the crop box holds none of it: it lies from {first} to {last}")
    return capture.only(kept)


def _within(crop: Crop, position: NDArray[np.floating]) -> NDArray[np.bool_]:
    low, high, origin = np.array([crop.low, crop.high, crop.origin])[:, :, None]
    kept = np.empty(position.shape[1], np.bool_)
    for part in slices(len(kept)):
        rows = along(crop.axes, position[:, part] - origin)
        kept[part] = ((rows >= low) & (rows <= high)).all(axis=0)
    return kept


def own_photos(path: Path | str, capture: Capture, photos: Sequence[View]) -> Sequence[View]:
    if not photos or are_of(photos, capture):
        return photos
    log.warning(f"{path}: the cameras beside it do not look at it, so it is filmed without them")
    return ()


def whole_frame(capture: Capture, up: Vector | None, photos: Sequence[View] = ()) -> SubjectFrame:
    if up and length(up) > 1e-9:
        return find_subject_frame(capture, direction(up))
    guess = up_of(capture, photos)
    return find_subject_frame(capture, guess.axis, guess.sure)


def orient(
    device: Device,
    capture: Capture,
    up: Vector | None = None,
    photos: Sequence[View] = (),
    aspect: float = 16 / 9,
) -> SubjectFrame:
    return filmed_frame(device, capture, whole_frame(capture, up, photos), photos, aspect)


def note_if_unsure(path: Path | str, subject_frame: SubjectFrame) -> None:
    if not subject_frame.sure:
        log.warning(
            f"{path}: it is unclear which way is up, so {format_axis(subject_frame.up)} was taken: "
            "if that is wrong, give --up, or set `up` in a score's camera "
            "(`sheet --views` shows each)"
        )


def digest_of(capture: Capture) -> str:
    if isinstance(capture, Gaussians):
        arrays = [capture.planes, np.array([capture.antialiased])]
        arrays += [] if capture.precise is None else [capture.precise]
    else:
        arrays = [part for part in (capture.position, capture.color) if part is not None]
    arrays += capture.camera.elements.values() if capture.camera else []
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
