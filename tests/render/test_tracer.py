from functools import cache

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree
from support import oracle
from support.helpers import DISPARITY, PHOTO, real_input

from lightstudio.formats.pictures.picture import Picture, read_picture
from lightstudio.render.points.survey import FARTHEST, NEAREST
from lightstudio.render.points.tracer import Tracing, trace_picture

PREFIXES = [1000, 10_000, 100_000, 1_000_000]
GREY = np.full((200, 200, 3), 128, np.uint8)


def traced(device, picture, count=50_000, density="even", **options):
    return trace_picture(device, picture, count, density, Tracing(**options)).download()


@cache
def million(device, density):
    return traced(device, read_picture(PHOTO, DISPARITY), 1_000_000, density)


def nearness(points):
    eye = points.viewpoint.eye
    return (eye / (eye - points.position[:, 2]) - 1 / FARTHEST) / (1 / NEAREST - 1 / FARTHEST)


def cell_counts(points, side):
    return np.histogram2d(*points.uv.T, side, [[0, 1], [0, 1]])[0]


@pytest.mark.parametrize("density", ["even", "detail"])
@pytest.mark.parametrize("count", PREFIXES)
def test_every_prefix_keeps_its_points_apart(device, density, count):
    points = million(device, density).first(count)
    assert len(points) == count
    places = points.uv.astype(float) * [points.viewpoint.aspect, 1]
    nearest = KDTree(places).query(places, 2, workers=-1)[0][:, 1]
    area_each = points.weight * points.viewpoint.aspect / count
    assert np.mean(nearest / np.sqrt(area_each * 2 / np.sqrt(3))) >= 0.7


@pytest.mark.parametrize("count", PREFIXES)
@pytest.mark.parametrize("per_cell", [4, 16, 64])
def test_every_even_prefix_fills_cells_evenly(device, count, per_cell):
    counts = cell_counts(million(device, "even").first(count), round((count / per_cell) ** 0.5))
    assert counts.var() / counts.mean() <= 0.3


@pytest.mark.parametrize("count", PREFIXES)
def test_every_detail_prefix_fills_cells_evenly_for_its_density(device, count):
    points, side = million(device, "detail"), round((count / 16) ** 0.5)
    counts = cell_counts(points.first(count), side)
    if count < len(points):
        expected = cell_counts(points, side) * count / len(points)
    else:
        # A cell's points over the area that their weights stand for is its density.
        area = np.histogram2d(*points.uv.T, side, [[0, 1], [0, 1]], weights=points.weight)[0]
        expected = counts * count / side**2 / np.maximum(area, 1e-9)
    full = expected >= 4
    assert full.mean() > 0.4
    assert np.mean((counts - expected)[full] ** 2 / expected[full]) <= 0.3


@pytest.mark.parametrize("count", PREFIXES[:3])
def test_no_weave_or_tiling_stands_out_in_the_spectrum(device, count):
    counts = cell_counts(million(device, "even").first(count), 1024)
    power = np.abs(np.fft.rfft2(counts - counts.mean())) ** 2 / count
    # Half a million bins of noise reach about 15 to 25; a lattice or a repeat gives hundreds.
    assert power.max() < 40


def test_a_short_trace_is_a_prefix_of_a_long_one(device):
    for count in 1, 777, 40_000:
        short = traced(device, read_picture(PHOTO, DISPARITY), count, "detail")
        long = million(device, "detail").first(count)
        for name in "position", "normal", "color", "uv", "weight", "emphasis":
            assert np.array_equal(getattr(short, name), getattr(long, name))


@pytest.mark.parametrize("density", ["even", "detail"])
def test_no_point_lies_outside_the_mask_or_takes_a_colour_from_there(device, density):
    y, x = np.mgrid[:333, :517]
    inside = (np.abs(np.hypot(x - 200, y - 160) - 90) < 20) | (x == 2 * y) | (x % 97 + y % 89 == 0)
    rgb = np.where(inside[..., None], np.uint8([200, 100, 0]), np.uint8([0, 0, 255]))
    points = traced(
        device, Picture(rgb, inside.astype(np.uint8) * 255), 1_000_000, density, style="ink"
    )
    assert len(points) == 1_000_000
    columns, rows = (points.uv.astype(float) * [517, 333]).astype(int).T
    assert inside[rows, columns].all()
    assert (points.color == [200, 100, 0]).all()
    assert points.weight.mean(dtype=float) == pytest.approx(inside.mean(), rel=0.01)


def test_a_soft_mask_thins_the_points(device):
    mask = np.repeat(np.uint8([[255, 85]]), 100, 1).repeat(200, 0)
    assert np.mean(traced(device, Picture(GREY, mask)).uv[:, 0] < 0.5) == pytest.approx(0.75, 0.01)


def test_a_speck_of_a_mask_gives_what_points_it_can(device):
    mask = np.zeros((1500, 1500), np.uint8)
    mask[700, 900] = 255
    points = traced(device, Picture(np.full((1500, 1500, 3), 99, np.uint8), mask))
    assert 500 < len(points) < 50_000
    assert ((points.uv.astype(float) * 1500).astype(int) == [900, 700]).all()


def test_detail_follows_brightness_edges_and_nearness(device):
    def left_share(rgb, depth):
        points = traced(device, Picture(rgb, None, depth), density="detail", finds_backdrop=False)
        return np.mean(points.uv[:, 0] < 0.5)

    left = np.tile(np.arange(200) < 100, (200, 1))
    flat, stripes = np.full((8, 8), 30000, np.uint16), np.arange(200)[:, None, None] // 4 % 2
    assert left_share(GREY, flat) == pytest.approx(0.5, abs=0.01)
    assert left_share(np.where(left[..., None], GREY + 100, GREY - 60), flat) > 0.7
    assert (
        left_share(np.where(left[..., None], GREY - 40 + 80 * stripes, GREY).astype("u1"), flat)
        > 0.7
    )
    assert left_share(GREY, left.astype(np.uint16) * 65535) > 0.7


def test_points_lie_on_their_pixels_rays_with_their_colours(device):
    rgb = np.dstack([*np.mgrid[:200, :250], np.full((200, 250), 77)]).astype(np.uint8)
    depth = np.tile(np.linspace(0, 65535, 250).astype(np.uint16), (200, 1))
    points = traced(device, Picture(rgb, None, depth))
    (u, v), (x, y, z), eye = points.uv.T, points.position.T, points.viewpoint.eye
    assert x * eye / (eye - z) == pytest.approx((2 * u - 1) * 1.25, abs=1e-5)
    assert y * eye / (eye - z) == pytest.approx(1 - 2 * v, abs=1e-5)
    assert nearness(points) == pytest.approx(u, abs=0.004)
    assert (
        np.abs(points.color - np.stack([v * 200 - 0.5, u * 250 - 0.5, 77 + 0 * u], 1)).max() < 0.7
    )
    assert np.abs(u * 250 % 1 - 0.5).mean() == pytest.approx(0.25, abs=0.01)


def test_a_large_picture_is_averaged_in_linear_light(device):
    checks = (np.indices((2100, 2100)).sum(0) % 2 * 255).astype(np.uint8)
    points = traced(device, Picture(np.dstack([checks] * 3)))
    assert np.median(points.color) == round(float(oracle.to_levels(0.5)))


def test_normals_are_those_of_the_surface(device):
    # Disparity that is linear across the picture is a plane.
    y, x = np.mgrid[:200, :200]
    points = traced(device, Picture(GREY, None, (200 * x + 100 * y).astype(np.uint16)))
    inner = (np.abs(points.uv - 0.5) < 0.48).all(1)
    places = points.position[inner].astype(float)
    plane = np.linalg.svd(places - places.mean(0), full_matrices=False)[2][2]
    assert np.abs(points.normal[inner] - plane * np.sign(plane[2])).max() < 0.01
    assert points.normal[0, 0] < 0 < points.normal[0, 1]


@pytest.mark.parametrize(("side", "softness"), [(64, 0), (400, 0), (400, 2), (3000, 9)])
def test_no_point_hangs_between_a_subject_and_its_background(device, side, softness):
    disc = np.hypot(*(np.mgrid[:side, :side] / side - 0.5)) < 0.3
    depth = ndimage.gaussian_filter(disc * 65535.0, softness).astype(np.uint16)
    points = traced(device, Picture(GREY, None, depth), 300_000)
    near = nearness(points)
    assert not ((near > 0.03) & (near < 0.97)).any()
    assert np.mean(near > 0.5) == pytest.approx(disc.mean(), abs=0.005)


def test_the_subject_is_the_figure_and_not_the_nearer_ground(cpu):
    picture = read_picture(real_input("depth/moon/photo.jpg"), real_input("depth/moon/depth.png"))
    points = traced(cpu, picture)
    knee, chest = (
        points.position[np.hypot(*(points.uv - place).T) < 0.02, 2].mean()
        for place in ([0.49, 0.5], [0.53, 0.25])
    )
    assert knee < points.viewpoint.subject_z < chest
    assert points.position[:, 2].max() > points.viewpoint.subject_z + 0.3
