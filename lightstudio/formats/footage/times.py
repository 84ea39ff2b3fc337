"""When each frame of a clip shows."""

import math
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import identity_record

USUAL_RATES = [
    *map(Fraction, (24, 25, 30, 48, 50, 60, 90, 100, 120, 240, 10, 12, 15, 20)),
    *(Fraction(1000 * rate, 1001) for rate in (24, 30, 48, 60, 120, 240)),
]
JITTER = 0.002  # seconds, by which a phone's clock or a file's rounding may miss a steady rate


@identity_record
class FrameTimes:
    starts: NDArray[np.int64]  # in ticks from the first frame, and then the clip's end
    tick: Fraction  # in seconds
    slack: Fraction = Fraction(0)  # how much too late rounding may have made a start

    @classmethod
    def steady(cls, count: int, rate: Fraction) -> Self:
        return cls(np.arange(count + 1, dtype=np.int64), 1 / rate)

    @classmethod
    def of(cls, starts: NDArray[np.int64], tick: Fraction) -> Self:
        """Jitter round a usual rate is evened out. In a film of that rate, it would otherwise make
        frames repeat and skip."""
        starts, count = starts - starts[0], len(starts) - 1
        seconds, numbers = starts[:-1] * float(tick), np.arange(count)
        miss, rate = min((np.abs(seconds - numbers / float(r)).max(), r) for r in USUAL_RATES)
        if count > 2 and miss <= JITTER and miss * rate < 0.25:
            end = max(round(int(starts[-1]) * tick * rate), count)  # the last frame may be held
            return cls(np.append(numbers, end), 1 / rate)
        return cls(starts, tick, min(tick, Fraction(1, 1000)) / 2)

    @property
    def length(self) -> Fraction:
        return self.time_of(len(self.starts) - 1)

    @property
    def rate(self) -> Fraction:
        """The usual one, leaving out any frames that were dropped or held."""
        gaps = np.diff(self.starts)
        median = np.sort(gaps)[len(gaps) // 2]
        usual = gaps[np.abs(gaps - median) <= median // 4]
        return len(usual) / (int(usual.sum()) * self.tick)

    def time_of(self, number: int) -> Fraction:
        return int(self.starts[number]) * self.tick

    def number_at(self, time: Fraction) -> int:
        """The last frame that has started by then."""
        ticks = math.floor((time + self.slack) / self.tick)
        return int(self.starts[:-1].searchsorted(ticks, "right")) - 1
