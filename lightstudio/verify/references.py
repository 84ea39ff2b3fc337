"""Reference frames: a hash of every frame of a score, and a few small pictures."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NoReturn

import numpy as np
from PIL import Image

from lightstudio.core.atomic_writes import StagedFolder
from lightstudio.core.cache import uncached
from lightstudio.core.errors import InputError, LightstudioError
from lightstudio.encode.marks import is_ours
from lightstudio.encode.overwriting import OverwriteRule
from lightstudio.encode.sheet import spread
from lightstudio.encode.sinks import Pixels, encode_png, frame_hash
from lightstudio.formats.libraries import library_versions
from lightstudio.formats.playback import read_film
from lightstudio.render.renderer import RENDER_REVISION, Renderer
from lightstudio.score.timeline import Timeline
from lightstudio.verify.difference import absolute_difference, amplified
from lightstudio.verify.manifest import FORMAT, Manifest, frame_hashes, manifest_text, read_manifest

MANIFEST = "frames.json"
PICTURES = 3
REPLAY_CHECKS = 6
LONGEST_PICTURE_SIDE = 480


def distinct_scores(scores: Iterable[Path]) -> list[Path]:
    """Drops repeats. A reference is named after its score, so two of one name are refused."""
    by_name: dict[str, Path] = {}
    for score in scores:
        if os.path.realpath(by_name.setdefault(score.stem, score)) != os.path.realpath(score):
            raise InputError(
                f"{score} and {by_name[score.stem]} would share one reference: rename one, "
                "or verify each with its own --reference"
            )
    return list(by_name.values())


def _picture_name(number: int) -> str:
    return f"{number:05}.png"


def _thumbnail(pixels: Pixels) -> Pixels:
    """Reduces the frame by a whole factor, until no side is over LONGEST_PICTURE_SIDE."""
    factor = math.ceil(max(pixels.shape) / LONGEST_PICTURE_SIDE)
    return np.asarray(Image.fromarray(pixels).reduce(factor))


def _input_digests(timeline: Timeline) -> dict[str, str]:
    def name(*files: Path) -> str:
        return " + ".join(os.path.relpath(file, timeline.path.parent) for file in files)

    sources = {source: digest for source in timeline.sources if (digest := source.digest())}
    digests = {name(*source.files): digest for source, digest in sources.items()}
    decoded = {timeline.path, *(file for source in sources for file in source.files)}
    if timeline.music and timeline.music.audio:
        digests[name(timeline.music.audio)] = timeline.music.sound.digest()
        decoded.add(timeline.music.audio)
    # MIDI, fonts, subtitles and effects are parsed by our own code, so their bytes are hashed.
    for file in sorted(timeline.files - decoded):
        digests[name(file)] = hashlib.sha256(file.read_bytes()).hexdigest()
    return digests


def _frames_to_replay(timeline: Timeline) -> set[int]:
    """Frames to draw again alone, to check that each user effect keeps no more history than it
    declares. Shipped effects compute their history, so they are not checked."""
    numbers: set[int] = set()
    for effect in (one for one in timeline.effects if not one.is_shipped):
        if not effect.code.remembers:
            numbers.update(effect.frames[1:][-1:])
        elif effect.history is not None:
            # Leftover state is most visible just after a cut.
            late = effect.frames[effect.history + 1 :]
            after_cuts = [shot.span.frames.start + effect.history for shot in timeline.shots]
            numbers.update(
                spread(late, REPLAY_CHECKS),
                [one for one in after_cuts if one in late][:REPLAY_CHECKS],
            )
    return numbers


def _why_it_differs(timeline: Timeline, number: int) -> str:
    own = [one for one in timeline.effects if not one.is_shipped and one.frames.start <= number]
    if with_history := [one for one in own if one.code.remembers and one.history is not None]:
        named = " or ".join(f"{one.name} ({one.history} frames)" for one in with_history)
        return (
            f"older frames still show, so the history of {named} is too short: raise or remove it"
        )
    named = " or ".join(one.name for one in own)
    return (
        f"{named} keeps something between frames: keep it in self.memory, or pass it to cuda.static"
    )


class Reference:
    def __init__(
        self,
        root: Path,
        timeline: Timeline,
        renderer: Renderer,
        rule: OverwriteRule,
        on_frame: Callable[[], None],
    ) -> None:
        self.folder, self._rule = root / timeline.path.stem, rule
        self._manifest = self.folder / MANIFEST
        self._score = os.path.relpath(timeline.path.resolve(), self.folder.resolve())
        self._timeline, self._renderer, self._on_frame = timeline, renderer, on_frame
        self._frames_to_replay, self._hashes_in_film = _frames_to_replay(timeline), dict[int, str]()

    def _frame(self, number: int) -> Pixels:
        return self._renderer.rgb(self._timeline.describe(number))

    def _hashes(self) -> Iterator[str]:
        for number in range(self._timeline.frame_count):
            yield (digest := frame_hash(self._frame(number)))
            if number in self._frames_to_replay:
                self._hashes_in_film[number] = digest
            self._on_frame()

    def _replay_mismatches(self) -> list[str]:
        """Redraws some frames alone, and reports those that differ from the whole film's."""
        found: dict[str, str] = {}
        for number, digest in self._hashes_in_film.items():
            self._renderer.restart_effects()
            if frame_hash(self._frame(number)) != digest:
                why = _why_it_differs(self._timeline, number)
                found.setdefault(why, f"frame {number} alone differs from the whole film's: {why}")
        return list(found.values())

    @uncached()
    def record(self) -> None:
        manifest = Manifest(
            format=FORMAT,
            render_revision=RENDER_REVISION,
            score=os.fsencode(self._score).decode(errors="replace"),
            libraries=library_versions(),
            size=self._timeline.size,
            inputs=_input_digests(self._timeline),
            pictures=spread(range(self._timeline.frame_count), PICTURES),
            frames=[],
        )
        outdated = self._check_replaceable(manifest)
        with StagedFolder(self.folder) as staged:
            staged.remove(outdated)
            for text in manifest_text(manifest, self._hashes()):
                staged.append(MANIFEST, text.encode())
            if found := self._replay_mismatches():
                raise LightstudioError(
                    "\n    ".join([f"{self._timeline.path}: not recorded", *found])
                )
            for number in manifest.pictures:
                picture = encode_png(_thumbnail(self._frame(number)), 9, "reference")
                staged.write(_picture_name(number), picture)

    def _other_score(self, manifest: Manifest) -> Path | None:
        """The score that a reference was recorded from, if it exists and is not this one."""
        score = (self.folder.resolve() / (manifest.score or "")).resolve()
        if score.is_file() and not score.samefile(self._timeline.path):
            return Path(os.path.relpath(score))
        return None

    def _matches_frames(self, manifest: Manifest) -> bool:
        hashes = (frame_hash(self._frame(number)) for number in range(self._timeline.frame_count))
        return all(a == b for a, b in zip_longest(hashes, frame_hashes(self._manifest, manifest)))

    def _refuse(self, why: str) -> NoReturn:
        raise InputError(
            f"{self._manifest} {why}: to replace it with the reference of {self._timeline.path}, "
            "add --force; to keep both, use another --reference"
        )

    def _check_replaceable(self, manifest: Manifest) -> list[str]:
        """Refuses to replace another film's reference. Returns the outdated pictures' names."""
        try:
            earlier = read_manifest(self._manifest)
        except InputError:
            earlier = None
        has_no_score = earlier and earlier.score is None
        if earlier and not self._rule.may_replace(self._manifest):
            if other := self._other_score(earlier):
                self._refuse(f"belongs to {other}")
            if has_no_score and not self._matches_frames(earlier):
                self._refuse("has other frames, and does not say which score it belongs to")
        self._rule.check_default(self._manifest, bool(earlier), "--reference")
        listed = [self.folder / _picture_name(one) for one in (earlier.pictures if earlier else ())]
        ours = {path for path in listed if has_no_score or is_ours(path, "reference")}
        pictures = {self.folder / _picture_name(number) for number in manifest.pictures}
        for path in sorted(pictures):
            self._rule.check_default(path, path in ours, "--reference")
        return [path.name for path in ours - pictures if not self._rule.is_input(path)]

    @uncached()
    def check(self, differences: Path) -> list[str]:
        """Returns a line for each difference, so an empty list means that every frame matches."""
        if not self._manifest.exists():
            return [f"there is no reference in {self.folder}: record one with --update"]
        expected, timeline = read_manifest(self._manifest), self._timeline
        findings = self._differences(expected, differences)
        if findings and (other := self._other_score(expected)):
            return [
                f"{self.folder} is the reference of {other}: "
                f"rename {timeline.path.name}, or verify it with its own --reference"
            ]
        return findings

    def _differences(self, expected: Manifest, differences: Path) -> list[str]:
        timeline = self._timeline
        if expected.size != timeline.size:
            now, then = ("{}x{}".format(*size) for size in (timeline.size, expected.size))
            return [f"the film is {now}, and its reference {then}: if that is meant, use --update"]
        findings, recorded, differing = [], 0, 0
        shown: list[int] = []  # the first frame that differs, and those that have a picture
        pairs = zip_longest(self._hashes(), frame_hashes(self._manifest, expected))
        for number, (actual, stored) in enumerate(pairs):
            recorded += stored is not None
            if actual != stored and None not in (actual, stored):
                differing += 1
                if not shown or number in expected.pictures:
                    shown.append(number)
        if recorded != timeline.frame_count:
            findings.append(
                f"the film has {timeline.frame_count} frames, and its reference {recorded}"
            )
        if differing:
            findings.append(f"frame {shown[0]} is the first of {differing} that differ")
            findings.append(self._write_pictures(expected, shown, differences / self.folder.name))
        return [*findings, self._likely_cause(expected)] if findings else self._replay_mismatches()

    def _likely_cause(self, expected: Manifest) -> str:
        inputs = _input_digests(self._timeline)
        changed = [name for name, then in expected.inputs.items() if inputs.get(name, then) != then]
        causes = [f"an input changed: {name}" for name in changed]
        if expected.render_revision != RENDER_REVISION:
            # Inputs are hashed after decoding, which a new revision may do in another way.
            causes = [
                f"the renderer changed on purpose, from revision {expected.render_revision} "
                f"to {RENDER_REVISION}",
                *(f"either it reads {name} differently, or that file changed" for name in changed),
            ]
        now = library_versions()
        suspects = [
            "the score changed",
            *(
                f"{name} did, from {then} to {now[name]}"
                for name, then in expected.libraries.items()
                if now.get(name, then) != then
            ),
            "the renderer did by mistake",
        ]
        cause = "; ".join(causes) or f"either {', or '.join(suspects)}"
        return f"{cause}. Look at the frames, and if they are right, use --update"

    def _write_pictures(self, expected: Manifest, differing: list[int], folder: Path) -> str:
        pictures = {f"{differing[0]:05}-actual.png": self._frame(differing[0])}
        for number in sorted(set(differing) & set(expected.pictures)):
            stored, now = self.folder / _picture_name(number), _thumbnail(self._frame(number))
            if stored.is_file() and (then := next(read_film(stored))).shape == now.shape:
                if now.shape[1] != expected.size[0]:
                    pictures[f"{differing[0]:05}-full-size.png"] = pictures.popitem()[1]
                pictures[f"{number:05}-expected.png"] = then
                pictures[f"{number:05}-actual.png"] = now
                pictures[f"{number:05}-amplified.png"] = amplified(absolute_difference(then, now))
                break
        try:
            for name in pictures:
                self._rule.for_output("report", None)(folder / name)
        except InputError as error:
            return f"no pictures were written: {error}"
        with StagedFolder(folder) as staged:
            for name, pixels in pictures.items():
                staged.write(name, encode_png(pixels, mark="report"))
        return f"wrote {', '.join(pictures)} in {folder}"
