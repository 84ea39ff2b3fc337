"""Chooses the pairs of photos that are worth matching, so that the work grows only with their
number. Products are of small whole numbers, which floats sum exactly in any order."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

ALL_PAIRS_UP_TO = 25  # photos
STEPS = 1, 2, 3, 5  # to the later photos in name order, which were usually taken nearby
MOST_ALIKE = 8
_WORDS, _SAMPLES, _ROUNDS = 64, 30_000, 8

Floats = NDArray[np.float32]


def choose_pairs(count: int, descriptors: Callable[[int], Floats]) -> list[tuple[int, int]]:
    """`descriptors` gives a photo's SIFT descriptors, as rows of levels from 0 to 255."""
    if count <= ALL_PAIRS_UP_TO:
        return [(a, b) for a in range(count) for b in range(a + 1, count)]
    each = _SAMPLES // count + 1
    sample = [(rows := descriptors(n))[:: len(rows) // each + 1].copy() for n in range(count)]
    words = _vocabulary(np.concatenate(sample))
    summaries = np.array([_vlad(descriptors(n), words) for n in range(count)])
    pairs = {(a, a + step) for step in STEPS for a in range(count - step)}
    for a, likeness in enumerate(summaries @ summaries.T):
        # Close neighbours would fill the list, and leave no room for the photos that close a loop.
        ranked = np.argsort(-likeness, kind="stable").tolist()
        others = [b for b in ranked if abs(a - b) not in (0, *STEPS)]
        pairs |= {(min(a, b), max(a, b)) for b in others[:MOST_ALIKE]}
    return sorted(pairs)


def _vocabulary(rows: Floats) -> Floats:
    """k-means."""
    words = np.resize(rows[:: len(rows) // _WORDS + 1], (_WORDS, rows.shape[1]))
    for _ in range(_ROUNDS):
        residuals, counts = _residuals(rows, words)
        words = words + np.rint(residuals / np.maximum(counts, 1))
    return words


def _residuals(rows: Floats, words: Floats) -> tuple[Floats, Floats]:
    """For each word: the summed offsets of the rows that are nearest to it, and their number."""
    nearest = (2 * rows @ words.T - (words * words).sum(axis=1)).argmax(axis=1)
    members = (nearest == np.arange(_WORDS)[:, None]).astype(np.float32)
    counts = members.sum(axis=1, keepdims=True)
    return members @ rows - counts * words, counts


def _vlad(rows: Floats, words: Floats) -> Floats:
    """A vector of locally aggregated descriptors. Each word counts alike, so that a repeated
    texture does not outweigh the rest."""
    residuals = _residuals(rows, words)[0].astype(np.float64)
    lengths = np.sqrt((residuals * residuals).sum(axis=1, keepdims=True))
    return np.asarray(np.rint(255 * residuals / np.maximum(lengths, 1)), np.float32).ravel()
