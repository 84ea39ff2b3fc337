"""What surrounds a position within a capture."""

import math

import numpy as np

from lightstudio.core.exact_arrays import quantile
from lightstudio.core.vectors import Vector
from lightstudio.render.gaussians.subject_frame import lengths
from lightstudio.sources.capture.proxy import NEAR, Measures, Proxy

NEARBY = 4  # times the median distance, which leaves out a sky
SLAB = 0.03  # of the nearby height. A floor holds several times that share of its Gaussians


def _cube(proxy: Proxy, position: Vector, reach: float = 0, near: float = NEAR) -> Measures:
    """Four level views, and then one down."""
    ways = np.array([[1, -1, 0, 0, 0], [0, 0, 0, 0, -1], [0, 0, 1, -1, 0]], np.float64)
    return proxy.measure(np.tile(np.array(position)[:, None], 5), ways, 1, 1, reach, near)


def room_share(proxy: Proxy, position: Vector) -> float:
    """From 0 to 1: how far it has walls all round, and a level floor below."""
    *walls, below = _cube(proxy, position).covered.tolist()
    distances = lengths(proxy.samples - np.array(position)[:, None])
    is_near = distances <= NEARBY * quantile(distances)
    heights = np.sort(proxy.samples[1, is_near])
    slab = SLAB * (heights[-len(heights) // 50] - heights[len(heights) // 50])
    held = np.searchsorted(heights, heights + slab, "right") - np.arange(len(heights))
    floor = held[heights < position[1]].max(initial=0) / len(heights) / SLAB
    return float(math.fsum(walls) / len(walls) * below * min(max(floor - 2, 0), 1))


def is_closed(proxy: Proxy, position: Vector, radius: float) -> bool:
    """Whether it is walled in within that distance."""
    return bool(_cube(proxy, position, reach=radius).blocked[:4].min() > 0.85)


def is_surrounded(proxy: Proxy, position: Vector, beyond: float = NEAR) -> bool:
    """Whether the capture goes on to every side of it, beyond that distance."""
    return bool(_cube(proxy, position, near=beyond).covered[:4].min() > 0.25)
