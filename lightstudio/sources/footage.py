"""A video, an animated picture or a numbered sequence as a source."""

from contextlib import closing, suppress
from dataclasses import field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, Self

from lightstudio.core.errors import InputError
from lightstudio.core.records import record
from lightstudio.formats.footage.animation import Animation
from lightstudio.formats.footage.clip import Clip
from lightstudio.formats.footage.footage import Files, Footage, read_footage
from lightstudio.formats.footage.opening import open_clip
from lightstudio.formats.footage.reader import ClipReader
from lightstudio.formats.footage.sequence import files_of
from lightstudio.formats.pictures.picture import PictureOptions
from lightstudio.native.device import Device
from lightstudio.render.footage.playhead import Player
from lightstudio.render.footage.tracing import trace_footage
from lightstudio.render.model import Model
from lightstudio.render.points.tracer import Tracing
from lightstudio.score.compile.context import Context, WrittenShot
from lightstudio.score.description import Density, Style
from lightstudio.score.lines import KeyPath
from lightstudio.score.overrides import Overrides
from lightstudio.score.playback import Playback
from lightstudio.score.shot import Shot
from lightstudio.score.source import PointBudget, Source, Summary
from lightstudio.score.units import format_time
from lightstudio.sources.footage_film import bare_film, whole_laps
from lightstudio.sources.picture import picture_settings
from lightstudio.sources.tables import BackdropChoice, ClipTable


def _files(context: Context, shot: WrittenShot, name: str) -> Files:
    if not (written := getattr(shot.table, name)):
        return ()
    path = context.file(written, (*shot.here, name))
    with context.diagnostics.at(*shot.here, name):
        return context.shared(("frames", path), partial(files_of, path))
    return (path,)


def _timing(context: Context, table: Any, here: KeyPath) -> tuple[Fraction, Fraction]:
    """Its start and its speed."""
    start = context.after(Fraction(0), table.start, (*here, "start")) or Fraction(0)
    return start, Fraction(1 if table.speed is None else str(table.speed))


@record
class FootageSource(Source):
    noun = "a clip"
    table = ClipTable
    default_cases = ("picture", "pixels")

    # A sequence may have thousands of files, and a source is hashed on every frame.
    colours: Files = field(hash=False)
    depth: Files = field(hash=False)
    mask: Files = field(hash=False)
    reading: PictureOptions
    density: Density
    style: Style
    relief: float
    backdrop: BackdropChoice
    samples: tuple[int, ...] = (0,)  # the frames that place its points

    @classmethod
    def compile(cls, context: Context, shot: WrittenShot, budget: PointBudget) -> Self:
        table: ClipTable = shot.table
        if not table.depth:
            context.unused(table, shot.here, "invert_depth", "without depth")
        context.unused(table, shot.here, "artwork", "for a clip")
        return cls(
            budget,
            _files(context, shot, "source"),
            _files(context, shot, "depth"),
            _files(context, shot, "mask"),
            *picture_settings(shot),
        )

    @classmethod
    def default_score(cls, path: Path, overrides: Overrides) -> dict[str, Any]:
        overrides.refuse_capture_options(path, "it is no capture: leave that out")
        return bare_film(path, overrides)

    @classmethod
    def own_duration(cls, context: Context, index: int) -> Fraction | None:
        path = context.source(index)[0]
        table: Any = context.score.shot[index]
        start, speed = _timing(context, table, ("shot", index))
        with suppress(InputError):  # `complete` reports it
            assert path
            clip = open_clip(files_of(path))
            if speed and (left := clip.times_in(context.clock.fps).length - start) > 0:
                duration = max(left / speed, 1 / context.clock.fps)
                repeats = isinstance(clip, Animation) and table.loop is not False
                return whole_laps(duration) if repeats else duration
        return None

    def complete(
        self, context: Context, written: WrittenShot, shot: Shot, before: Shot | None
    ) -> Shot:
        table, here = written.table, written.here
        if context.diagnostics.has((*here, "source")):
            return shot
        if self.style == "photo" and not (self.depth or table.camera.move):
            shot = replace(shot, rig=replace(shot.rig, move="still"))  # it has motion of its own
        with context.diagnostics.at(*here, "source"):
            clip = open_clip(self.colours)
            with context.diagnostics.at(*here, "start"):
                playback = _playback(context, written, clip, shot)
                samples = playback.samples(clip, shot.span.end - shot.span.start)
                return replace(shot, source=replace(self, samples=samples), playback=playback)
        return shot

    @property
    def files(self) -> tuple[Path, ...]:
        return (*self.colours, *self.depth, *self.mask)

    def read(self) -> Footage:
        return read_footage(self.colours, self.depth, self.mask, self.samples, self.reading)

    def digest(self) -> None:
        return None

    def inspect(self) -> Summary:
        clip = self.read().colours
        with closing(ClipReader(clip, ahead=0)) as reader:
            reader.frame(self.samples[0])
        return Summary(self.budget.drawn(), clip.aspect)

    def aspect_in_header(self) -> float | None:
        with suppress(InputError):
            return open_clip(self.colours).aspect
        return None

    def load(self, device: Device) -> Model:
        tracing, drops = (
            Tracing(self.style, self.backdrop != "keep", self.relief),
            self.backdrop == "drop",
        )
        traced = trace_footage(
            device, self.read(), self.budget.drawn(), self.density, tracing, drops
        )
        return replace(traced[0], player=Player(*traced))


def _playback(context: Context, written: WrittenShot, clip: Clip, shot: Shot) -> Playback:
    times, fps = clip.times_in(context.clock.fps), context.clock.fps
    start, speed = _timing(context, written.table, written.here)
    if start >= times.length:
        raise ValueError(
            f"{written.path.name} ends at {format_time(times.length)}, before this: start earlier"
        )
    # A transition may need a little more than there is, and a jump would spoil it.
    outlasts = start + speed * (shot.span.end - shot.span.start - 1 / fps) > times.length
    loops = outlasts or isinstance(clip, Animation)
    return Playback(
        times, start, speed, loops if written.table.loop is None else written.table.loop
    )
