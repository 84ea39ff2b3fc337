"""A source on a device, ready to draw."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from lightstudio.core.records import record
from lightstudio.native import abi
from lightstudio.render.artwork import PlacedArtwork
from lightstudio.render.gaussians.buffers import DeviceGaussians
from lightstudio.render.gaussians.view_visibility import ViewVisibility
from lightstudio.render.ink import pigment_of
from lightstudio.render.photo.layered_picture import Photo
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.subject import Subject

if TYPE_CHECKING:
    from lightstudio.render.footage.playhead import Player

INK_GAIN = 0.5  # the density of a picture's shadows, over the light of its highlights


@record
class Model:
    body: Cloud | DeviceGaussians
    stars: Cloud  # Gaussians draw none, but a morph needs partners for the other shot's stars
    subject: Subject
    view_visibility: ViewVisibility | None = None  # for a capture's points of light
    artwork: PlacedArtwork | None = None  # that its points settle into
    ink_gain: float | None = None  # in place of an automatic exposure for ink
    photo: Photo | None = None  # that takes the place of its points at rest
    player: "Player | None" = None  # of a clip, whose playheads have the models to draw
    is_pigment: bool = False  # its colours are optical densities already

    @classmethod
    def of(cls, cloud: Cloud) -> Self:
        first = cloud.download(abi.MAX_STARS)
        return cls(cloud.arranged(), Cloud.upload(cloud.device, first), Subject.of(first))

    @property
    def as_ink(self) -> Self:
        """The same points with optical densities for colours."""
        return self if self.is_pigment else self._pigment

    @cached_property
    def _pigment(self) -> Self:
        assert isinstance(self.body, Cloud)
        stars = pigment_of(self.stars)
        dense = Subject.of(stars.download())
        gain = self.ink_gain or INK_GAIN * dense.gain
        subject = replace(self.subject, gain=gain, mean_light=dense.mean_light)
        return replace(
            self, body=pigment_of(self.body), stars=stars, subject=subject, is_pigment=True
        )
