"""The maps that tracing and the photo style both start from, and where a picture lies in space."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.core.exact_arrays import weighted_quantile
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import Viewpoint, linear_levels
from lightstudio.native import abi
from lightstudio.native.device import Device

WHITE = 65535
FOV = 42.0
EYE = Viewpoint(1, FOV, 0, "even").eye
NEAREST, FARTHEST = 0.78, 1.4  # as multiples of the distance from the eye to the picture's plane


@dataclass(frozen=True)
class Survey:
    picture: abi.Picture
    maps: abi.Maps
    subject: float  # its nearness
    typical_edge: float

    @property
    def grid(self) -> tuple[int, int]:
        return _grid_of(self.maps)

    @property
    def subject_z(self) -> float:
        return EYE - EYE / (self.subject / NEAREST + (1 - self.subject) / FARTHEST)

    def relief(self, amount: float) -> abi.Relief:
        """`amount` scales the depth around the subject, which stays where it is."""
        span = amount * (1 / NEAREST - 1 / FARTHEST) / EYE
        farthest = 1 / (EYE - self.subject_z) - span * self.subject
        aspect = self.picture.width / self.picture.height
        return abi.Relief(eye=EYE, aspect=aspect, farthest=farthest, span=span)


def _grid_of(maps: abi.Maps) -> tuple[int, int]:
    """The rows and columns of the blocks that are summed for the host."""
    return math.ceil(maps.height / abi.BLOCK), math.ceil(maps.width / abi.BLOCK)


def survey_picture(device: Device, picture: Picture) -> Survey:
    height, width = picture.rgb.shape[:2]
    source = abi.Picture(
        rgb=device.upload(picture.rgb),
        mask=None if picture.mask is None else device.upload(picture.mask),
        decode=device.table(linear_levels),
        width=width,
        height=height,
    )
    if picture.linear is not None:
        source.linear = device.upload(_linear_cells(picture.linear, picture.mask))
    if picture.depth is not None:
        source.depth = device.upload(picture.depth)
        source.depth_height, source.depth_width = picture.depth.shape
    across, down = (max(side * abi.MAP_SIDE // max(width, height), 1) for side in (width, height))
    cells = device.empty((abi.MAPS, down, across), np.uint16)
    maps = abi.Maps(cells=cells, width=across, height=down)

    blocks = device.empty((math.prod(_grid_of(maps)), 4), np.uint32)
    device.run("survey", abi.SurveyArgs(picture=source, maps=maps, blocks=blocks))
    cover, edge, salience, nearness = device.download(blocks).astype(np.int64).T
    if not cover.any():
        raise InputError("its mask is empty, so there is nothing to trace: keep some of it")
    subject = weighted_quantile(nearness, salience + cover // WHITE, 0.5) / WHITE
    return Survey(source, maps, subject, int(edge.sum()) / int(cover.sum()))


def _linear_cells(
    linear: NDArray[np.float32], mask: NDArray[np.uint8] | None
) -> NDArray[np.float32]:
    """The mean of the unmasked light in each cell, with the `cell_side` of picture.h.

    A cell is at most half as wide as a point, and the cells of any picture fit in about 200 MB.
    """
    height, width = linear.shape[:2]
    side = math.isqrt(height * width // (4 * abi.MAX_POINTS))
    if side < 2:
        return linear
    sums = np.zeros((math.ceil(height / side), math.ceil(width / side), 3), np.float32)
    totals = np.zeros((*sums.shape[:2], 1), np.float32)
    for y, x in np.ndindex(side, side):
        light = linear[y::side, x::side]
        shares = np.uint8(1) if mask is None else mask[y::side, x::side, None]
        sums[: light.shape[0], : light.shape[1]] += light * shares
        totals[: light.shape[0], : light.shape[1]] += shares
    sums /= np.maximum(totals, 1)
    return sums
