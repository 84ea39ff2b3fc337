"""Colours as pages write them."""

from lightstudio.media.points import nearest_levels
from lightstudio.score.units import Vector


def css_colour(light: Vector) -> str:
    return f"#{nearest_levels(light).tobytes().hex()}"
