"""Places the camera, and works out whatever the score left open: framing and focus."""

import math

from lightstudio import exact
from lightstudio.media.points import Viewpoint
from lightstudio.native import abi
from lightstudio.scene.subject import Subject
from lightstudio.scene.vectors import add, cross, direction, dot, length, turned
from lightstudio.score.description import Camera
from lightstudio.score.units import Size

SUBJECT_FILL, MOST_SUBJECT_FILL = 0.7, 0.8  # of the frame, on the side where it is tighter
CLOSEST_FRAMING = 1.15  # times the size between showing all of the picture and filling the frame
HEADROOM = 0.13  # of the frame's height
NEAR_THE_TOP = 0.62  # where the picture ends at 1
APERTURE_UNIT = 0.1  # of the frame's shorter side


def _framing(view: Viewpoint, subject: Subject | None, size: Size) -> tuple[float, float, float]:
    """Pixels per unit of the picture's plane, and the place on it that the frame centres on."""
    width, height = size
    whole, filling = sorted((width / (2 * view.aspect), height / 2))
    if subject is None:
        return whole, 0, 0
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
    return scale, (subject.left + subject.right) / 2, middle


def place_camera(
    camera: Camera, view: Viewpoint, subject: Subject | None, size: Size
) -> abi.Camera:
    """With no subject to frame, the whole picture is shown."""
    width, height = size
    by_hand = camera.position or camera.target or camera.fov
    scale, centre_x, centre_y = _framing(view, None if by_hand else subject, size)
    eye = view.eye
    focal = height / 2 / exact.tan_degrees(camera.fov / 2) if camera.fov else scale * eye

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
    position = add(add(target, right, pose.sideways), forward, -distance)
    right, down = turned(right, down, camera.roll)

    # Shifting the lens frames the subject from where the picture was taken, so no gap opens.
    zoom = exact.exp2(pose.zoom)
    centre = width / 2 - centre_x * scale * zoom, height / 2 + centre_y * scale * zoom
    focus = camera.focus or max(dot(add(target, position, -1), forward), 0.1)
    aperture = camera.aperture * APERTURE_UNIT * min(size)
    return abi.Camera(position, right, down, forward, centre, focal * zoom, focus, aperture)
