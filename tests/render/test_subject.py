"""Where a picture's light goes, and how its subject is framed."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from support import oracle
from support.helpers import (
    COFFEE,
    PLAIN,
    SAMPLES,
    bike_timeline,
    light_of,
    mistakes_in,
    model_of,
    picture_of,
    real_input,
    save_picture,
    timeline_of,
    white_points,
)

from lightstudio import InputError
from lightstudio.formats import traced
from lightstudio.formats.pictures.picture import Picture, read_picture
from lightstudio.loading import load_timeline
from lightstudio.native.device import CpuDevice
from lightstudio.render.camera import place_camera
from lightstudio.render.gaussians.view import View
from lightstudio.render.points.tracer import Tracing, trace_picture
from lightstudio.render.renderer import Renderer

pytestmark = pytest.mark.usefixtures("kept_traces")
Y, X = np.mgrid[:400, :600]
SIZES = ["640x360", "360x640", "400x400"]


def photographed(rgb, seed=0):
    """With a lens's softness, uneven light and a sensor's noise."""
    soft = ndimage.gaussian_filter(np.asarray(rgb, float), (0.7, 0.7, 0))
    noise = np.random.default_rng(seed).normal(0, 1, soft.shape)
    return np.rint(soft * (1 - 0.08 * X / 600)[..., None] + noise).clip(0, 255).astype(np.uint8)


def product(backdrop=(250, 250, 250), colour=(20, 20, 24)):
    shape = (np.hypot(X - 260, Y - 170) < 70) | ((abs(X - 330) < 90) & (abs(Y - 250) < 20))
    return photographed(np.where(shape[..., None], colour, backdrop)), shape


def drawing(paper=(245, 238, 220), pen=(30, 30, 30)):
    sheet = Image.new("L", (600, 400))
    for step in range(6):
        box = 90 + 30 * step, 50 + 22 * step, 520 - 25 * step, 350 - 20 * step
        ImageDraw.Draw(sheet).ellipse(box, outline=255, width=3)
    ink = np.asarray(sheet) > 0
    return photographed(np.where(ink[..., None], pen, paper)), ink


def landscape():
    land = 190 + 40 * np.sin(X / 50) < Y
    leaves = ndimage.gaussian_filter(np.random.default_rng(1).random((400, 600)), 1.5) * 5 - 1.7
    sky = np.array([170, 205, 250]) + Y[..., None] * [0.25, 0.15, 0]
    return photographed(np.where(land[..., None], leaves[..., None] * [60, 110, 40], sky)), land


def under(points, mask):
    columns, rows = (points.uv.astype(float) * mask.shape[::-1]).astype(int).T
    return mask[rows, columns]


def light_from(points):
    return oracle.to_linear(points.color) * (points.emphasis * points.weight)[:, None]


def points_of(device, rgb, count=30_000, **options):
    return trace_picture(device, Picture(rgb), count, "detail", Tracing(**options)).download()


@pytest.mark.parametrize(
    "picture",
    [
        product(),
        product((170, 170, 175), (90, 40, 20)),
        drawing(),
        drawing((190, 170, 140), (60, 60, 150)),
    ],
    ids=["white", "grey", "ink", "brown paper"],
)
def test_the_points_and_the_light_lie_on_the_subject(device, picture):
    rgb, subject = picture
    points = points_of(device, rgb, 600_000)
    on_it = under(points, ndimage.binary_dilation(subject))
    assert on_it.mean() >= 0.85
    assert light_from(points)[on_it].sum() > 0.7 * light_from(points).sum()


def test_a_coloured_backdrop_leaves_a_faint_glow_of_its_hue(cpu):
    rgb, subject = product((40, 170, 160), (150, 70, 30))
    points, backdrop = points_of(cpu, rgb), ~ndimage.binary_dilation(subject, iterations=3)
    lit, glow = (
        light_from(points)[under(points, part)].sum(axis=0) / part.sum()
        for part in (subject, backdrop)
    )
    assert 5 * glow[0] < glow[1] < 0.2 * lit[0]


def test_the_points_of_a_real_drawing_lie_on_its_ink(cpu):
    rgb = read_picture(real_input("pictures/photos/line_drawing.jpg")).rgb
    ink = ndimage.binary_dilation(rgb[..., 1] < 190)
    assert under(points_of(cpu, rgb, 600_000), ink).mean() >= 0.85


def test_a_sheet_on_a_desk_is_a_drawing_too(cpu):
    rgb, ink = drawing((200, 195, 190))
    on_desk = (abs(X - 300) > 255) | (abs(Y - 200) > 175)
    points = points_of(cpu, np.where(on_desk[..., None], np.uint8([120, 70, 30]), rgb), 300_000)
    on_ink, on_sheet = under(points, ndimage.binary_dilation(ink)), under(points, ~on_desk)
    assert light_from(points)[on_ink].sum() > 0.8 * light_from(points)[on_sheet].sum()


def test_dark_fur_at_the_border_is_no_backdrop(cpu):
    rgb, land = landscape()
    rgb = np.where(land[..., None], rgb, photographed(np.zeros((400, 600, 3)) + 35))
    rgb[:, 300:] = np.tile(landscape()[0][300:, 300:], (4, 1, 1))
    auto, kept = (points_of(cpu, rgb, finds_backdrop=finds) for finds in (True, False))
    assert light_from(auto)[under(auto, ~land & (X < 280))].sum() == pytest.approx(
        light_from(kept)[under(kept, ~land & (X < 280))].sum(), rel=0.1
    )


def test_a_pen_keeps_its_hue_as_light(cpu):
    red, _, blue = light_from(points_of(cpu, drawing(pen=(30, 40, 170))[0])).sum(axis=0)
    assert blue > 1.5 * red


def test_lines_too_fine_for_the_maps_do_not_flare(cpu):
    rgb = np.full((1500, 2400, 3), 255, np.uint8)
    rgb[200:1300:47, 200:2200], rgb[100:130, 200:2200] = 200, 0
    light = light_from(points_of(cpu, rgb, 300_000)).max(axis=1)
    assert light.max() < 50 * np.median(light[light > light.mean() / 4])


def test_a_black_subject_shows(cpu):
    save_picture("black.png", product(colour=(0, 0, 0))[0])
    timeline = timeline_of("film.size = '300x200'\n[[shot]]\nsource = 'black.png'\nartwork = false")
    assert np.quantile(Renderer(cpu).rgb(timeline.describe(75)), 0.9) > 40


def test_a_sky_keeps_a_quiet_trace_of_its_colour_and_no_halo(device):
    rgb, land = landscape()
    points = points_of(device, rgb)

    def radiance(part):
        return light_from(points)[under(points, part)].sum(axis=0) / part.sum()

    above = ndimage.distance_transform_edt(~land)
    sky, rim = radiance(above > 12), radiance((above > 1) & (above < 6))
    assert 0.02 < sky.max() / radiance(land).max() < 0.5
    assert sky[2] > 1.5 * sky[0]
    assert rim.max() < 2 * sky.max()


def test_keep_leaves_the_backdrop_lit(cpu):
    rgb, subject = product()
    assert under(points_of(cpu, rgb, finds_backdrop=False), ~subject).mean() > 0.7


def test_drop_cuts_a_photo_out(device):
    rgb, subject = product()
    save_picture("product.png", rgb)
    shot = "artwork = false\nbackdrop = 'drop'\nlook.style = 'photo'\ncamera.move = 'still'"
    timeline = timeline_of(f"film.size = '600x400'\n[[shot]]\nsource = 'product.png'\n{shot}")
    alpha = picture_of(Renderer(device, transparent=True), timeline.describe(0))[..., 3]
    assert alpha[ndimage.binary_erosion(subject, iterations=3)].min() == 255
    assert alpha[~ndimage.binary_dilation(subject, iterations=3)].max() == 0


@pytest.mark.parametrize("slope", [0, 0.2])
def test_a_picture_that_is_all_backdrop_is_its_own_subject(device, slope):
    rgb = np.rint(np.array([40, 90, 170]) + slope * Y[..., None]).astype(np.uint8)
    assert np.median(light_from(points_of(device, rgb))[:, 2]) > 0.03


def test_dropping_all_of_a_picture_is_refused(cpu):
    save_picture("wall.png", np.full((90, 120, 3), 230, np.uint8))
    timeline = timeline_of("[[shot]]\nsource = 'wall.png'\nbackdrop = 'drop'")
    with pytest.raises(InputError, match=r"wall\.png: it is all backdrop"):
        timeline.sources[0].load(cpu)


@pytest.mark.parametrize("key", ["backdrop = 'drop'", "relief = 0"])
def test_words_refuse_a_pictures_keys(key):
    assert "is for a picture" in mistakes_in(f"[[shot]]\ntext = 'Hi'\n{key}")[0]


@pytest.mark.parametrize("skin", [(235, 195, 170), (190, 135, 100), (105, 70, 50)])
def test_skin_stays_even_and_keeps_its_hue_and_its_eyes(cpu, skin):
    head = np.hypot(X - 300, (Y - 200) / 1.3) < 100
    eyes = np.hypot(abs(X - 300) - 40, 2 * (Y - 170)) < 16
    rgb = np.where(eyes[..., None], (30, 22, 20), np.where(head[..., None], skin, (215, 220, 228)))
    save_picture("face.png", photographed(rgb))
    shot = "artwork = false\nfit = 'contain'\ncamera.move = 'still'\nlook.stars = 0"
    timeline = timeline_of(f"film.size = '600x400'\n[[shot]]\nsource = 'face.png'\n{shot}")
    frame = ndimage.gaussian_filter(
        Renderer(cpu).rgb(timeline.describe(75)).astype(float), (2, 2, 0)
    )
    cheeks = frame[ndimage.binary_erosion(head & ~eyes, iterations=14)]
    red, green, blue = cheeks.mean(axis=0)
    assert (green - blue) / (red - blue) == pytest.approx(
        (skin[1] - skin[2]) / (skin[0] - skin[2]), abs=0.15
    )
    assert cheeks[:, 1].std() < 0.1 * green
    assert abs(green - skin[1]) < 60
    assert frame[170, 260, 1] < 0.65 * green
    assert frame[~ndimage.binary_dilation(head, iterations=8)].max() < 0.45 * red


def test_the_guessed_relief_puts_the_sky_behind_and_the_ground_in_front(cpu):
    points = points_of(cpu, landscape()[0])
    sky, hills, ground = (
        np.median(points.position[abs(points.uv[:, 1] - v) < 0.05, 2]) for v in (0.1, 0.65, 0.95)
    )
    assert sky + 0.4 < hills < ground


def test_a_page_stays_flat(cpu):
    assert np.ptp(points_of(cpu, drawing()[0]).position[:, 2]) < 0.02


@pytest.mark.parametrize("picture", [product, drawing, landscape])
def test_every_device_traces_the_same_bytes(device, picture):
    here, there = (points_of(one, picture()[0]) for one in (device, CpuDevice(3, "portable")))
    assert traced.encode(here) == traced.encode(there)


def places_on_frame(device, timeline, chosen):
    """Of the chosen points, through the whole shot, as shares of the frame."""
    model = timeline.sources[0].load(device)
    points, places = model.body.download(), []
    for number in np.linspace(0, timeline.frame_count - 1, 7).astype(int).tolist():
        camera = timeline.describe(number).layers[0].camera
        view = View.of(place_camera(camera, model.subject, timeline.size))
        x, y, depth = view.to_camera_space(points.position[chosen(points)].T)
        places.append(
            (np.stack([x, y], 1) / depth[:, None] * view.focal + view.centre) / timeline.size
        )
    return np.concatenate(places)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("move", ["glide", "orbit", "pan", "zoom"])
def test_a_product_is_whole_and_large_in_every_frame(cpu, size, move):
    rgb, subject = product()
    save_picture("product.png", rgb)
    shot = f"source = 'product.png'\nartwork = false\npoints = 5000\ncamera.move = '{move}'"
    timeline = timeline_of(f"film.size = '{size}'\n[[shot]]\n{shot}")
    places = places_on_frame(cpu, timeline, lambda points: under(points, subject))
    assert 0 < places.min() < places.max() < 1
    assert np.ptp(places, axis=0).max() > 0.6


@pytest.mark.parametrize("size", SIZES)
def test_a_scene_fills_the_frame_and_keeps_its_corners(cpu, size):
    save_picture("land.png", landscape()[0])
    timeline = timeline_of(f"film.size = '{size}'\n[[shot]]\nsource = 'land.png'\npoints = 50_000")
    light = light_of(cpu, timeline.describe(75))[..., 1]
    height, width = light.shape
    lower = light[round(0.85 * height) : round(0.97 * height)]
    left, middle, right = (
        lower[:, round(a * width) : round((a + 0.1) * width)].mean() for a in (0.03, 0.45, 0.87)
    )
    assert min(left, right) > 0.2 * middle > 0


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("shot", ["", "fit = 'cover'", "fit = 'cover'\nlook.style = 'photo'"])
def test_the_astronaut_keeps_his_head(cpu, size, shot):
    photo, depth = (
        json.dumps(str(real_input(f"depth/moon/{name}"))) for name in ("photo.jpg", "depth.npy")
    )
    source = f"source = {photo}\ndepth = {depth}\npoints = 20_000"
    timeline = timeline_of(f"film.size = '{size}'\n[[shot]]\n{source}\n{shot}")
    helmet = places_on_frame(
        cpu, timeline, lambda points: np.hypot(*(points.uv - [0.5, 0.125]).T) < 0.065
    )
    assert 0 < helmet.min() < helmet.max() < 1


def test_a_cup_that_nearly_touches_the_top_keeps_its_rim(cpu):
    timeline = timeline_of(f"[[shot]]\n{COFFEE}\npoints = 20_000")
    rim = places_on_frame(
        cpu, timeline, lambda points: np.hypot(*(points.uv - [0.48, 0.07]).T) < 0.02
    )
    assert rim.min() > 0


def test_the_default_move_keeps_words_in_the_frame(cpu):
    timeline = timeline_of(
        "[[shot]]\ntext = 'All the way down the street'\nsize = 0.12\nduration = 3"
    )
    across = places_on_frame(cpu, timeline, lambda points: points.emphasis > 0)[:, 0]
    assert 0.01 < np.quantile(across, 0.001) < np.quantile(across, 0.999) < 0.99
    assert np.ptp(across) > 0.85


def test_a_still_of_a_bare_picture_shows_it(cli):
    assert cli("still", SAMPLES / "coffee.png", "--size", "96x54", "--draft", "-o", "a.png")[0] == 0
    assert np.asarray(Image.open("a.png")).mean() > 20


def test_a_bare_picture_gathers_lives_and_disperses(cpu):
    timeline, renderer = load_timeline(SAMPLES / "coffee.png"), Renderer(cpu)
    first, middle, last = (
        renderer.rgb(timeline.describe(number).within(160)).mean()
        for number in (0, timeline.frame_count // 2, timeline.frame_count - 1)
    )
    assert max(first, last) < 1 < 20 < middle
    assert timeline.describe(120).layers[0].look.drift > 0


@pytest.mark.parametrize("count", [1, 1500])
@pytest.mark.parametrize("point_size", [30, 47, 80])
def test_a_very_large_point_is_round_and_keeps_its_light(device, point_size, count):
    model = model_of(device, white_points([[0.03, 0.01, 0]] * count))

    def image(size):
        shot = f"{PLAIN[:-1]}, point_size = {size} }}\ncamera = {{ move = 'still', fov = 42 }}"
        return light_of(device, bike_timeline("400x400", 1, shot).describe(0), model)[..., 1]

    large = image(point_size)
    assert large.sum() == pytest.approx(image(1).sum(), rel=0.01)
    lit = large > 0.05 * large.max()
    rows, columns = np.nonzero(lit)
    distance = np.hypot(rows - rows.mean(), columns - columns.mean())
    assert distance.max() < 1.02 * np.sqrt(lit.sum() / np.pi) + 0.5
