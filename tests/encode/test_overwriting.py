"""No command loses a file: not one under a default name, not an input, and not to a report."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from PIL import Image, PngImagePlugin
from support.captures import jumble, saved_capture
from support.depth_models import write_model
from support.helpers import (
    COMMAND,
    ROOT,
    contents_here,
    noise_picture,
    pixels_of,
    save_picture,
    small_score,
    write_midi,
)
from support.made_up_scene import colmap_project, views_round

from lightstudio.cli.commands import commands
from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.render.renderer import Renderer
from lightstudio.verify.difference import read_frames

pytestmark = pytest.mark.usefixtures("kept_traces")
FILM = ["film.toml", "noise.png", "map.png", "song.mid", "words.srt"]


class Use(NamedTuple):
    line: str
    inputs: list[str]
    named: tuple[str, ...] = ()  # each option that names an output, and a name for it
    status: int = 0
    repeats: bool = True  # with no flag. Not for what people edit, or what takes hours


USES = {
    "init": Use("init noise.png --music song.mid", FILM[1::2], ("-o o.toml",), repeats=False),
    "depth": Use(
        "depth other.png --model m.onnx", ["other.png", "m.onnx"], ("-o o.png",), 0, False
    ),
    "render": Use(
        "render film.toml",
        FILM,
        ("-o o.mp4", "-o o.webp", "-o o.gif", "--hashes o", "--resume -o o.mp4"),
    ),
    "render draft": Use("render film.toml --draft --frames 1-2", []),
    "render resume": Use("render film.toml --resume", []),
    "trace": Use(
        "trace noise.png --depth map.png --no-invert-depth --mask other.png --points 500",
        ["noise.png", "map.png", "other.png"],
        ("-o o.ply", "--preview o.png"),
    ),
    "still": Use("still film.toml -o a.png", FILM, ("-o o.png",)),
    "sheet": Use("sheet film.toml --count 1 -o a.png", FILM, ("-o o.png",)),
    "export": Use("export film.toml --points 500", FILM),
    "prune": Use("prune capture.ply", ["capture.ply"], ("-o o.ply",)),
    "train": Use(
        "train scene --steps 1",
        ["scene/images/00.png", "scene/sparse/0/cameras.txt"],
        ("-o o.ply",),
        repeats=False,
    ),
    "verify update": Use("verify film.toml --update", FILM),
    "verify": Use("verify film.toml --reference earlier", FILM, status=1),
    "diff": Use("diff noise.png other.png", ["noise.png", "other.png"], ("-o o.png",), 1),
}
READ_ONLY = {"preview", "info", "check", "segments", "schema", "doctor"}


def prepare(cli, name):
    write_midi("song.mid", ("piano", [(0, 60, 90)]))
    Path("words.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nHi\n")
    noise_picture("other.png", seed=1)
    save_picture("map.png", pixels_of("other.png")[..., 0])
    film = "[music]\nmidi = 'song.mid'\n[[text]]\nsubtitles = 'words.srt'"
    shot = "depth = 'map.png'\ninvert_depth = false\n"
    if name == "verify":
        small_score(film, f"{shot}look.exposure = 1")
        assert cli("verify", "film.toml", "--update", "--reference", "earlier")[0] == 0
    small_score(film, shot)
    if name == "init":
        Path("film.toml").unlink()
    if name == "depth":
        write_model("m.onnx")
    if name == "prune":
        saved_capture(jumble(40, 0))
    if name == "train":
        colmap_project(views=views_round(3))
    return USES[name], USES[name].line.split()


@pytest.fixture(autouse=True)
def _segments_elsewhere(kept_traces, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "overwriting"))


def default_names(cli, use, arguments):
    before = contents_here()
    assert cli(*arguments)[0] == use.status
    written = sorted(contents_here().keys() - before.keys() - {"a.png"})
    for name in written:
        Path(name).unlink()
    return written


def foreign(name):
    """A sound file of that kind, as another program would save it."""
    if name.endswith((".png", ".jpg")):
        noise_picture(name, seed=9)
    elif name.endswith(".ply"):
        header = "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nend_header\n1\n"
        Path(name).write_text(header)
    else:
        Path(name).write_text('{"mine": true}')


def test_every_command_is_tried():
    assert {name.split()[0] for name in USES} | READ_ONLY == set(commands.commands)


@pytest.mark.parametrize("name", [name for name, use in USES.items() if " -o " not in use.line])
def test_a_foreign_file_under_a_default_name_stays_unless_forced(cli, name):
    use, arguments = prepare(cli, name)
    written = default_names(cli, use, arguments)
    assert written
    for output in written:
        foreign(output)
        before = contents_here()
        status, printed = cli(*arguments)
        assert before.items() <= contents_here().items()
        assert output in printed
        # A page or a poster of the user's own is meant to be kept beside a new export.
        assert (status != 0 and "--force" in printed) or output.endswith(("index.html", ".jpg"))
        for path in written:
            Path(path).unlink(missing_ok=True)
    for output in written:
        foreign(output)
    before = contents_here()
    assert cli(*arguments, "--force")[0] == use.status
    assert all(Path(output).read_bytes() != before[output] for output in written)
    assert cli(*arguments)[0] == (use.status if use.repeats else 2)


@pytest.mark.parametrize("name", [name for name, use in USES.items() if use.inputs])
def test_no_output_replaces_an_input_even_if_forced(cli, name):
    use, arguments = prepare(cli, name)
    force = ["--force"] * (" -o " not in use.line)
    ways = [([], output) for output in default_names(cli, use, arguments)]
    ways += [(option.split(), option.split()[-1]) for option in use.named]
    ways += [(["-o", "%d.png"], "3.png")] * (name == "render")
    before = contents_here()
    for source in use.inputs:
        for options, output in ways:
            Path(output).symlink_to(Path(source).absolute())
            status, printed = cli(*arguments, *options, *force)
            assert status != 0, (source, output)
            assert "overwrite an input" in printed or "hashes are text" in printed
            assert Path(output).is_symlink()
            Path(output).unlink()
            if options and "%" not in options[-1]:
                assert cli(*arguments, *options[:-1], source, *force)[0] == 2
            assert contents_here() == before


def test_drafts_and_ranges_have_names_of_their_own(cli):
    assert cli("render", small_score())[0] == 0
    film = Path("film.mp4").read_bytes()
    for options, name, frames in [
        ("--draft", "film.draft.mp4", 10),
        ("--draft --frames 0-0", "film.draft.0-0.mp4", 1),
        ("--from 0.3 --to 0.6", "film.3-5.mp4", 3),
    ]:
        assert f"wrote {name}" in cli("render", "film.toml", *options.split())[1]
        assert len(list(read_frames(Path(name)))) == frames
    assert Path("film.mp4").read_bytes() == film
    assert "wrote film.mp4" in cli("render", "film.toml", "--frames", "0-9")[1]


def test_our_files_become_the_users_once_edited(cli):
    assert cli("render", small_score(), "-o", "ours.mp4")[0] == 0
    cut = [find_ffmpeg(), "-v", "error", "-i", "ours.mp4", "-c", "copy", "-t", "0.5", "film.mp4"]
    subprocess.run(cut, check=True)
    assert cli("render", "film.toml")[0] == 2
    retagged = Path("ours.mp4").read_bytes().replace(b"VideoHandler", b"My own title")
    Path("film.mp4").write_bytes(retagged)
    assert cli("render", "film.toml")[0] == 2
    shutil.copy("ours.mp4", "film.mp4")
    assert cli("render", "film.toml")[0] == 0

    assert cli("diff", "noise.png", noise_picture("b.png", seed=1))[0] == 1
    with Image.open("differences/diff.png") as picture:
        tags = PngImagePlugin.PngInfo()
        tags.add_text("lightstudio", picture.text["lightstudio"])
        picture.rotate(180).save("differences/diff.png", pnginfo=tags)
    assert cli("diff", "noise.png", "b.png")[0] == 2


def test_an_edited_scene_stops_an_export(cli):
    assert cli("export", small_score())[0] == 0
    scene = Path("film-site/scene.json")
    scene.write_text(edited := scene.read_text().replace('"seed":', '"seed":1'))
    assert (cli("export", "film.toml")[0], scene.read_text()) == (2, edited)
    Path("film-site/index.html").write_text("mine")
    assert "also replace your own index.html" in cli("export", "film.toml")[1]


def test_a_scene_that_states_no_digest_is_ours(cli):
    assert cli("export", small_score())[0] == 0
    scene = json.loads(Path("film-site/scene.json").read_text())
    del scene["digest"]
    Path("film-site/scene.json").write_text(json.dumps(scene))
    assert cli("export", "film.toml")[0] == 0


def test_a_trace_replaces_a_stored_trace_but_not_a_capture_that_we_wrote(cli):
    shutil.copy(ROOT / "tests" / "stored" / "format-1.ply", "noise.ply")
    assert cli("trace", noise_picture(), "--points", 500)[0] == 0
    assert cli("prune", saved_capture(jumble(40, 0)), "-o", "noise.ply")[0] == 0
    assert cli("trace", "noise.png", "--points", 500)[0] == 2


def test_a_file_that_appears_during_the_render_stays(cli, monkeypatch):
    def start(*given, real=Renderer.start):
        Path("film.mp4").write_text("mine")
        return real(*given)

    monkeypatch.setattr(Renderer, "start", start)
    assert cli("render", small_score())[0] == 2
    assert Path("film.mp4").read_text() == "mine"


@pytest.mark.parametrize(
    "line",
    [
        "render film.toml --hashes final.mp4",
        "render film.toml --hashes final",
        "render film.toml --hashes song.wav",
        "render film.toml --hashes link",
        "render film.toml --hashes cameras.json",
        "diff noise.png b.png -o photo.png",
        "diff noise.png b.png -o f/0.png",
        "trace noise.png --preview photo.png",
        "diff f g -o f/0.png",
        "diff f g -o g/new.png",
    ],
)
def test_a_report_never_replaces_a_picture_or_a_film(cli, line):
    for output in "final.mp4", "f/%d.png", "g/%d.png":
        assert cli("render", small_score(), "-o", output, "--frames", "0-1")[0] == 0
    for name in "final", "song.wav":
        shutil.copy("final.mp4", name)
    Path("cameras.json").write_text("[]")
    Path("link").symlink_to("final.mp4")
    noise_picture("b.png", seed=1), noise_picture("photo.png", seed=2)
    before = contents_here()
    assert cli(*line.split(), "--force")[0] == 2
    assert contents_here() == before


def test_a_report_replaces_an_earlier_report(cli):
    small_score(), noise_picture("b.png", seed=1)
    for _ in range(2):
        assert cli("render", "film.toml", "--hashes", "sums")[0] == 0
        assert cli("diff", "noise.png", "b.png", "-o", "d.png")[0] == 1
        assert cli("trace", "noise.png", "--points", 500, "--preview", "p.png")[0] == 0
    assert len(Path("sums").read_text().splitlines()) == 10


@pytest.mark.parametrize(
    ("name", "redirection"),
    [("/dev/stdout", ">> log"), ("/dev/fd/3 --resume", "3>> log"), ("-", "| cat >> log")],
)
def test_hashes_are_added_to_a_stream(cli, name, redirection):
    assert cli("render", small_score(), "--hashes", "sums")[0] == 0
    Path("log").write_text("earlier\n")
    line = f'"$@" render film.toml --device cpu --hashes {name} {redirection}'
    subprocess.run(["sh", "-c", line, "sh", *COMMAND], check=True)
    assert Path("log").read_text() == "earlier\n" + Path("sums").read_text()


def test_a_film_is_not_moved_over_a_redirected_log(cli):
    with Path("log").open("w") as log:
        Path("out.mp4").symlink_to(f"/dev/fd/{log.fileno()}")
        assert "not a plain file" in cli("render", small_score(), "-o", "out.mp4")[1]
        assert os.fstat(log.fileno()).st_nlink == 1
