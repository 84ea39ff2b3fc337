"""Numbered pictures, such as frames/%04d.png, each of which is a frame."""

import re
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np

from lightstudio.core.errors import InputError
from lightstudio.formats.footage.clip import Clip, Frames
from lightstudio.formats.footage.planes import Planes, of_colours
from lightstudio.formats.pictures.colour import LINEAR
from lightstudio.formats.pictures.pixels import read_pixels

_PATTERN = re.compile(r"(.*)%(?:0?(\d))?d(.*)", re.DOTALL)
THREADS = 4
PATTERN_HINT = "to name a sequence, write %04d.png for 0001.png and so on, or %d.png for 1.png"


def is_pattern(path: Path) -> bool:
    return bool(_PATTERN.fullmatch(path.name))


def numbered_files(pattern: Path) -> dict[int, Path]:
    """In order. There are none unless the name holds a %d or the like."""
    found = {}
    with suppress(OSError, ValueError):
        if (parts := _PATTERN.fullmatch(pattern.name)) and not pattern.is_file():
            name = re.compile(f"{re.escape(parts[1])}([0-9]+){re.escape(parts[3])}")
            for file in pattern.parent.iterdir():
                digits = name.fullmatch(file.name)
                if digits and digits[1] == str(int(digits[1])).zfill(int(parts[2] or 0)):
                    found[int(digits[1])] = file
    return dict(sorted(found.items()))


def name_of(pattern: Path) -> str:
    """What comes before the number, or else its folder's name."""
    return pattern.name.partition("%")[0].strip(" ._-") or pattern.parent.resolve().name or "frames"


def files_of(path: Path) -> tuple[Path, ...]:
    """Those of a pattern, or else the file itself."""
    numbered = numbered_files(path)
    for before, after in pairwise(numbered):
        if after != before + 1:
            raise InputError(
                f"{path}: number {before + 1} is missing after {numbered[before].name}: "
                "add it, or number the files without gaps"
            )
    return tuple(numbered.values()) or (path,)


def read_colours(path: Path) -> Planes:
    rgb, alpha, linear, *_ = read_pixels(path)
    if linear is None:
        return of_colours(rgb, alpha)
    words = np.rint(np.minimum(linear, 1) * 65535).astype(np.uint16)
    return of_colours(words, None if alpha is None else alpha * np.uint16(257), LINEAR)


class Sequence(Clip):
    def __init__(self, files: tuple[Path, ...], read: Callable[[Path], Planes]) -> None:
        self._files, self._read = files, read
        self.path, self.count, self.size = files[0], len(files), read(files[0]).layout.size

    def entry_to(self, number: int) -> int:
        return number

    def file_of(self, number: int) -> Path:
        return self._files[number]

    def _frame(self, path: Path) -> Planes:
        if (size := (planes := self._read(path)).layout.size) != self.size:
            own, first = ("x".join(map(str, one)) for one in (size, self.size))
            raise InputError(f"{path}: it is {own}, and {self.path.name} is {first}: use one size")
        return planes

    def frames(self, first: int) -> Frames:
        started: deque[Future[Planes]] = deque()
        yield self._frame(self._files[first])  # alone, since a still needs no more
        with ThreadPoolExecutor(THREADS) as pool:
            for path in self._files[first + 1 :]:
                started.append(pool.submit(self._frame, path))
                if len(started) == THREADS:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
