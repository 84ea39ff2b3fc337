"""What tracing and the optional features cost, on any device."""

import statistics

import numpy as np

from benchmarks import tables
from benchmarks.clock import Replay, device_time, repeats_on, wall_time
from benchmarks.workload import DEPTH, MID_MORPH, MORPH, PHOTO, SAMPLES, bike, quoted, timeline_of
from lightstudio.formats.pictures.picture import Picture, read_picture
from lightstudio.native.device import Device
from lightstudio.render.points.tracer import trace_picture
from lightstudio.render.renderer import Renderer

ROUNDS = 5


def features(device: Device) -> None:
    music = f"music = {{ midi = {quoted(SAMPLES / 'prelude.mid')}, react = 'notes' }}\n"
    cases = {
        "The default look": (bike(), 90),
        "The default look, with its 300,000 points": (bike(300_000), 90),
        "`photo`": (f"{bike()}look.style = 'photo'", 90),
        "`photo`, at the end of an orbit": (
            f"{bike()}look.style = 'photo'\ncamera.move = 'orbit'",
            0,
        ),
        "`photo`, with depth of field": (
            f"{bike()}look.style = 'photo'\ncamera.focus = 'near'",
            90,
        ),
        "Drift and turbulence": (f"{bike()}look = {{ drift = 1, turbulence = 1 }}", 90),
        "Ten notes": (music + bike(), 90),
        "Shutter 180, gliding": (f"film.shutter = 180\n{bike()}", 90),
        "Shutter 180, in the morph": (f"film.shutter = 180\n{MORPH}", MID_MORPH),
    }
    replays = {
        case: Replay(Renderer(device), timeline_of(text).describe(number))
        for case, (text, number) in cases.items()
    }
    # They take turns, since a machine's pace drifts.
    rounds = [
        {case: device_time(device, one, repeats_on(device) // 3) for case, one in replays.items()}
        for _ in range(ROUNDS)
    ]
    tables.header("ms per 1080p frame", "draws", "whole")
    for case, replay in replays.items():
        draws = sum(stage == "splat" for stage, _ in replay.calls)
        tables.row(case, draws, statistics.median(times[case] for times in rounds))


def _enlarged(array: np.ndarray, width: int, height: int) -> np.ndarray:
    rows, columns = (
        np.arange(new) * old // new for new, old in zip((height, width), array.shape, strict=False)
    )
    return np.ascontiguousarray(array[rows][:, columns])


def tracing(device: Device) -> None:
    small = read_picture(PHOTO, DEPTH)
    rgb, depth = (_enlarged(array, 4240, 2832) for array in (small.rgb, small.depth))
    pictures = {
        "0.4 megapixels": small,
        "12 megapixels": Picture(rgb, None, small.depth),
        "12 megapixels, with depth as large": Picture(rgb, None, depth),
    }

    def trace(picture: Picture, density: str) -> float:
        return wall_time(
            lambda: (trace_picture(device, picture, 1_000_000, density), device.wait()), 5
        )

    tables.header("ms to trace 1,000,000 points", "`detail`", "`even`")
    for name, picture in pictures.items():
        tables.row(name, trace(picture, "detail"), trace(picture, "even"))
