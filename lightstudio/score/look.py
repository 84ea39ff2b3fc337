"""The keys of a shot's look. One line in `Look` declares a key that can be animated."""

from dataclasses import field, fields
from functools import cache
from typing import Annotated, Any, get_args

from lightstudio.core.records import record
from lightstudio.core.vectors import Vector
from lightstudio.score import fields as kinds
from lightstudio.score.animated import Animated
from lightstudio.score.description import MOST_LAMPS, Style
from lightstudio.score.fields import between, one_of
from lightstudio.score.keys import Table, extended, key, subtable
from lightstudio.score.validation import validate


def _key(kind: Any, meaning: str, default: object, **cases: Any) -> Any:
    animated: Any = Animated
    return field(metadata={"key": (animated[kind] | None, key(meaning, default, **cases))})


def _number(low: float, high: float, meaning: str, default: float, **cases: float) -> Any:
    return _key(Annotated[float, between(low, high)], meaning, default, **cases)


@record
class Look:
    """A shot's look at one moment."""

    style: Style
    exposure: float = _number(-20, 20, "Brightens or darkens the shot, in stops.", 0)
    point_size: float = _number(0, 500, "Scales each point, which keeps the same light.", 1)
    bloom: float = _number(
        0,
        1,
        "The share of light that becomes glow.",
        0.25,
        words=0.3,
        layer_words=0.15,
        artwork=0.2,
        ink=0.12,
        photo=0,
    )
    sparkle: float = _number(
        0,
        1.5,
        "How much points differ in brightness.",
        1,
        picture=0.9,
        words=1.3,
        layer_words=1,
        artwork=0.6,
        ink=0.6,
    )
    twinkle: float = _number(0, 1, "How much each point brightens and dims over time.", 0.4)
    stars: float = _number(
        0,
        10,
        "The brightness of the points drawn as discs.",
        1,
        picture=1.2,
        words=2,
        lyrics=1,
        ink=0.4,
    )
    dust: float = _number(
        0, 1, "The share of stars that float free of the picture.", 0.3, lyrics=0.1
    )
    drift: float = _number(
        0,
        10,
        "How far each point wanders on its own.",
        0,
        light_picture=0.12,
        ink_picture=0.12,
        light_words=0.2,
        ink_words=0.2,
    )
    turbulence: float = _number(0, 10, "How far points sway together, as in moving air.", 0)
    visible: float = _number(0, 1, "The share of points that show.", 1)
    settle: float = _number(
        0, 1, "How far a logo at rest shows as its exact artwork.", 1, named_points=0
    )
    tint: Vector = _key(kinds.Colour, "Multiplies the shot's colours.", "#ffffff")
    vignette: float = _number(0, 1, "Darkens the shot towards the frame's corners.", 0)


def _sweep(start: list[float], end: list[float]) -> dict[str, object]:
    return {"from": start, "to": end, "ease": "in-out-sine"}


class LightTable(Table):
    position: Animated[kinds.Vector] | None = key(
        "Where the lamp is.", _sweep([-1.7, 0.7, 1.2], [1.7, 0.9, 1.2])
    )
    color: Animated[kinds.Colour] | None = key("The colour of its light.", "#ffdfb8")
    strength: Animated[Annotated[float, between(0, 10)]] | None = key(
        "How strongly it lights the shot. 0 turns it off.",
        0.8,
        words=1.6,
        lyrics=0,
        artwork=0,
        ink=0,
        photo=0,
    )


_LISTED_LAMPS = [
    ("#ff9440", _sweep([-1.6, -0.4, 0.9], [-0.6, 0.9, 0.9])),
    ("#3d8bff", _sweep([1.6, 0.8, 0.9], [0.7, -0.6, 0.9])),
    ("#ff4d9a", _sweep([0.9, 1.2, 0.8], [-0.9, 1.2, 0.8])),
    ("#30e0c0", _sweep([-0.9, -1.1, 0.8], [0.9, -1.1, 0.8])),
]


@cache
def listed_lamp(index: int) -> LightTable:
    """The defaults of an entry in `lights`, which depend on its place in the list."""
    color, position = _LISTED_LAMPS[index % len(_LISTED_LAMPS)]
    return validate(LightTable, {"position": position, "color": color, "strength": 1.4})


def _with_keys_of_look(table: type[Table]) -> type[Table]:
    keys = {one.name: one.metadata["key"] for one in fields(Look) if one.metadata}
    with_keys: type[Table] = extended(table.__name__, table, **keys)
    return with_keys


@_with_keys_of_look
class LookTable(Table):
    style: Annotated[Style, one_of("style", get_args(Style))] | None = key(
        "Whether points add up as light, darken as ink, or blend into the source's own colours.",
        "light",
        pale="ink",
        gaussians="photo",
        backdrop="photo",
    )
    light: LightTable = subtable("The lamp that lights the shot.")
    lights: Annotated[list[LightTable], kinds.Entries(most=MOST_LAMPS - 1)] | None = key(
        "A list of up to seven lamps, in place of the default one."
    )
