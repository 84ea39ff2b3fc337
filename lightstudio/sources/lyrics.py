"""A subtitle file as a layer. Each of its cues is words of light."""

import math
import unicodedata
from bisect import bisect_right
from dataclasses import field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.records import record, values_of
from lightstudio.formats.points import Points
from lightstudio.formats.subtitles.cues import Cue
from lightstudio.formats.subtitles.reader import from_time
from lightstudio.formats.text.bidi import runs_leftwards
from lightstudio.formats.text.fill import fill_edges
from lightstudio.formats.text.layout import SetGlyph, edges_of, lay_out, typeset, widest_word
from lightstudio.formats.text.outline import GRID
from lightstudio.formats.text.shaping import EMOJI
from lightstudio.native.device import Device
from lightstudio.render import light_colours
from lightstudio.render.framing import SUBJECT_FRINGE
from lightstudio.render.model import Model
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.stagger import WordCloud
from lightstudio.score.animated import Track
from lightstudio.score.compile.context import Context, WrittenShot
from lightstudio.score.compile.cue_schedule import MOST_AT_ONCE, Slot, as_sung, stack
from lightstudio.score.compile.cue_spans import CueSpans
from lightstudio.score.compile.shots import LAYER_MARGIN, MUSIC_START
from lightstudio.score.compile.text import cues_within, frame_sides, require_glyphs
from lightstudio.score.cues import CueLayer
from lightstudio.score.shot import Shot
from lightstudio.score.source import PointBudget
from lightstudio.score.tables import Align, TransitionTable
from lightstudio.score.transitions import Participant
from lightstudio.score.validation import validate
from lightstudio.sources.tables import LyricsTable
from lightstudio.sources.words import WordsSource

SIZE, LINE_SPACING, SHADOW, POSITION = 0.08, 1.18, 0.85, (0.5, 1)
WIDTH, UPRIGHT_WIDTH = 0.84, 0.76  # shares of the frame, as are the next
TALLEST = 0.3
# What is kept clear at the top and the bottom. A phone's app covers much of an upright frame.
CLEAR, UPRIGHT_CLEAR = (0.08, 0.1), (0.14, 0.25)
UPRIGHT = Fraction(2, 3)  # the widest such frame
LEADING = 0.3  # ems above the capitals and below the baseline
GAP = 0.35  # ems more between cues that show together
FULL_EXTENT = 0.3  # the size whose glow, shadow and flights are those of a whole shot
USUAL_LENGTH = 14  # ems of text, at the default size, that get the default number of points
EMOJI_LENGTH = 2  # ems that an emoji adds, since it is solid
BOOST = 1.5  # in place of a lamp, which would dim the song's first and last lines
FEWEST_POINTS = 4000
LONGEST_CUE = 1000  # characters
MASK_EM = 2400  # pixels, times the size


class _Area(NamedTuple):
    """Where cues may lie, in shares of the frame's shorter side before the layer's `scale`."""

    width: float
    tallest: float  # of one cue
    room: float  # for a stack, from where it is anchored
    inset: float  # from the margin that every layer has
    anchor: float

    @classmethod
    def of(cls, context: Context, table: Any, anchor: float, scale: float) -> "_Area":
        across, down = frame_sides(context)
        is_upright = context.aspect <= UPRIGHT
        top, bottom = (share * down for share in (UPRIGHT_CLEAR if is_upright else CLEAR))
        width = (table.width or (UPRIGHT_WIDTH if is_upright else WIDTH)) * across
        height = down - top - bottom
        tallest = height if table.size else TALLEST * down
        inset = (bottom if anchor >= 0.5 else top) - LAYER_MARGIN
        room = height * max(anchor, 1 - anchor)
        # Lines that are magnified must still fit the frame.
        grown = max(scale, 1)
        return cls(width / grown, tallest / grown, room / scale, inset / scale, anchor)


@record
class LyricsSource(WordsSource):
    """One cue. It does not name its file, so that an edit there changes only its own frames."""

    noun = "a layer of subtitles"
    table = LyricsTable
    misplaced_key_fix = "remove it"
    default_cases = ("words", "lyrics")
    vivid_gain = light_colours.GAIN  # no lamp adds to it

    word_starts: tuple[int, ...] = ()  # in its text, where its words are timed
    leading: float = 0  # a share of the shorter side, which a cue that shrinks keeps
    inset: float = 0  # see `_Area`
    label: str = field(default="", compare=False)  # of the whole layer

    @classmethod
    def compile(cls, context: Context, shot: WrittenShot, budget: PointBudget) -> Self:
        """With no text yet, since its cues depend on the rest of the layer."""
        table, here = shot.table, shot.here
        if here[0] != "layer":
            why = "{} go in a [[layer]] for words of light, or in [[text]] for titles: move them"
            context.refuse(table, here, ["subtitles"], why)
        context.refuse(
            table, here, ["text", "source"], "a layer with subtitles has no {}: remove one"
        )
        context.refuse(table, here, ["fit"], f"fit is for a picture, not {cls.noun}: remove it")
        blank = cls.of(context, shot, budget, cls.lettering_of(context, shot), table.size or SIZE)
        spacing = table.line_spacing or LINE_SPACING
        lettering = replace(blank.lettering, text="", line_spacing=spacing)
        blank = replace(blank, lettering=lettering, label=Path(table.subtitles).name)
        return replace(blank, boost=BOOST * blank.boost, leading=LEADING * blank.size)

    def complete(
        self, context: Context, written: WrittenShot, shot: Shot, before: Shot | None
    ) -> Shot:
        shot, here = super().complete(context, written, shot, before), written.here
        path = context.file(written.table.subtitles, key := (*here, "subtitles"))
        if not any(map(context.diagnostics.has, (key, (*here, "font")))):
            with context.diagnostics.at(*key):
                return self._layer(context, written, _with_defaults(shot, written.table), path)
        return shot

    def _layer(self, context: Context, written: WrittenShot, shot: Shot, path: Path) -> CueLayer:
        table, span, framing = written.table, shot.span, shot.rig.framing
        warn = partial(context.diagnostics.warn, (*written.here, "subtitles"))
        x, y = framing["position"].values[0]
        area = _Area.of(context, table, min(max(y, 0), 1), max(framing["scale"].values))
        align: Align = table.align or ("left" if x == 0 else "right" if x == 1 else "center")
        blank = replace(self, lettering=replace(self.lettering, align=align), inset=area.inset)

        origin = span.start if table.at else context.shared(MUSIC_START, Fraction)
        sources: dict[Slot, LyricsSource] = {}
        for cue in as_sung(cues_within(path, table.encoding or "utf-8", span.end - origin)):
            start, end = max(origin + cue.start, span.start), min(origin + cue.end, span.end)
            if start < end:
                cue = from_time(cue, start - origin)
                source = blank._showing(cue, f"{path}:{cue.line}: ", area, not table.points)
                if source.lettering.text:
                    sources[Slot(cue, source.height + GAP * self.size, start, end)] = source

        coming = table.transition or validate(TransitionTable, "gather")
        spans = CueSpans(
            context.clock, span, coming, table.exit or validate(TransitionTable, "disperse")
        )
        if crowded := stack(list(sources), area.anchor, area.room, spans.entrance + spans.exit):
            warn(
                f"{path}:{crowded[0].cue.line}: this cue ends early, because more overlap than "
                f"fit ({MOST_AT_ONCE} at most): shorten them, or lower size"
            )
        cues = []
        for slot, source in sources.items():
            own = Participant(source.reading_order, shot.has_own_embers, is_layer=True)
            if cue_span := spans.span_of(slot, own):
                placed = replace(source, lift=slot.lift, label="")
                cues.append(replace(shot, source=placed, span=cue_span))
        cues.sort(key=lambda cue: cue.span.frames.start)
        if cues:
            label = f"{self.label} ({len(cues):,} cue{'s' * (len(cues) > 1)})"
            first = cues[0].source
            assert isinstance(first, LyricsSource)
            span = replace(span, transition=cues[0].span.transition, exit=cues[0].span.exit)
            shot = replace(shot, source=replace(first, label=label), span=span)
        else:
            warn(f"no cue of {path} comes within this layer's time")
            shot = replace(
                shot, source=replace(blank, lettering=replace(blank.lettering, text="."))
            )
        return CueLayer(**values_of(shot), cues=tuple(cues))

    def _showing(self, cue: Cue, where: str, area: _Area, scales_points: bool) -> Self:
        """Wrapped, and smaller if it would not fit. It has no text if the cue draws nothing."""
        if len(cue.text) > LONGEST_CUE:
            raise ValueError(f"{where}this cue has over {LONGEST_CUE:,} characters: split it up")
        lettering = replace(self.lettering, text=cue.text, width=area.width / self.size)
        require_glyphs(lettering, where)
        size = self.size
        if len(" ".join(lay_out(lettering).lines).split()) > len(cue.text.split()):  # a word broke
            size = min(size, area.width / (1.001 * widest_word(lettering) or 1))
        while True:
            layout = lay_out(lettering := replace(lettering, width=area.width / size))
            if (over := layout.height * size / area.tallest) <= 1:
                break
            size *= min(0.92, 1 / math.sqrt(over))
        budget = self.budget
        if scales_points and budget.points:
            # Every cue has the same grain.
            length = layout.width * len(layout.lines) + EMOJI_LENGTH * len(EMOJI.findall(cue.text))
            share = length / USUAL_LENGTH * (size / SIZE) * (size / SIZE)
            points = min(max(round(budget.points * share), FEWEST_POINTS), budget.cap)
            budget = budget._replace(points=points)
        starts = (len(unicodedata.normalize("NFC", cue.text[: word.offset])) for word in cue.words)
        return replace(
            self,
            budget=budget,
            lettering=lettering if layout.has_ink else self.lettering,
            size=size,
            lines=len(layout.lines),
            word_starts=tuple(starts) if len(cue.words) > 1 else (),
        )

    @property
    def height(self) -> float:
        return lay_out(self.lettering).height * self.size + 2 * self.leading

    @property
    def extent(self) -> float:
        return min(self.size / FULL_EXTENT, 1)

    @property
    def name(self) -> str:
        return self.label or super().name

    short_name = name

    @property
    def mask_em(self) -> float:
        return min(MASK_EM * self.size, super().mask_em)

    def load(self, device: Device) -> Model:
        """A cue is quick to trace, and a song's hundreds would crowd the cache."""
        model, traced = self.trace(device)
        # It is placed by its lines and not by its ink, so that every cue has the same baseline.
        unit = 2 * min(float(self.aspect), 1)
        across = unit * lay_out(self.lettering).width * self.size / SUBJECT_FRINGE / 2
        down = unit * (self.height / 2 + self.inset)
        subject = replace(model.subject, left=-across, right=across, bottom=-down, top=down)
        if not self.word_starts:
            return replace(model, subject=subject)
        assert isinstance(model.body, Cloud)
        words = self._words_of(traced)
        body, stars = (WordCloud.of(cloud, *words) for cloud in (model.body, model.stars))
        return replace(model, body=body, stars=stars, subject=subject)

    def _words_of(self, traced: Points) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Each point's word, and how far along that word it is. Words' boxes may overlap, so the
        nearest box decides only for points that are on no outline."""
        words: dict[int, list[SetGlyph]] = {}
        for glyph in typeset(self.lettering).glyphs:
            index = max(bisect_right(self.word_starts, glyph.index_in_text) - 1, 0)
            words.setdefault(index, []).append(glyph)
        em, corner_x, corner_y, size = placement = self.mask_placement
        x, y = (traced.uv.astype(np.float64) * size).T
        columns, rows = x.astype(np.intp), y.astype(np.intp)
        word, along, nearest = np.zeros(len(x), np.intp), np.zeros(len(x)), np.full(len(x), np.inf)
        text = unicodedata.normalize("NFC", self.lettering.text)
        for index, glyphs in words.items():
            boxes = np.array([glyph.box for glyph in glyphs]) * (em / GRID)
            boxes += corner_x, corner_y, corner_x, corner_y
            (left, top), (right, bottom) = boxes.min(0)[:2], boxes.max(0)[2:]
            away = np.maximum(np.maximum(left - x, x - right), np.maximum(top - y, y - bottom))
            away = np.maximum(away, -1)
            if ink := fill_edges(edges_of(glyphs), *placement):
                near = np.flatnonzero(away <= 0)
                at = rows[near] - ink.top, columns[near] - ink.left
                away[near] -= ink.alpha.flat[np.ravel_multi_index(at, ink.alpha.shape, "clip")]
            own = np.flatnonzero(away < nearest)
            shares = np.clip((x[own] - left) / (right - left), 0, 1)
            is_leftwards = runs_leftwards(text[min(glyph.index_in_text for glyph in glyphs) :])
            word[own], nearest[own] = index, away[own]
            along[own] = 1 - shares if is_leftwards else shares
        return word, along


def _with_defaults(shot: Shot, table: Any) -> Shot:
    """Those that differ from any other layer's."""
    framing, blend = dict(shot.rig.framing), dict(shot.blend or {})
    if table.position is None:
        framing["position"] = Track.constant(POSITION)
    if table.shadow is None:
        blend["shadow"] = Track.constant(SHADOW)
    return replace(shot, rig=replace(shot.rig, framing=framing), blend=blend)
