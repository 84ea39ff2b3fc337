"""An exported picture in the photo style, which the page warps as the film does."""

import json
import shutil
import threading
import zipfile
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
from PIL import Image
from support.browsers import (
    HOLD_LONG_TIMERS,
    LIGHT,
    PlainFiles,
    exported,
    held_at,
    screenshot,
    static_site,
)
from support.helpers import BIKE, PHOTO, ROOT, pixels_of, psnr

import lightstudio
from lightstudio.web.export.bundle import player_script

pytestmark = pytest.mark.usefixtures("kept_traces")
SIZE = 320, 180
STYLE = "look.style = 'photo'\nduration = 1"
LAYERS = {"photo.webp", "back.webp", "middle.webp", "depth.bin"}
STORED = ROOT / "tests" / "stored" / "exports-1.zip"  # as written before photos were warped


@pytest.fixture
def site():
    with static_site(".") as address:
        yield address


def opened(tab, address, size=SIZE):
    page = tab(*size)
    page.goto(address)
    page.wait_for_function(f"() => {LIGHT}.ready || {LIGHT}.error")
    return page


def card(secret=False):
    """Green stripes near a green wall, as a strip that is quick to inpaint. Its mask hides the
    right half."""
    colours, depth = np.zeros((60, 240, 3), np.uint8), np.zeros((60, 240), np.float32)
    colours[..., 1] = np.random.default_rng(0).integers(60, 255, (60, 240))
    depth[10:50, 30:50], depth[20:40, 50:90] = 1, 0.5
    if secret:
        colours[15:45, 180:220], depth[15:45, 180:220] = 255, 0.4
    Image.fromarray(colours).save("card.png")
    np.save("depth.npy", depth)
    Image.fromarray(np.tile(np.arange(240) < 120, (60, 1))).save("mask.png")
    return f"source = 'card.png'\ndepth = 'depth.npy'\ninvert_depth = false\n{STYLE}"


def highlights():
    light = 4 * (pixels_of(PHOTO)[200:320, :, :3] / 255).astype(np.float32) ** 2
    OpenEXR.File({}, {"RGB": light}).write("bright.exr")
    return f"source = 'bright.exr'\n{STYLE}"


SHOTS = {
    "orbit": lambda: f"{BIKE}\n{STYLE}\ncamera.move = 'orbit'\nrelief = 1.3",
    "lens and lamps": lambda: (
        f"{card()}\nlook.lights = [{{}}, {{}}]\nlook.vignette = 0.8\nlook.tint = '#acf'\n"
        "camera = { move = 'crane', aperture = { from = 0, to = 0.4 }, focus = 'far', roll = 9 }"
    ),
    "cut-out": lambda: f"{card()}\nmask = 'mask.png'\ncamera.move = 'orbit'",
    "highlights": lambda: f"{highlights()}\nlook.exposure = -2\ncamera.move = 'dolly'",
}


@pytest.mark.parametrize("shot", SHOTS.values(), ids=SHOTS)
def test_the_page_has_the_films_pixels_and_no_points(cli, site, tab, shot):
    exported(cli, shot(), "background = '#246'\nloop = true")
    files = {file.name: file.stat().st_size for file in Path("site").iterdir()}
    assert files.keys() == LAYERS | {"index.html", "light.js", "poster.jpg", "scene.json"}
    assert sum(files.values()) < 1_300_000
    shown = held_at(opened(tab, f"{site}site/"), 1.4, points=0)
    film = lightstudio.load("film.toml")
    assert psnr(shown, film.frame(12)) > 37 > psnr(shown, film.frame(8))


def test_no_background_shows_inside_a_steady_border_however_it_leans(cli, site, tab):
    shot = f"{card()}\nfit = 'contain'\nscale = 0.9\ncamera.move = 'orbit'"
    exported(cli, shot, "background = '#f00'")
    page, views = opened(tab, f"{site}site/", (320, 320)), []
    page.evaluate(f"{LIGHT}.lean = 2")
    for x in 0, 319:
        page.mouse.move(x, x)
        page.evaluate(f"{LIGHT}.currentTime = 0; {LIGHT}.paused = false")
        page.wait_for_function(f"() => {LIGHT}.currentTime > 0.5")
        views += [held_at(page, seconds, points=0) for seconds in (0, 0.97)]
    picture = np.zeros((320, 320), bool)
    picture[122:198, 6:314] = True  # the page enlarges it until only a margin is left
    for view in views:
        assert np.array_equal(view[..., 0] < 128, picture)
        assert view[123:197, 7:313, 0].max() < 64
    assert psnr(views[0][picture], views[2][picture]) < 25


def test_the_poster_stands_in_until_the_photo_can_be_drawn(cli, tab):
    exported(cli, card(), "background = '#fff'")
    go_on = threading.Event()

    class Stalling(PlainFiles):
        def copyfile(self, source, output):
            if "depth.bin" in self.path:
                go_on.wait(30)
            super().copyfile(source, output)

    with static_site(".", Stalling) as site:
        page = tab(*SIZE)
        page.add_init_script(HOLD_LONG_TIMERS)
        with page.expect_request("**/depth.bin?*"):
            page.goto(f"{site}site/")
        assert held_at(page, 0.5, points=0).min() > 250
        page.evaluate("timePasses()")
        page.wait_for_selector("light-studio img")
        assert not page.evaluate(f"{LIGHT}.ready")
        go_on.set()
        page.wait_for_function(f"() => {LIGHT}.ready")
        before = held_at(page, 0.5, points=0)
        assert psnr(before, lightstudio.load("film.toml").frame(15)) > 37

        gl = f"{LIGHT}.shadowRoot.querySelector('canvas').getContext('webgl2')"
        page.evaluate(f"window.gpu = {gl}.getExtension('WEBGL_lose_context'); gpu.loseContext()")
        page.wait_for_selector("light-studio img")
        page.evaluate("gpu.restoreContext()")
        page.wait_for_selector("light-studio canvas")
        assert np.array_equal(held_at(page, 0.5, points=0), before)

        for name in "photo.webp", "depth.bin":
            shutil.copytree("site", name)
            Path(name, name).write_text("<h1>Not found</h1>")
            page = opened(tab, f"{site}{name}/")
            page.wait_for_selector("light-studio img")
            assert f"{name}/{name}" in page.evaluate(f"{LIGHT}.error.message")


def test_what_a_mask_hides_is_not_published(cli):
    for folder in "plain", "secret":
        exported(cli, f"{card(folder == 'secret')}\nmask = 'mask.png'", folder=folder)
    for name in LAYERS:
        assert Path("plain", name).read_bytes() == Path("secret", name).read_bytes(), name


def test_a_photo_and_points_replace_one_anothers_files(cli, site, tab):
    zipfile.ZipFile(STORED).extractall()
    exported(cli, card(), folder="photo")
    common = {"index.html", "light.js", "poster.jpg", "scene.json"}
    assert {file.name for file in Path("photo").iterdir()} == common | LAYERS

    shutil.copytree("photo", "mixed")
    shutil.copy("light/light.js", "mixed")
    page = opened(tab, f"{site}mixed/")
    page.wait_for_function(f"() => {LIGHT}.shadowRoot.querySelector('img').naturalWidth")
    assert "newer light.js" in page.evaluate(f"{LIGHT}.error.message")
    assert np.abs(screenshot(page) - pixels_of("photo/poster.jpg")).mean() < 1

    exported(cli, "text = 'A'\nduration = 1", folder="photo", points=999)
    assert {file.name for file in Path("photo").iterdir()} == common | {"points.bin"}
    assert json.loads(Path("photo/scene.json").read_text())["lightstudio"] == 1


@pytest.mark.parametrize("style", ["light", "photo"])
def test_a_stored_export_of_format_1_plays_as_in_its_own_player(site, tab, style):
    zipfile.ZipFile(STORED).extractall()
    shutil.copytree(style, "upgraded")
    Path("upgraded/light.js").write_text(player_script(), "utf-8")
    views = []
    for folder in style, "upgraded":
        page = tab(*SIZE)
        page.goto(f"{site}{folder}/", wait_until="networkidle")
        views.append(held_at(page, 0.6, points=2000))
        assert page.locator("text").all_text_contents() == ["Stored"]
        assert page.locator("image, [part=sound]:not([hidden])").count() == 2
    assert views[0].std() > 20
    # The first player frayed a picture's faint rim, which today's leaves in place.
    assert np.abs(views[0] - views[1])[45:135, 110:210].mean() < 1.5
