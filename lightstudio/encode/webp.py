"""A looping animated WebP. We write the container ourselves and stream each frame to disk, because
libwebp's animation encoder holds the whole film in memory."""

import io
import struct
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from PIL import Image, features

from lightstudio.core.atomic_writes import writing
from lightstudio.core.errors import OutputError
from lightstudio.encode.encoding import Encoding
from lightstudio.encode.sinks import Pixels, Sink
from lightstudio.render.packings import picture_packing

CHUNK_HEAD = struct.Struct("<4sI")
RIFF_HEAD_SIZE = CHUNK_HEAD.size + len(b"WEBP")
LARGEST_FILE = (1 << 32) - 2
ANIMATED, HAS_ALPHA = 0x02, 0x10
REPLACES_LAST_FRAME = b"\x02"


def _chunk(name: bytes, body: bytes) -> bytes:
    return CHUNK_HEAD.pack(name, len(body)) + body + bytes(len(body) % 2)


def _picture_chunks(still: bytes) -> Iterator[bytes]:
    at = RIFF_HEAD_SIZE
    while at < len(still):
        name, size = CHUNK_HEAD.unpack_from(still, at)
        at += CHUNK_HEAD.size
        if name in (b"ALPH", b"VP8 "):
            yield _chunk(name, still[at : at + size])
        at += size + size % 2


def _uint24s(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)


class AnimatedWebp(Sink):
    writers = 8

    def __init__(self, path: Path, encoding: Encoding) -> None:
        super().__init__(path, picture_packing(encoding.transparent))
        if not features.check_module("webp"):
            raise OutputError(f"{path}: this Pillow was built without WebP: install its wheel")
        self._encoding, self._lock, self._next = encoding, threading.Lock(), encoding.numbers.start
        self._waiting: dict[int, bytes] = {}  # frames that were encoded ahead of earlier ones
        self._extent = _uint24s(*(side - 1 for side in encoding.size))

    def open(self, stack: ExitStack) -> None:
        self._staged = stack.enter_context(self._staged_file())
        flags = bytes([ANIMATED | HAS_ALPHA * self._encoding.transparent, 0, 0, 0])
        # Zeros ask for a clear background and endless looping.
        head = _chunk(b"VP8X", flags + self._extent) + _chunk(b"ANIM", bytes(6))
        self._staged.write_bytes(_chunk(b"RIFF", b"WEBP" + head))

    def write(self, number: int, pixels: Pixels) -> None:
        frame = self._encode(number - self._encoding.numbers.start, pixels)
        with self._lock, writing(self.path), self._staged.file.open("ab") as file:
            self._waiting[number] = frame
            while self._next in self._waiting:
                file.write(self._waiting.pop(self._next))
                self._next += 1
            if file.tell() > LARGEST_FILE:
                raise OutputError(f"{self.path}: a WebP holds at most 4 GB: write a .webm")

    def _encode(self, index: int, pixels: Pixels) -> bytes:
        encoding, still = self._encoding, io.BytesIO()
        quality, effort = 100 - (encoding.crf or 0), 0 if encoding.draft else 2
        Image.fromarray(pixels).save(still, "WEBP", quality=quality, method=effort)
        start, end = (round(1000 * at / encoding.fps) for at in (index, index + 1))
        head = bytes(6) + self._extent + _uint24s(end - start) + REPLACES_LAST_FRAME
        return _chunk(b"ANMF", head + b"".join(_picture_chunks(still.getvalue())))

    def finish(self) -> None:
        with writing(self.path), self._staged.file.open("r+b") as file:
            size = self._staged.file.stat().st_size
            file.write(CHUNK_HEAD.pack(b"RIFF", size - CHUNK_HEAD.size))
