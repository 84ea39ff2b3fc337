"""The default camera of a place: where it stands, how it moves, and what it takes from photos."""

import json
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import standing_scenes as scenes
from support.captures import FULL, blobs, path_of, saved_capture, shot_of, tree
from support.helpers import (
    drawing_of,
    frames_of,
    on_a_plain_cpu,
    picture_of,
    real_input,
    timeline_of,
)

import lightstudio
from lightstudio.formats.captures.cameras import View
from lightstudio.formats.captures.formats import read_capture
from lightstudio.formats.captures.gaussians import Gaussians, PointCloud, UpHint
from lightstudio.native.device import CpuDevice
from lightstudio.render.gaussians.buffers import DeviceGaussians
from lightstudio.render.gaussians.region import Aim
from lightstudio.render.gaussians.subject_frame import IDENTITY_FRAME
from lightstudio.render.gaussians.view import fit_of, looking
from lightstudio.render.renderer import Renderer
from lightstudio.score.moves import MOVES
from lightstudio.sources.capture.contents import orient
from lightstudio.sources.capture.photos import photos_beside, up_of
from lightstudio.sources.capture.proxy import Proxy
from lightstudio.sources.capture.trial_views import Rater, Views
from lightstudio.train.pruning import views_around

Z = 0, 0, 1


def upright(capture):
    return replace(capture, up_hint=UpHint(Z, stated=True))


def described(frame):
    return frame.centre, frame.back, frame.unit, frame.region


def test_a_trial_view_measures_a_ball_as_geometry_does(device):
    """An opaque Gaussian stands in as an ellipsoid of √2 deviations."""
    proxy = Proxy.of(device, blobs([(0, 0, 0)], deviations=0.5), IDENTITY_FRAME)
    aims = [Aim((0, 0, 4), (0, 0, 0)), Aim((3, 2, 0), (0, 0, 0)), Aim((0, 0, 4), (0, 0, 9))]
    seen = proxy.measure(*Views.of(aims), 0.25, 1, reach=[4.1, 3.5, 9])
    assert seen.depth[:2] == pytest.approx([4, 13**0.5], rel=1e-4)
    assert seen.covered == pytest.approx([np.pi * 2 / 16, np.pi * 2 / 13, 0], rel=0.04)
    assert seen.blocked.tolist() == [seen.covered[0], 0, 0]
    assert seen.shown.any(axis=1).tolist() == [True, True, False]


def test_a_thinned_proxy_covers_as_much_as_the_capture(cpu):
    chance = np.random.default_rng(0)
    fog = blobs(chance.uniform(-1, 1, (120_000, 3)), deviations=1, logits=-1)
    fog.log_scale[:], fog.rotation[:] = chance.normal(-6.5, 0.7, (3, 1)), 1
    fog.log_scale[:] += chance.normal(0, 0.5, len(fog))
    aim = Aim((1, 2, 5), (0, 0, 0))
    view = looking(*aim, (0, 1, 0), 2 * np.degrees(np.arctan(0.15)), (512, 512))
    covered = 1 - DeviceGaussians.upload(cpu, fog, IDENTITY_FRAME).render(view, (512, 512))[3]
    seen = Proxy.of(cpu, fog, IDENTITY_FRAME).measure(*Views.of([aim]), 0.15, 1)
    assert 0.2 < covered.mean() < 0.9
    assert seen.covered[0] == pytest.approx(covered.mean(), abs=0.06)


def test_a_step_through_a_wall_is_closed(cpu):
    rater = Rater(Proxy.of(cpu, scenes.empty_room(), IDENTITY_FRAME), 0.4, 1, None)
    steps = [Aim((0, 0, 1), (2, 0, 1)), Aim((2.5, 0, 1), (3.3, 0, 1)), Aim((4, 0, 1), (2, 0, 1))]
    assert rater.are_open(steps) == [True, False, False]


def is_within_the_room(positions):
    return ((positions > (-2.95, -1.95, 0.05)) & (positions < (2.95, 1.95, 2.55))).all()


@pytest.mark.parametrize(
    ("room", "size"), [(scenes.room, "96x54"), (scenes.room, "54x96"), (scenes.empty_room, "96x54")]
)
def test_a_closed_room_is_filmed_from_inside_with_no_holes(cpu, room, size):
    path = saved_capture(upright(capture := room()))
    positions, _ = path_of(cpu, path, 48, size)
    assert is_within_the_room(positions)
    assert np.ptp(positions, axis=0)[:2].max() > 0.3
    assert np.ptp(positions[:, 2]) < 1e-4
    solid = capture.position[:, capture.logit > 2].T
    assert np.linalg.norm(positions[:, None] - solid, axis=2).min() > 0.05
    timeline, renderer = lightstudio.load(path, size=size)._timeline, Renderer(cpu, True)
    for number in range(0, 360, 30):
        assert np.mean(picture_of(renderer, timeline.describe(number))[..., 3] > 127) >= 0.98


def test_a_room_with_a_hollow_box_is_not_filmed_from_inside_that(cpu):
    box = scenes.Scene(0)
    box.box(20_000, (-0.4, -0.4, 0), (0.4, 0.4, 0.8), size=0.008)
    room = Gaussians(np.hstack([scenes.empty_room().planes, *box.parts]))
    positions, _ = path_of(cpu, saved_capture(upright(room)))
    assert is_within_the_room(positions)
    assert (np.abs(positions - (0, 0, 0.4)).max(axis=1) > 0.5).all()


def test_no_named_move_leaves_a_room_however_large_its_amount(cpu):
    path, model = saved_capture(upright(scenes.room())), None
    for move in MOVES:
        timeline = timeline_of(shot_of(path, f"camera = {{ move = '{move}', amount = 4 }}"))
        model = model or timeline.shots[0].source.load(cpu)
        draws = (drawing_of(timeline.describe(n), model).draws[0] for n in range(0, 150, 7))
        positions = np.array([draw.project.project.camera.position for draw in draws])
        assert is_within_the_room(positions), move
        assert (np.ptp(positions, axis=0).max() > 0.02) == (move not in ("still", "zoom"))


def test_a_room_that_is_only_points_is_filmed_from_inside(cpu):
    cloud = PointCloud(scenes.empty_room().position.astype(float), None, None)
    frame = orient(cpu, cloud, Z)
    assert is_within_the_room(np.array(frame.point_to_capture(fit_of(frame, 1).start())))


@pytest.mark.parametrize("scene", [scenes.ball, scenes.crate, scenes.table])
def test_a_hollow_or_flat_object_is_no_place(cpu, scene):
    assert orient(cpu, scene(), Z).region is None


@pytest.mark.parametrize("name", FULL)
def test_a_real_object_gets_its_full_turn(cpu, name):
    assert orient(cpu, read_capture(real_input(f"scenes/{name}"))).region is None


def ball_on_a_lawn():
    scene = scenes.Scene(0)
    scene.ball(20_000, (0, 0, 1), 1, size=0.015)
    scene.fill(8000, (-5, -5, 0), (5, 5, 0), size=0.08)
    scene.ball(4000, (0, 0, 0), 50, size=2)
    return scene


def test_a_hollow_object_under_a_sky_is_filmed_from_clear_of_a_hedge(cpu):
    scene = ball_on_a_lawn()
    angles, heights = scene.random.uniform(0, [[6.3], [3.5]], (2, 4000))
    scene.add(np.column_stack([4.5 * np.cos(angles), 4.5 * np.sin(angles), heights]), size=0.1)
    positions, forwards = path_of(cpu, saved_capture(upright(scene.capture())))
    assert 1.3 < np.hypot(*positions.T[:2]).min() <= np.hypot(*positions.T[:2]).max() < 4.3
    assert np.linalg.norm(np.cross(Z - positions, forwards), axis=1).max() < 0.7


def test_a_hollow_object_with_only_a_sky_is_filmed_from_outside(cpu):
    scene = scenes.Scene(0)
    scene.ball(20_000, (0, 0, 1), 1)
    scene.ball(8000, (0, 0, 0), 50, size=1)
    positions, forwards = path_of(cpu, saved_capture(upright(scene.capture())))
    assert np.linalg.norm(Z - positions, axis=1) == pytest.approx(4, abs=2)
    assert np.linalg.norm(np.cross(Z - positions, forwards), axis=1).max() < 0.7


def test_a_closed_room_under_a_sky_is_still_filmed_from_inside(cpu):
    sky = scenes.Scene(1)
    sky.ball(4000, (0, 0, 0), 50, size=2)
    room = Gaussians(np.hstack([scenes.empty_room().planes, *sky.parts]))
    assert is_within_the_room(path_of(cpu, saved_capture(upright(room)))[0])


def test_a_gardens_subject_is_its_table(cpu):
    frame = orient(cpu, scenes.garden(), Z)
    assert frame.centre == pytest.approx((0, 0, 0.7), abs=0.4)


def test_a_crop_or_a_floor_keeps_the_camera_outside(cpu):
    path = saved_capture(upright(scenes.room()))
    for key in "crop.max = [9, 9, 2]", "floor = 'shadow'":
        Path("a.toml").write_text(shot_of(path, key))
        assert np.hypot(*path_of(cpu, "a.toml")[0].T[:2]).min() > 4


def test_every_frame_of_the_plush_room_shows_the_toy_in_detail(cpu):
    film = lightstudio.load(real_input("scenes/plush_room.splat"), device="cpu", size="320x180")
    frames = np.array([film.frame(number) for number in range(0, 360, 30)], int)
    details = np.abs(np.diff(frames, axis=2)).mean(axis=(1, 2, 3))
    assert details.min() > 0.45 * details.max()
    red, _, blue = np.moveaxis(frames, 3, 0)
    assert (blue > red + 25)[:, :, 80:240].mean(axis=(1, 2)).min() > 0.05


def test_as_light_the_toy_outshines_its_wall(cpu):
    shot = shot_of(real_input("scenes/plush_room.splat"), "camera.move = 'still'")
    photo, light = (
        frames_of(cpu, timeline_of(f"film.size = '320x180'\n{shot}{look}"), [0])[0].astype(int)
        for look in ("", "look.style = 'light'\npoints = 60000")
    )
    toy, wall = photo[..., 2] > photo[..., 0] + 25, np.s_[:60, :80]
    assert photo[toy].mean() < 1.3 * photo[wall].mean()
    assert light[toy].mean() > 3 * light[wall].mean()


def test_the_choice_is_the_same_on_any_cpu(cpu):
    np.save("planes.npy", (room := scenes.room()).planes)
    program = (
        "import numpy; from lightstudio.native.device import CpuDevice\n"
        "from lightstudio.sources.capture.contents import Gaussians, orient\n"
        "f = orient(CpuDevice(1), Gaussians(numpy.load('planes.npy')), (0, 0, 1))\n"
        "print((f.centre, f.back, f.unit, f.region))"
    )
    assert on_a_plain_cpu(program) == str(described(orient(cpu, room, Z)))


@pytest.mark.parametrize("scene", [scenes.room, scenes.garden, scenes.street])
def test_a_gpu_makes_the_cpus_choice(cpu, cuda, scene):
    assert described(orient(cuda, scene(), Z)) == described(orient(cpu, scene(), Z))


def photos_of(target, radius, degrees, height, turn=None):
    turn, cameras = turn or Rotation.identity(), []
    for index, angle in enumerate(np.radians(degrees)):
        position = np.array([radius * np.cos(angle), radius * np.sin(angle), height])
        forward = (target - position) / np.linalg.norm(target - position)
        right = np.cross(forward, Z) / np.linalg.norm(forward[:2])
        axes = turn.apply([right, np.cross(forward, right), forward])
        pose = {"position": turn.apply(position).tolist(), "rotation": axes.T.tolist()}
        cameras.append({"img_name": f"{index}", "width": 400, "height": 300, "fy": 300} | pose)
    return json.dumps(cameras)


@pytest.mark.parametrize(
    ("capture", "cameras"),
    [
        ("a.ply", "a.cameras.json"),
        ("a.ply", "cameras.json"),
        ("run/point_cloud/iteration_7000/point_cloud.ply", "run/cameras.json"),
    ],
)
def test_photos_give_up_and_the_side_to_film_from(cpu, capture, cameras):
    turn = Rotation.from_rotvec([2, 0.7, -1])
    Path(capture).parent.mkdir(parents=True, exist_ok=True)
    saved_capture(scenes.turned(scenes.garden(), turn), capture)
    Path(cameras).write_text(photos_of((0, 0, 0.8), 3, range(-130, -45, 6), 1.6, turn))
    x, y, z = turn.inv().apply(path_of(cpu, capture)[0]).T
    angles = np.degrees(np.arctan2(y, x))
    assert z == pytest.approx(1.6, abs=0.02)
    assert np.hypot(x, y) == pytest.approx(3, abs=0.6)
    assert -140 < angles.min() < angles.max() - 20 < -60


def test_photos_from_all_round_give_a_full_turn(cpu):
    Path("cameras.json").write_text(photos_of((0, 0, 0.8), 3, range(0, 360, 12), 1.6))
    x, y, _ = path_of(cpu, saved_capture(ball_on_a_lawn().capture()))[0].T
    assert np.ptp(np.unwrap(np.arctan2(y, x))) > np.radians(330)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("[{", "cameras.json: the JSON is damaged"),
        (photos_of((90, 0, 0), 50, range(-9, 9), 1), "do not look at it"),
    ],
    ids=["damaged", "of another capture"],
)
def test_cameras_that_do_not_fit_are_left_out_with_a_note(cpu, caplog, text, note):
    alone = path_of(cpu, path := saved_capture(tree()))
    Path("cameras.json").write_text(text)
    assert np.array_equal(path_of(cpu, path), alone)
    assert note in caplog.text


def test_a_cameras_json_among_unrelated_captures_is_used_by_none(cpu, caplog):
    path = saved_capture(scenes.table(), "splat.ply")
    Path("cameras.json").write_text(photos_of((0, 0, 0.4), 3, range(0, 360, 30), 1.6))
    Path("splat_7000.ply").touch()
    assert len(photos_beside(path)) == 12
    Path("statue.spz").touch()
    assert not photos_beside(path)
    assert "rename them splat.cameras.json" in caplog.text


def test_a_score_that_names_its_cameras_gets_no_note_that_they_are_unused(caplog):
    Path("cameras.json").write_text(photos_of((0, 0, 0.4), 3, range(0, 360, 30), 1.6))
    Path("statue.spz").touch()
    timeline_of(shot_of(saved_capture(scenes.table()), "camera.file = 'cameras.json'"))
    assert not caplog.text


def test_photos_with_one_heading_leave_the_tilt_to_the_ground():
    ahead, above = (0, 0.95, -0.31), (0, 0.31, 0.95)
    photos = [View("", (0, y, 1.6), ahead, above, 50, 1.5) for y in range(-20, 10, 2)]
    assert up_of(scenes.street(), photos).axis == Z


def test_the_ground_under_a_drone_is_no_wall():
    ground = scenes.Scene(0)
    ground.fill(5000, (-30, -30, 0), (30, 30, 0), size=0.2)
    places = [(x, y, 25) for x in range(-24, 25, 8) for y in range(-24, 25, 8)]
    photos = [View("", at, (0, 0, -1), (0, 1, 0), 50, 1.5) for at in places]
    assert up_of(ground.capture(), photos).axis == pytest.approx(Z, abs=0.02)


def test_a_crop_takes_its_up_from_the_photos(cpu, caplog):
    Path("cameras.json").write_text(photos_of((0, 0, 0.4), 3, range(0, 360, 30), 1.6))
    timeline = timeline_of(shot_of(saved_capture(tree()), "crop = {}"))
    assert timeline.shots[0].source.load(cpu).subject.subject_frame.up == pytest.approx(Z)
    assert not caplog.text


def test_a_smaller_size_previews_the_same_film():
    path = saved_capture(tree())
    sources = {
        lightstudio.load(path, size=size)._timeline.shots[0].source
        for size in ("1080p", "480p", "1366x768")
    }
    assert len(sources) == 1


def test_prune_and_the_sheet_of_views_stay_in_the_room(cli):
    room = scenes.room()
    outside = blobs(
        np.random.default_rng(0).uniform((-1, -1, 3), (1, 1, 3.2), (1500, 3)), (1, 0, 0), 0.04
    )
    path = saved_capture(upright(replace(room, planes=np.hstack([room.planes, outside.planes]))))
    status, said = cli("sheet", path, "--views", "--size", "64x36", "-o", "views.png")
    views = [tomllib.loads(line)["camera"] for line in said.splitlines() if line[:6] == "camera"]
    assert (status, len(views)) == (0, 12)
    assert is_within_the_room(np.array([view["position"] for view in views[:8]]))
    frame = orient(CpuDevice(), read_capture(path))
    starts = [frame.point_to_capture(view.position) for view in views_around(frame).views]
    assert is_within_the_room(np.array(starts[: -len(frame.region.others)]))


def test_a_short_shot_sways_once_and_the_next_carries_on():
    shot = shot_of(saved_capture(tree()), "duration = 3")
    timeline = timeline_of(f"film.fps = 10\n{shot}{shot}")
    sways = [timeline.describe(n).layers[0].camera.pose.sway for n in range(60)]
    assert sways == pytest.approx(np.sin(np.radians(3 * np.arange(60) - 45)))


@pytest.mark.parametrize("moves", ["orbit still orbit", "still orbit zoom", "glide orbit"])
def test_a_sway_never_jumps_between_shots(moves):
    path = saved_capture(tree())
    shots = "".join(
        shot_of(path, f"duration = 2\ncamera.move = '{move}'") for move in moves.split()
    )
    timeline = timeline_of(f"film.fps = 10\n{shots}")
    sways = [timeline.describe(n).layers[0].camera.pose.sway for n in range(timeline.frame_count)]
    assert np.ptp(sways) > 0.5
    assert np.abs(np.diff(sways)).max() < 0.06
