import hashlib
import random
import tracemalloc
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from fontTools.feaLib.builder import addOpenTypeFeaturesFromString
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTCollection, TTFont
from scipy import ndimage

from lightstudio import InputError
from lightstudio.formats.text import union
from lightstudio.formats.text.bidi import embedding_levels, visual_order
from lightstudio.formats.text.fill import fill
from lightstudio.formats.text.font import BUNDLED, load_font
from lightstudio.formats.text.layout import describe_missing, typeset
from lightstudio.formats.text.lettering import Lettering
from lightstudio.formats.text.outline import GRID
from lightstudio.formats.text.shaping import Paragraph

ARABIC = (Path(__file__).parents[3] / "scores/samples/NotoSansArabic.ttf",)
UNITS = 1024
SQUARE = [(0, 0), (0, 512), (512, 512), (512, 0)]


def make_font(glyphs, name="made.ttf", features=""):
    """Maps characters to contours of points and curves. Advances and capitals are one em."""
    cff = name.endswith(".otf")
    names = {ord(character): f"u{ord(character):04X}" for character in glyphs}
    drawn = {}
    for glyph, contours in zip([".notdef", *names.values()], [[], *glyphs.values()], strict=True):
        pen = T2CharStringPen(UNITS, None) if cff else TTGlyphPen(None)
        for first, *rest in contours:
            pen.moveTo(first)
            for step in rest:
                if isinstance(step, list):
                    (pen.curveTo if cff else pen.qCurveTo)(*step)
                else:
                    pen.lineTo(step)
            pen.closePath()
        drawn[glyph] = pen.getCharString() if cff else pen.glyph()
    builder = FontBuilder(UNITS, isTTF=not cff)
    builder.setupGlyphOrder(list(drawn))
    builder.setupCharacterMap(names)
    builder.setupCFF("Made", {}, drawn, {}) if cff else builder.setupGlyf(drawn)
    builder.setupHorizontalMetrics({n: (UNITS, getattr(g, "xMin", 0)) for n, g in drawn.items()})
    builder.setupHorizontalHeader()
    builder.setupOS2(sCapHeight=UNITS)
    if features:
        addOpenTypeFeaturesFromString(builder.font, features)
    builder.save(name)
    return (Path(name),)


def block_of(text, fonts=(), **options):
    return typeset(Lettering(text, fonts, **options))


def frame(block, em, x, y, size):
    pixels = np.zeros(size[::-1])
    if coverage := fill(block, em, x, y, size):
        rows, columns = coverage.alpha.shape
        assert coverage.alpha.flags.c_contiguous
        assert min(coverage.left, coverage.top) >= 0
        pixels[coverage.top :, coverage.left :][:rows, :columns] = coverage.alpha / 255
    return pixels


def supersample(edges, size, samples=32):
    """Which sample points the edges wind around, found by casting rays."""
    x, y = ((np.arange(n * samples) + 0.5) / samples for n in size)
    winding = np.zeros((len(y), len(x)), np.int16)
    for x0, y0, x1, y1 in edges[edges[:, 1] != edges[:, 3]]:
        rows = (y0 <= y) != (y1 <= y)
        crossing = x0 + (y[rows] - y0) * (x1 - x0) / (y1 - y0)
        winding[rows] += (x > crossing[:, None]) * np.int16(np.sign(y1 - y0))
    return winding != 0


def glyphs_of(text, fonts=()):
    loaded = [load_font(path, 500) for path in (*fonts, BUNDLED)]
    return [glyph for _, glyph in Paragraph(text, loaded, 0).line(0, len(text)).glyphs]


def test_a_square_covers_exactly_its_area():
    block = block_of("a", make_font({"a": [SQUARE]}))
    assert (block.width, block.height, block.ink) == (1, 1, (0, 0.5, 0.5, 1))
    coverage = fill(block, 4, 3.25, 0.5, (20, 20))
    assert (coverage.left, coverage.top) == (3, 2)
    assert coverage.alpha.tolist() == [[96, 128, 32], [191, 255, 64], [96, 128, 32]]


@pytest.mark.parametrize(
    ("contours", "area"),
    [
        ([SQUARE, SQUARE], 1),
        ([SQUARE, [(x + 256, y + 256) for x, y in SQUARE]], 1.75),
        ([SQUARE, [(x + 512, y) for x, y in SQUARE[::-1]]], 2),
        ([SQUARE, [(128 + x // 2, 128 + y // 2) for x, y in SQUARE[::-1]]], 0.75),
        ([[(0, 0), (512, 512), (512, 0), (0, 512)]], 0.5),
        ([SQUARE, SQUARE[::-1]], 0),
    ],
)
def test_overlaps_count_once(contours, area):
    pixels = frame(block_of("a", make_font({"a": contours})), 20, 1.3, 1.6, (30, 30))
    assert pixels.sum() == pytest.approx(area * 100, abs=0.1)


def test_glyphs_that_wind_opposite_ways_do_not_cancel():
    block = block_of("ab", make_font({"a": [SQUARE], "b": [SQUARE[::-1]]}), tracking=-0.75)
    assert frame(block, 20, 1.3, 1.6, (30, 30)).sum() == pytest.approx(150, abs=0.1)


@pytest.mark.parametrize(
    ("name", "controls"),
    [("quadratic.ttf", [(384, 768)]), ("cubic.otf", [(256, 512), (512, 512)])],
)
def test_a_parabola_is_true_to_a_fraction_of_a_pixel_at_a_huge_size(name, controls):
    block = block_of("a", make_font({"a": [[(0, 0), [*controls, (768, 0)]]]}, name))
    heights = frame(block, 2048, 0, -1200, (1536, 900)).sum(axis=0)
    t = (np.arange(1536) + 0.5) / 1536
    assert heights == pytest.approx(3072 * t * (1 - t), abs=0.3)


@pytest.mark.parametrize("most_pieces", [1 << 18, 40])
def test_tangled_polygons_match_the_oracle(monkeypatch, most_pieces):
    monkeypatch.setattr(union, "_MOST_PIECES", most_pieces)
    chance = np.random.default_rng(most_pieces)
    for n in range(8):
        rings = (
            chance.integers(0, 9, (3, 7, 2)) * 128 if n % 2 else chance.integers(0, 1024, (3, 7, 2))
        )
        font = make_font({"a": [list(map(tuple, ring)) for ring in rings.tolist()]}, f"{n}.ttf")
        x, y = chance.uniform(-5, 3, 2)
        points = rings * (20 / UNITS, -20 / UNITS) + (x, y + 20)
        edges = np.dstack([points, np.roll(points, 1, axis=1)]).reshape(-1, 4)
        expected = supersample(edges, (14, 14)).reshape(14, 32, 14, 32).mean(axis=(1, 3))
        assert frame(block_of("a", font), 20, x, y, (14, 14)) == pytest.approx(expected, abs=0.035)


@pytest.mark.parametrize(("text", "path"), [("Å&ø#", BUNDLED), ("عليكم", ARABIC[0])])
def test_real_glyphs_match_the_oracle(text, path):
    block, font = block_of(text, (path,)), load_font(path, 500)
    inside = np.zeros((26 * 32, 50 * 32), bool)
    for glyph in glyphs_of(text, (path,)):
        edges = font.outline(glyph.number).edges + [glyph.x, glyph.y + font.cap_height] * 2
        inside |= supersample(edges * 16 / GRID + [1.3, 5.7] * 2, (50, 26))
    expected = inside.reshape(26, 32, 50, 32).mean(axis=(1, 3))
    assert frame(block, 16, 1.3, 5.7, (50, 26)) == pytest.approx(expected, abs=0.035)


def test_coverage_follows_a_sub_pixel_move():
    block, steps = block_of("Hello, Ty"), np.linspace(0, 1, 12)
    frames = [frame(block, 40, 3 + step, 9 - step, (200, 60)) for step in steps]
    totals = [pixels.sum() for pixels in frames]
    centres = np.array([ndimage.center_of_mass(pixels) for pixels in frames])
    assert np.ptp(totals) < 0.001 * totals[0]
    assert np.ptp(centres - np.outer(steps, [-1, 1]), axis=0).max() < 0.04


def test_clipping_changes_no_pixel():
    block = block_of("Wave\nover", weight=800)
    whole = frame(block, 64, 4.25, 4.5, (200, 150))
    for x, y in (30, 20), (77, 0), (0, 95):
        part = frame(block, 64, 4.25 - x, 4.5 - y, (50, 40))
        assert np.array_equal(part, whole[y : y + 40, x : x + 50])


def test_nothing_to_show_gives_none():
    block = block_of("O")
    for em, x, y in (9, 50, 0), (9, 0, -1e300), (0, 5, 5), (9, float("nan"), 0), (1e308, 0, 0):
        assert fill(block, em, x, y, (50, 50)) is None
    assert fill(block, 1000, -380, -360, (50, 50)) is None  # inside the counter
    for text in "", "  ", "\n", "\u200b\u00a0\t":
        blank = block_of(text, width=0.01)
        assert (blank.ink, blank.missing, fill(blank, 9, 0, 0, (50, 50))) == (None, (), None)


def test_a_huge_em_takes_little_memory():
    block = block_of("Oh")
    tracemalloc.start()
    coverage = fill(block, 1e9, -1e8, -3.6e8, (320, 180))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (coverage.alpha.shape, coverage.alpha.min()) == ((180, 320), 255)
    assert peak < 1 << 20


def test_the_bytes_are_the_recorded_ones():
    block = block_of("Việt AV (سلام 12) Жук", ARABIC, weight=637, width=6, tracking=0.03)
    alpha = fill(block, 47.3, 3.37, 11.81, (400, 200)).alpha
    assert hashlib.sha256(alpha).hexdigest()[:16] == "c1ff97a2b6366dbe"


def test_pairs_are_kerned():
    assert block_of("AV").width < block_of("A").width + block_of("V").width - 0.03


def test_accents_compose_and_stack():
    assert np.array_equal(
        *(block_of(unicodedata.normalize(f, "Việt Ǻ")).edges for f in ("NFC", "NFD"))
    )
    bare, one, two = (block_of("q\u0302\u0303"[:n], tracking=0.5) for n in (1, 2, 3))
    assert bare.width == one.width == two.width
    assert bare.ink[1] > one.ink[1] + 0.1 > two.ink[1] + 0.2


def test_weight_is_clamped_and_static_fonts_ignore_it():
    stems = [np.ptp(block_of("l", weight=weight).ink[::2]) for weight in (1, 100, 500, 900, 2000)]
    assert stems[0] == stems[1] < stems[2] < stems[3] == stems[4]
    assert np.array_equal(*(block_of("سلم", ARABIC, weight=w).edges for w in (100, 900)))


def test_arabic_joins_and_is_never_tracked_apart():
    block = block_of("سلم", ARABIC)
    assert ndimage.label(frame(block, 100, 5.5, 20.5, (250, 150)) == 1)[1] == 1
    word = "السَّلام"
    assert np.array_equal(block_of(word, ARABIC, tracking=0.5).edges, block_of(word, ARABIC).edges)
    plain, tracked = (block_of("abسلم سلم", ARABIC, tracking=t).width for t in (0, 0.5))
    assert tracked - plain == 4 * 0.5


def test_a_letter_joins_its_neighbour_in_another_font():
    mixed = glyphs_of("سلم", make_font({"س": [SQUARE]}) + ARABIC)
    assert [g.number for g in mixed[:2]] == [g.number for g in glyphs_of("سلم", ARABIC)[:2]]


def test_tracking_goes_between_clusters_and_undoes_ligatures():
    ligature = "feature liga { sub u0061 u0062 by u0063; } liga;"
    font = make_font({character: [SQUARE] for character in "abc"}, features=ligature)
    assert block_of("ab", font).width == 1
    assert block_of("ab", font, tracking=0.25).width == 2.25
    assert block_of("\u200ea\u200bb", font, tracking=0.25).width == 2.25


def test_lines_are_aligned_and_spaced():
    font = make_font({"a": [SQUARE]})
    for align, x in ("left", 0), ("center", 1), ("right", 2):
        block = block_of("a\r\n\naaa", font, align=align, line_spacing=1.5)
        assert (block.width, block.height) == (3, 4)
        assert fill(block, 10, 0, 0, (40, 10)).alpha.any(axis=0).argmax() == x * 10


# Capitals stand for Hebrew letters, @ for an Arabic one, ^ for an Arabic digit and ~ for an accent.
# The rest are controls: « LRI, » RLI, ? FSI, | PDI, < LRE, > RLE, ' LRO, " RLO and ; PDF.
STAND_INS = {ord("A") + n: 0x5D0 + n for n in range(26)} | str.maketrans(
    "@^~«»?|<>'\";", "\u0627\u0661\u0301\u2066\u2067\u2068\u2069\u202a\u202b\u202d\u202e\u202c"
)
BIDI_CASES = {
    "ab CD ef": "00011000",
    "AB cd EF": "11122111",
    "AB cd ": "111221",
    "ab CD!": "000110",
    "12 AB": "22111",
    "12 ab": "00000",
    "a B 12 C": "00112211",
    "A 1.5": "11222",
    "A 1..5": "112112",
    "A 1-2": "11222",
    "@ 1-2": "11212",
    "A 5%": "1122",
    "@ 5%": "1121",
    "A $5": "1122",
    "a ^,^": "00222",
    "a B~ c": "001100",
    "A b(c)": "112222",
    "A b(C)": "112111",
    "a B(C)": "001111",
    "a B(C)~": "0011111",
    "a B(c)": "001000",
    "A b(c]": "112221",
    "A b[c(d])": "112222221",
    "A b{c}": "112222",
    "A b()": "11211",
    "a »B c| 1": "000112000",
    "«a| B": "12111",
    "a ?B!| c": "00011000",
    "a ?b!| c": "00022000",
    "A »b": "1114",
    "A|b": "112",
    "a>b!;c": "002110",
    "A<B!;C": "113221",
    'a"bc;d': "001110",
    "A'BC;D": "112221",
}


def test_embedding_levels():
    found = {text: embedding_levels(text.translate(STAND_INS)) for text in BIDI_CASES}
    assert {text: "".join(map(str, levels)) for text, levels in found.items()} == BIDI_CASES
    assert embedding_levels("\u202b" * 200 + "א")[-1] == 125
    assert visual_order([0, 1, 2, 2, 1, 0]) == [0, 4, 2, 3, 1, 5]


def test_mixed_directions_are_reordered_and_brackets_mirrored():
    glyphs = glyphs_of("من (ab) 12", ARABIC)
    assert [glyph.cluster for glyph in glyphs] == [8, 9, 7, 6, 4, 5, 3, 2, 1, 0]
    assert [glyphs[n].number for n in (3, 6)] == [glyph.number for glyph in glyphs_of("()")]


def test_lines_are_reordered_after_wrapping_in_the_paragraphs_direction():
    wrapped = block_of("من abc def!", ARABIC, width=3.5)
    assert np.array_equal(wrapped.edges, block_of("من abc\n!def", ARABIC).edges)


@pytest.mark.parametrize(
    ("text", "width", "lines"),
    [
        ("aa aa", 5, "aa aa"),
        ("aa   aa  ", 4, "aa|aa"),
        ("a a a a a", 7, "a a|a a a"),
        ("a a a a a a a", 5, "a a|a a|a a a"),
        ("aa-aaa", 5, "aa-|aaa"),
        ("aa -1", 4, "aa|-1"),
        ("a aa\u00a0aa", 5, "a|aa\u00a0aa"),
        ("aa\u00a0aa", 3, "a|a\u00a0a|a"),
        ("a aaaaaa a", 4, "a|aaaa|aa a"),
        ("a a !", 3, "a|a !"),
        ("字字字字", 3, "字字|字字"),
        ("字字。字", 2, "字|字。|字"),
        ("字「字」", 3, "字|「字」"),
        ("1\u03011\u0301", 0.1, "1\u0301|1\u0301"),
    ],
)
def test_wrapping(text, width, lines):
    font = make_font({character: [SQUARE] for character in "a1 \u00a0-!字。「」\u0301"})
    assert "|".join(block_of(text, font, width=width).lines) == lines


def test_wrapping_fits_and_loses_nothing():
    chance = random.Random(2)
    words = ["To", "AVAVAVAVAVA", "well-lit", "(1.5)", "السلام", "مستشفيات", "é", "y,"]
    for _ in range(25):
        text, width = " ".join(chance.choices(words, k=7)), chance.uniform(2, 9)
        block = block_of(text, ARABIC, width=width, tracking=chance.choice([0, 0.1]))
        assert block.width <= width + 1 / GRID
        assert "".join(block.lines).replace(" ", "") == text.replace(" ", "")


def test_missing_characters_are_listed_once_and_drawn():
    block = block_of("a字\u200d\ufe0f\u00ad\n字\ud800")
    assert block.missing == ("字", "\ud800")
    assert describe_missing(block) == '"字" (U+5B57 CJK UNIFIED IDEOGRAPH-5B57), U+D800'
    assert block_of("字").ink is not None
    assert describe_missing(block_of("一二三四五六七")).endswith(" and 2 more")


def test_a_cluster_takes_the_first_font_that_has_all_of_it_as_outlines():
    font = make_font({"q": [SQUARE], "b": [], "😀": []})
    assert block_of("q", font).width == 1
    for text in "q\u0302", "b":
        assert np.array_equal(block_of(text, font).edges, block_of(text).edges)
    assert block_of("q😀", font).missing == ("😀",)


def test_a_collection_gives_its_first_font():
    collection = TTCollection()
    collection.fonts = [TTFont(make_font({"a": [SQUARE]})[0]), TTFont(ARABIC[0])]
    collection.save("both.ttc")
    assert block_of("a", (Path("both.ttc"),)).ink == (0, 0.5, 0.5, 1)


def test_a_changed_font_is_read_again():
    assert block_of("b", make_font({"a": [SQUARE]})).width != 1
    assert block_of("b", make_font({"a": [SQUARE], "b": [SQUARE]})).width == 1


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "cannot be read"),
        (b"", "the file is empty"),
        (b"<html>", "this is not a font"),
        (b"wOFF", "WOFF"),
        (b"wOF2", "WOFF"),
        (b"OTTO" + bytes(99), "the font is damaged"),
    ],
)
def test_a_bad_font_is_explained(data, cause):
    if data is not None:
        Path("bad.ttf").write_bytes(data)
    with pytest.raises(InputError, match=rf"bad\.ttf: {cause}.*: "):
        block_of("a", (Path("bad.ttf"),))


def test_a_mutated_font_gives_a_block_or_an_input_error():
    curved = [SQUARE, [(0, 0), [(99, 700), (600, 700), (700, 0)]]]
    made = [make_font({"a": curved, "b": curved}, name)[0] for name in ("a.ttf", "a.otf")]
    chance, outcomes = random.Random(3), set()
    for n in range(150):
        data = bytearray(chance.choice([*made, *ARABIC]).read_bytes())
        for _ in range(3 + len(data) // 300):
            data[chance.randrange(len(data))] = chance.randrange(256)
        Path(f"{n}.ttf").write_bytes(data[: chance.randrange(len(data) * 5)])
        try:
            frame(block_of("ab سلم", (Path(f"{n}.ttf"),), width=3), 20, 1, 1, (64, 64))
            outcomes.add("drawn")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"drawn", "refused"}
