"""Niantic's SPZ, read here so that it decodes to the same bytes on every machine.

The file holds each quantised attribute of all the Gaussians in turn. Versions 2 and 3 are one gzip
stream. Version 4 has a plain header, and then a zstd stream for each attribute.
"""

import gzip
import io
import struct
import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError, reason
from lightstudio.formats.captures import decoding
from lightstudio.formats.captures.capture_file import CaptureFile
from lightstudio.formats.captures.decoding import BYTES, cut_short, damaged
from lightstudio.formats.captures.gaussians import Gaussians, UpHint
from lightstudio.formats.captures.spz_notes import SpzNotes
from lightstudio.formats.captures.transforms import transformed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAGIC, _GZIP = b"NGSP", b"\x1f\x8b\x08"
HEADER = struct.Struct("<4sII4B")
_TABLE_OFFSET = struct.Struct("<I12x")  # what version 4 adds to the header
_TABLE_ENTRY = struct.Struct("<QQ")
ANTIALIASED, _EXTENDED = 1, 2
_COORDINATE_SYSTEM = 0xADBE0003
_MOST_EXTENSION_BYTES = 1 << 24
# The format asks for +y, but converters keep the -y of the PLY that they were given.
_ALONG_Y = UpHint((0.0, 1.0, 0.0), stated=False, either_way=True)

_FIRST_HARMONICS = ((BYTES / 255 - 0.5) / 0.15).astype(np.float32)
_HIGHER_HARMONICS = (BYTES / 128 - 1).astype(np.float32)
_LOG_SCALES = (BYTES / 16 - 10).astype(np.float32)

_Stream = IO[bytes] | io.BufferedIOBase
_Attribute = list[NDArray[np.uint8]]  # in slices, each with a column for every Gaussian


class _Header(NamedTuple):
    version: int
    rows: int
    degree: int
    fractional_bits: int
    flags: int
    streams: int

    @property
    def widths(self) -> list[int]:
        """The bytes of position, opacity, colour, scale, rotation and any higher harmonics."""
        higher = [3 * decoding.higher_coefficients(self.degree)] if self.degree else []
        return [9, 1, 3, 3, 3 if self.version == 2 else 4, *higher]


def is_spz(head: bytes) -> bool:
    try:
        inner = zlib.decompressobj(31).decompress(head, 4) if head.startswith(_GZIP) else head
    except zlib.error:
        return False
    return inner.startswith(MAGIC)


def read(source: CaptureFile) -> Gaussians:
    stored = decode(source)
    if not (notes := SpzNotes.read(source)):
        return stored
    own = transformed(stored, notes.to_own)
    return replace(own, up_hint=notes.up_hint or own.up_hint, camera=notes.camera)


def decode(source: CaptureFile) -> Gaussians:
    """In the coordinates that it is stored in."""
    path, zipped = source.path, source.head().startswith(_GZIP)
    # Decompress first, so that a false count is refused before the floats are allocated.
    try:
        with source.open() as file:
            stream = gzip.GzipFile(fileobj=file) if zipped else file
            header = _read_header(path, stream)
            if header.version < 4:
                attributes = [_read_attribute(path, stream, header, w) for w in header.widths]
                extensions = stream.read(_MOST_EXTENSION_BYTES)  # the checksum comes last
            elif zipped:
                raise InputError(f"{path}: SPZ version 4 does not come in gzip: run gunzip on it")
            else:
                attributes, extensions = _read_zstd_streams(source, file, header)
    except (EOFError, struct.error):
        raise damaged(path, "it ends too soon") from None
    except (gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
        raise damaged(path, reason(error)) from None
    result = Gaussians(
        Gaussians.planes_for(header.rows, min(header.degree, decoding.MOST_DEGREE)),
        _up_hint_in(extensions if header.flags & _EXTENDED else b""),
        bool(header.flags & ANTIALIASED),
        f"SPZ version {header.version}",
    )
    for part in decoding.slices(header.rows):
        position, opacity, color, scale, rotation, *higher = (a.pop(0) for a in attributes)
        result.position[:, part] = _fixed_point(position) / (1 << header.fractional_bits)
        result.logit[part] = decoding.BYTE_LOGITS.take(opacity[0])
        result.harmonics[0, :, part] = _FIRST_HARMONICS.take(color)
        result.log_scale[:, part] = _LOG_SCALES.take(scale)
        result.rotation[:, part] = _quaternions(rotation)[[3, 0, 1, 2]]
        if higher:
            rows = result.harmonics[1:].reshape(-1, header.rows)
            rows[:, part] = _HIGHER_HARMONICS.take(higher[0][: len(rows)])
    return result  # every byte decodes to a finite value, so no row is dropped


def _read_header(path: Path, stream: _Stream) -> _Header:
    magic, *values = HEADER.unpack(stream.read(HEADER.size))
    if magic != MAGIC:
        raise InputError(f"{path}: this is not an SPZ file: export it again")
    header = _Header(*values)
    if not 2 <= header.version <= 4:
        raise InputError(
            f"{path}: this is SPZ version {header.version}, and only 2 to 4 can be read: "
            + decoding.CONVERT_HINT
        )
    if header.degree > 4:
        raise damaged(path, f"its harmonics are of degree {header.degree}")
    if header.fractional_bits > 30:
        raise damaged(path, f"its positions have {header.fractional_bits} fractional bits")
    decoding.check_count(path, header.rows)
    return header


def _read_attribute(path: Path, stream: _Stream, header: _Header, width: int) -> _Attribute:
    attribute = []
    for part in decoding.slices(header.rows):
        size = (part.stop - part.start) * width
        if len(data := stream.read(size)) < size:
            raise cut_short(path, header.rows)
        attribute.append(np.frombuffer(data, np.uint8).reshape(-1, width).T)
    return attribute


def _read_zstd_streams(
    source: CaptureFile, file: IO[bytes], header: _Header
) -> tuple[list[_Attribute], bytes]:
    path = source.path
    (table_start,) = _TABLE_OFFSET.unpack(file.read(_TABLE_OFFSET.size))
    if table_start < file.tell() or header.streams != len(header.widths):
        raise damaged(path, "its table of streams does not match its header")
    extensions = file.read(min(table_start - file.tell(), _MOST_EXTENSION_BYTES))
    file.seek(table_start)
    table = [_TABLE_ENTRY.unpack(file.read(_TABLE_ENTRY.size)) for _ in header.widths]
    if [size for _, size in table] != [header.rows * width for width in header.widths]:
        raise damaged(path, f"its streams are not the size of {header.rows:,} Gaussians")
    if file.tell() + sum(packed for packed, _ in table) > source.size:
        raise cut_short(path, header.rows)
    attributes = []
    for (packed, _), width in zip(table, header.widths, strict=True):
        with zstd.ZstdFile(io.BytesIO(file.read(packed))) as stream:
            attributes.append(_read_attribute(path, stream, header, width))
            if stream.read(1):
                raise damaged(path, "a stream is longer than its table says")
    return attributes, extensions


def _fixed_point(position: NDArray[np.uint8]) -> NDArray[np.int32]:
    low, middle, high = position[0::3], position[1::3], position[2::3].view(np.int8)
    return high.astype(np.int32) << 16 | middle.astype(np.int32) << 8 | low


def _quaternions(rotation: NDArray[np.uint8]) -> NDArray[np.float64]:
    """In the order x, y, z, w."""
    if len(rotation) == 3:
        return decoding.unit_quaternions(rotation / 127.5 - 1, 3)
    words = rotation.T.view("<u4")[:, 0]
    fields = decoding.bit_fields(words, (10, 10, 10))
    sizes = (fields & 511) / 511 * decoding.ROOT_HALF
    return decoding.unit_quaternions(np.where(fields & 512, -sizes, sizes), words >> 30)


def _up_hint_in(extensions: bytes) -> UpHint:
    offset = 0
    while offset + 12 <= len(extensions):
        kind, size, system = struct.unpack_from("<III", extensions, offset)
        if kind == _COORDINATE_SYSTEM and size == 4 and 1 <= system <= 16:
            # In each group of four systems, two point down and two up. The first eight use y.
            sign = 1.0 if (system - 1) & 2 else -1.0
            return UpHint((0.0, sign, 0.0) if system <= 8 else (0.0, 0.0, sign), stated=True)
        offset += 8 + size
    return _ALONG_Y
