"""SubRip, WebVTT and SubStation Alpha cues.

Cues are found and checked here, because pysubs2 has no line numbers and silently skips what it
cannot parse. It is given one SubStation event at a time, to decode its times and override tags.
"""

import html
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

from pysubs2 import SSAFile

from lightstudio.core.errors import InputError
from lightstudio.formats.subtitles.cues import Cue, plain, seconds, timed_words

_TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[,.](\d{1,9}))?"
_ARROW = r"\s*-{1,3} ?>\s*"
_TIMES = re.compile(rf"{_TIME}{_ARROW}{_TIME}(?:\s.*)?")
TIMING_LINE = re.compile(r"-?\d+:\S*\s*-+>|.*-->\s*\d+:\d|(?:\d+:){1,2}\d+[,.]\d+\W+\d+:\d+[:,.]")
_WORD_TIME = re.compile(rf"<{_TIME}>")
_COUNTER = re.compile(r"#?-?\d+\.?")
_EXAMPLE = "00:01:02,500 --> 00:01:04,000"

_VTT_NON_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)\b|Region:")
_VTT_TAG = re.compile(r"<rt\b[^<>]*>[^<]*|</?[a-zA-Z][^<>\n]*>")

DIALOGUE = re.compile(r"dialogue\s*:", re.IGNORECASE)
_ASS_FIELDS = "layer,start,end,style,name,marginl,marginr,marginv,effect,text"
_ASS_TIME = re.compile(r"\s*-?\d\d?:\d\d:\d\d(?:\.\d+)?\s*")
_ASS_NON_CUE = re.compile(r"$|[;!]|(?:comment|picture|sound|movie|command)\s*:", re.IGNORECASE)
_ASS_OVERRIDES = re.compile(r"(\{[^}]*\})")
_ASS_ESCAPE = re.compile(r"\\[Nnh]")
_ASS_KARAOKE = re.compile(r"\\(k[fot]?|K)\s*(\d{1,9}(?:\.\d{1,9})?)")
_ASS_DRAWING = re.compile(r"\{[^{}]*\\p[1-9][^{}]*\}.*?(?=\{[^{}]*\\p0|$)")


def _cue(start: Fraction, end: Fraction, text: str, path: Path, index: int) -> Cue:
    if end < start:
        raise InputError(
            f"{path}:{index + 1}: the cue ends before it starts: put the earlier time first"
        )
    return Cue(start, end, text, index + 1)


def _parse_cue(
    path: Path, lines: list[str], head: int, end: int, clean: Callable[[str], str] = plain
) -> Cue:
    if not (times := _TIMES.fullmatch(lines[head])):
        raise InputError(f"{path}:{head + 1}: these times cannot be read: write them as {_EXAMPLE}")
    digits, text = times.groups(""), "\n".join(lines[head + 1 : end]).replace("\\N", "\n")
    parts = _WORD_TIME.split(text)[:: _WORD_TIME.groups + 1]
    cue = _cue(seconds(*digits[:4]), seconds(*digits[4:]), clean("".join(parts)), path, head)
    if len(parts) == 1:
        return cue
    delays = [seconds(*time.groups("")) - cue.start for time in _WORD_TIME.finditer(text)]
    timed = zip([Fraction(0), *delays], map(clean, parts), strict=True)
    return cue._replace(words=timed_words(cue.text, timed))


def subrip_cues(path: Path, lines: list[str]) -> Iterator[Cue]:
    heads = [n for n in range(len(lines)) if _is_subrip_head(lines, n)]
    # A cue's text runs to the next cue's counter, so blank lines can be anywhere or nowhere.
    ends = [_counter_before(lines, head) for head in heads] + [len(lines)]
    if (stray := next((n for n in range(ends[0]) if lines[n]), None)) is not None:
        raise _stray_line_error(path, stray)
    for head, end in zip(heads, ends[1:], strict=True):
        yield _parse_cue(path, lines, head, end)


def _is_subrip_head(lines: list[str], n: int) -> bool:
    counted = n > 1 and not lines[n - 2] and _COUNTER.fullmatch(lines[n - 1])
    return bool(TIMING_LINE.match(lines[n]) or (counted and re.search(r":\d+:|->", lines[n])))


def _counter_before(lines: list[str], head: int) -> int:
    """The line of the counter that goes with the times at `head`, or `head` if there is none."""
    n = head - 1
    while n > 0 and not lines[n]:
        n -= 1
    if n < 0 or not _COUNTER.fullmatch(lines[n]):
        return head
    # A number that ends a cue's text has a blank line after it, and none before it.
    return n if n in (0, head - 1) or not lines[n - 1] else head


def _stray_line_error(path: Path, index: int) -> InputError:
    return InputError(
        f"{path}:{index + 1}: this line belongs to no cue: "
        f"remove it, or put times above it, as {_EXAMPLE}"
    )


def webvtt_cues(path: Path, lines: list[str]) -> Iterator[Cue]:
    is_head = [bool(TIMING_LINE.match(line)) for line in [*lines, ""]]
    spans: list[list[int]] = []
    within = ""  # "cue", or the first line of a comment, a style or a cue's name
    for n, line in enumerate(lines):
        opens = n == 0 or not lines[n - 1]
        if is_head[n]:
            spans.append([n, n + 1])
            within = "cue"
        elif not line:
            continue
        elif opens and (_VTT_NON_CUE.match(line) or is_head[n + 1]):
            within = line
        # Automatic captions have a blank line between the times and the words.
        elif within == "cue" and (not opens or is_head[spans[-1][1] - 1]):
            spans[-1][1] = n + 1
        elif opens and not (within == "STYLE" and re.search("[{};]", line)):
            raise _stray_line_error(path, n)
    for head, end in spans:
        yield _parse_cue(path, lines, head, end, _plain_webvtt)


def _plain_webvtt(text: str) -> str:
    return html.unescape(plain(_VTT_TAG.sub("", plain(text)))).strip()


def substation_cues(path: Path, lines: list[str]) -> Iterator[Cue]:
    names, in_events, seen = _ASS_FIELDS.split(","), False, set()
    for n, line in enumerate(lines):
        kind, _, values = line.partition(":")
        if line.startswith("["):
            in_events = line.lower().startswith("[events]")
        elif in_events and kind.lower() == "format":
            names = values.lower().replace(" ", "").split(",")
        elif DIALOGUE.match(line):
            fields = dict(zip(names, values.split(",", len(names) - 1), strict=False))
            cue = _dialogue(path, n, fields)
            # An outline or a glow is the same line again, on another layer.
            if cue[:3] not in seen:
                seen.add(cue[:3])
                yield cue
        elif in_events and not _ASS_NON_CUE.match(line):
            raise InputError(f'{path}:{n + 1}: this is no event: start it with "Dialogue:"')


def _dialogue(path: Path, index: int, fields: dict[str, str]) -> Cue:
    start, end, text = fields.get("start", ""), fields.get("end", ""), fields.get("text")
    if text is None or not (_ASS_TIME.fullmatch(start) and _ASS_TIME.fullmatch(end)):
        raise InputError(
            f"{path}:{index + 1}: this cue cannot be read: "
            "give it each field of the Format line, with times as 0:01:02.50"
        )
    # pysubs2 ignores the Format line, and expects the usual fields.
    text = _ASS_DRAWING.sub(lambda drawing: "".join(_ASS_OVERRIDES.findall(drawing[0])), text)
    [event] = SSAFile.from_string(f"Dialogue: 0,{start},{end},,,0,0,0,,{text}", "ass")
    times = Fraction(event.start, 1000), Fraction(event.end, 1000)
    cue = _cue(*times, plain(event.plaintext), path, index)
    return cue._replace(words=timed_words(cue.text, _syllables(text)))


def _syllables(text: str) -> Iterator[tuple[Fraction, str]]:
    """A karaoke tag gives the length of what follows it, in hundredths, and \\kt gives a start."""
    start = following = Fraction(0)
    for index, part in enumerate(_ASS_OVERRIDES.split(text)):
        if index % 2 == 0:
            yield start, plain(_ASS_ESCAPE.sub(" ", part))
            continue
        for tag, digits in _ASS_KARAOKE.findall(part):
            time = Fraction(digits) / 100
            start, following = (time, time) if tag == "kt" else (following, following + time)
