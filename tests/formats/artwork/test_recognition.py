"""Which rasters count as flat artwork."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support.artwork import by_resvg, save_raster
from support.helpers import PHOTO, SAMPLES, real_input

from lightstudio.formats.artwork.recognition import is_flat_artwork


@pytest.mark.parametrize("zoom", [2, 9])
@pytest.mark.parametrize(
    ("paper", "suffix"),
    [
        *[(None, suffix) for suffix in ("png", "gif", "webp")],
        *[(paper, suffix) for paper in ("white", "black", "teal") for suffix in ("png", "jpg")],
    ],
)
def test_a_logo_is_artwork(paper, suffix, zoom):
    assert is_flat_artwork(save_raster(paper=paper, name=f"logo.{suffix}", zoom=zoom))


@pytest.mark.parametrize("paper", [None, "white"])
def test_a_gradient_or_a_small_mark_on_a_large_page_is_artwork(paper):
    body = (
        '<linearGradient id="g"><stop stop-color="blue"/><stop offset="1" stop-color="red"/>'
        '</linearGradient><circle cx="100" cy="50" r="40" fill="url(#g)"/>'
    )
    assert is_flat_artwork(save_raster(body, paper, zoom=4))
    mark = '<circle cx="90" cy="50" r="3" fill="none" stroke="#000" stroke-width="0.6"/>'
    assert is_flat_artwork(save_raster(mark, paper, "small.png", zoom=12))


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("paper", [(0, 0, 0, 0), "white", "black"])
@pytest.mark.parametrize("photo", [PHOTO, SAMPLES / "coffee.png"])
def test_a_cut_out_photo_is_not(photo, paper, mode):
    image = Image.open(photo).convert(mode).convert("RGBA")
    mask = Image.new("L", image.size)
    ImageDraw.Draw(mask).ellipse((150, 60, 450, 360), 255)
    Image.composite(image, Image.new("RGBA", image.size, paper), mask).save("cut.png")
    assert not is_flat_artwork(Path("cut.png"))


def test_noise_a_ramp_a_glow_one_colour_and_a_page_of_text_are_not():
    y, x = np.mgrid[:300, :400]
    page = Image.new("L", (400, 300), 255)
    ImageDraw.Draw(page).text((9, 9), "Settings and preferences\n" * 9, font_size=26)
    pictures = {
        "noise": np.random.default_rng(0).integers(0, 256, (300, 400)),
        "ramp": x * 255 // 399,
        "clipped ramp": np.minimum(x, 255),
        "glow": 255 * np.exp(-((x - 200) ** 2 + (y - 150) ** 2) / 3000),
        "flat": 0 * x + 90,
        "page": np.asarray(page),
    }
    for name, levels in pictures.items():
        Image.fromarray(levels.astype(np.uint8)).save(f"{name}.png")
    assert [name for name in pictures if is_flat_artwork(Path(f"{name}.png"))] == []


@pytest.mark.parametrize("name", ["line_drawing", "backlit", "bridge", "bright_room"])
def test_real_pictures_are_not(name):
    assert not is_flat_artwork(real_input(f"pictures/photos/{name}.jpg"))


def test_a_cameras_file_is_not():
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x829A] = 0.01  # the exposure time
    by_resvg(paper="white").convert("RGB").save("sign.jpg", exif=exif)
    assert not is_flat_artwork(Path("sign.jpg"))


def test_a_file_is_judged_again_once_it_changes_and_a_bad_one_is_quietly_not(caplog, capfd):
    path = save_raster()
    assert is_flat_artwork(path)
    path.write_bytes(path.read_bytes()[:300])
    assert not any(is_flat_artwork(each) for each in (path, Path("gone.png"), Path()))
    assert (caplog.text, *capfd.readouterr()) == ("", "", "")
