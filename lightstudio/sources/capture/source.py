"""A Gaussian-splat capture or a plain point cloud as a source."""

import logging
from collections.abc import Sequence
from dataclasses import field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar, Self, get_args

from lightstudio.core.records import record
from lightstudio.core.vectors import Vector
from lightstudio.formats.captures.cameras import Crop, View, read_cameras
from lightstudio.formats.captures.formats import check_level, files_of
from lightstudio.native.device import Device
from lightstudio.render.gaussians.subject_frame import SubjectFrame
from lightstudio.render.model import Model
from lightstudio.score.animated import Track
from lightstudio.score.compile.context import Context, WrittenShot
from lightstudio.score.description import Camera
from lightstudio.score.moves import TURN_SECONDS, Orbit
from lightstudio.score.overrides import Overrides
from lightstudio.score.shot import Shot
from lightstudio.score.source import DECODING, PointBudget, Source, Summary
from lightstudio.sources.capture import cameras, contents
from lightstudio.sources.capture.filming import usual_aspect
from lightstudio.sources.capture.floor import Floor
from lightstudio.sources.capture.model import capture_model
from lightstudio.sources.capture.photos import (
    are_upright,
    cameras_beside,
    photos_beside,
    read_photos,
)
from lightstudio.sources.tables import CaptureTable, FloorKind

PHOTOS_A_SECOND = 4  # in a bare capture's flight through the cameras that it was trained on

log = logging.getLogger(__name__)


@record
class CaptureSource(Source):
    noun = "a capture"
    table = CaptureTable
    default_cases: ClassVar[tuple[str, ...]] = "capture", "gaussians"
    volumetric = True
    opaque = False

    crop: Crop | None
    antialiased: bool | None
    # These two fields stand in for the protocol's properties.
    files: tuple[Path, ...] = ()  # an unbundled SOG has several
    up: Vector | None = None
    # For points of light, from across the shot. Hashing so many would slow every frame.
    views: tuple[Camera, ...] = field(default=(), hash=False)
    level: int | None = None
    floor: Floor | None = None
    photos: tuple[View, ...] = field(default=(), hash=False)  # that it was trained on
    aspect: float = 16 / 9  # of the film, which its default camera is chosen for

    @classmethod
    def compile(cls, context: Context, shot: WrittenShot, budget: PointBudget) -> Self:
        table, here, files = shot.table, shot.here, files_of(shot.path, shot.table.level)
        context.files.update(files)
        if table.level is not None and shot.path.exists():
            with context.diagnostics.at(*here, "level"):
                check_level(shot.path, table.level)
        context.unused(table, here, "fit", "for a capture: use scale, or place the camera")
        if shot.style == "photo":
            why = "in the photo style, which draws all of a capture"
            context.unused(table, here, "points", why)
        if up := table.camera.up:
            up = up.keys[0].value if up.keys else up.start
        crop = table.crop and table.crop.box
        made = cls(budget, crop, table.antialiased, files, up, level=table.level)
        if table.floor and cameras.own_camera(shot.path):
            context.unused(table, here, "floor", "for a capture that was made from one photo")
        if table.floor in get_args(FloorKind):
            is_lit = shot.backdrop.is_dark and not context.overrides.transparent
            floor = Floor(table.floor, shot.backdrop.colour, is_lit)
            made = replace(made, floor=floor)
        if not table.camera.file and (found := cameras_beside(shot.path)):
            context.files.add(found)
            made = replace(
                made, photos=context.shared(("photos", found), lambda: read_photos(found))
            )
        return replace(made, aspect=usual_aspect(float(context.aspect)))

    @classmethod
    def default_score(cls, path: Path, overrides: Overrides) -> dict[str, Any]:
        overrides.refuse_invert_depth(path)
        camera: dict[str, Any] = {"up": list(overrides.up)} if overrides.up else {}
        shot = {"source": path.name, "duration": TURN_SECONDS, "camera": camera}
        shot |= {} if overrides.level is None else {"level": overrides.level}
        if not overrides.cameras:
            tall = {"size": "9:16"} if are_upright(photos_beside(path)) else {}
            return {"film": {"loop": True, **tall}, "shot": [shot]}
        file = read_cameras(overrides.cameras)
        camera["file"], count = str(overrides.cameras.absolute()), len(file.views)
        if not file.seconds:
            return {"shot": [shot | {"duration": max(count / PHOTOS_A_SECOND, 5)}]}
        aspect = min(max(file.views[0].aspect, 1 / 4), 4)
        size = [2 * round(540 * max(side, 1)) for side in (aspect, 1 / aspect)]
        rate = count / file.seconds
        film = {"size": size, "fps": round(rate) if 12 <= rate <= 120 else 30}
        return {"film": film, "shot": [shot | {"duration": file.seconds}]}

    @classmethod
    def own_duration(cls, context: Context, index: int) -> Fraction | None:
        return cameras.path_duration(context, index)

    def complete(
        self, context: Context, written: WrittenShot, shot: Shot, before: Shot | None
    ) -> Shot:
        lens = {**shot.rig.lens, "aspect": Track.constant(float(context.aspect))}
        speed = lens["amount"].values[0] if shot.rig.move == "orbit" else 0
        orbit = Orbit.first(float(shot.span.length), speed, shot.span.closed)
        rig = replace(shot.rig, lens=lens, orbit=orbit)
        rig, file = cameras.import_cameras(context, written, shot.span, rig)
        shot = cameras.continue_orbit(replace(shot, rig=rig), written.table, before)
        crop, up = self.crop, self.up
        if file:
            crop, up = crop or file.crop, up or cameras.up_of(file)
        return replace(shot, source=replace(self, crop=crop).seen_by(shot, up))

    @property
    def bundle(self) -> tuple[Path, ...]:
        return self.files if len(self.files) > 1 else ()

    def alt_text(self, style: str) -> str:
        return f"A 3D scene in points of {style}"

    def seen_by(self, shot: Shot, up: Vector | None) -> Self:
        as_points = shot.style != "photo" and shot.span.length > 0
        return replace(self, up=up, views=cameras.views_along(shot) if as_points else ())

    def for_any_view(self) -> Self:
        return replace(self, views=())

    def read(self) -> contents.Capture:
        with DECODING:
            return contents.open_capture(
                self.files[0], self.crop, self.up, self.antialiased, self.level, self.photos
            )

    def digest(self) -> str:
        return contents.digest_of(self.read())

    def _own_photos(self, capture: contents.Capture) -> Sequence[View]:
        # A crop has already taken its up from them.
        return () if self.crop else contents.own_photos(self.name, capture, self.photos)

    def frame_of(self, device: Device, capture: contents.Capture) -> SubjectFrame:
        photos = self._own_photos(capture)
        if self.crop or self.floor:  # either says that all of it is the subject
            return contents.whole_frame(capture, self.up, photos)
        return contents.orient(device, capture, self.up, photos, self.aspect)

    def inspect(self) -> Summary:
        capture = self.read()
        frame = contents.whole_frame(capture, self.up, self._own_photos(capture))
        contents.note_if_unsure(self.name, frame)
        return Summary(self.budget.drawn() if self.views else len(capture))

    def load(self, device: Device) -> Model:
        capture, count = self.read(), self.budget.drawn()
        frame = self.frame_of(device, capture)
        contents.note_if_unsure(self.name, frame)
        if self.views and len(capture) > count:
            log.info(
                f"{self.name}: its {len(capture):,} {contents.noun_of(capture)}s are drawn as "
                f'{count:,} points of light: raise points for more, or use style = "photo" for all'
            )
        return capture_model(device, capture, frame, self.floor, self.views, count)


class PointCloudSource(CaptureSource):
    """It differs only in its default style."""

    noun = "a point cloud"
    default_cases = ("capture",)
