"""The three files of a COLMAP model, as text or binary. Newer models add rigs and frames, which
need no reading, since each image still has its whole pose."""

import mmap
import os
import struct
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError, reading
from lightstudio.core.files import head_of
from lightstudio.core.text_files import read_text
from lightstudio.formats.datasets.dataset import Lens
from lightstudio.formats.datasets.lenses import MODELS, lens_of, parameters_of
from lightstudio.formats.datasets.listing import StartingPoints

EXPORT_AGAIN = "copy or export the model again"
_POINT = np.dtype([("id", "<u8"), ("position", "<f8", 3), ("colour", "u1", 3)])
_TRACK_START = _POINT.itemsize + 16  # after the point's error, and the length of its track
_OBSERVATION_BYTES, _TRACK_ENTRY_BYTES = 24, 8


class ImageRecord(NamedTuple):
    name: str
    camera: int
    pose: tuple[float, ...]  # world to camera: a quaternion as w, x, y, z, and a translation


def read_cameras(path: Path) -> dict[int, Lens]:
    lenses = {}
    if path.suffix == ".bin":
        with _binary(path) as file:
            for _ in range(*file.take("Q")):
                number, kind, *size = file.take("IIQQ")
                model = MODELS[kind] if kind < len(MODELS) else f"number {kind}"
                location = f"{path}: camera {number}"
                values = file.take(f"{len(parameters_of(model, location))}d")
                lenses[number] = lens_of(model, size, values, location)
        return lenses
    for line, text in _lines(path):
        with _parsing(path, line, "a camera"):
            word, model, *rest = text.split()
            width, height, *numbers = map(float, rest)
            lenses[int(word)] = lens_of(model, (width, height), numbers, f"{path}:{line}")
    return lenses


def read_images(path: Path) -> list[ImageRecord]:
    images = []
    if path.suffix == ".bin":
        with _binary(path) as file:
            for _ in range(*file.take("Q")):
                _, *pose, camera = file.take("I7dI")
                images.append(ImageRecord(file.name(), camera, tuple(pose)))
                (observations,) = file.take("Q")
                file.offset += _OBSERVATION_BYTES * observations
        return images
    for line, text in _lines(path):
        # An image's second line holds triples of numbers. It may be empty, or have been dropped.
        if text[-1].isdecimal() and len(text.split()) % 3 == 0:
            continue
        with _parsing(path, line, "an image"):
            _, *words, camera, name = text.split(maxsplit=9)
            if len(words) != 7:
                raise ValueError
            images.append(ImageRecord(name, int(camera), tuple(map(float, words))))
    return images


def read_points(path: Path) -> StartingPoints:
    records = _binary_points(path) if path.suffix == ".bin" else _text_points(path)
    # Older versions write the points in the order of a hash table.
    records = records[np.argsort(records["id"], kind="stable")]
    return StartingPoints(records["position"], records["colour"])


def _binary_points(path: Path) -> NDArray[np.void]:
    with _binary(path) as file:
        count, starts = file.take("Q")[0], array("q")
        data, offset, track_length = file.data, file.offset, struct.Struct("<Q").unpack_from
        for _ in range(count):
            starts.append(offset)
            offset += _TRACK_START
            offset += _TRACK_ENTRY_BYTES * track_length(data, offset - 8)[0]
        file.offset = offset
        # Records vary in length, so they are picked from a view that has one at every byte.
        places = max(len(data) - _POINT.itemsize + 1, 0)
        picked = np.ndarray(places, f"V{_POINT.itemsize}", data, strides=1)[np.asarray(starts)]
        return np.asarray(picked.view(_POINT))


def _text_points(path: Path) -> NDArray[np.void]:
    lines = list(_lines(path))
    records = np.empty(len(lines), _POINT)
    for row, (line, text) in enumerate(lines):
        with _parsing(path, line, "a point"):
            number, x, y, z, red, green, blue = text.split(maxsplit=7)[:7]
            colour = int(red), int(green), int(blue)
            records[row] = int(number), (float(x), float(y), float(z)), colour
    return records


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Those that are neither empty nor comments, with their numbers."""
    with reading(path):
        size = path.stat().st_size
    if size:
        head_of(path)  # refuses a Git LFS pointer
    for number, line in enumerate(read_text(path, size).split("\n"), 1):
        if (text := line.strip()) and not text.startswith("#"):
            yield number, text


@contextmanager
def _parsing(path: Path, line: int, what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError):
        raise InputError(f"{path}:{line}: this line is not {what}: {EXPORT_AGAIN}") from None


class _Cursor:
    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.offset = data, 0

    def take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self.data, self.offset)
        self.offset += struct.calcsize(f"<{layout}")
        return values

    def name(self) -> str:
        return os.fsdecode(self.take(f"{self.data.find(bytes(1), self.offset) - self.offset}sx")[0])


@contextmanager
def _binary(path: Path) -> Iterator[_Cursor]:
    """The block must read to the end of the file, and no further."""
    head_of(path)
    with (
        reading(path),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        suppress(struct.error, OverflowError),
    ):
        yield (cursor := _Cursor(data))
        if cursor.offset == len(data):
            return
    raise InputError(f"{path}: the file is damaged or cut short: {EXPORT_AGAIN}")
