"""Whole frames on a GPU: by stage, beside their peers and floors, and through the API."""

import gc
import time
from collections import deque
from functools import partial

import numpy as np

import lightstudio
from benchmarks import peers, tables
from benchmarks.clock import STAGES, Replay, device_time, stream_of
from benchmarks.workload import (
    CASES,
    MEAN_RADII,
    MORPH,
    bike,
    cup,
    frame_of,
    score_of,
    splats_of,
    timeline_of,
    write_score,
)
from lightstudio.native import abi
from lightstudio.native.cuda import CudaDevice
from lightstudio.render.packings import packed_shape
from lightstudio.render.renderer import Renderer
from lightstudio.score.description import Frame
from lightstudio.score.timeline import Timeline

SIZES = "1080p", "4k"


def _bandwidth(device: CudaDevice) -> float:
    """Bytes read and written per millisecond, by a copy far larger than the cache."""
    import cupy

    size = 1 << 29
    source, target = (cupy.zeros(size, np.uint8).data for _ in range(2))
    copy = partial(target.copy_from_device_async, source, size, stream_of(device))
    return 2 * size / device_time(device, copy, 20)


def _least_bytes(frame: Frame) -> int:
    """Every point's planes read once, each layer's light written and read once, and the YUV."""
    pixels = frame.size[0] * frame.size[1]
    planes = abi.PLANES + (abi.ROUTE_PLANES + 3) * (len(frame.layers) - 1)
    layers = sum(
        4 * planes * layer.source.budget.drawn() + 2 * 12 * pixels for layer in frame.layers
    )
    return layers + pixels * 3 // 2


def _copy_out(device: CudaDevice, packing: abi.Packing, frame: Frame) -> float:
    import cupy
    import cupyx

    shape = packed_shape(packing, frame.size)
    source, host = cupy.zeros(shape, np.uint8).data, cupyx.empty_pinned(shape, np.uint8)
    copy = partial(source.copy_to_host_async, host.ctypes.data, host.nbytes, stream_of(device))
    return device_time(device, copy)


def frames(device: CudaDevice) -> None:
    renderer, bandwidth, wholes = Renderer(device), _bandwidth(device), {}
    tables.header("ms per frame", *STAGES, "whole", "floor")
    for size in SIZES:
        for case in CASES:
            replay = Replay(renderer, frame := frame_of(case, size))
            wholes[size, case] = whole = replay.whole()
            tables.row(f"{size} {case}", *replay.stages(), whole, _least_bytes(frame) / bandwidth)
    print(f"\nThe floors are at {bandwidth / 1e9:.1f} TB/s.")

    tables.header(
        "ms at 1080p", "mean radius", "lightstudio", "plain", "gsplat", "gsplat over ours"
    )
    for case in MEAN_RADII:
        frame, ours = frame_of(case), wholes["1080p", case]
        splats, theirs = splats_of(frame), ("not installed", "")
        if peers.has_gsplat():
            theirs = (
                (gsplat := peers.gsplat_forward(device, splats, frame.size)),
                tables.times(gsplat / ours),
            )
        plain = peers.plain_on_gpu(device, splats, frame.size)
        tables.row(case, f"{splats[:, 2].mean():.1f} px", ours, plain, *theirs)

    tables.header("ms to copy a frame out", "YUV", "RGB")
    for size in SIZES:
        packings = abi.Packing.YUV420, abi.Packing.RGB
        tables.row(
            size, *(_copy_out(device, packing, frame_of("sharp", size)) for packing in packings)
        )


def _per_second(frames) -> float:
    start = time.perf_counter()
    return sum(1 for _ in frames) / (time.perf_counter() - start)


def api(device: CudaDevice) -> None:
    seconds, first, name = 70, 120, device.name.split()[0]
    scores = {case: score_of(case, seconds) for case in MEAN_RADII}
    morph = f"transition = {{ type = 'morph', duration = {seconds} }}"
    scores["morph"] = f"{bike()}{cup()}duration = {seconds}\n{morph}"
    tables.header("1080p RGB frames a second", "`film.frames()`", "`film.frame(n)`")
    for case, text in scores.items():
        film = lightstudio.load(write_score(text), device=name)
        deque(film.frames(first, first + 20), maxlen=0)
        streamed = _per_second(film.frames(first))
        tables.row(
            case, round(streamed), round(_per_second(map(film.frame, range(first, len(film)))))
        )


def peak_megabytes(
    device: CudaDevice, timeline: Timeline, packing: abi.Packing = abi.Packing.RGB
) -> int:
    """By the driver's count, so with all that the pool and the library hold."""
    import cupy

    def used() -> int:
        free, total = cupy.cuda.runtime.memGetInfo()
        return total - free

    gc.collect()
    device.trim()
    before, renderer = used(), Renderer(CudaDevice(device.ordinal))
    stream = renderer.stream(timeline, range(timeline.frame_count), [packing])
    return round((max(used() for _ in stream) - before) / 1e6)


def memory(device: CudaDevice) -> None:
    morphs = "".join(f"{cup(600_000 - n)}duration = 2\ntransition = 'morph'\n" for n in range(20))
    scores = {
        "1080p morph": (MORPH, "1080p"),
        "4k morph": (MORPH, "4k"),
        "4k, 20 morphs in a row": (bike() + morphs, "4k"),
        "4k morph, shutter 180": (f"film.shutter = 180\n{MORPH}", "4k"),
    }
    tables.header("MB of device memory beyond the context", "peak")
    for case, (text, size) in scores.items():
        tables.row(case, peak_megabytes(device, timeline_of(text, size)))
