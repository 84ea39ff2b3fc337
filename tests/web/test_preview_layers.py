"""Layers, logos and ink in the preview: its server, and then its page in Chromium."""

import io
import json
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from support.artwork import CRIMSON, LOGO, save_svg
from support.browsers import (
    MARKUP,
    copied,
    frame_of,
    get,
    number_of,
    picture,
    previewing,
    save,
    state_of,
)
from support.helpers import noise_picture, pixels_of, small_score, write_score

import lightstudio
from lightstudio.render.renderer import Renderer
from lightstudio.sources.picture import PictureSource

pytestmark = pytest.mark.usefixtures("kept_traces")
HEAD = '[film]\nsize = "160x90"\nfps = 10\n'
SHOT = '[[shot]]\nsource = "noise.png"\npoints = 2000\nduration = 20\n'
BARS = """() => [...document.querySelectorAll(".layer")].map((bar) => ({
  ...bar.getBoundingClientRect().toJSON(),
  number: Number(bar.title.match(/Layer (\\d+)/)[1]),
  named: bar.querySelector("span").checkVisibility(),
})).sort((a, b) => a.number - b.number)"""


@pytest.fixture(autouse=True)
def _files(_own_folder):
    save_svg(), noise_picture()


def layer(more="", source="logo.svg"):
    return f'[[layer]]\nsource = "{source}"\npoints = 1100\n{more}\n'


def facts_of(server, query="number=3"):
    state_of(server)
    response = get(server, f"/frame?{query}")
    return json.loads(response.getheader("Lightstudio-Frame") or response.body)


@pytest.mark.parametrize("number", [2, 9], ids=["in flight", "settled"])
def test_a_saved_logo_is_drawn_again(device, number):
    score = small_score("shutter = 180", layer('transition = "gather"'))
    with previewing(device) as server:
        before = frame_of(server, number)
        assert np.array_equal(before, lightstudio.load(score).frame(number))
        save_svg(LOGO.replace("#ce1e5b", "#0f0"))
        assert np.array_equal(frame_of(server, number), lightstudio.load(score).frame(number))
        assert not np.array_equal(frame_of(server, number), before)


def test_a_layers_bad_file_is_reported_at_its_line_until_it_is_mended(cpu):
    small_score(shot=layer() + layer("order = -1\nat = 0.5", "other.svg"))
    Path("other.svg").write_text("<svg><path")
    with previewing(cpu) as server:
        assert facts_of(server)["mistakes"] == []
        [mistake] = facts_of(server, "number=7")["mistakes"]
        assert (mistake["line"], mistake["excerpt"]) == (14, 'source = "other.svg"\n')
        assert "other.svg: the SVG is damaged" in mistake["message"]
        save_svg(name="other.svg")
        assert facts_of(server, "number=7")["mistakes"] == []


def test_a_layer_that_never_shows_is_reported_even_while_the_camera_is_held(cpu):
    small_score(shot=layer() + layer("camera.shift = [9, 0]"))
    with previewing(cpu) as server:
        facts = facts_of(server)
        held = facts_of(server, f"number=3&camera={quote(json.dumps(facts['camera']))}")
    [mistake] = facts["mistakes"]
    assert (mistake["line"], "would never show" in mistake["message"]) == (13, True)
    assert held["mistakes"] == [mistake]


def test_a_layers_note_has_its_line_and_goes_with_its_cause(cpu):
    save_svg('<text y="70" font-size="60" fill="#fff">Aa</text>')
    small_score(shot=layer() + layer("scale = 0.5"))
    with previewing(cpu) as server:
        frame_of(server)
        [note] = state_of(server)["notes"]
        assert (note["line"], "convert the text to outlines" in note["message"]) == (10, True)
        save_svg()
        frame_of(server)
        assert state_of(server)["notes"] == []


def test_scrubbing_drops_the_motion_blur_of_every_layer(cpu, monkeypatch):
    moving = 'camera.move = "orbit"\n'
    small_score("shutter = 360", layer(moving) + layer(f"{moving}order = -1"))
    drawn, real = [], Renderer.rgb
    monkeypatch.setattr(Renderer, "rgb", lambda own, one: drawn.append(one) or real(own, one))
    with previewing(cpu) as server:
        for query, blurred in ("number=5", True), ("number=5&height=27", False):
            facts_of(server, query)
            assert [bool(one.exposures) for one in drawn[-1].stack] == [blurred] * 3


def test_thumbnails_leave_the_layers_out_and_loaded(cpu, monkeypatch):
    shots = "".join(SHOT.replace("2000", f"{500 + n}").replace("= 20", "= 1") for n in range(10))
    layers = "".join(layer(source=noise_picture(f"{n}.png")) for n in range(13))
    loads, real = [], PictureSource.load
    monkeypatch.setattr(
        PictureSource, "load", lambda *given: loads.append(given[0]) or real(*given)
    )
    small_score(shot=shots)
    with previewing(cpu) as server:
        state_of(server)
        plain = get(server, "/frame?number=3&height=27").body
    small_score(shot=shots + layers)
    with previewing(cpu) as server:
        assert state_of(server)["film"]["thumbnails"]
        frame_of(server)
        bodies = [
            get(server, f"/frame?number={number}&height=27&thumbnail=1").body
            for number in range(3, 110, 10)
        ]
        frame_of(server)
    assert np.array_equal(pixels_of(io.BytesIO(bodies[0])), pixels_of(io.BytesIO(plain)))
    assert sum(source.path.stem.isdigit() for source in loads) == 13


@pytest.fixture
def opened(tab, cpu):
    with ExitStack() as stack:

        def open_preview(text=None, *size, **options):
            source = write_score(HEAD + text) if text else "logo.svg"
            overrides = {} if text else {"size": (160, 90)}
            server = stack.enter_context(previewing(cpu, source, **overrides))
            page = tab(*size, permissions=["clipboard-read", "clipboard-write"], **options)
            stack.callback(page.goto, "about:blank")
            page.goto(server.url)
            picture(page)
            return page

        yield open_preview


def test_a_bare_logo_opens_with_no_lane_for_layers(opened):
    page = opened()
    assert page.locator(".shot").all_text_contents() == ["logo.svg"]
    assert page.locator(".layers:visible").count() == 0
    page.click(".shot")
    assert (picture(page) == CRIMSON).all(axis=2).sum() > 300
    page.wait_for_selector(".shot canvas")


def test_a_bar_shows_its_layers_times_and_goes_to_it(opened):
    words = f"[[layer]]\ntext = {json.dumps(MARKUP)}\npoints = 1100\nat = 4\nduration = 10\n"
    ends = 'transition = { type = "gather", duration = 1 }\nexit = { type = "fade", duration = 3 }'
    page = opened(SHOT + words + ends)
    assert page.locator(".layer").all_text_contents() == [f'"{MARKUP}"']
    tip = page.get_attribute(".layer", "title").splitlines()
    assert tip[1:] == ["Layer 1, line 8, order 1", "gather, then fade"]
    strip = page.locator("#timeline").bounding_box()
    for name, times in {
        ".layer": (4, 14),
        ".ramp:not(.exit)": (4, 5),
        ".ramp.exit": (11, 14),
    }.items():
        box = page.locator(name).bounding_box()
        edges = np.array([box["x"], box["x"] + box["width"]]) - strip["x"]
        assert 20 * edges / strip["width"] == pytest.approx(times, abs=0.03)

    assert page.locator(".layer.current").count() == 0
    page.mouse.move(x := box["x"] + 20, y := box["y"] + 8)
    page.mouse.down()
    page.mouse.move(x + 2, y)
    assert number_of(page) == 80
    assert page.locator(".layer.current").count() == 1
    assert np.array_equal(picture(page), lightstudio.load("film.toml").frame(80))
    page.mouse.move(strip["x"] + 0.9 * strip["width"], y)
    page.mouse.up()
    assert number_of(page) == 180

    picture(page)
    save(page, HEAD + SHOT)
    assert page.locator(".layer, .layers:visible").count() == 0


@pytest.mark.parametrize("size", [(1280, 800), (375, 667)])
def test_eight_layers_lie_in_their_order_with_their_names(opened, size):
    orders = [2, -1, 1, 0, -3, 1, -1, 7]
    layers = (layer(f"order = {order}\nat = {1 + n}") for n, order in enumerate(orders))
    page = opened(SHOT + "".join(layers), *size, has_touch=True)
    bars, shots = page.evaluate(BARS), page.locator("#shots").bounding_box()
    downwards = sorted([*bars, shots | {"number": "shots"}], key=lambda box: box["y"])
    assert [box["number"] for box in downwards] == [8, 1, 6, 3, 4, "shots", 7, 2, 5]
    assert all(bar["named"] for bar in bars)
    page.touchscreen.tap(bars[4]["x"] + 9, bars[4]["y"] + 6)
    assert number_of(page) == 125


@pytest.mark.parametrize("size", [(1280, 800), (375, 667)])
@pytest.mark.parametrize("duration", [0.2, 1.2], ids=["a chain", "a crowd"])
def test_hundreds_of_layers_stay_apart_and_leave_the_picture_its_room(opened, size, duration):
    layers = (layer(f"at = {(10 + n * 3 // 5) / 10}\nduration = {duration}") for n in range(300))
    page = opened(SHOT + "".join(layers), *size)
    bars, lane = page.evaluate(BARS), page.locator("#over").bounding_box()
    assert len(bars) == 300
    assert all(bar["width"] >= 1 and bar["height"] >= 4 for bar in bars)
    assert all(lane["y"] <= bar["y"] < lane["y"] + lane["height"] for bar in bars)
    for a, b in combinations(bars, 2):
        assert a["right"] <= b["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    assert lane["height"] < size[1] / 5
    scroll = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
    assert page.evaluate(scroll) == list(size)


@pytest.mark.parametrize("film", ["", 'background = "#ffffff"\n'], ids=["light", "ink"])
def test_a_logos_camera_is_moved_focused_and_copied_under_a_layer(opened, film):
    save_svg('<circle cx="100" cy="50" r="40" fill="#ce1e5b"/>')
    shot = f'{film}[[shot]]\nsource = "logo.svg"\npoints = 4000\n'
    corner = layer('scale = 0.2\nposition = "top-left"\ncolor = "#0080ff"')
    page = opened(shot + corner)
    before = picture(page)
    page.keyboard.press("d")
    page.keyboard.press("+")
    picture(page)
    page.keyboard.press("f")
    page.wait_for_function("() => toml.textContent.includes('focus')")
    shown, text = picture(page), copied(page)
    assert not np.array_equal(shown, before)
    assert (before[:20, :20] == (0, 128, 255)).all(axis=2).any()
    assert np.array_equal(shown[:20, :20], before[:20, :20])
    pasted = write_score(f"{HEAD}{shot}{text}\n{corner}", "pasted.toml")
    assert np.array_equal(shown, lightstudio.load(pasted).frame(0))
