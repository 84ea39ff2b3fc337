"""The command that turns a picture into points."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lightstudio.cli.console import counted, say, set_quiet
from lightstudio.cli.options import PATH, device_options, output_option

if TYPE_CHECKING:
    from lightstudio.score.description import Density


@click.command()
@click.argument("picture", type=PATH)
@click.option("--depth", type=PATH, help="A depth map, in which larger is nearer.")
@click.option("--mask", type=PATH, help="White keeps. Default: the picture's alpha.")
@click.option("--points", type=int, metavar="N", help="Up to 1000000. Default: 300000.")
@click.option(
    "--density",
    type=click.Choice(["detail", "even"], case_sensitive=False),
    default="detail",
    help="detail, the default, follows brightness, edges and nearness.",
)
@output_option("The PLY to write. Default: PICTURE's name + .ply.")
@device_options
def trace(
    picture: Path,
    points: int | None,
    density: "Density",
    output: Path | None,
    quiet: bool,
    **options: Any,
) -> None:
    """Turn a picture into points, in priority order."""
    from lightstudio import api
    from lightstudio.media import ply
    from lightstudio.output.staging import staged_output
    from lightstudio.score.description import DEFAULT_POINTS

    set_quiet(quiet)
    output = output or Path(f"{picture.stem}.ply")
    inputs = filter(None, [picture, options["depth"], options["mask"]])
    count = DEFAULT_POINTS["light"] if points is None else points
    with staged_output(output, ".ply", inputs) as staged:
        traced = api.trace(picture, points=count, density=density, **options)
        staged.write_bytes(ply.encode(traced))
    if not quiet:
        say(f"wrote {output}: {counted(len(traced), 'point')}")
