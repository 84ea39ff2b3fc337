"""Sheets of labelled pictures: a film's frames, a capture's views, or a traced picture's parts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lightstudio.core import exact
from lightstudio.core.errors import InputError
from lightstudio.core.vectors import Size
from lightstudio.encode.sinks import Pixels
from lightstudio.formats.pictures.picture import Picture
from lightstudio.formats.points import Points
from lightstudio.render.gaussians.region import Aim
from lightstudio.render.gaussians.subject_frame import VIEWPOINT, SubjectFrame
from lightstudio.render.gaussians.view import fit_of
from lightstudio.render.renderer import Renderer
from lightstudio.score.description import Camera, Frame, Framing
from lightstudio.score.moves import Pose
from lightstudio.score.timeline import Timeline
from lightstudio.score.units import (
    AXES,
    SMALLEST_SIDE,
    format_axis,
    format_time,
    format_vector,
    parse_axis,
)
from lightstudio.sources.capture.source import CaptureSource

CELL_SIDE, TRACE_SIDE = 480, 640
GAP, LABEL_HEIGHT, LINE_HEIGHT = 12, 26, 19
BACKGROUND, TEXT_COLOUR = "#17181c", "#b9bcc6"
AROUND, ABOVE, HIGH = 8, 4, 50  # views round a capture, views from above, and their degrees
SIDE_VIEW_YAW = 50  # degrees

Panel = tuple[str, Image.Image | None]


def spread(numbers: range, count: int) -> list[int]:
    """Evenly spaced frames, from the first to the last."""
    count = min(count, len(numbers))
    return [numbers[i * (len(numbers) - 1) // max(count - 1, 1)] for i in range(count)]


def labelled_grid(panels: Sequence[Panel], cell: Size, columns: int) -> Pixels:
    rows = math.ceil(len(panels) / columns)
    more_lines = max(label.count("\n") for label, _ in panels)
    step_x, step_y = cell[0] + GAP, cell[1] + LABEL_HEIGHT + LINE_HEIGHT * more_lines + GAP
    sheet = Image.new("RGB", (columns * step_x + GAP, rows * step_y + GAP), BACKGROUND)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for index, (label, panel) in enumerate(panels):
        x, y = GAP + index % columns * step_x, GAP + index // columns * step_y
        if panel:
            sheet.paste(panel, (x, y))
        draw.text((x, y + cell[1] + 6), label, TEXT_COLOUR, font)
    return np.asarray(sheet)


def _fitted(size: Size, longest: int = CELL_SIDE, shortest: int = SMALLEST_SIDE) -> Size:
    width, height = (max(side * longest // max(size), shortest) for side in size)
    return width, height


def _supersampled(renderer: Renderer, frame: Frame, size: Size) -> Image.Image:
    """Draws at twice the size and reduces, so that points look as fine as in the film."""
    return Image.fromarray(renderer.rgb(replace(frame, size=(2 * size[0], 2 * size[1])))).reduce(2)


def contact_sheet(timeline: Timeline, renderer: Renderer, numbers: list[int]) -> Pixels:
    width, height = cell = _fitted(timeline.size)
    columns = min(math.ceil(math.sqrt(len(numbers) * max(height / width, 1))), len(numbers))
    panels = []
    for number in numbers:
        label = f"{format_time(number / timeline.fps)}    frame {number}"
        panels.append((label, _supersampled(renderer, timeline.describe(number), cell)))
    return labelled_grid(panels, cell, columns)


def _aims(frame: SubjectFrame, aspect: float, count: int, more: int) -> list[Aim]:
    """`count` along the default move. `more` are from above an object, or elsewhere in a place."""
    fit, region = fit_of(frame, aspect), frame.region
    middle = Aim(fit.start(), fit.target)
    if region and region.move != "turn":
        sways = [2 * step / (count - 1) - 1 for step in range(count)] if count > 1 else [0]
        aims = [region.along(middle, Pose(sway=sway)) for sway in sways]
    else:
        aims = [middle.moved("turn", 360 * turn / count) for turn in range(count)]
    if region:
        return aims + list(region.others[:more])
    high = fit_of(frame, aspect, HIGH)
    return aims + [Aim(high.start(360 * turn / more), high.target) for turn in range(more)]


def _camera_keys(frame: SubjectFrame, aim: Aim) -> dict[str, str]:
    position, target = map(frame.point_to_capture, aim)
    return {
        "position": format_vector(position, frame.unit),
        "target": format_vector(target, frame.unit),
        "up": format_axis(frame.up),
        "fov": f"{(frame.region or VIEWPOINT).fov:.3g}",
    }


def _as_toml(values: dict[str, str]) -> list[str]:
    is_axis = not values["up"].startswith("[")
    quoted = values | ({"up": f'"{values["up"]}"'} if is_axis else {})
    return [f"{key} = {text}" for key, text in quoted.items()]


def views_sheet(timeline: Timeline, renderer: Renderer) -> tuple[Pixels, list[str]]:
    """Views of a capture, each labelled with its camera, and the same cameras as lines for a
    score. Where up is unsure, six views try an axis each."""
    shot = next((shot for shot in timeline.shots if shot.source.volumetric), None)
    if not shot or not isinstance(shot.source, CaptureSource):
        raise InputError(f"{timeline.path}: --views is for a capture, and this has none")
    source = shot.source.for_any_view()
    frame = renderer.model(source).subject.subject_frame
    aspect = timeline.size[0] / timeline.size[1]
    assert frame
    counts = (AROUND, ABOVE) if frame.sure else (len(AXES), 0)
    views = [_camera_keys(frame, aim) for aim in _aims(frame, aspect, *counts)]
    if not frame.sure:
        capture = source.read()
        for axis in AXES.values():
            turned = replace(source, up=axis).frame_of(renderer.device, capture)
            views += [_camera_keys(turned, aim) for aim in _aims(turned, aspect, 1, 0)]

    cell = _fitted(timeline.size)
    layer = shot.layer(shot.span.start, 0, shot.camera(shot.span.start), (), None)
    look = replace(layer.look, style="photo", drift=0, turbulence=0, visible=1)
    background, panels = timeline.tracks["background"].at(shot.span.start), []
    for number, values in enumerate(views, 1):
        # Parsed from the label, so that a score which holds it shows this very view.
        position, target, up = (parse_axis(values[key]) for key in ("position", "target", "up"))
        camera = Camera(Pose(), Framing("subject", (0.5, 0.5), 1), 0, 0, up, position, target)
        camera = replace(camera, fov=float(values["fov"]))
        seen = replace(layer, source=source, look=look, lamps=(), camera=camera)
        first, second, *rest = _as_toml(values)
        label = f"{number}    {first}\n{second}\n{', '.join(rest)}"
        panels.append((label, _supersampled(renderer, Frame(cell, background, (seen,)), cell)))
    lines = [
        f"camera = {{ {', '.join(_as_toml(values))} }}  # view {number}"
        for number, values in enumerate(views, 1)
    ]
    return labelled_grid(panels, cell, 4 if frame.sure else 3), lines


def _side_view(points: Points, size: Size) -> Image.Image:
    """The points seen from the right, so that nearer ones lie further left."""
    x, y, z = points.position.astype(np.float64).T
    cos, sin = exact.cos_degrees(SIDE_VIEW_YAW), exact.sin_degrees(SIDE_VIEW_YAW)
    across, towards = x * cos - z * sin, x * sin + z * cos
    spans = [max(float(np.ptp(values)), 1e-3) for values in (across, y)]
    scale = min((side - 3) / span for side, span in zip(size, spans, strict=True))
    columns, rows = (
        ((values - values.min() - span / 2) * scale + side / 2).astype(int)
        for values, span, side in zip((across, -y), spans, size, strict=True)
    )
    order = np.argsort(towards, kind="stable")
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    pixels[rows[order], columns[order]] = points.color[order]
    return Image.fromarray(pixels)


def trace_preview(picture: Picture, points: Points) -> Pixels:
    """A picture, its mask, its depth and a side view, for spotting a wrong depth map."""
    height, width = picture.rgb.shape[:2]
    size = _fitted((width, height), TRACE_SIDE, shortest=1)
    cell = max(size[0], TRACE_SIDE // 2), max(size[1], TRACE_SIDE // 4)

    def panel(levels: Pixels | None, label: str, missing: str = "") -> Panel:
        if levels is None:
            return missing, None
        return label, Image.fromarray(levels).resize(size, Image.Resampling.BOX)

    depth = None if picture.depth is None else (picture.depth >> 8).astype(np.uint8)
    panels = [
        panel(picture.rgb, "picture"),
        panel(picture.mask, "mask: white is kept", "no mask: all is kept"),
        panel(depth, "depth: white is near", "no depth: a gentle relief"),
        ("from the right: near is to the left", _side_view(points, cell)),
    ]
    return labelled_grid(panels, cell, columns=2)
