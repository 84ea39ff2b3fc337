"""The HTML of an export. Its words come from the film, and never from the name of a file."""

import html
from fractions import Fraction
from pathlib import Path
from string import Template
from urllib.parse import quote

from lightstudio.core.records import record
from lightstudio.web.export.clip import Clip
from lightstudio.web.export.titles import Titles

TEMPLATE = Path(__file__).with_name("index.html")


@record
class PageText:
    """What the page's author has given. The film supplies the rest."""

    title: str | None = None
    alt: str | None = None


def label_of(clip: Clip, given: PageText) -> str:
    """For those who cannot see it. Titles are text already, so they are not repeated."""
    return clip.shot.source.alt_text(clip.shot.style) if given.alt is None else given.alt


def index_page(clip: Clip, titles: Titles, background: str, given: PageText) -> bytes:
    label = label_of(clip, given)
    headline = next((" ".join(title["lines"]) for title in titles.listed if title["steady"]), None)
    title = given.title or headline or label or label_of(clip, PageText())
    page = Template(TEMPLATE.read_text("utf-8"))
    texts = {"title": html.escape(title), "label": html.escape(label), "background": background}
    return page.substitute(texts).encode(errors="replace")


def lines_to_paste(clip: Clip, script: Path, titled: bool) -> str:
    """For a page beside the script's folder, which a link stands for under its own name."""
    folder, shape = script.parent, Fraction(*clip.timeline.size)
    name = folder.resolve().name if folder.name in ("", "..") else folder.name
    address = f"{quote(name, errors='surrogateescape')}/"
    style = f"display: block; aspect-ratio: {shape.numerator} / {shape.denominator}"
    if titled and shape > 1:
        # On a phone, a wide film's titles need more height. With the ratio, a min-height would
        # become a minimum width too.
        style += "; contain: size; contain-intrinsic-height: min(120vw, 480px)"
    return (
        f'<script defer src="{address}{script.name}"></script>\n'
        f'<light-studio src="{address}" style="{style}"></light-studio>'
    )
