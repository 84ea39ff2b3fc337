"""A camera that is moved by hand: taken from any view, written as TOML, and put into a shot."""

import math
from dataclasses import replace
from typing import Any, Self

from lightstudio.core import exact
from lightstudio.core.records import record, values_of
from lightstudio.core.vectors import Place, Size, Vector, add, direction, dot, length
from lightstudio.render.camera import place_camera
from lightstudio.render.gaussians.view import view_of
from lightstudio.render.subject import Subject
from lightstudio.score.animated import Track
from lightstudio.score.description import Camera, Layer
from lightstudio.score.keys import limits_of
from lightstudio.score.moves import Pose
from lightstudio.score.tables import CameraTable
from lightstudio.score.timeline import Timeline
from lightstudio.score.units import AXES, parse_number, parse_vector

UP = AXES["+y"]
USUAL_FOV = 42


def _limited(name: str, value: float, places: int) -> float:
    limits = limits_of(CameraTable, name)
    assert limits
    low, high = limits
    return float(min(max(round(value, places), low), high)) + 0.0


def _rounded(vector: Vector, places: int) -> Vector:
    x, y, z = (round(part, places) + 0.0 for part in vector)
    return x, y, z


def _written(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_written, value))}]"
    return repr(value).removesuffix(".0")


@record
class ManualCamera:
    """Each field is the score's key of that name, in the score's own coordinates."""

    position: Vector
    target: Vector
    up: Vector | None
    fov: float
    roll: float
    shift: Place
    aperture: float
    focus: float | None

    @classmethod
    def parse(cls, sent: Any) -> Self:
        """Raises ValueError, TypeError or KeyError for what no page of ours would send."""
        x, y = map(parse_number, sent["shift"])
        return cls(
            parse_vector(sent["position"]),
            parse_vector(sent["target"]),
            None if sent["up"] is None else direction(parse_vector(sent["up"])),
            parse_number(sent["fov"]),
            parse_number(sent["roll"]),
            (x, y),
            parse_number(sent["aperture"]),
            None if sent["focus"] is None else parse_number(sent["focus"]),
        ).rounded()

    @classmethod
    def showing(cls, layer: Layer, subject: Subject, size: Size) -> Self:
        """The one with the layer's view, whatever move, path or framing led to that."""
        camera, frame = layer.camera, subject.subject_frame
        seen = place_camera(camera, subject, size)
        position, forward = seen.position, seen.forward
        up: Vector | None
        focus: float | None
        if frame:
            view, up = view_of(camera, subject, size), layer.source.up
            position, forward = view.position, view.forward
            aim = camera.target and frame.point_from_capture(camera.target)
            ahead = dot(add(aim, position, -1), forward) if aim else view.reach
            target = frame.point_to_capture(add(position, forward, max(ahead, 1e-3)))
            position, focus = frame.point_to_capture(position), seen.focus * frame.unit
        else:
            aim, up = camera.target or (0, 0, subject.sample.viewpoint.subject_z), camera.up
            target = add(position, forward, max(dot(add(aim, position, -1), forward), 0.1))
            focus, up = seen.focus, None if up == UP else up
        fov = 2 * exact.atan_degrees(size[1] / 2 * camera.framing.scale / seen.focal)
        focus = None if camera.focus is None else focus
        up = direction(up, UP) if up else None
        level = cls(position, target, up, fov, 0, (0, 0), camera.aperture, focus).rounded()

        trial = Camera(Pose(), camera.framing, aspect=camera.aspect, **level.keys(roll=True))
        plain = place_camera(trial, subject, size)
        roll = math.degrees(math.atan2(dot(seen.right, plain.down), dot(seen.right, plain.right)))
        x, y = ((now - then) / size[1] for now, then in zip(seen.centre, plain.centre, strict=True))
        return replace(level, roll=roll, shift=(x, y)).rounded()

    def rounded(self) -> Self:
        """Short enough to read. What is drawn is rounded too, so that the text is exact."""
        distance = length(add(self.position, self.target, -1)) or 1
        # A narrow lens shows a smaller error.
        width = distance * min(max(self.fov, 1) / USUAL_FOV, 1)
        places = min(max(3 - math.floor(math.log10(width)), 0), 15)
        x, y = (_limited("shift", part, 4) for part in self.shift)
        aperture = _limited("aperture", self.aperture, 3)
        return replace(
            self,
            position=_rounded(self.position, places),
            target=_rounded(self.target, places),
            up=self.up and _rounded(self.up, 4),
            fov=_limited("fov", self.fov, 2 if self.fov > 10 else 3),
            roll=_limited("roll", self.roll, 2),
            shift=(x, y),
            aperture=aperture,
            focus=_limited("focus", self.focus, places) if self.focus and aperture else None,
        )

    def keys(self, roll: bool = False) -> dict[str, Any]:
        """Those that differ from what a score takes by default. `roll` keeps even one of 0."""
        usual = {"roll": None if roll else 0, "shift": (0, 0)}
        return {key: value for key, value in values_of(self).items() if value != usual.get(key)}

    @property
    def toml(self) -> str:
        pairs = (f"{key} = {_written(value)}" for key, value in self.keys().items())
        return f"camera = {{ {', '.join(pairs)} }}"


def with_camera(timeline: Timeline, index: int, camera: ManualCamera, quick: bool) -> Timeline:
    """The film with that shot's camera replaced, as if in the score. A quick one leaves a
    capture's points of light where the old camera had them, since placing them is slow."""
    shot = timeline.shots[index]
    source = shot.source
    values = {"amount": 1.0} | ({} if source.volumetric else {"up": UP}) | camera.keys(roll=True)
    lens = {name: Track.constant(value) for name, value in values.items()}
    if source.volumetric:
        lens["aspect"] = shot.rig.lens["aspect"]
    rig = replace(shot.rig, move="still", ease=None, path=None, lens=lens, orbit=None)
    shot = replace(shot, rig=rig)
    if not quick:
        shot = replace(shot, source=source.seen_by(shot, camera.up))
    return replace(timeline, shots=(*timeline.shots[:index], shot, *timeline.shots[index + 1 :]))
