"""Gaussian-splat captures on the CPU: beside scalar code, and with what deforms them."""

import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np

from benchmarks import captures, tables
from benchmarks.clock import Replay, wall_time
from benchmarks.workload import FOLDER, quoted, timeline_of
from lightstudio.native import abi
from lightstudio.native.device import CpuDevice, Device, usable_cores
from lightstudio.native.library import load_library
from lightstudio.render.renderer import Renderer
from lightstudio.score.description import Frame

SOURCES = Path(__file__).parents[2] / "kernels" / "cpu"
ROUNDS = 7
LAMP, DRIFT = "look.light.strength = 1\n", "look.drift = 0.2\n"
# Each is timed half way through its transition, if it has one.
FEATURES = {
    "plain": "",
    "a lamp": LAMP,
    "drift": DRIFT,
    "lamp, drift and turbulence": f"{LAMP}{DRIFT}look.turbulence = 0.3\n",
    "gather": "transition = { type = 'gather', duration = 2 }\n",
}
JOINS = "sweep", "morph"


class _Scalar(CpuDevice):
    """The same source on one thread, built with the compiler's vectorisers off."""

    def __init__(self) -> None:
        Device.__init__(self, self._library_without_vectors(), abi.Options(threads=1))

    @staticmethod
    def _library_without_vectors() -> ctypes.CDLL:
        flags = "-std=c++17 -O3 -shared -fPIC -pthread -fvisibility=hidden -ffp-contract=off "
        flags += "-fno-math-errno -fno-trapping-math -fno-tree-vectorize -fno-tree-slp-vectorize"
        flags += f' -DLS_HEADER_HASH="{abi.HEADER_HASH}"'
        sources, built = sorted(SOURCES.rglob("*.cpp")), FOLDER / "scalar.so"
        subprocess.run(
            [os.environ.get("CXX", "c++"), *flags.split(), *sources, "-o", built], check=True
        )
        return load_library(str(built))


def _times(replays: dict[str, Replay]) -> dict[str, float]:
    """They take turns, since a machine's pace drifts."""
    rounds = [[wall_time(replay, 1, 0) for replay in replays.values()] for _ in range(ROUNDS)]
    return dict(zip(replays, np.median(rounds, axis=0).tolist(), strict=True))


def _by_threads() -> None:
    devices: dict[str, CpuDevice] = {"scalar": _Scalar()}
    for threads in sorted({1, 2, usable_cores()}):
        devices[f"{threads} thread{'s' * (threads > 1)}"] = CpuDevice(threads)
    vectors = devices["1 thread"].code_path
    tables.header(f"ms per 1080p frame, {vectors}", *devices, "scalar over 2 threads")
    for name, (path, settings) in captures.cases().items():
        frame = captures.frame_of(path, settings)
        times = _times({key: Replay(Renderer(one), frame) for key, one in devices.items()})
        tables.row(name, *times.values(), tables.times(times["scalar"] / times["2 threads"]))


def featured_frames(path: Path) -> dict[str, Frame]:
    """The camera stays still, so that every frame has the same view."""
    shot = f"[[shot]]\nsource = {quoted(path)}\nduration = 4\ncamera.move = 'still'\n"
    frames = {name: timeline_of(shot + keys).describe(30) for name, keys in FEATURES.items()}
    for kind in JOINS:
        timeline = timeline_of(f"{shot}{shot}transition = {{ type = '{kind}', duration = 2 }}")
        frames[f"{kind} between two shots of it"] = timeline.describe(150)
    return frames


def _by_feature() -> None:
    device = CpuDevice(1)
    for path in captures.FILES:
        frames = featured_frames(path)
        times = _times({name: Replay(Renderer(device), frame) for name, frame in frames.items()})
        tables.header(f"{path.name}, 1080p, 1 thread", "ms", "over plain")
        for name, time in times.items():
            tables.row(name, time, tables.times(time / times["plain"]))


def on_cpu(_: object) -> None:
    _by_threads()
    _by_feature()
