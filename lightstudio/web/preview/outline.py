"""A film and its mistakes as the page lists them. Places in time are frames."""

import hashlib
import re
from fractions import Fraction
from itertools import count, islice, takewhile
from pathlib import Path
from typing import Any

from lightstudio.core.files import version_of
from lightstudio.score.cues import CueLayer
from lightstudio.score.shot import Shot
from lightstudio.score.syntax import parse_tables
from lightstudio.score.timeline import Timeline
from lightstudio.score.units import format_fps

MOST_LISTED = 2000  # layers, titles or bars, past which they could not be told apart


def key_of(*facts: object) -> str:
    """Tells the page whether something is as it was before a save."""
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _timed(shot: Shot) -> dict[str, Any]:
    span = shot.span
    transitions = [
        {"name": one.name, "start": one.frames.start, "stop": one.frames.stop}
        | {"exit": one is span.exit}
        for one in filter(None, (span.transition, span.exit))
    ]
    settled = span.transition.frames.stop if span.transition else span.frames.start
    leaving = span.exit.frames.start if span.exit else span.frames.stop
    return {
        "name": shot.source.short_name,
        "start": span.frames.start,
        "stop": span.frames.stop,
        "typical": min((settled + leaving) // 2, span.frames.stop - 1),
        "passages": transitions,
    }


def _shot(shot: Shot, table: dict[str, Any]) -> dict[str, Any]:
    """The keys go by what is written, since an automatic camera changes with its shot's length."""
    return _timed(shot) | {
        "source": key_of(shot.source.name),
        "camera": key_of(table.get("camera")),
        "table": key_of(shot.source.name, table),
    }


def _layer(layer: Shot, timeline: Timeline) -> dict[str, Any]:
    number, line = int(layer.key[1]) + 1, timeline.lines.of(layer.key)
    timed = _timed(layer)
    if isinstance(layer, CueLayer):
        timed["passages"] = []  # they are its first cue's, which is also its typical frame
    return timed | {"number": number, "line": line, "order": layer.order}


def _bars(timeline: Timeline) -> list[float]:
    if not (meter := timeline.clock.meter):
        return []
    times = (timeline.clock.downbeat + meter.time_of_bar(Fraction(bar)) for bar in count())
    within = takewhile(lambda time: time < timeline.duration, islice(times, MOST_LISTED))
    return [float(time * timeline.fps) for time in within]


def _sound(timeline: Timeline) -> str | None:
    if not (music := timeline.music):
        return None
    files = [(path, version_of(path)) for path in (music.audio, music.midi) if path]
    fades = timeline.fade_in, timeline.fade_out, timeline.loop
    return key_of(files, music.sound_start, fades, timeline.frame_count / timeline.fps)


def outline_of(timeline: Timeline) -> dict[str, Any]:
    # A bare picture or capture has one shot, and no text.
    tables = parse_tables(timeline.path, timeline.text).get("shot", [{}])
    return {
        "size": timeline.size,
        "fps": float(timeline.fps),
        "rate": format_fps(timeline.fps),
        "frames": timeline.frame_count,
        "shots": list(map(_shot, timeline.shots, tables)),
        "layers": [_layer(layer, timeline) for layer in timeline.layers[:MOST_LISTED]],
        "titles": [
            {"name": title.lettering.text, "start": title.frames.start, "stop": title.frames.stop}
            for title in timeline.titles[:MOST_LISTED]
            if title.frames.start < timeline.frame_count
        ],
        "markers": [
            {"name": name, "start": frame}
            for name, time in timeline.clock.markers.items()
            if (frame := timeline.clock.frame(time)) <= timeline.frame_count
        ],
        "bars": _bars(timeline),
        "sound": _sound(timeline),
    }


def mistakes_in(message: str, score: Path) -> list[dict[str, Any]]:
    """An error has a line for each mistake, and indents the text that it quotes."""
    found: list[dict[str, Any]] = []
    for text in filter(None, message.split("\n")):
        if found and text.startswith(" "):
            found[-1]["excerpt"] += text.strip() + "\n"
        elif located := re.match(rf"{re.escape(str(score))}:(\d+): (.*)", text):
            found.append({"line": int(located[1]), "message": located[2], "excerpt": ""})
        else:
            found.append({"line": None, "message": text, "excerpt": ""})
    return found
