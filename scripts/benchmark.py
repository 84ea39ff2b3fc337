"""Prints the time of each stage of a frame and of tracing, as the tables in docs/speed.md."""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from ctypes import Structure
from pathlib import Path

import numpy as np

from lightstudio.media.picture import Picture, read_picture
from lightstudio.native.abi import Packing
from lightstudio.native.choice import open_device
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import Device
from lightstudio.render.canvas import Canvas
from lightstudio.render.film import Renderer
from lightstudio.scene.drawing import Drawing, plan_drawing
from lightstudio.scene.sources import Model, load_model
from lightstudio.scene.tracer import trace_picture
from lightstudio.score.description import Frame
from lightstudio.score.load import load_timeline

SAMPLES = Path(__file__).resolve().parents[1] / "scores" / "samples"
PHOTO, DEPTH = SAMPLES / "motorcycle.png", SAMPLES / "motorcycle-disparity.npz"
STAGES = "splat", "discs", "collapse", "finish", "pack"
MEAN_RADII = {"sharp": 1.6, "lens": 9.3, "deep": 27}  # pixels at 1080p
RADIUS_PER_DEVIATION = 7**0.5  # of a smooth bump that ends at its radius


class Stopwatch:
    """Marks moments on the device's own clock, without making a GPU wait."""

    def __init__(self, device: Device) -> None:
        self.device = device

    def mark(self) -> object:
        if isinstance(self.device, CudaDevice):
            return self.device.stream.record()
        return time.perf_counter()

    def milliseconds(self, start: object, end: object) -> float:
        if isinstance(self.device, CudaDevice):
            import cupy

            end.synchronize()
            return cupy.cuda.get_elapsed_time(start, end)
        return 1000 * (end - start)


def frame_of(text: str, number: int) -> Frame:
    with tempfile.TemporaryDirectory() as folder:
        score = Path(folder, "benchmark.toml")
        score.write_text(text)
        return load_timeline(score).describe(number)


def describe(size: str, points: int, aperture: float, density: str = "detail") -> Frame:
    text = (
        f"[film]\nsize = '{size}'\nmax_points = 1_000_000\n"
        f"[[shot]]\nsource = '{PHOTO}'\ndepth = '{DEPTH}'\npoints = {points}\n"
        f"density = '{density}'\ncamera.aperture = {aperture}\n"
    )
    return frame_of(text, 30)


def aperture_for(radius: float, model: Model) -> float:
    """The aperture at which the points have this mean radius at 1080p."""
    frame = describe("1080p", model.body.count, 1)
    args = plan_drawing(frame.layers[0], model, frame.size).calls[0][1]
    offsets = model.body.download().position - np.array(args.camera.position)
    blur = args.camera.aperture * (
        1 - args.camera.focus / (offsets @ np.array(args.camera.forward))
    )
    apertures = np.linspace(0, 5, 101)
    deviations = [np.sqrt(args.variance + (a * blur) ** 2 / 4).mean() for a in apertures]
    return float(np.interp(radius / RADIUS_PER_DEVIATION, deviations, apertures))


def record_calls(canvas: Canvas, drawing: Drawing) -> list[tuple[str, Structure]]:
    """One frame's calls, which can then be replayed with no Python between them to speak of."""
    calls, device = [], canvas.device
    device.run = lambda stage, args: calls.append((stage, type(args).from_buffer_copy(args)))
    canvas.draw(drawing)
    canvas.finish(canvas.collapse(drawing), (0, 0, 0))
    canvas.read(Packing.YUV420)
    del device.run
    return calls


def time_stages(device: Device, frame: Frame, model: Model, repeats: int) -> list[float]:
    canvas = Canvas(device, frame.size, "light")
    calls = record_calls(canvas, plan_drawing(frame.layers[0], model, frame.size))
    watch, spans = Stopwatch(device), defaultdict(list)
    for _ in range(repeats + 2):
        start = watch.mark()
        for stage, args in calls:
            device.run(stage, args)
            spans[stage].append((start, start := watch.mark()))
    return [
        statistics.median(watch.milliseconds(*span) for span in spans[stage][2:])
        for stage in STAGES
    ]


def wall_milliseconds(device: Device, work, repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        device.wait()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def print_row(*cells: object) -> None:
    texts = (
        f"{cell:.{3 if cell < 1 else 1}f}" if isinstance(cell, float) else str(cell)
        for cell in cells
    )
    print(f"| {' | '.join(texts)} |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def print_frames(device: Device, sizes: list[str], points: int, density: str, repeats: int) -> None:
    model = load_model(device, describe("1080p", points, 0, density).layers[0].source)
    apertures = {case: aperture_for(radius, model) for case, radius in MEAN_RADII.items()}
    renderer = Renderer(device)
    print_header("ms per frame", *STAGES, "all stages", "to host memory")
    for size in sizes:
        for case, aperture in apertures.items():
            frame = describe(size, points, aperture, density)
            stages = time_stages(device, frame, model, repeats)
            whole = wall_milliseconds(
                device, lambda frame=frame: renderer.render(frame, [Packing.YUV420]), repeats
            )
            print_row(f"{size} {case}", *stages, sum(stages), whole)


def print_features(device: Device, points: int, repeats: int) -> None:
    shot = f"[[shot]]\nsource = '{PHOTO}'\ndepth = '{DEPTH}'\npoints = {points}\nduration = 4\n"
    cup = f"[[shot]]\nsource = '{SAMPLES / 'coffee.png'}'\npoints = {points}\n"
    music = f"music = {{ midi = '{SAMPLES / 'prelude.mid'}', react = 'notes' }}\n"
    cases = {
        "plain": (shot, 90),
        "drift and turbulence": (f"{shot}look = {{ drift = 1, turbulence = 1 }}", 90),
        "ten notes": (music + shot, 90),
        "half way through a morph": (f"{shot}{cup}transition = 'morph'", 150),
        "shutter 180, gliding": (f"film.shutter = 180\n{shot}", 90),
        "shutter 180, in that morph": (f"film.shutter = 180\n{shot}{cup}transition = 'morph'", 150),
    }
    renderer = Renderer(device)
    print_header("ms per 1080p frame", "to host memory")
    for case, (text, number) in cases.items():
        frame = frame_of(f"film.max_points = 1_000_000\n{text}", number)
        print_row(
            case,
            wall_milliseconds(
                device, lambda f=frame: renderer.render(f, [Packing.YUV420]), repeats
            ),
        )


def print_tracing(device: Device) -> None:
    small = read_picture(PHOTO, DEPTH)
    large = Picture(small.rgb.repeat(6, 0).repeat(6, 1), None, small.depth)
    print_header("ms to trace 1,000,000 points", "detail", "even")
    for picture in small, large:
        times = [
            wall_milliseconds(
                device, lambda p=picture, d=density: trace_picture(device, p, 1_000_000, d), 3
            )
            for density in ("detail", "even")
        ]
        print_row(f"{picture.rgb.size / 3e6:.1f} megapixels", *times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--sizes", nargs="+", default=["1080p", "4k"])
    parser.add_argument("--points", type=int, default=600_000)
    parser.add_argument("--density", choices=["detail", "even"], default="detail")
    parser.add_argument("--repeats", type=int, help="default: 200 on a GPU, 9 on the CPU")
    options = parser.parse_args()
    device = open_device(options.device, options.threads)
    repeats = options.repeats or (200 if isinstance(device, CudaDevice) else 9)
    print(f"{device.name}, {options.points:,} {options.density} points, medians of {repeats}")
    print_frames(device, options.sizes, options.points, options.density, repeats)
    print_features(device, options.points, repeats)
    print_tracing(device)


if __name__ == "__main__":
    main()
