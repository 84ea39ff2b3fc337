"""A capture's own camera, the crop of a camera path, and cameras that miss."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import capture_writers as write
from support.camera_files import camera_path
from support.capture_samples import ENCODINGS, written
from support.capture_writers import C0, saved
from support.captures import FILM, LIGHT, TREE, bare, blobs, saved_capture, shot_of
from support.helpers import centre_of, timeline_of, write_score

import lightstudio
from lightstudio.formats.captures.formats import camera_in, kind_of, read_capture

WIDTH, HEIGHT = 96, 54
MARKS = [(20, 12), (70, 40), (50, 30)]  # the pixels that are red, green and blue
TURN, PLACE = Rotation.from_euler("xyz", [25, -70, 40], degrees=True), np.array([3.0, -1, 2])


def from_a_photo(focal=60, centre=(48, 27), turn=None, place=0, sky=500):
    """A Gaussian on each pixel's ray: a floor, a near subject and a sky. Gives a PLY's elements."""
    turn = turn or Rotation.identity()
    y, x = np.mgrid[:HEIGHT, :WIDTH].reshape(2, -1) + 0.5
    depth = np.where(y > 24, 2 + (HEIGHT - y) / 5, sky)
    depth[np.hypot(x - 50, y - 30) < 10] = 2
    colour = np.full((len(x), 3), 0.35)
    for channel, (across, down) in enumerate(MARKS):
        colour[np.hypot(x - across, y - down) < 3] = np.eye(3)[channel]
    rays = np.column_stack([(x - centre[0]) / focal, (y - centre[1]) / focal, np.ones_like(x)])
    scene = write.Scene(
        turn.apply(rays * depth[:, None]) + place,
        np.log(np.outer(0.4 * depth / focal, [1, 1, 1])),
        np.tile([1.0, 0, 0, 0], (len(x), 1)),
        np.full(len(x), 0.9),
        (colour[:, None] - 0.5) / C0,
    )
    extrinsic = np.eye(4)
    extrinsic[:3] = np.c_[turn.inv().as_matrix(), -turn.inv().apply(place + np.zeros(3))]
    camera = {
        "extrinsic": np.float32(extrinsic).ravel(),
        "intrinsic": np.float32([focal, 0, centre[0], 0, focal, centre[1], 0, 0, 1]),
        "image_size": np.uint32([WIDTH, HEIGHT]),
        "frame": np.int32([1, len(x)]),
        "color_space": np.uint8([0]),
    }
    return {"vertex": write.inria_columns(scene)} | {k: {k: v} for k, v in camera.items()}


def photo_ply(encoding=ENCODINGS[0], **options):
    return saved("photo.ply", write.ply(from_a_photo(**options), encoding))


def marks_in(frame):
    frame = np.asarray(frame, int)
    return np.array([centre_of(2 * frame[..., c] - frame.sum(axis=2) > 100) for c in range(3)])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"focal": 300, "encoding": "ascii"},
        {"centre": (40, 31), "turn": TURN, "place": PLACE, "encoding": "binary_big_endian"},
    ],
)
def test_a_capture_opens_on_the_camera_stored_in_it(caplog, options):
    path = photo_ply(**options)
    zipped = saved("photo.zip", write.zipped({"photo.ply": path.read_bytes()}))
    for one in path, zipped, saved("again.ply", written(read_capture(path))):
        [frame] = bare(one, size=f"{WIDTH}x{HEIGHT}")
        assert marks_in(frame) == pytest.approx(np.array(MARKS), abs=0.6)
    assert not caplog.text


def test_sharps_earlier_layout_is_the_same_camera():
    elements = from_a_photo(turn=TURN, place=PLACE)
    view = camera_in(saved("a.ply", write.ply(elements)))
    matrix = elements["extrinsic"]["extrinsic"].reshape(4, 4)
    del elements["image_size"]
    elements["extrinsic"] = {"extrinsic": np.c_[matrix[:3, :3].T, matrix[:3, 3]].ravel()}
    elements["intrinsic"] = {"intrinsic": np.float32([60, 60, WIDTH, HEIGHT])}
    assert view.position == pytest.approx(PLACE)
    assert camera_in(saved("a.ply", write.ply(elements))) == view


@pytest.mark.parametrize("name", ["extrinsic", "intrinsic"])
@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_elements_that_hold_no_camera_leave_an_ordinary_capture(name, value):
    elements = from_a_photo()
    elements[name][name][:] = value
    path = saved("a.ply", write.ply(elements))
    assert (kind_of(path), camera_in(path), read_capture(path).camera) == ("capture", None, None)


@pytest.mark.parametrize(("focal", "sky"), [(40, 9), (60, 5000), (400, 100)])
def test_the_default_film_stays_near_that_camera_and_has_parallax(focal, sky):
    frames = bare(photo_ply(focal=focal, sky=sky), range(0, 360, 20), f"{WIDTH}x{HEIGHT}")
    for frame in frames:
        lit = frame.max(axis=2) > 40
        assert lit.mean() > 0.93
    marks = np.array([marks_in(frame) for frame in frames])
    assert np.abs(marks - MARKS).max() < 0.12 * WIDTH
    assert np.ptp(marks[:, 0, 0] - marks[:, 2, 0]) > 0.05 * WIDTH


def test_the_score_overrules_a_stored_camera_key_by_key():
    def camera(settings):
        return timeline_of(shot_of(photo_ply(), settings)).describe(75).layers[0].camera

    placed, aimed = camera("camera.position = [0, 0, -3]"), camera("camera.target = [1, 0, 3]")
    assert (placed.fov, placed.facing, any(placed.pose)) == (None, None, False)
    assert (aimed.position, aimed.facing, aimed.target) == ((0, 0, 0), None, (1, 0, 3))
    assert camera("camera = { fov = 20, move = 'still' }") == replace(
        camera("camera.amount = 0"), fov=20
    )
    assert camera("camera.move = 'orbit'").pose.turn == 75


def test_prune_judges_a_photograph_from_near_its_camera(cli, monkeypatch):
    monkeypatch.setattr("lightstudio.train.pruning.SIZE", (216, 216))
    elements = from_a_photo()
    front = elements["vertex"]
    behind = front | {"z": -front["z"] / 4}
    both = {name: np.r_[front[name], behind[name]] for name in front}
    assert cli("prune", saved("a.ply", write.ply(elements | {"vertex": both})))[0] == 0
    kept = read_capture(Path("a.pruned.ply"))
    assert (kept.position[2] > 0).all()
    assert kept.camera.view == camera_in(Path("a.ply"))


def crop_of(centre=(1, 5, 1), sides=(3, 1, 2), **more):
    colour = {"r": 255, "g": 0, "b": 0}
    return {"crop_center": centre, "crop_scale": sides, "crop_bg_color": colour, **more}


@pytest.mark.parametrize("turns", [None, [0.4, -0.9, 2.2]])
def test_a_camera_paths_crop_keeps_what_is_in_its_turned_box(turns):
    places = np.float32(np.random.default_rng(0).uniform((-1, 3, -1), (3, 7, 3), (3000, 3)))
    crop = crop_of(crop_rot=turns) if turns else crop_of()
    Path("c.json").write_text(json.dumps(camera_path(crop=crop)))
    path = saved_capture(blobs(places, deviations=0.02))

    def kept(settings=""):
        timeline = timeline_of(shot_of(path, f"camera.file = 'c.json'\n{settings}"))
        return timeline.shots[0].source.read().position.T

    inside = Rotation.from_euler("xyz", turns or [0, 0, 0]).inv().apply(places - (1, 5, 1))
    assert np.array_equal(kept(), places[(np.abs(inside) < (1.5, 0.5, 1)).all(axis=1)])
    assert np.array_equal(kept("crop.min = [1, -9, -9]"), places[places[:, 0] >= 1])
    assert len(kept("crop = {}")) == 3000


def test_prune_keeps_only_what_a_camera_paths_crop_shows(cli):
    places = np.random.default_rng(0).uniform((-1, 3, -1), (3, 7, 3), (3000, 3))
    Path("c.json").write_text(json.dumps(camera_path(crop=crop_of())))
    path = saved_capture(blobs(places, deviations=0.02))
    assert cli("prune", path, "--cameras", "c.json", "-o", "a.ply")[0] == 0
    assert (np.abs(read_capture(Path("a.ply")).position.T - (1, 5, 1)) <= (1.5, 0.5, 1)).all()


STYLES = pytest.mark.parametrize("style", ["", LIGHT], ids=["photo", "light"])
AWAY = "camera = { position = [0, 0, 9], target = [0, 0, 20] }\n"
JUST_BESIDE = "camera = { position = [0, 0, 9], target = [3.6, 0, 0], fov = 14 }\n"


@STYLES
@pytest.mark.parametrize("camera", [AWAY, JUST_BESIDE], ids=["away", "beside"])
@pytest.mark.parametrize(
    "command",
    [
        "check",
        "still --at 1.5 -o a.png",
        "render -o a.mp4",
        "render --frames 13-14 -o a.mp4",
        "render --resume -o a.mp4",
    ],
)
def test_a_shot_whose_camera_never_sees_its_capture_is_refused(cli, style, camera, command):
    shots = f"{TREE}{style}duration = 1\n{TREE}{style}{camera}duration = 1"
    verb, *options = command.split()
    status, printed = cli(verb, write_score(FILM + shots), *options)
    assert (status, list(Path().glob("a.*"))) == (2, [])
    assert "the camera sees none of it: `sheet --views`" in printed


def test_the_sheet_that_the_refusal_names_works(cli):
    assert cli("sheet", write_score(FILM + TREE + AWAY), "--views", "-o", "a.png")[0] == 0


def glimpse(start, end):
    keys = [(0, 90), (start, 0), (end, 90)]
    held = ", ".join(f"{{ at = {t}, value = [{x}, 0, 0], ease = 'hold' }}" for t, x in keys)
    return f"camera = {{ position = [0, 0, 5], target.keys = [{held}] }}\n"


@STYLES
@pytest.mark.parametrize(
    "camera",
    [
        "camera = { position = [0, 0, 9], target = { from = [90, 0, 0], to = [0, 0, 0] } }\n",
        # It turns by less than one view of the survey stands for.
        "camera = { position = [0, 0, 40], fov = 3, target = { from = [9,0,0], to = [0,0,0] } }\n",
        glimpse(0.5, 0.55),
    ],
    ids=["turn", "telephoto", "one frame"],
)
def test_a_camera_that_finds_its_capture_later_is_fine(cli, caplog, style, camera):
    path = write_score(f"[film]\nsize = '128x72'\nfps = 24\n{TREE}{style}{camera}duration = 1")
    assert cli("check", path)[0] == 0
    film = lightstudio.load(path, device="cpu")
    assert not film.frame(0).any()
    assert max(frame.max() for frame in film.frames()) > 100
    assert "sees none" not in caplog.text
