"""A signal gives the events at a frame, and a drive turns each into a pulse."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from fractions import Fraction
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Vector
from lightstudio.formats.music.analysis import BANDS, SPECTRUM_BANDS
from lightstudio.formats.music.midi import Note
from lightstudio.score.description import Pulse
from lightstudio.score.flash_limit import spaced_levels, spaced_onsets
from lightstudio.score.music import Music

NOTE_COLOUR: Vector = (1.0, 0.5, 0.16)
ANALYSIS_LAG = Fraction(1, 100)  # seconds from an attack until the analysis detects it
USUAL_TOTAL_LEVEL = 0.7  # the total level of the notes that are lit at once

# Each pair is the frame to evaluate, and the last frame whose music counts. A loop needs two.
FramePairs = list[tuple[int, int]]


class MusicEvent(NamedTuple):
    level: float  # about 1 at full strength
    pitch: float | None = None  # 0 to 1
    salt: int = 0
    age: float = 0  # the share of its life that has passed
    time_struck: Fraction | None = None  # the film's time of a note or an onset


class _Scheduled(NamedTuple):
    frame: int  # the first at or after its time
    event: MusicEvent


@identity_record
class EventSchedule:
    """The music's notes and onsets at the film's frames, which serve reactions of any decay."""

    music: Music
    notes: Sequence[Note]
    fps: Fraction
    _spaced: dict[str, NDArray[np.float32]] = field(default_factory=dict)

    @cached_property
    def note_events(self) -> list[_Scheduled]:
        pitches = sorted(note.pitch for note in self.notes)
        events = []
        for note in self.notes:
            level = note.velocity / 127 * math.sqrt(note.velocity / 127)
            # A pitch's place is its rank in the piece, so that any piece fills the picture.
            rank = bisect_left(pitches, note.pitch) + bisect_right(pitches, note.pitch)
            event = MusicEvent(level, rank / (2 * len(pitches)), note.pitch)
            events.append(self._event(self.music.song_start + note.start, event))
        return events

    @cached_property
    def total_level(self) -> float:
        return math.fsum(scheduled.event.level for scheduled in self.note_events)

    @cached_property
    def onset_events(self) -> list[_Scheduled]:
        start = self.music.sound_start - ANALYSIS_LAG
        return [
            self._event(start + time, MusicEvent(strength, salt=1 + index))
            for index, (time, strength) in enumerate(self.music.audio_features.onsets)
        ]

    @cached_property
    def spaced_onset_events(self) -> list[_Scheduled]:
        features = self.music.audio_features
        return [self.onset_events[i] for i in spaced_onsets(features.onsets, features.step)]

    def readings(self, signal: str, is_limited: bool) -> NDArray[np.float32]:
        features = self.music.audio_features
        levels = features.spectrum if signal == "spectrum" else features.levels[signal]
        if is_limited and signal not in self._spaced:
            self._spaced[signal] = spaced_levels(levels, features.step)
        return self._spaced[signal] if is_limited else levels

    def _event(self, time: Fraction, event: MusicEvent) -> _Scheduled:
        return _Scheduled(math.ceil(time * self.fps), event._replace(time_struck=time))


@identity_record
class SignalReader:
    """One signal of the music, as seen from the film's frames."""

    schedule: EventSchedule
    signal: str
    decay: Fraction
    is_limited: bool  # in how often it flashes

    def events_at(self, frame: int, loop: int | None) -> list[MusicEvent]:
        """In a loop of that many frames, what rings at the end carries into the start."""
        frames = [(frame, frame), (frame + loop, loop - 1)] if loop else [(frame, frame)]
        return [event for event in SIGNALS[self.signal](self, frames) if event.level > 0]

    def decaying(
        self, events: list[_Scheduled], frames: FramePairs, scale: float = 1
    ) -> Iterator[MusicEvent]:
        """Ages count from an event's first frame, so that every frame rate shows its peak."""
        life, start_of = max(float(self.decay * self.schedule.fps), 1), attrgetter("frame")
        for frame, last_heard in frames:
            first, stop = (
                bisect_right(events, end, key=start_of) for end in (frame - life, last_heard)
            )
            for start, event in events[first:stop]:
                age = (frame - start) / life
                yield event._replace(level=scale * event.level * _decay_at(age), age=age)

    def peak_hold(self, frames: FramePairs) -> Any:
        """Each column's peak since the last frame, or what is left of an earlier one."""
        music, fps = self.schedule.music, self.schedule.fps
        readings = self.schedule.readings(self.signal, self.is_limited)
        step, start = music.audio_features.step, music.sound_start - ANALYSIS_LAG
        life, peaks = max(math.ceil(self.decay / step), 1), []
        for frame, last_heard in frames:
            fresh, stop = (
                math.floor((n / fps - start) / step) + 1 for n in (frame - 1, last_heard)
            )
            first, stop = max(fresh - life, 0), min(max(stop, 0), len(readings))
            ages = np.maximum(fresh - np.arange(first, stop), 0) / life
            peaks.append((readings[first:stop].T * _decay_at(ages)).max(axis=-1, initial=0))
        return np.max(peaks, axis=0).tolist()


def _decay_at(age: Any) -> Any:
    return (1 - age) * (1 - age) * (1 - age)


def _notes(reader: SignalReader, frames: FramePairs) -> Iterator[MusicEvent]:
    schedule, notes = reader.schedule, reader.schedule.notes
    # A busy piece would burn the picture out, and a soft one hardly show.
    seconds = max(float(notes[-1].start - notes[0].start) if notes else 0, 20)
    total = schedule.total_level * float(reader.decay) / 4 / seconds
    scale = min(math.sqrt(USUAL_TOTAL_LEVEL / (total or USUAL_TOTAL_LEVEL)), 1.6)
    return reader.decaying(schedule.note_events, frames, scale)


def _onsets(reader: SignalReader, frames: FramePairs) -> Iterator[MusicEvent]:
    schedule = reader.schedule
    events = schedule.spaced_onset_events if reader.is_limited else schedule.onset_events
    return reader.decaying(events, frames)


def _band(reader: SignalReader, frames: FramePairs) -> Iterator[MusicEvent]:
    level = reader.peak_hold(frames)
    yield MusicEvent(level * level)


def _spectrum(reader: SignalReader, frames: FramePairs) -> Iterator[MusicEvent]:
    levels = reader.peak_hold(frames)
    for band, level in enumerate(levels):
        yield MusicEvent(0.25 * level * level, (band + 0.5) / SPECTRUM_BANDS, band)


SIGNALS: dict[str, Callable[[SignalReader, FramePairs], Iterator[MusicEvent]]] = {
    "notes": _notes,
    "onsets": _onsets,
    **dict.fromkeys(BANDS, _band),
    "spectrum": _spectrum,
}


def _brightness(event: MusicEvent, strength: float, color: Vector | None) -> Pulse:
    if event.pitch is None and color is None:
        return _pulse(event, gain=max(1.5 * strength, -1))
    red, green, blue = (
        max(strength, 0) * (0.6 if event.pitch is None else 26) * part
        for part in color or NOTE_COLOUR
    )
    # Struck points leap a little as they cool, and settle again.
    leap = 0 if event.pitch is None else 3 * strength * event.age
    return _pulse(event, glow=(red, green, blue), scatter=leap)


def _pulse(event: MusicEvent, **effects: Any) -> Pulse:
    return Pulse(event.pitch, event.salt, 1 + event.age, **effects)


def _size(event: MusicEvent, strength: float, color: Vector | None) -> Pulse:
    return _pulse(event, swell=abs(strength) * (1 if event.pitch is None else 4))


def _scatter(event: MusicEvent, strength: float, color: Vector | None) -> Pulse:
    return _pulse(event, scatter=strength * (0.08 if event.pitch is None else 0.6))


DRIVES: dict[str, Callable[[MusicEvent, float, Vector | None], Pulse]] = {
    "brightness": _brightness,
    "size": _size,
    "scatter": _scatter,
}
