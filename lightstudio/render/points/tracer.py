"""Turns a picture into a cloud of points in priority order.

The kernels do the work per pixel and per point. Between their stages, this module works out the few
values that depend on the whole picture.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import Points, Viewpoint
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.native.library import blue_noise_ranking
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.survey import FOV, Survey, survey_picture
from lightstudio.score.description import Density, Style

ERA_ENDS = (1 << 11, 1 << 14, 1 << 17, abi.MAX_POINTS)
GRADES = {"light": abi.AS_LIGHT, "ink": abi.AS_INK, "photo": abi.OWN_COLOURS}


class Tracing(NamedTuple):
    """How a picture is traced, besides its density."""

    style: Style = "light"
    finds_backdrop: bool = True
    relief: float = 1
    is_flat: bool = False  # words or a logo, of which only the mask and the colours count


USUAL = Tracing()


def trace_picture(
    device: Device,
    picture: Picture,
    count: int,
    density: Density,
    tracing: Tracing = USUAL,
    survey: Survey | None = None,
) -> Cloud:
    """Gives fewer than `count` points only where the mask is tiny. `survey` saves making one."""
    survey = survey or survey_picture(device, picture, tracing.finds_backdrop, tracing.is_flat)
    return _place(device, *_choose(device, survey, count, density, tracing))


def trace_for_file(
    device: Device, picture: Picture, count: int, density: Density, tracing: Tracing
) -> Points:
    """In the picture's own colours, which every style can draw, and with those of light beside."""
    survey = survey_picture(device, picture, tracing.finds_backdrop)
    chosen = _choose(device, survey, count, density, tracing)
    args = chosen[0]
    light = _place(device, *chosen).download()
    if args.grading.grade != abi.AS_LIGHT:
        return light
    args.grading.grade = abi.OWN_COLOURS
    own = _place(device, *chosen).download().color
    return replace(light, color=own, grade=light.color.astype(np.int16) - own)


def _choose(
    device: Device, survey: Survey, count: int, density: Density, tracing: Tracing
) -> tuple[abi.PlaceArgs, int, Viewpoint]:
    source, maps = survey.picture, survey.maps
    grading = abi.Grading(findings=survey.findings, subject=survey.subject)
    grading.has_depth = survey.has_depth
    is_own = density == "even" and tracing.style == "light"
    grading.grade = (
        abi.FLAT_COLOURS
        if tracing.is_flat
        else abi.OWN_COLOURS
        if is_own
        else GRADES[tracing.style]
    )
    weighed = device.empty((*survey.grid, 2, abi.ERAS), np.uint32)
    device.run("weigh", abi.WeighArgs(grading=grading, blocks=weighed, even=density == "even"))
    blocks = device.download(weighed).astype(np.int64)
    keys, found, tiling = _sample(device, source, maps, blocks, count)

    viewpoint = Viewpoint(
        source.width / source.height, FOV, survey.subject_z, density, survey.isolation
    )
    args = abi.PlaceArgs(picture=source, grading=grading, tiling=tiling, keys=keys)
    args.relief = survey.relief(tracing.relief)
    return args, found, viewpoint


def _place(device: Device, args: abi.PlaceArgs, count: int, viewpoint: Viewpoint) -> Cloud:
    cloud = Cloud(device, device.empty((abi.PLANES, count), np.float32), count, viewpoint)
    args.cloud = cloud.native
    device.run("place", args)
    return cloud


def _lay_tiles(device: Device, blocks: NDArray[np.int64], horizon: int) -> tuple[abi.Tiling, int]:
    """Tiles the maps with the blue-noise ranking, and returns the most ranks that a tile needs.

    Tiles are as large as they can be while the densest one still has enough ranks. Their size does
    not depend on the number of points wanted, so a short trace is a prefix of a long one.
    """
    mass, peaks = blocks[:, :, 0].sum(axis=(0, 1)), blocks[:, :, 1]

    def points_per_cell(until: int) -> NDArray[np.float64]:
        total = np.zeros(peaks.shape[:2])
        for era, (start, end) in enumerate(zip((0, *ERA_ENDS), ERA_ENDS, strict=False)):
            total += peaks[..., era] * (max(min(end, until) - start, 0) / int(mass[era]))
        return total

    widest = math.sqrt(abi.MAX_POINTS / float(points_per_cell(abi.MAX_POINTS).max()))
    step = max(int(widest) // abi.BLOCK, 1)
    side = step * abi.BLOCK
    busiest = points_per_cell(horizon)
    for axis, length in enumerate(peaks.shape[:2]):
        busiest = np.maximum.reduceat(busiest, np.arange(0, length, step), axis)
    rows, columns = np.nonzero(busiest)
    ranks = np.minimum(busiest[rows, columns] * (side * side * 1.001) + 2, abi.MAX_POINTS)
    tiles = np.empty(len(rows), abi.Tile)
    tiles["x"], tiles["y"], tiles["ranks"] = columns * side, rows * side, ranks
    tiling = abi.Tiling(
        ranking=device.table(blue_noise_ranking),
        tiles=device.upload(tiles.view(np.int32)),
        tile_count=len(tiles),
        tile_side=side,
        era_end=ERA_ENDS,
        era_rate=tuple(side * side / int(era_mass) for era_mass in mass),
    )
    return tiling, int(ranks.max())


def _sample(
    device: Device, source: abi.Picture, maps: abi.Maps, blocks: NDArray[np.int64], count: int
) -> tuple[Buffer, int, abi.Tiling]:
    """The sorted keys of the first points, how many of them to use, and their tiling."""
    horizon = min(count + count // 64 + 256, abi.MAX_POINTS)
    capacity = horizon + horizon // 16
    while True:
        tiling, most_ranks = _lay_tiles(device, blocks, horizon)
        keys, counter = device.empty(capacity, np.uint64), device.zeros(1, np.uint32)
        args = abi.SampleArgs(picture=source, maps=maps, tiling=tiling, keys=keys, found=counter)
        args.capacity, args.most_ranks, args.horizon = capacity, most_ranks, horizon
        device.run("sample", args)
        found = int(device.download(counter)[0])
        if found > capacity:
            capacity = found
        elif found < count and horizon < abi.MAX_POINTS:
            horizon = min(2 * horizon, abi.MAX_POINTS)
        else:
            break
    if found == 0:
        raise InputError("the mask keeps too little of the picture to trace: make it larger")
    spare = device.empty(found, np.uint64)
    device.run("sort", abi.SortArgs(keys=keys, spare=spare, count=found))
    return keys, min(found, count), tiling
