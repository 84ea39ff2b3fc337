"""The exported page, in Chromium, from a server that does nothing but hand out files."""

import json
import threading
from functools import partial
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
    logo_source,
    screenshot,
    softened,
    static_site,
)
from support.helpers import (
    BIKE,
    BLOSSOM,
    COFFEE,
    SAMPLES,
    centre_of,
    pixels_of,
    psnr,
    write_midi,
)

import lightstudio

pytestmark = pytest.mark.usefixtures("kept_traces")
SIZE = 320, 180
MIDI = f"[music]\nmidi = {json.dumps(str(SAMPLES / 'prelude.mid'))}"
WHITE = "background = '#fff'"
COUNT_DRAWS = """
window.draws = 0;
const draw = WebGL2RenderingContext.prototype.drawArrays;
WebGL2RenderingContext.prototype.drawArrays = function (...given) {
  draws++;
  draw.apply(this, given);
};
"""


@pytest.fixture
def site():
    with static_site(".") as address:
        yield address


@pytest.fixture
def export(cli):
    return partial(exported, cli)


LOOKS = {
    "default": (BIKE, ""),
    "lens and lamps": (
        f"{BIKE}\nposition = 'left'\n"
        "camera = { move = 'handheld', aperture = { from = 0, to = 2 }, focus = 'far', roll = 9 }\n"
        "look = { bloom = 0.7, vignette = 0.8, tint = '#acf', lights = [{}, {}], stars = 3 }",
        "background = { from = '#124', to = '#402' }\nseed = 4000000000",
    ),
    "a loop in motion": (
        f"{COFFEE}\n"
        "look = { drift = 2, turbulence = 1.5, visible = 0.6, dust = 1, point_size = 9 }",
        "loop = true",
    ),
    "loose photo": (
        f"{BIKE}\nlook = {{ style = 'photo', exposure = -1, drift = 1 }}\ncamera.move = 'orbit'",
        "",
    ),
    "words": ("text = 'Encore'", ""),
    "capture": (f"{BLOSSOM}\nlook.style = 'light'\nduration = 2.5", ""),
    "music": (
        f"{BIKE}\nreact = [{{ to = 'notes' }}, {{ to = 'spectrum', drive = 'size' }}, "
        "{ to = 'bass', drive = 'scatter' }, { to = 'loudness' }]\nduration = 3",
        MIDI,
    ),
    "logo": ("source = 'logo.svg'\nlook.settle = 0\ncamera.move = 'orbit'", ""),
    "photo music": (
        f"{BIKE}\nreact = [{{ to = 'notes' }}, {{ to = 'bass', drive = 'scatter' }}]\n"
        "duration = 3\nlook.style = 'photo'",
        MIDI,
    ),
}
LOOKS |= {
    "ink": (BIKE, WHITE),
    "ink, lens and lamps": (
        LOOKS["lens and lamps"][0],
        "background = { from = '#fec', to = '#bdf' }",
    ),
    "ink words": ("text = 'Encore'\ncolor = '#b03'\nlook.turbulence = 1", "background = '#f6efe2'"),
    "ink logo": (LOOKS["logo"][0], WHITE),
    "ink capture": (f"{BLOSSOM}\nduration = 2.5\nlook.style = 'ink'", WHITE),
    "ink music": (LOOKS["music"][0], f"{WHITE}\n{MIDI}"),
}


@pytest.mark.parametrize(("shot", "film"), LOOKS.values(), ids=LOOKS)
def test_the_page_is_a_likeness_of_the_films_frame(export, site, tab, shot, film):
    logo_source()
    export(shot, film)
    page, is_ink = tab(*SIZE), json.loads(Path("site/scene.json").read_text())["style"] == "ink"
    page.goto(f"{site}site/", wait_until="networkidle" if MIDI in film else "load")
    shown, film = softened(held_at(page, 2)), lightstudio.load("film.toml")
    likeness = psnr(shown, softened(film.frame(60)))
    assert likeness > 36
    assert likeness > psnr(shown, softened(film.frame(45))) + 3
    assert shown.mean() == pytest.approx(film.frame(60).mean(), rel=0.02)
    if is_ink:
        paper = film.frame(60).max(axis=(0, 1)).mean()
        assert paper - shown.mean() == pytest.approx(paper - film.frame(60).mean(), rel=0.02)


@pytest.mark.parametrize("style", ["light", "ink", "photo"])
def test_many_points_deep_in_a_blur_keep_their_light(export, site, tab, style):
    shot = f"{BIKE}\nlook.style = '{style}'\ncamera = {{ aperture = 2, focus = 1 }}"
    shot += "\nlook.drift = 0.2" * (style == "photo")  # or else it has no points
    export(shot, WHITE * (style == "ink"), points=150_000)
    page = tab(*SIZE)
    page.goto(f"{site}site/")
    assert psnr(held_at(page, 2, 150_000), lightstudio.load("film.toml").frame(60)) > 33


def test_a_note_brightens_by_the_audio_clock(export, site, tab):
    write_midi("song.mid", ("", [(2.1, 60, 127)]))
    still = "camera.move = 'still'\nlook = { twinkle = 0, stars = 0, light.strength = 0 }"
    music = "fps = 4\n[music]\nmidi = 'song.mid'\nreact = { to = 'notes', decay = 4 }"
    export(f"{BIKE}\n{still}\nduration = 2", music, points=2000)
    page = tab(160, 90)
    # The frames' own clock crawls, so only the sound can bring the note on time.
    page.add_init_script("""
      const frame = requestAnimationFrame;
      const heard = () => {
        const { contextTime, performanceTime } = voice.node.context.getOutputTimestamp();
        return voice.origin + contextTime + (performance.now() - performanceTime) / 1000;
      };
      requestAnimationFrame = (call) => frame((now) => {
        window.began = window.voice && heard();
        call(now / 50);
      });
      const start = AudioBufferSourceNode.prototype.start;
      AudioBufferSourceNode.prototype.start = function (when, offset) {
        window.voice = { node: this, origin: offset - when };
        start.call(this, when, offset);
      };
      const draw = WebGL2RenderingContext.prototype.drawArrays;
      window.seen = [];
      WebGL2RenderingContext.prototype.drawArrays = function (kind, first, count) {
        if (kind == this.POINTS && window.voice) window.ended = heard();
        draw.call(this, kind, first, count);
        if (!(window.began > 0) || this.getParameter(this.FRAMEBUFFER_BINDING)) return;
        const { width, height } = this.canvas;
        const pixels = new Uint8Array(4 * width * height);
        this.readPixels(0, 0, width, height, this.RGBA, this.UNSIGNED_BYTE, pixels);
        const red = pixels.reduce((sum, level, at) => sum + (at % 4 ? 0 : level), 0);
        seen.push([began % 2, (began % 2) + ended - began, red / width / height]);
      };
    """)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"{site}site/", wait_until="networkidle")
    page.evaluate(f"{LIGHT}.setAttribute('lean', 0)")
    held_at(page, 0.5, points=2000)
    assert page.evaluate(f"{LIGHT}.muted && !window.voice")
    assert not any("sound" in url for url in requests)
    page.add_style_tag(content="light-studio::part(controls) { display: flex }")
    page.click("[part=sound]")
    # The note is at 1.05 s, and the film's next frame at 1.25 s.
    page.wait_for_function(
        "() => [[0.8, 1.02], [1.08, 1.24]].every("
        "([from, to]) => seen.some(([began, ended]) => began > from && ended < to))"
    )
    began, ended, levels = np.array(page.evaluate("seen")).T
    before, after = levels[(began > 0.5) & (ended < 1.02)], levels[(began > 1.08) & (ended < 1.5)]
    assert after.min() > before.max() + 1
    onset = page.evaluate("voice.node.buffer.getChannelData(0).findIndex((x) => x > 0.01)")
    assert onset / page.evaluate("voice.node.buffer.sampleRate") == pytest.approx(1.05, abs=0.01)


def test_the_whole_picture_shows_after_a_few_kilobytes_and_then_sharpens(export, tab):
    export(BIKE, points=40_000)
    go_on = threading.Event()

    class Stalling(PlainFiles):
        def copyfile(self, source, output):
            if "points.bin" in self.path:
                output.write(source.read(4000))
                go_on.wait(30)
            super().copyfile(source, output)

    with static_site(".", Stalling) as site:
        page = tab(*SIZE)
        page.add_init_script(HOLD_LONG_TIMERS)
        page.goto(f"{site}site/")
        first = held_at(page, 2, points=4000 // 9)
        go_on.set()
        last = held_at(page, 2, points=40_000)
    frame = lightstudio.load("film.toml").frame(60)
    assert np.corrcoef(softened(first, 6).ravel(), softened(frame, 6).ravel())[0, 1] > 0.9
    assert psnr(last, frame) > psnr(first, frame) + 12


def test_a_slow_device_draws_a_shorter_prefix(export, site, tab):
    export(BIKE, points=36_000)
    page = tab(96, 54)
    page.add_init_script("""
      const frame = requestAnimationFrame;
      let [clock, last] = [0, 0];
      window.step = 16;
      requestAnimationFrame = (call) => frame((now) => {
        if (now != last) [clock, last] = [clock + step, now];
        call(clock);
      });
    """)
    page.goto(f"{site}site/")
    held_at(page, 0, points=36_000)
    page.evaluate(f"{LIGHT}.paused = false")
    frames_pass(page, 8)
    assert page.evaluate(f"{LIGHT}.points") == 36_000
    page.evaluate("step = 200")
    page.wait_for_function(f"() => {LIGHT}.points == 30000")


def test_it_leans_towards_the_pointer(export, site, tab):
    export(f"{BIKE}\ncamera.move = 'still'\nlook.light.strength = 0", points=3000)
    page, middles = tab(*SIZE), []
    page.goto(f"{site}site/")
    for x in 90, 230:
        held_at(page, 0, points=3000)
        page.evaluate(f"{LIGHT}.paused = false")
        page.mouse.move(x, 90)
        page.wait_for_function(f"() => {LIGHT}.currentTime > 0.7")
        middles.append(centre_of(held_at(page, 0, points=3000).sum(axis=2) ** 2)[0])
    assert middles[1] > middles[0] + 4


def test_two_share_a_page_under_a_sub_path_and_rest_off_screen(export, site, tab):
    folder = Path("a b/deep")
    one = export(f"{BIKE}\nduration = 2", MIDI, folder / "bike", points=2000)
    other = export("text = 'Two'\nduration = 2", MIDI, folder / "ü #2", points=1000)
    gap = "<div style='height: 900px'></div>"
    head = "<!doctype html><meta charset=utf-8><link rel=icon href=data:,>"
    (folder / "page.html").write_text(f"{head}{one}{gap}{other}{gap}")
    page = tab(200, 200)
    page.add_init_script(COUNT_DRAWS)
    page.goto(f"{site}a%20b/deep/page.html")
    each = "[...document.querySelectorAll('light-studio')].map((one) => one.%s)"
    page.wait_for_function(f"() => {each % 'points'} == '2000,0'")
    for index, muted in enumerate([[False, True], [True, False]]):
        page.locator("[part=sound]").nth(index).click()
        assert page.evaluate(each % "muted") == muted
    page.wait_for_function(f"() => {each % 'points'} == '2000,1000'")

    page.evaluate("scrollTo(0, 500)")
    frames_pass(page, 4)
    draws = page.evaluate("draws")
    frames_pass(page, 10)
    assert page.evaluate("draws") == draws
    page.evaluate("scrollTo(0, 0)")
    page.wait_for_function(f"() => draws > {draws}")


@pytest.mark.parametrize("why", ["reduced motion", "no WebGL", "from disk"])
def test_the_poster_stands_in(export, site, tab, why):
    export(BIKE)
    page = tab(*SIZE, reduced_motion="reduce" if why == "reduced motion" else None)
    if why == "no WebGL":
        page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("site/index.html").absolute().as_uri() if why == "from disk" else f"{site}site/")
    page.wait_for_function(f"() => {LIGHT}.shadowRoot.querySelector('img').naturalWidth")
    poster = pixels_of("site/poster.jpg")
    assert np.abs(screenshot(page) - poster)[:120].mean() < 1
    assert psnr(softened(poster), softened(lightstudio.load("film.toml").frame(75))) > 36
    assert not any("points.bin" in url for url in requests)


def test_a_lost_context_shows_the_poster_until_it_is_back(export, site, tab):
    export(BIKE)
    page = tab(*SIZE)
    page.goto(f"{site}site/")
    before = held_at(page, 1)
    canvas = f"{LIGHT}.shadowRoot.querySelector('canvas')"
    page.evaluate(f"window.gpu = {canvas}.getContext('webgl2').getExtension('WEBGL_lose_context')")
    page.evaluate("gpu.loseContext()")
    page.wait_for_selector("light-studio img")
    page.evaluate("gpu.restoreContext()")
    assert np.array_equal(held_at(page, 1), before)


def test_titles_stay_text_stand_as_in_the_film_and_fit_a_phone(export, site, tab):
    title = f"text = {json.dumps(MARKUP)}\nposition = 'left'\nwidth = 0.4\nsize = 0.09"
    later = "[[text]]\ntext = 'Later'\nat = 3\nduration = 1\nposition = [0.2, 0.85]\ntracking = 0.3"
    export(f"{BIKE}\nposition = 'right'\nscale = 0.6\n[[text]]\n{title}\n{later}")
    page = tab(*SIZE)
    page.goto(f"{site}site/", wait_until="networkidle")
    film = lightstudio.load("film.toml")
    for seconds, ending in (3.5, "Later"), (2, ""):
        shown = held_at(page, seconds)
        assert psnr(softened(shown), softened(film.frame(film.frame_at(seconds)))) > 33
        lines = page.locator("text").all_text_contents()
        assert "".join(lines).replace(" ", "") == MARKUP.replace(" ", "") + ending
    assert page.title().replace(" ", "") == MARKUP.replace(" ", "")
    assert page.locator("img, script").count() == 2

    page.set_viewport_size({"width": 180, "height": 390})
    shown, words = held_at(page, 2), page.locator("g").bounding_box()
    assert 0 < words["x"] < 180 - words["width"]
    red = np.maximum(shown[..., 0] - shown[..., 2] - 60, 0)
    assert centre_of(red)[0] == pytest.approx(90, abs=25)
    assert centre_of(red)[1] > words["y"] + words["height"] + 20


def test_a_pages_script_may_run_before_the_player(export, site, tab):
    lines = export(BIKE, points=2000)
    early = f"<script>Object.assign({LIGHT}, {{ paused: true, currentTime: 1 }})</script>"
    Path("page.html").write_text(f"<!doctype html><link rel=icon href=data:,>{lines}{early}")
    page = tab(*SIZE)
    page.goto(f"{site}page.html")
    page.wait_for_function(f"() => {LIGHT}.points && {LIGHT}.currentTime == 1")
    page.click("[part=pause]")
    page.wait_for_function(f"() => {LIGHT}.currentTime > 1")


def test_a_shot_that_is_no_loop_goes_there_and_back(export, site, tab):
    still = "{ twinkle = 0, stars = 0, drift = 0 }"
    export(f"{BIKE}\nduration = 3\ncamera.move = 'orbit'\nlook = {still}")
    page = tab(*SIZE)
    page.goto(f"{site}site/")
    out, middle, back, again = (held_at(page, seconds) for seconds in (1, 2, 5, 7))
    assert np.array_equal(out, back)
    assert np.array_equal(out, again)
    assert psnr(out, middle) < 30


def test_it_fits_in_with_a_pages_own_things(export, site, tab):
    script, light = export(BIKE, points=2000).split("\n")
    light = light.replace("></", "><h1>Own</h1></")
    head = "<!doctype html><link rel=icon href=data:,>"
    Path("page.html").write_text(f"{head}{script}<a href=#away style='float: left'>{light}</a>")
    page = tab(400, 300)
    page.goto(f"{site}page.html")
    page.click("[part=pause]")
    assert page.evaluate(f"[{LIGHT}.paused, {LIGHT}.duration, location.hash]") == [True, 5, ""]
    assert page.locator("light-studio").bounding_box()["width"] == 300
    page.wait_for_function(f"() => getComputedStyle({LIGHT}.firstChild).color.includes('255, 255')")


def test_a_contained_picture_stays_whole_in_any_shape(export, site, tab):
    export(f"{COFFEE}\nlook.style = 'photo'\ncamera.move = 'still'\nfit = 'contain'")
    page = tab(320, 60)
    page.goto(f"{site}site/")
    page.wait_for_function(f"() => {LIGHT}.ready")
    lit = held_at(page, 2, points=0).max(axis=2) > 24
    # The photo is 3 by 2.
    assert lit.any(axis=0).sum() == pytest.approx(90, abs=10)
