"""Effects: those that are shipped, and a score's own kernels."""

import math
import re
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from lightstudio.core.errors import suggest
from lightstudio.core.text_files import read_text
from lightstudio.score.animated import Animated, Keyframe, Track
from lightstudio.score.compile.context import Context, Interval
from lightstudio.score.description import Connection, EffectCode, ShippedCode
from lightstudio.score.easing import hold
from lightstudio.score.effects import LARGEST_CODE, TimedEffect
from lightstudio.score.fields import Asset
from lightstudio.score.lines import KeyPath
from lightstudio.score.shipped_effects import SHIPPED, Setting
from lightstudio.score.tables import EffectTable
from lightstudio.score.units import parse_colour

KERNELS = ".cu", ".ptx", ".cubin", ".fatbin"
FRAME_NAMES = "Image", "HdrColor", "LdrColor"
MOST_FRAMES_BACK = 8
_EARLIER_FRAME = re.compile(r"(\w+):-([0-9]{1,9})")
_LUA_TOKEN = re.compile(
    r"""--\[(=*)\[.*?(?:\]\1\]|\Z)|--[^\n]*|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')""", re.DOTALL
)


def compile_effects(context: Context, film_end: Fraction) -> tuple[TimedEffect, ...]:
    """In the order that they run, which is all of `hdr` first."""
    effects: list[TimedEffect] = []
    for index, table in enumerate(context.score.effect):
        here = ("effect", index)
        if (table.use is None) != (table.kernel is None):
            if effect := _effect(context, table, here, film_end):
                effects.append(effect)
        elif not context.diagnostics.has(here):
            why = 'an effect needs either use = "trail" or kernel = "file.cu"'
            context.diagnostics.add(here, why)
    seen = Counter[EffectCode | ShippedCode]()
    for index, effect in enumerate(effects):
        effects[index] = replace(effect, code=replace(effect.code, twin=seen[effect.code]))
        seen[effect.code] += 1
    return tuple(sorted(effects, key=lambda effect: effect.code.stage != "hdr"))


def _effect(
    context: Context, table: EffectTable, here: KeyPath, film_end: Fraction
) -> TimedEffect | None:
    clock = context.clock
    code = _shipped_code(context, table, here) if table.use else _own_code(context, table, here)
    if not (window := context.window(table, here, "effect", film_end)):
        return None
    (start, end), last = window, clock.frame(film_end)
    frames = range(clock.frame(start), min(clock.frame(end), last))
    closed = context.score.film.loop and len(frames) == last
    length = last / clock.fps if closed else end - start
    tracks = _tracks(context, table, here, (start, length, closed))
    constants = {"fps": float(clock.fps), "seed": context.score.film.seed}
    constants |= {name: one.values[0] for name, one in tracks.items() if len(one.times) == 1}
    moving = {name: track for name, track in tracks.items() if len(track.times) > 1}

    history = None
    if (until := context.after(start, table.history, (*here, "history"))) is not None:
        history = math.ceil((until - start) * clock.fps)
    steady = tuple(constants.items())
    if isinstance(code, ShippedCode):
        if rule := SHIPPED[code.name].history:
            history = rule({name: max(track.values) for name, track in tracks.items()}, clock.fps)
        return TimedEffect(code, code.name, frames, history, start, steady, moving)
    if not code.has_memory:
        context.unused(table, here, "history", "where the script has no memory")
        history = code.frames_back or None
    elif history is not None:
        history += code.frames_back
    effect = TimedEffect(code, code.kernel.name, frames, history, start, steady, moving)
    first = effect.effect(frames.start, frames.start / clock.fps, context.score.film.seed)
    return replace(effect, code=replace(code, opening=(first.number, first.seed, first.values)))


def _scan(script: Path) -> tuple[bool, list[str]]:
    """Whether a script has memory, and the earlier frames that it names. Both come from its words
    alone, since nothing may run before the score is allowed to."""
    code = _LUA_TOKEN.sub(lambda token: token[2] or " ", read_text(script, LARGEST_CODE))
    texts = {token[2][1:-1] for token in _LUA_TOKEN.finditer(code) if token[2]}
    earlier = sorted(one for one in texts if _EARLIER_FRAME.fullmatch(one))
    frames = [one for one in earlier if one.partition(":")[0] in FRAME_NAMES]
    return bool(re.search(r"\b(memory|stateful)\b", code)), frames


def _connection(name: str, image: str) -> Connection:
    if not (earlier := _EARLIER_FRAME.fullmatch(image)):
        return Connection(name, image)
    if int(earlier[2]) > MOST_FRAMES_BACK:
        raise ValueError(
            f'"{image}" is more than {MOST_FRAMES_BACK} frames back: '
            "name a later frame, or keep older ones in self.memory"
        )
    return Connection(name, earlier[1], int(earlier[2]))


def _shipped_code(context: Context, table: EffectTable, here: KeyPath) -> ShippedCode:
    assert table.use
    context.unused(table, here, "entry output history connect", "with use")
    shipped = SHIPPED[table.use]
    if table.stage not in (None, shipped.stage):
        why = f'{table.use} works in "{shipped.stage}": remove this'
        context.diagnostics.add((*here, "stage"), why)
    return ShippedCode(table.use, shipped.stage, bool(shipped.history))


def _own_code(context: Context, table: EffectTable, here: KeyPath) -> EffectCode:
    assert table.kernel
    diagnostics, key = context.diagnostics, (*here, "kernel")
    kernel = context.file(table.kernel, key)
    script = kernel.parent / f"{kernel.name}.lua"
    entry, has_memory = table.entry or kernel.stem, False
    connections: list[Connection] = []
    with diagnostics.at(*key):
        if not context.overrides.allow_code:
            raise ValueError(
                "a kernel is a program, and can do all that you can on this machine: "
                "if you trust it, add --allow-code (in Python, allow_code=True)"
            )
        if kernel.suffix.lower() not in KERNELS:
            raise ValueError("a kernel is a .cu, .ptx, .cubin or .fatbin file: name one")
        if not diagnostics.has(key) and not script.is_file():
            raise ValueError(f"its launch script is missing: write {script}")
        if not re.fullmatch(r"[A-Za-z_]\w*", entry, re.ASCII):
            why = f'"{entry}" cannot be the name of a function: give its name as entry = "..."'
            diagnostics.add((*here, "entry") if table.entry else key, why)
        if not diagnostics.has(key):
            context.files.add(script)
            has_memory, earlier = _scan(script)
            connections += (_connection(image, image) for image in earlier)
    for name, image in table.connect.items():
        with diagnostics.at(*here, "connect", name):
            connections.append(_connection(name, image))
    for name in table.connect.keys() & table.inputs.keys():
        diagnostics.add((*here, "connect", name), f'"{name}" is among the inputs too: remove one')
    stage = table.stage or "ldr"
    return EffectCode(kernel, script, entry, stage, table.output, has_memory, tuple(connections))


def _tracks(
    context: Context, table: EffectTable, here: KeyPath, interval: Interval
) -> dict[str, Track]:
    settings = SHIPPED[table.use].settings if table.use else {}
    tracks = {
        name: Track.constant(parse_colour(default) if isinstance(default, str) else float(default))
        for name, (default, _) in settings.items()
    }
    for name, written in table.inputs.items():
        key = *here, "inputs", name
        with context.diagnostics.at(*key):
            if name in FRAME_NAMES:
                raise ValueError(f'"{name}" is the frame itself: choose another name')
            if settings and name not in settings:
                raise ValueError(f'{table.use} has no input "{name}": {suggest(name, settings)}')
            track = context.track(_resolved(context, written, key), key, interval, None)
            tracks[name] = _clamped(track, settings[name]) if settings else track
    return tracks


def _resolved(context: Context, written: Animated[Any], key: KeyPath) -> Animated[Any]:
    """With files found, and values that either all blend or all hold."""
    values: list[Any] = [one.value for one in written.keys or ()] or [written.start, written.to]
    if len({_type_of(value) for value in values}) > 1:
        raise ValueError("these values differ in kind or in length: make them alike")
    first = values[0]
    if isinstance(first, Asset):
        if len(values) > 1:
            raise ValueError("a file cannot be animated: name one")
        values = [context.file(first.name, key)]
    elif len(values) > 1 and not isinstance(first, str | bool):
        values = [
            tuple(map(float, one)) if isinstance(one, tuple) else float(one) for one in values
        ]
    holds = {"ease": hold} if isinstance(first, str | bool) else {}
    if not written.keys:
        return written.model_copy(update={"start": values[0], "to": values[1], **holds})
    keys: list[Keyframe[Any]] = [
        one.model_copy(update={"value": value, **holds})
        for one, value in zip(written.keys, values, strict=True)
    ]
    return written.model_copy(update={"keys": keys})


def _type_of(value: object) -> object:
    if isinstance(value, tuple):
        return len(value)
    return float if type(value) is int else type(value)


def _clamped(track: Track, setting: Setting) -> Track:
    """An easing that overshoots stops at the largest key, by which a trail's history is known."""
    if not setting.limits:
        if _type_of(track.values[0]) != 3:
            raise ValueError(f'expected a colour, such as "{setting.default}"')
        return track
    low, high = setting.limits
    if not all(_type_of(value) is float and low <= value <= high for value in track.values):
        raise ValueError(f"this cannot be used: give a number from {low:g} to {high:g}")
    return replace(track, values=tuple(map(float, track.values)), limits=(low, max(track.values)))
