"""A source on a device, ready to draw."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from lightstudio.native import abi
from lightstudio.render.artwork import PlacedArtwork
from lightstudio.render.gaussians.buffers import DeviceGaussians
from lightstudio.render.gaussians.view_visibility import ViewVisibility
from lightstudio.render.ink import pigment_of
from lightstudio.render.photo.layered_picture import LayeredPicture
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.subject import Subject

INK_GAIN = 0.5  # the density of a picture's shadows, over the light of its highlights


@dataclass(frozen=True)
class Model:
    body: Cloud | DeviceGaussians
    stars: Cloud  # Gaussians draw none, but a morph needs partners for the other shot's stars
    subject: Subject
    view_visibility: ViewVisibility | None = None  # for a capture's points of light
    artwork: PlacedArtwork | None = None  # that its points settle into
    ink_gain: float | None = None  # in place of an automatic exposure for ink
    photo: LayeredPicture | None = None  # that takes the place of its points at rest

    @classmethod
    def of(cls, cloud: Cloud) -> Self:
        first = cloud.download(abi.MAX_STARS)
        return cls(cloud.arranged(), Cloud.upload(cloud.device, first), Subject.of(first))

    @cached_property
    def as_ink(self) -> Self:
        """The same points with optical densities for colours."""
        assert isinstance(self.body, Cloud)
        stars = pigment_of(self.stars)
        dense = Subject.of(stars.download())
        gain = self.ink_gain or INK_GAIN * dense.gain
        subject = replace(self.subject, gain=gain, mean_light=dense.mean_light)
        return replace(self, body=pigment_of(self.body), stars=stars, subject=subject)
