"""The times of words and syllables within a cue."""

from fractions import Fraction
from pathlib import Path

import pytest

from lightstudio.formats.subtitles.reader import read_subtitles

ASS = "Dialogue: 0,0:00:01.00,0:00:04.00,,,0,0,0,,"
VTT = "WEBVTT\n\n00:01.000 --> 00:04.000\n"


def words_in(content):
    """Of each cue: every word's text, and its time in the file."""
    Path("lyrics").write_text(content, "utf-8")
    found = []
    for cue in read_subtitles(Path("lyrics")):
        ends = [word.offset for word in cue.words[1:]] + [None] * bool(cue.words)
        pairs = zip(cue.words, ends, strict=True)
        found.append([(cue.text[a:b].strip(), float(cue.start + delay)) for (a, delay), b in pairs])
    return found


@pytest.mark.parametrize(
    "content",
    [
        "[00:01.00]<00:01.00>Salt <00:01.50>wa<00:02.25>ter<00:04.00>",
        "[00:01.00] <00:01.00>  Salt  <00:01.50> wa<00:02.25>ter ",
        "[00:01.00]Salt [00:01.50]wa[00:02.25]ter[00:04.00]",
        "[00:01.000]Salt[00:01.500] [00:00.000]wa[00:02.250]ter[00:04.000]",
        "[00:01.00]v1:<00:01.00>Salt<00:01.60> <00:01.50>wa<00:02.20><00:02.25>ter",
        "[offset:500]\n[00:01.50]<i>Salt</i> <00:02.00>wa<00:02.75>ter",
        f"{VTT}<v Ann>Salt<00:00:01.500><c> wa</c><00:02.250><c>ter</c>",
        f"{VTT}S&#97;lt\n<00:01.500>wa<00:02.250>ter",
        "1\n00:00:01,000 --> 00:00:04,000\nSalt <00:00:01,500>wa<00:00:02.250>ter",
        ASS + r"{\k50}Salt {\kf75}wa{\ko175}ter",
        ASS + r"{\an8\K30}Sa{\i1}lt{\k20}\N{\k75\b1}wa{a note}{\k10}ter",
        ASS + r"{\k50}Salt\h{\p1\k0}m 0 0 l 9 9{\p0\k10}wa{\kt125\k9}ter",
    ],
)
def test_every_way_of_timing_words(content):
    assert words_in(content) == [[("Salt", 1), ("wa", 1.5), ("ter", 2.25)]]


def test_a_repeated_line_keeps_its_pace():
    assert words_in("[00:09.00][00:01.00]La <00:01.50>la") == [
        [("La", 1), ("la", 1.5)],
        [("La", 9), ("la", 9.5)],
    ]


def test_words_stay_in_order_and_an_offset_cannot_move_them_before_zero():
    assert words_in("[00:01.00]a <00:03.00>b <00:02.00>c") == [[("a", 1), ("b c", 3)]]
    assert words_in("[offset:2000]\n[00:01.00]a <00:03.00>b") == [[("a", 0), ("b", 1)]]
    assert words_in("[00:01.00]<00:01.00>All at once<00:02.00>") == [[]]


def test_a_line_of_a_duet_says_how_long_it_runs_on():
    Path("duet").write_text("[00:01.00]One <00:02.50>voice<00:03.25>\n[00:02.00]Two")
    first, _ = read_subtitles(Path("duet"))
    assert (first.end, first.overrun) == (2, Fraction(5, 4))
