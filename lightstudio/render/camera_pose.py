"""What the cameras of pictures and of captures share: their axes and their focus."""

from collections.abc import Mapping
from functools import lru_cache

from lightstudio.core import exact
from lightstudio.core.vectors import Place, Vector, add, cross, direction, dot, length, turned
from lightstudio.render.subject import Subject
from lightstudio.score.description import Focus, FocusPoint, Interpolation
from lightstudio.score.moves import Pose

APERTURE_UNIT = 0.1  # of the frame's shorter side
WIDEST_SLIDE = 15  # degrees
NEAR, FADING = 0.05, 5  # points show from this distance, and fade in at this rate


def distance_to(
    focus: Focus,
    subject: Subject,
    position: Vector,
    forward: Vector,
    named: Mapping[str, float],
    unit: float = 1,
) -> float:
    """`named` has the distances that have names, and `unit` is what a number is divided by."""
    if isinstance(focus, Interpolation):
        old, new = (
            distance_to(end, subject, position, forward, named, unit)
            for end in (focus.old, focus.new)
        )
        return old + (new - old) * focus.share
    if isinstance(focus, FocusPoint):
        return dot(add(subject.surface_at(focus.u, focus.v), position, -1), forward)
    return named[focus] if isinstance(focus, str) else focus / unit


@lru_cache(maxsize=4)
def _aim(start: Vector, target: Vector, up: Vector) -> tuple[float, Vector, Vector, Vector]:
    """The distance to the target, then right, down and forward."""
    ahead = add(target, start, -1)
    # The fallbacks serve a camera that sits on its target, or looks along its own up.
    forward = direction(ahead, (0, 0, -1))
    right = direction(*(cross(forward, choice) for choice in (up, (0, 0, -1), (0, 1, 0))))
    return length(ahead), right, cross(forward, right), forward


def posed(
    start: Vector, target: Vector, up: Vector, pose: Pose, roll: float
) -> tuple[Vector, Vector, Vector, Vector]:
    """The camera's position, right, down and forward."""
    distance, right, down, forward = _aim(start, target, up)
    right, forward = turned(right, forward, pose.yaw)
    forward, down = turned(forward, down, pose.pitch)
    distance *= exact.exp2(-pose.closer)
    sideways, upwards = pose.sideways + pose.slide, pose.upwards + pose.lift
    position = (
        target[0] + sideways * right[0] - distance * forward[0] - upwards * down[0],
        target[1] + sideways * right[1] - distance * forward[1] - upwards * down[1],
        target[2] + sideways * right[2] - distance * forward[2] - upwards * down[2],
    )
    right, down = turned(right, down, roll + pose.roll)
    return position, right, down, forward


def square_on(pose: Pose, subject: Subject) -> Pose:
    """For a photo, an arc becomes a slide with the same parallax. Turning would shrink one side of
    the picture inside its steady border, and whoever stands there would be mirrored."""
    if not subject.has_steady_border or pose.sideways or pose.upwards:
        return pose
    view = subject.sample.viewpoint
    distance = (view.eye - view.subject_z) * exact.exp2(-pose.closer)
    yaw, pitch = (min(max(angle, -WIDEST_SLIDE), WIDEST_SLIDE) for angle in pose[:2])
    return pose._replace(
        yaw=pose.yaw - yaw,
        pitch=pose.pitch - pitch,
        slide=pose.slide + distance * exact.tan_degrees(yaw),
        lift=pose.lift + distance * exact.tan_degrees(pitch),
    )


def lens_shift(pose: Pose, target: Vector, axes: tuple[Vector, Vector, Vector, Vector]) -> Place:
    """Right and down, in focal lengths, which keeps the target in place as the camera slides."""
    if not (pose.slide or pose.lift):
        return 0, 0
    right, down, ahead = (dot(add(target, axes[0], -1), axis) for axis in axes[1:])
    return -right / max(ahead, NEAR), -down / max(ahead, NEAR)
