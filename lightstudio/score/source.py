"""The protocol that every kind of source follows. The kinds are in lightstudio/sources.

A source is part of a frame's description, so it is a small hashable value that names files. Its
class says how a score's keys become that value, and the value says how its files are loaded.
"""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from lightstudio.core.records import record

if TYPE_CHECKING:
    from lightstudio.core.vectors import Vector
    from lightstudio.native.device import Device
    from lightstudio.render.model import Model
    from lightstudio.score.compile.backdrop import Backdrop
    from lightstudio.score.compile.context import Context, WrittenShot
    from lightstudio.score.description import Style
    from lightstudio.score.keys import Table
    from lightstudio.score.overrides import Overrides
    from lightstudio.score.shot import Shot

FEWEST_IN_A_DRAFT = 1024  # the stars, from which framing and exposure come too

# Decoding takes several times a file's own memory, so threads take turns at it.
DECODING = threading.Lock()


class PointBudget(NamedTuple):
    points: int | None  # None takes all that a file holds, up to the cap
    cap: int
    thinning: int  # a draft draws one point in this many

    def drawn(self, available: int | None = None) -> int:
        count = available or self.points or self.cap
        return max(count // self.thinning, min(count, FEWEST_IN_A_DRAFT))


class Summary(NamedTuple):
    points: int  # how many are drawn
    aspect: float | None = None  # width over height, if it has a shape of its own


class Reading(NamedTuple):
    """The order in which words or a logo are read."""

    rightwards: bool
    lines: int


@record
class Source(ABC):
    noun: ClassVar[str]  # for messages: "a picture"
    table: ClassVar[type[Table]]  # the keys that only this kind has
    misplaced_key_fix: ClassVar[str] = "remove it"  # for such a key in a shot of another kind
    default_cases: ClassVar[tuple[str, ...]] = ()  # choose among the defaults of shared keys
    # It has a back and coordinates of its own. Any other source is a relief that faces the camera.
    volumetric: ClassVar[bool] = False
    opaque: ClassVar[bool] = True  # in the photo style, it is a rectangle that hides what is behind
    settles: ClassVar[bool] = False  # its model has artwork, which its points can settle into

    budget: PointBudget

    # From a score to a source.

    @classmethod
    @abstractmethod
    def compile(cls, context: Context, shot: WrittenShot, budget: PointBudget) -> Self:
        """Mistakes go to `context.diagnostics`."""

    @classmethod
    def default_score(cls, path: Path, overrides: Overrides) -> dict[str, Any]:
        """The tables of the film that a bare file gives."""
        overrides.refuse_capture_options(path, "it is no capture: leave that out")
        overrides.refuse_invert_depth(path)
        return {"shot": [{"source": path.name}]}

    @classmethod
    def style_on(cls, backdrop: Backdrop, table: Any, usual: Style) -> Style:
        """Its default style, where the usual one may not be able to show its colours."""
        return usual

    @classmethod
    def own_duration(cls, context: Context, index: int) -> Fraction | None:
        """How long that shot lasts if nothing else in the score decides it."""
        return None

    def complete(
        self, context: Context, written: WrittenShot, shot: Shot, before: Shot | None
    ) -> Shot:
        """Lets it change its compiled shot, for example to bring a camera of its own."""
        return shot

    # What it shows.

    @property
    @abstractmethod
    def files(self) -> tuple[Path, ...]:
        """All that it reads, the main one first."""

    @property
    def bundle(self) -> tuple[Path, ...]:
        """Those of its files that name one another, and so must be copied together."""
        return ()

    @property
    def name(self) -> str:
        return str(self.files[0])

    @property
    def short_name(self) -> str:
        return self.files[0].name

    def alt_text(self, style: str) -> str:
        """For a web page, which must not give a file's name away."""
        return "A moving picture" if style == "photo" else f"A picture in points of {style}"

    @property
    def reading_order(self) -> Reading | None:
        return None

    @property
    def extent(self) -> float:
        """Below 1 if it is small in the frame. A layer's glow and flights shrink by as much."""
        return 1

    def at(self, time: Fraction) -> Source:
        """What it shows that many seconds into its shot. Equal results are loaded only once."""
        return self

    @property
    def up(self) -> Vector | None:
        """Of a volumetric source, where it is given."""
        return None

    def seen_by(self, shot: Shot, up: Vector | None) -> Self:
        """The source with that up, prepared for that shot's camera."""
        return self

    def for_any_view(self) -> Self:
        """The source without what `seen_by` prepared. That is for the photo style."""
        return self

    # Its contents. Each of these raises an InputError for a bad file.

    @abstractmethod
    def read(self) -> object:
        """The decoded contents, on the host."""

    @abstractmethod
    def digest(self) -> str | None:
        """A hash of the decoded contents, or None if its files' bytes stand for them."""

    @abstractmethod
    def inspect(self) -> Summary:
        """Reads it, and logs whatever a render would say about it."""

    def aspect_in_header(self) -> float | None:
        """Width over height, if a quick look can tell. It does not raise."""
        return None

    def point_count(self) -> int:
        """Outside a draft."""
        return self.budget.points or self.budget.cap

    def preload(self) -> None:  # noqa: B027
        """May do the host's part of the next `load` now, while a GPU is still starting. That `load`
        raises any error."""

    @abstractmethod
    def load(self, device: Device) -> Model: ...


class Kind(NamedTuple):
    """How to tell a kind of source without its code, which a film that lacks it never imports."""

    location: str  # of its class, as module:name
    table: type[Table]
    # Whether a shot with this `source` is of this kind. It must be quick, and not raise.
    claims: Callable[[Path | None], bool]
    # Whether a shot's own keys make it of this kind, or None if they leave it to `claims`.
    demanded_by: Callable[[Path | None, Any], bool | None] = lambda path, table: None

    @property
    def source(self) -> type[Source]:
        module, _, name = self.location.partition(":")
        found: type[Source] = getattr(import_module(module), name)
        return found
