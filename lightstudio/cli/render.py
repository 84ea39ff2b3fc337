"""The render, still and sheet commands."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from lightstudio.cli.console import counted, log, report
from lightstudio.cli.options import (
    PATH,
    Command,
    chosen_frames,
    device_options,
    film_options,
    force_option,
    open_renderer,
    open_timeline,
    output_option,
    preload_first,
    range_options,
)
from lightstudio.cli.segments import (
    drawing_here,
    is_segmented,
    long_film_options,
    render_by_segments,
)
from lightstudio.cli.warm_up import prefetch
from lightstudio.cli.wind_down import let_gpu_go
from lightstudio.core.errors import InputError

transparent_option = click.option(
    "--transparent", is_flag=True, help="Write alpha in place of the background."
)


def bits_option(description: str, *depths: int) -> Callable[[Command], Command]:
    return click.option("--bits", type=click.Choice(depths), help=description)


@click.command()
@click.argument("source", type=PATH)
@output_option(
    "An .mp4, .webm, .mov, .mkv, .gif or .webp, or stills such as frames/%05d.png or .exr. "
    "Default: SOURCE's name + .mp4, with .film for a video, .draft or the range's frames "
    "before that."
)
@force_option
@click.option(
    "--hashes",
    type=PATH,
    help="Write each frame's SHA-256; - prints them. Alone, it makes no video.",
)
@click.option(
    "--codec",
    type=str.lower,
    metavar="NAME",
    help="Such as h265, av1 or h264-nvenc; `doctor` lists them.",
)
@click.option(
    "--crf", type=int, metavar="N", help="Quality: lower is better. Default: 18 for H.264."
)
@bits_option("10 for H.265, AV1 and VP9; 16 for PNG and FFV1. Default: 8.", 8, 10, 16)
@transparent_option
@film_options
@range_options
@device_options
@long_film_options
def render(
    source: Path,
    output: Path | None,
    force: bool,
    hashes: Path | None,
    codec: str | None,
    crf: int | None,
    bits: int | None,
    transparent: bool,
    **options: Any,
) -> None:
    """Render a score, or the default film of a picture, a clip or a capture.

    If `lightstudio depth` has its model already, a picture with no depth gets a map, which is saved
    beside it. A score uses only the maps that it names.
    """
    from lightstudio.cli.missing_depth import estimate_missing_depth
    from lightstudio.encode.deep_stills import note_effects_left_out
    from lightstudio.encode.encoding import Encoding
    from lightstudio.encode.formats import require_known_codec, sink_for
    from lightstudio.encode.hashes import hash_sink
    from lightstudio.encode.overwriting import OverwriteRule
    from lightstudio.encode.pipeline import render_into
    from lightstudio.encode.sinks import ExrStills
    from lightstudio.encode.soundtrack import soundtrack_of
    from lightstudio.formats.footage.opening import is_video
    from lightstudio.loading import source_name
    from lightstudio.native.choice import require_known_device

    if codec is not None:
        require_known_codec(codec)
    if hashes and output and os.path.realpath(hashes) == os.path.realpath(output):
        raise InputError(f"{hashes} is named twice: give --hashes and -o a file each")
    require_known_device(options["device"], options["threads"])
    options["transparent"] = transparent
    segmented, timeline = is_segmented(options), open_timeline(source, options)
    numbers = chosen_frames(timeline, options)
    shape = timeline.size, timeline.fps, numbers, timeline.frame_count
    encoding = Encoding(*shape, crf, options["draft"], transparent, bits)
    film, hash_list, rule = None, None, OverwriteRule(timeline.files, force)
    if output or not hashes:
        # Drafts and ranges get their own names, so that they do not replace the finished film.
        part = f".{numbers[0]}-{numbers[-1]}" * (len(numbers) < timeline.frame_count)
        name = source_name(source) + ".film" * is_video(source)  # which may be an .mp4 itself
        default = Path(f"{name}{'.draft' * encoding.draft}{part}.mp4")
        film = sink_for(output or default, encoding, codec)
    elif codec or crf is not None:
        log.warning("--codec and --crf have no effect on hashes: add -o for a video")
    if hashes:
        hash_list = hash_sink(hashes, film.hashed if film else encoding.packing)
        hash_list.check_output(rule, hashes)
    if film:
        film.check_output(rule, output)
    if film and timeline.music:
        if not film.attach_sound(partial(soundtrack_of, timeline, numbers)):
            log.warning(f"{film.path}: this format has no sound: for the music, write an .mp4")
        elif segmented:
            timeline.music.recording.sound()  # or a bad file would be found only at the join
        else:
            prefetch(timeline.music.recording.sound)
    # After the checks, so that a refusal saves no map. One changes neither size nor length.
    if estimate_missing_depth([source], options["invert_depth"], log.info):
        timeline = open_timeline(source, options)
    if isinstance(film, ExrStills):
        note_effects_left_out(timeline, numbers)
    sinks = [sink for sink in (hash_list, film) if sink]
    started = time.monotonic()
    if segmented:
        render_by_segments(timeline, encoding, film, hash_list, options)
    else:
        first = preload_first(timeline, numbers.start)
        with drawing_here(timeline, options, len(numbers), transparent) as (renderer, on_frame):
            started = time.monotonic()
            if first and timeline.music:  # the film cannot open until its sound is made
                renderer.model(first)
            render_into(timeline, renderer, numbers, sinks, on_frame, partial(let_gpu_go, renderer))
    count, seconds = len(numbers), time.monotonic() - started
    log.info(
        f"wrote {' and '.join(str(sink.path) for sink in sinks)}: "
        f"{counted(count, 'frame')} in {seconds:.1f} s ({count / seconds:.1f} fps)"
    )


@click.command()
@click.argument("source", type=PATH)
@click.option(
    "--at",
    metavar="TIME",
    help="Such as 2.5, 48f, 1:02.5 or a marker. Default: 0, or a bare picture's middle.",
)
@output_option("The .png or .exr to write.", required=True)
@bits_option("Of a PNG's channels. Default: 8.", 8, 16)
@transparent_option
@film_options
@device_options
def still(
    source: Path, at: str | None, output: Path, bits: int | None, transparent: bool, **options: Any
) -> None:
    """Render one frame."""
    from lightstudio.core.atomic_writes import StagedFile
    from lightstudio.encode.deep_stills import encode_exr, note_effects_left_out
    from lightstudio.encode.formats import depth_for, format_for
    from lightstudio.encode.overwriting import OverwriteRule
    from lightstudio.encode.sinks import encode_png
    from lightstudio.loading import is_score, source_file
    from lightstudio.native.abi import Packing
    from lightstudio.render.packings import picture_packing

    timeline, suffix = (
        open_timeline(source, options | {"transparent": transparent}),
        output.suffix.lower(),
    )
    number = timeline.frame_showing("0" if at is None else at)
    if (
        at is None
        and not is_score(source_file(source))
        and timeline.describe(0).layers[0].transition_state
    ):
        number = timeline.frame_count // 2
    if suffix not in (".png", ".exr"):
        raise InputError(f"{output}: this is written as a picture: end its name with .png or .exr")
    packing = picture_packing(transparent, depth_for(output, format_for(output), bits) > 8)
    if is_linear := suffix == ".exr":
        packing = Packing.LINEAR
        note_effects_left_out(timeline, range(number, number + 1))
    with StagedFile(output, OverwriteRule(timeline.files).check_named) as staged:
        preload_first(timeline, number)
        renderer = open_renderer(options, transparent)
        renderer.begin(timeline)
        pixels = renderer.render(timeline.describe(number), [packing])[packing]
        staged.write_bytes(encode_exr(pixels, timeline.fps) if is_linear else encode_png(pixels))
    log.info(f"wrote {output}: frame {number}")


@click.command()
@click.argument("source", type=PATH)
@output_option("The PNG to write.", required=True)
@click.option("--count", type=click.IntRange(1, 400), default=12, help="Frames. Default: 12.")
@click.option("--views", is_flag=True, help="Show a capture from all round, with cameras to paste.")
@film_options
@range_options
@device_options
def sheet(source: Path, output: Path, count: int, views: bool, **options: Any) -> None:
    """Make a contact sheet, labelled with times."""
    from lightstudio.core.atomic_writes import staged_output
    from lightstudio.encode.overwriting import OverwriteRule
    from lightstudio.encode.sheet import contact_sheet, spread, views_sheet
    from lightstudio.encode.sinks import encode_png

    timeline = open_timeline(source, options)
    numbers = spread(chosen_frames(timeline, options), count)
    with staged_output(output, ".png", OverwriteRule(timeline.files).check_named) as staged:
        renderer = open_renderer(options)
        if views:
            pixels, lines = views_sheet(timeline, renderer)
        else:
            renderer.begin(timeline)
            pixels, lines = contact_sheet(timeline, renderer, numbers), []
        staged.write_bytes(encode_png(pixels))
    for line in lines:
        report(line)
    shown = counted(len(lines), "view") if views else counted(len(numbers), "frame")
    log.info(f"wrote {output}: {shown}")
