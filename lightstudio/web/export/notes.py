"""The music's pulses, each followed from the frame where it starts to the one where it is gone."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from lightstudio.render.ink import glow_as_ink
from lightstudio.render.pulses import place_pulse
from lightstudio.render.subject import Subject
from lightstudio.score.shot import ReactionSample
from lightstudio.web.export.clip import Clip
from lightstudio.web.export.tracks import shortened, track_of

TOLERANCE = 0.04

Run = tuple[int, list[ReactionSample]]  # from its first frame


def _runs(clip: Clip) -> Iterator[Run]:
    timeline = clip.timeline
    loop = timeline.frame_count if timeline.loop else None
    open_runs: dict[object, Run] = {}
    for number in clip.frames:
        going_on, repeats = dict[object, Run](), Counter[object]()
        for sample in clip.shot.reactions_at(clip.time(number), number, loop):
            event = sample.event
            cause = sample.reaction, event.pitch, event.salt, event.time_struck
            repeats[cause] += 1
            key = cause, repeats[cause]
            going_on[key] = open_runs.pop(key, (number, []))
            going_on[key][1].append(sample)
        yield from open_runs.values()
        open_runs = going_on
    yield from open_runs.values()


def _note(clip: Clip, subject: Subject, first: int, run: list[ReactionSample]) -> dict[str, Any]:
    pulses, event = [place_pulse(sample.pulse, subject) for sample in run], run[0].event
    if clip.shot.style == "ink":
        for pulse, sample in zip(pulses, run, strict=True):
            pulse.glow = glow_as_ink(sample.pulse.glow)
    # A film has to wait for its next frame, but a page can show a note at its very time.
    start = clip.time(first) if event.time_struck is None or event.age else event.time_struck
    samples: dict[str, list[Any]] = defaultdict(list)
    brightest = max((list(pulse.glow) for pulse in pulses), key=max)
    for pulse in pulses:
        glow = max(pulse.glow)
        samples["glow"].append(glow)
        scale = glow or max(brightest) or 1
        samples["hue"].append([part / scale for part in (pulse.glow if glow else brightest)])
        for name in "down", "gain", "swell", "scatter":
            samples[name].append(getattr(pulse, name))
    tracks = {name: track_of(rows, TOLERANCE) for name, rows in samples.items()}
    return {
        "start": round(float(start - clip.time(clip.frames.start)), 4),
        "frames": len(run),
        "place": [*shortened([pulses[0].u, pulses[0].v, pulses[0].share], 4), pulses[0].salt],
        "tracks": {name: track for name, track in tracks.items() if track != [0]},
    }


def notes_of(clip: Clip, subject: Subject) -> list[dict[str, Any]]:
    notes = (_note(clip, subject, *run) for run in _runs(clip))
    return sorted(notes, key=lambda note: note["start"])
