"""A logo or other flat artwork as a source. Its ink is traced, and its points settle into it."""

import math
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import numpy as np

from lightstudio.core.records import record
from lightstudio.core.vectors import Place
from lightstudio.formats.artwork.artwork import Artwork, read_artwork
from lightstudio.formats.artwork.pixels import straight
from lightstudio.formats.artwork.svg_file import is_svg
from lightstudio.formats.depth.maps import depth_beside
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import Points, Viewpoint, nearest_levels
from lightstudio.native.device import Device
from lightstudio.render.artwork import PlacedArtwork
from lightstudio.render.light_colours import GAIN, as_light
from lightstudio.render.model import Model
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.trace_cache import traced_model
from lightstudio.score.compile.backdrop import Backdrop
from lightstudio.score.compile.context import Context, WrittenShot
from lightstudio.score.compile.shots import LAYER_MARGIN
from lightstudio.score.description import Fit, Style
from lightstudio.score.overrides import Overrides
from lightstudio.score.shot import Shot
from lightstudio.score.source import DECODING, PointBudget, Reading, Source, Summary
from lightstudio.sources.picture import PictureSource, trace_flat
from lightstudio.sources.tables import ArtworkTable

MASK_SIDE = 2000  # pixels
WIDEST, TALLEST = 0.78, 0.5  # shares of the frame
LONGEST = 1.15  # of its shorter side
INK_GAIN = 1.1
NEAR_BLACK, NEAR_WHITE = 80, 200  # levels

Levels = tuple[int, ...]


@record
class ArtworkSource(Source):
    noun = "a logo"
    table = ArtworkTable
    misplaced_key_fix = "remove it, or for a flat picture add artwork = true"
    default_cases = ("artwork",)
    opaque = False
    settles = True

    path: Path
    color: Levels | None
    background: Levels | None  # that it is reversed for
    fit: Fit
    aspect: Fraction  # of the film
    is_light: bool

    @classmethod
    def style_on(cls, backdrop: Backdrop, table: Any, usual: Style) -> Style:
        if table.color:
            return backdrop.style_for(table.color, usual)
        # Light keeps any colour only on black, and ink only on white.
        levels = nearest_levels(backdrop.colour)
        is_plain = levels.max() <= NEAR_BLACK or levels.min() >= NEAR_WHITE
        return usual if is_plain and backdrop.shows else "photo"

    @classmethod
    def compile(cls, context: Context, shot: WrittenShot, budget: PointBudget) -> Self:
        table = shot.table
        if table.artwork is False:
            why = "an SVG is always artwork: to trace it as a picture, save it as a PNG"
            context.diagnostics.add((*shot.here, "artwork"), why)
        colour = table.color and tuple(nearest_levels(table.color).tolist())
        if colour:
            context.unused(table, shot.here, "reverse", "with a color")
        if (reverses := table.reverse) is None:
            reverses = not (colour or context.overrides.transparent) and shot.backdrop.shows
        levels = tuple(nearest_levels(shot.backdrop.colour).tolist())
        background = levels if reverses and not colour else None
        fit, is_light = table.fit or shot.defaults.fit, shot.style == "light"
        return cls(budget, shot.path, colour, background, fit, context.aspect, is_light)

    @classmethod
    def default_score(cls, path: Path, overrides: Overrides) -> dict[str, Any]:
        if not is_svg(path) and depth_beside(path):
            return PictureSource.default_score(path, overrides)
        score = super().default_score(path, overrides)
        coming, going = ({"type": name, "scale": 0.6} for name in ("gather", "disperse"))
        score["shot"][0] |= {"duration": 7, "transition": coming, "exit": going}
        return score

    def complete(
        self, context: Context, written: WrittenShot, shot: Shot, before: Shot | None
    ) -> Shot:
        rig = replace(shot.rig, fit="artwork", margin=LAYER_MARGIN * (self.fit == "subject"))
        return replace(shot, rig=rig, has_own_embers=True)

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path,)

    @property
    def reading_order(self) -> Reading:
        return Reading(rightwards=True, lines=1)

    def alt_text(self, style: str) -> str:
        return "A logo"

    def read(self) -> Artwork:
        with DECODING:
            return read_artwork(self.path)

    def digest(self) -> str:
        return self.read().digest()

    def inspect(self) -> Summary:
        self.read()
        return Summary(self.budget.drawn())

    def load(self, device: Device) -> Model:
        shown = self.read()
        if self.color:
            shown = shown.recoloured(self.color)
        elif self.background:
            shown = shown.reversed_for(self.background)
        corner, unit, half = self._placement(shown)
        page = PlacedArtwork(shown, corner, unit)

        def key() -> str:
            placed = corner, unit, self.aspect, self.budget.drawn()
            return repr((shown.digest(), placed, self.is_light, self.background is None))

        model = traced_model(device, key, lambda: self._trace(device, page))
        (x, y), (width, height), (left, top, right, bottom) = corner, shown.size, shown.ink
        across, down = width * unit, height * unit
        box = x + left * across, x + right * across, y - bottom * down, y - top * down
        subject = replace(model.subject, left=-half[0], right=half[0], bottom=-half[1], top=half[1])
        subject = replace(subject, gain=GAIN, box=box)
        return replace(model, subject=subject, artwork=page, ink_gain=INK_GAIN)

    def _placement(self, artwork: Artwork) -> tuple[Place, float, Place]:
        """The page's corner and unit, and half of what is fitted, in the film's shape."""
        (width, height), aspect = artwork.size, float(self.aspect)
        left, top, right, bottom = artwork.ink if self.fit == "subject" else (0, 0, 1, 1)
        across, down = (right - left) * width, (bottom - top) * height
        if self.fit == "subject":
            longest = 2 * LONGEST * min(aspect, 1)
            unit = min(min(2 * WIDEST * aspect, longest) / across, min(2 * TALLEST, longest) / down)
        else:
            unit = (max if self.fit == "cover" else min)(2 * aspect / across, 2 / down)
        corner = -(left + right) / 2 * width * unit, (top + bottom) / 2 * height * unit
        return corner, unit, (across * unit / 2, down * unit / 2)

    def _trace(self, device: Device, page: PlacedArtwork) -> Cloud:
        artwork, aspect = page.shown, float(self.aspect)
        box = [share * artwork.size[index % 2] for index, share in enumerate(artwork.ink)]
        scale = MASK_SIDE / max(box[2] - box[0], box[3] - box[1])
        left, top = math.floor(box[0] * scale), math.floor(box[1] * scale)
        width, height = math.ceil(box[2] * scale) - left, math.ceil(box[3] * scale) - top
        texels = artwork.draw(scale, left, top, width, height)
        picture = Picture(straight(texels), np.ascontiguousarray(texels[..., 3]))
        traced = trace_flat(device, picture, self.budget.drawn(), self.name).download()

        step, count = page.unit / scale, len(traced)
        u, v = traced.uv.astype(np.float64).T
        x, y = (
            page.corner[0] + (left + u * width) * step,
            page.corner[1] - (top + v * height) * step,
        )
        points = Points(
            position=np.stack([x, y, np.zeros(count)], 1).astype(np.float32),
            normal=np.tile(np.array([0, 0, 1], np.float32), (count, 1)),
            color=as_light(traced.color, not self.background) if self.is_light else traced.color,
            uv=np.stack([0.5 + x / (2 * aspect), 0.5 - y / 2], 1).astype(np.float32),
            weight=traced.weight * np.float32(width * height * step * step / (4 * aspect)),
            emphasis=np.ones(count, np.float32),
            viewpoint=Viewpoint(aspect, traced.viewpoint.fov, 0, "even"),
        )
        return Cloud.upload(device, points)
