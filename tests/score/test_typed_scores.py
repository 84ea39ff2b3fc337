"""Scores as editors save them and as people type them."""

import os
import re
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from support.helpers import BARE, ROOT, SAMPLES, mistakes_in, noise_picture, pixels_of, timeline_of

from lightstudio import InputError
from lightstudio.loading import load_timeline

pytestmark = pytest.mark.usefixtures("kept_traces")
SHOT = '[[shot]]\nsource = "noise.png"\n'
KEYS = "[{ at = 0, value = 0 }, { at = 2, value = 1 }]"
SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: f"\ufeff{text}".encode("utf-16-be"),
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
    assert variant != clean.read_bytes()
    Path("variant.TOML").write_bytes(variant)
    assert described("variant.TOML") == described(clean)


@pytest.mark.parametrize("way", ["BOM", "UTF-16", "big-endian UTF-16", "CR"])
def test_a_score_that_an_editor_named_txt(way):
    noise_picture()
    Path("film.toml.txt").write_bytes(SAVED[way](f"# Mine\n{SHOT}{BARE}"))
    assert described("film.toml.txt") == described("noise.png")


@pytest.mark.parametrize(
    ("name", "encoding", "line"),
    [
        ("a.toml", "cp1251", 2),
        ("a.txt", "cp1251", 2),
        ("a.toml", "utf-16-le", 1),
        ("a.toml", "utf-32", 1),
    ],
)
def test_the_encoding_of_a_score_is_never_guessed(name, encoding, line):
    Path(name).write_text("[[shot]]\ntext = 'Вечер'", encoding)
    with pytest.raises(InputError, match=f"{name}:{line}: this is not UTF-8 text: save the file"):
        load_timeline(Path(name))


@pytest.mark.parametrize("sample", ["coffee.png", "blossom.spz"])
def test_a_file_whose_name_is_not_utf8_renders_as_any_other(cli, sample):
    odd = os.fsdecode(b"caf\xe9" + sample.encode())
    for name, output in (sample, "plain.png"), (odd, "odd.png"):
        shutil.copy(SAMPLES / sample, name)
        assert cli("still", name, "--at", "0", "--size", "32x18", "--draft", "-o", output)[0] == 0
    assert np.array_equal(pixels_of("odd.png"), pixels_of("plain.png"))


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("duration = '2 Seconds'", "duration = 2"),
        ("at = 1\nduration = '45 frames'", "at = 1\nduration = 1.5"),
        ("duration = 01:30", "duration = 90"),
        ("look.bloom.keys = [{at=0,value=0},{at=00:02,value=1}]", f"look.bloom.keys = {KEYS}"),
        ("duration = 00:01:30", "duration = 90"),
        ("duration = 01:30:00", "duration = 5400"),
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
    assert timeline_of(f"[[shot]]\nsource = '{typed}'").sources[0].path.samefile(picture)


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
        ("fps = 29,97", "as 0.5"),
        ("shutter = .5", "as 0.5"),
        ("max_points = 700,000", "or 300_000"),
        ("loop = True", "write true"),
        ("fps: 24", "write ="),
        ("size = (96, 54)", "square brackets"),
        ("fps = 24;", "remove the ;"),
        ("[Look]", 'did you mean "look"?'),
        ("loop = no", "write false"),
        ("shutter = \u22121", "typographic"),
        ("shutter = { from = 0, to = 1,5 }", "as 0.5"),
        ("size = [96 54]", "missing comma"),
        ("size = 720p  # the client\u2019s \u2013 for now", 'in quotes: "720p"'),
        ("```toml", "backticks"),
        ("// a comment", "starts with #"),
        ("fps = '29,97'", "not a frame rate"),
        ("shutter = '0,5'", "has a comma"),
        ("duration = 4", "it belongs under [[shot]]"),
        ("format = 1", "at the top of the score"),
    ],
)
def test_a_slip_gets_a_hint_at_its_line(line, words):
    noise_picture()
    [slip] = mistakes_in(f"[film]\n{line}\n{SHOT}")
    assert slip.startswith("film.toml:2:")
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
        ("[shot]\ntext = 'a'\n[shot]\ntext = 'b'", "write [[shot]]"),
        ("[[shot]]\ntext = 'a\n[[shot]]\ntext = 'b'", "2: this is not valid TOML: a quote is not"),
        (f"{SHOT}look = {{ bloom = 0 }}\nlook.dust = 0", "inside those braces"),
        ("{\\rtf1\\ansi\n[[shot]]", "rich text"),
        (f"{SHOT}[camera]\nmove = 'pan'", "[shot.camera]"),
        (f"{SHOT}[shot.look]\nbloom = 0\nduration = 2", "it belongs under [[shot]]"),
    ],
)
def test_hints_in_a_shot(text, words):
    Path("photos").mkdir()
    noise_picture(), noise_picture("photos/cat.png")
    [mistake] = mistakes_in(text)
    assert words in mistake


def test_only_the_first_syntax_error_is_shown():
    with pytest.raises(InputError) as raised:
        timeline_of("[[shot]]\nat = 01:30\nsource = noise.png\nduration = 2s")
    assert str(raised.value).splitlines() == [
        'film.toml:3: this is not valid TOML: put this value in quotes: "noise.png"',
        "    source = noise.png",
    ]


def test_a_header_or_a_time_within_text_stays_text():
    film = timeline_of('[[shot]]\ntext = """\n[shot]\nat = 01:30\n"""')
    assert film.sources[0].lettering.text == "[shot]\nat = 01:30"


def test_a_setting_under_markers_gets_a_note(caplog):
    noise_picture()
    timeline_of(f"[markers]\nfps = 24\n{SHOT}")
    assert "is a marker" in caplog.text


@pytest.mark.parametrize(
    "time", ["2sec", "2 Seconds", "60frames", "2s", "4 beats", "1bar", "bar 2"]
)
def test_units_come_before_markers(caplog, time):
    noise_picture()
    film = timeline_of(f"music.bpm = 120\nmarkers.'{time}' = 7\n{SHOT}duration = '{time}'")
    assert film.duration == 2
    assert "this marker does nothing" in caplog.text


def test_without_a_tempo_a_marker_may_be_named_after_a_bar():
    noise_picture()
    assert timeline_of(f"markers.bar9 = 7\n{SHOT}duration = 'bar9'").duration == 7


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
