"""Binning by tile loses no light and counts none twice, wherever the points crowd."""

from dataclasses import replace

import numpy as np
import pytest
from support.helpers import PLAIN, VIEW, bike_timeline, drawing_of, model_of, sums_of, white_points

from lightstudio.native import abi
from lightstudio.native.device import VECTORS, CpuDevice
from lightstudio.render.canvas import Canvas
from lightstudio.render.pyramid import lay_out
from lightstudio.render.renderer import Renderer

HEAD_ON = f"{PLAIN}\ncamera = {{ move = 'still', fov = 42, aperture = 0 }}"
SIDE = 1024
CORNER = 4 * 64 - abi.PAD  # where four tiles meet, on either device


def scene_of(device, pixels, weight):
    """White points that lie at these places of a square frame."""
    across, down = (2 * np.asarray(pixels) / SIDE - 1).T
    places = np.column_stack([across, -down, 0 * down])
    points = white_points(places, weight=np.full(len(places), weight, np.float32))
    frame = bike_timeline(f"{SIDE}x{SIDE}", 1, HEAD_ON).describe(0)
    assert frame.layers[0].camera.fov == VIEW.fov
    return frame, model_of(device, points)


def finest_sums(device, pixels, weight=1):
    """The red of that scene."""
    frame, model = scene_of(device, pixels, weight)
    sums, level = sums_of(device, frame, model)[0], lay_out(frame.size).level[0]
    return sums[level.origin : level.origin + SIDE * level.stride].reshape(SIDE, -1)[:, :SIDE]


@pytest.mark.parametrize("weight", [1, 3, 1000])
def test_a_crowd_on_a_corner_is_its_one_point_many_times(device, weight):
    one = finest_sums(device, [(CORNER + 0.3, CORNER - 0.4)], weight)
    assert int(one.sum()) == pytest.approx(weight * abi.UNIT_POWER * abi.STAMP_SUM, rel=1e-5)
    assert one[CORNER - 1 : CORNER + 1, CORNER - 1 : CORNER + 1].all()
    crowd = finest_sums(device, [(CORNER + 0.3, CORNER - 0.4)] * 100_001, weight)
    assert np.array_equal(crowd, one * 100_001)


@pytest.mark.parametrize("offset", [0, 1, 2, 31])
@pytest.mark.parametrize("weight", [1, 1000])
def test_light_is_exact_on_each_side_of_32_bits(device, offset, weight):
    """At an offset of 0 or 1 the brightest cell is also in the margins of three other tiles."""
    pixel = CORNER + offset + 0.5, CORNER + offset + 0.5
    fitting = (2**32 - 1) // int(finest_sums(device, [pixel], weight).max())
    for count in {max(fitting, 1), fitting + 1, 2 * fitting + 2}:
        frame, model = scene_of(device, [pixel] * count, weight)
        drawing, canvas = drawing_of(frame, model), Canvas(device, frame.size)
        canvas.draw(drawing)
        direct = canvas.linear()
        assert direct.max() > 0
        canvas.draw(replace(drawing, draws=(*drawing.draws, abi.DrawArgs())))
        assert np.array_equal(canvas.linear(), direct)


@pytest.mark.parametrize("count", [1, 63, 64, 65, 255, 256, 257, 1025])
def test_every_point_of_a_last_batch_is_drawn_once(device, count):
    pixels = np.random.default_rng(count).uniform(100, 300, (count, 2))
    total = count * abi.UNIT_POWER * abi.STAMP_SUM
    assert int(finest_sums(device, pixels).sum()) == pytest.approx(total, rel=1e-4)


def test_a_stamp_is_the_same_on_every_cell_of_a_tile(device):
    # Steps of 7 reach every column and row of a tile, and keep the stamps apart.
    steps = 40 + 7 * np.arange(64)
    sums = finest_sums(device, [(x + 0.5, y + 0.5) for x in steps for y in steps])
    stamps = sums[37:485, 37:485].reshape(64, 7, 64, 7).swapaxes(1, 2).reshape(-1, 49)
    assert int(sums.sum()) == len(stamps) * abi.UNIT_POWER * abi.STAMP_SUM
    assert np.array_equal(stamps, np.broadcast_to(stamps[0], stamps.shape))


def test_more_crowded_tiles_than_a_gpu_splits_lose_nothing(device):
    corners = np.arange(32, SIDE, 32) - abi.PAD
    pixels = [(x, y) for x in corners[::2] for y in corners[::2]]
    crowds = finest_sums(device, np.repeat(pixels, 3000, axis=0))
    assert np.array_equal(crowds, 3000 * finest_sums(device, pixels))


@pytest.mark.parametrize("style", ["light", "photo"])
def test_light_is_the_same_by_way_of_the_sums(device, style):
    frame = bike_timeline("333x187", 20_000, f"look.style = '{style}'").describe(9)
    model = frame.layers[0].source.load(device)
    drawing, canvas = drawing_of(frame, model), Canvas(device, frame.size)
    canvas.draw(drawing)
    direct = canvas.linear()
    assert direct.std() > 0.01
    nothing = abi.DrawArgs()
    for draws in (*drawing.draws, nothing), (nothing, *drawing.draws, nothing, nothing):
        canvas.draw(replace(drawing, draws=draws))
        assert np.array_equal(canvas.linear(), direct)


@pytest.mark.parametrize("size", ["16x16", "17x33", "8192x16", "16x8192", "4099x131", "56x24"])
def test_frames_of_odd_shapes_give_the_same_bytes(device, size):
    shot = "fit = 'cover'\ncamera.aperture = 2\nlook.bloom = 0.9"
    frame = bike_timeline(size, 20_000, shot).describe(3)
    pixels = Renderer(device).rgb(frame)
    assert pixels.std() > 5
    assert np.array_equal(pixels, Renderer(CpuDevice(3, "portable")).rgb(frame))


@pytest.mark.parametrize("size", ["18x16", "62x18", "66x22", "334x186"])
@pytest.mark.parametrize("exposure", [-4, 0, 5])
def test_video_of_any_width_is_the_same_with_every_vector_width(size, exposure):
    frame = bike_timeline(size, 20_000, f"fit = 'cover'\nlook.exposure = {exposure}").describe(3)
    frame, packing = replace(frame, background=(0.0, 0.002, 0.3)), abi.Packing.YUV420
    plain, *others = (
        Renderer(CpuDevice(2, path)).render(frame, [packing])[packing] for path in VECTORS
    )
    assert plain.std() > 5
    assert all(np.array_equal(other, plain) for other in others)
