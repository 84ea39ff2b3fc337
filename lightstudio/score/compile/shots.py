"""A shot's or a layer's source, look, lamps and camera."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from lightstudio.score.animated import Track, require_return_time
from lightstudio.score.camera_path import CameraPath
from lightstudio.score.compile.backdrop import Backdrop
from lightstudio.score.compile.context import Context, WrittenShot
from lightstudio.score.compile.music import compile_reactions
from lightstudio.score.cues import shows_cues
from lightstudio.score.description import SUBJECT_MARGIN, Style
from lightstudio.score.lines import KeyPath
from lightstudio.score.look import LightTable, LookTable, listed_lamp
from lightstudio.score.music import Music
from lightstudio.score.shot import Rig, Shot, Span, Tracks
from lightstudio.score.source import PointBudget, Source
from lightstudio.score.tables import CameraKey, LayerTable, ShotTable
from lightstudio.score.transitions import Participant
from lightstudio.score.validation import defaults_of

LAYER_MARGIN = 0.06  # of the frame's shorter side
FEWEST_IN_A_LAYER = 20_000  # points
_MEANT = {"size": "to resize it, use scale", "start": "to start it later, write at"}
MUSIC_START = "music start"  # what `Context.shared` knows that time by


def compile_shot(
    context: Context,
    music: Music | None,
    here: tuple[str, int],
    span: Span,
    backdrop: Backdrop,
    before: Shot | None = None,
) -> Shot:
    """`here` names one of the score's shots, or one of its layers."""
    entries, index = here
    shot = getattr(context.score, entries)[index]
    table: type[ShotTable] = type(shot)
    path, kind = context.source(index, entries)
    is_layer = isinstance(shot, LayerTable)
    # A picture behind the shots is meant as their background.
    role = ["backdrop"] if is_layer and shot.order < 0 and kind.opaque else []
    style = _style(context, shot, kind, role, backdrop)
    cases = [style, *role, *kind.default_cases]
    cases += [f"{one}_{case}" for one in (style, entries) for case in kind.default_cases]
    if not shot.camera.focus:
        cases.append(f"{style}_without_focus")
    if shot.look.style in ("light", "ink") or shot.react:
        cases.append("named_points")
    defaults = defaults_of(table, *cases)
    tracks = partial(context.tracks, (span.start, span.length, span.closed))
    looks: list[tuple[KeyPath, LookTable]] = [
        ((), defaults.look),
        (("look",), context.score.look),
        ((*here, "look"), shot.look),
    ]
    camera = shot.camera
    # A camera that is placed by hand goes only where it is told.
    placed = camera.position or camera.keys or camera.file
    usual = "still" if placed else defaults.camera.move
    own = tracks(((), defaults), (here, shot))
    rig = Rig(
        camera.move or ("circle" if span.closed and usual == "glide" else usual),
        camera.ease,
        _path(context, shot, span, (*here, "camera")),
        tracks(((), defaults.camera), ((*here, "camera"), camera)),
        shot.fit or defaults.fit,
        {name: track for name, track in own.items() if name in ShotTable.model_fields},
        LAYER_MARGIN if is_layer else SUBJECT_MARGIN,
        shot.position is not None,
    )
    written = WrittenShot(shot, defaults, here, path or Path(), style, backdrop)
    largest = min(max(own["scale"].values), 1) if is_layer else 1
    source = kind.compile(context, written, _budget(context, written, largest * largest))
    # With no file and none of its kind's keys, the shot's one mistake is its missing source.
    if path or not shot.model_fields_set.isdisjoint(_own_keys(kind)):
        _refuse_keys_of_others(context, written, kind)
    reactions = compile_reactions(context, music, written, span)
    look, lamps = tracks(*looks), _lamps(looks, tracks)
    made = Shot(source, span, style, look, lamps, rig, reactions, here, style == "ink")
    if is_layer:
        blend = {name: own[name] for name in ("opacity", "shadow")}
        made = replace(made, blend=blend, order=shot.order)
    return source.complete(context, written, made, before)


def with_participants(shot: Shot, before: Shot | None = None) -> Shot:
    """Tells its transition and its exit about the shots that take part in them."""

    def participant(one: Shot) -> Participant:
        # A layer's flow goes by its own time and place, so that no other layer can change it.
        x, y = one.rig.framing["position"].values[0]
        identity = f"({one.span.start!r}, ({x:g}, {y:g}))"  # in which 1 and 1.0 are alike
        seed = zlib.crc32(identity.encode()) if one.blend else 0
        return Participant(one.source.reading_order, one.has_own_embers, bool(one.blend), seed)

    coming, going, own = shot.span.transition, shot.span.exit, participant(shot)
    if not (coming or going):
        return shot
    coming = coming and replace(coming, arriver=own, leaver=participant(before or shot))
    going = going and replace(going, leaver=own)
    return replace(shot, span=replace(shot.span, transition=coming, exit=going))


def _style(
    context: Context, shot: ShotTable, kind: type[Source], role: list[str], backdrop: Backdrop
) -> Style:
    style = shot.look.style or context.score.look.style
    if not shot.look.style and style == "photo" and shows_cues(kind):
        style = None  # that is meant for the film's pictures
    if not style:
        pale = ["pale"] * (not role and backdrop.is_pale)
        usual: Style = defaults_of(LookTable, *role, *pale, *kind.default_cases).style
        style = kind.style_on(backdrop, shot, usual)
    if kind.volumetric and style == "photo" and not context.overrides.gaussians:
        return "ink" if backdrop.is_pale else "light"
    return style


def _budget(context: Context, shot: WrittenShot, area: float) -> PointBudget:
    """`area` is the share of its usual area that it ever has."""
    cap, points = context.score.film.max_points, shot.table.points
    if points and points > cap and not context.diagnostics.concern("max_points"):
        context.diagnostics.add(
            (*shot.here, "points"),
            f"{points:,} points is over the cap of {cap:,}: "
            f"to allow it, set max_points = {points:_} under [film]",
        )
    usual = max(round(shot.defaults.points * area), FEWEST_IN_A_LAYER)
    return PointBudget(points or min(usual, cap), cap, context.thinning)


def _own_keys(kind: type[Source]) -> set[str]:
    """A kind that extends another has that one's keys too."""
    tables = (base.table for base in kind.__mro__ if hasattr(base, "table"))
    return {name for table in tables for name in table.model_fields}


def _refuse_keys_of_others(context: Context, written: WrittenShot, kind: type[Source]) -> None:
    shot, here = written.table, written.here
    for name in sorted(shot.model_fields_set.difference(_own_keys(kind))):
        # Of kinds that share a table, the first speaks for all.
        tables = {
            one.table: one for one in reversed(context.kinds) if name in one.table.model_fields
        }
        owners = [one.source for one in reversed(tables.values())]
        owners = [one for one in owners if not any(o.table in one.table.__bases__ for o in owners)]
        if owners and not context.diagnostics.has((*here, name)):  # unless its kind has refused it
            fix = _MEANT.get(name, owners[-1].misplaced_key_fix)
            nouns = " or ".join(owner.noun for owner in owners)
            why = f"{{}} is for {nouns}, not {kind.noun}: {fix}"
            context.refuse(shot, here, [name], why)
    if not kind.volumetric:
        why = f"{{}} is for a capture, not {kind.noun}: remove it"
        context.refuse(shot.camera, (*here, "camera"), ("file", "view", "angle"), why)


def _lamps(
    looks: list[tuple[KeyPath, LookTable]], tracks: Callable[..., Tracks]
) -> tuple[Tracks, ...]:
    def lamp(*tables: tuple[KeyPath, LightTable]) -> Tracks:
        """The first table holds the defaults."""
        placed = any(table.position for _, table in tables[1:])
        return {**tracks(*tables), "placed": Track.constant(placed)}

    main = lamp(*(((*key, "light"), look.light) for key, look in looks))
    listed = [(key, look.lights) for key, look in looks if look.lights is not None]
    if not listed:
        return (main,)
    key, tables = listed[-1]
    lamps = [
        lamp(((), listed_lamp(index)), ((*key, "lights", index), table))
        for index, table in enumerate(tables)
    ]
    asked_for_main = any(look.light.model_fields_set for _, look in looks[1:])
    return (main, *lamps) if asked_for_main else tuple(lamps)


def _path(context: Context, shot: ShotTable, span: Span, here: KeyPath) -> CameraPath | None:
    if not (keys := shot.camera.keys):
        return None
    names = [name for name in CameraKey.model_fields if name != "at"]
    views = [{n: getattr(key, n) for n in names if getattr(key, n) is not None} for key in keys]
    in_keys = {name for view in views for name in view}
    context.refuse(shot.camera, here, in_keys, "the keys set {} too: remove one or the other")
    moments = (
        context.after(span.start, key.at, (*here, "keys", index, "at"))
        for index, key in enumerate(keys)
    )
    times = [None if moment is None else moment - span.start for moment in moments]
    if span.closed:
        times = [time and context.in_loop(time, span.length) for time in times]
    latest = Fraction(0)
    for index, time in enumerate(times):
        last_is_due = time is not None and time >= span.length and times[-1] is None
        if time is not None and ((index and time <= latest) or last_is_due):
            why = "the last key, which is at the shot's end" if last_is_due else "an earlier key"
            message = f"this time clashes with {why}: put them in order"
            context.diagnostics.add((*here, "keys", index, "at"), message)
            return None
        latest = time or latest
    if span.length <= 0:
        return None
    path = CameraPath(views, times, span.length, shot.camera.ease, span.closed)
    returns = not path.ends_meet or (len(keys) > 1 and latest > span.length)
    if span.closed and latest and returns:
        with context.diagnostics.at(*here, "keys"):
            require_return_time(latest, span.length - latest, context.clock.fps)
    return path
