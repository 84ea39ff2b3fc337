"""Writes the lyric video's song, and its lyrics with a time for each syllable of the tune."""

import subprocess
from fractions import Fraction

from make_tunes import SAMPLES, pitch

from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.formats.music.midi import Note, Song
from lightstudio.formats.music.synth import DRUM_CHANNEL, synthesise

BEAT, BARS = Fraction(60, 116), 14
CHORDS = ["A2 A3 C4 E4", "F2 A3 C4 F4", "C3 G3 C4 E4", "G2 G3 B3 D4"]
KICK, SNARE, HAT, CRASH = 36, 38, 42, 49
# Each line has two bars, from the second on, and a note for each syllable.
LINES = {
    "Cof-fee cold and keys in hand": "E5 E5 D5 C5 D5 C5 C5",
    "One more mile to reach the sand": "E5 E5 G5 E5 D5 C5 D5",
    "Let the eve-ning take the tide": "A5 A5 G5 E5 G5 A5 A5",
    "Gold and blue on ei-ther side": "G5 G5 E5 C5 D5 E5 D5",
    "Leave the ground and hold on tight": "A5 A5 G5 E5 G5 A5 C6",
    "All we are is points of light": "G5 G5 E5 C5 D5 B4 C5",
}
RHYTHM = 0, 0.5, 1, 2, 2.5, 3.5, 4, 7  # in beats: each syllable's start, and then the line's end


def note(beat: float, beats: float, key: int, velocity: int, channel: int = 0) -> Note:
    start = BEAT * Fraction(beat)
    return Note(start, start + BEAT * Fraction(beats), key, velocity, 0, channel)


def backing(bar: int) -> list[Note]:
    start, is_last, is_chorus = 4 * bar, bar == BARS - 1, bar >= 5
    bass, *chord = map(pitch, CHORDS[2 if is_last else (bar - 1) % 4].split())
    if is_last:
        hits = [note(start, 1, drum, 100, DRUM_CHANNEL) for drum in (KICK, CRASH)]
        return hits + [note(start, 4, key, 84) for key in (bass - 12, bass, *chord)]
    notes = [note(start + at, 1.4, bass - 12 * is_chorus, 92 if at == 0 else 68) for at in (0, 2)]
    notes += [note(start + n / 2, 0.9, chord[(0, 1, 2, 1)[n % 4]], 52) for n in range(8)]
    drums = [(0, KICK, 118), (2, KICK, 92), *((n / 2, HAT, 60 - 18 * (n % 2)) for n in range(8))]
    drums += [(1, SNARE, 88), (3, SNARE, 88)] * is_chorus + [(0, CRASH, 90)] * (bar in (5, 9))
    return notes + [note(start + at, 0.2, *hit, DRUM_CHANNEL) for at, *hit in drums]


def stamp(beat: float) -> str:
    return f"00:{float(BEAT) * beat:05.2f}"


def main() -> None:
    notes, lyrics = [one for bar in range(BARS) for one in backing(bar)], ""
    for number, (line, tune) in enumerate(LINES.items()):
        beats = [4 + 8 * number + at for at in RHYTHM]
        for start, end, name in zip(beats, beats[1:], tune.split(), strict=False):
            notes.append(note(start, end - start, pitch(name), 100, 1))
        words, at = [], 0
        for word in line.split():
            words.append(f"<{stamp(beats[at])}>{word.replace('-', '')}")
            at += 1 + word.count("-")
        lyrics += f"[{stamp(beats[0])}]{' '.join(words)} <{stamp(beats[-1])}>\n"
    (SAMPLES / "song.lrc").write_text(lyrics)
    notes.sort(key=lambda one: one.start)
    sound = synthesise(Song(tuple(notes), 4 * BARS * BEAT, (), None))
    source = f"-v error -y -f s16le -ar {sound.rate} -ac 2 -i - -t 30 -af afade=out:st=29:d=1"
    output = ["-c:a", "libvorbis", "-q:a", "1", "-bitexact", SAMPLES / "song.ogg"]
    subprocess.run(
        [find_ffmpeg(), *source.split(), *output], input=sound.samples.tobytes(), check=True
    )


if __name__ == "__main__":
    main()
