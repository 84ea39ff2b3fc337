"""The boundary of what glyphs cover, under the non-zero winding rule.

Summing signed areas is exact and quick, but counts an overlap twice. So overlaps are removed once,
here, and not in every frame. The plane is cut into horizontal slabs at every vertex and crossing.
Within a slab the edges stand in order, and those are kept where the winding number leaves zero
or returns to it. Each slab is balanced by itself, so rounding cannot leave a shape open.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lightstudio.core.exact_arrays import distinct
from lightstudio.formats.text.outline import Integers, Outline, expand_ranges

_MOST_PIECES = 1 << 18  # held at once
# The most overlapping glyphs to merge. A page of tight text would take minutes, so beyond this
# overlaps are kept, and a pixel where two letters' edges cross is covered slightly too much.
_MOST_OVERLAPPING = 1000
_MOST_ROUNDS = 8  # of finding crossings; real glyphs need two or three


class Placed(NamedTuple):
    outline: Outline
    x: int
    y: int


def boundary(glyphs: Sequence[Placed]) -> Integers:
    """Rows of x at the top, top, x at the bottom, bottom, and the side of the ink (1 is right)."""
    groups = [_relative_to_first(group) for group in _overlapping_groups(glyphs)]
    if sum(map(len, {shape for shape, _ in groups if len(shape) > 1})) > _MOST_OVERLAPPING:
        groups = [_relative_to_first([glyph]) for glyph in glyphs]
    parts = (_union(shape) + np.array([x, y, x, y, 0]) for shape, (_, x, y) in groups)
    return np.concatenate([np.empty((0, 5), np.int64), *parts])


def _relative_to_first(group: list[Placed]) -> tuple[tuple[Placed, ...], Placed]:
    """Returns the glyphs positioned relative to the first, and that first glyph."""
    first = group[0]
    return tuple(Placed(outline, x - first.x, y - first.y) for outline, x, y in group), first


def _overlapping_groups(glyphs: Sequence[Placed]) -> list[list[Placed]]:
    """Groups whose boxes overlap. Most hold one glyph, whose union is then worked out only once."""
    boxes = np.array([np.add(outline.box, (x, y, x, y)) for outline, x, y in glyphs])
    labels = np.arange(len(glyphs))
    left, top, right, bottom = boxes.reshape(-1, 4).T
    for n, box in enumerate(boxes):
        near = (left < box[2]) & (right > box[0]) & (top < box[3]) & (bottom > box[1])
        if np.count_nonzero(near) > 1:
            labels[np.isin(labels, labels[near])] = labels[n]
    groups: dict[int, list[Placed]] = {}
    for label, glyph in zip(labels.tolist(), glyphs, strict=True):
        groups.setdefault(label, []).append(glyph)
    return list(groups.values())


@lru_cache(maxsize=1024)
def _union(glyphs: tuple[Placed, ...]) -> Integers:
    # Glyphs are resolved one by one first, or two that wind opposite ways would cancel.
    parts = [_glyph_boundary(outline) + np.array([x, y, x, y, 0]) for outline, x, y in glyphs]
    edges = np.concatenate(parts)
    return edges if len(parts) == 1 else _outer(edges[:, :4], edges[:, 4])


@lru_cache(maxsize=1024)
def _glyph_boundary(outline: Outline) -> Integers:
    winding = np.sign(outline.edges[:, 3] - outline.edges[:, 1])
    downward = np.where(winding[:, None] < 0, outline.edges[:, [2, 3, 0, 1]], outline.edges)
    return _outer(downward[winding != 0], winding[winding != 0])


def _outer(
    edges: Integers, winding: Integers, cuts: Integers | None = None, rounds: int = _MOST_ROUNDS
) -> Integers:
    if not len(edges):
        return np.empty((0, 5), np.int64)
    cuts = distinct(edges[:, [1, 3]]) if cuts is None else cuts
    first, last = np.searchsorted(cuts, np.clip(edges[:, [1, 3]], cuts[0], cuts[-1])).T
    if (last - first).sum() > _MOST_PIECES and len(cuts) > 2:
        edges, winding = edges[last > first], winding[last > first]
        halves = cuts[: len(cuts) // 2 + 1], cuts[len(cuts) // 2 :]
        return np.concatenate([_outer(edges, winding, half, rounds) for half in halves])
    edge, slab = expand_ranges(first, last - first)
    x0, y0, x1, y1 = edges[edge].T
    upper, lower = (x0 + (x1 - x0) * (cuts[slab + n] - y0) / (y1 - y0) for n in (0, 1))
    order = np.lexsort((upper + lower, slab))
    edge, slab, upper, lower = edge[order], slab[order], upper[order], lower[order]

    above, below = np.diff(upper), np.diff(lower)
    crossed = (np.diff(slab) == 0) & (above * below < 0)
    top, bottom = cuts[slab], cuts[slab + 1]
    share = above[crossed] / (above - below)[crossed]
    crossings = top[:-1][crossed] + np.rint(share * (bottom - top)[:-1][crossed]).astype(np.int64)
    finer = distinct(np.concatenate([cuts, crossings]))
    if rounds and len(finer) > len(cuts):
        return _outer(edges, winding, finer, rounds - 1)

    inside = np.cumsum(winding[edge]) != 0
    side = np.diff(inside.astype(np.int64), prepend=0)
    pieces = np.stack([np.rint(upper), top, np.rint(lower), bottom, side], 1).astype(np.int64)
    return _rejoin(pieces[side != 0], edge[side != 0])


def _rejoin(pieces: Integers, edge: Integers) -> Integers:
    """Makes one piece of each unbroken stretch of an edge."""
    order = np.argsort(edge, kind="stable")
    pieces, edge = pieces[order], edge[order]
    starts = np.ones(len(edge), bool)
    starts[1:] = (np.diff(edge) != 0) | (np.diff(pieces[:, 4]) != 0)
    starts[1:] |= pieces[1:, 1] != pieces[:-1, 3]
    return np.hstack([pieces[starts, :2], pieces[np.roll(starts, -1), 2:]])
