"""Named camera moves. Each maps a moment of the shot to a pose around the subject."""

import math
from collections.abc import Callable
from typing import NamedTuple

from lightstudio.core import exact
from lightstudio.score.easing import ping_pong

TURN_SECONDS = 12


class Pose(NamedTuple):
    """All zero is the place the picture was taken from."""

    yaw: float = 0.0  # degrees to the right, around the subject
    pitch: float = 0.0  # degrees up, around the subject
    closer: float = 0.0  # in halvings of the distance to the subject
    sideways: float = 0.0  # to the right, in the picture's half-heights
    zoom: float = 0.0  # in doublings of the focal length
    upwards: float = 0.0  # as sideways
    roll: float = 0.0  # degrees clockwise
    # As sideways and upwards, while the lens shifts so that the subject's plane stays in place.
    slide: float = 0.0
    lift: float = 0.0
    # A capture's orbit, as degrees round it and as a swing from -1 to 1. Its region picks one.
    turn: float = 0.0
    sway: float = 0.0


class Moment:
    __slots__ = "period", "progress", "seconds", "t"

    def __init__(self, progress: float, seconds: float, period: float) -> None:
        """Progress runs from 0 to 1 through the shot. The period is 0 unless the shot loops."""
        self.progress, self.seconds, self.period = progress, seconds, period
        # Progress for a move that ends elsewhere, and so has to come back in a loop.
        self.t = ping_pong(progress) if period else progress

    def wave(self, rate: float, phase: float) -> float:
        return exact.sin_degrees(360 * (closed_rate(rate, self.period) * self.seconds + phase))


def closed_rate(rate: float, period: float) -> float:
    """A loop makes a rate, in turns a second, fit a whole number of times."""
    return max(round(rate * period), 1) / period if period else rate


def _circle(now: Moment) -> Pose:
    # It starts where it is slowest, which hides a loop's seam.
    angle = 360 * now.progress
    return Pose(yaw=-7 * exact.cos_degrees(angle), pitch=1 + 4 * exact.sin_degrees(angle))


def _handheld(now: Moment) -> Pose:
    def sway(rate: float, phase: float) -> float:
        """A slow lean, a step and a tremor."""
        parts = (1, 1), (2.7, 0.4), (7.3, 0.08)
        return math.fsum(size * now.wave(rate * times, phase * times) for times, size in parts)

    return Pose(
        yaw=1.3 * sway(0.17, 0.1),
        pitch=0.8 * sway(0.23, 0.6),
        closer=0.012 * sway(0.13, 0.3),
        sideways=0.014 * sway(0.29, 0.8),
        upwards=0.01 * sway(0.37, 0.45),
        roll=0.35 * sway(0.21, 0.95),
    )


MOVES: dict[str, Callable[[Moment], Pose]] = {
    "still": lambda now: Pose(),
    "glide": lambda now: Pose(
        yaw=8 - 16 * now.t, pitch=2.5 - 3 * now.t, closer=0.12 * now.t - 0.03
    ),
    "parallax": lambda now: Pose(
        slide=0.16 - 0.32 * now.t, lift=0.05 - 0.08 * now.t, closer=0.06 * now.t
    ),
    "orbit": lambda now: Pose(yaw=24 * now.t - 12),
    "dolly": lambda now: Pose(closer=0.16 * now.t),
    "zoom": lambda now: Pose(zoom=0.14 * now.t),
    "pan": lambda now: Pose(sideways=0.4 * now.t - 0.2),
    "crane": lambda now: Pose(pitch=16 * now.t - 6),
    "circle": _circle,
    "dolly-zoom": lambda now: Pose(closer=0.9 * now.t - 0.45, zoom=0.45 - 0.9 * now.t),
    "handheld": _handheld,
}


def pose_of(move: str, now: Moment, amount: float) -> Pose:
    pose = MOVES[move](now)
    return pose if amount == 1 else Pose._make([amount * part for part in pose])


class Orbit(NamedTuple):
    """Where a capture's orbit starts."""

    turn: float
    phase: float  # of its sway, in degrees

    @classmethod
    def first(cls, length: float, amount: float, loops: bool) -> "Orbit":
        """A short shot sways once across the middle, and a longer one starts from an end."""
        return cls(0, 0 if loops else min(max(-180 * amount * length / TURN_SECONDS, -90), 90))

    def pose(self, now: Moment, length: float, amount: float, steady: bool) -> Pose:
        """`steady` says that the amount holds."""
        turns, reach = amount * length / TURN_SECONDS, 1.0
        if not now.period:
            turn = 360 * turns * now.progress
        elif steady and (whole := max(round(abs(turns)), abs(amount) >= 1)):
            turn = 360 * math.copysign(whole, turns) * now.progress
            reach = min(abs(turns), 1)  # so that a short loop sways no faster
        else:
            turn = 180 * turns * now.t
        return Pose(turn=self.turn + turn, sway=reach * exact.sin_degrees(self.phase + turn))
