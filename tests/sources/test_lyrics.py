"""A layer of subtitles, from the score to the frame."""

import json
import pickle
import random
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from support.emoji_fonts import BLUE, RED, emoji_font
from support.helpers import BIKE, SAMPLES, frames_of, mistakes_in, save_picture, timeline_of
from support.oracle import to_linear

from lightstudio.native.abi import Packing
from lightstudio.render.renderer import Renderer

pytestmark = pytest.mark.usefixtures("kept_traces")
BLANK = "text = '.'\npoints = 9\nlook.visible = 0"
# Nothing but the letters, and none of them changes at rest.
PLAIN = "look = { stars = 0, twinkle = 0, drift = 0, bloom = 0 }\nshadow = 0\npoints = 6000"
FINE = PLAIN.replace("6000", "30000")
LARGE = f"{PLAIN}\nsize = 0.17"
ARABIC = f"font = {json.dumps(str(SAMPLES / 'NotoSansArabic.ttf'))}"


def score(cues, layer=LARGE, shot=BLANK, film="size = '256x144'", seconds=6):
    Path("song.txt").write_text(cues, "utf-8")
    head = f"[film]\nfps = 20\n{film}\n[[shot]]\nduration = {seconds}\n{shot}\n"
    return f"{head}[[layer]]\nsubtitles = 'song.txt'\n{layer}\n"


def film_of(*given, **named):
    return timeline_of(score(*given, **named))


def srt(*cues):
    return "".join(f"0:{start:.3f} --> 0:{end:.3f}\n{text}\n\n" for start, end, text in cues)


def at(device, film, *seconds):
    frames = frames_of(device, film, [round(20 * time) for time in seconds])
    return [frame.max(axis=2).astype(float) for frame in frames]


def likeness(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1] if a.any() else 0


def box_of(image):
    rows, columns = np.nonzero(ndimage.binary_opening(image > 128, np.ones((2, 1))))
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_a_cue_is_whole_at_its_start_and_scattered_at_its_end(device):
    film = film_of(srt((1, 3, "Low tide")))
    before, early, start, rest, end, after = at(device, film, 0.35, 0.7, 1, 2, 3, 3.4)
    assert not before.any()
    assert not after.any()
    assert (start == rest).all()
    assert 0 < likeness(early, rest) < 0.6
    assert 0 < likeness(end, rest) < 0.6
    assert not at(device, film_of("[00:01.00]To the end"), 5.95)[0].any()


@pytest.mark.parametrize(("length", "last"), [(2, 7), (0.3, 3)])
def test_lines_that_follow_at_once_are_never_legible_together(cpu, length, last):
    """The old line is whole until `last` frames before the change."""
    change = 1 + length
    film = film_of(srt((1, change, "Morning"), (change, 5, "Harbours")))
    old, new, *between = at(cpu, film, 1, 4, *(change + np.arange(-last, 1) / 20))
    only_old, only_new = (old > 200) & (new < 40), (new > 200) & (old < 40)
    assert likeness(between[0], old) > 0.85
    assert likeness(between[-1], new) > 0.8
    gaps = ndimage.binary_dilation(only_old | only_new, iterations=3) & (old < 40) & (new < 40)
    for frame in between:
        assert min(frame[only_old].mean(), frame[only_new].mean()) - frame[gaps].mean() < 128


@pytest.mark.parametrize(
    ("words", "layer", "onwards"),
    [
        (["One ", "wa", "ter ", "fall"], "", 1),
        (["One ", "wa", "ter ", "fall"], "transition = 'fade'", 1),
        (["One ", "wa", "ter ", "fall"], "transition = 'cut'", 1),
        (["Cafe\u0301 ", "e\u0301", "te\u0301 ", "I"], "", 1),
        (["نور ", "في ", "الل", "يل"], ARABIC, -1),
    ],
)
def test_each_word_lands_in_its_final_place_at_its_own_time(device, words, layer, onwards):
    line = "".join(f"<00:0{time}.00>{word}" for time, word in enumerate(words, 1))
    film = film_of(f"[00:01.00]{line}", f"{LARGE}\n{layer}")
    times = [time + lead for time in range(1, 5) for lead in (-0.5, 0)]
    *stages, whole = (frame[:, ::onwards] for frame in at(device, film, *times, 4.5))
    assert not stages[0].any()
    assert len(film.describe(50).over) == 1
    reached = 0
    for landed, waiting in zip(stages[1::2], [*stages[2::2], whole], strict=True):
        assert np.abs(landed - waiting).mean() < 0.15
        right = box_of(landed)[2]
        assert right > reached + 3
        assert likeness(landed[:, : right - 4], whole[:, : right - 4]) > 0.99
        reached = right
    assert reached == box_of(whole)[2]


def test_cues_that_overlap_keep_their_places_and_their_light(cpu):
    layer = LARGE.replace("shadow = 0", "")
    film = film_of(srt((1, 4, "Lead"), (2, 5.5, "Echo")), layer)
    lead, both, echo = at(cpu, film, 1, 3, 4.6)
    assert box_of(echo)[3] < box_of(lead)[1]
    assert np.abs(both - np.maximum(lead, echo))[(lead > 128) | (echo > 128)].max() <= 2


@pytest.mark.parametrize("position", ["top", "bottom"])
def test_a_translation_lies_under_its_line(position):
    film = film_of("[00:01.00]Line\n[00:01.00]Zeile", f"position = '{position}'")
    lifts = {cue.source.lettering.text: cue.source.lift for cue in film.layers[0].cues}
    assert lifts["Line"] > lifts["Zeile"]
    assert 0 in lifts.values()


def test_in_any_song_each_cue_is_at_rest_on_its_first_frame_in_a_place_of_its_own():
    chance, cues, start = random.Random(3), [], 1
    for number in range(150):
        cues.append((start, start + chance.choice([0.1, 0.2, 0.35, 0.6, 1]), f"{number}"))
        start += chance.choice([0.1, 0.2, 0.35, 0.6])
    film, seen = film_of(srt(*cues), "", seconds=60), set()
    for start, _, text in cues:
        over = film.describe(round(start * 20)).over
        still = [one.source for one in over if not getattr(one.transition_state, "away", 0)]
        assert text in [source.lettering.text for source in still]
        assert all(abs(a.lift - b.lift) > 0.08 for a, b in combinations(still, 2))
        seen.add(len(still))
    assert max(seen) > 1


@pytest.mark.parametrize(
    ("size", "lowest", "side"),
    [("320x180", 0.9, 0.07), ("180x320", 0.76, 0.11), ("180x180", 0.9, 0.07)],
)
def test_every_cue_keeps_to_the_safe_area_and_to_one_baseline(cpu, size, lowest, side):
    long = "A HELL THAT FELL " * 9 + "M" * 18
    cues = srt((0, 1, "HALT"), (2, 3, "HALT THE TIDE AND HEM THE WIDE WHITE NET"), (4, 5, long))
    frames = at(cpu, film_of(cues, FINE, film=f"size = '{size}'"), 0, 2, 4)
    left, top, right, bottom = (
        np.array([box_of(one) for one in frames]) / (frames[0].shape[::-1] * 2)
    ).T
    assert side < left.min() < right.max() < 1 - side
    assert lowest - 0.05 < bottom.min() <= bottom.max() < lowest
    assert top.min() > lowest - 0.35
    assert abs(bottom[0] - bottom[1]) < 0.006


def contrast(frame, letters):
    """As WCAG defines it, between the letters and the worst tenth of what is just around them."""
    luminance = to_linear(frame.astype(float)) @ (0.2126, 0.7152, 0.0722) + 0.05
    near, far = (ndimage.binary_dilation(letters, iterations=steps) for steps in (2, 4))
    own, around = np.median(luminance[letters]), luminance[far & ~near]
    return np.quantile(np.maximum(own / around, around / own), 0.1)


@pytest.mark.parametrize("text", ["Salt on the window", "Oh"])
def test_words_stand_out_from_any_shot(cpu, text):
    cue, size = srt((0, 6, text)), "size = '640x360'"
    letters = at(cpu, film_of(cue, FINE, film=size), 1)[0] > 200
    stripes = np.tile(np.arange(160) // 2 % 2 * 255, (90, 1))
    for name, levels in ("white", stripes * 0 + 255), ("stripes", stripes):
        save_picture(f"{name}.png", np.dstack([levels] * 3).astype(np.uint8))
    photo = "artwork = false\npoints = 2000\nfit = 'cover'\n[look]\nstyle = 'photo'"
    shots = [
        (f"source = 'white.png'\n{photo}", ""),
        (f"source = 'stripes.png'\n{photo}", ""),
        (f"{BIKE}\npoints = 30000\nfit = 'cover'\nlook.exposure = 4", ""),
        (f"{BIKE}\npoints = 30000\nfit = 'cover'", "background = '#f4efe6'"),
    ]
    for shot, background in shots:
        [frame] = frames_of(cpu, film_of(cue, "", shot, f"{size}\n{background}"), [20])
        assert contrast(frame, letters) > 4.5, shot


@pytest.mark.parametrize("background", ["#000000", "#ffffff"])
@pytest.mark.parametrize("words", ["subtitles = 'song.txt'", "text = 'I 🔥'"])
def test_an_emoji_keeps_its_colours_in_light_and_in_ink(device, background, words):
    layer = f"size = 0.4\npoints = 12000\nposition = 'center'\nfont = '{emoji_font('CBDT')}'"
    text = score(srt((0, 6, "I 🔥")), layer, film=f"size = '256x144'\nbackground = '{background}'")
    [frame] = frames_of(device, timeline_of(text.replace("subtitles = 'song.txt'", words)), [20])
    for rows, colour in (slice(54, 66), RED), (slice(76, 88), BLUE):
        assert frame[rows, 124:150].mean(axis=(0, 1)) == pytest.approx(colour, abs=42)


def test_a_frame_is_the_same_alone_in_order_and_on_a_worker(device, cpu):
    cues = "[00:00.30]One <00:00.60>more\n[00:01.00]time"
    film = film_of(cues, "points = 3000", film="size = '96x54'\nshutter = 180", seconds=1.5)
    stream = Renderer(device).stream(film, range(30), [Packing.RGB])
    in_order = [packed[Packing.RGB].copy() for packed in stream]
    for number in 24, 18, 9, 3:
        shipped = pickle.loads(pickle.dumps(film.describe(number)))
        assert in_order[number].any()
        assert (Renderer(cpu).rgb(shipped) == in_order[number]).all()


def test_an_edit_to_one_cue_changes_no_other_frame():
    a, b = (film_of(srt((0.5, 1, first), (3, 5, "Same"))) for first in ("Old", "New words"))
    assert [a.describe(n) == b.describe(n) for n in (15, 55, 80)] == [False, True, True]


def test_times_count_from_at_or_else_from_the_music():
    music = f"[music]\naudio = {json.dumps(str(SAMPLES / 'prelude.wav'))}\noffset = -2"

    def starts(layer):
        cues = film_of(srt((0.5, 1.5, "a"), (3, 4, "b"), (5, 9, "c")), layer).layers[0].cues
        return [(cue.span.transition.frames.stop / 20, cue.span.frames.stop / 20) for cue in cues]

    assert starts(music) == [(1, 2.25), (3, 6)]
    assert starts(f"at = 1\nduration = 3.5\n{music}") == [(1.5, 2.75), (4, 4.5)]


def test_with_cuts_each_cue_has_exactly_its_own_frames():
    film = film_of(srt((1, 2, "a"), (2, 3, "b<0:02.500>c")), "transition = 'cut'\nexit = 'cut'")
    assert [cue.span.frames for cue in film.layers[0].cues] == [range(20, 40), range(40, 60)]


def test_automatic_captions_show_each_line_once():
    cues = [(1, 2, "we<00:01.500> go"), (2, 2.01, "we go"), (2.01, 4, "we go\nat<00:03.000> dawn")]
    shown = [cue.source for cue in film_of("WEBVTT\n\n" + srt(*cues)).layers[0].cues]
    assert [(one.lettering.text, one.word_starts) for one in shown] == [
        ("we go", (0, 3)),
        ("at dawn", (0, 3)),
    ]


@pytest.mark.parametrize(
    ("cues", "layer", "message"),
    [
        (
            "[00:01]a\n[00:02]🔥\n[00:03]🔥",
            "",
            'song.txt:2: no font here has "🔥" (U+1F525 FIRE): add an emoji font',
        ),
        ("[00:01]a\nb", "", "song.txt:2: this line has no time"),
        ("[00:01]" + "la " * 400, "", "song.txt:1: this cue has over 1,000 characters"),
        ("[00:01]a\n[00:02]b", "text = 'c'", "a layer with subtitles has no text"),
        ("[00:01]a\n[00:02]b", "react = 'notes'", "notes come from a MIDI file"),
        ("[00:01]a\n[00:02]b", "font = 'none.ttf'", "none.ttf"),
        ("[00:01]a", "[[shot]]\nsubtitles = 'song.txt'", "subtitles go in a [[layer]]"),
    ],
)
def test_a_mistake_is_reported_once(cues, layer, message):
    [found] = mistakes_in(score(cues, layer))
    assert message in found


def test_a_crowd_of_cues_gives_way_with_one_note(caplog):
    film = film_of(srt(*((1 + n / 2, 6, f"Voice {n}") for n in range(7))), "")
    assert len(film.describe(98).over) == 4
    [note] = caplog.messages
    assert "song.txt:1: this cue ends early" in note


def test_check_lists_the_layer_once_and_reads_its_encoding(cli):
    Path("film.toml").write_text(score("", "encoding = 'windows-1251'"))
    Path("song.txt").write_bytes("[00:01]Свет\n[00:02]и\n[00:03]тень".encode("cp1251"))
    status, printed = cli("check", "film.toml")
    assert (status, printed.count("song.txt (3 cues)")) == (0, 1)
