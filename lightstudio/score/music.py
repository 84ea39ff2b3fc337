"""A film's music: its files, read when first needed, and where they lie in the film's time."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lightstudio.errors import InputError
from lightstudio.media.music.audio import Sound, read_audio
from lightstudio.media.music.listening import Hearing, listen
from lightstudio.media.music.midi import Song
from lightstudio.media.music.synth import synthesise


class Part(NamedTuple):
    """What a score calls a track."""

    name: str
    voices: frozenset[tuple[int, int]]  # the file's own track and channel
    notes: int


@dataclass(frozen=True, eq=False)
class Music:
    audio: Path | None
    midi: Path | None
    song: Song | None
    sound_start: Fraction
    song_start: Fraction

    @cached_property
    def sound(self) -> Sound:
        if self.audio:
            return read_audio(self.audio)
        assert self.song
        try:
            return synthesise(self.song)
        except InputError as error:
            raise InputError(f"{self.midi}: {error}") from None

    @cached_property
    def hearing(self) -> Hearing:
        return listen(self.sound)

    @cached_property
    def parts(self) -> list[Part]:
        return _parts_of(self.song) if self.song else []

    @property
    def end(self) -> Fraction:
        if self.song and not self.audio:
            return self.song_start + self.song.length
        return self.sound_start + self.sound.length


def _parts_of(song: Song) -> list[Part]:
    """The tracks that have notes. Where one track holds them all, its channels count as tracks."""
    counts = Counter((note.track, note.channel) for note in song.notes)
    tracks = sorted({track for track, _ in counts})
    if len(tracks) == 1 and len(counts) > 1:
        return [Part(f"channel {v[1] + 1}", frozenset([v]), counts[v]) for v in sorted(counts)]
    groups = {track: frozenset(v for v in counts if v[0] == track) for track in tracks}
    return [
        Part(song.track_names[track].strip(), voices, sum(counts[voice] for voice in voices))
        for track, voices in groups.items()
    ]
