"""A film's shots, layers and titles in time, and the description of any one frame."""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Protocol, TypeVar

from lightstudio.core.errors import InputError
from lightstudio.core.records import identity_record, record
from lightstudio.core.vectors import Size
from lightstudio.score.clock import Clock
from lightstudio.score.cues import CueLayer
from lightstudio.score.description import Camera, EffectHistory, Frame, Layer, Pulse, Title
from lightstudio.score.effects import TimedEffect, first_remembered
from lightstudio.score.lines import KeyPath, Lines
from lightstudio.score.music import Music
from lightstudio.score.shot import Shot, Tracks
from lightstudio.score.shutter import exposed
from lightstudio.score.source import Source
from lightstudio.score.titles import TimedTitle
from lightstudio.score.transitions import Transition
from lightstudio.score.units import format_time, parse_time

INDEX_STEP = 1024  # frames

Timed = TypeVar("Timed")


class FrameSource(Protocol):
    """What rendering needs of a timeline."""

    @property
    def files(self) -> frozenset[Path]: ...

    def describe(self, number: int) -> Frame: ...

    def arrivals_in(self, numbers: range) -> dict[int, list[Source]]: ...

    def sources_in(self, numbers: range) -> list[Source]: ...


@identity_record
class _Role:
    """A shot or a layer that is active in a frame."""

    shot: Shot
    transition: Transition | None = None
    arriving: bool = False
    lap: int = 0  # frames to add: a loop's last shot leaves during the first one's frames

    @classmethod
    def of(cls, shot: Shot, number: int) -> "_Role":
        """In one of the shot's own frames."""
        coming, going = shot.span.transition, shot.span.exit
        if going and number >= going.frames.start:
            return cls(shot, going)
        return cls(shot, coming, True) if coming and number in coming.frames else cls(shot)


@identity_record
class _Posed:
    """A role at a moment."""

    role: _Role
    time: Fraction
    camera: Camera


@record
class Timeline:
    path: Path
    text: str
    size: Size
    clock: Clock
    seed: int
    loop: bool
    tracks: Tracks
    shots: tuple[Shot, ...]
    titles: tuple[TimedTitle, ...]
    effects: tuple[TimedEffect, ...]
    music: Music | None
    fade_in: Fraction  # of the sound, as is the next
    fade_out: Fraction | None
    files: frozenset[Path]
    layers: tuple[Shot, ...] = ()  # from back to front

    @property
    def shots_and_layers(self) -> tuple[Shot, ...]:
        return self.shots + self.layers

    @cached_property
    def _drawn_layers(self) -> tuple[Shot, ...]:
        """With each layer of subtitles replaced by its cues."""
        parts = (layer.cues if isinstance(layer, CueLayer) else (layer,) for layer in self.layers)
        return tuple(chain.from_iterable(parts))

    @property
    def fps(self) -> Fraction:
        return self.clock.fps

    @cached_property
    def frame_count(self) -> int:
        return self.shots[-1].span.frames.stop

    @property
    def duration(self) -> Fraction:
        return self.shots[-1].span.end

    @property
    def sources(self) -> list[Source]:
        return self.sources_in(range(self.frame_count))

    def sources_in(self, numbers: range) -> list[Source]:
        arrivals = self.arrivals_in(numbers).values()
        return list(dict.fromkeys(source for sources in arrivals for source in sources))

    def arrivals_in(self, numbers: range) -> dict[int, list[Source]]:
        """The frames where a shot or a layer first shows, each with its sources. The one that
        has arrived most lately is last."""
        every = self.shots + self._drawn_layers
        starts = {max(shot.span.frames.start, numbers.start) for shot in every}

        def by_arrival(number: int) -> list[_Role]:
            roles = self._roles(number) + self._layer_roles(number)
            return sorted(roles, key=lambda role: role.shot.span.frames.start - role.lap)

        shown = {start: by_arrival(start) for start in sorted(starts) if start in numbers}
        return {
            start: [role.shot.source_at(self._time_of(start + role.lap)) for role in roles]
            for start, roles in shown.items()
            if roles
        }

    def frame_at(self, time: str | float | Fraction) -> int:
        """The nearest frame. The film's very end gives `frame_count`, one past the last."""
        try:
            seconds = self.clock.moment(parse_time(time))
        except ValueError as error:
            raise InputError(f"{self.path}: {error}") from None
        number = self.clock.frame(seconds)
        if number > self.frame_count:
            raise InputError(
                f"{self.path}: {format_time(seconds)} is past the film's end: "
                f"give a time up to {format_time(self.duration)}"
            )
        return number

    def frame_showing(self, time: str | float | Fraction) -> int:
        return min(self.frame_at(time), self.frame_count - 1)

    def require_frame(self, number: int) -> None:
        if not 0 <= number < self.frame_count:
            raise InputError(
                f"{self.path}: there is no frame {number}: use 0 to {self.frame_count - 1}"
            )

    def describe(self, number: int) -> Frame:
        self.require_frame(number)
        time, roles = self._time_of(number), self._roles(number)
        shutter = self.tracks["shutter"].at(time)
        posed = [self._posed(role, number, time) for role in roles]
        layers = [self._layer(own, posed[~n], number, shutter) for n, own in enumerate(posed)]
        titles = self._titles_at(number) if self.titles else ()
        shown = self.size, self.tracks["background"].at(time), tuple(layers), titles
        behind, over = self._stacked(number, time, shutter) if self.layers else ((), ())
        if not self.effects:
            return Frame(*shown, (), None, behind, over)
        effects = [
            one.effect(number, time, self.seed) for one in self.effects if number in one.frames
        ]
        first = first_remembered(self.effects, number, self.frame_count if self.loop else None)
        history = None if first is None else EffectHistory(self, range(first, number))
        return Frame(*shown, tuple(effects), history, behind, over)

    @cached_property
    def identity(self) -> bytes:
        return os.urandom(16)

    def _by_step(self, entries: Iterable[tuple[range, Timed]]) -> dict[int, list[Timed]]:
        """Spares a frame the search through thousands of subtitles or layers."""
        index = defaultdict(list)
        for frames, timed in entries:
            first, last = frames.start, min(frames.stop - 1, self.frame_count)
            for step in range(first // INDEX_STEP, last // INDEX_STEP + 1):
                index[step].append(timed)
        return index

    @cached_property
    def _titles_by_step(self) -> dict[int, list[TimedTitle]]:
        return self._by_step((timed.frames, timed) for timed in self.titles)

    @cached_property
    def _layers_by_step(self) -> dict[int, list[Shot]]:
        return self._by_step((layer.span.frames, layer) for layer in self._drawn_layers)

    def _titles_at(self, number: int) -> tuple[Title, ...]:
        nearby = self._titles_by_step.get(number // INDEX_STEP, ())
        return tuple(timed.title(number, self.fps) for timed in nearby if number in timed.frames)

    def alone(self, shot: Shot, number: int, pulses: tuple[Pulse, ...] = ()) -> Frame:
        """A frame of one shot or layer, with no transition, motion blur, titles or effects."""
        time = self._time_of(number)
        layer = shot.layer(time, self.seed, shot.camera(time), pulses, None)
        layer = replace(layer, blend=None) if layer.blend else layer
        return Frame(self.size, self.tracks["background"].at(time), (layer,))

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.text)

    def locate(self, key: KeyPath, message: object) -> str:
        """The message after its score and line, if there is a score."""
        return f"{self.path}:{line}: {message}" if (line := self.lines.of(key)) else str(message)

    def shot_index(self, number: int) -> int:
        """Of the shot that a frame belongs to, or in a gap of the next one."""
        return bisect_right(self._stops, number)

    @cached_property
    def _stops(self) -> list[int]:
        return [shot.span.frames.stop for shot in self.shots]

    def _roles(self, number: int) -> list[_Role]:
        index = self.shot_index(number)
        shot = self.shots[index]
        if number not in shot.span.frames:
            return []
        role = _Role.of(shot, number)
        if not role.transition or role.transition.alone:
            return [role]
        lap = 0 if index else self.frame_count
        return [_Role(self.shots[index - 1], role.transition, False, lap), role]

    def _layer_roles(self, number: int) -> list[_Role]:
        nearby = self._layers_by_step.get(number // INDEX_STEP, ())
        return [_Role.of(layer, number) for layer in nearby if number in layer.span.frames]

    def _stacked(self, number: int, time: Fraction, shutter: float) -> list[tuple[Layer, ...]]:
        """The layers behind the shots, and those over them."""
        sides: tuple[list[Layer], list[Layer]] = [], []
        for role in self._layer_roles(number):
            own = self._posed(role, number, time)
            sides[role.shot.order >= 0].append(self._layer(own, own, number, shutter))
        return list(map(tuple, sides))

    def _time_of(self, frame: Fraction | int) -> Fraction:
        frames, seconds = self.clock.fps.as_integer_ratio()
        return Fraction(frame * seconds, frames)

    def _posed(self, role: _Role, moment: Fraction | int, time: Fraction | None = None) -> _Posed:
        """`time` is that moment's, if it is known."""
        if time is None or role.lap:
            time = self._time_of(moment + role.lap)
        camera = role.shot.camera(time)
        if role.transition and role.shot.source.volumetric:
            frames = role.transition.frames
            midway = self._time_of(Fraction(frames.start + frames.stop, 2) + role.lap)
            camera = replace(camera, midway=role.shot.camera(midway))
        return _Posed(role, time, camera)

    def _layer_at(
        self, own: _Posed, partner: _Posed, moment: Fraction | int, pulses: tuple[Pulse, ...]
    ) -> Layer:
        """The partner's time is that of the frame, and all else is of the moment."""
        role, state = own.role, None
        if transition := role.transition:
            goal = None
            if transition.paired:
                goal = partner.role.shot.source_at(partner.time), partner.camera
            state = transition.state_at(moment, role.arriving, goal)
        return role.shot.layer(own.time, self.seed, own.camera, pulses, state)

    def _layer(self, own: _Posed, partner: _Posed, number: int, shutter: float) -> Layer:
        pulses: tuple[Pulse, ...] = ()
        if (shot := own.role.shot).reactions:
            samples = shot.reactions_at(own.time, number, self.frame_count if self.loop else None)
            pulses = tuple([sample.pulse for sample in samples])
        if not shutter:
            return self._layer_at(own, partner, number, pulses)
        return self._exposed(own, partner, number, shutter, pulses)

    def _exposed(
        self, own: _Posed, partner: _Posed, number: int, shutter: float, pulses: tuple[Pulse, ...]
    ) -> Layer:
        role, shot = own.role, own.role.shot

        def layer_at(moment: Fraction | int) -> Layer:
            if moment == number:
                return self._layer_at(own, partner, moment, pulses)
            other = partner
            if role.transition and role.transition.paired:
                other = replace(partner, camera=self._posed(partner.role, moment).camera)
            return self._layer_at(self._posed(role, moment), other, moment, pulses)

        opens = number - Fraction(shutter) / 360
        if not shot.span.closed:
            opens = max(opens, Fraction(shot.span.frames.start - role.lap))
        if (cut := shot.last_cut(own.time)) is not None:
            opens = max(opens, cut * self.fps - role.lap)
        return exposed(layer_at, opens, Fraction(number))
