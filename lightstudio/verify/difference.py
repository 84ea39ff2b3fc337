"""Comparing two pictures, folders of frames or videos."""

import re
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import compress, islice, zip_longest
from pathlib import Path

import numpy as np

from lightstudio.core.errors import InputError
from lightstudio.core.files import head_of, natural_order
from lightstudio.encode.sinks import Pixels
from lightstudio.formats.pictures.exr import EXR_START, Exr
from lightstudio.formats.pictures.images import decoding
from lightstudio.formats.pictures.samples import DEEP_WHITE
from lightstudio.formats.playback import VIDEO_SUFFIXES, Values, deep_bits, read_film, white_of

STILL_SUFFIXES = {
    ".png",
    ".jpg",
    ".jpeg",
    ".webp",
    ".tif",
    ".tiff",
    ".bmp",
    ".exr",
    ".avif",
    ".ppm",
}
NON_FINITE_ERROR = 1e38  # the difference between a number and an infinity or a NaN

# An OpenEXR file stays a path until it is known whether the other side has its channels too.
Frame = Values | Path


def absolute_difference(a: Values, b: Values) -> Values:
    """Measured in levels of the frame with fewer bits. A frame with no alpha counts as opaque."""
    channels = max(a.shape[2], b.shape[2])
    a, b = _with_channels(a, channels), _with_channels(b, channels)
    if a.dtype == b.dtype and a.dtype.kind == "u":
        return np.asarray(np.maximum(a, b) - np.minimum(a, b))
    if a.dtype == b.dtype and np.array_equal(a, b):
        return np.zeros_like(a)
    white = min((white_of(one) for one in (a, b) if one.dtype.kind != "f"), default=1)
    with np.errstate(all="ignore"):
        a, b = (one.astype(np.float64) * white / white_of(one) for one in (a, b))
        errors = np.nan_to_num(np.abs(a - b), nan=NON_FINITE_ERROR, posinf=NON_FINITE_ERROR)
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, errors)


def amplified(errors: Values) -> Pixels:
    """Scales differences so that the largest is white and the smallest is still visible.
    Channels after the first three show as grey."""
    coloured = 3 * (errors.shape[2] >= 3)
    shown = errors[..., coloured:].max(axis=2, keepdims=True, initial=0).repeat(3, axis=2)
    shown = np.maximum(shown, errors[..., :3]) if coloured else shown
    return np.where(shown > 0, 64 + shown / (shown.max() or 1) * 191, 0).astype(np.uint8)


@dataclass
class Difference:
    frames: list[int] = field(default_factory=lambda: [0, 0])
    compared_values: int = 0
    differing_values: int = 0
    differing_frames: int = 0
    first_frame: int | None = None
    largest_error: float = 0
    total_error: float = 0
    deep: bool = False  # some values have more than 8 bits
    worst: Values | None = None  # the differences in the frame with the largest error
    channels: dict[str, None] = field(default_factory=dict)  # of OpenEXR files, that differ
    mismatch: str | None = None  # why some frames could not be compared

    @property
    def mean_error(self) -> float:
        return self.total_error / max(self.compared_values, 1)

    def add(self, number: int, errors: Values) -> None:
        self.deep |= errors.dtype != np.uint8
        self.compared_values += errors.size
        if self.worst is None or errors.max() > self.largest_error:
            self.worst, self.largest_error = errors, float(errors.max())
        if differing := int(np.count_nonzero(errors)):
            self.first_frame = number if self.first_frame is None else self.first_frame
            self.differing_frames += 1
            self.differing_values += differing
            self.total_error += float(errors.sum(dtype=np.float64))


def compare(first: Path, second: Path) -> Difference:
    found = Difference()
    # A video is read in 16 bits only if both sides have more than 8.
    has_video = any(path.suffix.lower() in VIDEO_SUFFIXES for path in (first, second))
    deep = has_video and _is_deep(first) and _is_deep(second)
    bits = min(deep_bits(first), deep_bits(second)) if deep else 16
    with closing(_frame_pairs(first, second, deep)) as pairs:
        for number, a, b in pairs:
            found.frames[0] += a is not None
            found.frames[1] += b is not None
            if a is None or b is None:
                continue
            names: list[str] = []
            if isinstance(a, Path) and isinstance(b, Path):
                a, b, names, unpaired = _shared_channels(a, b)
                if unpaired and not found.mismatch:
                    found.mismatch = f"only one side of frame {number} has {', '.join(unpaired)}"
            a, b = (next(read_film(one)) if isinstance(one, Path) else one for one in (a, b))
            if a.shape[:2] != b.shape[:2]:
                sizes = (f"{frame.shape[1]}x{frame.shape[0]}" for frame in (a, b))
                found.mismatch = f"the sizes differ at frame {number}: {' and '.join(sizes)}"
                return found
            errors = absolute_difference(a, b)
            found.add(number, errors if bits == 16 else errors * ((2**bits - 1) / DEEP_WHITE))
            if names and errors.any():
                found.channels |= dict.fromkeys(compress(names, errors.max(axis=(0, 1))))
    if found.frames[0] != found.frames[1]:
        found.mismatch = "the lengths differ: {} frames and {}".format(*found.frames)
    return found


def _shared_channels(first: Path, second: Path) -> tuple[Frame, Frame, list[str], list[str]]:
    """Those of two OpenEXR files with colour first, their names, and the names of the rest."""
    sides = []
    for path in first, second:
        with decoding(path):
            sides.append(Exr(path).channels())
    ours, theirs = sides
    if "A" in ours or "A" in theirs:
        ours, theirs = ({"A": np.ones_like(next(iter(one.values())))} | one for one in sides)
    shared, unpaired = ours.keys() & theirs.keys(), sorted(ours.keys() ^ theirs.keys())
    names = [*(one for one in "RGB" if one in shared), *sorted(shared - set("RGB"))]
    if not shared - {"A"} and unpaired:
        return first, second, [], unpaired  # their colours may still be alike under other names
    a, b = (np.stack([one[name] for name in names]).transpose(1, 2, 0) for one in (ours, theirs))
    return a, b, names, unpaired


def _frames_in(files: Iterable[Path], deep_video: bool) -> Generator[Frame, None, None]:
    for file in files:
        yield from [file] if head_of(file).startswith(EXR_START) else read_film(file, deep_video)


def _frame_pairs(
    first: Path, second: Path, deep_video: bool
) -> Generator[tuple[int, Frame | None, Frame | None], None, None]:
    """Pairs frames in order, or by their file numbers if two folders differ in length."""
    ours, theirs = (_numbered_stills(path) if path.is_dir() else {} for path in (first, second))
    if ours and theirs and len(ours) != len(theirs):
        for number in sorted(ours.keys() | theirs.keys()):
            files = ([side[number]] if number in side else [] for side in (ours, theirs))
            sides = (_frames_in(one, deep_video) for one in files)
            yield from ((number, a, b) for a, b in zip_longest(*sides))
        return
    numbers = list(ours or theirs)
    left, right = (_frames_in(files_compared(path), deep_video) for path in (first, second))
    with closing(left), closing(right):
        for index, (a, b) in enumerate(zip_longest(left, right)):
            yield numbers[index] if index < len(numbers) else index, a, b


def _is_deep(path: Path) -> bool:
    with closing(read_frames(path, deep_video=True)) as frames:
        return any(frame.dtype != np.uint8 for frame in islice(frames, 1))


def _numbered_stills(folder: Path) -> dict[int, Path]:
    """Sorted, and keyed by the number that ends each name, or by position if some have none."""
    visible = (file for file in sorted(folder.iterdir()) if not file.name.startswith("."))
    files = [file for file in visible if file.suffix.lower() in STILL_SUFFIXES]
    files.sort(key=lambda file: natural_order(file.stem))
    if not files:
        raise InputError(f"{folder}: this folder holds no pictures: name the one with the frames")
    numbered = {int(end[0]): file for file in files if (end := re.search(r"\d+$", file.stem))}
    return numbered if len(numbered) == len(files) else dict(enumerate(files))


def _with_channels(frame: Values, channels: int) -> Values:
    missing = channels - frame.shape[2]
    return np.pad(frame, [(0, 0), (0, 0), (0, missing)], constant_values=white_of(frame))


def files_compared(path: Path) -> list[Path]:
    return list(_numbered_stills(path).values()) if path.is_dir() else [path]


def read_frames(path: Path, deep_video: bool = False) -> Generator[Values, None, None]:
    for file in files_compared(path):
        yield from read_film(file, deep_video)
