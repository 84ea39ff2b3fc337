"""Colours of words and embers, a transition's flow, and the order in which words gather."""

import colorsys
import json

import numpy as np
import pytest
from scipy import ndimage
from support.helpers import SAMPLES, step
from support.layers import SOURCES, film_of

from lightstudio.render.flow import flow_waves
from lightstudio.render.points.transitions import route_waves
from lightstudio.render.renderer import Renderer

pytestmark = pytest.mark.usefixtures("kept_traces")
PLAIN = "look = { twinkle = 0, stars = 0, dust = 0, drift = 0, light.strength = 0 }"
PLAIN += "\ncamera.move = 'still'"
WORDS = f"text = 'Glow'\npoints = 12000\n{PLAIN}"


def frame_of(device, shot, number, *layers, **options):
    return Renderer(device).rgb(film_of(shot, *layers, **options).describe(number)).astype(float)


def gather(keys=""):
    return f"transition = {{ type = 'gather', duration = 1.9{keys and ', '}{keys} }}"


@pytest.mark.parametrize("source", ["light", "words", "logo", "photo", "capture"])
def test_embers_take_their_colour(device, source):
    green, blue = (
        frame_of(device, f"{SOURCES[source]}\n{gather(keys)}", 7).sum((0, 1))
        for keys in ("color = '#00ff00'", "color = '#0000ff'")
    )
    assert green[1] > 1.1 * blue[1]
    assert blue[2] > 1.1 * green[2]


def test_embers_of_ink_take_their_colour_too(device):
    shot = f"{WORDS}\ncolor = '#000000'\n" + gather("color = '#ff0000'")
    red, green, blue = (255 - frame_of(device, shot, 6, film="background = '#ffffff'")).sum((0, 1))
    assert red < 0.5 * min(green, blue)


def test_coloured_words_keep_their_hue_in_flight_and_others_glow_amber(cpu):
    red, _, blue = frame_of(cpu, f"{WORDS}\ncolor = '#0000ff'\n{gather()}", 6).sum((0, 1))
    assert red < 0.15 * blue
    flying, resting = (frame_of(cpu, f"{WORDS}\n{gather()}", n).sum((0, 1)) for n in (6, 19))
    assert flying[2] / flying[0] < resting[2] / resting[0] - 0.05


@pytest.mark.parametrize("colour", [(206, 30, 91), (0, 82, 204), (30, 215, 96), (255, 196, 0)])
@pytest.mark.parametrize("entry", ["shot", "layer"])
def test_vivid_words_keep_their_hue_and_level(cpu, entry, colour):
    words = "text = 'HH'\ncolor = '#{:02x}{:02x}{:02x}'".format(*colour)
    entries = [words] if entry == "shot" else ["text = 'a'\nlook.visible = 0", words]
    pixels = frame_of(cpu, entries[0], 10, *entries[1:], size="640x360")
    letters = ndimage.gaussian_filter(pixels.max(2), 1.5) > 0.7 * max(colour)
    hue, saturation, level = colorsys.rgb_to_hsv(*pixels[ndimage.binary_erosion(letters)].mean(0))
    wanted = colorsys.rgb_to_hsv(*colour)
    assert hue == pytest.approx(wanted[0], abs=6 / 360)
    assert saturation == pytest.approx(wanted[1], abs=0.2)  # glints are white
    assert 0.8 < level / wanted[2] < 1.15


def test_the_embers_of_a_black_logo_in_photo_take_their_colour(device):
    shot = f"{SOURCES['logo']}\ncolor = '#000000'\nlook.style = 'photo'\n"
    plain, red = (
        frame_of(device, shot + gather(keys), 6, film="background = '#0000ff'")[..., 0].mean()
        for keys in ("", "color = '#ff0000'")
    )
    assert plain < 0.01 < 1 < red


def test_a_seed_changes_the_flight_and_nothing_else(cpu):
    one, other = (
        [frame_of(cpu, f"{WORDS}\n{gather(f'seed = {seed}')}", n) for n in (8, 19)]
        for seed in (0, 3)
    )
    assert step(one[0], other[0]) > 3
    assert np.array_equal(one[1], other[1])


def test_scale_sets_the_wavelength_of_the_flow():
    (layer,) = film_of(f"{WORDS}\n{gather('scale = 0.5')}").describe(5).layers
    waves = route_waves(layer, layer.transition_state.flight)
    turns = np.array([[list(wave.turns) for wave in each] for each in (waves, flow_waves(0))])
    assert turns[0] == pytest.approx(2 * turns[1])


@pytest.mark.parametrize("leaving", ["exit = 'disperse'", "exit = { type = 'disperse', seed = 1 }"])
def test_an_exit_does_not_repeat_its_entrance(cpu, leaving):
    timeline = film_of(
        f"{WORDS}\ntransition = {{ type = 'gather', direction = 'left' }}\n{leaving}"
    )
    coming, going = (timeline.describe(n).layers[0] for n in (5, 15))
    phases = [
        [wave.phase for wave in route_waves(one, one.transition_state.flight)]
        for one in (coming, going)
    ]
    assert not set(phases[0]) & set(phases[1])


def settling_times(device, shot, *layers):
    """For each quarter of the words, the last frame in which it has under half of its light."""
    timeline, renderer = film_of(shot, *layers, size="320x180"), Renderer(device)
    frames = np.array([renderer.rgb(timeline.describe(n))[..., 0] for n in range(20)], float)
    letters = frames[-1] > 140
    y, x = np.nonzero(letters)
    right, low = x > np.median(x), y > (y.min() + y.max()) / 2
    settled = np.abs(frames[:, y, x] - frames[-1, y, x]) < 3
    return [
        [20 - settled[:, (low == row) & (right == side)].mean(1).sum() for side in (0, 1)]
        for row in (0, 1)
    ]


@pytest.mark.parametrize("entry", ["shot", "layer"])
def test_words_gather_line_by_line_from_the_left(cpu, entry):
    words = f'text = "HHHHHHH\\nHHHHHHH"\nsize = 0.16\n{PLAIN}\n{gather()}'
    entries = [words] if entry == "shot" else ["text = 'a'\nlook.visible = 0", words]
    (a, b), (c, d) = settling_times(cpu, *entries)
    assert a < b < c < d


def test_arabic_gathers_from_the_right_and_a_direction_still_wins(cpu):
    font = f"font = {json.dumps(str(SAMPLES / 'NotoSansArabic.ttf'))}"
    for words in (
        f"text = 'نور نور'\n{font}\n{gather()}",
        "text = 'HHHH'\n" + gather("direction = 'right'"),
    ):
        left, right = np.mean(settling_times(cpu, f"{words}\n{PLAIN}"), 0)
        assert right < left - 1
