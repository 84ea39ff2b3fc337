"""Places a clip's points, from a few frames that stand for all that its shot shows.

The same frames decide its framing and its exposure, so neither changes as it plays.
"""

import math
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.core.exact_arrays import weighted_quantile
from lightstudio.formats.footage.footage import Footage
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import Viewpoint
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.render.footage.frames import DeviceFrames, Surveying
from lightstudio.render.footage.noise import noise_between
from lightstudio.render.footage.playhead import Shading
from lightstudio.render.model import Model
from lightstudio.render.photo.layered_picture import inpaint
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.survey import FOV, WHITE, grid_of, relief_of, subject_z_of
from lightstudio.render.points.tracer import GRADES, Tracing, trace_picture
from lightstudio.render.subject import Subject
from lightstudio.score.description import Density

SPARSEST = 0.25  # of the densest part, since the subject may turn up anywhere
MIDDLE, CORNER = 0.66, 0.46  # the nearness of a clip with no depth, which is a shallow dome


class _Sample(NamedTuple):
    """One frame, with a survey of its own."""

    frames: DeviceFrames
    blocks: NDArray[np.int64]
    isolation: float


def _surveyed(frames: DeviceFrames, number: int, how: Surveying) -> _Sample:
    device, kept = frames.device, DeviceFrames(frames.device, frames.footage)
    args = frames.survey_args(number, how)
    args.findings, args.cells = kept.findings, kept.cells
    args.blocks = blocks = device.empty((math.prod(grid_of(kept.findings.maps)), 3), np.uint32)
    args.summary = summary = device.empty(2, np.float32)
    device.run("survey_frame", args)
    return _Sample(
        kept, device.download(blocks).astype(np.int64), float(device.download(summary)[0])
    )


def _thinning(samples: list[_Sample], shading: Shading) -> NDArray[np.uint8]:
    """The share of points that each cell keeps: most where any sample would have put them."""
    squares = np.zeros(math.prod(samples[0].frames.size))
    for frames, *_ in samples:
        device, has_depth = frames.device, bool(shading.footage.depth)
        grading = abi.Grading(findings=frames.findings, subject=shading.subject)
        grading.grade, grading.has_depth = shading.grade, has_depth
        blocks = device.empty((*grid_of(frames.findings.maps), 2, abi.ERAS), np.uint32)
        device.run("weigh", abi.WeighArgs(grading=grading, blocks=blocks))
        density, cover = (device.download(frames.map(n)) for n in (abi.MAP_DENSITY, abi.MAP_COVER))
        squares += np.square(density * (cover / WHITE))
    density = np.sqrt(squares)
    high = max(np.sort(density[::61])[-len(density) // 61 // 20], 1)
    shares = (density / high).clip(SPARSEST, 1).reshape(samples[0].frames.size[::-1])
    return np.asarray(np.rint(shares * 255), np.uint8)


def _placed(device: Device, kept: NDArray[np.uint8], count: int, view: Viewpoint) -> Cloud:
    picture = Picture(np.zeros((*kept.shape, 3), np.uint8), kept)
    planes = device.download(
        trace_picture(device, picture, count, "even", Tracing(is_flat=True)).planes
    )
    rows, columns = (
        np.minimum((planes[name].astype(np.float64) * side).astype(np.intp), side - 1)
        for name, side in zip((abi.V, abi.U), kept.shape, strict=True)
    )
    # A mask thins the light with the points, but here each has to make up for the others.
    planes[abi.WEIGHT] *= np.float32(255) / kept[rows, columns]
    return Cloud(device, device.upload(planes), planes.shape[1], view)


def _dome(frames: DeviceFrames) -> NDArray[np.uint16]:
    x, y = (np.square((2 * np.arange(side) + 1) / side - 1) for side in frames.size)
    nearness = MIDDLE + (CORNER - MIDDLE) * (x + y[:, None]) / 2
    return np.asarray(np.rint(WHITE * nearness), np.uint16)


def _shaded(sample: _Sample, shading: Shading, cloud: Cloud) -> Cloud:
    """A copy."""
    device, planes = cloud.device, cloud.device.download(cloud.planes)
    weights, copy = (
        device.upload(planes[abi.WEIGHT].copy()),
        replace(cloud, planes=device.upload(planes)),
    )
    shading.shade(sample.frames, copy, weights, places=True)
    # The weights stay whole, for the frames in which no mask hides these points.
    device.fill(copy.planes.rows(abi.WEIGHT, abi.WEIGHT + 1), device.download(weights))
    return copy


def _mixed(samples: list[_Sample], shading: Shading, stars: Cloud) -> Cloud:
    """Each point as one of the samples shows it."""
    each = [stars.device.download(_shaded(one, shading, stars).planes) for one in samples]
    planes = np.array(each)[np.arange(stars.count) % len(each), :, np.arange(stars.count)].T
    return replace(stars, planes=stars.device.upload(planes))


def trace_footage(
    device: Device, footage: Footage, count: int, density: Density, tracing: Tracing, drops: bool
) -> tuple[Model, Shading]:
    is_photo, how = tracing.style == "photo", Surveying(tracing.finds_backdrop, drops)
    noises, samples = [], []
    with closing(DeviceFrames(device, footage, ahead=0)) as frames:
        for number in footage.samples:
            pair = frames.colours(range(number, min(number + 2, footage.colours.count)))
            noises.append(noise_between(*map(device.download, (pair[0], pair[-1]))))
            samples.append(_surveyed(frames, number, how))
    # A photo shows its own grain.
    how = how if is_photo else how._replace(noise=sorted(noises)[len(noises) // 2])
    cover, salience, nearness = np.vstack([sample.blocks for sample in samples]).T
    if not cover.any():
        raise InputError("it is transparent, or its mask is empty, in every frame that was tried")
    subject, aspect = (MIDDLE + CORNER) / 2 + 0.05, footage.colours.aspect
    if footage.depth:
        subject = weighted_quantile(nearness, salience + cover // WHITE, 0.5) / WHITE
    else:
        for sample in samples:
            device.fill(sample.frames.map(abi.MAP_NEAR), _dome(frames))
    # A dome would bend a photo's straight lines.
    relief = relief_of(subject, aspect, tracing.relief * bool(footage.depth or not is_photo))
    shading = Shading(footage, how, GRADES[tracing.style], subject, relief)

    cells = math.prod(frames.size) * len(samples)
    is_cut_out = bool(cover.sum() < 0.99 * WHITE * cells)
    isolation = min(sample.isolation for sample in samples) if is_cut_out else 0
    view = Viewpoint(aspect, FOV, subject_z_of(subject), density, isolation)
    even = np.full(frames.size[::-1], 255, np.uint8)
    cloud = _placed(device, even if density == "even" else _thinning(samples, shading), count, view)
    first = replace(cloud, planes=device.upload(device.download(cloud.planes, abi.MAX_STARS)))
    stars = _mixed(samples, shading, replace(first, count=first.planes.shape[1]))
    body = _shaded(samples[len(samples) // 2], shading, cloud).arranged()
    found = Subject.of(stars.download())
    model = Model(
        body, stars, replace(found, moves=True, has_steady_border=is_photo and not is_cut_out)
    )
    if is_photo and not footage.depth:
        shading = replace(shading, flat_layers=inpaint(device, samples[0].frames.findings.maps)[0])
    return model.as_ink if tracing.style == "ink" else model, shading
