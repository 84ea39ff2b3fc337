"""The commands that make something: render, still and sheet."""

import os
import time
from pathlib import Path
from typing import Any

import click

from lightstudio.cli.console import counted, progress, say
from lightstudio.cli.options import (
    PATH,
    chosen_frames,
    device_options,
    film_options,
    open_renderer,
    open_timeline,
    output_option,
    range_options,
)
from lightstudio.errors import InputError


@click.command()
@click.argument("source", type=PATH)
@output_option("An .mp4, or stills such as frames/%05d.png. Default: SOURCE's name + .mp4.")
@click.option("--hashes", type=PATH, help="Write each frame's SHA-256. Alone, no video is made.")
@click.option("--codec", type=click.Choice(["h264"], case_sensitive=False), help="The video codec.")
@click.option("--crf", type=click.IntRange(0, 51), help="Quality: lower is better. Default: 18.")
@film_options
@range_options
@device_options
def render(
    source: Path,
    output: Path | None,
    hashes: Path | None,
    codec: str | None,
    crf: int | None,
    draft: bool,
    quiet: bool,
    **options: Any,
) -> None:
    """Render a score, or the default film of a picture."""
    from lightstudio.output.pipeline import render_into
    from lightstudio.output.sinks import Encoding, HashList, Sink, sink_for
    from lightstudio.output.soundtrack import soundtrack_of

    timeline = open_timeline(source, options["size"], options["fps"], draft)
    numbers = chosen_frames(timeline, options["frames"], options["start"], options["end"])
    sinks: list[Sink] = [HashList(hashes)] if hashes else []
    if output or not hashes:
        encoding = Encoding(
            timeline.size, timeline.fps, crf, draft, soundtrack_of(timeline, numbers)
        )
        sinks.append(sink_for(output or Path(f"{source.stem}.mp4"), encoding, timeline.frame_count))
    if len({os.path.realpath(sink.path) for sink in sinks}) < len(sinks):
        raise InputError(f"{hashes} is named twice: give --hashes and -o a file each")
    renderer = open_renderer(options["device"], options["threads"], quiet)
    started = time.monotonic()
    with progress(renderer.device.name, len(numbers), quiet) as advance:
        render_into(timeline, renderer, numbers, sinks, advance)
    if not quiet:
        count, seconds = len(numbers), time.monotonic() - started
        say(
            f"wrote {' and '.join(str(sink.path) for sink in sinks)}: "
            f"{counted(count, 'frame')} in {seconds:.1f} s ({count / seconds:.1f} fps)"
        )


@click.command()
@click.argument("source", type=PATH)
@click.option("--at", default="0", metavar="TIME", help="Such as 2.5, 48f, 1:02.5 or a marker.")
@output_option("The PNG to write.", required=True)
@film_options
@device_options
def still(source: Path, at: str, output: Path, quiet: bool, **options: Any) -> None:
    """Render one frame."""
    from lightstudio.output.sinks import encode_png
    from lightstudio.output.staging import staged_output

    timeline = open_timeline(source, options["size"], options["fps"], options["draft"])
    number = timeline.frame_showing(at)
    with staged_output(output, ".png", timeline.files) as staged:
        renderer = open_renderer(options["device"], options["threads"], quiet)
        staged.write_bytes(encode_png(renderer.rgb(timeline.describe(number))))
    if not quiet:
        say(f"wrote {output}: frame {number}")


@click.command()
@click.argument("source", type=PATH)
@output_option("The PNG to write.", required=True)
@click.option("--count", type=click.IntRange(1, 400), default=12, help="Frames. Default: 12.")
@film_options
@range_options
@device_options
def sheet(source: Path, output: Path, count: int, quiet: bool, **options: Any) -> None:
    """Make a contact sheet, labelled with times."""
    from lightstudio.output.sheet import contact_sheet, spread
    from lightstudio.output.sinks import encode_png
    from lightstudio.output.staging import staged_output

    timeline = open_timeline(source, options["size"], options["fps"], options["draft"])
    frames = chosen_frames(timeline, options["frames"], options["start"], options["end"])
    numbers = spread(frames, count)
    with staged_output(output, ".png", timeline.files) as staged:
        renderer = open_renderer(options["device"], options["threads"], quiet)
        staged.write_bytes(encode_png(contact_sheet(timeline, renderer, numbers)))
    if not quiet:
        say(f"wrote {output}: {counted(len(numbers), 'frame')}")
