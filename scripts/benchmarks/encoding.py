"""`render` to mp4 beside ffmpeg alone, and the trade-offs behind the encoder's defaults."""

import re
import statistics
import subprocess
import time
from dataclasses import replace

from benchmarks import tables
from benchmarks.commands import on, programs, render_afresh, repeats_of_commands, run, waits_of
from benchmarks.workload import FOLDER, SCORES, bike, cup, write_score
from lightstudio.encode.encoding import Encoding
from lightstudio.encode.formats import X264, sink_for
from lightstudio.encode.pipeline import render_into
from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.loading import load_timeline
from lightstudio.native.abi import Packing
from lightstudio.native.device import Device
from lightstudio.render.renderer import Renderer
from lightstudio.score.overrides import Overrides
from lightstudio.score.timeline import Timeline

RAW, OUT = FOLDER / "frames.yuv", FOLDER / "film.mp4"
FILMS = {"sample": 90, "showcase": 150, "hero": 0, "music": 240}  # each excerpt's first frame
EXCERPT = 120
CRFS = {
    "ultrafast": (23,),
    "superfast": (18,),
    "default": (16, 18, 21),
    "veryfast": (18,),
    "medium": (18,),
}
SETTINGS = [(preset, crf) for preset, crfs in CRFS.items() for crf in crfs]


def timed_ffmpeg(*arguments: object) -> tuple[float, str]:
    """Its seconds, and what it said."""
    start = time.perf_counter()
    command = [find_ffmpeg(), "-nostdin", "-y", *map(str, arguments)]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return time.perf_counter() - start, said


def _store(device: Device, timeline: Timeline, numbers: range) -> None:
    with RAW.open("wb") as file:
        for packed in Renderer(device).stream(timeline, numbers, [Packing.YUV420]):
            file.write(packed[Packing.YUV420].data)


def encoding_of(timeline: Timeline, draft: bool = False) -> Encoding:
    count = timeline.frame_count
    return Encoding(timeline.size, timeline.fps, range(count), count, draft=draft)


def _ffmpeg_alone(timeline: Timeline, draft: bool) -> float:
    """With the very arguments that `render` gives it, but reading the frames from a file."""
    source, output = sink_for(OUT, encoding_of(timeline, draft)).picture_arguments()
    return timed_ffmpeg(*(RAW if word == "pipe:0" else word for word in source), *output, OUT)[0]


def in_process(device: Device, timeline: Timeline, draft: bool = False) -> float:
    start, sink = time.perf_counter(), sink_for(OUT, encoding_of(timeline, draft))
    render_into(timeline, Renderer(device), range(timeline.frame_count), [sink])
    return time.perf_counter() - start


def _showcase(device: Device) -> None:
    """ffmpeg alone is given only the frames, while `render` also makes and encodes the sound."""
    timeline = load_timeline(score := SCORES / "showcase.toml")
    _store(device, timeline, range(timeline.frame_count))
    arguments, found = (score, "-o", OUT, *on(device)), {label: [] for label in programs()}
    for program in programs().values():
        render_afresh(program, *arguments, "--frames", 0)  # which writes the bytecode
    for _ in range(repeats_of_commands(device)):
        for label, program in programs().items():
            alone, whole = _ffmpeg_alone(timeline, False), render_afresh(program, *arguments)
            found[label].append((alone, whole, sum(waits_of(program, *arguments)), whole / alone))
    RAW.unlink()
    tables.header("Seconds for the showcase", "ffmpeg alone", "`render`", "its start-up", "ratio")
    for label, rows in found.items():
        *seconds, ratio = map(statistics.median, zip(*rows, strict=True))
        tables.row(label, *seconds, tables.times(ratio))


def rendering(device: Device) -> None:
    _showcase(device)
    score = write_score(f"{bike(seconds=30)}{cup()}duration = 30\ntransition = 'morph'")
    tables.header(
        "Frames a second, for a minute's film",
        "ffmpeg alone",
        "`render`",
        "of ffmpeg's",
        "with start-up",
        "of ffmpeg's",
    )
    for draft in False, True:
        timeline = load_timeline(score, Overrides(draft=draft))
        count = timeline.frame_count
        _store(device, timeline, range(count))
        alone, ours = _ffmpeg_alone(timeline, draft), in_process(device, timeline, draft)
        whole = run("render", score, "-o", OUT, *on(device), *["--draft"] * draft)
        RAW.unlink()
        name = "`--draft`" if draft else "Default"
        tables.row(
            name,
            count / alone,
            count / ours,
            f"{alone / ours:.2f}",
            count / whole,
            f"{alone / whole:.2f}",
        )


def _try(timeline: Timeline, preset: str, crf: int) -> tuple[float, int, float]:
    """Seconds, bytes and SSIM."""
    width, height = timeline.size
    source = (
        "-f",
        "rawvideo",
        "-pix_fmt",
        "yuv420p",
        "-s",
        f"{width}x{height}",
        "-r",
        timeline.fps,
        "-i",
        RAW,
    )
    encoder = X264 if preset == "default" else replace(X264, final=f"-preset {preset}")
    arguments = encoder.arguments(replace(encoding_of(timeline), crf=crf))
    seconds, _ = timed_ffmpeg(*source, *arguments.split(), OUT)
    _, said = timed_ffmpeg("-i", OUT, *source, "-lavfi", "ssim", "-f", "null", "-")
    return seconds, OUT.stat().st_size, float(re.findall(r"All:([\d.]+)", said)[-1])


def encoder(device: Device) -> None:
    results = {setting: [] for setting in SETTINGS}
    for name, first in FILMS.items():
        timeline = load_timeline(SCORES / f"{name}.toml")
        _store(device, timeline, range(first, first + EXCERPT))
        for setting, found in results.items():
            found.append(_try(timeline, *setting))
    RAW.unlink()
    frames = EXCERPT * len(FILMS)
    tables.header("x264 preset", "crf", "frames a second", "Mbit/s", "mean SSIM", "least SSIM")
    for setting, found in results.items():
        seconds, sizes, scores = zip(*found, strict=True)
        rate = 8e-6 * sum(sizes) * float(timeline.fps) / frames
        tables.row(
            *setting,
            frames / sum(seconds),
            rate,
            f"{sum(scores) / len(scores):.4f}",
            f"{min(scores):.4f}",
        )
