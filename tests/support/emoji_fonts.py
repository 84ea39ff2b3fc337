"""Tiny colour fonts of each kind. Each glyph is a square in two colours, one above the other."""

import io
from pathlib import Path

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import newTable
from fontTools.ttLib.tables import E_B_L_C_
from fontTools.ttLib.tables.BitmapGlyphMetrics import SmallGlyphMetrics
from fontTools.ttLib.tables.C_B_D_T_ import cbdt_bitmap_format_17
from fontTools.ttLib.tables.sbixGlyph import Glyph
from fontTools.ttLib.tables.sbixStrike import Strike
from PIL import Image

KINDS = "CBDT", "sbix", "COLRv0", "COLRv1"
RED, GREEN, BLUE, YELLOW = PALETTE = (220, 30, 30), (30, 190, 60), (30, 60, 220), (230, 200, 20)
# Each one's text, and its upper and lower colours.
EMOJI = {
    "fire": ("🔥", RED, BLUE),
    "heart": ("❤️", RED, YELLOW),
    "woman": ("👩", YELLOW, BLUE),
    "firefighter": ("👩\u200d🔥", GREEN, RED),
    "darker": ("👩🏿", BLUE, GREEN),
    "flag": ("🇧🇷", GREEN, YELLOW),
}
PARTS = {"space": " ", "one": "1", "zwj": "\u200d", "tone": "🏿", "b": "🇧", "r": "🇷"}
SEQUENCES = "sub woman zwj fire by firefighter; sub woman tone by darker; sub b r by flag;"
SIDE, PIXELS = 800, 32  # of the square, which stands on the baseline of an em of 1,000


def _rectangle(bottom=0, top=0):
    pen = TTGlyphPen(None)
    if top:
        pen.moveTo((0, bottom))
        for corner in (0, top), (SIDE, top), (SIDE, bottom):
            pen.lineTo(corner)
        pen.closePath()
    return pen.glyph()


def _png(upper, lower):
    image = Image.new("RGB", (PIXELS, PIXELS), lower)
    image.paste(upper, (0, 0, PIXELS, PIXELS // 2))
    image.save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def _add_sbix(font, pngs):
    font["sbix"] = table = newTable("sbix")
    table.strikes[40] = strike = Strike(ppem=40)
    for name, png in pngs.items():
        strike.glyphs[name] = Glyph(glyphName=name, graphicType="png ", imageData=png)


def _add_cbdt(font, pngs):
    bitmaps, strike = {}, E_B_L_C_.Strike()
    for name, png in pngs.items():
        bitmaps[name] = bitmap = cbdt_bitmap_format_17(b"", font)
        bitmap.metrics, bitmap.imageData = SmallGlyphMetrics(), png
        vars(bitmap.metrics).update(height=PIXELS, width=PIXELS, Advance=40)
        vars(bitmap.metrics).update(BearingX=0, BearingY=PIXELS)
    size = strike.bitmapSizeTable
    size.hori = size.vert = E_B_L_C_.SbitLineMetrics()
    for line in E_B_L_C_.sbitLineMetricsFormat.split("\n"):
        setattr(size.hori, line.split(":")[0].strip(), 0)
    vars(size).update(colorRef=0, ppemX=40, ppemY=40, bitDepth=32, flags=1)
    strike.indexSubTables = [index := E_B_L_C_.eblc_index_sub_table_1(b"", font)]
    vars(index).update(indexFormat=1, imageFormat=17, names=list(pngs))
    font["CBDT"], font["CBLC"] = data, places = newTable("CBDT"), newTable("CBLC")
    data.version, data.strikeData, places.version, places.strikes = 3.0, [bitmaps], 3.0, [strike]


def solid(colour, glyph="whole", alpha=1):
    paint = {"Format": 2, "PaletteIndex": PALETTE.index(colour), "Alpha": alpha}
    return {"Format": 10, "Glyph": glyph, "Paint": paint}


def emoji_font(kind, fire=None):
    """`fire` replaces that emoji's PNG, or its paint in COLRv1."""
    builder = FontBuilder(1000)
    shapes = {"upper": _rectangle(SIDE // 2, SIDE), "whole": _rectangle(0, SIDE)}
    names = [".notdef", *EMOJI, *PARTS, *shapes]
    builder.setupGlyphOrder(names)
    singles = {name: EMOJI[name][0][0] for name in ("fire", "heart", "woman")} | PARTS
    builder.setupCharacterMap({ord(character): name for name, character in singles.items()})
    builder.setupGlyf(dict.fromkeys(names, _rectangle()) | shapes | {"one": shapes["whole"]})
    builder.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    builder.setupHorizontalHeader()
    builder.setupPost()
    builder.addOpenTypeFeatures(f"feature ccmp {{ {SEQUENCES} }} ccmp;")
    colours = {name: pair for name, (_, *pair) in EMOJI.items()}
    changed = {"fire": fire} if fire else {}
    if kind in ("CBDT", "sbix"):
        pngs = {name: _png(*pair) for name, pair in colours.items()} | changed
        (_add_sbix if kind == "sbix" else _add_cbdt)(builder.font, pngs)
    else:
        builder.setupCPAL([[(*(level / 255 for level in colour), 1) for colour in PALETTE]])
        layers = {
            name: [("whole", PALETTE.index(lower)), ("upper", PALETTE.index(upper))]
            if kind == "COLRv0"
            else {"Format": 1, "Layers": [solid(lower), solid(upper, "upper")]}
            for name, (upper, lower) in colours.items()
        }
        builder.setupCOLR(layers | changed, version=int(kind[-1]))
    builder.save(path := Path(f"{kind}.ttf"))
    return path
