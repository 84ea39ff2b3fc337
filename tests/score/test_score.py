import random
from fractions import Fraction
from pathlib import Path

import pytest
from support.helpers import BARE, ROOT, SAMPLES, mistakes_in, noise_picture, write_midi, write_score

from lightstudio import InputError
from lightstudio.loading import load_timeline
from lightstudio.score.compile import context
from lightstudio.score.lines import Lines
from lightstudio.score.overrides import Overrides

SHOT = '[[shot]]\nsource = "noise.png"\n'


def timeline(text):
    noise_picture()
    return load_timeline(write_score(text))


def mistakes(text):
    noise_picture()
    return mistakes_in(text)


def test_a_shot_needs_only_its_source_and_a_bare_picture_gathers_and_disperses():
    film = timeline(SHOT)
    assert (film.size, film.fps, film.frame_count) == ((1920, 1080), 30, 150)
    assert load_timeline(Path("noise.png")).describe(7) == timeline(SHOT + BARE).describe(7)


def test_times_are_rounded_to_frames_once():
    film = timeline("film.fps = 29.97\n" + f"{SHOT}duration = 2.43\n" * 37)
    ends = [round(Fraction("2.43") * n * Fraction(30000, 1001)) for n in range(1, 38)]
    assert [shot.span.frames.stop for shot in film.shots] == ends
    assert [shot.span.frames.start for shot in film.shots] == [0, *ends[:-1]]


def test_at_markers_gaps_and_open_durations():
    film = timeline(
        f'film.fps = 10\nmarkers.chorus = "0:03"\n{SHOT}at = 1\n'
        f'{SHOT}at = "chorus"\nduration = "5f"\n{SHOT}at = 00:00:04\n'
    )
    assert [shot.span.frames for shot in film.shots] == [
        range(10, 30),
        range(30, 35),
        range(40, 90),
    ]
    shown = [film.describe(n).layers != () for n in (0, 9, 10, 34, 35, 39, 40, 89)]
    assert shown == [False, False, True, True, False, False, True, True]


def test_a_shots_look_overrides_the_films_key_by_key():
    film = timeline(
        "[look]\nexposure = 1\nbloom = 0.5\nlight = { strength = 3, color = '#f00' }\n"
        f"{SHOT}look = {{ bloom = 0.1, light.color = '#00f' }}\n"
    )
    layer = film.describe(0).layers[0]
    assert (layer.look.exposure, layer.look.bloom, layer.look.sparkle) == (1, 0.1, 0.9)
    assert (layer.lamps[0].strength, layer.lamps[0].color) == (3, (0, 0, 1))


def test_numbers_vectors_and_colours_animate_from_their_shots_start():
    film = timeline(
        f"film.fps = 10\nmarkers.hit = 4\n{SHOT}duration = 1\n{SHOT}duration = 4\n"
        'camera.aperture = { from = 0, to = 2, ease = "in-quad" }\n'
        "camera.position = { from = [0, 0, 2], to = [4, -2, 2] }\n"
        'look.light.color = { from = "#000", to = "#f00" }\n'
        "look.exposure = { keys = [\n  { at = 1, value = 1 },\n  { at = '20f', value = 3 },\n"
        "  { at = 'hit', value = -1, ease = 'hold' },\n] }\n"
    )
    half = film.describe(30).layers[0]
    assert (half.camera.aperture, half.camera.position) == (0.5, (2, -1, 2))
    assert half.lamps[0].color == (0.5, 0, 0)
    exposures = [film.describe(n).layers[0].look.exposure for n in (10, 20, 25, 30, 39, 40, 49)]
    assert exposures == [1, 1, 2, 3, 3, -1, -1]


def test_an_overshooting_easing_stays_in_range():
    film = timeline(f'{SHOT}look.bloom = {{ from = 0, to = 1, ease = "in-out-back" }}')
    blooms = [film.describe(n).layers[0].look.bloom for n in range(150)]
    assert (min(blooms), max(blooms)) == (0, 1)


def test_a_frames_description_ignores_the_shots_place_in_the_list():
    alone = timeline(SHOT).describe(12)
    assert {timeline(f"{SHOT}duration = 2\n{SHOT}").describe(72)} == {alone}


def test_overrides_and_drafts():
    noise_picture()
    film = load_timeline(write_score(SHOT), Overrides.parse("1918x802", "24", draft=True))
    assert (film.size, film.frame_count, film.sources[0].budget.drawn()) == (
        (960, 402),
        120,
        75_000,
    )


def test_the_cap_on_points_is_raised_on_purpose():
    assert timeline(f"{SHOT}points = 600_000").sources[0].budget.drawn() == 600_000
    [mistake] = mistakes(f"{SHOT}points = 600_001")
    assert mistake.startswith("film.toml:3:")
    assert "max_points" in mistake
    raised = timeline(f"film.max_points = 1_000_000\n{SHOT}points = 1_000_000")
    assert raised.sources[0].budget.drawn() == 1_000_000


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (f"{SHOT}duraton = 3", 3, 'unknown key "duraton": did you mean "duration"?'),
        (f"{SHOT}camera = {{ mov = 'orbit' }}", 3, 'did you mean "move"?'),
        (f"{SHOT}camera.fov = {{ form = 1, to = 2 }}", 3, 'did you mean "from"?'),
        (f"{SHOT}look.bloom.keys = [\n{{ at = 0, value = 0, eas = 1 }}]", 4, 'mean "ease"?'),
        (f"[flim]\n{SHOT}", 1, 'did you mean "film"?'),
        (f"{SHOT}camera.move = 'orbti'", 3, 'did you mean "orbit"?'),
        (f"{SHOT}look.exposure = nan", 3, "finite"),
        (f"{SHOT}camera.position = [0, inf, 0]", 3, "finite"),
        (f"{SHOT}look.bloom = 2", 3, "use 0 to 1"),
        (f"{SHOT}look.bloom = {{ from = 0 }}", 3, "`from` and `to`"),
        (f"{SHOT}look.bloom.keys = [{{ at = 1, value = 0 }}, {{ at = 0, value = 1 }}]", 3, "order"),
        (f"{SHOT}fade = 1", 3, 'write transition = "fade"'),
        (f"{SHOT}points = {{ from = 1, to = 9 }}", 3, "cannot be animated"),
        (f"{SHOT}react = true", 3, "use one of"),
        (f"{SHOT}duration = 0", 3, "too short"),
        (f"{SHOT}duration = 3\n{SHOT}at = 2", 6, "before the previous one ends"),
        (f"{SHOT}at = 3\n{SHOT}at = 2", 6, "before the previous"),
        (f"markers.chorus = 1\n{SHOT}at = 'corus'", 4, 'did you mean "chorus"?'),
        (f"{SHOT}depth = 'gone.npy'", 3, "there is no file gone.npy"),
        (f"{SHOT}\n[[shot]]\nduration = 1", 4, '"source" is missing'),
        ('[shot]\nsource = "noise.png"', 1, "double brackets"),
        (f"format = 2\n{SHOT}", 1, "upgrade"),
        (f"{SHOT}duration = 1:30", 3, "not valid TOML"),
    ],
)
def test_a_mistake_names_its_line_and_its_fix(text, line, words):
    [mistake] = mistakes(text)
    assert mistake.startswith(f"film.toml:{line}: ")
    assert words in mistake


def test_mistakes_of_every_kind_come_at_once():
    found = mistakes(
        f"[film]\nsize = 'huge'\n[look]\nblom = 1\n{SHOT}points = 700_000\ncamera.fov = 0\n"
        "[[shot]]\nsource = 'gone.png'\nat = 'nowhere'\n"
    )
    assert [mistake.split(":")[1] for mistake in found] == ["2", "4", "7", "8", "10", "11"]


def test_a_wrong_time_hides_no_other_mistake_and_invents_none():
    found = mistakes(f"{SHOT}duration = -1\n{SHOT}at = 1\nmask = 'gone.png'\n{SHOT}{SHOT}at = 3")
    assert [mistake.split(":")[1] for mistake in found] == ["3", "7"]


def test_lines_are_found_past_strings_comments_and_nesting():
    lines = Lines(
        '# [x]\na = """\n[[shot]] # "\n"""\n"b.c" . d = 1979-05-27 07:32:00\n[[shot]]\n'
        "[[shot]] # two\nk = [\n [1, '}'],\n { v = 2 },\n]\n[shot.camera]\nfov = 3"
    )
    assert lines.of(("b.c", "d")) == 5
    assert lines.of(("shot", 0, "absent")) == 6
    assert lines.of(("shot", 1, "k", 1, "v")) == 10
    assert lines.of(("shot", 1, "camera", "fov")) == 13


def test_mutated_scores_load_or_say_why_not():
    Path("samples").symlink_to(SAMPLES)
    chance, outcomes = random.Random(4), set()
    pieces = ["[", "]", "{}", "[]", "=", '"', ".", ",", "\n", "-", "0", "1e99", "true", "[[shot]]"]
    for name in "photo", "moves", "morph", "camera_keys", "titles", "notes", "loop", "lamps":
        words = (
            (ROOT / "scores" / "features" / f"{name}.toml")
            .read_text()
            .replace("../", "")
            .replace("\n", " \n ")
            .split(" ")
        )
        for _ in range(150):
            mutated = words.copy()
            mutated[chance.randrange(len(words))] = chance.choice([*pieces, *words])
            try:
                film = load_timeline(write_score(" ".join(mutated)))
                outcomes.add(type(film.describe(film.frame_count - 1)).__name__)
            except InputError as error:
                outcomes.add(str(error).split(":")[0])
    assert outcomes == {"Frame", "film.toml"}


def test_a_shot_with_no_source_hides_no_other_mistake():
    found = mistakes("[[shot]]\nsorce = 'a.png'\n[[shot]]\nsource = 'gone.png'")
    assert [mistake.split(":")[1] for mistake in found] == ["1", "2", "4"]


@pytest.mark.parametrize(
    ("key", "home"), [("fps", "under [film]"), ("bloom", "under [look]"), ("fov", "camera = {")]
)
def test_a_key_in_the_wrong_table_is_shown_its_own(key, home):
    assert home in mistakes(f"{SHOT}{key} = 1")[0]


def test_a_hold_cuts_on_the_same_frame_as_a_shot():
    keys = "[{ at = 0, value = '#000' }, { at = 'cut', value = '#f00', ease = 'hold' }]"
    film = timeline(
        f"film = {{ fps = 29.97, background.keys = {keys} }}\nmarkers.cut = 20\n{SHOT}at = 'cut'"
    )
    assert film.shots[0].span.frames.start == 599
    assert [film.describe(n).background[0] for n in (598, 599)] == [0, 1]


def test_a_duration_may_run_until_a_marker_which_may_name_a_later_one():
    film = timeline(f"markers = {{ end = 'drop', drop = 6 }}\n{SHOT}at = 4\nduration = 'end'")
    assert film.shots[0].span.frames == range(120, 180)


def test_shots_that_meet_on_one_frame_do_not_overlap():
    film = timeline(f"film.fps = 29.97\n{SHOT}duration = '60f'\n{SHOT}at = 2")
    assert film.shots[0].span.frames.stop == film.shots[1].span.frames.start == 60


def test_keys_that_never_play_get_a_note(caplog):
    keys = "look.bloom.keys = [{ at = 4, value = 0 }, { at = 6, value = 1 }]"
    timeline(f"{SHOT}at = 4\nduration = 6\n{keys}")
    assert not caplog.text
    timeline(f"{SHOT}at = 4\nduration = 2\n{keys}")
    assert "film.toml:5: these keys start after their shot ends" in caplog.text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("transition = { type = 'fade', direction = 'up' }", "direction does nothing in a fade"),
        ("exit = { type = 'cut', duration = 1 }", "duration does nothing in a cut"),
        ("invert_depth = true", "without a depth map"),
        ("[[text]]\ntext = 'a'\nencoding = 'gbk'", "without subtitles"),
        ("[music]\nmidi = 'a.mid'\nbeats_per_bar = 3", "without bpm"),
        ("[music]\nmidi_offset = 1", "without midi"),
        ("[music]\nmidi = 'a.mid'\noffset = -200", "misses the music"),
        ("[music]\nmidi = 'a.mid'\nreact = 'notes'", "has no notes"),
        (
            "[music]\nmidi = 'a.mid'\nreact = { to = 'bass', drive = 'size', color = '#fff' }",
            "color does",
        ),
        ("[[text]]\ntext = 'a'\nat = 9", "after the film ends"),
    ],
)
def test_what_would_do_nothing_or_surprise_gets_a_note(caplog, text, words):
    write_midi("a.mid")
    timeline(SHOT + text)
    assert words in caplog.text


def test_a_jpeg_may_hold_the_depth_that_is_inverted(caplog):
    noise_picture("portrait.jpg")
    timeline("[[shot]]\nsource = 'portrait.jpg'\ninvert_depth = true")
    assert not caplog.text


@pytest.mark.parametrize(
    ("camera", "aperture"), [("", 0), ("focus = 'far'", 0.25), ("focus = 2, aperture = 0", 0)]
)
def test_a_focus_gives_a_photo_an_aperture(camera, aperture):
    film = timeline(f"{SHOT}look.style = 'photo'\ncamera = {{ {camera} }}")
    assert film.describe(0).layers[0].camera.aperture == aperture


def test_the_samples_need_no_notes(caplog):
    scores = list(ROOT.glob("scores/**/*.toml"))
    assert all(load_timeline(score).frame_count for score in scores)
    assert len(scores) > 20
    assert not caplog.text


@pytest.mark.parametrize("source", ["", "source = 3"])
def test_a_shot_without_a_source_is_not_told_to_remove_a_pictures_keys(source):
    [mistake] = mistakes(f"[[shot]]\n{source}\ndepth = 'noise.png'\nfit = 'cover'")
    assert "remove" not in mistake


def test_a_traced_file_says_how_to_change_what_it_was_traced_with(cli):
    assert cli("trace", noise_picture(), "--points", 100, "-o", "traced.ply")[0] == 0
    [mistake] = mistakes("[[shot]]\nsource = 'traced.ply'\nmask = 'noise.png'")
    assert "a traced file has its mask already: remove this, or trace it again" in mistake


def test_a_file_that_many_shots_name_is_looked_up_once(monkeypatch):
    names, find_file = [], context.find_file
    monkeypatch.setattr(context, "find_file", lambda *at: names.append(at[1]) or find_file(*at))
    assert len(timeline(SHOT * 20).shots) == 20
    assert names.count("noise.png") == 1
