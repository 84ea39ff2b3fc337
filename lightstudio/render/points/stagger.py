"""Delays each word of a cue by its own time, within one flight."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record
from lightstudio.native.device import Buffer
from lightstudio.render.points.cloud import Cloud
from lightstudio.score.cues import StaggeredFlight
from lightstudio.score.description import Flight

NOISE_GAIN = 1.6  # as in flight.h


@identity_record
class WordCloud(Cloud):
    word: NDArray[np.intp]  # which word each point belongs to
    along: NDArray[np.float64]  # from 0 where that word's reading starts, to 1

    @classmethod
    def of(cls, cloud: Cloud, word: NDArray[np.intp], along: NDArray[np.float64]) -> Self:
        """The arrays are in priority order, which the cloud need not be."""
        planes = cloud.planes.shape[0]
        ranks = cloud.device.download(cloud.planes.rows(planes - 1, planes))[0].astype(np.intp)
        return cls(
            cloud.device, cloud.planes, cloud.count, cloud.viewpoint, word[ranks], along[ranks]
        )


def stagger(routes: Buffer, cloud: Cloud, flight: Flight) -> None:
    """Adds the delays to the routes' last plane, which is the noise that makes a front ragged.
    With no front, `delay_at` in flight.h gives 0.5 + 0.5 * ragged * NOISE_GAIN * noise."""
    if isinstance(flight, StaggeredFlight) and isinstance(cloud, WordCloud):
        delays = np.array(flight.delays)[cloud.word] + flight.across * (1 - cloud.along)
        noise = routes.rows(routes.shape[0] - 1, routes.shape[0])
        added = (2 * delays - 1) / (flight.ragged * NOISE_GAIN)
        cloud.device.fill(noise, (cloud.device.download(noise) + added).astype(np.float32))
