"""What the course's GPU cells printed on a real card, kept so that any machine can publish it."""

import hashlib
import json
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_output

from maths.running import has_tag


class MissingResultsError(Exception):
    pass


def record_results(path: Path, notebook: NotebookNode) -> None:
    printed = [
        "".join(output.text for output in cell.outputs if output.name == "stdout")
        for cell in _gpu_cells(notebook)
    ]
    if not all(text.startswith("Card: ") for text in printed):
        raise MissingResultsError(f"{path.name} found no GPU. {printed[0]}")
    if printed:
        lines = [text.splitlines() for text in printed]
        results = {"code": _digest(notebook), "printed": lines}
        _file_of(path).write_text(json.dumps(results, indent=2, ensure_ascii=False) + "\n")


def restore_results(path: Path, notebook: NotebookNode) -> None:
    if not (cells := _gpu_cells(notebook)):
        return
    results = json.loads(_file_of(path).read_text()) if _file_of(path).exists() else {}
    if results.get("code") != _digest(notebook):
        raise MissingResultsError(
            f"the GPU cells of {path.name} have not been run as they now stand: "
            f"run `scripts/make_maths.py --gpu {path.name[:2]}` on a machine with an NVIDIA GPU"
        )
    for cell, lines in zip(cells, results["printed"], strict=True):
        cell.outputs = [new_output("stream", name="stdout", text="\n".join(lines))]


def _gpu_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if has_tag(cell, "gpu")]


def _file_of(path: Path) -> Path:
    return path.with_suffix(".gpu.json")


def _digest(notebook: NotebookNode) -> str:
    """Of the GPU cells, and of the cells tagged `cuda`, which hold the kernels that they run."""
    cells = [cell for cell in notebook.cells if has_tag(cell, "gpu") or has_tag(cell, "cuda")]
    return hashlib.sha256("\0".join(cell.source for cell in cells).encode()).hexdigest()
