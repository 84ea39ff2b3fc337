"""The part of a film that a page shows: one shot, alone and at rest."""

import logging
from dataclasses import replace
from fractions import Fraction

from lightstudio.core.errors import InputError
from lightstudio.core.records import record
from lightstudio.core.vectors import Vector
from lightstudio.score.description import Frame, Layer, Style
from lightstudio.score.shot import Shot
from lightstudio.score.timeline import Timeline
from lightstudio.score.units import overlap

PAGE_POINTS: dict[Style, int] = {"light": 200_000, "ink": 200_000, "photo": 400_000}
MOST_MINUTES = 10  # a browser holds the sound decoded, at 23 MB a minute

log = logging.getLogger(__name__)


@record
class Clip:
    timeline: Timeline
    shot: Shot
    frames: range

    @property
    def closed(self) -> bool:
        return self.shot.span.closed and self.frames == self.shot.span.frames

    def time(self, number: int) -> Fraction:
        return number / self.timeline.fps

    def frame(self, number: int) -> Frame:
        return self.timeline.alone(self.shot, number)

    def layer(self, number: int) -> Layer:
        return self.frame(number).layers[0]

    def background(self, number: int) -> Vector:
        colour: Vector = self.timeline.tracks["background"].at(self.time(number))
        return colour

    def spread(self, steps: int) -> list[int]:
        """Frames from the first to the last."""
        return [self.frames[(len(self.frames) - 1) * step // steps] for step in range(steps + 1)]


def chosen_shot(timeline: Timeline, number: int | None, points: int | None) -> Clip:
    """`number` counts from 1, as `check` lists them."""
    count = len(timeline.shots)
    if number is None and count > 1:
        log.warning(f"a page shows one shot, so this is the first of {count}: choose with --shot")
    elif number is not None and not 1 <= number <= count:
        choices = f"1 to {count}" if count > 1 else "1"
        raise InputError(f"{timeline.path}: there is no shot {number}: use {choices}")
    shot = timeline.shots[(number or 1) - 1]
    source, span = shot.source, shot.span
    points = points or min(source.point_count(), PAGE_POINTS[shot.style])
    source = replace(source, budget=source.budget._replace(points=points))
    if source.volumetric:
        drawn = f'points of {shot.style}, as with style = "{shot.style}"'
        log.info(f"on a page, {source.name} is drawn as {drawn}")
    if span.transition or span.exit:
        log.warning("a page repeats its shot, so the shot's transitions are left out")
    if any(overlap(effect.frames, span.frames) for effect in timeline.effects):
        log.warning("a page cannot run kernels, so the effects are left out")
    frames = span.frames[: round(60 * MOST_MINUTES * timeline.fps)]
    if frames != span.frames:
        log.warning(f"a page holds only the first {MOST_MINUTES} minutes of a shot")
    lamps = tuple(lamp for lamp in shot.lamps if any(lamp["strength"].values))
    return Clip(timeline, replace(shot, source=source, lamps=lamps), frames)
