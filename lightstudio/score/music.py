"""A film's music: its files, read when first needed, and where they lie in the film's time."""

import threading
from collections import Counter
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple
from weakref import WeakValueDictionary

from lightstudio.core.errors import InputError
from lightstudio.core.records import identity_record
from lightstudio.formats.music.analysis import AudioFeatures, analyse_audio
from lightstudio.formats.music.audio import Sound, read_audio
from lightstudio.formats.music.found_meter import Rhythm
from lightstudio.formats.music.meter import Meter
from lightstudio.formats.music.midi import Song
from lightstudio.formats.music.synth import synthesise


class MidiTrack(NamedTuple):
    """What a score calls a track."""

    name: str | None  # None where it is not UTF-8
    voices: frozenset[tuple[int, int]]  # the file's own track and channel
    notes: int


class Recording:
    """The slow part of the music. Timelines share it while its file is unchanged, so that a score
    which is saved again does not decode its song again."""

    _in_use: ClassVar[WeakValueDictionary[object, "Recording"]] = WeakValueDictionary()

    @classmethod
    def of(cls, path: Path, version: object, song: Song | None) -> "Recording":
        """With a song, it is synthesised."""
        return cls._in_use.setdefault((path, version, song is None), cls(path, song))

    def __init__(self, path: Path, song: Song | None) -> None:
        self._path, self._song, self._lock = path, song, threading.RLock()
        self._sound: Sound | None = None
        self._audio_features: AudioFeatures | None = None
        self._rhythm: Rhythm | None = None

    def sound(self) -> Sound:
        with self._lock:
            self._sound = self._sound or self._read()
            return self._sound

    def audio_features(self) -> AudioFeatures:
        with self._lock:
            self._audio_features = self._audio_features or analyse_audio(self.sound())
            return self._audio_features

    def meter(self, beats_per_bar: int | None, equal_bars: bool) -> Meter | None:
        with self._lock:
            self._rhythm = self._rhythm or Rhythm(self.sound())
            return self._rhythm.meter(beats_per_bar, equal_bars)

    def _read(self) -> Sound:
        if self._song is None:
            return read_audio(self._path)
        try:
            return synthesise(self._song)
        except InputError as error:
            raise InputError(f"{self._path}: {error}") from None


@identity_record
class Music:
    audio: Path | None
    midi: Path | None
    song: Song | None
    sound_start: Fraction
    song_start: Fraction
    recording: Recording

    @property
    def sound(self) -> Sound:
        return self.recording.sound()

    @property
    def audio_features(self) -> AudioFeatures:
        return self.recording.audio_features()

    @cached_property
    def midi_tracks(self) -> list[MidiTrack]:
        return _tracks_of(self.song) if self.song else []

    @property
    def end(self) -> Fraction:
        if self.song and not self.audio:
            return self.song_start + self.song.length
        return self.sound_start + self.sound.length


def _tracks_of(song: Song) -> list[MidiTrack]:
    """The tracks that have notes. Where one track holds them all, its channels count as tracks."""
    counts = Counter((note.track, note.channel) for note in song.notes)
    tracks = sorted({track for track, _ in counts})
    if len(tracks) == 1 and len(counts) > 1:
        return [MidiTrack(f"channel {v[1] + 1}", frozenset([v]), counts[v]) for v in sorted(counts)]
    groups = {track: frozenset(v for v in counts if v[0] == track) for track in tracks}
    return [
        MidiTrack(song.track_names[track], voices, sum(counts[voice] for voice in voices))
        for track, voices in groups.items()
    ]
