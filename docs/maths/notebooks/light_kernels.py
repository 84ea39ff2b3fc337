"""lightstudio's tracer and its splatter of points, on plain arrays."""

from functools import cache

import matplotlib.pyplot as plt
import numpy as np
from course import SAMPLES, WIDTH
from kernels import device

from lightstudio.formats.pictures.picture import Picture, read_picture
from lightstudio.native import abi
from lightstudio.native.library import blue_noise_ranking
from lightstudio.render.drawing import Drawing
from lightstudio.render.points.tracer import trace_picture
from lightstudio.render.pyramids import Pyramids

APERTURE = 256  # the blur's radius at infinity, in pixels


def ranking() -> np.ndarray:
    """The tracer's 2²⁰ points in the unit square, in their order."""
    return (blue_noise_ranking().reshape(-1, 2) + 0.5) / 2**16


@cache
def _face() -> np.ndarray:
    return read_picture(SAMPLES / "astronaut.png").rgb[10:266, 96:352].copy()


def brightness_at(points: np.ndarray) -> np.ndarray:
    """The portrait's, from just above 0 to 1, at points of the unit square."""
    columns, rows = (points * len(_face())).astype(int).T
    return np.maximum((_face().mean(axis=2) / 255) ** 2, 1 / 255)[rows, columns]


def trace(count: int) -> np.ndarray:
    """The real tracer's places for the portrait."""
    return trace_picture(device(), Picture(_face()), count, "detail").download().uv


def splat(
    places: np.ndarray,
    variances: np.ndarray,
    size: tuple[int, int],
    colours: np.ndarray | float = 1,
    as_discs: bool = False,
) -> np.ndarray:
    """The real `splat` and `collapse` stages. A point's light adds up to its colour.

    The stages take points in space, so each is put at the depth where the lens blurs it enough.
    """
    count = len(places)
    depths = 1 / (1 - 2 * np.sqrt(np.asarray(variances) - 0.25) / APERTURE)
    planes = np.zeros((abi.PLANES, count), np.float32)
    planes[:3] = *(np.transpose(places) * depths), depths
    planes[abi.RED : abi.RED + 3] = np.broadcast_to(colours, (count, 3)).T
    planes[abi.WEIGHT], planes[abi.EMPHASIS] = depths * depths, 1
    args = abi.DrawArgs(eye=1, share=1, variance=0.25, ambient=(1, 1, 1))
    args.body.cloud = abi.Cloud(planes=device().upload(planes), count=count)
    args.camera = abi.Camera(right=(1, 0, 0), down=(0, 1, 0), forward=(0, 0, 1), focal=1, focus=1)
    args.camera.aperture, args.camera.near, args.camera.fading = APERTURE, 0.1, 10
    args.look.visible, args.loop.open, args.round_end = 1, 1, count * as_discs
    pyramids, gain = Pyramids(device(), size), 1 / (abi.UNIT_POWER * abi.STAMP_SUM)
    pyramids.draw(Drawing("light", (args,), gain=gain, exposure=1, tint=(1, 1, 1), opacity=1))
    return pyramids.linear()[..., :3].astype(float)


def fairy_lights(as_discs: bool) -> np.ndarray:
    """Strings of lamps that run out of focus, as a screen would show them."""
    along = np.tile(np.linspace(0, 1, 20) ** 2, 3)
    string = np.repeat([0, 1, 2], 20)
    x = 22 + 352 * along + 9 * string
    y = 40 + 42 * string + (52 + 14 * string) * along * (2.7 - 2.4 * along)
    variances = 0.5 + (11.5 * along) ** 2
    hues = np.array([[1, 0.5, 0.12], [1, 0.16, 0.2], [1, 0.72, 0.36], [0.12, 0.45, 1]])
    colours = hues[(np.arange(60) + string) % 4] * (40 + 19 * variances[:, None] ** 0.9)
    # The stages cap a point's power, so the lamps are drawn dim and brightened afterwards.
    light = 4 * splat(np.column_stack([x, y]), variances, (432, 240), colours / 4, as_discs)
    return (1 - np.exp(-light)) ** (1 / 1.6)


def show_points(sets: dict[str, np.ndarray], dot: float, more: int = 0) -> np.ndarray:
    """Draws points of the unit square as lights. Gives the axes, with `more` left empty."""
    columns = len(sets) + more
    _, row = plt.subplots(1, columns, figsize=(WIDTH, WIDTH / columns + 0.25))
    for axes in row:
        axes.set(xticks=[], yticks=[], aspect=1, facecolor="black")
        axes.spines[:].set_visible(False)
    for axes, (title, points) in zip(row, sets.items(), strict=False):
        axes.scatter(*points.T, s=dot, color="white", linewidths=0)
        axes.set(title=title, xlim=(0, 1), ylim=(1, 0))
    return row
