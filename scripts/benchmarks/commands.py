"""Whole commands by the wall clock, each in a process of its own."""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PIL import Image

from benchmarks import tables
from benchmarks.clock import wall_time
from benchmarks.workload import FOLDER, SAMPLES, SCORES
from lightstudio.formats.ffmpeg import VARIABLE, find_ffmpeg
from lightstudio.native.device import CpuDevice, Device

OWN = sys.executable, "-m", "lightstudio"
OTHER_PROGRAMS: list[str] = []  # to compare with, each as a shell would take it
PHOTO: Path | None = None
# It stands in for ffmpeg, and notes when the first byte of a frame comes and when the film is done.
TIMED_FFMPEG = """#!/bin/sh
case " $* " in *" pipe:0 "*) ;; *) exec {ffmpeg} "$@" ;; esac
{{ dd bs=1 count=1 status=none; date +%s.%N > {notes}; exec cat; }} | {ffmpeg} "$@" || exit
date +%s.%N >> {notes}
"""


def run(
    *arguments: object, cache: str = "off", program: Sequence[str] = OWN, **variables: str
) -> float:
    """In seconds. Python keeps its bytecode, as it does for a user."""
    variables |= {
        "LIGHTSTUDIO_CACHE_SIZE": cache,
        "LIGHTSTUDIO_CACHE_DIR": str(FOLDER / "cache"),
        "HF_HUB_CACHE": str(FOLDER / "no-models"),  # or a photo's depth would be estimated
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONSAFEPATH": "1",  # or another checkout's `python -m` would find this one's package
    }
    command = [*program, *map(str, arguments)]
    start = partial(subprocess.run, command, env=os.environ | variables, stdout=subprocess.DEVNULL)
    return wall_time(lambda: start(check=True), repeats=1, warm_up=0) / 1000


def on(device: Device) -> list[str]:
    return ["--device", device.name.split()[0], "--quiet"]


def programs() -> dict[str, Sequence[str]]:
    return {"this one": OWN} | {f"`{other}`": shlex.split(other) for other in OTHER_PROGRAMS}


def repeats_of_commands(device: Device) -> int:
    return 1 if isinstance(device, CpuDevice) else 7


def render_afresh(program: Sequence[str], *arguments: object, **variables: str) -> float:
    """With the cache on and empty, as for a user's first film."""
    shutil.rmtree(FOLDER / "cache", ignore_errors=True)
    return run("render", *arguments, cache="1GB", program=program, **variables)


def waits_of(program: Sequence[str], *arguments: object) -> tuple[float, float]:
    """The seconds from the start of a render's process until its first frame reaches ffmpeg, and
    from ffmpeg's end until its own. Both are seen from outside, so any version can be timed."""
    script, notes = FOLDER / "ffmpeg", FOLDER / "times"
    quoted = {"ffmpeg": shlex.quote(find_ffmpeg()), "notes": shlex.quote(str(notes))}
    script.write_text(TIMED_FFMPEG.format(**quoted))
    script.chmod(0o755)
    seconds = render_afresh(program, *arguments, **{VARIABLE: str(script)})
    end, (fed, finished) = time.time(), map(float, notes.read_text().split())
    return fed - (end - seconds), end - finished


def _photos() -> dict[str, Path]:
    """The sample as a JPEG, at its own size and at a phone's."""
    photos = {}
    with Image.open(SAMPLES / "coffee.png") as sample:
        for size in sample.size, (4242, 2828):
            photos[f"{size[0] * size[1] / 1e6:.2g} megapixels"] = path = FOLDER / f"{size[0]}.jpg"
            sample.convert("RGB").resize(size, Image.Resampling.LANCZOS).save(path, quality=92)
    return photos


def _start_up(device: Device) -> None:
    """The programs take turns. The whole command is timed apart, with nothing before ffmpeg."""
    names = "before the first frame", "after the film", "start-up", "whole"
    tables.header("Seconds of `render photo.jpg`", "program", *names)
    for name, photo in ({PHOTO.name: PHOTO} if PHOTO else _photos()).items():
        arguments = photo, "-o", FOLDER / "photo.mp4", *on(device)
        found = {label: [] for label in programs()}
        for program in programs().values():
            render_afresh(program, *arguments, "--frames", 0)  # which writes the bytecode
        for _ in range(repeats_of_commands(device)):
            for label, program in programs().items():
                waits = waits_of(program, *arguments)
                found[label].append((*waits, sum(waits), render_afresh(program, *arguments)))
        for label, rows in found.items():
            tables.row(name, label, *map(statistics.median, zip(*rows, strict=True)))


def starting(device: Device) -> None:
    _start_up(device)
    tables.header("Command", "seconds")
    tables.row("`--help`", statistics.median(run("--help") for _ in range(7)))
    still = "still", SCORES / "sample.toml", "--at", 2, "-o", FOLDER / "still.png", *on(device)
    tables.row("`still`, the first time", run(*still, cache="1GB"))
    tables.row("`still` again", run(*still, cache="1GB"))
    tables.row("`still` with the cache off", run(*still))
