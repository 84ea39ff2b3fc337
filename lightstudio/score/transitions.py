"""The kinds of transition: what the shot that leaves does, and what the one that arrives does."""

from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from lightstudio.core.records import record
from lightstudio.core.vectors import Vector
from lightstudio.score.description import AMBER, Camera, Direction, Flight, TransitionState
from lightstudio.score.easing import Easing, smootherstep
from lightstudio.score.source import Reading, Source

DIRECTIONS: dict[str, Direction] = {
    "right": (1, 0, 0, 0),
    "left": (-1, 0, 0, 0),
    "down": (0, 1, 0, 0),
    "up": (0, -1, 0, 0),
    "back": (0, 0, 1, 0),
    "forward": (0, 0, -1, 0),
    "outward": (0, 0, 0, 1),
    "inward": (0, 0, 0, -1),
}
RUN_UP = 3  # frames
SEED_STEP = 0x9E3779B1  # a flow also uses the seed after its own
LIFT: Direction = (0, -0.35, -0.3, 0)


def _run_up(frames: float) -> float:
    """Takes a few frames to reach full speed, so that even a short transition has no jolt."""
    x = 0 if frames < 0 else frames
    return x * x * x / (x * x + RUN_UP * RUN_UP)


class ShotMotion(NamedTuple):
    """One shot's part. With no front, it fades as a whole."""

    front: int = 0  # 1 travels along the transition's direction, and -1 against it
    spread: float = 0
    ragged: float = 0
    wind: float = 0  # along the direction
    lift: float = 0
    swirl: float = 0
    reach: float = 0
    glow: float = 0
    window: tuple[float, float] = (0, 1)  # of the transition's progress, where it has a partner


class TransitionKind(NamedTuple):
    duration: Fraction
    leaving: ShotMotion = ShotMotion()
    arriving: ShotMotion = ShotMotion()
    paired: bool = False  # the two shots' points become each other
    entrance: str | None = None  # what stands in for it with no shot before
    exit: str | None = None  # and with none after


_BLOWN = ShotMotion(
    front=-1, spread=0.54, ragged=0.16, wind=1, lift=1.2, swirl=1.2, reach=1.6, glow=1.4
)
_SWEPT = ShotMotion(
    front=1, spread=0.72, ragged=0.14, wind=0.3, lift=1, swirl=1, reach=0.16, glow=2.2
)
_UNCOVERED = ShotMotion(front=-1, spread=0.5, ragged=0.25, swirl=1, reach=0.1, glow=0.3)
_MORPHED = ShotMotion(front=1, spread=0.28, ragged=0.35, lift=0.3, swirl=1.4, reach=0.65, glow=0.55)

TRANSITIONS: dict[str, TransitionKind] = {
    "cut": TransitionKind(Fraction(0)),
    "fade": TransitionKind(Fraction(1)),
    "morph": TransitionKind(
        Fraction(2), _MORPHED, _MORPHED, True, entrance="gather", exit="disperse"
    ),
    "disperse": TransitionKind(
        Fraction(5, 2), _BLOWN, _UNCOVERED._replace(window=(0.4, 1)), entrance="gather"
    ),
    "gather": TransitionKind(
        Fraction(5, 2), _UNCOVERED._replace(window=(0, 0.6)), _BLOWN, exit="disperse"
    ),
    "sweep": TransitionKind(
        Fraction(2), _SWEPT._replace(window=(0, 0.88)), _SWEPT._replace(window=(0.12, 1))
    ),
}


class Participant(NamedTuple):
    """What a transition needs to know of a shot that takes part in it."""

    reading_order: Reading | None = None
    has_own_embers: bool = False
    is_layer: bool = False
    seed: int = 0  # for a transition that has none


@record
class Transition:
    name: str
    length: Fraction
    frames: range  # progress is 0 on the first of these, and 1 on the frame after the last
    direction: Direction | None  # None follows the arriving shot's reading order
    amount: float
    glow: float
    ease: Easing
    alone: bool  # an entrance or an exit, with no other shot
    color: Vector | None = None
    seed: int | None = None
    scale: float = 1
    leaver: Participant = Participant()
    arriver: Participant = Participant()

    @cached_property
    def paired(self) -> bool:
        return TRANSITIONS[self.name].paired

    def state_at(
        self, frame: Fraction | int, arriving: bool, partner: tuple[Source, Camera] | None = None
    ) -> TransitionState:
        kind = TRANSITIONS[self.name]
        part = kind.arriving if arriving else kind.leaving
        start, end = (0, 1) if self.alone else part.window
        count, unit = frame.as_integer_ratio()
        gone = _run_up((count - self.frames.start * unit) / unit)
        left = _run_up((self.frames.stop * unit - count) / unit)
        elapsed = gone / (gone + left)
        progress = (self.ease(elapsed) - start) / (end - start)
        progress = 0 if progress < 0 else 1 if progress > 1 else progress
        away = 1 - progress if arriving else progress
        if part.front:
            # The last points go out together, and leave no step at the end.
            opacity = smootherstep(8 * (1 - away))
            flight = self._flights[arriving]
            return TransitionState(away, opacity, arriving, flight, partner, self.alone)
        # The eye sees the least trace of light in the dark, so a fade's ends are very flat.
        t = 1 - away
        shown = t * t * t * t * (35 + t * (t * (70 - 20 * t) - 84))
        # A layer usually fades over a picture, where the eye sees no such trace.
        is_layer = (self.arriver if arriving else self.leaver).is_layer
        opacity = smootherstep(t) if is_layer else shown * shown if self.alone else shown
        return TransitionState(away, opacity, arriving, None, alone=self.alone)

    @cached_property
    def _flights(self) -> tuple[Flight, Flight]:
        kind = TRANSITIONS[self.name]
        return self._flight(kind.leaving, False), self._flight(kind.arriving, True)

    def _flight(self, part: ShotMotion, arriving: bool) -> Flight:
        backwards, own = (-1, self.arriver) if arriving else (1, self.leaver)
        direction = travel = self.direction or DIRECTIONS["right"]
        gathers = self.name == "gather"
        if not self.direction and (reading := self.arriver.reading_order):
            # Gathering points settle downwind first, so they come from where the reading ends.
            direction = travel = DIRECTIONS["right" if reading.rightwards != gathers else "left"]
            if gathers and arriving:
                travel = direction[0] / reading.lines, 1 / reading.lines - 1, 0, 0
        x, y, z, out = (backwards * part.front * along for along in travel)
        right, down, away, outwards = (
            backwards * part.wind * along + part.lift * up
            for along, up in zip(direction, LIFT, strict=True)
        )
        # What leaves must not retrace the plumes that brought it.
        leaves = self.name == "disperse" or (self.alone and not arriving)
        # Two shots that share a front must both measure it on the frame.
        has_own_front = self.alone or (gathers and arriving)
        seed = own.seed if self.seed is None else self.seed
        return Flight(
            front=(x, y, z, out),
            spread=part.spread,
            ragged=part.ragged,
            wind=(right, down, away, outwards),
            swirl=part.swirl,
            reach=part.reach * self.amount,
            glow=part.glow * self.glow,
            ember=self.color or (None if own.has_own_embers else AMBER),
            seed=(2 * seed + leaves) * SEED_STEP % (1 << 32),
            scale=self.scale,
            fitted=has_own_front and bool(own.reading_order or own.is_layer),
        )
