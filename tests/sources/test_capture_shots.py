"""A capture as a shot: how it stands, and its camera."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import standing_scenes
from support.camera_files import POSITION, TO_WORLD, camera_path, path_camera, photograph
from support.capture_writers import named, ply
from support.captures import (
    AHEAD,
    BLOSSOM,
    FILM,
    FULL,
    LIGHT,
    TREE,
    bare,
    blobs,
    lit_box,
    picture_of,
    saved_capture,
    shot_of,
    tree,
)
from support.helpers import (
    COFFEE,
    centre_of,
    drawing_of,
    frames_of,
    mistakes_in,
    psnr,
    real_input,
    timeline_of,
)

import lightstudio
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.sources.capture.subject import find_subject_frame


@pytest.mark.parametrize("size", ["160x90", "90x160"])
@pytest.mark.parametrize("name", [BLOSSOM, *FULL], ids=lambda name: Path(name).name)
def test_a_bare_capture_fills_the_frame_all_the_way_round(name, size):
    path = name if name is BLOSSOM else real_input(f"scenes/{name}")
    left, right, top, bottom = np.transpose(
        [lit_box(f) for f in bare(path, range(0, 360, 60), size)]
    )
    assert min(left.min(), top.min()) > 0.02
    assert max(right.max(), bottom.max()) < 0.99
    assert max(right.max() - left.min(), bottom.max() - top.min()) > 0.72


def test_a_bare_capture_is_one_seamless_turn_in_the_photo_style():
    timeline = lightstudio.load(BLOSSOM, device="cpu")._timeline
    assert (timeline.duration, timeline.loop, timeline.shots[0].style) == (12, True, "photo")
    assert [timeline.describe(n).layers[0].camera.pose.turn for n in (0, 90, 359)] == pytest.approx(
        [0, 90, 359]
    )


@pytest.mark.parametrize("turn", list(standing_scenes.AXIS_TURNS[::5]), ids=range(5))
def test_a_turned_copy_stands_upright_and_unmirrored(turn):
    """Blossom is above grass, and from above, red, green and blue go clockwise."""
    places = [(0.7, 0.3, 0), (-0.35, 0.3, 0.6), (-0.35, 0.3, -0.6)]
    marks = blobs(places * 20, np.tile(np.eye(3), (20, 1)), 0.03)
    capture = replace(tree(), planes=np.hstack([tree().planes, marks.planes]))
    path = saved_capture(standing_scenes.turned(capture, turn))
    frames = np.array(bare(path, range(0, 360, 30)), int)
    red, green, blue = np.moveaxis(frames[0], 2, 0)
    assert centre_of((red > green + 20) & (blue > green))[1] < centre_of(green > red + 20)[1] - 25
    spots = 2 * frames - frames.sum(axis=3, keepdims=True) > 170
    seen = [
        [centre_of(one[..., c]) for c in range(3)] for one in spots if one.any(axis=(0, 1)).all()
    ]
    assert len(seen) > 3
    assert all(np.linalg.det([g - r, b - r]) > 0 for r, g, b in seen)


def test_floaters_scale_and_origin_do_not_change_the_framing():
    capture, chance = tree(), np.random.default_rng(0)
    floaters = blobs(chance.normal(0, 15, (300, 3)), (0, 0, 0), 0.004, logits=0)
    faint = blobs(chance.normal(0, 1.5, (8000, 3)), (0, 0, 0), 0.004, logits=-9)
    moved = Gaussians(np.hstack([capture.planes, floaters.planes, faint.planes]))
    moved.position[:] = moved.position / 500 + [[0.3], [-0.1], [0.2]]
    moved.log_scale[:] -= np.log(500)
    [plain], [among] = bare(saved_capture(capture), up="+y"), bare(saved_capture(moved), up="y")
    assert lit_box(among) == pytest.approx(lit_box(plain), abs=0.025)


def test_an_unsure_guess_says_so_and_up_settles_it(cli):
    path = saved_capture(standing_scenes.ball())
    status, printed = cli(
        "still", path, "-o", "a.png", "--size", "32x32", "--device", "cpu", "--quiet"
    )
    assert status == 0
    assert all(part in printed for part in ("capture.ply", "unclear", "`up`", "--up", "-y"))
    assert cli("still", path, "-o", "a.png", "--size", "32x32", "--quiet", "--up", "-z") == (0, "")


def test_a_sign_is_not_taken_for_the_ground(caplog):
    bare(real_input("scenes/fruit_drops_minimal.ply"))
    assert "unclear which way is up, so -y was taken" in caplog.text


@pytest.mark.parametrize("up", ["'-y'", "[0, -3, 0]", "'0, -1, 0'"])
def test_up_overrides_the_guess(cpu, up):
    red, green, _ = np.moveaxis(
        frames_of(cpu, timeline_of(f"{FILM}{TREE}camera.up = {up}"), [0])[0], 2, 0
    )
    assert centre_of(red > green + 30)[1] > centre_of(green > red + 15)[1] + 15


def test_a_crop_keeps_its_box_and_frames_that(cpu):
    crown = tree().only(tree().position[1] >= 0.5)
    cropped = picture_of(cpu, tree(), "camera.up = '+y'\ncrop.min = [-9, 0.5, -9]")
    assert np.array_equal(cropped, picture_of(cpu, crown, "camera.up = '+y'"))
    with pytest.raises(
        lightstudio.InputError, match=r"capture.ply: the crop box holds none .* from \["
    ):
        picture_of(cpu, tree(), "crop = [[5, 5, 5], [6, 6, 6]]")


def test_the_cap_and_a_draft_cut_no_gaussian(cpu):
    capped = timeline_of(f"{FILM}max_points = 10\n{TREE}")
    assert np.array_equal(
        frames_of(cpu, capped, [3]), frames_of(cpu, timeline_of(FILM + TREE), [3])
    )
    assert np.array_equal(bare(BLOSSOM, size="320x180", draft=True), bare(BLOSSOM))


def test_the_score_can_say_that_a_capture_is_antialiased(cpu):
    speck = blobs([(0, 0, 0)], deviations=0.1)
    stated, silent = replace(speck, antialiased=True), picture_of(cpu, speck)
    assert np.array_equal(
        picture_of(cpu, speck, AHEAD + "antialiased = true"), picture_of(cpu, stated)
    )
    assert picture_of(cpu, stated).sum() / silent.sum() == pytest.approx(0.16 / 0.46, rel=0.06)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("depth = 'film.toml'", "depth is for a picture, not a capture"),
        ("crop = { min = [0, 1, 0], max = [1, 0, 1] }", "empty along y"),
        ("crop = 3", "expected a box"),
        ("camera.up = 'sky'", 'use an axis such as "-y"'),
        ("camera.file = 'none.json'", "there is no file"),
        ("camera.file = 'film.toml'", "film.toml: "),
        ("camera = { file = 'c.json', view = 7 }", "has no view 7: use 0 to 0"),
        ("camera = { file = 'c.json', view = 'b' }", 'has no view "b"'),
        ("camera = { file = 'c.json', position = [0, 0, 1] }", "remove one or the other"),
    ],
)
def test_a_mistake_names_its_line(settings, message):
    Path("c.json").write_text(json.dumps([photograph()]))
    [found] = mistakes_in(TREE + settings)
    assert found.startswith("film.toml:3: ")
    assert message in found


@pytest.mark.parametrize("setting", ["crop.min = [0, 0, 0]", "camera.file = 'film.toml'"])
def test_a_picture_refuses_a_captures_keys(setting):
    assert "is for a capture" in mistakes_in(f"[[shot]]\n{COFFEE}\n{setting}")[0]


def near_the_cameras():
    capture = tree()
    turn = Rotation.from_euler("x", 90, degrees=True)
    capture = standing_scenes.turned(capture, turn)
    capture.position[:] += [[1], [4.5], [1]]
    return capture


@pytest.mark.parametrize(
    ("cameras", "view"),
    [
        (camera_path(path_camera(fov=60)), ""),
        ([photograph(img_name="z", position=[0, 0, 0]), photograph()], "camera.view = 0"),
        ([photograph(img_name="z", position=[0, 0, 0]), photograph()], "camera.view = 'a.jpg'"),
    ],
)
def test_an_imported_camera_sees_what_its_numbers_say(cpu, cameras, view):
    Path("c.json").write_text(json.dumps(cameras))
    target = (POSITION - TO_WORLD[:3, 2]).tolist()
    by_hand = f"camera = {{ position = [1, 2, 3], target = {target}, up = '+z', fov = 60 }}"
    expected = picture_of(cpu, near_the_cameras(), by_hand)
    assert expected.std() > 20
    assert (
        psnr(
            picture_of(cpu, near_the_cameras(), f"camera.file = 'c.json'\n{view}") + 0.01, expected
        )
        > 60
    )


def test_a_nerfstudio_path_plays_view_for_frame(caplog):
    matrices = [TO_WORLD + np.outer([0.1 * n * n, 0, 0, 0], [0, 0, 0, 1]) for n in range(8)]
    cameras = camera_path(*(path_camera(m, fov=40 + n) for n, m in enumerate(matrices)), seconds=2)
    Path("c.json").write_text(json.dumps(cameras))
    timeline = lightstudio.load(BLOSSOM, cameras="c.json", fps=4, device="cpu")._timeline
    seen = [timeline.describe(n).layers[0].camera for n in range(timeline.frame_count)]
    assert np.array([c.position for c in seen]) == pytest.approx(np.array(matrices)[:, :3, 3])
    assert [camera.fov for camera in seen] == list(range(40, 48))
    assert not caplog.text
    assert timeline_of(f"{TREE}camera.file = 'c.json'").duration == 2
    assert not caplog.text
    timeline_of(f"{TREE}camera.file = 'c.json'\n{TREE}at = 3")
    assert "made for 2 s" in caplog.text


def test_inrias_cameras_make_a_smooth_flight_through_each():
    places = [[0, 0, 0], [1, 0, 0], [1, 3, 0]]
    Path("c.json").write_text(
        json.dumps([photograph(img_name=f"{n}", position=p) for n, p in enumerate(places)])
    )
    timeline = timeline_of(f"{TREE}camera.file = 'c.json'")
    path = np.array([timeline.describe(n).layers[0].camera.position for n in range(150)])
    assert all(np.linalg.norm(path - place, axis=1).min() < 0.04 for place in places)
    assert np.ptp(np.linalg.norm(np.diff(path, axis=0), axis=1)) < 0.002


def cameras_of(text):
    timeline = timeline_of(f"film.fps = 10\n{text}")
    return [timeline.describe(n).layers[-1].camera for n in range(timeline.frame_count)]


def angles_of(text):
    return np.array([camera.angle + camera.pose.turn for camera in cameras_of(text)])


@pytest.mark.parametrize(
    ("settings", "widest"),
    [
        ("duration = 4", 351),
        ("duration = 4\ncamera.amount = 0.1", 6),
        ("duration = 30\ncamera.amount = -1.3", 1076.4),
        ("duration = 12\ncamera.amount = { from = 1, to = 2 }", 360),
    ],
)
def test_an_orbit_in_a_loop_has_no_seam_and_no_jump(settings, widest):
    angles = angles_of(f"film.loop = true\n{TREE}{settings}")
    assert np.ptp(angles) == pytest.approx(widest, rel=0.01)
    steps = (np.diff(angles, append=angles[0]) + 180) % 360 - 180
    assert np.abs(np.diff(steps, append=steps[0])).max() < 2


def test_a_turn_carries_on_into_the_same_capture_unless_it_has_an_angle():
    assert angles_of(f"{TREE}{TREE}{LIGHT}transition = 'fade'") == pytest.approx(3 * np.arange(100))
    assert angles_of(f"{TREE}{TREE}camera.angle = 10")[50] == 10


@pytest.mark.parametrize("rise", [0, 0.05])
def test_a_looped_path_keeps_facing_what_it_circles(rise):
    matrices = np.tile(np.eye(4), (40, 1, 1))
    matrices[:, :3, :3] = Rotation.from_euler(
        "y", 9 * np.arange(40)[:, None], degrees=True
    ).as_matrix()
    matrices[:, :3, 3] = 3 * matrices[:, :3, 2] + np.outer(rise * np.arange(40), (0, 1, 0))
    Path("c.json").write_text(json.dumps(camera_path(*map(path_camera, matrices))))
    cameras = cameras_of(f"film.loop = true\n{TREE}duration = 6\ncamera.file = 'c.json'")
    aims = np.array([np.add(one.position, 3 * np.array(one.facing)) for one in cameras])
    assert np.abs(aims[:, ::2]).max() < 1e-9
    assert cameras[-1].position == pytest.approx(cameras[0].position, abs=0.35)


def test_the_focus_is_on_what_the_camera_sees_and_a_zoom_on_the_middle(cpu):
    def view(capture, settings):
        frame = timeline_of(shot_of(saved_capture(capture), settings)).describe(0)
        model = frame.layers[0].source.load(cpu)
        return drawing_of(frame, model).draws[0].project

    places = np.random.default_rng(0).normal(0, 0.3, (2000, 3))
    places[1000:] += 9, 0, 6
    past = "camera = {{ position = [0, 0, -4], target = [0, 0, 50], up = '-y', aperture = 1{} }}"
    near, plain, far = (
        view(blobs(places), past.format(s)).focus
        for s in (", focus = 'near'", "", ", focus = 'far'")
    )
    assert (near, plain, far) == pytest.approx((3.6, 3.95, 4.35), abs=0.15)
    zoomed, middle = (
        view(tree(), "scale = 4").project.camera,
        find_subject_frame(tree(), (0, 1, 0)).centre,
    )
    assert np.linalg.norm(np.cross(np.subtract(middle, zoomed.position), zoomed.forward)) < 0.01


def test_a_crop_keeps_the_up_of_the_whole(cpu, caplog):
    crop = "crop = [[-0.3, 0.3, -0.3], [0.3, 0.6, 0.3]]\n"
    upside_down = replace(tree(), up_hint=standing_scenes.COLMAP_HABIT)
    assert np.array_equal(
        picture_of(cpu, upside_down, crop), picture_of(cpu, upside_down, crop + "camera.up = 'y'")
    )
    assert not caplog.text


def test_coordinates_too_large_to_type_are_refused(cli):
    Path("far.ply").write_bytes(ply({"vertex": named("xyz", 1e200 * np.eye(3), np.float64)}))
    assert all("scale it down" in cli(command, "far.ply")[1] for command in ("info", "render"))
