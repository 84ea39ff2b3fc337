"""Places the camera, and works out whatever the score left open: framing and focus."""

from dataclasses import replace
from functools import lru_cache

from lightstudio.core import exact
from lightstudio.core.vectors import Size, add, dot
from lightstudio.native import abi
from lightstudio.render.camera_pose import APERTURE_UNIT, distance_to, lens_shift, posed, square_on
from lightstudio.render.framing import NEAREST_FOCUS, frame_picture, held_zoom, room_around
from lightstudio.render.gaussians.view import View, view_of
from lightstudio.render.subject import Subject
from lightstudio.score.description import Camera
from lightstudio.score.moves import Pose


def steadied(camera: Camera, magnified: bool = True) -> Camera:
    """Without its named move, except perhaps for the part that magnifies the subject."""
    pose = Pose(closer=camera.pose.closer, zoom=camera.pose.zoom) if magnified else Pose()
    return replace(camera, pose=pose)


@lru_cache(maxsize=32)
def place_camera(camera: Camera, subject: Subject, size: Size) -> abi.Camera:
    if subject.subject_frame:
        return view_of(camera, subject, size).native()
    (width, height), view, framing = size, subject.sample.viewpoint, camera.framing
    by_hand = bool(camera.position or camera.target or camera.fov)
    scale, (centre_x, centre_y), overscan = frame_picture(subject, framing, size, by_hand)
    scale *= framing.scale
    focal = scale * view.eye
    if camera.fov:
        focal = height / 2 / exact.tan_degrees(camera.fov / 2) * framing.scale

    pose = camera.pose if by_hand else square_on(camera.pose, subject)
    target = camera.target or (0, 0, view.subject_z)
    start = camera.position or (0, 0, view.eye)
    axes = posed(start, target, camera.up or (0, 1, 0), pose, camera.roll)
    position, forward = axes[0], axes[3]

    # Shifting the lens frames the subject from where the picture was taken, so no gap opens.
    zoom = exact.exp2(pose.zoom)
    room = room_around(subject, framing, focal / view.eye, size)
    shift_x, shift_y = (r * (p - 0.5) for r, p in zip(room, framing.position, strict=True))
    held = held_zoom(pose)
    slid_x, slid_y = (focal * zoom * overscan * part for part in lens_shift(pose, target, axes))
    centre = (
        width / 2 - centre_x * scale * held + shift_x + slid_x + camera.shift[0] * height,
        height / 2 + centre_y * scale * held + shift_y + slid_y + camera.shift[1] * height,
    )
    focus = dot(add(target, position, -1), forward)
    if camera.focus is not None:
        places = {"subject": subject.centre, "near": subject.near, "far": subject.far}
        named = {name: dot(add(place, position, -1), forward) for name, place in places.items()}
        focus = distance_to(camera.focus, subject, position, forward, named)
    aperture = camera.aperture * APERTURE_UNIT * min(size)
    lens = focal * zoom * overscan, max(focus, NEAREST_FOCUS), aperture
    return View(*axes, centre, *lens).native()
