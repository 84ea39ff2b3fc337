"""Turns a frame's stored planes into sRGB maps, a texture, or a map of depth or cover."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.vectors import Size
from lightstudio.formats.footage.planes import Layout, Planes
from lightstudio.formats.pictures.colour import HLG, LINEAR, MATRICES, PQ, SHOULDER, to_linear
from lightstudio.formats.pictures.primaries import IDENTITY
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.render.footage.filters import Axis, filter_for
from lightstudio.render.photo.layered_picture import empty_texture

KEPT_SHAPES = 16  # a moving camera asks for textures of several sizes


def _to_rgb(layout: Layout) -> tuple[float, ...]:
    if layout.model == "grey":
        return (1, 0, 0) * 3
    if layout.model == "gbr":
        return 0, 0, 1, 1, 0, 0, 0, 1, 0
    red, blue = layout.weights
    by_red, by_blue, green = 2 * (1 - red), 2 * (1 - blue), 1 - red - blue
    return 1, 0, by_red, 1, -blue * by_blue / green, -red * by_red / green, 1, by_blue, 0


@cache
def _curve(transfer: int) -> Callable[[], NDArray[np.float32]]:
    steps = range(abi.CURVE_STEPS + 1)
    return lambda: np.array([to_linear(n / steps[-1], transfer) for n in steps], np.float32)


class Decoder:
    """One thread at a time may use it, since its stages share their scratch."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._filter = lru_cache(maxsize=4 * KEPT_SHAPES)(lambda *how: _uploaded(device, *how))
        self._rows: dict[int, Buffer] = {}

    def _plane(
        self, samples: Buffer, layout: Layout, index: int, size: Size, is_sharp: bool
    ) -> abi.FramePlane:
        stored, is_chroma = layout.sizes[index], layout.model == "yuv" and index in (1, 2)
        axes = []
        for side in 0, 1:
            step = 1 << layout.shifts[side] * is_chroma
            first = 0.5 / step if layout.cosited[side] else 0.5
            axes.append(Axis(stored[side], layout.size[side] / step, first))
        # Enlarging with a tent would blur.
        is_sharp = not is_chroma and (is_sharp or size[0] > stored[0])
        across, down = (self._filter(*one, is_sharp) for one in zip(axes, size, strict=True))
        if index not in self._rows or self._rows[index].shape[0] < stored[0] * size[1]:
            self._rows[index] = self._device.empty(stored[0] * size[1], np.float32)
        zero, unit = layout.range_of(index)
        return abi.FramePlane(
            samples=samples.rows(*layout.spans[index]),
            width=stored[0],
            height=stored[1],
            is_deep=layout.bits > 8,
            zero=zero,
            scale=1 / unit,
            across=across,
            down=down,
            rows=self._rows[index],
        )

    def _arguments(self, planes: Planes, size: Size, alpha: bool, is_sharp: bool) -> abi.DecodeArgs:
        layout, samples = planes.layout, self._device.upload(planes.samples)
        args = abi.DecodeArgs(shift=layout.shifts, to_rgb=_to_rgb(layout), shoulder=1)
        args.width, args.height = size
        for index in range(len(layout.sizes)):
            if alpha or not layout.is_alpha(index):
                slot = 3 if layout.is_alpha(index) else index
                args.plane[slot] = self._plane(samples, layout, index, size, is_sharp)
        if layout.primaries in MATRICES or layout.transfer in (LINEAR, PQ, HLG):
            args.curve = self._device.table(_curve(layout.transfer))
            args.gamut = tuple(n for row in MATRICES.get(layout.primaries, IDENTITY) for n in row)
            args.shoulder = SHOULDER if layout.transfer in (PQ, HLG) else 1
        return args

    def colours(self, planes: Planes, size: Size, alpha: bool = True) -> Buffer:
        """16-bit planes of red, green, blue and alpha."""
        args = self._arguments(planes, size, alpha, is_sharp=False)
        args.colours = colours = self._device.empty((4, size[1], size[0]), np.uint16)
        self._device.run("decode", args)
        return colours

    def texture(
        self, planes: Planes, size: Size, alpha: bool, cover: Buffer | None
    ) -> tuple[abi.Texture, Buffer]:
        """And its texels."""
        args = self._arguments(planes, size, alpha, is_sharp=True)
        texture = empty_texture(self._device, size, 1)
        args.texture, args.cover = texture[0], cover
        self._device.run("decode", args)
        return texture

    def map(
        self,
        samples: Buffer,
        layout: Layout,
        index: int,
        table: Buffer | None,
        size: Size,
        times: Buffer | None = None,
    ) -> Buffer:
        """Of one plane. With `times`, that map is multiplied by it."""
        args = abi.DecodeMapArgs(width=size[0], height=size[1], multiplies=bool(times))
        args.plane = self._plane(samples, layout, index, size, is_sharp=False)
        args.plane.table = table
        args.map = found = times or self._device.empty(size[::-1], np.uint16)
        self._device.run("decode_map", args)
        return found


def _uploaded(device: Device, axis: Axis, length: int, is_sharp: bool) -> abi.Filter:
    first, weights = filter_for(axis, length, is_sharp)
    return abi.Filter(first=device.upload(first), weights=device.upload(weights), taps=len(weights))
