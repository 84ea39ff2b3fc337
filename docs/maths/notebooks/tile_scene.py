"""The scene whose drawing chapter 10 speeds up, and that chapter's diagram."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
from course import BLUE, GREEN, GREY, ORANGE, WIDTH, chapter
from matplotlib.patches import Ellipse, Rectangle
from scenes import Scene, Splats, joined, knot

TUBE = slice(4000)  # the knot without its floor


def knots() -> Scene:
    """Four knots that hide much of one another."""
    one = knot().only(TUBE)
    places = (-0.65, 0, 0), (0.2, -0.05, -0.95), (1.45, 0.1, -1.9), (-0.3, 0.3, -2.8)
    return joined(
        *(
            replace(one, means=one.means + place, colours=one.colours * 0.8**i)
            for i, place in enumerate(places)
        )
    )


def camera_of(width: int, height: int):
    return chapter(1).look_at((0, 1.1, 3.75), (0, 1.05, 0), 36, width, height)


def as_structs(splats: Splats) -> np.ndarray:
    """Nine 32-bit floats for each, as in the chapter's `struct Splat`."""
    inverses = np.linalg.inv(splats.covariances).reshape(-1, 4)[:, [0, 1, 3]]
    columns = splats.means, inverses, splats.opacities, splats.colours
    return np.ascontiguousarray(np.column_stack(columns), np.float32)


def show_keys(list_tiles: Callable) -> None:
    """Three splats on six tiles, with the lists that the chapter's own function makes of them."""
    flat, names, colours = chapter(2), "ABC", (BLUE, ORANGE, GREEN)
    shapes = (0.45, 3.6, 1.7), (-0.5, 2.9, 1.5), (0.1, 3.0, 1.3)
    means, depths = np.array([(14.0, 12), (30, 16.5), (38, 24)]), np.array([5.0, 2, 3])
    covariances = np.array([flat.covariance_2d(*shape) for shape in shapes])
    splats = Splats(means, covariances, depths, np.full(3, 0.9), np.zeros((3, 3)))
    entries, starts = list_tiles(splats, 48, 32)
    tiles, reach = np.repeat(np.arange(6), np.diff(starts)), flat.reach(0.9)

    _, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 2.35), width_ratios=(2, 3))
    for tile in range(6):
        corner = np.array([tile % 3, tile // 3]) * 16
        left.add_patch(Rectangle(corner, 16, 16, fill=False, color=GREY))
        left.text(corner[0] + 0.8, (2, 30)[tile // 3], tile, color=GREY, va="center")
    for i, (angle, along, across) in enumerate(shapes):
        half, size = reach * np.sqrt(covariances[i].diagonal()), 2 * reach
        style = {"angle": np.degrees(angle), "color": colours[i], "alpha": 0.85, "linewidth": 0}
        left.add_patch(
            Ellipse(means[i], size * along, size * across, zorder=9 - depths[i], **style)
        )
        left.add_patch(Rectangle(means[i] - half, *2 * half, fill=False, color=colours[i], ls=":"))
        label = f"{names[i]}, depth {depths[i]:.0f}"
        left.text(*means[i], label, color="white", ha="center", va="center", zorder=9, size=8.5)
    left.set(xlim=(-0.3, 48.3), ylim=(32.3, -0.3), aspect=1, title="Splats and their boxes")

    rows = {"Keys (tile, depth), splat by splat": np.lexsort((tiles, entries))}
    rows["Sorted: a list for each tile, nearest first"] = np.arange(len(entries))
    for y, (title, order) in zip((0.6, 2.3), rows.items(), strict=True):
        right.text(0.05, y - 0.15, title)
        for x, (tile, i) in enumerate(zip(tiles[order], entries[order], strict=True)):
            right.add_patch(Rectangle((x + 0.05, y), 0.9, 0.75, color=colours[i], linewidth=0))
            label = f"{names[i]}\n{tile}, {depths[i]:.0f}"
            right.text(x + 0.5, y + 0.39, label, color="white", ha="center", va="center")
    for tile, (start, end) in enumerate(pairwise(starts)):
        right.plot((start + 0.08, end - 0.08), (3.2, 3.2), color=GREY)
        right.text(
            (start + end) / 2, 3.3, f"tile {tile}", color=GREY, ha="center", va="top", size=8
        )
    right.set(xlim=(0, len(entries)), ylim=(3.7, 0.1))
    for axes in left, right:
        axes.set_axis_off()
    plt.show()
