"""Places the beats on strong attacks that are about a period apart, by dynamic programming."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.exact_arrays import quantile
from lightstudio.formats.music.attacks import Attacks, Doubles, Integers, moving_mean, moving_sum
from lightstudio.formats.music.tempo import RADIUS, SECOND, Tempo, follow_tempo

UNIT = 256  # the root mean square of the attacks' strength, once it is evened out
FAINT = 0.01  # of the piece's loudness: attacks below this are not raised to the level of the rest
EMPTY_GROUP = 0.03  # likewise, for a group of bands against all of them
UPBEAT = 0.4  # of its strength, which an attack passes to one a third or a quarter of a beat later
STIFFNESS = 50  # a gap's cost in UNITs, for the square of its relative error
SLIP_COST = 150  # and for the error itself where the music is regular, so that it keeps its phase
LATENCY = 0.02  # seconds from an attack to the peak of its strength
SMOOTHING = 2  # beats on each side

# A steady beat has all of these. Speech, noise and free rubato have a regularity of about 0.1.
LEAST_REGULARITY = 0.2
CHANCE = 0.9  # over the root of its seconds: how regular a short sound can be by chance
LEAST_RISE = 0.15  # at a beat, as a share of the loudness around it: a drone only wavers
FEWEST_BEATS = 8


class Beats(NamedTuple):
    times: Doubles  # seconds, from the first beat that is played to the last
    hops: NDArray[np.intp]
    is_steady: bool  # or else they are only the best guess


def track_beats(attacks: Attacks) -> Beats:
    loud, broad = _strengths(attacks)
    tempo = follow_tempo(loud + broad, float(1 / attacks.step))
    hops = _best_chain(_without_upbeats(broad, tempo.period), tempo)
    seconds = max(int(attacks.is_sounding.sum()) / SECOND, 1)
    least = max(LEAST_REGULARITY, CHANCE / math.sqrt(seconds))
    is_regular = tempo.regularity[hops // SECOND] >= least
    is_played = attacks.is_sounding[hops] & (loud[hops] >= UNIT // 2)
    is_clear = is_played & is_regular
    is_clear &= (
        attacks.rise_at(hops) >= LEAST_RISE * moving_mean(attacks.total_loudness, SECOND)[hops]
    )
    is_steady = 2 * is_clear.sum() >= max(is_played.sum(), 2 * FEWEST_BEATS)
    if is_steady:
        first, last = np.flatnonzero(is_clear)[[0, -1]]
        hops = hops[first : last + 1]
    return Beats(_smoothed(hops) * float(attacks.step) - LATENCY, hops, bool(is_steady))


def _strengths(attacks: Attacks) -> tuple[Integers, Integers]:
    """How loud each hop's attack is, and how broad: the second gives each group of bands an equal
    say, so that a syncopated bass does not outweigh the drums. Both are against those nearby."""
    total = _blurred(attacks.rises.sum(axis=0, dtype=np.int64))
    level = np.maximum(_level(total), max(FAINT * quantile(attacks.total_loudness, 0.9), 1))
    broad = np.zeros_like(total)
    for rises in map(_blurred, attacks.rises):
        broad += _against(rises, _level(rises) + EMPTY_GROUP * level)
    return _against(total, level), _against(broad, np.maximum(_level(broad), UNIT))


def _blurred(rises: NDArray[np.int32 | np.int64]) -> Integers:
    return moving_sum(moving_sum(rises.astype(np.int64), 1), 1) // 9


def _level(strength: Integers) -> Doubles:
    return np.sqrt(moving_mean(strength * strength, RADIUS * SECOND))


def _against(strength: Integers, level: Doubles) -> Integers:
    return (strength * UNIT / level).astype(np.int64)


def _without_upbeats(strength: Integers, periods: Doubles) -> Doubles:
    """Of two attacks close together, the second is heard as the beat, even if it is the softer."""
    hops, margin = np.arange(len(strength)), int(periods.max())
    padded, period = np.pad(strength, margin), periods[hops // SECOND]

    def neighbour(side: int) -> Integers:
        third, quarter = (
            padded[margin + hops + side * np.rint(period / parts).astype(np.intp)]
            for parts in (3, 4)
        )
        louder: Integers = np.maximum(third, quarter)
        return louder

    passed = (neighbour(-1) - neighbour(1)).astype(np.float64)
    return strength + UPBEAT * passed


def _best_chain(strength: Doubles, tempo: Tempo) -> NDArray[np.intp]:
    """The hops with the most strength, less the costs of their gaps."""
    periods = tempo.period
    count, lead = len(strength), 2 * int(periods.max()) + 2
    totals, previous = np.zeros(lead + count), np.empty(count, np.intp)
    first = 0
    while first < count:
        period, regularity = (values[first // SECOND] for values in tempo)
        gaps = np.arange(max(int(period * 0.7), 1), int(period * 1.45) + 2)
        # None of these can follow another, so they are settled together.
        hops = np.arange(first, min(first + gaps[0], count))
        errors = np.abs(gaps - period) / period
        slips = np.maximum(errors - 1 / period, 0)
        costs = UNIT * (STIFFNESS * errors * errors + SLIP_COST * regularity * regularity * slips)
        choices = totals[lead + hops[:, None] - gaps] - costs
        previous[hops] = hops - gaps[choices.argmax(axis=1)]
        totals[lead + hops] = choices.max(axis=1) + strength[hops]
        first += len(hops)
    tail = min(int(periods[-1]) + 1, count)
    chain = [count - tail + int(totals[-tail:].argmax())]
    while (before := previous[chain[-1]]) >= 0:
        chain.append(before)
    return np.array(chain[::-1])


def _smoothed(hops: NDArray[np.intp]) -> Doubles:
    """Takes out the rounding to hops, and so moves no beat by more than one."""
    shift = np.zeros(len(hops))
    inner = slice(SMOOTHING, -SMOOTHING)
    shift[inner] = (moving_mean(hops, SMOOTHING) - hops)[inner].clip(-1, 1)
    return hops + shift
