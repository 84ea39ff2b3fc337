"""For chapters 8 and 9: their inputs, and lightstudio's real training stages on the CPU.

A `camera` is chapter 1's. A `table` has a row for each Gaussian, as in chapter 9, and a `state` is
a table stacked with Adam's two running means. `by_picture` is the loss's gradient by each pixel.
"""

import tempfile
from pathlib import Path

import kernels
import matplotlib.pyplot as plt
import numpy as np
from course import SAMPLES, WIDTH, chapter
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from PIL import Image
from scenes import BACKGROUND, Scene, Splats, jumble, knot
from stages import Stages

from lightstudio.formats.captures.gaussians import HARMONIC_0, Gaussians
from lightstudio.formats.datasets.dataset import Lens, PosedPhoto
from lightstudio.native import abi
from lightstudio.train.photos import PhotoStore
from lightstudio.train.schedule import RATES, Schedule
from lightstudio.train.starting import Extent
from lightstudio.train.trainer import Trainer, TrainerState
from lightstudio.train.views import TrainingView

pinhole, flat = chapter(1), chapter(2)
ADAM_COLUMNS = abi.STATE_VARIANCE - abi.STATE_MOMENTUM  # the others have no means of their own
KNOT_CENTRE = 0, 0.62, 0
_KNOT = knot()


def coffee() -> np.ndarray:
    """A photo of 200 × 200 pixels."""
    with Image.open(SAMPLES / "coffee.png") as photo:
        return np.asarray(photo.convert("RGB").crop((90, 0, 490, 400)).reduce(2)) / 255


def random_splats(count: int, side: int, sizes: tuple[float, float]) -> np.ndarray:
    """A table as in chapter 8. The sizes are those of the nearest splat and of the farthest."""
    random = np.random.default_rng(0)
    shapes = np.linspace(*sizes, count)[:, None] * random.normal((1, 0, 0, 1), 0.2, (count, 4))
    means, colours = random.uniform(0, side, (count, 2)), random.uniform(0.1, 0.9, (count, 3))
    return np.column_stack([means, shapes, random.uniform(-1, 1, count), colours]).round(3)


def stand_up(splats: Splats, side: int):
    """A camera, and flat Gaussians facing it that project to these splats, in the same order."""
    camera = pinhole.Camera(np.zeros(3), np.eye(3), 2.0 * side, side, side)
    depths = np.linspace(3, 5, len(splats))[:, None]
    variances, axes = np.linalg.eigh(splats.covariances - flat.DILATION * np.eye(2))
    half_turns = np.arctan2(axes[:, 1, :1], axes[:, 0, :1]) / 2
    return camera, Scene(
        means=np.hstack([(splats.means - camera.centre) / camera.focal, depths**0]) * depths,
        scales=np.hstack([np.sqrt(variances.clip(1e-9)) * depths / camera.focal, 1e-6 * depths]),
        quaternions=np.cos(half_turns) * (1, 0, 0, 0) + np.sin(half_turns) * (0, 0, 0, 1),
        opacities=splats.opacities,
        colours=splats.colours,
    )


def camera_at(degrees: float, height: float):
    eye = 4.6 * np.sin(np.radians(degrees)), height, 4.6 * np.cos(np.radians(degrees))
    return pinhole.look_at(np.round(eye, 3), KNOT_CENTRE, 37, 176, 160)


def knot_photos() -> tuple[list, list[np.ndarray]]:
    """Cameras at 24 places round the knot, in a mixed order, and their photos."""
    cameras = [camera_at(105 * n, (1.4, 2.4, 3.4)[n % 3]) for n in range(24)]
    return cameras, [photo_from(camera) for camera in cameras]


def photo_from(camera) -> np.ndarray:
    return np.rint(255 * kernels.render(camera, _KNOT)) / 255


def first_table() -> np.ndarray:
    """Balls at 48 points of the knot's scene, and at 16 wrong places."""
    random, table = np.random.default_rng(0), np.zeros((64, 23))
    points = _KNOT.only(random.choice(len(_KNOT), len(table), replace=False))
    table[:, :3], table[:, 11:14] = points.means, (points.colours - 0.5) / HARMONIC_0
    table[:16, :3] = random.uniform((-1.5, 0.2, -1.5), (1.5, 2, 1.5), (16, 3))
    table[:, 3:6], table[:, 6], table[:, 10] = -2.2, 1, -0.4
    return table.round(3)


def awkward_case():
    """A small camera, a table to test on, and a photo of noise. Two of the Gaussians lie beyond the
    Jacobian's clamp, and one has a colour that is clamped to 0."""
    camera = pinhole.look_at((1, 1.5, 3), (0, 0, 0), 45, 20, 16)
    table = kernels.stored(jumble(6, degree=1)).planes.T.astype(float)
    table[:, :3] *= 0.5
    table[:, 3:6] += 1
    table[:2, :3] = np.array([[2.9, 0.3, 0.2], [-0.4, -2.2, 0]]) @ camera.axes
    table[:2, 3:6], table[2, 11] = (-0.1, -0.4, -0.7), -4
    return camera, table, np.random.default_rng(0).random((16, 20, 3))


def awkward_state() -> tuple[np.ndarray, np.ndarray]:
    """A state of 64 Gaussians, and their scores. Eight are faint, and 40 score far the most."""
    table = kernels.stored(jumble(64, degree=1)).planes.T.astype(float)
    table[:8, 10] = -6
    means = np.random.default_rng(0).random((2, *table.shape)) * (np.arange(23) < ADAM_COLUMNS)
    return np.array([table, *means]), np.where(np.arange(64) < 48, 1e6, 1e-3)


def panels(pictures: dict[str, np.ndarray], height: float = 2.9) -> list[Axes]:
    """Pictures side by side under their titles, at one height in inches, ready to be drawn on."""
    _, grid = plt.subplots(1, len(pictures), figsize=(WIDTH, height), layout="compressed")
    for axes, (title, picture) in zip(grid, pictures.items(), strict=True):
        axes.imshow(picture.clip(0, 1))
        axes.set_title(title)
        axes.set_axis_off()
    return list(grid)


def outline(axes: Axes, splats: Splats, colours, deviations=1.5, **style) -> None:
    """Draws an ellipse round each splat, on a picture from `imshow`."""
    variances, ways = np.linalg.eigh(splats.covariances)
    sizes, angles = 2 * deviations * np.sqrt(variances.T), np.arctan2(ways[:, 1, 0], ways[:, 0, 0])
    style |= {"offsets": splats.means - 0.5, "offset_transform": axes.transData, "units": "xy"}
    style = {"facecolors": "none", "edgecolors": colours} | style
    axes.add_collection(EllipseCollection(*sizes, np.degrees(angles), **style), autolim=False)


def real_sums(splats: Splats, by_picture: np.ndarray) -> list[np.ndarray]:
    """What blend_backward adds up for each splat: the three moments, and the gradient by colour."""
    camera, scene = stand_up(splats, len(by_picture))
    stages = _drawn(camera, kernels.stored(scene).planes.T)
    sums = stages.all_sums(by_picture)[: len(splats)] / abi.GRADIENT_STEPS
    # The stage's moments are about the centre of the first pixel.
    total, first, second = sums[:, 0], sums[:, 1:3], sums[:, [[3, 4], [4, 5]]]
    shift = 0.5 - splats.means
    moved = first + total[:, None] * shift
    second = second + first[:, :, None] * shift[:, None] + shift[:, :, None] * moved[:, None]
    return [total, moved, second, sums[:, 6:9]]


def real_adam(gradients: np.ndarray) -> np.ndarray:
    """The update stage's moves at a rate of 1, for a series of gradients by one splat's colour."""
    table = np.zeros((1, ADAM_COLUMNS))
    table[0, 2], table[0, 6] = 4, 1
    stages = _drawn(pinhole.Camera(np.zeros(3), np.eye(3), 8.0, 8, 8), table)
    schedule, colours = Schedule(10**9, 1, 8, 32), [np.zeros(3)]  # too long for its rates to fall
    sums = np.zeros(stages.sum_words.shape, np.int64)
    for step, gradient in enumerate(gradients):
        sums[0, 6:9] = np.rint(gradient * abi.GRADIENT_STEPS)
        kernels.device().fill(stages.sum_words, sums.view(np.uint64))
        schedule.set_rates(step, rates := abi.UpdateArgs())
        colours.append(_updated(stages, colour_rate=rates.colour_rate)[abi.HARMONICS :][:3, 0])
    return -np.diff(colours, axis=0) / RATES["colour_rate"][0]


def real_gradient(camera, table: np.ndarray, by_picture: np.ndarray) -> list[np.ndarray]:
    """From blend_backward and update: the gradient by the table, and each Gaussian's score."""
    stages, (count, columns) = _drawn(camera, table), table.shape
    gradient = kernels.device().zeros(stages.state.shape, np.float32)
    stages.all_sums(by_picture)
    stages.update(gradient=gradient)
    stages.all_sums(by_picture)
    scores = _updated(stages)[abi.STATE_SCORE, :count]
    return [kernels.device().download(gradient)[:columns, :count].T, scores]


def real_densify(state: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The state after the densify stage. `count` is a multiple of 32."""
    device, planes = kernels.device(), _planes(state[0])
    means = np.s_[abi.STATE_MOMENTUM : abi.STATE_SCORE]
    planes[means], planes[abi.STATE_SCORE] = np.vstack(state[1:, :, :ADAM_COLUMNS].mT), scores
    fresh = device.empty((abi.STATE_PLANES, count), np.float32)
    args = abi.DensifyArgs(state=device.upload(planes), count=len(scores), radius=1)
    args.new_state, args.new_count, args.keys = fresh, count, device.empty(3 * count, np.uint64)
    device.run("densify", args)
    planes, new = device.download(fresh), np.zeros((3, count, state.shape[2]))
    new[0] = planes[: state.shape[2]].T
    new[1:, :, :ADAM_COLUMNS] = planes[means].reshape(2, ADAM_COLUMNS, count).mT
    return new


def real_training(cameras: list, table: np.ndarray, steps: int, most: int) -> Gaussians:
    """Runs the real trainer on the knot. Its photos are cut out, so it paints no background."""
    device, views, photos = kernels.device(), [], []
    with tempfile.TemporaryDirectory() as name, PhotoStore(device, Path(name), 1 << 24) as store:
        for number, camera in enumerate(cameras):
            lens = Lens((camera.width, camera.height), camera.focal, camera.focal, *camera.centre)
            pose, path = (tuple(camera.position), tuple(map(tuple, camera.axes))), f"{number}.png"
            _cut_out(camera).save(Path(name, path), compress_level=0)
            views.append(TrainingView(path, lens, *pose))
            photos.append(PosedPhoto(path, Path(name, path), None, lens, *pose))
        store.read(photos, views, lambda: None)
        first = TrainerState.first(_padded(table), len(views))
        schedule = Schedule(steps, len(views), cameras[0].width, most)
        trainer = Trainer(device, views, store, schedule, Extent(KNOT_CENTRE, 1, 5), first)
        for _ in range(steps):
            trainer.advance()
        return trainer.gaussians()


def _cut_out(camera) -> Image.Image:
    black, white = (kernels.render(camera, _KNOT, level) for level in (0, 1))
    alpha = 1 - (white - black)[..., :1]
    rgba = np.dstack([black / alpha.clip(1e-3), alpha]).clip(0, 1)
    return Image.fromarray(np.rint(255 * rgba).astype(np.uint8))


def _planes(table: np.ndarray) -> np.ndarray:
    """The trainer's state, filled up to a whole batch with Gaussians that are too faint to draw."""
    count, columns = table.shape
    planes = np.zeros((abi.STATE_PLANES, count + -count % abi.TRAINING_BATCH), np.float32)
    planes[abi.OPACITY] = -9
    planes[:columns, :count] = table.T
    return planes


def _padded(table: np.ndarray) -> Gaussians:
    return Gaussians(_planes(table)[: abi.STATE_MOMENTUM])


def _drawn(camera, table: np.ndarray) -> Stages:
    """One view of a table, ready for the backward stages."""
    stages = Stages(kernels.device(), camera, _padded(table), BACKGROUND)
    stages.picture()
    return stages


def _updated(stages: Stages, **fields) -> np.ndarray:
    stages.update(**fields)
    return kernels.device().download(stages.state)
