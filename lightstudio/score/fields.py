"""The kinds of value that a key can hold: how each is parsed, and its JSON Schema."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple, cast

from lightstudio.core import exact, vectors
from lightstudio.core.errors import suggest
from lightstudio.core.records import record
from lightstudio.core.text_files import known_encoding
from lightstudio.score import description, units
from lightstudio.score.easing import EASINGS, Easing, parse_easing
from lightstudio.score.transitions import DIRECTIONS
from lightstudio.score.units import show

Schema = dict[str, Any]
Parser = Callable[[object], object]
Limits = tuple[float, float] | None

PLACES: dict[str, vectors.Place] = {
    "top-left": (0, 0),
    "top": (0.5, 0),
    "top-right": (1, 0),
    "left": (0, 0.5),
    "center": (0.5, 0.5),
    "right": (1, 0.5),
    "bottom-left": (0, 1),
    "bottom": (0.5, 1),
    "bottom-right": (1, 1),
}
LONGEST_TEXT = LONGEST_LIST = 10_000
TYPE_SIZES = 0.002, 4
TITLE_MARGIN = 0.06, 0.08
FOCUS_NAMES = "subject", "near", "far"


class Parsed:
    """Annotates a type with its parser, and with the schema of what that parser takes."""

    def __init__(self, parse: Parser, takes: str, limits: Limits = None, **schema: Any) -> None:
        """`takes` is for the manual. Animation keeps a number within its `limits`."""
        self.parse, self.takes, self.limits, self.schema = parse, takes, limits, schema


def between(low: float, high: float) -> Parsed:
    def parse(value: object) -> float:
        if not low <= (number := units.parse_number(value)) <= high:
            raise ValueError(f"{value} is out of range: use {low:g} to {high:g}")
        return number

    takes = f"{low:g} to {high:g}"
    return Parsed(parse, takes, (low, high), type="number", minimum=low, maximum=high)


def whole(low: int, high: int) -> Parsed:
    def parse(value: object) -> int:
        number = value if type(value) is int else units.parse_number(value)
        if number != int(number) or not low <= number <= high:
            raise ValueError(f"{value} cannot be used: give a whole number, {low:,} to {high:,}")
        return int(number)

    return Parsed(parse, f"{low:,} to {high:,}", type="integer", minimum=low, maximum=high)


def _name(value: object, what: str, names: Iterable[str], otherwise: str = "") -> str:
    words = re.findall(r"[^-_\s]+", str(value).lower().replace("centre", "center"))
    for name in "-".join(words), "-".join(reversed(words)):
        if isinstance(value, str) and name in names:
            return name
    fix = suggest(value if isinstance(value, str) else "", names)
    raise ValueError(f"unknown {what} {show(value)}: {fix}{otherwise}")


def one_of(what: str, names: Iterable[str]) -> Parsed:
    takes = ", ".join(f'`"{name}"`' for name in names)
    return Parsed(lambda value: _name(value, what, names), takes, enum=list(names))


class Entries(NamedTuple):
    """Annotates a list."""

    may_be_empty: bool = True
    most: int | None = None
    may_be_bare: bool = False  # its brackets may be left out around a single entry


SOME, ONE_OR_MORE = Entries(may_be_empty=False), Entries(may_be_bare=True)
SHIFT, DISTANCE = between(-1000, 1000), between(0.0001, 1e9)


def _pair(value: object, example: str) -> vectors.Place:
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError(f"expected a name, or two numbers such as {example}: not {show(value)}")
    x, y = map(units.parse_number, value)
    if max(abs(x), abs(y)) > 10:
        raise ValueError(f"{value} is far outside: give shares from 0 to 1, such as {example}")
    return x, y


def _place(value: object) -> vectors.Place:
    if isinstance(value, str):
        return PLACES[_name(value, "position", PLACES)]
    return _pair(value, "[0.7, 0.5]")


def _shift(value: object) -> vectors.Place:
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError(f"expected two numbers such as [0.1, 0], found {show(value)}")
    x, y = map(SHIFT.parse, value)
    return cast(vectors.Place, (x, y))


class Corner(NamedTuple):
    """A title's position that was given by name, and so also says how the title is anchored."""

    x: float
    y: float

    @property
    def anchor(self) -> vectors.Place:
        return round(2 * self.x) / 2, round(2 * self.y) / 2


def _title_place(value: object) -> vectors.Place:
    place = _place(value)
    if not isinstance(value, str):
        return place
    return Corner(*(m + share * (1 - 2 * m) for m, share in zip(TITLE_MARGIN, place, strict=True)))


def _focus(value: object) -> object:
    value = units.unquoted(value)
    if isinstance(value, str):
        return _name(value, "focus", FOCUS_NAMES)
    if isinstance(value, list):
        return description.FocusPoint(*_pair(value, "[0.3, 0.6]"))
    return DISTANCE.parse(value)


def _direction(value: object) -> description.Direction:
    value = units.unquoted(value)
    if isinstance(value, str):
        return DIRECTIONS[_name(value, "direction", DIRECTIONS, " (or degrees, as a bare number)")]
    angle = units.parse_number(value)
    return exact.cos_degrees(angle), -exact.sin_degrees(angle), 0, 0


def _type_size(value: object) -> float:
    """A share of the frame's shorter side. Pixels are 1080p's, so that a film can be resized."""
    if not isinstance(units.unquoted(value), str):
        share = units.parse_number(value)
    elif match := re.fullmatch(rf"({units.DECIMAL})\s*(%|px)", str(value).strip().lower()):
        share = units.parse_number(float(match[1])) / (100 if match[2] == "%" else 1080)
    else:
        raise ValueError(
            f'{show(value)} is no size for text: write 0.06, "6%" or "64px" '
            "(the frame's size goes under [film])"
        )
    low, high = TYPE_SIZES
    if not low <= share <= high:
        raise ValueError(
            f"{value} is out of range: use {low:g} to {high:g} of the frame's shorter side, "
            'or pixels such as "64px"'
        )
    return share


def _bpm(value: object) -> Fraction:
    between(1, 1000).parse(value)
    return units.as_typed(value)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"expected text in quotes, found {show(value)}")
    if not value.strip():
        raise ValueError("this text is empty: write some words, or remove it")
    if len(value) > LONGEST_TEXT:
        raise ValueError(f"this text has over {LONGEST_TEXT:,} characters: split it up")
    return value.strip("\r\n")


def _file_name(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError(f"expected a file name in quotes, found {show(value)}")
    return value


def _encoding(value: object) -> str:
    if isinstance(value, str) and (name := known_encoding(value)):
        return name
    raise ValueError(
        f"unknown encoding {show(value)}: use its name on the web, "
        'such as "windows-1251", "iso-8859-2", "shift_jis", "gbk", "big5" or "euc-kr"'
    )


def _switch(value: object) -> bool:
    if (word := str(value).strip().lower()) not in ("true", "false"):
        raise ValueError(f"expected true or false, found {show(value)}")
    return word == "true"


def parse_near_part(value: object) -> float | Literal["auto"] | None:
    word = str(value).strip().lower()
    if word in ("true", "auto", "false"):
        return None if word == "false" else "auto"
    if not isinstance(share := units.unquoted(value), int | float) or not 0 < share <= 1:
        raise ValueError(f'{show(value)} is no part to keep: use "auto", or a share up to 1')
    return float(share)


@record
class Asset:
    """A file whose bytes an effect reads."""

    name: str


def _flattened(value: list[Any]) -> Iterator[Any]:
    for entry in value:
        yield from _flattened(entry) if isinstance(entry, list) else [entry]


def _effect_value(value: object) -> object:
    if isinstance(value, dict) and list(value) == ["file"] and isinstance(value["file"], str):
        return Asset(value["file"])
    if isinstance(value, str):
        return units.parse_colour(value) if re.fullmatch("#([0-9a-fA-F]{3}){1,2}", value) else value
    numbers = tuple(_flattened(value)) if isinstance(value, list) else (value,)
    if len(numbers) > LONGEST_LIST:
        raise ValueError(f'this has over {LONGEST_LIST:,} numbers: give them as {{ file = "..." }}')
    for number in numbers:
        if not isinstance(number, int | float):
            raise ValueError(
                'expected a number, a list of numbers, true or false, text or { file = "..." }, '
                f"found {show(number)}"
            )
        if not (math.isfinite(number) if isinstance(number, float) else -(2**63) <= number < 2**63):
            raise ValueError(f"{number} cannot be used: give a finite number, within 64 bits")
    return numbers if isinstance(value, list) else value


def _number_or_name(what: str) -> Parsed:
    def parse(value: object) -> int | str:
        if isinstance(value, str) or type(value) is int:
            return value
        raise ValueError(f"expected a {what}'s number or its name, found {show(value)}")

    return Parsed(parse, "a name or a number", type=["integer", "string"])


def _numbers(count: int, kind: str = "number") -> Schema:
    return {"type": "array", "items": {"type": kind}, "minItems": count, "maxItems": count}


_NUMBER, _STRING = {"type": "number"}, {"type": "string"}
_PLACE = {"shared": "Place", "anyOf": [{"enum": list(PLACES)}, _numbers(2)]}
_EASING = {"shared": "Easing", "anyOf": [{"enum": list(EASINGS)}, _STRING]}
_COLOUR = {"shared": "Colour", "type": "string", "pattern": "^#([0-9a-fA-F]{3}){1,2}$"}
_VECTOR = {"shared": "Vector", **_numbers(3)}
_AXIS = {"shared": "Axis", "anyOf": [{"enum": list(units.AXES)}, _numbers(3)]}
_NEAR = [{"enum": ["auto", True, False]}, between(0, 1).schema]
_SIZES = [{"enum": [*units.NAMED_SIZES, "9:16", "1:1"]}, _STRING, _numbers(2, "integer")]
_FOCUS = [DISTANCE.schema, {"enum": list(FOCUS_NAMES)}, _numbers(2)]

TimeField = Annotated[units.Time, Parsed(units.parse_time, "a time", type=["number", "string"])]
Offset = Annotated[
    tuple[int, units.Time],
    Parsed(units.parse_offset, "a time, which may be negative", type=["number", "string"]),
]
EasingField = Annotated[Easing, Parsed(parse_easing, "an easing", **_EASING)]
Vector = Annotated[vectors.Vector, Parsed(units.parse_vector, "`[x, y, z]`", **_VECTOR)]
Axis = Annotated[
    vectors.Vector, Parsed(units.parse_axis, '`[x, y, z]`, or an axis such as `"-y"`', **_AXIS)
]
Colour = Annotated[vectors.Vector, Parsed(units.parse_colour, "a colour", **_COLOUR)]
Place = Annotated[vectors.Place, Parsed(_place, "`[x, y]`, or a name", **_PLACE)]
Shift = Annotated[vectors.Place, Parsed(_shift, "`[x, y]`", SHIFT.limits, **_numbers(2))]
TitlePlace = Annotated[vectors.Place, Parsed(_title_place, "`[x, y]`, or a name", **_PLACE)]
Focus = Annotated[
    object,
    Parsed(_focus, "a distance, a name or `[x, y]`", DISTANCE.limits, shared="Focus", anyOf=_FOCUS),
]
Direction = Annotated[
    description.Direction,
    Parsed(_direction, "a name, or degrees", anyOf=[{"enum": list(DIRECTIONS)}, _NUMBER]),
]
FrameSize = Annotated[
    vectors.Size, Parsed(units.parse_size, "a name, a ratio or pixels", anyOf=_SIZES)
]
Rate = Annotated[Fraction, Parsed(units.parse_fps, "1 to 1000", type=["number", "string"])]
Tempo = Annotated[Fraction, Parsed(_bpm, "1 to 1000", type="number", minimum=1, maximum=1000)]
TypeSize = Annotated[
    float,
    Parsed(_type_size, "0.002 to 4", TYPE_SIZES, shared="TypeSize", type=["number", "string"]),
]
Text = Annotated[str, Parsed(_text, "text", type="string", minLength=1)]
MidiTrack = Annotated[int | str, _number_or_name("track")]
ViewName = Annotated[int | str, _number_or_name("view")]
Switch = Annotated[bool, Parsed(_switch, "`true` or `false`", type="boolean")]
NearPart = Annotated[
    float | Literal["auto"] | None, Parsed(parse_near_part, '`"auto"`, or 0 to 1', anyOf=_NEAR)
]
FileName = Annotated[str, Parsed(_file_name, "a file", type="string", minLength=1)]
Encoding = Annotated[str, Parsed(_encoding, "a name", type="string")]
_FILE = {"type": "object", "properties": {"file": _STRING}, "required": ["file"]}
_INPUTS = [{"type": ["number", "boolean", "string", "array"]}, _FILE]
EffectInput = Annotated[
    object, Parsed(_effect_value, "a table of values", shared="EffectInput", anyOf=_INPUTS)
]
Share = Annotated[float, between(0, 1)]
Amount = Annotated[float, between(-10, 10)]
Degrees = Annotated[float, between(-36000, 36000)]
FieldOfView = Annotated[float, between(1, 160)]
Tracking = Annotated[float, between(-0.2, 4)]
