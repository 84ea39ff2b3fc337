import numpy as np
import pytest
from support.helpers import (
    BIKE,
    COFFEE,
    frames_of,
    mistakes_in,
    renderer_on,
    step,
    timeline_of,
    write_midi,
)

from lightstudio.score.description import Frame
from lightstudio.score.moves import MOVES

pytestmark = pytest.mark.usefixtures("kept_traces")
FILM = '[film]\nsize = "128x72"\nfps = 12\nloop = true\n'
SHOT = f"[[shot]]\n{BIKE}\npoints = 5000\nduration = 2.04\n"
VIEWS = "{ position = [-0.5, 0, 2.5] }, { position = [0.5, 0.2, 2.3], fov = 50 }"
SHOTS = {
    **{move: f"camera.move = '{move}'" for move in MOVES},
    "motion": "camera.move = 'still'\nlook = { drift = 2, turbulence = 2, dust = 1, twinkle = 1 }",
    "lamps": "camera.move = 'still'\nlook.lights = [{}, { strength = { from = 0, to = 4 } }]",
    "from and to": "look.exposure = { from = -2, to = 1 }\nscale = { from = 1, to = 2 }",
    "keys that stop early": "camera.roll.keys = [{ at = 0.3, value = 0 }, { at = 1, value = 40 }]",
    "keys to the end": (
        "camera.roll.keys = [{ at = 0, value = 0 }, { at = 1, value = 40 },"
        "{ at = 2.04, value = 0 }]"
    ),
    "a late start": f"camera.keys = [{VIEWS.replace('{ position', '{ at = 0.4, position', 1)}]",
    "two timed views": f"camera.keys = [{VIEWS.replace('fov', 'at = 0.8, fov')}]",
    "two views": f"camera.keys = [{VIEWS}]",
    "three views": f"camera.keys = [{VIEWS}, {{ position = [0, -0.4, 2], roll = 9 }}]",
    "timed views": f"camera.keys = [{VIEWS}, {{ at = 1.5, position = [0, -0.4, 2] }}]",
    "photo": "look.style = 'photo'",
    "title": "[[text]]\ntext = 'Hi'\nsize = 0.5\nposition = { from = 'left', to = 'right' }",
}


def assert_seamless(frames):
    steps = [step(a, b) for a, b in zip(frames, np.roll(frames, -1, axis=0), strict=True)]
    assert 0 < steps[-1] <= max(steps[:-1])
    # The largest step could be a fault of its own, so the seam must also be like its neighbours.
    assert steps[-1] <= 1.25 * max(steps[0], steps[-2])


@pytest.mark.parametrize("shot", SHOTS)
def test_the_seam_is_no_larger_than_the_other_steps(device, shot):
    assert_seamless(frames_of(device, timeline_of(FILM + SHOT + SHOTS[shot])))


@pytest.mark.parametrize("shot", [name for name in SHOTS if name != "title"])
def test_the_last_instant_is_the_first_frame(cpu, shot):
    film = timeline_of(FILM + SHOT + SHOTS[shot])
    shot = film.shots[0]
    first, last = (
        renderer_on(cpu)
        .rgb(Frame(film.size, (0, 0, 0), [shot.layer(time, 0, shot.camera(time), (), None)]))
        .astype(int)
        for time in (0 / film.fps, (film.frame_count - 1 / (1_000_000 * film.fps)) / film.fps)
    )
    assert np.abs(first - last).max() <= 1


def four_seconds(shot):
    return f"film = {{ fps = 25, loop = true }}\n[[shot]]\n{BIKE}\nduration = 4\n{shot}"


def keys_at(times, name="value"):
    keys = (f"{{ at = {time}, {name} = {10 * index} }}" for index, time in enumerate(times))
    return f"[{', '.join(keys)}]"


@pytest.mark.parametrize("times", [(0, 2, 3.8), (1, 3.92)])
@pytest.mark.parametrize(("key", "name"), [("camera.roll.keys", "value"), ("camera.keys", "roll")])
def test_keys_keep_their_times(times, key, name):
    film = timeline_of(four_seconds(f"{key} = {keys_at(times, name)}"))
    rolls = [film.describe(round(25 * time)).layers[0].camera.roll for time in times]
    assert rolls == pytest.approx([0, 10, 20][: len(times)])


def test_a_key_at_the_end_returns_in_the_time_before_the_first():
    film = timeline_of(four_seconds(f"camera.roll.keys = {keys_at((1, 4))}"))
    rolls = [film.describe(number).layers[0].camera.roll for number in (25, 99, 0)]
    assert rolls == pytest.approx([0, 10, 10], abs=0.2)


def test_a_camera_waits_for_its_first_key():
    film = timeline_of(four_seconds("camera.keys = [{ at = 1, roll = 0 }, { roll = 10 }]"))
    rolls = [film.describe(number).layers[0].camera.roll for number in range(100)]
    assert (max(rolls[:26]), max(rolls)) == pytest.approx((0, 10), abs=0.01)


@pytest.mark.parametrize("last", [3.96, 4, 6])
@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("camera.roll.keys", "value"),
        ("camera.keys", "roll"),
        ("[[effect]]\nuse = 'fringe'\ninputs.amount.keys", "value"),
    ],
)
def test_keys_that_leave_no_way_back_are_refused(last, key, name):
    [mistake] = mistakes_in(four_seconds(f"{key} = {keys_at((0, last), name)}"))
    assert f"the key at 0:0{last:.2f} leaves this loop no time" in mistake


def test_without_loop_the_same_film_has_a_seam(cpu):
    frames = frames_of(cpu, timeline_of(FILM.replace("true", "false") + SHOT))
    assert step(frames[-1], frames[0]) > 2 * step(frames[0], frames[1])


@pytest.mark.parametrize("first", ["", "transition = { type = 'sweep', duration = 1.5 }\n"])
def test_the_last_shot_leads_into_the_first(device, first):
    second = f"[[shot]]\n{COFFEE}\npoints = 4000\nduration = 2\ntransition = 'morph'\n"
    film = timeline_of(FILM + SHOT + first + second)
    assert film.shots[0].span.transition.name == ("sweep" if first else "morph")
    assert_seamless(frames_of(device, film))


def test_a_shutter_and_the_background_cross_the_seam(device):
    film = "shutter = 360\nbackground = { from = '#000', to = '#123' }\n"
    timeline = timeline_of(FILM + film + SHOT + "camera.amount = 3")
    assert timeline.describe(0).layers[0].exposures
    assert_seamless(frames_of(device, timeline))


def test_notes_ring_on_across_the_seam(device):
    write_midi("song.mid", ("Lead", [(3, 60, 120), (4.2, 72, 120)]))
    film = timeline_of(f"music.midi = 'song.mid'\n{FILM}{SHOT}react = 'notes'")
    last, first = (film.describe(number).layers[0].pulses for number in (23, 0))
    assert [pulse.salt for pulse in first] == [60]
    assert 0.8 < first[0].glow[0] / last[0].glow[0] < 1
    assert_seamless(frames_of(device, film))


@pytest.mark.parametrize(
    "rest",
    [
        "exit = 'disperse'",
        "at = 0.5\ntransition = 'gather'",
        f"at = 1\n{SHOT}transition = 'morph'",
        f"{SHOT}transition = 'morph'\nexit = 'fade'",
    ],
)
def test_a_loop_that_passes_through_the_background_leaves_it_as_it_came(cpu, rest):
    frames = frames_of(cpu, timeline_of(FILM + SHOT + rest))
    assert not frames[[0, -1]].any()


def test_a_title_that_outlasts_a_loop_fades_before_the_seam():
    film = timeline_of(f"{FILM}{SHOT}[[text]]\ntext = 'a'\nat = 1\nduration = 9")
    assert [film.describe(n).titles[0].opacity for n in (17, 23)] == [1, 0]
