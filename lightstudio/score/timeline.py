"""A film's shots in time, and the description of any one frame."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

from lightstudio.errors import InputError
from lightstudio.score.animated import Track
from lightstudio.score.description import Camera, Frame, Lamp, Layer, Look, Source, Style
from lightstudio.score.lines import Lines
from lightstudio.score.moves import pose_of
from lightstudio.score.units import Size, Vector, format_time, parse_time, round_half_up

Tracks = Mapping[str, Track]


def _values(tracks: Tracks, time: Fraction) -> dict[str, Any]:
    return {name: track.at(time) for name, track in tracks.items()}


@dataclass(frozen=True)
class Shot:
    source: Source
    start: Fraction
    end: Fraction
    frames: range
    style: Style
    move: str
    look: Tracks
    lamp: Tracks
    camera: Tracks

    def layer(self, film_time: Fraction, seed: int) -> Layer:
        # A cut is rounded to a frame, which can fall just before the shot's start.
        time = max(film_time - self.start, Fraction(0))
        camera = _values(self.camera, time)
        pose = pose_of(self.move, float(time / (self.end - self.start)), camera.pop("amount"))
        return Layer(
            self.source,
            float(time),
            seed,
            Look(self.style, **_values(self.look, time)),
            Lamp(**_values(self.lamp, time)),
            Camera(pose, **camera),
        )


@dataclass(frozen=True)
class Timeline:
    path: Path
    text: str
    size: Size
    fps: Fraction
    seed: int
    background: Track
    markers: Mapping[str, Fraction]
    shots: tuple[Shot, ...]

    @property
    def frame_count(self) -> int:
        return self.shots[-1].frames.stop

    @property
    def duration(self) -> Fraction:
        return self.shots[-1].end

    @property
    def sources(self) -> list[Source]:
        return self.sources_in(range(self.frame_count))

    def sources_in(self, numbers: range) -> list[Source]:
        shots = (
            s for s in self.shots if s.frames.start < numbers.stop and s.frames.stop > numbers.start
        )
        return list(dict.fromkeys(shot.source for shot in shots))

    @property
    def files(self) -> set[Path]:
        return {self.path, *(path for source in self.sources for path in source.files)}

    def frame_at(self, time: str | float | Fraction) -> int:
        """The nearest frame. The film's very end gives `frame_count`, one past the last."""
        try:
            seconds = parse_time(time).resolve(self.fps, self.markers)
        except ValueError as error:
            raise InputError(f"{self.path}: {error}") from None
        number = round_half_up(seconds * self.fps)
        if number > self.frame_count:
            raise InputError(
                f"{self.path}: {format_time(seconds)} is past the film's end: "
                f"give a time up to {format_time(self.duration)}"
            )
        return number

    def frame_showing(self, time: str | float | Fraction) -> int:
        return min(self.frame_at(time), self.frame_count - 1)

    def line_of(self, source: Source) -> int | None:
        index = [shot.source for shot in self.shots].index(source)
        return Lines(self.text).of(("shot", index))

    def require_frame(self, number: int) -> None:
        if not 0 <= number < self.frame_count:
            raise InputError(
                f"{self.path}: there is no frame {number}: use 0 to {self.frame_count - 1}"
            )

    def describe(self, number: int) -> Frame:
        self.require_frame(number)
        time = number / self.fps
        shot = self.shots[bisect_right(self.shots, number, key=lambda shot: shot.frames.stop)]
        layer = shot.layer(time, self.seed) if number in shot.frames else None
        return Frame(self.size, cast(Vector, self.background.at(time)), layer)
