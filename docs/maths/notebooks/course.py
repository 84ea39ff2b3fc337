"""What every chapter uses: the figures' style, earlier chapters' formulas, and the GPU."""

from functools import cache
from pathlib import Path
from types import ModuleType

import jupytext
import matplotlib.pyplot as plt
import numpy as np

NOTEBOOKS = Path(__file__).resolve().parent
SAMPLES = NOTEBOOKS.parents[2] / "scores" / "samples"
WIDTH = 8.0  # of every figure, in inches
BLUE, ORANGE, GREEN, RED, GREY = "#2563eb", "#ea7a12", "#12946a", "#d62f4b", "#6b7280"

plt.rcParams.update(
    {
        "figure.figsize": (WIDTH, 3.0),
        "figure.dpi": 110,
        "figure.constrained_layout.use": True,
        "font.size": 9.5,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": plt.cycler(color=[BLUE, ORANGE, GREEN, RED, GREY]),
        "legend.frameon": False,
        "image.interpolation": "nearest",
        "image.cmap": "magma",
    }
)


def show(pictures: dict[str, np.ndarray], columns: int | None = None) -> None:
    """Shows pictures of values from 0 to 1 side by side, each under its title."""
    columns = columns or len(pictures)
    rows = -(-len(pictures) // columns)
    height, width = next(iter(pictures.values())).shape[:2]
    size = (WIDTH, rows * (WIDTH / columns * height / width + 0.3))
    _, grid = plt.subplots(rows, columns, figsize=size, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, (title, picture) in zip(grid.flat, pictures.items(), strict=False):
        axes.imshow(np.clip(picture, 0, 1), vmin=0, vmax=1)
        axes.set_title(title)
    plt.show()


@cache
def chapter(number: int) -> ModuleType:
    """An earlier chapter's formulas. Only its cells that are tagged `shared` are run."""
    (path,) = NOTEBOOKS.glob(f"{number:02}-*.py")
    module = ModuleType(__name__)  # dataclasses look their module up by name
    for cell in jupytext.read(path).cells:
        if "shared" in cell.metadata.get("tags", ()):
            exec(compile(cell.source, f"chapter {number}", "exec"), vars(module))
    return module


def find_gpu() -> ModuleType | None:
    """Prints the card's name and gives CuPy, or prints what is missing."""
    try:
        import cupy

        name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    except (ImportError, RuntimeError):
        print("This cell needs an NVIDIA GPU and CuPy (pip install cupy-cuda13x or cupy-cuda12x).")
        return None
    print(f"Card: {name}")
    return cupy
