"""All that follows from a key's one declaration."""

import runpy
from dataclasses import fields
from fractions import Fraction

import pytest
from support.helpers import ROOT, mistakes_in, noise_picture, timeline_of

from lightstudio.score.keys import limits_of
from lightstudio.score.look import Look, LookTable
from lightstudio.score.tables import CameraTable
from lightstudio.score.validation import defaults_of

SCRIPT = runpy.run_path(ROOT / "scripts" / "update_keys.py")
NUMBERS = [field.name for field in fields(Look) if field.type is float]


def shot_with(line):
    return f"[[shot]]\nsource = '{noise_picture()}'\nduration = 1\n{line}"


def test_the_manuals_tables_and_the_schema_are_current():
    stale = [path.name for path, text in SCRIPT["generated"]().items() if path.read_text() != text]
    assert not stale, "run scripts/update_keys.py"


def test_the_manual_has_each_table_once():
    pages = "".join(page.read_text() for page in ROOT.glob("docs/**/*.md"))
    shown = [block[2] for block in SCRIPT["BLOCK"].finditer(pages)]
    assert sorted(shown) == sorted(name for name, t in SCRIPT["TABLES"].items() if t.model_fields)


def test_of_the_cases_that_apply_the_last_one_declared_wins():
    cases = (), ("photo",), ("capture",), ("capture", "photo")
    moves = [defaults_of(CameraTable, *one).move for one in cases]
    assert moves == ["glide", "zoom", "orbit", "orbit"]


@pytest.mark.parametrize("name", NUMBERS)
def test_a_look_key_keeps_to_its_declared_range(name):
    low, high = limits_of(LookTable, name)
    assert f"use {low:g} to {high:g}" in mistakes_in(shot_with(f"look.{name} = {high + 1}"))[0]
    overshooting = f"look.{name} = {{ from = {low}, to = {high}, ease = 'in-out-back' }}"
    film = timeline_of(shot_with(overshooting))
    values = [getattr(film.describe(number).layers[0].look, name) for number in range(30)]
    assert (min(values), max(values)) == (low, high)


def test_a_key_that_is_left_out_takes_its_declared_default():
    look = timeline_of(shot_with("")).describe(0).layers[0].look
    assert (look.twinkle, look.bloom, look.tint) == (0.4, 0.25, (1, 1, 1))
    for style, drift, lamp in ("light", 0.2, 1.6), ("photo", 0, 0):
        [shot] = timeline_of(f"[[shot]]\ntext = 'a'\nlook.style = '{style}'").shots
        found = shot.look["drift"], shot.lamps[0]["strength"]
        assert [track.at(Fraction(0)) for track in found] == [drift, lamp]
