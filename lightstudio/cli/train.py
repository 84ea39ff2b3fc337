"""The train command."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from lightstudio.cli.console import counted, log, progress, report
from lightstudio.cli.options import PATH, device_options, heat_guard, heat_option, output_option


@click.command()
@click.argument("source", metavar="INPUT", type=PATH)
@output_option("The PLY or SPZ to write. Default: named after INPUT.")
@click.option("--steps", type=int, metavar="N", help="Default: 70 for each photo, within limits.")
@click.option("--max-gaussians", type=int, metavar="N", help="Default: up to a million.")
@click.option("--max-side", type=int, metavar="PX", help="Reduce larger photos. Default: 1920.")
@click.option("--holdout", type=int, metavar="N", help="Keep every Nth photo for scoring.")
@click.option("--resume", is_flag=True, help="Go on from where an earlier run stopped.")
@click.option("--force", is_flag=True, help="Replace an earlier capture or unfinished run.")
@heat_option
@device_options
def train(source: Path, output: Path | None, resume: bool, force: bool, **options: Any) -> None:
    """Train a capture from photos, a video, a COLMAP project or a transforms.json."""
    from lightstudio.encode.trained_files import train_files
    from lightstudio.native.choice import open_device
    from lightstudio.train.settings import LIMITS, Settings

    settings = Settings(**{name: options[name] for name in LIMITS if options[name] is not None})
    device = open_device(options["device"], options["threads"])

    guard = heat_guard(device, options["max_temp"])
    made = train_files(
        source,
        output,
        settings,
        device,
        resume=resume,
        force=force,
        threads=options["threads"],
        guard=guard,
        progress=partial(progress, device.name),
    )
    size = made.capture.stat().st_size / 1e6
    log.info(
        f"wrote {made.capture}: {counted(made.gaussians, 'Gaussian')}, {size:,.1f} MB, "
        f"trained in {made.seconds:,.1f} s"
    )
    use = "did not train on" if made.held_out else "trained on"
    photos = counted(made.scored, "photo")
    report(f"PSNR: {made.psnr:.2f} dB on {photos} that it {use}: see {made.sheet}")
