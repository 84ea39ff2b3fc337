"""All that decides which pixels a title covers."""

from lightstudio.core.records import record
from lightstudio.core.vectors import Place, Size
from lightstudio.formats.text.lettering import Lettering


@record
class TitleShape:
    lettering: Lettering
    size: float
    position: Place
    anchor: Place
    frame: Size
    shadow: bool
