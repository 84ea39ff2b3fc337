"""Timing, on a device's own clock or on the wall's."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import pairwise

from lightstudio.native.abi import Packing
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import Device
from lightstudio.render.renderer import Renderer
from lightstudio.score.description import Frame

STAGES = "splat", "collapse", "finish"
WARM_UP = 2


def repeats_on(device: Device) -> int:
    return 200 if isinstance(device, CudaDevice) else 11


@cache
def stream_of(device: CudaDevice):
    """The benchmarks use CuPy for events, and to run their own kernels."""
    import cupy

    return cupy.cuda.ExternalStream(device.stream)


def mark(device: Device):
    """A moment, which does not make a GPU wait."""
    return stream_of(device).record() if isinstance(device, CudaDevice) else time.perf_counter()


def between(start, end) -> float:
    """In milliseconds, as are all times here."""
    if isinstance(start, float):
        return 1000 * (end - start)
    import cupy

    end.synchronize()
    return cupy.cuda.get_elapsed_time(start, end)


def device_time(device: Device, work: Callable[[], object], repeats: int | None = None) -> float:
    marks = []
    for _ in range((repeats or repeats_on(device)) + WARM_UP):
        work()
        marks.append(mark(device))
    return statistics.median(between(*span) for span in pairwise(marks[WARM_UP - 1 :]))


def wall_time(work: Callable[[], object], repeats: int = 3, warm_up: int = 1) -> float:
    times = []
    for _ in range(repeats + warm_up):
        start = time.perf_counter()
        work()
        times.append(between(start, time.perf_counter()))
    return statistics.median(times[warm_up:])


class Replay:
    """A frame's calls up to its packed pixels, to be run again without planning them."""

    def __init__(self, renderer: Renderer, frame: Frame, packing: Packing = Packing.YUV420) -> None:
        self.renderer, self.device, self.calls = renderer, renderer.device, []
        self._kept = []
        renderer.render(frame, [packing])
        run = self.device.run

        def record(stage, args):
            self.calls.append((stage, type(args).from_buffer_copy(args)))
            self._kept.append(args)  # and so its buffers, which a copy does not keep
            run(stage, args)

        self.device.run = record
        self._output = renderer.start(frame, [packing])
        del self.device.run
        self.device.wait()

    def __call__(self) -> None:
        for stage, args in self.calls:
            self.device.run(stage, args)

    def whole(self) -> float:
        return device_time(self.device, self)

    def stages(self) -> list[float]:
        """One after another, where a whole frame on a GPU overlaps two layers."""
        calls = [(stage, type(args).from_buffer_copy(args)) for stage, args in self.calls]
        for stage, args in calls:
            if stage == "splat":
                args.target.side_stream = False
        frames = []
        for _ in range(repeats_on(self.device)):
            frames.append([mark(self.device)])
            for stage, args in calls:
                self.device.run(stage, args)
                frames[-1].append(mark(self.device))
        times = defaultdict(lambda: [0.0] * len(frames))
        for index, marks in enumerate(frames):
            for (stage, _), span in zip(self.calls, pairwise(marks), strict=True):
                times[stage][index] += between(*span)
        return [statistics.median(times[stage]) for stage in STAGES]
