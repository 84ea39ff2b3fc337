"""Times, frame rates, sizes and colours as people type them. Mistakes raise ValueError."""

import datetime
import math
import re
from contextlib import suppress
from fractions import Fraction
from numbers import Real

from lightstudio.core import exact
from lightstudio.core.records import record
from lightstudio.core.vectors import Size, Vector

SMALLEST_SIDE, LARGEST_SIDE = 16, 8192
LONGEST_FILM = 24 * 3600
NAMED_SIZES = {
    "360p": (640, 360),
    "480p": (854, 480),
    "540p": (960, 540),
    "720p": (1280, 720),
    "1080p": (1920, 1080),
    "1440p": (2560, 1440),
    "2160p": (3840, 2160),
    "4k": (3840, 2160),
    "8k": (7680, 4320),
}
DECIMAL = r"\d+(?:\.\d*)?|\.\d+"


def round_half_up(value: Fraction) -> int:
    return math.floor(value + Fraction(1, 2))


def round_to_even(length: Fraction) -> int:
    return 2 * round_half_up(length / 2)


def overlap(a: range, b: range) -> range:
    return range(max(a.start, b.start), min(a.stop, b.stop))


def unquoted(value: object) -> object:
    """A number in quotes as that number, and anything else as it is."""
    if not isinstance(value, str) or len(value) > 40:
        return value
    text = re.sub(r"(?<=\d)_(?=\d)", "", value.strip())
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(rf"[-+]?(?:{DECIMAL})(?:[eE][-+]?\d+)?", text) else value


def parse_number(value: object) -> float:
    value = unquoted(value)
    if isinstance(value, str) and re.fullmatch(r"\s*-?\d+,[\d,]+\s*", value):
        raise ValueError(f'"{value}" has a comma: write a number as 0.5 or 300_000')
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ValueError(f"expected a number, found {show(value)}")
    with suppress(OverflowError):
        if abs(number := float(value)) <= 1e9:
            return number
    raise ValueError(f"{value} cannot be used: give a finite number, at most a billion")


def show(value: object) -> str:
    """A value as the score spells it, for messages."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict):
        return "a table"
    return f'"{value}"' if isinstance(value, str) else str(value)


def as_typed(value: object) -> Fraction:
    """0.1 means a tenth, not the float nearest to it."""
    number = parse_number(value)
    return value if isinstance(value, Fraction) else Fraction(repr(number))


@record
class Time:
    """Seconds, frames, or a name whose meaning depends on the film: a marker, beats or bars."""

    seconds: Fraction = Fraction(0)
    frames: int = 0
    marker: str | None = None


def parse_offset(value: object) -> tuple[int, Time]:
    """A time that may be negative, as its sign and its size."""
    if isinstance(value, str):
        return -1 if value.strip()[:1] == "-" else 1, parse_time(value.strip().lstrip("+-"))
    return -1 if as_typed(value) < 0 else 1, parse_time(abs(as_typed(value)))


def parse_time(value: object) -> Time:
    if isinstance(value, datetime.time):
        value = value.isoformat()
    time = _time_from_text(value.strip()) if isinstance(value, str) else Time(as_typed(value))
    if time.seconds < 0:
        raise ValueError("a time cannot be negative: count from 0")
    if time.seconds > LONGEST_FILM:
        raise ValueError("a time cannot be over 24 hours: a bare number counts seconds")
    return time


def _time_from_text(text: str) -> Time:
    if match := re.fullmatch(rf"(-?(?:{DECIMAL}))\s*(?:(m?)s(?:ec(?:ond)?s?)?)?", text.lower()):
        return Time(Fraction(match[1]) / (1000 if match[2] else 1))
    if match := re.fullmatch(r"(\d{1,8})\s*f(?:rames?)?", text.lower()):
        return Time(frames=int(match[1]))
    if match := re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d*)?)", text):
        return Time(3600 * int(match[1] or 0) + 60 * int(match[2]) + Fraction(match[3]))
    return Time(marker=text)


def format_time(seconds: Fraction) -> str:
    minutes, hundredths = divmod(round_half_up(seconds * 100), 6000)
    return f"{minutes}:{hundredths // 100:02}.{hundredths % 100:02}"


def parse_fps(value: object) -> Fraction:
    if isinstance(value, str | Fraction):
        if not re.fullmatch(rf"{DECIMAL}|\d+/0*[1-9]\d*", str(value).strip()):
            raise ValueError(f'{show(value)} is not a frame rate: write 30, 29.97 or "30000/1001"')
        rate = Fraction(value)
    else:
        rate = as_typed(value)
    if not 1 <= rate <= 1000:
        raise ValueError(f"a frame rate of {value} is out of range: use 1 to 1000")
    broadcast = Fraction(1000 * math.ceil(rate), 1001)
    return broadcast if rate.denominator > 1 and abs(rate - broadcast) < 0.005 else rate


def format_fps(fps: Fraction) -> str:
    return f"{float(fps):.5g}"


def parse_size(value: object) -> Size:
    width, height = _size_from(value)
    if min(width, height) < SMALLEST_SIDE or max(width, height) > LARGEST_SIDE:
        raise ValueError(
            f"{width}x{height} is out of range: use sides of {SMALLEST_SIDE} to {LARGEST_SIDE}"
        )
    return width, height


def _size_from(value: object) -> Size:
    match [unquoted(side) for side in value] if isinstance(value, list | tuple) else None:
        case [int(width), int(height)]:
            return width, height
    text = value.strip().lower() if isinstance(value, str) else ""
    if text in NAMED_SIZES:
        return NAMED_SIZES[text]
    if match := re.fullmatch(r"(\d{1,9})\s*[x\N{MULTIPLICATION SIGN}]\s*(\d{1,9})", text):
        return int(match[1]), int(match[2])
    if match := re.fullmatch(rf"({DECIMAL}):({DECIMAL})", text):
        across, down = Fraction(match[1]), Fraction(match[2])
        if short := min(across, down):
            return round_to_even(1080 * across / short), round_to_even(1080 * down / short)
    raise ValueError(
        f'{show(value)} is not a size: write "1080p", "4k", "9:16", "1920x800" or [1920, 800]'
    )


def parse_vector(value: object) -> Vector:
    if not isinstance(value, list) or len(value) != 3:
        raise ValueError(f"expected three numbers such as [0, 1, 2.5], found {show(value)}")
    return parse_number(value[0]), parse_number(value[1]), parse_number(value[2])


AXES: dict[str, Vector] = {
    "+x": (1, 0, 0),
    "-x": (-1, 0, 0),
    "+y": (0, 1, 0),
    "-y": (0, -1, 0),
    "+z": (0, 0, 1),
    "-z": (0, 0, -1),
}


def parse_axis(value: object) -> Vector:
    if not isinstance(value, str):
        return parse_vector(value)
    name = value.strip().lower().replace("\N{MINUS SIGN}", "-")
    if axis := AXES.get(name) or AXES.get(f"+{name}"):
        return parse_vector(list(axis))
    if len(numbers := re.findall(r"[^\s,\[\]()]+", name)) != 3:
        raise ValueError(f'{show(value)} is no direction: use an axis such as "-y", or [0, -1, 0]')
    return parse_vector(numbers)


def format_vector(vector: Vector, step: float | None = None) -> str:
    """As a score has it, to about a hundredth of `step`, or of its own largest part."""
    step = step or max(map(abs, vector)) / 10 or 1
    places = max(2 - math.floor(exact.log2(step) / exact.log2(10)), 0)
    numbers = (f"{round(part, places) + 0.0:.{places}f}" for part in vector)
    return f"[{', '.join(n.rstrip('0').rstrip('.') if places else n for n in numbers)}]"


def format_axis(vector: Vector) -> str:
    return next((name for name, axis in AXES.items() if axis == vector), format_vector(vector, 0.1))


def parse_colour(value: object) -> Vector:
    """In linear light."""
    if value in ("transparent", "none"):
        raise ValueError(f"{show(value)} is not a colour: for a film with alpha, use --transparent")
    if not isinstance(value, str) or not re.fullmatch(r"\s*#?(?:[0-9a-fA-F]{3}){1,2}\s*", value):
        raise ValueError(f'{show(value)} is not a colour: write "#ffcc00" or "#fc0"')
    digits = value.strip().removeprefix("#")
    digits = digits if len(digits) == 6 else "".join(2 * digit for digit in digits)
    red, green, blue = (exact.srgb_to_linear(level / 255) for level in bytes.fromhex(digits))
    return red, green, blue
