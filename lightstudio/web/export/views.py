"""The camera, lamps and look at every frame, in the terms of the player's shaders.

Lengths on the frame are in its heights, from its middle, so that any size of page can use them.
"""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.exact_arrays import weighted_quantile
from lightstudio.core.vectors import add, dot, scaled
from lightstudio.native import abi
from lightstudio.render.camera import place_camera, steadied
from lightstudio.render.drawing import (
    LOOK_FIELDS,
    MOST_ROUND,
    TURBULENCE_FINENESS,
    plan_drawing,
    round_share,
)
from lightstudio.render.feather import has_border, subject_shares
from lightstudio.render.flow import flow_rates, flow_waves
from lightstudio.render.gaussians.view import View, view_of
from lightstudio.render.gaussians.view_visibility import ViewVisibility
from lightstudio.render.model import Model
from lightstudio.sources.artwork import ArtworkSource
from lightstudio.web.export.clip import Clip
from lightstudio.web.export.points import VISIBILITY_VIEWS
from lightstudio.web.export.tracks import Track, shortened, track_of

# Left, top, right and bottom, in shares of the subject. Dark hair draws little attention, but a
# head must not be cut.
MARGINS = {"subject": (0.1, 0.25, 0.1, 0.1), "contain": (0,) * 4, "cover": (-0.49,) * 4}
LOGO_MARGINS = MARGINS | {"subject": (0.14, 0.25, 0.14, 0.25)}


def _sample(
    clip: Clip, number: int, model: Model, visibility: ViewVisibility | None
) -> dict[str, Any]:
    layer, size = clip.layer(number), clip.timeline.size
    # A lamp that is off for a moment has to keep its place in the list.
    lit = [replace(lamp, strength=lamp.strength or 1e-12) for lamp in layer.lamps]
    drawing = plan_drawing(replace(layer, lamps=tuple(lit)), model, size)
    args, height = drawing.draws[0], size[1]
    assert isinstance(args, abi.DrawArgs)
    camera, lamps = args.camera, args.lamps[: args.lamp_count]
    pivot = dot(add(model.subject.centre, camera.position, -1), camera.forward)
    values = {name: getattr(args.look, name) for name in LOOK_FIELDS}
    values |= {name: getattr(args, name) for name in ("occlusion", "drift", "turbulence")}
    values |= {name: list(getattr(camera, name)) for name in View._fields[:4]}
    if model.subject.subject_frame:
        view = view_of(layer.camera, model.subject, size)
        pivot = view.reach
        if visibility:
            shares = visibility.nearest(view)
            values["sights"] = [shares.get(index, 0) for index in range(VISIBILITY_VIEWS)]
    if layer.look.style != "photo" and has_border(model.subject):
        rest = place_camera(steadied(layer.camera, magnified=False), model.subject, size)
        middle = ((at - side / 2) / height for at, side in zip(rest.centre, size, strict=True))
        values["atRest"] = [*middle, rest.focal / args.eye / height]
        values["subjectFeather"] = subject_shares(model.subject)
    if model.body.count <= MOST_ROUND:
        values["rounded"] = round_share(layer.look, model.body.count)
    if lamps:
        values["lampPositions"] = [part for lamp in lamps for part in lamp.position]
        values["lampColours"] = [part for lamp in lamps for part in lamp.colour]
    return values | {
        "centre": [(at - side / 2) / height for at, side in zip(camera.centre, size, strict=True)],
        "focal": camera.focal / height,
        "focus": camera.focus,
        "aperture": camera.aperture / height,
        "near": camera.near,
        "fading": camera.fading,
        "pivot": max(pivot, camera.near),
        "deviation": math.sqrt(args.variance) / height,
        "area": drawing.gain * abi.UNIT_POWER * abi.STAMP_SUM / (height * height),
        "starPower": args.star_power * args.share,
        "ambient": list(args.ambient),
        "exposure": scaled(drawing.tint, drawing.exposure),
        "bloom": drawing.bloom,
        "vignette": drawing.vignette,
        "background": clip.background(number),
    }


def view_tracks(clip: Clip, model: Model, visibility: ViewVisibility | None) -> dict[str, Track]:
    """A loop gets the frame after its last too, which leads back into its first."""
    samples = defaultdict(list)
    for number in range(clip.frames.start, clip.frames.stop + clip.closed):
        for name, value in _sample(clip, number, model, visibility).items():
            samples[name].append(value)
    return {
        name: track_of(rows, 0.02 if name == "sights" else 2e-4) for name, rows in samples.items()
    }


def steady_values(clip: Clip, model: Model) -> dict[str, list[float]]:
    layer, viewpoint = clip.layer(clip.frames.start), model.stars.viewpoint
    waves = flow_waves(layer.seed, 1, TURBULENCE_FINENESS)
    rates = flow_rates(layer.seed, layer.period)
    return {
        "eye": shortened(viewpoint.eye),
        "aspect": shortened(viewpoint.aspect),
        "inkStops": [abi.INK_STOPS],
        "period": shortened(layer.period, 9),
        "turns": shortened([[*wave.turns, wave.phase] for wave in waves]),
        "pushes": shortened([[*w.push, rate] for w, rate in zip(waves, rates, strict=True)], 7),
    }


def subject_box(clip: Clip, model: Model) -> list[float]:
    """Left, top, right and bottom of what a page of another shape should keep in view."""
    subject, source, (width, height) = model.subject, clip.shot.source, clip.timeline.size
    if isinstance(source, ArtworkSource):
        # Its corners, since a sample of its points could miss a small part.
        corners = product((subject.left, subject.right), (subject.bottom, subject.top), [0])
        rows, left_out = np.transpose(list(corners)), 0.0
        interest: NDArray[Any] = np.ones(4)
        shares = LOGO_MARGINS[source.fit]
    else:
        points, fit = subject.sample, clip.shot.rig.fit
        rows, emphasis = points.position.T, points.emphasis.astype(np.float64)
        interest = points.weight * (1 if fit == "contain" else emphasis * emphasis)
        left_out = 0.015 if fit in ("subject", "cover") else 0.001
        shares = MARGINS.get(fit, (0.1,) * 4)
    boxes = []
    for number in clip.spread(16):
        view = View.of(place_camera(clip.layer(number).camera, subject, (width, height)))
        x, y, depth = view.to_camera_space(rows)
        scale = view.focal / np.maximum(depth, view.near)
        places = x * scale + view.centre[0] - width / 2, y * scale + view.centre[1] - height / 2
        ends = left_out, 1 - left_out
        boxes.append([[weighted_quantile(p, interest, at) for p in places] for at in ends])
    low, high = np.array(boxes)[:, 0].min(axis=0), np.array(boxes)[:, 1].max(axis=0)
    margins = (high - low) * np.reshape(shares, (2, 2))
    frame = np.array([width, height]) / 2
    return shortened(np.clip([low - margins[0], high + margins[1]], -frame, frame) / height)
