"""Motion blur: a layer is drawn at several moments, as many as its motion needs."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from lightstudio.core.exact import RADIAN
from lightstudio.score.description import Layer

FEWEST_EXPOSURES, MOST_EXPOSURES = 2, 16
SPACING = 1.5 / 1080  # between two exposures of one point, in frame heights
PICTURE_DISTANCE = 2.6


def _change(old: tuple[float, ...] | None, new: tuple[float, ...] | None) -> float:
    return math.fsum(abs(a - b) for a, b in zip(old or (), new or (), strict=True))


def _motion(old: Layer, new: Layer) -> float:
    """About how far the faster points move, in frame heights."""
    a, b = old.camera, new.camera
    turns = [
        (c.pose.yaw + c.pose.turn + c.angle, c.pose.pitch, 2 * (c.pose.roll + c.roll), c.fov or 0)
        for c in (a, b)
    ]
    shifts = [
        (c.pose.closer, c.pose.sideways + c.pose.slide, c.pose.upwards + c.pose.lift, c.pose.zoom)
        for c in (a, b)
    ]
    moved = _change(a.position, b.position) + _change(a.target, b.target)
    if new.source.volumetric and b.position:
        # A capture has any scale, which its distance from the camera hints at.
        moved *= PICTURE_DISTANCE / max(_change(b.position, b.target or (0, 0, 0)), 1e-9)
    wandering = new.look.drift / 50 + new.look.turbulence / 20
    parts = [
        0.4 * RADIAN * _change(*turns),
        0.6 * _change(*shifts),
        0.6 * (moved + _change(a.up, b.up) + _change(a.facing, b.facing)),
        _change(a.framing.position, b.framing.position),
        _change(a.shift, b.shift),
        abs(a.framing.scale / b.framing.scale - 1),
        wandering * min(abs(new.time - old.time), 0.1),
    ]
    before, after = old.transition_state, new.transition_state
    if before and after and (flight := after.flight):
        reach = flight.reach + (0.5 if after.partner else 0)
        parts.append(abs(after.away - before.away) * reach / (1 - flight.spread))
    return math.fsum(parts)


def exposed(layer_at: Callable[[Fraction], Layer], opens: Fraction, closes: Fraction) -> Layer:
    """Moments count in frames."""
    layer = layer_at(closes)
    if opens >= closes:
        return layer
    wanted = math.ceil(_motion(layer_at(opens), layer) / SPACING)
    count = min(max(wanted, FEWEST_EXPOSURES), MOST_EXPOSURES)
    moments = (opens + (closes - opens) * Fraction(2 * k + 1, 2 * count) for k in range(count))
    return replace(layer, exposures=tuple(map(layer_at, moments)))
