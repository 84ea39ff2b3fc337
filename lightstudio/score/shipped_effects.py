"""The effects that a score can use by name. Their kernels are in kernels/shared/effects."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from lightstudio.core import exact
from lightstudio.score.description import EffectStage

TRAIL_RANGE = 1025  # trail.h's brightest light, over the darkness towards which it decays


class Setting(NamedTuple):
    default: float | str
    limits: tuple[float, float] | None = None  # a colour has none


@dataclass(frozen=True)
class Shipped:
    stage: EffectStage
    settings: dict[str, Setting]
    history: Callable[[Mapping[str, float], Fraction], int] | None = None  # from settings' largest


def _trail_history(largest: Mapping[str, float], fps: Fraction) -> int:
    """The frames in which the brightest light decays to nothing, and some for rounding."""
    halvings = -exact.log2(max(largest["decay"], 1e-6)) * 30 / float(fps)
    return math.ceil(1.03 * exact.log2(TRAIL_RANGE) / halvings) + 1


SHIPPED = {
    "trail": Shipped(
        "hdr", {"decay": Setting(0.85, (0, 0.98)), "amount": Setting(1, (0, 1))}, _trail_history
    ),
    "grain": Shipped(
        "ldr",
        {
            "amount": Setting(1, (0, 10)),
            "size": Setting(1, (0.25, 10)),
            "chroma": Setting(0.25, (0, 1)),
        },
    ),
    "fringe": Shipped("hdr", {"amount": Setting(1, (-10, 10))}),
    "streak": Shipped(
        "hdr",
        {
            "amount": Setting(1, (0, 10)),
            "length": Setting(1, (0.05, 4)),
            "threshold": Setting(1, (0, 100)),
            "color": Setting("#6fa8ff"),
        },
    ),
}
