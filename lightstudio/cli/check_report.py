"""What `check` prints: the film's shots, layers, titles and music, once every input has opened."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from lightstudio.cli.console import counted
from lightstudio.cli.tempo_report import describe_meter
from lightstudio.core.errors import InputError
from lightstudio.formats.artwork.svg_file import is_svg
from lightstudio.native.choice import open_device
from lightstudio.render.renderer import Renderer
from lightstudio.score.description import EffectCode
from lightstudio.score.lazy_meter import LazyMeter
from lightstudio.score.music import Music
from lightstudio.score.shot import Shot
from lightstudio.score.source import Source
from lightstudio.score.syntax import parse_tables
from lightstudio.score.timeline import Timeline
from lightstudio.score.transitions import Transition
from lightstudio.score.units import format_fps, format_time
from lightstudio.sources.artwork import ArtworkSource

MOST_TITLES = 20
MOST_NAMED = 6  # shots and layers in one line


def report_lines(timeline: Timeline, allow_code: bool = False) -> Iterator[str]:
    points = _open_inputs(timeline)
    may_run = allow_code or all(effect.is_shipped for effect in timeline.effects)
    if may_run and timeline.effects:
        _try_effects(timeline)
    yield (
        f"{timeline.path}: {timeline.size[0]}x{timeline.size[1]}, {format_fps(timeline.fps)} fps, "
        f"{format_time(timeline.duration)}, {counted(timeline.frame_count, 'frame')}"
        f"{', a loop' * timeline.loop}"
    )
    yield from _shots_and_layers(timeline, points)
    for timed in timeline.titles[:MOST_TITLES]:
        start, end = (
            format_time(n / timeline.fps) for n in (timed.frames.start, timed.frames.stop)
        )
        yield f'text  {start:>8}  {end:>8}  "{" ".join(timed.lettering.text.split())}"'
    if len(timeline.titles) > MOST_TITLES:
        yield f"text  and {len(timeline.titles) - MOST_TITLES:,} more"
    yield from _effects(timeline, may_run)
    if timeline.music:
        yield from _music(timeline.music)
    if timeline.clock.meter is not None:
        yield _tempo(timeline)
    yield from _choices(timeline)


def _try_effects(timeline: Timeline) -> None:
    """Each at its first frame, on an empty picture."""
    renderer = Renderer(open_device())
    for number in sorted({effect.frames.start for effect in timeline.effects}):
        renderer.rgb(replace(timeline.describe(number), layers=(), titles=(), history=None))


def _effects(timeline: Timeline, tried: bool) -> Iterator[str]:
    for effect in timeline.effects:
        code, frames = effect.code, effect.frames
        start, end = (format_time(n / timeline.fps) for n in (frames.start, frames.stop))
        memory = "its whole past" if effect.history is None else counted(effect.history, "frame")
        facts = [
            f"{code.entry} in {code.kernel}" if isinstance(code, EffectCode) else effect.name,
            code.stage,
            *[f"remembers {memory}"] * code.remembers,
            *["not tried without --allow-code"] * (not tried),
        ]
        yield f"effect{start:>8}  {end:>8}  {', '.join(facts)}"


def _open_inputs(timeline: Timeline) -> dict[Source, int]:
    """How many points each source gives."""
    points = {}
    problems = []
    for shot in _in_score_order(timeline):
        if (source := shot.source) not in points:
            points[source] = 0
            try:
                points[source] = source.inspect().points
            except InputError as error:
                problems.append(timeline.locate(shot.key, error))
    if timeline.music and timeline.music.audio:
        try:
            _ = timeline.music.sound
        except InputError as error:
            problems.append(timeline.locate(("music", "audio"), error))
    if problems:
        raise InputError("\n".join(problems))
    return points


def _in_score_order(timeline: Timeline) -> list[Shot]:
    return [*timeline.shots, *sorted(timeline.layers, key=lambda layer: layer.key)]


def _number(shot: Shot) -> int:
    """Among the score's shots, or among its layers."""
    return int(shot.key[1]) + 1


def _move(shot: Shot) -> str:
    keyed = shot.rig.path or "facing" in shot.rig.lens
    return "keys" if keyed and shot.rig.move == "still" else shot.rig.move


def _shots_and_layers(timeline: Timeline, points: dict[Source, int]) -> Iterator[str]:
    def named(transition: Transition | None) -> str:
        if transition is None:
            return "cut"
        return f"{transition.name} {float(transition.length):.3g}s"

    row = "{:5} {:>8}  {:>8}  {:>13}  {:>9}  {:5}  {:10}  {:14}  {}".format
    for noun, shots in groupby(_in_score_order(timeline), lambda shot: shot.key[0]):
        detail = "order" if noun == "layer" else "move"
        yield row(
            noun, "start", "end", "frames", "points", "style", detail, "comes in by", "source"
        )
        for shot in shots:
            span, source = shot.span, shot.source
            order = f"{shot.order}{' behind' * (shot.order < 0)}"
            yield row(
                f"{_number(shot):4}",
                format_time(span.start),
                format_time(span.end),
                f"{span.frames[0]}-{span.frames[-1]}",
                f"{points[source]:,}",
                shot.style,
                order if noun == "layer" else _move(shot),
                named(span.transition),
                source.short_name + (f", then {named(span.exit)}" if span.exit else ""),
            )


def _choices(timeline: Timeline) -> Iterator[str]:
    """What was judged from a picture or a colour, because the score does not say."""
    tables = parse_tables(timeline.path, timeline.text)
    logos, inked = {}, []
    for shot in _in_score_order(timeline):
        entries, index = shot.key
        written = tables[str(entries)][index] if tables else {}
        source, looks = shot.source, (one.get("look", {}) for one in (tables, written))
        if isinstance(source, ArtworkSource) and "artwork" not in written:
            logos[source.path] = source.short_name
        if shot.style == "ink" and not any("style" in look for look in looks):
            inked.append(shot)
    for name in (name for path, name in logos.items() if not is_svg(path)):
        yield f"logo: {name} is flat artwork, so it is a logo: for a picture, set artwork = false"
    if inked:
        names = [f"{shot.key[0]} {_number(shot)}" for shot in inked[:MOST_NAMED]]
        more = f" and {len(inked) - MOST_NAMED:,} more" * (len(inked) > MOST_NAMED)
        yield (
            f"ink: chosen for {', '.join(names)}{more}, because the background is pale: "
            "for another style, set look.style"
        )


def _tempo(timeline: Timeline) -> str:
    clock, music = timeline.clock, timeline.music
    try:
        meter = clock.required_meter()
    except ValueError as error:
        return f"tempo: {error}"
    end = (music.end if music else timeline.duration) - clock.downbeat
    found = ", found in the audio" * isinstance(clock.meter, LazyMeter)
    return f"tempo: {describe_meter(meter, end, clock.downbeat)}{found}"


def _music(music: Music) -> Iterator[str]:
    if music.audio:
        yield f"audio: {music.audio.name}, {format_time(music.sound.length)}"
    if music.midi and music.song:
        notes, length = counted(len(music.song.notes), "note"), format_time(music.song.length)
        yield f"midi: {music.midi.name}, {length}, {notes}{'' if music.audio else ', synthesised'}"
        for number, part in enumerate(music.midi_tracks, 1):
            name = f' "{part.name}"' if part.name else ""
            unread = " (its name is not UTF-8)" * (part.name is None)
            yield f"  track {number}{name}{unread}: {counted(part.notes, 'note')}"
