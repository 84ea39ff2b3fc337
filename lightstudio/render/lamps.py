"""A layer's lamps and its ambient light, as the kernels' arguments."""

import math

from lightstudio.core.vectors import Size, Vector, add, scaled
from lightstudio.native import abi
from lightstudio.render.gaussians.view import view_of
from lightstudio.render.ink import density_of
from lightstudio.render.subject import Subject
from lightstudio.score.description import Lamp, Layer

LAMP_SHARE = 0.45  # of a lamp's colour, that typically reaches a capture's near side

LampLights = tuple[tuple[Vector, float], ...]  # the colour and the strength of each that is on


def lamps_of(layer: Layer, subject: Subject, size: Size) -> tuple[LampLights, list[Vector]]:
    """Their light, which seldom changes, and their places, which often do."""
    frame, lights, places = subject.subject_frame, [], []
    for lamp in layer.lamps:
        if lamp.strength:
            lights.append((lamp.color, lamp.strength))
            places.append(_in_capture(lamp, layer, subject, size) if frame else lamp.position)
    return tuple(lights), places


def _in_capture(lamp: Lamp, layer: Layer, subject: Subject, size: Size) -> Vector:
    if lamp.placed and subject.subject_frame:
        return subject.subject_frame.point_from_capture(lamp.position)
    (x, y, z), view = lamp.position, view_of(layer.camera, subject, size)
    beside = add(add(scaled(view.right, x), view.down, -y), view.forward, view.reach - z)
    return add(view.position, beside)


def set_lights(args: abi.DrawArgs, lamps: LampLights, is_ink: bool, is_capture: bool) -> None:
    """The ambient light gives up what the lamps add, which keeps the brightness."""
    if is_ink:
        lamps = tuple((density_of(colour), strength) for colour, strength in lamps)
    totals = [math.fsum(colour[c] * strength for colour, strength in lamps) for c in range(3)]
    if is_capture:
        # It stays neutral on a capture, since all that the camera sees may be in shade.
        gain = red = green = blue = 1 / (1 + LAMP_SHARE * math.fsum(totals) / 3)
    else:
        # On a picture, this gives a warm lamp a cool shade.
        gain, (red, green, blue) = 1, (1 / (1 + total) for total in totals)
    args.ambient, args.lamp_count = (red, green, blue), len(lamps)
    for index, (colour, strength) in enumerate(lamps):
        args.lamps[index].colour = scaled(colour, gain * strength)
