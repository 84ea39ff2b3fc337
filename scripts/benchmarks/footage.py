"""A 1080p clip, beside ffmpeg alone and beside a still picture."""

import time
from pathlib import Path

from benchmarks import tables
from benchmarks.commands import on, run
from benchmarks.encoding import OUT, encoding_of, in_process, timed_ffmpeg
from benchmarks.workload import FOLDER, PHOTO, quoted, write_score
from lightstudio.encode.formats import sink_for
from lightstudio.loading import load_timeline
from lightstudio.native.abi import Packing
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import Device
from lightstudio.render.renderer import Renderer
from lightstudio.score.timeline import Timeline

LAP = 4  # seconds
# A hand-held camera's wander over a photo, with its sensor's noise, at a phone's bit rate.
CAMERA = (
    "scale=2400:-2:flags=lanczos,format=yuv420p,loop=-1:1,"
    f"crop=1920:1080:240+200*sin(2*PI*t/{LAP}):260+90*sin(4*PI*t/{LAP}),noise=alls=3:allf=t"
)


def _clip(seconds: int) -> tuple[Path, Path]:
    """And its first frame."""
    lap, clip, still = (FOLDER / name for name in ("lap.mp4", "clip.mp4", "clip.png"))
    source = "-r", 30, "-i", PHOTO, "-vf", CAMERA, "-t", LAP
    timed_ffmpeg(*source, "-c:v", "libx264", "-preset", "veryfast", "-b:v", "15M", "-g", 30, lap)
    timed_ffmpeg("-stream_loop", seconds // LAP - 1, "-i", lap, "-c", "copy", clip)
    timed_ffmpeg("-i", lap, "-frames:v", 1, still)
    return clip, still


def _without_encoder(device: Device, timeline: Timeline) -> float:
    """Frames a second, after the first."""
    frames = Renderer(device).stream(timeline, range(timeline.frame_count), [Packing.YUV420])
    next(frames)
    start = time.perf_counter()
    return sum(1 for _ in frames) / (time.perf_counter() - start)


def _ffmpeg_alone(clip: Path, timeline: Timeline) -> float:
    """The seconds that it takes to decode the clip and to encode it again."""
    sink = sink_for(OUT, encoding_of(timeline))
    return timed_ffmpeg("-i", clip, *sink.picture_arguments()[1], OUT)[0]


def footage(device: Device) -> None:
    seconds = 60 if isinstance(device, CudaDevice) else 8
    (clip, still), count = _clip(seconds), 30 * seconds
    columns = "no encoder", "`render`", "of ffmpeg's", "with start-up", "of ffmpeg's"
    tables.header(f"Frames a second, over {seconds} s", *columns)
    alone = 0.0
    for style in "light", "photo":
        for name, source in ("clip", clip), ("still picture", still):
            score = write_score(
                f"[[shot]]\nsource = {quoted(source)}\nduration = {seconds}\n"
                f"look.style = '{style}'\n"
            )
            timeline = load_timeline(score)
            if not alone:
                alone = _ffmpeg_alone(clip, timeline)
                tables.row("ffmpeg alone", "", count / alone, "", "", "")
            ours, whole = in_process(device, timeline), run("render", score, "-o", OUT, *on(device))
            paces = count / ours, f"{alone / ours:.2f}", count / whole, f"{alone / whole:.2f}"
            tables.row(f"A {name}, `{style}`", _without_encoder(device, timeline), *paces)
