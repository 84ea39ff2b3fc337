"""Keeps a shot legible on a page, which lacks the layers behind it and never settles a logo.

Both are judged by drawing a small frame with and without what the page lacks.
"""

import logging
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.exact_arrays import weighted_quantile
from lightstudio.formats.points import linear_levels, nearest_levels
from lightstudio.render.renderer import Renderer
from lightstudio.score.animated import Track
from lightstudio.score.description import Frame
from lightstudio.sources.artwork import ArtworkSource
from lightstudio.web.export.clip import Clip
from lightstudio.web.export.layers import Logo

TRIAL_SIDE = 320  # pixels
MOST_LOST = 0.1  # of the contrast, beyond which the page is drawn in another way

log = logging.getLogger(__name__)


def _levels(renderer: Renderer, frame: Frame) -> NDArray[np.int64]:
    return renderer.rgb(frame.within(TRIAL_SIDE)).astype(np.int64)


def _contrast(renderer: Renderer, frame: Frame) -> NDArray[np.int64]:
    """Of each pixel, with the background and the layers behind."""
    empty = replace(frame, layers=(), titles=(), over=())
    return np.asarray(np.abs(_levels(renderer, frame) - _levels(renderer, empty)).max(axis=2))


def with_legible_background(clip: Clip, logos: list[Logo], renderer: Renderer, number: int) -> Clip:
    """Where the shot, the titles or the logos would be lost on the film's background, the page's
    is the colour that the layers behind them had."""
    film, alone = clip.timeline.describe(number), clip.frame(number)
    behind = tuple(one for one in film.behind if one.look.style == "photo" or one.source.settles)
    if not behind:
        return clip
    empty, carried = replace(alone, layers=()), {logo.layer.source for logo in logos}
    over = tuple(layer for layer in film.over if layer.source in carried)
    parts = alone, replace(empty, titles=film.titles), replace(empty, over=over)
    weights = sum(_contrast(renderer, replace(part, behind=behind)) for part in parts)
    channels = _levels(renderer, replace(empty, behind=behind)).reshape(-1, 3).T
    levels = [round(weighted_quantile(one, np.ravel(weights), 0.5)) for one in channels]
    red, green, blue = linear_levels()[levels].tolist()

    def is_lost(part: Frame) -> bool:
        there = _contrast(renderer, replace(part, background=(red, green, blue)))
        return bool(there[2 * _contrast(renderer, part) < there].sum() > MOST_LOST * there.sum())

    if not any(map(is_lost, parts)):
        return clip
    log.warning(
        f"the page's background is #{bytes(levels).hex()}, the colour of what lies behind the "
        "shot, since the film's own would hide some of it"
    )
    tracks = {**clip.timeline.tracks, "background": Track.constant((red, green, blue))}
    return replace(clip, timeline=replace(clip.timeline, tracks=tracks))


def with_logo_as_points(clip: Clip, renderer: Renderer, number: int) -> Clip:
    """Light only brightens and ink only darkens, so a logo that needs the other is a photo."""
    shot, source = clip.shot, clip.shot.source
    if not (isinstance(source, ArtworkSource) and any(shot.look["settle"].values)):
        return clip

    def settled(share: float) -> Clip:
        return replace(
            clip, shot=replace(shot, look={**shot.look, "settle": Track.constant(share)})
        )

    if shot.style != "photo":
        frame = settled(1).frame(number)
        change = _levels(renderer, frame) - nearest_levels(frame.background)
        out_of_reach = np.maximum(change if shot.style == "ink" else -change, 0)
        if out_of_reach.sum() > MOST_LOST * np.abs(change).sum():
            shot = replace(shot, style="photo", source=replace(source, is_light=False))
    kind = "in its own colours" if shot.style == "photo" else f"of {shot.style}"
    log.warning(
        f"on a page, {source.name} stays points {kind}, which follow the pointer: "
        "only a film settles them into the exact artwork"
    )
    return settled(0)
