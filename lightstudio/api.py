"""The public functions. `lightstudio` itself exports them."""

import operator
from collections.abc import Iterator
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.atomic_writes import staged_output
from lightstudio.core.errors import InputError
from lightstudio.core.vectors import Size
from lightstudio.encode.deep_stills import linear_channels, note_effects_left_out
from lightstudio.encode.overwriting import OverwriteRule
from lightstudio.encode.trained_files import Training, train_files
from lightstudio.formats import traced
from lightstudio.formats.artwork.svg_file import UNTRACEABLE, refuse_svg
from lightstudio.formats.pictures.picture import Picture, PictureOptions, read_picture
from lightstudio.formats.points import Points
from lightstudio.loading import load_timeline
from lightstudio.native.abi import Packing
from lightstudio.native.choice import open_device
from lightstudio.native.device import Device
from lightstudio.native.driver import MAX_TEMP
from lightstudio.native.heat import guard_for
from lightstudio.render.packings import picture_packing
from lightstudio.render.points.survey import without_backdrop
from lightstudio.render.points.tracer import Tracing, trace_for_file
from lightstudio.render.renderer import Renderer
from lightstudio.score.description import DEFAULT_POINTS, DENSITIES, MOST_POINTS, Density
from lightstudio.score.fields import parse_near_part
from lightstudio.score.overrides import Overrides, parse_option
from lightstudio.score.timeline import Timeline
from lightstudio.sources.tables import BACKDROPS, MOST_RELIEF, BackdropChoice
from lightstudio.train.settings import DEFAULT_SIDE, Settings

__all__ = ["Film", "Points", "Training", "load", "save_points", "trace", "train_capture"]

StrPath = str | PathLike[str]


class Film:
    """Made by `lightstudio.load`."""

    def __init__(
        self, timeline: Timeline, device: Device, *, transparent: bool = False, bits: int = 8
    ) -> None:
        if bits not in (8, 16):
            raise InputError(f"frames cannot have {bits!r} bits: ask for 8 or 16")
        self._packing = picture_packing(transparent, deep=bits == 16)
        self._timeline, self._renderer = timeline, Renderer(device, transparent)
        self._renderer.begin(timeline)

    def __len__(self) -> int:
        return self._timeline.frame_count

    @property
    def size(self) -> Size:
        """Width and height."""
        return self._timeline.size

    @property
    def fps(self) -> Fraction:
        return self._timeline.fps

    @property
    def device(self) -> str:
        return self._renderer.device.name

    def frame_at(self, time: str | float | Fraction) -> int:
        """The number of the frame nearest to a time, given as in a score."""
        return self._timeline.frame_showing(time)

    def frame(self, number: int) -> NDArray[np.unsignedinteger[Any]]:
        """A new array of height, width and sRGB, with straight alpha if the film is transparent."""
        return self._render(number, self._packing)

    def linear(self, number: int) -> dict[str, NDArray[np.float16]]:
        """The channels of the frame's OpenEXR file, by name. Each has height and width."""
        planes = self._render(number, Packing.LINEAR)
        note_effects_left_out(self._timeline, range(number, number + 1))
        return linear_channels(planes)

    def _render(self, number: int, packing: Packing) -> NDArray[Any]:
        frame = self._timeline.describe(operator.index(number))
        return self._renderer.render(frame, [packing])[packing]

    def frames(
        self, start: int = 0, stop: int | None = None
    ) -> Iterator[NDArray[np.unsignedinteger[Any]]]:
        """What `frame` gives for each number from `start` to before `stop`, but sooner."""
        numbers = range(start, len(self) if stop is None else stop)
        for edge in numbers.start, numbers.stop:
            if edge != len(self):
                self._timeline.require_frame(edge)
        packing = self._packing
        return (
            packed[packing] for packed in self._renderer.stream(self._timeline, numbers, [packing])
        )


def load(
    source: StrPath,
    *,
    device: str = "auto",
    threads: int | None = None,
    size: str | tuple[int, int] | None = None,
    fps: float | str | Fraction | None = None,
    draft: bool = False,
    transparent: bool = False,
    bits: int = 8,
    up: str | tuple[float, float, float] | None = None,
    cameras: StrPath | None = None,
    level: int | None = None,
    invert_depth: bool | None = None,
    allow_code: bool = False,
) -> Film:
    """Opens a score, or makes the default film of a picture, a traced file or a capture."""
    cameras = Path(cameras) if cameras else None
    overrides = Overrides.parse(
        size,
        fps,
        draft,
        up,
        cameras=cameras,
        level=level,
        invert_depth=invert_depth,
        allow_code=allow_code,
        transparent=transparent,
    )
    timeline = load_timeline(Path(source).absolute(), overrides)
    return Film(timeline, open_device(device, threads), transparent=transparent, bits=bits)


def trace(
    picture: StrPath,
    *,
    depth: StrPath | None = None,
    mask: StrPath | None = None,
    points: int = DEFAULT_POINTS["light"],
    density: Density = "detail",
    device: str = "auto",
    threads: int | None = None,
    invert_depth: bool | None = None,
    invert_mask: bool = False,
    keep_near: float | str | None = None,
    backdrop: BackdropChoice = "auto",
    relief: float = 1,
) -> Points:
    """Turns a picture into points in priority order: every prefix samples the whole picture."""
    refuse_svg(Path(picture), UNTRACEABLE)
    reading = parse_reading(invert_depth, invert_mask, keep_near)
    depth_path, mask_path = (Path(path) if path else None for path in (depth, mask))
    decoded = read_picture(Path(picture), depth_path, mask_path, reading)
    return trace_opened(decoded, points, density, backdrop, relief, device, threads)


def parse_reading(
    invert_depth: bool | None, invert_mask: bool, keep_near: float | str | None
) -> PictureOptions:
    return PictureOptions(invert_depth, invert_mask, parse_option(parse_near_part, keep_near))


def trace_opened(
    picture: Picture,
    points: int,
    density: Density,
    backdrop: BackdropChoice,
    relief: float,
    device: str,
    threads: int | None,
) -> Points:
    if not 1 <= points <= MOST_POINTS or points != int(points):
        raise InputError(f"cannot trace {points:,} points: ask for 1 to {MOST_POINTS:,}")
    if density not in DENSITIES:
        raise InputError(f'unknown density "{density}": use {" or ".join(DENSITIES)}')
    if backdrop not in BACKDROPS:
        raise InputError(f'unknown backdrop "{backdrop}": use one of {", ".join(BACKDROPS)}')
    if not 0 <= relief <= MOST_RELIEF:
        raise InputError(f"cannot trace with a relief of {relief}: ask for 0 to {MOST_RELIEF}")
    opened = open_device(device, threads)
    if backdrop == "drop":
        picture = without_backdrop(opened, picture)
    tracing = Tracing(finds_backdrop=backdrop == "auto", relief=relief)
    return trace_for_file(opened, picture, int(points), density, tracing)


def save_points(points: Points, path: StrPath) -> None:
    """Writes a binary PLY, which a score can name as a shot's source."""
    with staged_output(Path(path), ".ply", OverwriteRule(()).check_named) as staged:
        staged.write_bytes(traced.encode(points))


def train_capture(
    source: StrPath,
    output: StrPath,
    *,
    steps: int | None = None,
    max_gaussians: int | None = None,
    max_side: int = DEFAULT_SIDE,
    holdout: int | None = None,
    resume: bool = False,
    force: bool = False,
    device: str = "auto",
    threads: int | None = None,
) -> Training:
    """Trains a capture from photos, a video, a COLMAP project or a transforms.json."""
    settings, opened = (
        Settings(steps, max_gaussians, holdout, max_side),
        open_device(device, threads),
    )
    guard = guard_for(opened, MAX_TEMP)
    return train_files(
        Path(source),
        Path(output),
        settings,
        opened,
        resume=resume,
        force=force,
        threads=threads,
        guard=guard,
    )
