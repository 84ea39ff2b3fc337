"""From a capture's shot to what is drawn: its Gaussians, or points of light."""

import logging
import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from lightstudio.media.captures.gaussians import Gaussians, PointCloud
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.scene.capture.beads import as_beads
from lightstudio.scene.capture.contents import Capture, note_if_unsure, noun_of, stand_upright
from lightstudio.scene.capture.light import points_of_light, sketch_of
from lightstudio.scene.capture.solid import Solid
from lightstudio.scene.capture.stage import ON_STAGE, VIEWPOINT, Stage
from lightstudio.scene.capture.view import View, view_of
from lightstudio.scene.cloud import Cloud
from lightstudio.scene.model import Model
from lightstudio.scene.subject import Subject
from lightstudio.score.description import Source

SURVEY_SIDE = 640  # pixels, of the views that find what shows
SURVEY_MARGIN = 1.3  # times the frame, for what shows between two views

log = logging.getLogger(__name__)


def solid_model(device: Device, capture: Capture, stage: Stage) -> Model:
    return _modelled(device, capture, stage)[0]


def _modelled(device: Device, capture: Capture, stage: Stage) -> tuple[Model, Solid, Gaussians]:
    gaussians, own = capture, stage
    if isinstance(gaussians, PointCloud):
        gaussians, own = as_beads(gaussians, stage), ON_STAGE
    solid, sketch = Solid.upload(device, gaussians, own), sketch_of(gaussians, own, abi.MAX_STARS)
    subject = replace(Subject.of(sketch), stage=stage)
    return Model(solid, Cloud.upload(device, sketch), subject), solid, gaussians


def capture_model(device: Device, source: Source, capture: Capture) -> Model:
    use = source.capture
    assert use
    assert isinstance(source.origin, Path)
    stage = stand_upright(capture, use.up)
    note_if_unsure(source.origin, stage)
    model, solid, gaussians = _modelled(device, capture, stage)
    if not use.views:
        return model

    aspect = use.views[0].aspect or 1
    width, height = (max(round(SURVEY_SIDE * min(side, 1)), 1) for side in (aspect, 1 / aspect))
    views = [view_of(camera, model.subject, (width, height)) for camera in use.views]
    views = [view._replace(focal=view.focal / SURVEY_MARGIN, aperture=0) for view in views]
    count = source.drawn()
    if len(capture) > count:
        log.info(
            f"{source.name}: its {len(capture):,} {noun_of(capture)}s are drawn as {count:,} "
            'points of light: raise points for more, or use style = "photo" for all'
        )
    beads = isinstance(capture, PointCloud)
    points = points_of_light(solid, gaussians, views, (width, height), count, beads)
    lit = Model.of(Cloud.upload(device, points))
    return replace(lit, subject=replace(_as_seen(lit.subject, views), stage=stage))


def _as_seen(subject: Subject, views: list[View]) -> Subject:
    """A sky has most of a place's area, but should set neither its exposure nor its stars."""
    even = Subject.of(replace(subject.sample, weight=np.ones_like(subject.sample.weight)))
    nearness = math.fsum(view.focus for view in views) / len(views) / VIEWPOINT.eye
    in_view = even.mean_light * nearness * nearness / 2
    return replace(even, mean_light=min(subject.mean_light, in_view))
