"""Which way a depth map runs, where nobody says."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.helpers import DISPARITY, PHOTO, noise_picture, real_input, save_picture, write_score

from lightstudio import InputError
from lightstudio.formats.pictures.picture import PictureOptions, read_picture

FIGURE = np.hypot(*(np.mgrid[:48, :64] - 28)) < 11
METRES = np.where(FIGURE, 2, np.linspace(9, 3, 48)[:, None])
LEVELS = (1 / METRES - 1 / 9) / (1 / 2 - 1 / 9)
# Its figure has the smaller values, and nothing else tells.
DARK_FIGURE = np.where(FIGURE, 40, 200).astype(np.uint8)

MAPS = {
    "metres": METRES.astype(np.float32),
    "millimetres": (METRES * 1000).astype(np.uint16),
    "millimetres with holes": (
        METRES * 1000 * (np.random.default_rng(0).random((48, 64)) > 0.2)
    ).astype(np.uint16),
    "far plane": np.where(FIGURE, 2, 1e10),
    "black is near": (255 - LEVELS * 255).astype(np.uint8),
    "white is near": (LEVELS * 255).astype(np.uint8),
    "16 bits": (LEVELS * 65535).astype(np.uint16),
    "disparity": 60 / METRES,
    "disparity in fixed point": (60 * 256 / METRES).astype(np.uint16),
    "signed": LEVELS - 0.4,
    "cut-out": FIGURE * 0.8,
}


def depth_of(name, invert=None):
    return read_picture(noise_picture(), Path(name), None, PictureOptions(invert)).depth.astype(int)


def figure_leads(depth):
    return depth[FIGURE].mean() > depth[~FIGURE].mean()


@pytest.mark.parametrize("kind", MAPS)
def test_the_figure_is_in_front_with_no_setting(kind):
    np.save("a.npy", MAPS[kind])
    assert figure_leads(depth_of("a.npy"))


@pytest.mark.parametrize("kind", ["metres", "millimetres", "disparity", "white is near"])
def test_a_stated_direction_always_wins(kind):
    np.save("a.npy", values := MAPS[kind])
    for invert in False, True:
        assert figure_leads(depth_of("a.npy", invert)) == (figure_leads(values) != invert)


@pytest.mark.parametrize("row", [8, 16, 24, 40])
def test_a_painted_figure_may_stand_anywhere(row):
    painted = np.roll(255 - DARK_FIGURE, row - 28, axis=0)
    assert depth_of(save_picture("a.png", painted))[row, 28] == 65535


def test_an_unclear_map_stops_until_either_direction_is_stated(cli):
    noise_picture(), save_picture("a.png", DARK_FIGURE)
    trace = "trace", "noise.png", "--depth", "a.png", "--points", 100
    status, printed = cli(*trace)
    assert (status, Path("noise.ply").exists()) == (2, False)
    assert all(word in printed for word in ("a.png", "invert_depth", "--no-invert-depth"))
    assert cli(*trace, "--invert-depth")[0] == cli(*trace, "--no-invert-depth")[0] == 0
    for key, status in ("", 2), ("invert_depth = true", 0), ("invert_depth = false", 0):
        score = write_score(f"[[shot]]\nsource = 'noise.png'\ndepth = 'a.png'\npoints = 900\n{key}")
        assert cli("still", score, "--size", "64x36", "-o", "still.png")[0] == status


def test_a_bare_picture_and_init_can_state_the_direction(cli):
    noise_picture(), save_picture("noise.depth.png", DARK_FIGURE)
    still = "still", "--at", 4, "--size", "64x36", "-o"
    assert cli(*still, "bare.png", "noise.png")[0] == cli("init", "noise.png")[0] == 2
    assert cli(*still, "near.png", "noise.png", "--no-invert-depth")[0] == 0
    assert cli(*still, "far.png", "noise.png", "--invert-depth")[0] == 0
    assert cli("diff", "near.png", "far.png")[0] == 1
    assert cli("init", "noise.png", "--invert-depth")[0] == cli("check", "film.toml")[0] == 0
    assert "invert_depth = true" in Path("film.toml").read_text()
    assert "for a bare picture" in cli("check", "film.toml", "--invert-depth")[1]


def test_distances_are_distances_under_an_estimates_name():
    values = np.tile(np.linspace(60000, 7000, 48).astype(np.uint16)[:, None], 64)
    nearness = depth_of(save_picture("noise.depth.png", values))
    assert nearness[-1, 0] > nearness[0, 0]


def test_info_tells_how_a_map_is_read(cli):
    for values, words in (MAPS["millimetres"], "read as distances"), (DARK_FIGURE, "either way"):
        save_picture("noise.depth.png", values)
        status, printed = cli("info", noise_picture())
        assert (status, words in printed) == (0, True)


def test_an_untagged_estimate_beside_its_photo_is_never_doubted():
    ceiling = np.tile(np.linspace(65535, 1, 48).astype(np.uint16)[:, None], 64)
    assert depth_of(save_picture("noise.depth.png", ceiling))[0, 0] == 65535
    assert depth_of(save_picture("other.png", ceiling))[0, 0] == 0


def test_a_map_is_judged_upright_when_it_follows_its_photo_as_stored():
    exif = Image.Exif()
    exif[274] = 3
    Image.fromarray(MAPS["white is near"][::-1, ::-1]).save("a.png", exif=exif)
    np.save("a.npy", METRES[::-1, ::-1])
    assert read_picture(Path("a.png"), Path("a.npy")).depth == pytest.approx(LEVELS * 65535, abs=1)


def test_a_real_scene_reads_the_same_as_disparity_and_as_distances():
    np.save("metres.npy", 200 / np.load(DISPARITY)["arr_0"])
    found, expected = (read_picture(PHOTO, path).depth for path in (Path("metres.npy"), DISPARITY))
    assert np.abs(found.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("name", ["hut", "mango"])
def test_real_maps_in_which_black_is_near_are_not_drawn_inside_out(name):
    files = [real_input(f"depth/phone/{name}-{part}.jpg") for part in ("image", "depth")]
    with pytest.raises(InputError, match="not clear which way"):
        read_picture(*files)
