"""Functions built from + - * / alone. The maths library's own change with the CPU's features."""

import math

LN2 = 0.6931471805599453


def sin_degrees(angle: float) -> float:
    folded = math.remainder(angle, 360.0)
    if abs(folded) > 90:
        folded = math.copysign(180.0, folded) - folded
    x = folded * (math.pi / 180)
    series = 1.0
    for n in range(22, 0, -2):
        series = 1 - series * x * x / (n * (n + 1))
    return x * series


def cos_degrees(angle: float) -> float:
    return 1.0 if angle == 0 else sin_degrees(90 - angle)


def tan_degrees(angle: float) -> float:
    return sin_degrees(angle) / cos_degrees(angle)


def exp2(power: float) -> float:
    whole = math.floor(power)
    x = (power - whole) * LN2
    series = 1.0
    for n in range(17, 0, -1):
        series = 1 + series * x / n
    return math.ldexp(series, whole)


def log2(value: float) -> float:
    mantissa, exponent = math.frexp(value)
    t = (2 * mantissa - 1) / (2 * mantissa + 1)
    series = 0.0
    for n in range(33, 0, -2):
        series = 1 / n + series * t * t
    return exponent - 1 + 2 * t * series / LN2


def power(base: float, exponent: float) -> float:
    return exp2(exponent * log2(base)) if base > 0 else 0.0


def srgb_to_linear(encoded: float) -> float:
    return encoded / 12.92 if encoded <= 0.04045 else power((encoded + 0.055) / 1.055, 2.4)
