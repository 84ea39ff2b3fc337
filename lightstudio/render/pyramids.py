"""The pyramids that a shot, a transition or a layer is drawn into."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact
from lightstudio.core.vectors import Size, Vector
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.render.drawing import Draw, Drawing, GaussianDraw, LayerStyle
from lightstudio.render.gaussians.rasteriser import rasterise
from lightstudio.render.growing_buffer import GrowingBuffer
from lightstudio.render.pyramid import bloom_shares, coarse_cells, lay_out
from lightstudio.render.viewport import Viewport, whole_frame

BLACK = 0, 0, 0
# Ink is splatted as light is, and then becomes a raster.
STYLES = {
    "light": abi.STYLE_LIGHT,
    "ink": abi.STYLE_LIGHT,
    "photo": abi.STYLE_PHOTO,
    "raster": abi.STYLE_RASTER,
}


@lru_cache(maxsize=2)
def backdrop_of(background: Vector | None) -> abi.Backdrop:
    srgb = tuple(map(exact.linear_to_srgb, background or BLACK))
    return abi.Backdrop(srgb=srgb, transparent=background is None)


def _channels(style: LayerStyle) -> int:
    return abi.LIGHT_CHANNELS if style == "light" else abi.PHOTO_CHANNELS


class _Slot:
    """One pyramid's memory. It fills in `layer`."""

    def __init__(self, device: Device, layer: abi.Layer, frame: Size) -> None:
        self.layer, self._frame = layer, lay_out(frame, frame)
        self._light, self._glow = GrowingBuffer(device), GrowingBuffer(device)
        self._layout: tuple[abi.Pyramid, LayerStyle] | None = None
        self._bloom: tuple[float, float] | None = None
        self._tint: Vector | None = None

    def prepare(self, pyramid: abi.Pyramid, drawing: Drawing, side: float) -> None:
        layer, style = self.layer, drawing.style
        layer.style = STYLES[style]
        if self._layout != (pyramid, style):
            # Let go of the buffers first, so that old and new are never held at once.
            self._layout, self.target = None, abi.Target()
            layer.light = layer.glow = None
            channels = _channels(style)
            layer.light = light = self._light.take(channels, pyramid.cells, self._frame.cells)
            if layer.style == abi.STYLE_LIGHT:
                cells, most = coarse_cells(pyramid), coarse_cells(self._frame)
                layer.glow = self._glow.cleared(abi.LIGHT_CHANNELS, cells, most)
            self.target = abi.Target(pyramid=pyramid, style=layer.style, light=light)
            self._layout = pyramid, style
        if self._bloom != (side, drawing.bloom):
            layer.keep, layer.bloom, layer.widest_bloom = bloom_shares(side, drawing.bloom)
            self._bloom = side, drawing.bloom
        layer.is_collapsed = not drawing.draws
        layer.gain, layer.exposure = drawing.gain, drawing.exposure
        layer.opacity, layer.vignette = drawing.opacity, drawing.vignette
        if drawing.tint is not self._tint:  # an array is slow to set
            layer.tint = self._tint = drawing.tint


class Pyramids:
    """`draw` overwrites all that it uses, so an interrupted frame cannot affect the next."""

    def __init__(
        self,
        device: Device,
        size: Size,
        first: abi.Layers | None = None,
        sums: GrowingBuffer | None = None,
    ) -> None:
        """`first` is where the first two layers are described. `sums` is memory to share."""
        self.device, self.size = device, size
        self.viewport = self._whole = whole_frame(size)
        self._drawings: tuple[Drawing, ...] = ()
        self._pairs = [first or abi.Layers(), abi.Layers()]
        self._slots = [_Slot(device, pair.layer[i], size) for pair in self._pairs for i in (0, 1)]
        self.sums = sums or GrowingBuffer(device, np.uint64)
        self._probes, self._defocus = GrowingBuffer(device, np.uint32), GrowingBuffer(device)
        self._lay_out(lay_out(size, size))

    def _lay_out(self, pyramid: abi.Pyramid) -> None:
        self.pyramid = self._pairs[0].pyramid = self._pairs[1].pyramid = pyramid

    def draw(
        self,
        *drawings: Drawing,
        background: Vector | None = BLACK,
        viewport: Viewport | None = None,
    ) -> None:
        """Takes up to four: the points and the artwork of two shots."""
        if (viewport := viewport or self._whole) is not self.viewport:
            self.viewport = viewport
            self._lay_out(lay_out(viewport.rect.size, self.size))
        self._drawings = drawings = drawings or (Drawing("light", (abi.DrawArgs(),)),)
        if (count := len(drawings)) > 1 and "ink" in [one.style for one in drawings]:
            self._drawings = drawings = tuple(sorted(drawings, key=lambda one: one.style != "ink"))
        for index in range(count - 1, -1, -1):
            drawing, slot = drawings[index], self._slots[index]
            slot.prepare(self.pyramid, drawing, viewport.side)
            if drawing.style == "raster":
                self._rasterise(drawing, slot.target, backdrop_of(background))
            elif drawing.warps:
                self._warp(drawing, slot.target)
            else:
                self._splat(drawing, slot.target, side_stream=index % 2 == 1)
            if index % 2 == 0:
                pair = self._pairs[index // 2]
                pair.count = 1 if index == count - 1 else 2
                self.device.run("collapse", pair)
        if drawings[0].style == "ink":
            self._absorb(1 + (count > 1 and drawings[1].style == "ink"), backdrop_of(background))

    @property
    def has_ink(self) -> bool:
        """It is then the first of `drawn`, and lies behind the rest."""
        return self._drawings[0].style == "ink"

    @property
    def drawn(self) -> list[tuple[abi.Layer, Drawing]]:
        """Each light, photo or raster. Two inks have become one."""
        every = enumerate(zip(self._slots, self._drawings, strict=False))
        return [
            (slot.layer, one) for index, (slot, one) in every if not index or one.style != "ink"
        ]

    def _absorb(self, inks: int, backdrop: abi.Backdrop) -> None:
        args = abi.AbsorbArgs(layers=self._pairs[0], backdrop=backdrop)
        args.layers.count = inks
        args.layers.layer[0].opacity = 1  # it applies to the raster
        self.device.run("absorb", args)
        self._slots[0].layer.style, self._pairs[0].count = abi.STYLE_RASTER, 1

    def _rasterise(self, drawing: Drawing, target: abi.Target, backdrop: abi.Backdrop) -> None:
        for index, draw in enumerate(drawing.draws):
            last = draw.blend if isinstance(draw, GaussianDraw) else draw
            assert not isinstance(last, abi.DrawArgs)
            last.target, last.backdrop = target, backdrop
            last.target.accumulate = index > 0
            if isinstance(draw, GaussianDraw):
                draw.project.draw.target = target
                rasterise(self.device, *draw)
            else:
                self.device.run("artwork", draw)

    def _warp(self, drawing: Drawing, target: abi.Target) -> None:
        """Any points come first, since a splat overwrites what is there."""
        warps, probed = drawing.warps, None

        def probe(args: abi.WarpArgs) -> abi.WarpArgs:
            grid, most = args.draw.probes, math.prod(side // 2 + 2 for side in self.size)
            grid.probes = self._probes.take(abi.PROBE_WORDS, grid.columns * grid.rows, most)
            self.device.run("probe", args)
            return args

        if drawing.draws:
            probed = probe(warps[len(warps) // 2])
            for draw in drawing.draws:
                assert isinstance(draw, abi.DrawArgs)
                draw.probes = probed.draw.probes
            self._splat(drawing, target, side_stream=False)
        for index, args in enumerate(warps):
            if args is not probed:
                probed = probe(args)
            args.draw.target = target
            args.draw.target.accumulate = bool(index or drawing.draws)
            if args.draw.camera.aperture:
                most = lay_out(self.size, self.size).cells
                args.defocus = self._defocus.take(abi.DEFOCUS_WORDS, self.pyramid.cells, most)
            self.device.run("warp", args)

    def _splat(self, drawing: Drawing, target: abi.Target, side_stream: bool) -> None:
        *earlier, last = drawing.draws
        assert isinstance(last, abi.DrawArgs)
        sums = self.sum(drawing.style, earlier) if earlier else None
        last.target = target
        if sums:
            last.target.accumulate, last.target.sums = True, sums
        elif side_stream:
            # Two layers can be drawn side by side, unless they need the one buffer of sums.
            last.target.side_stream = True
        self.device.run("splat", last)

    def sum(self, style: LayerStyle, draws: Sequence[Draw]) -> Buffer:
        """The exact sums of some draws, with one row for each channel of the style."""
        channels = abi.PHOTO_CHANNELS if style == "photo" else abi.LIGHT_CHANNELS
        sums = self.sums.take(channels, self.pyramid.cells, lay_out(self.size, self.size).cells)
        for index, args in enumerate(draws):
            assert isinstance(args, abi.DrawArgs)
            args.target = abi.Target(
                pyramid=self.pyramid, style=STYLES[style], accumulate=index > 0, sums=sums
            )
            self.device.run("splat", args)
        return sums

    def linear(self) -> NDArray[np.float32]:
        """The first layer as premultiplied RGBA, before tone and background."""
        window = self.viewport.window()
        planes = self.device.empty(
            (abi.COMPOSITE_PLANES, window.rect.height, window.rect.width), np.float32
        )
        args = abi.OverArgs(
            pyramid=self.pyramid, layer=self._slots[0].layer, window=window, replaces=True
        )
        args.target = abi.Composite(planes=planes, rect=window.rect)
        self.device.run("over", args)
        values = self.device.download(planes)[..., : self.viewport.rect.size[0]]
        values[: abi.ALPHA] += values[abi.LIGHT :]
        return np.ascontiguousarray(np.moveaxis(values[: abi.LIGHT], 0, 2))
