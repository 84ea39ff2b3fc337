"""The commands that start a score: init and schema."""

import shlex
from pathlib import Path

import click

from lightstudio.cli.console import say
from lightstudio.cli.options import PATH, invert_option, output_option


@click.command()
@click.argument("pictures", type=PATH, nargs=-1, required=True)
@click.option("--music", type=PATH, multiple=True, help="Audio or MIDI. Give it twice for both.")
@invert_option
@output_option("The score to write. Default: film.toml.")
@click.option("--force", is_flag=True, help="Replace a score or a schema that is there already.")
def init(
    pictures: tuple[Path, ...],
    music: tuple[Path, ...],
    invert_depth: bool | None,
    output: Path | None,
    force: bool,
) -> None:
    """Write a commented score for some pictures or a logo.

    If `lightstudio depth` has its model already, a picture with no depth gets a map, which is saved
    beside it and named in the score.
    """
    from lightstudio.cli.missing_depth import estimate_missing_depth
    from lightstudio.cli.starter_score import starter_score
    from lightstudio.core.atomic_writes import StagedFile, staged_output
    from lightstudio.encode.overwriting import OverwriteRule
    from lightstudio.formats.depth.maps import depth_path
    from lightstudio.score.schema import FILE_NAME, schema_text
    from lightstudio.sources import whole_score

    output = output or Path("film.toml")
    rule = OverwriteRule([*pictures, *map(depth_path, pictures), *music], force)
    # People edit their scores, so none counts as ours.
    staged = staged_output(output, ".toml", rule.check_default)
    schema = StagedFile(output.with_name(FILE_NAME), rule.for_output("schema", None))
    text = starter_score(pictures, music, output.parent, invert_depth)
    with staged, schema:
        # Only now, when every file has been opened and the score has a place.
        if estimate_missing_depth(pictures, invert_depth, say):
            text = starter_score(pictures, music, output.parent, invert_depth)
        staged.write_bytes(text.encode())
        schema.write_bytes(schema_text(whole_score()).encode())
    name = f"./{output}" if str(output).startswith("-") else str(output)
    say(f"wrote {output}, and {FILE_NAME} for completion in editors")
    say(f"next: lightstudio render {shlex.quote(name)} --draft")


@click.command()
def schema() -> None:
    """Print the score's JSON Schema, for completion in editors."""
    from lightstudio.score.schema import schema_text
    from lightstudio.sources import whole_score

    click.echo(schema_text(whole_score()), nl=False)
