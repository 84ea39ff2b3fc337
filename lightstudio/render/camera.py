"""Places the camera, and works out whatever the score left open: framing and focus."""

from dataclasses import replace
from functools import lru_cache

from lightstudio.core import exact
from lightstudio.core.vectors import Place, Size, add, dot
from lightstudio.native import abi
from lightstudio.render.camera_pose import (
    APERTURE_UNIT,
    FADING,
    NEAR,
    distance_to,
    lens_shift,
    posed,
    square_on,
)
from lightstudio.render.framing import NEAREST_FOCUS, frame_picture, held_zoom, room_around
from lightstudio.render.gaussians.view import view_of
from lightstudio.render.subject import Subject
from lightstudio.score.description import Camera, Framing
from lightstudio.score.moves import Pose


def steadied(camera: Camera, magnified: bool = True) -> Camera:
    """Without its named move, except perhaps for the part that magnifies the subject."""
    pose = Pose(closer=camera.pose.closer, zoom=camera.pose.zoom) if magnified else Pose()
    return replace(camera, pose=pose)


@lru_cache(maxsize=32)
def _framed(
    subject: Subject, framing: Framing, size: Size, fov: float | None, by_hand: bool
) -> tuple[float, float, Place, Place]:
    """What no move changes: the focal length and its overscan, and then in pixels, the place on the
    picture that is centred and how far the framing shifts it."""
    eye = subject.sample.viewpoint.eye
    scale, (centre_x, centre_y), overscan = frame_picture(subject, framing, size, by_hand)
    scale *= framing.scale
    focal = size[1] / 2 / exact.tan_degrees(fov / 2) * framing.scale if fov else scale * eye
    # Shifting the lens frames the subject from where the picture was taken, so no gap opens.
    room = room_around(subject, framing, focal / eye, size)
    shift_x, shift_y = (r * (p - 0.5) for r, p in zip(room, framing.position, strict=True))
    return focal, overscan, (centre_x * scale, centre_y * scale), (shift_x, shift_y)


@lru_cache(maxsize=32)
def place_camera(camera: Camera, subject: Subject, size: Size) -> abi.Camera:
    if subject.subject_frame:
        return view_of(camera, subject, size).native()
    (width, height), view = size, subject.sample.viewpoint
    by_hand = bool(camera.position or camera.target or camera.fov)
    focal, overscan, middle, shift = _framed(subject, camera.framing, size, camera.fov, by_hand)

    pose = camera.pose if by_hand else square_on(camera.pose, subject)
    target = camera.target or (0.0, 0.0, view.subject_z)
    start = camera.position or (0.0, 0.0, view.eye)
    placed = abi.Camera()
    axes = posed(start, target, camera.up or (0, 1, 0), pose, camera.roll)
    position, _, _, forward = placed.position, placed.right, placed.down, placed.forward = axes

    placed.focal = focal = focal * exact.exp2(pose.zoom) * overscan
    held, (slid_x, slid_y) = held_zoom(pose), lens_shift(pose, target, axes)
    placed.centre = (
        width / 2 - middle[0] * held + shift[0] + focal * slid_x + camera.shift[0] * height,
        height / 2 + middle[1] * held + shift[1] + focal * slid_y + camera.shift[1] * height,
    )
    focus = dot(add(target, position, -1.0), forward)
    if camera.focus is not None:
        places = {"subject": subject.centre, "near": subject.near, "far": subject.far}
        named = {name: dot(add(place, position, -1), forward) for name, place in places.items()}
        focus = distance_to(camera.focus, subject, position, forward, named)
    placed.focus = max(focus, NEAREST_FOCUS)
    placed.aperture = camera.aperture * APERTURE_UNIT * min(width, height)
    placed.near, placed.fading = NEAR, FADING
    return placed
