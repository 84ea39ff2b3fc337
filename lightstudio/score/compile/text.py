"""Titles and subtitles, and the lettering that words of light share with them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import takewhile
from pathlib import Path

from lightstudio.formats.subtitles.cues import Cue
from lightstudio.formats.subtitles.reader import read_subtitles, stacked
from lightstudio.formats.text.layout import describe_missing, lay_out
from lightstudio.formats.text.lettering import Lettering
from lightstudio.formats.text.shaping import EMOJI
from lightstudio.score.compile.backdrop import Backdrop
from lightstudio.score.compile.context import Context, Window
from lightstudio.score.fields import LONGEST_TEXT, Corner
from lightstudio.score.lines import KeyPath
from lightstudio.score.shot import Tracks
from lightstudio.score.tables import ANCHORS, Align, TitleTable, TypeTable
from lightstudio.score.titles import TimedTitle
from lightstudio.score.units import format_time
from lightstudio.score.validation import defaults_of

ALIGNS: dict[Align, float] = {"left": 0, "center": 0.5, "right": 1}

Behind = Callable[[Fraction, Fraction], Backdrop]  # what lies behind the titles between two times


def compile_lettering(
    context: Context, table: TypeTable, defaults: TypeTable, here: KeyPath
) -> Lettering:
    fonts = tuple(context.file(name, (*here, "font")) for name in table.font or ())
    for font in fonts:
        if not context.diagnostics.has((*here, "font")):
            with context.diagnostics.at(*here, "font"):
                lay_out(Lettering("", (font,)))
    names = "weight", "align", "line_spacing"
    settings = {name: getattr(table, name) or getattr(defaults, name) for name in names}
    return Lettering(table.text or "", fonts, **settings)


def frame_sides(context: Context) -> tuple[float, float]:
    """The frame's width and height, over its shorter side."""
    return max(float(context.aspect), 1), max(float(1 / context.aspect), 1)


def require_glyphs(lettering: Lettering, where: str = "") -> None:
    if not (layout := lay_out(lettering)).missing:
        return
    fix = 'add one that does, as font = "file.ttf"'
    if EMOJI.match(layout.missing[0]) and not lettering.in_colour:
        fix += ". For emoji in colour, use a [[layer]] in place of a title"
    elif EMOJI.match(layout.missing[0]):
        fix = 'add an emoji font that does, as font = ["NotoColorEmoji.ttf"]'
    raise ValueError(f"{where}no font here has {describe_missing(layout)}: {fix}")


def compile_titles(context: Context, film_end: Fraction, behind: Behind) -> tuple[TimedTitle, ...]:
    titles: list[TimedTitle] = []
    for index, table in enumerate(context.score.text):
        here = ("text", index)
        if (table.text is None) != (table.subtitles is None):
            titles += _titles(context, table, here, film_end, behind)
        elif not context.diagnostics.has(here):
            why = 'a title needs either text = "..." or subtitles = "file.srt"'
            context.diagnostics.add(here, why)
    return tuple(titles)


def _titles(
    context: Context, table: TitleTable, here: KeyPath, film_end: Fraction, behind: Behind
) -> Iterator[TimedTitle]:
    clock = context.clock
    if not (window := context.window(table, here, "title", film_end)):
        return
    start, end = window
    # White letters need a shadow to show on a pale background, and subtitles have one.
    backdrop = behind(start, min(end, film_end))
    is_bare = not table.shadow and backdrop.is_pale and not backdrop.has_photo
    case = "subtitles" if table.subtitles else "pale" if is_bare else "title"
    defaults = defaults_of(TitleTable, case)
    if context.score.film.loop:
        end = min(end, film_end)  # so that it has faded by the seam
    throughout = context.score.film.loop and start == 0 and end >= film_end
    length = clock.frame(film_end) / clock.fps if throughout else end - start
    tracks = context.tracks((start, length, throughout), ((), defaults), (here, table))

    place = tracks["position"].values[0]
    side, height = place.anchor if isinstance(place, Corner) else (0.5, 0.5)
    named_align = next(align for align, share in ALIGNS.items() if share == side)
    lettering = compile_lettering(context, table, defaults, here)
    lettering = replace(lettering, align=table.align or named_align)
    # Lines break as they do at the largest size, so that a growing title does not reflow.
    room = (table.width or defaults.width) * frame_sides(context)[0]
    lettering = replace(lettering, width=room / max(tracks["size"].values))
    anchor = (
        side if isinstance(place, Corner) else ALIGNS[lettering.align],
        ANCHORS[table.anchor] if table.anchor else height,
    )
    usual = None if throughout else defaults.fade
    for text, first, last in _cues(context, table, here, lettering, (start, end)):
        frames = range(clock.frame(first), clock.frame(last))
        rise, fall = (own or table.fade or usual for own in (table.fade_in, table.fade_out))
        risen = context.after(first, rise, (*here, "fade_in" if table.fade_in else "fade"))
        falling = context.before(last, fall, (*here, "fade_out" if table.fade_out else "fade"))
        fade_in = max(clock.frame(first if risen is None else risen) - frames.start, 0)
        fade_out = max(frames.stop - clock.frame(last if falling is None else falling), 0)
        # Fades that would overlap shrink, so that the title still shows in full.
        if (total := fade_in + fade_out) >= len(frames) > 0:
            fade_in, fade_out = (fade * (len(frames) - 1) // total for fade in (fade_in, fade_out))
        if frames:
            cue = _with_steady_breaks(replace(lettering, text=text), tracks)
            yield TimedTitle(cue, anchor, frames, fade_in, fade_out, start, tracks)


def _with_steady_breaks(lettering: Lettering, tracks: Tracks) -> Lettering:
    """Letters that spread apart keep the line breaks that they have at their widest."""
    trackings = set(tracks["tracking"].values)
    if len(trackings) == 1:
        return lettering
    lines = lay_out(replace(lettering, tracking=max(trackings))).lines
    return replace(lettering, text="\n".join(lines), width=None)


def _cues(
    context: Context, table: TitleTable, here: KeyPath, lettering: Lettering, window: Window
) -> list[tuple[str, Fraction, Fraction]]:
    start, end = window
    key = (*here, "subtitles" if table.subtitles else "text")
    path = context.file(table.subtitles, key) if table.subtitles else None
    if context.diagnostics.has(key) or context.diagnostics.has((*here, "font")):
        return []
    with context.diagnostics.at(*key):
        if path is None:
            context.unused(table, here, "encoding", "without subtitles")
            require_glyphs(lettering)
            return [(lettering.text, start, end)]
        cues = _subtitles(path, table.encoding or "utf-8", lettering, end - start)
        if not cues:
            note = f"the first cue of {path} comes after these subtitles end"
            context.diagnostics.warn(key, note)
        return [(cue.text, start + cue.start, min(start + cue.end, end)) for cue in cues]
    return []


def cues_within(path: Path, encoding: str, length: Fraction) -> list[Cue]:
    """Those that start within that length."""
    if not (every := read_subtitles(path, encoding)):
        raise ValueError(f"{path} has no cue with both words and a length: name another file")
    # A film that is being built may not reach its first cue yet. An hour is a timecode's start.
    if not (cues := [cue for cue in every if cue.start < length]) and every[0].start >= 3600:
        raise ValueError(
            f"{path}:{every[0].line}: the first cue is at {format_time(every[0].start)}, and these "
            f"subtitles end after {format_time(length)}: time the file from 0, or make them longer"
        )
    return cues


def _subtitles(path: Path, encoding: str, lettering: Lettering, length: Fraction) -> list[Cue]:
    """What shows within that length, stacked."""
    cues, stacks = cues_within(path, encoding, length), []
    for stack in takewhile(lambda cue: cue.start < length, stacked(cues)):
        if len(stack.text) > LONGEST_TEXT:
            raise ValueError(
                f"{path}:{stack.line}: with this cue, over {LONGEST_TEXT:,} characters "
                "show at once: split them up in time"
            )
        stacks.append(stack)
    # One pass over the distinct characters is enough where none is missing.
    characters = " ".join(sorted({letter for cue in cues for letter in cue.text}))
    if lay_out(replace(lettering, text=characters, width=None)).missing:
        for cue in cues:
            require_glyphs(replace(lettering, text=cue.text), f"{path}:{cue.line}: ")
    return stacks
