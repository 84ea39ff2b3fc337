"""The preview's page, in Chromium."""

import json
import time
from pathlib import Path

import numpy as np
import pytest
import tomli
from support.browsers import MARKUP, copied, number_of, picture, previewing, save
from support.helpers import BIKE, SAMPLES, small_score, write_score

import lightstudio
from lightstudio.render.renderer import Renderer

pytestmark = pytest.mark.usefixtures("kept_traces")
FILM = f"""
[film]
size = "320x180"
fps = 10
[music]
midi = {json.dumps(str(SAMPLES / "prelude.mid"))}
[markers]
chorus = 1.5
[[shot]]
{BIKE}
points = 8000
duration = 3
[[shot]]
text = "Encore"
points = 2000
duration = 27
transition = "morph"
[[text]]
text = "A title"
"""


@pytest.fixture
def opened(tab, cpu):
    """Starts a preview of film.toml, and gives its page."""
    with previewing(cpu, write_score(FILM)) as server:
        pages = []

        def open_preview(*size, **options):
            pages.append(page := tab(*size, **options))
            page.goto(server.url)
            picture(page)
            return page

        yield open_preview
        for page in pages:
            page.goto("about:blank")


def test_the_timeline_shows_the_film_and_every_way_to_a_frame_gives_its_still(opened):
    page, film = opened(), lightstudio.load("film.toml")
    lanes = {".shot": ["motorcycle.png", '"Encore"'], ".passage": ["morph"], ".marker": ["chorus"]}
    for kind, names in (lanes | {".title": ["A title"]}).items():
        assert page.locator(kind).all_text_contents() == names
    strip, morph = (page.locator(name).bounding_box() for name in ("#timeline", ".passage"))
    assert (morph["x"] - strip["x"]) / strip["width"] == pytest.approx(0.1, abs=0.002)
    page.wait_for_function(
        "() => waveform.getContext('2d').getImageData(0, 0, 99, 99).data.some(Boolean)"
    )
    page.wait_for_function("() => document.querySelectorAll('.shot canvas').length == 2")

    keys = {"ArrowRight": 1, "Shift+ArrowRight": 11, "ArrowDown": 15, "ArrowLeft": 14, "End": 299}
    for key, number in (keys | {"ArrowUp": 30, "Home": 0}).items():
        page.keyboard.press(key)
        assert number_of(page) == number
        assert np.array_equal(picture(page), film.frame(number))
    page.mouse.move(strip["x"] + 0.5 * strip["width"], strip["y"] + 8)
    page.mouse.down()
    page.mouse.move(strip["x"] + 0.13 * strip["width"], strip["y"] - 99, steps=4)
    page.mouse.up()
    assert np.array_equal(picture(page), film.frame(39))
    page.wait_for_url("**/#39f")
    page.reload()
    assert np.array_equal(picture(page), film.frame(39))


def test_the_timeline_zooms_about_the_pointer_and_keeps_the_playhead_in_view(opened):
    page = opened()
    whole = page.locator("#timeline").bounding_box()
    page.mouse.move(x := whole["x"] + whole["width"] / 2, y := whole["y"] + 8)
    page.mouse.wheel(0, -600)
    page.wait_for_function(f"() => timeline.clientWidth > {3.9 * whole['width']}")
    page.mouse.click(x + whole["width"] / 5, y)
    assert number_of(page) == 165
    page.keyboard.press("End")
    assert 0 < page.locator("#playhead").bounding_box()["x"] < 1280
    assert page.text_content("#frame") == "frame 299 · shot 2"
    for _ in range(3):
        page.keyboard.press("Shift+Z")
    assert page.locator("#timeline").bounding_box() == whole


def test_playback_follows_the_sound_and_drops_what_it_must(opened, monkeypatch):
    drawn, real = [], Renderer.rgb

    def slowly(renderer, frame):
        drawn.append(frame.size[1])
        time.sleep(0.06)
        return real(renderer, frame)

    page = opened()
    page.add_init_script(
        "const Real = Audio; Audio = function () { return (window.heard = new Real()) }"
    )
    write_score(FILM.replace("320x180", "960x540").replace("fps = 10", "fps = 30"))
    page.reload()
    page.wait_for_function(
        "() => heard.readyState == 4 && document.querySelectorAll('.shot canvas')[1]"
    )
    monkeypatch.setattr(Renderer, "rgb", slowly)
    page.keyboard.press("Space")
    page.wait_for_function("() => heard.currentTime > 0.2")
    while len(drawn) < 12:
        page.wait_for_timeout(50)
    page.evaluate("heard.currentTime = 20")
    page.wait_for_function("() => timeline.ariaValueNow >= 600")
    gap = page.evaluate(
        """new Promise((done) => requestAnimationFrame(
          () => done(heard.currentTime - timeline.ariaValueNow / 30)))"""
    )
    page.keyboard.press("Space")
    assert abs(gap) < 0.2
    assert page.evaluate("heard.paused")
    assert drawn[11] < drawn[0] < 540
    assert np.array_equal(picture(page), lightstudio.load("film.toml").frame(number_of(page)))


def test_a_save_keeps_the_time_and_a_mistake_keeps_the_frame(opened):
    page = opened()
    page.keyboard.press("Shift+ArrowRight")
    picture(page)
    brighter = FILM.replace("fps = 10", "fps = 20\n[look]\nexposure = 1")
    save(page, brighter)
    good = lightstudio.load("film.toml").frame(20)
    assert np.array_equal(picture(page), good)

    write_score(brighter.replace("exposure", "expsure"))
    page.wait_for_selector("#mistakes")
    assert page.locator("#mistakes b, #mistakes pre").all_inner_texts() == [
        "Line 6",
        "expsure = 1\n",
    ]
    assert np.array_equal(picture(page), good)
    save(page, FILM)
    assert np.array_equal(picture(page), lightstudio.load("film.toml").frame(10))
    assert page.is_hidden("#mistakes")


def test_the_copied_camera_gives_the_view_that_was_shown(opened):
    page = opened(permissions=["clipboard-read", "clipboard-write"])
    box, before = page.locator("#picture").bounding_box(), copied(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 120, y + 40, steps=3)
    page.mouse.up()
    page.mouse.wheel(0, -100)
    picture(page)
    page.mouse.click(x, y - 0.44 * box["height"])
    page.wait_for_function("() => toml.textContent.includes('focus')")
    shown, text = picture(page), copied(page)
    old, new = (tomli.loads(one)["camera"] for one in (before, text))
    # The picture follows the hand, so the camera goes left and up. The shelves are far behind.
    assert new["position"][0] < old["position"][0] - 0.5
    assert new["position"][1] > old["position"][1] + 0.1
    assert new["focus"] > 2.6

    save(page, FILM + "[look]\nbloom = 0.25")
    assert np.array_equal(picture(page), shown)
    save(page, FILM.replace("duration = 3", f"duration = 3\n{text}"))
    assert np.array_equal(lightstudio.load("film.toml").frame(0), shown)
    assert np.array_equal(picture(page), shown)
    assert page.is_hidden("#reset")


def test_the_camera_works_from_the_keyboard_at_a_phones_width(opened):
    page = opened(360, 700, permissions=["clipboard-read", "clipboard-write"])
    start, seen = picture(page), set()
    for key in "a", "w", "Shift+D", "+", "]", "f":
        with page.expect_response("**/frame?*camera*"):
            page.keyboard.press(key)
        picture(page)
        seen.add(page.text_content("#toml"))
    assert len(seen) == 6
    page.keyboard.press("c")
    page.wait_for_function("() => toast.textContent.startsWith('Copied')")
    assert page.evaluate("navigator.clipboard.readText()") == page.text_content("#toml")
    for control in page.locator("body > :not(dialog) :is(button, input):visible").all():
        box = control.bounding_box()
        assert 0 <= box["x"] <= 360 - box["width"]
        assert 0 <= box["y"] <= 700 - box["height"]
    page.keyboard.press("r")
    assert np.array_equal(picture(page), start)
    page.keyboard.press("?")
    assert page.is_visible("dialog")


def test_a_scores_words_stay_text(tab, cpu):
    name, quoted = "<img src=x onerror=alert(1)>.toml", json.dumps(MARKUP)
    text = f"[markers]\n{quoted} = 0.5\n[[text]]\ntext = {quoted}\n[[shot]]\ntext = {quoted}"
    score = small_score(shot=f"{text}\npoints = 99", name=name)
    with previewing(cpu, score) as server:
        page = tab()
        page.goto(server.url)
        picture(page)
        Path(name).write_text(f"{score.read_text()}\n{quoted} = 1")
        page.wait_for_selector("#mistakes")
        assert page.title() == page.text_content("h1") == name
        for place in ".marker", ".title", ".shot >> nth=1", "#mistakes p":
            assert MARKUP in page.text_content(place)
        assert page.locator("img, script").count() == 2
        page.goto("about:blank")


def test_the_page_carries_on_when_the_preview_is_started_again(tab, cpu):
    page, score = tab(), small_score()
    with previewing(cpu) as server:
        page.goto(server.url)
        picture(page)
    page.wait_for_selector("#mistakes:has-text('has stopped')")
    small_score(shot="look.exposure = 1")
    with previewing(cpu, port=server.server_address[1]):
        page.wait_for_selector("#mistakes", state="hidden")
        assert np.array_equal(picture(page), lightstudio.load(score).frame(0))
        page.goto("about:blank")
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]
