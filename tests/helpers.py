"""Inputs and shortcuts that several test files share."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lightstudio.media.points import Points, Viewpoint
from lightstudio.render.canvas import Canvas
from lightstudio.scene.cloud import Cloud
from lightstudio.scene.drawing import plan_drawing
from lightstudio.scene.sources import Model, load_model
from lightstudio.score.load import load_timeline

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "scores" / "samples"
PHOTO, DISPARITY = SAMPLES / "motorcycle.png", SAMPLES / "motorcycle-disparity.npz"
BIKE = f"source = {json.dumps(str(PHOTO))}\ndepth = {json.dumps(str(DISPARITY))}"
COMMAND = [sys.executable, "-m", "lightstudio"]
PLAIN = "look = { bloom = 0, sparkle = 0, twinkle = 0, stars = 0, dust = 0, light.strength = 0 }"
VIEW = Viewpoint(aspect=1.0, fov=42.0, subject_z=0.0, density="even")


def real_input(name):
    """A file from the optional folder of real inputs beside the checkout."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip("the folder of real inputs is absent")
    return path


def save_picture(name, pixels):
    Image.fromarray(np.asarray(pixels)).save(name)
    return Path(name)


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


def drawn(device, frame, model):
    """A canvas with the frame's points in its sums, and their drawing."""
    drawing = plan_drawing(frame.layers[0], model, frame.size)
    canvas = Canvas(device, frame.size, frame.layers[0].look.style)
    canvas.draw(drawing)
    return canvas, drawing


def sums_of(device, frame, model=None):
    model = model or load_model(device, frame.layers[0].source)
    return device.download(drawn(device, frame, model)[0].sums)


def light_of(device, frame, model=None):
    """Linear RGBA, before tone."""
    model = model or load_model(device, frame.layers[0].source)
    canvas, drawing = drawn(device, frame, model)
    return canvas.linear(canvas.collapse(drawing)).astype(np.float64)


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((np.asarray(a, float) - np.asarray(b, float)) ** 2))
