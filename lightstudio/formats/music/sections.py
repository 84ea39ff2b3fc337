"""How much the music changes at each bar line, so that a cut can fall where a section starts."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from lightstudio.formats.music.attacks import Attacks, Doubles
from lightstudio.formats.music.midi import Note

PHRASE = 4  # bars on each side of a line that are compared


def contrast(rows: Doubles, reach: int) -> Doubles:
    """At the start of each row, how far the mean of the next rows is from that of the last."""
    running = np.cumsum(np.pad(rows, ((1, 0), (0, 0))), axis=0)
    here = np.arange(len(rows))
    # Both sides shrink together at the ends, or half of a pattern would look like a change.
    span = np.minimum(np.minimum(here, len(rows) - here), reach)
    difference = running[here + span] - 2 * running[here] + running[here - span]
    distance: Doubles = np.cumsum(np.abs(difference), axis=1)[:, -1] / np.maximum(span, 1)
    return distance


def changes_in_sound(attacks: Attacks, lines: Sequence[Fraction]) -> Doubles:
    """At each bar line but the last, from 0 to 1: by the loudness and attacks of each register."""
    hops = np.clip([int(line / attacks.step) for line in lines], 0, attacks.rises.shape[1] - 1)
    parts = []
    for values in attacks.loudness, attacks.rises:
        bars = np.stack([np.diff(np.cumsum(row, dtype=np.int64)[hops]) for row in values], axis=1)
        parts.append(_change(bars / np.maximum(np.diff(hops), 1)[:, None]))
    return (parts[0] + parts[1]) / 2


def changes_in_notes(notes: Sequence[Note], lines: Sequence[Fraction]) -> Doubles:
    """Likewise, by how much each channel plays in each octave."""
    bars = np.zeros((len(lines) + 1, 16, 11), np.int64)
    starts = [float(note.start) for note in notes]
    for note, bar in zip(
        notes, np.searchsorted(list(map(float, lines)), starts, "right"), strict=True
    ):
        bars[bar, note.channel, note.pitch // 12] += note.velocity
    return _change(np.sqrt(bars[1:-1].reshape(len(lines) - 1, -1)))


def _change(bars: Doubles) -> Doubles:
    """The single bar sharpens the peak that the phrase gives."""
    usual = np.cumsum(bars)[-1] / len(bars)
    change: Doubles = (2 * contrast(bars, PHRASE) + contrast(bars, 1)) / (3 * usual or 1)
    return change.clip(0, 1)
