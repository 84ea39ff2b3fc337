from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy.spatial import KDTree
from support import oracle
from support.helpers import (
    BIKE,
    COFFEE,
    PLAIN,
    centre_of,
    frames_of,
    mistakes_in,
    model_of,
    step,
    timeline_of,
    white_points,
)

from lightstudio.render.canvas import Canvas
from lightstudio.render.drawing import plan_drawing
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.transitions import match
from lightstudio.render.renderer import Renderer
from lightstudio.render.resources import ResourceCache
from lightstudio.score.transitions import TRANSITIONS

pytestmark = pytest.mark.usefixtures("kept_traces")
KINDS = [name for name in TRANSITIONS if name != "cut"]
FILM = '[film]\nsize = "192x108"\nfps = 24\nbackground = "#0b0d12"\n'
OLD, NEW = f"[[shot]]\n{BIKE}\npoints = 9000\n", f"[[shot]]\n{COFFEE}\npoints = 14000\n"
STILL, PHOTO = "camera.move = 'still'\n", "look.style = 'photo'\n"
PAIRS = {
    "light": (OLD, NEW),
    "held cameras": (OLD + STILL, NEW + STILL),
    "photo": (OLD + PHOTO, NEW + PHOTO),
    "photo to words": (OLD + PHOTO + "camera.move = 'orbit'\n", "[[shot]]\ntext = 'Hi'\n"),
}


def coming(kind, settings="duration = 1"):
    return f"transition = {{ type = '{kind}', {settings} }}\n"


@pytest.mark.parametrize(("fps", "count"), [(24, 180), (29.97, 225)])
def test_transitions_do_not_change_the_length(fps, count):
    shot = f"{OLD}duration = 2.5\n"
    film = timeline_of(f"film.fps = {fps}\n{shot}{shot}{coming('morph')}{shot}{coming('fade')}")
    assert (film.duration, film.frame_count) == (Fraction(15, 2), count)


@pytest.mark.parametrize("fps", [23.976, 29.97, 60])
def test_37_shots_in_90_seconds_are_off_by_less_than_a_frame(fps):
    shots = (f"{OLD}duration = {90 / 37!r}\n{coming(KINDS[n % 5])}" for n in range(37))
    film = timeline_of(f"film.fps = {fps}\n{''.join(shots)}")
    assert abs(film.frame_count - 90 * film.fps) <= 0.5
    for index, shot in enumerate(film.shots):
        assert abs(shot.span.frames.start - Fraction(90 * index, 37) * film.fps) <= 0.5


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("pair", PAIRS)
def test_a_transition_starts_and_ends_as_the_lone_shots_and_gently(device, kind, pair):
    old, new = PAIRS[pair]
    joined = timeline_of(f"{FILM}{old}duration = 2\n{new}duration = 2\n{coming(kind)}")
    assert [len(joined.describe(n).layers) for n in (47, 48, 71, 72)] == [1, 2, 2, 1]
    start, second, middle, last, end = frames_of(device, joined, [48, 49, 60, 71, 72])
    before = frames_of(device, timeline_of(f"{FILM}{old}duration = 3"), [48, 49, 60])
    after = frames_of(device, timeline_of(f"{FILM}{new}duration = 2"), [12, 23, 24])
    assert np.array_equal(start, before[0])
    assert np.array_equal(end, after[2])
    assert step(start, second) <= 2 * step(before[0], before[1])
    assert step(last, end) <= 2 * step(after[1], after[2])
    assert min(step(middle, before[2]), step(middle, after[0])) > 3


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("pair", ["light", "photo"])
def test_the_kernels_themselves_give_the_new_shot_at_progress_1(device, kind, pair):
    old, new = PAIRS[pair]
    film = timeline_of(f"{FILM}{old}duration = 2\n{new}{coming(kind)}")
    frame, transition = film.describe(60), film.shots[1].span.transition
    layers = [
        replace(layer, transition_state=replace(done, partner=layer.transition_state.partner))
        for layer, arriving in zip(frame.layers, (False, True), strict=True)
        for done in [transition.state_at(72, arriving)]
    ]
    ended, alone = (
        Renderer(device).rgb(replace(frame, layers=chosen))
        for chosen in (layers, [replace(layers[1], transition_state=None)])
    )
    assert np.array_equal(ended, alone)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", ["", PHOTO])
def test_an_entrance_and_an_exit_lead_from_and_to_the_background(device, kind, style):
    shot = f"{FILM}{OLD}{style}duration = 3\n"
    film = timeline_of(f"{shot}{coming(kind)}{coming(kind).replace('transition', 'exit')}")
    numbers = [0, 1, 12, 23, 24, 48, 49, 60, 70, 71]
    shown, plain = (
        dict(zip(numbers, frames_of(device, timeline, numbers), strict=True))
        for timeline in (film, timeline_of(shot))
    )
    assert film.frame_count == 72
    for number in 0, 71:
        assert (shown[number] == [0x0B, 0x0D, 0x12]).all()
    for number in 24, 48:
        assert np.array_equal(shown[number], plain[number])
    for a, b in (0, 1), (23, 24), (48, 49), (70, 71):
        assert step(shown[a], shown[b]) <= 2 * step(plain[a], plain[b])
    for number in 12, 60:
        assert min(step(shown[number], plain[number]), step(shown[number], shown[0])) > 2


def test_a_fade_between_photos_mixes_them_in_linear_light_with_no_dip(device):
    old, new = (f"{shot}{PHOTO}{STILL}fit = 'cover'\nduration = 2\n" for shot in (OLD, NEW))
    first, half, last = frames_of(
        device, timeline_of(FILM + old + new + coming("fade")), [48, 60, 72]
    )
    expected = oracle.to_levels((oracle.to_linear(first) + oracle.to_linear(last)) / 2)
    assert np.abs(half - expected)[8:-8, 8:-8].max() < 1.5


resources_on = cache(ResourceCache)


def places_of(device, frame, indices):
    """Where some points of a frame's first layer are, found by drawing each on its own."""
    layer, resources = frame.layers[0], resources_on(device)
    model, transition_paths = (
        resources.model(layer.source),
        resources.transition_paths(layer, frame.size),
    )
    planes, canvas = device.download(model.body.planes), Canvas(device, frame.size)
    planes[6:9], planes[12] = 1, 1
    places = []
    for index in indices:
        planes[11] = 100 * (np.arange(model.body.count) == index)
        lone = replace(model, body=replace(model.body, planes=device.upload(planes)))
        canvas.draw(plan_drawing(layer, lone, frame.size, transition_paths))
        light = canvas.linear()[..., 1]
        places.append(centre_of(light) if light.any() else [np.nan] * 2)
    return np.array(places) / frame.size[1]


@pytest.mark.parametrize("new", [NEW, "[[shot]]\ntext = 'Encore'\n"], ids=["picture", "words"])
def test_neighbours_stay_together_in_a_morph_and_really_move(device, new):
    old = f"[[shot]]\n{BIKE}\npoints = 50_000\nduration = 2\n{PLAIN}\n"
    film = timeline_of(f"{FILM}{old}{new}{coming('morph')}")
    uv = resources_on(device).model(film.sources[0]).body.download().uv
    chosen = np.random.default_rng(1).choice(len(uv), 150, replace=False)
    both = [*chosen, *KDTree(uv).query(uv[chosen], 2)[1][:, 1]]
    start, half = (places_of(device, film.describe(number), both) for number in (48, 60))
    apart, moved = np.hypot(*(half[:150] - half[150:]).T), np.hypot(*(half - start).T)
    assert np.isnan(apart).mean() < 0.25
    # A point that is lost to view counts against the morph.
    assert np.median(np.nan_to_num(apart, nan=1)) < 0.05
    assert np.median(np.nan_to_num(moved, nan=0)) > 0.1


def test_a_morph_curves_unless_its_amount_is_0(device):
    def travel(amount):
        new = f"[[shot]]\ntext = 'o'\n{STILL}{coming('morph', f'duration = 1, amount = {amount}')}"
        film = timeline_of(f"{FILM}{OLD}duration = 2\n{STILL}{PLAIN}\n{new}")
        a, b, c = (places_of(device, film.describe(n), range(0, 9000, 300)) for n in (48, 56, 60))
        return b - a, c - a

    def off_line(offsets, line):
        return np.nanmedian(
            np.abs(np.linalg.det(np.nan_to_num(np.stack([offsets, line], 1)))) / np.hypot(*line.T)
        )

    early, line = travel(0)
    assert off_line(early, line) < 1e-3
    assert off_line(travel(1)[1], line) > 0.03


def matched(device, first, second):
    clouds = [Cloud.upload(device, white_points(places)) for places in (first, second)]
    return [device.download(partners).T for partners in match(*clouds)]


def test_matching_finds_a_shift_and_a_stretch(device):
    random = np.random.default_rng(3)
    first, other = (np.float32(random.uniform(-1, 1, (n, 3)) * [1, 1, 0]) for n in (20_000, 33_333))
    there, back = matched(device, first, other * [2, 0.5, 1] + [0.7, -0.3, 0])
    assert np.median(np.abs(there - (first * [2, 0.5, 1] + [0.7, -0.3, 0]))[:, :2]) < 0.02
    assert np.median(np.abs(back - other)[:, :2]) < 0.02


@pytest.mark.parametrize("counts", [(1, 1), (1, 700), (2, 3), (999, 1000), (4096, 4096)])
def test_matching_shares_partners_evenly_for_any_counts(device, counts):
    random = np.random.default_rng(4)
    clouds = [np.float32(random.normal(size=(count, 3))) for count in counts]
    for own, other, partners in zip(clouds, clouds[::-1], matched(device, *clouds), strict=True):
        distances, which = KDTree(other).query(partners)
        assert not distances.any()
        uses, even = np.bincount(which, minlength=len(other)), len(own) / len(other)
        assert np.floor(even) <= uses.min() <= uses.max() <= np.ceil(even)


@pytest.mark.parametrize(
    ("direction", "axis", "sign"),
    [("'right'", 0, 1), ("'left'", 0, -1), ("'down'", 1, 1), ("90", 1, -1)],
)
def test_a_sweep_reveals_along_its_direction(device, direction, axis, sign):
    transition = coming("sweep", f"duration = 2, direction = {direction}")
    half, whole = frames_of(
        device, timeline_of(f"film.size = '192x108'\n{NEW}{transition}"), [27, 60]
    )
    shift = centre_of(half[..., 0] ** 2) - centre_of(whole[..., 0] ** 2)
    assert sign * shift[axis] < -10


@pytest.mark.parametrize(("direction", "first"), [("back", 0), ("forward", 1)])
def test_a_sweep_reveals_through_depth(device, direction, first):
    random = np.random.default_rng(5)
    places = random.uniform(-0.2, 0.2, (2000, 3)) * [1, 1, 0]
    places += np.repeat([[-0.6, 0, 0.5], [0.6, 0, -0.5]], 1000, axis=0)
    transition = coming("sweep", f"duration = 2, direction = '{direction}'")
    frame = timeline_of(f"{FILM}{OLD}{PLAIN}\nfit = 'contain'\n{transition}").describe(24)
    resources = ResourceCache(device)
    model = model_of(device, white_points(random.permutation(places)))
    resources.model = lambda source: model
    canvas = Canvas(device, frame.size)
    canvas.draw(
        plan_drawing(
            frame.layers[0],
            model,
            frame.size,
            resources.transition_paths(frame.layers[0], frame.size),
        )
    )
    halves = [half.sum() for half in np.hsplit(canvas.linear(), 2)]
    assert halves[first] > 20 * halves[1 - first]


def test_a_dispersal_blows_along_its_direction(device):
    for direction, sign in ("right", 1), ("left", -1):
        going = f"exit = {{ type = 'disperse', duration = 2, direction = '{direction}' }}"
        film = timeline_of(f"{FILM}{OLD}{STILL}{PLAIN}\nduration = 2\n{going}")
        rest, flown = (places_of(device, film.describe(n), range(0, 9000, 150)) for n in (0, 24))
        assert sign * np.nanmedian(flown - rest, axis=0)[0] > 0.05


def test_the_old_shot_plays_on_through_the_transition():
    old = f"{OLD}duration = 2\nlook.exposure = {{ from = 0, to = 3 }}\n"
    film = timeline_of(f"film.fps = 29.97\n{old}{NEW}{coming('fade')}")
    assert film.describe(75).layers[0].look.exposure == pytest.approx(75 * 1001 / 30000)
    assert film.sources_in(range(70, 80)) == film.sources


def test_after_a_gap_or_an_exit_a_transition_is_an_entrance():
    for old in "duration = 1\n", "duration = 2\nexit = 'fade'\n":
        film = timeline_of(f"{FILM}{OLD}{old}{NEW}at = 2\n{coming('morph')}")
        [layer] = film.describe(60).layers
        assert (film.shots[1].span.transition.name, layer.source) == ("gather", film.sources[1])


def test_a_default_transition_fits_a_short_shot():
    film = timeline_of(f"{FILM}{OLD}{NEW}duration = 1\ntransition = 'morph'\nexit = 'fade'")
    assert [len(film.describe(n).layers) for n in (120, 131, 132, 143)] == [2, 2, 1, 1]


def test_a_flights_light_does_not_depend_on_the_number_of_points(device):
    def light(points):
        film = timeline_of(f"{FILM}[[shot]]\n{BIKE}\npoints = {points}\n{coming('gather')}")
        return oracle.to_linear(frames_of(device, film, [14])).mean()

    assert light(50_000) == pytest.approx(light(200_000), rel=0.05)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("transition = 'morf'", 'did you mean "morph"?'),
        ("transition = { duration = 1 }", '"type" is missing'),
        ("transition = { type = 'fade', duration = 6 }", "longer than the 0:05.00 that its shot"),
        ("exit = { type = 'fade', duration = 6 }", "longer than the 0:05.00 that its shot lasts"),
        (
            "transition = { type = 'fade', duration = 4.5 }\nexit.type = 'fade'\nexit.duration = 1",
            "before its exit",
        ),
        ("transition = { type = 'sweep', direction = 'lft' }", 'did you mean "left"?'),
        ("transition = { type = 'sweep', duraton = 1 }", 'did you mean "duration"?'),
        ("transition = 3", "unknown transition 3"),
    ],
)
def test_mistakes(text, words):
    [mistake] = mistakes_in(f"{OLD}{text}")
    assert mistake.startswith("film.toml:5: ")
    assert words in mistake


@pytest.mark.parametrize("kind", KINDS)
def test_half_a_second_is_gentle_too_with_held_cameras(cpu, kind):
    old, new = PAIRS["held cameras"]
    film = timeline_of(f"{FILM}{old}duration = 2\n{new}{coming(kind, 'duration = 0.5')}")
    frames = frames_of(cpu, film, [47, 48, 49, 59, 60, 61])
    assert step(frames[1], frames[2]) <= 2 * step(frames[0], frames[1])
    assert step(frames[3], frames[4]) <= 2 * step(frames[4], frames[5])


def test_a_default_exit_takes_what_a_long_transition_leaves():
    span = (
        timeline_of(f"{FILM}{OLD}{coming('morph', 'duration = 4')}exit = 'disperse'").shots[0].span
    )
    assert (span.transition.frames, span.exit.frames) == (range(96), range(96, 119))


def test_a_morph_between_photos_tears_no_holes(device):
    old, new = (f"[[shot]]\n{source}\npoints = 60_000\n{PHOTO}" for source in (BIKE, COFFEE))
    film = timeline_of(f"{FILM.replace('0b0d12', '00ff00')}{old}{new}{coming('morph')}")
    inner = frames_of(device, film, range(124, 144, 4))[:, 30:80, 50:140]
    # A stray pinhole is part of the grain.
    assert (inner[..., 1] - inner[..., 0] > 60).mean() < 0.003
