"""Frames of 10 and 16 bits, and linear ones with their depth."""

import numpy as np
import pytest
from support.artwork import CRIMSON, save_svg
from support.helpers import BIKE
from support.layers import FEW, SOURCES, film_of, tone_curve
from support.oracle import to_levels, to_linear

from lightstudio.native import abi
from lightstudio.native.abi import Packing
from lightstudio.render.camera import place_camera
from lightstudio.render.gaussians.view import View, view_of
from lightstudio.render.renderer import Renderer

pytestmark = pytest.mark.usefixtures("kept_traces")
LAYERS = (
    f"{SOURCES['words']}\nshadow = 0.6\nlook.exposure = 2",
    f"{SOURCES['logo']}\nscale = 0.5\nposition = 'top'\nopacity = 0.7",
)
TITLE = "[[text]]\ntext = 'A title'\nsize = 0.2\nshadow = 0.8\nopacity = 0.9\nfade = 0\n"
BLUE = "background = '#203050'"


def linear_of(device, frame):
    return Renderer(device).render(frame, [Packing.LINEAR])[Packing.LINEAR].astype(float)


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("effect", ["", "[[effect]]\nuse = 'streak'"])
@pytest.mark.parametrize("shot", SOURCES)
def test_every_depth_shows_the_same_picture(device, shot, effect, transparent):
    frame = film_of(SOURCES[shot], *LAYERS, film=BLUE, more=TITLE + effect).describe(9)
    packed = Renderer(device, transparent).render(frame, list(Packing))
    planes = np.moveaxis(packed[Packing.LINEAR].astype(float), 0, 2)
    light, deep = planes[..., 4:7], packed[Packing.RGB16] / 257
    alpha = planes[..., abi.LINEAR_SURFACE_ALPHA, None]
    surface = (planes[..., :3] - light) / np.maximum(alpha, 1e-9)
    surface = np.where(alpha == 1, surface, to_linear(to_levels(surface) * alpha))
    assert light.max() > 2
    assert np.abs(to_levels(surface + tone_curve(light) * (1 - surface)) - deep).max() < 0.4
    assert np.abs(packed[Packing.RGB] - np.rint(deep)).max() <= 1
    straight = packed[Packing.RGBA16] / 257
    assert np.abs(straight[..., :3] * straight[..., 3:] / 255 - deep).max() < 0.01
    covered = alpha[..., 0] + (1 - alpha[..., 0]) * tone_curve(light).max(2)
    assert np.abs(planes[..., abi.LINEAR_ALPHA] - covered).max() < 0.002
    assert np.abs(packed[Packing.RGBA][..., 3] - np.rint(straight[..., 3])).max() <= 1
    assert (straight[..., 3].min() < 200) == transparent


def test_sixteen_bits_are_the_nearest_to_the_srgb_curve(device):
    light = to_linear(np.arange(65536) / 257).astype(np.float32)
    planes = np.zeros((abi.COMPOSITE_PLANES, 65536), np.float32)
    planes[:3] = light
    composite = abi.Composite(planes=device.upload(planes), rect=abi.Rect(width=256, height=256))
    deep = device.empty(65536, np.uint64)
    device.run("develop", abi.DevelopArgs(composite=composite, deep=deep, stride=256))
    words = device.download(deep).view(np.uint16).reshape(-1, 4)
    assert np.array_equal(words.T, [np.arange(65536)] * 3 + [[65535] * 65536])


def test_ten_bit_yuv_is_bt709_in_limited_range(device):
    frame = film_of(SOURCES["photo"], *LAYERS).describe(9)
    packed = Renderer(device).render(frame, [Packing.RGB16, Packing.YUV420P10])
    rgb, words = packed[Packing.RGB16] / 65535, packed[Packing.YUV420P10]
    luma = rgb @ [0.2126, 0.7152, 0.0722]
    assert np.abs(words[:108] - (64 + 876 * luma)).max() < 0.501
    for plane, channel, span in zip(
        words[108:].reshape(2, 54, 96), (2, 0), (1.8556, 1.5748), strict=True
    ):
        chroma = ((rgb[..., channel] - luma) / span).reshape(54, 2, 96, 2).mean((1, 3))
        assert np.abs(plane - (512 + 896 * chroma)).max() < 0.501


def test_a_logos_colour_is_exact_in_sixteen_bits(device):
    save_svg()
    frame = film_of("source = 'logo.svg'\nfit = 'contain'", film=BLUE, size="200x100").describe(0)
    deep = Renderer(device).render(frame, [Packing.RGB16])[Packing.RGB16]
    assert deep[20, 50].tolist() == [257 * level for level in CRIMSON]
    assert deep[0, 0].tolist() == [257 * level for level in (32, 48, 80)]


def test_grain_keeps_the_bits_below_the_eighth(device):
    def frames(more):
        frame = film_of(SOURCES["light"], more=more).describe(3)
        packed = Renderer(device).render(frame, [Packing.RGB, Packing.RGB16])
        return packed[Packing.RGB].astype(int), packed[Packing.RGB16].astype(int)

    (plain, plain_deep), (grainy, deep) = frames(""), frames("[[effect]]\nuse = 'grain'")
    middling = (grainy > 1) & (grainy < 254)
    assert (grainy != plain).mean() > 0.1
    assert np.array_equal((deep - plain_deep)[middling], 257 * (grainy - plain)[middling])
    assert np.abs(deep / 257 - grainy).max() < 1


@pytest.mark.parametrize("style", ["light", "photo", "ink"])
def test_a_pictures_depth_is_its_points_distance_along_the_axis(device, style):
    shot = f"{BIKE}\npoints = 60000\nlook.style = '{style}'\ncamera.move = 'orbit'"
    frame = film_of(shot, size="480x270").describe(6)
    (layer,) = frame.layers
    subject, depth = layer.source.load(device).subject, linear_of(device, frame)[abi.LINEAR_DEPTH]
    view = View.of(place_camera(layer.camera, subject, frame.size))
    x, y, z = view.to_camera_space(subject.sample.position.T)
    column, row = (
        np.floor(at / z * view.focal + c).astype(int)
        for at, c in zip((x, y), view.centre, strict=True)
    )
    seen = (column >= 0) & (column < 480) & (row >= 0) & (row < 270)
    errors = np.abs(depth[row[seen], column[seen]] / z[seen] - 1)
    assert np.ptp(z) > 1
    assert np.median(errors) < 0.003
    assert np.quantile(errors, 0.8) < 0.03


def test_a_captures_depth_is_in_its_own_units_in_either_style(device):
    shot = (
        f"{SOURCES['capture']}\ncamera = {{ position = [0, 2, 20], target = [0, 2, 0], fov = 12 }}"
    )
    frames = [film_of(f"{shot}\n{more}").describe(0) for more in ("", "look.style = 'light'")]
    photo, light = (linear_of(device, frame)[abi.LINEAR_DEPTH] for frame in frames)
    model = frames[0].layers[0].source.load(device)
    view = view_of(frames[0].layers[0].camera, model.subject, frames[0].size)
    z = view.to_camera_space(model.subject.sample.position.T)[2] * model.subject.subject_frame.unit
    both = (photo > 0) & (light > 0)
    assert photo[0, 0] == 0 < both.sum() - 500
    assert z.min() - 0.2 < photo[photo > 0].min() < photo.max() < z.max() + 0.2 < 25
    assert np.median(np.abs(photo - light)[both]) < 0.03 * 20


def test_depth_is_that_of_the_layer_in_front(device):
    save_svg()
    logo = "source = 'logo.svg'\nfit = 'contain'\ncamera = { position = [0, 0, 7], fov = 16.26 }"
    bare, layered = (
        linear_of(device, film_of(f"{BIKE}\n{FEW}", *layers, size="200x100").describe(0))[-1]
        for layers in ([], [logo])
    )
    assert layered[20, 50] == 7
    assert 1.5 < layered[50, 95] == bare[50, 95] < 4


def test_a_faint_shadow_or_logo_keeps_a_photos_highlights(device):
    photo = f"{SOURCES['photo']}\nfit = 'cover'\nlook.exposure = 2"
    faint = f"{SOURCES['logo']}\nshadow = 0.02\nopacity = 0.02"
    bare, marked = (
        linear_of(device, film_of(photo, *more).describe(0))[0] for more in ([], [faint])
    )
    assert bare[45:65, 60:130].max() > 3
    assert marked[bare > 1] == pytest.approx(bare[bare > 1], rel=0.1)
