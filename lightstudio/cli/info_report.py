"""What `info` prints."""

import math
from pathlib import Path

from lightstudio.core.errors import InputError
from lightstudio.formats import traced
from lightstudio.formats.artwork.artwork import Artwork, read_artwork
from lightstudio.formats.artwork.recognition import is_flat_artwork
from lightstudio.formats.artwork.svg_file import is_svg
from lightstudio.formats.captures.formats import kind_of, level_counts
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.formats.depth.direction import UnclearDepthError
from lightstudio.formats.depth.maps import depth_beside
from lightstudio.formats.footage.clip import Clip
from lightstudio.formats.footage.opening import is_clip, open_clip
from lightstudio.formats.footage.sequence import files_of
from lightstudio.formats.footage.video import Video
from lightstudio.formats.pictures.picture import Picture, PictureOptions, read_picture
from lightstudio.loading import is_score, source_file
from lightstudio.native.device import CpuDevice
from lightstudio.render.gaussians.buffers import memory_needed
from lightstudio.score.overrides import Overrides
from lightstudio.score.units import NAMED_SIZES, format_axis, format_time, format_vector
from lightstudio.sources.capture.contents import (
    Capture,
    bounds_of,
    noun_of,
    orient,
    own_photos,
    read_bounded,
)
from lightstudio.sources.capture.photos import are_upright, cameras_beside, photos_beside

_MOVES = {"turn": "a full turn", "arc": "an arc", "look": "a look round", "walk": "a walk"}


def facts_of(given: Path, level: int | None = None) -> dict[str, str]:
    path = source_file(given)
    if is_score(path):
        raise InputError(f"{path}: this is a score: `lightstudio check` describes it")
    kind = "clip" if is_clip(path) else kind_of(path)
    if kind in ("clip", "picture", "traced"):
        Overrides(level=level).refuse_capture_options(path, "it is no capture: leave that out")
    if kind == "clip":
        return _of_clip(open_clip(files_of(path)))
    if is_svg(path):
        return _of_svg(read_artwork(path))
    if kind == "picture":
        return _of_picture(path) | (_of_flat_picture(path) if is_flat_artwork(path) else {})
    if kind == "traced":
        points, count = traced.read(path, 1)
        return {
            "kind": f"traced file, format {traced.format_of(points)}",
            "count": f"{count:,} points",
            "aspect": f"{points.viewpoint.aspect:.4g}",
            "density": points.viewpoint.density,
        }
    levels = {f"level {n}": f"{count:,} Gaussians" for n, count in enumerate(level_counts(path))}
    return _of_capture(path, read_bounded(path, level)) | levels


def _of_clip(clip: Clip) -> dict[str, str]:
    facts = {"kind": f"clip, {type(clip).__name__.lower()}", "size": "x".join(map(str, clip.size))}
    facts["frames"] = f"{clip.count:,}"
    if clip.times:
        facts["length"] = f"{format_time(clip.times.length)}, at {float(clip.times.rate):.5g} fps"
    if isinstance(clip, Video):
        facts["sound"] = "no" if clip.sound_delay() is None else "yes"
    return facts


def _of_svg(artwork: Artwork) -> dict[str, str]:
    width, height = artwork.size
    page = f"{width:.6g}x{height:.6g}, and sharp at any size"
    return {"kind": "logo, SVG", "page": page} | _of_inks(artwork)


def _of_flat_picture(path: Path) -> dict[str, str]:
    unless = "unless it is given a depth map, a mask or artwork = false"
    return {"artwork": f"flat, so it is drawn as a logo {unless}"} | _of_inks(read_artwork(path))


def _of_inks(artwork: Artwork) -> dict[str, str]:
    (width, height), (left, top, right, bottom) = artwork.size, artwork.ink
    across, down = (right - left) * width, (bottom - top) * height
    # A vector's ink is measured to about a thousandth of its length.
    places = max(2 - math.floor(math.log10(max(across, down))), 0) if artwork.is_vector else 0
    facts = {"drawing": f"{across:.{places}f}x{down:.{places}f}, without its margins"}
    for name, level, turned in ("on black", 0, "white"), ("on white", 255, "black"):
        is_kept = artwork.reversed_for([level] * 3).digest() == artwork.digest()
        facts[name] = "its own colours" if is_kept else f"inks that would be lost turn {turned}"
    return facts


def _of_picture(path: Path) -> dict[str, str]:
    beside = depth_beside(path)
    try:
        picture = read_picture(path, beside)
        direction = ", read as distances" * picture.inverted
    except UnclearDepthError:
        picture = read_picture(path, beside, None, PictureOptions(invert_depth=False))
        direction = ", which could run either way: set invert_depth to true or false"
    return {
        "kind": "picture",
        "size": f"{picture.rgb.shape[1]}x{picture.rgb.shape[0]}",
        "colour": _colour_of(picture),
        "depth": "none" if picture.depth is None else f"{beside or 'in the file'}{direction}",
        "mask": "none" if picture.mask is None else "its alpha",
    }


def _colour_of(picture: Picture) -> str:
    if picture.linear is None:
        return "8 bits"
    peak = float(picture.linear.max())
    highlights = f", with highlights of up to {peak:.3g} times white" * (peak >= 1.01)
    return f"over 8 bits, kept in linear light{highlights}"


def _of_capture(path: Path, capture: Capture) -> dict[str, str]:
    photos = own_photos(path, capture, photos_beside(path))
    subject_frame = orient(
        CpuDevice(), capture, None, photos, 9 / 16 if are_upright(photos) else 16 / 9
    )
    is_gaussian = isinstance(capture, Gaussians)
    facts = {
        "kind": f"{'capture' if is_gaussian else 'point cloud'}, {capture.file_format}",
        "count": f"{len(capture):,} {noun_of(capture)}s",
    }
    if capture.dropped:
        facts["dropped"] = f"{capture.dropped:,} more, which hold NaN or infinity"
    degree = 0
    if isinstance(capture, Gaussians):
        degree = capture.degree
        facts["degree"] = f"{degree}{', antialiased' * capture.antialiased}"
    low, high, centre = (
        format_vector(v, subject_frame.unit / 10)
        for v in (*bounds_of(capture), subject_frame.centre)
    )
    facts["bounds"] = f"{low} to {high}"
    subject = "part of a place" if subject_frame.region else "an object"
    facts["subject"] = f"{subject}, {2 * subject_frame.unit:.3g} across, around {centre}"
    stated = capture.up_hint and capture.up_hint.stated
    doubt = "unsure: if it is wrong, set `up` in the camera, or give --up"
    guess = doubt if not subject_frame.sure else "from its photos" if photos else "guessed"
    source = "as the file states" if stated else guess
    facts["up"] = f"{format_axis(subject_frame.up)} ({source})"
    move = _MOVES[subject_frame.region.move if subject_frame.region else "turn"]
    facts["move"] = move + f", near the photos in {cameras_beside(path)}" * bool(photos)
    facts["memory"] = " and ".join(
        f"{memory_needed(len(capture), degree, NAMED_SIZES[name]) / 1e6:,.0f} MB at {name}"
        for name in ("1080p", "4k")
    )
    return facts
