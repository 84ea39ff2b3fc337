"""Maths functions built from + - * / and sqrt, because libm's results differ between CPUs."""

import math
from fractions import Fraction

LN2 = 0.6931471805599453
RADIAN = math.pi / 180  # in a degree
GOLDEN = 0.6180339887498949  # the golden ratio's fraction, for low-discrepancy sequences
_SINE_DIVISORS = tuple(float(n * (n + 1)) for n in range(22, 0, -2))
_EXP_DIVISORS = tuple(map(float, range(17, 0, -1)))


def sin_degrees(angle: float) -> float:
    folded = math.remainder(angle, 360.0)
    if folded > 90.0 or folded < -90.0:
        folded = math.copysign(180.0, folded) - folded
    x = folded * RADIAN
    series = 1.0
    for divisor in _SINE_DIVISORS:
        series = 1.0 - series * x * x / divisor
    return x * series


def cos_degrees(angle: float) -> float:
    return 1.0 if angle == 0 else sin_degrees(90 - angle)


def tan_degrees(angle: float) -> float:
    return sin_degrees(angle) / cos_degrees(angle)


def atan_degrees(slope: float) -> float:
    if abs(slope) > 1:
        return math.copysign(90.0, slope) - atan_degrees(1 / slope)
    for _ in range(2):  # each halves the angle, so that a short series is enough
        slope /= 1 + math.sqrt(1 + slope * slope)
    series = 0.0
    for n in range(23, 0, -2):
        series = 1 / n - series * slope * slope
    return 4 * slope * series * (180 / math.pi)


def exp2(power: float) -> float:
    if not power:
        return 1.0
    whole = math.floor(power)
    x = (power - whole) * LN2
    series = 1.0
    for divisor in _EXP_DIVISORS if x else ():
        series = 1.0 + series * x / divisor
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


def between(low: Fraction | int, high: Fraction | int) -> float:
    """The same as `float(high - low)`, but several times faster."""
    (a, b), (c, d) = low.as_integer_ratio(), high.as_integer_ratio()
    return (c * b - a * d) / (b * d)


def inverse_lerp(value: Fraction, low: Fraction | int, high: Fraction) -> float:
    """The same as `float((value - low) / (high - low))`, but several times faster."""
    (a, b), (c, d) = low.as_integer_ratio(), high.as_integer_ratio()
    n, m = value.as_integer_ratio()
    return (n * b - a * m) * d / ((c * b - a * d) * m)


def srgb_to_linear(encoded: float) -> float:
    return encoded / 12.92 if encoded <= 0.04045 else power((encoded + 0.055) / 1.055, 2.4)


def linear_to_srgb(light: float) -> float:
    return 12.92 * light if light <= 0.0031308 else 1.055 * power(light, 1 / 2.4) - 0.055
