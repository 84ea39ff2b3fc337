"""Turns a picture into a cloud of points in priority order.

The kernels do the work per pixel and per point. Between their stages, this module works out the few
values that depend on the whole picture.
"""

import math

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.core.exact_arrays import weighted_quantile
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import Viewpoint, linear_levels
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.native.library import blue_noise_ranking
from lightstudio.render.points.cloud import Cloud
from lightstudio.score.description import Density

FOV = 42.0
NEAREST, FARTHEST = 0.78, 1.4  # as multiples of the distance from the eye to the picture's plane
MAP_SIDE = 1024
ERA_ENDS = (1 << 11, 1 << 14, 1 << 17, abi.MAX_POINTS)
WHITE = 65535


def trace_picture(
    device: Device, picture: Picture, count: int, density: Density, ink: bool = False
) -> Cloud:
    """Gives fewer than `count` points only where the mask is tiny."""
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
    across, down = (max(side * MAP_SIDE // max(width, height), 1) for side in (width, height))
    cells = device.empty((abi.MAPS, down, across), np.uint16)
    maps = abi.Maps(cells=cells, width=across, height=down)

    subject, blocks = _weigh(device, source, maps, density, ink)
    keys, found, tiling = _sample(device, source, maps, blocks, count)

    eye = Viewpoint(1, FOV, 0, density).eye
    distance = eye / (subject / NEAREST + (1 - subject) / FARTHEST)
    viewpoint = Viewpoint(width / height, FOV, eye - distance, density)
    cloud = Cloud(device, device.empty((abi.PLANES, found), np.float32), found, viewpoint)
    args = abi.PlaceArgs(picture=source, maps=maps, tiling=tiling, keys=keys, cloud=cloud.native)
    args.eye, args.nearest, args.farthest = eye, eye * NEAREST, eye * FARTHEST
    device.run("place", args)
    return cloud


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


def _weigh(
    device: Device, source: abi.Picture, maps: abi.Maps, density: Density, ink: bool
) -> tuple[float, NDArray[np.int64]]:
    """The subject's nearness, and the mass and peak of the density in each block of the maps."""
    grid = math.ceil(maps.height / abi.BLOCK), math.ceil(maps.width / abi.BLOCK)
    surveyed = device.empty((grid[0] * grid[1], 4), np.uint32)
    device.run("survey", abi.SurveyArgs(picture=source, maps=maps, blocks=surveyed))
    cover, edge, salience, nearness = device.download(surveyed).astype(np.int64).T
    if not cover.any():
        raise InputError("its mask is empty, so there is nothing to trace: keep some of it")
    subject = weighted_quantile(nearness, salience + cover // WHITE, 0.5) / WHITE

    weighed = device.empty((*grid, 2, abi.ERAS), np.uint32)
    args = abi.WeighArgs(
        maps=maps,
        blocks=weighed,
        subject=subject,
        typical_edge=int(edge.sum()) / int(cover.sum()),
        depth_trust=1 if source.depth else 0.5,
        # A masked picture has its own outline, so its border needs no fading.
        feather=not source.mask,
        even=density == "even",
        ink=ink,
    )
    device.run("weigh", args)
    return subject, device.download(weighed).astype(np.int64)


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
