"""Words of light, titles and subtitles, from the score to the frame."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from support.helpers import BIKE, PLAIN, SAMPLES, centre_of, frames_of, mistakes_in, timeline_of

from lightstudio.formats.text.fill import fill
from lightstudio.formats.text.layout import lay_out, typeset
from lightstudio.formats.text.lettering import Lettering

pytestmark = pytest.mark.usefixtures("kept_traces")
# The only shot starts on the last frame, which leaves the titles on the bare background.
EMPTY = (
    f"[film]\nsize = '321x180'\nfps = 10\n[[shot]]\n{BIKE}\npoints = 9\nat = 4\nduration = 0.1\n"
)
ARABIC = json.dumps(str(SAMPLES / "NotoSansArabic.ttf"))


def title(device, settings, number=20, film=EMPTY):
    return frames_of(device, timeline_of(f"{film}[[text]]\n{settings}"), [number])[0]


def box_of(image):
    rows, columns = np.nonzero(image > image.max() / 2)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_a_title_is_its_coverage_blended_in_its_exact_colour(device):
    film = EMPTY.replace("fps", "background = '#204060'\nfps")
    image = title(device, "text = 'Hg'\nsize = 0.5\ncolor = '#fc8a11'\nopacity = 0.8", film=film)
    block, alpha = typeset(Lettering("Hg")), np.zeros((180, 321, 1))
    found = fill(block, 90, 160.5 - 45 * block.width, 90 - 45 * block.height, (321, 180))
    alpha[found.top :, found.left :, 0][: len(found.alpha), : found.alpha.shape[1]] = found.alpha
    back, ink = np.array([0x20, 0x40, 0x60]), np.array([0xFC, 0x8A, 0x11])
    assert np.abs(image - (back + (ink - back) * 0.8 * alpha / 255)).max() <= 0.501
    assert (
        title(device, "text = 'H'\nsize = 0.5\ncolor = '#fc8a11'").max((0, 1)).tolist()
        == ink.tolist()
    )


def test_a_title_glides_by_fractions_of_a_pixel(device):
    moving = "position = { from = [0.5, 0.5], to = [0.51, 0.51] }\nduration = 4\nfade = 0"
    film = timeline_of(f"{EMPTY}[[text]]\ntext = 'Hello'\nsize = 0.2\n{moving}")
    centres = [centre_of(frame[..., 0]) for frame in frames_of(device, film, range(40))]
    assert np.diff(centres, axis=0) == pytest.approx(
        np.tile([3.21 / 40, 1.8 / 40], (39, 1)), abs=0.015
    )


@pytest.mark.parametrize(
    ("settings", "side", "place"),
    [
        ("position = [0.25, 0.5]\nalign = 'left'", 0, 80),
        ("position = [0.75, 0.5]\nalign = 'right'", 2, 241),
        ("position = [0.5, 0.25]\nanchor = 'top'", 1, 45),
        ("position = [0.5, 0.25]\nanchor = 'bottom'", 3, 45),
        ("position = 'top-left'", 0, 19),
        ("position = 'top-left'", 1, 14),
        ("position = 'Bottom Right'", 2, 302),
        ("position = 'bottom'", 3, 166),
    ],
)
def test_a_title_is_anchored_as_it_says(cpu, settings, side, place):
    image = title(cpu, f"text = 'HHH'\nsize = '108px'\n{settings}")[..., 0]
    assert box_of(image)[side] == pytest.approx(place, abs=2)


def test_a_title_wraps_within_its_width(cpu):
    left, top, right, bottom = box_of(title(cpu, f"text = '{'word ' * 12}'\nwidth = 0.4")[..., 0])
    assert 0.25 * 321 < right - left <= 0.4 * 321
    assert bottom - top > 2 * 0.07 * 180


def test_a_title_fades_within_its_own_frames(cpu):
    film = timeline_of(
        f"{EMPTY}[[text]]\ntext = 'H'\nsize = 0.5\nat = 1\nduration = 2\nfade_out = 1"
    )
    peaks = frames_of(cpu, film, range(35)).max(axis=(1, 2, 3))
    assert np.flatnonzero(peaks).tolist() == list(range(11, 29))
    assert np.flatnonzero(peaks == 255).tolist() == list(range(14, 20))
    assert (np.diff(peaks[10:15]) > 0).all()
    assert (np.diff(peaks[19:30]) < 0).all()


def test_a_short_title_still_shows_in_full(cpu):
    assert title(cpu, "text = 'H'\nsize = 0.5\nat = 1\nduration = '3f'", 11).max() == 255


@pytest.mark.parametrize("position", ["[0, 0]", "[1, 1]", "[5, -5]", "[0.5, 0.5]"])
def test_a_shadow_darkens_around_the_letters_also_at_the_frames_edge(device, position):
    film = EMPTY.replace("fps", "background = '#888'\nfps")
    bare, shaded = (
        title(device, f"text = 'HH'\nsize = 0.6\nposition = {position}\nshadow = {s}", film=film)
        for s in (0, 1)
    )
    assert (shaded <= bare).all()
    assert (shaded[bare == 255] == 255).all()
    assert (shaded.min() < 70) == (position != "[5, -5]")


def test_subtitles_follow_their_file(cpu):
    Path("film.srt").write_text(
        "1\n00:00:00,500 --> 00:00:01,000\n<i>One</i>\n\n"
        "2\n00:00:02,000 --> 00:01:00,000\nTwo\nlines\n"
    )
    film = timeline_of(f"{EMPTY}[[text]]\nsubtitles = 'film.srt'\nat = 1")
    texts = [[t.lettering.text for t in film.describe(n).titles] for n in (14, 15, 19, 20, 30, 40)]
    assert texts == [[], ["One"], ["One"], [], ["Two\nlines"], ["Two\nlines"]]
    assert box_of(frames_of(cpu, film, [15])[0][..., 0])[3] == pytest.approx(166, abs=1)


def test_a_title_is_found_anywhere_in_a_long_film():
    film = timeline_of(
        f"[[shot]]\n{BIKE}\nduration = 200\n[[text]]\ntext = 'a'\nat = 30\nduration = 100"
    )
    assert [len(film.describe(n).titles) for n in (899, 900, 2500, 3899, 3900)] == [0, 1, 1, 1, 0]


@pytest.mark.parametrize("size", ["320x180", "180x320"])
@pytest.mark.parametrize("text", ["text = 'Encore'", f"text = 'نور'\nfont = {ARABIC}"])
def test_words_of_light_have_the_shape_and_size_of_the_same_title(device, size, text):
    film, both = f"film.size = '{size}'\n", f"{text}\nsize = 0.25\nweight = 700\n"
    words = f"{film}[[shot]]\n{both}{PLAIN}\ncamera = {{ move = 'still', aperture = 0 }}"
    lit = frames_of(device, timeline_of(words), [0])[0][..., 0] > 128
    crisp = title(device, both, film=f"{film}[[shot]]\n{BIKE}\nat = 9\n")[..., 0] > 128
    assert (lit & crisp).sum() > 0.98 * crisp.sum()
    assert (lit & ndimage.binary_dilation(crisp)).sum() > 0.98 * lit.sum()


@pytest.mark.parametrize("size", ["320x180", "180x320", "400x80"])
@pytest.mark.parametrize(
    "text", ["I", "Supercalifragilistic", "Some words that go on " * 4, "a\\nb\\nc\\nd"]
)
def test_words_fit_any_frame(cpu, size, text):
    film = timeline_of(f'film.size = "{size}"\n[[shot]]\ntext = "{text}"\npoints = 20000\n{PLAIN}')
    left, top, right, bottom = np.divide(
        box_of(frames_of(cpu, film, [75])[0][..., 0]), film.size * 2
    )
    assert min(left, top) > 0.05
    assert max(right, bottom) < 0.95
    assert max((right - left) * film.size[0], (bottom - top) * film.size[1]) > 0.2 * min(film.size)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("[[shot]]\ntext = 'a 字'", 2, '"字" (U+5B57'),
        ("[[shot]]\ntext = 'a'\n[[text]]\ntext = 'نور'", 4, "U+0646 ARABIC LETTER NOON"),
        (
            "[[shot]]\ntext = 'a'\n[[text]]\nsubtitles = 'a.srt'",
            4,
            'a.srt:6: no font here has "字"',
        ),
        ("[[shot]]\ntext = ' '", 2, "empty"),
        ('[[shot]]\ntext = "\\u200b"', 2, "draws nothing"),
        ("[[shot]]\ntext = 'a'\nfont = 'gone.ttf'", 3, "there is no file"),
        ("[[shot]]\ntext = 'a'\nfont = 'a.srt'", 3, "a.srt"),
        ("[[shot]]\ntext = 'a'\ndepth = 'a.srt'", 3, "is for a picture"),
        (f"[[shot]]\n{BIKE}\ntext = 'a'", 4, "a title goes in [[text]]"),
        ("[[shot]]\ntext = 'a'\n[[text]]\nat = 1", 3, "needs either text"),
        ("[[shot]]\ntext = 'a'\n[text]\ntext = 'a'", 3, "double brackets"),
        ("[[shot]]\ntext = 'a'\n[[text]]\ntext = 'a'\nsize = 64", 5, '"64px"'),
        ("[[shot]]\ntext = 'a'\n[[text]]\ntext = 'a'\nposition = [960, 540]", 5, "shares"),
    ],
)
def test_mistakes(text, line, words):
    Path("a.srt").write_text("1\n0:0:1,0 --> 0:0:2,0\na\n\n2\n0:0:3,0 --> 0:0:4,0\n字\n")
    [mistake] = mistakes_in(text)
    assert mistake.startswith(f"film.toml:{line}: ")
    assert words in mistake


def test_a_title_that_spreads_keeps_its_line_breaks():
    spreading = "text = 'THE LONG GOODBYE'\nsize = 0.11\ntracking = { from = 0, to = 0.4 }"
    film = timeline_of(f"{EMPTY}[[text]]\n{spreading}")
    lines = {typeset(film.describe(n).titles[0].lettering).lines for n in range(41)}
    assert [len(each) for each in lines] == [2]


def test_subtitles_that_overlap_are_stacked():
    Path("a.srt").write_text("1\n0:0:1,0 --> 0:0:3,0\nA\n\n2\n0:0:2,0 --> 0:0:4,0\nB\n")
    film = timeline_of(f"{EMPTY}[[text]]\nsubtitles = 'a.srt'")
    texts = [[t.lettering.text for t in film.describe(n).titles] for n in (15, 25, 35)]
    assert texts == [["A"], ["B\nA"], ["B"]]


@pytest.mark.parametrize(
    ("text", "lines", "shrinks"),
    [
        ("Extraordinary day", ("Extraordinary", "day"), True),
        ("so it is", ("so", "it is"), False),
        ("so-so-so", ("so-", "so-", "so"), False),
    ],
)
def test_words_shrink_so_that_none_is_broken(caplog, text, lines, shrinks):
    score = f"[film]\nsize = '90x160'\n[[shot]]\ntext = '{text}'\nsize = 0.35"
    source = timeline_of(score).shots[0].source
    assert lay_out(source.lettering).lines == lines
    assert (source.size < 0.35) == ("a word would not fit" in caplog.text) == shrinks
