"""The camera of a capture's shot: from a trainer's file, the capture, or the shot before."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from lightstudio.core.errors import suggest
from lightstudio.core.exact import GOLDEN
from lightstudio.core.files import version_of
from lightstudio.core.vectors import Vector
from lightstudio.formats.captures.cameras import CameraFile, View, read_cameras
from lightstudio.formats.captures.formats import camera_in
from lightstudio.score.animated import Track
from lightstudio.score.camera_path import CameraPath
from lightstudio.score.compile.context import Context, WrittenShot
from lightstudio.score.description import Camera
from lightstudio.score.easing import linear
from lightstudio.score.lines import KeyPath
from lightstudio.score.moves import Orbit
from lightstudio.score.shot import SWAY, Rig, Shot, Span
from lightstudio.score.tables import CameraTable, ShotTable

SAMPLES_A_SECOND, MOST_SAMPLES = 8, 1000


def _channels(view: View, camera: CameraTable) -> dict[str, object]:
    """The score's own values win."""
    found = {"position": view.position, "facing": view.forward, "up": view.up, "fov": view.fov}
    found |= {"shift": view.shift} if any(view.shift) else {}
    return {name: value for name, value in found.items() if not getattr(camera, name, None)}


def _chosen(cameras: CameraFile, view: int | str, path: Path) -> View:
    views = cameras.views
    if isinstance(view, int):
        if not 0 <= view < len(views):
            raise ValueError(f"{path.name} has no view {view}: use 0 to {len(views) - 1}")
        return views[view]
    for one in views:
        if view in (one.name, Path(one.name).stem) or Path(view).stem == one.name:
            return one
    names = [one.name for one in views if one.name]
    fix = suggest(view, names) if len(names) <= 12 else "give its img_name, or its number from 0"
    raise ValueError(f'{path.name} has no view "{view}": {fix}')


def _read(context: Context, name: str, key: KeyPath) -> tuple[Path, CameraFile] | None:
    path = context.file(name, key)
    if not context.diagnostics.has(key):
        with context.diagnostics.at(*key):
            return path, context.shared(("cameras", path), lambda: read_cameras(path))
    return None


def path_duration(context: Context, index: int) -> Fraction | None:
    """How long a shot's camera path was made to last."""
    camera = context.score.shot[index].camera
    if camera.file is None or camera.view is not None:
        return None
    found = _read(context, camera.file, ("shot", index, "camera", "file"))
    if not found or not found[1].seconds or len(found[1].views) < 2:
        return None
    return Fraction(str(found[1].seconds))


@lru_cache(maxsize=64)
def _camera_in(path: Path, version: object) -> View | None:
    return camera_in(path)


def own_camera(path: Path) -> View | None:
    return _camera_in(path, version_of(path))


def _from_its_own_camera(written: WrittenShot, rig: Rig) -> Rig:
    """A capture that was made from one photograph looks right only from near that."""
    camera: CameraTable = written.table.camera
    keys = camera.keys or []
    if camera.position or any(key.position for key in keys):
        return rig
    if not (view := own_camera(written.path)):
        return rig
    lens = {name: Track.constant(value) for name, value in _channels(view, camera).items()}
    if camera.target or any(key.target for key in keys):
        del lens["facing"]
    return replace(rig, move=rig.move if camera.move or keys else SWAY, lens={**rig.lens, **lens})


def import_cameras(
    context: Context, written: WrittenShot, span: Span, rig: Rig
) -> tuple[Rig, CameraFile | None]:
    """The rig with the views of the camera's file, or else with the capture's own camera."""
    shot, diagnostics, here = written.table, context.diagnostics, (*written.here, "camera")
    camera: CameraTable = shot.camera
    if camera.file is None:
        context.unused(camera, here, "view", "without a camera file")
        return _from_its_own_camera(written, rig), None
    why = "the camera's file places it too: remove one or the other"
    context.refuse(camera, here, ("keys", "position", "target"), why)
    if not (found := _read(context, camera.file, (*here, "file"))) or span.length <= 0:
        return rig, None
    path, cameras = found
    views = list(cameras.views)
    if camera.view is not None:
        with diagnostics.at(*here, "view"):
            views = [_chosen(cameras, camera.view, path)]
    keys = [_channels(view, camera) for view in views]
    if len(keys) > 1 and cameras.seconds is None:
        route = CameraPath(keys, [None] * len(keys), span.length, camera.ease, span.closed)
        return replace(rig, path=route), cameras
    made_for = cameras.seconds if len(keys) > 1 and shot.duration is None else None
    if made_for and abs(made_for - (span.end - span.start)) > 0.05:
        note = f"this path was made for {made_for:g} s: to keep its pace, set that duration"
        diagnostics.warn((*here, "file"), note)
    # A path has a view for every frame, and brings its own pace.
    times = tuple(span.length * index / len(keys) for index in range(len(keys)))
    tracks = {
        name: Track(times, tuple(key[name] for key in keys), (linear,) * len(keys))
        for name in keys[0]
    }
    if span.closed:
        tracks = _closed(tracks, span.length)
    return replace(rig, lens={**rig.lens, **tracks}), cameras


def _meets_itself(track: Track) -> bool:
    """A path that was made to loop ends one step before its start."""
    rows = [value if isinstance(value, tuple) else (value,) for value in track.values]
    back, *steps = (
        math.fsum(abs(a - b) for a, b in zip(old, new, strict=True))
        for old, new in pairwise([rows[-1], *rows])
    )
    return back <= 2 * max(steps, default=0) + 1e-6


def _closed(tracks: dict[str, Track], period: Fraction) -> dict[str, Track]:
    """All of them go round, or all go there and back."""
    if not all(map(_meets_itself, tracks.values())):
        return {name: replace(track, round_trip=period) for name, track in tracks.items()}
    return {
        name: Track((*old.times, period), (*old.values, old.values[0]), (*old.easings, linear))
        for name, old in tracks.items()
    }


def continue_orbit(shot: Shot, table: ShotTable, before: Shot | None) -> Shot:
    """Where one capture follows itself, as in a change of style, the turn does not start again."""
    if not before or before.source.name != shot.source.name or table.camera.angle:
        return shot
    for one in before, shot:
        if one.rig.path or "position" in one.rig.lens or one.span.length <= 0:
            return shot
    camera = before.camera(min(shot.span.start, before.span.end))
    assert before.rig.orbit
    turn = camera.pose.turn
    phase = before.rig.orbit.phase + turn - before.rig.orbit.turn
    orbit = Orbit(turn % 360, phase if camera.pose.sway else 0)
    lens = {**shot.rig.lens, "angle": Track.constant(camera.angle)}
    return replace(shot, rig=replace(shot.rig, lens=lens, orbit=orbit))


def up_of(cameras: CameraFile) -> Vector:
    x, y, z = (math.fsum(view.up[axis] for view in cameras.views) for axis in range(3))
    return x, y, z


def views_along(shot: Shot) -> tuple[Camera, ...]:
    """The shot's camera at enough moments to find all that it will see."""
    span = shot.span
    steps = min(math.ceil(span.length * SAMPLES_A_SECOND), MOST_SAMPLES)
    # Even steps could fall in time with the turns of a long orbit.
    shares = [Fraction(step + step * GOLDEN % 1) / steps for step in range(steps)] + [Fraction(1)]
    moments = (span.start + span.length * share for share in shares)
    cameras = (replace(shot.camera(moment), aperture=0, focus=None) for moment in moments)
    return tuple(dict.fromkeys(cameras))
