"""[[layer]] in a score: its time, its order and its defaults."""

import pytest
from support.helpers import COFFEE, mistakes_in
from support.layers import LOGO, film_of

from lightstudio.score.shapes import TableOf
from lightstudio.sources import whole_score

WORDS = "text = 'a'"
PHOTO = f"{COFFEE}\nlook.style = 'photo'\nfit = 'cover'"


def texts(layers):
    return "".join(layer.source.lettering.text for layer in layers)


def test_a_layer_takes_every_key_of_a_shot():
    shot, layer = (TableOf(whole_score()).shape_of(name).entry.table for name in ("shot", "layer"))
    assert layer.model_fields.keys() - shot.model_fields.keys() == {"order", "opacity", "shadow"}
    assert shot.model_fields.keys() < layer.model_fields.keys()


@pytest.mark.parametrize(
    ("keys", "frames"),
    [
        ("", range(20)),
        ("at = 0.5", range(5, 20)),
        ("duration = '3f'", range(3)),
        ("at = 'drop'\nduration = 99", range(12, 20)),
        ("at = 0.2\nduration = 'drop'", range(2, 12)),
    ],
)
def test_it_has_its_own_time_and_never_lengthens_the_film(keys, frames):
    timeline = film_of(COFFEE, f"{WORDS}\n{keys}", more="[markers]\ndrop = 1.2")
    assert timeline.frame_count == 20
    assert [n for n in range(20) if timeline.describe(n).over] == list(frames)


def test_one_that_starts_after_the_film_is_noted(caplog):
    assert film_of(COFFEE, f"{WORDS}\nat = 2").layers == ()
    assert "film.toml:8: this layer starts after the film ends" in caplog.text


def test_its_exit_ends_with_the_film_and_its_keys_count_from_its_start():
    keys = "opacity = { keys = [{ at = 0, value = 0 }, { at = 0.5, value = 1 }] }"
    timeline = film_of(COFFEE, f"{WORDS}\nat = 1\nduration = 5\nexit = 'fade'\n{keys}")
    first, middle, last = (timeline.describe(n).over[0] for n in (10, 15, 19))
    assert (first.blend.opacity, middle.blend.opacity, middle.time) == (0, 1, 0.5)
    assert last.transition_state.opacity == 0


def test_order_goes_from_back_to_front_and_later_lies_over_earlier():
    orders = zip("abcdefg", (2, -1, None, 0, -5, 1, -1), strict=True)
    layers = [
        f"text = '{name}'" + f"\norder = {order}" * (order is not None) for name, order in orders
    ]
    frame = film_of(COFFEE, *layers).describe(0)
    assert (texts(frame.behind), texts(frame.over)) == ("ebg", "dcfa")


def test_it_shows_through_a_gap_and_a_transition():
    more = f"[[shot]]\n{COFFEE}\nat = 3\n[[shot]]\n{COFFEE}\ntransition = 'morph'"
    timeline = film_of(COFFEE, WORDS, more=more)
    gap, morph = timeline.describe(25), timeline.describe(85)
    assert (len(gap.layers), len(gap.over), len(morph.layers), len(morph.over)) == (0, 1, 2, 1)
    assert morph.over[0].transition_state is None


def test_in_a_loop_one_that_lasts_throughout_loops_too():
    timeline = film_of(COFFEE, WORDS, f"{WORDS}\nat = 1", film="loop = true")
    assert [layer.period for layer in timeline.describe(15).over] == [2, 0]


def test_a_picture_behind_the_shots_fills_the_frame_in_its_own_colours():
    behind, over = film_of(WORDS, f"{COFFEE}\norder = -1", COFFEE).layers
    assert (behind.style, behind.rig.fit, over.style, over.rig.fit) == (
        "photo",
        "cover",
        "light",
        "subject",
    )


def test_it_follows_the_films_look_and_gets_points_for_its_area():
    timeline = film_of(
        COFFEE, f"{COFFEE}\nscale = 0.5", LOGO, more="[look]\nbloom = 0.7\nstyle = 'light'"
    )
    picture, logo = timeline.describe(0).over
    assert (picture.look.bloom, picture.source.budget.points, logo.look.settle) == (0.7, 75_000, 1)


def test_its_source_is_among_the_films_and_loads_before_it_is_needed():
    timeline = film_of(COFFEE, f"{LOGO}\nat = 1")
    shot, logo = timeline.sources
    assert logo.path in timeline.files
    assert timeline.arrivals_in(range(20)) == {0: [shot], 10: [shot, logo]}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("[[layer]]\nopacity = 0.5", 3, '"source" is missing'),
        ("[[layer]]\nsource = 'gone.svg'", 4, "gone.svg"),
        (f"[[layer]]\n{WORDS}\nopacity = 50", 5, "use 0 to 1"),
        (f"[[layer]]\n{WORDS}\norder = 1.5", 5, "a whole number"),
        (f"[[layer]]\n{WORDS}\nat = 1\nduration = 0", 6, "before it gets a frame"),
        (
            f"[[layer]]\n{WORDS}\nduration = 1\nexit = {{ type = 'fade', duration = 2 }}",
            6,
            "that its layer lasts",
        ),
        (f"[layer]\n{WORDS}", 3, "in double brackets"),
        (f"[[layer]]\n{WORDS}\nstart = 1", 5, "write at"),
        (f"[[layer]]\n{WORDS}\nrotation = 10", 5, "write camera.roll"),
        ("[film]\nbackground = 'transparent'", 4, "use --transparent"),
        ("order = -1", 3, "it belongs under [[layer]]"),
    ],
)
def test_a_mistake_has_its_line(text, line, words):
    (message,) = mistakes_in(f"[[shot]]\n{WORDS}\n{text}")
    assert message.startswith(f"film.toml:{line}: ")
    assert words in message


@pytest.mark.parametrize("keys", ["transition = 'gather'", "exit = 'disperse'"])
def test_in_a_loop_it_does_not_cut_in_or_out_at_the_seam(keys):
    span = film_of(COFFEE, f"{WORDS}\n{keys}", film="loop = true").layers[0].span
    assert span.transition
    assert span.exit
    within = f"{WORDS}\nat = 1\nduration = 0.5\n{keys}"
    span = film_of(COFFEE, within, film="loop = true").layers[0].span
    assert not (span.transition and span.exit)


def test_each_has_a_flow_of_its_own_that_no_other_layer_changes():
    top, low = (f"{WORDS}\ntransition = 'gather'\nposition = '{at}'" for at in ("top", "bottom"))

    def seeds(*layers):
        over = film_of(COFFEE, *layers).describe(3).over
        return [layer.transition_state.flight.seed for layer in over]

    assert seeds(top, low) == seeds(top) + seeds(low)
    assert seeds(top) != seeds(low)
    assert seeds(top) == seeds(top.replace("'top'", "[0.5, 0.0]"))


@pytest.mark.parametrize(
    ("background", "shot", "keys", "style"),
    [
        ("#000000", WORDS, LOGO, "light"),
        ("#ffffff", WORDS, LOGO, "ink"),
        ("#1f5fbf", WORDS, LOGO, "photo"),
        ("#000000", PHOTO, LOGO, "photo"),
        ("#000000", PHOTO, f"{WORDS}\ncolor = '#ffffff'", "light"),
        ("#000000", PHOTO, f"{WORDS}\ncolor = '#102040'", "ink"),
        ("#1f5fbf", WORDS, f"{WORDS}\ncolor = '#000000'", "ink"),
        ("#1f5fbf", WORDS, f"{WORDS}\ncolor = '#ffffff'", "light"),
        ("#ffd000", WORDS, f"{WORDS}\ncolor = '#ffffff'", "photo"),
        ("#ffd000", WORDS, f"{WORDS}\ncolor = '#ffffff'\nlook.style = 'ink'", "ink"),
    ],
)
def test_its_default_style_can_show_its_colour(background, shot, keys, style):
    frame = film_of(shot, keys, film=f"background = '{background}'").describe(0)
    assert frame.over[0].look.style == style
