"""Captures and scores that several test files share."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

import lightstudio
from lightstudio.formats.captures.formats import read_capture
from lightstudio.formats.captures.gaussians import HARMONIC_0, Gaussians
from lightstudio.formats.captures.inria import write_ply
from lightstudio.render.renderer import Renderer
from support.helpers import PLAIN, SAMPLES, drawing_of, timeline_of
from support.helpers import picture_of as rendered

BLOSSOM = SAMPLES / "blossom.spz"
TREE = f"[[shot]]\nsource = {json.dumps(str(BLOSSOM))}\n"
FULL = (
    "fourth_st.spz",
    "plant.splat",
    "guitar.compressed.ply",
    "angel.compressed.ply",
    "angel.sog",
    "playbot",
)
REAL = (
    *FULL,
    "fruit_drops_minimal.ply",
    "train-1000.ply",
    *(f"tiny/train-3-points.{suffix}" for suffix in ("ply", "splat", "spz")),
    *(f"tiny/minimal-v{version}.spz" for version in (2, 3, 4)),
    *(f"points/{name}.ply" for name in ("livingroom_fragment", "scan_ascii", "mesh_rgba_ascii")),
)
# From [0, 0, -8] with y down, so that a capture's x and y are the frame's.
AHEAD = "camera = { position = [0, 0, -8], target = [0, 0, 0], up = '-y', fov = 90 }\n"
FILM = "[film]\nsize = '128x72'\nfps = 12\nbackground = '#0b0d12'\n"
LIGHT = "look.style = 'light'\npoints = 8000\n"
STILL_LIGHT = PLAIN.replace("{", "{ style = 'light',") + "\npoints = 8000\n"


def shot_of(path, settings=""):
    return f"[[shot]]\nsource = {json.dumps(str(path))}\n{settings}\n"


def saved_capture(gaussians, name="capture.ply"):
    with Path(name).open("wb") as file:
        write_ply(gaussians, file)
    return Path(name)


def blobs(positions, colours=(1, 1, 1), deviations=0.5, logits=np.inf):
    made = Gaussians(Gaussians.planes_for(len(positions), 0))
    made.position[:], made.rotation[0], made.logit[:] = np.transpose(positions), 1, logits
    made.log_scale.T[:] = np.log(deviations)
    made.harmonics[0].T[:] = (np.array(colours) - 0.5) / HARMONIC_0
    return made


def jumble(count, degree, seed=0):
    """Needles, discs and balls, in view, beside it and behind the camera."""
    chance = np.random.default_rng(seed)
    made = Gaussians(Gaussians.planes_for(count, degree))
    made.position[:] = chance.normal(0, [[6], [4], [5]], (3, count))
    made.log_scale[:] = chance.normal(-1.6, 1.1, (3, count))
    made.rotation[:] = chance.normal(0, 3, (4, count))
    made.logit[:] = chance.normal(0, 3, count)
    made.harmonics[:] = chance.normal(0, 0.3, made.harmonics.shape)
    made.harmonics[0] *= 3
    return made


def picture_of(device, gaussians, settings=AHEAD, film="size = '96x64'", transparent=False):
    timeline = timeline_of(f"[film]\n{film}\n{shot_of(saved_capture(gaussians), settings)}")
    return rendered(Renderer(device, transparent), timeline.describe(0)).astype(int)


def lit_box(picture):
    """Left, right, top and bottom, as shares of the frame."""
    rows, columns = np.nonzero(np.asarray(picture).max(axis=2) > 40)
    height, width = picture.shape[:2]
    return (
        columns.min() / width,
        (columns.max() + 1) / width,
        rows.min() / height,
        (rows.max() + 1) / height,
    )


def bare(path, numbers=(0,), size="160x90", **options):
    film = lightstudio.load(path, device="cpu", size=size, **options)
    return [film.frame(number) for number in numbers]


def tree():
    made = read_capture(BLOSSOM)
    return replace(made, planes=made.planes[:14].copy())


def path_of(device, source, count=24, size="160x90"):
    """The positions and the directions of a film's camera, in the capture's coordinates."""
    timeline = lightstudio.load(source, device="cpu", size=size)._timeline
    model = timeline.shots[0].source.load(device)
    numbers = (timeline.frame_count * n // count for n in range(count))
    draws = (drawing_of(timeline.describe(n), model).draws[0] for n in numbers)
    cameras = [draw.project.project.camera for draw in draws]
    return np.array([(one.position, one.forward) for one in cameras]).transpose(1, 0, 2)
