"""Leaves out the cameras and points that structure from motion has flung far from the scene."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.exact_arrays import quantile
from lightstudio.formats.datasets.dataset import PosedPhoto
from lightstudio.formats.datasets.listing import some_of
from lightstudio.train.views import Rows, distances

# In distances from the scene within which three quarters of the cameras stand. One far camera's
# steps would scatter all that it sees. A far point is harmless until it is as good as infinite.
FARTHEST_CAMERA, FARTHEST_POINT = 50, 10_000

log = logging.getLogger(__name__)


def without_strays(
    photos: Sequence[PosedPhoto], points: Rows
) -> tuple[list[PosedPhoto], NDArray[np.bool_]]:
    """The photos that are kept, and which of the points are."""
    places = np.array([photo.position for photo in photos]).T
    x, y, z = (quantile(row) for row in (points if points.size else places))
    away = distances(places, (x, y, z))
    usual = quantile(away, 0.75) or np.inf
    is_near = (away <= FARTHEST_CAMERA * usual).tolist()
    if strays := [str(photo.path) for photo, near in zip(photos, is_near, strict=True) if not near]:
        log.warning(
            f"{some_of(strays, 1)}: left out, since a camera so far from the others "
            "must have a wrong pose"
        )
    kept = [photo for photo, near in zip(photos, is_near, strict=True) if near]
    return kept, distances(points, (x, y, z)) <= FARTHEST_POINT * usual
