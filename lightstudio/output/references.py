"""Reference frames: a hash of every frame of a score, and a few small pictures."""

import hashlib
import math
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import BaseModel, ValidationError

from lightstudio.errors import InputError, reason
from lightstudio.output.difference import amplified, steps_between
from lightstudio.output.playback import read_still
from lightstudio.output.sheet import spread
from lightstudio.output.sinks import Pixels, encode_png, frame_hash
from lightstudio.output.staging import StagedFolder, writing
from lightstudio.render.film import RENDER_REVISION, Renderer
from lightstudio.scene.cache.settings import uncached
from lightstudio.scene.sources import digest_source
from lightstudio.score.timeline import Timeline

FORMAT = 1
MANIFEST = "frames.json"
PICTURES = 3
LONGEST_PICTURE_SIDE = 480


class Versioned(BaseModel):
    format: int


class Manifest(Versioned):
    render_revision: int
    size: tuple[int, int]
    inputs: dict[str, str]
    pictures: list[int]
    frames: list[str]


def _picture_name(number: int) -> str:
    return f"{number:05}.png"


def _small(pixels: Pixels) -> Pixels:
    """The frame itself where it is small enough, or else means over squares of pixels."""
    factor = math.ceil(max(pixels.shape) / LONGEST_PICTURE_SIDE)
    return np.asarray(Image.fromarray(pixels).reduce(factor))


def _input_digests(timeline: Timeline) -> dict[str, str]:
    def name(*files: Path) -> str:
        return " + ".join(os.path.relpath(file, timeline.path.parent) for file in files)

    pictures = [source for source in timeline.sources if isinstance(source.origin, Path)]
    digests = {name(*source.files): digest_source(source) for source in pictures}
    decoded = {timeline.path, *(file for source in pictures for file in source.files)}
    if timeline.music and timeline.music.audio:
        digests[name(timeline.music.audio)] = timeline.music.sound.digest()
        decoded.add(timeline.music.audio)
    # MIDI, fonts and subtitles are read by our own code, so their bytes decide.
    for file in sorted(timeline.files - decoded):
        digests[name(file)] = hashlib.sha256(file.read_bytes()).hexdigest()
    return digests


class Reference:
    def __init__(
        self, root: Path, timeline: Timeline, renderer: Renderer, on_frame: Callable[[], None]
    ) -> None:
        self.folder = root / timeline.path.stem
        self._timeline, self._renderer, self._on_frame = timeline, renderer, on_frame

    def _frame(self, number: int) -> Pixels:
        return self._renderer.rgb(self._timeline.describe(number))

    def _hashes(self) -> list[str]:
        hashes = []
        for number in range(self._timeline.frame_count):
            hashes.append(frame_hash(self._frame(number)))
            self._on_frame()
        return hashes

    @uncached()
    def record(self) -> None:
        manifest = Manifest(
            format=FORMAT,
            render_revision=RENDER_REVISION,
            size=self._timeline.size,
            inputs=_input_digests(self._timeline),
            pictures=spread(range(self._timeline.frame_count), PICTURES),
            frames=self._hashes(),
        )
        try:
            earlier = self._read().pictures
        except InputError:
            earlier = []
        with StagedFolder(self.folder) as staged:
            staged.write(MANIFEST, manifest.model_dump_json(indent=1).encode() + b"\n")
            for number in manifest.pictures:
                staged.write(_picture_name(number), encode_png(_small(self._frame(number)), 9))
        with writing(self.folder):
            for number in set(earlier) - set(manifest.pictures):
                (self.folder / _picture_name(number)).unlink(missing_ok=True)

    def _read(self) -> Manifest:
        path = self.folder / MANIFEST
        try:
            text = path.read_bytes()
            if (version := Versioned.model_validate_json(text).format) != FORMAT:
                raise InputError(
                    f"{path}: this lightstudio reads format {FORMAT}, not {version}: upgrade it"
                )
            return Manifest.model_validate_json(text)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {reason(error)}") from None
        except ValidationError:
            raise InputError(f"{path}: it is damaged: restore it, or use --update") from None

    @uncached()
    def check(self, differences: Path) -> list[str]:
        """What differs, a line each. Nothing means that every frame is the same."""
        if not (self.folder / MANIFEST).exists():
            return [f"there is no reference in {self.folder}: record one with --update"]
        expected, timeline = self._read(), self._timeline
        if expected.size != timeline.size:
            now, then = ("{}x{}".format(*size) for size in (timeline.size, expected.size))
            return [f"the film is {now}, and its reference {then}: if that is meant, use --update"]
        hashes, findings = self._hashes(), []
        if len(hashes) != len(expected.frames):
            findings.append(
                f"the film has {len(hashes)} frames, and its reference {len(expected.frames)}"
            )
        pairs = enumerate(zip(hashes, expected.frames, strict=False))
        if differing := [number for number, (now, then) in pairs if now != then]:
            findings.append(f"frame {differing[0]} is the first of {len(differing)} that differ")
            findings.append(self._show(expected, differing, differences / self.folder.name))
        return [*findings, self._cause(expected)] if findings else []

    def _cause(self, expected: Manifest) -> str:
        inputs = _input_digests(self._timeline)
        changed = [name for name, then in expected.inputs.items() if inputs.get(name, then) != then]
        causes = [f"an input changed: {name}" for name in changed]
        if expected.render_revision != RENDER_REVISION:
            causes.append(
                f"the renderer changed on purpose, from revision {expected.render_revision} "
                f"to {RENDER_REVISION}"
            )
        cause = "; ".join(causes) or "either the score changed, or the renderer did by mistake"
        return f"{cause}. Look at the frames, and if they are right, use --update"

    def _show(self, expected: Manifest, differing: list[int], folder: Path) -> str:
        pictures = {f"{differing[0]:05}-actual.png": self._frame(differing[0])}
        for number in sorted(set(differing) & set(expected.pictures)):
            kept = self.folder / _picture_name(number)
            then, now = read_still(kept) if kept.is_file() else None, _small(self._frame(number))
            if then is not None and then.shape == now.shape:
                if now.shape[1] != expected.size[0]:
                    pictures[f"{differing[0]:05}-full-size.png"] = pictures.popitem()[1]
                pictures[f"{number:05}-expected.png"] = then
                pictures[f"{number:05}-actual.png"] = now
                pictures[f"{number:05}-amplified.png"] = amplified(steps_between(then, now))
                break
        with StagedFolder(folder) as staged:
            for name, pixels in pictures.items():
                staged.write(name, encode_png(pixels))
        return f"wrote {', '.join(pictures)} in {folder}"
