"""Named camera moves. Each maps progress through the shot, 0 to 1, to a pose around the subject."""

from collections.abc import Callable
from typing import NamedTuple


class Pose(NamedTuple):
    """All zero is the place the picture was taken from."""

    yaw: float = 0  # degrees to the right, around the subject
    pitch: float = 0  # degrees up, around the subject
    closer: float = 0  # in halvings of the distance to the subject
    sideways: float = 0  # to the right, in the picture's half-heights
    zoom: float = 0  # in doublings of the focal length


MOVES: dict[str, Callable[[float], Pose]] = {
    "still": lambda t: Pose(),
    "glide": lambda t: Pose(yaw=8 - 16 * t, pitch=2.5 - 3 * t, closer=0.12 * t - 0.03),
    "orbit": lambda t: Pose(yaw=24 * t - 12),
    "dolly": lambda t: Pose(closer=0.16 * t),
    "zoom": lambda t: Pose(zoom=0.14 * t),
    "pan": lambda t: Pose(sideways=0.4 * t - 0.2),
    "crane": lambda t: Pose(pitch=16 * t - 6),
}


def pose_of(move: str, progress: float, amount: float) -> Pose:
    return Pose(*(amount * part for part in MOVES[move](progress)))
