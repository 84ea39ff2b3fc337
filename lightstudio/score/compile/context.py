"""What every part of the compiler needs: times, files and animated values, with their mistakes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from lightstudio.formats.captures.sog_layout import FOLDER_METAS
from lightstudio.formats.footage.sequence import numbered_files
from lightstudio.score.animated import Animated, Track
from lightstudio.score.clock import Clock
from lightstudio.score.compile.backdrop import Backdrop
from lightstudio.score.description import Style
from lightstudio.score.diagnostics import Diagnostics
from lightstudio.score.fields import Limits
from lightstudio.score.file_lookup import find_file, why_not_found
from lightstudio.score.keys import Table, limits_of
from lightstudio.score.lines import KeyPath
from lightstudio.score.overrides import Overrides
from lightstudio.score.source import Kind, Source
from lightstudio.score.tables import EffectTable, LayerTable, Score, TitleTable
from lightstudio.score.units import Time, format_time

MOST_FILE_HINTS = 100  # each searches a folder, which may hold a picture for every shot
START = Time()

Shared = TypeVar("Shared")
Window = tuple[Fraction, Fraction]  # a start and an end
Interval = tuple[Fraction, Fraction, bool]  # an animation's start, its length, and whether it loops


class WrittenShot(NamedTuple):
    """A shot as its source's kind gets it."""

    table: Any  # a ShotTable that also has the keys of the kind's own table
    defaults: Any  # the same, with every default
    here: KeyPath
    path: Path  # of its `source`, or empty
    style: Style
    backdrop: Backdrop


@dataclass
class Context:
    score: Score
    diagnostics: Diagnostics
    clock: Clock
    kinds: Sequence[Kind]
    overrides: Overrides
    thinning: int
    files: set[Path] = field(default_factory=set)
    _shared: dict[object, Any] = field(default_factory=dict)
    missing_files: int = 0

    @property
    def aspect(self) -> Fraction:
        """Of the final film, which a draft's rounded size may miss."""
        return Fraction(*self.score.film.size)

    def shared(self, key: object, make: Callable[[], Shared]) -> Shared:
        """Made once for all the shots that ask for it."""
        if key not in self._shared:
            self._shared[key] = make()
        made: Shared = self._shared[key]
        return made

    def moment(self, time: Time | None, key: KeyPath) -> Fraction | None:
        return self.after(self.clock.origin_of(time), time, key) if time else None

    def after(self, start: Fraction, time: Time | None, key: KeyPath) -> Fraction | None:
        if time is not None:
            with self.diagnostics.at(*key):
                return self.clock.after(start, time)
        return None

    def before(self, end: Fraction, time: Time | None, key: KeyPath) -> Fraction | None:
        """Where a length starts if it is to finish at `end`."""
        if time is not None:
            with self.diagnostics.at(*key):
                return self.clock.before(end, time)
        return None

    def window(
        self,
        table: TitleTable | EffectTable | LayerTable,
        here: KeyPath,
        noun: str,
        film_end: Fraction,
    ) -> Window | None:
        """When a title, an effect or a layer starts and ends, or None if it gets no frame."""
        frame, start = self.clock.frame, self.moment(table.at, (*here, "at")) or Fraction(0)
        stated = self.after(start, table.duration, (*here, "duration"))
        end = film_end if stated is None else stated
        if frame(start) >= frame(film_end):
            why = f"this {noun} starts after the film ends at {format_time(film_end)}"
            self.diagnostics.warn(here, why)
        elif frame(end) <= frame(start):
            why = f"this {noun} ends at {format_time(end)}, before it gets a frame: end it later"
            self.diagnostics.add((*here, "duration"), why)
        else:
            return start, end
        return None

    def tracks(self, interval: Interval, *tables: tuple[KeyPath, Table]) -> dict[str, Track]:
        """Later tables override earlier ones, key by key."""
        tracks = {}
        for key, table in tables:
            for name, value in vars(table).items():
                if isinstance(value, Animated):
                    with self.diagnostics.at(*key, name):
                        limits = limits_of(type(table), name)
                        tracks[name] = self.track(value, (*key, name), interval, limits)
        return tracks

    def track(
        self, value: Animated[Any], key: KeyPath, interval: Interval, limits: Limits
    ) -> Track:
        if value.keys and len(value.keys) == 1 and value.keys[0].at == START:
            return Track.constant(value.keys[0].value)  # most values are, and this is far quicker
        clock, (start, length, closed) = self.clock, interval

        def seconds(time: Time) -> Fraction:
            elapsed = clock.after(start, time) - start
            return self.in_loop(elapsed, length) if closed else elapsed

        def frame_time(time: Fraction) -> Fraction:
            return clock.frame(start + time) / clock.fps - start

        track = value.track(length, seconds, limits).with_holds_on(frame_time)
        if key[0] in ("shot", "layer") and track.times[0] >= length > 0:
            note = f"these keys start after their {key[0]} ends: count from its start"
            self.diagnostics.warn(key, note)
        if not closed:
            return track
        if value.keys:
            return track.closed(length, clock.fps)
        # `from` and `to` have no times to keep, so they go there and back.
        return track if value.start == value.to else replace(track, round_trip=length)

    def in_loop(self, time: Fraction, period: Fraction) -> Fraction:
        """A loop has whole frames, so it may end just before a key that is written at its end."""
        return min(time, period) if self.clock.frame(time) == self.clock.frame(period) else time

    def unused(self, table: Table, here: KeyPath, names: str, why: str) -> None:
        """Notes each of these keys that is written, since it changes nothing."""
        for name in names.split():
            if name in table.model_fields_set:
                self.diagnostics.warn((*here, name), f"{name} does nothing {why}")

    def refuse(self, table: Table, here: KeyPath, names: Iterable[str], why: str) -> None:
        """Each of these keys that is written is a mistake. `why` has {} for the key's name."""
        for name in names:
            if getattr(table, name) is not None:
                self.diagnostics.add((*here, name), why.format(name))

    def source(self, index: int, entries: str = "shot") -> tuple[Path | None, type[Source]]:
        """A shot's or a layer's file, if it names one, and its kind."""
        path, table = None, getattr(self.score, entries)[index]
        if name := table.source:
            inside = (f"{name}/{meta}" for meta in FOLDER_METAS)  # a SOG may be named by its folder
            path = self.file(next(filter(self._find, inside), name), (entries, index, "source"))

        def takes(kind: Kind) -> bool:
            if (demanded := kind.demanded_by(path, table)) is not None:
                return demanded
            return self.shared(("kind", kind, path), lambda: kind.claims(path))

        return path, next(filter(takes, self.kinds)).source

    def _find(self, name: str) -> Path | None:
        return self.shared(("file", name), lambda: find_file(self.diagnostics.path.parent, name))

    def file(self, name: str, key: KeyPath) -> Path:
        folder = self.diagnostics.path.parent
        if path := self._find(name):
            self.files.update(
                self.shared(("numbered", path), lambda: numbered_files(path)).values() or [path]
            )
        elif not self.diagnostics.has(key):
            is_family = "font" in key and not Path(name).suffix
            family = f'there is no file "{name}": name a font\'s file, not its family'
            self.missing_files += 1
            hint = self.missing_files <= MOST_FILE_HINTS
            self.diagnostics.add(key, family if is_family else why_not_found(folder, name, hint))
        return path or folder / name
