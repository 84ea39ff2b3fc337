"""Recording references, and checking films against them."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from support.helpers import ROOT, noise_picture, pixels_of, save_picture, small_score

from lightstudio.render.renderer import Renderer

FOLDER = Path("reference_frames/film")


@pytest.fixture
def recorded(cli):
    assert cli("verify", small_score(), "--update")[0] == 0
    assert cli("verify", "film.toml")[0] == 0


def nudge_one_level(monkeypatch, number):
    render = Renderer.rgb

    def nudged(self, frame):
        pixels = render(self, frame)
        pixels[20, 30, 1] ^= frame.layers[0].time == number / 10
        return pixels

    monkeypatch.setattr(Renderer, "rgb", nudged)


def test_one_level_in_one_pixel_fails_with_pictures(recorded, cli, monkeypatch):
    nudge_one_level(monkeypatch, 4)
    status, printed = cli("verify", "film.toml")
    assert status == 1
    assert "frame 4 is the first of 1" in printed
    expected, actual, amplified = (
        pixels_of(f"differences/film/00004-{name}.png")
        for name in ("expected", "actual", "amplified")
    )
    assert (
        np.argwhere(expected != actual).tolist() == np.argwhere(amplified).tolist() == [[20, 30, 1]]
    )
    assert amplified.max() == 255


def test_a_frame_with_no_kept_picture_fails_too(recorded, cli, monkeypatch):
    nudge_one_level(monkeypatch, 6)
    status, printed = cli("verify", "film.toml")
    assert status == 1
    assert "frame 6 " in printed
    assert [path.name for path in Path("differences/film").iterdir()] == ["00006-actual.png"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("duration = 1", "duration = 1.1", "11 frames, and its reference 10"),
        ("duration = 1", "duration = 0.9", "9 frames, and its reference 10"),
        ("96x54", "54x96", "54x96, and its reference 96x54"),
    ],
)
def test_another_length_or_size_fails(recorded, cli, old, new, words):
    Path("film.toml").write_text(Path("film.toml").read_text().replace(old, new))
    status, printed = cli("verify", "film.toml")
    assert status == 1
    assert words in printed


def test_extra_frames_fail_when_all_others_match(recorded, cli):
    small_score(shot="[[shot]]\nsource = 'noise.png'\nduration = '1f'\npoints = 9")
    status, printed = cli("verify", "film.toml")
    assert status == 1
    assert "11 frames" in printed
    assert "the first of" not in printed


def test_a_missing_reference_fails_and_the_others_are_still_checked(recorded, cli):
    status, printed = cli("verify", small_score(name="new.toml"), "film.toml")
    assert status == 1
    assert "no reference" in printed
    assert "film.toml: 10 frames, the same" in printed


def test_a_changed_input_is_told_from_a_changed_renderer(recorded, cli, monkeypatch):
    noise_picture(seed=1)
    status, printed = cli("verify", "film.toml")
    assert (status, "an input changed: noise.png" in printed, "on purpose" in printed) == (
        1,
        True,
        False,
    )
    noise_picture(seed=0)
    monkeypatch.setattr("lightstudio.verify.references.RENDER_REVISION", 999)
    assert cli("verify", "film.toml")[0] == 0
    nudge_one_level(monkeypatch, 2)
    status, printed = cli("verify", "film.toml")
    assert (status, "input changed" in printed, "to 999" in printed) == (1, False, True)


def test_updating_replaces_only_its_own_files(recorded, cli):
    (FOLDER / "notes.txt").write_text("mine")
    small_score(shot="at = 1")
    assert cli("verify", "film.toml", "--update")[0] == 0
    names = {path.name for path in FOLDER.iterdir()}
    assert names == {"00000.png", "00009.png", "00019.png", "frames.json", "notes.txt"}


def test_a_large_film_keeps_small_pictures(cli):
    def score(exposure):
        path = small_score(shot=f"look.exposure = {exposure}")
        path.write_text(path.read_text().replace("96x54", "960x540").replace("fps = 10", "fps = 2"))
        return path

    assert cli("verify", score(0), "--update")[0] == 0
    assert cli("verify", score(1))[0] == 1
    widths = {path.name: pixels_of(path).shape[1] for path in Path("differences/film").iterdir()}
    assert widths.pop("00000-full-size.png") == 960
    assert list(widths.values()) == [480] * 3


@pytest.mark.parametrize(
    ("text", "words"), [("{", "damaged"), (json.dumps({"format": 2}), "upgrade")]
)
def test_an_unreadable_reference_says_why(recorded, cli, text, words):
    (FOLDER / "frames.json").write_text(text)
    status, printed = cli("verify", "film.toml")
    assert status == 2
    assert words in printed


@pytest.fixture
def two_films(cli):
    for folder in "xy":
        Path(folder).mkdir()
        small_score(shot=f"look.exposure = {int(folder == 'y')}", name=f"{folder}/film.toml")
        noise_picture(f"{folder}/noise.png")
    assert cli("verify", "x/film.toml", "--update")[0] == 0


def test_one_films_reference_is_not_lost_to_another_of_its_name(two_films, cli):
    status, printed = cli("verify", "y/film.toml", "--update")
    assert (status, "belongs to x/film.toml" in printed) == (2, True)
    assert cli("verify", "x/film.toml")[0] == 0
    status, printed = cli("verify", "y/film.toml")
    assert (status, "is the reference of x/film.toml" in printed) == (1, True)
    assert "--update" not in printed


def test_a_reference_follows_its_score_when_that_moves(two_films, cli):
    Path("x").rename("z")
    assert cli("verify", "z/film.toml", "--update")[0] == 0
    assert cli("verify", "y/film.toml", "--update")[0] == 2


def test_a_reference_that_names_no_score_is_known_by_its_frames(two_films, cli):
    manifest = json.loads((FOLDER / "frames.json").read_text())
    del manifest["score"], manifest["libraries"]
    (FOLDER / "frames.json").write_text(json.dumps(manifest, indent=1))
    for picture in FOLDER.glob("*.png"):
        save_picture(picture, pixels_of(picture))
    assert cli("verify", "x/film.toml")[0] == 0
    assert "does not say which score" in cli("verify", "y/film.toml", "--update")[1]
    assert cli("verify", "x/film.toml", "--update")[0] == 0
    small_score(shot="at = 1", name="x/film.toml")
    assert cli("verify", "x/film.toml", "--update")[0] == 0
    assert {path.stem for path in FOLDER.glob("*.png")} == {"00000", "00009", "00019"}


def test_a_reference_beside_its_inputs_does_not_replace_them(cli):
    Path("film").mkdir()
    picture = noise_picture("film/00000.png").read_bytes()
    score = small_score()
    score.write_text(score.read_text().replace("noise.png", "film/00000.png"))
    status, printed = cli("verify", score, "--update", "--reference", ".", "--force")
    assert (status, "overwrite an input" in printed) == (2, True)
    assert Path("film/00000.png").read_bytes() == picture


def test_another_version_of_a_library_is_named_as_a_suspect(recorded, cli, monkeypatch):
    manifest = json.loads((FOLDER / "frames.json").read_text())
    manifest["libraries"]["uharfbuzz"] = "0.50.0"
    (FOLDER / "frames.json").write_text(json.dumps(manifest))
    assert cli("verify", "film.toml")[0] == 0
    nudge_one_level(monkeypatch, 2)
    assert f"uharfbuzz did, from 0.50.0 to {version('uharfbuzz')}" in cli("verify", "film.toml")[1]


def test_a_stored_reference_of_format_1_is_read_and_can_be_updated(cli):
    shutil.copytree(ROOT / "tests" / "stored", "stored")
    verify = "verify", "stored/reference-1/film.toml", "--reference", "stored/reference-1"
    status, printed = cli(*verify)
    assert status == 0 or "the renderer changed on purpose" in printed
    assert cli(*verify, "--update", *["--force"] * status)[0] == cli(*verify)[0] == 0


def test_a_new_revision_may_read_an_unchanged_input_differently(recorded, cli, monkeypatch):
    manifest = json.loads((FOLDER / "frames.json").read_text())
    manifest |= {"render_revision": 1, "inputs": {"noise.png": "as it was read then"}}
    (FOLDER / "frames.json").write_text(json.dumps(manifest))
    nudge_one_level(monkeypatch, 2)
    printed = cli("verify", "film.toml")[1]
    assert "either it reads noise.png differently, or that file changed" in printed
    assert ("on purpose" in printed, "an input changed" in printed) == (True, False)


def test_a_layers_logo_and_font_are_inputs(cli):
    logo = Path(shutil.copy(ROOT / "scores/samples/logo.svg", "logo.svg"))
    font = Path(shutil.copy(ROOT / "scores/samples/NotoSansArabic.ttf", "font.ttf"))
    layers = "source = 'logo.svg'", "text = 'نور'\nfont = 'font.ttf'"
    score = small_score(shot="".join(f"[[layer]]\n{one}\npoints = 300\n" for one in layers))
    assert cli("verify", score, "--update")[0] == cli("verify", score)[0] == 0
    logo.write_text(logo.read_text().replace("</svg>", "<circle r='99' fill='red'/></svg>"))
    font.write_bytes(font.read_bytes() + bytes(4))
    status, printed = cli("verify", score)
    assert (status, "an input changed: logo.svg; an input changed: font.ttf" in printed) == (
        1,
        True,
    )
