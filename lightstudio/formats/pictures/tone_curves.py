"""Parses an ICC profile's tone curves, because Pillow's colour engine gives only 8 bits."""

import struct
from collections.abc import Callable

from lightstudio.core import exact

Curve = Callable[[float], float]  # from a signal of 0 to 1, to linear light

_PARAMETERS = 1, 3, 4, 5, 7  # of each kind of parametric curve


def curves_of(profile: bytes) -> list[Curve] | None:
    """One for grey, or three for RGB. None if the profile is made of lookup tables instead."""
    table = profile[132 : 132 + 12 * int.from_bytes(profile[128:132])]
    starts = {name: start for name, start, _ in struct.iter_unpack(">4sII", table)}
    if profile[20:24] != b"XYZ " or b"A2B0" in starts or b"D2B0" in starts:
        return None
    names = [b"kTRC"] if profile[16:20] == b"GRAY" else [b"rTRC", b"gTRC", b"bTRC"]
    return [_curve(profile[starts[name] :]) for name in names]


def _curve(tag: bytes) -> Curve:
    if tag.startswith(b"para"):
        kind = int.from_bytes(tag[8:10])
        numbers = struct.unpack_from(f">{_PARAMETERS[kind]}i", tag, 12)
        return _parametric(kind, [number / 65536 for number in numbers])
    points = struct.unpack_from(f">{int.from_bytes(tag[8:12])}H", tag, 12)
    if len(points) < 2:
        return _parametric(0, [points[0] / 256 if points else 1])

    def interpolated(signal: float) -> float:
        place = signal * (len(points) - 1)
        low = min(int(place), len(points) - 2)
        return float(points[low] + (points[low + 1] - points[low]) * (place - low)) / 65535

    return interpolated


def _parametric(kind: int, numbers: list[float]) -> Curve:
    """The letters are those of the ICC specification."""
    g, a, b, c, d, e, f = numbers + [1.0, 1, 0, 0, 0, 0, 0][len(numbers) :]
    offset = c if kind == 2 else e
    return lambda x: exact.power(a * x + b, g) + offset if x >= d else c * x + f
