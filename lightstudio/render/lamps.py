"""A layer's lamps and its ambient light, as the kernels' arguments."""

import math
from functools import lru_cache

from lightstudio.core.vectors import Size, Vector, add, scaled
from lightstudio.native import abi
from lightstudio.render.gaussians.view import view_of
from lightstudio.render.ink import density_of
from lightstudio.render.subject import Subject
from lightstudio.score.description import Lamp, Layer

LAMP_SHARE = 0.45  # of a lamp's colour, that typically reaches a capture's near side


def set_lamps(args: abi.DrawArgs, layer: Layer, subject: Subject, size: Size) -> None:
    # Lamps often move, and seldom change their colour.
    frame, given, places = subject.subject_frame, [], []
    for lamp in layer.lamps:
        if lamp.strength:
            given.append((lamp.color, lamp.strength))
            places.append(_in_capture(lamp, layer, subject, size) if frame else lamp.position)
    args.ambient, colours = _balanced(tuple(given), layer.look.style == "ink", frame is not None)
    args.lamp_count, lamps = len(places), args.lamps
    for index, place in enumerate(places):
        native = lamps[index]
        native.position, native.colour = place, colours[index]


def _in_capture(lamp: Lamp, layer: Layer, subject: Subject, size: Size) -> Vector:
    if lamp.placed and subject.subject_frame:
        return subject.subject_frame.point_from_capture(lamp.position)
    (x, y, z), view = lamp.position, view_of(layer.camera, subject, size)
    beside = add(add(scaled(view.right, x), view.down, -y), view.forward, view.reach - z)
    return add(view.position, beside)


@lru_cache(maxsize=16)
def _balanced(
    lamps: tuple[tuple[Vector, float], ...], is_ink: bool, is_capture: bool
) -> tuple[Vector, list[Vector]]:
    """The ambient light, and each lamp's. The first gives up what the lamps add, which keeps the
    brightness."""
    if is_ink:
        lamps = tuple((density_of(colour), strength) for colour, strength in lamps)
    totals = [math.fsum(colour[c] * strength for colour, strength in lamps) for c in range(3)]
    if is_capture:
        # It stays neutral on a capture, since all that the camera sees may be in shade.
        gain = red = green = blue = 1 / (1 + LAMP_SHARE * math.fsum(totals) / 3)
    else:
        # On a picture, this gives a warm lamp a cool shade.
        gain, (red, green, blue) = 1, (1 / (1 + total) for total in totals)
    return (red, green, blue), [scaled(colour, gain * strength) for colour, strength in lamps]
