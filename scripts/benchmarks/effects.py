"""What an effect adds to a frame, with its script and all else that the host does for it."""

import shutil
import statistics
import time
from collections import deque
from pathlib import Path

import lightstudio
from benchmarks import tables
from benchmarks.workload import FOLDER, SCORES, bike, quoted, write_score
from lightstudio.loading import load_timeline
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import CpuDevice, Device
from lightstudio.render.renderer import Renderer
from lightstudio.score.overrides import Overrides
from lightstudio.score.shipped_effects import SHIPPED

GUIDE = SCORES / "effects" / "scanlines.cu"


def _cases() -> dict[str, str]:
    """A script that only passes a moving input on is not run again, so one case computes."""
    computing = Path(shutil.copy(GUIDE, FOLDER))
    script = Path(f"{GUIDE}.lua").read_text().replace('["depth"]', '["depth"].value / 2')
    Path(f"{computing}.lua").write_text(script)
    own = "[[effect]]\nkernel = {}\ninputs.depth = {{ from = 0, to = 1 }}"
    return {
        "No effect": "",
        "The guide's scanlines": own.format(quoted(GUIDE)),
        "The same, with arithmetic on a moving input": own.format(quoted(computing)),
    } | {f"`{name}`": f"[[effect]]\nuse = '{name}'" for name in SHIPPED}


def _streamed(film: lightstudio.Film, numbers: range) -> None:
    deque(film.frames(numbers.start, numbers.stop), maxlen=0)


def _awaited(film: lightstudio.Film, numbers: range) -> None:
    deque(map(film.frame, numbers), maxlen=0)


def effects(device: Device) -> None:
    """The cases take turns, so a host whose pace drifts affects them alike."""
    if isinstance(device, CudaDevice):
        return _through_the_api(device)
    assert isinstance(device, CpuDevice)
    for threads in sorted({1, device.threads}):
        _against_a_plain_frame(CpuDevice(threads))


def _against_a_plain_frame(device: CpuDevice, rounds: int = 21) -> None:
    """One thread is timed in CPU time, which other programs disturb less."""
    clock = time.process_time if device.threads == 1 else time.perf_counter
    films = {
        name: load_timeline(write_score(bike(seconds=150) + text), Overrides(allow_code=True))
        for name, text in _cases().items()
    }
    renderers = {name: Renderer(device) for name in films}
    times: dict[str, list[float]] = {name: [] for name in films}
    for number in range(1 + rounds):
        for name, film in films.items():
            start = clock()
            renderers[name].rgb(film.describe(number))
            times[name].append(1000 * (clock() - start))
    tables.header(f"1080p RGB on {device.name}", "ms", "added", "of a plain frame")
    plain = times["No effect"][1:]
    for name, (_, *own) in times.items():
        added = statistics.median(a - b for a, b in zip(own, plain, strict=True))
        cells = ("", "") if name == "No effect" else (added, added / statistics.median(plain))
        tables.row(name, statistics.median(own), *cells)


def _through_the_api(device: CudaDevice, rounds: int = 21, count: int = 100) -> None:
    on = {"device": device.name.split()[0], "allow_code": True}
    films = {
        name: lightstudio.load(write_score(bike(seconds=150) + text), **on)
        for name, text in _cases().items()
    }
    times = {name: ([], []) for name in films}
    for turn in range(2 * rounds + 2):
        for name, film in films.items():
            start = time.perf_counter()
            (_streamed, _awaited)[turn % 2](film, range(turn * count, (turn + 1) * count))
            times[name][turn % 2].append(1000 * (time.perf_counter() - start) / count)
    tables.header("ms per 1080p RGB frame", "`film.frames()`", "added", "`film.frame(n)`", "added")
    for name, ways in times.items():
        cells = []
        for own, plain in zip(ways, times["No effect"], strict=True):
            added = statistics.median(a - b for a, b in zip(own[1:], plain[1:], strict=True))
            cells += statistics.median(own[1:]), "" if own is plain else added
        tables.row(name, *cells)
