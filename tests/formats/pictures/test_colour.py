"""ICC profiles, and the coding tags of AVIF and PNG."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from support import oracle
from support.helpers import chunk, pixels_of, real_input, save_picture
from support.icc_profiles import LINEAR, P3, SRGB, profile

from lightstudio import InputError
from lightstudio.formats.pictures.coding_tags import coding_of
from lightstudio.formats.pictures.picture import read_picture

RED = np.full((8, 8, 3), (201, 60, 50), np.uint8)


def shown(pixels, icc):
    Image.fromarray(pixels).save("a.tif", icc_profile=icc)
    return read_picture(Path("a.tif")).rgb


@pytest.mark.parametrize("name", ["Display P3", "DCI-P3 D65 Gamut with sRGB Transfer", "sRGB"])
def test_a_profile_counts_for_what_it_does_whatever_its_name(name):
    assert shown(RED, profile(name, P3))[0, 0] == pytest.approx((219, 41, 39), abs=1)
    assert shown(RED * 0 + 128, profile(name, SRGB, LINEAR))[0, 0] == pytest.approx(188, abs=1)
    colours = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    assert np.array_equal(shown(colours, profile(name, SRGB)), colours)


def test_grey_pixels_follow_a_grey_or_an_rgb_profile_and_colour_passes_over_a_grey_one(caplog):
    grey, linear_grey = np.full((8, 8), 128, np.uint8), profile("Grey", (), LINEAR)
    for pixels in grey, np.dstack([grey] * 3):
        for icc in linear_grey, profile("Linear", SRGB, LINEAR):
            assert shown(pixels, icc)[0, 0] == pytest.approx(188, abs=1)
    assert np.array_equal(shown(RED, linear_grey), RED)
    assert not caplog.text


def test_a_damaged_profile_is_refused():
    with pytest.raises(InputError, match=r"^a.tif: its colour profile is damaged"):
        shown(RED, profile("Display P3", P3)[:250])


def test_a_linear_float_tiff_keeps_its_shadows():
    pixels = np.uint8([[(201, 60, 50), (3, 3, 3), (9, 9, 9)]])
    icc = profile("Linear P3", P3, LINEAR)
    tifffile.imwrite("a.tif", oracle.to_linear(pixels), photometric="rgb", iccprofile=icc)
    expected = np.array([(219, 41, 39), (3, 3, 3), (9, 9, 9)])
    assert read_picture(Path("a.tif")).rgb[0] == pytest.approx(expected, abs=1)


def box(kind, *parts):
    return struct.pack(">I4s", 8 + len(b"".join(parts)), kind) + b"".join(parts)


def nclx(primaries, transfer):
    return box(b"colr", b"nclx", struct.pack(">3HB", primaries, transfer, 6, 128))


@pytest.mark.parametrize(
    ("primary", "coding"),
    [(1, (9, 16)), (2, (12, 13)), (3, (12, 13)), (4, None)],
    ids=["first tag", "second tag", "its tile's", "none"],
)
def test_the_coding_is_the_primary_items(primary, coding):
    links = struct.pack(">4xI HBB HBB HB", 3, 1, 1, 0x81, 2, 1, 0x82, 3, 0)
    properties = box(b"iprp", box(b"ipco", nclx(9, 16), nclx(12, 13)), box(b"ipma", links))
    tiles = box(b"iref", bytes(4), box(b"dimg", struct.pack(">3H", 3, 1, 2)))
    meta = box(b"meta", bytes(4), box(b"pitm", struct.pack(">4xH", primary)), tiles, properties)
    Path("a.avif").write_bytes(box(b"ftyp", b"avif") + box(b"mdat", bytes(70_000)) + meta)
    assert coding_of(Path("a.avif"), "AVIF") == coding


def test_another_items_hdr_tag_does_not_colour_an_avif():
    Image.fromarray(RED).save("a.avif", quality=100, speed=10)
    data = Path("a.avif").read_bytes()
    # Another tag is put before the picture's own.
    own = data[(start := data.index(b"colrnclx") - 4) : start + 19]
    data = bytearray(data.replace(own, nclx(9, 16) + own))
    for kind in b"meta", b"iprp", b"ipco":
        at = data.index(kind) - 4
        struct.pack_into(">I", data, at, int.from_bytes(data[at : at + 4]) + 19)
    at = data.index(b"iloc") + 18  # where its one item's bytes start
    struct.pack_into(">I", data, at, int.from_bytes(data[at : at + 4]) + 19)
    data[data.index(b"mdat") - 5] += 1  # the number of its last property
    Path("b.avif").write_bytes(data)
    assert np.array_equal(read_picture(Path("b.avif")).rgb, pixels_of("a.avif"))


def test_a_pngs_coding_is_found_after_long_text_and_never_within_it():
    data, p3 = save_picture("a.png", RED).read_bytes(), chunk(b"cICP", bytes([12, 13, 0, 1]))
    for chunks, colour in (
        (chunk(b"teXt", bytes(70_000)) + p3, (219, 41, 39)),
        (chunk(b"teXt", p3), RED[0, 0]),
    ):
        Path("a.png").write_bytes(data[:33] + chunks + data[33:])
        assert read_picture(Path("a.png")).rgb[0, 0] == pytest.approx(colour, abs=1)


def test_a_real_grid_with_a_gain_map_has_its_primary_items_tag():
    """Its primary item is 10-bit PQ. The sRGB tag in the file is the tone-mapped item's."""
    assert coding_of(real_input("pictures/gainmap_grid.avif"), "AVIF") == (2, 16)
