"""Composites any number of layers, one at a time, so that memory does not grow with them."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from lightstudio.core import exact
from lightstudio.core.vectors import Size, Vector
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.render.drawing import Drawing
from lightstudio.render.growing_buffer import GrowingBuffer
from lightstudio.render.pyramid import lay_out
from lightstudio.render.pyramids import BLACK, Pyramids, backdrop_of
from lightstudio.render.viewport import SHADOW_DEVIATION, Rect, Viewport


class PlannedLayer(NamedTuple):
    viewport: Viewport
    drawings: Sequence[Drawing]
    shadow: float = 0


class Composite:
    """The layers so far, in a part of the frame."""

    def __init__(self, planes: Buffer, rect: Rect) -> None:
        self.planes, self.rect = planes, rect
        self.native = abi.Composite(planes=planes, rect=rect.native())
        self.is_written = self.has_surface = self.has_light = False


def disjoint(rects: Iterable[Rect]) -> list[Rect]:
    """Rectangles that hold all of these, and do not overlap."""
    found: list[Rect] = []
    for rect in rects:
        while other := next(filter(rect.meets, found), None):
            found.remove(other)
            rect = rect.union(other)
        found.append(rect)
    return found


@lru_cache(maxsize=16)
def _shadow_shares(side: float, levels: int) -> tuple[tuple[float, ...], int]:
    """Down to a level and back up again blurs with a variance of half its cell's area."""
    level = min(max(exact.log2(math.sqrt(2) * SHADOW_DEVIATION * side), 1), levels - 2)
    shares = tuple(max(1 - abs(one - level), 0) for one in range(abi.MAX_LEVELS))
    return shares, math.ceil(level)


class Compositor:
    def __init__(self, device: Device, size: Size) -> None:
        self._device, self._size = device, size
        self._colour, self._depth, self._partner, self._mask, self._blurred = (
            GrowingBuffer(device) for _ in range(5)
        )

    @cached_property
    def _scratch(self) -> Pyramids:
        return Pyramids(self._device, self._size)

    def compose(
        self,
        rect: Rect,
        behind: Iterable[PlannedLayer],
        shots: Pyramids | None,
        over: Iterable[PlannedLayer],
        background: Vector | None,
        is_depth: bool = False,
    ) -> Composite:
        """The shots are drawn already. A composite lasts until the next one of its kind."""
        target = self._composite(self._depth if is_depth else self._colour, rect)
        for layer in behind:
            self._add(target, layer, background)
        if shots:
            self._lay(target, shots, background)
        for layer in over:
            self._add(target, layer, background)
        self._clear_if_unwritten(target)
        return target

    def _composite(self, memory: GrowingBuffer, rect: Rect) -> Composite:
        cells, most = (one.native() for one in (rect, Rect.of_frame(self._size)))
        planes = memory.take(
            abi.COMPOSITE_PLANES, cells.width * cells.height, most.width * most.height
        )
        return Composite(planes, rect)

    def _clear_if_unwritten(self, target: Composite) -> None:
        if not target.is_written:
            count = abi.COMPOSITE_PLANES * target.native.rect.width * target.native.rect.height
            self._device.run("clear", abi.ClearArgs(values=target.planes, count=count))
            target.is_written = True

    def _add(self, target: Composite, layer: PlannedLayer, background: Vector | None) -> None:
        if layer.viewport.rect.meets(target.rect):
            pyramids = self._scratch
            pyramids.draw(*layer.drawings, background=background, viewport=layer.viewport)
            if layer.shadow:
                self._shade(target, pyramids, layer.shadow, background)
            self._lay(target, pyramids, background)

    def _lay(self, target: Composite, pyramids: Pyramids, background: Vector | None) -> None:
        """Ink lies at the back. The other surfaces add up, so that a fade has no dip, and light
        shines over them."""
        drawn = list(zip(pyramids.drawn, pyramids.depth_units, strict=True))
        inks, rest = drawn[: pyramids.has_ink], drawn[pyramids.has_ink :]
        surfaces = [one for one in rest if one[0].style != abi.STYLE_LIGHT]
        lights = [[one] for one in rest if one[0].style == abi.STYLE_LIGHT]
        args = abi.OverArgs(pyramid=pyramids.pyramid, window=pyramids.viewport.window())
        args.backdrop, rect = backdrop_of(background), pyramids.viewport.rect
        for group in filter(None, [inks, surfaces, *lights]):
            rebases = (target.has_surface or target.has_light) and not group[0][1]
            args.partner, args.behind = None, target.planes if rebases else None
            for args.layer, args.depth_unit in group[:-1]:
                partner = self._composite(self._partner, target.rect)
                args.target, args.replaces = partner.native, True
                self._device.run("over", args)
                args.partner = partner.planes
            if rect.union(target.rect) != rect:
                self._clear_if_unwritten(target)
            args.layer, args.depth_unit = group[-1]
            args.target, args.replaces = target.native, not target.is_written
            self._device.run("over", args)
            is_light = args.layer.style == abi.STYLE_LIGHT
            target.is_written = True
            target.has_light |= is_light
            target.has_surface |= not is_light

    def _shade(
        self, target: Composite, pyramids: Pyramids, strength: float, background: Vector | None
    ) -> None:
        pyramid, most = pyramids.pyramid, lay_out(self._size, self._size).cells
        silhouette = self._mask.cleared(1, pyramid.cells, most)
        for layer in pyramids.drawn:
            args = abi.SilhouetteArgs(pyramid=pyramid, layer=layer, mask=silhouette)
            self._device.run("silhouette", args)
        mask = abi.Layer(style=abi.STYLE_MASK, light=silhouette)
        mask.glow = self._blurred.cleared(1, pyramid.cells, most)
        mask.bloom, mask.widest_bloom = _shadow_shares(pyramids.viewport.side, pyramid.levels)
        self._device.run("collapse", abi.Layers(pyramid=pyramid, layer=(mask,), count=1))
        self._clear_if_unwritten(target)
        shadow = abi.ShadowArgs(pyramid=pyramid, mask=mask, target=target.native, strength=strength)
        shadow.window, shadow.backdrop = pyramids.viewport.window(), backdrop_of(background)
        # Ink is dark, so what sets it off is pale.
        shadow.colour = (1, 1, 1) if pyramids.has_ink else BLACK
        self._device.run("shadow", shadow)
        target.has_surface = True
