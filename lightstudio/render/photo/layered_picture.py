"""A picture with its depth layers on a device, and the textures that are made from it."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Size
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import linear_levels, rounded_levels
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device

BAND = 1 << 23  # pixels that are uploaded at a time


def _empty_texels(device: Device, size: Size) -> Buffer:
    return device.empty(tuple(side + 2 * abi.TEXTURE_PAD for side in size[::-1]), np.uint64)


def empty_texture(device: Device, size: Size, peak: float) -> tuple[abi.Texture, Buffer]:
    """And its texels."""
    texels = _empty_texels(device, size)
    return abi.Texture(texels=texels, width=size[0], height=size[1], peak=peak), texels


def pixels_of(texels: NDArray[np.uint64]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The sRGB colours and the alpha of a texture whose peak is 1."""
    inner = slice(abi.TEXTURE_PAD, -abi.TEXTURE_PAD)
    lanes = np.ascontiguousarray(texels[inner, inner])[..., None].view(np.uint16).astype(np.float32)
    roots = np.minimum(lanes[..., :3] / np.maximum(lanes[..., 3:], 1), 1)
    return rounded_levels(roots * roots), np.rint(lanes[..., 3] / 257).astype(np.uint8)


def inpaint(device: Device, maps: abi.Maps) -> tuple[abi.DepthLayers, list[Buffer]]:
    """The layers, and their buffers: the cells, and the back's and the middle's texels."""
    width, height = size = maps.width, maps.height
    cells, hidden = (
        device.empty((height, width), np.uint64),
        [_empty_texels(device, size) for _ in range(2)],
    )
    back, middle = (abi.Texture(texels=one, width=width, height=height, peak=1) for one in hidden)
    layers = abi.DepthLayers(cells=cells, back=back, middle=middle)
    args = abi.InpaintArgs(maps=maps, layers=layers)
    args.sources = device.empty((3, height, width), np.uint32)
    args.colours = device.empty((2, height, width), np.uint64)
    device.run("inpaint", args)
    return layers, [cells, *hidden]


class Photo(Protocol):
    """What the warp draws: a picture, or the current frame of a clip."""

    @property
    def size(self) -> Size: ...

    @property
    def layers(self) -> abi.DepthLayers: ...

    @property
    def relief(self) -> abi.Relief: ...

    def texture(self, device: Device, size: Size) -> abi.Texture: ...


@identity_record
class LayeredPicture:
    picture: Picture  # stays on the host, since a frame needs only a texture of its own size
    layers: abi.DepthLayers
    relief: abi.Relief

    @property
    def size(self) -> Size:
        height, width = self.picture.rgb.shape[:2]
        return width, height

    def texture(self, device: Device, size: Size) -> abi.Texture:
        picture, (width, height) = self.picture, self.size
        peak = 1 if picture.linear is None else max(float(picture.linear.max()), 1)
        narrow, rows = empty_texture(device, (size[0], height), peak)[0], max(BAND // width, 1)
        for top in range(0, height, rows):
            band = slice(top, top + rows)
            source = abi.Picture(
                rgb=device.upload(picture.rgb[band]),
                mask=None if picture.mask is None else device.upload(picture.mask[band]),
                linear=None if picture.linear is None else device.upload(picture.linear[band]),
                decode=device.table(linear_levels),
                width=width,
                height=min(rows, height - top),
            )
            device.run(
                "resample_rows", abi.ResampleRowsArgs(picture=source, target=narrow, top=top)
            )
        texture = empty_texture(device, size, peak)[0]
        device.run("resample_columns", abi.ResampleColumnsArgs(source=narrow, target=texture))
        return texture
