"""A MIDI file as notes with exact times."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from lightstudio.core.errors import InputError
from lightstudio.core.files import read_prefix
from lightstudio.core.records import identity_record, record
from lightstudio.core.text_files import decode_text
from lightstudio.formats.music.meter import Meter, PiecewiseLinear, Signature
from lightstudio.formats.music.midi_events import META, Event, MalformedError, MidiFile, parse

MAX_HOURS = 24
MAX_MEGABYTES = 8

NOTE_OFF, NOTE_ON, CONTROL = 0x80, 0x90, 0xB0
TRACK_NAME, PORT, TEMPO, TIME_SIGNATURE = 0x03, 0x21, 0x51, 0x58
SUSTAIN, ALL_SOUND_OFF, RESET_CONTROLS, ALL_NOTES_OFF = 64, 120, 121, 123
SMPTE_RATES = {24: Fraction(24), 25: Fraction(25), 29: Fraction(30000, 1001), 30: Fraction(30)}
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@record
class Note:
    start: Fraction  # seconds
    end: Fraction  # includes the sustain pedal
    pitch: int
    velocity: int
    track: int  # from 0
    channel: int  # 0 to 15


@identity_record
class Song:
    notes: tuple[Note, ...]  # by start, then in the file's order
    length: Fraction  # to the last end-of-track
    track_names: tuple[str | None, ...]  # None where it is not UTF-8
    meter: Meter | None  # a file timed in SMPTE frames has no beats


def read_midi(path: Path) -> Song:
    data = read_prefix(path, (MAX_MEGABYTES << 20) + 1)
    if len(data) > MAX_MEGABYTES << 20:
        raise InputError(
            f"{path}: MIDI files of up to {MAX_MEGABYTES} MB can be read: export fewer tracks"
        )
    try:
        song = _song_of(parse(data))
    except MalformedError as cause:
        raise InputError(f"{path}: {cause}: export it again as a Standard MIDI File") from None
    if song.length > MAX_HOURS * 3600:
        raise InputError(
            f"{path}: it lasts {song.length // 3600} hours, and the limit is {MAX_HOURS}: "
            "look for a stray event or tempo, and export it again"
        )
    return song


def _song_of(file: MidiFile) -> Song:
    sequences = list(_sequences(file))
    seconds, meter = _timing(sequences, file.division)
    notes = tuple(
        Note(
            start=seconds.at(Fraction(key.event.tick)),
            end=seconds.at(Fraction(key.end)),
            pitch=key.event.data[0],
            velocity=key.event.data[1],
            track=key.event.track,
            channel=key.event.status & 0x0F,
        )
        for events in sequences
        for key in _key_presses(events)
    )
    length = seconds.at(Fraction(sequences[-1][-1].tick if sequences else 0))
    return Song(notes, length, tuple(map(_name, file.tracks)), meter)


def _sequences(file: MidiFile) -> Iterator[list[Event]]:
    """Events in playing order. Tracks play together, but in format 2 one after another."""
    if file.format == 2:
        start = 0
        for track in file.tracks:
            yield [event._replace(tick=start + event.tick) for event in track]
            start += track[-1].tick
    elif file.tracks:
        yield sorted((event for track in file.tracks for event in track), key=lambda e: e.tick)


def _timing(sequences: list[list[Event]], division: int) -> tuple[PiecewiseLinear, Meter | None]:
    """Seconds as a function of ticks, and the meter."""
    if division & 0x8000:
        frame_rate, ticks_per_frame = SMPTE_RATES.get(256 - (division >> 8)), division & 0xFF
        if not frame_rate or not ticks_per_frame:
            raise MalformedError("its SMPTE time division is not a valid one")
        return PiecewiseLinear({Fraction(0): 1 / (frame_rate * ticks_per_frame)}), None
    if division == 0:
        raise MalformedError("it has 0 ticks to the beat")
    tempos, signatures = {}, {}
    start = Fraction(0)
    for events in sequences or [[]]:
        tempos[start], signatures[start] = Fraction(1, 2), Signature(4, 4)
        for tick, _, status, data in events:
            # A tempo of 0 or a bar of no beats would stop the clock, so the one before holds.
            if status == META and data[0] == TEMPO and len(data) >= 4 and any(data[1:4]):
                tempos[Fraction(tick, division)] = Fraction(int.from_bytes(data[1:4]), 1_000_000)
            elif status == META and data[0] == TIME_SIGNATURE and len(data) >= 3 and data[1]:
                signatures[Fraction(tick, division)] = Signature(data[1], 1 << data[2])
        start = Fraction(events[-1].tick if events else 0, division)
    seconds = PiecewiseLinear({at * division: tempo / division for at, tempo in tempos.items()})
    return seconds, Meter(tempos, signatures)


@dataclass
class _Press:
    event: Event
    end: int


@dataclass
class _Channel:
    """The keys and the pedal, which all the tracks on one channel share."""

    pedal: bool = False
    pressed: dict[tuple[int, int], deque[_Press]] = field(default_factory=dict)  # by track, pitch
    sustained: dict[int, list[_Press]] = field(default_factory=dict)  # by pitch

    def press(self, key: _Press) -> None:
        tick, track, _, (pitch, _) = key.event
        self._end_notes(pitch, tick)  # striking a key again ends its sustained note
        self.pressed.setdefault((track, pitch), deque()).append(key)

    def release(self, track: int, pitch: int, tick: int) -> None:
        if presses := self.pressed.get((track, pitch)):
            self.sustained.setdefault(pitch, []).append(presses.popleft())
            if not presses:
                del self.pressed[track, pitch]
            if not self.pedal:
                self._end_notes(pitch, tick)

    def control(self, number: int, value: int, tick: int) -> None:
        if number in (SUSTAIN, RESET_CONTROLS):
            self.pedal = number == SUSTAIN and value >= 64
        elif number in (ALL_NOTES_OFF, ALL_SOUND_OFF):
            while self.pressed:
                (_, pitch), presses = self.pressed.popitem()
                self.sustained.setdefault(pitch, []).extend(presses)
        if not self.pedal or number == ALL_SOUND_OFF:
            for pitch in list(self.sustained):
                self._end_notes(pitch, tick)

    def _end_notes(self, pitch: int, tick: int) -> None:
        for key in self.sustained.pop(pitch, []):
            key.end = tick


def _key_presses(events: list[Event]) -> list[_Press]:
    """Every key press, in order. One that is never released lasts to the end of its sequence."""
    presses = []
    ports: dict[int, bytes] = {}
    channels: defaultdict[tuple[bytes, int], _Channel] = defaultdict(_Channel)
    for event in events:
        tick, track, status, data = event
        kind, channel = status & 0xF0, channels[ports.get(track, b"\0"), status & 0x0F]
        if kind == NOTE_ON and data[1]:
            presses.append(_Press(event, end=events[-1].tick))
            channel.press(presses[-1])
        elif kind in (NOTE_ON, NOTE_OFF):
            channel.release(track, data[0], tick)
        elif kind == CONTROL:
            channel.control(data[0], data[1], tick)
        elif status == META and data[0] == PORT:
            ports[track] = data[1:]
    return presses


def _name(track: list[Event]) -> str | None:
    names = (e.data[1:] for e in track if e.status == META and e.data[0] == TRACK_NAME)
    try:
        name = decode_text(next(names, b"").strip(b"\0"), "a track's name")
    except InputError:
        return None  # the file does not say what encoding it is in, and few films need the name
    return _CONTROLS.sub("", re.sub(r"[\t\n]", " ", name)).strip()
