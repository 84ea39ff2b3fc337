"""Places a clip's points, from a few frames that stand for all that its shot shows.

The same frames decide its framing and its exposure, so neither changes as it plays.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.exact_arrays import weighted_quantile
from lightstudio.core.vectors import Size
from lightstudio.formats.footage.footage import Footage
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import Points, Viewpoint
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.render.footage.frames import DeviceFrames, FrameSurvey, Surveying
from lightstudio.render.footage.noise import noise_between
from lightstudio.render.footage.shading import Shader, Shading, copy_with_weights
from lightstudio.render.model import Model
from lightstudio.render.photo.layered_picture import inpaint
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.survey import FOV, WHITE, grid_of, relief_of, subject_z_of
from lightstudio.render.points.tracer import GRADES, Tracing, trace_picture
from lightstudio.render.subject import Subject
from lightstudio.score.description import Density

MOST_GAIN, MOST_DECODERS = 6, 3
SPARSEST = 0.14  # of the densest part, since the subject may turn up anywhere
# The nearness of a clip with no depth, which is a shallow dome.
MIDDLE, SUBJECT, CORNER = 0.66, 0.63, 0.46


class _Sample(NamedTuple):
    survey: FrameSurvey
    blocks: NDArray[np.int64]
    noise: float


def _samples(device: Device, footage: Footage, how: Surveying, numbers: list[int]) -> list[_Sample]:
    """Frames in order, which one decoder reads."""
    samples = []
    with closing(DeviceFrames(device, footage, how, ahead=0)) as frames:
        grid = math.prod(math.ceil(side / abi.BLOCK) for side in frames.size)
        for number in numbers:
            pair = frames.colours(range(number, min(number + 2, footage.colours.count)))
            noise = noise_between(device.download(pair[0]), device.download(pair[-1]))
            sums = device.empty((grid, 3), np.uint32), device.empty(2, np.float32)
            survey = frames.survey(number, sums)
            samples.append(_Sample(survey, device.download(sums[0]).astype(np.int64), noise))
    return samples


def _thinning(device: Device, surveys: list[FrameSurvey], shading: Shading) -> NDArray[np.uint8]:
    """The share of points that each cell keeps: most where any sample would have put them."""
    squares = np.zeros(math.prod(surveys[0].size))
    for survey in surveys:
        blocks = device.empty((*grid_of(survey.findings.maps), 2, abi.ERAS), np.uint32)
        device.run("weigh", abi.WeighArgs(grading=shading.grading(survey), blocks=blocks))
        density, cover = (device.download(survey.map(n)) for n in (abi.MAP_DENSITY, abi.MAP_COVER))
        squares += np.square(density * (cover / WHITE))
    shares = np.sqrt((squares + 1) / (float(squares.max()) + 1)).clip(SPARSEST, 1)
    return np.asarray(np.rint(shares * 255), np.uint8).reshape(surveys[0].size[::-1])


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


def _dome(size: Size) -> NDArray[np.uint16]:
    x, y = (np.square((2 * np.arange(side) + 1) / side - 1) for side in size)
    nearness = MIDDLE + (CORNER - MIDDLE) * (x + y[:, None]) / 2
    return np.asarray(np.rint(WHITE * nearness), np.uint16)


def _shaded(survey: FrameSurvey, shader: Shader, cloud: Cloud) -> NDArray[np.float32]:
    """Its planes. The weights stay whole, for the frames in which no mask hides these points."""
    copy, weights = copy_with_weights(cloud)
    shader.shade(survey, (copy, weights), places=True)
    planes = cloud.device.download(copy.planes)
    planes[abi.WEIGHT] = cloud.device.download(weights)
    return planes


def _subject(seen: Points) -> Subject:
    """The frames between the samples may be far brighter than they are."""
    if not (seen.emphasis * seen.color.max(axis=1) >= 1).any():
        seen = replace(
            seen, color=np.full_like(seen.color, 128), emphasis=np.ones_like(seen.weight)
        )
    subject = Subject.of(seen)
    return replace(subject, gain=min(subject.gain, MOST_GAIN), moves=True)


def _model(surveys: list[FrameSurvey], shading: Shading, cloud: Cloud) -> Model:
    def of_planes(planes: NDArray[np.float32]) -> Cloud:
        return replace(cloud, planes=cloud.device.upload(planes), count=planes.shape[1])

    shader = Shader(cloud.device, shading)
    first = of_planes(cloud.device.download(cloud.planes, abi.MAX_STARS))
    # The first points stand for the whole shot, so they take turns among the samples.
    each = np.array([_shaded(one, shader, first) for one in surveys])
    ranks = np.arange(first.count)
    stars = of_planes(each[ranks % len(each), :, ranks].T)
    body = of_planes(_shaded(surveys[len(surveys) // 2], shader, cloud)).arranged()
    return Model(body, stars, _subject(stars.download()))


def trace_footage(
    device: Device, footage: Footage, count: int, density: Density, tracing: Tracing, drops: bool
) -> tuple[Model, Shading]:
    is_photo, how = tracing.style == "photo", Surveying(tracing.finds_backdrop, drops)
    # Most of a sample's time goes on starting a decoder, so several start at once.
    runs = [list(run) for _, run in groupby(footage.samples, footage.colours.entry_to)]
    with ThreadPoolExecutor(MOST_DECODERS) as pool:
        started = [pool.submit(copy_context().run, _samples, device, footage, how, n) for n in runs]
    samples = [sample for run in started for sample in run.result()]
    if not is_photo:  # which shows its own grain
        how = how._replace(noise=sorted(sample.noise for sample in samples)[len(samples) // 2])
    cover, salience, nearness = np.vstack([sample.blocks for sample in samples]).T
    surveys, aspect = [sample.survey for sample in samples], footage.colours.aspect
    if footage.depth:
        subject = weighted_quantile(nearness, salience + cover // WHITE + 1, 0.5) / WHITE
    else:
        subject, dome = SUBJECT, _dome(surveys[0].size)
        for survey in surveys:
            device.fill(survey.map(abi.MAP_NEAR), dome)
    # A dome would bend a photo's straight lines.
    relief = relief_of(subject, aspect, tracing.relief * bool(footage.depth or not is_photo))
    shading = Shading(footage, how, GRADES[tracing.style], subject, relief)

    is_cut_out = bool(cover.sum() < 0.999 * WHITE * math.prod(surveys[0].size) * len(samples))
    view = Viewpoint(aspect, FOV, subject_z_of(subject), density, float(is_cut_out))
    even = np.full(surveys[0].size[::-1], 255, np.uint8)
    kept = even if density == "even" else _thinning(device, surveys, shading)
    model = _model(surveys, shading, _placed(device, kept, count, view))
    if not is_photo:
        return model.as_ink if tracing.style == "ink" else model, shading
    if not footage.depth:
        shading = replace(shading, flat_layers=inpaint(device, surveys[0].findings.maps)[0])
    return replace(model, subject=replace(model.subject, has_steady_border=not is_cut_out)), shading
