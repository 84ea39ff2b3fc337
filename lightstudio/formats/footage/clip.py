"""What every kind of clip can do."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from fractions import Fraction
from pathlib import Path

from lightstudio.core.vectors import Size
from lightstudio.formats.footage.planes import Planes
from lightstudio.formats.footage.times import FrameTimes

MOST_FRAMES, LONGEST_SIDE = 2_000_000, 8192

Frames = Generator[Planes, None, None]


class Clip(ABC):
    path: Path  # for messages
    count: int
    size: Size  # upright, and in square pixels
    times: FrameTimes | None = None  # a sequence has none of its own

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]

    def times_in(self, fps: Fraction) -> FrameTimes:
        """In a film of that rate."""
        return self.times or FrameTimes.steady(self.count, fps)

    @abstractmethod
    def frames(self, first: int) -> Frames:
        """From that one to the last. Each is the same wherever the reading began."""

    @abstractmethod
    def entry_to(self, number: int) -> int:
        """The frame from which decoding has to start, to reach that one."""

    def file_of(self, number: int) -> Path:
        return self.path
