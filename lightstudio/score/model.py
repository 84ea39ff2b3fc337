"""The score's tables and keys, with the range of each value and each style's defaults."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Annotated

from pydantic import Field, PlainValidator

from lightstudio.errors import suggest
from lightstudio.score import units
from lightstudio.score.animated import Animated, Table, TimeField
from lightstudio.score.description import DEFAULT_CAP, DENSITIES, MOST_POINTS, Density, Style
from lightstudio.score.moves import MOVES

FORMAT = 1

LIMITS: dict[str, tuple[float, float]] = {
    "exposure": (-20, 20),
    "bloom": (0, 1),
    "point_size": (0, 500),
    "sparkle": (0, 1.5),
    "twinkle": (0, 1),
    "stars": (0, 10),
    "dust": (0, 1),
    "strength": (0, 10),
    "amount": (-10, 10),
    "aperture": (0, 10),
    "roll": (-36000, 36000),
    "fov": (1, 160),
    "focus": (0.1, 1000),
}


def _within(key: str) -> PlainValidator:
    low, high = LIMITS[key]

    def parse(value: object) -> float:
        if not low <= (number := units.parse_number(value)) <= high:
            raise ValueError(f"{value} is out of range: use {low:g} to {high:g}")
        return number

    return PlainValidator(parse)


def _one_of(what: str, names: Iterable[str]) -> PlainValidator:
    def parse(value: object) -> str:
        if isinstance(value, str) and value.lower() in names:
            return value.lower()
        raise ValueError(f"unknown {what} {units.show(value)}: {suggest(str(value), names)}")

    return PlainValidator(parse)


def _whole(low: int, high: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        number = value if type(value) is int else units.parse_number(value)
        if number != int(number) or not low <= number <= high:
            raise ValueError(f"{value} cannot be used: give a whole number, {low:,} to {high:,}")
        return int(number)

    return parse


def _known_format(value: object) -> int:
    if type(value) is not int or value != FORMAT:
        raise ValueError(
            f"this lightstudio reads format {FORMAT}, not {units.show(value)}: upgrade lightstudio"
        )
    return value


Vector = Annotated[units.Vector, PlainValidator(units.parse_vector)]
Colour = Annotated[units.Vector, PlainValidator(units.parse_colour)]
FileName = Annotated[str, Field(min_length=1)]


class LightTable(Table):
    position: Animated[Vector] | None = None
    color: Animated[Colour] | None = None
    strength: Animated[Annotated[float, _within("strength")]] | None = None


class LookTable(Table):
    style: Annotated[Style, _one_of("style", ("light", "photo"))] | None = None
    exposure: Animated[Annotated[float, _within("exposure")]] | None = None
    bloom: Animated[Annotated[float, _within("bloom")]] | None = None
    point_size: Animated[Annotated[float, _within("point_size")]] | None = None
    sparkle: Animated[Annotated[float, _within("sparkle")]] | None = None
    twinkle: Animated[Annotated[float, _within("twinkle")]] | None = None
    stars: Animated[Annotated[float, _within("stars")]] | None = None
    dust: Animated[Annotated[float, _within("dust")]] | None = None
    light: LightTable = LightTable()


class CameraTable(Table):
    move: Annotated[str, _one_of("move", MOVES)] | None = None
    amount: Animated[Annotated[float, _within("amount")]] | None = None
    position: Animated[Vector] | None = None
    target: Animated[Vector] | None = None
    up: Animated[Vector] | None = None
    roll: Animated[Annotated[float, _within("roll")]] | None = None
    fov: Animated[Annotated[float, _within("fov")]] | None = None
    focus: Animated[Annotated[float, _within("focus")]] | None = None
    aperture: Animated[Annotated[float, _within("aperture")]] | None = None


class ShotTable(Table):
    source: FileName
    depth: FileName | None = None
    mask: FileName | None = None
    points: Annotated[int, PlainValidator(_whole(1, MOST_POINTS))] | None = None
    density: Annotated[Density, _one_of("density", DENSITIES)] | None = None
    at: TimeField | None = None
    duration: TimeField | None = None
    camera: CameraTable = CameraTable()
    look: LookTable = LookTable()


class FilmTable(Table):
    size: Annotated[units.Size, PlainValidator(units.parse_size)] = (1920, 1080)
    fps: Annotated[Fraction, PlainValidator(units.parse_fps)] = Fraction(30)
    background: Animated[Colour] | None = None
    seed: Annotated[int, PlainValidator(_whole(0, 0xFFFF_FFFF))] = 0
    max_points: Annotated[int, PlainValidator(_whole(1, MOST_POINTS))] = DEFAULT_CAP


class Score(Table):
    format: Annotated[int, PlainValidator(_known_format)] = FORMAT
    film: FilmTable = FilmTable()
    look: LookTable = LookTable()
    markers: dict[str, TimeField] = Field(default_factory=dict)
    shot: Annotated[list[ShotTable], Field(min_length=1)]


def _defaults(look: dict[str, object], strength: float, **camera: object) -> ShotTable:
    sweep = {"from": [-1.7, 0.7, 1.2], "to": [1.7, 0.9, 1.2], "ease": "in-out-sine"}
    light = {"position": sweep, "color": "#ffdfb8", "strength": strength}
    grain = {"point_size": 1, "sparkle": 1, "twinkle": 0.4, "stars": 1, "dust": 0.3}
    return ShotTable.model_validate(
        {
            "source": "defaults",
            "look": {"exposure": 0, "light": light, **grain, **look},
            "camera": {"amount": 1, "up": [0, 1, 0], "roll": 0, **camera},
        }
    )


DEFAULTS: dict[Style, ShotTable] = {
    "light": _defaults({"bloom": 0.25}, strength=0.8, move="glide", aperture=0.25),
    # A zoom is the one move that uncovers no gap behind the subject.
    "photo": _defaults({"bloom": 0}, strength=0, move="zoom", aperture=0),
}
DEFAULT_DENSITY: dict[Style, Density] = {"light": "detail", "photo": "even"}
