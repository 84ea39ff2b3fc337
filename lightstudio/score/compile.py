"""From a valid score to its timeline: times are resolved, defaults filled in and files found."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from lightstudio.score.animated import Animated, Table, Track
from lightstudio.score.description import DEFAULT_POINTS, Source, Style, is_traced_file
from lightstudio.score.easing import linear
from lightstudio.score.lines import KeyPath
from lightstudio.score.mistakes import Mistakes
from lightstudio.score.model import DEFAULT_DENSITY, DEFAULTS, LIMITS, Score, ShotTable
from lightstudio.score.timeline import Shot, Timeline
from lightstudio.score.units import LONGEST_FILM, Time, format_time, parse_time, round_half_up

DEFAULT_DURATION = Fraction(5)
BLACK = Track((Fraction(0),), ((0.0, 0.0, 0.0),), (linear,))


class Compiler:
    def __init__(self, score: Score, thinning: int, mistakes: Mistakes) -> None:
        self._score, self._thinning, self._mistakes = score, thinning, mistakes
        self._path = mistakes.path
        self._fps = score.film.fps
        self._markers: dict[str, Fraction] = {}

    def timeline(self) -> Timeline:
        # A marker may name another, wherever that is written.
        for name, time in sorted(
            self._score.markers.items(), key=lambda pair: bool(pair[1].marker)
        ):
            with self._mistakes.at("markers", name):
                self._markers[name] = time.resolve(self._fps, self._markers)
                if parse_time(name).marker != name:
                    raise ValueError(f'the name "{name}" reads as a time: start it with a letter')
        shots = tuple(self._shot(index, *span) for index, span in enumerate(self._spans()))
        film = self._score.film
        background = self._tracks(Fraction(0), shots[-1].end, (("film",), film))
        return Timeline(
            self._path,
            self._mistakes.text,
            film.size,
            self._fps,
            film.seed,
            background.get("background", BLACK),
            self._markers,
            shots,
        )

    def _frame(self, time: Fraction) -> int:
        return round_half_up(time * self._fps)

    def _seconds(self, time: Time | None, *key: str | int) -> Fraction | None:
        if time is not None:
            with self._mistakes.at(*key):
                return time.resolve(self._fps, self._markers)
        return None

    def _spans(self) -> Iterator[tuple[Fraction, Fraction]]:
        shots = self._score.shot
        ats = [self._seconds(shot.at, "shot", index, "at") for index, shot in enumerate(shots)]
        sure = not self._mistakes.concern("at", "duration", "fps", "markers")
        end = Fraction(0)
        for index, (shot, at, next_at) in enumerate(zip(shots, ats, [*ats[1:], None], strict=True)):
            start = end if at is None else at
            if sure and self._frame(start) < self._frame(end):
                self._mistakes.add(
                    ("shot", index, "at"),
                    f"this shot starts at {format_time(start)}, before the previous one ends at "
                    f"{format_time(end)}: start it later, or shorten that one",
                )
            duration = self._seconds(shot.duration, "shot", index, "duration")
            if shot.duration and duration is not None:
                end = duration if shot.duration.marker else start + duration
            elif next_at is not None and next_at > start:
                end = next_at
            else:
                end = start + DEFAULT_DURATION
            if end > LONGEST_FILM >= start:
                self._mistakes.add(("shot", index), "the film runs past 24 hours: shorten it")
            yield start, end

    def _shot(self, index: int, start: Fraction, end: Fraction) -> Shot:
        shot, shared, here = self._score.shot[index], self._score.look, ("shot", index)
        frames = range(self._frame(start), self._frame(end))
        if not frames and not self._mistakes.concern("fps"):
            self._mistakes.add(
                (*here, "duration"), "this shot is too short to get a frame: make it longer"
            )
        style = shot.look.style or shared.style or "light"
        defaults = DEFAULTS[style]
        # A camera that is placed by hand goes only where it is told.
        move = shot.camera.move or (None if shot.camera.position else defaults.camera.move)
        looks = [((), defaults.look), (("look",), shared), ((*here, "look"), shot.look)]
        return Shot(
            self._source(shot, style, here),
            start,
            end,
            frames,
            style,
            move or "still",
            self._tracks(start, end, *looks),
            self._tracks(start, end, *(((*key, "light"), look.light) for key, look in looks)),
            self._tracks(start, end, ((), defaults.camera), ((*here, "camera"), shot.camera)),
        )

    def _tracks(
        self, start: Fraction, end: Fraction, *tables: tuple[KeyPath, Table]
    ) -> dict[str, Track]:
        """Later tables override earlier ones, key by key."""

        def seconds(time: Time) -> Fraction:
            # A marker is a moment of the film; other times count from the shot's start.
            return time.resolve(self._fps, self._markers) - (start if time.marker else 0)

        def frame_time(time: Fraction) -> Fraction:
            return self._frame(start + time) / self._fps - start

        tracks = {}
        for key, table in tables:
            for name, value in table:
                if isinstance(value, Animated):
                    with self._mistakes.at(*key, name):
                        track = value.track(end - start, seconds, LIMITS.get(name))
                        tracks[name] = track.with_holds_on(frame_time)
                        if "shot" in key and track.times[0] >= end - start > 0:
                            self._mistakes.warn(
                                (*key, name),
                                "these keys start after their shot ends: count from its start",
                            )
        return tracks

    def _source(self, shot: ShotTable, style: Style, here: KeyPath) -> Source:
        cap, points = self._score.film.max_points, shot.points
        if points and points > cap and not self._mistakes.concern("max_points"):
            self._mistakes.add(
                (*here, "points"),
                f"{points:,} points is over the cap of {cap:,}: "
                f"to allow it, set max_points = {points:_} under [film]",
            )
        path = self._file(shot.source, (*here, "source"))
        if is_traced_file(path):
            for name in ("depth", "mask", "density"):
                if getattr(shot, name):
                    self._mistakes.add(
                        (*here, name),
                        f"a traced file has its {name} already: remove this, or trace it again",
                    )
        elif points is None:
            points = min(DEFAULT_POINTS[style], cap)
        return Source(
            path,
            self._file(shot.depth, (*here, "depth")) if shot.depth else None,
            self._file(shot.mask, (*here, "mask")) if shot.mask else None,
            shot.density or DEFAULT_DENSITY[style],
            points,
            cap,
            self._thinning,
        )

    def _file(self, name: str, key: KeyPath) -> Path:
        path = self._path.parent / name
        try:
            found = path.is_file()
        except OSError:
            found = False
        if not found and not self._mistakes.has(key):
            self._mistakes.add(key, f"there is no file {path}: paths start at the score's folder")
        return path
