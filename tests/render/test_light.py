"""The renderer against analytic answers and the oracle."""

from dataclasses import replace

import numpy as np
import pytest
from support import oracle
from support.helpers import (
    DISPARITY,
    PHOTO,
    PLAIN,
    VIEW,
    bike_timeline,
    drawing_of,
    drawn,
    light_of,
    model_of,
    psnr,
    sums_of,
    white_points,
)

from lightstudio.formats.pictures.picture import read_picture
from lightstudio.native import abi
from lightstudio.render.canvas import Canvas
from lightstudio.render.drawing import plan_drawing
from lightstudio.render.model import Model
from lightstudio.render.points.tracer import Tracing, trace_picture

pytestmark = pytest.mark.usefixtures("kept_traces")


class Bench:
    """One white point at the origin, drawn at any place and with any blur."""

    def __init__(self, device, side, star=False, bloom=0):
        self.device, self.side, self.star = device, side, star
        self.model = model_of(device, white_points([[0, 0, 0]]))
        shot = f"{PLAIN}\ncamera = {{ move = 'still', fov = 42 }}"
        frame = bike_timeline(f"{side}x{side}", 1, shot).describe(0)
        self.drawing = replace(plan_drawing(frame.layers[0], self.model, frame.size), bloom=bloom)
        self.canvas = Canvas(device, frame.size)

    def image(self, blur, shift=(0, 0)):
        """In units of the point's own light."""
        args = self.drawing.draws[0]
        args.camera.centre = self.side / 2 + shift[0], self.side / 2 + shift[1]
        args.camera.focus, args.camera.aperture = 2 * VIEW.eye, blur
        args.variance, args.star_power = 0.25, 1
        one, none = abi.PointBuffers(cloud=self.model.body.native), abi.PointBuffers()
        args.body, args.stars = (none, one) if self.star else (one, none)
        unit = replace(self.drawing, gain=1 / (abi.UNIT_POWER * abi.STAMP_SUM), exposure=1)
        self.canvas.draw(unit)
        return self.canvas.linear()[..., 1].astype(float)

    def gaussian(self, deviation, shift=(0, 0)):
        return self.image(2 * np.sqrt(deviation**2 - 0.25), shift)


def moments(image):
    """The centre and the deviation along x and y."""
    places = np.arange(len(image)) + 0.5
    profiles = image.sum(0) / image.sum(), image.sum(1) / image.sum()
    centre = np.array([profile @ places for profile in profiles])
    return centre, np.sqrt([p @ (places - c) ** 2 for p, c in zip(profiles, centre, strict=True)])


def test_a_points_light_is_the_same_at_any_place_and_blur(device):
    bench, random = Bench(device, 256), np.random.default_rng(1)
    for blur in [0, *np.geomspace(0.3, 40, 60)]:
        assert bench.image(blur, random.uniform(-8, 8, 2)).sum() == pytest.approx(1, abs=1e-5)


def test_a_stars_light_is_the_same_at_any_place_and_blur(device):
    bench, random = Bench(device, 256, star=True), np.random.default_rng(2)
    totals = [bench.image(b, random.uniform(-8, 8, 2)).sum() for b in np.geomspace(0.01, 80, 60)]
    assert min(totals) > 0.5
    assert np.ptp(totals) < 1e-5 * min(totals)


def test_bloom_moves_light_and_adds_none(device):
    for blur in 0, 3, 11:
        glowing, plain = Bench(device, 512, bloom=0.6).image(blur), Bench(device, 512).image(blur)
        assert glowing.sum() == pytest.approx(1, abs=1e-3)
        assert glowing[256, 300] > plain[256, 300] == 0


def test_blur_width_is_true_and_rises_steadily_from_1_to_100_pixels(device):
    bench, random = Bench(device, 1024), np.random.default_rng(3)
    wanted = np.geomspace(0.5, 100, 120)
    measured = np.array([moments(bench.gaussian(d, random.uniform(-9, 9, 2)))[1] for d in wanted])
    assert np.abs(measured / wanted[:, None] - 1).max() < 0.02
    assert (np.diff(measured, axis=0) > 0).all()


@pytest.mark.parametrize("deviation", [0.6, 0.9, 1.2, 3, 9])
def test_a_slow_move_does_not_shimmer(device, deviation):
    bench = Bench(device, 128)
    for step in np.linspace(0, 4 * deviation, 33):
        image = bench.gaussian(deviation, (step, step / 3))
        centre, width = moments(image)
        assert centre - 64 == pytest.approx([step, step / 3], abs=0.015 * deviation)
        assert width == pytest.approx([deviation] * 2, rel=0.02)


@pytest.mark.parametrize("blur", [0, 1, 4, 20])
def test_a_star_glides(device, blur):
    bench = Bench(device, 96, star=True)
    for step in np.linspace(0, 2, 33):
        centre, _ = moments(bench.image(blur, (step, step / 3)))
        assert centre - 48 == pytest.approx([step, step / 3], abs=0.04)


@pytest.mark.parametrize("star", [False, True])
def test_a_focus_pull_does_not_pop(device, star):
    bench = Bench(device, 256, star)
    images = [bench.image(blur, (1.3, 2.6)) for blur in np.geomspace(1, 60, 412)]
    changes = np.abs(np.diff(images, axis=0)).sum(axis=(1, 2)) / images[0].sum()
    # Each step widens it by 1%, which moves 1.5% of a Gaussian's light and 4% of a disc's.
    assert changes.max() < (0.06 if star else 0.04)


@pytest.mark.parametrize("deviation", [4, 6, 8, 11, 14])
def test_a_wide_point_shows_no_blocks(device, deviation):
    image = Bench(device, 192).gaussian(deviation, (2.3, 5.1))
    y, x = np.mgrid[:192, :192] + 0.5
    bell = np.exp(-((x - 98.3) ** 2 + (y - 101.1) ** 2) / (2 * deviation**2))
    assert np.abs(image - bell / bell.sum()).max() < 0.16 * image.max()
    # A block's edge would bend the profile far more sharply than a Gaussian's peak does.
    assert np.abs(np.diff(image, 2, axis=1)).max() < 1.7 * image.max() / deviation**2


@pytest.mark.parametrize("radius", [6, 20, 45])
def test_a_star_is_a_round_disc(device, radius):
    image = Bench(device, 192, star=True).image(radius)
    distance = np.hypot(*(np.mgrid[:192, :192] - 95.5))
    inside = image[distance < 0.7 * radius]
    assert inside.min() > 0.8 * inside.max()
    lit = image > inside.mean() / 2
    assert distance[lit].max() < 1.06 * radius + 0.5
    assert distance[~lit].min() > 0.97 * radius - 0.5


def test_a_point_outside_the_frame_still_sheds_its_light_inside(device):
    small, large = Bench(device, 128), Bench(device, 256)
    for place in -70, -85, 66, 80:
        inside = large.gaussian(12, (place, 3))[64:192, 64:192]
        assert inside.sum() > 0.01
        assert small.gaussian(12, (place, 3)) == pytest.approx(inside, abs=1e-9)


@pytest.mark.parametrize(("size", "points"), [("320x180", 200_000), ("1280x720", 50_000)])
@pytest.mark.parametrize("shot", ["", "look.style = 'photo'"])
def test_mean_light_holds_at_a_quarter_of_the_size_or_points(device, size, points, shot):
    full = light_of(device, bike_timeline("1280x720", 200_000, shot).describe(70))
    less = light_of(device, bike_timeline(size, points, shot).describe(70))
    assert less[..., :3].mean() == pytest.approx(full[..., :3].mean(), rel=0.025)


def test_density_changes_where_points_go_and_not_how_bright_the_picture_is(device):
    shot = f"{PLAIN}\ncamera = {{ move = 'still', fov = 42 }}"
    frame, picture = bike_timeline("320x180", 1, shot).describe(0), read_picture(PHOTO, DISPARITY)
    images = []
    for density in "even", "detail":
        # For this style, both keep the picture's own colours.
        model = Model.of(trace_picture(device, picture, 300_000, density, Tracing("photo")))
        light = light_of(device, frame, model)[..., 1] / model.subject.gain
        images.append(light.reshape(9, 20, 16, 20).mean(axis=(1, 3)))
    assert np.abs(images[0] - images[1]).max() < 0.04 * images[0].max()


def test_one_stop_of_exposure_doubles_the_light(device):
    base, brighter = (
        light_of(device, bike_timeline("160x90", 5000, f"look.exposure = {stops}").describe(3))
        for stops in (0, 1)
    )
    assert base.max() > 0.1
    assert np.array_equal(brighter, 2 * base)


@pytest.mark.parametrize(
    "shot",
    [
        "",
        "camera.aperture = 0",
        "camera = { move = 'orbit', aperture = 1.5 }",
        "look = { drift = 2, turbulence = 2, lights = [{}, {}, {}] }",
        "look.style = 'photo'\ncamera = { move = 'orbit', amount = 0.5, aperture = 0.5 }",
    ],
)
def test_the_oracle_agrees(device, shot):
    frame = bike_timeline("640x360", 30_000, shot, "background = '#0b0d12'").describe(40)
    source = frame.layers[0].source
    cloud = trace_picture(device, read_picture(*source.files), 30_000, source.density)
    canvas = drawn(device, frame, model := Model.of(cloud))
    canvas.finish(frame.background)
    expected = oracle.render(frame, drawing_of(frame, model), cloud.download())
    assert expected.std() > 25
    assert model.body.count == 30_000
    assert psnr(canvas.read(abi.Packing.RGB)(), expected) >= 40


def test_a_million_points_at_full_power_on_one_pixel_do_not_overflow(device):
    count = 1_000_000
    points = white_points(np.zeros((count, 3)), weight=np.full(count, 1e9, np.float32))
    shot = f"{PLAIN.replace('stars = 0', 'stars = 10')}\ncamera = {{ move = 'still', fov = 42 }}"
    frame = bike_timeline("65x65", 1, shot).describe(0)
    model = model_of(device, points)
    total = sum(map(int, sums_of(device, frame, model)[0]))
    assert total == pytest.approx((count * 2**24 + 1024 * 2**34) * 2**16, rel=1e-6)
    assert total < 2**62
    canvas = drawn(device, frame, model)
    canvas.finish((0, 0, 0))
    assert canvas.read(abi.Packing.RGB)()[32, 32].tolist() == [255] * 3
