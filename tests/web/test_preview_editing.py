"""What the preview's page keeps through saves, reloads and restarts, in Chromium."""

import json
import threading
from contextlib import ExitStack

import numpy as np
import pytest
import tomli
from support.browsers import copied, number_of, picture, previewing, save
from support.helpers import BLOSSOM, SAMPLES, noise_picture, save_picture, write_score

import lightstudio
from lightstudio import InputError
from lightstudio.render.renderer import Renderer

pytestmark = pytest.mark.usefixtures("kept_traces")
HEAD = '[film]\nsize = "96x54"\nfps = 10\n'
MIDI = f"[music]\nmidi = {json.dumps(str(SAMPLES / 'prelude.mid'))}\n"
COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}
THUMBNAILS = """() => [...document.querySelectorAll(".shot")].map((shot) => {
  const canvas = shot.querySelector("canvas");
  if (!canvas) return "none";
  const [red, green, blue] = canvas.getContext("2d").getImageData(48, 27, 1, 1).data;
  return red > Math.max(green, blue) ? "red" : green > blue ? "green" : "blue";
})"""


def shot(name="noise", more="", duration=1):
    return f'[[shot]]\nsource = "{name}.png"\npoints = 2000\nduration = {duration}\n{more}\n'


@pytest.fixture
def opened(tab, cpu):
    noise_picture()
    for name, colour in COLOURS.items():
        save_picture(f"{name}.png", np.full((24, 32, 3), colour, np.uint8))
    with ExitStack() as stack:

        def open_preview(text, *size, **options):
            server = stack.enter_context(previewing(cpu, write_score(HEAD + text)))
            page = tab(*size, permissions=["clipboard-read", "clipboard-write"], **options)
            stack.callback(page.goto, "about:blank")
            page.goto(server.url)
            picture(page)
            return page

        yield open_preview


@pytest.fixture
def renderer_free(monkeypatch):
    """Frames wait while this event is cleared."""
    free, real = threading.Event(), Renderer.rgb
    monkeypatch.setattr(Renderer, "rgb", lambda *given: free.wait(60) and real(*given))
    free.set()
    yield free
    free.set()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        picture(page)


def held_shots(page):
    """The text of each shot's held camera, or None."""
    found = []
    for key in ["Home"] + ["ArrowDown"] * (page.locator(".shot").count() - 1):
        press(page, key)
        found.append(page.text_content("#toml") if page.is_visible("#reset") else None)
    return found


def test_the_key_list_closes_in_every_way(opened):
    page = opened(shot())
    for close in (
        lambda: page.click("text=Close"),
        lambda: page.press("text=Close", "Enter"),
        lambda: page.keyboard.press("Escape"),
        lambda: page.mouse.click(2, 2),
    ):
        page.click("#help")
        page.click("dialog h2")
        assert page.is_visible("dialog")
        close()
        page.wait_for_selector("dialog", state="hidden")


@pytest.mark.parametrize("key", ["a", "r", "f", "End"])
def test_copy_gives_the_newest_camera_while_its_frame_is_pending(opened, renderer_free, key):
    page = opened(shot(more="camera.aperture = 0") + shot("red", "camera.fov = 70"))
    press(page, "w")
    before = page.text_content("#toml")
    renderer_free.clear()
    page.keyboard.press(key)
    page.keyboard.press("c")
    page.wait_for_function("() => toast.textContent.startsWith('Copied')")
    text = page.evaluate("navigator.clipboard.readText()")
    assert f"shot {1 + (key == 'End')}" in page.text_content("#toast")
    renderer_free.set()
    picture(page)
    assert before != text == page.text_content("#toml")


def test_a_held_camera_outlasts_a_reload_until_it_is_reset_or_written(opened):
    page = opened(shot() + shot("red"))
    press(page, "a", "]", "ArrowDown", "w", "+")
    shown, cameras = picture(page), held_shots(page)
    page.reload()
    assert np.array_equal(picture(page), shown)
    assert page.locator(".held").count() == 2
    assert held_shots(page) == cameras
    press(page, "r")
    page.reload()
    assert held_shots(page) == [cameras[0], None]

    address = page.url
    page.goto("about:blank")
    write_score(HEAD + shot("blue") + shot(more="camera.roll = 5") + shot("red"))
    page.goto(address)
    picture(page)
    assert held_shots(page) == [None] * 3


def test_a_held_camera_stays_with_its_shot(opened):
    red, blue, plain, longer = shot("red"), shot("blue"), shot(), shot(duration=2)
    page = opened(plain + plain)
    press(page, "a")
    text = copied(page)
    for shots, index in [
        ([red, plain, plain], 1),
        ([red, longer, plain], 1),
        ([plain, blue, red, longer], 3),
        ([shot(more="look.exposure = 1\nscale = 0.8"), plain], 0),
        ([shot(more=text), plain], None),
    ]:
        save(page, HEAD + "".join(shots))
        assert held_shots(page) == [text if one == index else None for one in range(len(shots))]


def test_a_captures_held_camera_outlasts_a_new_duration(opened):
    page = opened(f"[[shot]]\n{BLOSSOM}\nduration = 2")
    press(page, "a", "w")
    shown, text = picture(page), copied(page)
    save(page, f"{HEAD}[[shot]]\n{BLOSSOM}\nduration = 7")
    assert np.array_equal(picture(page), shown)
    assert tomli.loads(copied(page)) == tomli.loads(text)


def test_a_reload_during_playback_keeps_the_place_and_a_typed_frame_wins(opened):
    page = opened(shot(duration=600))
    page.wait_for_url("**/#0f")
    page.keyboard.press("Space")
    page.wait_for_function("() => timeline.ariaValueNow > 3")
    page.evaluate("addEventListener('pagehide', () => (sessionStorage.at = timeline.ariaValueNow))")
    page.reload()
    picture(page)
    left_at = int(page.evaluate("sessionStorage.at"))
    assert 3 < left_at <= number_of(page) < left_at + 50
    address = page.url.split("#")[0]
    page.goto("about:blank")
    page.goto(f"{address}#5000f")
    picture(page)
    assert number_of(page) == 5000


def test_sound_that_failed_while_the_preview_was_stopped_comes_back(tab, cpu):
    noise_picture()
    page, score = tab(), write_score(HEAD + MIDI + shot(duration=240))
    page.add_init_script("const Real = Audio; Audio = function () { return heard = new Real() }")
    with previewing(cpu, score) as server:
        page.goto(server.url)
        page.wait_for_function("() => heard.readyState == 4")
    page.wait_for_selector("#mistakes:has-text('has stopped')")
    # Chromium tries a lost stream for half a minute before it gives up, and a new one only once.
    page.evaluate("heard.src += '&anew'")
    page.wait_for_function("() => heard.error")
    page.keyboard.press("Shift+ArrowRight")
    with previewing(cpu, port=server.server_address[1]):
        page.wait_for_selector("#mistakes", state="hidden")
        page.evaluate("() => { heard.onplaying = () => (window.began ??= heard.currentTime) }")
        page.keyboard.press("Space")
        page.wait_for_function("() => !heard.error && !heard.paused && heard.currentTime > 1.2")
        assert page.evaluate("began") >= 1
        page.goto("about:blank")
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]


def test_thumbnails_follow_their_shots_through_a_save_during_playback(opened, renderer_free):
    def photos(*names):
        return "".join(shot(name, "look.style = 'photo'", 60) for name in names)

    page = opened(photos("red", "green"))
    page.wait_for_function(f"() => ({THUMBNAILS})() == 'red,green'")
    page.keyboard.press("Space")
    renderer_free.clear()
    write_score(HEAD + photos("blue", "green", "red"))
    page.wait_for_selector(".shot >> nth=2")
    assert page.evaluate(THUMBNAILS) == ["none", "green", "red"]
    renderer_free.set()
    page.wait_for_function(f"() => ({THUMBNAILS})() == 'blue,green,red'")
    assert page.get_attribute("#play", "aria-pressed") == "true"


def test_a_shot_that_can_never_show_is_a_mistake_and_its_camera_can_be_moved(opened):
    away = "camera = { position = [9, 0, 2], target = [9, 0, 0] }"
    page = opened(shot("red") + shot(more=away))
    press(page, "ArrowDown")
    assert page.inner_text("#mistakes b") == "Line 9"
    assert "the camera sees none of it" in page.inner_text("#mistakes p")
    press(page, "-")
    assert page.is_hidden("#mistakes")
    press(page, "r")
    assert page.is_visible("#mistakes")
    press(page, "Home")
    assert page.is_hidden("#mistakes")

    write_score(f'{HEAD}background = "#fff"\n[look]\nstyle = "light"\n{shot()}')
    page.wait_for_selector("#mistakes:has-text('white')")
    save(page, HEAD + shot())
    assert np.array_equal(picture(page), lightstudio.load("film.toml").frame(0))
    assert page.text_content("#status") == "Live"


def test_a_frame_that_the_renderer_refuses_is_a_mistake_and_can_be_reset(opened, monkeypatch):
    def refuse(*_):
        raise InputError("film.toml: this cannot be drawn")

    page = opened(shot())
    start = picture(page)
    with monkeypatch.context() as patch:
        patch.setattr(Renderer, "rgb", refuse)
        press(page, "a")
        assert "this cannot be drawn" in page.inner_text("#mistakes")
    page.click("#reset")
    assert np.array_equal(picture(page), start)
    assert page.is_hidden("#mistakes")


@pytest.mark.parametrize("width", [360, 1280])
def test_markers_never_cover_each_other(opened, width):
    times = {"verse": 10, "chorus": 10.2, "drop": 10.4, "twin": 10.4, "last but one": 59, "end": 60}
    spread = np.random.default_rng(width).uniform(20, 50, 12)
    times |= {f"a long name {index}": round(time) + index / 10 for index, time in enumerate(spread)}
    listed = "".join(f'"{name}" = {time:.1f}\n' for name, time in times.items())
    page = opened(f"[markers]\n{listed}{shot(duration=60)}", width, 800)
    heights = set()
    for _ in range(2):
        strip = page.locator("#timeline").bounding_box()
        boxes = [marker.bounding_box() for marker in page.locator(".marker").all()]
        for index, one in enumerate(boxes):
            assert -0.5 < one["x"] - strip["x"] < strip["width"] - one["width"] + 0.5
            for other in boxes[:index]:
                assert one["y"] != other["y"] or one["x"] >= other["x"] + other["width"]
        heights.add(strip["height"])
        page.keyboard.press("z")
    assert len(heights) == 1
    for name, number in ("verse", 100), ("chorus", 102), ("drop · twin", 104), ("end", 600):
        marker = page.get_by_title(name, exact=True)
        assert marker.evaluate("(one) => one.scrollWidth <= one.clientWidth")
        marker.click()
        assert number_of(page) == min(number, 599)


def test_two_fingers_zoom_and_slide_the_timeline_and_one_scrubs(opened):
    page = opened(shot(duration=60), 390, 800, has_touch=True)
    session, whole = page.context.new_cdp_session(page), page.locator("#timeline").bounding_box()

    def touch(*steps):
        """Each step has a place for each finger, in shares of the window."""
        for before, shares in zip([(), *steps], [*steps, ()], strict=True):
            kind = "Start" if len(shares) > len(before) else "Move" if shares else "End"
            points = [
                {"id": finger, "x": whole["x"] + share * whole["width"], "y": whole["y"] + 30}
                for finger, share in enumerate(shares)
            ]
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
            )
        return page.locator("#timeline").bounding_box()

    zoomed = touch([0.4], [0.4, 0.6], [0.3, 0.7], [0.1, 0.9])
    assert zoomed["width"] == pytest.approx(4 * whole["width"], rel=0.02)
    assert number_of(page) == 0
    touch([0.5])
    assert number_of(page) == pytest.approx(300, abs=3)
    touch([0.6], [0.6, 0.8], [0.2, 0.4])
    touch([0.1], [0.3], [0.5])
    assert number_of(page) == pytest.approx(360, abs=4)
    assert touch([0.1], [0.1, 0.9], [0.45, 0.55]) == whole
