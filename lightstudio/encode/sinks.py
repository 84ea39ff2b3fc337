"""The base class of every output, and the output of numbered stills."""

import hashlib
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lightstudio.core.atomic_writes import Check, StagedFile, StagedFolder, require_plain_file
from lightstudio.core.errors import InputError
from lightstudio.core.vectors import Size
from lightstudio.encode.deep_stills import deep_png, encode_exr
from lightstudio.encode.encoding import Encoding
from lightstudio.encode.marks import Kind, is_ours, signed_png
from lightstudio.encode.overwriting import OverwriteRule
from lightstudio.encode.soundtrack import Soundtrack
from lightstudio.native.abi import Packing
from lightstudio.render.packings import OF_BYTES, OF_WORDS, packed_shape

Pixels = NDArray[Any]  # a frame in some packing
NUMBER_FIELD = re.compile(r"%(?:0\d)?d")


def empty_frame(packing: Packing, size: Size) -> Pixels:
    kind = np.uint8 if packing in OF_BYTES else np.uint16 if packing in OF_WORDS else np.float16
    return np.zeros(packed_shape(packing, size), kind)


def frame_hash(pixels: Pixels) -> str:
    little_endian = pixels.astype(pixels.dtype.newbyteorder("<"), copy=False)
    return hashlib.sha256(little_endian.data).hexdigest()


def encode_png(pixels: Pixels, effort: int = 4, mark: Kind | None = None) -> bytes:
    if pixels.dtype == np.uint16:
        png = deep_png(pixels)
    else:
        Image.fromarray(pixels).save(encoded := io.BytesIO(), "PNG", compress_level=effort)
        png = encoded.getvalue()
    return signed_png(png, mark) if mark else png


class Sink(ABC):
    writers = 1  # threads; with more than one, frames may be written in any order
    kind: Kind = "film"
    bits = 8  # for each channel

    def __init__(self, path: Path, packing: Packing) -> None:
        self.path, self.packing = path, packing
        self.hashed = packing  # what the hashes of this output's frames cover
        self.folder = path.parent  # where scratch files go
        self._check: Check = OverwriteRule(()).check_named

    def attach_sound(self, make_soundtrack: Callable[[], Soundtrack | None]) -> bool:
        """Returns whether the format holds sound. If so, it is made when the sink opens."""
        return False

    def check_output(self, rule: OverwriteRule, named: Path | None) -> None:
        """Refuses, before any work, an output that may not or cannot be written."""
        self._check = rule.for_output(self.kind, named)
        with self._staged_file():
            pass

    def _staged_file(self) -> StagedFile:
        return StagedFile(self.path, self._check)

    @abstractmethod
    def open(self, stack: ExitStack) -> None:
        """The output appears when the stack closes with no error."""

    @abstractmethod
    def write(self, number: int, pixels: Pixels) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Called after the last frame, and before any sink's output appears."""

    def abandon(self) -> None:  # noqa: B027
        """Unblocks a `write` that is waiting on another thread."""


class Stills(Sink):
    writers = 8

    def __init__(self, path: Path, encoding: Encoding, packing: Packing | None = None) -> None:
        super().__init__(path, encoding.packing if packing is None else packing)
        self.bits = encoding.bits or 8
        self._encoding, self._stale = encoding, list[str]()
        if len(NUMBER_FIELD.findall(path.name)) != 1:
            raise InputError(
                f"{path}: stills need one place for their number, as in "
                f"frames/%05d{path.suffix}; for one frame, use `lightstudio still`"
            )

    def check_output(self, rule: OverwriteRule, named: Path | None) -> None:
        for still in map(self._still, self._encoding.numbers):
            rule.check_named(still)
            require_plain_file(still)
        with StagedFolder(self.folder, self.path):
            if self._encoding.numbers.stop == self._encoding.film_frames:
                self._stale = self._stale_stills(rule)

    def _stale_stills(self, rule: OverwriteRule) -> list[str]:
        """Stills left by an earlier, longer film. Editors would read them as part of this one."""
        before, after = map(re.escape, NUMBER_FIELD.split(self.path.name))
        found = (re.fullmatch(rf"{before}(\d+){after}", f.name) for f in self.folder.iterdir())
        end = self._encoding.film_frames
        later = {self._still(int(one[1])) for one in found if one and int(one[1]) >= end}
        stale = {still for still in later if is_ours(still, "frame") and not rule.is_input(still)}
        if (following := self._still(end)) in later - stale and following.is_file():
            raise InputError(
                f"{following} would seem to be this film's next frame, and may be your own work: "
                "move it and those after it away, or write to another folder"
            )
        return [still.name for still in stale]

    def _still(self, number: int) -> Path:
        return self.path.with_name(
            NUMBER_FIELD.sub(lambda field: field[0] % number, self.path.name)
        )

    def open(self, stack: ExitStack) -> None:
        self._staged = stack.enter_context(StagedFolder(self.folder, self.path))
        self._staged.remove(self._stale)

    def write(self, number: int, pixels: Pixels) -> None:
        self.add(number, encode_png(pixels, effort=1, mark="frame"))

    def add(self, number: int, still: bytes) -> None:
        self._staged.write(self._still(number).name, still)


class ExrStills(Stills):
    def __init__(self, path: Path, encoding: Encoding) -> None:
        super().__init__(path, encoding, Packing.LINEAR)

    def write(self, number: int, pixels: Pixels) -> None:
        self.add(number, encode_exr(pixels, self._encoding.fps, mark="frame"))
