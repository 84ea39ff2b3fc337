"""Which beats start a bar: those with an accent, a bass note or a new chord."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lightstudio.formats.music.attacks import Attacks, Doubles, moving_mean
from lightstudio.formats.music.sections import contrast
from lightstudio.formats.music.tempo import best_path

USUAL_LENGTHS = 4, 3  # beats in a bar; the first wins where the music does not say
BASS = slice(0, 2)  # the groups of bands below 180 Hz
NEARBY = 16  # beats on each side, against which a beat is judged
LEAST_SPREAD = 0.1  # so that beats which hardly differ are not taken as accents
ACCENT, HARMONY = 0.5, 8.0  # weights, against that of the bass

# These are in standard deviations of the beats' weights.
UNUSUAL_COST = 0.08  # of each beat in a bar of the less usual length
BREAK_COST = 24.0  # of a bar that is cut short, or of a change of length
OPENING_GAIN = 2.0  # for starting on a downbeat, which decides if beats 1 and 3 are alike


def downbeat_weights(attacks: Attacks, hops: NDArray[np.intp], harmony: Doubles) -> Doubles:
    """How much each beat sounds like the first of a bar, in standard deviations."""
    whole, bass = attacks.rise_at(hops), attacks.rise_at(hops, BASS)
    usual = moving_mean(whole, NEARBY) + 1
    # A sound with no bass has only leakage there.
    weights = bass / (moving_mean(bass, NEARBY) + usual / 10) + ACCENT * whole / usual
    weights += HARMONY * contrast(harmony, 2)
    weights -= moving_mean(weights, NEARBY)
    spread = np.sqrt(np.maximum(moving_mean(weights * weights, NEARBY), 0))
    scaled: Doubles = (weights / np.maximum(spread, LEAST_SPREAD)).clip(-2, 2)
    return scaled


def find_bars(weights: Doubles, length: int | None, entry: int) -> tuple[list[int], int, int]:
    """The beats that start bars, and the lengths of the bars before and after those.
    With a `length`, every bar has it. The sound starts at beat `entry`, which may be below 0."""
    lengths: Sequence[int] = [length] if length else USUAL_LENGTHS
    states = [(beats, place) for beats in lengths for place in range(beats)]
    costs = np.full((len(states), len(states)), np.inf)
    gains = np.empty((len(weights), len(states)))
    for state, (beats, place) in enumerate(states):
        if place == 0 and not length:
            costs[state] = BREAK_COST
        costs[state, states.index((beats, (place - 1) % beats))] = 0
        # A bar's pattern has a mean of 0 and a variance of 1, whatever its length.
        pattern = ((place == 0) * beats - 1) / math.sqrt(max(beats - 1, 1))
        gains[:, state] = pattern * weights - UNUSUAL_COST * (beats != lengths[0])
        gains[0, state] += OPENING_GAIN * ((place + entry) % beats == 0)
    path = [states[state] for state in best_path(gains, costs)]
    (opening, skipped), (closing, _) = path[0], path[-1]
    starts = [beat for beat, (_, place) in enumerate(path) if place == 0]
    return starts or [-skipped], opening, closing
