"""Every format that a film can be written in, and the choice among them."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lightstudio.core.errors import InputError, suggest
from lightstudio.core.records import record
from lightstudio.encode.encoders import Encoder
from lightstudio.encode.encoding import Container, Encoding, SoundCodec
from lightstudio.encode.sinks import ExrStills, Sink, Stills
from lightstudio.encode.video import Gif, Video
from lightstudio.encode.webp import AnimatedWebp
from lightstudio.score.units import format_fps

log = logging.getLogger(__name__)


class Crf(NamedTuple):
    best: int
    worst: int
    final: int
    draft: int


@record
class Format:
    suffix: str
    codec: str  # as --codec names it
    title: str
    sink: Callable[[Path, Encoding], Sink]
    crf: Crf | None = None
    alpha: bool = False
    even_sides: bool = False
    depths: tuple[int, ...] = (8,)  # as --bits names them, with the default first


def _video(container: Container, *encoders: Encoder) -> partial[Video]:
    """The first encoder that works is used."""
    return partial(Video, container, encoders)


def _nvenc(codec: str, title: str, name: str, depths: tuple[int, ...], options: str = "") -> Format:
    options = f"-rc vbr -cq {{crf}} -b:v 0 {options}"
    encoder = Encoder(
        name,
        options,
        "-preset p5",
        "-preset p1",
        deep_pixels="p010le",
        needs_trial=True,
        reordering=4,
    )
    # To NVENC, 0 is not the best quality but an automatic one.
    crf = Crf(1, 51, 20, 26)
    return Format(
        ".mp4",
        codec,
        f"{title} by NVENC",
        _video(MP4, encoder),
        crf,
        even_sides=True,
        depths=depths,
    )


# Every player takes these rates. ffmpeg's vector code would make AAC differ from CPU to CPU.
AAC = SoundCodec("aac", 128, (48000, 44100), "-cpuflags 0")
MP4 = Container("-movflags +faststart+write_colr -f mp4", AAC)
MOV = Container("-movflags +write_colr -f mov", SoundCodec("pcm_s16le"))
WEBM = Container("-cues_to_front 1 -f webm", SoundCodec("libopus", 96, (48000,)))
MKV = Container("-f matroska", SoundCodec("flac"))

# Thread counts are fixed, and x264's CPU tuning is off, because both change the encoded bytes.
X264 = Encoder(
    "libx264",
    "-crf {crf} -threads 16 -x264-params cpu-independent=1",
    # A wider search for motion takes two fifths of the time, and saves under a tenth of the bytes.
    "-preset veryfast -motion-est dia -subq 1 -partitions i4x4,i8x8",
    "-preset ultrafast",
    reordering=2,
)
X265 = Encoder(
    "libx265",
    "-crf {crf} -tag:v hvc1 -x265-params pools=16:frame-threads=4:info=0:log-level=error",
    "-preset veryfast",
    "-preset ultrafast",
    reordering=2,
)
VP9 = Encoder(
    "libvpx-vp9",
    "-crf {crf} -b:v 0 -threads 16 -row-mt 1",
    "-deadline good -cpu-used 4",
    "-deadline realtime -cpu-used 8",
    alpha_pixels="yuva420p",
    deep_alpha_pixels="yuva420p10le",
)
# SVT-AV1 is faster, but each version has its own limits on sizes and rates. In 10 bits,
# version 4.2 can miss a flat colour after a cut by over 20 levels in 255.
AV1 = (
    Encoder(
        "libsvtav1", "-crf {crf}", "-preset 8", "-preset 12", needs_trial=True, last_when_deep=True
    ),
    Encoder(
        "libaom-av1",
        "-crf {crf} -b:v 0 -threads 16 -row-mt 1",
        "-cpu-used 6",
        "-usage realtime -cpu-used 8",
    ),
)
AV1_CRF = Crf(1, 63, 24, 35)
# The profile follows the pixel format. The quantiser is fixed, because ProRes's rate control is
# slow and too coarse for fine points. At 4, a slow ramp would lose a fifth of its levels.
PRORES = Encoder(
    "prores_ks",
    "-vendor apl0 -alpha_bits 16",
    "-qscale:v 3",
    "-qscale:v 9",
    deep_pixels="yuv422p10le",
    deep_alpha_pixels="yuva444p10le",
)
FFV1 = Encoder(
    "ffv1",
    "-level 3 -g 1 -slices 16 -slicecrc 1",
    "-coder range_def",
    "-coder rice",
    pixels="bgr0",
    alpha_pixels="bgra",
    deep_pixels="gbrp16le",
    deep_alpha_pixels="gbrap16le",
)

# A suffix's default is its first entry that has the depth.
FORMATS = (
    Format(".mp4", "h264", "H.264", _video(MP4, X264), Crf(0, 51, 18, 23), even_sides=True),
    Format(
        ".mp4",
        "h265",
        "H.265",
        _video(MP4, X265),
        Crf(0, 51, 18, 23),
        even_sides=True,
        depths=(8, 10),
    ),
    Format(".mp4", "av1", "AV1", _video(MP4, *AV1), AV1_CRF, depths=(8, 10)),
    _nvenc("h264-nvenc", "H.264", "h264_nvenc", (8,)),
    _nvenc("h265-nvenc", "H.265", "hevc_nvenc", (8, 10), "-tag:v hvc1"),
    _nvenc("av1-nvenc", "AV1", "av1_nvenc", (8, 10)),
    Format(
        ".webm", "vp9", "VP9", _video(WEBM, VP9), Crf(0, 63, 24, 35), alpha=True, depths=(8, 10)
    ),
    Format(".webm", "av1", "AV1", _video(WEBM, *AV1), AV1_CRF, depths=(8, 10)),
    Format(".mov", "prores", "ProRes", _video(MOV, PRORES), alpha=True, depths=(10,)),
    Format(".mkv", "ffv1", "FFV1", _video(MKV, FFV1), alpha=True, depths=(8, 16)),
    Format(".gif", "gif", "GIF", Gif),
    Format(".webp", "webp", "WebP", AnimatedWebp, Crf(0, 100, 15, 30), alpha=True),
    Format(".png", "png", "PNG", Stills, alpha=True, depths=(8, 16)),
    Format(".exr", "exr", "OpenEXR", ExrStills, alpha=True, depths=(16,)),
)

# Browsers stretch a delay of 10 ms or less to 100 ms. Each codec's highest rate comes with a fix.
MAX_FPS = {"gif": (50, "--fps 50, or write a .webp"), "webp": (90, "--fps 60, or write a .webm")}
WRITTEN_IN = {10: ".mp4 (H.265 or AV1), .webm or .mov", 16: ".mkv (FFV1), .png or .exr"}
CODEC_ALIASES = {"hevc": "h265", "libx265": "h265", "avc": "h264", "libx264": "h264"}


def _or_list(words: list[str]) -> str:
    *others, last = dict.fromkeys(words)
    return f"{', '.join(others)} or {last}" if others else last


def require_known_codec(codec: str) -> None:
    if codec not in (known := dict.fromkeys(each.codec for each in FORMATS)):
        raise InputError(
            f'--codec "{codec}" is unknown: {suggest(CODEC_ALIASES.get(codec, codec), known)}'
        )


def _is_above_4k(encoding: Encoding) -> bool:
    """Whether it exceeds H.264's level 5.2, or the widest frame that Windows' decoder takes."""
    blocks = math.prod(-(-side // 16) for side in encoding.size)
    return max(encoding.size) > 4096 or blocks > 36_864 or blocks * encoding.fps > 2_073_600


def format_for(path: Path, codec: str | None = None, bits: int | None = None) -> Format:
    candidates = [each for each in FORMATS if each.suffix == path.suffix.lower()]
    if not candidates:
        suffixes = _or_list([each.suffix for each in FORMATS])
        raise InputError(f"{path}: this kind of file cannot be written: use {suffixes}")
    if chosen := [each for each in candidates if codec in (None, each.codec)]:
        return next((each for each in chosen if bits in each.depths), chosen[0])
    if candidates[0].sink in (Stills, ExrStills):
        log.warning(f"{path}: --codec has no effect on stills")
        return candidates[0]
    raise InputError(
        f"{path}: a {candidates[0].suffix} file does not take {codec}: "
        f"end the name with {_or_list([each.suffix for each in FORMATS if each.codec == codec])}, "
        f"or use --codec {_or_list([each.codec for each in candidates])}"
    )


def sink_for(path: Path, encoding: Encoding, codec: str | None = None) -> Sink:
    """Refuses what the format or this ffmpeg cannot do, before any frame is drawn."""
    if codec is None and path.suffix.lower() == ".mp4" and _is_above_4k(encoding):
        codec = "h265"
    chosen, (width, height) = format_for(path, codec, encoding.bits), encoding.size
    bits = depth_for(path, chosen, encoding.bits)
    if encoding.transparent and not chosen.alpha:
        able = (each for each in FORMATS if each.alpha and max(each.depths) >= bits)
        fixes = _or_list([f"{each.suffix} ({each.title})" for each in able])
        raise InputError(
            f"{path}: {chosen.title} cannot hold the alpha of --transparent: write {fixes}"
        )
    if encoding.transparent and (chosen.codec, bits) == ("vp9", 10):
        log.warning(f"{path}: few players show alpha in 10-bit VP9: for the web, use --bits 8")
    if chosen.even_sides and (width % 2 or height % 2):
        raise InputError(
            f"{path}: {chosen.title} needs even sides, and the film is {width}x{height}: "
            f"use {width + width % 2}x{height + height % 2}, or write a .webm, a .mov or stills"
        )
    max_fps, fix = MAX_FPS.get(chosen.codec, (math.inf, ""))
    if encoding.fps > max_fps:
        raise InputError(
            f"{path}: a {chosen.title} plays at most {max_fps} frames a second, and the film has "
            f"{format_fps(encoding.fps)}: add {fix}"
        )
    return chosen.sink(path, replace(encoding, crf=_crf(path, chosen, encoding), bits=bits))


def depth_for(path: Path, chosen: Format, asked: int | None) -> int:
    least = chosen.depths[0]
    if asked is None or asked in chosen.depths:
        return asked or least
    if asked < least:
        log.warning(f"{path}: --bits has no effect on {chosen.title}, which always has {least}")
        return least
    codecs = [one.codec for one in FORMATS if one.suffix == chosen.suffix and asked in one.depths]
    other = f"use --codec {_or_list(codecs)}" if codecs else f"write {WRITTEN_IN[asked]} with -o"
    raise InputError(
        f"{path}: {chosen.title} is not written in {asked} bits: {other}, "
        f"or use --bits {_or_list([str(one) for one in chosen.depths])}"
    )


def _crf(path: Path, chosen: Format, encoding: Encoding) -> int | None:
    asked, scale = encoding.crf, chosen.crf
    if scale is None:
        if asked is not None:
            log.warning(f"{path}: --crf has no effect on {chosen.title}, whose quality is fixed")
        return None
    if asked is None:
        return scale.draft if encoding.draft else scale.final
    if not scale.best <= asked <= scale.worst:
        raise InputError(
            f"{path}: --crf {asked} is out of range for {chosen.title}: "
            f"use {scale.best} (the best) to {scale.worst}"
        )
    return asked
