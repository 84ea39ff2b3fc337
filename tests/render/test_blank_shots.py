"""A shot that can never show is an error, however the film is asked for."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support.helpers import save_picture, small_score, write_midi, write_score

import lightstudio

pytestmark = pytest.mark.usefixtures("kept_traces")
AWAY = "camera = { position = [0, 0, 3], target = [0, 0, 9] }"
PHOTO, LIGHT = "look.style = 'photo'", "look.style = 'light'"


def black_score(film="", shot=""):
    score = small_score(film, f"{shot}\nartwork = false")
    save_picture("noise.png", np.zeros((20, 20, 3), np.uint8))
    return score


def logo_score(film="", shot="", level=0):
    logo = np.full((20, 20, 4), level, np.uint8)
    logo[..., 3] = np.pad(np.full((10, 10), 255), 5)
    save_picture("logo.png", logo)
    score = small_score(film, f"{shot}\nartwork = false")
    return write_score(score.read_text().replace("noise.png", "logo.png"))


@pytest.mark.parametrize(
    ("make", "film", "shot", "cause"),
    [
        (small_score, "background = '#ffffff'", LIGHT, "light cannot show on white"),
        (small_score, "background = '#fefdfe'", LIGHT, "light cannot show on white"),
        (logo_score, "", "look.style = 'ink'", "its ink is as dark as the background"),
        (partial(logo_score, level=255), "background = '#ffffff'", "", "it leaves no ink"),
        (small_score, "", AWAY, "the camera sees none of it"),
        (small_score, "", f"{AWAY}\n{PHOTO}", "the camera sees none of it"),
        (small_score, "", "look.tint = '#000000'", "its look hides it"),
        (black_score, "", "", "it is black"),
        (black_score, "", "transition = { type = 'gather', duration = 0.3 }", "it is black"),
        (logo_score, "background = '#000000'", PHOTO, "the colour of the background"),
    ],
)
def test_it_is_refused_with_its_line_and_its_cause(cli, device, make, film, shot, cause):
    status, printed = cli("render", make(film, shot), "--device", device.name.split()[0])
    assert (status, cause in printed) == (2, True), printed
    assert "film.toml:5: " in printed
    assert "look.visible = 0" in printed
    assert not Path("film.mp4").exists()


@pytest.mark.parametrize(
    "line",
    [
        "check",
        "still -o a.png",
        "sheet -o a.png",
        "verify --update",
        "export",
        "render --frames 3-4",
        "render --resume",
        "render --workers 1",
    ],
)
def test_every_command_gives_the_same_verdict(cli, store, line):
    status, printed = cli(*line.split(), black_score())
    assert (status, "noise.png would never show" in printed) == (2, True)


def test_check_passes_specks_that_few_points_would_miss(cli):
    pixels = np.zeros((800, 1200, 3), np.uint8)
    pixels[100:104, 300:304] = 255
    save_picture("specks.png", pixels)
    score = f"[film]\nsize = '360p'\n[[shot]]\nsource = 'specks.png'\npoints = 100000\n{PHOTO}"
    assert cli("check", write_score(score))[0] == 0


def test_the_api_refuses_it_each_time():
    film = lightstudio.load(black_score())
    for _ in range(2):
        with pytest.raises(lightstudio.InputError, match="would never show"):
            film.frame(3)


def test_a_blank_layer_is_refused_at_its_own_line(cli):
    score = small_score(shot=f"[[layer]]\nsource = 'noise.png'\npoints = 3000\n{AWAY}")
    status, printed = cli("render", score)
    assert (status, "film.toml:9: " in printed, "sees none of it" in printed) == (2, True, True)


def test_a_blank_shot_late_in_the_film_is_refused_too(cli):
    score = small_score(shot=f"[[shot]]\nsource = 'noise.png'\npoints = 3000\n{AWAY}")
    status, printed = cli("render", score)
    assert (status, "film.toml:9: " in printed) == (2, True)


BEHIND = "[[layer]]\nsource = 'noise.png'\norder = -1\npoints = 3000"
FLASH = "[{ at = 0.7, value = 0 }, { at = 0.8, value = 1 }, { at = 0.9, value = 0 }]"


@pytest.mark.parametrize(
    ("make", "film", "shot", "options"),
    [
        (small_score, "", f"look.visible = {{ keys = {FLASH} }}", []),
        (small_score, "", "look.visible = 0", []),
        (small_score, "", "scale = 0.05", []),
        (small_score, "background = { from = '#ffffff', to = '#000000' }", LIGHT, []),
        (small_score, "background = '#ffffff'", PHOTO, []),
        (small_score, "background = '#ffffff'", LIGHT, ["--transparent"]),
        (small_score, "background = '#ffffff'", "", []),
        (small_score, "background = '#ffffff'", f"{LIGHT}\n{BEHIND}", []),
        (small_score, "", "[[layer]]\ntext = 'a'\nopacity = 0", []),
        (logo_score, "background = '#ffffff'", PHOTO, []),
        (logo_score, "background = '#000000'", PHOTO, ["--transparent"]),
    ],
)
def test_one_that_shows_at_some_time_or_is_hidden_on_purpose_is_not(cli, make, film, shot, options):
    status, printed = cli("still", make(film, shot), "-o", "a.png", *options)
    assert status == 0, printed


def test_a_shot_may_be_dark_until_the_music_lights_it():
    write_midi("song.mid", ("piano", [(1.5, 60, 120)]))
    music, dark = "[music]\nmidi = 'song.mid'", "look.exposure = -16\n"
    with pytest.raises(lightstudio.InputError, match="its look hides it"):
        lightstudio.load(small_score(music, dark)).frame(0)
    film = lightstudio.load(small_score(music, dark + "react = { to = 'notes', amount = 10 }"))
    levels = [frame.astype(int).sum() for frame in film.frames()]
    assert levels[8] > levels[5]
