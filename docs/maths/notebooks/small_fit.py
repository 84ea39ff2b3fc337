"""A few Gaussians that lightstudio's real stages fit to a photo, the same on every machine."""

from dataclasses import replace
from functools import cache

import kernels
import numpy as np
from course import SAMPLES, chapter
from PIL import Image
from scenes import Scene
from stages import Stages

WIDTH, HEIGHT, COUNT = 120, 80, 256
CAMERA = chapter(1).Camera(np.zeros(3), np.eye(3), 100, WIDTH, HEIGHT)
RATES = {"position": 4e-3, "scale": 0.04, "rotation": 0.04, "opacity": 0.05, "colour": 0.05}


@cache
def photo() -> np.ndarray:
    with Image.open(SAMPLES / "coffee.png") as image:
        return np.asarray(image.convert("RGB").reduce(5), np.float32) / 255


def first_guess() -> Scene:
    """Grey balls all over the view. The first is larger than the rest."""
    random = np.random.default_rng(11)
    means = random.uniform((-0.6, -0.4, 0.95), (0.6, 0.4, 1.05), (COUNT, 3))
    scales = np.full((COUNT, 3), 0.04)
    means[0], scales[0] = (0, 0, 0.96), (0.2, 0.13, 0.1)
    quaternions = random.uniform(-1, 1, (COUNT, 4))
    quaternions[0] = 1, 0, 0, 0
    return Scene(means, scales, quaternions, np.full(COUNT, 0.5), np.full((COUNT, 3), 0.5))


def weights_of(index: int) -> np.ndarray:
    """A Gaussian's weight in each pixel of the first guess: the picture if it alone were white."""
    colours = np.zeros((COUNT, 3))
    colours[index] = 1
    scene = replace(first_guess(), colours=colours)
    return Stages(kernels.device(), CAMERA, scene).picture()[..., 0]


def start(device=None) -> Stages:
    return Stages(device or kernels.device(), CAMERA, first_guess())


def fit(steps: int, nudge: bool = False, device=None) -> np.ndarray:
    """The picture before each step. `nudge` flips the last bit of the first Gaussian's depth."""
    stages, pictures, decay = start(device), [], 1.0
    if nudge:
        state = stages.device.download(stages.state)
        state.view(np.uint32)[2, 0] ^= 1
        stages.device.fill(stages.state, state)
    for step in range(steps):
        pictures.append(stages.picture())
        stages.sums(pictures[-1] - photo())
        decay *= 0.999  # Adam's mean of squares starts at zero
        pace = np.sqrt(1 - decay) * min(1, 4 * (1 - step / steps))
        stages.update(**{f"{name}_rate": pace * rate for name, rate in RATES.items()})
    return np.array(pictures)
