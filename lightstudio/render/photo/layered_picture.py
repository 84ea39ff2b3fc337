"""A picture with its depth layers on a device, and the textures that are made from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lightstudio.core.vectors import Size
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import linear_levels
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.render.points.survey import survey_picture

BAND = 1 << 23  # pixels that are uploaded at a time


def _empty_texture(device: Device, size: Size, peak: float) -> abi.Texture:
    width, height = size
    shape = height + 2 * abi.TEXTURE_PAD, width + 2 * abi.TEXTURE_PAD
    return abi.Texture(texels=device.empty(shape, np.uint64), width=width, height=height, peak=peak)


@dataclass(frozen=True, eq=False)
class LayeredPicture:
    picture: Picture  # stays on the host, since a frame needs only a texture of its own size
    layers: abi.DepthLayers
    relief: abi.Relief

    @classmethod
    def of(cls, device: Device, picture: Picture, relief: float) -> Self:
        survey = survey_picture(device, picture)
        width, height = survey.maps.width, survey.maps.height
        layers = abi.DepthLayers(
            cells=device.empty((height, width), np.uint64),
            back=_empty_texture(device, (width, height), 1),
            middle=_empty_texture(device, (width, height), 1),
        )
        args = abi.InpaintArgs(maps=survey.maps, layers=layers)
        args.sources = device.empty((3, height, width), np.uint32)
        args.colours = device.empty((2, height, width), np.uint64)
        device.run("inpaint", args)
        return cls(picture, layers, survey.relief(relief))

    @property
    def size(self) -> Size:
        height, width = self.picture.rgb.shape[:2]
        return width, height

    def texture(self, device: Device, size: Size) -> abi.Texture:
        picture, (width, height) = self.picture, self.size
        peak = 1 if picture.linear is None else max(float(picture.linear.max()), 1)
        narrow, rows = _empty_texture(device, (size[0], height), peak), max(BAND // width, 1)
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
        texture = _empty_texture(device, size, peak)
        device.run("resample_columns", abi.ResampleColumnsArgs(source=narrow, target=texture))
        return texture
