"""Runs a chapter of the maths course in a Jupyter kernel."""

import os
import tempfile
from pathlib import Path

import jupytext
from nbclient import NotebookClient
from nbformat import NotebookNode

NOTEBOOKS = Path(__file__).resolve().parents[2] / "docs" / "maths" / "notebooks"
CHAPTERS = sorted(NOTEBOOKS.glob("[0-9][0-9]-*.py"))


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", ())


def run_chapter(path: Path, use_gpu: bool = False) -> NotebookNode:
    """Gives the notebook with its outputs. A cell that fails raises a CellExecutionError."""
    notebook = jupytext.read(path)
    with tempfile.TemporaryDirectory() as folder:
        # The reader's own settings for IPython and Matplotlib would change the pages.
        settings = {"IPYTHONDIR": folder, "MATPLOTLIBRC": os.devnull, "MPLBACKEND": "inline"}
        if not use_gpu:
            settings["CUDA_VISIBLE_DEVICES"] = ""
        client = NotebookClient(notebook, kernel_name="python3", coalesce_streams=True)
        # Unlike TCP ports, these sockets cannot be taken by a chapter that runs beside this one.
        client.km = client.create_kernel_manager()
        client.km.transport, client.km.ip = "ipc", f"{folder}/kernel"
        client.execute(cwd=path.parent, env=os.environ | settings)
    return notebook
