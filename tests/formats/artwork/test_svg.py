"""SVG files as programs save them, drawn at any scale, with nothing opened that they link to."""

import base64
import gzip
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.artwork import CRIMSON, LOGO, by_resvg, premultiplied_of, save_svg, svg_text, whole

from lightstudio.core.errors import InputError
from lightstudio.formats.artwork import svg_file
from lightstudio.formats.artwork.artwork import read_artwork
from lightstudio.formats.artwork.svg_file import is_svg
from lightstudio.formats.libraries import installed_version, library_versions

CLEAN = svg_text()
XLINK = 'xmlns:xlink="http://www.w3.org/1999/xlink"'


def embedded(kind, data):
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def crimson_png():
    file = io.BytesIO()
    Image.new("RGB", (8, 8), CRIMSON).save(file, "PNG")
    return file.getvalue()


@pytest.mark.parametrize("scale", [0.5, 1, 7])
def test_a_drawing_equals_resvgs_own(scale):
    artwork = read_artwork(save_svg())
    assert artwork.is_vector
    assert np.array_equal(whole(artwork, scale), premultiplied_of(by_resvg(zoom=scale)))


def test_a_window_is_empty_outside_the_page():
    artwork = read_artwork(save_svg('<rect x="-50" y="-50" width="400" height="400" fill="red"/>'))
    expected = np.zeros((120, 230, 4))
    expected[5:105, 10:210] = 255, 0, 0, 255
    assert np.array_equal(artwork.draw(1, -10, -5, 230, 120), expected)
    assert not artwork.draw(1, 500, 0, 4, 4).any()


@pytest.mark.parametrize("scale", [10**4, 10**7])
def test_an_edge_is_in_its_place_at_a_huge_scale(scale):
    artwork = read_artwork(save_svg('<rect x="64" width="50" height="100"/>'))
    alpha = artwork.draw(scale, 64 * scale - 1000, 50 * scale, 2000, 2)[0, :, 3]
    assert (alpha[0], alpha[-1]) == (0, 255)
    assert np.count_nonzero(alpha > 127) == pytest.approx(1000, abs=2)


def test_a_small_window_keeps_deeply_nested_groups():
    body = '<g opacity="0.9">' * 4 + '<rect width="200" height="100"/>' + "</g>" * 4
    alpha = read_artwork(save_svg(body)).draw(10, 1500, 800, 20, 20)[..., 3]
    assert np.abs(alpha - 255 * 0.9**4).max() < 2


def test_a_pattern_needs_no_huge_tile():
    tile = '<pattern id="p" width="1" height="1"><rect width="200" height="100"/></pattern>'
    artwork = read_artwork(save_svg(tile + '<rect width="200" height="100" fill="url(#p)"/>'))
    assert (artwork.draw(10**4, 10**5, 10**5, 4, 4) == (0, 0, 0, 255)).all()


def test_the_ink_of_a_small_logo_on_a_large_page_is_measured_closely():
    page = 'viewBox="0 0 4000 2000"'
    artwork = read_artwork(save_svg('<rect x="1001" y="503" width="50" height="20"/>', page))
    assert np.multiply(artwork.ink, [4000, 2000] * 2) == pytest.approx(
        [1001, 503, 1051, 523], abs=0.1
    )


SAVED = {
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": ('<?xml version="1.0" encoding="UTF-16"?>' + CLEAN).encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "Latin-1": ('<?xml version="1.0" encoding="iso-8859-1"?><!-- é -->' + CLEAN).encode("latin-1"),
    "gzip": gzip.compress(CLEAN.encode()),
    "a blank first line": ('\n<?xml version="1.0"?>' + CLEAN).encode(),
    "no namespace": f'<svg viewBox="0 0 200 100">{LOGO}</svg>'.encode(),
    "percentages": svg_text(LOGO, 'width="100%" height="100%" viewBox="0,0,200,100"').encode(),
    "one side": svg_text(LOGO, 'height="75pt" viewBox="0 0 200 100"').encode(),
    "classes": svg_text(
        "<style><![CDATA[svg > .a{fill:#ce1e5b}]]></style>"
        + LOGO.replace('fill="#ce1e5b"', 'class="a"').replace("#000", "currentColor")
    ).encode(),
    "Illustrator": (
        '<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "svg11.dtd" [<!ENTITY ai "urn:ai">]>'
        + svg_text(
            '<switch><foreignObject requiredExtensions="&ai;"><i:ref/></foreignObject>'
            f'<g i:extraneous="self">{LOGO}</g></switch><i:pgf>data</i:pgf>',
            'xmlns:i="&ai;" width="200px" height="100px"',
        )
    ).encode(),
    "a hidden sketch": svg_text(
        '<g style="display:none"><image href="a.png"/></g>' + LOGO
    ).encode(),
    "white paper": svg_text('<rect width="100%" height="100%" fill="#fff"/>' + LOGO).encode(),
    "two papers": svg_text('<g fill="white"><path d="M0 0h200v100H0z"/></g>' * 2 + LOGO).encode(),
    "a white background": svg_text(
        LOGO, 'viewBox="0 0 200 100" style="background-color:#fff"'
    ).encode(),
}


@pytest.mark.parametrize("kind", SAVED)
def test_a_file_as_it_is_really_saved_draws_like_a_clean_one(kind):
    Path("logo").write_bytes(SAVED[kind])
    assert is_svg(Path("logo"))
    assert np.array_equal(whole(read_artwork(Path("logo"))), premultiplied_of(by_resvg()))


def test_a_page_in_millimetres_or_with_no_size():
    artwork = read_artwork(save_svg(page='width="254mm" height="127mm" viewBox="0 0 200 100"'))
    assert artwork.size == pytest.approx((960, 480))
    assert read_artwork(save_svg('<rect x="8" width="592" height="40"/>', "")).size == (600, 40)


@pytest.mark.parametrize("tile", ['fill="#f7df1e"', 'fill="#000"', 'fill="#fff" rx="20"'])
def test_a_tile_is_part_of_the_logo(tile):
    body = f'<rect width="200" height="100" {tile}/>{LOGO}'
    assert np.array_equal(whole(read_artwork(save_svg(body))), premultiplied_of(by_resvg(body)))


@pytest.mark.parametrize("kind", ["image/png", "img/png", "application/octet-stream"])
def test_an_embedded_picture_is_drawn(kind):
    body = f'<image width="80" height="80" {XLINK} xlink:href="{embedded(kind, crimson_png())}"/>'
    assert tuple(whole(read_artwork(save_svg(body)))[40, 40]) == (*CRIMSON, 255)


@pytest.mark.parametrize(
    "link",
    [
        '<image href="mark.png"/>',
        f'<image {XLINK} xlink:href="FOLDER/mark.png"/>',
        '<filter id="f"><feImage href="mark.png"/></filter>',
        '<use href="other.svg#mark"/>',
        '<image href="{}"/>'.format(
            embedded("image/svg+xml", svg_text('<image href="mark.png"/>').encode())
        ),
    ],
)
def test_a_link_is_refused(link):
    Path("mark.png").write_bytes(crimson_png())
    with pytest.raises(InputError, match=r"logo\.svg: the SVG links to .*embed the picture"):
        read_artwork(save_svg(LOGO + link.replace("FOLDER", str(Path.cwd()))))


def test_a_file_is_not_opened_as_a_fragment_or_a_style_sheet():
    Path("#mark").write_bytes(crimson_png())
    Path("red.css").write_text("* { fill: red }")
    body = '<style>@import url("red.css");</style><image href="#mark" width="9" height="9"/>' + LOGO
    assert np.array_equal(whole(read_artwork(save_svg(body))), premultiplied_of(by_resvg()))


@pytest.mark.parametrize("family", ["Helvetica", "DejaVu Sans", "monospace", "'My Brand', cursive"])
def test_live_text_is_drawn_in_inter_with_a_warning(family, caplog):
    text = '<text y="70" font-size="60" font-family="{}">Acme</text>'
    drawn = whole(read_artwork(save_svg(text.format(family))))
    assert "convert the text to outlines" in caplog.text
    assert np.array_equal(drawn, whole(read_artwork(save_svg(text.format("Inter")))))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("", "empty"),
        (CLEAN[:150], "damaged"),
        ("<html></html>", "not an SVG"),
        (svg_text(""), "draws nothing"),
        (svg_text('<circle cx="900" r="5"/>'), "draws nothing"),
        (svg_text(LOGO, 'width="1e30" height="5"'), "usual size"),
        (svg_text("<g>" * 500 + "</g>" * 500), "simplify"),
        (svg_text("<flowRoot><flowPara>Acme</flowPara></flowRoot>"), "outlines"),
        (svg_text("<foreignObject><p>Acme</p></foreignObject>"), "outlines"),
        (
            svg_text(f'<image href="{embedded("image/png", crimson_png()[:45])}"/>'),
            "embed it again",
        ),
        ('<!DOCTYPE svg [<!ENTITY a SYSTEM "a.txt">]>' + svg_text(LOGO + "&a;"), "damaged"),
    ],
    ids=lambda value: value[-16:],
)
def test_a_bad_file_gets_a_clear_error(contents, cause, capfd):
    Path("a.txt").write_text("<g/>")
    Path("logo.svg").write_text(contents)
    with pytest.raises(InputError, match=rf"logo\.svg: .*{cause}"):
        read_artwork(Path("logo.svg"))
    assert capfd.readouterr() == ("", "")


def test_the_size_limit_holds_after_unpacking(monkeypatch):
    monkeypatch.setattr(svg_file, "MOST_BYTES", 1 << 20)
    Path("logo.svgz").write_bytes(gzip.compress(svg_text(" " * (2 << 20)).encode()))
    with pytest.raises(InputError, match="over 1 MB"):
        read_artwork(Path("logo.svgz"))


def test_other_files_are_not_svg():
    Path("picture.svg").write_bytes(crimson_png())
    Path("capture.spz").write_bytes(gzip.compress(b"NGSP" + bytes(99)))
    Path("page.html").write_text(f"<html>{CLEAN}</html>")
    assert not any(
        is_svg(Path(n)) for n in ("picture.svg", "capture.spz", "page.html", "gone", ".")
    )


def test_resvgs_version_is_recorded():
    assert library_versions()["resvg-py"] == installed_version("resvg-py") != "none"
