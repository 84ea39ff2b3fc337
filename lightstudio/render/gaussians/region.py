"""The part of a place from which its capture looks right, and the moves that stay within it."""

import math
from typing import Literal, NamedTuple

from lightstudio.core.exact import RADIAN, atan_degrees
from lightstudio.core.vectors import Vector, add, cross, direction, dot, length, scaled, turned
from lightstudio.score.moves import Pose

Move = Literal["turn", "arc", "look", "walk"]

UP = 0.0, 1.0, 0.0
LOOK_PIVOT = 0.15  # of the way to the target, so that a look round has some parallax
HALVING = 0.693  # about how far a small `closer` of 1 goes, as a share of the distance


class Aim(NamedTuple):
    position: Vector
    target: Vector

    @property
    def distance(self) -> float:
        return length(add(self.target, self.position, -1))

    @property
    def forward(self) -> Vector:
        return direction(add(self.target, self.position, -1), (0, 0, -1))

    def moved(self, move: Move, amount: float) -> "Aim":
        """By degrees, or for a walk by a share of its distance. Its height never changes."""
        ahead = add(self.target, self.position, -1)
        if move == "walk":
            step = scaled(direction((ahead[0], 0, ahead[2]), (0, 0, -1)), amount * self.distance)
            return Aim(add(self.position, step), add(self.target, step))
        pivot = add(self.position, ahead, LOOK_PIVOT) if move == "look" else self.target
        return Aim(*(add(pivot, around(add(end, pivot, -1), UP, amount)) for end in self))


def around(offset: Vector, up: Vector, degrees: float) -> Vector:
    upwards = scaled(up, dot(offset, up))
    return add(upwards, turned(add(offset, upwards, -1), cross(up, offset), degrees)[0])


def pitch_of(forward: Vector) -> float:
    """How many degrees it looks down."""
    x, y, z = forward
    return atan_degrees(-y / math.sqrt(x * x + z * z + 1e-12))


class Region(NamedTuple):
    """In the middle of its move, the camera looks at the subject frame's centre from the front,
    and stands as far away as a picture's camera does."""

    pitch: float  # degrees above the subject
    fov: float
    move: Move
    extent: float  # to each side, as Aim.moved takes it
    leeway: float  # how far it can go in any direction, as a share of its distance
    others: tuple[Aim, ...] = ()  # good views of the rest of the place, the best first

    def along(self, middle: Aim, pose: Pose) -> Aim:
        return middle.moved(
            self.move, pose.turn if self.move == "turn" else pose.sway * self.extent
        )

    def confined(self, pose: Pose, distance: float) -> Pose:
        """A named move, which eases off as it nears the end of the leeway."""
        across = RADIAN * pose.yaw, (pose.sideways + pose.slide) / distance
        upwards = RADIAN * pose.pitch, (pose.upwards + pose.lift) / distance
        travel = (
            length((math.fsum(across), math.fsum(upwards), HALVING * pose.closer)) / self.leeway
        )
        share = 1 / math.sqrt(1 + travel * travel)
        # A dolly zoom must keep its two parts in step.
        zoom = pose.zoom * share if pose.closer else pose.zoom
        return Pose._make(share * part for part in pose)._replace(zoom=zoom, roll=pose.roll)
