"""A frame's buffers on a device, and the stages that fill them."""

import numpy as np
from numpy.typing import NDArray

from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.render.pyramid import bloom_shares, lay_out
from lightstudio.scene.drawing import Drawing
from lightstudio.score.description import Style
from lightstudio.score.units import Size, Vector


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
        self._packed = {
            abi.Packing.RGB: device.empty((height, width, 3), np.uint8),
            abi.Packing.YUV420: device.empty((height * 3 // 2, width), np.uint8),
        }

    def draw(self, drawing: Drawing) -> None:
        args = abi.DrawArgs.from_buffer_copy(drawing.args)
        args.pyramid, args.sums = self.pyramid, self.sums.address
        self.device.run("splat", args)
        if drawing.stars:
            args.cloud = drawing.stars
            self.device.run("discs", args)

    def collapse(self, drawing: Drawing | None) -> abi.Layer:
        keep, bloom = bloom_shares(self.size, drawing.bloom if drawing else 0)
        buffers = self.sums.address, self._light.address, self._glow.address
        self.device.run("collapse", abi.CollapseArgs(self.pyramid, *buffers, keep, bloom))
        scales = (drawing.gain, drawing.exposure) if drawing else (0, 0)
        return abi.Layer(self.pyramid, self._light.address, keep[0], *scales)

    def linear(self, layer: abi.Layer) -> NDArray[np.float32]:
        """The layer as premultiplied RGBA, before tone and background."""
        rgba = self.device.empty((*self._padded, 4), np.float32)
        self.device.run("flatten", abi.FlattenArgs(layer, rgba.address))
        return self.device.download(rgba)[:, : self.size[0]]

    def finish(self, layer: abi.Layer, background: Vector) -> None:
        self.device.run("finish", abi.FinishArgs(layer, background, self._pixels.address))

    def read(self, packing: abi.Packing) -> NDArray[np.uint8]:
        if packing is abi.Packing.YUV420 and (self.size[0] % 2 or self.size[1] % 2):
            raise ValueError("YUV 4:2:0 needs even sides")
        packed = self._packed[packing]
        self.device.run(
            "pack", abi.PackArgs(self._pixels.address, packed.address, *self.size, packing)
        )
        return self.device.download(packed)
