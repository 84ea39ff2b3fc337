"""The commands that prepare a picture: depth and trace."""

from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lightstudio.cli.console import counted, log, progress
from lightstudio.cli.options import (
    PATH,
    device_options,
    force_option,
    invert_option,
    output_option,
    quiet_option,
)
from lightstudio.core.errors import InputError
from lightstudio.formats.depth.estimation import DEFAULT_MODEL

if TYPE_CHECKING:
    from lightstudio.score.description import Density
    from lightstudio.sources.tables import BackdropChoice


@click.command()
@click.argument("picture", type=PATH)
@click.option("--depth", type=PATH, help="A depth map. Default: PICTURE's .depth.png.")
@invert_option
@click.option("--mask", type=PATH, help="White keeps. Default: the picture's alpha.")
@click.option("--invert-mask", is_flag=True, help="Black keeps.")
@click.option("--keep-near", metavar="SHARE", help="Cut a mask from the depth: auto, or up to 1.")
@click.option("--preview", type=PATH, help="A PNG of the picture, mask, depth and a side view.")
@click.option("--points", type=int, metavar="N", help="Up to 1000000. Default: 300000.")
@click.option(
    "--density",
    type=click.Choice(["detail", "even"], case_sensitive=False),
    default="detail",
    help="detail, the default, follows brightness, edges and nearness.",
)
@click.option(
    "--backdrop",
    type=click.Choice(["auto", "keep", "drop"], case_sensitive=False),
    default="auto",
    help="Whether a plain backdrop steps back (the default), stays or is taken away.",
)
@click.option("--relief", type=float, default=1.0, help="Scales the depth, from 0 to 2.")
@output_option("The PLY to write. Default: PICTURE's name + .ply.")
@force_option
@device_options
def trace(
    picture: Path,
    depth: Path | None,
    mask: Path | None,
    points: int | None,
    density: "Density",
    backdrop: "BackdropChoice",
    relief: float,
    preview: Path | None,
    output: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Turn a picture into points, in priority order."""
    from lightstudio import api
    from lightstudio.core.atomic_writes import staged_output
    from lightstudio.encode.overwriting import OverwriteRule
    from lightstudio.encode.sheet import trace_preview
    from lightstudio.encode.sinks import encode_png
    from lightstudio.formats.artwork.svg_file import UNTRACEABLE, refuse_svg
    from lightstudio.formats.depth.maps import depth_beside
    from lightstudio.formats.footage.opening import is_video
    from lightstudio.formats.pictures.picture import NO_DEPTH_HINT, read_picture
    from lightstudio.formats.traced import encode
    from lightstudio.score.description import DEFAULT_POINTS

    refuse_svg(picture, UNTRACEABLE)
    if is_video(picture):
        raise InputError(f"{picture}: a traced file holds one picture: name the clip in a shot")
    depth = depth or depth_beside(picture)
    rule = OverwriteRule(filter(None, (picture, depth, mask)), force)
    check, output = rule.for_output("traced", output), output or Path(f"{picture.stem}.ply")
    count = DEFAULT_POINTS["light"] if points is None else points
    with ExitStack() as stack:
        staged = stack.enter_context(staged_output(output, ".ply", check))
        sheet = preview and stack.enter_context(staged_output(preview, ".png", rule.check_report))
        device, threads = options.pop("device"), options.pop("threads")
        decoded = read_picture(picture, depth, mask, api.parse_reading(**options))
        traced = api.trace_opened(decoded, count, density, backdrop, relief, device, threads)
        staged.write_bytes(encode(traced))
        if sheet:
            sheet.write_bytes(encode_png(trace_preview(decoded, traced), mark="report"))
    if decoded.depth is None:
        log.info(NO_DEPTH_HINT)
    if decoded.linear is not None:
        log.info(f"a traced file has 8-bit colours: to keep more, use {picture} as the source")
    written = f"{output} and {preview}" if preview else output
    log.info(f"wrote {written}: {counted(len(traced), 'point')}")


@click.command()
@click.argument("pictures", type=PATH, nargs=-1, required=True)
@click.option(
    "--model",
    default=DEFAULT_MODEL,
    metavar="MODEL",
    help=f"An .onnx file, a folder or a Hugging Face name. Default: {DEFAULT_MODEL}.",
)
@output_option(
    "The PNG, or for a clip the MP4, to write. Default: photo.depth.png, beside photo.jpg."
)
@click.option("--force", is_flag=True, help="Replace a depth map that is there already.")
@quiet_option
def depth(pictures: tuple[Path, ...], model: str, output: Path | None, force: bool) -> None:
    """Estimate the depth of some pictures or clips.

    This needs the depth extra. The default model, Depth Anything V2 Small, is under Apache-2.0;
    the larger ones are for non-commercial use only.
    """
    from lightstudio.core.atomic_writes import staged_output
    from lightstudio.core.files import read_prefix
    from lightstudio.encode.depth_video import write_depth
    from lightstudio.encode.overwriting import OverwriteRule
    from lightstudio.formats.artwork.svg_file import refuse_svg
    from lightstudio.formats.depth.estimation.depth_map import depth_png, output_paths
    from lightstudio.formats.depth.estimation.network import Network
    from lightstudio.formats.depth.maps import depth_path
    from lightstudio.formats.footage.maps import estimate_path
    from lightstudio.formats.footage.opening import is_clip, open_clip
    from lightstudio.formats.footage.sequence import files_of

    # Check the names first, because loading the model may start a download.
    if output and len(pictures) > 1:
        raise InputError("-o names one file: give one picture, or leave -o out")
    for picture in pictures:
        refuse_svg(picture, "which is flat and takes no depth map")
    files = {picture: files_of(picture) for picture in pictures}
    for own in files.values():
        read_prefix(own[0], 0)
    clips = {picture: open_clip(files[picture]) for picture in pictures if is_clip(picture)}
    usual = {one: estimate_path(one) if one in clips else depth_path(one) for one in pictures}
    targets = output_paths({picture: output or usual[picture] for picture in pictures})
    # Users retouch their maps, so even one that lightstudio wrote needs --force to be replaced.
    check = OverwriteRule([*chain(*files.values()), Path(model)], force).check_default
    staged = {one: staged_output(to, usual[one].suffix, check) for one, to in targets.items()}
    network = Network(model)
    for picture, target in targets.items():
        with staged[picture] as file:
            if clip := clips.get(picture):
                with progress("cpu", clip.count) as advance:
                    write_depth(clip, network, file.file, target, advance)
            else:
                file.write_bytes(depth_png(picture, network))
        log.info(f"wrote {target}")
