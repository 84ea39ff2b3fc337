"""The music that `init` is given: its files, its length, its bars and where it changes."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path

from lightstudio.cli.starter_cuts import choose_cuts
from lightstudio.core.errors import InputError
from lightstudio.core.files import head_of
from lightstudio.core.records import record
from lightstudio.formats.music.attacks import Doubles
from lightstudio.formats.music.audio import read_audio
from lightstudio.formats.music.found_meter import Rhythm
from lightstudio.formats.music.meter import Meter
from lightstudio.formats.music.midi import read_midi
from lightstudio.formats.music.midi_events import is_midi
from lightstudio.formats.music.sections import changes_in_notes, changes_in_sound

SHORTEST_BAR, LONGEST_BAR = Fraction(1, 2), 12  # seconds: a MIDI file's bars may be of no use


@record
class Bars:
    meter: Meter
    count: int  # in the music, without a last one that it hardly starts
    seconds: float  # of a usual one
    changes_at: Callable[[Sequence[Fraction]], Doubles]

    def cuts(self, lengths: Sequence[float]) -> list[int]:
        """For shots that fill the music in about these proportions."""
        lines = [self.meter.time_of_bar(Fraction(bar)) for bar in range(self.count + 1)]
        scale = self.count / float(sum(map(Fraction, lengths)))
        return choose_cuts(self.changes_at(lines), [length * scale for length in lengths])


@record
class StarterMusic:
    files: dict[str, Path]  # by their keys in the score
    length: Fraction
    bars: Bars | None


def open_music(paths: Sequence[Path]) -> StarterMusic | None:
    """Its meter is the one that the score will have."""
    if not (files := _by_kind(paths)):
        return None
    song = read_midi(files["midi"]) if "midi" in files else None
    sound = read_audio(files["audio"]) if "audio" in files else None
    length = sound.length if sound else song.length if song else Fraction(0)
    bars = None
    if song and song.meter:
        bars = _bars(song.meter, length, partial(changes_in_notes, song.notes))
    elif sound and (meter := (rhythm := Rhythm(sound)).meter()):
        bars = _bars(meter, length, partial(changes_in_sound, rhythm.attacks))
    return StarterMusic(files, length, bars)


def _bars(
    meter: Meter, length: Fraction, changes_at: Callable[[Sequence[Fraction]], Doubles]
) -> Bars | None:
    if (count := round(meter.bar_at(length))) < 1:
        return None
    seconds = (meter.time_of_bar(Fraction(count)) - meter.start) / count
    is_usable = SHORTEST_BAR <= seconds <= LONGEST_BAR
    return Bars(meter, count, float(seconds), changes_at) if is_usable else None


def _by_kind(paths: Sequence[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        kind = "midi" if is_midi(head_of(path, 64)) else "audio"
        if found.setdefault(kind, path) != path:
            raise InputError(f"{path}: a film has one {kind} file: leave out this or {found[kind]}")
    return found
