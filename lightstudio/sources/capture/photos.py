"""The cameras of the photos that a capture was trained on, where its trainer left them."""

import logging
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from lightstudio.core import exact
from lightstudio.core.errors import InputError
from lightstudio.core.vectors import (
    Vector,
    add,
    cross,
    direction,
    dot,
    length,
    middle_of,
    scaled,
    solved,
)
from lightstudio.formats.captures.cameras import View, read_cameras
from lightstudio.formats.captures.gaussians import Gaussians, PointCloud, UpHint
from lightstudio.render.gaussians.subject_frame import along
from lightstudio.sources.capture.sampling import sample_of
from lightstudio.sources.capture.up import Up, guess_up

MOST_PHOTOS = 256  # of more, an even selection is used
LEAST_SEEN = 0.1  # of a capture's Gaussians, which must lie within its photos
LEAST_TURN = 0.03  # the mean squared sine between photos' headings, below which they leave up open
CAPTURE_SUFFIXES = ".ply", ".splat", ".spz", ".sog", ".glb", ".gltf"

log = logging.getLogger(__name__)


def _is_alone(capture: Path) -> bool:
    """Trainers and `prune` add to a name, as in splat_7000.ply, so only its first word counts."""
    others = (path for path in capture.parent.iterdir() if path.suffix.lower() in CAPTURE_SUFFIXES)
    return len({re.split(r"[ ._-]", path.name)[0] for path in (capture, *others)}) == 1


def cameras_beside(capture: Path) -> Path | None:
    # INRIA's trainer writes point_cloud/iteration_30000/point_cloud.ply.
    folder = capture.resolve().parent.parent
    own, shared = capture.parent / f"{capture.stem}.cameras.json", capture.parent / "cameras.json"
    with suppress(OSError):
        if own.is_file():
            return own
        if folder.name == "point_cloud" and (above := folder.parent / "cameras.json").is_file():
            return above
        if shared.is_file() and _is_alone(capture):
            return shared
        if shared.is_file():
            log.warning(
                f"{shared}: it is unclear which capture these cameras belong to, so none uses "
                f"them: if it is {capture.name}, rename them {own.name}"
            )
    return None


def read_photos(path: Path) -> tuple[View, ...]:
    """No one asked for this file, so a fault in it costs only a note."""
    try:
        cameras = read_cameras(path)
    except InputError as error:
        log.warning(f"{error}. The capture is filmed without it")
        return ()
    views = () if cameras.seconds else cameras.views  # a designed path is no set of photos
    return views[:: 1 + (len(views) - 1) // MOST_PHOTOS] if views else ()


def photos_beside(capture: Path) -> tuple[View, ...]:
    return read_photos(found) if (found := cameras_beside(capture)) else ()


def are_upright(photos: Sequence[View]) -> bool:
    """A wide frame would show much that such photos never saw."""
    return 2 * sum(photo.aspect < 0.9 for photo in photos) > len(photos)


def _level_up(photos: Sequence[View], travel: Sequence[Vector] = ()) -> Vector:
    """People tilt a camera up and down freely, but hold it level. So up is square to the cameras'
    right axes, and their own up only settles what that leaves open. `travel` is level too."""
    usual = direction(middle_of([photo.up for photo in photos]), photos[0].up)
    if travel:  # a camera that looks straight down has no up of its own to offer
        usual = add(usual, middle_of([photo.forward for photo in photos]), -0.3)
    rights, up = [*travel, *(cross(photo.forward, photo.up) for photo in photos)], usual
    for _ in range(4):
        # A photo that was held on its side counts for little.
        weighted = [(one, 1 / (1 + 10 * dot(one, up) * dot(one, up))) for one in rights]
        a, b, c = (
            add(middle_of([scaled(one, by * dot(one, unit)) for one, by in weighted]), unit, 0.004)
            for unit in ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
        )
        up = direction(solved((a, b, c), usual), usual)
    return up


def _have_one_heading(photos: Sequence[View]) -> bool:
    rights = [cross(photo.forward, photo.up) for photo in photos]
    cosines = [dot(right, rights[len(rights) // 2]) for right in rights]
    return math.fsum(1 - cosine * cosine for cosine in cosines) < LEAST_TURN * len(photos)


def up_of(capture: Gaussians | PointCloud, photos: Sequence[View]) -> Up:
    if not photos or (capture.up_hint and capture.up_hint.stated):
        return guess_up(capture)
    if not _have_one_heading(photos):
        return Up(_level_up(photos), sure=True)
    # They may all be tilted alike, as on a straight walk or under a drone.
    middle = middle_of([photo.position for photo in photos])
    offsets = [add(photo.position, middle, -1) for photo in photos]
    widest = max(map(length, offsets)) + 1e-30
    likely = _level_up(photos, [scaled(offset, 1 / widest) for offset in offsets])
    return guess_up(replace(capture, up_hint=UpHint(likely, stated=False)))


def are_of(photos: Sequence[View], capture: Gaussians | PointCloud) -> bool:
    """False for the cameras of another capture, or of this one before it was moved or turned."""
    hint = capture.up_hint
    can_tell = hint and hint.stated and not _have_one_heading(photos)
    if hint and can_tell and dot(direction(hint.axis), _level_up(photos)) < exact.cos_degrees(45):
        return False
    centres = capture.position[:, sample_of(capture, 512)[0]]
    seen = np.zeros(centres.shape[1], bool)
    for photo in photos:
        axes = cross(photo.forward, photo.up), photo.up, photo.forward
        x, y, depth = along(axes, centres - np.array(photo.position)[:, None])
        half = depth * exact.tan_degrees(photo.fov / 2)
        seen |= (np.abs(x) < half * photo.aspect) & (np.abs(y) < half)
    return bool(np.count_nonzero(seen) >= LEAST_SEEN * len(seen))
