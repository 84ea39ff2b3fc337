"""Titles as real text, which the page sets where the film has it, in a subset of its fonts."""

import hashlib
import logging
import unicodedata
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lightstudio.core import exact
from lightstudio.core.records import record
from lightstudio.core.vectors import Size
from lightstudio.formats.text.font import BUNDLED, subset_of
from lightstudio.formats.text.layout import LINE_BREAK, typeset
from lightstudio.formats.text.lettering import Lettering
from lightstudio.score.description import Title
from lightstudio.score.titles import TimedTitle
from lightstudio.score.units import overlap
from lightstudio.web.export.clip import Clip
from lightstudio.web.export.layers import Logo
from lightstudio.web.export.tracks import shortened, track_of

ANCHORS = {"left": ("start", 0), "center": ("middle", 0.5), "right": ("end", 1)}
MARKS = {"L": "\u200e", "R": "\u200f", "AL": "\u200f"}
LEAST_GAP = 0.05  # between titles that are drawn together, in the film's heights
CORNER_GAP = 0.15  # the farthest that a logo in a corner is from either edge, likewise
LICENCE = BUNDLED.with_name("Inter-OFL.txt")

log = logging.getLogger(__name__)


@record
class Titles:
    listed: list[dict[str, Any]]
    logos: list[dict[str, Any]]  # under them, and laid out with them unless they have a corner
    box: list[float] | None  # around them all
    slack: float  # how much narrower that box can be made
    files: dict[str, bytes]


def _sample(title: Title, size: Size) -> dict[str, Any]:
    lettering, (width, height) = title.lettering, size
    block, em = typeset(lettering), title.size * min(size) / height
    left = (title.position[0] - 0.5) * width / height - title.anchor[0] * block.width * em
    top = title.position[1] - 0.5 - title.anchor[1] * block.height * em
    # A browser adds the tracking after the last letter too.
    x = left + ANCHORS[lettering.align][1] * (block.width + lettering.tracking) * em
    y = top + (block.height - (len(block.lines) - 1) * lettering.line_spacing) * em
    return {
        "box": [left, top, left + block.width * em, top + block.height * em],
        "place": [x, y],
        "size": em,
        "tracking": lettering.tracking,
        "colour": [255 * exact.linear_to_srgb(part) for part in title.color],
        "opacity": title.opacity,
        "shadow": title.shadow,
    }


def _lines(lettering: Lettering) -> list[str]:
    """A browser takes each line for a paragraph, so a mark says which way its own one runs."""
    lines = []
    for text in LINE_BREAK.split(lettering.text):
        kinds = [kind for kind in map(unicodedata.bidirectional, text) if kind in MARKS]
        mark = MARKS[kinds[0]] if len(set(kinds)) > 1 else ""
        lines += [mark + line for line in typeset(replace(lettering, text=text)).lines]
    return lines


def _fonts(titles: list[TimedTitle]) -> tuple[dict[Path, str], dict[str, bytes]]:
    """Each font's name in the folder, and the files."""
    texts: dict[Path, str] = defaultdict(str)
    for timed in titles:
        for path in *timed.lettering.fonts, BUNDLED:
            texts[path] += unicodedata.normalize("NFC", timed.lettering.text) + " "
    names, files = {}, {LICENCE.name: LICENCE.read_bytes()} if texts else {}
    for path, text in texts.items():
        if path != BUNDLED:
            log.warning(f"the page holds letters of {path}: see that its licence allows web use")
        data = subset_of(path, text)
        names[path] = f"font-{hashlib.sha256(data).hexdigest()[:12]}.ttf"
        files[names[path]] = data
    return names, files


def _around(boxes: list[list[float]]) -> list[float]:
    return [*np.min(boxes, axis=0)[:2].tolist(), *np.max(boxes, axis=0)[2:].tolist()]


def _slack(boxes: list[list[float]], spans: list[range]) -> tuple[float, list[float]]:
    """On a phone, titles in opposite corners can grow only if they are drawn together. This gives
    how far they can be before two meet, and each one's place from the left (0) to the right (1)."""
    left, top, right, bottom = np.transpose(boxes)
    first, stop = np.transpose([(span.start, span.stop) for span in spans])
    spare = right.max() - left.min() - (right - left)
    shares, slack = (left - left.min()) / np.maximum(spare, 1e-9), spare.min()
    for one in range(len(boxes)):
        same_rows = (top < bottom[one]) & (bottom > top[one])
        nearing = same_rows & (first < stop[one]) & (stop > first[one]) & (shares > shares[one])
        gaps = left[nearing] - right[one] - LEAST_GAP
        slack = np.min(gaps / (shares[nearing] - shares[one]), initial=slack)
    return max(float(slack), 0), shortened(shares, 3)


def _own_corner(box: list[float], titles: list[list[float]], size: Size) -> list[int] | None:
    """The corner that a logo is in, as 0 or 1 across and down. A logo in line with a title has
    none, since the two may belong together."""
    corner = []
    for axis, side in enumerate(size):
        low, high = box[axis], box[axis + 2]
        gap = side / size[1] / 2 - max(-low, high)
        is_in_line = any(low < title[axis + 2] and title[axis] < high for title in titles)
        if low < 0 < high or gap > CORNER_GAP or is_in_line:
            return None
        corner.append(int(low >= 0))
    return corner


def _timing(clip: Clip, frames: range) -> dict[str, Any]:
    first = frames.start - clip.frames.start
    return {"first": first, "frames": len(frames), "steady": frames == clip.frames}


def titles_of(clip: Clip, logos: list[Logo]) -> Titles:
    spans = ((timed, overlap(timed.frames, clip.frames)) for timed in clip.timeline.titles)
    shown, listed, boxes = [(timed, frames) for timed, frames in spans if frames], [], []
    names, files = _fonts([timed for timed, _ in shown])
    for timed, frames in shown:
        if frames == clip.frames:
            # A headline would blink each time that the shot repeats.
            timed = replace(timed, fade_in=0, fade_out=0)
        titles = [timed.title(number, clip.timeline.fps) for number in frames]
        samples = [_sample(title, clip.timeline.size) for title in titles]
        boxes.append(_around([sample.pop("box") for sample in samples]))
        lettering = titles[0].lettering
        listed.append(
            {
                "lines": _lines(lettering),
                "fonts": [names[path] for path in (*lettering.fonts, BUNDLED)],
                "weight": lettering.weight,
                "anchor": ANCHORS[lettering.align][0],
                "spacing": lettering.line_spacing,
                **_timing(clip, frames),
                "tracks": {name: track_of([s[name] for s in samples], 2e-3) for name in samples[0]},
            }
        )
    times, images, laid_out = [frames for _, frames in shown], [], list(listed)
    word_boxes, shot = list(boxes), clip.shot
    # In the element's corner, a logo could be off the photo that sets it off.
    on_photo = shot.style == "photo" and shot.source.opaque and shot.rig.fit != "cover"
    for logo in logos:
        files[name := f"logo-{hashlib.sha256(logo.png).hexdigest()[:12]}.png"] = logo.png
        images.append(image := {"image": name, **_timing(clip, logo.frames), "tracks": logo.tracks})
        if not on_photo and (corner := _own_corner(logo.box, word_boxes, clip.timeline.size)):
            image["corner"] = corner
        else:
            laid_out.append(image)
            boxes.append(logo.box)
            times.append(logo.frames)
    if not boxes:
        return Titles([], images, None, 0, files)
    slack, shares = _slack(boxes, times)
    for entry, share in zip(laid_out, shares, strict=True):
        entry["share"] = share
    return Titles(listed, images, shortened(_around(boxes)), round(slack, 4), files)
