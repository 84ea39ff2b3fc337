"""The tempo in each second, as the best path through the autocorrelation of the attacks."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact, exact_arrays
from lightstudio.formats.music.attacks import Doubles, Integers, moving_mean, moving_sum

SLOWEST, FASTEST, STEPS = 55, 195, 144  # bpm, and the tempos that are tried in each octave
SECOND = 100  # hops, about
RADIUS = 4  # seconds on each side that count towards a tempo
FARTHEST = 8  # beats between attacks that are compared
USUAL, SPREAD = 128, 1.5  # bpm and octaves: a bell curve, which settles close contests
DRIFT_COST, JUMP_COST = 6.0, 3.0  # of a change by an octave, and the most that any change costs


class Tempo(NamedTuple):
    """Both have a value for each SECOND."""

    period: Doubles  # hops
    regularity: Doubles  # the correlation of the attacks with those whole beats away: up to 1


def follow_tempo(strength: Integers, hops_per_second: float) -> Tempo:
    octaves = np.arange(int(exact.log2(FASTEST / SLOWEST) * STEPS) + 1) / STEPS
    periods = 60 * hops_per_second / SLOWEST / exact_arrays.exp(octaves * exact.LN2)
    correlation = _autocorrelation(strength, int(FARTHEST * periods[0]) + 2)

    def after(*beats: int) -> Doubles:
        return reduce(np.add, (_at_lags(correlation, count * periods) for count in beats))

    # Only odd numbers of beats tell a tempo from its half. Bars tell it from two thirds.
    # Bars of four and of three count as often as each other, or a bar of four would pass for three.
    regularity = (after(1, 5) + np.maximum(after(3, 4, 8), after(7, 3, 6))) / 5
    unusual = (octaves - exact.log2(USUAL / SLOWEST)) / SPREAD
    change = np.minimum(DRIFT_COST * np.abs(octaves - octaves[:, None]), JUMP_COST)
    path = best_path(regularity * exact_arrays.exp(-unusual * unusual / 2), change)
    return Tempo(periods[path], regularity[np.arange(len(path)), path])


def _autocorrelation(strength: Integers, lags: int) -> Doubles:
    """Seconds x lags. Each pair of hops counts in the second that is half way between them."""
    centred = strength - moving_mean(strength, SECOND).astype(np.int64)
    count = -(-len(centred) // SECOND) * SECOND
    padded = np.pad(centred, (lags, lags + SECOND))
    products = np.empty((count // SECOND, lags), np.int64)
    for lag in range(lags):
        early, late = (padded[lags - lag // 2 + k :][:count] for k in (0, lag))
        products[:, lag] = (early * late).reshape(-1, SECOND).sum(axis=1)
    sums = moving_sum(products, RADIUS)
    correlation: Doubles = np.clip(sums / np.maximum(sums[:, :1], 1), -1, 1)
    return correlation


def _at_lags(correlation: Doubles, lags: Doubles) -> Doubles:
    whole = lags.astype(np.intp)
    part = lags - whole
    between: Doubles = correlation[:, whole] * (1 - part) + correlation[:, whole + 1] * part
    return between


def best_path(gains: Doubles, costs: Doubles) -> NDArray[np.intp]:
    """Viterbi's algorithm. Gains are steps x states, and costs are to a state x from a state."""
    came_from = np.empty(gains.shape, np.int16)
    totals, states = gains[0], np.arange(gains.shape[1])
    for step in range(1, len(gains)):
        choices = totals - costs
        came_from[step] = best = choices.argmax(axis=1)
        totals = choices[states, best] + gains[step]
    path = np.full(len(gains), totals.argmax())
    for step in range(len(gains) - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
    return path
