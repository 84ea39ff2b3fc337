"""What a shot can show. Each kind has one module here, and follows score/source.py."""

from pathlib import Path

from lightstudio.score.source import Source
from lightstudio.score.tables import Score, score_table
from lightstudio.sources.artwork import ArtworkSource
from lightstudio.sources.capture.source import CaptureSource, PointCloudSource
from lightstudio.sources.footage import FootageSource
from lightstudio.sources.lyrics import LyricsSource
from lightstudio.sources.picture import PictureSource
from lightstudio.sources.traced import TracedSource
from lightstudio.sources.words import WordsSource

# A shot is of the first kind that claims its file. A picture claims any file, so it comes last.
KINDS: list[type[Source]] = [
    LyricsSource,
    WordsSource,
    TracedSource,
    CaptureSource,
    PointCloudSource,
    FootageSource,
    ArtworkSource,
    PictureSource,
]


def kind_for(path: Path) -> type[Source]:
    return next(kind for kind in KINDS if kind.claims(path))


def whole_score() -> type[Score]:
    """The score's table, with the keys of every kind."""
    return score_table(*(kind.table for kind in KINDS))
