"""What a page's script can ask of the exported element, and what it shows when loading fails."""

import json
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from support.browsers import (
    HOLD_LONG_TIMERS,
    LIGHT,
    MARKUP,
    PlainFiles,
    exported,
    frames_pass,
    held_at,
    screenshot,
    static_site,
)
from support.helpers import BIKE, SAMPLES, pixels_of, small_score

from lightstudio.loading import load_timeline
from lightstudio.render.renderer import Renderer
from lightstudio.web.export.clip import chosen_shot
from lightstudio.web.export.page import PageText
from lightstudio.web.export.site import write_site

pytestmark = pytest.mark.usefixtures("kept_traces")
MIDI = f"[music]\nmidi = {json.dumps(str(SAMPLES / 'prelude.mid'))}"
WORDS = "text = 'Light'\nduration = {}"
ELEMENT = "<light-studio src=site/></light-studio>"
WATCH = """
window.events = [];
for (const kind of ["ready", "error"]) {
  const note = ({ target }) => target.localName == "light-studio" && events.push(kind);
  addEventListener(kind, note, true);
}
window.voices = new Set();
const { start, stop } = AudioBufferSourceNode.prototype;
Object.assign(AudioBufferSourceNode.prototype, {
  start(...given) { voices.add(this), start.apply(this, given) },
  stop() { voices.delete(this), stop.call(this) },
});
window.heard = () => [...voices].map((voice) => Math.round(voice.buffer.duration));
// As in Safari, sound may begin only while a click is being handled.
AudioContext = class extends AudioContext {
  constructor(options) {
    if (window.event?.type != "click") throw new Error("sound was started outside a click");
    super(options);
  }
};
"""


@pytest.fixture
def open_with(tab):
    with ExitStack() as stack:

        def open_page(body=ELEMENT, handler=PlainFiles, **options):
            head = "<!doctype html><link rel=icon href=data:,><body style='margin: 0'>"
            Path("page.html").write_text(f"{head}<script src=site/light.js></script>{body}")
            page = tab(320, 240, **options)
            page.add_init_script(HOLD_LONG_TIMERS + WATCH)
            page.goto(f"{stack.enter_context(static_site('.', handler))}page.html")
            return page

        yield open_page


def assert_shows_the_poster(page):
    page.wait_for_selector("light-studio img")
    page.wait_for_function(f"() => {LIGHT}.shadowRoot.querySelector('img').naturalWidth")
    assert np.abs(screenshot(page)[:180] - pixels_of("site/poster.jpg")).mean() < 1
    assert page.evaluate(f"{LIGHT}.points") == 0


def click(page, script):
    page.evaluate(f"() => {{ document.documentElement.onclick = () => {{ {script} }} }}")
    page.mouse.click(5, 5)


def forgive(page, text):
    page.errors[:] = [error for error in page.errors if text not in error]


@pytest.mark.parametrize(
    ("name", "sent"),
    [("scene.json", 0), ("points.bin", 0), ("points.bin", 90), ("points.bin", 4500)],
)
def test_the_poster_shows_while_a_file_hangs_and_the_light_when_it_comes(
    cli, open_with, name, sent
):
    exported(cli, BIKE, points=2000)
    asked, go_on = threading.Event(), threading.Event()

    class Hanging(PlainFiles):
        def copyfile(self, source, output):
            if name in self.path:
                output.write(source.read(sent))
                asked.set()
                go_on.wait(60)
            super().copyfile(source, output)

    page = open_with(handler=Hanging)
    assert asked.wait(30)
    held_at(page, 0, points=500 if sent == 4500 else 0)
    assert page.is_hidden("light-studio img")
    page.evaluate("timePasses()")
    assert_shows_the_poster(page)
    go_on.set()
    held_at(page, 0, points=2000)
    page.evaluate("timePasses()")
    assert page.is_hidden("light-studio img")
    assert page.evaluate("events") == ["ready"]


DAMAGE = {
    "a page": lambda data: b"<!doctype html>" + b"<p>Welcome</p>" * 600,
    "a page of the same length": lambda data: b"<!doctype html>".ljust(len(data)),
    "90 bytes": lambda data: data[:90],
    "empty": lambda data: b"",
    "new line ends": lambda data: data[:99] + data[99:].replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_wrong_points_give_the_poster_and_an_error(cli, open_with, damage):
    exported(cli, BIKE, points=2000)
    points = Path("site/points.bin")
    points.write_bytes(DAMAGE[damage](points.read_bytes()))
    page = open_with()
    assert_shows_the_poster(page)
    assert "points.bin" in page.evaluate(f"{LIGHT}.error.message")
    assert page.evaluate("events.slice(-1)" if damage == "new line ends" else "events") == ["error"]


@pytest.mark.parametrize("points", [10, 5000, 30_500])
def test_a_broken_download_is_drawn_only_if_it_is_sharp(cli, open_with, points):
    exported(cli, BIKE, points=31_000)
    drawn = threading.Event()

    class Breaking(PlainFiles):
        def copyfile(self, source, output):
            output.write(source.read(9 * points if "points.bin" in self.path else -1))
            if "points.bin" in self.path:
                drawn.wait(60)

    page = open_with(handler=Breaking)
    held_at(page, 0, points if points > 10 else 0)
    with page.expect_event("requestfailed"):
        drawn.set()
    if points > 30_000:
        page.evaluate("timePasses()")
        held_at(page, 1, points)
        assert page.evaluate("events") == ["ready"]
    else:
        assert_shows_the_poster(page)
        assert page.evaluate("events.at(-1)") == "error"
    forgive(page, "ERR_CONTENT_LENGTH_MISMATCH")


def test_a_scene_without_the_later_keys_still_plays(cli, open_with):
    exported(cli, WORDS.format(1), points=500)
    scene = json.loads(Path("site/scene.json").read_text())
    del scene["opening"], scene["logos"], scene["posterEdge"], scene["tracks"]["inkStops"]
    Path("site/scene.json").write_text(json.dumps(scene))
    assert held_at(open_with(), 0, points=500).max() > 100


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_each_scene_says_once_that_it_is_ready_or_has_failed(cli, open_with, motion):
    exported(cli, WORDS.format(2), points=500)
    page = open_with(reduced_motion=motion)
    state = f"[events.join(), {LIGHT}.ready, {LIGHT}.error?.message.slice(-10) ?? null]"
    page.wait_for_function("() => events.length")
    frames_pass(page, 4)
    assert page.evaluate(state) == ["ready", True, None]
    assert page.evaluate(f"{LIGHT}.duration") == 2
    page.evaluate(f"{LIGHT}.src = 'absent/'")
    page.wait_for_function("() => events.length > 1")
    assert page.evaluate(state) == ["ready,error", False, "status 404"]
    page.evaluate(f"{LIGHT}.src = 'site/'")
    page.wait_for_function("() => events.length > 2")
    assert page.evaluate(state) == ["ready,error,ready", True, None]
    forgive(page, "404")


NEW = "const one = document.createElement('light-studio'); one.setAttribute('src', 'long/');"
UNMUTINGS = {
    "added": f"{NEW} document.body.prepend(one); one.muted = false",
    "before it is added": f"{NEW} one.muted = false; document.body.prepend(one)",
    "a new src": f"{LIGHT}.setAttribute('src', 'long/'); {LIGHT}.muted = false",
    "before a new src": f"{LIGHT}.muted = false; {LIGHT}.setAttribute('src', 'long/')",
}


@pytest.mark.parametrize("script", UNMUTINGS.values(), ids=UNMUTINGS)
def test_sound_that_is_asked_for_in_a_click_comes_when_the_scene_has_loaded(cli, open_with, script):
    exported(cli, WORDS.format(1), MIDI, points=500)
    exported(cli, WORDS.format(3), MIDI, "long", points=500)
    page = open_with()
    page.wait_for_function(f"() => {LIGHT}.points")
    click(page, script)
    page.wait_for_function("() => heard() == '3'")
    assert page.evaluate(f"{LIGHT}.muted") is False
    assert page.locator("[part=sound]").first.get_attribute("aria-pressed") == "true"
    page.evaluate(f"{LIGHT}.remove()")
    assert page.evaluate("heard()") == []


def test_sound_stays_on_for_the_next_scene_that_has_any(cli, open_with):
    for folder, seconds, music in ("site", 1, MIDI), ("long", 3, MIDI), ("silent", 2, ""):
        exported(cli, WORDS.format(seconds), music, folder, points=500)
    page = open_with()
    click(page, f"{LIGHT}.muted = false")
    page.wait_for_function("() => heard() == '1'")
    page.evaluate(f"{LIGHT}.src = 'long/'")
    page.wait_for_function("() => heard() == '3'")
    page.evaluate(f"{LIGHT}.src = 'silent/'")
    page.wait_for_function(f"() => {LIGHT}.duration == 2")
    assert page.evaluate(f"[heard(), {LIGHT}.muted]") == [[], True]


def test_a_new_src_starts_again_and_a_move_in_the_page_does_not(cli, open_with):
    exported(cli, WORDS.format(2), points=500)
    exported(cli, WORDS.format(3), folder="long", points=500)
    page = open_with()

    def time_after(script, duration):
        page.evaluate(script)
        page.wait_for_function(f"() => {LIGHT}.points && {LIGHT}.duration == {duration}")
        return page.evaluate(f"{LIGHT}.currentTime")

    held_at(page, 1.5, points=500)
    assert time_after(f"{LIGHT}.setAttribute('src', 'long/')", 3) == 0
    assert time_after(f"{LIGHT}.setAttribute('src', 'site/'); {LIGHT}.currentTime = 1", 2) == 1
    page.evaluate(f"{LIGHT}.paused = false")
    page.wait_for_function(f"() => {LIGHT}.currentTime > 1.1")
    reached = time_after(f"{LIGHT}.paused = true", 2)
    assert time_after(f"document.body.prepend({LIGHT})", 2) == reached


def test_src_is_a_property_and_without_one_only_the_children_show(cli, open_with):
    exported(cli, f"{WORDS.format(2)}\n[[text]]\ntext = 'Title'", MIDI, points=500)
    page = open_with("<light-studio><b>Own</b></light-studio>")
    for emptying in f"{LIGHT}.removeAttribute('src')", f"{LIGHT}.src = ''":
        page.evaluate(f"Object.assign({LIGHT}, {{ src: 'site/', alt: 'Mine', lean: 0 }})")
        page.wait_for_selector("light-studio text")
        attributes = [page.get_attribute("light-studio", name) for name in ("src", "alt", "lean")]
        assert attributes == ["site/", "Mine", "0"]
        page.evaluate(emptying)
        assert page.locator("light-studio :is(text, canvas, img, button):visible").count() == 0
        assert page.evaluate(f"[{LIGHT}.src, {LIGHT}.points, {LIGHT}.ready]") == ["", 0, False]
        assert page.is_visible("b")


def test_the_title_and_the_label_come_from_the_film_or_its_author(cpu, tab):
    page, clip = tab(96, 54), chosen_shot(load_timeline(small_score()), None, None)
    with static_site(".") as address:
        for wording, title, label in [
            (PageText(), "A picture in points of light", "A picture in points of light"),
            (PageText(alt="Confetti"), "Confetti", "Confetti"),
            (PageText(MARKUP, f'"{MARKUP}'), MARKUP, f'"{MARKUP}'),
        ]:
            write_site(clip, Renderer(cpu), Path(f"site{len(title)}"), wording)
            page.goto(f"{address}site{len(title)}/")
            page.get_by_role("img", name=label, exact=True).wait_for()
            assert page.title() == title
