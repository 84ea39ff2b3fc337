"""A frame's pixels on a device, and the stages that fill them from a shot or a transition."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lightstudio.core.vectors import Size, Vector
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device, Download
from lightstudio.render.drawing import Drawing
from lightstudio.render.packings import packed_shape
from lightstudio.render.pyramids import BLACK, Pyramids
from lightstudio.render.viewport import Rect


class Canvas(Pyramids):
    """Use it as: `draw`, `finish`, then `read`. These fused stages take the frames for which
    `can_finish` holds, and `Compositor` takes the rest."""

    def __init__(self, device: Device, size: Size) -> None:
        width, height = size
        self._padded = height, width + width % 2
        self.pixels, self.stride = device.empty(self._padded, np.uint32), self._padded[1]
        self._finish = abi.FinishArgs(pixels=self.pixels)
        self._layers = self._finish.layers
        super().__init__(device, size, self._layers)
        self._pack_image, self._pack = abi.PackImageArgs(), abi.PackRectArgs()
        for pack in self._pack_image.pack, self._pack.pack:
            pack.pixels, pack.width, pack.height = self.pixels, width, height

    @staticmethod
    def can_finish(shots: Sequence[Drawing]) -> bool:
        """It takes one layer, or two that add up, but ink beside nothing else."""
        if len(shots) != 2:
            return len(shots) < 2
        first, second = shots
        return (first.style == "ink") == (second.style == "ink") and not first.lies_over

    @classmethod
    def can_merge(cls, shots: Sequence[Drawing]) -> bool:
        return cls.can_finish(shots) and len({one.style == "light" for one in shots}) < 2

    def finish(
        self,
        background: Vector | None,
        packed: Buffer | None = None,
        packing: abi.Packing = abi.Packing.RGB,
    ) -> None:
        """The background must be that of `draw`. With none, the pixels are finished on black and
        keep their alpha."""
        args = self._finish
        args.background, args.transparent = background or BLACK, background is None
        args.bytes, args.packing = packed, packing
        self.device.run("finish", args)

    def finish_and_read(self, background: Vector | None, packing: abi.Packing) -> Download:
        """Both in one pass, for a frame that has nothing to paint."""
        self.finish(background, packed := self.packed_buffer(packing), packing)
        return self.device.hand_over(packed)

    def merge(self) -> abi.HdrPassArgs:
        """A pass that reads the layers as one linear image, for `tone_map` to run."""
        args = abi.HdrPassArgs()
        source = args.source
        source.layers, (source.width, source.height) = self._layers, self.size
        args.has_alpha = source.has_alpha = self._layers.layer[0].style != abi.STYLE_LIGHT
        return args

    def tone_map(self, args: abi.HdrPassArgs, background: Vector | None) -> None:
        args.pixels, args.background = self.pixels, background or BLACK
        args.style, args.transparent = self._layers.layer[0].style, background is None
        self.device.run("hdr_pass", args)

    @property
    def image(self) -> abi.Image:
        return abi.Image(rows=self.pixels, stride=self.stride, format=abi.Format.BYTES)

    def replace_pixels(self, image: abi.Image) -> None:
        width, height = self.size
        args = abi.ConvertArgs(source=image, target=self.image, width=width, height=height)
        self.device.run("convert", args)

    def replace_and_read(self, image: abi.Image, clears: bool, packing: abi.Packing) -> Download:
        """Both in one pass, which may also clear the image. The image must be of bytes."""
        packed, args = self.packed_buffer(packing), self._pack_image
        args.source, args.clears = image, clears
        args.pack.bytes, args.pack.packing = packed, packing
        self.device.run("pack_image", args)
        return self.device.hand_over(packed)

    @cached_property
    def merged(self) -> Buffer:
        return self.device.empty((*self._padded, 4), np.float32)

    def packed_buffer(self, packing: abi.Packing) -> Buffer:
        return self.device.empty(packed_shape(packing, self.size), np.uint8)

    def pack(self, packed: Buffer, packing: abi.Packing, rect: Rect) -> None:
        args = self._pack
        args.pack.bytes, args.pack.packing, args.rect = packed, packing, rect.native(even=False)
        self.device.run("pack", args)

    def read(self, packing: abi.Packing) -> Download:
        """Starts the download. The next frame can be drawn without waiting for it."""
        self.pack(packed := self.packed_buffer(packing), packing, Rect.of_frame(self.size))
        return self.device.hand_over(packed)
