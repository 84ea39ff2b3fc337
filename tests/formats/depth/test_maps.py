"""Depth maps as people have them."""

import io
import struct
import subprocess
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from support.helpers import (
    BARE,
    DISPARITY,
    PHOTO,
    chunk,
    noise_picture,
    pixels_of,
    real_input,
    save_picture,
    write_score,
)

import lightstudio
from lightstudio import InputError
from lightstudio.formats.depth.maps import read_depth
from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.formats.pictures.picture import read_picture

RAMP = np.tile(np.arange(64) * 1040, (48, 1))

HILL = 1000 + np.add.outer(np.arange(48) * 700, np.arange(64) * 300)
EXPECTED = (HILL - HILL.min()) / np.ptp(HILL) * 65535


def nearness(name, invert=False):
    return read_depth(Path(name), invert).nearness.astype(float)


def save_pfm(name, values, order):
    kind = b"PF" if values.ndim == 3 else b"Pf"
    header = b"%s\n64 48\n%s\n" % (kind, b"-1.0" if order == "<" else b"1.0")
    Path(name).write_bytes(header + values[::-1].astype(f"{order}f4").tobytes())


def save_16_bit_rgb(name, values):
    rows = b"".join(b"\0" + row.repeat(3).astype(">u2").tobytes() for row in values)
    chunks = (
        (b"IHDR", struct.pack(">IIBBBBB", 64, 48, 16, 2, 0, 0, 0)),
        (b"IDAT", zlib.compress(rows)),
        (b"IEND", b""),
    )
    Path(name).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks))


CONTAINERS = {
    "16.tif": lambda name: save_picture(name, HILL.astype(np.uint16)),
    "32.tif": lambda name: save_picture(name, HILL.astype(np.int32) * 1000),
    "rgb16.png": lambda name: save_16_bit_rgb(name, HILL),
    "little.pfm": lambda name: save_pfm(name, HILL, "<"),
    "big colour.pfm": lambda name: save_pfm(name, np.dstack([HILL] * 3), ">"),
    "axes.npy": lambda name: np.save(name, HILL[None, :, :, None].astype(">u2")),
    "planes.npy": lambda name: np.save(name, np.stack([HILL] * 3)[None] * -1e-9 * -1),
    "negative.npy": lambda name: np.save(name, np.asfortranarray(HILL - 10**6)),
    "camera.npz": lambda name: np.savez_compressed(name, np.eye(3), HILL, focal=3),
    "named.npz": lambda name: np.savez(name, depth_conf=HILL * 0, depth=HILL),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_keeps_all_16_bits(name, caplog):
    CONTAINERS[name](name)
    assert nearness(name) == pytest.approx(EXPECTED, abs=0.51)
    assert nearness(Path(name).rename("WRONG.JPG")) == pytest.approx(EXPECTED, abs=0.51)
    assert not caplog.text


@pytest.mark.parametrize("mark", [0, np.nan, np.inf, -np.inf, -9999e3, 1e10, 1.7e308])
def test_a_mark_for_no_data_is_filled_from_beside_it(mark):
    values = HILL + 20_000.0
    values[20:30, 20:40] = mark
    np.save("a.npy", values)
    expected = EXPECTED.copy()
    expected[20:30, 20:40] = expected[20:30, 19:20]
    assert nearness("a.npy") == pytest.approx(expected, abs=0.51)


def test_zero_is_the_distance_where_a_map_fades_to_it_or_is_cut_out():
    sky, cut_out = np.maximum(HILL - 9000, 0), np.where(HILL > 25_000, HILL, 0)
    for values in sky, cut_out:
        np.save("a.npy", values)
        assert not nearness("a.npy")[values == 0].any()


def test_real_zero_holes_read_as_its_infinite_ones_do():
    np.save("zeros.npy", np.nan_to_num(np.load(DISPARITY)["arr_0"], posinf=0))
    assert np.array_equal(nearness("zeros.npy"), nearness(DISPARITY))


def test_distances_become_the_nearness_that_stereo_gives():
    millimetres = np.nan_to_num(2e5 / np.load(DISPARITY)["arr_0"], posinf=0)
    save_picture("lidar.png", np.rint(millimetres).astype(np.uint16))
    assert np.abs(nearness("lidar.png", invert=True) - nearness(DISPARITY)).max() < 40


@pytest.mark.parametrize(("kind", "white"), [(np.uint8, 255), (np.uint16, 65535)])
def test_a_negative_is_simply_turned_round(kind, white):
    save_picture("a.png", np.rint(white - EXPECTED * white / 65535).astype(kind))
    assert nearness("a.png", invert=True) == pytest.approx(EXPECTED, abs=65535 / white)


def test_a_constant_map_is_flat_and_says_so(caplog):
    np.save("a.npy", np.zeros((48, 64)))
    z = lightstudio.trace(noise_picture(), depth="a.npy", points=100, invert_depth=True).position[
        :, 2
    ]
    assert np.ptp(z) < 1e-5
    assert "the same depth everywhere" in caplog.text


def test_lidar_millimetres_need_no_setting():
    path = real_input("depth/arkit/depth.png")
    found = read_picture(real_input("depth/arkit/photo.jpg"), path).depth
    assert np.corrcoef(found.ravel(), 1 / pixels_of(path).ravel())[0, 1] > 0.9999


def test_real_maps_agree_across_their_containers(caplog):
    moon = [nearness(real_input(f"depth/moon/depth.{kind}")) for kind in ("png", "npy")]
    assert np.corrcoef(moon[0].ravel(), moon[1].ravel())[0, 1] > 0.9999
    assert not caplog.text
    little, big = (real_input(f"depth/pfm/{name}.pfm") for name in ("hopper", "hopper_be"))
    assert np.array_equal(nearness(little), nearness(big))
    assert (
        np.corrcoef(nearness(little).ravel(), read_picture(big).rgb[..., 0].ravel())[0, 1] > 0.999
    )


def test_an_iphones_portrait_brings_its_own_depth():
    depth = read_picture(path := real_input("pictures/pug.heic")).depth
    assert depth.shape == (576, 768)
    assert depth[330, 400] > 3 * depth[100, 400]  # the dog's face, and the wall
    assert np.array_equal(nearness(path), depth)


def test_depth_anythings_default_output_is_recognised():
    with pytest.raises(InputError, match=r"in colour.*--pred-only --grayscale"):
        nearness(real_input("depth/colour_mapped.png"))


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ((48, 140), "side by side.*--pred-only --grayscale"),
        ((64, 48), "transpose"),
        ((48, 48), "crop"),
    ],
)
def test_another_shape_is_never_stretched(shape, words):
    np.save("a.npy", np.ones(shape))
    with pytest.raises(InputError, match=f"^a.npy: it is {shape[1]}x{shape[0]}.*{words}"):
        read_picture(noise_picture(), Path("a.npy"))


@pytest.mark.parametrize(("side", "words"), [(10**5, "megapixels"), (10**4, "not a whole")])
def test_a_header_that_promises_too_much_is_refused(side, words):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (side, side)}
    )
    Path("a.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile("a.npz", "w") as archive:
        archive.writestr("depth.npy", header.getvalue())
    for name in "a.npy", "a.npz":
        with pytest.raises(InputError, match=words):
            nearness(name)


def test_a_map_beside_a_picture_is_picked_up_and_mentioned(cli):
    noise_picture()
    small = "--at", 4, "--size", "96x54", "--draft", "-o"
    assert (
        "`lightstudio depth PICTURE` makes one" in cli("still", "noise.png", *small, "flat.png")[1]
    )
    save_picture("noise.depth.png", HILL.astype(np.uint16))
    for command in (
        ("still", "noise.png", *small, "a.png"),
        ("trace", "noise.png"),
        ("init", "noise.png"),
    ):
        status, printed = cli(*command)
        assert (status, "noise.depth.png" in printed, "makes one" in printed) == (0, True, False)
    assert 'depth = "noise.depth.png"' in Path("film.toml").read_text()
    cli("still", "noise.ply", *small, "b.png")
    # A score draws only what it names.
    cli("still", write_score(f"[[shot]]\n{BARE}source = 'noise.png'"), *small, "c.png")
    assert [
        cli("diff", *pair)[0]
        for pair in [("a.png", "b.png"), ("flat.png", "c.png"), ("a.png", "c.png")]
    ] == [0, 0, 1]


def test_the_preview_shows_which_way_the_depth_runs(cli):
    def preview(*options):
        assert (
            cli(
                "trace",
                PHOTO,
                "--depth",
                DISPARITY,
                "--points",
                30_000,
                "--preview",
                "p.png",
                *options,
            )[0]
            == 0
        )
        sheet = pixels_of("p.png").astype(int)
        depth, side = np.hsplit(sheet[len(sheet) // 2 :], 2)
        red = np.nonzero(side[..., 0] - side[..., 1] > 110)[1]
        return depth[190, 370, 0] - depth[30, 200, 0], np.median(red)  # the tank, over the wall

    (contrast, tank), (wrong_contrast, wrong_tank) = preview(), preview("--invert-depth")
    assert contrast > 100
    assert wrong_contrast < -50
    assert tank < wrong_tank - 30


@pytest.mark.parametrize("sky", [np.inf, np.nan, 0, 1e10])
def test_a_sky_with_no_distance_is_far(sky):
    metres = np.tile(np.linspace(30, 2, 48)[:, None], 64)
    metres[:20], metres[8:40, 25:35] = sky, 3
    np.save("a.npy", metres)
    found = nearness("a.npy", invert=True)
    assert not found[:20, :25].any()
    assert found[10, 30] > 30_000


def test_scattered_zeros_and_wild_values_are_holes(caplog):
    chance = np.random.default_rng(1).random(HILL.shape)
    np.save("speckled.npy", np.where(chance < 0.02, chance * 1e9 + 1e6, HILL))
    assert np.abs(nearness("speckled.npy") - EXPECTED).max() < 2000
    assert not caplog.text
    np.save("sparse.npy", np.where(chance < 0.3, HILL + 9000, 0))
    assert np.corrcoef(nearness("sparse.npy").ravel(), HILL.ravel())[0, 1] > 0.99
    assert "values for only 31% of its pixels" in caplog.text


@pytest.mark.parametrize(
    ("name", "pixels"),
    [("a%d.tif", "rgb48le"), ("a.png", "ya16be"), ("a.png", "rgba64be"), ("a.ppm", "rgb48be")],
)
def test_16_bits_survive_in_colour_containers(name, pixels):
    planes = {
        "rgb48": [HILL] * 3,
        "ya16": [HILL, HILL * 0 + 65535],
        "rgba64": [HILL] * 3 + [HILL * 0 + 65535],
    }
    data = (
        np.dstack(planes[pixels[:-2]]).astype("<u2" if pixels.endswith("le") else ">u2").tobytes()
    )
    source = f"-v error -f rawvideo -pix_fmt {pixels} -s 64x48 -i - -update 1".split()
    subprocess.run([find_ffmpeg(), *source, name], input=data, check=True)
    assert nearness(name) == pytest.approx(EXPECTED, abs=0.51)


def black_subject():
    """Distances as grey levels, with the subject at the very front."""
    levels = np.tile(np.linspace(1, 0.55, 48)[:, None], 64)
    levels[np.hypot(*(np.mgrid[:48, :64] - 24)) < 12] = 0
    return levels


@pytest.mark.parametrize(
    ("white", "kind"), [(65535, np.uint16), (50_000, np.uint16), (1, np.float32), (255, np.float32)]
)
def test_a_black_subject_is_nearest_at_any_bit_depth(white, kind):
    np.save("deep.npy", (black_subject() * white).astype(kind))
    save_picture("8.png", np.rint(black_subject() * 255).astype(np.uint8))
    found = nearness("deep.npy", invert=True)
    assert found[24, 24] == 65535
    assert found == pytest.approx(nearness("8.png", invert=True), abs=257)


def test_8_bits_saved_as_16_read_the_same():
    levels = np.rint(black_subject() * 100).astype(np.uint8)
    save_picture("8.png", levels), save_picture("16.png", levels.astype(np.uint16) * 257)
    assert nearness("16.png", True) == pytest.approx(nearness("8.png", True), abs=1)


@pytest.mark.parametrize(
    ("white", "kind"), [(255, np.uint8), (65535, np.uint16), (4000, np.uint16)]
)
def test_a_sensors_zeros_stay_holes_however_it_is_scaled(white, kind):
    levels = np.tile(np.linspace(1, 0.3, 48)[:, None], 64) * white
    np.save("whole.npy", levels.astype(kind))
    np.save(
        "holes.npy",
        np.where(np.random.default_rng(0).random((48, 64)) < 0.1, 0, levels).astype(kind),
    )
    assert nearness("holes.npy", True) == pytest.approx(nearness("whole.npy", True), abs=1)


@pytest.mark.parametrize("name", ["depth", "Depth", "disparity", "pred_depth"])
def test_an_npz_gives_the_array_that_is_named_for_its_role(name):
    kept = HILL > 20_000
    np.savez("a.npz", mask=kept, depth_conf=HILL * 0, image=np.dstack([HILL] * 3), **{name: HILL})
    picture = read_picture(noise_picture(), Path("a.npz"), Path("a.npz"))
    assert picture.depth == pytest.approx(EXPECTED, abs=0.51)
    assert np.array_equal(picture.mask, kept * 255)


def npy_header(shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|u1", "fortran_order": False, "shape": shape}
    )
    return header.getvalue()


@pytest.mark.parametrize(
    ("method", "start", "words"),
    [
        (zipfile.ZIP_BZIP2, npy_header((48, 64)), "NumPy does not write"),
        (zipfile.ZIP_LZMA, npy_header((48, 64)), "NumPy does not write"),
        (zipfile.ZIP_DEFLATED, b"\x93NUMPY\2\0" + struct.pack("<I", 1 << 24), "not a whole"),
        (zipfile.ZIP_DEFLATED, npy_header((256, 256, 256)), "one number per pixel"),
    ],
    ids=["bzip2", "LZMA", "long header", "cube"],
)
def test_an_npz_is_refused_before_it_is_inflated(method, start, words):
    with zipfile.ZipFile("a.npz", "w", method) as archive:
        archive.writestr("depth.npy", start + bytes(1 << 24))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=words):
            nearness("a.npz")
        assert tracemalloc.get_traced_memory()[1] < 1 << 21
    finally:
        tracemalloc.stop()


def test_depth_reads_the_same_from_every_container():
    np.save("a.npy", RAMP[None] / 7 - 30)
    np.savez("b.npz", disparity=RAMP.astype(np.int32))
    save_picture("c.png", RAMP.astype(np.uint16))
    save_picture("d.tiff", RAMP.astype(np.float32))
    save_picture("e.png", np.dstack([RAMP // 260] * 3).astype(np.uint8))
    for name in "a.npy", "b.npz", "c.png", "d.tiff", "e.png":
        assert read_depth(Path(name)).nearness == pytest.approx(RAMP / RAMP.max() * 65535, abs=1)


def test_holes_join_the_background_and_outliers_flatten_nothing():
    depth = np.ones((40, 60))
    depth[:, 30:], depth[:, 26:30], depth[7], depth[20, 50] = 2, np.inf, np.nan, 1e9
    np.save("depth.npy", depth)
    nearness = read_depth(Path("depth.npy")).nearness
    assert (nearness[:, :30] == 0).all()
    assert (nearness[:, 30:] > 59000).all()


def test_a_small_subject_on_a_plain_background_keeps_its_depth():
    depth = np.zeros((100, 100))
    depth[:5, :5] = 3
    np.save("depth.npy", depth)
    assert np.array_equal(read_depth(Path("depth.npy")).nearness, depth / 3 * 65535)
