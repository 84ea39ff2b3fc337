"""Recorded sound, decoded by ffmpeg in a way that does not depend on the CPU."""

import hashlib
import logging
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from lightstudio.core import exact
from lightstudio.core.errors import InputError
from lightstudio.core.files import head_of
from lightstudio.core.records import identity_record
from lightstudio.formats.ffmpeg import Ffmpeg
from lightstudio.formats.footage.opening import is_video
from lightstudio.formats.music.midi_events import is_midi

MAX_HOURS = 2
MAX_RATE = 48000
UNMEASURED_BYTES = 128 << 20  # a longer sound is measured first, and then decoded again
PLAYLIST_STARTS = (b"#EXTM3U", b"ffconcat", b"[playlist]", b"<?xml", b"<MPD")
AU_HEADER = struct.Struct(">16x I I")  # rate, channels
FULL_SCALE = 32767
LOWERED_PEAK = 32000
CLICK_SAMPLES, CLICK_RATIO = 32, 4  # a click is this few samples, this much louder than the rest
AUDIBLE = 3  # decibels

log = logging.getLogger(__name__)


@identity_record
class Sound:
    samples: NDArray[np.int16]  # frames x channels (1 or 2)
    rate: int

    @property
    def length(self) -> Fraction:
        return Fraction(len(self.samples), self.rate)

    def digest(self) -> str:
        contents = hashlib.sha256(struct.pack("<II", self.rate, self.samples.shape[1]))
        contents.update(np.ascontiguousarray(self.samples, "<i2").reshape(-1).data)
        return contents.hexdigest()


def read_audio(path: Path) -> Sound:
    """Decodes the first audio stream. It resamples only above 48 kHz, downmixes only past two
    channels, and changes the level only if it would clip."""
    decoder = _Decoder(path)
    data, size = decoder.samples(keep=UNMEASURED_BYTES)
    if len(data) < size:
        data, size = decoder.samples(keep=size)
    if not data:
        raise InputError(f"{path}: its sound has no length: export it again")
    samples = np.frombuffer(data, "<i2")
    # Floats can go past full scale, as can a lossy decoder or a change of rate.
    if samples.max() == FULL_SCALE or samples.min() < -FULL_SCALE:
        _lower_to_fit(samples, path, decoder.floats)
    return Sound(samples.reshape(-1, decoder.channels), decoder.rate)


def _lower_to_fit(
    samples: NDArray[np.int16], path: Path, decode: Callable[[], Iterator[NDArray[np.float64]]]
) -> None:
    loudest = np.zeros(CLICK_SAMPLES + 1)
    for block in decode():
        over = np.abs(block[np.abs(block) > 1])
        loudest = np.sort(np.concatenate([loudest, over]), kind="stable")[-len(loudest) :]
    # Clicks are clipped, because scaling for them would make the rest inaudible.
    peak = float(loudest[loudest <= CLICK_RATIO * max(loudest[0], 1)].max())
    if peak <= 1:
        return
    decibels = 20 * exact.log2(peak * FULL_SCALE / LOWERED_PEAK) / exact.log2(10)
    level = logging.WARNING if decibels >= AUDIBLE else logging.INFO
    log.log(level, f"{path} goes past full scale, so it is played {decibels:.1f} dB lower")
    rest = samples
    for block in decode():
        part, rest = rest[: len(block)], rest[len(block) :]
        part[:] = np.rint(block[: len(part)].clip(-peak, peak) * (LOWERED_PEAK / peak))


class _Decoder:
    def __init__(self, path: Path) -> None:
        self._path = path
        damage = "-max_error_rate 0.02" if _may_hold_junk(_head_of_recording(path)) else "-xerror"
        # Vector code rounds differently from CPU to CPU.
        options = f"-cpuflags 0 -flags +bitexact {damage} -protocol_whitelist file -i"
        self._source = [*options.split(), f"file:{path.absolute()}", "-map", "0:a:0"]
        # Bad packets are judged over the whole file, not over this first moment.
        with self._run("-max_error_rate 1 -t 0.01 -c:a pcm_s16be -f au") as output:
            header = output.read()
        if len(header) < AU_HEADER.size:
            raise InputError(f"{self._path}: its sound has no length: export it again")
        rate, channels = AU_HEADER.unpack_from(header)
        if rate > MAX_RATE:
            rate = 44100 if rate % 44100 == 0 else MAX_RATE
        self.rate, self.channels = rate, min(channels, 2)
        self._layout = f"-ar {self.rate} -ac {self.channels}"
        if is_video(path):  # a dropout becomes silence, so that the sound stays with the pictures
            self._layout += " -af aresample=async=1:min_hard_comp=0.02"

    def samples(self, keep: int) -> tuple[bytearray, int]:
        """Returns up to `keep` bytes of the samples, and the size of all of them."""
        data, size = bytearray(), 0
        with self._run(f"{self._layout} -f s16le") as output:
            while block := output.read(1 << 20):
                size += len(block)
                if size > MAX_HOURS * 3600 * self.rate * self.channels * 2:
                    raise InputError(f"{self._path}: it lasts over {MAX_HOURS} hours: trim it")
                if size <= keep:
                    data += block
        return data, size

    def floats(self) -> Iterator[NDArray[np.float64]]:
        """The same samples, unclipped, with full scale at 1. NaN and infinity become 0."""
        # Unless told to, ffmpeg scales a downmix only for integers.
        with self._run(f"{self._layout} -rematrix_maxval 1 -f f64le") as output:
            while block := output.read(1 << 20):
                values = np.frombuffer(block, "<f8", len(block) // 8)
                yield np.where(np.isfinite(values), values, 0)

    @contextmanager
    def _run(self, output: str) -> Iterator[IO[bytes]]:
        with Ffmpeg([*self._source, *output.split(), "pipe:1"], reading=True) as ffmpeg:
            yield ffmpeg.pipe
            problem = ffmpeg.wait()
        if problem and "matches no streams" in problem:
            raise InputError(f"{self._path}: there is no sound in it: name a file that has some")
        if problem:
            fix = "export it again as WAV or FLAC"
            fix += "; as the source of a shot, a clip needs no sound" * is_video(self._path)
            raise InputError(f"{self._path}: this is damaged, or not audio ({fix}): {problem}")


def _head_of_recording(path: Path) -> bytes:
    head = head_of(path, 64)
    if is_midi(head):
        raise InputError(f"{path}: this is MIDI, not a recording: give it as the MIDI file")
    if head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(PLAYLIST_STARTS):
        raise InputError(f"{path}: this is a playlist, not a recording: name the audio file itself")
    return head


def _may_hold_junk(head: bytes) -> bool:
    """To ffmpeg, an MP3's tags and padding look like damage, as does the end of a streamed WAV."""
    is_mpeg = head.startswith(b"ID3") or int.from_bytes(head[:2]) >= 0xFFE0
    is_streamed = head.startswith(b"RIFF") and int.from_bytes(head[4:8], "little") >= 0x7FFF0000
    return is_mpeg or is_streamed
