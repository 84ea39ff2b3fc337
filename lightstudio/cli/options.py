"""Options that several commands share, and the functions that turn them into objects."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from lightstudio.cli.console import log, set_quiet
from lightstudio.cli.warm_up import resume_collecting
from lightstudio.core.errors import InputError
from lightstudio.native.driver import MAX_TEMP, wake_gpu

if TYPE_CHECKING:
    from lightstudio.native.device import Device
    from lightstudio.native.heat import HeatGuard
    from lightstudio.render.renderer import Renderer
    from lightstudio.score.overrides import Overrides
    from lightstudio.score.source import Source
    from lightstudio.score.timeline import Timeline

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def output_option(description: str, required: bool = False) -> Callable[[Command], Command]:
    return click.option("-o", "--output", type=PATH, required=required, help=description)


force_option = click.option(
    "--force", is_flag=True, help="Replace a file of your own that has the output's default name."
)
quiet_option = click.option(
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=lambda context, option, quiet: set_quiet(quiet),
    help="Print only warnings and errors.",
)


def _start_gpu_early(context: click.Context, option: click.Parameter, name: str) -> str:
    wake_gpu(name)
    return name


device_options = together(
    click.option(
        "--device",
        default="auto",
        metavar="NAME",
        callback=_start_gpu_early,
        help="auto, cpu, cuda or cuda:N.",
    ),
    click.option("--threads", type=int, metavar="N", help="CPU threads. Default: every core."),
    quiet_option,
)
heat_option = click.option(
    "--max-temp",
    type=click.IntRange(30, 120),
    metavar="°C",
    help=f"Pause while the GPU is hotter. Default: {MAX_TEMP}.",
)
up_option = click.option(
    "--up", metavar="AXIS", help="A bare capture's up, such as -y or 0,-1,0.2."
)
level_option = click.option(
    "--level", type=int, metavar="N", help="A bare streamed SOG's level of detail. 0 is the finest."
)
capture_options = together(
    up_option,
    level_option,
    click.option("--cameras", type=PATH, help="A bare capture's camera_path.json or cameras.json."),
)
invert_option = click.option(
    "--invert-depth/--no-invert-depth",
    default=None,
    help="A bare picture's depth has larger farther, as LiDAR does; or larger nearer.",
)
size_option = click.option("--size", metavar="SIZE", help="Such as 720p, 4k, 9:16 or 1920x800.")
code_option = click.option(
    "--allow-code", is_flag=True, help="Run the kernels that the score names. Only if you trust it."
)
film_options = together(
    size_option,
    click.option("--fps", metavar="RATE", help="Such as 24, 29.97 or 30000/1001."),
    click.option("--draft", is_flag=True, help="Half the size and a quarter of the points."),
    capture_options,
    invert_option,
    code_option,
)
range_options = together(
    click.option("--frames", metavar="A-B", help="Only these frames, inclusive, from 0."),
    click.option("--from", "start", metavar="TIME", help="Start at this time or marker."),
    click.option("--to", "end", metavar="TIME", help="Stop before this time or marker."),
)


def overrides_of(options: Mapping[str, Any]) -> "Overrides":
    """Reads the values of `film_options`. Any of them may be missing from `options`."""
    from lightstudio.score.overrides import Overrides

    given = {field.name: options.get(field.name, field.default) for field in fields(Overrides)}
    return Overrides.parse(**given)


def open_timeline(source: Path, options: Mapping[str, Any]) -> "Timeline":
    from lightstudio.loading import load_timeline

    timeline = load_timeline(source, overrides_of(options))
    resume_collecting()
    return timeline


def open_renderer(options: Mapping[str, Any], transparent: bool = False) -> "Renderer":
    from lightstudio.native.choice import open_device
    from lightstudio.render.renderer import Renderer

    return Renderer(open_device(options["device"], options["threads"]), transparent)


def preload_first(timeline: "Timeline", number: int) -> "Source | None":
    """Gives the frame's first source. Call it before `open_renderer`, which may wait for a GPU."""
    if first := next(iter(timeline.sources_in(range(number, number + 1))), None):
        first.preload()
    return first


def heat_guard(device: "Device", max_temp: int | None) -> "HeatGuard":
    from lightstudio.native.heat import guard_for

    guard = guard_for(device, max_temp or MAX_TEMP)
    if max_temp and not guard.watching:
        log.warning(f"--max-temp needs a GPU with a sensor, and has no effect on {device.name}")
    return guard


def chosen_frames(timeline: "Timeline", options: Mapping[str, Any]) -> range:
    frames, start, end = options["frames"], options["start"], options["end"]
    if frames is None:
        first = timeline.frame_at(start) if start else 0
        stop = timeline.frame_at(end) if end else timeline.frame_count
    elif start or end:
        raise InputError("--frames and --from/--to both choose frames: use one or the other")
    elif match := re.fullmatch(r"(\d{1,12})(?:-(\d{1,12}))?", frames):
        first, stop = int(match[1]), int(match[2] or match[1]) + 1
        timeline.require_frame(stop - 1)
    else:
        raise InputError(f'--frames "{frames}" is not a range: write it as 30-59')
    if stop <= first:
        raise InputError("that range holds no frames: end it after it starts")
    return range(first, stop)
