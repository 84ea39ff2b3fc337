"""Occlusion for a capture's points of light: each point's visibility in the surveyed views."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightstudio.core.records import identity_record
from lightstudio.core.vectors import Size
from lightstudio.native import abi
from lightstudio.native.device import Buffer
from lightstudio.render.gaussians.subject_frame import Rows, lengths
from lightstudio.render.gaussians.survey import Survey
from lightstudio.render.gaussians.view import View


def _is_inside(view: View, size: Size, rows: Rows) -> NDArray[np.bool_]:
    x, y, depth = view.to_camera_space(rows)
    inside = depth > 0
    for offset, centre, side in zip((x, y), view.centre, size, strict=True):
        inside &= np.abs(offset * view.focal + (centre - side / 2) * depth) <= side / 2 * depth
    return np.asarray(inside)


def visibility_arrays(
    found: Survey, rows: Rows, chosen: NDArray[np.intp]
) -> dict[str, NDArray[Any]]:
    """The fields of a ViewVisibility, on the host. `chosen` has each point's Gaussian."""
    centres, widest = rows[:, chosen], found.widest[chosen]
    showing = np.empty((len(found.views), len(chosen)), np.uint8)
    known = np.empty(showing.shape, bool)
    for index, (view, (seen, areas)) in enumerate(zip(found.views, found.shown, strict=True)):
        every = np.zeros(len(found.widest))
        every[seen] = areas
        # The root leaves a slanting surface brighter than a photo would, so that rims glow.
        showing[index] = np.rint(255 * np.sqrt(np.minimum(every[chosen] / widest, 1)))
        known[index] = _is_inside(view, found.size, centres)
    # A point outside a view's frame takes its mean visibility in the other views.
    counts = known.sum(axis=0)
    typical = showing.sum(axis=0, dtype=np.int64, where=known) // np.maximum(counts, 1)
    np.copyto(showing, np.where(counts, typical, 255).astype(np.uint8), where=~known)
    positions, forwards = np.transpose(
        [(one.position, one.forward) for one in found.views], (1, 2, 0)
    )
    depths = np.array(found.depths)
    return {"showing": showing, "positions": positions, "forwards": forwards, "depths": depths}


@identity_record
class ViewVisibility:
    showing: Buffer  # a row for each view, and a byte for each point
    positions: Rows
    forwards: Rows
    depths: Rows

    def distances(self, position: ArrayLike, forward: ArrayLike) -> Rows:
        moved = lengths(self.positions - np.array(position)[:, None]) / self.depths
        return moved + lengths(self.forwards - np.array(forward)[:, None])

    def nearest(self, view: View) -> dict[int, float]:
        """A view's share reaches 0 just as another takes its place, so nothing pops."""
        nearness = 1 / (self.distances(view.position, view.forward) + 1e-9)
        order = np.argsort(-nearness, kind="stable").tolist()
        nearest, others = order[: abi.VISIBILITY_VIEWS], order[abi.VISIBILITY_VIEWS :]
        floor = nearness[others[0]] if others else 0
        shares = [float(nearness[index] - floor) + 1e-12 for index in nearest]
        whole = math.fsum(shares)
        return {index: share / whole for index, share in zip(nearest, shares, strict=True)}

    @cached_property
    def _rows(self) -> list[Buffer]:
        return [self.showing.rows(view, view + 1) for view in range(self.showing.shape[0])]

    def around(self, view: View) -> abi.ViewVisibility:
        shares = self.nearest(view)
        rows = [self._rows[index] for index in shares] * abi.VISIBILITY_VIEWS
        return abi.ViewVisibility(
            visibility=tuple(rows[: abi.VISIBILITY_VIEWS]), share=tuple(shares.values())
        )
