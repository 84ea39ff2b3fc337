import random
from fractions import Fraction
from pathlib import Path

import pytest

from lightstudio import InputError
from lightstudio.media.subtitles import Cue, read_subtitles

pytestmark = pytest.mark.usefixtures("kept_traces")
FIRST, SECOND = "00:00:01,000 --> 00:00:02,500", "01:02:03,004 --> 01:02:04,000"
FILE = f"1\n{FIRST}\nCafé — one\ntwo\n\n2\n{SECOND}\n1984\n"
CUES = (
    Cue(Fraction(1), Fraction(5, 2), "Café — one\ntwo", 2),
    Cue(Fraction(3723004, 1000), Fraction(3724), "1984", 7),
)


def read(content):
    Path("a.srt").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_subtitles(Path("a.srt"))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
def test_every_usual_encoding_reads_alike(newline):
    text = FILE.replace("\n", newline)
    for encoding in "utf-8", "utf-16-le", "utf-16-be":
        assert read(text.encode(encoding)) == read(f"\ufeff{text}".encode(encoding)) == CUES
    assert read(text.encode("cp1252")) == CUES


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (f"{FIRST}\na\n\n{SECOND}\nb", ["a", "b"]),
        (f"9\n{FIRST}\na\n9\n{SECOND}\nb", ["a", "b"]),
        (f"\n\n1\n\n{FIRST}\n\na\n\nb\n \n\n2\n\n{SECOND}\n\nc\n\n", ["a\nb", "c"]),
        (f"{FIRST}\n42\n\n{SECOND}\n7", ["42", "7"]),
        (f"1\n{FIRST}\n42\n\n\ufeff2\n{SECOND}\nb", ["42", "b"]),
        (f"1\n{SECOND}\nlate\n\n2\n{FIRST}\nz\n\n3\n{FIRST}\na", ["z", "a", "late"]),
        (f"1\n{FIRST}\n\n2\n{SECOND}\nb\n\n3\n0:0:9,0 --> 0:0:9,0\nc", ["b"]),
        (f'{FIRST}\n{{\\an8}}<I>a</i> <font color="#f00"><b><u>b</u></b></font>', ["a b"]),
        (f"{FIRST}\na < b > c <3 <bob> {{x}} &amp;", ["a < b > c <3 <bob> {x} &amp;"]),
        (f"{FIRST}\nleft --> right\n12:30 is noon", ["left --> right\n12:30 is noon"]),
    ],
)
def test_loose_layouts_keep_their_text(content, texts):
    assert [cue.text for cue in read(content)] == texts


@pytest.mark.parametrize(
    "times",
    [
        "00:00:01.500 --> 00:01:02.050",
        "0:0:1,5-->0:1:2,05",
        "00:01,500 -> 01:02,050",
        "00:00:01,500 --> 00:01:02,050  X1:40 X2:600 Y1:20 Y2:50",
    ],
)
def test_loose_times_are_exact(times):
    assert read(f"{times}\na") == (Cue(Fraction("1.5"), Fraction("62.05"), "a", 1),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "a.srt:1: there are no subtitles: "),
        (f"\nWEBVTT\n\n{FIRST}\na", "a.srt:2: this is not a SubRip"),
        (FILE.replace("02:04", "02:O4"), "a.srt:7: these times cannot be read: "),
        (FILE.replace("004 -->", "004"), "a.srt:7: these times cannot be read: "),
        (FILE.replace("02:04", "02:01"), "a.srt:7: the cue ends before it starts: "),
        (f"1\n{FIRST}\n".encode() + b"\x81", "a.srt:3: the text cannot be decoded: "),
    ],
)
def test_a_bad_file_is_reported_at_its_line(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_an_absent_file_is_named():
    with pytest.raises(InputError, match=r"absent\.srt: cannot be read"):
        read_subtitles(Path("absent.srt"))


def test_a_mutated_file_gives_cues_or_an_input_error():
    chance, outcomes = random.Random(1), set()
    for _ in range(500):
        data = bytearray(FILE.encode(chance.choice(["utf-8", "utf-16"])))
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(data))
            noise = chance.choices(b"09:,-> \n\r<{\0\x81\xff", k=chance.randrange(4))
            data[at : at + chance.randrange(4)] = noise
        try:
            assert all(0 <= cue.start < cue.end and cue.text for cue in read(bytes(data)))
            outcomes.add("read")
        except InputError as error:
            outcomes.add(str(error).split(":")[0])
    assert outcomes == {"read", "a.srt"}
