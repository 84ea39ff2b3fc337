"""A picture as a source, with its depth map and its mask."""

import logging
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from PIL import ExifTags

from lightstudio.core.errors import InputError
from lightstudio.core.files import head_of, version_of
from lightstudio.core.records import record
from lightstudio.formats.depth.maps import depth_beside
from lightstudio.formats.pictures.images import open_header
from lightstudio.formats.pictures.picture import (
    NO_DEPTH_HINT,
    Picture,
    PictureOptions,
    read_picture,
)
from lightstudio.native.device import Device
from lightstudio.render.model import Model
from lightstudio.render.photo.layered_picture import LayeredPicture, inpaint
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.survey import survey_picture, without_backdrop
from lightstudio.render.points.trace_cache import traced_model
from lightstudio.render.points.tracer import Tracing, trace_picture
from lightstudio.score.compile.context import Context, WrittenShot
from lightstudio.score.description import Density, Style
from lightstudio.score.overrides import Overrides
from lightstudio.score.source import DECODING, PointBudget, Source, Summary
from lightstudio.sources.tables import BackdropChoice, PictureTable

_WITHOUT_DEPTH = re.compile(rb"\x89PNG|GIF8|RIFF|BM|II\*|MM\0\*")  # RIFF is WebP, the last two TIFF

BARE_SHOT = {"duration": 8, "transition": "gather", "exit": "disperse"}

log = logging.getLogger(__name__)
_preloaded: dict[Hashable, Picture] = {}  # at most one, until it is loaded


def picture_settings(
    shot: WrittenShot,
) -> tuple[PictureOptions, Density, Style, float, BackdropChoice]:
    """The fields that a picture and a clip have after their files."""
    table: PictureTable = shot.table
    return (
        PictureOptions(table.invert_depth, bool(table.invert_mask), table.keep_near),
        table.density or shot.defaults.density,
        shot.style,
        shot.defaults.relief if table.relief is None else table.relief,
        table.backdrop or shot.defaults.backdrop,
    )


@record
class PictureSource(Source):
    noun = "a picture"
    table = PictureTable
    default_cases = ("picture", "pixels")

    path: Path
    depth: Path | None
    mask: Path | None
    reading: PictureOptions
    density: Density
    style: Style = "light"
    relief: float = 1
    backdrop: BackdropChoice = "auto"

    @classmethod
    def compile(cls, context: Context, shot: WrittenShot, budget: PointBudget) -> Self:
        table: PictureTable = shot.table
        if table.invert_depth is not None and not table.depth and _holds_no_depth(shot.path):
            context.unused(table, shot.here, "invert_depth", "without a depth map")
        return cls(
            budget,
            shot.path,
            context.file(table.depth, (*shot.here, "depth")) if table.depth else None,
            context.file(table.mask, (*shot.here, "mask")) if table.mask else None,
            *picture_settings(shot),
        )

    @classmethod
    def default_score(cls, path: Path, overrides: Overrides) -> dict[str, Any]:
        score = super().default_score(path, replace(overrides, invert_depth=None))
        score["shot"][0] |= BARE_SHOT
        if depth := depth_beside(path):
            score["shot"][0]["depth"] = depth.name
        if overrides.invert_depth is not None:
            score["shot"][0]["invert_depth"] = overrides.invert_depth
        return score

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(path for path in (self.path, self.depth, self.mask) if path)

    def read(self) -> Picture:
        with DECODING:
            return read_picture(self.path, self.depth, self.mask, self.reading)

    def digest(self) -> str:
        return self.read().digest()

    def inspect(self) -> Summary:
        height, width = self.read().rgb.shape[:2]
        return Summary(self.budget.drawn(), width / height)

    def aspect_in_header(self) -> float | None:
        with suppress(InputError), open_header(self.path) as image:
            # Asking a PNG for tags that it has not shown yet would decode it.
            turn = image.getexif().get(ExifTags.Base.Orientation) if "exif" in image.info else 1
            return (
                image.height / image.width if turn in (5, 6, 7, 8) else image.width / image.height
            )
        return None

    def _as_saved(self) -> Hashable:
        return self, *map(version_of, self.files)

    def preload(self) -> None:
        _preloaded.clear()
        saved = self._as_saved()
        with suppress(InputError):
            _preloaded[saved] = self.read()

    def load(self, device: Device) -> Model:
        # The file is read even when its points are cached, for their key and for its warnings.
        picture = _preloaded.pop(self._as_saved(), None) or self.read()
        count, name = self.budget.drawn(), self.mask or self.path
        if self.backdrop == "drop":
            with _named(self.path):
                picture = without_backdrop(device, picture)
        # A photo keeps its backdrop's colours in any case, and needs it for its relief.
        finds_backdrop = self.backdrop == "auto" or (self.backdrop, self.style) == ("keep", "photo")
        tracing = Tracing(self.style, finds_backdrop, self.relief)
        with _named(name):
            survey = survey_picture(device, picture) if self.style == "photo" else None
            model = traced_model(
                device,
                lambda: f"{picture.digest()} {count} {self.density} {tracing}",
                lambda: trace_picture(device, picture, count, self.density, tracing, survey),
            )
        if picture.depth is None:
            log.info(NO_DEPTH_HINT)
        if not survey:
            return model
        subject = replace(model.subject, has_steady_border=picture.mask is None)
        photo = LayeredPicture(picture, inpaint(device, survey.maps)[0], survey.relief(self.relief))
        return replace(model, subject=subject, photo=photo)


@contextmanager
def _named(name: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def trace_flat(device: Device, picture: Picture, count: int, name: object) -> Cloud:
    """Evenly, in its own colours. An error starts with `name`."""
    with _named(name):
        return trace_picture(device, picture, count, "even", Tracing(is_flat=True))


def _holds_no_depth(picture: Path) -> bool:
    """By its format alone."""
    try:
        return bool(_WITHOUT_DEPTH.match(head_of(picture)))
    except InputError:
        return False
