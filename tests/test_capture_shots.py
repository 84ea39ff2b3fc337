"""A capture as a shot: its framing, its camera, its light and its transitions."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import standing_scenes
from capture_writers import named, ply
from captures import AHEAD, BLOSSOM, FULL, TREE, blobs, lit_box, picture_of, saved_capture, shot_of
from helpers import (
    COFFEE,
    PLAIN,
    centre_of,
    frames_of,
    mistakes_in,
    psnr,
    real_input,
    step,
    timeline_of,
    write_midi,
)
from scipy.spatial.transform import Rotation
from test_camera_files import POSITION, TO_WORLD, camera_path, path_camera, photograph

import lightstudio
from lightstudio.media.captures.formats import read_capture
from lightstudio.media.captures.gaussians import Gaussians
from lightstudio.render.film import Renderer
from lightstudio.scene.capture.finding import stage_for
from lightstudio.scene.capture.stage import VIEWPOINT
from lightstudio.scene.cloud import Cloud
from lightstudio.scene.flight import match
from lightstudio.scene.sources import load_model
from lightstudio.score.transitions import TRANSITIONS

FILM = "[film]\nsize = '128x72'\nfps = 12\nbackground = '#0b0d12'\n"
LIGHT = "look.style = 'light'\npoints = 8000\n"
STILL_LIGHT = PLAIN.replace("{", "{ style = 'light',") + "\npoints = 8000\n"


def bare(path, numbers=(0,), size="160x90", **options):
    film = lightstudio.load(path, device="cpu", size=size, **options)
    return [film.frame(number) for number in numbers]


def tree():
    made = read_capture(BLOSSOM)
    return replace(made, planes=made.planes[:14].copy())


@pytest.mark.parametrize("size", ["160x90", "90x160"])
@pytest.mark.parametrize("name", [BLOSSOM, *FULL], ids=lambda name: Path(name).name)
def test_a_bare_capture_fills_the_frame_all_the_way_round(name, size):
    path = name if name is BLOSSOM else real_input(f"scenes/{name}")
    left, right, top, bottom = np.transpose(
        [lit_box(f) for f in bare(path, range(0, 360, 60), size)]
    )
    assert min(left.min(), top.min()) > 0.02
    # The angel's plinth trails off in a few long streaks.
    assert max(right.max(), 0 if "angel" in str(name) else bottom.max()) < 0.99
    assert max(right.max() - left.min(), bottom.max() - top.min()) > 0.72


def test_a_bare_capture_is_one_seamless_turn_in_the_photo_style():
    timeline = lightstudio.load(BLOSSOM, device="cpu")._timeline
    assert (timeline.duration, timeline.loop, timeline.shots[0].style) == (12, True, "photo")
    assert [timeline.describe(n).layers[0].camera.pose.yaw for n in (0, 90, 359)] == pytest.approx(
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


def test_the_camera_circles_a_gardens_table_and_stands_before_a_lone_one():
    garden, table = (
        stage_for(scene(), (0, 0, 1)) for scene in (standing_scenes.garden, standing_scenes.table)
    )
    assert (garden.is_place, table.is_place) == (True, False)
    assert garden.centre == pytest.approx((0, 0, 0.7), abs=0.25)
    assert 1.8 < garden.clearing * garden.unit < 3.6


@pytest.mark.parametrize("hedge", [None, 3.1])
def test_an_object_under_a_sky_is_framed_from_clear_of_a_hedge(hedge):
    scene = standing_scenes.Scene(0)
    scene.ball(20_000, (0, 0, 1), 1)
    scene.ball(8000, (0, 0, 0), 50, size=1)
    if hedge:
        angles, heights = scene.random.uniform(0, [[6.3], [2.6]], (2, 6000))
        scene.add(np.column_stack([hedge * np.cos(angles), hedge * np.sin(angles), heights]))
    stage = stage_for(scene.capture(), (0, 0, 1))
    assert stage.centre == pytest.approx((0, 0, 1), abs=0.1)
    assert stage.clearing * stage.unit == pytest.approx(2.6 if hedge else 3.5, abs=0.35)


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
    timeline_of(f"{TREE}camera.file = 'c.json'")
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


def test_light_lies_where_the_photo_does(device):
    photo, light = (
        frames_of(device, timeline_of(f"film.size = '128x72'\n{TREE}{s}"), [70])[0]
        for s in ("", STILL_LIGHT)
    )
    assert lit_box(light) == pytest.approx(lit_box(photo), abs=0.04)
    assert np.corrcoef(photo.ravel(), light.ravel())[0, 1] > 0.85


def two_walls():
    """Red faces -z and green faces +z. A blue ball is shut in between."""
    x, y = np.mgrid[-2:2:30j, -2:2:30j].reshape(2, -1)
    walls = [
        blobs(np.column_stack([x, y, 0 * x + z]), c, 0.12)
        for z, c in ((-0.3, (1, 0, 0)), (0.3, (0, 1, 0)))
    ]
    return Gaussians(
        np.hstack([part.planes for part in (*walls, blobs([(0, 0, 0)] * 500, (0, 0, 1), 0.03))])
    )


def test_light_shows_the_near_side_of_a_solid_and_nothing_inside_it(device):
    camera = "camera = { position = [0, -2, -8], up = '-y', move = 'orbit', aperture = 0 }\n"
    camera += "duration = 12\n"
    timeline = timeline_of(
        f"film.size = '96x64'\n{shot_of(saved_capture(two_walls()), camera + STILL_LIGHT)}"
    )
    renderer = Renderer(device)
    front, back = (
        renderer.rgb(timeline.describe(n))[24:40, 40:56].mean(axis=(0, 1)) for n in (0, 180)
    )
    assert front[0] > 170 > 90 > front[1]
    assert back[1] > 170 > 90 > back[0]
    assert max(front[2], back[2]) < 40


def test_fewer_points_of_light_are_the_first_of_more(cpu, caplog):
    caplog.set_level("INFO", "lightstudio")
    few, many = (
        load_model(
            cpu,
            timeline_of(f"{TREE}look.style = 'light'\npoints = {n}\ncamera.move = 'still'").sources[
                0
            ],
        )
        for n in (2000, 40_000)
    )
    assert (few.body.count, many.body.count) == (2000, 40_000)
    assert np.array_equal(few.stars.planes.array, many.stars.planes.array)
    assert caplog.text.count("Gaussians are drawn as") == 1


@pytest.mark.parametrize("origin", [0, 5e6])
def test_a_plain_cloud_is_points_of_light_wherever_it_lies(cpu, origin):
    capture = tree()
    colours = np.uint8(255 * (0.5 + 0.282 * capture.harmonics[0]).clip(0, 1))
    columns = named("xyz", capture.position.T.astype(float) + origin, np.float64)
    Path("cloud.ply").write_bytes(
        ply({"vertex": columns | named(["red", "green", "blue"], colours.T, np.uint8)})
    )
    timeline = timeline_of(
        f"film.size = '160x90'\n{shot_of('cloud.ply', PLAIN)}points = 20_000\ncamera.up = 'y'"
    )
    assert timeline.shots[0].style == "light"
    found = Renderer(cpu).rgb(timeline.describe(0))
    assert np.corrcoef(found.ravel(), bare(BLOSSOM)[0].ravel())[0, 1] > 0.75


@pytest.mark.parametrize("style", ["", LIGHT], ids=["photo", "light"])
def test_a_lamp_stands_in_the_captures_coordinates(cpu, style):
    def brighter_on_the_right(x):
        wall = two_walls()
        wall.position[0] += 100
        camera = AHEAD.replace("[0, 0,", "[100, 0,")
        wall.harmonics[0, 0] -= 2
        lamp = f"look.light = {{ position = [{x}, 0, -1.5], strength = 2 }}\nlook.exposure = -1\n"
        red = picture_of(cpu, wall, camera + lamp + style)[..., 0]
        return red[:, 48:].sum() / red[:, :48].sum()

    assert brighter_on_the_right(102) > 1.15 > 0.87 > brighter_on_the_right(98)


@pytest.mark.parametrize("style", ["", LIGHT], ids=["photo", "light"])
def test_a_note_lights_a_capture_on_its_frame(cpu, style):
    write_midi("a.mid", ("", [(1, 60, 120)]))
    shot = f"{FILM}[music]\nmidi = 'a.mid'\n{TREE}duration = 2\n{style}"
    quiet, lit = (
        frames_of(cpu, timeline_of(shot + react), [5, 6]) for react in ("", "react = 'notes'")
    )
    assert np.array_equal(quiet[0], lit[0])
    assert (lit[1] - quiet[1]).max() > 20


CUP = f"[[shot]]\n{COFFEE}\npoints = 6000\n"
PAIRS = {
    "to a picture": (TREE, CUP),
    "from a photo": (CUP + "look.style = 'photo'\n", TREE),
    "to a capture": (TREE + "camera.amount = -1\n", TREE),
    "from its light": (TREE + LIGHT + "camera.move = 'still'\n", TREE),
}


@pytest.mark.parametrize("kind", [name for name in TRANSITIONS if name != "cut"])
@pytest.mark.parametrize("pair", PAIRS)
def test_a_transition_starts_and_ends_as_the_lone_shots_and_gently(device, kind, pair):
    old, new = PAIRS[pair]
    coming = f"transition = {{ type = '{kind}', duration = 2 }}"
    joined = timeline_of(f"{FILM}{old}duration = 1\n{new}duration = 3\n{coming}")
    start, second, middle, last, end = frames_of(device, joined, [12, 13, 24, 35, 36])
    before = frames_of(device, timeline_of(f"{FILM}{old}duration = 3"), [12, 13, 24])
    after = frames_of(device, timeline_of(f"{FILM}{new}duration = 3"), [12, 23, 24])
    assert np.array_equal(start, before[0])
    assert np.array_equal(end, after[2])
    assert step(second, before[1]) < 0.3
    assert step(last, after[1]) < 0.3
    assert min(step(middle, before[2]), step(middle, after[0])) > 1.5


def test_a_morph_stays_in_the_frame_when_most_of_a_capture_is_out_of_view(cpu):
    inside = "camera = { position = [0.1, 0.25, 0.1], target = [0, 0.15, -1], up = '+y' }\n"
    morph = "transition = { type = 'morph', duration = 2, amount = 0 }\n"
    timeline = timeline_of(
        f"film.size = '128x72'\nfilm.fps = 12\n{TREE}{inside}duration = 1\n{CUP}{morph}"
    )
    renderer, frame = Renderer(cpu), timeline.describe(25)
    arriving = renderer.rgb(replace(frame, layers=frame.layers[1:])).astype(float)
    assert arriving.mean() > 0.5 * renderer.rgb(timeline.describe(40)).mean()


def test_more_points_than_a_picture_may_have_are_matched(device):
    count, chance = (1 << 20) + 50_000, np.random.default_rng(0)
    places = [np.float32(chance.uniform(-1, 1, (3, n)) * [[1], [1], [0]]) for n in (count, 4000)]
    many, few = match(*(Cloud(device, device.upload(p), p.shape[1], VIEWPOINT) for p in places))
    for own, partners in zip(places, (many, few), strict=True):
        assert np.abs(device.download(partners) - own).max() < 0.3


def test_a_shutter_blurs_an_orbit_and_keeps_its_light(cpu):
    film = f"film.size = '128x72'\nfilm.fps = 2\n{{}}\n{TREE}"
    sharp, blurred = (
        frames_of(cpu, timeline_of(film.format(s)), [3])[0] for s in ("", "film.shutter = 360")
    )
    assert np.abs(np.diff(blurred, axis=1)).mean() < 0.85 * np.abs(np.diff(sharp, axis=1)).mean()
    assert (blurred**2.2).sum() == pytest.approx((sharp**2.2).sum(), rel=0.08)
