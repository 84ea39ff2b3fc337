"""Ten times the points, pixels, frames and shots."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import lightstudio
from benchmarks import tables
from benchmarks.clock import Replay
from benchmarks.workload import FRAME, SAMPLES, bike, cup, timeline_of, write_score
from lightstudio.native.device import Device
from lightstudio.render.film import Renderer
from lightstudio.scene.cache.settings import uncached


def _play(score: Path, device: str) -> tuple[float, int]:
    """Milliseconds to load a film and make every frame, and the process's peak memory in MB."""
    with uncached():
        # Starting up would hide how the rest grows.
        lightstudio.load(SAMPLES / "coffee.png", device=device, size="64x36", draft=True).frame(0)
        start = time.perf_counter()
        for _ in lightstudio.load(score, device=device).frames():
            pass
    elapsed = 1000 * (time.perf_counter() - start)
    # getrusage would count the parent's peak too.
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return elapsed, int(peak) // 1000


def growth(device: Device) -> None:
    def frame(points: int, size: str) -> tuple[float]:
        described = timeline_of(bike(points), size).describe(FRAME)
        return (Replay(Renderer(device), described).whole(),)

    def film(text: str) -> tuple[float, int]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(_play, write_score(text, "360p"), device.name.split()[0]).result()

    def shots(count: int) -> str:
        return "".join(
            f"{cup(50_000 + n)}duration = 0.5\ntransition = {{ type = 'morph', duration = 0.2 }}\n"
            for n in range(count)
        )

    steps = {
        "Points, from 100,000": (frame(100_000, "1080p"), frame(1_000_000, "1080p")),
        "Pixels, from 1216 by 682": (frame(600_000, "1216x682"), frame(600_000, "4k")),
        "Frames, from 600": (film(bike(50_000, 20)), film(bike(50_000, 200))),
        "Shots, from 10": (film(shots(10)), film(shots(100))),
    }
    tables.header("Ten times the", "ms before", "ms after", "time", "MB before", "MB after")
    for name, ((before, *small), (after, *large)) in steps.items():
        tables.row(name, before, after, tables.times(after / before), *(small + large or ("", "")))
