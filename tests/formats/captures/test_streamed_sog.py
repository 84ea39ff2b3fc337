"""Streamed SOG: which Gaussians a level has, and which files it needs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import capture_writers as write
from support.capture_samples import gap, refusal
from support.captures import shot_of
from support.helpers import PHOTO, mistakes_in, timeline_of

import lightstudio
from lightstudio import InputError
from lightstudio.formats.captures import streamed_sog
from lightstudio.formats.captures.formats import files_of, kind_of, level_counts, read_capture
from lightstudio.segments.inputs import Inputs
from lightstudio.train import pruning

SIZES = {"a": (40, 1), "b": (30, 0), "coarse": (20, 0), "env": (5, 0)}
SCENES = {name: write.random_scene(*size, seed=size[0]) for name, size in SIZES.items()}
CHUNKS = {name: write.sog_files(scene) for name, scene in SCENES.items()}


def leaf(**runs):
    fields = "file", "offset", "count"
    return {"lods": {name[1:]: dict(zip(fields, run, strict=True)) for name, run in runs.items()}}


def files(**changes):
    """The second leaf lacks level 1, and no leaf takes the first three Gaussians of b."""
    halves = [leaf(_0=(1, 0, 25), _1=(0, 0, 12)), leaf(_0=(1, 25, 15))]
    index = {
        "lodLevels": 2,
        "environment": "env/meta.json",
        "filenames": ["coarse/meta.json", "a/meta.json", "b/meta.json"],
        "tree": {"children": [{"children": halves}, leaf(_0=(2, 3, 27), _1=(0, 12, 8))]},
    }
    return CHUNKS | {"lod-meta.json": json.dumps(index | changes).encode()}


def folder(**changes):
    return write.saved("park", files(**changes))


def zipped(contents):
    members = {"park/lod-meta.json": contents.pop("lod-meta.json")}
    for chunk, own in contents.items():
        members |= {f"park/{chunk}/{name}": data for name, data in own.items()}
    return write.saved("park.zip", write.zipped(members))


@pytest.mark.parametrize("name", ["park", "park/lod-meta.json", "park.zip"])
def test_a_level_has_its_runs_and_the_environment(name):
    folder(), zipped(files())
    a, b, coarse, env = (scene.position for scene in SCENES.values())
    fine = read_capture(Path(name))
    assert (kind_of(Path(name)), level_counts(Path(name))) == ("capture", [67, 20])
    assert gap(fine.position.T, np.r_[a, b[3:], env]) < 1e-4
    assert gap(fine.harmonics[:, :, :40].transpose(2, 0, 1), SCENES["a"].harmonics) < 0.004
    assert not fine.harmonics[1:, :, 40:].any()
    assert (fine.up_hint.axis, fine.antialiased) == ((0, -1, 0), False)
    assert gap(read_capture(Path(name), 1).position.T, np.r_[coarse, env]) < 1e-4


def test_the_indexs_model_is_that_of_every_chunk():
    assert read_capture(folder(model="antialiased", environment=None), 1).antialiased
    assert (read_capture(folder(model="2dgs")).log_scale[2] == -np.inf).all()


@pytest.mark.parametrize(("most", "level"), [(67, 0), (66, 1), (1, 1)])
def test_the_default_is_the_finest_level_that_fits(monkeypatch, cli, most, level):
    monkeypatch.setattr(streamed_sog, "MOST_BY_DEFAULT", most)
    printed = cli("info", folder(lodLevels=3))[1]
    assert f"streamed SOG, level {level}" in printed
    assert "level 0:    67 Gaussians\n  level 1:    20 Gaussians" in printed
    assert ("--level" in printed) == (level > 0)


def test_a_level_needs_only_its_own_chunks():
    shutil.rmtree(folder() / "b")
    assert len(read_capture(Path("park"), 1)) == 25
    assert {path.parent.name for path in files_of(Path("park"), 1)} == {"park", "coarse", "env"}
    assert Path("park/b/meta.json") in files_of(Path("park"))
    for path in Path("park"), zipped({k: v for k, v in files().items() if k != "b"}):
        assert "needs b/meta.json, which is missing" in refusal(path)
        assert refusal(path).endswith("or choose level 1")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 2}, "version 2, and only 1"),
        ({"lodLevels": 1}, "not listed"),
        ({"filenames": ["a/meta.json"]}, "not listed"),
        ({"tree": {}}, "no Gaussians"),
        ({"tree": leaf(_0=(1, 39, 2))}, "past the end of a/meta.json"),
        ({"tree": leaf(_0=(1, -1, 2))}, "offset"),
        ({"tree": leaf(_0=(1, 0, 2**26 + 1))}, "coarser level"),
        ({"environment": "../park/env/meta.json"}, "not within"),
        ({"filenames": [str(PHOTO)] * 3}, "not within"),
        ({"environment": "lod-meta.json"}, "not the meta.json"),
    ],
)
def test_a_bad_index_is_refused(changes, cause):
    assert cause in refusal(path := folder(**changes))
    assert all(file.is_relative_to(path) and ".." not in file.parts for file in files_of(path))


def test_a_level_that_is_not_there_is_refused(cli):
    assert "no level 2: use one of 0, 1" in mistakes_in(shot_of(folder(), "level = 2"))[0]
    assert "only a streamed SOG" in mistakes_in(shot_of("park/a", "level = 1"))[0]
    assert "--level is for a bare capture" in cli("info", PHOTO, "--level", 0)[1]
    with pytest.raises(InputError, match="--level is for a bare capture"):
        lightstudio.load(PHOTO, level=0)


def test_commands_take_a_level(cli, monkeypatch):
    monkeypatch.setattr(pruning, "SIZE", (32, 32))
    monkeypatch.setattr(pruning, "VIEWS", 8)
    small = "--level", 1, "--device", "cpu"
    assert "park.pruned.ply: 5 of 25" in cli("prune", folder(), "--keep", 5, *small)[1]
    assert "overwrite an input" in cli("render", "park", "-o", "park/coarse/sh0.webp", *small)[1]


def test_a_worker_gets_every_level_that_a_film_shows():
    timeline = timeline_of(shot_of(folder(), "level = 1") + "\n" + shot_of("park"))
    inputs = Inputs(timeline)
    for source, count in zip(timeline.sources, (25, 72), strict=True):
        for one in map(inputs.__getitem__, source.files):
            Path("worker", one.alias).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(one.path, Path("worker", one.alias))
        there = read_capture(Path("worker", inputs[source.files[0]].alias), source.level)
        assert len(there) == len(source.read()) == count
