"""Drift, turbulence, the visible share, lamps, tint, vignette and the shutter."""

import numpy as np
import pytest
from support.helpers import (
    BIKE,
    PLAIN,
    bike_timeline,
    centre_of,
    frames_of,
    light_of,
    mistakes_in,
    model_of,
    timeline_of,
    white_points,
)

from lightstudio.render.flow import flow_waves

pytestmark = pytest.mark.usefixtures("kept_traces")
HELD = "camera = { move = 'still', fov = 42, aperture = 0 }\n"


def plain(settings):
    look = PLAIN.replace("drift = 0, ", "") if "drift" in settings else PLAIN
    return f"{HELD}{look[:-2]}, {settings} }}"


def lone_point(device, frame):
    return light_of(device, frame, model_of(device, white_points([[0, 0, 0]])))[..., 1]


@pytest.mark.parametrize("key", ["drift", "turbulence"])
def test_a_point_wanders_smoothly_in_proportion_and_keeps_its_light(device, key):
    def path(amount):
        film = bike_timeline("200x200", 1, plain(f"{key} = {amount}"))
        images = [lone_point(device, film.describe(number)) for number in range(0, 150, 3)]
        assert np.ptp([image.sum() for image in images]) < 0.25 * images[0].sum()
        return np.array([centre_of(image) - 100 for image in images])

    small, large = path(1.5), path(3)
    assert np.ptp(large, axis=0).max() > 1
    assert np.abs(np.diff(large, 2, axis=0)).max() < 0.05 * np.ptp(large, axis=0).max()
    assert large == pytest.approx(2 * small, abs=0.05 * np.abs(large).max())


def test_the_flow_has_no_divergence():
    for wave in flow_waves(7):
        assert np.dot(wave.turns, wave.push) == pytest.approx(0, abs=1e-6)
        assert np.linalg.norm(wave.push) > 0.1


@pytest.mark.parametrize("share", [0, 0.02, 0.3, 0.9, 1])
def test_that_share_of_the_points_is_visible(device, share):
    side = np.linspace(-0.9, 0.9, 30)
    grid = np.random.default_rng(1).permutation([[x, y, 0] for x in side for y in side])
    frame = bike_timeline("300x300", 1, plain(f"visible = {share}")).describe(0)
    image = light_of(device, frame, model_of(device, white_points(grid)))[..., 1]
    places = np.floor(150 + 150 * grid[:, :2] * [1, -1]).astype(int)
    light = np.array([image[y - 3 : y + 4, x - 3 : x + 4].sum() for x, y in places])
    assert (light > light.max() / 2).mean() == pytest.approx(share, abs=0.003)
    assert (np.diff(light) <= 1e-4 * light.max()).all()


def test_lamps_light_their_own_sides_in_their_own_colours(device):
    lamps = "{ color = '#f00', position = [-1, 0, 1] }, { color = '#00f', position = [1, 0, 1] }"
    frame = bike_timeline("100x100", 1, f"{HELD}look.stars = 0\nlook.lights = [{lamps}]").describe(
        0
    )
    image = light_of(device, frame, model_of(device, white_points([[-0.6, 0, 0], [0.6, 0, 0]])))
    left, right = (half.sum(axis=(0, 1)) for half in np.hsplit(image, 2))
    assert left[0] > 2 * left[2]
    assert right[2] > 2 * right[0]


def test_listed_lamps_replace_the_default_unless_it_is_asked_for():
    def count(text):
        return len(timeline_of(text).describe(0).layers[0].lamps)

    shot = f"[[shot]]\n{BIKE}\n"
    assert count(f"look.lights = [{{}}, {{}}]\n{shot}") == 2
    assert count(f"look.lights = [{{}}, {{}}]\n{shot}look.light.strength = 1") == 3
    assert count(f"look.lights = [{{}}, {{}}]\n{shot}look.lights = []") == 0
    assert "at most 7" in mistakes_in(f"{shot}look.lights = [{'{},' * 8}]")[0]


@pytest.mark.parametrize("style", ["light", "photo"])
def test_tint_and_vignette_multiply_the_light(device, style):
    base, shaded = (
        light_of(
            device,
            bike_timeline("160x90", 9000, f"look = {{ style = '{style}'{more} }}").describe(3),
        )
        for more in ("", ", tint = '#ff8000', vignette = 0.6")
    )
    y, x = (np.mgrid[:90, :160] + 0.5) / np.array([45, 80])[:, None, None] - 1
    t = np.minimum((x * x + y * y) / 1.6, 1)
    falloff = (1 - 0.6 * t * t * (3 - 2 * t)) ** 2
    assert shaded[..., :3] == pytest.approx(
        base[..., :3] * falloff[..., None] * [1, 0.21586, 0], rel=1e-4
    )
    assert np.array_equal(shaded[..., 3], base[..., 3])


def crossing(shutter):
    """A point that crosses the frame at 10 pixels a frame."""
    slide = "{ from = [1, 0, Z], to = [-1, 0, Z] }"
    camera = f"position = {slide.replace('Z', '1')}, target = {slide.replace('Z', '0')}"
    shot = f"{PLAIN}\nduration = 2\ncamera = {{ {camera}, fov = 90, aperture = 0 }}"
    return bike_timeline("200x200", 1, shot, f"fps = 10\nshutter = {shutter}")


@pytest.mark.parametrize("angle", [90, 180, 360])
def test_the_shutter_draws_a_streak_that_trails_the_frames_time(device, angle):
    sharp, blurred = (lone_point(device, crossing(a).describe(12)) for a in (0, angle))
    length, columns = 10 * angle / 360, np.arange(200) + 0.5
    assert blurred.sum() == pytest.approx(sharp.sum(), rel=1e-3)
    assert centre_of(sharp) == pytest.approx([120, 100], abs=0.01)
    assert centre_of(blurred) == pytest.approx([120 - length / 2, 100], abs=0.01)
    spreads = [np.cov(columns, aweights=image.sum(0), ddof=0) for image in (sharp, blurred)]
    assert spreads[1] - spreads[0] == pytest.approx(length**2 / 12, rel=0.02)


def test_the_shutter_crosses_neither_a_cut_nor_a_hold(device):
    jump = "[{ at = 0, value = 0 }, { at = 0.5, value = 90, ease = 'hold' }]"
    shot = f"[[shot]]\n{BIKE}\npoints = 4000\nduration = 1.03\ncamera.roll.keys = {jump}\n"
    sharp, blurred = (
        frames_of(
            device,
            timeline_of(f"film = {{ size = '96x54', fps = 10, shutter = {angle} }}\n{shot * 2}"),
        )
        for angle in (0, 360)
    )
    assert [n for n in range(21) if np.array_equal(sharp[n], blurred[n])] == [0, 5, 10, 15]


def test_slow_motion_takes_few_exposures():
    slow = bike_timeline("1080p", 1, film="shutter = 180").describe(50).layers[0]
    assert (len(slow.exposures), len(crossing(180).describe(12).layers[0].exposures)) == (2, 16)
