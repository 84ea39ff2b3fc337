"""What a shot can show, and how the kinds are told apart. Each has one module here, which follows
score/source.py."""

from functools import partial
from pathlib import Path
from typing import Any

from lightstudio.formats.artwork.recognition import is_flat_artwork
from lightstudio.formats.artwork.svg_file import is_svg
from lightstudio.formats.footage.animation import is_animation
from lightstudio.formats.footage.opening import is_clip
from lightstudio.formats.pictures.images import starts_as_picture
from lightstudio.score.source import Kind, Source
from lightstudio.score.tables import Score, score_table
from lightstudio.sources import tables


def _holds(contents: str, path: Path | None) -> bool:
    if path is None or starts_as_picture(path):
        return False
    from lightstudio.formats.captures.formats import kind_of

    return kind_of(path) == contents


def _demands_clip(path: Path | None, table: Any) -> bool | None:
    # An animated logo with a logo's keys is its first frame, as artwork.
    wants_artwork = table.artwork or table.color or table.reverse is not None
    return False if wants_artwork and path and is_animation(path) else None


def _demands_artwork(path: Path | None, table: Any) -> bool | None:
    # A depth map, a mask or the like makes it a picture.
    if table.model_fields_set.isdisjoint(tables.PictureTable.model_fields):
        return None
    return bool(path and (table.artwork or is_svg(path)))


# A shot is of the first kind that claims its file. A picture claims any file, so it comes last.
KINDS = [
    Kind(
        f"{__name__}.lyrics:LyricsSource",
        tables.LyricsTable,
        lambda path: False,
        lambda path, table: table.subtitles is not None,
    ),
    Kind(f"{__name__}.words:WordsSource", tables.WordsTable, lambda path: path is None),
    Kind(f"{__name__}.traced:TracedSource", tables.TracedTable, partial(_holds, "traced")),
    Kind(
        f"{__name__}.capture.source:CaptureSource", tables.CaptureTable, partial(_holds, "capture")
    ),
    Kind(
        f"{__name__}.capture.source:PointCloudSource", tables.CaptureTable, partial(_holds, "cloud")
    ),
    Kind(
        f"{__name__}.footage:FootageSource",
        tables.ClipTable,
        lambda path: path is not None and is_clip(path),
        _demands_clip,
    ),
    Kind(
        f"{__name__}.artwork:ArtworkSource",
        tables.ArtworkTable,
        lambda path: path is not None and (is_svg(path) or is_flat_artwork(path)),
        _demands_artwork,
    ),
    Kind(f"{__name__}.picture:PictureSource", tables.PictureTable, lambda path: path is not None),
]


def kind_for(path: Path) -> type[Source]:
    return next(kind for kind in KINDS if kind.claims(path)).source


def whole_score() -> type[Score]:
    """The score's table, with the keys of every kind."""
    return score_table(*(kind.table for kind in KINDS))
