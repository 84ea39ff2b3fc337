"""Frames in order: the same bytes, with shots loaded ahead of need and let go."""

import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
from support.helpers import small_score

import lightstudio
from lightstudio.native.abi import Packing
from lightstudio.render import resources
from lightstudio.render.canvas import Canvas

pytestmark = pytest.mark.usefixtures("kept_traces")


def film_of(device, shots=4, **options):
    later = "".join(
        f"[[shot]]\nsource = 'noise.png'\npoints = {2000 + n}\nduration = 1\n"
        f"transition = {{ type = '{('morph', 'fade', 'sweep')[n % 3]}', duration = 0.5 }}\n"
        for n in range(shots - 1)
    )
    return lightstudio.load(small_score(shot=later), device=device.name.split()[0], **options)


@pytest.fixture
def loads(monkeypatch):
    """For each shot that is loaded: the thread that did it, and a weak reference to it."""
    found, load = [], resources.ResourceCache._load

    def watched(cache, source):
        model = load(cache, source)
        found.append((threading.current_thread(), weakref.ref(model)))
        return model

    monkeypatch.setattr(resources.ResourceCache, "_load", watched)
    return found


@pytest.mark.parametrize("transparent", [False, True])
def test_frames_are_those_that_frame_gives(device, transparent):
    film = film_of(device, transparent=transparent)
    streamed = list(film.frames())
    assert len({frame.tobytes() for frame in streamed}) == len(film) == 40
    assert np.array_equal(streamed, [film.frame(number) for number in range(40)])
    assert np.array_equal(list(film.frames(13, 27)), streamed[13:27])
    assert np.array_equal(list(film.frames(39)), streamed[39:])
    assert list(film.frames(40)) == list(film.frames(7, 7)) == []


@pytest.mark.parametrize(
    ("start", "stop", "named"), [(-1, 5, -1), (0, 41, 41), (50, None, 50), (0, -1, -1)]
)
def test_a_range_outside_the_film_is_refused_at_once(cpu, start, stop, named):
    with pytest.raises(lightstudio.InputError, match=f"no frame {named}: use 0 to 39"):
        film_of(cpu).frames(start, stop)


def test_streams_can_be_mixed_and_dropped(device):
    film = film_of(device)
    expected = [film.frame(number) for number in range(40)]
    for number, pair in enumerate(zip(film.frames(), film.frames(15), strict=False)):
        assert np.array_equal(next(film.frames(39 - number)), expected[39 - number])
        assert np.array_equal(pair, [expected[number], expected[number + 15]])


def test_frames_that_nobody_waits_for_do_not_pile_up(cuda):
    canvas = Canvas(cuda, (64, 36))
    canvas.draw()
    canvas.finish((0, 0, 0))
    addresses = set()
    for _ in range(50):
        canvas.read(Packing.RGB)
        addresses.add(canvas.read(Packing.RGB)().ctypes.data)
    assert len(addresses) == 1


def test_each_later_shot_is_loaded_once_on_another_thread(device, loads):
    for _ in film_of(device, shots=6).frames():
        pass
    here = threading.current_thread()
    assert [thread is here for thread, _ in loads] == [True] + [False] * 5


def test_shots_are_let_go(device, loads):
    held = [sum(model() is not None for _, model in loads) for _ in film_of(device, 20).frames()]
    assert len(loads) == 20
    assert max(held) <= 3


def test_a_shot_that_cannot_be_loaded_fails_at_its_own_frame(cpu):
    score = small_score(shot="[[shot]]\nsource = 'broken.png'")
    Path("broken.png").write_text("not a picture")
    frames = lightstudio.load(score, device="cpu").frames()
    assert len([next(frames) for _ in range(10)]) == 10
    with pytest.raises(lightstudio.InputError, match=r"broken\.png"):
        next(frames)
