"""What one frame shows, as plain hashable values. This is all that the renderer reads."""

from dataclasses import field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, get_args

from lightstudio.core.records import record
from lightstudio.core.vectors import Place, Size, Vector
from lightstudio.formats.text.lettering import Lettering
from lightstudio.score.moves import Pose
from lightstudio.score.source import Source
from lightstudio.score.units import SMALLEST_SIDE

if TYPE_CHECKING:
    from lightstudio.score.look import Look

Style = Literal["light", "ink", "photo"]
EffectStage = Literal["hdr", "ldr"]
EffectValue = bool | int | float | str | Path | tuple[float, ...]
Density = Literal["detail", "even"]
# Words and artwork keep the size that they were set in.
Fit = Literal["subject", "contain", "cover", "words", "artwork"]
DENSITIES: tuple[Density, ...] = get_args(Density)

MOST_POINTS = 1_000_000
MOST_LAMPS = 8
MOST_PULSES = 48
SUBJECT_MARGIN = 0.16
AMBER = 1.0, 0.4, 0.06
DEFAULT_POINTS: dict[Style, int] = {"light": 300_000, "ink": 300_000, "photo": 600_000}


@record
class Lamp:
    position: Vector
    color: Vector
    strength: float
    placed: bool = False  # by the score. Around a capture, any other goes with the camera


@record
class Interpolation:
    """An interpolation between two focuses, whose distances only the loaded source can give."""

    old: "Focus"
    new: "Focus"
    share: float


@record
class FocusPoint:
    """A place in the picture, from 0 to 1 from its top left."""

    u: float
    v: float


Focus = float | Literal["subject", "near", "far"] | FocusPoint | Interpolation


@record
class Framing:
    fit: Fit
    position: Place  # as object-position in CSS
    scale: float
    poses: tuple[Pose, ...] = ()  # from across the shot, all of which the fit allows for
    margin: float = SUBJECT_MARGIN  # of the shorter side, where a position takes it to an edge
    fixed: bool = False  # the camera never changes, so artwork can lie on whole pixels
    is_placed: bool = False  # the score gives the position, so a cover does not follow the subject


@record
class Camera:
    """None leaves a value to be worked out from the cloud."""

    pose: Pose
    framing: Framing
    aperture: float
    roll: float
    up: Vector | None = None
    position: Vector | None = None
    target: Vector | None = None
    fov: float | None = None
    focus: Focus | None = None
    shift: Place = (0, 0)  # to the right and down, in frame heights
    # The rest are for captures.
    angle: float = 0  # degrees round its target, before the move
    facing: Vector | None = None  # in place of a target
    aspect: float | None = None  # of the final film, which a draft's rounded size may miss
    midway: "Camera | None" = None  # the camera half way through the current transition


@record
class Pulse:
    """What one note, or one level of the music, does to the points just now."""

    pitch: float | None  # 0 to 1 from the lowest to the highest; None affects the whole picture
    salt: int  # chooses its points
    spread: float  # scales its area's radius
    glow: Vector = (0, 0, 0)
    gain: float = 0
    swell: float = 0
    scatter: float = 0


# To the right, down, away from the viewer, and outwards from the centre.
Direction = tuple[float, float, float, float]


@record
class Flight:
    """How points leave a shot. Those that arrive do this backwards."""

    front: Direction  # from the first to leave towards the last
    spread: float  # the share of the time that the front takes to pass
    ragged: float
    wind: Direction
    swirl: float
    reach: float
    glow: float
    ember: Vector | None = AMBER  # the colour that glow adds. With none, it is the points' own
    seed: int = 0  # added to the film's
    scale: float = 1  # of the flow's eddies
    fitted: bool = False  # the front crosses the source, and not the whole frame


@record
class TransitionState:
    """How far one shot is through a transition."""

    away: float  # 0 at rest, 1 gone
    opacity: float
    arriving: bool
    flight: Flight | None
    partner: tuple[Source, Camera] | None = None  # where its points go in a morph
    alone: bool = False  # an entrance or an exit


@record
class Blend:
    """How one of the score's own layers meets what is behind it."""

    opacity: float
    shadow: float


@record
class Layer:
    source: Source
    time: float  # seconds into the shot
    period: float  # of a shot that loops, or else 0
    seed: int
    look: "Look"
    lamps: tuple[Lamp, ...]
    camera: Camera
    pulses: tuple[Pulse, ...] = ()
    transition_state: TransitionState | None = None
    blend: Blend | None = None  # a shot has none
    exposures: tuple["Layer", ...] = ()  # with an open shutter, these are drawn in its place
    clip_frame: int | None = None  # the number of the frame that a clip shows


@record
class Title:
    lettering: Lettering
    size: float  # the em, as a share of the shorter side
    position: Place  # on the frame, from 0 to 1 from its top left
    anchor: Place  # the place on the text's box that goes there
    color: Vector
    opacity: float
    shadow: float


@record
class ShippedCode:
    """An effect that is a stage of the library."""

    name: str
    stage: EffectStage
    remembers: bool
    twin: int = 0  # as in EffectCode


class Connection(NamedTuple):
    """A further name for an image, among a script's inputs."""

    name: str
    image: str
    frames_back: int = 0


@record
class EffectCode:
    """A score's own kernel, with its launch script."""

    kernel: Path
    script: Path
    entry: str
    stage: EffectStage
    output: str | None
    has_memory: bool
    connections: tuple[Connection, ...] = ()
    # Its first frame's number, seed and values. Other inputs make another effect of it, which
    # shares nothing that a script has kept.
    opening: tuple[int, int, tuple[tuple[str, EffectValue], ...]] | None = None
    twin: int = 0  # counts effects that are otherwise alike, since each has a memory of its own

    @property
    def frames_back(self) -> int:
        return max((one.frames_back for one in self.connections), default=0)

    @property
    def remembers(self) -> bool:
        return self.has_memory or self.frames_back > 0


@record
class Effect:
    code: EffectCode | ShippedCode
    number: int  # the frame's
    seed: int
    values: tuple[tuple[str, EffectValue], ...]


class FrameLookup(Protocol):
    @property
    def identity(self) -> object:
        """Equal only where every frame is."""

    @property
    def frame_count(self) -> int: ...

    def describe(self, number: int) -> "Frame": ...


@record
class EffectHistory:
    """The earlier frames that reach a frame through its effects' memories."""

    frame_source: FrameLookup
    numbers: range  # below 0 in a loop's lap before

    def frame(self, number: int) -> "Frame":
        return self.frame_source.describe(number % self.frame_source.frame_count)


@record
class Frame:
    size: Size
    background: Vector
    layers: tuple[Layer, ...]  # of the shots: none in a gap, and two in a transition
    titles: tuple[Title, ...] = ()
    effects: tuple[Effect, ...] = ()  # in the order that they run
    # Without it, memories hold what the renderer drew last, which is enough for a quick preview.
    history: EffectHistory | None = field(default=None, compare=False, repr=False)
    # The score's own layers, each from back to front.
    behind: tuple[Layer, ...] = ()
    over: tuple[Layer, ...] = ()

    @property
    def stack(self) -> tuple[Layer, ...]:
        return self.behind + self.layers + self.over

    def within(self, longest_side: int) -> "Frame":
        shrink = min(longest_side / max(self.size), 1)
        width, height = (max(round(side * shrink), SMALLEST_SIDE) for side in self.size)
        return replace(self, size=(width, height))
