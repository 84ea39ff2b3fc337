"""Makes the depth of a clip steady. A model gives each frame a scale and an offset of its own, and
its estimate of a thing that has not moved still wavers."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

LOW, HIGH = 0.1, 0.9  # where a frame's own range is put, which leaves room for what comes nearer
FOLLOWING = 0.97  # of the last frame's scale. The rest is its own, so that errors do not add up
LEAST_CORRELATION = 0.5  # with the last frame, below which there has been a cut
SAME_COLOUR, SAME_DEPTH = 10, 0.1  # differences that still count as none, in levels and in nearness
HOLD = 0.85  # of the last frame's depth, where nothing has changed

Floats = NDArray[np.float64]


def _in_own_range(depth: Floats) -> Floats:
    low, high = np.quantile(depth[np.isfinite(depth)], [0.02, 0.98])
    if high - low <= 1e-5 * abs(high):
        return np.full(depth.shape, 0.5)
    shares = (np.where(np.isfinite(depth), depth, low) - low) / (high - low)
    return np.asarray(LOW + (HIGH - LOW) * shares)


def _matched(own: Floats, last: Floats, weights: Floats) -> Floats | None:
    """With the mean and the spread of the last. A regression would shrink the range each time."""
    means = [np.average(one, weights=weights) for one in (own, last)]
    spread = np.cov(own.reshape(-1), last.reshape(-1), aweights=weights.reshape(-1))
    if spread[0, 1] <= LEAST_CORRELATION * np.sqrt(spread[0, 0] * spread[1, 1]) + 1e-12:
        return None
    return np.asarray((own - means[0]) * np.sqrt(spread[1, 1] / spread[0, 0]) + means[1])


class Steadier:
    """It remembers one frame, so a clip may have any length."""

    def __init__(self) -> None:
        self._last: tuple[Floats, Floats] | None = None

    def next(self, depth: Floats, frame: Image.Image) -> NDArray[np.float32]:
        """From 0 to 1, for the frames in order."""
        steady = _in_own_range(depth)
        colours = np.asarray(frame.resize(depth.shape[::-1], Image.Resampling.BOX), np.float64)
        if self._last:
            last, last_colours = self._last
            still = np.exp(-np.square((colours - last_colours) / SAME_COLOUR).mean(axis=2))
            if (matched := _matched(steady, last, still + 0.02)) is not None:
                steady += FOLLOWING * (matched - steady)
                # A thing of the same colour may still have come before another.
                steady += (
                    HOLD
                    * still
                    * np.exp(-np.square((steady - last) / SAME_DEPTH))
                    * (last - steady)
                )
        self._last = steady, colours
        return steady.clip(0, 1).astype(np.float32)
