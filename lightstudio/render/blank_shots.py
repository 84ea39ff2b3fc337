"""Refuses a shot that shows in none of its frames, since a blank film leaves people guessing.

The test is to draw it. One small frame settles nearly every shot.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.errors import InputError
from lightstudio.core.vectors import Vector
from lightstudio.formats.points import nearest_levels
from lightstudio.render.pyramids import BLACK
from lightstudio.score.description import Frame
from lightstudio.score.shot import Shot
from lightstudio.score.timeline import Timeline
from lightstudio.score.units import overlap

FAINTEST = 4  # levels away from the background, which is past dither and a codec's noise
TRIAL_SIDE = 128  # pixels
SMALL_TRIALS, FULL_TRIALS = 400, 5  # frames, at most
LONGEST_NAME = 300  # a shot of words is named by them
ON_PURPOSE = "For a shot that is meant to be blank, set look.visible = 0"
WHITE = 1.0, 1.0, 1.0

Draw = Callable[[Frame], NDArray[np.uint8]]  # opaque RGB


def _spread(numbers: range, count: int) -> list[int]:
    """From the middle, where a shot is most likely to show."""
    count = min(count, len(numbers))
    chosen = [numbers[(2 * step + 1) * len(numbers) // (2 * count)] for step in range(count)]
    return chosen[count // 2 :] + chosen[: count // 2]


def _refusal(timeline: Timeline, shot: Shot, why: str) -> InputError:
    name = shot.source.name
    name = name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}..."
    message = f"{name} would never show: {why}. {ON_PURPOSE}"
    return InputError(timeline.locate(shot.key, message))


def _is_meant_blank(timeline: Timeline, shot: Shot) -> bool:
    """It is hidden on purpose, or a kernel of the score's own may draw over it."""
    own = (effect.frames for effect in timeline.effects if not effect.is_shipped)
    is_hidden = not any(shot.look["visible"].values)
    is_hidden |= bool(shot.blend and not any(shot.blend["opacity"].values))
    return is_hidden or any(overlap(frames, shot.span.frames) for frames in own)


def _may_lie_on_others(timeline: Timeline, shot: Shot) -> bool:
    behind = (layer.span.frames for layer in timeline.layers if layer.order < 0)
    return bool(shot.blend) or any(overlap(frames, shot.span.frames) for frames in behind)


def require_contrast(timeline: Timeline) -> None:
    """Light on white needs no drawing to find, so it is found before the first frame."""
    track = timeline.tracks["background"]

    def is_white(colour: Vector) -> bool:
        return bool(nearest_levels(colour).min() > 255 - FAINTEST)

    if not any(map(is_white, track.values)):
        return
    for shot in timeline.shots:
        is_light = shot.style == "light" and not shot.source.settles
        if is_light and not (_is_meant_blank(timeline, shot) or _may_lie_on_others(timeline, shot)):
            times = (number / timeline.fps for number in _spread(shot.span.frames, SMALL_TRIALS))
            if all(is_white(track.at(time)) for time in times):
                fix = 'darken background under [film], or set look.style = "ink" or "photo"'
                raise _refusal(timeline, shot, f"light cannot show on white: {fix}")


def _trial_frames(timeline: Timeline, shot: Shot) -> Iterator[Frame]:
    """The cheapest first. A speck may show only at full size, and a dark shot only where music
    lights it."""

    def with_music(number: int) -> Frame:
        samples = shot.reactions_at(number / timeline.fps, number, None)
        return timeline.alone(shot, number, tuple(one.pulse for one in samples))

    numbers = shot.span.frames
    if shot.playback:  # a clip's first frame has to be decoded anyway
        yield timeline.alone(shot, numbers.start).within(TRIAL_SIDE)
    yield timeline.alone(shot, numbers[len(numbers) // 2]).within(TRIAL_SIDE)
    yield from map(with_music, _spread(numbers, FULL_TRIALS))
    yield from (with_music(number).within(TRIAL_SIDE) for number in _spread(numbers, SMALL_TRIALS))


def _shows(draw: Draw, frame: Frame, *backgrounds: Vector) -> bool:
    """On any of these backgrounds, or else on its own."""
    for background in backgrounds or (frame.background,):
        pixels = draw(replace(frame, background=background))
        if np.abs(pixels - nearest_levels(background).astype(np.int16)).max() >= FAINTEST:
            return True
    return False


def _cause(timeline: Timeline, shot: Shot, draw: Draw) -> str:
    frame = next(_trial_frames(timeline, shot))
    if _shows(draw, frame, BLACK, WHITE):
        if shot.style == "ink" and not _shows(draw, frame, BLACK):
            return "its ink is as dark as the background: use a pale background, or another style"
        return "it is the colour of the background: change background under [film]"
    (layer,) = frame.layers
    plain = replace(layer.look, style="photo", exposure=0, tint=WHITE, visible=1, point_size=1)
    as_photo = replace(frame, layers=(replace(layer, look=plain),))
    if not _shows(draw, as_photo, BLACK, WHITE):
        if shot.source.volumetric:
            return "the camera sees none of it: `sheet --views` gives cameras that do"
        return "the camera sees none of it: check its position and target, and the shot's scale"
    if shot.style == "light" and not _shows(draw, as_photo, BLACK):
        return "it is black, so it gives no light: use a paler one, or a pale background"
    if shot.style == "ink" and not _shows(draw, as_photo, WHITE):
        return "it is white, so it leaves no ink: use a darker one, or a dark background"
    return "its look hides it: check exposure, tint and visible"


def shows_at_once(timeline: Timeline, shot: Shot, draw: Draw) -> bool:
    return _shows(draw, next(_trial_frames(timeline, shot)))


def require_visible(timeline: Timeline, shot: Shot, draw: Draw, transparent: bool) -> None:
    if _is_meant_blank(timeline, shot):
        return
    # A transparent film may be laid over anything.
    backgrounds = (BLACK, WHITE) * (transparent or _may_lie_on_others(timeline, shot))
    if not any(_shows(draw, frame, *backgrounds) for frame in _trial_frames(timeline, shot)):
        raise _refusal(timeline, shot, _cause(timeline, shot, draw))
