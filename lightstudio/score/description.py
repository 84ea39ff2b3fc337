"""What one frame shows, as plain hashable values. This is all that the renderer reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from lightstudio.score.moves import Pose
from lightstudio.score.units import Size, Vector

Style = Literal["light", "photo"]
Density = Literal["detail", "even"]
DENSITIES: tuple[Density, ...] = get_args(Density)

MOST_POINTS = 1_000_000
DEFAULT_CAP = 600_000
FEWEST_IN_A_DRAFT = 1024  # the stars, from which framing and exposure come too
DEFAULT_POINTS: dict[Style, int] = {"light": 300_000, "photo": 600_000}


@dataclass(frozen=True)
class Source:
    path: Path
    depth: Path | None
    mask: Path | None
    density: Density
    points: int | None  # None takes all of a traced file, up to the cap
    cap: int
    thinning: int  # a draft draws one point in this many

    @property
    def is_traced(self) -> bool:
        return is_traced_file(self.path)

    def drawn(self, available: int | None = None) -> int:
        """How many points are drawn, of those that a traced file has available."""
        count = available or self.points or self.cap
        return max(count // self.thinning, min(count, FEWEST_IN_A_DRAFT))

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(path for path in (self.path, self.depth, self.mask) if path)


def is_traced_file(path: Path) -> bool:
    return path.suffix.lower() == ".ply"


@dataclass(frozen=True)
class Look:
    style: Style
    exposure: float
    bloom: float
    point_size: float
    sparkle: float
    twinkle: float
    stars: float
    dust: float


@dataclass(frozen=True)
class Lamp:
    position: Vector
    color: Vector
    strength: float


@dataclass(frozen=True)
class Camera:
    """None leaves a value to be worked out from the cloud."""

    pose: Pose
    aperture: float
    roll: float
    up: Vector
    position: Vector | None = None
    target: Vector | None = None
    fov: float | None = None
    focus: float | None = None


@dataclass(frozen=True)
class Layer:
    source: Source
    time: float  # seconds into the shot
    seed: int
    look: Look
    lamp: Lamp
    camera: Camera


@dataclass(frozen=True)
class Frame:
    size: Size
    background: Vector
    layer: Layer | None  # None in a gap between shots
