"""Keys that more than one kind of source has."""

from lightstudio.score import fields
from lightstudio.score.keys import Table, key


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
