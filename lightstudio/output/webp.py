"""A looping animated WebP. Frames are coded one by one and go straight to disk, whereas libwebp's
own animation encoder holds the whole film in memory."""

import io
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from PIL import Image, features

from lightstudio.errors import InputError, OutputError
from lightstudio.output.encoding import Encoding
from lightstudio.output.sinks import Pixels, Sink
from lightstudio.output.staging import StagedFile, writing
from lightstudio.render.film import picture_packing
from lightstudio.score.units import format_fps

CHUNK_HEAD = struct.Struct("<4sI")
RIFF_HEAD_SIZE = CHUNK_HEAD.size + len(b"WEBP")
LARGEST_FILE = (1 << 32) - 2
ANIMATED, HAS_ALPHA = 0x02, 0x10
REPLACES_LAST_FRAME = 0x02
FASTEST = 90  # browsers stretch a delay of 10 ms or less to 100 ms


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


def _three_bytes_each(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)


class AnimatedWebp(Sink):
    def __init__(self, path: Path, encoding: Encoding) -> None:
        super().__init__(path, picture_packing(encoding.transparent))
        if not features.check_module("webp"):
            raise OutputError(f"{path}: this Pillow was built without WebP: install its wheel")
        if encoding.fps > FASTEST:
            raise InputError(
                f"{path}: a WebP plays at most {FASTEST} frames a second, and the film has "
                f"{format_fps(encoding.fps)}: add --fps 60, or write a .webm"
            )
        self._encoding, self._written = encoding, 0
        self._extent = _three_bytes_each(*(side - 1 for side in encoding.size))

    def open(self, stack: ExitStack) -> None:
        self._staged = stack.enter_context(StagedFile(self.path))
        flags = bytes([ANIMATED | HAS_ALPHA * self._encoding.transparent, 0, 0, 0])
        # Zeros ask for a clear background and endless looping.
        head = _chunk(b"VP8X", flags + self._extent) + _chunk(b"ANIM", bytes(6))
        self._staged.write_bytes(_chunk(b"RIFF", b"WEBP" + head))

    def write(self, number: int, pixels: Pixels) -> None:
        encoding, still = self._encoding, io.BytesIO()
        quality, effort = 100 - (encoding.crf or 0), 0 if encoding.draft else 2
        Image.fromarray(pixels).save(still, "WEBP", quality=quality, method=effort)
        start, end = (round(1000 * (self._written + n) / encoding.fps) for n in (0, 1))
        place = bytes(6) + self._extent + _three_bytes_each(end - start)
        body = place + bytes([REPLACES_LAST_FRAME]) + b"".join(_picture_chunks(still.getvalue()))
        self._written += 1
        with writing(self.path), self._staged.file.open("r+b") as file:
            size = file.seek(0, io.SEEK_END) + file.write(_chunk(b"ANMF", body))
            if size > LARGEST_FILE:
                raise OutputError(f"{self.path}: a WebP holds at most 4 GB: write a .webm")
            file.seek(0)
            file.write(CHUNK_HEAD.pack(b"RIFF", size - CHUNK_HEAD.size))
