"""The shape of a frame's pyramid, and the share of bloom that each of its levels carries."""

from functools import lru_cache

from lightstudio.core import exact
from lightstudio.core.vectors import Size
from lightstudio.native import abi

# Bloom spreads evenly over the octaves between these cell sizes, as shares of the shorter side.
TIGHTEST_BLOOM, WIDEST_BLOOM = 1 / 380, 1 / 8


@lru_cache(maxsize=64)
def lay_out(size: Size, frame: Size | None = None) -> abi.Pyramid:
    """A part of a frame has as many levels as the whole. Do not change the result."""
    levels = min(min(frame or size).bit_length(), abi.MAX_LEVELS)
    pyramid = abi.Pyramid(levels=levels)
    width, height = size
    for level in range(levels):
        stride = -(-(width + 2 * abi.PAD) // 8) * 8
        origin = pyramid.cells + abi.PAD * stride + abi.PAD
        pyramid.level[level] = abi.Level(width=width, height=height, stride=stride, origin=origin)
        pyramid.cells += stride * (height + 2 * abi.PAD)
        width, height = (width + 1) // 2, (height + 1) // 2
    return pyramid


def coarse_cells(pyramid: abi.Pyramid) -> int:
    """Without the finest level, which has no glow."""
    return pyramid.cells - pyramid.level[0].stride * (pyramid.level[0].height + 2 * abi.PAD)


@lru_cache(maxsize=32)
def bloom_shares(side: float, bloom: float) -> tuple[tuple[float, ...], tuple[float, ...], int]:
    """Per level: the share of its own light that stays, and the share of all finer light it shows.

    These add up to one, since bloom only moves light. Last comes the widest level that shows any.
    """
    low, high = (exact.log2(side * cell) for cell in (TIGHTEST_BLOOM, WIDEST_BLOOM))

    def wider_than(level: int) -> float:
        return bloom * min(max((high - level - 0.5) / (high - low), 0), 1)

    levels = range(1, abi.MAX_LEVELS)
    keep = 1 - wider_than(0), *(1 - wider_than(level - 1) for level in levels)
    shown = 0, *(wider_than(level - 1) - wider_than(level) for level in levels)
    return keep, shown, max((level for level in levels if shown[level]), default=0)
