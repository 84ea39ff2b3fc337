"""From a capture's shot to what is drawn: its Gaussians, or points of light."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lightstudio.formats.captures.gaussians import PointCloud
from lightstudio.formats.points import Points
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.render.gaussians.buffers import DeviceGaussians
from lightstudio.render.gaussians.subject_frame import IDENTITY_FRAME, VIEWPOINT, SubjectFrame
from lightstudio.render.gaussians.survey import survey
from lightstudio.render.gaussians.view import view_of
from lightstudio.render.gaussians.view_visibility import ViewVisibility, visibility_arrays
from lightstudio.render.model import Model
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.subject import Subject
from lightstudio.score.description import Camera, Framing
from lightstudio.score.moves import Pose
from lightstudio.sources.capture.contents import Capture, digest_of
from lightstudio.sources.capture.floor import Floor
from lightstudio.sources.capture.light_cache import Arrays, cached_arrays
from lightstudio.sources.capture.light_points import coarse_points, points_of_light
from lightstudio.sources.capture.point_clouds import as_gaussians

SURVEY_SIDE = 640  # pixels, of the views that find what shows
POINT_ARRAYS = "position", "normal", "color", "uv", "weight", "emphasis"
PLACE_GAIN = 1.6  # a place's points are spread thinner than an object's
SURVEY_MARGIN = 1.3  # times the frame, for what shows between two views


def capture_model(
    device: Device,
    capture: Capture,
    frame: SubjectFrame,
    floor: Floor | None,
    views: Sequence[Camera],
    count: int,
) -> Model:
    """With views, it is `count` points of light, placed for those. With none, its Gaussians."""
    gaussians, own = capture, frame
    if isinstance(gaussians, PointCloud):
        gaussians = as_gaussians(gaussians, frame)
        own = replace(IDENTITY_FRAME, outline=frame.outline, region=frame.region)
    coarse = coarse_points(gaussians, own, abi.MAX_STARS)
    if floor and frame.outline is not None:
        gaussians, frame = floor.under(gaussians, own), floor.framed(frame)
    subject = replace(Subject.of(coarse), subject_frame=frame)
    if not views:
        uploaded = DeviceGaussians.upload(device, gaussians, own)
        return Model(uploaded, Cloud.upload(device, coarse), subject)

    aspect, is_cloud = views[0].aspect or 1, isinstance(capture, PointCloud)
    width, height = (max(round(SURVEY_SIDE * min(side, 1)), 1) for side in (aspect, 1 / aspect))
    path = [view_of(camera, subject, (width, height)) for camera in views]
    path = [view._replace(focal=view.focal / SURVEY_MARGIN) for view in path]

    def surveyed() -> Arrays:
        uploaded = DeviceGaussians.upload(device, gaussians, own)
        rows = own.rows_from_capture(gaussians.position)
        found = survey(uploaded, rows, path, (width, height))
        if not found.views:
            # It may still cross the frame between two views. The renderer refuses it otherwise.
            whole = Camera(Pose(), Framing("subject", (0.5, 0.5), 1), 0, 0)
            found = survey(uploaded, rows, [view_of(whole, subject, found.size)], found.size)
        del uploaded
        if not found.widest.any():
            return {}
        points, chosen = points_of_light(gaussians, own, rows, found, count, is_cloud)
        return {name: getattr(points, name) for name in POINT_ARRAYS} | visibility_arrays(
            found, rows, chosen
        )

    def key() -> str:
        placed = own.centre, own.right, own.up, own.unit, bool(own.region)
        return repr((digest_of(gaussians), placed, path, width, height, count, is_cloud))

    return _lit(device, cached_arrays(key, surveyed), coarse, frame)


def _lit(device: Device, arrays: Arrays, coarse: Points, frame: SubjectFrame) -> Model:
    points, view_visibility = replace(coarse, emphasis=coarse.emphasis * np.float32(1e-9)), None
    if arrays:
        own: dict[str, Any] = {name: arrays.pop(name) for name in POINT_ARRAYS}
        points = replace(coarse, **own)
        view_visibility = ViewVisibility(device.upload(arrays.pop("showing")), **arrays)
    lit = Model.of(Cloud.upload(device, points))
    subject = _as_seen(lit.subject, arrays["depths"].tolist() if arrays else [VIEWPOINT.eye])
    gain = subject.gain * (PLACE_GAIN if frame.region else 1)
    subject = replace(subject, subject_frame=frame, gain=gain)
    return replace(lit, subject=subject, view_visibility=view_visibility)


def _as_seen(subject: Subject, depths: list[float]) -> Subject:
    """A sky has most of a place's area, but should set neither its exposure nor its stars."""
    even = Subject.of(replace(subject.sample, weight=np.ones_like(subject.sample.weight)))
    typical = min(math.fsum(depths) / len(depths) / VIEWPOINT.eye, 1.2)
    mean_light = min(subject.mean_light, even.mean_light * typical * typical / 2)
    closeness = min(max(min(depths) / VIEWPOINT.eye, 1e-4), 1)
    return replace(even, mean_light=mean_light, closeness=closeness)
