"""The keys that each kind of source has. Every score is checked against them all."""

import math
from typing import Annotated, Literal, get_args

from lightstudio.formats.captures.cameras import Crop
from lightstudio.formats.captures.sog_layout import MOST_BY_DEFAULT, MOST_LEVELS
from lightstudio.score import fields
from lightstudio.score.description import DENSITIES, Density
from lightstudio.score.keys import Table, key
from lightstudio.score.tables import TypeTable

BackdropChoice = Literal["auto", "keep", "drop"]
BACKDROPS, MOST_RELIEF = get_args(BackdropChoice), 2
FloorKind = Literal["shadow", "mirror"]
LARGEST_WORDS = 0.34  # their font size, where the score gives none


class ColouredTable(Table):
    color: fields.Colour | None = key(
        "The one colour that it is drawn in.",
        otherwise="its own",
        words="#ffd9a6",
        ink_words="#141c4a",
    )


class RasterTable(Table):
    artwork: fields.Switch | None = key(
        "Whether the picture is flat artwork, such as a logo.", otherwise="judged from the picture"
    )


class PictureTable(RasterTable):
    depth: fields.FileName | None = key("A depth map.", otherwise="any depth inside the picture")
    invert_depth: fields.Switch | None = key(
        "Whether the map's larger values are farther away.", otherwise="judged from the map"
    )
    mask: fields.FileName | None = key(
        "A mask, in which white keeps, black drops and grey thins.", otherwise="the picture's alpha"
    )
    invert_mask: fields.Switch | None = key("Makes the mask's black keep, and its white drop.")
    keep_near: fields.NearPart = key("Keeps only this nearest share of the depth's range.")
    density: Annotated[Density, fields.one_of("density", DENSITIES)] | None = key(
        "Whether points gather on detail or spread evenly.", "detail", photo="even"
    )
    backdrop: Annotated[BackdropChoice, fields.one_of("backdrop", BACKDROPS)] | None = key(
        "Whether a plain backdrop steps back (auto), stays (keep) or is taken away (drop).", "auto"
    )
    relief: Annotated[float, fields.between(0, MOST_RELIEF)] | None = key(
        "Scales its depth. 0 is flat.", 1
    )


class ClipTable(PictureTable):
    start: fields.TimeField | None = key("How far into the clip it starts.", otherwise="0")
    speed: Annotated[float, fields.between(0, 100)] | None = key(
        "How fast it plays. 0 holds one frame.", 1
    )
    loop: fields.Switch | None = key(
        "Whether it plays again from its beginning, or its last frame stays.",
        otherwise="it plays again if the shot outlasts it",
    )


class ArtworkTable(RasterTable, ColouredTable):
    reverse: fields.Switch | None = key(
        "Whether inks that the background would hide turn white or black.",
        otherwise="yes, unless the film is transparent",
    )


class WordsTable(TypeTable, ColouredTable):
    size: fields.TypeSize | None = key(
        "The font size, as a share of the frame's shorter side.",
        otherwise=f"as large as fits, up to {LARGEST_WORDS}",
    )
    tracking: fields.Tracking | None = key("Space added between letters, in ems.", 0)


class LyricsTable(Table):
    subtitles: fields.FileName | None = key(
        "In a layer: an LRC, SRT, WebVTT, ASS or SSA file, in place of text."
    )
    encoding: fields.Encoding | None = key(
        'The encoding of subtitles that are not Unicode, such as "windows-1251".', otherwise="utf-8"
    )


class TracedTable(Table):
    """Its depth, mask and density were settled when it was traced."""


class CropTable(Table):
    min: fields.Vector | None = key("The box's lowest corner.", otherwise="no limit")
    max: fields.Vector | None = key("The box's highest corner.", otherwise="no limit")

    @property
    def box(self) -> Crop:
        return Crop(self.min or (-math.inf,) * 3, self.max or (math.inf,) * 3)

    @classmethod
    def long_form(cls, written: object) -> object:
        if not isinstance(written, dict) and not (isinstance(written, list) and len(written) == 2):
            raise ValueError("expected a box such as { min = [-1, -1, -1], max = [1, 1, 1] }")
        return written if isinstance(written, dict) else {"min": written[0], "max": written[1]}

    def check(self) -> None:
        for axis, low, high in zip("xyz", self.box.low, self.box.high, strict=True):
            if low >= high:
                raise ValueError(f"this box is empty along {axis}: make min less than max")


class CaptureTable(Table):
    crop: CropTable | None = key("Keeps only a box of the capture, in its own coordinates.")
    antialiased: fields.Switch | None = key(
        "Whether the capture was trained with antialiasing.", otherwise="as the file says"
    )
    floor: Annotated[str, fields.one_of("floor", ("none", *get_args(FloorKind)))] | None = key(
        "What an object stands on: nothing, a soft shadow or a reflecting floor.", "none"
    )
    level: Annotated[int, fields.whole(0, MOST_LEVELS - 1)] | None = key(
        "A streamed SOG's level of detail. 0 is the finest.",
        otherwise=f"the finest with up to {MOST_BY_DEFAULT:,} Gaussians",
    )
