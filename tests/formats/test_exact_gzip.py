"""Our gzip writer, against zlib's reader and the entropy."""

import gzip
import io

import numpy as np
import pytest

from lightstudio.formats.exact_gzip import subfield, subfield_in, write_gzip


def packed(blocks, extra=b""):
    write_gzip(file := io.BytesIO(), blocks, extra)
    return file.getvalue()


@pytest.mark.parametrize(
    "blocks",
    [
        [],
        [b"a" * count for count in range(10)],  # they end on every bit of a byte
        [np.random.default_rng(0).bytes(5000), b"", bytes(range(256))],
        [b"".join(bytes([n]) * 2**n for n in range(18))],  # Huffman's own codes would be too long
    ],
    ids=["none", "short", "even", "skewed"],
)
def test_zlib_reads_what_was_written(blocks):
    assert gzip.decompress(packed(blocks)) == b"".join(blocks)


def test_the_size_is_near_the_entropy():
    assert len(packed([b"aaaabbcd" * 10_000])) < 80_000 * 1.875 / 8 + 200


def test_a_subfield_is_found_among_others():
    data = packed([b"a"], subfield(b"XX", b"LS") + subfield(b"LS", b"notes"))
    assert (gzip.decompress(data), subfield_in(data, b"LS")) == (b"a", b"notes")
    assert subfield_in(data, b"YY") is subfield_in(gzip.compress(b"a"), b"LS") is None
