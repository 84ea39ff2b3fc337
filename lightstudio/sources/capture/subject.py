"""Fits a subject frame to the whole of a capture, apart from its floaters."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.exact_arrays import total, weighted_quantile
from lightstudio.core.vectors import Vector, add, cross, direction, dot, scaled
from lightstudio.formats.captures.cameras import View
from lightstudio.formats.captures.gaussians import Gaussians, PointCloud
from lightstudio.render.gaussians.region import Region, pitch_of
from lightstudio.render.gaussians.subject_frame import VIEWPOINT, Rows, SubjectFrame, along, ends_of
from lightstudio.sources.capture.sampling import from_own_axes, sample_of

SAMPLE = 32768
CORE_TRIM = 0.05  # the share of the weight that is cut from each side to find the core
FLOATER_MARGIN = 0.35  # beyond the core by this share of its length, a Gaussian is a floater
BOX_TRIM = 0.002  # the share of the rest that may lie outside the subject's box, on each side
EXTENT_SIGMAS = 1.7
FRONT_CELLS, FRONT_BIAS = 48, 1.25
NEAR_TURN = 0.15  # times the field of view, to each side of a capture's one photograph
NEAR_TRIM = 0.02  # the nearest share of the Gaussians, whose depths are clamped


def find_subject_frame(
    capture: Gaussians | PointCloud, up: Vector, sure: bool = True
) -> SubjectFrame:
    chosen, opacities = sample_of(capture, SAMPLE)
    positions = np.clip(capture.position[:, chosen].astype(np.float64), -1e12, 1e12)
    stored = capture.camera
    if stored and (frame := _frame_from_view(stored.view, positions, opacities, up, sure)):
        return frame
    # Tools' axis conventions differ by rotations about x, so the usual front follows from up.
    back = direction(cross((1, 0, 0), up) if abs(up[0]) < 0.9 else cross(up, (0, 1, 0)))
    axes = cross(up, back), up, back
    rows = along(axes, positions)
    weights = opacities * _width_weights(capture, chosen)
    low, high = ends_of(rows, weights, CORE_TRIM)
    margin = FLOATER_MARGIN * (high - low).max()
    kept = ((rows >= low - margin) & (rows <= high + margin)).all(axis=0)
    back = _front(positions[:, kept], up, back)
    axes = cross(up, back), up, back
    major_axes = _major_axes(capture, chosen[kept], margin)
    tips = np.hstack([positions[:, kept] + major_axes, positions[:, kept] - major_axes])
    rows, weights = along(axes, tips), np.tile(weights[kept], 2)
    low, high = ends_of(rows, weights, BOX_TRIM)
    x, heights, z = np.clip(rows, low, high) - (low + high) / 2
    radii = np.sqrt(x * x + z * z)
    unit = max(weighted_quantile(radii, weights, 1 - BOX_TRIM), float(np.abs(heights).max()))
    unit = unit if unit > 1e-20 else _largest_gaussian_size(capture, chosen)
    outline = _outline(np.minimum(radii / unit, 1), heights / unit)
    return SubjectFrame(_from_axes((low + high) / 2, axes), *axes, unit, sure, outline)


def _frame_from_view(
    view: View, positions: Rows, weights: Rows, up: Vector, sure: bool
) -> SubjectFrame | None:
    """A frame in which the stored camera stands where a picture's would. Its centre is at the mean
    disparity, so an orbit moves near and far things equally, and a sky barely shifts it."""
    depths = along((view.forward,), positions - np.array(view.position)[:, None])[0]
    if not (ahead := depths > 1e-20).any():
        return None
    depths, weights = depths[ahead], weights[ahead]
    depths = np.maximum(depths, weighted_quantile(depths, weights, NEAR_TRIM))
    depth = total(weights) / total(weights / depths)
    right = direction(cross(view.forward, up), cross(view.up, up), cross((1, 0, 0), up), (0, 0, 1))
    axes, centre = (right, up, cross(right, up)), add(view.position, view.forward, depth)
    x, y, z = (dot(view.forward, axis) for axis in axes)
    pitch = pitch_of((x, y, z))
    region = Region(pitch, view.fov, "arc", NEAR_TURN * view.fov, NEAR_TURN)
    return SubjectFrame(centre, *axes, depth / VIEWPOINT.eye, sure, None, region, view)


def _from_axes(parts: Rows, axes: tuple[Vector, Vector, Vector]) -> Vector:
    x, y, z = parts[:, 0].tolist()
    return add(add(scaled(axes[0], x), axes[1], y), axes[2], z)


def _major_axes(capture: Gaussians | PointCloud, chosen: NDArray[np.intp], most: float) -> Rows:
    """The vector from each Gaussian's centre to its visible end, along its longest axis."""
    if isinstance(capture, PointCloud):
        return np.zeros((3, len(chosen)))
    logs = np.clip(capture.log_scale[:, chosen], -40, 40)
    reach = np.minimum(EXTENT_SIGMAS * exact_arrays.exp(logs.max(axis=0)), most)
    return from_own_axes(capture, chosen, np.eye(3)[:, logs.argmax(axis=0)] * reach)


def _width_weights(capture: Gaussians | PointCloud, chosen: NDArray[np.intp]) -> Rows:
    """Wide Gaussians count more, since a plain surface has few. The cap limits floaters."""
    if isinstance(capture, PointCloud):
        return np.ones(len(chosen))
    second = exact_arrays.exp(np.clip(np.sort(capture.log_scale[:, chosen], axis=0)[1], -40, 40))
    typical = np.sort(second)[len(second) // 2]
    return np.asarray(np.clip(second / typical, 1, 8))


def _front(positions: NDArray[Any], up: Vector, usual: Vector) -> Vector:
    """The side, of four, from which the most centres are visible, since detail has more centres."""

    def visible_count(back: Vector) -> float:
        rows = along((cross(up, back), up, back), positions)
        rows -= rows.min(axis=1)[:, None]
        x, y, z = rows * (FRONT_CELLS / max(float(rows.max()), 1e-20))
        cells = x.astype(np.intp) * (FRONT_CELLS + 1) + y.astype(np.intp)
        nearest = np.zeros(cells.max() + 1)
        np.maximum.at(nearest, cells, z)
        return np.count_nonzero(z > nearest[cells] - 0.7) * (FRONT_BIAS if back == usual else 1)

    right = cross(up, usual)
    return max((usual, right, scaled(right, -1), scaled(usual, -1)), key=visible_count)


def _largest_gaussian_size(capture: Gaussians | PointCloud, chosen: NDArray[np.intp]) -> float:
    """For a capture whose centres all coincide."""
    if isinstance(capture, PointCloud):
        return 1
    largest = float(exact_arrays.exp(capture.log_scale[:, chosen].max()))
    return 3 * largest if 1e-20 < largest < 1e20 else 1


def _outline(radii: Rows, heights: Rows) -> Rows:
    """The subject's profile as a solid of revolution: the widest point at each height."""
    slices = np.floor(heights * 16).astype(np.int64)
    order = np.lexsort((radii, slices))
    widest = order[np.flatnonzero(np.diff(slices[order], append=math.inf))]
    chosen = np.concatenate([widest, [heights.argmin(), heights.argmax()]])
    return np.stack([radii[chosen], heights[chosen]])
