"""The maths course's checks hold, and its published pages are those that its notebooks give."""

import pytest
from maths.gpu_results import restore_results
from maths.pages import page_of
from maths.running import CHAPTERS, run_chapter


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_runs_and_its_page_is_up_to_date(path):
    notebook = run_chapter(path)
    restore_results(path, notebook)
    differences = page_of(path, notebook).differences()
    assert not differences, "\n".join([*differences, "Run scripts/make_maths.py."])
