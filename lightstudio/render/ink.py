"""Colours as the optical densities that ink is drawn with. The kernels' side is in ink.h."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from lightstudio.core import exact
from lightstudio.core.vectors import Vector, scaled
from lightstudio.native import abi
from lightstudio.render.points.cloud import Cloud

FLOOR = 1 / (1 << abi.INK_STOPS)


@lru_cache(maxsize=64)
def density_of(colour: Vector) -> Vector:
    """From 0 for white to 1 for black, in each channel."""
    levels = (FLOOR + (1 - FLOOR) * exact.linear_to_srgb(min(part, 1)) for part in colour)
    red, green, blue = (max(-exact.log2(level) / abi.INK_STOPS, 0) for level in levels)
    return red, green, blue


def glow_as_ink(glow: Vector) -> Vector:
    """As strong, and of the same hue."""
    if (peak := max(glow)) <= 0:
        return glow
    return scaled(density_of(scaled(glow, 0.8 / peak)), 2 * peak)


def pigment_of(cloud: Cloud) -> Cloud:
    pigment = replace(cloud, planes=cloud.device.empty(cloud.planes.shape, np.float32))
    cloud.device.run("pigment", abi.PigmentArgs(source=cloud.native, pigment=pigment.native))
    return pigment
