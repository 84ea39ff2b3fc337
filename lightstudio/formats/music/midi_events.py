"""Parses a Standard MIDI File into tracks of events. The parser is our own, because real files
break the standard, as with data bytes over 127 and running status after SysEx."""

from typing import NamedTuple

from lightstudio.core.records import record

META, END_OF_TRACK = 0xFF, 0x2F
SYSEX = (0xF0, 0xF7)
ONE_DATA_BYTE = (0xC0, 0xD0)
# Editors that scale velocities or volumes write values past the seven bits that MIDI has for them.
_CLAMPED = bytes(min(value, 0x7F) for value in range(256))


class MalformedError(Exception):
    """Its message is the cause, without the file's name or a fix."""


class Event(NamedTuple):
    tick: int
    track: int
    status: int
    data: bytes  # for a meta event, its type comes first


@record
class MidiFile:
    format: int
    division: int
    tracks: list[list[Event]]  # each closes with its end-of-track


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    @property
    def left(self) -> int:
        return len(self._data) - self._at

    def take(self, count: int) -> bytes:
        if count > self.left:
            raise MalformedError("it is cut short")
        self._at += count
        return self._data[self._at - count : self._at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def variable_number(self) -> int:
        value = 0
        for _ in range(4):
            byte = self.number(1)
            value = value << 7 | byte & 0x7F
            if byte < 0x80:
                return value
        raise MalformedError("a time or a length runs over four bytes")


def is_midi(head: bytes) -> bool:
    return head[:4] == b"MThd" or (head[:4], head[8:12]) == (b"RIFF", b"RMID")


def parse(data: bytes) -> MidiFile:
    if not is_midi(data):
        raise MalformedError("it has no MIDI header" if data else "it is empty")
    file = _Cursor(_unwrap(data) if data.startswith(b"RIFF") else data)
    if file.take(4) != b"MThd":
        raise MalformedError("its RIFF wrapper holds no MIDI header")
    header = _Cursor(file.take(file.number(4)))
    form, count, division = header.number(2), header.number(2), header.number(2)
    if form > 2:
        raise MalformedError(f"its format is {form}, and only 0, 1 and 2 exist")
    tracks: list[list[Event]] = []
    while len(tracks) < count:
        name, size = file.take(4), file.number(4)
        if name == b"MTrk":
            tracks.append(_read_track(_Cursor(file.take(size)), len(tracks)))
        else:
            file.take(size)
    return MidiFile(form, division, tracks)


def _unwrap(riff: bytes) -> bytes:
    chunks = _Cursor(riff[12:])
    while True:
        name, size = chunks.take(4), int.from_bytes(chunks.take(4), "little")
        if name == b"data":
            return chunks.take(min(size, chunks.left))
        chunks.take(size + size % 2)


def _read_track(chunk: _Cursor, track: int) -> list[Event]:
    events = []
    tick = running = 0
    while chunk.left:
        tick += chunk.variable_number()
        first = chunk.number(1)
        # By the standard, meta events and SysEx cancel running status, but real files rely on it.
        if first == META:
            kind = chunk.take(1)
            if kind[0] == END_OF_TRACK:
                break
            events.append(Event(tick, track, META, kind + chunk.take(chunk.variable_number())))
        elif first in SYSEX:
            chunk.take(chunk.variable_number())
        else:
            running, data = (first, b"") if first >= 0x80 else (running, bytes([first]))
            data += chunk.take((1 if running & 0xF0 in ONE_DATA_BYTE else 2) - len(data))
            if not 0x80 <= running < 0xF0:
                raise MalformedError(f"track {track} has a garbled event at tick {tick}")
            events.append(Event(tick, track, running, data.translate(_CLAMPED)))
    return [*events, Event(tick, track, META, bytes([END_OF_TRACK]))]
