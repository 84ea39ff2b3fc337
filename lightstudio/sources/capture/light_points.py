"""Samples a capture as points of light. Each Gaussian's share depends on how visible it is."""

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.exact import GOLDEN
from lightstudio.core.exact_arrays import uniform
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.formats.points import Points
from lightstudio.render.gaussians.subject_frame import VIEWPOINT, Rows, SubjectFrame, along, lengths
from lightstudio.render.gaussians.survey import Survey
from lightstudio.sources.capture.emphasis import by_distance, in_a_place
from lightstudio.sources.capture.morton import curve_keys
from lightstudio.sources.capture.sampling import colours_of, from_own_axes, sample_of

# The steps of the R3 low-discrepancy sequence, whose multiples fill a cube evenly.
R3_STEPS = np.array([[0.8191725133961645], [0.6710436067037893], [0.5497004779019703]])
DIMMING = 0.7  # compensates for partly hidden points, which keep too much light
SPREAD, CLOUD_SPREAD = 0.8, 0.45  # of a Gaussian's deviations


def _points(rows: Rows, normals: Rows, colours: Rows, weights: Rows, emphasis: Rows) -> Points:
    rows = np.clip(rows, -1e6, 1e6)
    return Points(
        position=rows.T.astype(np.float32),
        normal=normals.T.astype(np.float32),
        color=np.rint(255 * colours.T).astype(np.uint8),
        uv=np.clip(0.5 + rows[:2].T * (0.5, -0.5), 0, 1).astype(np.float32),
        weight=weights.astype(np.float32),
        emphasis=emphasis.astype(np.float32),
        viewpoint=VIEWPOINT,
    )


def _low_discrepancy_indices(density: Rows, count: int) -> NDArray[np.intp]:
    """Draws indices in proportion to a density. Every prefix is an even sample too."""
    running = np.cumsum(density)
    places = (0.5 + np.arange(count) * GOLDEN) % 1 * running[-1]
    return np.asarray(np.searchsorted(running[:-1], places, side="right"))


def coarse_points(gaussians: Gaussians, frame: SubjectFrame, count: int) -> Points:
    """A small sample of the capture, weighted by opacity alone."""
    sample, opacities = sample_of(gaussians, 16 * count)
    chosen = sample[_low_discrepancy_indices(opacities, count)]
    rows = frame.rows_from_capture(gaussians.position[:, chosen])
    colours = colours_of(gaussians, chosen)
    return _points(rows, np.zeros_like(rows), colours, np.ones(count), by_distance(rows))


def _offsets(gaussians: Gaussians, chosen: NDArray[np.intp], spread: float) -> Rows:
    """Each point's offset from its Gaussian's centre. Points of one Gaussian are evenly spread."""
    order = np.argsort(chosen, kind="stable")
    ranks = np.empty(len(chosen))
    ranks[order] = np.arange(len(chosen)) - np.searchsorted(chosen[order], chosen[order])
    starts = np.stack([uniform(axis, len(gaussians))[chosen] for axis in range(3)])
    # Jitter, or the points of a wide Gaussian would show their lattice.
    starts += np.stack([0.25 * uniform(3 + axis, len(chosen)) for axis in range(3)])
    cube = 2 * ((starts + ranks * R3_STEPS) % 1) - 1
    # Approximates the inverse of the normal distribution's CDF.
    quantiles = cube * (1.15 + 1.1 * cube * cube * cube * cube)
    deviations = exact_arrays.exp(np.minimum(gaussians.log_scale[:, chosen], 40))
    return from_own_axes(gaussians, chosen, spread * quantiles * deviations)


def _normals(
    gaussians: Gaussians, frame: SubjectFrame, chosen: NDArray[np.intp], view_direction: Rows
) -> Rows:
    """Turns `view_direction` towards a flat Gaussian's thinnest axis, so that lamps shade it."""
    logs = np.clip(gaussians.log_scale[:, chosen], -40, 40)
    least, second, _ = np.sort(logs, axis=0)
    thinnest = np.eye(3)[:, logs.argmin(axis=0)] * np.minimum(second - least, 1)
    axes = along((frame.right, frame.up, frame.back), from_own_axes(gaussians, chosen, thinnest))
    view_direction = view_direction / (lengths(view_direction) + 1e-300)
    x, y, z = axes * view_direction
    normals = 0.4 * view_direction + axes * np.clip(4 * (x + y + z), -1, 1)
    return np.asarray(normals / (lengths(normals) + 1e-9))


def points_of_light(
    gaussians: Gaussians, frame: SubjectFrame, rows: Rows, found: Survey, count: int, is_cloud: bool
) -> tuple[Points, NDArray[np.intp]]:
    """Returns the points, and the index of the Gaussian that each came from."""
    seen = np.flatnonzero(found.widest)
    seen = seen[np.argsort(curve_keys(rows[:, seen]), kind="stable")]
    # Bright parts and the subject get more points, as in a picture.
    colours = colours_of(gaussians, seen)
    if frame.region:
        _, middle, longest = np.sort(np.clip(gaussians.log_scale[:, seen], -40, 40), axis=0)
        sizes = exact_arrays.exp((middle + longest) / 2) / frame.unit
        emphasis = in_a_place(rows[:, seen], colours, sizes, found, seen)
    else:
        emphasis = by_distance(rows[:, seen])
    density = found.pixels[seen] * (0.2 + colours.max(axis=0)) * emphasis
    picks = _low_discrepancy_indices(density, count)
    chosen = seen[picks]
    # A weight of 1 is an equal share of a picture that measures 2 by 2 units.
    weights = DIMMING * found.widest[chosen] / 4 * exact_arrays.total(density) / density[picks]
    normals = _normals(gaussians, frame, chosen, found.view_direction[:, chosen])
    offsets = _offsets(gaussians, chosen, CLOUD_SPREAD if is_cloud else SPREAD)
    scattered = frame.rows_from_capture(gaussians.position[:, chosen] + offsets)
    points = _points(
        scattered, normals, colours[:, picks], np.minimum(weights, 1e20), emphasis[picks]
    )
    return points, chosen
