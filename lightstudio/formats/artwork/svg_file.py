"""Reads an SVG file into a tree that links to nothing, and finds the size of its page."""

import base64
import binascii
import codecs
import io
import re
import zlib
from pathlib import Path
from urllib.parse import unquote_to_bytes
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from PIL import Image

from lightstudio.core.errors import InputError
from lightstudio.core.files import head_of, read_prefix
from lightstudio.formats.pictures.images import decoding

SVG = "{http://www.w3.org/2000/svg}"
XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
GZIP_START = b"\x1f\x8b"
MOST_BYTES = 32 << 20
MOST_ELEMENTS = 200_000
MOST_DEPTH = 100
MOST_EMBEDDED_PIXELS = 64_000_000
DPI = 96
UNITS = {
    **{"": 1, "px": 1, "em": 16, "rem": 16, "ex": 8},
    **{"in": DPI, "cm": DPI / 2.54, "mm": DPI / 25.4, "pt": DPI / 72, "pc": DPI / 6},
}
NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
START = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->)*+<(?:!DOCTYPE\s+)?(?:\w+:)?svg[\s>/\[]", re.DOTALL)
# These draw only where something refers to them.
DEFINITIONS = {
    SVG + name for name in ("defs", "clipPath", "mask", "marker", "pattern", "symbol", "filter")
}
UNTRACEABLE = "and a traced file cannot hold its artwork"


def is_svg(path: Path) -> bool:
    """By its first bytes, or by its name if they are no picture's, so that errors speak of SVG."""
    try:
        head = head_of(path)
        if START.match(_decoded(_inflated(head, len(head) * 4))):
            return True
    except (InputError, ValueError, zlib.error):
        head = b""
    is_raster = head.startswith((b"\x89PNG", b"\xff\xd8", b"GIF8", b"RIFF"))
    return path.suffix.lower() in (".svg", ".svgz") and not is_raster


def _inflated(data: bytes, most: int) -> bytes:
    return zlib.decompressobj(31).decompress(data, most) if data.startswith(GZIP_START) else data


def _decoded(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if b"\0" in data[:2]:
        return data.decode("utf-16-le" if data[0] else "utf-16-be", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        declared = re.match(rb"\s*<\?xml[^>]*encoding=.([\w-]+)", data)
    try:
        return data.decode(declared[1].decode() if declared else "utf-8-sig", "replace")
    except (LookupError, UnicodeError):
        return data.decode("latin-1")


class SvgFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.has_text = self.has_pattern = False
        self._elements = 0
        head_of(path)
        self.root = self._parsed(read_prefix(path, MOST_BYTES + 1), 0)

    def _error(self, cause_and_fix: str) -> InputError:
        return InputError(f"{self.path}: {cause_and_fix}")

    def _parsed(self, data: bytes, depth: int) -> Element:
        try:
            text = _inflated(data, MOST_BYTES + 1)
            if max(len(data), len(text)) > MOST_BYTES:
                raise self._error(f"the SVG is over {MOST_BYTES >> 20} MB: simplify it")
            # The parser expands the file's own entities, within a limit, and opens no others.
            root = ElementTree.fromstring(_decoded(text).strip("\0 \t\r\n"))
        except (ElementTree.ParseError, zlib.error, ValueError) as error:
            raise self._error(f"the SVG is damaged ({error}): save it again") from None
        if root.tag not in ("svg", SVG + "svg"):
            raise self._error("this is not an SVG drawing: save it as SVG")
        self._clean(root, depth)
        return root

    def _clean(self, element: Element, depth: int) -> None:
        self._elements += 1
        if self._elements > MOST_ELEMENTS or depth > MOST_DEPTH:
            raise self._error(
                f"the SVG has over {MOST_ELEMENTS:,} elements, or over {MOST_DEPTH} levels of "
                "groups: simplify it"
            )
        if not element.tag.startswith("{"):  # an SVG copied from a web page has no namespace
            element.tag = SVG + element.tag
        name = element.tag.removeprefix(SVG)
        if name in ("text", "flowRoot") and "".join(element.itertext()).strip():
            if name == "flowRoot":
                raise self._error("the SVG has flowed text: convert the text to outlines")
            self.has_text = True
        self.has_pattern |= name == "pattern"
        if name == "foreignObject" and "".join(element.itertext()).strip():
            raise self._error("the SVG has text as HTML: convert the text to outlines")
        if name in ("image", "feImage", "use"):
            self._embed(element, name, depth)
        for child in list(element):
            is_fallen_back = name == "switch" and child.tag.endswith("foreignObject")
            if is_fallen_back or _is_editors_data(child) or _is_hidden_picture(child):
                element.remove(child)
            else:
                self._clean(child, depth + 1)

    def _embed(self, element: Element, name: str, depth: int) -> None:
        link = element.attrib.pop(XLINK_HREF, "")
        link = element.attrib.pop("href", link).strip()
        if link[:5].lower() == "data:" and name != "use":
            element.set("href", self._checked_data(link, depth))
        elif link.startswith("#"):
            element.set("href", link)
        elif link:
            raise self._error(
                f"the SVG links to {link[:80]!r}, and links are never opened: "
                "embed the picture in the SVG"
            )

    def _checked_data(self, link: str, depth: int) -> str:
        """resvg leaves out what it cannot decode, so each embedded picture is tried here."""
        kind, _, body = link.partition(",")
        data = unquote_to_bytes(body)
        try:
            if kind.lower().endswith("base64"):
                data = base64.b64decode(data + b"==")
        except binascii.Error:
            raise self._error("a picture in the SVG is damaged: embed it again") from None
        if "svg" in kind or data.lstrip().startswith((b"<", GZIP_START)):
            return data_link("svg+xml", serialised(self._parsed(data, depth + 10)))
        try:
            with decoding(self.path):
                image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"])
                if is_small := image.width * image.height <= MOST_EMBEDDED_PIXELS:
                    image.load()
        except InputError:
            raise self._error(
                "a picture in the SVG cannot be read: embed it again, as PNG or JPEG"
            ) from None
        if not is_small:
            raise self._error(
                f"a picture in the SVG is over {MOST_EMBEDDED_PIXELS // 10**6} megapixels: "
                "embed a smaller one"
            )
        return data_link(str(image.format).lower().replace("mpo", "jpeg"), data)

    def page(self) -> tuple[float, float] | None:
        """In CSS pixels. None if the file does not say."""
        width, height = (_length(self.root.get(side, "")) for side in ("width", "height"))
        box = [float(number) for number in re.findall(NUMBER, self.root.get("viewBox", ""))]
        if len(box) == 4 and min(box[2:]) > 0:
            width = width or (height * box[2] / box[3] if height else box[2])
            height = height or width * box[3] / box[2]
        if not (width and height):
            return None
        if not all(1e-3 <= side <= 1e7 for side in (width, height)):
            raise self._error(f"the SVG's page is {width:g} by {height:g}: give it a usual size")
        return width, height


def _is_editors_data(element: Element) -> bool:
    """Illustrator keeps a whole copy of its document, which every drawing would parse again."""
    is_foreign = element.tag.startswith("{") and not element.tag.startswith(SVG)
    return (is_foreign or element.tag == SVG + "metadata") and not (element.tail or "").strip()


def _is_hidden_picture(element: Element) -> bool:
    """Designers leave the linked sketch that they traced on a hidden layer."""
    hidden = element.get("display") == "none" or re.search(
        r"display\s*:\s*none", element.get("style", "")
    )
    if not hidden or any(each.tag in DEFINITIONS for each in element.iter()):
        return False
    return any(each.tag == SVG + "image" for each in element.iter())


def _length(written: str) -> float | None:
    found = re.fullmatch(rf"({NUMBER})\s*([a-z]*)", written.strip().lower()[:64])
    return float(found[1]) * UNITS[found[2]] if found and found[2] in UNITS else None


def serialised(root: Element) -> bytes:
    return ElementTree.tostring(root, "unicode").encode()


def data_link(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def refuse_svg(path: Path, cause: str) -> None:
    """For what takes only pictures."""
    if path.is_file() and is_svg(path):
        fix = "use it as a source as it is, or save it as a PNG"
        raise InputError(f"{path}: this is an SVG, {cause}: {fix}")
