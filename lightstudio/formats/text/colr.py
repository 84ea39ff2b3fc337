"""Paints a glyph of a COLR font, version 0 or 1.

HarfBuzz walks the glyph's paints. The pixels are ours, since its own differ between versions.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import uharfbuzz as hb

from lightstudio.formats.text import gradients
from lightstudio.formats.text.blend_modes import composite
from lightstudio.formats.text.fill import fill_edges
from lightstudio.formats.text.gradients import ColourLine, Floats
from lightstudio.formats.text.outline import GRID, Outline
from lightstudio.formats.text.union import Placed, boundary

_STEPS = 1 << 14  # of a font's fractions. Rounding to them drops what HarfBuzz's sines may vary in
_SUBPIXELS = 256
_FARTHEST = 1 << 30  # subpixels
_GRADIENTS = {
    "linear_gradient": gradients.linear,
    "radial_gradient": gradients.radial,
    "sweep_gradient": gradients.sweep,
}
_PAINTS = (
    *(f"{end}_{name}" for end in ("push", "pop") for name in ("transform", "group")),
    *("push_clip_glyph", "push_clip_rectangle", "pop_clip", "color", *_GRADIENTS),
)


class Affine(NamedTuple):
    xx: float
    yx: float
    xy: float
    yy: float
    dx: float
    dy: float

    def of(self, x: Any, y: Any) -> tuple[Any, Any]:
        return self.xx * x + self.xy * y + self.dx, self.yx * x + self.yy * y + self.dy

    def after(self, first: "Affine") -> "Affine":
        turn = self._replace(dx=0, dy=0)
        return Affine(*turn.of(*first[:2]), *turn.of(*first[2:4]), *self.of(*first[4:]))

    def undo(self, x: Any, y: Any) -> tuple[Floats, Floats]:
        x, y, area = x - self.dx, y - self.dy, self.xx * self.yy - self.xy * self.yx or 1e-9
        return (self.yy * x - self.xy * y) / area, (self.xx * y - self.yx * x) / area


def _premultiplied(colour: hb.Color) -> tuple[float, ...]:
    return tuple(level * colour.alpha / 255 / 255 for level in (*colour[:3], 255))


def _kept(value: Any) -> Any:
    """A callback's argument as plain values. A colour line lasts only as long as the call."""
    if isinstance(value, hb.ColorLine):
        stops = [(_kept(stop.offset), _premultiplied(stop.color)) for stop in value.color_stops]
        return ColourLine(sorted(stops, key=lambda stop: stop[0]), int(value.extend))
    return float(np.rint(np.nan_to_num(value) * _STEPS)) / _STEPS if type(value) is float else value


def _paints(font: hb.Font, number: int, foreground: hb.Color) -> list[tuple[str, list[Any]]]:
    """They are only noted here, because HarfBuzz would swallow an exception in a callback."""
    paints: list[tuple[str, list[Any]]] = []

    def noting(name: str) -> Callable[..., None]:
        return lambda *values: paints.append((name, list(map(_kept, values[:-1]))))

    callbacks = hb.PaintFuncs()
    for name in _PAINTS:
        getattr(callbacks, f"set_{name}_func")(noting(name))
    font.paint_glyph(number, callbacks, None, 0, foreground)
    return paints


def _coverage(ends: Floats, transform: Affine, size: tuple[int, int]) -> Floats:
    """`ends` has an edge's x0, y0, x1 and y1 in each row."""
    x, y = (
        np.rint(np.clip(along * _SUBPIXELS, -_FARTHEST, _FARTHEST)).astype(np.int64)
        for along in transform.of(ends[:, 0::2], ends[:, 1::2])
    )
    box = int(x.min()), int(y.min()), int(x.max()), int(y.max())
    outline = Outline(np.stack([x[:, 0], y[:, 0], x[:, 1], y[:, 1]], 1), box)
    shares = np.zeros(size[::-1])
    if found := fill_edges(boundary([Placed(outline, 0, 0)]), GRID / _SUBPIXELS, 0, 0, size):
        shares[found.region] = found.alpha / 255
    return shares


def paint(
    font: hb.Font,
    number: int,
    outline_of: Callable[[int], Outline | None],
    to_pixels: Affine,
    size: tuple[int, int],
    foreground: hb.Color,
) -> Floats:
    """Premultiplied sRGB and alpha, from 0 to 1. `to_pixels` is from the font's own units."""
    transforms, clips, groups = [to_pixels], [np.ones(size[::-1])], [np.zeros((*size[::-1], 4))]
    to_units = np.array([1, -1, 1, -1]) * (font.face.upem / GRID)
    for name, values in _paints(font, number, foreground):
        match name:
            case "push_transform":
                transforms.append(transforms[-1].after(Affine(*values)))
            case "pop_transform":
                transforms.pop()
            case "push_clip_glyph":
                outline = outline_of(values[0])
                shares = _coverage(outline.edges * to_units, transforms[-1], size) if outline else 0
                clips.append(clips[-1] * shares)
            case "push_clip_rectangle":
                corners = np.array(values)[[[0, 1], [2, 1], [2, 3], [0, 3]]]
                ends = np.hstack([corners, np.roll(corners, 1, axis=0)])
                clips.append(clips[-1] * _coverage(ends, transforms[-1], size))
            case "pop_clip":
                clips.pop()
            case "push_group":
                groups.append(np.zeros_like(groups[0]))
            case "pop_group":
                source = groups.pop()
                groups[-1] = composite(source, groups[-1], hb.PaintCompositeMode(values[0]).name)
            case _:
                rows, columns = inside = np.nonzero(clips[-1])
                if name in _GRADIENTS:
                    places = transforms[-1].undo(columns + 0.5, rows + 0.5)
                    colours = values[0].at(_GRADIENTS[name](*places, *values[1:]))
                else:
                    colours = np.array(_premultiplied(values[0]))
                source = colours * clips[-1][inside][:, None]
                groups[-1][inside] = composite(source, groups[-1][inside])
    return groups[0]
