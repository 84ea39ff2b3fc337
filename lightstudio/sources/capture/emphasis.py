"""How much each of a capture's Gaussians belongs to its subject, which carries the light."""

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.exact_arrays import weighted_quantile
from lightstudio.render.gaussians.subject_frame import Rows, lengths
from lightstudio.render.gaussians.survey import Survey

DISTINCT = 0.15  # the distance in colour at which a Gaussian is half distinct
CELL, CELLS = 0.07, 64  # of the grid that pools Gaussians: in the subject frame, and to a side
SUBJECT_SHARE = 0.1  # of what the camera sees, which gets the full emphasis
BACKDROP = 0.012
LARGE = 0.02  # radians
SAMPLE = 32768


def by_distance(rows: Rows) -> Rows:
    """Dims what lies round an object."""
    beyond = np.maximum(lengths(rows) - 1.3, 0)
    return np.asarray(0.12 + 0.88 / (1 + beyond * beyond))


def _quantile(values: Rows, weights: Rows, share: float) -> float:
    few = slice(None, None, 1 + len(values) // SAMPLE)
    return weighted_quantile(values[few], weights[few], share)


def distinctness(colours: Rows, weights: Rows) -> Rows:
    """From 0 to 1: how far each colour is from the usual, since a subject differs from its ground.
    Lightness counts for little, because shading changes it."""
    red, green, blue = colours
    parts = red - green, (red + green) / 2 - blue, (red + green + blue) / 12
    distances = lengths(np.array([part - _quantile(part, weights, 0.5) for part in parts]))
    return np.asarray(distances / (distances + DISTINCT))


def _pooled(rows: Rows, *values: Rows) -> list[Rows]:
    """The sum of each value about every Gaussian. The grid widens outwards, to hold a sky."""
    places = rows / (CELL * CELLS / 2)
    x, y, z = (places / (1 + np.abs(places)) * (CELLS / 2 - 1e-6) + CELLS / 2).astype(np.intp)
    cells, sums = (x * CELLS + y) * CELLS + z, []
    for value in values:
        grid = np.bincount(cells, value, CELLS**3).reshape(CELLS, CELLS, CELLS)
        for axis in 2 * (0, 1, 2):
            grid = np.roll(grid, 1, axis) + grid + np.roll(grid, -1, axis)
        sums.append(grid.ravel()[cells])
    return sums


def in_a_place(
    rows: Rows, colours: Rows, sizes: Rows, found: Survey, seen: NDArray[np.intp]
) -> Rows:
    """A subject is near the middle, has many Gaussians for its area, and has colours of its own.
    Pooling lets a plain face share in the detail round it. The rows are those of `seen`."""
    pixels = found.pixels[seen]
    distinct = distinctness(colours, pixels)
    own, shown, count, area = _pooled(
        rows, distinct * pixels, pixels, np.ones(len(seen)), found.widest[seen]
    )
    depth, central = found.depth[seen] / pixels, found.central[seen] / pixels
    # Gaussians are always finest near the cameras, and there they are mostly floor or haze.
    detail = np.sqrt(np.sqrt(count / (area + 1e-30))) * np.minimum(depth, 1.3 * max(found.depths))
    interest = (0.02 + distinct + own / shown) * detail * (0.4 + central)
    share = np.minimum(interest / _quantile(interest, pixels, 1 - SUBJECT_SHARE), 1)
    # A large Gaussian is a wall or a sky, and its points would stray over the subject.
    angles = sizes / (LARGE * depth)
    return np.asarray(BACKDROP + (1 - BACKDROP) * share * share * share / (1 + angles * angles))
