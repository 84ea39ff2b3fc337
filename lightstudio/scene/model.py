"""A source on a device, ready to draw."""

from dataclasses import dataclass
from typing import Self

from lightstudio.native import abi
from lightstudio.scene.capture.sights import Sights
from lightstudio.scene.capture.solid import Solid
from lightstudio.scene.cloud import Cloud
from lightstudio.scene.subject import Subject


@dataclass(frozen=True)
class Model:
    body: Cloud | Solid
    stars: Cloud  # a solid draws none, but lends them to the stars of a shot that it morphs with
    subject: Subject
    sights: Sights | None = None  # for a capture's points of light

    @classmethod
    def of(cls, cloud: Cloud) -> Self:
        first = cloud.download(abi.MAX_STARS)
        return cls(cloud.arranged(), Cloud.upload(cloud.device, first), Subject.of(first))
