"""Points as records of 9 or 10 bytes, in priority order, so that any start of the file is whole.

A record is its fields' bits in turn, lowest first. The scene lists each field's bits and range.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.exact_arrays import uniform
from lightstudio.formats.points import Points
from lightstudio.native.device import Buffer, Device
from lightstudio.render.gaussians.subject_frame import Rows, lengths
from lightstudio.render.gaussians.view_visibility import ViewVisibility
from lightstudio.render.points.cloud import Cloud
from lightstudio.score.description import Style
from lightstudio.web.export.tracks import shortened

VISIBILITY_VIEWS, VISIBILITY_BITS = 8, 2
NORMAL_BITS = 4
REACH = 4  # a capture's subject space is squeezed into a ball of this radius
FAINTEST_EMPHASIS = 1 / 512
WIDEST_WEIGHTS = 14  # in natural logarithms


class Bits(NamedTuple):
    position: tuple[int, int, int]
    colour: tuple[int, int, int]
    emphasis: int
    weight: int


BITS: dict[str, Bits] = {
    "light": Bits((12, 12, 10), (6, 7, 6), 5, 6),
    "ink": Bits((12, 12, 10), (6, 7, 6), 5, 6),
    "photo": Bits((12, 12, 10), (8, 8, 8), 2, 4),
    "capture": Bits((11, 11, 11), (5, 6, 5), 2, 5),
}


class _Records:
    def __init__(self, count: int) -> None:
        self.fields: dict[str, list[float]] = {}  # first bit, bits, lowest value, highest value
        self._count, self._bits = count, list[NDArray[np.uint8]]()

    def add(self, name: str, values: Rows, bits: int, dithered: bool = True) -> Rows:
        """Gives the values as they will be read. Dither keeps means right, so nothing bands."""
        low, high = shortened([values.min(), values.max()], 7)
        step = (high - low) / ((1 << bits) - 1) or 1
        nudge = uniform(100 + len(self.fields), self._count) if dithered else 0.5
        levels = np.clip(np.floor((values - low) / step + nudge), 0, (1 << bits) - 1).astype(int)
        self.fields[name] = [len(self._bits), bits, low, high]
        self._bits += [(levels >> bit & 1).astype(np.uint8) for bit in range(bits)]
        return np.asarray(low + levels * step)

    def to_bytes(self) -> bytes:
        return np.packbits(np.stack(self._bits, axis=1), axis=1, bitorder="little").tobytes()


def in_priority_order(cloud: Cloud) -> Points:
    points = cloud.download()
    ranks = cloud.device.download(cloud.planes)[-1]
    order = np.argsort(ranks, kind="stable")
    return points.rows(order)


def fewer_views(surveyed: ViewVisibility, device: Device) -> ViewVisibility:
    """The surveyed views that lie farthest apart, with their rows in the host's memory."""
    chosen, gaps = list[int](), np.full(len(surveyed.depths), np.inf)
    while len(chosen) < min(VISIBILITY_VIEWS, len(gaps)):
        chosen.append(view := int(gaps.argmax()))
        own = surveyed.distances(surveyed.positions[:, view], surveyed.forwards[:, view])
        gaps = np.minimum(gaps, own)
    views = surveyed.positions[:, chosen], surveyed.forwards[:, chosen], surveyed.depths[chosen]
    showing = np.array(device.download(surveyed.showing)[chosen])
    return ViewVisibility(Buffer(showing, showing.ctypes.data), *views)


def _octahedral(normals: Rows) -> Rows:
    x, y, z = normals / (np.abs(normals[0]) + np.abs(normals[1]) + np.abs(normals[2]) + 1e-20)
    folded = np.copysign(1 - np.abs(np.stack([y, x])), np.stack([x, y]))
    return np.where(z < 0, folded, np.stack([x, y]))


def pack_points(
    points: Points, style: Style, is_capture: bool, showing: NDArray[np.uint8] | None
) -> tuple[bytes, dict[str, list[float]]]:
    records, bits = _Records(len(points)), BITS["capture" if is_capture else style]
    rows, eye = points.position.T.astype(np.float64), points.viewpoint.eye
    if is_capture:
        rows = rows / (1 + lengths(rows) / REACH)
    else:
        # On the picture's plane, x and y also say where in the picture a point is.
        rows[:2] *= eye / np.maximum(eye - rows[2], 0.05)
    for name, values, count in zip("xyz", rows, bits.position, strict=True):
        records.add(name, values, count, dithered=False)
    # Ink's colours are densities. A player that knows only light then fails, and shows the poster.
    names = ("cyan", "magenta", "yellow") if style == "ink" else ("red", "green", "blue")
    colours = zip(names, points.color.T / 255, bits.colour, strict=True)
    for name, values, count in colours:
        records.add(name, values, count, dithered=count < 8)
    normals = _octahedral(points.normal.T.astype(np.float64))
    for name, values in zip(("nx", "ny"), normals, strict=True):
        records.add(name, values, NORMAL_BITS)

    emphasis = exact_arrays.log(np.maximum(points.emphasis, 1e-30))
    faintest = emphasis.max() + exact_arrays.log(FAINTEST_EMPHASIS)
    stored = records.add("emphasis", np.maximum(emphasis, faintest), bits.emphasis)
    weight = exact_arrays.log(np.maximum(points.weight, 1e-30))
    if style != "photo":
        # Light is their product, so the weight takes up the emphasis's error.
        weight += emphasis - stored
    records.add("weight", np.maximum(weight, weight.max() - WIDEST_WEIGHTS), bits.weight)
    for index, row in enumerate(() if showing is None else showing):
        records.add(f"sight{index}", row / 255, VISIBILITY_BITS)
    return records.to_bytes(), records.fields
