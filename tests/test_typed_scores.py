"""Scores as editors save them and as people type them."""

import re
import shutil
import unicodedata
from pathlib import Path

import pytest
from helpers import ROOT, SAMPLES, mistakes_in, noise_picture, timeline_of

from lightstudio import InputError
from lightstudio.score.load import load_timeline

pytestmark = pytest.mark.usefixtures("kept_traces")
SHOT = '[[shot]]\nsource = "noise.png"\n'
SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no BOM": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "backslashes": lambda text: text.replace("samples/", ".\\\\samples\\\\").encode(),
    "quoted numbers": lambda text: re.sub(
        r"(?<=[=,\[] )(-?[\d.]+|true)(?=[ ,\]\n])", r'"\1"', text
    ).encode(),
    "capitals": lambda text: re.sub(
        r'(type|move|to|drive|ease|direction|align|at|duration|color) = ("[^"]*")',
        lambda m: f"{m[1]} = {m[2].upper()}",
        text,
    ).encode(),
}


def described(path):
    film = load_timeline(Path(path))
    return [film.describe(number) for number in range(0, film.frame_count, 13)]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("name", ["showcase", "hero", "music"])
def test_a_saved_variant_describes_the_same_frames(name, way):
    Path("samples").symlink_to(SAMPLES)
    clean = Path(shutil.copy(ROOT / "scores" / f"{name}.toml", "."))
    variant = SAVED[way](clean.read_text())
    assert variant != clean.read_bytes() or (way, name) == ("Windows-1252", "hero")
    Path("variant.TOML").write_bytes(variant)
    assert described("variant.TOML") == described(clean)


def test_a_score_that_an_editor_named_txt():
    noise_picture()
    Path("film.toml.txt").write_bytes(SHOT.encode("utf-16"))
    assert described("film.toml.txt") == described("noise.png")


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("duration = '2 Seconds'", "duration = 2"),
        ("at = 1\nduration = '45 frames'", "at = 1\nduration = 1.5"),
        ("at = 1\nduration = 'END'", "at = 1\nduration = 2"),
        ("points = '3_000'\nlook.tint = 'FC0'", "points = 3000\nlook.tint = '#ffcc00'"),
        (
            "camera = { focus = '2', move = 'Dolly Zoom' }",
            "camera = { focus = 2, move = 'dolly-zoom' }",
        ),
    ],
)
def test_a_typed_variant_means_the_same(typed, clean):
    noise_picture()
    ours, theirs = (timeline_of(f"markers.end = 3\n{SHOT}{text}") for text in (typed, clean))
    assert (ours.frame_count, ours.describe(50)) == (theirs.frame_count, theirs.describe(50))


@pytest.mark.parametrize(
    "typed", ["my photos/café 1.png", "~/my photos/café 1.png", "my photos\\café 1.png"]
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_paths(typed, form, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path("my photos").mkdir()
    picture = noise_picture(unicodedata.normalize(form, "my photos/café 1.png"))
    assert timeline_of(f"[[shot]]\nsource = '{typed}'").sources[0].origin.samefile(picture)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("size = 1920x1080", 'in quotes: "1920x1080"'),
        ("fps = 30000/1001  # NTSC", 'in quotes: "30000/1001"'),
        ("background = #ffcc00", 'in quotes: "#ffcc00"'),
        ("background = { from = #000, to = '#fff' }", 'in quotes: "#000"'),
        ("size = \u201c720p\u201d", "straight quotes"),
        ("size = '720p\u2019", "straight quotes"),
        ("fps\u00a0= 24", "typographic"),
        ("fps = 29,97", "as 29.97"),
        ("shutter = .5", "as 0.5"),
        ("max_points = 700,000", "as 700_000"),
        ("loop = True", "write true"),
        ("fps: 24", "write ="),
        ("size = (96, 54)", "square brackets"),
        ("fps = 24;", "remove the ;"),
        ("[Look]", "small letters"),
        ("```toml", "backticks"),
        ("// a comment", "starts with #"),
        ("fps = '29,97'", "not a frame rate"),
        ("shutter = '0,5'", "has a comma"),
        ("duration = 4", "it belongs under [[shot]]"),
        ("format = 1", "at the top of the score"),
    ],
)
def test_a_slip_gets_a_hint_and_hides_no_other_mistake(line, words):
    noise_picture()
    slip, other = mistakes_in(f"[film]\n{line}\n{SHOT}duraton = 1")
    assert (slip[:12], other[:12]) == ("film.toml:2:", "film.toml:5:")
    assert words in slip


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[[shot]]\nsource = "photos\\new.jpg"', "\\n in this path is an escape"),
        ('[[shot]]\nsource = "photos\\cat.png"', "a backslash in double quotes"),
        ('[[shot]]\nsource = "Noise.PNG"', 'did you mean "noise.png"?'),
        ('[[shot]]\nsource = "photos"', "is a folder"),
        ('[[shot]]\nsource = "https://example.com/a.png"', "not a file on this machine"),
        ("[[shot]]\ntext = We are #1  # really", '"We are #1"'),
        (f"{SHOT}camera = 'orbit'", "write camera = { move"),
        (f"{SHOT}size = '720p'", "goes under [film]"),
        (f'{SHOT}mask = "a.png\n', "not closed"),
        (f"{SHOT}at = 1:23.5", 'in quotes: "1:23.5"'),
        (f"{SHOT}source = 'noise.png'", "set twice"),
        (f"{SHOT}[camera]\nmove = 'pan'", "[shot.camera]"),
        (f"{SHOT}[shot.look]\nbloom = 0\nduration = 2", "it belongs under [[shot]]"),
    ],
)
def test_hints_in_a_shot(text, words):
    Path("photos").mkdir()
    noise_picture(), noise_picture("photos/cat.png")
    [mistake] = mistakes_in(text)
    assert words in mistake


def test_all_slips_come_at_once_with_their_own_lines_as_excerpts():
    noise_picture()
    text = "[film]\nsize = 720p\n[shot]\nsource = noise.png\n[shot]\nsource = 'gone.png'\n"
    with pytest.raises(InputError) as raised:
        timeline_of(text + "camera = { move = orbit, ease = in-out, fov = 0 }")
    lines = str(raised.value).splitlines()
    assert [line.split(":")[1] for line in lines[::2]] == list("23456777")
    assert lines[1:6:2] == ["    size = 720p", "    [shot]", "    source = noise.png"]


def test_a_header_within_text_stays_text():
    film = timeline_of('[[shot]]\ntext = """\n[shot]\n"""')
    assert film.sources[0].origin.lettering.text == "[shot]"


@pytest.mark.parametrize(
    ("text", "words"),
    [(f"{SHOT}at = 01:30", 'write "01:30"'), (f"[markers]\nfps = 24\n{SHOT}", "is a marker")],
)
def test_what_is_valid_but_likely_meant_otherwise_gets_a_note(caplog, text, words):
    noise_picture()
    timeline_of(text)
    assert words in caplog.text


def test_thousands_of_shots_and_hours_of_film_load():
    noise_picture()
    film = timeline_of("film.size = '8k'\n" + f"{SHOT}duration = 6\ntransition = 'morph'\n" * 2000)
    assert film.frame_count == 360_000
    assert len(film.describe(359_830).layers) == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[shot]]\n" * 20_001, "over 20,000"),
        ("#" * (9 << 20), "over 8 MB"),
        (f"[[shot]]\ntext = '{'a' * 10_001}'", "over 10,000 characters"),
        (f"film.size = '9000x9000'\n{SHOT}", "16 to 8192"),
        (f"{SHOT}duration = '25:00:00'", "24 hours"),
    ],
    ids=["shots", "bytes", "text", "size", "length"],
)
def test_limits(text, words):
    noise_picture()
    assert words in mistakes_in(text)[0]
