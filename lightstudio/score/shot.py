"""A shot whose times are known, and its layer at any moment."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from lightstudio.core import exact
from lightstudio.core.records import record
from lightstudio.score.animated import Track
from lightstudio.score.camera_path import CameraPath
from lightstudio.score.description import (
    MOST_PULSES,
    SUBJECT_MARGIN,
    Blend,
    Camera,
    Fit,
    Framing,
    Lamp,
    Layer,
    Pulse,
    Style,
    TransitionState,
)
from lightstudio.score.easing import Easing
from lightstudio.score.lines import KeyPath
from lightstudio.score.look import Look
from lightstudio.score.moves import Moment, Orbit, Pose, pose_of
from lightstudio.score.playback import Playback
from lightstudio.score.reactions import DRIVES, MusicEvent, SignalReader
from lightstudio.score.source import Source
from lightstudio.score.transitions import Transition

Tracks = Mapping[str, Track]
Made = TypeVar("Made")

POSE_SAMPLES = 32
SWAY = "sway"  # the move of a capture that was made from one photograph


def values_at(tracks: Tracks, time: Fraction) -> dict[str, Any]:
    return {name: track.at(time) for name, track in tracks.items()}


def _animate(make: Callable[..., Made], tracks: Tracks, **given: Any) -> Callable[[Fraction], Made]:
    """`make` of the tracks' values at a time. What never changes is worked out once."""
    moving = [(name, track) for name, track in tracks.items() if len(track.times) > 1]
    still = given | {name: track.values[0] for name, track in tracks.items()}
    if not moving:
        made = make(**still)
        return lambda time: made

    def at(time: Fraction) -> Made:
        values = still.copy()
        for name, track in moving:
            values[name] = track.at(time)
        return make(**values)

    return at


def _sway(progress: float, fov: float, amount: float) -> Pose:
    """Once round a small loop, from rest to rest. The zoom keeps the photograph's edges out."""
    away, turn = amount * (1 - exact.cos_degrees(360 * progress)) / 2, 360 * progress
    yaw, pitch = 0.09 * exact.sin_degrees(turn), -0.02 * exact.cos_degrees(turn)
    return Pose(fov * away * yaw, fov * away * pitch, 0.02 * abs(away), zoom=0.14 * abs(away))


@record
class Span:
    start: Fraction
    end: Fraction
    frames: range
    transition: Transition | None
    exit: Transition | None
    length: Fraction  # of its animation, which runs on through the transition that follows
    closed: bool  # it loops on its own

    @cached_property
    def period(self) -> float:
        return float(self.length) if self.closed else 0


@record
class Reaction:
    reader: SignalReader
    drive: str
    tracks: Tracks


class ReactionSample(NamedTuple):
    """A pulse, and what caused it."""

    reaction: int
    event: MusicEvent
    strength: float
    pulse: Pulse


@record
class Rig:
    """All that places a shot's camera."""

    move: str
    ease: Easing | None
    path: CameraPath | None
    lens: Tracks
    fit: Fit
    framing: Tracks
    margin: float = SUBJECT_MARGIN
    is_placed: bool = False
    orbit: Orbit | None = None  # of a capture

    @property
    def is_fixed(self) -> bool:
        tracks = *self.lens.values(), *self.framing.values()
        return self.move == "still" and not self.path and all(len(t.times) == 1 for t in tracks)


@record
class Shot:
    """One of the score's shots, or one of its layers."""

    source: Source
    span: Span
    style: Style
    look: Tracks
    lamps: tuple[Tracks, ...]
    rig: Rig
    reactions: tuple[Reaction, ...]
    key: KeyPath  # where the score has it
    has_own_embers: bool = False
    blend: Tracks | None = None  # of a layer, as is the next
    order: int = 0
    playback: Playback | None = None  # of a clip

    @cached_property
    def _cuts(self) -> list[Fraction]:
        groups = self.look, *self.lamps, self.rig.lens, self.rig.framing
        return sorted(cut for tracks in groups for track in tracks.values() for cut in track.cuts)

    def last_cut(self, film_time: Fraction) -> Fraction | None:
        """The latest jump in one of its held values, as a time of the film."""
        index = bisect_right(self._cuts, film_time - self.span.start)
        return self.span.start + self._cuts[index - 1] if index else None

    @cached_property
    def _latest(self) -> list[tuple[Fraction | None, Fraction]]:
        return [(None, Fraction(0))]

    def _time(self, film_time: Fraction) -> Fraction:
        # Fractions are slow, and a frame asks several times with the same object.
        asked, time = self._latest[0]
        if asked is film_time:
            return time
        (a, b), (c, d) = film_time.as_integer_ratio(), self.span.start.as_integer_ratio()
        if self.span.closed:
            time = Fraction(a * d - c * b, b * d) % self.span.length
        elif not c and a >= 0:
            time = film_time
        else:  # a cut is rounded to a frame, which can fall before the start
            time = Fraction(max(a * d - c * b, 0), b * d)
        self._latest[0] = film_time, time
        return time

    def _pose(self, time: Fraction) -> Pose:
        (count, unit), (length, parts) = (
            time.as_integer_ratio(),
            self.span.length.as_integer_ratio(),
        )
        rig, progress = self.rig, count * parts / (length * unit)
        if rig.ease:
            progress = rig.ease(min(progress, 1))
        now = Moment(progress, count / unit, self.span.period)
        amount = rig.lens["amount"]
        if rig.move == SWAY:
            return _sway(progress, rig.lens["fov"].at(time), amount.at(time))
        if rig.orbit and rig.move == "orbit":
            return rig.orbit.pose(
                now, float(self.span.length), amount.at(time), len(amount.times) == 1
            )
        pose = pose_of(rig.move, now, amount.at(time))
        if not rig.orbit:
            return pose
        # A place's leeway is known only at the middle of its sway.
        sway = exact.sin_degrees(rig.orbit.phase) if rig.move in ("still", "zoom") else 0
        return pose._replace(turn=rig.orbit.turn, sway=sway)

    @cached_property
    def _poses(self) -> tuple[Pose, ...]:
        times = (self.span.length * step / POSE_SAMPLES for step in range(POSE_SAMPLES + 1))
        is_fitted = self.rig.fit in ("subject", "cover", "words") and not self.source.volumetric
        return tuple(dict.fromkeys(map(self._pose, times))) if is_fitted else ()

    @cached_property
    def _look_at(self) -> Callable[[Fraction], Look]:
        return _animate(Look, self.look, style=self.style)

    @cached_property
    def _lamps_at(self) -> list[Callable[[Fraction], Lamp]]:
        return [_animate(Lamp, lamp) for lamp in self.lamps]

    @cached_property
    def _framing_at(self) -> Callable[[Fraction], Framing]:
        rig = self.rig
        return _animate(
            Framing,
            rig.framing,
            fit=rig.fit,
            poses=self._poses,
            margin=rig.margin,
            is_placed=rig.is_placed,
            fixed=rig.is_fixed and self.source.settles,
        )

    @cached_property
    def _blend_at(self) -> Callable[[Fraction], Blend] | None:
        return _animate(Blend, self.blend) if self.blend else None

    @cached_property
    def _lens_at(self) -> Callable[[Fraction], dict[str, Any]]:
        lens = {key: track for key, track in self.rig.lens.items() if key != "amount"}
        return _animate(dict, lens)

    def camera(self, film_time: Fraction) -> Camera:
        time, path = self._time(film_time), self.rig.path
        lens = self._lens_at(time) | path.at(time) if path else self._lens_at(time)
        return Camera(self._pose(time), self._framing_at(time), **lens)

    def source_at(self, film_time: Fraction) -> Source:
        return self.source.at(self._time(film_time))

    def layer(
        self,
        film_time: Fraction,
        seed: int,
        camera: Camera,
        pulses: tuple[Pulse, ...],
        state: TransitionState | None,
    ) -> Layer:
        time = self._time(film_time)
        look, lamps = self._look_at(time), tuple([lamp_at(time) for lamp_at in self._lamps_at])
        count, unit = time.as_integer_ratio()
        return Layer(
            self.source.at(time),
            count / unit,
            self.span.period,
            seed,
            look,
            lamps,
            camera,
            pulses,
            state,
            self._blend_at(time) if self._blend_at else None,
            (),
            self.playback.number_at(time) if self.playback else None,
        )

    def reactions_at(
        self, film_time: Fraction, number: int, loop: int | None
    ) -> list[ReactionSample]:
        found = []
        for index, reaction in enumerate(self.reactions):
            reader, values = reaction.reader, values_at(reaction.tracks, self._time(film_time))
            for event in reader.events_at(number, loop):
                strength = event.level * values.get("amount", 1)
                pulse = DRIVES[reaction.drive](event, strength, values.get("color"))
                found.append(ReactionSample(index, event, strength, pulse))
        # New notes come first, so that none is late; the faintest give way.
        found.sort(key=lambda sample: (math.ceil(sample.event.age), -abs(sample.strength)))
        return found[:MOST_PULSES]
