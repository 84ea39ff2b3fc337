"""The check, verify and diff commands."""

from pathlib import Path
from typing import Any

import click

from lightstudio.cli.console import counted, log, progress, report, say, set_quiet
from lightstudio.cli.options import (
    PATH,
    code_option,
    device_options,
    film_options,
    force_option,
    open_renderer,
    open_timeline,
    output_option,
)
from lightstudio.core.errors import InputError


@click.command()
@click.argument("score", type=PATH)
@film_options
def check(score: Path, **options: Any) -> None:
    """List every mistake in a score, or else its timeline."""
    from lightstudio.cli.check_report import report_lines
    from lightstudio.native.device import CpuDevice
    from lightstudio.render.renderer import Renderer

    set_quiet(True)
    # `check` only lists a score's kernels and never runs them, so it needs no --allow-code.
    timeline = open_timeline(score, options | {"allow_code": True})
    lines = list(report_lines(timeline, options["allow_code"]))
    Renderer(CpuDevice()).try_shots(timeline, range(len(timeline.shots_and_layers)))
    for line in lines:
        report(line)


@click.command()
@click.argument("scores", type=PATH, nargs=-1, required=True)
@click.option(
    "--reference", type=PATH, default="reference_frames", help="Default: reference_frames."
)
@click.option("--update", is_flag=True, help="Record the references anew.")
@output_option("The folder for pictures of what differs. Default: differences.")
@click.option(
    "--force", is_flag=True, help="Replace another score's reference, or a file of your own."
)
@code_option
@device_options
def verify(
    scores: tuple[Path, ...],
    reference: Path,
    update: bool,
    output: Path | None,
    force: bool,
    **options: Any,
) -> int:
    """Render scores and compare every frame with its reference."""
    from lightstudio.encode.overwriting import OverwriteRule
    from lightstudio.verify.references import Reference, distinct_scores

    timelines = [open_timeline(one, options) for one in distinct_scores(scores)]
    renderer = open_renderer(options)
    rule = OverwriteRule((file for one in timelines for file in one.files), force)
    failed = False
    for timeline in timelines:
        findings = []
        renderer.begin(timeline)
        with progress(renderer.device.name, timeline.frame_count) as advance:
            recording = Reference(reference, timeline, renderer, rule, advance)
            if update:
                recording.record()
            else:
                findings = recording.check(output or Path("differences"))
        if findings:
            failed = True
            say("\n    ".join([f"{timeline.path}: DIFFERS", *findings]))
        else:
            outcome = f"recorded in {recording.folder}" if update else "the same"
            log.info(f"{timeline.path}: {counted(timeline.frame_count, 'frame')}, {outcome}")
    return int(failed)


@click.command()
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@output_option("The amplified picture of the worst frame. Default: differences/diff.png.")
@force_option
def diff(a: Path, b: Path, output: Path | None, force: bool) -> int:
    """Compare two pictures, folders of frames or videos."""
    from lightstudio.core.atomic_writes import staged_output
    from lightstudio.encode.overwriting import OverwriteRule
    from lightstudio.encode.sinks import encode_png
    from lightstudio.verify.difference import amplified, compare, files_compared

    picture = output or Path("differences/diff.png")
    rule = OverwriteRule([*files_compared(a), *files_compared(b)], force)
    check = rule.for_output("report", output)
    if output:
        staged_output(output, ".png", check)
        if output.resolve().parent in (a.resolve(), b.resolve()):
            raise InputError(f"{output}: this would join the frames: write it to another folder")
    found = compare(a, b)
    if found.mismatch:
        report(found.mismatch)
    if found.compared_values:
        noun = "values" if found.deep else "bytes"
        report(f"differing {noun}: {found.differing_values:,} of {found.compared_values:,}")
        report(f"largest step: {found.largest_error:g}")
        report(f"mean error: {found.mean_error:.4g}")
    if found.channels:
        report(f"differing channels: {', '.join(found.channels)}")
    if found.differing_frames and max(found.frames) > 1:
        report(f"differing frames: {found.differing_frames}, first {found.first_frame}")
    if found.worst is not None and (found.differing_values or output):
        with staged_output(picture, ".png", check) as staged:
            staged.write_bytes(encode_png(amplified(found.worst), mark="report"))
        say(f"wrote {picture}")
    return int(bool(found.differing_values or found.mismatch))
