"""A shot whose times are known, and its layer at any moment."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from lightstudio.score.animated import Track
from lightstudio.score.description import (
    MOST_PULSES,
    Camera,
    Fit,
    Framing,
    Lamp,
    Layer,
    Look,
    Pulse,
    Source,
    Style,
)
from lightstudio.score.easing import Easing
from lightstudio.score.moves import Moment, Pose, pose_of
from lightstudio.score.path import CameraPath
from lightstudio.score.reactions import DRIVES, Listener
from lightstudio.score.transitions import Transition

Tracks = Mapping[str, Track]

COVER_SAMPLES = 32


def values_at(tracks: Tracks, time: Fraction) -> dict[str, Any]:
    return {name: track.at(time) for name, track in tracks.items()}


@dataclass(frozen=True)
class Span:
    start: Fraction
    end: Fraction
    frames: range
    transition: Transition | None
    exit: Transition | None
    length: Fraction  # of its animation, which runs on through the transition that follows
    closed: bool  # it loops on its own


@dataclass(frozen=True)
class Reaction:
    listener: Listener
    drive: str
    tracks: Tracks


@dataclass(frozen=True)
class Rig:
    """All that places a shot's camera."""

    move: str
    ease: Easing | None
    path: CameraPath | None
    lens: Tracks
    fit: Fit
    framing: Tracks


@dataclass(frozen=True)
class Shot:
    source: Source
    span: Span
    style: Style
    look: Tracks
    lamps: tuple[Tracks, ...]
    rig: Rig
    reactions: tuple[Reaction, ...]

    @cached_property
    def _cuts(self) -> list[Fraction]:
        groups = self.look, *self.lamps, self.rig.lens, self.rig.framing
        return sorted(cut for tracks in groups for track in tracks.values() for cut in track.cuts)

    def last_cut(self, film_time: Fraction) -> Fraction | None:
        """The latest jump in one of its held values, as a time of the film."""
        index = bisect_right(self._cuts, film_time - self.span.start)
        return self.span.start + self._cuts[index - 1] if index else None

    def _time(self, film_time: Fraction) -> Fraction:
        time = film_time - self.span.start
        # A cut is rounded to a frame, which can fall just before the shot's start.
        return time % self.span.length if self.span.closed else max(time, Fraction(0))

    def _period(self) -> float:
        return float(self.span.length) if self.span.closed else 0

    def _pose(self, time: Fraction) -> Pose:
        rig, progress = self.rig, float(time / self.span.length)
        if rig.ease:
            progress = rig.ease(min(progress, 1))
        now = Moment(progress, float(time), self._period())
        return pose_of(rig.move, now, rig.lens["amount"].at(time))

    @cached_property
    def _poses(self) -> tuple[Pose, ...]:
        times = (self.span.length * step / COVER_SAMPLES for step in range(COVER_SAMPLES + 1))
        return tuple(dict.fromkeys(map(self._pose, times))) if self.rig.fit == "cover" else ()

    def camera(self, film_time: Fraction) -> Camera:
        rig, time = self.rig, self._time(film_time)
        lens = values_at(rig.lens, time) | (rig.path.at(time) if rig.path else {})
        del lens["amount"]
        framing = Framing(rig.fit, poses=self._poses, **values_at(rig.framing, time))
        return Camera(self._pose(time), framing, **lens)

    def layer(self, film_time: Fraction, seed: int) -> Layer:
        time = self._time(film_time)
        return Layer(
            self.source,
            float(time),
            self._period(),
            seed,
            Look(self.style, **values_at(self.look, time)),
            tuple(Lamp(**values_at(lamp, time)) for lamp in self.lamps),
            self.camera(film_time),
        )

    def pulses(self, film_time: Fraction, number: int, loop: int | None) -> tuple[Pulse, ...]:
        found: list[tuple[float, float, Pulse]] = []
        for reaction in self.reactions:
            listener, values = reaction.listener, values_at(reaction.tracks, self._time(film_time))
            for stir in listener.stirs(number, loop):
                strength = stir.level * values.get("amount", 1)
                pulse = DRIVES[reaction.drive](stir, strength, values.get("color"))
                found.append((math.ceil(stir.age), -abs(strength), pulse))
        # New notes come first, so that none is late; the faintest give way.
        found.sort(key=lambda entry: entry[:2])
        return tuple(pulse for *_, pulse in found[:MOST_PULSES])
