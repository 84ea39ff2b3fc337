"""When each shot and layer starts and ends, and the transitions between them."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from lightstudio.score.compile.context import Context
from lightstudio.score.compile.shared_durations import Shares
from lightstudio.score.easing import linear
from lightstudio.score.lines import KeyPath
from lightstudio.score.music import Music
from lightstudio.score.shot import Span
from lightstudio.score.tables import LayerTable, ShotTable, TransitionTable
from lightstudio.score.transitions import TRANSITIONS, Transition
from lightstudio.score.units import LONGEST_FILM, format_time

DEFAULT_DURATION = Fraction(5)
FLIGHT_KEYS = "direction amount glow color seed scale"
UNUSED = {"cut": f"duration ease {FLIGHT_KEYS}", "fade": FLIGHT_KEYS}

Written = TransitionTable | None


def compile_spans(context: Context, music: Music | None) -> list[Span]:
    film, clock = context.score.film, context.clock
    spans, times = [], list(_times(context, music))
    entrances, exits = _tables(context, starts_late=clock.frame(times[0][0]) > 0)
    for index, (start, end) in enumerate(times):
        frames = range(clock.frame(start), clock.frame(end))
        if not frames and not context.diagnostics.concern("fps"):
            why = "this shot is too short to get a frame: make it longer"
            context.diagnostics.add(("shot", index, "duration"), why)
        span = Span(start, end, frames, None, None, end - start, closed=False)
        leaving = _exit(context, ("shot", index), span, exits[index], entrances[index])
        spans.append(replace(span, exit=leaving))
    for index in range(len(spans)):
        before = spans[index - 1]
        meets = before.frames.stop if index else 0 if film.loop else None
        joined = spans[index].frames.start == meets and not before.exit
        transition = _transition(context, ("shot", index), spans[index], entrances[index], joined)
        spans[index] = replace(spans[index], transition=transition)
        if transition and joined:
            before = spans[index - 1]
            spans[index - 1] = replace(before, length=before.length + transition.length)
    only = spans[0]
    fills_the_film = len(spans) == 1 and only.frames and only.start == 0
    if film.loop and fills_the_film and not (only.transition or only.exit):
        return [replace(only, length=len(only.frames) / clock.fps, closed=True)]
    return spans


def layer_span(context: Context, table: LayerTable, here: KeyPath, end: Fraction) -> Span | None:
    """`end` is the film's. A layer that would outlast the film ends with it."""
    clock = context.clock
    _note_unused(context, table, here)
    if not (window := context.window(table, here, "layer", end)):
        return None
    start, stop = window[0], min(window[1], end)
    frames = range(clock.frame(start), clock.frame(stop))
    span = Span(start, stop, frames, None, None, stop - start, closed=False)
    coming, going = table.transition, table.exit
    if context.score.film.loop and (like := coming or going):
        # It must not cut in or out at the seam.
        like = like.model_copy(update={"duration": None})
        coming = coming or (like if frames.start == 0 else None)
        going = going or (like if frames.stop == clock.frame(end) else None)
    span = replace(span, exit=_exit(context, here, span, going, coming))
    span = replace(span, transition=_transition(context, here, span, coming, False))
    fills_the_film = len(frames) == clock.frame(end)
    if context.score.film.loop and fills_the_film and not (span.transition or span.exit):
        return replace(span, length=len(frames) / clock.fps, closed=True)
    return span


def _note_unused(context: Context, shot: ShotTable, here: KeyPath) -> None:
    for name, table in ("transition", shot.transition), ("exit", shot.exit):
        if table and (unused := UNUSED.get(table.type)):
            context.unused(table, (*here, name), unused, f"in a {table.type}")


def _tables(context: Context, starts_late: bool) -> tuple[list[Written], list[Written]]:
    """Each shot's transition and exit. A loop gets those that its seam needs."""
    shots = context.score.shot
    entrances, exits = [shot.transition for shot in shots], [shot.exit for shot in shots]
    for index, shot in enumerate(shots):
        _note_unused(context, shot, ("shot", index))
    if context.score.film.loop and (like := exits[-1] or entrances[-1] or entrances[0]):
        like = like.model_copy(update={"duration": None})
        entrances[0] = entrances[0] or like
        exits[-1] = exits[-1] or (like if starts_late else None)
    return entrances, exits


def _times(context: Context, music: Music | None) -> Iterator[tuple[Fraction, Fraction]]:
    shots, clock, diagnostics = context.score.shot, context.clock, context.diagnostics
    ats = [context.moment(shot.at, ("shot", index, "at")) for index, shot in enumerate(shots)]
    sure = not diagnostics.concern("at", "duration", "fps", "markers", "music")
    last_at = max((index for index, at in enumerate(ats) if at is not None), default=0)
    shares, end = Shares(context, music) if music else None, Fraction(0)
    for index, (shot, at, next_at) in enumerate(zip(shots, ats, [*ats[1:], None], strict=True)):
        start = end if at is None else at
        if sure and clock.frame(start) < clock.frame(end):
            diagnostics.add(
                ("shot", index, "at"),
                f"this shot starts at {format_time(start)}, before the previous one ends at "
                f"{format_time(end)}: start it later, or shorten that one",
            )
        if (stated := context.after(start, shot.duration, ("shot", index, "duration"))) is not None:
            end = stated
        elif next_at is not None and next_at > start:
            end = next_at
        else:
            shared = shares.end_of(index, start) if shares and index >= last_at else None
            kind = context.source(index)[1]
            end = shared or start + (kind.own_duration(context, index) or DEFAULT_DURATION)
        if end > LONGEST_FILM >= start:
            diagnostics.add(("shot", index), "the film runs past 24 hours: shorten it")
        yield start, end


def _made(
    table: TransitionTable, name: str, length: Fraction, frames: range, alone: bool
) -> Transition | None:
    if not frames:
        return None
    settings = table.direction, table.amount, table.glow, table.ease or linear
    return Transition(name, length, frames, *settings, alone, table.color, table.seed, table.scale)


def _default_length(table: TransitionTable, span: Span) -> Fraction:
    return min(TRANSITIONS[table.type].duration, span.length / 2)


def _too_long(context: Context, key: KeyPath, room: int, spare: str) -> None:
    if not context.diagnostics.concern("fps") and room > 0:
        longer = "shot" if key[0] == "shot" else "layer within the film"
        context.diagnostics.add(
            (*key, "duration"),
            f"this is longer than the {format_time(room / context.clock.fps)} that its {key[0]} "
            f"{spare}: shorten it, or lengthen the {longer}",
        )


def _transition(
    context: Context, here: KeyPath, span: Span, table: Written, joined: bool
) -> Transition | None:
    key = *here, "transition"
    if table is None or table.type == "cut":
        return None
    end = context.after(span.start, table.duration, (*key, "duration"))
    limit = span.exit.frames.start if span.exit else span.frames.stop
    length = _default_length(table, span) if end is None else end - span.start
    stop = context.clock.frame(span.start + length)
    if end is not None and stop > limit + bool(span.exit):
        spare = "has before its exit" if span.exit else "lasts"
        _too_long(context, key, limit + bool(span.exit) - span.frames.start, spare)
    name = table.type if joined else TRANSITIONS[table.type].entrance or table.type
    return _made(table, name, length, range(span.frames.start, min(stop, limit)), alone=not joined)


def _exit(
    context: Context, here: KeyPath, span: Span, table: Written, entrance: Written
) -> Transition | None:
    key = *here, "exit"
    if table is None or table.type == "cut":
        return None
    start = context.before(span.end, table.duration, (*key, "duration"))
    length = _default_length(table, span) if start is None else span.end - start
    arrival = entrance.duration if entrance else None
    arrived = context.after(span.start, arrival, (*here, "transition", "duration"))
    if start is None and arrived is not None and arrived < span.end:
        length = min(length, span.end - arrived)
    first = context.clock.frame(span.end - length)
    if first < span.frames.start:
        _too_long(context, key, len(span.frames), "lasts")
    # It is complete on the shot's last frame, so that the film ends on its background.
    frames = range(max(first, span.frames.start), span.frames.stop - 1)
    return _made(table, TRANSITIONS[table.type].exit or table.type, length, frames, alone=True)
