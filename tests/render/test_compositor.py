"""Any number of layers: their order, their blending, their bounds and their bytes."""

import ctypes
import hashlib
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import ndimage
from support.artwork import save_svg
from support.helpers import COFFEE, save_picture
from support.layers import FEW, LOGO, SOURCES, composited, film_of

from lightstudio.native.abi import Packing
from lightstudio.native.device import CpuDevice
from lightstudio.render.compositor import disjoint
from lightstudio.render.planning import plan_frame
from lightstudio.render.renderer import Renderer
from lightstudio.render.resources import ResourceCache
from lightstudio.render.viewport import Rect

pytestmark = pytest.mark.usefixtures("kept_traces")
BADGE = (
    '<circle cx="96" cy="54" r="50" fill="#ce1e5b"/>'
    '<rect x="10.3" y="40.5" width="170" height="30" fill="#2ad" opacity="0.6"/>'
)
CALM = "look.dust = 0\nlook.stars = 0"
STEADY = "look.twinkle = 0\nlook.light.strength = 0"
FLYING = "transition = { type = 'gather', duration = 1 }\nexit = 'disperse'"
EMPTY = "text = 'a'\nlook.visible = 0\npoints = 100"


def eight_layers(more=""):
    save_svg(BADGE, 'width="192" height="108"', "badge.svg")
    badge = "source = 'badge.svg'\nfit = 'contain'"
    return [
        f"{SOURCES['photo']}\norder = -2\nopacity = 0.8",
        f"{SOURCES['words']}\n{CALM}\norder = -1\nposition = 'top'\nsize = 0.2",
        f"{badge}\nscale = 0.5\nposition = 'top-left'\norder = 3\nopacity = 0.7",
        f"{SOURCES['capture']}\nscale = 0.7\nposition = 'right'\ncamera.aperture = 0\n{more}",
        f"{SOURCES['ink']}\n{CALM}\nscale = 0.5\nposition = 'bottom-left'\nopacity = 0.9\n{more}",
        f"{SOURCES['photo']}\nscale = 0.3\nposition = [0.4, 0.6]\norder = 2\n{more}",
        f"{SOURCES['words']}\n{CALM}\ncolor = '#40c0ff'\norder = 2\nopacity = 0.6\n{more}",
        f"{badge}\nscale = 0.5\nposition = 'bottom-right'\norder = 9\n{more}",
    ]


@pytest.mark.parametrize("background", ["#000000", "#405070"])
@pytest.mark.parametrize("shot", ["light", "capture"])
def test_eight_mixed_layers_match_the_oracle(device, shot, background):
    shot = f"{SOURCES[shot]}\ncamera.aperture = 0"
    frame = film_of(shot, *eight_layers(), film=f"background = '{background}'").describe(7)
    expected = composited(device, frame)
    renderer = Renderer(device)
    packed = renderer.render(frame, [Packing.RGB, Packing.RGB16])
    assert np.abs(packed[Packing.RGB16] / 257 - expected).max() < 0.5
    assert np.abs(packed[Packing.RGB] - np.rint(expected)).max() <= 1
    # No layer hides another wholly.
    for index in range(6):
        over = list(frame.over)
        without = replace(frame, over=(*over[:index], *over[index + 1 :]))
        assert np.abs(renderer.rgb(without) - expected).max() > 20


PAIRS = [(one, None) for one in SOURCES] + list(combinations(["light", "photo", "capture"], 2))


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize(("first", "second"), [*PAIRS, ("ink", "ink"), ("logo", "logo")])
def test_the_fused_stages_give_the_compositors_bytes(device, first, second, transparent):
    more = f"[[shot]]\n{SOURCES[second]}\ntransition = 'fade'" if second else ""
    timeline = film_of(SOURCES[first], film="background = '#607080'", size="97x55", more=more)
    frame, renderer = timeline.describe(25 if second else 3), Renderer(device, transparent)
    general = renderer.render(frame, [Packing.RGBA, Packing.RGBA16])[Packing.RGBA]
    assert np.array_equal(renderer.render(frame, [Packing.RGBA])[Packing.RGBA], general)
    assert general.std() > 5


@pytest.mark.parametrize("size", ["320x180", "321x181"])
@pytest.mark.parametrize("shot", ["light", "photo", "capture"])
def test_patching_small_layers_gives_the_bytes_of_the_whole_frame(device, shot, size):
    layers = [
        f"{SOURCES['logo']}\nscale = 0.2\nposition = 'bottom-right'\nshadow = 0.5",
        f"{SOURCES['words']}\nsize = 0.04\nposition = 'top-left'\norder = -1\n{FLYING}",
    ]
    frame, renderer = film_of(SOURCES[shot], *layers, size=size).describe(8), Renderer(device)
    plan = plan_frame(frame, ResourceCache(device))
    behind, over = plan.behind, plan.over
    assert sum(one.viewport.rect.area for one in behind + over) < 0.5 * 320 * 180
    packings = [Packing.RGB, Packing.YUV420][: 2 - frame.size[0] % 2]
    whole = renderer.render(frame, [*packings, Packing.RGB16])
    for packing in packings:
        assert np.array_equal(renderer.render(frame, [packing])[packing], whole[packing])


@pytest.mark.parametrize("effect", ["", "[[effect]]\nuse = 'fringe'\n[[effect]]\nuse = 'grain'"])
@pytest.mark.parametrize("order", [-1, 1])
@pytest.mark.parametrize("layer", SOURCES)
def test_outside_its_time_a_layer_changes_no_byte(device, layer, order, effect):
    timed = f"{SOURCES[layer]}\nat = 0.5\nduration = 0.4\nshadow = 0.5\norder = {order}"
    options = {"film": "shutter = 180\nbackground = '#506070'", "size": "96x54", "more": effect}
    films = film_of(SOURCES["capture"], **options), film_of(SOURCES["capture"], timed, **options)
    bare, layered = (
        [
            packed[Packing.RGB]
            for packed in Renderer(device).stream(one, range(3, 11), [Packing.RGB])
        ]
        for one in films
    )
    changed = [not np.array_equal(*pair) for pair in zip(bare, layered, strict=True)]
    assert changed == [5 <= number < 9 for number in range(3, 11)]


@pytest.mark.parametrize("source", ["light", "photo", "ink", "capture", "logo"])
def test_a_layer_of_full_size_is_drawn_as_a_shot_is(device, source):
    options = {"film": "background = '#707880'"}
    shot = Renderer(device).rgb(film_of(f"{SOURCES[source]}\n{CALM}", **options).describe(9))
    layer = Renderer(device).rgb(
        film_of(EMPTY, f"{SOURCES[source]}\n{CALM}", **options).describe(9)
    )
    assert np.abs(shot.astype(int) - layer).max() <= 1


@pytest.mark.parametrize("number", [3, 6, 10, 13, 16])
@pytest.mark.parametrize("source", ["light", "words", "ink", "photo"])
def test_a_small_layers_bounds_lose_next_to_none_of_it(cpu, source, number):
    small = f"{SOURCES[source]}\n{CALM}\nscale = 0.15\n{FLYING}"
    background = f"background = '{'#ffffff' if source == 'ink' else '#000000'}'"
    frame = film_of(EMPTY, small, film=background, size="480x270").describe(number)
    (planned,) = plan_frame(frame, ResourceCache(cpu)).over
    assert planned.viewport.rect.area < 0.55 * 480 * 270
    bounded = Renderer(cpu).render(frame, [Packing.RGB16])[Packing.RGB16] / 257
    expected = composited(cpu, frame)
    ink = np.abs(expected - expected[0, 0]).sum()
    assert np.abs(bounded - expected).sum() <= 0.02 * ink


def test_a_layer_that_slides_off_the_frame_neither_jumps_nor_fails(cpu):
    sliding = "position = { from = [0.5, 0.5], to = [2.2, 0.5], ease = 'linear' }"
    timeline = film_of(EMPTY, f"{SOURCES['words']}\n{CALM}\nsize = 0.1\n{STEADY}\n{sliding}")
    renderer = Renderer(cpu)
    planes = (renderer.render(timeline.describe(n), [Packing.LINEAR]) for n in range(20))
    light = [one[Packing.LINEAR][:3].sum(dtype=float) for one in planes]
    assert light[1:5] == pytest.approx(light[:4], rel=0.02)
    assert light[-1] == 0 < light[0]


def test_a_shadow_is_a_blur_of_the_silhouette_in_srgb(device):
    save_svg('<rect width="40" height="40" fill="#f00"/>', 'width="40" height="40"')
    layer = "source = 'logo.svg'\nshadow = 0.6\nreverse = false"
    frame = film_of(EMPTY, layer, film="background = '#909090'", size="640x360").describe(0)
    green = Renderer(device).rgb(frame)[..., 1].astype(float)
    inside = green == 0
    blurs = [
        ndimage.gaussian_filter(inside.astype(float), 360 * deviation, mode="constant")
        for deviation in np.geomspace(0.05, 0.25, 21)[1::2]
    ]
    expected = 144 * (1 - 0.6 * (1 - 2 ** (-12 * np.mean(blurs, 0))))
    assert inside.sum() == 180 * 180
    assert np.abs(green - expected)[~inside].max() < 0.05 * 144


def test_a_shadow_makes_words_of_light_readable_on_a_bright_picture(cpu):
    save_picture("snow.png", np.random.default_rng(0).integers(225, 256, (54, 96, 3), np.uint8))
    snow, words = f"source = 'snow.png'\n{FEW}\nlook.style = 'photo'", "text = 'Snow'"
    letters = Renderer(cpu).rgb(film_of(EMPTY, words, size="480x270").describe(9))[..., 1] > 170
    around = ndimage.binary_dilation(letters, iterations=10)
    around &= ~ndimage.binary_dilation(letters, iterations=5)

    def contrast(shadow):
        frame = film_of(snow, f"{words}\nshadow = {shadow}", size="480x270").describe(9)
        green = Renderer(cpu).rgb(frame)[..., 1]
        return green[letters].mean() - green[around].mean()

    assert contrast(0) < 20 < 70 < contrast(0.6) < contrast(1)


def hashes_of(device, timeline, numbers, transparent=False):
    renderer, packings = Renderer(device, transparent), list(Packing)
    if timeline.size[0] % 2:
        packings = [packing for packing in packings if "YUV" not in packing.name]
    return [
        {packing: hashlib.sha256(values).hexdigest() for packing, values in packed.items()}
        for chosen in (packings, [Packing.RGBA])
        for packed in (renderer.render(timeline.describe(number), chosen) for number in numbers)
    ]


TITLED = "[[text]]\ntext = 'Title'\nshadow = 1\n[[effect]]\nuse = 'streak'\nat = 1\n"


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("size", ["192x108", "131x77"])
def test_layers_have_the_same_bytes_everywhere(device, size, transparent):
    layers = eight_layers(f"shadow = 0.5\n{FLYING}")
    layers.append(f"{SOURCES['logo']}\nscale = 0.6\ncamera.move = 'orbit'\n{FLYING}")
    layers.append(f"{SOURCES['logo']}\nscale = 0.4\nlook.style = 'photo'\n{FLYING}")
    timeline = film_of(SOURCES["light"], *layers, film="shutter = 90", size=size, more=TITLED)
    expected = hashes_of(CpuDevice(3, "portable"), timeline, [16, 4, 10], transparent)
    assert hashes_of(device, timeline, [16, 4, 10], transparent) == expected


@pytest.mark.parametrize("kind", ["morph", "fade", "sweep"])
@pytest.mark.parametrize("other", ["ink", "logo", "photo", "capture"])
def test_a_logos_transitions_have_the_same_bytes_everywhere_and_no_jump(device, other, kind):
    more = f"[[shot]]\n{SOURCES[other]}\nduration = 9\n"
    more += f"transition = {{ type = '{kind}', duration = 6 }}"
    behind = f"{SOURCES['photo']}\norder = -1\nscale = 0.5\ncamera.move = 'still'"
    timeline = film_of(SOURCES["logo"], behind, film="background = '#eeeeee'", more=more)
    assert hashes_of(device, timeline, [45]) == hashes_of(CpuDevice(1, "portable"), timeline, [45])
    renderer = Renderer(device)
    frames = [renderer.rgb(timeline.describe(n)).astype(int) for n in (19, 20, 21)]
    assert np.array_equal(frames[0], frames[1])
    assert np.abs(frames[2] - frames[1]).mean() < 0.1


@pytest.mark.parametrize(
    "extreme",
    [
        "scale = 100\nshadow = 1",
        "scale = 0.01\nshadow = 1\nposition = 'bottom-right'",
        "position = [10, -10]",
        "scale = 0.1\nposition = [1.1, 1.1]\nlook.point_size = 500",
        "camera = { position = [9, 0, 0], aperture = 10 }",
        "camera = { position = [0, 0, 0.01], fov = 160, roll = 30 }",
        "camera.position = [0.2, 0, -2]",
        "camera = { position = [0, 0, 1e9], fov = 1 }\nlook.exposure = 20",
    ],
)
@pytest.mark.parametrize("source", ["logo", "ink", "capture"])
def test_extreme_layers_give_the_same_bytes(device, source, extreme):
    timeline = film_of(EMPTY, f"{SOURCES[source]}\n{extreme}\n{FLYING}", size="65x17")
    expected = hashes_of(CpuDevice(1, "portable"), timeline, [7, 10])
    assert hashes_of(device, timeline, [7, 10]) == expected


def test_many_layers_stay_loaded_and_share_their_memory(cpu, monkeypatch):
    layers = [f"text = '{n}'\npoints = 500\nposition = [{n / 9}, 0.5]" for n in range(10)]
    timeline, renderer = film_of(f"{COFFEE}\n{FEW}", *layers, LOGO), Renderer(cpu)
    first = renderer.rgb(timeline.describe(0))
    monkeypatch.setattr(ResourceCache, "_load", lambda *_: 1 / 0)
    assert not np.array_equal(renderer.rgb(timeline.describe(1)), first)
    assert np.array_equal(renderer.rgb(timeline.describe(0)), first)


@pytest.mark.parametrize("seed", range(20))
def test_disjoint_rectangles_hold_each_of_those_given(seed):
    random = np.random.default_rng(seed)
    corners = random.integers(0, 100, (8, 2))
    given = [Rect(*at, *(at + random.integers(1, 25, 2))) for at in corners]
    found = disjoint(given)
    assert not any(a.meets(b) for a, b in combinations(found, 2))
    assert all(any(whole.union(rect) == whole for whole in found) for rect in given)


@pytest.mark.parametrize("background", ["#000000", "#ffffff"])
@pytest.mark.parametrize("shot", ["words", "logo"])
def test_a_passing_photo_changes_no_default_of_what_outlasts_it(cpu, shot, background):
    options = {"film": f"background = '{background}'", "more": "[[text]]\ntext = 'Title'"}
    passing = f"{COFFEE}\n{FEW}\norder = -1\nat = 0.7\nduration = 0.6"
    bare, layered = (film_of(SOURCES[shot], *layers, **options) for layers in ([], [passing]))
    assert bare.describe(5) == layered.describe(5)


def test_replaying_a_trail_loads_each_layer_once(cpu, monkeypatch):
    layers = [f"text = '{n}'\npoints = 500\nduration = 1" for n in range(5)]
    timeline, loads = film_of(EMPTY, *layers, more="[[effect]]\nuse = 'trail'"), []
    load = ResourceCache._load
    monkeypatch.setattr(ResourceCache, "_load", lambda *args: loads.append(1) or load(*args))
    Renderer(cpu).rgb(timeline.describe(10))
    assert len(loads) == 6


@pytest.mark.parametrize("look", ["look.bloom = 0", "look.style = 'photo'"])
def test_the_spray_of_large_words_is_not_cut(cpu, look):
    frame = film_of(EMPTY, f"text = 'I'\nsize = 0.6\n{CALM}\n{look}", size="480x270").describe(3)
    assert np.abs(Renderer(cpu).rgb(frame) - composited(cpu, frame)).max() < 12


def test_a_shadow_ignores_the_padding_of_an_odd_row(cpu, monkeypatch):
    frame = film_of(
        EMPTY,
        f"{SOURCES['capture']}\nscale = 3\nshadow = 1",
        film="background = '#888'",
        size="65x40",
    ).describe(0)
    expected, run = Renderer(cpu).rgb(frame), cpu.run

    def with_other_padding(stage, args):
        if stage == "silhouette":
            level = args.pyramid.level[0]
            alpha = ctypes.cast(args.layer._light, ctypes.POINTER(ctypes.c_float))
            for row in range(level.height):
                alpha[3 * args.pyramid.cells + level.origin + row * level.stride + 65] = 0.5
        run(stage, args)

    monkeypatch.setattr(cpu, "run", with_other_padding)
    assert np.array_equal(Renderer(cpu).rgb(frame), expected)
