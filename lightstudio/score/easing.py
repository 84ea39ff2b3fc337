"""Easing curves: each takes progress from 0 to 1 and gives 0 at 0 and 1 at 1."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from lightstudio.core import exact
from lightstudio.core.errors import suggest
from lightstudio.score.units import show

Easing = Callable[[float], float]


def linear(t: float) -> float:
    return t


def hold(t: float) -> float:
    return float(t >= 1)


def smootherstep(t: float) -> float:
    """Starts and ends with neither speed nor acceleration, and rests outside 0 to 1."""
    t = 0 if t < 0 else 1 if t > 1 else t
    return t * t * t * (10 + t * (6 * t - 15))


def ping_pong(t: float) -> float:
    return (1 - exact.cos_degrees(360 * t)) / 2


def _cubic_bezier(x1: float, y1: float, x2: float, y2: float, t: float) -> float:
    def along(first: float, second: float, s: float) -> float:
        return 3 * s * (1 - s) * ((1 - s) * first + s * second) + s * s * s

    if t in (0, 1):
        return t
    low, high = 0.0, 1.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if along(x1, x2, middle) < t else (low, middle)
    return along(y1, y2, (low + high) / 2)


def _out(ease_in: Easing, t: float) -> float:
    return 1 - ease_in(1 - t)


def _in_out(ease_in: Easing, t: float) -> float:
    return ease_in(2 * t) / 2 if t < 0.5 else 1 - ease_in(2 - 2 * t) / 2


_FAMILIES: dict[str, Easing] = {
    "sine": lambda t: 1 - exact.cos_degrees(90 * t),
    "quad": lambda t: t * t,
    "cubic": lambda t: t * t * t,
    "quart": lambda t: t * t * t * t,
    "quint": lambda t: t * t * t * t * t,
    "expo": lambda t: (exact.exp2(10 * t) - 1) / 1023,
    "circ": lambda t: 1 - math.sqrt(1 - t * t),
    "back": lambda t: t * t * (t + 1.70158 * (t - 1)),
}

EASINGS: dict[str, Easing] = {
    "linear": linear,
    "hold": hold,
    "ease": partial(_cubic_bezier, 0.25, 0.1, 0.25, 1),
    "in": partial(_cubic_bezier, 0.42, 0, 1, 1),
    "out": partial(_cubic_bezier, 0, 0, 0.58, 1),
    "in-out": partial(_cubic_bezier, 0.42, 0, 0.58, 1),
    **{f"in-{name}": curve for name, curve in _FAMILIES.items()},
    **{f"out-{name}": partial(_out, curve) for name, curve in _FAMILIES.items()},
    **{f"in-out-{name}": partial(_in_out, curve) for name, curve in _FAMILIES.items()},
}


def _plain(name: str) -> str:
    return re.sub(r"[-_\s]", "", name.lower()).removeprefix("ease") or name.lower()


_BY_PLAIN_NAME = {_plain(name): curve for name, curve in EASINGS.items()}


def parse_easing(value: object) -> Easing:
    if not isinstance(value, str):
        raise ValueError(f'expected an easing such as "in-out-cubic", found {show(value)}')
    if _plain(value) in _BY_PLAIN_NAME:
        return _BY_PLAIN_NAME[_plain(value)]
    if match := re.fullmatch(r"\s*cubic[-_]?bezier\s*\((.*)\)\s*", value, re.IGNORECASE):
        return _parse_bezier(match[1])
    raise ValueError(f'unknown easing "{value}": {suggest(value, EASINGS)}')


def _parse_bezier(numbers: str) -> Easing:
    with suppress(ValueError):
        x1, y1, x2, y2 = map(float, numbers.split(","))
        if 0 <= x1 <= 1 and 0 <= x2 <= 1 and abs(y1) <= 100 and abs(y2) <= 100:
            return partial(_cubic_bezier, x1, y1, x2, y2)
    raise ValueError("cubic-bezier takes four numbers, the first and third from 0 to 1")
