"""The info and prune commands."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import click

from lightstudio.cli.console import counted, log, progress, report
from lightstudio.cli.options import (
    PATH,
    device_options,
    force_option,
    level_option,
    output_option,
    up_option,
)
from lightstudio.core.errors import InputError


@click.command()
@click.argument("file", type=PATH)
@level_option
def info(file: Path, level: int | None) -> None:
    """Describe a capture, a point cloud, a traced file, a picture or a logo."""
    from lightstudio.cli.info_report import facts_of

    facts = facts_of(file, level)
    report(f"{file}")
    for name, value in facts.items():
        report(f"  {name + ':':<12}{value}")


def _count_to_keep(text: str, total: int) -> int:
    try:
        number = float(re.sub(r"(?<=\d)(?<!^0),(?=\d{3}\b)", "", text.strip().removesuffix("%")))
    except ValueError:
        number = 0
    if text.strip().endswith("%"):
        number = number / 100 if number <= 100 else 0
    if 0 < number <= 1:
        return max(round(number * total), 1)
    if number > 1 and number.is_integer():
        return min(int(number), total)
    raise InputError(f'--keep "{text}" is no amount: give a share such as 0.5 or 50%, or a count')


@click.command()
@click.argument("capture", type=PATH)
@click.option("--keep", default="0.5", metavar="N", help="A share or a count. Default: 0.5.")
@click.option("--cameras", type=PATH, help="The views that matter. Default: all round it.")
@up_option
@level_option
@output_option("The PLY or SPZ to write. Default: CAPTURE's name + .pruned.ply.")
@force_option
@device_options
def prune(
    capture: Path,
    keep: str,
    cameras: Path | None,
    up: str | None,
    level: int | None,
    output: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Drop the Gaussians that add least, and report what that cost."""
    from lightstudio.encode.overwriting import OverwriteRule
    from lightstudio.formats.captures.formats import files_of
    from lightstudio.loading import source_file, source_name
    from lightstudio.native.choice import open_device
    from lightstudio.score.overrides import parse_up
    from lightstudio.train.prune_file import prune_file

    path, axis = source_file(capture), parse_up(up)
    rule = OverwriteRule([*files_of(path, level), *filter(None, [cameras])], force)
    target = output or Path(f"{source_name(path).removesuffix('.compressed')}.pruned.ply")
    _count_to_keep(keep, 1)  # refuses a bad amount before the capture is read
    device = open_device(options["device"], options["threads"])
    result = prune_file(
        path,
        target,
        check=rule.for_output("capture", output),
        count_to_keep=partial(_count_to_keep, keep),
        cameras=cameras,
        up=axis,
        level=level,
        device=device,
        progress=lambda rounds: progress(device.name, rounds, "rounds"),
    )
    counts = f"{result.kept:,} of {counted(result.total, 'Gaussian')}"
    log.info(f"wrote {target}: {counts}, {target.stat().st_size / 1e6:,.1f} MB")
    report(
        f"PSNR: {result.psnr:.1f} dB over the lit pixels of "
        f"{counted(result.views, 'view')} that it {'did not use' if result.held_out else 'used'}"
    )
