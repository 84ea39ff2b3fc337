"""A frame as it is stored: planes of samples, and what they stand for."""

from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Size

Weights = tuple[float, float]  # of red and of blue in luma
SRGB = 1  # as a code of H.273 it is BT.709, which screens show as sRGB


class Layout(NamedTuple):
    """Planes go Y, Cb, Cr or green, blue, red, and then alpha."""

    size: Size
    model: Literal["grey", "yuv", "gbr"]
    bits: int = 8
    has_alpha: bool = False
    shifts: tuple[int, int] = (0, 0)  # a chroma sample covers 2 to these powers of pixels
    cosited: tuple[bool, bool] = (False, False)  # it lies on the first of them, not in their middle
    weights: Weights = (0, 0)
    is_limited: bool = False  # black is 16 and white is 235, for 8 bits
    primaries: int = SRGB  # this and the next are codes of H.273
    transfer: int = SRGB
    is_half: bool = False  # the samples are the bits of half floats

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8 if self.bits <= 8 else np.uint16)

    @property
    def sizes(self) -> list[Size]:
        across, down = (-(-n >> by) for n, by in zip(self.size, self.shifts, strict=True))
        chroma = [] if self.model == "grey" else [(across, down)] * 2
        return [self.size, *chroma, *[self.size] * self.has_alpha]

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Where each plane starts and ends."""
        ends = accumulate((width * height for width, height in self.sizes), initial=0)
        return list(pairwise(ends))

    def is_alpha(self, plane: int) -> bool:
        return self.has_alpha and plane == len(self.sizes) - 1

    def range_of(self, plane: int) -> tuple[int, int]:
        """The sample that stands for 0, and the difference that stands for 1."""
        full, unit = (1 << self.bits) - 1, 1 << (self.bits - 8)
        if self.model == "yuv" and plane in (1, 2):
            return 128 * unit, 224 * unit if self.is_limited else full
        return (
            (16 * unit, 219 * unit) if self.is_limited and not self.is_alpha(plane) else (0, full)
        )


@identity_record
class Planes:
    samples: NDArray[Any]  # one plane after another
    layout: Layout

    def plane(self, index: int) -> NDArray[Any]:
        (start, stop), size = self.layout.spans[index], self.layout.sizes[index]
        return self.samples[start:stop].reshape(size[::-1])


def of_colours(rgb: NDArray[Any], alpha: NDArray[Any] | None, transfer: int = SRGB) -> Planes:
    parts = [rgb[..., 1], rgb[..., 2], rgb[..., 0]] + ([] if alpha is None else [alpha])
    size, bits = (rgb.shape[1], rgb.shape[0]), 8 * rgb.itemsize
    layout = Layout(size, "gbr", bits, alpha is not None, transfer=transfer)
    return Planes(np.stack(parts).reshape(-1), layout)


def of_levels(levels: NDArray[Any]) -> Planes:
    """Anything but bytes and 16-bit words is kept as half floats."""
    if is_half := levels.dtype not in (np.uint8, np.uint16):
        with np.errstate(all="ignore"):
            levels = levels.astype(np.float16).view(np.uint16)
    size = levels.shape[1], levels.shape[0]
    return Planes(levels.flatten(), Layout(size, "grey", 8 * levels.itemsize, is_half=is_half))
