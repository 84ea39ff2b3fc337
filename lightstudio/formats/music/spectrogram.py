"""The power at each frequency, in hops of about 5 ms. Its windows look only backwards in time."""

from bisect import bisect_left
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from lightstudio.core import exact
from lightstudio.formats.music.audio import Sound
from lightstudio.formats.music.fourier import Floats, power_spectra

HOPS_PER_SECOND = 200
FFT_SIZE = 512
LOWEST, HIGHEST = 40, 16000  # the ends of a set of bands, in hertz
# Low notes need a long window to be told apart, and high ones a short window to stay sharp.
LONG_WINDOW, SHORT_WINDOW = Fraction(46, 1000), Fraction(11, 1000)
CROSSOVER = 2500  # hertz
DECIMATED_RATE = 12000  # at most; the long window needs only the low frequencies
TAIL = 16  # hops after the sound's end, by which time every window is empty


class Spectrogram:
    def __init__(self, sound: Sound, hops_per_second: int = HOPS_PER_SECOND) -> None:
        self._sound = sound
        self._factor = -(-sound.rate // DECIMATED_RATE)
        self._hop = self._factor * max(sound.rate // (hops_per_second * self._factor), 1)
        self.step = Fraction(self._hop, sound.rate)
        self.hops = len(sound.samples) // self._hop + 1 + TAIL
        low_rate = Fraction(sound.rate, self._factor)
        self._long = _window(int(LONG_WINDOW * low_rate))
        self._short = _window(int(SHORT_WINDOW * sound.rate))
        low = [k * low_rate / FFT_SIZE for k in range(FFT_SIZE // 2)]
        high = [Fraction(k * sound.rate, FFT_SIZE) for k in range(FFT_SIZE // 2)]
        self._low = slice(1, bisect_left(low, CROSSOVER))
        self._high = slice(bisect_left(high, CROSSOVER), None)
        self.frequencies = low[self._low] + high[self._high]

    def row_of(self, hertz: float) -> int:
        return bisect_left(self.frequencies, hertz)

    def log_spaced(self, count: int) -> NDArray[np.intp]:
        """Each band's first row and the one after its last. None is narrower than one row."""
        highest = min(HIGHEST, 0.45 * self._sound.rate)
        hertz = (LOWEST * exact.power(highest / LOWEST, k / count) for k in range(count + 1))
        edges = np.array([self.row_of(edge) for edge in hertz])
        firsts = np.minimum(edges[:-1], len(self.frequencies) - 1)
        return np.stack([firsts, np.maximum(edges[1:], firsts + 1)], axis=1)

    def running_power(self, hops: range) -> NDArray[np.float64]:
        """The total power below each row, for `band_power`."""
        totals = np.zeros((len(self.frequencies) + 1, len(hops)))
        np.cumsum(self.power(hops), axis=0, dtype=np.float64, out=totals[1:])
        return totals

    def power(self, hops: range) -> Floats:
        """Frequencies x hops. A column adds up to the mean square of the samples."""
        full = self._mono(hops, history=(FFT_SIZE + 4) * self._factor)
        decimated = decimate(full, self._factor)
        low, high = power_spectra(
            _frames(decimated, self._hop // self._factor, len(hops)) * self._long,
            _frames(full, self._hop, len(hops)) * self._short,
        )
        return np.concatenate([low[self._low], high[self._high]])

    def roughness(self, hops: range) -> NDArray[np.float64]:
        """The size of the sample-to-sample differences in each hop, which times attacks sharply."""
        jumps = np.diff(self._mono(hops, history=self._hop)).reshape(-1, self._hop)
        energy: NDArray[np.int64] = (jumps * jumps).sum(axis=1)
        return np.sqrt(energy, dtype=np.float64)

    def _mono(self, hops: range, history: int) -> NDArray[np.int64]:
        """Left plus right, from `history` samples before the first hop to the last hop."""
        first, stop = hops[0] * self._hop - history, hops[-1] * self._hop + 1
        mono = np.zeros(stop - first, np.int64)
        part = self._sound.samples[max(first, 0) : stop]
        inside = mono[max(-first, 0) :][: len(part)]
        inside += part[:, 0]
        inside += part[:, -1]
        return mono


def band_power(totals: NDArray[np.float64], bands: NDArray[np.intp]) -> Floats:
    power: NDArray[np.float64] = totals[bands[:, 1]] - totals[bands[:, 0]]
    return power.astype(np.float32)


def _window(length: int) -> Floats:
    """A column, oldest sample first. It peaks near its newest end, so that attacks show early."""
    length = min(max(length, 2), FFT_SIZE)
    age = np.arange(length, 0, -1) / (length + 1)
    shape = age * age * (1 - age) * (1 - age) * (1 - age)
    window = np.zeros((FFT_SIZE, 1), np.float32)
    # Parseval's theorem, for half a spectrum of two channels' sum.
    window[-length:, 0] = shape / np.sqrt(2 * FFT_SIZE * np.cumsum(shape * shape)[-1])
    return window


def decimate(samples: NDArray[np.int64], factor: int) -> NDArray[np.float64]:
    """Keeps one sample in `factor`, ending on the last. Four moving averages prevent aliasing."""
    for _ in range(4):
        count = len(samples) - factor + 1
        samples = sum((samples[k : k + count] for k in range(1, factor)), samples[:count])
    return samples[(len(samples) - 1) % factor :: factor] / (factor * factor * factor * factor)


def _frames(samples: NDArray[np.int64 | np.float64], hop: int, count: int) -> Floats:
    needed = samples[-(FFT_SIZE + (count - 1) * hop) :].astype(np.float32)
    return np.ascontiguousarray(sliding_window_view(needed, FFT_SIZE)[::hop].T)
