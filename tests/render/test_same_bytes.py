"""Nothing but the score, its files and the frame's number decides a byte."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from support.helpers import (
    BIKE,
    COFFEE,
    DISPARITY,
    PHOTO,
    ROOT,
    SAMPLES,
    bike_timeline,
    drawn,
    light_of,
    on_a_plain_cpu,
    picture_of,
    sums_of,
    timeline_of,
)

from lightstudio.encode.sinks import frame_hash
from lightstudio.formats import traced
from lightstudio.formats.pictures.picture import Picture, read_picture
from lightstudio.loading import load_timeline
from lightstudio.native import abi
from lightstudio.native.device import CpuDevice
from lightstudio.native.library import blue_noise_ranking
from lightstudio.render.canvas import Canvas
from lightstudio.render.drawing import plan_drawing
from lightstudio.render.model import Model
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.tracer import trace_picture
from lightstudio.render.renderer import Renderer
from lightstudio.render.resources import ResourceCache

SHOTS = {
    "default": "",
    "sharp": "camera.aperture = 0",
    "deep": "camera = { move = 'orbit', aperture = 3 }",
    "photo": "look.style = 'photo'\ncamera = { move = 'orbit', aperture = 0.3 }",
}
EXTREMES = {
    "inside the cloud": "camera = { position = [0.1, 0, 0.3], target = [0, 0, -1], aperture = 10 }",
    "far away": "camera = { position = [0, 0, 1e9], fov = 160 }\nlook.exposure = 20",
    "one pixel": "camera.position = [0, 0, 9000]\nlook = { exposure = 20, point_size = 0 }",
    "on its target": "camera = { position = [0, 0, 0], target = [0, 0, 0], up = [0, 0, 0] }",
    "huge points": "look = { point_size = 500, stars = 10, dust = 1, bloom = 1 }\ncamera.fov = 1",
    "close photo": "look.style = 'photo'\ncamera.position = [0, 0, 0.7]",
}
ARRIVALS = {
    "morph": f"{COFFEE}\npoints = 7001\ntransition = 'morph'",
    "morph to a photo": f"{COFFEE}\npoints = 7001\ntransition = 'morph'\nlook.style = 'photo'",
    "words": "text = 'Hi'\ntransition = { type = 'sweep', direction = 'inward' }",
    "wild": f"{COFFEE}\npoints = 1\ntransition = {{ type = 'morph', amount = 10, glow = 10 }}\n"
    "camera = { position = [0, 0, -1e9], fov = 1 }\nreact = { to = 'notes', amount = -10 }",
    "wild gather": f"{COFFEE}\npoints = 7001\ntransition = {{ type = 'gather', amount = 10 }}\n"
    "camera.position = [0, 0, 0.3]\nlook = { turbulence = 10, drift = 10, visible = 1e-9 }",
}
FILMS, FEATURES = (sorted(ROOT.glob(f"scores/{part}*.toml")) for part in ("", "features/"))


def every_stage(device, frame):
    """A hash of what each stage leaves behind."""
    model = frame.layers[0].source.load(device)
    stages = {"points": device.download(model.body.planes), "sums": sums_of(device, frame, model)}
    assert stages["points"].any()
    canvas = drawn(device, frame, model)
    canvas.finish(frame.background)
    stages |= {"linear": canvas.linear(), "rgb": canvas.read(abi.Packing.RGB)()}
    if frame.size[0] % 2 == 0:
        stages["yuv"] = canvas.read(abi.Packing.YUV420)()
        assert np.array_equal(
            canvas.finish_and_read(frame.background, abi.Packing.YUV420)(), stages["yuv"]
        )
    assert np.array_equal(
        canvas.finish_and_read(frame.background, abi.Packing.RGB)(), stages["rgb"]
    )
    canvas.finish(background=None)
    stages["rgba"] = canvas.read(abi.Packing.RGBA)()
    assert np.array_equal(canvas.finish_and_read(None, abi.Packing.RGBA)(), stages["rgba"])
    return {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in stages.items()}


@pytest.mark.parametrize("shot", SHOTS)
@pytest.mark.parametrize(
    ("size", "points"),
    [("333x187", 20_001), ("1080p", 600_000), ("1080p", 1_000_000), ("4k", 100_000)],
)
def test_the_gpu_equals_the_cpu(cpu, cuda, size, points, shot):
    frame = bike_timeline(size, points, SHOTS[shot], "max_points = 1_000_000").describe(37)
    assert every_stage(cuda, frame) == every_stage(cpu, frame)


@pytest.mark.parametrize("shot", EXTREMES)
def test_extreme_scores_give_the_same_bytes(device, shot):
    frame = bike_timeline("320x180", 30_000, EXTREMES[shot]).describe(5)
    assert every_stage(device, frame) == every_stage(CpuDevice(1, "portable"), frame)


@pytest.mark.parametrize("density", ["detail", "even"])
@pytest.mark.parametrize("shape", [(1, 1), (7, 3000), (301, 200), (2100, 2400)])
def test_tracing_gives_the_same_bytes(device, shape, density):
    random = np.random.default_rng(5)
    rgb = random.integers(0, 256, (*shape, 3), np.uint8)
    mask = random.choice(np.uint8([0, 90, 255]), shape) | np.uint8(shape == (1, 1))
    depth = random.integers(0, 65536, (40, 30), np.uint16)
    picture = Picture(rgb, mask, depth) if density == "even" else Picture(rgb)
    here, there = (
        traced.encode(trace_picture(where, picture, 20_000, density).download())
        for where in (device, CpuDevice(3, "portable"))
    )
    assert here == there


@pytest.mark.parametrize("shot", SHOTS)
def test_threads_and_vector_path_change_nothing(shot):
    frame = bike_timeline("640x360", 70_000, SHOTS[shot]).describe(11)
    expected = every_stage(CpuDevice(1, "AVX-512"), frame)
    assert CpuDevice(1, "portable").code_path == "portable"
    assert every_stage(CpuDevice(2, "portable"), frame) == expected
    assert every_stage(CpuDevice(7, "AVX2"), frame) == expected


def test_the_widest_vectors_that_the_cpu_has_are_chosen(monkeypatch):
    monkeypatch.delenv("LIGHTSTUDIO_PORTABLE", raising=False)
    if not (listing := Path("/proc/cpuinfo")).exists():
        pytest.skip("only Linux lists the CPU's features")
    has = set(listing.read_text().split())
    avx2 = "AVX2" if "avx2" in has else "portable"
    widest = "AVX-512" if {"avx512vl", "avx512bw", "avx512dq"} <= has else avx2
    assert (CpuDevice(1).code_path, CpuDevice(1, "AVX2").code_path) == (widest, avx2)


@pytest.mark.parametrize("shot", SHOTS)
def test_the_order_of_splatting_changes_nothing(device, shot):
    frame = bike_timeline("640x360", 50_000, SHOTS[shot]).describe(20)
    model = frame.layers[0].source.load(device)

    def shuffled(cloud):
        planes = device.download(cloud.planes)[:, np.random.default_rng(1).permutation(cloud.count)]
        return Cloud(device, device.upload(planes), cloud.count, cloud.viewpoint)

    expected = sums_of(device, frame, model)
    assert np.count_nonzero(expected) > 10_000
    mixed = Model(shuffled(model.body), shuffled(model.stars), model.subject)
    assert np.array_equal(sums_of(device, frame, mixed), expected)


@pytest.mark.parametrize("count", [1, 2, 5, 70_001])
@pytest.mark.parametrize("bits", [0, 1 << 63, 0x7FF, 0xF00F_0000_0000_0801, 2**64 - 1])
def test_sorting_agrees_with_numpy(device, count, bits):
    keys = np.random.default_rng(count).integers(0, 2**64, count, np.uint64) & np.uint64(bits)
    buffer, spare = device.upload(keys.copy()), device.empty(count, np.uint64)
    device.run("sort", abi.SortArgs(keys=buffer, spare=spare, count=count))
    assert np.array_equal(device.download(buffer), np.sort(keys))


def test_arranging_keeps_every_point_and_brings_neighbours_together(device):
    cloud = trace_picture(device, read_picture(PHOTO, DISPARITY), 50_000, "even")
    before, after = device.download(cloud.planes), device.download(cloud.arranged().planes)
    assert np.array_equal(after[:, np.argsort(after[-1])], before)
    assert np.hypot(*np.diff(after[9:11])).max() < 0.03


@pytest.mark.parametrize("name", ["photo", "morph"])
def test_frame_order_changes_nothing(device, kept_traces, name):
    timeline = load_timeline(ROOT / "scores" / "features" / f"{name}.toml")
    numbers, renderer = range(timeline.frame_count), Renderer(device)
    expected = [renderer.rgb(timeline.describe(number)) for number in numbers]
    for number in np.random.default_rng(2).permutation(numbers).tolist():
        assert np.array_equal(renderer.rgb(timeline.describe(number)), expected[number])
    assert np.array_equal(Renderer(device).rgb(timeline.describe(17)), expected[17])


def test_an_interrupted_frame_leaves_nothing_behind(cpu, monkeypatch):
    frame, renderer = bike_timeline("160x90", 3000).describe(0), Renderer(cpu)
    expected = renderer.rgb(frame)
    with monkeypatch.context() as patch:
        patch.setattr("lightstudio.render.canvas.Canvas.finish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            renderer.rgb(frame)
    assert np.array_equal(renderer.rgb(frame), expected)


def test_a_range_of_frames_equals_those_of_the_whole_film(cli):
    score = ROOT / "scores" / "features" / "photo.toml"
    assert cli("render", score, "--hashes", "all.txt")[0] == 0
    assert cli("render", score, "--hashes", "some.txt", "--frames", "8-13")[0] == 0
    assert cli("render", score, "--hashes", "timed.txt", "--from", "0.8", "--to", "14f")[0] == 0
    expected = Path("all.txt").read_text().splitlines()[8:14]
    assert Path("some.txt").read_text().splitlines() == expected
    assert Path("timed.txt").read_text().splitlines() == expected


def test_a_cpu_without_avx2_or_fma_gives_the_same_sums(cpu):
    frame = bike_timeline("320x180", 20_000, "camera.roll = 7\nlook.exposure = 0.3").describe(9)
    program = (
        "import render.test_same_bytes as t;"
        "frame = t.load_timeline(t.Path('film.toml')).describe(9);"
        "print(t.CpuDevice().code_path, t.every_stage(t.CpuDevice(), frame))"
    )
    assert on_a_plain_cpu(program) == f"portable {every_stage(cpu, frame)}"


@pytest.mark.parametrize("score", FEATURES, ids=lambda path: path.stem)
def test_the_references_hold(cli, device, score):
    options = "--reference", ROOT / "reference_frames", "--device", device.name.split()[0]
    status, printed = cli("verify", score, *options)
    assert status == 0, printed


@pytest.mark.parametrize("score", FILMS, ids=lambda path: path.stem)
def test_the_films_references_hold(device, score):
    """The CPU takes every 17th frame, for the sake of time."""
    manifest = ROOT / "reference_frames" / score.stem / "frames.json"
    expected = json.loads(manifest.read_text())["frames"]
    timeline, renderer = load_timeline(score), Renderer(device)
    assert timeline.frame_count == len(expected)
    for number in range(0, len(expected), 17 if isinstance(device, CpuDevice) else 1):
        assert frame_hash(renderer.rgb(timeline.describe(number))) == expected[number], number


def crowded_frame(size, points, settings):
    """In a transition, with every step that a point can take."""
    film = f"film = {{ size = '{size}', max_points = 1_000_000, shutter = 30 }}\n"
    react = "['notes', { to = 'loudness', drive = 'size' }, { to = 'bass', drive = 'scatter' }]"
    music = f"music = {{ midi = {json.dumps(str(SAMPLES / 'prelude.mid'))}, react = {react} }}\n"
    look = (
        "look = { drift = 1, turbulence = 1, visible = 0.8, vignette = 0.5, lights = [{}, {}] }\n"
    )
    shots = f"[[shot]]\n{BIKE}\npoints = {points}\nduration = 1\n[[shot]]\n{settings}\n"
    title = "[[text]]\ntext = 'Title'\nshadow = 1\nsize = 0.9\nposition = [0.1, 0.1]"
    return timeline_of(film + music + look + shots + title).describe(58)


def sums_and_pixels(device, frame):
    resources = ResourceCache(device)
    found = [picture_of(Renderer(device, transparent), frame) for transparent in (False, True)]
    for layer in frame.layers:
        drawing = plan_drawing(
            layer,
            resources.model(layer.source),
            frame.size,
            resources.transition_paths(layer, frame.size),
        )
        found.append(device.download(Canvas(device, frame.size).sum(drawing.style, drawing.draws)))
    assert len(found) == 4
    return [hashlib.sha256(array.tobytes()).hexdigest() for array in found]


@pytest.mark.parametrize("shot", ARRIVALS)
def test_a_crowded_frame_gives_the_same_sums(device, kept_traces, shot):
    frame = crowded_frame("333x187", 20_001, ARRIVALS[shot])
    assert sums_and_pixels(device, frame) == sums_and_pixels(CpuDevice(3, "portable"), frame)


@pytest.mark.parametrize("shot", ["morph", "morph to a photo"])
def test_the_gpu_equals_the_cpu_in_a_full_size_morph(cpu, cuda, shot):
    frame = crowded_frame("1080p", 1_000_000, ARRIVALS[shot].replace("7001", "600_000"))
    assert sums_and_pixels(cuda, frame) == sums_and_pixels(cpu, frame)


def test_the_seed_changes_the_sparkle(cpu):
    one, other = (
        light_of(cpu, bike_timeline("160x90", 20_000, film=f"seed = {seed}").describe(0))
        for seed in (0, 1)
    )
    assert np.abs(one - other).mean() > 0.1 * one.mean()


def test_the_ranking_never_changes():
    assert hashlib.sha256(blue_noise_ranking()).hexdigest() == (
        "6107799b678f1819d4b71e2617723d7ab4861952cd5a39e88c4a9924ce6a494c"
    )
