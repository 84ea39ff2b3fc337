"""Where frames go: what every output shares, numbered stills and a list of hashes."""

import hashlib
import io
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lightstudio.errors import InputError
from lightstudio.native.abi import Packing
from lightstudio.output.encoding import Encoding
from lightstudio.output.soundtrack import Soundtrack
from lightstudio.output.staging import StagedFile, StagedFolder
from lightstudio.render.film import picture_packing

Pixels = NDArray[np.uint8]
NUMBER_PLACE = re.compile(r"%(?:0\d)?d")

log = logging.getLogger(__name__)


def frame_hash(pixels: Pixels) -> str:
    return hashlib.sha256(pixels.data).hexdigest()


def encode_png(pixels: Pixels, effort: int = 4) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "PNG", compress_level=effort)
    return encoded.getvalue()


class Sink(ABC):
    writers = 1  # with more than one, frames may be written in any order

    def __init__(self, path: Path, packing: Packing) -> None:
        self.path, self.packing = path, packing

    def take_sound(self, cut: Callable[[], Soundtrack | None]) -> bool:
        """Whether the output holds sound. Only then is it cut, which decodes or synthesises it."""
        return False

    def files(self, numbers: range) -> Iterable[Path]:
        return [self.path]

    @abstractmethod
    def open(self, stack: ExitStack) -> None:
        """The output appears when the stack closes with no error."""

    @abstractmethod
    def write(self, number: int, pixels: Pixels) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Called after the last frame, and before any sink's output appears."""

    def abandon(self) -> None:  # noqa: B027
        """Frees a `write` that is blocked on another thread."""


class HashList(Sink):
    def __init__(self, path: Path, transparent: bool = False) -> None:
        super().__init__(path, picture_packing(transparent))
        # Taking --hashes for a flag would put the next argument, often a score, here.
        inputs = {".toml", ".ply", ".spz", ".sog", ".splat", ".npy", ".npz"}
        if path.suffix.lower() in {*inputs, *Image.registered_extensions()}:
            raise InputError(f"{path}: hashes are text: give --hashes a name such as hashes.txt")

    def open(self, stack: ExitStack) -> None:
        self._staged = stack.enter_context(StagedFile(self.path))
        self._staged.write_bytes(b"")

    def write(self, number: int, pixels: Pixels) -> None:
        self.add([(number, frame_hash(pixels))])

    def add(self, hashes: Iterable[tuple[int, str]]) -> None:
        lines = "".join(f"{number} {digest}\n" for number, digest in hashes)
        self._staged.append(self._staged.file.name, lines.encode())


class Stills(Sink):
    writers = 8

    def __init__(self, path: Path, encoding: Encoding) -> None:
        super().__init__(path, picture_packing(encoding.transparent))
        self._film_frames = encoding.film_frames
        if len(NUMBER_PLACE.findall(path.name)) != 1:
            raise InputError(
                f"{path}: stills need one place for their number, as in frames/%05d.png; "
                "for one frame, use `lightstudio still`"
            )

    def files(self, numbers: range) -> Iterable[Path]:
        return map(self._still, numbers)

    def _still(self, number: int) -> Path:
        return self.path.with_name(
            NUMBER_PLACE.sub(lambda place: place[0] % number, self.path.name)
        )

    def open(self, stack: ExitStack) -> None:
        self._staged = stack.enter_context(StagedFolder(self.path.parent, self.path))

    def write(self, number: int, pixels: Pixels) -> None:
        self._staged.write(self._still(number).name, encode_png(pixels, effort=1))

    def finish(self) -> None:
        next_still = self._still(self._film_frames)
        if next_still.exists():
            log.warning(f"{next_still} and any after it are left from a longer film: delete them")
