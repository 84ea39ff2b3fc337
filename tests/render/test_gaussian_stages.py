"""Each Gaussian stage on its own, with inputs and answers that come from no other stage."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import capture_oracle
from support.captures import blobs, jumble

from lightstudio.core.errors import DeviceError
from lightstudio.native import abi
from lightstudio.render.gaussians.rasteriser import StageBuffers, bin_count, rasterise
from lightstudio.render.pyramid import lay_out

SIZE, FOCAL, CENTRE, NEAR = (151, 93), (70, 45), (40.5, 61), 0.5
POSITION, AXES = (1, -2, -9), Rotation.from_rotvec((0.2, -0.1, 0.5)).as_matrix()
COLUMNS, ROWS = 5, 3  # of bins
CULLED, EMPTY_BOX = 0xFFFFFFFF, 0x00FF00FF
# As in kernels/shared/gaussians/ellipse.h: an ellipse's height is linear in the log of its alpha.
OPAQUE_HEIGHT, HEIGHT_PER_NEPER = 0.72186547, 0.014995533 / np.log(2)


def project_args(device, gaussians, position=POSITION, axes=AXES):
    camera = abi.Pinhole(position=position, near=NEAR)
    camera.right, camera.down, camera.forward = map(tuple, axes)
    (camera.fx, camera.fy), (camera.cx, camera.cy) = FOCAL, CENTRE
    camera.width, camera.height = SIZE
    native = abi.Gaussians(planes=device.upload(gaussians.planes), count=len(gaussians))
    native.degree, native.antialiased = gaussians.degree, gaussians.antialiased
    return abi.ProjectArgs(gaussians=native, camera=camera)


def buffers_for(device, count):
    buffers = StageBuffers(device, count, bin_count(SIZE))
    buffers.use_for(count, SIZE)
    return buffers


def projected_by(device, stage, args):
    """The words of the visible Gaussians, and every box and depth."""
    plain = args if stage == "project" else args.project
    buffers = buffers_for(device, plain.gaussians.count)
    plain.projection = buffers.projection
    device.run(stage, args)
    words, boxes, depths = map(device.download, (buffers.gaussians, buffers.boxes, buffers.depths))
    return words.reshape(len(depths), -1)[depths != CULLED], boxes, depths


def oracle_of(gaussians):
    return capture_oracle.project(gaussians, POSITION, AXES, FOCAL, SIZE, CENTRE)


def ellipses_of(projected):
    """Rows of abi.Ellipse's fields."""
    (xx, xy), (_, yy) = projected.covariances.transpose(1, 2, 0)
    falls = HEIGHT_PER_NEPER / 2 / np.array([xx - xy * xy / yy, yy])
    peaks = OPAQUE_HEIGHT + HEIGHT_PER_NEPER * np.log(np.minimum(projected.opacities, 0.999))
    return np.column_stack([projected.means, xy / yy, *falls, peaks])


def colours_in(words):
    low, high = words[:, 6:].T
    return np.column_stack([low % 2**21, low >> 21 | high >> 21 << 11, high % 2**21]) / 2**16


def packed(projected):
    red, green, blue = np.rint(projected.colours.T * 2**16).astype(np.uint32)
    ellipses = ellipses_of(projected).astype(np.float32).view(np.uint32)
    return np.column_stack([ellipses, red | green << 21, blue | green >> 11 << 21])


def test_project_puts_a_ball_where_the_pinhole_model_says(device):
    balls = blobs([(0, 0, 10), (2, -1, 5), (0, 0, NEAR), (0, 0, -3), (90, 0, 5)], (1, 0.5, 0), 1, 0)
    words, boxes, depths = projected_by(
        device, "project", project_args(device, balls, (0, 0, 0), np.eye(3))
    )
    assert depths[:2].view(np.float32).tolist() == [10, 5]
    assert (depths[2:].tolist(), boxes[2:].tolist()) == ([CULLED] * 3, [EMPTY_BOX] * 3)
    ahead, aside = words[:, :6].view(np.float32)
    variances = np.array([7, 4.5]) ** 2 + 0.3
    peak = OPAQUE_HEIGHT + HEIGHT_PER_NEPER * np.log(0.5)
    assert ahead == pytest.approx([*CENTRE, 0, *HEIGHT_PER_NEPER / 2 / variances, peak], rel=1e-4)
    assert aside[:2] == pytest.approx([40.5 + 70 * 2 / 5, 61 - 45 / 5])
    # Alpha falls to 1/255 at 3.11 deviations: from 18.6 to 62.4 across, and 46.9 to 75.1 down.
    assert boxes[:1].view(np.uint8).tolist() == [0, 1, 1, 2]
    assert colours_in(words)[0] == pytest.approx([1, 0.5, 0], abs=2e-5)


@pytest.mark.parametrize(("degree", "antialiased"), [(0, False), (3, True)])
def test_project_agrees_with_the_oracle(device, degree, antialiased):
    gaussians = replace(jumble(700, degree), antialiased=antialiased)
    words, boxes, depths = projected_by(device, "project", project_args(device, gaussians))
    expected, visible = oracle_of(gaussians), depths != CULLED
    assert 200 < visible.sum() < 600
    assert depths[visible].view(np.float32) == pytest.approx(expected.depths[visible], rel=1e-5)
    found, wanted = words[:, :6].view(np.float32), ellipses_of(expected)[visible]
    assert found[:, :3] == pytest.approx(wanted[:, :3], rel=1e-3, abs=1e-3)
    assert found[:, 3:5] == pytest.approx(wanted[:, 3:5], rel=1e-3)
    assert found[:, 5] == pytest.approx(wanted[:, 5], abs=1e-5)
    assert colours_in(words) == pytest.approx(expected.colours[visible], abs=2e-5)
    for index, (left, right, top, bottom) in enumerate(boxes.view(np.uint8).reshape(-1, 4)):
        one = capture_oracle.Projected(*(column[index : index + 1] for column in expected))
        rows, columns = np.array(capture_oracle.blend(one, SIZE, NEAR)[0][..., 3].nonzero()) // 32
        assert ((left <= columns) & (columns <= right) & (top <= rows) & (rows <= bottom)).all()


def lists_from_bin(device, boxes, depths, capacity):
    """By column and row. It runs three times, since no call may depend on the one before."""
    count, buffers = len(depths), buffers_for(device, len(depths))
    args, entries = buffers.bin_args, device.zeros(capacity + 9, np.uint32)
    given = [device.upload(array.copy()) for array in (boxes.view(np.uint32).ravel(), depths)]
    args.projection.boxes, args.projection.depths = given
    args.bins.entries, args.bins.capacity = entries, capacity
    for used in count, count // 2, count:
        args.projection.count = used
        device.run("bin", args)
    assert [device.download(one).tobytes() for one in given] == [boxes.tobytes(), depths.tobytes()]
    found = device.download(entries)
    assert not found[capacity:].any()
    return {
        (column, row): found[start : start + length].tolist()
        for start, length, column, row in device.download(buffers.lists).tolist()
    }


@pytest.mark.parametrize("count", [1, 5003])
@pytest.mark.parametrize(("entries_each", "level"), [(15, 0), (3, 1), (2, 2)])
def test_bin_lists_by_depth_and_then_by_index(device, count, entries_each, level):
    """With fewer entries, squares of bins share a list. One Gaussian alone covers every bin."""
    chance = np.random.default_rng(0)
    spans = (np.sort(chance.integers(0, side, (count, 2))) for side in (COLUMNS, ROWS))
    boxes = np.hstack([*spans]).astype(np.uint8)
    boxes[0] = 0, COLUMNS - 1, 0, ROWS - 1
    depths = chance.integers(1, 300, count).astype(np.float32).view(np.uint32)
    boxes[3::70], depths[3::70] = (255, 0, 255, 0), CULLED
    order = [index for index in np.argsort(depths, kind="stable") if depths[index] != CULLED]
    left, right, top, bottom = (boxes[order] >> level).T
    assert lists_from_bin(device, boxes, depths, entries_each * count) == {
        (x, y): np.compress(
            (left <= x >> level)
            & (x >> level <= right)
            & (top <= y >> level)
            & (y >> level <= bottom),
            order,
        ).tolist()
        for x in range(COLUMNS)
        for y in range(ROWS)
    }


@pytest.mark.parametrize(
    ("count", "nearest", "octaves", "widest"),
    [
        (9001, 1.0, 0.01, 3),
        (9001, 1.5, 15.9, 3),
        (9001, 1e-3, 40, 3),
        (450_000, 0.3, 4, 2),
        (410_000, 1e-3, 40, 2),
        (700, 1.0, 2, 60),
        (12_000, 1.0, 2, 50),
    ],
)
def test_bin_takes_any_range_of_depths_and_sizes(device, count, nearest, octaves, widest):
    """A GPU sorts by fewer digits where it can, and shares large Gaussians among more blocks."""
    chance, size, sides = np.random.default_rng(1), (1920, 1080), np.array([60, 34])
    firsts = chance.integers(0, sides, (count, 2))
    lasts = np.minimum(firsts + chance.integers(0, widest, (count, 2)), sides - 1)
    boxes = np.stack([firsts, lasts], axis=2).reshape(count, 4).astype(np.uint8)
    depths = np.float32(nearest * 2 ** chance.uniform(0, octaves, count)).view(np.uint32)
    boxes[::9], depths[::9] = (255, 0, 255, 0), CULLED
    buffers = StageBuffers(device, count, bin_count(size))
    buffers.use_for(count, size)
    device.fill(buffers.boxes, boxes.view(np.uint32))
    device.fill(buffers.depths, depths)
    device.run("bin", buffers.bin_args)
    order, lists = np.argsort(depths, kind="stable"), device.download(buffers.lists).tolist()
    left, right, top, bottom = boxes[order].T
    # The rest was never written, and compute-sanitizer reports a copy of it.
    end = max(start + length for start, length, *_ in lists)
    entries = device.download(buffers.entries.rows(0, end))
    assert len({(x, y) for _, _, x, y in lists}) == sides.prod()
    for start, length, x, y in lists[::7]:
        members = order[(left <= x) & (x <= right) & (top <= y) & (y <= bottom)]
        assert np.array_equal(entries[start : start + length], members)


def binned_by_hand(device, projected, empty_bins=()):
    """Arguments in which the bins share one list of all Gaussians, and come in reverse order."""
    order = np.argsort(projected.depths, kind="stable").astype(np.uint32)
    order, count = order[projected.depths[order] > NEAR], len(order)
    words = np.zeros(8 * count + 8, np.uint32)
    first = -device.upload(words).address // 4 % 8  # aligns them where the upload is not a copy
    words[first : first + 8 * count] = packed(projected).ravel()
    lists = [
        (0, 0 if (x, y) in empty_bins else len(order), x, y)
        for y in reversed(range(ROWS))
        for x in reversed(range(COLUMNS))
    ]
    bins = abi.Bins(lists=device.upload(np.array(lists, np.uint32)), capacity=2 * count)
    bins.entries, bins.width, bins.height = device.upload(np.resize(order, 2 * count)), *SIZE
    gaussians = device.upload(words).rows(first, first + 8 * count)
    return {"projection": abi.Projection(gaussians=gaussians, count=count), "bins": bins}


def blended(device, inputs):
    image = device.upload(np.full((4, SIZE[1], SIZE[0]), np.nan, np.float32))
    device.run("blend", abi.BlendArgs(image=image, **inputs))
    return device.download(image)


def assert_close(image, rgba):
    """Where an alpha is just 1/255, it may be counted or not."""
    errors = np.abs(np.dstack([*image[:3], 1 - image[3]]) - rgba)
    assert rgba.std() > 0.1
    assert errors.max() < 2 / 255
    assert np.mean(errors > 5e-4) < 2e-3


def test_blend_agrees_with_the_oracle(device):
    projected = oracle_of(jumble(300, 1))
    image = blended(device, binned_by_hand(device, projected, [(1, 1), (4, 2)]))
    expected, _ = capture_oracle.blend(projected, SIZE, NEAR)
    expected[32:64, 32:64] = expected[64:, 128:] = 0
    assert_close(image, expected)


def test_importance_adds_each_gaussians_weight_and_the_error_without_it(device):
    projected = oracle_of(jumble(30, 0, seed=3))
    whole, weights = capture_oracle.blend(projected, SIZE, NEAR)
    without = (
        projected._replace(opacities=projected.opacities * (np.arange(30) != index))
        for index in range(30)
    )
    errors = [((whole - capture_oracle.blend(one, SIZE, NEAR)[0]) ** 2).sum() for one in without]
    sums = device.upload(np.full((2, 30), 1 << 30, np.uint64))
    device.run("importance", abi.ImportanceArgs(sums=sums, **binned_by_hand(device, projected)))
    added = device.download(sums) - (1 << 30)
    assert np.count_nonzero(weights) > 10
    assert added[0] / abi.WEIGHT_STEPS == pytest.approx(weights, rel=0.01, abs=0.02)
    assert added[1] / abi.ERROR_STEPS == pytest.approx(errors, rel=0.01, abs=0.002)


def test_the_three_stages_together_agree_with_the_oracle(device):
    # The device's buffers grow for the second, and are larger than the third needs.
    for count in 40, 400, 100:
        gaussians, image = jumble(count, 2), device.empty((4, SIZE[1], SIZE[0]), np.float32)
        rasterise(device, project_args(device, gaussians), abi.BlendArgs(image=image))
        expected, _ = capture_oracle.blend(oracle_of(gaussians), SIZE, NEAR)
        assert_close(device.download(image), expected)


@pytest.mark.parametrize("lamps", [0, 1])
def test_film_project_without_its_features_gives_the_bits_of_project(device, lamps):
    """A lamp that gives no light still selects the code that deforms."""
    plain = project_args(device, jumble(3001, 3))
    draw = abi.DrawArgs(look=abi.Look(visible=1), ambient=(1, 1, 1), lamp_count=lamps)
    draw.screen.unit = min(SIZE) / 2
    film = abi.FilmProjectArgs(project=plain, size=1, draw=draw)
    film.subject_frame = abi.SubjectFrame(right=(1, 0, 0), up=(0, 1, 0), back=(0, 0, 1), unit=1)
    expected = projected_by(device, "project", plain)
    assert len(expected[0]) > 1000
    assert all(map(np.array_equal, projected_by(device, "film_project", film), expected))


def test_film_blend_gives_the_bits_of_blend_in_linear_light(device):
    """The gain is so low that the sRGB curve is one multiplication, which NumPy can repeat."""
    inputs = binned_by_hand(device, oracle_of(jumble(300, 1)), [(1, 1)])
    image, pyramid, gain = blended(device, inputs), lay_out(SIZE), 2**-10
    expected = np.stack([*image[:3] * gain * (1 / np.float32(12.92)), 1 - image[3]])
    light = device.upload(np.full((4, pyramid.cells), np.nan, np.float32))
    args = abi.FilmBlendArgs(target=abi.Target(pyramid=pyramid, light=light), **inputs)
    args.gain, args.share, level = (gain,) * 3, 0.5, pyramid.level[0]
    for accumulate in False, True:
        args.target.accumulate = accumulate
        device.run("film_blend", args)
    rows = device.download(light)[:, level.origin :][:, : level.height * level.stride]
    assert np.array_equal(rows.reshape(4, level.height, -1)[..., : level.width], expected)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda args, _: setattr(args.bins, "capacity", 19), "two entries for each Gaussian"),
        (lambda args, _: setattr(args.bins, "width", abi.MAX_SIDE + 1), "from 1 to 8192 pixels"),
        (lambda args, words: setattr(args.projection, "gaussians", words.rows(1, 9)), "aligned"),
    ],
)
def test_unusable_buffers_are_refused(device, spoil, message):
    buffers = buffers_for(device, 10)
    spoil(buffers.bin_args, buffers.gaussians)
    with pytest.raises(DeviceError, match=message):
        device.run("bin", buffers.bin_args)
