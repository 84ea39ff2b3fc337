"""The choices of a training run, and their defaults, none of which depends on the device."""

import math
from collections.abc import Sequence

from lightstudio.core.errors import InputError
from lightstudio.core.records import record
from lightstudio.native import abi
from lightstudio.train.schedule import Schedule, whole_batches
from lightstudio.train.views import TrainingView

DEFAULT_SIDE = 1920
LIMITS = {
    "steps": (1, 1_000_000),
    "max_gaussians": (256, 20_000_000),
    "holdout": (2, 1_000_000),
    "max_side": (32, abi.TRAINING_SIDE),
}
STEPS_PER_PHOTO, FEWEST_STEPS, MOST_STEPS = 70, 4000, 30_000
PIXELS_PER_GAUSSIAN, FEWEST_GAUSSIANS, MOST_GAUSSIANS = 30, 150_000, 1_000_000


@record
class Settings:
    steps: int | None = None
    max_gaussians: int | None = None
    holdout: int | None = None
    max_side: int = DEFAULT_SIDE

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and low <= value <= high):
                option = name.replace("_", "-")
                raise InputError(
                    f"--{option} cannot be {value}: give a whole number from {low} to {high:,}"
                )

    def schedule_for(self, views: Sequence[TrainingView]) -> Schedule:
        width, height = sorted(view.lens.size for view in views)[len(views) // 2]
        steps = min(max(STEPS_PER_PHOTO * len(views), FEWEST_STEPS), MOST_STEPS)
        # Photos overlap, so what they show grows more slowly than their number.
        count = width * height * math.sqrt(len(views)) / PIXELS_PER_GAUSSIAN
        fewest = max(min(FEWEST_GAUSSIANS, width * height // 2), LIMITS["max_gaussians"][0])
        count = self.max_gaussians or min(max(count, fewest), MOST_GAUSSIANS)
        return Schedule(self.steps or steps, len(views), max(width, height), whole_batches(count))
