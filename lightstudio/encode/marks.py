"""How lightstudio recognises the files that it wrote.

A film or a picture ends in a signature: its kind, and a checksum of all the bytes before it. A tag
alone would not do, because editors copy tags into the files that they save. An OpenEXR file has its
signature in its header, with a checksum of all the other bytes.
"""

import re
import struct
import zlib
from pathlib import Path
from typing import BinaryIO, Literal

Kind = Literal[
    "film", "frame", "reference", "report", "hashes", "traced", "capture", "cameras", "schema"
]

_PNG_END = 12  # bytes, of the IEND chunk
_SIGNATURE = re.compile(rb"lightstudio\0(\w+) ([0-9a-f]{8})(?:.{8}IEND.{4})?\Z", re.DOTALL)
_EXR_SIGNATURE = re.compile(
    rb"v/1\x01.{,1000}?lightstudio\0string\0.{4}(\w+) ([0-9a-f]{8})", re.DOTALL
)
_HEADER_PATTERNS: dict[Kind, bytes] = {
    "hashes": rb"\d+ [0-9a-f]{64}\n",
    "traced": rb"ply\nformat .*\ncomment lightstudio \d",
    "cameras": rb'\[\n\{"writer": "lightstudio", ',
    "capture": rb"ply\nformat .*\ncomment written by lightstudio\n",
    "schema": rb'\{"\$schema": "[^"]*", "title": "A lightstudio score", ',
}


def _signature(kind: Kind, checksum: int = 0) -> bytes:
    return f"lightstudio\0{kind} {checksum:08x}".encode()


def _checksum(file: BinaryIO, stop: int, start: int = 0, checksum: int = 0) -> int:
    file.seek(start)
    while block := file.read(min(stop - file.tell(), 1 << 20)):
        checksum = zlib.crc32(block, checksum)
    return checksum


def png_chunk(name: bytes, body: bytes) -> bytes:
    checksum = zlib.crc32(body, zlib.crc32(name))
    return b"".join([struct.pack(">I4s", len(body), name), body, struct.pack(">I", checksum)])


def signed_png(png: bytes, kind: Kind) -> bytes:
    """Adds the signature as the last text chunk."""
    before = png[:-_PNG_END]
    checksum = zlib.crc32(png_chunk(b"tEXt", _signature(kind))[:8], zlib.crc32(before))
    return b"".join([before, png_chunk(b"tEXt", _signature(kind, checksum)), png[-_PNG_END:]])


def exr_mark(kind: Kind) -> dict[str, str]:
    """The attribute whose checksum `signed_exr` fills in."""
    return {"lightstudio": f"{kind} {0:08x}"}


def signed_exr(exr: bytes) -> bytes:
    signature = _EXR_SIGNATURE.match(exr)
    assert signature
    before, after = exr[: signature.start(2)], memoryview(exr)[signature.end(2) :]
    return b"".join([before, b"%08x" % zlib.crc32(after, zlib.crc32(before)), after])


def sign_mp4(path: Path) -> None:
    """Appends the signature as a `free` box, which players skip."""
    with path.open("a+b") as file:
        file.write(struct.pack(">I4s", 8 + len(_signature("film")), b"free"))
        file.write(_signature("film", _checksum(file, file.tell())))


def is_ours(path: Path, kind: Kind) -> bool:
    """Whether lightstudio wrote this file, as this kind of output."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            if kind in _HEADER_PATTERNS:
                return bool(re.match(_HEADER_PATTERNS[kind], file.read(256)))
            size = path.stat().st_size
            if signature := _EXR_SIGNATURE.match(file.read(2048)):
                before = _checksum(file, signature.start(2))
                checksum = _checksum(file, size, signature.end(2), before)
                return (signature[1], int(signature[2], 16)) == (kind.encode(), checksum)
            start = file.seek(max(size - 64, 0))
            if not (signature := _SIGNATURE.search(file.read())) or signature[1] != kind.encode():
                return False
            return int(signature[2], 16) == _checksum(file, start + signature.start())
    except OSError:
        return False
