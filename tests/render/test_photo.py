"""A picture in the photo style, which is warped through its depth layers."""

import json

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from support import oracle
from support.helpers import (
    BIKE,
    COFFEE,
    PHOTO,
    SAMPLES,
    picture_of,
    pixels_of,
    psnr,
    real_input,
    save_picture,
    timeline_of,
)

from lightstudio.native.device import CpuDevice
from lightstudio.render.points.survey import EYE, FARTHEST, NEAREST
from lightstudio.render.renderer import Renderer
from lightstudio.score.moves import MOVES

pytestmark = pytest.mark.usefixtures("kept_traces")
SPAN = (1 / NEAREST - 1 / FARTHEST) / EYE
RED, GREEN, BLUE = (200, 30, 30), (30, 200, 30), (30, 30, 200)
REAL = {
    "moon": ("depth/moon/photo.jpg", "depth/moon/depth.npy"),
    "pug": ("pictures/pug.heic", None),
    "room": ("depth/arkit/photo.jpg", "depth/arkit/depth.png"),
    "android": ("depth/phone/android_gdepth.jpg", None),
    "hut": ("depth/phone/hut-image.jpg", "depth/phone/hut-depth.jpg"),
    "mango": ("depth/phone/mango-image.jpg", "depth/phone/mango-depth.jpg"),
}


def film(size, source, shot="", more=""):
    return timeline_of(
        f"[film]\nsize = '{size}'\n{more}\n[[shot]]\n{source}\nlook.style = 'photo'\n{shot}\n"
    )


def frame_of(device, size, source, shot="", more="", number=0):
    return Renderer(device).rgb(film(size, source, shot, more).describe(number)).astype(int)


def moved(height, near, far):
    """A camera that moves the nearest and the farthest surfaces that many pixels to the left."""
    focal = EYE * height / 2
    right = (near - far) / focal / SPAN
    shift = (focal * right / (FARTHEST * EYE) - far) / height
    view = f"position = [{right}, 0, {EYE}], target = [{right}, 0, 0], fov = 42"
    return f"camera = {{ {view}, shift = [{shift}, 0] }}"


def cards(*parts):
    """A blue wall of 240 by 160, and before it cards: left, right, colour and nearness."""
    rgb, depth = np.full((160, 240, 3), BLUE, np.uint8), np.zeros((160, 240), np.float32)
    for left, right, colour, nearness in parts:
        rgb[40:120, left:right], depth[40:120, left:right] = colour, nearness
    save_picture("cards.png", rgb)
    np.save("cards.npy", depth)
    return "source = 'cards.png'\ndepth = 'cards.npy'\ninvert_depth = false\npoints = 20_000"


@pytest.mark.parametrize("points", [1000, 600_000])
def test_head_on_it_is_the_picture_whatever_the_points(device, points):
    frame = frame_of(device, "741x500", f"{BIKE}\npoints = {points}", "camera.move = 'still'")
    assert np.array_equal(frame, pixels_of(PHOTO)[..., :3])


def test_a_4k_picture_keeps_every_pixel_at_4k(device):
    noise = np.random.default_rng(1).integers(0, 256, (2160, 3840, 3), np.uint8)
    Image.fromarray(noise).save("noise.bmp")
    frame = frame_of(device, "4k", "source = 'noise.bmp'\npoints = 1000", "camera.move = 'still'")
    assert np.abs(frame - noise).max() <= 1


@pytest.mark.parametrize("size", [(1482, 1000), (296, 200), (519, 350)])
def test_at_another_size_it_is_resampled_well(device, size):
    frame = frame_of(device, "{}x{}".format(*size), BIKE, "camera.move = 'still'\npoints = 1000")
    expected = Image.open(PHOTO).convert("RGB").resize(size, Image.Resampling.BICUBIC)
    assert psnr(frame[2:-2, 2:-2], np.asarray(expected)[2:-2, 2:-2]) > 33


def test_a_slanted_plane_matches_its_homography(device):
    noise = np.random.default_rng(2).random((200, 300, 3))
    smooth = ndimage.gaussian_filter(noise, (2, 2, 0))
    rgb = np.rint(128 + 600 * (smooth - 0.5)).clip(0, 255).astype(np.uint8)
    save_picture("plane.png", rgb)
    y, x = np.mgrid[:200, :300].astype(float)
    np.save("plane.npy", x + 0.5 * y + 1)
    source = "source = 'plane.png'\ndepth = 'plane.npy'\ninvert_depth = false\npoints = 1000"
    frame = frame_of(device, "300x200", source, moved(200, 20, -10))
    # A pixel at s shows at x = s + 10 - 30 nearness, and nearness is linear in s and y.
    rate = 30 / (299 + 0.5 * 199)
    seen = (x - 10 + rate * 0.5 * y) / (1 - rate)
    expected = [ndimage.map_coordinates(rgb[..., c].astype(float), [y, seen]) for c in range(3)]
    assert psnr(frame[10:-10, 30:-40], np.dstack(expected)[10:-10, 30:-40]) > 38


@pytest.mark.parametrize("shift", [-24, 24])
def test_a_card_hides_the_wall_and_uncovers_more_wall(device, shift):
    frame = frame_of(device, "240x160", cards((90, 150, RED, 1)), moved(160, shift, 0))
    card = np.zeros((160, 240), bool)
    card[40:120, 90 - shift : 150 - shift] = True
    inside, outside = (ndimage.binary_erosion(part, iterations=3) for part in (card, ~card))
    assert np.abs(frame[inside] - RED).max() <= 1
    assert np.abs(frame - BLUE)[:, 30:-30][outside[:, 30:-30]].max() <= 15  # the filter rings


def test_what_lies_between_goes_on_behind_the_nearest(device):
    source = cards((60, 120, GREEN, 0.5), (120, 180, RED, 1))
    row = frame_of(device, "240x160", source, moved(160, -24, 0))[80]
    # The green card moves 12 pixels, and the red one 24.
    for columns, colour in (np.s_[40:68], BLUE), (np.s_[76:140], GREEN), (np.s_[148:200], RED):
        assert np.abs(row[columns] - colour).max() <= 15


def test_a_depth_edge_that_is_a_little_off_moves_onto_the_pictures(cpu):
    source = cards((90, 150, RED, 1))
    np.save("cards.npy", np.roll(np.load("cards.npy"), 1, axis=1))
    row = frame_of(cpu, "240x160", source, moved(160, -24, 0))[80]
    assert np.abs(row[60:111] - BLUE).max() <= 35  # a ghost would be 170


@pytest.mark.parametrize(("relief", "pixels"), [(0, 0), (0.5, 12), (2, 48)])
def test_relief_scales_the_parallax(cpu, relief, pixels):
    source = cards((90, 150, RED, 1))
    rgb = pixels_of("cards.png").copy()
    rgb[10:25, 90:150] = GREEN
    save_picture("cards.png", rgb)
    frame = frame_of(cpu, "240x160", f"{source}\nrelief = {relief}", moved(160, 24, 0))
    on_wall, on_card = (np.argmax(frame[y, :, c] > 115) for y, c in ((17, 1), (80, 0)))
    assert on_wall - on_card == pytest.approx(pixels, abs=1)


def test_the_motorcycle_from_the_right_camera_is_the_right_photo(cpu):
    right = pixels_of(real_input("depth/motorcycle/right_view.png"))[..., :3]
    frame = frame_of(cpu, "741x500", BIKE, moved(500, 59.909, 7.191))
    assert psnr(frame[8:-8, 8:-70], right[8:-8, 8:-70]) >= 23


@pytest.mark.parametrize("name", ["motorcycle", *REAL])
def test_no_move_shows_the_background_inside_the_picture(cpu, name):
    source = BIKE
    if name in REAL:
        photo, depth = (file and json.dumps(str(real_input(file))) for file in REAL[name])
        source = f"source = {photo}\n" + f"depth = {depth}\n" * bool(depth)
        source += "invert_depth = true" * (name in ("hut", "mango"))
    renderer = Renderer(cpu, transparent=True)
    for fit in "contain", "cover":
        for move in MOVES:
            timeline = film(
                "256x192", source, f"points = 2000\nfit = '{fit}'\ncamera.move = '{move}'"
            )
            for number in 0, 40, 149:
                rgba = picture_of(renderer, timeline.describe(number))
                rows, columns = np.nonzero(rgba[..., 3])
                inside = rgba[rows.min() + 1 : rows.max(), columns.min() + 1 : columns.max(), 3]
                assert inside.min() == 255, (fit, move, number)
                assert inside.size > (0.3 if fit == "contain" else 0.98) * 256 * 192


def test_the_default_move_has_parallax(cpu):
    timeline, renderer = film("240x160", cards((90, 150, RED, 1))), Renderer(cpu)
    rgb = pixels_of("cards.png").copy()
    rgb[10:25, 90:150] = GREEN
    save_picture("cards.png", rgb)

    def offset(number):
        frame = renderer.rgb(timeline.describe(number))
        return np.argmax(frame[17, :, 1] > 115) - np.argmax(frame[80, :, 0] > 115)

    assert abs(offset(149) - offset(0)) > 10


@pytest.mark.parametrize("more", ["", "camera.roll = 20", "fit = 'cover'"])
def test_the_default_move_only_magnifies_what_is_as_near_as_the_subject(cpu, more):
    source = f"{COFFEE}\nrelief = 0\npoints = 1000"
    moved, still = (
        frame_of(cpu, "300x200", source, f"{more}\n{move}")
        for move in ("", "camera.move = 'still'")
    )
    assert psnr(moved + 1e-9, still) > 45


@pytest.mark.parametrize("move", ["orbit", "crane", "circle"])
def test_an_arc_leaves_the_subjects_plane_in_place(cpu, move):
    source = f"{COFFEE}\nrelief = 0\npoints = 1000"
    moved, still = (
        frame_of(cpu, "300x200", source, f"camera.move = '{one}'") for one in (move, "still")
    )
    assert psnr(moved + 1e-9, still) > 45


def test_a_cut_out_keeps_its_alpha(device):
    rgba = np.full((100, 160, 4), (*RED, 0), np.uint8)
    rgba[20:80, 20:140, 3] = np.linspace(1, 255, 120)
    save_picture("cut.png", rgba)
    source = "source = 'cut.png'\nartwork = false\npoints = 1000"
    frame = frame_of(device, "160x100", source, "camera.move = 'still'", "background = '#1e1ec8'")
    alpha = rgba[..., 3:] / 255
    light = oracle.to_linear(np.array(RED)) * alpha + oracle.to_linear(np.array(BLUE)) * (1 - alpha)
    assert np.abs(frame - oracle.to_levels(light)).max() <= 1.5


def test_depth_of_field_blurs_the_wall_as_a_thin_lens_would_and_not_the_card(device):
    source = cards((90, 150, RED, 1))
    rgb = pixels_of("cards.png").copy()
    rgb[:, 30] = 255
    save_picture("cards.png", rgb)
    shot = f"camera = {{ move = 'still', focus = {NEAREST * EYE}, aperture = 1 }}"
    frame = frame_of(device, "240x160", source, shot)
    line = oracle.to_linear(frame[80, :61, 0]) - oracle.to_linear(frame[80, 70, 0])
    deviation = np.sqrt(np.average((np.arange(61) - 30) ** 2, weights=line))
    assert 2 * deviation == pytest.approx(0.1 * 160 * (1 - NEAREST / FARTHEST), rel=0.15)
    assert np.abs(frame[46:114, 96:144] - RED).max() <= 6


@pytest.mark.parametrize("key", ["drift", "turbulence"])
def test_points_take_over_gradually_and_open_no_holes(cpu, key):
    def frame(amount):
        shot = f"points = 150_000\nfit = 'cover'\ncamera.move = 'orbit'\nlook.{key} = {amount}"
        return frame_of(cpu, "320x180", BIKE, shot, "background = '#ff00ff'")

    still, barely, loose = frame(0), frame(0.002), frame(0.3)
    assert np.abs(barely - still).mean() < 0.05 < 1 < np.abs(loose - still).mean()
    assert not (loose[8:-8, 8:-8] == [255, 0, 255]).all(axis=2).any()


def test_half_of_the_points_leave_no_holes(cpu):
    shot = "points = 150_000\nfit = 'cover'\ncamera.move = 'orbit'\nlook.visible = 0.5"
    rgba = picture_of(Renderer(cpu, transparent=True), film("320x180", BIKE, shot).describe(0))
    assert rgba[2:-2, 2:-2, 3].min() > 250


def test_music_brightens_a_photo_and_leaves_it_sharp(cpu):
    music = f"[music]\nmidi = {json.dumps(str(SAMPLES / 'prelude.mid'))}"
    shot = "camera.move = 'still'\npoints = 100_000\nreact = {}"
    quiet, loud = (
        frame_of(cpu, "741x500", BIKE, shot.format(react), music, 32)
        for react in ("[]", "{ to = 'loudness', amount = 3 }")
    )
    assert (loud - quiet).min() >= -1
    assert (loud - quiet).max() > 20
    assert np.corrcoef(np.diff(loud[..., 1]).ravel(), np.diff(quiet[..., 1]).ravel())[0, 1] > 0.95


@pytest.mark.parametrize("kind", ["gather", "disperse", "morph", "sweep", "fade"])
def test_a_transition_between_photos_starts_and_ends_without_a_pop(cpu, kind):
    def frames(transition, numbers):
        second = f"{COFFEE}\nlook.style = 'photo'\npoints = 60_000\ntransition = {transition}"
        first = "points = 60_000\nduration = 1\ncamera.move = 'still'"
        timeline = film("240x136", BIKE, f"{first}\n[[shot]]\n{second}\ncamera.move = 'still'")
        return [renderer.rgb(timeline.describe(number)).astype(int) for number in numbers]

    renderer = Renderer(cpu)
    before, first, middle, last, after = frames(
        f"{{ type = '{kind}', duration = 2 }}", (29, 31, 60, 89, 90)
    )
    assert max(np.abs(first - before).mean(), np.abs(after - last).mean()) < 0.1
    assert min(np.abs(middle - before).mean(), np.abs(middle - after).mean()) > 10


@pytest.mark.parametrize(
    ("shot", "more", "number"),
    [
        ("camera.move = 'orbit'", "", 0),
        ("camera = { move = 'crane', focus = 'far' }\nlook.light.strength = 1", "", 149),
        ("transition = 'gather'\ncamera.move = 'pan'", "shutter = 180", 50),
        ("keep_near = 'auto'\nlook.drift = 0.1", "", 9),
        ("backdrop = 'drop'\ncamera.position = [1.9, 0.4, 1.4]", "", 0),
        ("camera = { position = [0.1, 0, 0.2], target = [0, 0, -9], fov = 150 }", "", 0),
        ("camera = { position = [0, 0, 1e9], fov = 1 }\nlook.visible = 0", "", 0),
    ],
)
def test_every_device_gives_the_same_bytes(device, shot, more, number):
    frame = film("333x187", BIKE, f"points = 20_000\n{shot}", more).describe(number)
    assert np.array_equal(
        Renderer(device).rgb(frame), Renderer(CpuDevice(3, "portable")).rgb(frame)
    )


@pytest.mark.parametrize("size", ["1080p", "4k"])
def test_the_gpu_equals_the_cpu_at_full_size(cpu, cuda, size):
    frame = film(size, BIKE, "camera.move = 'orbit'").describe(3)
    assert np.array_equal(Renderer(cuda).rgb(frame), Renderer(cpu).rgb(frame))
