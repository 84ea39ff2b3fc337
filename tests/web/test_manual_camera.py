"""The camera that the preview hands out: it shows the same view, and so does its text."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.helpers import (
    BIKE,
    BLOSSOM,
    SAMPLES,
    centre_of,
    frames_of,
    mistakes_in,
    renderer_on,
    timeline_of,
)

from lightstudio.render.camera import place_camera
from lightstudio.render.gaussians.view import View
from lightstudio.web.preview.manual_camera import ManualCamera, with_camera
from lightstudio.web.preview.picking import surface_under

pytestmark = pytest.mark.usefixtures("kept_traces")
PICTURE = f"{BIKE}\npoints = 20000"
LIT_BLOSSOM = f'{BLOSSOM}\npoints = 5000\nlook.style = "light"'
LOGO = f"source = {json.dumps(str(SAMPLES / 'logo.svg'))}\npoints = 5000"
INK = f'{PICTURE}\nlook.style = "ink"'
SHOTS = {
    "default": (PICTURE, "{}"),
    "placed": (f'{PICTURE}\nposition = "right"\nscale = 0.7', '{ move = "handheld", roll = 20 }'),
    "cover": (f'{PICTURE}\nfit = "cover"', '{ move = "pan", focus = "far" }'),
    "zooming": (PICTURE, '{ move = "dolly-zoom", up = [1, 2, 0], shift = [0.1, -0.2] }'),
    "path": (PICTURE, "{ keys = [{ position = [-1, 0, 2], fov = 60 }, { position = [1, 1, 2] }] }"),
    "overhead": (PICTURE, "{ position = [0, 3, 0], target = [0, 0, 0], focus = [0.8, 0.7] }"),
    "photo": (f'{PICTURE}\nlook.style = "photo"', "{}"),
    "words": ('text = "Hold"\npoints = 3000', '{ move = "crane" }'),
    "ink": (INK, "{}"),
    "logo": (LOGO, "{}"),
    "placed logo": (f'{LOGO}\nposition = "top-left"\nscale = 0.4', '{ move = "orbit" }'),
    "capture": (BLOSSOM, "{}"),
    "tilted capture": (
        f'{BLOSSOM}\nposition = "left"',
        '{ up = "+x", aperture = 1, focus = "near" }',
    ),
    "lit capture": (LIT_BLOSSOM, '{ move = "still", angle = 70 }'),
}


def film_of(shot, camera, size="1920x1080"):
    return timeline_of(f'[film]\nsize = "{size}"\nshutter = 90\n[[shot]]\n{shot}\n{camera}')


def taken_from(cpu, film, number):
    layer = film.describe(number).layers[-1]
    subject = renderer_on(cpu).model(layer.source).subject
    return ManualCamera.showing(layer, subject, film.size), subject


def projected(film, number, subject):
    """Where the subject's points fall, and how blurred they are, in pixels."""
    view = View.of(place_camera(film.describe(number).layers[-1].camera, subject, film.size))
    x, y, depth = view.to_camera_space(subject.sample.position.T)
    places = np.array([x, y]) * view.focal / depth + np.array(view.centre)[:, None]
    return np.vstack([places, view.aperture * np.abs(1 - view.focus / depth)])


@pytest.mark.parametrize(("shot", "camera"), SHOTS.values(), ids=SHOTS)
def test_any_view_can_be_written_down(cpu, shot, camera):
    film = film_of(shot, f"camera = {camera}")
    held, subject = taken_from(cpu, film, 100)
    pasted = film_of(shot, held.toml)
    assert np.abs(projected(pasted, 100, subject) - projected(film, 100, subject)).max() < 1


@pytest.mark.parametrize(("shot", "camera"), SHOTS.values(), ids=SHOTS)
def test_a_held_camera_describes_the_same_frame_as_its_text(cpu, shot, camera):
    film = film_of(shot, f"camera = {camera}")
    held, _ = taken_from(cpu, film, 100)
    moved = np.add(held.position, np.random.default_rng(1).normal(size=3) / 7).tolist()
    sent = vars(replace(held, position=moved, aperture=0.31234, focus=2.34567))
    held = ManualCamera.parse(json.loads(json.dumps(sent)))
    assert with_camera(film, 0, held, False).describe(100) == film_of(shot, held.toml).describe(100)


def test_a_hurried_hold_does_not_place_a_captures_points_again(cpu):
    film = film_of(LIT_BLOSSOM, 'camera = { move = "still", angle = 70 }')
    held, _ = taken_from(cpu, film, 0)
    assert with_camera(film, 0, held, True).sources == film.sources
    assert with_camera(film, 0, held, False).sources != film.sources


@pytest.mark.parametrize("shot", [f"{PICTURE}\nscale = 0.3", f"{BLOSSOM}\nscale = 0.3"])
def test_a_shift_slides_the_view_by_frame_heights(device, shot):
    plain, shifted = (
        frames_of(device, film_of(f"{shot}\nlook.stars = 0", camera, "160x100"), [0])[0].sum(axis=2)
        for camera in ("", "camera.shift = [0.2, -0.1]")
    )
    assert centre_of(shifted**2) - centre_of(plain**2) == pytest.approx([20, -10], abs=0.1)


def test_a_wrong_shift_is_refused():
    [message] = mistakes_in(f'[[shot]]\n{BIKE}\ncamera.shift = "left"')
    assert "two numbers such as [0.1, 0]" in message


@pytest.mark.parametrize("shot", [PICTURE, INK, BLOSSOM, LIT_BLOSSOM])
def test_a_click_finds_the_surface_under_it(device, shot):
    film = film_of(shot, 'fit = "contain"\ncamera = { move = "still" }')
    layer = film.describe(0).layers[0]
    model, camera = renderer_on(device).model(layer.source), layer.camera
    view, subject_frame = (
        View.of(place_camera(camera, model.subject, film.size)),
        model.subject.subject_frame,
    )
    found = surface_under((0.52, 0.45), camera, model, film.size)
    in_subject_space = np.array(subject_frame.point_from_capture(found) if subject_frame else found)
    x, y, depth = view.to_camera_space(in_subject_space[:, None])[:, 0]
    place = np.array([x, y]) * view.focal / depth + view.centre
    assert place / film.size == pytest.approx([0.52, 0.45], abs=1e-4)
    assert np.linalg.norm(model.subject.sample.position - in_subject_space, axis=1).min() < 0.15
    assert surface_under((0.001, 0.5), camera, model, film.size) is None


def test_a_click_tells_the_foreground_from_the_background(cpu):
    film = film_of(PICTURE, 'fit = "contain"\ncamera = { move = "still" }')
    layer = film.describe(0).layers[0]
    model = renderer_on(cpu).model(layer.source)
    tank, shelf = (
        surface_under(p, layer.camera, model, film.size) for p in ((0.53, 0.47), (0.6, 0.08))
    )
    assert tank[2] > 0.3
    assert shelf[2] < -0.3
