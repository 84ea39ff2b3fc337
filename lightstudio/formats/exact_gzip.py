"""A gzip writer whose bytes are the same on every machine, which those of zlib's versions and
forks are not. It uses Huffman codes alone, since quantised measurements seldom repeat."""

import heapq
import struct
import zlib
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

_START, _HAS_EXTRA, _UNKNOWN_SYSTEM = b"\x1f\x8b\x08", 4, 255
_END_OF_BLOCK, _LONGEST_CODE = 256, 15
_LAST_BLOCK = 0b011, 10  # an empty one with the fixed codes, and its length in bits

_Numbers = NDArray[np.int64]


def write_gzip(file: BinaryIO, blocks: Iterable[bytes], extra: bytes = b"") -> None:
    """Each block gets a code of its own. `extra` is the header's extra field."""
    file.write(_START + struct.pack("<BIBB", _HAS_EXTRA * bool(extra), 0, 0, _UNKNOWN_SYSTEM))
    if extra:
        file.write(struct.pack("<H", len(extra)) + extra)
    checksum = size = spare = spare_bits = 0
    for block in filter(None, blocks):
        checksum, size = zlib.crc32(block, checksum), size + len(block)
        values, widths = _dynamic_block(np.frombuffer(block, np.uint8))
        packed, bits = _packed(np.append(spare, values), np.append(spare_bits, widths))
        file.write(packed[: bits // 8])
        spare, spare_bits = packed[bits // 8], bits % 8
    last = spare | _LAST_BLOCK[0] << spare_bits
    file.write(last.to_bytes((spare_bits + _LAST_BLOCK[1] + 7) // 8, "little"))
    file.write(struct.pack("<II", checksum, size % 2**32))


def subfield(name: bytes, data: bytes) -> bytes:
    return name + struct.pack("<H", len(data)) + data


def subfield_in(start: bytes, name: bytes) -> bytes | None:
    """A subfield of the extra field, from the first bytes of a gzip file."""
    if not start.startswith(_START) or len(start) < 12 or not start[3] & _HAS_EXTRA:
        return None
    extra = start[12:][: int.from_bytes(start[10:12], "little")]
    while len(extra) >= 4:
        end = 4 + int.from_bytes(extra[2:4], "little")
        if extra.startswith(name):
            return extra[4:end]
        extra = extra[end:]
    return None


def _dynamic_block(data: NDArray[np.uint8]) -> tuple[_Numbers, _Numbers]:
    """The fields of a deflate block (RFC 1951, 3.2.7), and their widths in bits."""
    lengths = _code_lengths([*np.bincount(data, minlength=_END_OF_BLOCK).tolist(), 1])
    # Not the last block; dynamic codes; 257 literal codes, 2 distance codes and 19 length codes.
    header = [(0, 1), (2, 2), (0, 5), (1, 5), (15, 4)]
    # The three codes for runs come first, and are unused. So each length is written in 4 bits.
    header += [(0, 3)] * 3 + [(4, 3)] * 16
    header += [(_reversed(length, 4), 4) for length in (*lengths, 1, 1)]
    values, widths = np.array(header).T
    symbols = np.append(data, _END_OF_BLOCK)
    return np.append(values, _codes(lengths)[symbols]), np.append(widths, np.take(lengths, symbols))


def _code_lengths(counts: list[int]) -> list[int]:
    """Huffman's, with the counts flattened until no code is too long."""
    while True:
        lengths = [0] * len(counts)
        heap = sorted((count, [symbol]) for symbol, count in enumerate(counts) if count)
        while len(heap) > 1:
            (one, these), (other, those) = heapq.heappop(heap), heapq.heappop(heap)
            for symbol in these + those:
                lengths[symbol] += 1
            heapq.heappush(heap, (one + other, these + those))
        if max(lengths) <= _LONGEST_CODE:
            return lengths
        counts = [(count + 1) // 2 for count in counts]


def _codes(lengths: list[int]) -> _Numbers:
    """The canonical codes, reversed, because deflate fills each byte from its lowest bit."""
    codes, code, before = np.zeros(len(lengths), np.int64), 0, 0
    for length, symbol in sorted((n, symbol) for symbol, n in enumerate(lengths) if n):
        code <<= length - before
        codes[symbol], code, before = _reversed(code, length), code + 1, length
    return codes


def _reversed(value: int, width: int) -> int:
    return int(f"{value:0{width}b}"[::-1], 2)


def _packed(values: _Numbers, widths: _Numbers) -> tuple[bytes, int]:
    """The bytes, with zeros after them, and the number of bits."""
    ends = np.cumsum(widths)
    starts, bits = ends - widths, int(ends[-1])
    # Fields never overlap, so adding them sets their bits. A sum may run on into the next word.
    sums = np.zeros(bits // 32 + 2, np.int64)
    np.add.at(sums, starts >> 5, values << (starts & 31))
    return ((sums & 0xFFFFFFFF) | np.roll(sums >> 32, 1)).astype("<u4").tobytes(), bits
