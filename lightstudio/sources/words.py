"""Words as a source. Their letters are traced as a mask, then given depth and a little spray."""

import hashlib
import math
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.core.exact_arrays import WHITE, box_blur, uniform
from lightstudio.core.records import record
from lightstudio.core.vectors import Size, Vector
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import Points, Viewpoint, nearest_levels
from lightstudio.formats.text.bidi import runs_leftwards
from lightstudio.formats.text.colour_glyphs import draw_colour_glyphs
from lightstudio.formats.text.fill import fill
from lightstudio.formats.text.layout import LONGEST_WORD, lay_out, typeset, widest_word
from lightstudio.formats.text.lettering import Lettering
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.render import light_colours
from lightstudio.render.model import Model
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.trace_cache import traced_model
from lightstudio.render.subject import Subject
from lightstudio.score.compile.backdrop import Backdrop
from lightstudio.score.compile.context import Context, WrittenShot
from lightstudio.score.compile.text import compile_lettering, frame_sides, require_glyphs
from lightstudio.score.description import Style
from lightstudio.score.easing import smootherstep
from lightstudio.score.keys import Table
from lightstudio.score.shot import Shot
from lightstudio.score.source import PointBudget, Reading, Source, Summary
from lightstudio.sources.picture import trace_flat
from lightstudio.sources.tables import LARGEST_WORDS, WordsTable

SMALLEST_UNWRAPPED = 0.17  # a font size, where the score gives none
TALLEST, WIDTH_WITH_A_SIZE = 0.6, 0.9  # shares of the frame
GAIN = 1.7  # letters may glow brighter than a picture, whose highlights would burn out
INK_GAIN = 1.25
LAYER_BOOST = 1.75  # a layer has to outshine what is behind it
VIVID_GAIN = 0.8 * light_colours.GAIN  # the lamp and the sparkle of words add the rest
PASTEL = 0.7  # a colour of less saturation, in linear light, loses little by burning to white
MASK_SIDE = 2400
THICKNESS, RIM_WIDTH = 0.16, 0.014  # ems
SPRAY_SHARE, SPRAY_REACH = 0.1, 0.6  # of the points; in ems
EMOJI_EMPHASIS = 3  # at which points sparkle least, so that a small face can be read


class MaskPlacement(NamedTuple):
    """As `fill` takes it."""

    em: float
    x: float
    y: float
    size: Size


@record
class WordsSource(Source):
    noun = "a shot of words"
    table: ClassVar[type[Table]] = WordsTable
    misplaced_key_fix = "a title goes in [[text]]"
    default_cases: ClassVar[tuple[str, ...]] = ("words",)
    opaque = False
    vivid_gain: ClassVar[float] = VIVID_GAIN

    lettering: Lettering
    size: float  # the em, as a share of the shorter side
    color: Vector
    aspect: Fraction  # of the film
    lines: int = 1
    boost: float = 1
    vividness: float = 0  # from 0 to 1: how far it keeps its colour, and does not burn to white
    style: Style = "light"
    lift: float = 0  # above the frame's middle, as a share of the shorter side

    @classmethod
    def style_on(cls, backdrop: Backdrop, table: Any, usual: Style) -> Style:
        return backdrop.style_for(table.color, usual) if table.color else usual

    @classmethod
    def compile(cls, context: Context, shot: WrittenShot, budget: PointBudget) -> Self:
        table: WordsTable = shot.table
        here, diagnostics, (across, down) = shot.here, context.diagnostics, frame_sides(context)
        lettering, size, lines = cls.lettering_of(context, shot), table.size or LARGEST_WORDS, 1
        if table.text:
            context.refuse(table, here, ["fit"], f"fit is for a picture, not {cls.noun}: remove it")
        elif not (diagnostics.has((*here, "source")) or diagnostics.has((*here, "text"))):
            diagnostics.add(
                here, f'"source" is missing: name a picture here, or give the {here[0]} text'
            )
        if table.text and not diagnostics.has((*here, "font")):
            with diagnostics.at(*here, "text"):
                require_glyphs(lettering)
                if table.size:
                    room = (table.width or WIDTH_WITH_A_SIZE) * across
                    if (needed := 1.001 * widest_word(lettering)) * size > room:
                        size = room / needed
                        note = f"a word would not fit, so the size is {size:.3g}"
                        diagnostics.warn((*here, "size"), f"{note}: lower size, or raise width")
                    lettering = replace(lettering, width=room / size)
                else:
                    width = (table.width or shot.defaults.width) * across
                    lettering, size = _fitted(lettering, width, TALLEST * down)
                if typeset(lettering).ink is None:
                    raise ValueError("this text draws nothing: write some words")
                lines = len(lay_out(lettering).lines)
        return replace(cls.of(context, shot, budget, lettering, size), lines=lines)

    @staticmethod
    def lettering_of(context: Context, shot: WrittenShot) -> Lettering:
        lettering = compile_lettering(context, shot.table, shot.defaults, shot.here)
        tracking = shot.table.tracking or shot.defaults.tracking
        return replace(lettering, tracking=tracking, in_colour=True)

    @classmethod
    def of(
        cls, context: Context, shot: WrittenShot, budget: PointBudget, text: Lettering, size: float
    ) -> Self:
        """In that shot's colour and style."""
        color = shot.table.color or shot.defaults.color
        words = cls(budget, text, size, color, context.aspect, style=shot.style)
        if shot.style != "light":
            return words
        saturation = 1 - min(color) / max(color) if any(color) else 0
        vividness = smootherstep((saturation - PASTEL) / (1 - PASTEL))
        boost = LAYER_BOOST if shot.here[0] == "layer" else 1
        return replace(words, boost=boost, vividness=vividness)

    def complete(
        self, context: Context, written: WrittenShot, shot: Shot, before: Shot | None
    ) -> Shot:
        has_own_embers = shot.has_own_embers or written.table.color is not None
        return replace(shot, rig=replace(shot.rig, fit="words"), has_own_embers=has_own_embers)

    @property
    def reading_order(self) -> Reading:
        return Reading(not runs_leftwards(self.lettering.text), self.lines)

    @property
    def extent(self) -> float:
        return min(self.size / SMALLEST_UNWRAPPED, 1)

    @property
    def files(self) -> tuple[Path, ...]:
        return self.lettering.fonts

    @property
    def name(self) -> str:
        return f'"{self.alt_text("light")}"'

    short_name = name

    def alt_text(self, style: str) -> str:
        return " ".join(self.lettering.text.split())

    @property
    def mask_em(self) -> float:
        left, top, right, bottom = typeset(self.lettering).ink or (0, 0, 1, 1)
        return MASK_SIDE / max(right - left, bottom - top)

    @property
    def mask_placement(self) -> MaskPlacement:
        """The box around the letters' ink."""
        (left, top, right, bottom), em = typeset(self.lettering).ink or (0, 0, 1, 1), self.mask_em
        size = math.ceil((right - left) * em), math.ceil((bottom - top) * em)
        return MaskPlacement(em, -left * em, -top * em, size)

    def read(self) -> Picture:
        return self._drawn()[0]

    def _drawn(self) -> tuple[Picture, NDArray[np.uint8] | None]:
        """All its ink in white, and the RGBA of any glyphs that have colours of their own."""
        block, placement = typeset(self.lettering), self.mask_placement
        mask, coloured = np.zeros(placement.size[::-1], np.uint8), None
        if letters := fill(block, *placement):
            mask[letters.region] = letters.alpha
        if block.coloured:
            own = tuple(nearest_levels(self.color).tolist())
            coloured = draw_colour_glyphs(block, *placement, own)
            coloured[mask > coloured[..., 3]] = *own, 0
            mask = np.maximum(mask, coloured[..., 3])
        if not mask.any():
            raise InputError("this text draws nothing: write some words")
        return Picture(np.full((*mask.shape, 3), 255, np.uint8), mask), coloured

    def digest(self) -> None:
        return None

    def inspect(self) -> Summary:
        self.read()
        return Summary(self.budget.drawn())

    def load(self, device: Device) -> Model:
        if typeset(self.lettering).coloured:
            return self.trace(device)[0]  # the cache cannot keep the letters' gain

        def trace_and_place() -> Cloud:
            picture = self.read()
            cloud = trace_flat(device, picture, self.budget.drawn(), self.name)
            return Cloud.upload(device, _placed_in_frame(self, picture, cloud.download()))

        model = traced_model(device, self._trace_key, trace_and_place)
        return self._boxed(model, self._gain(model.subject))

    def trace(self, device: Device) -> tuple[Model, Points]:
        """With no cache. It also gives the points as they lay on the mask."""
        picture, coloured = self._drawn()
        traced = trace_flat(device, picture, self.budget.drawn(), self.name).download()
        placed = _placed_in_frame(self, picture, traced)
        # Before emoji get their colours, so that letters are as bright beside them as without.
        gain = self._gain(Subject.of(placed.first(abi.MAX_STARS)))
        if coloured is not None:
            columns, rows = (traced.uv.astype(np.float64) * coloured.shape[1::-1]).astype(np.intp).T
            rgba = np.pad(coloured, ((0, 1), (0, 1), (0, 0)), "edge")[rows, columns]
            placed = self._in_own_colours(placed, rgba, gain)
        return self._boxed(Model.of(Cloud.upload(device, placed)), gain), traced

    def _gain(self, subject: Subject) -> float:
        gain = subject.gain * GAIN * self.boost
        return gain + (self.vivid_gain - gain) * self.vividness

    def _in_own_colours(self, points: Points, rgba: NDArray[np.uint8], gain: float) -> Points:
        """An emoji must neither burn to white nor have a rim, as letters do."""
        own, levels, weight = rgba[:, 3] > 0, rgba[:, :3], 1.0
        if self.style == "light":
            levels = light_colours.as_light(levels, False)
            weight = self.vivid_gain / gain / EMOJI_EMPHASIS
        elif self.style == "ink":
            weight = 1 / INK_GAIN / EMOJI_EMPHASIS
        return replace(
            points,
            color=np.where(own[:, None], levels, points.color),
            weight=np.where(own, points.weight * np.float32(weight), points.weight),
            emphasis=np.where(own, np.float32(EMOJI_EMPHASIS), points.emphasis),
        )

    def _boxed(self, model: Model, gain: float) -> Model:
        block, em = typeset(self.lettering), 2 * self.size * min(float(self.aspect), 1)
        left, top, right, bottom = block.ink or (0, 0, 1, 1)
        x, y = block.width / 2, block.height / 2 + self.lift / self.size
        box = (left - x) * em, (right - x) * em, (y - bottom) * em, (y - top) * em
        subject = replace(model.subject, gain=gain, box=box, spray=SPRAY_REACH * em)
        return replace(model, subject=subject, ink_gain=INK_GAIN)

    def _trace_key(self) -> str:
        """Outlines stand for the text and its fonts, and are quicker to get than its pixels."""
        block = typeset(self.lettering)
        shape = hashlib.sha256(block.edges.tobytes()).hexdigest(), block.width, block.height
        colour = self.color, self.vividness
        return repr((shape, self.size, self.lift, colour, self.aspect, self.budget.drawn()))


def _fitted(lettering: Lettering, across: float, down: float) -> tuple[Lettering, float]:
    """The lines as written, unless wrapping them makes the letters much larger."""

    def size_of(lettering: Lettering) -> float:
        layout = lay_out(lettering)
        return min(across / (layout.width or 1), down / (layout.height or 1), LARGEST_WORDS)

    sizes = {lettering: size_of(lettering)}
    if sizes[lettering] >= SMALLEST_UNWRAPPED:
        return lettering, sizes[lettering]
    words = replace(lettering, text="\n".join(lettering.text.split()))
    width, narrowest = lay_out(lettering).width, lay_out(words).width
    # Text with no spaces may break anywhere; other text never within a word.
    narrowest = narrowest if narrowest < LONGEST_WORD else 4
    widths = []
    while width > narrowest:
        widths.append(width := max(0.8 * width, narrowest))
    for width in reversed(widths):
        # Wrapped lines fill over a third of their width, so wider ones would be smaller still.
        if 3 * across / width < min(max(sizes.values()), SMALLEST_UNWRAPPED):
            break
        wrapped = replace(lettering, width=width * 1.001)
        sizes[wrapped] = size_of(wrapped)
    # The widest that is large enough, or else the largest.
    best = max(sizes, key=lambda one: (min(sizes[one], SMALLEST_UNWRAPPED), one.width or math.inf))
    return best, sizes[best]


def _rim(picture: Picture, traced: Points, em: float) -> NDArray[np.float64]:
    """0 deep inside a letter, and about 1 on its outline. `em` is in the picture's pixels."""
    assert picture.mask is not None
    radius = math.ceil(RIM_WIDTH * em)
    cells = (traced.uv.astype(np.float64) * picture.mask.shape[::-1]).astype(np.int64) + 2 * radius
    return 2 - box_blur(picture.mask, radius)[cells[:, 1], cells[:, 0]] * (2 / WHITE)


def _placed_in_frame(words: WordsSource, picture: Picture, traced: Points) -> Points:
    """Moves points traced from the letters into the middle of a picture of the film's shape."""
    block, aspect, count = typeset(words.lettering), float(words.aspect), len(traced)
    left, top, right, bottom = block.ink or (0, 0, 1, 1)
    em = 2 * words.size * min(aspect, 1)
    across, down = (right - left) * em, (bottom - top) * em
    u, v = traced.uv.astype(np.float64).T
    middle = block.height / 2 + words.lift / words.size
    x, y = (left - block.width / 2) * em + u * across, (middle - top) * em - v * down

    chance = [uniform(stream, count) - 0.5 for stream in range(7)]
    loose = np.maximum(chance[0] - 0.5 + SPRAY_SHARE, 0) / SPRAY_SHARE
    spray = SPRAY_REACH * em * loose * loose
    x, y = x + spray * (chance[1] + chance[2]), y + spray * (chance[3] + chance[4])
    z = (THICKNESS * em + 3 * spray) * (chance[5] + chance[6]) / 2
    rim = _rim(picture, traced, picture.rgb.shape[1] / (right - left))
    emphasis, levels = 0.45 + 1.5 * np.minimum(rim, 1), nearest_levels(words.color)[None]
    emphasis += (1 - emphasis) * words.vividness
    vivid = light_colours.as_light(levels, False).astype(np.float64)
    levels = np.rint(levels + (vivid - levels) * words.vividness).astype(np.uint8)
    view = Viewpoint(aspect, traced.viewpoint.fov, 0, "even")
    # Along the rays from the eye, so that the outline is sharp from the front.
    nearer = 1 - z / view.eye
    return replace(
        traced,
        position=np.stack([x * nearer, y * nearer, z], 1).astype(np.float32),
        normal=np.tile(np.array([0, 0, 1], np.float32), (count, 1)),
        color=np.tile(levels, (count, 1)),
        uv=np.stack([0.5 + x / (2 * aspect), 0.5 - y / 2], 1).astype(np.float32),
        weight=traced.weight * np.float32(across * down / (4 * aspect)),
        emphasis=emphasis.astype(np.float32),
        viewpoint=view,
    )
