"""Turns a shot's source into what is drawn."""

import hashlib
import logging
from dataclasses import dataclass
from typing import Self

from lightstudio.errors import InputError
from lightstudio.media import ply
from lightstudio.media.picture import NO_DEPTH_HINT, Picture, read_picture
from lightstudio.media.points import Points
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.scene.cloud import Cloud
from lightstudio.scene.subject import Subject
from lightstudio.scene.tracer import trace_picture
from lightstudio.scene.words import lay_out_words, picture_of
from lightstudio.score.description import Source, Words, is_traced_file

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    """A source, ready to draw."""

    body: Cloud
    stars: Cloud
    subject: Subject

    @classmethod
    def of(cls, cloud: Cloud) -> Self:
        first = cloud.download(abi.MAX_STARS)
        return cls(cloud.arranged(), Cloud.upload(cloud.device, first), Subject.of(first))


def read_source(source: Source) -> Picture | Points:
    path = source.origin
    if isinstance(path, Words):
        return picture_of(path)
    if not is_traced_file(path):
        return read_picture(path, source.depth, source.mask, source.reading)
    points, held = ply.read(path, source.points or source.cap)
    if source.points is None and held > source.cap:
        log.warning(
            f"{source.name} holds {held:,} points, so its first {source.cap:,} are used: "
            "raise max_points under [film] for more"
        )
    elif source.points and source.points > held:
        log.warning(f"{source.name} holds only {held:,} points: trace it again for more")
    return points.first(source.drawn(len(points)))


def digest_source(source: Source) -> str:
    """A hash of the decoded contents, which saving the same pixels again does not change."""
    contents = read_source(source)
    if isinstance(contents, Picture):
        return contents.digest()
    return hashlib.sha256(ply.encode(contents)).hexdigest()


def load_model(device: Device, source: Source) -> Model:
    model = Model.of(_cloud(device, source))
    if model.subject.mean_light == 0:
        log.warning(f"{source.name} is black where it is kept, so it gives no light: brighten it")
    return model


def _cloud(device: Device, source: Source) -> Cloud:
    contents = read_source(source)
    if isinstance(contents, Points):
        return Cloud.upload(device, contents)
    try:
        cloud = trace_picture(device, contents, source.drawn(), source.density)
    except InputError as error:
        raise InputError(f"{source.mask or source.name}: {error}") from None
    if isinstance(source.origin, Words):
        return Cloud.upload(device, lay_out_words(source.origin, contents, cloud.download()))
    if contents.depth is None:
        log.info(NO_DEPTH_HINT)
    return cloud
