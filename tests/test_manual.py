"""The manual's scores, commands and links work, and it leaves nothing out."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import pytest
import tomli
from support.helpers import ROOT, SAMPLES, pixels_of, timeline_of, write_midi

from lightstudio.cli.commands import commands
from lightstudio.score.moves import MOVES
from lightstudio.score.schema import schema_text
from lightstudio.score.shipped_effects import SHIPPED
from lightstudio.score.transitions import TRANSITIONS
from lightstudio.sources import whole_score

SCHEMA = json.loads(schema_text(whole_score()))
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def anchors_of(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_manuals_whole_scores_load():
    for name in "bike.png", "portrait.jpg", "bike-depth.npy", "garden.ply", "statue.spz":
        Path(name).touch()
    Path("song.wav").symlink_to(SAMPLES / "prelude.wav")
    Path("clip.mp4").symlink_to(SAMPLES / "sea.mp4")
    Path("samples").symlink_to(SAMPLES)
    Path("lyrics.lrc").write_text("[00:01.00]La")
    write_midi("song.mid", ("Lead", [(0, 60, 90)]))
    blocks = [b for page in PAGES for b in re.findall(r"```toml\n(.*?)```", page.read_text(), re.S)]
    scores = [block for block in blocks if "[[shot]]" in block and "kernel =" not in block]
    assert len(scores) >= 5
    for score in scores:
        VALIDATOR.validate(tomli.loads(score))
        assert timeline_of(score).frame_count > 0


def test_the_guide_leads_to_a_working_effect(cli):
    guide = (ROOT / "docs" / "recipes" / "write-an-effect.md").read_text()
    files = dict(re.findall(r"\*\*\d.*?`([\w.]+)`.*\n\n```\w+\n((?s:.*?))```", guide))
    for name, text in files.items():
        Path(name).write_text(text)
        assert name == "film.toml" or text == (ROOT / "scores" / "effects" / name).read_text()
    command = re.search(r"lightstudio (still .*)", guide)[1].split()
    assert cli(*command, "--size", "640x480")[0] == 0
    rows = pixels_of("on-air.png").mean(axis=(1, 2))[200:280].reshape(-1, 4).mean(axis=0)
    # The depth is 0.76 by then, and a line takes four rows.
    assert rows / rows.max() == pytest.approx([0.62, 0.24, 0.62, 1], abs=0.04)


def test_the_tutorials_steps_add_up_to_its_final_score():
    first, second, title, music, final, _ = blocks_of(ROOT / "docs" / "tutorial.md", "toml")
    steps = f'{first}transition = "gather"\n{second}{title}{music}'
    assert tomli.loads(steps.replace("duration = 6", 'duration = "2 bars"')) == tomli.loads(final)


@pytest.mark.parametrize(
    "recipe", ["logo-sting", "lyric-video", "words-over-pictures", "turntable-master"]
)
def test_a_recipes_score_is_the_one_that_is_shipped(recipe):
    page = ROOT / "docs" / "recipes" / f"{recipe}.md"
    shipped = page.parent / re.search(r"also in \[.*?\]\((.*?)\)", page.read_text())[1]
    assert tomli.loads(blocks_of(page, "toml")[0]) == tomli.loads(shipped.read_text())


def test_the_commands_of_the_tutorial_and_the_recipes_parse():
    pages = ROOT / "docs" / "tutorial.md", *ROOT.glob("docs/recipes/*.md")
    lines = [line for page in pages for b in blocks_of(page, "sh") for line in b.splitlines()]
    calls = [shlex.split(line, comments=True) for line in lines if line.startswith("lightstudio ")]
    assert len(calls) > 20
    for _, name, *arguments in calls:
        command = commands.commands[name]
        command.make_parser(command.context_class(command)).parse_args(arguments)


def test_the_manual_names_every_command_and_option():
    words = set(re.findall(r"[\w-]+", " ".join(page.read_text() for page in PAGES)))
    parameters = [one for command in commands.commands.values() for one in command.params]
    options = {name for one in parameters for name in one.opts if name.startswith("--")}
    assert {*commands.commands, *options} - words == set()


def test_the_manual_names_every_key_of_the_schema():
    words = set(re.findall(r"[\w-]+", " ".join(page.read_text() for page in PAGES)))
    tables = [table for name, table in SCHEMA["definitions"].items() if name.endswith("Table")]
    keys = {key for table in tables for key in table.get("anyOf", [table])[-1]["properties"]}
    assert len(keys) > 60
    assert keys <= words


def test_the_gallery_shows_every_transition_move_and_effect():
    for name in *TRANSITIONS, *MOVES, *SHIPPED:
        assert f"(gallery/{name}.jpg)" in (ROOT / "docs" / "gallery.md").read_text()


def test_every_link_leads_somewhere_and_the_index_lists_every_page():
    index, listed = ROOT / "docs" / "README.md", set()
    indexes = index, ROOT / "docs" / "maths" / "README.md"
    for page in *PAGES, ROOT / "CHANGELOG.md", SAMPLES / "README.md":
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / name).resolve() if name else page
            assert target.exists(), (page.name, name)
            assert not anchor or anchor in anchors_of(target), (page.name, name, anchor)
            listed |= {target} if page in indexes else set()
    assert set(ROOT.glob("docs/**/*.md")) - listed == {index}
