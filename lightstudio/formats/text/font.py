"""A font file at one weight, shaped and outlined by HarfBuzz."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import regex
import uharfbuzz as hb

from lightstudio.core.errors import InputError, reading
from lightstudio.core.files import version_of
from lightstudio.formats.text.outline import GRID, Box, Outline, Pen

BUNDLED = Path(__file__).with_name("Inter.ttf")

_SIGNATURES = (b"\0\1\0\0", b"true", b"OTTO", b"ttcf")
_BLANK = regex.compile(r"[\p{White_Space}\p{Default_Ignorable_Code_Point}\u2800]*")
_LICENCE_NAMES = {13, 14}  # in the name table: its text and its address
_USUAL_CAP_HEIGHT = GRID * 7 // 10


class Glyph(NamedTuple):
    """Lengths are in grid steps, with y down."""

    number: int  # in the font; 0 is the box that stands for a missing character
    cluster: int  # where its characters start in the line
    advance: int
    x: int
    y: int


class Font:
    """Unless it is `in_colour`, it has only its plain outlines."""

    def __init__(self, path: Path, weight: float, in_colour: bool = False) -> None:
        self.path, face = path, _read_face(path)
        has_colours = face.has_color_png or face.has_color_layers or face.has_color_paint
        self.in_colour: bool = in_colour and has_colours
        # An emoji font has digits and a very wide space, which only its own sequences need.
        self.is_for_emoji: bool = self.in_colour and ord("a") not in face.unicodes
        self._colour_boxes: dict[int, Box | None] = {}
        self._units_per_em: int = face.upem
        self.native = hb.Font(face)
        self.native.set_variations({"wght": weight})
        self._outlines: dict[int, Outline | None] = {}
        self._draws: dict[str, bool] = {}
        cap_height = self.native.get_metric_position_with_fallback(hb.OTMetricsTag.CAP_HEIGHT)
        self.cap_height = self._to_grid(cap_height) if cap_height > 0 else _USUAL_CAP_HEIGHT

    def shape(
        self, line: str, start: int, end: int, script: str, right_to_left: bool, ligatures: bool
    ) -> list[Glyph]:
        """The glyphs of `line[start:end]` from left to right, joined to the text around them."""
        buffer = hb.Buffer()
        buffer.add_codepoints([ord(character) for character in line], start, end - start)
        buffer.script, buffer.direction = script, "rtl" if right_to_left else "ltr"
        buffer.language = "und"  # the default would come from the locale
        buffer.flags = hb.BufferFlags.REMOVE_DEFAULT_IGNORABLES
        hb.shape(self.native, buffer, {} if ligatures else {"liga": False, "clig": False})
        return [
            Glyph(
                info.codepoint,
                info.cluster,
                *map(self._to_grid, (place.x_advance, place.x_offset, -place.y_offset)),
            )
            for info, place in zip(buffer.glyph_infos, buffer.glyph_positions or (), strict=True)
        ]

    def draws(self, cluster: str) -> bool:
        """Whether shaping can draw it. HarfBuzz can compose letters and synthesise spaces."""
        if cluster not in self._draws:
            glyphs = self.shape(cluster, 0, len(cluster), "Zyyy", False, True)
            self._draws[cluster] = all(glyph.number for glyph in glyphs) and bool(
                _BLANK.fullmatch(cluster)
                or any(self.colour_box(one.number) or self.outline(one.number) for one in glyphs)
            )
        return self._draws[cluster]

    def outline(self, number: int) -> Outline | None:
        if number not in self._outlines:
            pen = Pen(self._units_per_em)
            self.native.draw_glyph_with_pen(number, pen)
            self._outlines[number] = pen.outline()
        return self._outlines[number]

    def is_painted(self, number: int) -> bool:
        """Whether the COLR table has it."""
        face = self.native.face
        return bool(face.glyph_has_color_paint(number) or face.get_glyph_color_layers(number))

    def colour_box(self, number: int) -> Box | None:
        """None unless the glyph is drawn in colours of its own."""
        if self.in_colour and number not in self._colour_boxes:
            box = None
            if self.is_painted(number) or len(self.native.get_glyph_color_png(number)):
                x, y, width, height = self.native.get_glyph_extents(number) or (0, 0, 0, 0)
                left, top, right, bottom = map(self._to_grid, (x, -y, x + width, -y - height))
                box = (left, top, right, bottom) if left < right and top < bottom else None
            self._colour_boxes[number] = box
        return self._colour_boxes.get(number)

    def _to_grid(self, units: int) -> int:
        return round(units * GRID / self._units_per_em)


def load_font(path: Path, weight: float, in_colour: bool = False) -> Font:
    """The same object for as long as the file is unchanged."""
    with reading(path):
        return _cached_font(path.absolute(), weight, in_colour, version_of(path))


@lru_cache(maxsize=16)
def _cached_font(path: Path, weight: float, in_colour: bool, version: object) -> Font:
    return Font(path, weight, in_colour)


def subset_of(path: Path, text: str) -> bytes:
    """A font file with only what that text needs, and with the font's own licence."""
    wanted = hb.SubsetInput()
    wanted.unicode_set.update(set(map(ord, text)))
    wanted.name_id_set.update(_LICENCE_NAMES)
    try:
        return bytes(hb.subset(_read_face(path), wanted).blob.data)
    except RuntimeError:
        raise InputError(f"{path}: this font cannot be cut down for a page: use another") from None


def _read_face(path: Path) -> hb.Face:
    data = path.read_bytes()
    if data.startswith((b"wOFF", b"wOF2")):
        raise InputError(f"{path}: WOFF web fonts cannot be read: use the font's .ttf or .otf file")
    if not data.startswith(_SIGNATURES):
        cause = "this is not a font" if data else "the file is empty"
        raise InputError(f"{path}: {cause}: use a .ttf, .otf or .ttc file")
    face = hb.Face(hb.Blob(data))
    if not face.glyph_count or not face.unicodes:
        raise InputError(
            f"{path}: the font is damaged or has no Unicode characters: use another copy or font"
        )
    return face
