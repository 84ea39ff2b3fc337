"""The maps that tracing and the photo style both start from, and where a picture lies in space."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.core.exact_arrays import weighted_quantile
from lightstudio.core.records import record
from lightstudio.core.vectors import Size
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import Viewpoint, linear_levels
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device

WHITE = 65535
CELLS_PER_PIXEL, SHORTEST_MAP = 6, 256  # a tiny picture has smaller maps, down to that side
LEAST_SUBJECT = 0.01  # of a picture's area; on a plain backdrop, a fiftieth of this
FOV = 42.0
EYE = Viewpoint(1, FOV, 0, "even").eye
NEAREST, FARTHEST = 0.78, 1.4  # as multiples of the distance from the eye to the picture's plane


@record
class Survey:
    picture: abi.Picture
    findings: abi.Findings
    subject: float  # its nearness
    isolation: float
    is_all_backdrop: bool  # as a gradient is, which then counts as its own subject

    @property
    def maps(self) -> abi.Maps:
        return self.findings.maps

    @property
    def has_depth(self) -> bool:
        return self.picture.depth_width > 0

    @property
    def grid(self) -> tuple[int, int]:
        return grid_of(self.maps)

    @property
    def subject_z(self) -> float:
        return subject_z_of(self.subject)

    def relief(self, amount: float) -> abi.Relief:
        return relief_of(self.subject, self.picture.width / self.picture.height, amount)


def subject_z_of(nearness: float) -> float:
    return EYE - EYE / (nearness / NEAREST + (1 - nearness) / FARTHEST)


def relief_of(subject: float, aspect: float, amount: float) -> abi.Relief:
    """`amount` scales the depth around the subject, which stays at that nearness."""
    span = amount * (1 / NEAREST - 1 / FARTHEST) / EYE
    farthest = 1 / (EYE - subject_z_of(subject)) - span * subject
    return abi.Relief(eye=EYE, aspect=aspect, farthest=farthest, span=span)


def grid_of(maps: abi.Maps) -> tuple[int, int]:
    """The rows and columns of the blocks that are summed for the host."""
    return math.ceil(maps.height / abi.BLOCK), math.ceil(maps.width / abi.BLOCK)


def survey_picture(
    device: Device, picture: Picture, finds_backdrop: bool = True, is_flat: bool = False
) -> Survey:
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
    longest = min(max(CELLS_PER_PIXEL * max(width, height), SHORTEST_MAP), abi.MAP_SIDE)
    across, down = (max(side * longest // max(width, height), 1) for side in (width, height))
    findings = empty_findings(device, (across, down))[0]
    blocks = device.empty((math.prod(grid_of(findings.maps)), 3), np.uint32)
    args = abi.SurveyArgs(picture=source, findings=findings, blocks=blocks, is_flat=is_flat)
    summary = device.empty(2, np.float32)
    args.summary, args.finds_backdrop = summary, finds_backdrop
    device.run("survey", args)
    isolation, share = device.download(summary).tolist()
    if is_all_backdrop := finds_backdrop and share < LEAST_SUBJECT * (1 - 0.98 * isolation):
        args.finds_backdrop = False
        device.run("survey", args)
        isolation = float(device.download(summary)[0])
    cover, salience, nearness = device.download(blocks).astype(np.int64).T
    if not cover.any():
        raise InputError("its mask is empty, so there is nothing to trace: keep some of it")
    subject = weighted_quantile(nearness, salience + cover // WHITE, 0.5) / WHITE
    return Survey(source, findings, subject, isolation, is_all_backdrop)


def without_backdrop(device: Device, picture: Picture) -> Picture:
    survey, mask = survey_picture(device, picture), device.empty(picture.rgb.shape[:2], np.uint8)
    if survey.is_all_backdrop:
        raise InputError('it is all backdrop, so nothing would be left: set backdrop = "keep"')
    device.run(
        "cut_out", abi.CutOutArgs(picture=survey.picture, findings=survey.findings, mask=mask)
    )
    return replace(picture, mask=device.download(mask))


def empty_findings(device: Device, size: Size) -> tuple[abi.Findings, Buffer]:
    """And the cells of its fine maps."""

    def empty(planes: int, width: int, height: int) -> tuple[abi.Maps, Buffer]:
        cells = device.empty(planes * height * width, np.uint16)
        return abi.Maps(cells=cells, width=width, height=height), cells

    maps, cells = empty(abi.MAPS, *size)
    coarse = empty(abi.COARSE_MAPS, *(math.ceil(side / abi.COARSE) for side in size))[0]
    totals = device.empty(abi.SURVEY_FLOATS, np.float32)
    return abi.Findings(maps=maps, coarse=coarse, totals=totals), cells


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
