"""What each step does. It follows from the step's number alone, so the host never has to wait."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from lightstudio.core import exact, exact_arrays
from lightstudio.core.records import record
from lightstudio.native import abi

# Adam's rates at the first step and at the last.
RATES = {
    "position_rate": (2.5e-4, 3e-6),
    "scale_rate": (2.5e-2, 5e-3),
    "rotation_rate": (2.5e-3, 2.5e-3),
    "opacity_rate": (4.5e-2, 4.5e-2),
    "colour_rate": (5e-3, 2.5e-3),
    "harmonics_rate": (1.24e-3, 1.24e-3),
}
EXPOSURE_RATE = 0.2
COARSEST_SIDE = 128
DENSIFY_EVERY = 50  # steps
EVEN_GROWTH = 0.3  # 0 multiplies the count by the same amount each time, and 1 adds the same
COST_BESIDES_PIXELS = 0.3  # of a Gaussian, over that of its pixels at full size
# These are shares of the run.
REDUCED_UNTIL = 0.15, 0.4, 0.7  # to a quarter, a third and a half of each side
DENSIFY_FROM, GROWN_BY, DENSIFY_UNTIL = 0.06, 0.6, 0.85
EACH_DEGREE = 0.1
COOL_DOWN = 0.2  # in which all rates fall to a twentieth, so that the last photos leave no mark


def whole_batches(count: float) -> int:
    return int(count) // abi.TRAINING_BATCH * abi.TRAINING_BATCH


@lru_cache(maxsize=8)
def _shuffled(photos: int, epoch: int) -> list[int]:
    return list(np.argsort(exact_arrays.uniform(epoch, photos), kind="stable").tolist())


def _between(first: float, last: float, share: float) -> float:
    return first * exact.power(last / first, share)


@record
class Schedule:
    steps: int
    photos: int
    side: int  # the longest of a typical photo
    most_gaussians: int

    @property
    def first_gaussians(self) -> int:
        """At most, so that there is room to grow where the photos call for it."""
        return self.most_gaussians // 2

    def photo(self, step: int) -> int:
        return _shuffled(self.photos, step // self.photos)[step % self.photos]

    def factor(self, step: int) -> int:
        """How many of a photo's pixels, each way, are taken as one."""
        factor = 1 + sum(step / self.steps < end for end in REDUCED_UNTIL)
        return max(min(factor, self.side // COARSEST_SIDE), 1)

    def degree(self, step: int) -> int:
        return min(int(step / self.steps / EACH_DEGREE), 3)

    def count_before(self, step: int, count: int) -> int | None:
        """The number of Gaussians to densify to, or None if this step does not."""
        if step % DENSIFY_EVERY or not DENSIFY_FROM < step / self.steps < DENSIFY_UNTIL:
            return None
        rounds = max((GROWN_BY * self.steps - step) / DENSIFY_EVERY, 0) + 1
        even = count + (self.most_gaussians - count) / rounds
        wanted = _between(_between(count, self.most_gaussians, 1 / rounds), even, EVEN_GROWTH)
        return max(whole_batches(min(wanted + 0.5, 1.5 * count)), count)

    def costs(self, first: int, count: int) -> Iterator[float]:
        """The rough time of each step from `first`, in no unit. Late ones take 30 times as long."""
        for step in range(first, self.steps):
            count = self.count_before(step, count) or count
            yield count * (COST_BESIDES_PIXELS + 1 / self.factor(step) ** 2)

    def exposure_rate(self, step: int) -> float:
        """It starts slowly, since the first images are too rough to compare."""
        return EXPOSURE_RATE * min(10 * step / self.steps, 1)

    def set_rates(self, step: int, args: abi.UpdateArgs) -> None:
        share = step / self.steps
        # Adam's moments start at zero.
        unbiased = math.sqrt(1 - exact.power(1 - 1 / abi.VARIANCE_STEPS, step + 1)) / (
            1 - exact.power(1 - 1 / abi.MOMENTUM_STEPS, step + 1)
        )
        cooled = unbiased * min(0.05 + (1 - share) / COOL_DOWN, 1)
        for name, (first, last) in RATES.items():
            setattr(args, name, cooled * _between(first, last, share))
