"""Places the camera, and works out whatever the score left open: framing and focus."""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import product

from lightstudio.core import exact
from lightstudio.core.vectors import Place, Size, add, dot
from lightstudio.native import abi
from lightstudio.render.camera_pose import APERTURE_UNIT, distance_to, posed
from lightstudio.render.gaussians.view import View, view_of
from lightstudio.render.subject import Subject
from lightstudio.score.description import Camera, Fit, Framing
from lightstudio.score.moves import Pose

SUBJECT_FILL, MAX_SUBJECT_FILL = 0.7, 0.8  # of the frame, on the side where it is tighter
CLOSEST_FRAMING = 1.15  # times the size between showing all of the picture and filling the frame
HEADROOM = 0.13  # of the frame's height
NEAR_THE_TOP = 0.62  # where the picture ends at 1
SUBJECT_FRINGE = 1.2  # its whole width, over that of its bright part
NEAREST_FOCUS = 0.1
MIN_REACH = 0.25  # of the picture's half-height, which even a wild move leaves in a cover


@lru_cache(maxsize=32)
def _framing(subject: Subject, fit: Fit, size: Size) -> tuple[float, Place]:
    """Pixels per unit of the picture's plane, and the place on it that the frame centres on."""
    width, height = size
    whole, filling = sorted((width / (2 * subject.sample.viewpoint.aspect), height / 2))
    if fit != "subject":
        return filling if fit == "cover" else whole, (0, 0)
    across = width / max(subject.right - subject.left, 1e-3)
    down = height / max(subject.top - subject.bottom, 1e-3)
    closest = CLOSEST_FRAMING * math.sqrt(whole * filling)
    tight = min(across, down)
    scale = min(max(SUBJECT_FILL * tight, whole), closest, MAX_SUBJECT_FILL * tight)
    ceiling = subject.top + HEADROOM * height / scale
    if subject.top > NEAR_THE_TOP:
        # Hair is too dim to count as subject, so keep all of the picture above a high one.
        ceiling = max(ceiling, 1.06)
    middle = max((subject.bottom + subject.top) / 2, ceiling - height / scale / 2)
    return scale, ((subject.left + subject.right) / 2, middle)


def _room(subject: Subject, framing: Framing, scale: float, size: Size) -> Place:
    """The pixels of the frame that are left beside and above what is fitted into it."""
    if framing.fit in ("contain", "cover"):
        return size[0] - 2 * subject.sample.viewpoint.aspect * scale, size[1] - 2 * scale
    margins = 2 * framing.margin * min(size)
    across, down = (subject.right - subject.left) * scale, (subject.top - subject.bottom) * scale
    if framing.fit == "artwork":
        return size[0] - across - margins, size[1] - down - margins
    across = SUBJECT_FRINGE * (subject.right - subject.left) * scale
    # A subject that leaves no room still moves a little the way that it is told.
    return max(size[0] - across - margins, margins / 4), max(size[1] - down - margins, margins / 4)


@lru_cache(maxsize=32)
def _always_filled(subject: Subject, poses: tuple[Pose, ...]) -> list[float]:
    """How far the picture reaches left, right, up and down in every pose, on its own plane."""
    view, depths = subject.sample.viewpoint, subject.sample.position[:, 2]
    reach = [view.aspect, view.aspect, 1.0, 1.0]
    for pose in poses:
        position, right, down, forward = posed(
            (0, 0, view.eye), (0, 0, view.subject_z), (0, 1, 0), pose, 0
        )
        for x, y, z in product((-1, 1), (-1, 1), (float(depths.min()), float(depths.max()))):
            along_ray = 1 - z / view.eye
            offset = add((x * view.aspect * along_ray, -y * along_ray, z), position, -1)
            scale = view.eye * exact.exp2(pose.zoom) / max(dot(offset, forward), NEAREST_FOCUS)
            extents = {int(x > 0): x * dot(offset, right), 2 + (y > 0): y * dot(offset, down)}
            for side, extent in extents.items():
                reach[side] = min(reach[side], max(extent * scale, MIN_REACH))
    return reach


def _overscan(subject: Subject, framing: Framing, scale: float, size: Size) -> float:
    """The zoom that keeps the picture's edges out of the frame through the whole move."""
    room = _room(subject, framing, scale, size)
    needed = [
        side / 2 + sign * spare * (share - 0.5)
        for side, spare, share in zip(size, room, framing.position, strict=True)
        for sign in (1, -1)
    ]
    reach = _always_filled(subject, framing.poses)
    zooms = (pixels / (scale * extent) for pixels, extent in zip(needed, reach, strict=True))
    return max(1, *zooms)


def steadied(camera: Camera, magnified: bool = True) -> Camera:
    """Without its named move, except perhaps for the part that magnifies the subject."""
    pose = Pose(closer=camera.pose.closer, zoom=camera.pose.zoom) if magnified else Pose()
    return replace(camera, pose=pose)


@lru_cache(maxsize=32)
def place_camera(camera: Camera, subject: Subject, size: Size) -> abi.Camera:
    if subject.subject_frame:
        return view_of(camera, subject, size).native()
    (width, height), view, framing = size, subject.sample.viewpoint, camera.framing
    by_hand = camera.position or camera.target or camera.fov
    fit = "contain" if by_hand and framing.fit == "subject" else framing.fit
    scale, (centre_x, centre_y) = _framing(subject, fit, size)
    overscan = _overscan(subject, framing, scale, size) if fit == "cover" and not by_hand else 1
    scale *= framing.scale
    focal = scale * view.eye
    if camera.fov:
        focal = height / 2 / exact.tan_degrees(camera.fov / 2) * framing.scale

    pose, target = camera.pose, camera.target or (0, 0, view.subject_z)
    start = camera.position or (0, 0, view.eye)
    axes = posed(start, target, camera.up or (0, 1, 0), pose, camera.roll)
    position, forward = axes[0], axes[3]

    # Shifting the lens frames the subject from where the picture was taken, so no gap opens.
    zoom = exact.exp2(pose.zoom)
    room = _room(subject, framing, focal / view.eye, size)
    shift_x, shift_y = (r * (p - 0.5) for r, p in zip(room, framing.position, strict=True))
    # In a dolly-zoom the subject keeps its size, and so its place.
    held = zoom * exact.exp2(pose.closer) if pose.zoom * pose.closer < 0 else zoom
    centre = (
        width / 2 - centre_x * scale * held + shift_x + camera.shift[0] * height,
        height / 2 + centre_y * scale * held + shift_y + camera.shift[1] * height,
    )
    focus = dot(add(target, position, -1), forward)
    if camera.focus is not None:
        places = {"subject": subject.centre, "near": subject.near, "far": subject.far}
        named = {name: dot(add(place, position, -1), forward) for name, place in places.items()}
        focus = distance_to(camera.focus, subject, position, forward, named)
    aperture = camera.aperture * APERTURE_UNIT * min(size)
    lens = focal * zoom * overscan, max(focus, NEAREST_FOCUS), aperture
    return View(*axes, centre, *lens).native()
