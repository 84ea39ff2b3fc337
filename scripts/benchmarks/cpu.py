"""Whole frames on the CPU, by stage, by thread count and by vector width."""

import statistics

from benchmarks import peers, tables
from benchmarks.clock import STAGES, Replay, wall_time
from benchmarks.workload import CASES, frame_of, splats_of
from lightstudio.native.device import VECTORS, CpuDevice, usable_cores
from lightstudio.render.renderer import Renderer

ROUNDS = 5


def steady_time(replay: Replay) -> float:
    """As in a film. Threads that have slept take several frames to spread over the cores."""
    frames = 3 * replay.device.threads
    return wall_time(replay, repeats=frames, warm_up=frames // 3)


def frames(_: object) -> None:
    sharp, one = frame_of("sharp"), Renderer(CpuDevice(1))
    replays = {f"{case}, 1 thread": Replay(Renderer(one.device), frame_of(case)) for case in CASES}
    for threads in sorted({2, usable_cores()} - {1}):
        replays[f"sharp, {threads} threads"] = Replay(Renderer(CpuDevice(threads)), sharp)
    for path in reversed(list(VECTORS)[: VECTORS[one.device.code_path]]):
        replays[f"sharp, 1 thread, {path}"] = Replay(Renderer(CpuDevice(1, path)), sharp)
    # They take turns, since a machine's pace drifts.
    rounds = [{name: steady_time(one) for name, one in replays.items()} for _ in range(ROUNDS)]
    wholes = {name: statistics.median(times[name] for times in rounds) for name in replays}
    first = next(iter(wholes.values()))
    tables.header(f"ms per 1080p frame, {one.device.code_path}", *STAGES, "whole", "pace")
    for name, replay in replays.items():
        tables.row(name, *replay.stages(), wholes[name], tables.times(first / wholes[name]))
    plain = peers.plain_on_cpu(splats_of(sharp), sharp.size)
    tables.row("sharp, 1 thread, the plain splatter", plain, *[""] * 4)
