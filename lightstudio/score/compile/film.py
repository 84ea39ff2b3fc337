"""The compiler's entry point."""

from dataclasses import replace
from fractions import Fraction
from functools import partial

from lightstudio.core.vectors import Size
from lightstudio.score.animated import Track
from lightstudio.score.compile.backdrop import Backdrop
from lightstudio.score.compile.context import Context
from lightstudio.score.compile.effects import compile_effects
from lightstudio.score.compile.music import compile_music
from lightstudio.score.compile.shots import MUSIC_START, compile_shot, with_participants
from lightstudio.score.compile.spans import compile_spans, layer_span
from lightstudio.score.look import LookTable
from lightstudio.score.music import Music
from lightstudio.score.shot import Shot, Span
from lightstudio.score.tables import FilmTable
from lightstudio.score.timeline import Timeline
from lightstudio.score.titles import TimedTitle
from lightstudio.score.units import parse_time
from lightstudio.score.validation import defaults_of


def compile_score(context: Context, size: Size) -> Timeline:
    """`size` is what is drawn, which in a draft is less than the score's."""
    score, diagnostics, film = context.score, context.diagnostics, context.score.film
    music, meter, downbeat = compile_music(context)
    context.clock = replace(context.clock, meter=meter, downbeat=downbeat)
    _resolve_markers(context)
    context.shared(MUSIC_START, lambda: music.sound_start if music else Fraction(0))
    spans = compile_spans(context, music)
    end, played = spans[-1].end, spans[-1].frames.stop / film.fps
    tables = ((), defaults_of(FilmTable)), (("film",), film)
    tracks = context.tracks((Fraction(0), played if film.loop else end, film.loop), *tables)
    shots, layers = _compile_stack(context, music, spans, tracks["background"])
    behind_titles = partial(
        Backdrop, tracks["background"], context.aspect, shots=shots, layers=layers
    )
    titles: tuple[TimedTitle, ...] = ()
    if score.text:  # typesetting is slow to import
        from lightstudio.score.compile.text import compile_titles

        titles = compile_titles(context, end, behind_titles)
    effects = compile_effects(context, end)
    risen = context.after(Fraction(0), score.music.fade_in, ("music", "fade_in"))
    if music and music.sound_start:
        with diagnostics.at("music", "audio"):
            if music.sound_start >= end or music.end <= 0:
                diagnostics.warn(("music", "offset"), "with this offset the film misses the music")
    fade_from = context.before(end, score.music.fade_out, ("music", "fade_out"))
    return Timeline(
        diagnostics.path,
        diagnostics.text,
        size,
        context.clock,
        film.seed,
        film.loop,
        tracks,
        tuple(shots),
        titles,
        effects,
        music,
        risen or Fraction(0),
        None if fade_from is None else max(end - fade_from, Fraction(0)),
        frozenset({diagnostics.path, *context.files}),
        tuple(layers),
    )


def _compile_stack(
    context: Context, music: Music | None, spans: list[Span], background: Track
) -> tuple[list[Shot], list[Shot]]:
    """The shots and the layers. They go from back to front, so that each knows what is behind."""
    shots: list[Shot] = []
    layers: list[Shot] = []
    between = partial(Backdrop, background, context.aspect)
    ordered = sorted(enumerate(context.score.layer), key=lambda pair: pair[1].order)

    def add_layers(behind: bool) -> None:
        for index, table in (pair for pair in ordered if (pair[1].order < 0) == behind):
            if span := layer_span(context, table, ("layer", index), spans[-1].end):
                backdrop = between(span.start, span.end, shots, layers)
                layer = compile_shot(context, music, ("layer", index), span, backdrop)
                layers.append(with_participants(layer))

    add_layers(behind=True)
    for index, span in enumerate(spans):
        backdrop = between(span.start, min(span.start + span.length, spans[-1].end), (), layers)
        before = shots[-1] if shots else None
        shots.append(compile_shot(context, music, ("shot", index), span, backdrop, before))
    shots = [with_participants(shot, shots[index - 1]) for index, shot in enumerate(shots)]
    add_layers(behind=False)
    return shots, layers


def _resolve_markers(context: Context) -> None:
    markers = context.score.markers
    # A marker may name another, wherever that is written.
    for name, time in sorted(markers.items(), key=lambda pair: pair[1].marker in markers):
        with context.diagnostics.at("markers", name):
            context.clock.mark(name, context.clock.moment(time))
            if name in FilmTable.model_fields or name in LookTable.model_fields:
                note = f'under [markers], "{name}" is a marker: for the setting, move it up'
                context.diagnostics.warn(("markers", name), note)
            if context.clock.reads_as_time(parse_time(name)):
                if not any(map(str.isalpha, name)):
                    raise ValueError(f'the name "{name}" reads as a time: start it with a letter')
                note = f'"{name}" always reads as a time, so this marker does nothing: rename it'
                context.diagnostics.warn(("markers", name), note)
