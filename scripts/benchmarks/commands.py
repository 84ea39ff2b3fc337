"""Whole commands by the wall clock, each in a process of its own."""

import os
import statistics
import subprocess
import sys
from functools import partial

from benchmarks import tables
from benchmarks.clock import wall_time
from benchmarks.workload import FOLDER, SCORES
from lightstudio.native.device import Device


def run(*arguments: object, cache: str = "off") -> float:
    """In seconds."""
    settings = {"LIGHTSTUDIO_CACHE_SIZE": cache, "LIGHTSTUDIO_CACHE_DIR": str(FOLDER / "cache")}
    command = [sys.executable, "-m", "lightstudio", *map(str, arguments)]
    start = partial(subprocess.run, command, env=os.environ | settings, stdout=subprocess.DEVNULL)
    return wall_time(lambda: start(check=True), repeats=1, warm_up=0) / 1000


def on(device: Device) -> list[str]:
    return ["--device", device.name.split()[0], "--quiet"]


def starting(device: Device) -> None:
    tables.header("Command", "seconds")
    tables.row("`--help`", statistics.median(run("--help") for _ in range(7)))
    still = "still", SCORES / "sample.toml", "--at", 2, "-o", FOLDER / "still.png", *on(device)
    tables.row("`still`, the first time", run(*still, cache="1GB"))
    tables.row("`still` again", run(*still, cache="1GB"))
    tables.row("`still` with the cache off", run(*still))
