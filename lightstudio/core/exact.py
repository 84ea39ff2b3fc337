"""Maths functions built from + - * / and sqrt, because libm's results differ between CPUs."""

import math
from fractions import Fraction

LN2 = 0.6931471805599453
RADIAN = math.pi / 180  # in a degree
GOLDEN = 0.6180339887498949  # the golden ratio's fraction, for low-discrepancy sequences


def sin_degrees(angle: float) -> float:
    folded = math.remainder(angle, 360.0)
    if folded > 90.0 or folded < -90.0:
        folded = math.copysign(180.0, folded) - folded
    x = folded * RADIAN
    # Taylor's series. It is written out, as is the next, since every frame needs many.
    series = 1.0 - (1.0 - (1.0 - x * x / 506.0) * x * x / 420.0) * x * x / 342.0
    series = 1.0 - (1.0 - (1.0 - series * x * x / 272.0) * x * x / 210.0) * x * x / 156.0
    series = 1.0 - (1.0 - (1.0 - series * x * x / 110.0) * x * x / 72.0) * x * x / 42.0
    return x * (1.0 - (1.0 - series * x * x / 20.0) * x * x / 6.0)


def cos_degrees(angle: float) -> float:
    return 1.0 if not angle else sin_degrees(90.0 - angle)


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
    series = 1.0 + (1.0 + (1.0 + (1.0 + x / 17.0) * x / 16.0) * x / 15.0) * x / 14.0
    series = 1.0 + series * x / 13.0
    series = 1.0 + (1.0 + (1.0 + (1.0 + series * x / 12.0) * x / 11.0) * x / 10.0) * x / 9.0
    series = 1.0 + (1.0 + (1.0 + (1.0 + series * x / 8.0) * x / 7.0) * x / 6.0) * x / 5.0
    series = 1.0 + (1.0 + (1.0 + (1.0 + series * x / 4.0) * x / 3.0) * x / 2.0) * x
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


def srgb_to_linear(encoded: float) -> float:
    return encoded / 12.92 if encoded <= 0.04045 else power((encoded + 0.055) / 1.055, 2.4)


def linear_to_srgb(light: float) -> float:
    return 12.92 * light if light <= 0.0031308 else 1.055 * power(light, 1 / 2.4) - 0.055
