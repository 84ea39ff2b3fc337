"""The music's files and tempo, and each shot's reactions."""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

from lightstudio.core.errors import InputError, suggest
from lightstudio.core.files import version_of
from lightstudio.formats.music.meter import Meter
from lightstudio.formats.music.midi import Song, read_midi
from lightstudio.score.clock import Clock, counts_beats, names_a_beat
from lightstudio.score.compile.context import Context, WrittenShot
from lightstudio.score.lazy_meter import LazyMeter
from lightstudio.score.lines import KeyPath
from lightstudio.score.music import MidiTrack, Music, Recording
from lightstudio.score.reactions import EventSchedule, SignalReader
from lightstudio.score.shot import Reaction, Span
from lightstudio.score.tables import ReactTable
from lightstudio.score.units import show, unquoted

NOTE_DECAY, OTHER_DECAY, LONGEST_DECAY = Fraction(2), Fraction(1, 2), 60  # seconds


def compile_music(context: Context) -> tuple[Music | None, Meter | LazyMeter | None, Fraction]:
    """The music, its meter, and the film's time at that meter's time 0."""
    table, diagnostics = context.score.music, context.diagnostics
    audio = context.file(table.audio, ("music", "audio")) if table.audio else None
    midi = context.file(table.midi, ("music", "midi")) if table.midi else None
    heard = audio or midi
    song, version = None, heard and version_of(heard)
    if midi and not diagnostics.has(("music", "midi")):
        with diagnostics.at("music", "midi"):
            song = read_midi(midi)
    if diagnostics.has(("music", "audio")):
        audio = None
    if not table.midi:
        context.unused(table, ("music",), "midi_offset", "without midi")
    path = audio or (song and midi)
    recording = Recording.of(path, version, None if audio else song) if path else None

    meter: Meter | LazyMeter | None = _stated_meter(context, song)
    first_beat, fps, lag = _first_beat(context), context.clock.fps, Fraction(0)
    if meter is None and audio and recording:
        meter = LazyMeter(partial(_found_meter, audio, recording, table.beats_per_bar, first_beat))
    elif not table.bpm:
        context.unused(table, ("music",), "beats_per_bar", "without bpm: a MIDI file has its own")
    if meter is None:
        context.unused(table, ("music",), "first_beat", "without audio, midi or bpm")
    with diagnostics.at("music", "midi_offset"):
        sign, time = table.midi_offset
        lag = sign * Clock(fps, meter).moment(time) if song else lag
    downbeat = lag if song and song.meter and not table.bpm else Fraction(0)
    if isinstance(meter, Meter) and first_beat is not None:
        meter = meter.starting_at(first_beat - downbeat)
    start = _start(context, Clock(fps, meter, downbeat))
    if not recording:
        return None, meter, start + downbeat
    music = Music(audio, midi, song, start if audio else start + lag, start + lag, recording)
    return music, meter, start + downbeat


def _stated_meter(context: Context, song: Song | None) -> Meter | None:
    table, concern = context.score.music, context.diagnostics.concern
    stated = song.meter if song else None
    if table.bpm and not concern("midi", "bpm"):
        return Meter.steady(table.bpm, table.beats_per_bar or 4)
    if concern("midi", "bpm") or (concern("audio") and not stated):
        # A stand-in keeps one wrong file from making every bar a mistake too.
        return Meter.steady(Fraction(120), 4)
    return stated


def _first_beat(context: Context) -> Fraction | None:
    if written := context.score.music.first_beat:
        sign, time = written
        with context.diagnostics.at("music", "first_beat"):
            if time.marker is not None:
                raise ValueError('first_beat is a time in the music: write 0.37, or "370ms"')
            return sign * context.clock.moment(time)
    return None


def _found_meter(
    audio: Path, recording: Recording, beats_per_bar: int | None, first_beat: Fraction | None
) -> Meter:
    # Whoever moves bar 1 disagrees with the downbeats that were found, and so with any odd bar.
    meter = recording.meter(beats_per_bar, equal_bars=first_beat is not None)
    if meter is None:
        raise InputError(
            f"{audio.name} has no steady beat: for beats and bars, set bpm and first_beat under "
            "[music], or else give times in seconds"
        )
    return meter if first_beat is None else meter.starting_at(first_beat)


def _start(context: Context, clock: Clock) -> Fraction:
    """The film's time at the music's start. The clock is the music's own."""
    sign, time = context.score.music.offset
    with context.diagnostics.at("music", "offset"):
        lead_in = clock.required_meter().start if counts_beats(time) else Fraction(0)
        length = replace(clock, downbeat=-lead_in).moment(time)
        if names_a_beat(time):
            return -clock.downbeat - lead_in - length
        return length if sign > 0 else -lead_in - length
    return Fraction(0)


def compile_reactions(
    context: Context, music: Music | None, shot: WrittenShot, span: Span
) -> tuple[Reaction, ...]:
    own = shot.table.react
    here: KeyPath = ("music", "react") if own is None else (*shot.here, "react")
    tables = context.score.music.react or [] if own is None else own
    reactions = []
    for number, table in enumerate(tables):
        key = (*here, number)
        if music is None or (table.to == "notes" and music.song is None):
            if not context.diagnostics.concern("audio", "midi"):
                context.diagnostics.add(key, _why_no_signal(table, music))
            continue
        decay = NOTE_DECAY if table.to == "notes" else OTHER_DECAY
        if table.decay:
            with context.diagnostics.at(*key, "decay"):
                decay = context.clock.length(span.start, table.decay)
        if not 0 <= decay <= LONGEST_DECAY:
            context.diagnostics.add((*key, "decay"), f"use a decay of 0 to {LONGEST_DECAY} seconds")
        if table.drive != "brightness":
            context.unused(table, key, "color", f"in a reaction that drives {table.drive}")
        schedule = _schedule(context, music, None)
        with context.diagnostics.at(*key, "tracks"):
            if table.to == "notes":
                schedule = _schedule(context, music, table.tracks)
                if not schedule.notes:
                    context.diagnostics.warn(key, f"{music.midi} has no notes to react to")
            elif table.tracks is not None:
                raise ValueError('only notes have tracks: remove this, or use to = "notes"')
        tracks = context.tracks((span.start, span.length, span.closed), (key, table))
        reader = SignalReader(schedule, table.to, decay, is_limited=table.decay is None)
        reactions.append(Reaction(reader, table.drive, tracks))
    return tuple(reactions)


def _why_no_signal(table: ReactTable, music: Music | None) -> str:
    if table.to != "notes":
        return 'there is no music to react to: add audio = "song.wav" under [music]'
    other = ', or react to "onsets" or "spectrum"' if music else ""
    return f'notes come from a MIDI file: add midi = "song.mid" under [music]{other}'


def _schedule(context: Context, music: Music, wanted: list[int | str] | None) -> EventSchedule:
    voices = None if wanted is None else _voices(music.midi_tracks, wanted)

    def make() -> EventSchedule:
        every = music.song.notes if music.song else ()
        notes = [note for note in every if voices is None or (note.track, note.channel) in voices]
        return EventSchedule(music, notes, context.clock.fps)

    return context.shared(("notes", voices), make)


def _voices(parts: list[MidiTrack], wanted: list[int | str]) -> frozenset[tuple[int, int]]:
    chosen: set[tuple[int, int]] = set()
    for entry in wanted:
        matches = [
            part
            for number, part in enumerate(parts, 1)
            if unquoted(entry) == number
            or str(entry).casefold().strip() == (part.name or "").casefold() != ""
        ]
        if not matches:
            fix = _fix_for_missing_track(parts, entry)
            raise ValueError(f"the MIDI file has no track {show(entry)}: {fix}")
        chosen.update(voice for part in matches for voice in part.voices)
    return frozenset(chosen)


def _fix_for_missing_track(parts: list[MidiTrack], entry: int | str) -> str:
    if isinstance(unquoted(entry), str):
        if unread := [str(n) for n, part in enumerate(parts, 1) if part.name is None]:
            numbers = " or ".join(unread)
            return f"a name that is not UTF-8 cannot be matched: use the track's number, {numbers}"
        if names := [part.name for part in parts if part.name]:
            return suggest(str(entry), names)
    return f"give a number, 1 to {len(parts)}"
