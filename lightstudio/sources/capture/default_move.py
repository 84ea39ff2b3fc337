"""Chooses a capture's default move, by rating the views along each that it could make."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from lightstudio.core.records import record
from lightstudio.core.vectors import add, cross, direction, scaled
from lightstudio.render.gaussians.region import UP, Aim, Move
from lightstudio.sources.capture.trial_views import Rater, Views, steps_of


class _Kind(NamedTuple):
    step: float  # between two trial views, as Aim.moved takes it
    back: int  # how many are tried before the first view, and next after it
    on: int
    most: int  # steps, which keeps a move there and back calm
    worth: float  # of a step


KINDS: dict[Move, _Kind] = {
    "arc": _Kind(10, 18, 18, 8, 1),
    "look": _Kind(8, 4, 4, 8, 0.4),
    "walk": _Kind(0.06, 1, 7, 8, 0.6),  # only the space ahead has been seen to be free
}
TURN_WORTH, SUBJECT_WORTH = 3, 2  # for going all the way round, and for circling the subject
MARGIN = 0.4  # of a step, left off each end, where a move lingers
CHECKED = 8  # of the best moves, for surfaces in their way
BULGE = 0.025  # of a view's depth
LEEWAYS = 0.04, 0.08, 0.16, 0.32
WORST_WITHIN = 0.3  # of the quality in the region's middle


class Choice(NamedTuple):
    merit: float
    middle: Aim
    move: Move
    extent: float


def merit_of(qualities: Sequence[float], worth: float) -> float:
    """A longer move is better, but its worst view counts as much as all the others."""
    mean = math.fsum(qualities) / len(qualities)
    return math.sqrt(min(qualities) * mean * math.sqrt(worth * max(len(qualities) - 1, 0.01)))


@record
class Trial:
    """One kind of move, to both sides of a good view."""

    seed: Aim
    move: Move
    path: list[Aim]
    worth: float
    qualities: Sequence[float] = ()
    is_open: Sequence[bool] = ()  # each step. Until they are tried, all are taken to be

    @classmethod
    def of(cls, seed: Aim, move: Move, worth: float = 1) -> "Trial":
        step, back, on, _, own = KINDS[move]
        path = [seed.moved(move, step * n) for n in range(-back, on + 1)]
        return cls(seed, move, path, own * worth)

    def turn(self) -> Choice:
        return Choice(merit_of(self.qualities, TURN_WORTH * self.worth), self.seed, "turn", 180)

    def choice(self) -> Choice:
        """Its best stretch that has the seed in it."""
        step, back, on, most, _ = KINDS[self.move]
        stretches = [
            (merit_of(self.qualities[first : last + 1], self.worth), first, last)
            for first in range(max(back - most, 0), back + 1)
            for last in range(back, min(first + most, back + on) + 1)
            if all(self.is_open[first:last])
        ]
        merit, first, last = max(stretches)
        if self.move == "arc" and all(self.is_open) and self.turn().merit >= merit:
            return self.turn()
        middle = self.seed.moved(self.move, step * ((first + last) / 2 - back))
        return Choice(merit, middle, self.move, step * max(last - first - 2 * MARGIN, MARGIN) / 2)


def _open_steps(rater: Rater, path: Sequence[Aim]) -> list[bool]:
    """An arc bulges beyond its straight steps, so those just behind it must be open too."""
    behind = [Aim(add(at, add(at, target, -1), BULGE), target) for at, target in path]
    are_open = rater.are_open([*steps_of(path), *steps_of(behind)])
    return [a and b for a, b in zip(are_open, are_open[len(path) - 1 :], strict=False)]


def best_move(rater: Rater, seeds: Sequence[Aim], subjects: Sequence[Aim]) -> Choice:
    """`subjects` are the seeds, turned to what they could circle."""
    trials = [Trial.of(seed, move) for seed in seeds for move in KINDS]
    trials += [Trial.of(subject, "arc", SUBJECT_WORTH) for subject in subjects]
    qualities = iter(rater.rate(Views.of([aim for one in trials for aim in one.path]))[0].tolist())
    trials = [replace(one, qualities=list(islice(qualities, len(one.path)))) for one in trials]
    trials = sorted(trials, key=lambda one: -one.choice().merit)[:CHECKED]
    trials = [replace(one, is_open=_open_steps(rater, one.path)) for one in trials]
    return max((one.choice() for one in trials), key=lambda choice: choice.merit)


def leeway_of(rater: Rater, middle: Aim) -> float:
    """How far the camera can go in every direction, and still have a good view of its target."""
    right = direction(cross(middle.forward, UP), (1, 0, 0))
    ways = [scaled(way, side) for way in (right, middle.forward) for side in (1, -1)]
    ways += [UP, scaled(UP, -0.5)]  # no named move goes as far down
    places = [add(middle.position, way, one * middle.distance) for one in LEEWAYS for way in ways]
    own, *qualities = rater.rate(Views.of([middle, *(Aim(at, middle.target) for at in places)]))[0]
    are_open = rater.are_open([Aim(middle.position, at) for at in places])
    are_good = [a and b >= WORST_WITHIN * own for a, b in zip(are_open, qualities, strict=True)]
    rings = [*are_good, False].index(False) // len(ways)
    return LEEWAYS[rings - 1] if rings else LEEWAYS[0] / 2
