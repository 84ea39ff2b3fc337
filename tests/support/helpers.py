"""Inputs and shortcuts that several test files share."""

import json
import os
import re
import struct
import subprocess
import sys
import zlib
from fractions import Fraction
from functools import cache
from pathlib import Path

import mido
import numpy as np
import pytest
from PIL import Image

from lightstudio import InputError
from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.formats.points import Points, Viewpoint
from lightstudio.loading import load_timeline
from lightstudio.render.canvas import Canvas
from lightstudio.render.drawing import plan_drawing
from lightstudio.render.model import Model
from lightstudio.render.packings import picture_packing
from lightstudio.render.photo.warp import with_warps
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.renderer import Renderer
from lightstudio.render.resources import ResourceCache
from lightstudio.render.viewport import whole_frame

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "scores" / "samples"
PHOTO, DISPARITY = SAMPLES / "motorcycle.png", SAMPLES / "motorcycle-disparity.npz"
BIKE = f"source = {json.dumps(str(PHOTO))}\ndepth = {json.dumps(str(DISPARITY))}"
COFFEE = f"source = {json.dumps(str(SAMPLES / 'coffee.png'))}"
BLOSSOM = f"source = {json.dumps(str(SAMPLES / 'blossom.spz'))}"
COMMAND = [sys.executable, "-m", "lightstudio"]
PLAIN = (
    "look = { bloom = 0, sparkle = 0, twinkle = 0, stars = 0, dust = 0, drift = 0, "
    "light.strength = 0 }"
)
BARE = "duration = 8\ntransition = 'gather'\nexit = 'disperse'\n"  # a bare picture's shot
VIEW = Viewpoint(aspect=1.0, fov=42.0, subject_z=0.0, density="even")


def real_input(name):
    """A file from the optional folder of real inputs beside the checkout."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip("the folder of real inputs is absent")
    return path


def on_a_plain_cpu(program):
    """What a Python program prints on a CPU without AVX2 or FMA. It may import the tests."""
    masked = {
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3",
        "LIGHTSTUDIO_PORTABLE": "1",
        "PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")]),
    }
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, env=os.environ | masked, text=True).strip()


def contents_here():
    """Every file under the current folder."""
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def save_picture(name, pixels):
    Image.fromarray(np.asarray(pixels)).save(name)
    return Path(name)


def chunk(kind, data):
    """Of a PNG."""
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def pixels_of(path):
    with Image.open(path) as image:
        return np.asarray(image)


def noise_picture(name="noise.png", shape=(48, 64), seed=0):
    return save_picture(name, np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8))


def write_score(text, name="film.toml"):
    Path(name).write_text(text)
    return Path(name)


def small_score(film="", shot="", name="film.toml"):
    """Ten frames of 96 by 54 pixels."""
    noise_picture()
    return write_score(
        f'[film]\nsize = "96x54"\nfps = 10\n{film}\n'
        f'[[shot]]\nsource = "noise.png"\npoints = 3000\nduration = 1\n{shot}\n',
        name,
    )


def bike_timeline(size, points, shot="", film=""):
    text = f'[film]\nsize = "{size}"\n{film}\n[[shot]]\n{BIKE}\npoints = {points}\n{shot}\n'
    return load_timeline(write_score(text))


def timeline_of(text):
    return load_timeline(write_score(text))


def mistakes_in(text):
    """The messages, without their excerpts."""
    with pytest.raises(InputError) as raised:
        timeline_of(text)
    return [line for line in str(raised.value).splitlines() if not line.startswith(" ")]


renderer_on = cache(Renderer)


def frames_of(device, timeline, numbers=None):
    """Keeps what it traces by path, so it is for the samples alone."""
    renderer = renderer_on(device)
    numbers = range(timeline.frame_count) if numbers is None else numbers
    return np.array([renderer.rgb(timeline.describe(number)) for number in numbers], int)


def picture_of(renderer, frame):
    """RGB, or RGBA with straight alpha if the renderer is transparent."""
    packing = picture_packing(renderer.transparent)
    return renderer.render(frame, [packing])[packing]


def step(a, b):
    return np.abs(a - b).mean()


def centre_of(image):
    y, x = np.mgrid[: image.shape[0], : image.shape[1]] + 0.5
    return np.array([np.average(x, weights=image), np.average(y, weights=image)])


def write_midi(name, *tracks, tempo=500_000):
    """Each track is a name and its notes: (beat, pitch, velocity)."""
    file = mido.MidiFile(ticks_per_beat=480)
    file.add_track().append(mido.MetaMessage("set_tempo", tempo=tempo))
    for title, notes in tracks:
        track, now = file.add_track(title), 0
        events = [(b + end / 4, p, v * (1 - end)) for b, p, v in notes for end in (0, 1)]
        for beat, pitch, velocity in sorted(events):
            wait, now = round(beat * 480) - now, round(beat * 480)
            track.append(mido.Message("note_on", note=pitch, velocity=velocity, time=wait))
    file.save(name)


def packet_times(path, stream):
    """When each packet of a stream starts and ends, as a player sees it."""
    command = [find_ffmpeg(), "-v", "error", "-copyts", "-i", path, "-map", stream, "-c", "copy"]
    listing = subprocess.check_output([*command, "-f", "framecrc", "-"], text=True)
    tick = Fraction(re.search(r"#tb 0: (\S+)", listing)[1])
    rows = re.findall(r"^0, *-?\d+, *(-?\d+), *(\d+)", listing, re.MULTILINE)
    return sorted((int(at) * tick, (int(at) + int(length)) * tick) for at, length in rows)


def white_points(positions, **changes):
    count = len(positions)
    fields = {
        "position": np.asarray(positions, np.float32),
        "normal": np.tile(np.float32([0, 0, 1]), (count, 1)),
        "color": np.full((count, 3), 255, np.uint8),
        "uv": np.full((count, 2), 0.5, np.float32),
        "weight": np.ones(count, np.float32),
        "emphasis": np.ones(count, np.float32),
    }
    return Points(**{**fields, **changes}, viewpoint=VIEW)


def model_of(device, points):
    return Model.of(Cloud.upload(device, points))


def drawing_of(frame, model):
    return plan_drawing(frame.layers[0], model, frame.size)


def drawn(device, frame, model):
    """A canvas with the frame's first layer on it."""
    canvas = Canvas(device, frame.size)
    drawing = drawing_of(frame, model)
    if model.photo:
        viewport = whole_frame(frame.size)
        drawing = with_warps(drawing, frame.layers[0], model, viewport, ResourceCache(device))
    canvas.draw(drawing)
    return canvas


def sums_of(device, frame, model=None):
    """A row of cells for each channel."""
    model = model or frame.layers[0].source.load(device)
    drawing = drawing_of(frame, model)
    return device.download(Canvas(device, frame.size).sum(drawing.style, drawing.draws))


def light_of(device, frame, model=None):
    """Linear RGBA, before tone."""
    model = model or frame.layers[0].source.load(device)
    return drawn(device, frame, model).linear().astype(np.float64)


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((np.asarray(a, float) - np.asarray(b, float)) ** 2))
