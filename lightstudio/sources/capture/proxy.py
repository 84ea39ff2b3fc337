"""A few opaque ellipsoids that stand in for a capture, and the small trial views drawn of them."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightstudio.core import exact_arrays
from lightstudio.core.exact import LN2
from lightstudio.core.exact_arrays import quantile, total
from lightstudio.core.records import identity_record
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.render.gaussians.subject_frame import Rows, SubjectFrame, along, lengths
from lightstudio.sources.capture.emphasis import distinctness
from lightstudio.sources.capture.sampling import colours_of, from_own_axes, sample_of

ELLIPSOIDS, SAMPLES, PIXELS = 32768, 1024, 880
OCTAVES = 64  # of size, to each side of 1
NEAR = 0.002  # in the frame's units
MOST_DISTINCT = 5  # what an unusual colour adds to a Gaussian's weight of 1
COARSE = 25  # times the median size
# The angle, in radians, that a Gaussian has in the photos of a capture with so many.
RESOLVED, USUAL_COUNT = 0.002, 300_000


class Measures(NamedTuple):
    """Of some views. ls_trial_measure describes all but the last."""

    covered: Rows
    blocked: Rows
    sharp: Rows
    fine: Rows
    clear: Rows
    detail: Rows
    unhidden: Rows
    resolved: Rows
    depth: Rows
    shown: NDArray[np.bool_]  # by view and sample


def _thinned(gaussians: Gaussians) -> tuple[NDArray[np.intp], Rows]:
    """A sample, and the chance that each had. That goes by width, which is half way between
    keeping the detail and keeping the sky."""
    a, b, c = np.clip(gaussians.log_scale, -40, 40)
    log_area = a + b + c - np.minimum(np.minimum(a, b), c) + np.clip(gaussians.logit, -20, 0)
    octaves = np.clip(np.rint(log_area * np.float32(0.5 / LN2)), -OCTAVES, OCTAVES)
    classes = octaves.astype(np.intp) + OCTAVES
    counts = np.bincount(classes, minlength=2 * OCTAVES + 1)
    chances = np.ldexp(1.0, 2 * OCTAVES - np.arange(2 * OCTAVES + 1)[::-1])
    for _ in range(1000):
        if total(np.minimum(chances, 1) * counts) <= ELLIPSOIDS:
            break
        chances *= 0.9
    chances = np.minimum(chances, 1)[classes]
    chosen = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0))
    return chosen, chances[chosen]


def _placed(gaussians: Gaussians, frame: SubjectFrame, chosen: NDArray[np.intp]) -> list[Rows]:
    """Their centres, deviations and sizes."""
    centres = np.clip(frame.rows_from_capture(gaussians.position[:, chosen]), -1e6, 1e6)
    deviations = exact_arrays.exp(np.clip(gaussians.log_scale[:, chosen], -60, 60))
    deviations = np.clip(deviations / frame.unit, 1e-9, 1e5)
    _, middle, longest = np.sort(deviations, axis=0)
    return [centres, deviations, np.sqrt(middle * longest)]


def _ellipsoids(gaussians: Gaussians, frame: SubjectFrame) -> NDArray[np.float32]:
    chosen, chances = _thinned(gaussians)
    centres, deviations, sizes = _placed(gaussians, frame, chosen)
    # From any side, each hides as much as the Gaussians that it stands for.
    radii = deviations * np.sqrt(2 * exact_arrays.sigmoid(gaussians.logit[chosen]) / chances)
    own = (from_own_axes(gaussians, chosen, radii * np.eye(3)[:, [axis]]) for axis in range(3))
    axes = (along((frame.right, frame.up, frame.back), axis) for axis in own)
    planes = np.vstack([centres, *axes, sizes]).astype(np.float32)
    return np.pad(planes, ((0, 0), (0, -len(chosen) % abi.TRIAL_BATCH)))


@identity_record
class Proxy:
    """Everything is in one subject frame."""

    device: Device
    planes: Buffer
    uploaded_samples: Buffer
    samples: Rows  # the centres of Gaussians that are picked by opacity and colour
    size: float  # of the median one
    resolved: float

    @classmethod
    def of(cls, device: Device, gaussians: Gaussians, frame: SubjectFrame) -> Self:
        chosen, opacities = sample_of(gaussians, 8 * SAMPLES)
        distinct = distinctness(colours_of(gaussians, chosen), opacities)
        running = np.cumsum(opacities * (1 + MOST_DISTINCT * distinct))
        picks = np.searchsorted(running, (np.arange(SAMPLES) + 0.5) / SAMPLES * running[-1])
        centres, _, sizes = _placed(gaussians, frame, chosen[picks])
        samples = device.upload(np.vstack([centres, sizes]).astype(np.float32))
        resolved = RESOLVED * math.sqrt(USUAL_COUNT / len(gaussians))
        planes, size = device.upload(_ellipsoids(gaussians, frame)), quantile(sizes)
        return cls(device, planes, samples, centres, size, resolved)

    def measure(
        self,
        positions: Rows,
        forwards: Rows,
        slope: float,
        aspect: float,
        reach: ArrayLike = 0,
        near: float = NEAR,
    ) -> Measures:
        """Level views, each a column. `slope` is the tangent of half their vertical angle."""
        device, views, height = self.device, positions.shape[1], round(math.sqrt(PIXELS / aspect))
        x, y, z = forwards
        level = np.stack([x + 1e-12, 0 * y, z])
        a, _, c = level / lengths(level)
        right, down = (-c, 0 * y, a), (a * y, -a * x - c * z, c * y)
        lens = np.full(views, height / 2 / slope), np.broadcast_to(reach, views)
        cameras = np.column_stack([*positions, *right, *down, *forwards, *lens])

        args = abi.TrialArgs(planes=self.planes, samples=self.uploaded_samples, near=near)
        args.count, args.sample_count, args.views = self.planes.shape[1], SAMPLES, views
        args.width, args.height = round(height * aspect), height
        args.coarse, args.resolved = COARSE * self.size, self.resolved
        args.cameras = device.upload(cameras.astype(np.float32))
        args.nearest = device.empty(views * args.width * height, np.uint64)
        args.measures = measures = device.empty((abi.TRIAL_MEASURES, views), np.float32)
        args.shown = shown = device.empty((views, SAMPLES), np.uint8)
        device.run("trial", args)
        rows = device.download(measures).astype(np.float64)
        return Measures._make([*rows, device.download(shown).view(np.bool_)])
