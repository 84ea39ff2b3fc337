"""The forward pass: right against references and analytic answers, and the same everywhere."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support import capture_oracle
from support.captures import AHEAD, REAL, TREE, blobs, jumble, picture_of, saved_capture, shot_of
from support.helpers import drawing_of, psnr, real_input, timeline_of

from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.native import abi
from lightstudio.native.device import VECTORS, CpuDevice
from lightstudio.render.canvas import Canvas
from lightstudio.render.drawing import plan_drawing
from lightstudio.render.gaussians.buffers import DeviceGaussians
from lightstudio.render.gaussians.subject_frame import IDENTITY_FRAME
from lightstudio.render.gaussians.view import looking
from lightstudio.render.renderer import Renderer
from lightstudio.render.resources import ResourceCache

EYE, SIZE = (0, 0, -8), (96, 64)


def crowding_of(gaussians, camera=AHEAD):
    frame = timeline_of(shot_of(saved_capture(gaussians, "oracle.ply"), camera)).describe(0)
    model = frame.layers[0].source.load(CpuDevice(1))
    return 1 / drawing_of(frame, model).draws[0].project.per_crowding


def oracle_of(gaussians, **options):
    crowding = crowding_of(gaussians)
    return capture_oracle.render(gaussians, EYE, np.eye(3), 32, SIZE, crowding=crowding, **options)


def levels(rgba):
    return 255 * rgba[..., :3].clip(0, 1)


def gsplat_case(name):
    data = real_input(f"scenes/reference/{name}_case.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    tensors = {
        key: np.frombuffer(data[start:][slice(*entry["data_offsets"])], "<f4").reshape(
            entry["shape"]
        )
        for key, entry in json.loads(data[8:start]).items()
        if key != "__metadata__"
    }
    count = len(tensors["means"])
    parts = [
        tensors[key].reshape(count, -1)
        for key in ("means", "scales", "quats", "opacities", "coeffs")
    ]
    return Gaussians(np.hstack(parts).T.copy()), tensors["out_img"]


@pytest.mark.parametrize("name", ["tiny", "basic"])
def test_gsplats_own_renders_are_matched_within_a_level(device, name):
    gaussians, expected = gsplat_case(name)
    fov = 2 * np.degrees(np.arctan(41 / 61.5))
    camera = AHEAD.replace("[0, 0,", "[0.123, 0.456,").replace("90", f"{fov}")
    assert levels(expected).max() > 50
    assert (
        np.abs(picture_of(device, gaussians, camera, "size = [123, 82]") - levels(expected)).max()
        <= 1
    )
    rgba = picture_of(device, gaussians, camera, "size = [123, 82]", transparent=True)
    least_alpha = np.maximum(255 * expected[..., 3], levels(expected).max(axis=2))
    assert np.abs(rgba[..., 3] - least_alpha).max() <= 1


@pytest.mark.parametrize("name", ["tiny", "basic"])
def test_the_oracle_is_gsplats(name):
    gaussians, expected = gsplat_case(name)
    found, _ = capture_oracle.render(gaussians, (0.123, 0.456, -8), np.eye(3), 61.5, (123, 82))
    assert np.abs(found - expected).max() < 1e-5


@pytest.mark.parametrize("antialiased", [False, True])
@pytest.mark.parametrize("degree", range(4))
def test_a_jumble_agrees_with_the_oracle(device, degree, antialiased):
    gaussians = replace(jumble(250, degree, seed=degree), antialiased=antialiased)
    found, expected = picture_of(device, gaussians), levels(oracle_of(gaussians)[0])
    assert expected.std() > 20
    # Rounding and dither make up to 1 level. Where an alpha is just 1/255, it may go either way.
    assert np.abs(found - expected).max() < 2
    assert np.mean(np.abs(found - expected) > 1.05) < 1e-3
    assert psnr(found, expected) > 55


def test_a_turned_camera_sees_harmonics_in_the_captures_own_frame(device):
    gaussians, position = jumble(200, 3), np.array([9.0, -5, 4])
    forward = -position / np.linalg.norm(position)
    right = np.cross(forward, (0, 0, 1)) / np.linalg.norm(forward[:2])
    axes = np.array([right, np.cross(forward, right), forward])
    camera = "camera = { position = [9, -5, 4], target = [0, 0, 0], up = '+z', fov = 90 }"
    crowding = crowding_of(gaussians, camera)
    expected, _ = capture_oracle.render(gaussians, position, axes, 32, SIZE, crowding=crowding)
    assert psnr(picture_of(device, gaussians, camera), levels(expected)) > 55


@pytest.mark.parametrize("look", ["", "look.drift = 0.001"])
@pytest.mark.parametrize(
    ("depth", "deviation", "shows"), [(0.3, 0.5, False), (0.3, 0.006, True), (6, 10, True)]
)
def test_only_what_is_both_near_and_large_fades_out(device, look, depth, deviation, shows):
    subject = np.random.default_rng(0).uniform(-3, 3, (1000, 3))
    gaussians = blobs([*subject, (0, 0, depth - 8)], (0, 0, 1), 0.2)
    gaussians.planes[:, -1:] = blobs([(0, 0, depth - 8)], (1, 0, 0), deviation).planes
    gaussians.position[2, :-1] = np.maximum(gaussians.position[2, :-1], -1)
    assert (picture_of(device, gaussians, AHEAD + look)[32, 48, 0] > 100) == shows


def test_a_lens_blurs_by_depth_and_keeps_the_light(device):
    gaussians, radius = jumble(200, 1), 0.1 * 64
    expected, _ = oracle_of(gaussians, blur=lambda depth: (radius * (1 - 5 / depth)) ** 2 / 4)
    found = picture_of(device, gaussians, AHEAD.replace("}", ", aperture = 1, focus = 5 }"))
    assert psnr(found, levels(expected)) > 55 > 30 > psnr(found, levels(oracle_of(gaussians)[0]))


def test_a_round_gaussian_has_the_analytic_profile(device):
    y, x = np.mgrid[:64, :96] + 0.5
    variance = (1.5 * 32 / 8) ** 2 + 0.3
    alpha = 0.5 * np.exp(-((x - 48) ** 2 + (y - 32) ** 2) / (2 * variance))
    expected = 255 * np.where(alpha >= 1 / 255, alpha, 0)[..., None] * (1, 0.5, 0)
    found = picture_of(device, blobs([(0, 0, 0)], (1, 0.5, -3), 1.5, logits=0))
    assert np.abs(found - expected).max() <= 1


@pytest.mark.parametrize("count", [2, 5000])
def test_equal_depths_go_by_index(device, count):
    colours = np.tile([0.0, 0, 1], (count, 1))
    colours[0] = 1, 0, 0
    red, _, blue = picture_of(device, blobs(np.zeros((count, 3)), colours, 5))[32, 48]
    assert red >= 253 > 2 >= blue


def test_a_capture_meets_its_background_as_other_viewers_have_it(device):
    gaussians, behind = jumble(12, 0), np.array([0xE8, 0x90, 0x31])
    rgba = oracle_of(gaussians)[0]
    found = picture_of(device, gaussians, film="size = '96x64'\nbackground = '#e89031'")
    assert (
        np.abs(found - (255 * rgba[..., :3] + behind * (1 - rgba[..., 3:])).clip(0, 255)).max() < 2
    )
    empty = rgba[..., 3] == 0
    assert empty.sum() > 500
    assert (found[empty] == behind).all()


def test_transparency_holds_the_captures_own_alpha_and_colour(device):
    found = picture_of(device, blobs([(0, 0, 0)], (0.2, 0.4, 0.1), 30, logits=0), transparent=True)
    assert found[32, 48] == pytest.approx([51, 102, 25.5, 127.5], abs=2)


def layer_of(device, frame, exhaustive=False):
    """Its floats, which show a drift that 8 bits would hide."""
    resources, canvas, layer = ResourceCache(device), Canvas(device, frame.size), frame.layers[-1]
    drawing = plan_drawing(
        layer,
        resources.model(layer.source),
        frame.size,
        resources.transition_paths(layer, frame.size),
    )
    for draw in drawing.draws:
        draw.project.project.exhaustive = draw.blend.exhaustive = exhaustive
    canvas.draw(drawing)
    return canvas.linear().view(np.uint32)


def wild(count=1500):
    """With every kind of value that a reader lets through."""
    made = jumble(count, 2, seed=5)
    made.log_scale[0, :300] += 7
    made.log_scale[1:, :300] -= 5
    made.logit[:300] -= 2
    odd = [-np.inf, -200, -40, 0, 15, 40, 3e38]
    made.log_scale[:, 300:349] = np.array(np.meshgrid(odd, odd, [-1])).reshape(3, -1)
    made.logit[300:349] = -3
    made.logit[350:356] = np.inf, -np.inf, 3e38, -3e38, -5.54, -5.53
    made.rotation[:, 360:363] = 0, 1e-30, 3e38
    made.position[:, 370:375] = 3e38, -3e38, 1e20, 0, 1e-40
    made.position[:, 375:378] = np.transpose([(0, 0, -8), (0, 0, -7.99), (1e4, 0, -7.98)])
    made.logit[375:378] = -4
    made.harmonics[:, :, 380:383] = 3e38, -3e38, 1e-40
    return made


def frame_of(path, size, settings="", number=0, film=""):
    return timeline_of(f"film.size = '{size}'\n{film}\n{shot_of(path, settings)}").describe(number)


@pytest.mark.parametrize("size", ["16x16", "333x187", "17x700", "8192x17"])
def test_culling_changes_no_bit_of_an_extreme_capture(device, size):
    frame = frame_of(saved_capture(wild()), size, AHEAD)
    culled = layer_of(device, frame)
    assert np.isfinite(culled.view(np.float32)).all()
    assert len(np.unique(culled)) > 500
    assert np.array_equal(culled, layer_of(device, frame, exhaustive=True))


@pytest.mark.parametrize("name", REAL)
def test_culling_changes_no_bit_of_a_real_capture(device, name):
    size = "80x45" if isinstance(device, CpuDevice) else "1080p"
    frame = frame_of(real_input(f"scenes/{name}"), size, "look.style = 'photo'")
    culled = layer_of(device, frame)
    assert culled.any()
    assert np.array_equal(culled, layer_of(device, frame, exhaustive=True))


def test_lists_too_long_for_their_buffer_are_shared_by_bins(device):
    """Each of these touches all 2,040 bins, and the last is alone in front."""
    count = 2400
    assert count * 2040 > 8 * count + (1 << 22)
    positions, colours = np.zeros((count, 3)), np.tile([0.0, 0, 1], (count, 1))
    positions[-1], colours[-1] = (3.5, 0, -1), (1, 0, 0)
    deviations = np.where(np.arange(count) < count - 1, 500, 0.5)[:, None]
    found = picture_of(device, blobs(positions, colours, deviations), film="size = '1080p'")
    assert found[540, 960 + 270] == pytest.approx([255, 0, 0], abs=1)
    assert found[[0, 540, 1079], [0, 600, 1919]] == pytest.approx(
        np.tile([0, 0, 255], (3, 1)), abs=1
    )


DEFORMED = (
    "look = { drift = 2, turbulence = 1, visible = 0.8, light.strength = 2, point_size = 1.5 }\n"
    "transition = 'gather'\ncamera.aperture = 0.3"
)
CASES = {
    "extreme": lambda size: frame_of(saved_capture(wild()), size, AHEAD),
    "deformed": lambda size: frame_of(saved_capture(wild()), size, DEFORMED, 50),
    "shutter": lambda size: frame_of(
        saved_capture(jumble(3001, 3)), size, "", 9, "film.shutter = 180"
    ),
    "morph": lambda size: timeline_of(
        f"film.size = '{size}'\n{TREE}{TREE}transition = 'morph'"
    ).describe(180),
}


@pytest.mark.parametrize("case", CASES)
def test_threads_and_vectors_give_the_same_bits(case):
    frame = CASES[case]("111x67")
    first, *others = (
        layer_of(CpuDevice(*how), frame) for how in zip((1, 3, 2), VECTORS, strict=True)
    )
    assert first.any()
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize("size", ["333x187", "17x700", "8192x17", "4k", "4200x4200"])
@pytest.mark.parametrize("case", CASES)
def test_the_gpu_gives_the_cpus_bits(cpu, cuda, case, size):
    frame = CASES[case](size)
    assert np.array_equal(layer_of(cuda, frame), layer_of(cpu, frame))


@pytest.mark.parametrize("style", ["photo", "light"])
@pytest.mark.parametrize("name", REAL)
def test_the_gpu_gives_the_cpus_bytes_of_a_real_capture(cpu, cuda, name, style):
    timeline = timeline_of(
        shot_of(real_input(f"scenes/{name}"), f"duration = 12\nlook.style = '{style}'")
    )
    on_cpu, on_gpu = Renderer(cpu), Renderer(cuda)
    for frame in map(timeline.describe, (0, 130, 250)):
        expected = on_cpu.rgb(frame)
        assert expected.any()
        assert np.array_equal(on_gpu.rgb(frame), expected)


def importance_of(device, gaussians):
    view = looking(EYE, (0, 0, 0), (0, -1, 0), 90, SIZE)
    return DeviceGaussians.upload(device, gaussians, IDENTITY_FRAME).importance([view], SIZE)


def test_a_gaussians_importance_is_what_leaving_it_out_would_change(device):
    gaussians = jumble(40, 1, seed=3)
    plain = partial(capture_oracle.render, position=EYE, axes=np.eye(3), focal=32, size=SIZE)
    whole, weights = plain(gaussians)
    without = (plain(gaussians.only(np.arange(40) != index))[0] for index in range(40))
    expected = [((whole - picture) ** 2).sum() for picture in without]
    pixels, errors = importance_of(device, gaussians)
    assert np.count_nonzero(weights) > 20
    assert pixels == pytest.approx(weights, rel=0.01, abs=0.02)
    assert errors / abi.ERROR_STEPS == pytest.approx(expected, rel=0.01, abs=0.002)


def test_the_gpu_gives_the_cpus_importance(cpu, cuda):
    assert np.array_equal(importance_of(cuda, wild()), importance_of(cpu, wild()))
