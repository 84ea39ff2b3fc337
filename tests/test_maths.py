"""The maths course's checks hold, and its published pages are those that its notebooks give."""

import base64
import io
import subprocess
import sys

import pytest
from maths.gpu_results import MissingResultsError, record_results, restore_results
from maths.pages import page_of
from maths.running import CHAPTERS, NOTEBOOKS, run_chapter
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image
from support.helpers import real_input


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_runs_and_its_page_is_up_to_date(path):
    notebook = run_chapter(path)
    restore_results(path, notebook)
    differences = page_of(path, notebook).differences()
    assert not differences, "\n".join([*differences, "Run scripts/make_maths.py."])


DRAW_A_PLY = """
import pathlib, sys
import kernels, numpy as np
from course import chapter

pinhole, over, harmonics, ply = map(chapter, (1, 5, 6, 7))
path = pathlib.Path(sys.argv[1])
scene = ply.scene_of(ply.read_ply(path.read_bytes()))
middle, spread = np.median(scene.means, axis=0), scene.means.std(axis=0).max()
camera = pinhole.look_at(middle + spread * np.array([1, 2, 3]), middle, 50, 160, 120)
ours = over.render(camera, harmonics.shade(camera, scene))
print(np.ptp(ours), np.abs(ours - kernels.render(camera, kernels.read(path))).max())
"""


@pytest.mark.parametrize("name", ["train-1000.ply", "fruit_drops_minimal.ply"])
def test_the_courses_reader_and_renderer_draw_a_trainers_ply_as_lightstudio_does(name):
    command = sys.executable, "-c", DRAW_A_PLY, real_input(f"scenes/{name}")
    contrast, error = map(float, subprocess.check_output(command, cwd=NOTEBOOKS).split())
    assert contrast > 0.3
    assert error < 1 / 255


def printing(code, text, *tags):
    output = new_output("stream", name="stdout", text=text)
    return new_code_cell(code, metadata={"tags": list(tags)}, outputs=[output])


def chapter(prose="A ball.", printed="1", figure="ball", spot=(0, 0, 8, 8)):
    picture, png = Image.new("RGB", (64, 32)), io.BytesIO()
    picture.paste("white", spot)
    picture.save(png, "png")
    shown = new_output("display_data", {"image/png": base64.b64encode(png.getvalue()).decode()})
    drawing = new_code_cell("show()", metadata={"figure": figure, "alt": "A ball"}, outputs=[shown])
    return new_notebook(cells=[new_markdown_cell(prose), printing("print(x)", printed), drawing])


@pytest.fixture
def source(tmp_path):
    for name in "figures", "notebooks":
        (tmp_path / name).mkdir()
    return tmp_path / "notebooks" / "01-ball.py"


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"prose": "A cube."}, "+A cube."),
        ({"printed": "2"}, "+2"),
        ({"spot": (1, 0, 9, 8)}, "01-ball.webp has changed"),
        ({"figure": "cube"}, "01-ball.webp is not used"),
    ],
)
def test_a_stale_page_is_found_until_it_is_published_again(source, change, difference):
    page_of(source, chapter()).write()
    assert page_of(source, chapter()).differences() == []
    changed = page_of(source, chapter(**change))
    assert difference in changed.differences()
    changed.write()
    assert changed.differences() == []


def test_a_gpu_cell_shows_a_cards_results_only_for_the_code_that_it_ran(source):
    def notebook(text, kernel="a", launch="b"):
        return new_notebook(cells=[printing(kernel, "", "cuda"), printing(launch, text, "gpu")])

    with pytest.raises(MissingResultsError, match="found no GPU"):
        record_results(source, notebook("This cell needs an NVIDIA GPU"))
    with pytest.raises(MissingResultsError, match="--gpu 01"):
        restore_results(source, notebook(""))
    record_results(source, notebook("Card: A\n1 ms\n"))
    restore_results(source, same := notebook(""))
    assert same.cells[1].outputs[0].text == "Card: A\n1 ms"
    for edited in notebook("", kernel="c"), notebook("", launch="c"):
        with pytest.raises(MissingResultsError, match="as they now stand"):
            restore_results(source, edited)
