"""A first score for some pictures, with comments that show what to try next."""

import json
import math
import os
from collections.abc import Sequence
from fractions import Fraction
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from lightstudio.cli.console import counted
from lightstudio.cli.starter_music import Bars, StarterMusic
from lightstudio.cli.tempo_report import describe_meter
from lightstudio.core.errors import InputError
from lightstudio.formats.artwork.svg_file import is_svg
from lightstudio.formats.depth.direction import UnclearDepthError
from lightstudio.formats.footage.opening import open_clip
from lightstudio.formats.footage.sequence import files_of
from lightstudio.formats.subtitles.reader import read_subtitles
from lightstudio.loading import is_score, load_timeline, source_file
from lightstudio.score.moves import MOVES
from lightstudio.score.overrides import Overrides
from lightstudio.score.schema import FILE_NAME
from lightstudio.score.source import Source, Summary
from lightstudio.score.transitions import TRANSITIONS
from lightstudio.sources import kind_for
from lightstudio.sources.artwork import LONGEST, TALLEST, ArtworkSource
from lightstudio.sources.capture.cameras import own_camera
from lightstudio.sources.footage import FootageSource

SHOT_MOVES = "glide", "orbit", "dolly", "crane"
JOINS = "morph", "disperse", "morph", "sweep"
SHORTEST_SHOT, LONGEST_SHOT = 3, 12  # seconds, where the music sets the length
SHOT, STING, CARD = 6, 8, 6  # seconds: of any shot, a logo alone, and a logo's own among pictures

HEAD = """\
#:schema ./{schema}
# `lightstudio check` lists this score's mistakes, `lightstudio sheet` shows the film at a glance,
# and `lightstudio render` writes it (add --draft for a quick look).

[film]
size = "{size}"  # or "4k", "1:1", "1920x800"
fps = 30
background = "#05060a"  # on a pale one, points are drawn as ink
# shutter = 180  # motion blur; slower on a CPU
# loop = true    # the end runs into the start

[look]  # for every shot; a shot's own look overrides it key by key
exposure = {exposure}  # in stops
# drift = 1  # loosens the picture into wandering points
# turbulence = 0.5
# lights = [{{ color = "#ff9440" }}, {{ color = "#3d8bff" }}]
"""
NOTES = 'react = "notes"  # each note lights its own points\n'
SOUND = """\
react = [  # to: onsets, bass, mids, treble, loudness or spectrum
  { to = "spectrum" },
  { to = "onsets", drive = "size", amount = 0.4 },  # or brightness, or scatter
]
"""
NO_BEAT = """\
# No steady beat was found. With a tempo, times can be "8 bars" or "bar 17":
# bpm = 120
"""
FOUND = """\
# Found in the audio: {}.
# first_beat = "{}ms"  # moves bar 1, and the beats with it
"""
SHARED = "\n# Shots with no duration share the music evenly.\n"
ON_BARS = "\n# Each shot lasts until the next one starts, and the last until the music ends.\n"
LYRICS = """
# Each line of the lyrics, as words of light.
[[layer]]
subtitles = {}
"""
PLAYBACK = """\
# start = 0  # seconds into the clip, which plays again if the shot outlasts it
# speed = 0.5
"""
RECOGNISED = "# This is flat artwork, so it is a logo. To show a picture, add artwork = false.\n"
RECOLOUR = '# color = "#ffffff"  # one colour, in place of its own\n'
UNSETTLED = (
    "look.settle = 0  # it stays points, which can drift and react; 1 is the exact artwork\n"
)
CORNER = """
# The logo over the pictures. If you change their times, change its own too.
[[layer]]
source = {source}
position = "bottom-right"
scale = 0.25
{times}
transition = "fade"
exit = "fade"
"""
TAGLINE = """
# A tagline under the logo:
# [[layer]]
# text = "Your words here"
# size = 0.06
# weight = 500
# position = [0.5, {y}]
# at = 1.5
# transition = {{ type = "gather", duration = 1.5 }}
# exit = "disperse"
"""
TAIL = """
# Words made of points:
# [[shot]]
# text = "Encore"
# transition = "morph"

# A crisp title over the film:
# [[text]]
# text = "A film in light"
# position = "bottom"
# at = 1
# duration = 3
"""


def _quoted(path: Path, folder: Path) -> str:
    # ".." leaves the real folder, not the link that led to it.
    name = os.path.relpath(path, folder.resolve())
    try:
        name.encode()
    except UnicodeEncodeError:
        raise InputError(f"{name!r}: a score cannot hold this name: rename the file") from None
    # JSON's escapes are TOML's, which also wants DEL escaped.
    return json.dumps(name, ensure_ascii=False).replace("\x7f", "\\u007f")


class _Opened(NamedTuple):
    path: Path
    source: Source  # as its default film has it
    summary: Summary
    depth: Path | None  # the map beside it, if that film uses one

    @property
    def is_logo(self) -> bool:
        return isinstance(self.source, ArtworkSource)

    @property
    def is_clip(self) -> bool:
        return isinstance(self.source, FootageSource)


def _open(path: Path, invert_depth: bool | None) -> _Opened:
    if is_score(source_file(path)):
        raise InputError(f"{path}: this is a score: name a picture, a clip or a capture")

    def inspect(invert: bool | None, depth: Path | None = None) -> _Opened:
        source = load_timeline(path, Overrides(invert_depth=invert)).sources[0]
        return _Opened(path, source, source.inspect(), depth)

    if depth := kind_for(path).default_score(path, Overrides())["shot"][0].get("depth"):
        return inspect(invert_depth, path.with_name(depth))
    try:
        return inspect(None)
    except UnclearDepthError:
        # The depth is inside the picture, and the score is where its direction can be given.
        return inspect(False)


def _music_table(music: StarterMusic, folder: Path) -> str:
    files = "".join(f"{key} = {_quoted(path, folder)}\n" for key, path in music.files.items())
    if "midi" in music.files:
        return f"\n[music]\n{files}{NOTES}"
    if not music.bars:
        return f"\n[music]\n{files}{SOUND}{NO_BEAT}"
    meter = music.bars.meter
    found = FOUND.format(describe_meter(meter, music.length), round(meter.start * 1000))
    return f"\n[music]\n{files}{SOUND}{found}"


def _source_keys(file: _Opened, folder: Path, invert_depth: bool | None, is_first: bool) -> str:
    text = f"source = {_quoted(file.path, folder)}\n"
    if file.depth:
        text += f"depth = {_quoted(file.depth, folder)}\n"
        if invert_depth is not None:
            text += f"invert_depth = {json.dumps(invert_depth)}\n"
    elif file.is_logo:
        text += RECOGNISED * (not is_svg(file.path)) + RECOLOUR
    elif file.source.volumetric:
        text += '# camera.up = "-y"  # if it comes out lying down or on its head\n'
    elif is_first and "depth" in file.source.table.model_fields and not file.is_clip:
        text += '# depth = "depth.png"  # real relief; `lightstudio depth` makes one\n'
    return text


def _clip_keys(file: _Opened, lap: float) -> str:
    """Each time that a clip comes round, it goes on from later."""
    length = open_clip(files_of(file.path)).times_in(Fraction(30)).length
    start = math.floor(10 * lap * length) / 10
    return f"start = {start}\n" if start else PLAYBACK


def _own_sound(clip: Path, folder: Path) -> str:
    if not (sound := kind_for(clip).default_score(clip, Overrides()).get("music")):
        return ""
    offset = f"offset = {sound['offset']:f}\n" * bool(sound["offset"])
    return f"\n[music]\naudio = {_quoted(clip, folder)}\n{offset}"


def _tagline_height(logo: Source) -> float:
    """Just below the logo, whose height in a wide frame depends on its shape."""
    assert isinstance(logo, ArtworkSource)
    artwork = logo.read()
    (width, height), (left, top, right, bottom) = artwork.size, artwork.ink
    tallness = min(LONGEST * (bottom - top) * height / ((right - left) * width), TALLEST)
    return round(0.63 + 0.58 * tallness, 2)


class _Timing(NamedTuple):
    comment: str
    keys: list[str]  # of each shot
    corner: str  # the times of a logo over the pictures, and not over its own shot


def _timed_in_seconds(count: int, card: int | None, seconds: int, room: float | None) -> _Timing:
    """`card` is the logo's place among the shots. The others share the `room`, if there is any."""
    keys = [f"duration = {seconds}\n" * (room is None)] * count
    if card is not None:
        keys[card] = f"duration = {CARD}\n"
    pictures = room or seconds * (count - 1)
    corner = f"at = {CARD + 1}" if card == 0 else f"at = 1\nduration = {pictures - 1:.6g}"
    return _Timing(SHARED * (room is not None), keys, corner)


def _timed_in_bars(count: int, card: int | None, bars: Bars, room: float | None) -> _Timing:
    if room is not None and count <= bars.count:
        share = room / (count - (card is not None))
        cuts = bars.cuts([CARD if index == card else share for index in range(count)])
        comment, keys = ON_BARS, ["", *(f'at = "bar {cut + 1}"\n' for cut in cuts)]
    else:
        length = min((1, 2, 4, 8), key=lambda length: abs(length * bars.seconds - SHOT))
        cuts = [length * index for index in range(1, count)]
        comment, keys = "", [f'duration = "{counted(length, "bar")}"\n'] * count
    if card == 0:
        return _Timing(comment, keys, f'at = "bar {cuts[0] + 1} beat 2"')
    return _Timing(comment, keys, f'at = 1\nduration = "bar {cuts[-1] + 1}"')


def starter_score(
    pictures: Sequence[Path],
    music: StarterMusic | None,
    lyrics: Path | None,
    folder: Path,
    invert_depth: bool | None,
) -> str:
    """Paths in it start at `folder`. Every file is opened, so that a bad one is found now."""
    opened = {path: _open(path, invert_depth) for path in pictures}
    files = [opened[path] for path in pictures]
    logos, others = ([one for one in files if one.is_logo == wanted] for wanted in (True, False))
    upright = others and all((one.summary.aspect or 1) < 1 for one in others)
    size = "9:16" if upright else "1080p"
    text = HEAD.format(schema=FILE_NAME, size=size, exposure=-0.5 if music else 0)
    is_one_clip = len(others) == 1 and others[0].is_clip
    if music:
        text += _music_table(music, folder)
    elif is_one_clip and not logos:
        text += _own_sound(others[0].path, folder)
    length, bars = (float(music.length), music.bars) if music else (0, None)

    # One logo among pictures is their brand: it opens or closes the film, and sits in a corner.
    brand = logos[0] if len(logos) == 1 and others else None
    is_sting = len(files) == 1 and not others
    shots, left = (others, length - CARD) if brand else (files, length)
    room = left if left >= SHORTEST_SHOT * len(shots) else None
    # A long song goes round the pictures again.
    laps = 1 if is_sting or is_one_clip or not room else round(room / LONGEST_SHOT / len(shots))
    shots = shots * (laps := max(laps, 1))
    card = None if not brand else 0 if brand is files[0] else len(shots)
    if brand:
        shots.insert(card or 0, brand)
    if bars and len(shots) > 1:
        timing = _timed_in_bars(len(shots), card, bars, room)
    else:
        timing = _timed_in_seconds(len(shots), card, STING if is_sting else SHOT, room)
    text += timing.comment

    moves, joins = cycle(SHOT_MOVES), cycle(JOINS)
    for index, (file, times) in enumerate(zip(shots, timing.keys, strict=True)):
        is_first = bool(others) and file is others[0] and index <= bool(brand)
        if file.is_clip:
            lap = sum(other is file for other in shots[:index]) / shots.count(file)
            # With no music to fit, it plays to its end.
            times = _clip_keys(file, lap) + times * bool(music or brand)
        text += f"\n[[shot]]\n{_source_keys(file, folder, invert_depth, is_first)}{times}"
        if index:
            text += f'transition = "{"morph" if file is brand else next(joins)}"\n'
        else:
            text += f'transition = "gather"  # {", ".join(TRANSITIONS)}\n'
        # A capture with a camera of its own looks right only from there, and a clip moves already.
        has_camera = file.is_clip or (file.source.volumetric and own_camera(file.source.files[0]))
        if not file.is_logo and not has_camera:
            move = next(moves)
            text += f'camera.move = "{"orbit" if file.source.volumetric else move}"'
            text += f"  # {', '.join(MOVES)}\n" if is_first else "\n"
        elif file.is_logo and is_sting:
            text += UNSETTLED if length > LONGEST_SHOT else f"# {UNSETTLED}"
    text += 'exit = "disperse"\n'

    if lyrics:
        read_subtitles(lyrics)
        text += LYRICS.format(_quoted(lyrics, folder))
    if is_sting:
        return text + TAGLINE.format(y=_tagline_height(files[0].source))
    if brand:
        text += CORNER.format(source=_quoted(brand.path, folder), times=timing.corner)
    return text + TAIL
