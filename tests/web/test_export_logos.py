"""Logos and layers on an exported page, in Chromium."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.browsers import (
    LIGHT,
    MARKUP,
    frames_pass,
    held_at,
    logo_source,
    screenshot,
    softened,
    static_site,
)
from support.helpers import BIKE, COFFEE, pixels_of, psnr, write_score

import lightstudio

pytestmark = pytest.mark.usefixtures("kept_traces")
SIZE = 320, 180
CRIMSON = 206, 30, 91
WHITE = "background = '#fff'"
CORNER = "position = 'top-right'\nscale = 0.3"


@pytest.fixture
def export(cli):
    """Gives the notes."""

    def run(shot, film="", *options):
        text = f"[film]\nsize = '320x180'\n{film}\n[[shot]]\npoints = 8000\n{shot}"
        status, said = cli("export", write_score(text), "-o", "site", "--quiet", *options)
        assert status == 0
        return [line for line in said.splitlines() if line.startswith("note")]

    return run


@pytest.fixture
def visit(tab):
    with static_site(".") as site:

        def open_page(size=SIZE, **options):
            page = tab(*size, **options)
            page.goto(f"{site}site/", wait_until="networkidle")
            return page

        yield open_page


def scene():
    return json.loads(Path("site/scene.json").read_text())


def still_of(page):
    page.wait_for_function(f"() => {LIGHT}.ready")
    frames_pass(page)
    return screenshot(page)


def film_at(seconds):
    film = lightstudio.load("film.toml")
    return film.frame(film.frame_at(seconds))


def flat_picture(colour):
    Image.new("RGB", (64, 36), colour).save("flat.png")
    return "[[layer]]\nsource = 'flat.png'\nartwork = false\norder = -1\npoints = 20000"


@pytest.mark.parametrize(
    ("background", "style", "black"),
    [("#000", "light", 255), ("#fff", "ink", 0), ("#3a9", "photo", 0)],
)
def test_a_logo_is_points_in_its_colours_and_so_is_its_poster(
    export, visit, background, style, black
):
    [note] = export(logo_source(), f"background = '{background}'")
    assert "logo.svg stays points" in note
    assert scene()["style"] == style
    shown = held_at(visit(), 2.5)
    # The ink is 207 pixels wide, so these are the middles of its squares.
    assert shown[75:105, 76:106].mean(axis=(0, 1)) == pytest.approx(CRIMSON, abs=20)
    assert shown[75:105, 166:196].mean() == pytest.approx(black, abs=30)
    poster = softened(pixels_of("site/poster.jpg"))
    assert psnr(softened(shown), poster) > max(36, psnr(softened(shown), softened(film_at(2.5))))


def test_a_logo_that_never_settles_needs_no_note(export):
    assert export(f"{logo_source()}\nlook.style = 'light'", "background = '#3a9'") == []
    assert scene()["style"] == "light"


@pytest.mark.parametrize("position", ["center", "bottom-left"])
def test_a_logo_is_whole_with_a_margin_in_any_shape(export, visit, position):
    export(f"{logo_source()}\nposition = '{position}'\nlook.stars = 0", WHITE)
    live, calm = visit(), visit(reduced_motion="reduce")
    for width, height in (150, 400), (200, 200), (640, 90):
        for page in live, calm:
            page.set_viewport_size({"width": width, "height": height})
        shown = held_at(live, 2.5)
        rows, columns = np.nonzero(shown.min(axis=2) < 128)
        across, down = np.ptp(columns) + 1, np.ptp(rows) + 1
        assert across / down == pytest.approx(3, rel=0.05)
        assert max(across / width, down / height) > 0.6
        gaps = columns.min(), rows.min(), width - columns.max(), height - rows.max()
        assert min(gaps) > 0.12 * down
        assert psnr(softened(still_of(calm)), softened(shown)) > 33


def test_nothing_of_an_svg_but_its_pixels_is_published(export, visit):
    extra = "<title>secret</title><script>secret()</script><g id='secret' onload='secret()'/>"
    logo = logo_source(f"secret{MARKUP.replace('/', '')}.svg", extra)
    export(f"{logo}\n[[layer]]\n{logo}\n{CORNER}")
    for file in Path("site").iterdir():
        assert b"secret" not in file.name.encode() + file.read_bytes()
        assert b"alert" not in file.read_bytes()
    page = visit()
    assert (page.title(), page.locator("image").count()) == ("A logo", 1)


@pytest.mark.parametrize("film", ["", WHITE], ids=["light", "ink"])
def test_logo_layers_stand_as_in_the_film_and_over_the_poster(export, visit, film):
    later = "at = 3\nduration = 1\ncolor = '#0a4'\nscale = 0.6"
    faint = "position = 'top-left'\nscale = 0.3\nopacity = { from = 0.2, to = 0.6 }"
    layers = "".join(f"[[layer]]\n{logo_source()}\n{keys}\n" for keys in (CORNER, later, faint))
    assert export(f"{BIKE}\n{layers}\n[[text]]\ntext = 'On top'", film) == []
    page = visit()
    held_at(page, 3.5)
    page.wait_for_function("() => performance.getEntries().filter((e) => /logo-/.test(e.name))[1]")
    for seconds, count in (3.5, 3), (2.5, 2):
        shown = held_at(page, seconds)
        assert psnr(softened(shown), softened(film_at(seconds))) > 36
        assert page.locator("image").count() == count
    assert (shown[18:24, 255:260] == CRIMSON).all()
    assert psnr(softened(still_of(visit(reduced_motion="reduce"))), softened(shown)) > 36


def test_a_corner_logo_keeps_its_corner_and_leaves_the_layout_alone(export, visit):
    title = "[[text]]\ntext = 'Headline'\nposition = 'left'"
    shot, layouts = f"{BIKE}\nposition = 'right'\nscale = 0.6\n{title}", []
    for layer in "", f"[[layer]]\n{logo_source()}\nposition = 'top-right'\nscale = 0.2":
        export(f"{shot}\n{layer}")
        layouts.append([scene()[key] for key in ("subject", "titleBox", "titleSlack")])
    assert layouts[0] == layouts[1]
    for size in (200, 400), (600, 120):
        held_at(page := visit(size), 1)
        box = page.locator("image").bounding_box()
        margin = 0.06 * min(size)
        assert [size[0] - box["x"] - box["width"], box["y"]] == pytest.approx([margin] * 2, abs=1)
        assert box["width"] == pytest.approx(0.2 * 1.15 * min(size), abs=2)


def test_a_logo_over_a_tagline_stays_with_it(export, visit):
    tagline = "[[text]]\ntext = 'Tagline'\nposition = [0.87, 0.26]"
    export(f"{BIKE}\n[[layer]]\n{logo_source()}\n{CORNER}\n{tagline}")
    held_at(page := visit((200, 500)), 1)
    logo, words = (page.locator(tag).bounding_box() for tag in ("image", "text"))
    assert 0 < logo["x"] < 200 - logo["width"]
    assert -3 < words["y"] - logo["y"] - logo["height"] < logo["height"]


def test_a_logos_transitions_become_fades_unless_it_lasts_the_whole_shot(export):
    layer = f"[[layer]]\n{logo_source()}\ntransition = 'gather'\nexit = 'fade'\nopacity = 0.8"
    notes = export(f"{BIKE}\n{layer}\n{layer}\nat = 0.5\nduration = 4\nshadow = 1")
    assert ["without its transitions" in note for note in notes] == [True, False]
    assert "without its shadow and transitions" in notes[1]
    whole, part = (logo["tracks"]["opacity"] for logo in scene()["logos"])
    levels = np.ravel(part["values"])
    assert whole == [0.8]
    assert [levels[0], levels.max(), levels[-1]] == pytest.approx([0, 0.8, 0], abs=0.02)


def test_every_other_layer_that_meets_the_shot_is_named(export):
    left_out = {
        "text = 'Words'": "only its shot",
        COFFEE: "only its shot",
        f"{logo_source('behind.svg')}\norder = -1\n{CORNER}": "only over its shot",
        f"{logo_source('points.svg')}\nlook.settle = 0.5": "exact artwork",
        f"{logo_source('moves.svg')}\nscale = {{ from = 0.2, to = 1 }}": "stays in place",
        f"{logo_source('tilted.svg')}\ncamera.roll = 10": "upright",
    }
    layers = "".join(f"[[layer]]\npoints = 2000\n{layer}\n" for layer in left_out)
    others = "[[shot]]\ntext = 'B'\n[[layer]]\ntext = 'Later'\nat = 6"
    notes = export(f"{BIKE}\nduration = 5\n{layers}{others}", "", "--shot", 1)
    assert len(notes) == len(left_out)
    names = "Words", "coffee.png", "behind.svg", "points.svg", "moves.svg", "tilted.svg"
    for name, why in zip(names, left_out.values(), strict=True):
        [note] = [note for note in notes if name in note]
        assert note.startswith("note: film.toml:")
        assert why in note.split("is left out")[1]
    with_layers = Path("site/poster.jpg").read_bytes()
    export(f"{BIKE}\nduration = 5")
    assert Path("site/poster.jpg").read_bytes() == with_layers


@pytest.mark.parametrize(
    ("shot", "background", "behind", "expected"),
    [
        ("text = 'Light'", "#ffffff", "#203040", "#203040"),
        ("text = 'Light'", "#000000", "#908070", "#000000"),
        ("text = 'Ink'\nlook.style = 'ink'", "#000000", "#f0e0d0", "#f0e0d0"),
        ("source = 'logo.svg'", "#000000", "#f0e0d0", "#f0e0d0"),
        (
            f"{COFFEE}\nlook.style = 'photo'\nscale = 0.4\n[[text]]\ntext = 'A'\nposition = 'top'",
            "#ffffff",
            "#203040",
            "#203040",
        ),
    ],
    ids=["light on white", "light on black", "ink on black", "a black logo", "a white title"],
)
def test_what_needed_a_picture_behind_gets_its_colour(export, shot, background, behind, expected):
    logo_source()
    notes = export(f"{shot}\n{flat_picture(behind)}", f"background = '{background}'")
    assert scene()["background"] == expected
    assert any(f"background is {expected}" in note for note in notes) == (expected != background)
    poster = pixels_of("site/poster.jpg").astype(int)
    assert poster[0, 0] == pytest.approx(list(bytes.fromhex(expected[1:])), abs=3)
    assert np.abs(poster - poster[0, 0]).max() > 120
