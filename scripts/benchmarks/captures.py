"""Gaussian-splat captures on a GPU, beside gsplat."""

from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import peers, tables
from benchmarks.clock import Replay, device_time, wall_time
from benchmarks.gpu import peak_megabytes
from benchmarks.workload import FOLDER, SAMPLES, quoted, timeline_of
from lightstudio.formats.captures.formats import read_capture
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.formats.captures.inria import write_ply
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import Device
from lightstudio.render.gaussians.buffers import memory_needed
from lightstudio.render.renderer import Renderer
from lightstudio.score.description import Frame
from lightstudio.sources.capture.contents import orient, whole_frame

FILES = [SAMPLES / "blossom.spz"]  # --captures replaces these
PLACES: list[Path] = []  # timed too, but not copied into the crowd
CROWD = 3_000_000


@cache
def _crowd() -> Path:
    """Copies of the files in rows, each 2 high or wide, with the most harmonics that any has."""
    captures = [read_capture(path) for path in FILES]
    subject_frames = [whole_frame(capture, None) for capture in captures]
    crowd = Gaussians(Gaussians.planes_for(CROWD, max(capture.degree for capture in captures)))
    columns = int(np.ceil(np.sqrt(CROWD / np.mean([len(capture) for capture in captures]))))
    start = copy = 0
    while start < CROWD:
        capture, subject_frame = captures[copy % len(FILES)], subject_frames[copy % len(FILES)]
        part = crowd.planes[: len(capture.planes), start : start + len(capture)]
        part[:] = capture.planes[:, : part.shape[1]]
        place = 1.5 * np.array([[copy % columns], [0], [copy // columns]])
        part[:3] = (part[:3] - np.array(subject_frame.centre)[:, None]) / subject_frame.unit + place
        part[3:6] -= np.log(subject_frame.unit)
        start, copy = start + len(capture), copy + 1
    with (path := FOLDER / "crowd.ply").open("wb") as file:
        write_ply(crowd, file)
    return path


def cases() -> dict[str, tuple[Path, str]]:
    """Each file as it comes, then the crowd from near enough to fill the frame."""
    files = {path.name: (path, "") for path in (*FILES, *PLACES)}
    return files | {f"{CROWD:,} copied from those": (_crowd(), "scale = 1.7\ncamera.up = '+y'")}


def frame_of(path: Path, settings: str, size: str = "1080p") -> Frame:
    return timeline_of(f"[[shot]]\nsource = {quoted(path)}\n{settings}", size).describe(0)


def _gsplat(replay: Replay, capture: Gaussians, frame: Frame) -> tuple[float, float]:
    """The time of the faster of its two layouts, and the PSNR of our frame against its picture."""
    import gsplat
    import torch

    camera, device = dict(replay.calls)["film_project"].project.camera, replay.device
    world_to_camera = np.eye(4)
    world_to_camera[:3, :3] = camera.right, camera.down, camera.forward
    world_to_camera[:3, 3] = -world_to_camera[:3, :3] @ camera.position
    colours = capture.harmonics.transpose(2, 0, 1)
    arrays = (
        capture.position.T,
        capture.rotation.T,
        np.exp(capture.log_scale.T),
        0.5 + 0.5 * np.tanh(capture.logit / 2),
        # Plain colours spare it a pass.
        colours if capture.degree else (0.5 + 0.28209479 * colours[:, 0]).clip(0),
        world_to_camera[None],
        [[[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]]],
    )
    settings = {
        "sh_degree": capture.degree or None,
        "near_plane": camera.near,
        "rasterize_mode": "antialiased" if capture.antialiased else "classic",
    }
    with torch.no_grad(), torch.cuda.stream(torch.cuda.ExternalStream(device.stream)):
        tensors = [torch.tensor(np.float32(array), device="cuda").contiguous() for array in arrays]

        def draw(packed: bool):
            return gsplat.rasterization(*tensors, *frame.size, packed=packed, **settings)

        theirs = 255 * draw(False)[0][0].clamp(0, 1).cpu().numpy()
        elapsed = min(device_time(device, lambda p=packed: draw(p), 50) for packed in (False, True))
    errors = (replay.renderer.rgb(frame) - theirs)[theirs.any(axis=2)]
    return elapsed, float(10 * np.log10(255**2 / np.mean(errors**2)))


def _room(count: int) -> Gaussians:
    """Closed, with a box on its floor. -y is up."""
    chance = np.random.default_rng(0)
    room, is_box = Gaussians(Gaussians.planes_for(count, 3)), np.arange(count) % 2 == 0
    places, sides = chance.uniform(-1, 1, (3, count)), chance.integers(3, size=count)
    places[sides, np.arange(count)] = chance.choice([-1, 1], count)
    room.position[:] = np.where(
        is_box, 0.4 * places + [[0], [0.9], [0]], places * [[3], [1.3], [2]]
    )
    room.log_scale[:] = chance.normal(np.where(is_box, -6.2, -4.6), 0.4, (3, count))
    room.log_scale[sides, np.arange(count)] -= 2
    room.rotation[0], room.logit[:] = 1, chance.normal(1, 2, count)
    room.harmonics[0] = chance.normal(0, 1, (3, count))
    return room


def default_camera(device: Device) -> None:
    """The whole choice, from Gaussians in memory: up, the subject, the region and the move."""
    tables.header("Choosing a camera", "ms", "a 1080p frame, ms", "in frames")
    with (path := FOLDER / "room.ply").open("wb") as file:
        write_ply(_room(1_000_000), file)
    for file_path in path, *FILES:
        capture, renderer, frame = (
            read_capture(file_path),
            Renderer(device),
            frame_of(file_path, ""),
        )
        choice = wall_time(lambda capture=capture: orient(device, capture), 3)
        drawing = wall_time(lambda one=renderer, frame=frame: one.rgb(frame), 9)
        tables.row(
            f"{file_path.name}, {len(capture):,} Gaussians", choice, drawing, choice / drawing
        )


def on_gpu(device: CudaDevice) -> None:
    tables.header("ms per frame", "1080p", "gsplat", "gsplat over ours", "PSNR to gsplat", "4k")
    for name, (path, settings) in cases().items():
        renderer = Renderer(device)
        replay = Replay(renderer, frame := frame_of(path, settings))
        ours, theirs = replay.whole(), ("not installed", "", "")
        if peers.has_gsplat():
            elapsed, psnr = _gsplat(replay, read_capture(path), frame)
            theirs = elapsed, tables.times(elapsed / ours), f"{psnr:.1f} dB"
        tables.row(name, ours, *theirs, Replay(renderer, frame_of(path, settings, "4k")).whole())


def memory(device: CudaDevice) -> None:
    path, settings = list(cases().values())[-1]
    degree, crowd = read_capture(path).degree, f"[[shot]]\nsource = {quoted(path)}\nduration = 1\n"
    inside = "camera = { position = [3, 0, 3], target = [0, 0, 0], up = '+y', aperture = 2 }"
    scores = {
        "1080p": (f"{crowd}{settings}", "1080p"),
        "4k": (f"{crowd}{settings}", "4k"),
        "1080p, blurred from inside": (f"{crowd}{inside}", "1080p"),
        "1080p, morphing": (
            f"[[shot]]\ntext = 'A'\n{crowd}transition = 'morph'\n{settings}",
            "1080p",
        ),
    }
    tables.header(f"MB beyond the context, {CROWD:,} Gaussians", "peak", "`info` says")
    for case, (text, size) in scores.items():
        timeline = timeline_of(text, size)
        estimate = round(memory_needed(CROWD, degree, timeline.size) / 1e6)
        tables.row(case, peak_megabytes(device, timeline), estimate)
