"""What a shot's camera sees of a capture, sampled from views along its path."""

import logging
import time

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact
from lightstudio.core.exact_arrays import total
from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Size, add, cross, dot, length
from lightstudio.render.gaussians.buffers import DeviceGaussians
from lightstudio.render.gaussians.subject_frame import Rows, lengths
from lightstudio.render.gaussians.view import View

# A view is skipped if an earlier one is within this angle, this share of its depth, and this zoom.
SIMILAR_DEGREES, SIMILAR_SHIFT, SIMILAR_ZOOM = 20, 0.38, 0.4
VIEWS_BEFORE_WIDENING = 48
MIDDLE = 0.25  # a radius, as a share of a view's shorter side
PROGRESS_EVERY = 2  # seconds

log = logging.getLogger(__name__)


@identity_record
class Survey:
    """From `pixels` on, each has a column for each Gaussian."""

    size: Size
    views: list[View]
    depths: list[float]  # the mean of what each view sees
    shown: list[tuple[NDArray[np.int32], NDArray[np.float32]]]  # in each: which, and their areas
    pixels: Rows  # over all views
    depth: Rows  # summed over those pixels, as is the next
    central: Rows  # 1 in the middle of a view
    widest: Rows  # its area in the subject frame, in the view that shows most of it
    view_direction: Rows  # towards the cameras that see it


def _is_similar(view: View, depth: float, other: View, tolerance: float, size: Size) -> bool:
    # Through a long lens, a slight turn shows something else altogether.
    aim = add(add(other.position, other.forward, depth), view.position, -1)
    aside = length(cross(aim, view.forward)) * view.focal
    return (
        aside < tolerance * min(size) / 2 * dot(aim, view.forward)
        and length(add(view.position, other.position, -1)) < tolerance * SIMILAR_SHIFT * depth
        and abs(view.focal - other.focal) < tolerance * SIMILAR_ZOOM * view.focal
        and dot(view.forward, other.forward)
        > exact.cos_degrees(min(tolerance * SIMILAR_DEGREES, 90))
    )


def survey(gaussians: DeviceGaussians, rows: Rows, path: list[View], size: Size) -> Survey:
    """`rows` has the Gaussians' centres in the subject frame."""
    pixels, depths, central, widest = np.zeros((4, rows.shape[1]))
    found = Survey(size, [], [], [], pixels, depths, central, widest, np.zeros_like(rows))
    said_at = time.monotonic()
    for index, view in enumerate(path):
        if time.monotonic() > said_at + PROGRESS_EVERY:
            log.info(f"placing a capture's points of light: {index / len(path):.0%}")
            said_at = time.monotonic()
        tolerance = 1 + len(found.views) // VIEWS_BEFORE_WIDENING
        earlier = zip(reversed(found.views), reversed(found.depths), strict=True)
        if any(_is_similar(*one, view, tolerance, size) for one in earlier):
            continue
        covered = gaussians.importance([view], size)[0]
        if not len(seen := np.flatnonzero(covered)):
            continue  # an empty view is not kept, since a slight turn may find something
        covered, centres = covered[seen], rows[:, seen]
        x, y, depth = view.to_camera_space(centres)
        depth = np.maximum(depth, 1e-9)
        middle = depth * (MIDDLE * min(size) / view.focal)
        towards = np.array(view.position)[:, None] - centres
        area = covered * (depth / view.focal) * (depth / view.focal)
        pixels[seen] += covered * tolerance
        depths[seen] += covered * tolerance * depth
        central[seen] += covered * tolerance / (1 + (x * x + y * y) / (middle * middle))
        widest[seen] = np.maximum(widest[seen], area)
        found.view_direction[:, seen] += towards / (lengths(towards) + 1e-20) * area
        found.views.append(view)
        found.shown.append((seen.astype(np.int32), np.minimum(area, 1e30).astype(np.float32)))
        found.depths.append(total(covered) / total(covered / depth))
    return found
