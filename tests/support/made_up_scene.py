"""A small scene that is ray traced, and so owes nothing to Gaussians: a painted ball on a painted
table under a sky. Up is -y."""

import json
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from support.training import view_at

SIZE, FOCAL, BALL, TABLE = (96, 72), 100, 0.6, 1.5
SAMPLES = 3  # each way, in a pixel


def paint(places):
    x, y, z = places
    return 0.5 + 0.35 * np.sin([7 * x + 3 * y, 5 * y - 4 * z + 1, 6 * z + 2 * x + 2])


def trace(view, u, v):
    """For each ray: its colour, whether it hits anything, and where."""
    start = np.array(view.position)[:, None]
    ways = view.unproject(u, v, np.ones_like(u)) - start
    ways /= np.linalg.norm(ways, axis=0)
    along = -(start * ways).sum(axis=0)
    room = along**2 - (start**2).sum() + BALL**2
    to_ball = np.where(room > 0, along - np.sqrt(room.clip(0)), 1e9)
    to_table = (BALL - start[1]) / ways[1].clip(1e-9)
    is_on = np.linalg.norm((start + ways * to_table)[::2], axis=0) < TABLE
    reach = np.minimum(to_ball, np.where(is_on, to_table, 1e9))
    hits, places = reach < 1e9, start + ways * reach
    sky = np.array([[0.5], [0.65], [0.85]]) + 0.15 * ways[[1, 0, 2]]
    return np.where(hits, paint(places), sky), hits, places


def photo(view, with_alpha=False):
    (width, height), fine = view.lens.size, (view.lens.size[1], SAMPLES, view.lens.size[0], SAMPLES)
    u, v = np.meshgrid(*((np.arange(n * SAMPLES) + 0.5) / (n * SAMPLES) for n in (width, height)))
    colours, hits, _ = trace(view, u.ravel(), v.ravel())
    counts = hits if with_alpha else np.ones_like(hits)
    rgba = np.vstack([colours * counts, counts]).reshape(4, *fine).mean(axis=(2, 4))
    rgba[:3] /= rgba[3].clip(1e-9)
    return np.moveaxis(rgba, 0, 2)[..., : 4 if with_alpha else 3]


def views_round(count=32, degrees=360):
    turns = np.radians(degrees * (np.arange(count) / count - 0.5))
    heights = -1.3 - 0.4 * np.sin(2.4 * np.arange(count))
    places = np.transpose([2.8 * np.sin(turns), heights, -2.8 * np.cos(turns)])
    return [view_at(at, SIZE, FOCAL, name=f"{n:02}.png") for n, at in enumerate(places)]


def save(path, levels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.rint(levels.clip(0, 1) * 255).astype(np.uint8)).save(path)


def colmap_project(folder="scene", views=None, offset=(0, 0, 0), spoil=lambda n, levels: levels):
    views, model, chance = (
        views or views_round(),
        Path(folder, "sparse/0"),
        np.random.default_rng(0),
    )
    model.mkdir(parents=True)
    images, points, lens = [], [], views[0].lens
    for number, view in enumerate(views):
        save(Path(folder, "images", view.name), spoil(number, photo(view)))
        turn = Rotation.from_matrix(view.axes)
        pose = *turn.as_quat(scalar_first=True), *-turn.apply(np.add(view.position, offset))
        images.append(f"{number + 1} {' '.join(map(str, pose))} 1 {view.name}\n\n")
        colours, hits, places = trace(view, *chance.random((2, 60)))
        points += zip(
            places.T[hits] + offset, np.rint(255 * colours.T[hits]).astype(int), strict=True
        )
    rows = (f"{n} {' '.join(map(str, (*at, *rgb)))} 0.5\n" for n, (at, rgb) in enumerate(points))
    numbers = *lens.size, lens.fx, lens.fy, lens.cx, lens.cy
    (model / "cameras.txt").write_text(f"1 PINHOLE {' '.join(map(str, numbers))}\n")
    (model / "images.txt").write_text("".join(images))
    (model / "points3D.txt").write_text("".join(rows))
    return Path(folder)


def cut_out_transforms(folder="cut"):
    """With alpha, and with no starting points."""
    views, frames = views_round(), []
    for view in views:
        save(Path(folder, view.name), photo(view, with_alpha=True))
        matrix = np.eye(4)
        matrix[:3] = np.transpose([*(np.array(view.axes) * [[1], [-1], [-1]]), view.position])
        frames.append({"file_path": view.name, "transform_matrix": matrix.tolist()})
    lens = views[0].lens
    intrinsics = {"fl_x": lens.fx, "fl_y": lens.fy, "cx": lens.cx, "cy": lens.cy}
    listing = intrinsics | {"w": SIZE[0], "h": SIZE[1], "frames": frames}
    Path(folder, "transforms.json").write_text(json.dumps(listing))
    return Path(folder)
