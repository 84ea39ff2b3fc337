"""Places the camera, and works out whatever the score left open: framing and focus."""

import math

from lightstudio import exact
from lightstudio.native import abi
from lightstudio.scene.subject import Subject
from lightstudio.scene.vectors import add, cross, direction, dot, length, turned
from lightstudio.score.description import Blend, Camera, Fit, Focus, Spot
from lightstudio.score.units import Place, Size, Vector

SUBJECT_FILL, MOST_SUBJECT_FILL = 0.7, 0.8  # of the frame, on the side where it is tighter
CLOSEST_FRAMING = 1.15  # times the size between showing all of the picture and filling the frame
HEADROOM = 0.13  # of the frame's height
NEAR_THE_TOP = 0.62  # where the picture ends at 1
SUBJECT_MARGIN = 0.16  # of the shorter side, where a position takes it to the frame's edge
SUBJECT_FRINGE = 1.2  # its whole width, over that of its bright part
APERTURE_UNIT = 0.1  # of the frame's shorter side
NEAREST_FOCUS = 0.1


def _framing(subject: Subject, fit: Fit, size: Size) -> tuple[float, Place]:
    """Pixels per unit of the picture's plane, and the place on it that the frame centres on."""
    width, height = size
    whole, filling = sorted((width / (2 * subject.sample.viewpoint.aspect), height / 2))
    if fit in ("contain", "cover"):
        return filling if fit == "cover" else whole, (0, 0)
    if fit == "words":
        return whole, (0, 0)
    across = width / max(subject.right - subject.left, 1e-3)
    down = height / max(subject.top - subject.bottom, 1e-3)
    closest = CLOSEST_FRAMING * math.sqrt(whole * filling)
    tight = min(across, down)
    scale = min(max(SUBJECT_FILL * tight, whole), closest, MOST_SUBJECT_FILL * tight)
    ceiling = subject.top + HEADROOM * height / scale
    if subject.top > NEAR_THE_TOP:
        # Hair is too dim to count as subject, so keep all of the picture above a high one.
        ceiling = max(ceiling, 1.06)
    middle = max((subject.bottom + subject.top) / 2, ceiling - height / scale / 2)
    return scale, ((subject.left + subject.right) / 2, middle)


def _room(subject: Subject, fit: Fit, scale: float, size: Size) -> Place:
    """The pixels of the frame that are left beside and above what is fitted into it."""
    if fit in ("contain", "cover"):
        return size[0] - 2 * subject.sample.viewpoint.aspect * scale, size[1] - 2 * scale
    margins = 2 * SUBJECT_MARGIN * min(size)
    across = SUBJECT_FRINGE * (subject.right - subject.left) * scale
    down = (subject.top - subject.bottom) * scale
    # A subject that leaves no room still moves a little the way that it is told.
    return max(size[0] - across - margins, margins / 2), max(size[1] - down - margins, margins / 2)


def _distance_to(focus: Focus, subject: Subject, position: Vector, forward: Vector) -> float:
    if isinstance(focus, Blend):
        old, new = (_distance_to(end, subject, position, forward) for end in (focus.old, focus.new))
        return old + (new - old) * focus.share
    if isinstance(focus, Spot):
        place = subject.surface_at(focus.u, focus.v)
    elif isinstance(focus, str):
        place = {"subject": subject.centre, "near": subject.near, "far": subject.far}[focus]
    else:
        return focus
    return dot(add(place, position, -1), forward)


def place_camera(camera: Camera, subject: Subject, size: Size) -> abi.Camera:
    (width, height), view, fit = size, subject.sample.viewpoint, camera.framing.fit
    if fit == "subject" and (camera.position or camera.target or camera.fov):
        fit = "contain"
    scale, (centre_x, centre_y) = _framing(subject, fit, size)
    scale *= camera.framing.scale
    eye, focal = view.eye, scale * view.eye
    if camera.fov:
        focal = height / 2 / exact.tan_degrees(camera.fov / 2) * camera.framing.scale

    target = camera.target or (0, 0, view.subject_z)
    ahead = add(target, camera.position or (0, 0, eye), -1)
    # The fallbacks serve a camera that sits on its target, or looks along its own up.
    forward = direction(ahead, (0, 0, -1))
    right = direction(*(cross(forward, up) for up in (camera.up, (0, 0, -1), (0, 1, 0))))
    down = cross(forward, right)

    pose = camera.pose
    right, forward = turned(right, forward, pose.yaw)
    forward, down = turned(forward, down, pose.pitch)
    distance = length(ahead) * exact.exp2(-pose.closer)
    position = add(add(add(target, right, pose.sideways), forward, -distance), down, -pose.upwards)
    right, down = turned(right, down, camera.roll + pose.roll)

    # Shifting the lens frames the subject from where the picture was taken, so no gap opens.
    zoom = exact.exp2(pose.zoom)
    room = _room(subject, camera.framing.fit, focal / eye, size)
    shift_x, shift_y = (r * (p - 0.5) for r, p in zip(room, camera.framing.position, strict=True))
    # In a dolly-zoom the subject keeps its size, and so its place.
    held = zoom * exact.exp2(pose.closer) if pose.zoom * pose.closer < 0 else zoom
    centre = (
        width / 2 - centre_x * scale * held + shift_x,
        height / 2 + centre_y * scale * held + shift_y,
    )
    focus = dot(add(target, position, -1), forward)
    if camera.focus is not None:
        focus = _distance_to(camera.focus, subject, position, forward)
    aperture = camera.aperture * APERTURE_UNIT * min(size)
    lens = centre, focal * zoom, max(focus, NEAREST_FOCUS), aperture
    return abi.Camera(position, right, down, forward, *lens)
