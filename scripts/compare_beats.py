"""Scores the beats that are found in synthesised MIDI files against those files' own beats.

    python scripts/compare_beats.py [--librosa PYTHON] [--seconds N] FILE.mid...

PYTHON is an interpreter that has librosa, whose beat tracker then gets the same audio.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import wave
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from lightstudio.formats.music.attacks import Doubles
from lightstudio.formats.music.audio import Sound
from lightstudio.formats.music.found_meter import Rhythm
from lightstudio.formats.music.meter import Meter
from lightstudio.formats.music.midi import Song, read_midi
from lightstudio.formats.music.synth import synthesise

TOLERANCE = 0.07  # seconds
LIBROSA = """
import json, sys, librosa
samples, rate = librosa.load(sys.argv[1])
print(json.dumps(librosa.beat.beat_track(y=samples, sr=rate, units="time")[1].tolist()))
"""


def f_measure(found: Doubles, true: Doubles) -> float:
    """Beats outside the piece do not count. True beats are too far apart to share a match."""
    found = found[(found > true[0] - TOLERANCE) & (found < true[-1] + TOLERANCE)]
    matched = (np.abs(found[:, None] - true) <= TOLERANCE).any(axis=0).sum()
    return 2 * int(matched) / (len(found) + len(true))


def librosa_beats(python: str, sound: Sound) -> Doubles:
    with tempfile.TemporaryDirectory() as folder:
        with wave.open(path := f"{folder}/song.wav", "wb") as file:
            file.setparams((sound.samples.shape[1], 2, sound.rate, 0, "NONE", ""))
            file.writeframes(sound.samples.tobytes())
        return np.array(json.loads(subprocess.check_output([python, "-c", LIBROSA, path])))


def bar_lines(meter: Meter, length: Fraction) -> Doubles:
    count = int(meter.bar_at(length)) + 1
    return np.array([float(meter.time_of_bar(Fraction(bar))) for bar in range(count)])


def opening_of(song: Song, seconds: Fraction) -> Song:
    notes = [replace(n, end=min(n.end, seconds)) for n in song.notes if n.start < seconds]
    return replace(song, notes=tuple(notes), length=max(note.end for note in notes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--librosa", metavar="PYTHON")
    parser.add_argument("--seconds", type=Fraction, default=Fraction(3600))
    options = parser.parse_args()
    rows = []
    print(f"{'':32}  bars     beats{'    librosa' * bool(options.librosa)}")
    for path in options.files:
        song = read_midi(path)
        if not (meter := song.meter) or not song.notes:
            parser.error(f"{path}: it has no beats or no notes: leave it out")
        song = opening_of(song, options.seconds)
        count = int(meter.beat_at(song.length)) + 1
        true = np.array([float(meter.time_of_beat(Fraction(beat))) for beat in range(count)])
        rhythm = Rhythm(sound := synthesise(song))
        found, lines = rhythm.meter(), bar_lines(meter, song.length)
        theirs = [librosa_beats(options.librosa, sound)] if options.librosa else []
        bars = f_measure(bar_lines(found, song.length), lines) if found else 0
        rows.append([bars, *(f_measure(beats, true) for beats in (rhythm.beats.times, *theirs))])
        note = "" if found else "no steady beat, so a score cannot use these"
        print(f"{path.name[:32]:32}  {''.join(f'{value:<9.2f}' for value in rows[-1])}{note}")
    means = map(statistics.fmean, zip(*rows, strict=True))
    print(f"{'mean':32}  {''.join(f'{value:<9.2f}' for value in means)}")


if __name__ == "__main__":
    main()
