"""A frame's buffers on a device, and the stages that fill them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.media.points import nearest_levels
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.render.pyramid import bloom_shares, lay_out
from lightstudio.render.stock import Stencil
from lightstudio.scene.drawing import Drawing
from lightstudio.score.description import Style
from lightstudio.score.units import Size, Vector


class Flat(NamedTuple):
    rgba: Buffer  # premultiplied, before tone and background
    style: Style


def packed_shape(packing: abi.Packing, size: Size) -> tuple[int, ...]:
    width, height = size
    return {
        abi.Packing.RGB: (height, width, 3),
        abi.Packing.RGBA: (height, width, 4),
        abi.Packing.YUV420: (height * 3 // 2, width),
    }[packing]


class Canvas:
    """Use it as: `draw` or not, `collapse`, then `finish` and `read`. That leaves the sums zero."""

    def __init__(self, device: Device, size: Size, style: Style) -> None:
        self.device, self.size, self.style = device, size, style
        self.pyramid = lay_out(size, style)
        width, height = size
        cells, channels = self.pyramid.cells, abi.CHANNELS[style]
        self.sums = device.zeros((cells, channels), np.uint64)
        self._light = device.empty((channels, cells), np.float32)
        self._glow = device.zeros((channels, cells), np.float32)
        self._padded = height, width + width % 2
        self._pixels = device.empty(self._padded, np.uint32)
        self._flat: Buffer | None = None
        self._packed: dict[abi.Packing, Buffer] = {}

    def draw(self, drawing: Drawing) -> None:
        for stage, args in drawing.calls:
            args.pyramid, args.sums = self.pyramid, self.sums.address
            self.device.run(stage, args)

    def collapse(self, drawing: Drawing | None) -> abi.Layer:
        keep, bloom = bloom_shares(self.size, drawing.bloom if drawing else 0)
        buffers = self.sums.address, self._light.address, self._glow.address
        self.device.run("collapse", abi.CollapseArgs(self.pyramid, *buffers, keep, bloom))
        layer = abi.Layer(self.pyramid, self._light.address, keep[0])
        if drawing:
            layer.gain, layer.exposure, layer.tint = drawing.gain, drawing.exposure, drawing.tint
            layer.opacity, layer.vignette = drawing.opacity, drawing.vignette
        return layer

    def flatten(self, layer: abi.Layer) -> Flat:
        """Keeps the layer, until the next call, while the canvas draws another."""
        self._flat = self._flat or self.device.empty((*self._padded, 4), np.float32)
        self.device.run("flatten", abi.FlattenArgs(layer, self._flat.address))
        return Flat(self._flat, self.style)

    def linear(self, layer: abi.Layer) -> NDArray[np.float32]:
        return self.device.download(self.flatten(layer).rgba)[:, : self.size[0]]

    def finish(
        self, layer: abi.Layer, background: Vector | None, under: Flat | None = None
    ) -> None:
        """With no background, the pixels are finished on black and keep their alpha."""
        args = abi.FinishArgs(layer, pixels=self._pixels.address)
        args.background, args.transparent = background or (0, 0, 0), background is None
        if under:
            args.under, args.under_style = under.rgba.address, abi.STYLES[under.style]
        self.device.run("finish", args)

    def paint(self, stencil: Stencil, colour: Vector, opacity: float) -> None:
        red, green, blue = nearest_levels(colour).tolist()
        buffers = self._pixels.address, stencil.coverage.address
        ink = red | green << 8 | blue << 16, round(opacity * abi.FULL_OPACITY)
        self.device.run("title", abi.TitleArgs(*buffers, self._padded[1], *stencil.rectangle, *ink))

    def read(self, packing: abi.Packing) -> NDArray[np.uint8]:
        if packing is abi.Packing.YUV420 and (self.size[0] % 2 or self.size[1] % 2):
            raise ValueError("YUV 4:2:0 needs even sides")
        if packing not in self._packed:
            self._packed[packing] = self.device.empty(packed_shape(packing, self.size), np.uint8)
        packed = self._packed[packing]
        self.device.run(
            "pack", abi.PackArgs(self._pixels.address, packed.address, *self.size, packing)
        )
        return self.device.download(packed)
