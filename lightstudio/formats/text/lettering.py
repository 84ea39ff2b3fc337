"""Words and how they are to be set. It is apart from the typesetting, which is slow to import."""

from pathlib import Path
from typing import Literal

from lightstudio.core.records import record


@record
class Lettering:
    text: str  # never markup
    fonts: tuple[Path, ...] = ()  # tried in order for each cluster; the bundled font comes last
    weight: float = 500  # 100 to 900; a static font ignores it
    align: Literal["left", "center", "right"] = "center"
    width: float | None = None  # wrap to this many ems
    line_spacing: float = 1.2  # ems between baselines
    tracking: float = 0  # ems added between clusters that are not joined
    in_colour: bool = False  # a font's colour glyphs are used, and not left out or outlined
