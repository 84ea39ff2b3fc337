"""What check, init, info, trace and depth do with layers, logos and ink."""

import re
from pathlib import Path

import numpy as np
import pytest
from support.artwork import CRIMSON, save_raster, save_svg
from support.helpers import (
    SAMPLES,
    contents_here,
    noise_picture,
    small_score,
    write_midi,
    write_score,
)

import lightstudio
from lightstudio.loading import load_timeline
from lightstudio.render.renderer import Renderer
from lightstudio.score.overrides import Overrides

WHITE = 'background = "#ffffff"'


def layer(source="logo.svg", more=""):
    return f'[[layer]]\nsource = "{source}"\npoints = 2000\n{more}\n'


def lines_of(cli, score, start=""):
    status, printed = cli("check", score)
    assert status == 0, printed
    return [" ".join(line.split()) for line in printed.splitlines() if line.startswith(start)]


def test_check_lists_layers_as_the_score_has_them(cli):
    timed = 'at = 0.2\nduration = 0.6\norder = 3\ntransition = "gather"\nexit = "fade"'
    score = small_score(shot=layer(save_svg(), timed) + layer("noise.png", "order = -1"))
    assert lines_of(cli, score)[3:] == [
        "layer start end frames points style order comes in by source",
        "1 0:00.20 0:00.80 2-7 2,000 photo 3 gather 0.3s logo.svg, then fade 0.3s",
        "2 0:00.00 0:01.00 0-9 2,000 photo -1 behind cut noise.png",
    ]


def test_check_reports_each_bad_file_of_a_layer_at_its_line(cli):
    Path("cut.svg").write_text("<svg><path")
    Path("junk.png").write_text("junk")
    status, printed = cli("check", small_score(shot=layer("cut.svg") + layer("junk.png")))
    assert status == 2
    assert "film.toml:9: cut.svg: the SVG is damaged" in printed
    assert "film.toml:13: junk.png: this is not a picture" in printed


def test_check_refuses_a_layer_that_never_shows_as_a_render_does(cli):
    score = small_score(shot=layer(save_svg()) + layer(more="camera.shift = [9, 0]"))
    status, printed = cli("check", score)
    assert (status, "film.toml:13: logo.svg would never show" in printed) == (2, True)
    assert printed.strip() in cli("still", score, "-o", "a.png")[1]


@pytest.mark.parametrize(
    ("layers", "said"),
    [
        (layer("logo.png") + layer("logo.png", "scale = 0.5"), 1),
        (layer("logo.png", "artwork = true"), 0),
        (layer("logo.png", "artwork = false"), 0),
        (layer("logo.svg"), 0),
    ],
)
def test_check_says_once_that_it_took_a_picture_as_a_logo(cli, layers, said):
    save_raster(), save_svg()
    lines = lines_of(cli, small_score(shot=layers), "logo:")
    assert ["logo.png" in line and "artwork = false" in line for line in lines] == [True] * said


def test_check_says_so_of_a_bare_picture_too(cli):
    assert len(lines_of(cli, save_raster(paper="white"), "logo: logo.png")) == 1


def test_check_says_where_it_chose_ink(cli):
    layers = layer(save_svg(), 'look.style = "ink"') + layer()
    [line] = lines_of(cli, small_score(WHITE, layers), "ink:")
    assert "for shot 1, layer 2, because the background is pale" in line
    [line] = lines_of(cli, small_score(WHITE, layer("noise.png") * 8), "ink:")
    assert "layer 5 and 3 more," in line
    for film in "", f'{WHITE}\n[look]\nstyle = "ink"':
        assert lines_of(cli, small_score(film, layer()), "ink:") == []


def started(cli, *arguments):
    assert cli("init", *arguments)[0] == 0
    return load_timeline(Path("film.toml"))


def names_of(shots):
    return [shot.source.short_name for shot in shots]


@pytest.mark.parametrize("save", [save_svg, save_raster])
def test_init_makes_a_sting_of_a_logo(cli, save):
    film = started(cli, save())
    [shot] = film.shots
    assert (film.size, film.layers, shot.rig.is_fixed) == ((1920, 1080), (), True)
    assert (shot.span.transition.name, shot.span.exit.name) == ("gather", "disperse")
    settled = lightstudio.load("film.toml", size="320x180").frame(120)
    assert (settled == CRIMSON).all(axis=2).sum() > 1000
    assert ("artwork = false" in Path("film.toml").read_text()) == (save is save_raster)


@pytest.mark.parametrize("width", [15, 40, 200])
def test_the_suggested_tagline_lies_just_under_a_logo_of_any_shape(cli, cpu, width):
    started(cli, save_svg(f'<rect width="{width}" height="20" fill="#ce1e5b"/>'))
    text = Path("film.toml").read_text()
    score = write_score(re.sub(r"^# (?=\w[\w.]* = |\[\[)", "", text, flags=re.MULTILINE))
    film, renderer = load_timeline(score, Overrides(size=(320, 180))), Renderer(cpu)
    logo, words = (
        np.flatnonzero((renderer.rgb(film.alone(one, 120)).max(axis=2) > 120).sum(axis=1) > 10)
        for one in film.shots_and_layers
    )
    assert 4 < words.min() - logo.max() < 27
    assert words.max() < 172


@pytest.mark.parametrize("music", [[], ["--music", SAMPLES / "prelude.mid"]])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_one_logo_among_pictures_opens_or_closes_and_sits_in_a_corner(cli, place, music):
    names = [str(noise_picture(name, (60, 40))) for name in ("a.png", "b.png")]
    film = started(cli, *names[:place], save_svg(), *names[place:], *music)
    assert names_of(film.shots) == ([*names, "logo.svg"] if place else ["logo.svg", *names])
    assert (film.size, round(film.duration)) == ((1080, 1920), 20 if music else 18)
    [corner], pictures = film.layers, film.shots[:-1] if place else film.shots[1:]
    assert names_of([corner]) == ["logo.svg"]
    wait = 25 if music and not place else 30  # a beat, or a second
    expected = pictures[0].span.frames.start + wait, pictures[-1].span.frames.stop
    assert (corner.span.frames.start, corner.span.frames.stop) == expected


def test_several_logos_keep_their_places(cli):
    names = save_svg(), noise_picture(), save_raster()
    film = started(cli, *names)
    assert (names_of(film.shots), film.layers) == (list(map(str, names)), ())
    assert [shot.rig.move for shot in film.shots] == ["still", "glide", "still"]


@pytest.mark.parametrize(("seconds", "settle"), [(5, 1), (40, 0)])
def test_a_logo_settles_to_a_jingle_and_stays_points_to_a_song(cli, seconds, settle):
    write_midi("song.mid", ("", [(0, 60, 90), (2 * seconds - 0.25, 64, 90)]))
    film = started(cli, save_svg(), "--music", "song.mid")
    assert (len(film.shots), round(film.duration)) == (1, seconds)
    assert film.describe(90).layers[0].look.settle == settle


def facts_of(cli, path):
    status, printed = cli("info", path)
    assert status == 0
    return dict(re.findall(r"^  (.*?): +(.*)", printed, re.MULTILINE))


def test_info_describes_an_svg(cli):
    facts = facts_of(cli, save_svg('<rect x="25" y="25" width="150" height="50"/>'))
    assert facts == {
        "kind": "logo, SVG",
        "page": "200x100, and sharp at any size",
        "drawing": "150x50, without its margins",
        "on black": "inks that would be lost turn white",
        "on white": "its own colours",
    }
    Path("logo.svg").write_text("<svg><path")
    status, printed = cli("info", "logo.svg")
    assert (status, "logo.svg: the SVG is damaged" in printed) == (2, True)


def test_info_tells_flat_artwork_from_a_photo(cli):
    facts = facts_of(cli, save_raster('<circle cx="90" cy="50" r="30" fill="#ce1e5b"/>', "white"))
    assert (facts["artwork"][:4], facts["drawing"][:5]) == ("flat", "60x60")
    assert "artwork" not in facts_of(cli, SAMPLES / "coffee.png")


@pytest.mark.parametrize("command", ["trace", "depth"])
def test_an_svg_is_neither_traced_nor_given_depth(cli, command):
    save_svg()
    before = contents_here()
    status, printed = cli(command, "logo.svg")
    assert (status, contents_here()) == (2, before)
    assert re.search("logo.svg: this is an SVG, .*: use it as a source", printed)
    assert "this is an SVG" not in cli(command, "missing.svg")[1]
