"""Turns a chapter that has run into a Markdown page with its figures, and finds stale ones."""

import base64
import difflib
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from nbformat import NotebookNode
from PIL import Image

from maths.running import has_tag

# Figures are compared by the means of squares, since text is not drawn alike on every machine.
SQUARE, MOST_LEVELS = 8, 12


@dataclass(frozen=True)
class Page:
    path: Path
    text: str
    figures: dict[Path, Image.Image]

    def write(self) -> None:
        self.path.write_text(self.text)
        for path in self._unused_figures():
            path.unlink()
        for path, figure in self.figures.items():
            figure.save(path, lossless=True, method=6)

    def differences(self) -> list[str]:
        """How the published page differs from this one."""
        published = self.path.read_text() if self.path.exists() else ""
        lines = difflib.unified_diff(
            published.splitlines(), self.text.splitlines(), "published", "now", n=0, lineterm=""
        )
        return [
            *lines,
            *(
                f"{p.name} has changed"
                for p, new in self.figures.items()
                if not _looks_like(p, new)
            ),
            *(f"{path.name} is not used" for path in self._unused_figures()),
        ]

    def _unused_figures(self) -> list[Path]:
        published = (self.path.parent / "figures").glob(f"{self.path.name[:2]}-*")
        return sorted(set(published) - set(self.figures))


def page_of(source: Path, notebook: NotebookNode) -> Page:
    """The page lies one folder above the notebook."""
    folder = source.parents[1]
    blocks, figures = [], {}
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            blocks.append(_links_from_above(cell.source, source.parent.name))
            continue
        if not has_tag(cell, "hide"):
            blocks.append(f"```python\n{cell.source}\n```")
        for output in cell.outputs:
            if output.get("name") == "stdout":
                blocks.append(f"```text\n{output.text.rstrip()}\n```")
            elif "image/png" in output.get("data", ()):
                name = f"figures/{source.name[:2]}-{cell.metadata['figure']}.webp"
                png = io.BytesIO(base64.b64decode(output.data["image/png"]))
                figures[folder / name] = Image.open(png).convert("RGB")
                blocks.append(f"![{cell.metadata['alt']}]({name})")
            else:
                raise ValueError(f"a cell of {source.name} neither prints nor draws: {output}")
    link = f"[its notebook]({source.parent.name}/{source.name})"
    blocks.append(f"---\n\nThis page is made from {link}. Edit that, and not the page.")
    return Page(folder / f"{source.stem}.md", "\n\n".join(blocks) + "\n", figures)


def _links_from_above(markdown: str, folder: str) -> str:
    markdown = re.sub(r"\]\((?!\.\./|#|\w+:)", f"](../{folder}/", markdown)
    return markdown.replace("](../", "](")


def _looks_like(path: Path, figure: Image.Image) -> bool:
    if not path.exists():
        return False
    with Image.open(path) as published:
        if published.size != figure.size:
            return False
        old, new = (np.asarray(one.reduce(SQUARE), int) for one in (published, figure))
    return bool(np.abs(old - new).max() <= MOST_LEVELS)
