"""The exported folder: what it holds, and what it may replace."""

import hashlib
import io
import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from lightstudio.core.atomic_writes import StagedFolder
from lightstudio.core.errors import InputError
from lightstudio.core.records import record
from lightstudio.encode.overwriting import OverwriteRule
from lightstudio.formats.points import nearest_levels
from lightstudio.render.gaussians.view_visibility import ViewVisibility
from lightstudio.render.model import Model
from lightstudio.render.photo.layered_picture import LayeredPicture
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.renderer import Renderer
from lightstudio.web.export.bundle import player_script
from lightstudio.web.export.clip import Clip
from lightstudio.web.export.contrast import with_legible_background, with_logo_as_points
from lightstudio.web.export.layers import logos_of
from lightstudio.web.export.notes import notes_of
from lightstudio.web.export.page import PageText, index_page, label_of, lines_to_paste
from lightstudio.web.export.photo import pack_photo
from lightstudio.web.export.points import REACH, fewer_views, in_priority_order, pack_points
from lightstudio.web.export.sound import sound_of, write_sound
from lightstudio.web.export.titles import titles_of
from lightstudio.web.export.views import steady_values, subject_box, view_tracks
from lightstudio.web.export.warp_views import warp_tracks

# A scene has the oldest format that holds it, so that as many players as possible can play it.
POINTS_FORMAT, PHOTO_FORMAT = 1, 2
INDEX, SCENE, PLAYER, POSTER = "index.html", "scene.json", "light.js", "poster.jpg"
POINTS, NOTES, SOUND = "points.bin", "notes.json", "sound.m4a"
POSTER_SIDE, POSTER_QUALITY = 1920, 82
POSTER_EDGE, LOGO_POSTER_EDGE = 12, 3  # per cent that fades out, which must not reach a logo
OPENING = 32  # bytes of the points, by which the player tells them from an error page
PALE = 0.6  # a background's red, green and blue together, above which dark text reads better

log = logging.getLogger(__name__)


@record
class Site:
    points: int
    size: int  # bytes
    lines: str  # to paste into a page beside the folder


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()


def _poster_frame(clip: Clip) -> int:
    """Near the middle, where most of the points and titles show."""

    def fullness(number: int) -> tuple[float, int, int]:
        titles = clip.timeline.describe(number).titles
        shown = sum(title.opacity > 0.9 for title in titles)
        return round(clip.layer(number).look.visible, 1), shown, -abs(number - middle)

    middle = clip.frames[len(clip.frames) // 2]
    return max([middle, *clip.spread(16)], key=fullness)


def _poster(clip: Clip, renderer: Renderer, number: int) -> bytes:
    pixels = renderer.rgb(clip.frame(number).within(POSTER_SIDE))
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=POSTER_QUALITY, progressive=True)
    return encoded.getvalue()


def _points(
    clip: Clip, model: Model, visibility: ViewVisibility | None
) -> tuple[dict[str, Any], bytes]:
    """Their entries in the scene, and their file."""
    body = model.as_ink.body if clip.shot.style == "ink" else model.body
    assert isinstance(body, Cloud)
    showing = visibility.showing.array if visibility else None
    points = in_priority_order(body)
    records, fields = pack_points(points, clip.shot.style, clip.shot.source.volumetric, showing)
    sizes = {"count": len(points), "record": len(records) // len(points)}
    return sizes | {"opening": list(records[:OPENING]), "fields": fields}, records


def _contents(
    clip: Clip, renderer: Renderer, wording: PageText
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The scene, and every file but itself and the sound."""
    logos, still = logos_of(clip, renderer), _poster_frame(clip)
    clip = with_legible_background(clip, logos, renderer, still)
    clip = with_logo_as_points(clip, renderer, still)
    timeline, titles = clip.timeline, titles_of(clip, logos)
    source = (held := clip.layer(still)).source
    shown = {(layer.source, layer.clip_frame) for layer in map(clip.layer, clip.spread(16))}
    if shown != {(held.source, held.clip_frame)}:
        log.warning(f"a page holds one set of points, so {clip.shot.source.name} does not change")
    model = renderer.still_model(held)
    visibility = model.view_visibility and fewer_views(model.view_visibility, renderer.device)
    tracks = steady_values(clip, model) | view_tracks(clip, model, visibility)
    background = f"#{nearest_levels(clip.background(still)).tobytes().hex()}"
    files = {
        INDEX: index_page(clip, titles, background, wording),
        PLAYER: player_script().encode(),
        POSTER: _poster(clip, renderer, still),
        **titles.files,
    }
    if notes := notes_of(clip, model.subject):
        files[NOTES] = _json(notes)
    drawn: dict[str, Any] = {"count": 0}
    if isinstance(model.photo, LayeredPicture):
        tracks |= warp_tracks(clip, model, renderer.device)
        drawn["photo"], layers = pack_photo(clip, model.photo, renderer.device)
        files |= layers
    if not model.photo or notes or tracks["settle"] != [1]:
        entries, files[POINTS] = _points(clip, model, visibility)
        drawn |= entries
    scene = {
        "lightstudio": PHOTO_FORMAT if model.photo else POINTS_FORMAT,
        "label": label_of(clip, wording),
        "size": timeline.size,
        "fps": float(timeline.fps),
        "frames": len(clip.frames),
        "closed": clip.closed,
        "poster": still - clip.frames.start,
        "posterEdge": LOGO_POSTER_EDGE if source.settles else POSTER_EDGE,
        "background": background,
        "ink": "#111" if sum(clip.background(still)) > PALE else "#fff",
        "style": clip.shot.style,
        "seed": timeline.seed,
        "lamps": len(clip.shot.lamps),
        "reach": REACH if source.volumetric else 0,
        **drawn,
        "subject": subject_box(clip, model),
        "titleBox": titles.box,
        "titleSlack": titles.slack,
        "titles": titles.listed,
        "logos": titles.logos,
        "tracks": tracks,
    }
    return scene, files


def _earlier_files(folder: Path) -> set[str]:
    """Those that are still as an export wrote them, and so hold none of the user's work."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        scene = json.loads((folder / SCENE).read_bytes())
        if scene["lightstudio"]:
            digests = dict(scene["files"])
            files = (file for file in folder.iterdir() if file.name in digests and file.is_file())
            same = {file.name for file in files if _digest(file.read_bytes()) == digests[file.name]}
            stated = scene.pop("digest", None)
            if stated in (None, _digest(_json(scene))):
                same.add(SCENE)
            return same - set(scene["kept"])
    return set()


def _kept_files(folder: Path, names: list[str], ours: set[str], rule: OverwriteRule) -> set[str]:
    """A page or a poster of the user's own stays. The rest have to match the scene."""
    kept = {name for name in (INDEX, POSTER) if not rule.may_replace(folder / name, name in ours)}
    try:
        for name in names:
            rule.check_default(folder / name, name in ours | kept)
    except InputError as error:
        if not kept:
            raise
        own = " and ".join(sorted(kept))
        raise InputError(f"{error}\n    --force would also replace your own {own}") from None
    for name in sorted(kept):
        log.warning(f"{folder / name} is your own, so it stays: delete it to get a new one")
    return kept


def write_site(
    clip: Clip,
    renderer: Renderer,
    folder: Path,
    wording: PageText | None = None,
    force: bool = False,
) -> Site:
    if folder.suffix.lower() in (".html", ".htm") or folder.is_file():
        raise InputError(f"{folder}: an export is a folder: name one, such as site/")
    scene, files = _contents(clip, renderer, wording or PageText())
    sound = sound_of(clip)
    names = [*files, SCENE, *[SOUND] * bool(sound)]
    rule, ours = OverwriteRule(clip.timeline.files, force), _earlier_files(folder)
    kept = _kept_files(folder, names, ours, rule)
    with StagedFolder(folder) as staged:
        if sound:
            write_sound(sound, staged.path / SOUND, folder / SOUND)
            files[SOUND] = (staged.path / SOUND).read_bytes()
        files |= {name: (folder / name).read_bytes() for name in sorted(kept)}
        scene["kept"] = sorted(kept)
        # The player adds these to its requests, so that no cache mixes two exports.
        scene["files"] = {name: _digest(data) for name, data in files.items()}
        files[SCENE] = _json(scene | {"digest": _digest(_json(scene))})
        for name in files.keys() - kept:
            staged.write(name, files[name])
        staged.remove(name for name in ours - set(names) if not rule.is_input(folder / name))
    lines = lines_to_paste(clip, folder / PLAYER, bool(scene["titles"]))
    return Site(scene["count"], sum(map(len, files.values())), lines)
