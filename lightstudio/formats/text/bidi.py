"""The Unicode bidirectional algorithm. It is our own, because python-bidi and FriBiDi are under the
LGPL. Comments name the rules of Unicode Standard Annex 9."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

import regex

_ISOLATES = ("LRI", "RLI", "FSI")
_EMBEDDINGS = ("LRE", "RLE", "LRO", "RLO")
_REMOVED = (*_EMBEDDINGS, "PDF", "BN")
_NEUTRALS = ("B", "S", "WS", "ON", "PDI", *_ISOLATES)
_KINDS = ("L", "R", "AL", "EN", "ES", "ET", "AN", "CS", "NSM", *_REMOVED, *_NEUTRALS)
_KIND = regex.compile("|".join(rf"(?P<{kind}>\p{{Bidi_Class={kind}}})" for kind in _KINDS))
_OPENER = regex.compile(r"(?=\p{Ps})\p{Bidi_Mirrored}")
_CLOSER = regex.compile(r"(?=\p{Pe})\p{Bidi_Mirrored}")
_CROSSED_BRACKETS = {"\u298d": "\u2990", "\u298f": "\u298e"}
_STRONG = {"L": "L", "R": "R", "EN": "R", "AN": "R"}  # numbers pull neutrals as R does
_DEEPEST_LEVEL = 125
_DEEPEST_BRACKET = 63


def runs_leftwards(text: str) -> bool:
    """Whether its first letter is of a script that is read from right to left."""
    kinds = [_kind(character) for character in text]
    return _first_strong(kinds, _isolate_partners(kinds), 0, len(text)) == 1


def embedding_levels(text: str) -> list[int]:
    """A level for each character of one paragraph in NFC. Odd levels run right to left."""
    original = [_kind(character) for character in text]
    partners = _isolate_partners(original)
    base = _first_strong(original, partners, 0, len(text))
    kinds = original.copy()
    explicit = _explicit_levels(kinds, partners, base)
    levels = explicit.copy()
    for indices, before, after in _sequences(original, explicit, partners, base):
        level = explicit[indices[0]]
        run = [kinds[i] for i in indices]
        _resolve_weak(run, before)
        _resolve_brackets(run, "".join(text[i] for i in indices), before, _direction(level))
        _resolve_neutral(run, before, after, _direction(level))
        for i, kind in zip(indices, run, strict=True):  # I1, I2
            levels[i] += int(kind != "R") if level % 2 else {"L": 0, "R": 1}.get(kind, 2)
    for i, kind in enumerate(original):
        if kind in _REMOVED:  # so that a joiner stays in the run of its letter
            levels[i] = levels[i - 1] if i else base
    trailing = True
    for i, kind in reversed(list(enumerate(original))):  # L1
        blank = kind in ("WS", "PDI", *_ISOLATES, *_REMOVED)
        trailing = kind in ("B", "S") or (trailing and blank)
        if trailing:
            levels[i] = base
    return levels


def visual_order(levels: Sequence[int]) -> list[int]:
    """The indices of one line's characters or runs, from left to right (L2)."""
    order = list(range(len(levels)))
    for level in range(max(levels, default=0), 0, -1):
        runs = groupby(order, [own >= level for own in levels].__getitem__)
        order = [i for deep, run in runs for i in list(run)[:: -1 if deep else 1]]
    return order


@lru_cache(maxsize=4096)
def _kind(character: str) -> str:
    match = _KIND.match(character)
    return (match and match.lastgroup) or "L"


def _direction(level: int) -> str:
    return "R" if level % 2 else "L"


def _isolate_partners(kinds: list[str]) -> dict[int, int]:
    """Where each isolate ends: at its PDI, or else with the paragraph (BD9)."""
    partners, unclosed = {}, []
    for i, kind in enumerate(kinds):
        if kind in _ISOLATES:
            partners[i] = len(kinds)
            unclosed.append(i)
        elif kind == "PDI" and unclosed:
            partners[unclosed.pop()] = i
    return partners


def _first_strong(kinds: list[str], partners: dict[int, int], i: int, end: int) -> int:
    """P2, P3."""
    while i < end and kinds[i] not in ("L", "R", "AL"):
        i = partners.get(i, i + 1)
    return int(i < end and kinds[i] != "L")


def _explicit_levels(kinds: list[str], partners: dict[int, int], base: int) -> list[int]:
    """X1 to X8. Overrides are written into `kinds`."""
    stack = [(base, "")]  # each level, and the control that opened it
    excess_isolates = excess_embeddings = 0
    levels = []
    for i, kind in enumerate(kinds):
        if kind == "PDI" and excess_isolates:
            excess_isolates -= 1
        elif kind == "PDI" and any(opener in _ISOLATES for _, opener in stack):
            excess_embeddings = 0
            while stack.pop()[1] not in _ISOLATES:
                pass
        elif kind == "PDF" and not excess_isolates:
            if excess_embeddings:
                excess_embeddings -= 1
            elif stack[-1][1] in _EMBEDDINGS:
                stack.pop()
        level, opener = stack[0 if kind == "B" else -1]
        levels.append(level)
        if opener in ("LRO", "RLO"):
            kinds[i] = opener[0]
        if kind in _ISOLATES or kind in _EMBEDDINGS:
            odd = kind[0] == "R" or (
                kind == "FSI" and _first_strong(kinds, partners, i + 1, partners[i])
            )
            deeper = (level + 1) | 1 if odd else (level + 2) & ~1
            if deeper <= _DEEPEST_LEVEL and not excess_isolates and not excess_embeddings:
                stack.append((deeper, kind))
            elif kind in _ISOLATES:
                excess_isolates += 1
            elif not excess_isolates:
                excess_embeddings += 1
    return levels


def _sequences(
    kinds: list[str], levels: list[int], partners: dict[int, int], base: int
) -> Iterator[tuple[list[int], str, str]]:
    """Each isolating run sequence, with the directions before and after it (X9, X10)."""
    kept = (i for i, kind in enumerate(kinds) if kind not in _REMOVED)
    runs = [list(run) for _, run in groupby(kept, levels.__getitem__)]
    around = [base, *(levels[run[0]] for run in runs), base]
    waiting: dict[int, tuple[list[int], int]] = {}
    for n, run in enumerate(runs):
        indices, before = waiting.pop(run[0], ([], around[n]))
        indices += run
        if partners.get(run[-1], len(kinds)) < len(kinds):
            waiting[partners[run[-1]]] = indices, before
        else:
            level, after = around[n + 1], base if run[-1] in partners else around[n + 2]
            yield indices, _direction(max(level, before)), _direction(max(level, after))


def _runs_of(kinds: list[str], wanted: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    start = 0
    for found, run in groupby([kind in wanted for kind in kinds]):
        end = start + len(list(run))
        if found:
            yield start, end
        start = end


def _resolve_weak(kinds: list[str], before: str) -> None:
    previous = strong = before
    for i, kind in enumerate(kinds):  # W1 to W3
        if kind == "NSM":
            kind = "ON" if previous in ("PDI", *_ISOLATES) else previous
        previous = kind
        strong = kind if kind in ("L", "R", "AL") else strong
        kinds[i] = "AN" if (kind, strong) == ("EN", "AL") else "R" if kind == "AL" else kind
    for i in range(1, len(kinds) - 1):  # W4
        if kinds[i - 1 : i + 2] in (["EN", "ES", "EN"], ["EN", "CS", "EN"], ["AN", "CS", "AN"]):
            kinds[i] = kinds[i - 1]
    for start, end in _runs_of(kinds, ("ET",)):  # W5
        if "EN" in kinds[max(start - 1, 0) : end + 1]:
            kinds[start:end] = ["EN"] * (end - start)
    strong = before
    for i, kind in enumerate(kinds):  # W6, W7
        strong = kind if kind in ("L", "R") else strong
        if kind in ("ES", "ET", "CS"):
            kinds[i] = "ON"
        elif (kind, strong) == ("EN", "L"):
            kinds[i] = "L"


def _closer_of(opener: str) -> str:
    """Unicode puts a closing bracket just after its opening one, or one further as in [\\]."""
    following = _CLOSER.search(chr(ord(opener) + 1) + chr(ord(opener) + 2))
    return _CROSSED_BRACKETS.get(opener, following[0] if following else "")


def _bracket_pairs(kinds: list[str], text: str) -> list[tuple[int, int]]:
    """BD16."""
    pairs: list[tuple[int, int]] = []
    unclosed: list[tuple[int, str]] = []
    for i, character in enumerate(text):
        if kinds[i] != "ON":
            continue
        if _OPENER.match(character):
            if len(unclosed) == _DEEPEST_BRACKET:
                return []
            unclosed.append((i, _closer_of(character)))
        elif depths := [n for n, (_, closer) in enumerate(unclosed) if closer == character]:
            pairs.append((unclosed[depths[-1]][0], i))
            del unclosed[depths[-1] :]
    return sorted(pairs)


def _resolve_brackets(kinds: list[str], text: str, before: str, embedding: str) -> None:
    """N0."""
    for start, end in _bracket_pairs(kinds, text):
        inside = {_STRONG[kind] for kind in kinds[start:end] if kind in _STRONG}
        if not inside:
            continue
        context = next((_STRONG[k] for k in reversed(kinds[:start]) if k in _STRONG), before)
        for i in start, end:
            kinds[i] = embedding if embedding in inside else context
            while i + 1 < len(text) and _kind(text[i + 1]) == "NSM":
                kinds[i + 1] = kinds[i]
                i += 1


def _resolve_neutral(kinds: list[str], before: str, after: str, embedding: str) -> None:
    """N1, N2."""
    for start, end in _runs_of(kinds, _NEUTRALS):
        left = _STRONG[kinds[start - 1]] if start else before
        right = _STRONG[kinds[end]] if end < len(kinds) else after
        kinds[start:end] = [left if left == right else embedding] * (end - start)
