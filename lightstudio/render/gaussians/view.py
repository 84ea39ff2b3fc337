"""The camera of a capture's shot. What the score leaves open comes from the subject's outline."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact
from lightstudio.core.exact_arrays import total
from lightstudio.core.vectors import (
    Place,
    Size,
    Vector,
    add,
    direction,
    dot,
    length,
    scaled,
    turned,
)
from lightstudio.native import abi
from lightstudio.render.camera_pose import (
    APERTURE_UNIT,
    FADING,
    NEAR,
    distance_to,
    lens_shift,
    posed,
)
from lightstudio.render.gaussians.region import Aim, around
from lightstudio.render.gaussians.subject_frame import (
    VIEWPOINT,
    Rows,
    SubjectFrame,
    along,
)
from lightstudio.render.subject import Subject
from lightstudio.score.description import Camera
from lightstudio.score.moves import Pose

FILL = 0.84  # of the frame, on the side where the subject is tighter
FIRST_YAW = -20  # degrees: a three-quarter view, from which an orbit passes the front
LOWEST, HIGHEST = 8, 30  # degrees above a tall subject, and above a flat one
CROWDING = 0.2  # of the way to the subject
TURNS = 24
FOCUS_AREA = 0.45  # a radius, as a share of the shorter side


class View(NamedTuple):
    """As abi.Camera, in full precision."""

    position: Vector
    right: Vector
    down: Vector
    forward: Vector
    centre: Place
    focal: float
    focus: float
    aperture: float
    near: float = NEAR
    fading: float = FADING

    @classmethod
    def of(cls, camera: abi.Camera) -> "View":
        return cls(*(getattr(camera, name) for name in cls._fields))

    def native(self) -> abi.Camera:
        camera = abi.Camera()
        # Given another struct's array, ctypes would keep that struct's buffers alive too.
        camera.position, camera.right, camera.down, camera.forward = map(tuple, self[:4])
        camera.centre, camera.focal, camera.focus = tuple(self.centre), self.focal, self.focus
        camera.aperture, camera.near, camera.fading = self.aperture, self.near, self.fading
        return camera

    @property
    def reach(self) -> float:
        """How far ahead the subject's middle is, or would be if the camera turned."""
        return max(-dot(self.position, self.forward), length(self.position) / 2, 0.3)

    @property
    def crowding(self) -> float:
        """The depth within which large Gaussians fade out."""
        return CROWDING * min(max(length(self.position), 1e-6), VIEWPOINT.eye)

    def to_camera_space(self, rows: NDArray[Any]) -> Rows:
        """Points in the subject frame, as x, y and depth in camera space."""
        return along((self.right, self.down, self.forward), rows - np.array(self.position)[:, None])


class Fit(NamedTuple):
    """A camera position from which the subject stays in the frame through a whole orbit."""

    target: Vector
    pitch: float
    distance: float
    extent: Place  # of the subject, as shares of the frame
    yaw: float = FIRST_YAW

    def start(self, turn: float = 0) -> Vector:
        level = turned((0, 0, 1), (1, 0, 0), self.yaw + turn)[0]
        towards = turned(level, (0, 1, 0), self.pitch)[0]
        return add(self.target, towards, self.distance)


@lru_cache(maxsize=8)
def fit_of(frame: SubjectFrame, aspect: float, pitch: float | None = None) -> Fit:
    """At a given pitch it aims at an object's centre. Otherwise top and bottom margins match."""
    if frame.region:
        return Fit((0, 0, 0), frame.region.pitch, VIEWPOINT.eye, (1, 1), 0)
    assert frame.outline is not None
    radii, heights = frame.outline
    balanced = pitch is None
    if pitch is None:
        flatness = 1 - min(float(np.abs(heights).max()), 1)
        pitch = LOWEST + (HIGHEST - LOWEST) * flatness
    angles = [360 * turn / TURNS for turn in range(TURNS)]
    across, nearer = (
        np.array([[part(angle)] for angle in angles]) * radii
        for part in (exact.sin_degrees, exact.cos_degrees)
    )
    cos, sin = exact.cos_degrees(pitch), exact.sin_degrees(pitch)
    upwards, nearer = heights * cos - nearer * sin, heights * sin + nearer * cos
    slope = FILL / VIEWPOINT.eye
    # The camera sits where the planes that touch the subject's top and bottom cross.
    top, bottom = (float((sign * upwards / slope + nearer).max()) for sign in (1, -1))
    side = float((np.abs(across) / (slope * aspect) + nearer).max())
    if not balanced:
        top = bottom = max(top, bottom)
    lift, distance = (top - bottom) / 2 * slope, max((top + bottom) / 2, side, 1.5)
    scale = VIEWPOINT.eye / (distance - nearer)
    extent = np.abs(across * scale).max() / aspect, np.abs((upwards - lift) * scale).max()
    # The target stays on the subject's axis.
    height = lift / cos
    return Fit((0, height, 0), pitch, distance - height * sin, (float(extent[0]), float(extent[1])))


def looking(start: Vector, target: Vector, up: Vector, fov: float, size: Size) -> View:
    focal = size[1] / 2 / exact.tan_degrees(fov / 2)
    return View(*posed(start, target, up, Pose(), 0), (size[0] / 2, size[1] / 2), focal, 1, 0)


@lru_cache(maxsize=32)
def view_of(camera: Camera, subject: Subject, size: Size) -> View:
    """The view is in the subject frame."""
    frame, pose, (width, height) = subject.subject_frame, camera.pose, size
    assert frame
    fit = fit_of(frame, camera.aspect or width / height)
    region = None if camera.position else frame.region
    framing, fov = camera.framing, camera.fov or (region or VIEWPOINT).fov
    pose = region.confined(pose, VIEWPOINT.eye) if region else pose
    focal = height / 2 / exact.tan_degrees(fov / 2) * framing.scale * exact.exp2(pose.zoom)
    # Once the margins are out of the frame, only the middle matters.
    zoom = max(focal / (height / 2 * VIEWPOINT.eye), 1)
    balance = 0 if camera.position else 1 / (zoom * zoom * zoom)
    start, target = fit.start(), scaled(fit.target, balance)
    if camera.target:
        target = frame.point_from_capture(camera.target)
        start = add(start, add(target, fit.target, -1))
    if camera.position:
        start = frame.point_from_capture(camera.position)
    if camera.facing:
        # The point of its line of sight that is nearest to the subject.
        facing = direction(frame.vector_from_capture(camera.facing), (0, 0, -1))
        target = add(start, facing, max(-dot(start, facing), length(start) / 4, 0.05))
    up = direction(frame.vector_from_capture(camera.up or frame.up), (0, 1, 0))
    if region:
        start = add(target, around(add(start, target, -1), up, camera.angle))
        start, target = region.along(Aim(start, target), camera.pose)
    yaw = pose.yaw if region else camera.angle + pose.yaw + pose.turn
    offset = around(add(start, target, -1), up, yaw)
    reach = length(offset) / VIEWPOINT.eye
    rest = pose._replace(yaw=0, sideways=reach * pose.sideways, upwards=reach * pose.upwards)
    rest = rest._replace(slide=reach * pose.slide, lift=reach * pose.lift)
    axes = posed(add(target, offset), target, up, rest, camera.roll)
    x, y = (
        side * (0.5 + (place - 0.5) * max(FILL - extent * framing.scale, 0.08))
        for side, place, extent in zip(size, framing.position, fit.extent, strict=True)
    )
    slid_x, slid_y = lens_shift(pose, target, axes)
    x, y = (
        x + camera.shift[0] * height + focal * slid_x,
        y + camera.shift[1] * height + focal * slid_y,
    )
    aperture, close = camera.aperture * APERTURE_UNIT * min(size), subject.closeness
    view = View(*axes, (x, y), focal, 1, aperture, NEAR * close, FADING / close)
    if not aperture:
        return view
    named = _in_view(view, subject, min(size))
    focus = "subject" if camera.focus is None else camera.focus
    focus = distance_to(focus, subject, view.position, view.forward, named, frame.unit)
    return view._replace(focus=max(focus, view.near))


def _in_view(view: View, subject: Subject, side: int) -> dict[str, float]:
    """The distances of what is in the middle of the frame. Means change smoothly as it moves."""
    x, y, depth = view.to_camera_space(subject.sample.position.T)
    depth, nearest = np.maximum(depth, 1e-9), 0.2 * subject.closeness
    aside = (x * x + y * y) * (view.focal * view.focal / (FOCUS_AREA * side * FOCUS_AREA * side))
    central = np.maximum(1 - aside / (depth * depth), 0)
    # Near things hide far ones, but one speck before the lens must not pull the focus.
    nearness = depth / (depth * depth + nearest * nearest)
    if subject.subject_frame and subject.subject_frame.region:
        nearness = np.sqrt(nearness / view.reach)  # a place has more such specks
    weights = central * central * nearness * nearness * subject.sample.emphasis
    fallback = 0.2 / (view.reach * view.reach)
    whole = total(weights) + fallback
    mean = (total(weights * depth) + fallback * view.reach) / whole
    spread = 1.3 * math.sqrt(total(weights * (depth - mean) * (depth - mean)) / whole)
    return {"subject": mean, "near": mean / (1 + spread / mean), "far": mean + spread}
