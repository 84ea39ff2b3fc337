"""The commands that start a score: init and schema."""

import shlex
from pathlib import Path

import click

from lightstudio.cli.console import say
from lightstudio.cli.options import PATH, invert_option, output_option
from lightstudio.core.errors import InputError

MUSIC_SUFFIXES = ".wav", ".flac", ".mp3", ".m4a", ".aiff", ".opus", ".mid"
LYRICS_SUFFIXES = ".lrc", ".srt", ".vtt", ".ass", ".ssa"


@click.command()
@click.argument("files", type=PATH, nargs=-1, required=True)
@click.option("--music", type=PATH, multiple=True, help="Audio or MIDI. Give it twice for both.")
@click.option("--lyrics", type=PATH, help="An LRC, SRT, WebVTT, ASS or SSA file.")
@invert_option
@output_option("The score to write. Default: film.toml.")
@click.option("--force", is_flag=True, help="Replace a score or a schema that is there already.")
def init(
    files: tuple[Path, ...],
    music: tuple[Path, ...],
    lyrics: Path | None,
    invert_depth: bool | None,
    output: Path | None,
    force: bool,
) -> None:
    """Write a commented score for some pictures, clips or a logo.

    With music, it cuts on the bars. A lyrics file among the FILES is taken as --lyrics.

    If `lightstudio depth` has its model already, a picture with no depth gets a map, which is saved
    beside it and named in the score.
    """
    from lightstudio.cli.missing_depth import estimate_missing_depth
    from lightstudio.cli.starter_music import open_music
    from lightstudio.cli.starter_score import starter_score
    from lightstudio.core.atomic_writes import StagedFile, staged_output
    from lightstudio.encode.overwriting import OverwriteRule
    from lightstudio.formats.depth.maps import depth_path
    from lightstudio.score.schema import FILE_NAME, schema_text
    from lightstudio.sources import whole_score

    output = output or Path("film.toml")
    pictures, lyrics = _without_lyrics(files, lyrics)
    inputs = [*pictures, *map(depth_path, pictures), *music, *filter(None, [lyrics])]
    rule = OverwriteRule(inputs, force)
    # People edit their scores, so none counts as ours.
    staged = staged_output(output, ".toml", rule.check_default)
    schema = StagedFile(output.with_name(FILE_NAME), rule.for_output("schema", None))
    song = open_music(music)
    text = starter_score(pictures, song, lyrics, output.parent, invert_depth)
    with staged, schema:
        # Only now, when every file has been opened and the score has a place.
        if estimate_missing_depth(pictures, invert_depth, say):
            text = starter_score(pictures, song, lyrics, output.parent, invert_depth)
        staged.write_bytes(text.encode())
        schema.write_bytes(schema_text(whole_score()).encode())
    if song and not song.bars and len(pictures) > 1:
        say("the music has no steady beat, so the cuts are not on bars")
    name = f"./{output}" if str(output).startswith("-") else str(output)
    say(f"wrote {output}, and {FILE_NAME} for completion in editors")
    say(f"next: lightstudio render {shlex.quote(name)} --draft")


def _without_lyrics(files: tuple[Path, ...], named: Path | None) -> tuple[list[Path], Path | None]:
    """The sources, and the lyrics."""
    pictures, lyrics = [], named
    for path in files:
        if path.suffix.lower() in MUSIC_SUFFIXES:
            raise InputError(f"{path}: this is music: put --music before it")
        if path.suffix.lower() not in LYRICS_SUFFIXES:
            pictures.append(path)
        elif (lyrics := lyrics or path) != path:
            raise InputError(f"{path}: init takes one lyrics file: leave out this or {lyrics}")
    if not pictures:
        raise InputError(f"{lyrics}: lyrics need something behind them: name a picture or a clip")
    return pictures, lyrics


@click.command()
def schema() -> None:
    """Print the score's JSON Schema, for completion in editors."""
    from lightstudio.score.schema import schema_text
    from lightstudio.sources import whole_score

    click.echo(schema_text(whole_score()), nl=False)
