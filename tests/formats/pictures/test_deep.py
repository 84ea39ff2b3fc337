"""Pictures of over 8 bits, as linear light."""

import struct
import zlib
from pathlib import Path

import numpy as np
import OpenEXR
import pillow_heif
import pytest
import tifffile
from PIL import Image
from support import oracle
from support.helpers import chunk, noise_picture, on_a_plain_cpu, real_input, save_picture
from support.icc_profiles import LINEAR, P3, SRGB, fixed, profile

from lightstudio import InputError
from lightstudio.formats.pictures.picture import read_picture
from lightstudio.formats.points import rounded_levels

WORDS = np.random.default_rng(0).integers(0, 65536, (24, 32, 4), np.uint16)
RGB, GREY, SIGNAL = WORDS[..., :3], WORDS[..., :1], WORDS[..., :3] / 65535
P3_TO_SRGB = np.array([(1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0982)])


def decoded(signal):
    return oracle.to_linear(signal * 255)


def save_png(words, *chunks):
    height, width, channels = words.shape
    head = struct.pack(">IIBB3x", width, height, 16, (0, 4, 2, 6)[channels - 1])
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in words))
    parts = chunk(b"IHDR", head), *chunks, chunk(b"IDAT", rows), chunk(b"IEND", b"")
    Path("a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(parts))
    return Path("a.png")


def save_tiff(values, **options):
    is_grey = values.shape[2] == 1
    kind = "minisblack" if is_grey else "rgb"
    tifffile.imwrite("a.tif", values[..., 0] if is_grey else values, photometric=kind, **options)
    return Path("a.tif")


def save_netpbm(words, white=65535, plain=False):
    height, width, channels = words.shape
    kind = (2 if channels == 1 else 3) + (0 if plain else 3)
    body = " ".join(map(str, words.ravel())).encode() if plain else words.astype(">u2").tobytes()
    Path("a.pnm").write_bytes(f"P{kind}\n# A comment\n{width} {height}\n{white}\n".encode() + body)
    return Path("a.pnm")


def save_exr(light, **header):
    OpenEXR.File(header, {"RGBA"[: light.shape[2]]: light.copy()}).write("a.exr")
    return Path("a.exr")


def with_profile(kind, words, icc):
    if kind == "TIFF":
        return save_tiff(words, iccprofile=icc)
    return save_png(words, chunk(b"iCCP", b"icc\0\0" + zlib.compress(icc)))


def assert_light(path, expected, error=2e-7):
    """A step of 16 bits is 1.2e-6 at black, and 3.5e-5 at white."""
    linear = read_picture(path).linear
    assert linear.shape == (*expected.shape[:2], 3)
    assert np.abs(linear - expected).max() < error


@pytest.mark.parametrize(
    ("save", "channels"),
    [
        *((save_png, channels) for channels in (1, 2, 3, 4)),
        *((save_tiff, channels) for channels in (1, 3, 4)),
        *((save_netpbm, channels) for channels in (1, 3)),
    ],
)
def test_every_bit_of_16_is_read(save, channels):
    path, colours = save(WORDS[..., :channels]), RGB if channels > 2 else GREY
    assert_light(path, decoded(colours / 65535))
    picture = read_picture(path)
    assert (picture.rgb == np.rint(colours / 257)).all()
    if channels in (2, 4):
        assert np.abs(picture.mask - WORDS[..., channels - 1] / 257).max() < 1
    else:
        assert picture.mask is None


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("words", [RGB, GREY], ids=["PPM", "PGM"])
def test_a_netpbm_file_has_its_own_white(words, plain):
    assert_light(save_netpbm(words >> 4, 4095, plain), decoded((words >> 4) / 4095), 2e-5)


def test_a_short_ppm_is_refused():
    path = save_netpbm(RGB)
    path.write_bytes(path.read_bytes()[:-7])
    with pytest.raises(InputError, match=r"^a.pnm: the file is damaged .*pixels are missing"):
        read_picture(path)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_both_bytes_of_a_png_are_turned_upright(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    tag = chunk(b"eXIf", exif.tobytes()[6:])
    grey = read_picture(save_png(GREY, tag)).linear
    assert np.array_equal(read_picture(save_png(GREY.repeat(3, axis=2), tag)).linear, grey)


def test_a_tiffs_layout_and_premultiplied_alpha_change_nothing():
    planar = {"planarconfig": "separate", "compression": "zlib", "predictor": True}
    tifffile.imwrite("a.tif", np.moveaxis(RGB, 2, 0), photometric="rgb", byteorder=">", **planar)
    assert_light(Path("a.tif"), decoded(SIGNAL))
    thirds = np.dstack([RGB // 3, np.full_like(GREY, 65535 // 3)])
    assert_light(save_tiff(thirds, extrasamples=[1]), decoded(RGB // 3 * 3 / 65535))


@pytest.mark.parametrize("white", [1, 255])
def test_a_float_tiff_is_finer_than_16_bits(white):
    signal = np.random.default_rng(1).random(RGB.shape, np.float32)
    assert_light(save_tiff(signal * white), decoded(signal.astype(float)), 3e-7)


def test_one_infinity_does_not_darken_a_float_tiff():
    found = read_picture(save_tiff(np.float32([[(0.2, np.inf, np.nan)]]))).rgb
    assert found.tolist() == [[[51, 255, 0]]]


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_profile_is_applied_at_full_precision(kind):
    assert_light(with_profile(kind, RGB, profile("sRGB", SRGB)), decoded(SIGNAL))
    wide = (decoded(SIGNAL) @ P3_TO_SRGB.T).clip(0)
    assert_light(with_profile(kind, RGB, profile("P3", P3)), wide, 5e-4)
    for icc in profile("Grey", (), LINEAR), profile("Linear", P3, LINEAR):
        assert_light(with_profile(kind, GREY, icc), GREY / 65535)
    assert_light(with_profile(kind, RGB, profile("Grey", (), LINEAR)), decoded(SIGNAL))


def curv(*points):
    return struct.pack(f">4s4xI{len(points)}H", b"curv", len(points), *points)


def para(kind, *numbers):
    return struct.pack(">4s4xH2x", b"para", kind) + fixed(numbers)


@pytest.mark.parametrize(
    ("tag", "curve"),
    [
        (curv(), lambda x: x),
        (curv(563) + bytes(2), lambda x: x ** (563 / 256)),
        (
            curv(0, 100, 9000, 65535),
            lambda x: np.interp(3 * x, range(4), (0, 100, 9e3, 65535)) / 65535,
        ),
        (para(0, 1.75), lambda x: x**1.75),
        (para(1, 2, 1.25, -0.25), lambda x: (1.25 * x - 0.25).clip(0) ** 2),
        (para(2, 2, 1, -0.5, 0.125), lambda x: (x - 0.5).clip(0) ** 2 + 0.125),
        (para(3, 2, 1, 0, 0.2, 0.2), lambda x: np.maximum(x * x, 0.2 * x)),
        (para(4, 2, 0.5, 0, 0.05, 0.2, 0.25, 0.25), lambda x: np.maximum(x * x / 4, x / 20) + 0.25),
    ],
    ids=["identity", "gamma", "table", *(f"parametric {kind}" for kind in range(5))],
)
def test_every_kind_of_tone_curve(tag, curve):
    icc = profile("Grey", (), extra={b"kTRC": tag})
    assert_light(save_tiff(GREY, iccprofile=icc), curve(GREY / 65535), 1e-6)


def test_each_channel_has_its_own_curve():
    icc = profile("Mixed", SRGB, LINEAR, {b"gTRC": para(0, 2), b"bTRC": para(0, 3)})
    assert_light(save_tiff(RGB, iccprofile=icc), SIGNAL ** (1, 2, 3), 5e-4)


def test_a_profile_of_lookup_tables_is_applied_at_8_bits():
    ramps, corners = bytes(range(256)) * 3, bytes([60, 62, 51] * 8)
    table = b"mft1\0\0\0\0\3\3\2\0" + fixed(np.eye(3).ravel()) + ramps + corners + ramps
    picture = read_picture(save_tiff(RGB, iccprofile=profile("Flat", SRGB, extra={b"A2B0": table})))
    assert picture.linear is None
    assert len(np.unique(picture.rgb.reshape(-1, 3), axis=0)) == 1


def test_a_damaged_profile_is_refused():
    with pytest.raises(InputError, match=r"^a.tif: its colour profile is damaged"):
        read_picture(save_tiff(RGB, iccprofile=profile("P3", P3)[:250]))


def test_a_pngs_gamma_and_coding_tags_are_applied_at_full_precision():
    assert_light(save_png(RGB, chunk(b"gAMA", struct.pack(">I", 100_000))), SIGNAL)
    assert_light(save_png(RGB, chunk(b"gAMA", struct.pack(">I", 40_000))), SIGNAL**2.5)
    wide = (decoded(SIGNAL) @ P3_TO_SRGB.T).clip(0)
    assert_light(save_png(RGB, chunk(b"cICP", bytes([12, 13, 0, 1]))), wide)
    root = (GREY // 2 / 65535) ** (1 / 78.84375)
    nits = 1e4 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    assert_light(save_png(GREY // 2, chunk(b"cICP", bytes([1, 16, 0, 1]))), nits / 203, 1e-6)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("bits", [10, 12])
def test_a_heic_keeps_its_bits(monkeypatch, bits, channels):
    monkeypatch.setattr(pillow_heif.options, "SAVE_HDR_TO_12_BIT", bits == 12)
    words = np.ascontiguousarray(WORDS[:, :30, :channels])
    mode = {1: "I;16", 3: "RGB;16", 4: "RGBA;16"}[channels]
    lossless = {"quality": -1} | ({"chroma": 444, "matrix_coefficients": 0} if channels > 1 else {})
    pillow_heif.from_bytes(mode, (30, 24), words.tobytes()).save("a.heic", **lossless)
    assert_light(Path("a.heic"), decoded((words[..., :3] >> 16 - bits) / (2**bits - 1)), 2e-5)


@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_an_exrs_values_are_kept_as_they_are(kind):
    light = (16 * SIGNAL**8).astype(kind)
    assert np.array_equal(read_picture(save_exr(light)).linear, light)


def test_an_exrs_impossible_values_become_black_or_the_brightest():
    light = np.float32([[(np.nan, -np.inf, -2), (np.inf, 1e30, 17), (np.nan, 0.5, np.inf)]])
    picture = read_picture(save_exr(light))
    assert picture.linear.tolist() == [[[0, 0, 0], [16, 16, 16], [0, 0.5, 16]]]
    assert picture.rgb.tolist() == [[[0, 0, 0], [255, 255, 255], [0, 188, 255]]]


def test_any_light_is_rounded_to_the_nearest_level():
    every_word = np.arange(65536)
    assert np.array_equal(
        rounded_levels(np.float32(decoded(every_word / 65535))), np.rint(every_word / 257)
    )
    odd = np.float32([-np.inf, -0.5, -0.0, 1e-40, 1.5, 1e30, np.inf])
    assert rounded_levels(odd).tolist() == [0, 0, 0, 0, 255, 255, 255]


def test_the_digest_sees_the_last_bit():
    words = RGB // 257 * 257
    one = read_picture(save_png(words))
    words[3, 4, 1] ^= 1
    other = read_picture(save_png(words))
    assert np.array_equal(one.rgb, other.rgb)
    assert one.digest() != other.digest() == read_picture(save_tiff(words)).digest()


def test_every_cpu_reads_the_same_light():
    path = save_tiff(RGB, iccprofile=profile("P3", P3))
    program = (
        "from pathlib import Path; from lightstudio.formats.pictures.picture import read_picture;"
        "print(read_picture(Path('a.tif')).digest())"
    )
    assert on_a_plain_cpu(program) == read_picture(path).digest()


def test_a_real_png_with_filtered_rows_agrees_with_its_high_bytes():
    path = real_input("pictures/pngsuite/basn2c16.png")  # its gamma is 1
    words = np.rint(read_picture(path).linear * 65535).astype(int)
    assert np.array_equal(words >> 8, Image.open(path))
    assert np.abs(words[0, :, 0] - np.linspace(65535, 0, 32)).max() <= 1


def test_info_says_how_deep_a_picture_is(cli):
    assert "over 8 bits, kept in linear light\n" in cli("info", save_png(RGB))[1]
    assert "up to 2.5 times white" in cli("info", save_exr(np.full((4, 4, 3), 2.5, np.float32)))[1]
    for path in noise_picture(), save_picture("a.ppm", np.uint8(RGB >> 8)):
        assert "8 bits\n" in cli("info", path)[1]
