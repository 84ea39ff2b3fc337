"""The film that a bare clip gives: its own shape, rate, length and sound."""

import logging
import math
from fractions import Fraction
from pathlib import Path
from typing import Any

from lightstudio.formats.footage.animation import Animation
from lightstudio.formats.footage.clip import Clip
from lightstudio.formats.footage.maps import estimate_path
from lightstudio.formats.footage.opening import open_clip
from lightstudio.formats.footage.sequence import files_of
from lightstudio.formats.footage.times import USUAL_RATES
from lightstudio.formats.footage.video import Video
from lightstudio.score.overrides import Overrides
from lightstudio.score.units import round_to_even

SHORT_SIDE, LONG_SIDE, WIDEST = map(Fraction, (1080, 1920, 4))
SLOWEST, FASTEST, USUAL = 23, 60, Fraction(30)  # frames a second; below the first, points stutter
SHORTEST_ANIMATION = 5  # seconds
FLIGHT, FLIGHT_SHARE = 1.5, 6  # seconds, and at most one part in this many of the film

log = logging.getLogger(__name__)


def whole_laps(length: Fraction) -> Fraction:
    return length * math.ceil(SHORTEST_ANIMATION / length)


def _size(clip: Clip) -> str:
    shape = min(Fraction(max(clip.size), min(clip.size)), WIDEST)
    short = min(SHORT_SIDE, LONG_SIDE / shape)
    sides = round_to_even(short * shape), round_to_even(short)
    return "x".join(map(str, sides if clip.aspect >= 1 else sides[::-1]))


def _rate(clip: Clip) -> Fraction:
    """One at which every frame of the clip shows equally long, if there is such a rate."""
    if not clip.times:
        return USUAL
    own = clip.times.rate
    rate = (
        own * math.ceil(SLOWEST / own) if own < SLOWEST else own / math.ceil(own / FASTEST / 1.01)
    )
    nearest = min(USUAL_RATES, key=lambda usual: abs(usual - rate))
    return nearest if abs(nearest - rate) < rate / 50 else rate.limit_denominator(100)


def bare_film(path: Path, overrides: Overrides) -> dict[str, Any]:
    clip = open_clip(files_of(path))
    fps = overrides.fps or _rate(clip)
    shot: dict[str, Any] = {"source": path.name}
    score = {"film": {"size": _size(clip), "fps": str(fps)}, "shot": [shot]}
    length = clip.times_in(fps).length
    length = whole_laps(length) if isinstance(clip, Animation) else length
    shot["duration"] = f"{max(round(length * fps), 1)}f"
    # A flight that is any quicker is only a flash.
    if (flight := min(float(length) / FLIGHT_SHARE, FLIGHT)) >= FLIGHT / 3:
        for name, kind in ("transition", "gather"), ("exit", "disperse"):
            shot[name] = {"type": kind, "duration": round(flight, 2)}
    if estimate_path(path).is_file():
        shot["depth"] = estimate_path(path).name
        log.warning(f"using the depth {estimate_path(path)}")
    if overrides.invert_depth is not None:
        shot["invert_depth"] = overrides.invert_depth
    if isinstance(clip, Video) and (delay := clip.sound_delay()) is not None:
        score["music"] = {"audio": path.name, "offset": round(float(delay), 6)}
    return score
