"""The list of commands."""

import click

from lightstudio.cli import captures, check, doctor, init, pictures, render, segments, train, web


@click.group(
    commands=[
        init.init,
        pictures.depth,
        render.render,
        pictures.trace,
        render.still,
        render.sheet,
        web.preview,
        web.export,
        train.train,
        captures.info,
        captures.prune,
        check.check,
        check.verify,
        check.diff,
        segments.segments,
        init.schema,
        doctor.doctor,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="lightstudio", message="lightstudio %(version)s")
def commands() -> None:
    """Turns pictures and Gaussian-splat captures into films made of points of light.

    Start with: lightstudio render photo.jpg
    """
