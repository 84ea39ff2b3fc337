"""Composites any number of layers, one at a time, so that memory does not grow with them."""

import math
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import groupby

from lightstudio.core import exact
from lightstudio.core.vectors import Vector
from lightstudio.native import abi
from lightstudio.native.device import Buffer
from lightstudio.render.growing_buffer import GrowingBuffer
from lightstudio.render.planning import FramePlan, PlannedLayer
from lightstudio.render.pyramid import coarse_cells, lay_out
from lightstudio.render.pyramids import BLACK, Pyramids, backdrop_of
from lightstudio.render.viewport import Rect

INK_CUE_GAIN = 1.8  # ink has no glow to widen its silhouette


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
def _shadow_shares(
    side: float, widths: tuple[float, float], levels: int
) -> tuple[tuple[float, ...], int]:
    """Each level's share of a shadow, and the last level that has any. It spreads evenly over its
    octaves, which leaves it no outline. A level blurs with a variance of half its cell's area."""
    low, high = (exact.log2(math.sqrt(2) * side * one) for one in widths)

    def wider_than(level: int) -> float:
        share = min(max((high - level - 0.5) / (high - low), 0), 1)
        return 1 if level < 1 else share if level < levels - 2 else 0

    shares = tuple(wider_than(level - 1) - wider_than(level) for level in range(abi.MAX_LEVELS))
    return shares, max(level for level, share in enumerate(shares) if share)


class Compositor:
    """A composite lasts until it makes the next one."""

    def __init__(self, shots: Pyramids) -> None:
        self._shots, self._device, self._size = shots, shots.device, shots.size
        self._planes, self._partner, self._mask, self._blurred = (
            GrowingBuffer(self._device) for _ in range(4)
        )

    @cached_property
    def _scratch(self) -> Pyramids:
        return Pyramids(self._device, self._size, sums=self._shots.sums)

    def whole_frame(self, plan: FramePlan, background: Vector | None) -> Composite:
        """The shots and the layers take turns in the shots' pyramids."""
        target = self._composite(self._planes, Rect.of_frame(self._size))
        self._add(target, plan.behind, self._shots, background)
        if plan.shots:
            self._shots.draw(*plan.shots, background=background)
            self._lay(target, self._shots, background)
        self._add(target, plan.over, self._shots, background)
        self._clear_if_unwritten(target)
        return target

    def patch(self, rect: Rect, plan: FramePlan, background: Vector | None) -> Composite:
        """Of a frame whose shots are drawn already, and stay so."""
        target = self._composite(self._planes, rect)
        self._add(target, plan.behind, self._scratch, background)
        self._lay(target, self._shots, background)
        self._add(target, plan.over, self._scratch, background)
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

    def _add(
        self,
        target: Composite,
        layers: Iterable[PlannedLayer],
        pyramids: Pyramids,
        background: Vector | None,
    ) -> None:
        def draw(layer: PlannedLayer) -> None:
            pyramids.draw(*layer.drawings, background=background, viewport=layer.viewport)

        seen = (layer for layer in layers if layer.viewport.rect.meets(target.rect))
        for is_cue, run in groupby(seen, lambda layer: layer.viewport.is_cue):
            # Cues cast all their shadows first, so that one line does not dim another.
            for group in [list(run)] if is_cue else ([layer] for layer in run):
                shading = [layer for layer in reversed(group) if layer.shadow]
                for layer in shading:
                    draw(layer)
                    self._shade(target, pyramids, layer, background)
                for layer in group:
                    if layer is not group[0] or not layer.shadow:
                        draw(layer)
                    self._lay(target, pyramids, background)

    def _lay(self, target: Composite, pyramids: Pyramids, background: Vector | None) -> None:
        """Ink lies at the back. The other surfaces add up, so that a fade has no dip. Artwork
        covers its own points, and light shines over everything."""
        drawn = pyramids.drawn
        inks, rest = drawn[: pyramids.has_ink], drawn[pyramids.has_ink :]
        surfaces = [one for one in rest if one[1].style != "light" and not one[1].lies_over]
        covers = [[one] for one in rest if one[1].lies_over]
        lights = [[one] for one in rest if one[1].style == "light"]
        args = abi.OverArgs(pyramid=pyramids.pyramid, window=pyramids.viewport.window())
        args.backdrop, rect = backdrop_of(background), pyramids.viewport.rect
        for group in filter(None, [inks, surfaces, *covers, *lights]):
            args.depth_unit = group[0][1].depth_unit
            rebases = (target.has_surface or target.has_light) and not args.depth_unit
            args.partner, args.behind = None, target.planes if rebases else None
            for args.layer, _ in group[:-1]:
                partner = self._composite(self._partner, target.rect)
                args.target, args.replaces = partner.native, True
                self._device.run("over", args)
                args.partner = partner.planes
            if rect.union(target.rect) != rect:
                self._clear_if_unwritten(target)
            args.layer = group[-1][0]
            args.target, args.replaces = target.native, not target.is_written
            self._device.run("over", args)
            is_light = args.layer.style == abi.STYLE_LIGHT
            target.is_written = True
            target.has_light |= is_light
            target.has_surface |= not is_light

    def _shade(
        self, target: Composite, pyramids: Pyramids, layer: PlannedLayer, background: Vector | None
    ) -> None:
        pyramid, most = pyramids.pyramid, lay_out(self._size, self._size)
        silhouette = self._mask.cleared(1, pyramid.cells, most.cells)
        for drawn, _ in pyramids.drawn:
            args = abi.SilhouetteArgs(pyramid=pyramid, layer=drawn, mask=silhouette)
            self._device.run("silhouette", args)
        mask = abi.Layer(style=abi.STYLE_MASK, light=silhouette)
        mask.glow = self._blurred.cleared(1, coarse_cells(pyramid), coarse_cells(most))
        side, widths = pyramids.viewport.side, pyramids.viewport.shadow
        shares, mask.widest_bloom = _shadow_shares(side, widths, pyramid.levels)
        gain = INK_CUE_GAIN if layer.is_ink and pyramids.viewport.is_cue else 1
        mask.bloom = tuple(gain * share for share in shares)
        self._device.run("collapse", abi.Layers(pyramid=pyramid, layer=(mask,), count=1))
        self._clear_if_unwritten(target)
        shadow = abi.ShadowArgs(
            pyramid=pyramid, mask=mask, target=target.native, strength=layer.shadow
        )
        shadow.window, shadow.backdrop = pyramids.viewport.window(), backdrop_of(background)
        shadow.colour = (1, 1, 1) if layer.is_ink else BLACK
        self._device.run("shadow", shadow)
        target.has_surface = True
