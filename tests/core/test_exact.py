import math
from fractions import Fraction
from random import Random

import numpy as np
import pytest

from lightstudio.core import exact
from lightstudio.score.animated import Track
from lightstudio.score.easing import hold, linear


def test_our_functions_match_the_maths_library():
    for x in np.random.default_rng(0).uniform(-720, 720, 500).tolist():
        assert exact.sin_degrees(x) == pytest.approx(math.sin(math.radians(x)), abs=1e-14)
        assert exact.cos_degrees(x) == pytest.approx(math.cos(math.radians(x)), abs=1e-14)
        assert exact.tan_degrees(x / 9) == pytest.approx(math.tan(math.radians(x / 9)), rel=1e-13)
        assert exact.exp2(x / 20) == pytest.approx(2 ** (x / 20), rel=1e-14)
        assert exact.log2(abs(x)) == pytest.approx(math.log2(abs(x)), abs=1e-14)
        assert exact.power(abs(x), 2.4) == pytest.approx(abs(x) ** 2.4, rel=1e-13)


def test_the_arctangent_holds_for_every_slope():
    for slope in [n / 50 for n in range(-200, 200)] + [1e-300, -1e300, math.inf]:
        expected = math.degrees(math.atan(slope))
        assert exact.atan_degrees(slope) == pytest.approx(expected, rel=1e-14, abs=0)


def test_resting_values_are_exact():
    assert (exact.sin_degrees(0), exact.cos_degrees(0), exact.cos_degrees(90)) == (0, 1, 0)
    assert (exact.exp2(0), exact.exp2(-3), exact.log2(8), exact.power(0, 2)) == (1, 0.125, 3, 0)
    assert (exact.srgb_to_linear(0), exact.srgb_to_linear(1)) == (0, 1)


def test_the_quick_ratios_are_those_of_fractions():
    random = Random(1)
    for _ in range(500):
        value, low, high = (
            Fraction(random.randrange(-(10**20), 10**20), random.randrange(1, 10**18))
            for _ in range(3)
        )
        assert exact.between(low, high) == float(high - low)
        (start, end), time = sorted((low, high)), low + (high - low) * (value % 1)
        track = Track((start, end), (0.0, 1.0), (linear, linear))
        assert track.at(time) == float((time - start) / (end - start))


def test_a_track_tells_times_apart_that_round_to_one_float():
    cut, least = Fraction(1, 3), Fraction(1, 10**30)
    track = Track((Fraction(0), cut, 2 * cut), ("a", "b", "c"), (hold, hold, hold))
    assert [track.at(time).old for time in (cut - least, cut, cut + least)] == ["a", "b", "b"]
