"""The exported folder, without a browser."""

import gzip
import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from PIL import ExifTags, Image
from support.helpers import (
    BIKE,
    BLOSSOM,
    DISPARITY,
    PHOTO,
    SAMPLES,
    noise_picture,
    small_score,
    write_midi,
    write_score,
)

import lightstudio
from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.formats.music.audio import read_audio
from lightstudio.loading import load_timeline
from lightstudio.web.export import clip
from lightstudio.web.export.tracks import FLOOR, track_of

pytestmark = pytest.mark.usefixtures("kept_traces")
MUSIC = f"[music]\nmidi = {json.dumps(str(SAMPLES / 'prelude.mid'))}\nreact = 'notes'"


def scene_of(folder="site"):
    return json.loads(Path(folder, "scene.json").read_text())


def files_of(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def fields_of(folder="site"):
    scene = scene_of(folder)
    records = np.fromfile(Path(folder, "points.bin"), np.uint8).reshape(scene["count"], -1)
    bits = np.unpackbits(records, axis=1, bitorder="little")
    return {
        name: low
        + (high - low) * (bits[:, first : first + count] @ 2 ** np.arange(count)) / (2**count - 1)
        for name, (first, count, low, high) in scene["fields"].items()
    }


@pytest.mark.parametrize("shot", [BIKE, f"{BLOSSOM}\nduration = 1"])
def test_the_points_and_the_player_are_small(cli, shot):
    score = write_score(f'[film]\nsize = "160x90"\n[[shot]]\n{shot}', "my film.toml")
    status, said = cli("export", score)
    assert status == 0
    assert '<script defer src="my%20film-site/light.js"></script>\n<light-studio src="my%20' in said
    files = files_of("my film-site")
    assert sorted(files) == ["index.html", "light.js", "points.bin", "poster.jpg", "scene.json"]
    assert scene_of("my film-site")["count"] == 200_000
    assert len(files["points.bin"]) <= 2_000_000
    assert len(gzip.compress(files["light.js"], 6)) <= 26_000


def test_the_records_are_the_traced_points_in_their_order(cli):
    score = write_score(f'[film]\nsize = "160x90"\n[[shot]]\n{BIKE}')
    assert cli("export", score, "-o", "site", "--points", 5000)[0] == 0
    points, fields = lightstudio.trace(PHOTO, depth=DISPARITY, points=5000).graded(), fields_of()
    u = 0.5 + fields["x"] / 2 / points.viewpoint.aspect
    assert np.abs(np.stack([u, 0.5 - fields["y"] / 2], 1) - points.uv).max() < 1 / 8000
    assert np.abs(fields["z"] - points.position[:, 2]).max() < 0.001
    errors = np.stack([fields[name] for name in ("red", "green", "blue")], 1) * 255 - points.color
    assert np.abs(errors).max() < 4.1
    assert np.abs(errors.mean(axis=0)).max() < 0.1
    light, traced = np.exp(fields["weight"] + fields["emphasis"]), points.weight * points.emphasis
    assert light.sum() == pytest.approx(traced.sum(), rel=0.005)


@pytest.mark.parametrize("seed", range(8))
def test_a_track_stays_within_its_tolerance(seed):
    random, frames = np.random.default_rng(seed), np.arange(400)
    smooth = np.sin(frames[:, None] * random.uniform(0, 0.03, 3)) * 10 ** random.uniform(-3, 3)
    rows = smooth * np.where(frames < random.integers(400), 1, 3)[:, None]
    track = track_of(rows, 1e-3)
    read = np.stack(
        [np.interp(frames, track["at"], part) for part in np.transpose(track["values"])], 1
    )
    sizes = np.maximum(np.abs(rows).max(axis=1), FLOOR * np.abs(rows).max())
    assert (np.abs(read - rows).max(axis=1) <= 1.1e-3 * sizes).all()
    assert len(track["at"]) < len(frames) / 2
    assert track_of([0.25] * 9) == [0.25]


def test_notes_and_sound_count_from_the_shots_start(cli):
    write_midi("song.mid", ("", [(1, 50, 99), (2.5, 60, 99), (2.5, 60, 50), (3.1, 70, 99)]))
    second = '[[shot]]\nsource = "noise.png"\npoints = 999\nduration = 1.5\nreact = "notes"'
    score = small_score('[music]\nmidi = "song.mid"', f"{second}\n{second}")
    assert cli("export", score, "-o", "site", "--shot", 2)[0] == 0
    notes = json.loads(Path("site/notes.json").read_text())
    # The first still rings from the shot before.
    starts = [(note["start"], note["place"][3]) for note in notes]
    assert starts == [(0, 50), (0.25, 60), (0.25, 60), (0.55, 70)]
    sound, whole = read_audio(Path("site/sound.m4a")), load_timeline(score).music.sound
    heard, played = (
        one.samples[round(start * one.rate) :][: one.rate].ravel().astype(float)
        for one, start in ((sound, 0), (whole, 1))
    )
    assert np.corrcoef(heard, played)[0, 1] > 0.98
    assert float(sound.length) == pytest.approx(1.5, abs=0.03)


@pytest.mark.parametrize("shot", [BIKE, BLOSSOM])
def test_every_device_exports_the_same_files(cli, device, shot):
    text = f'[film]\nsize = "96x54"\n{MUSIC}\n[[shot]]\n{shot}\nduration = 1\n[[text]]\ntext = "A"'
    for folder, *options in ("one", "cpu", "--threads", 1), ("other", device.name.split()[0]):
        run = "export", write_score(text), "--points", 3000, "-o", folder, "--device", *options
        assert cli(*run)[0] == 0
    assert files_of("one") == files_of("other")


def test_a_titles_fonts_hold_its_letters_alone(cli):
    font = json.dumps(str(SAMPLES / "NotoSansArabic.ttf"))
    status, said = cli(
        "export", small_score(shot=f'[[text]]\ntext = "نور Hi"\nfont = {font}'), "-o", "site"
    )
    assert status == 0
    assert "licence allows" in said
    [title] = scene_of()["titles"]
    arabic, inter = (TTFont(io.BytesIO(files_of("site")[name])) for name in title["fonts"])
    assert set(map(ord, "نور")) <= set(arabic.getBestCmap())
    assert set(inter.getBestCmap()) == set(map(ord, " Hi"))


def test_each_wrapped_line_says_which_way_its_paragraph_runs(cli):
    font = json.dumps(str(SAMPLES / "NotoSansArabic.ttf"))
    title = f'[[text]]\ntext = "نور Light\\nPlain"\nfont = {font}\nwidth = 0.12'
    assert cli("export", small_score(shot=title), "-o", "site")[0] == 0
    assert [line.strip() for line in scene_of()["titles"][0]["lines"]] == [
        "\u200fنور",
        "\u200fLight",
        "Plain",
    ]


@pytest.mark.parametrize("source", ["picture", "capture"])
def test_no_file_holds_a_name_or_a_tag_of_the_users_files(cli, source):
    Path("secret folder").mkdir()
    picture, tags = Image.open(noise_picture()), Image.Exif()
    tags[ExifTags.Base.Artist] = "secret artist"
    picture.save("secret folder/secret.jpg", exif=tags, comment="secret comment")
    shutil.copy(SAMPLES / "blossom.spz", "secret folder/secret.spz")
    shutil.copy(SAMPLES / "NotoSansArabic.ttf", "secret folder/secret.ttf")
    write_midi("secret folder/secret.mid", ("secret track", [(0, 60, 99)]))
    tagging = "-v", "error", "-i", SAMPLES / "prelude.wav", "-metadata", "title=secret song"
    subprocess.run([find_ffmpeg(), *tagging, "secret folder/secret.flac"], check=True)
    score = write_score(
        '[film]\nsize = "96x54"\n[markers]\nsecret = 0.5\n'
        '[music]\naudio = "secret.flac"\nmidi = "secret.mid"\nreact = "notes"\n'
        f'[[shot]]\nsource = "secret.{"jpg" if source == "picture" else "spz"}"\nduration = 1\n'
        '[[text]]\ntext = "نور"\nfont = "secret.ttf"\nat = 0.5\nduration = 0.4',
        "secret folder/secret.toml",
    )
    assert cli("export", score.absolute(), "-o", "secret site", "--points", 999)[0] == 0
    files = files_of("secret site")
    assert {"sound.m4a", "notes.json", "poster.jpg"} < files.keys()
    for name, data in files.items():
        text = name.encode() + data.replace(b"\0", b"").lower()
        assert b"secret" not in text, name
        assert Path.cwd().name.encode() not in text, name


@pytest.mark.parametrize(("folder", "named"), [("link", "link"), ("link/", "link"), ("..", "real")])
def test_the_lines_name_the_folder_as_the_page_will_reach_it(cli, monkeypatch, folder, named):
    score = small_score().absolute()
    Path("real/inner").mkdir(parents=True)
    Path("link").symlink_to("real")
    monkeypatch.chdir("real/inner" if folder == ".." else ".")
    _, said = cli("export", score, "-o", folder)
    assert f'<script defer src="{named}/light.js"></script>\n<light-studio src="{named}/"' in said


def test_a_second_export_replaces_its_own_files_and_no_others(cli):
    assert cli("export", small_score(MUSIC), "-o", "site")[0] == 0
    for name in "index.html", "notes.txt":
        Path("site", name).write_text("mine")
    status, said = cli("export", small_score(), "-o", "site", "--points", 500)
    files = files_of("site")
    assert (status, files["index.html"], files["notes.txt"]) == (0, b"mine", b"mine")
    assert "index.html is your own" in said
    assert len(files["points.bin"]) == 4500
    assert files.keys().isdisjoint({"sound.m4a", "notes.json"})
    assert cli("export", "film.toml", "-o", "site")[0] == 0
    assert Path("site/index.html").read_text() == "mine"


@pytest.mark.parametrize("name", ["scene.json", "light.js", "points.bin"])
def test_it_will_not_overwrite_a_strangers_file(cli, name):
    Path("site").mkdir()
    Path("site", name).write_text("[1]")
    status, said = cli("export", small_score(), "-o", "site")
    assert (status, files_of("site")) == (2, {name: b"[1]"})
    assert f"site/{name}" in said


def test_wrong_requests_say_what_to_do(cli):
    score = small_score()
    for options, fix in [
        (("--shot", 2), "there is no shot 2: use 1"),
        (("--shot", 0), "there is no shot 0"),
        (("-o", "page.html"), "an export is a folder"),
        (("-o", score), "an export is a folder"),
    ]:
        status, said = cli("export", score, *options)
        assert status == 2
        assert fix in said
    assert sorted(file.name for file in Path().iterdir()) == ["film.toml", "noise.png"]


def test_what_is_left_out_is_said(cli, monkeypatch):
    monkeypatch.setattr(clip, "MOST_MINUTES", 0.01)
    _, said = cli("export", small_score(shot='exit = "fade"\n[[shot]]\ntext = "B"'), "-o", "site")
    for note in "first of 2", "transitions are left out", "only the first 0.01 minutes":
        assert note in said
    assert scene_of()["frames"] == 6
    on_white = write_score(f"[film]\nbackground = '#fff'\n[[shot]]\n{BLOSSOM}", "white.toml")
    assert "drawn as points of ink" in cli("export", on_white, "--points", 99)[1]
    assert (
        "drawn as points of light"
        in cli("export", write_score(f"[[shot]]\n{BLOSSOM}"), "--points", 99)[1]
    )
