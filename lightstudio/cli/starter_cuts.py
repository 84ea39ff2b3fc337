"""Where `init` cuts: on bar lines, near even lengths, and where the music changes."""

from collections.abc import Sequence

import numpy as np

from lightstudio.formats.music.attacks import Doubles

NEW_SECTION = 0.25  # a change this large gains 2, and a larger one no more
PHRASE_GAIN = 0.25  # for a shot of an even number of bars, and again for a multiple of four
UNEVEN_COST = 2.0  # a shot of twice or half its wanted length costs half of this
LONGEST = 3  # times its wanted length


def choose_cuts(changes: Doubles, wanted: Sequence[float]) -> list[int]:
    """The bar, from 0, at which each shot after the first starts. There is a change for each bar,
    and a wanted length in bars for each shot. Every shot gets at least one bar."""
    bars = len(changes)
    # A change also shows at the bar lines around it, which must gain nothing.
    padded = np.pad(changes, 1)
    peaks = changes * (changes >= np.maximum(padded[:-2], padded[2:]))
    gains = 2 * np.minimum(np.append(peaks, 0) / NEW_SECTION, 1)
    totals = np.where(np.arange(bars + 1) == 0, 0, -np.inf)  # by the bar at which the shots end
    chosen = np.zeros((len(wanted), bars + 1), np.int32)
    for shot, target in enumerate(wanted):
        best = np.full(bars + 1, -np.inf)
        for length in range(1, min(int(LONGEST * target) + 1, bars) + 1):
            # The last shot ends with the music, wherever in a phrase that is.
            phrases = (length % 2 == 0) + (length % 4 == 0) if shot + 1 < len(wanted) else 0
            uneven = (length - target) * (length - target) / (length * target)
            tried = totals[:-length] + gains[length:] + PHRASE_GAIN * phrases - UNEVEN_COST * uneven
            chosen[shot, length:][tried > best[length:]] = length
            np.maximum(best[length:], tried, out=best[length:])
        totals = best
    cuts = [bars]
    for lengths in chosen[:0:-1]:
        cuts.append(cuts[-1] - int(lengths[cuts[-1]]))
    return cuts[:0:-1]
