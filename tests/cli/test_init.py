"""init and the JSON Schema."""

import json
import re
from pathlib import Path

import jsonschema
import numpy as np
import OpenEXR
import pytest
import tomli
from support.helpers import ROOT, SAMPLES, noise_picture, pixels_of, timeline_of

from lightstudio.loading import load_timeline
from lightstudio.score.schema import schema_text
from lightstudio.score.validation import InvalidTableError, validate
from lightstudio.sources import whole_score

SCHEMA = json.loads(schema_text(whole_score()))
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)


def test_init_writes_a_score_that_renders_from_another_folder(cli):
    names = ['a "b" \\ #1.png', "é\n[film].png"]
    assert cli("init", *map(noise_picture, names), "-o", "films/one.toml")[0] == 0
    film = load_timeline(Path("films/one.toml"))
    assert [source.files[0].resolve() for source in film.sources] == [
        Path(n).resolve() for n in names
    ]
    assert cli("still", "films/one.toml", "--at", 7, "--size", "96x54", "-o", "a.png")[0] == 0
    assert pixels_of("a.png").max() > 150
    assert json.loads(Path("films/lightstudio.schema.json").read_text()) == SCHEMA


@pytest.mark.parametrize(
    ("files", "seconds", "signal"),
    [
        (["prelude.mid"], 20, "notes"),
        (["prelude.wav"], 6, "spectrum"),
        (["prelude.wav", "prelude.mid"], 6, "notes"),
    ],
)
def test_init_fits_the_film_to_its_music_and_pictures(cli, files, seconds, signal):
    music = [part for name in files for part in ("--music", SAMPLES / name)]
    assert cli("init", noise_picture(shape=(60, 40)), *music)[0] == 0
    film = load_timeline(Path("film.toml"))
    assert (film.size, round(film.duration)) == ((1080, 1920), seconds)
    assert film.shots[0].reactions[0].reader.signal == signal


def test_the_suggestions_in_a_new_score_work_too(cli):
    noise_picture("depth.png"), noise_picture()
    cli("init", "noise.png", "--music", SAMPLES / "prelude.wav")
    text = re.sub(r"^# (?=\w+ = |\[\[)", "", Path("film.toml").read_text(), flags=re.MULTILINE)
    VALIDATOR.validate(tomli.loads(text))
    film = timeline_of(text)
    assert (film.loop, len(film.shots), len(film.titles)) == (True, 2, 1)


def test_a_new_score_only_suggests_drift(cli):
    assert cli("init", noise_picture())[0] == 0
    text = Path("film.toml").read_text()
    assert ("drift" in tomli.loads(text)["look"], "\n# drift = 1 " in text) == (False, True)


def test_init_takes_a_render_whose_own_depth_is_unclear(cli):
    random = np.random.default_rng(0)
    depth = 1 + np.linspace(0, 1.5, 64)[:, None] + random.random((64, 48))
    passes = {"RGB": random.random((64, 48, 3)), "Z": depth}
    OpenEXR.File({}, {name: one.astype("f4") for name, one in passes.items()}).write("a.exr")
    assert cli("init", "a.exr")[0] == 0
    assert load_timeline(Path("film.toml")).size == (1080, 1920)
    assert "not clear which way" in cli("check", "film.toml")[1]


def test_init_loses_nothing(cli):
    Path("film.toml").write_text("mine")
    Path("junk.png").write_text("junk")
    status, printed = cli("init", noise_picture())
    assert (status, "--force" in printed) == (2, True)
    assert cli("init", "junk.png", "--force")[0] == 2
    assert cli("init", "noise.png", "--music", "junk.png", "--force")[0] == 2
    assert "this is a score" in cli("init", "film.toml", "-o", "other.toml")[1]
    assert Path("film.toml").read_text() == "mine"
    assert cli("init", "noise.png", "--force")[0] == 0
    assert load_timeline(Path("film.toml")).frame_count == 180


def test_the_shipped_schema_is_current(cli):
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    assert cli("schema")[1] == (ROOT / "lightstudio.schema.json").read_text()


@pytest.mark.parametrize("score", sorted(ROOT.glob("scores/**/*.toml")), ids=lambda p: p.stem)
def test_the_schema_takes_every_sample(score):
    VALIDATOR.validate(tomli.loads(score.read_text()))


@pytest.mark.parametrize(
    "line",
    [
        "duraton = 1",
        "transition = 'morf'",
        "look.bloom = 2",
        "look.bloom = { from = 0 }",
        "camera.keys = [{ position = [1, 2] }]",
        "react = [{ drive = 'size' }]",
        "look.lights = [{ color = 'red' }]",
    ],
)
def test_the_schema_refuses_what_the_score_does(line):
    tables = tomli.loads(f"[[shot]]\nsource = 'a.png'\n{line}")
    assert not VALIDATOR.is_valid(tables)
    with pytest.raises(InvalidTableError):
        validate(whole_score(), tables)
