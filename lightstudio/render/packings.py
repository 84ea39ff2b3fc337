"""The forms in which a frame leaves the renderer."""

from functools import lru_cache

from lightstudio.core.vectors import Size
from lightstudio.native import abi
from lightstudio.native.abi import Packing

OF_BYTES = frozenset({Packing.RGB, Packing.RGBA, Packing.YUV420})
OF_WORDS = frozenset({Packing.RGB16, Packing.RGBA16, Packing.YUV420P10})  # uint16
# The other one, LINEAR, is planes of float16: see ls_linear_plane in kernels/lightstudio.h.


def picture_packing(transparent: bool, deep: bool = False) -> Packing:
    """The values of a frame's PNG, which are also what its hash covers."""
    if deep:
        return Packing.RGBA16 if transparent else Packing.RGB16
    return Packing.RGBA if transparent else Packing.RGB


@lru_cache(maxsize=8)
def packed_shape(packing: Packing, size: Size) -> tuple[int, ...]:
    width, height = size
    if packing in (Packing.YUV420, Packing.YUV420P10):
        if width % 2 or height % 2:
            raise ValueError("YUV 4:2:0 needs even sides")
        return height * 3 // 2, width
    if packing == Packing.LINEAR:
        return abi.LINEAR_PLANES, height, width
    return height, width, 4 if packing in (Packing.RGBA, Packing.RGBA16) else 3
