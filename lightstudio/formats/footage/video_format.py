"""Asks ffmpeg what a video's first frame is like, and when its sound starts."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Literal, NamedTuple

from lightstudio.core.errors import InputError
from lightstudio.core.vectors import Size
from lightstudio.formats.ffmpeg import Ffmpeg
from lightstudio.formats.footage.planes import SRGB, Layout, Weights
from lightstudio.formats.pictures.colour import BT2020, DISPLAY_P3, HLG, LINEAR, PQ

# Others, such as playlists, would have ffmpeg open further files.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,ogg,flv,asf,mxf,nut,dv,ivf,yuv4mpegpipe"
_DEPTHS = "", "10le", "12le", "16le"
# ffmpeg repacks any other format as the nearest of these, which changes no sample.
PIXEL_FORMATS = [
    *(f"yuv{chroma}p{depth}" for chroma in (420, 422, 444) for depth in _DEPTHS),
    *(f"yuvj{chroma}p" for chroma in (420, 422, 444)),
    *(f"yuva{chroma}p{depth}" for chroma in (420, 422, 444) for depth in ("", "10le")),
    *(f"{name}{depth}" for name in ("gbrp", "gbrap", "gray") for depth in _DEPTHS),
    *("yuva444p12le", "yuva444p16le", "yuv411p", "yuv440p", "yuv410p"),
]
SHIFTS = {"420": (1, 1), "422": (1, 0), "411": (2, 0), "440": (0, 1), "410": (2, 2)}
BT601, BT709 = (0.299, 0.114), (0.2126, 0.0722)
WEIGHTS: dict[str, Weights] = {
    "bt709": BT709,
    "bt470bg": BT601,
    "smpte170m": BT601,
    "fcc": (0.3, 0.11),
    "smpte240m": (0.212, 0.087),
    "bt2020nc": (0.2627, 0.0593),
}
PRIMARIES = {"bt2020": BT2020, "smpte432": DISPLAY_P3}
TRANSFERS = {"smpte2084": PQ, "arib-std-b67": HLG, "linear": LINEAR}
MESSAGES = 4096  # lines that are kept, among which a file's tags come too
FIX = "export it again as H.264 or ProRes"


class VideoFormat(NamedTuple):
    decoding: tuple[str, ...]  # ffmpeg's options before the input
    filters: str  # which bring every frame to the layout
    layout: Layout
    size: Size  # upright, and in square pixels


def input_of(path: Path) -> list[str]:
    limits = "-protocol_whitelist", "file", "-format_whitelist", CONTAINERS
    return ["-copyts", *limits, "-i", f"file:{path.absolute()}"]


def damaged(path: Path, problem: str) -> InputError:
    return InputError(f"{path}: this video is damaged or cut short ({FIX}): {problem}")


def _log_of(arguments: list[str]) -> str:
    arguments = ["-loglevel", "level+info", "-nostats", *arguments, "-f", "null", "-"]
    with Ffmpeg(arguments, reading=True, kept=MESSAGES) as ffmpeg:
        ending = (ffmpeg.wait() or "no frame can be decoded").partition("\n")[0]
        return "\n".join([*ffmpeg.messages, f"[fatal] {ending}"])


def _first_frame(path: Path, decoding: tuple[str, ...]) -> tuple[dict[str, str], str]:
    """The fields that the showinfo filter prints, and the whole log."""
    filters = f"sidedata=delete,format={'|'.join(PIXEL_FORMATS)},showinfo=checksum=0"
    log = _log_of([*decoding, *input_of(path), "-map", "0:V:0", "-vf", filters, "-frames:v", "1"])
    if not (lines := re.findall(r"(?m)^\[Parsed_showinfo.*\] ((?:n: +0 |color_range:).*)", log)):
        if "matches no streams" in log:
            raise InputError(f"{path}: it has no pictures: if it is a song, name it under [music]")
        raise damaged(path, re.findall(r"\[(?:error|fatal)\] (.*)", log)[0])
    return dict(re.findall(r"(\w+): *(\S+)", " ".join(lines[:2]))), log


def read_format(path: Path) -> VideoFormat:
    # With these, every decoder gives the same samples on every CPU.
    decoding: tuple[str, ...] = ("-flags", "+bitexact", "-idct", "simple")
    fields, log = _first_frame(path, decoding)
    if re.search(r"(?i)alpha_mode *: 1", log) and (vpx := re.search(r"Video: vp([89])", log)):
        # ffmpeg's own decoders leave the alpha out.
        decoding += "-c:v", "libvpx-vp9" if vpx[1] == "9" else "libvpx"
        fields, log = _first_frame(path, decoding)
    if re.search(r"DOVI configuration record:.* profile: 5,", log):
        raise InputError(f"{path}: Dolby Vision profile 5 cannot be read: export it as HLG or SDR")
    width, height = map(int, fields["s"].split("x"))
    wide, high = map(int, fields["sar"].split("/"))
    pixel = Fraction(wide, high) if wide and high else Fraction(1)
    size = (round(width * pixel), height) if pixel >= 1 else (width, round(height / pixel))
    # A recording of a call changes its size as it goes.
    filters = f"scale={width}:{height}:flags=bicubic+bitexact+accurate_rnd,format={fields['fmt']}"
    layout = _layout(path, fields, (width, height))
    if fields["i"] != "P":
        # One field has no combing, and unlike a deinterlacer it needs no other frame.
        filters, layout = f"{filters},field=top", layout._replace(size=(width, (height + 1) // 2))
    return VideoFormat(decoding, filters, layout, size)


def _layout(path: Path, fields: dict[str, str], size: Size) -> Layout:
    name, space = fields["fmt"], fields.get("color_space", "unknown")
    model: Literal["grey", "yuv", "gbr"] = (
        "yuv" if name.startswith("yuv") else "gbr" if name.startswith("gbr") else "grey"
    )
    if model == "yuv" and space not in (*WEIGHTS, "unknown", "reserved", "gbr"):
        raise InputError(f"{path}: its colour matrix, {space}, cannot be read: {FIX}")
    # With no tag, players go by the size. JPEG's frames are BT.601 at any size.
    is_hd = (max(size) >= 1280 or min(size) > 576) and not name.startswith("yuvj")
    place, stated = fields.get("cl"), fields.get("color_range")
    is_full = stated == "pc" or name.startswith("yuvj") or model == "gbr"
    return Layout(
        size,
        model,
        int(name[-4:-2]) if name.endswith("le") else 8,
        name.startswith(("yuva", "gbrap")),
        SHIFTS.get(name.lstrip("yuvaj")[:3], (0, 0)),
        (place != "center", place == "topleft"),
        WEIGHTS.get(space, BT709 if is_hd else BT601),
        not is_full and (model == "yuv" or stated == "tv"),
        PRIMARIES.get(fields.get("color_primaries", ""), SRGB),
        TRANSFERS.get(fields.get("color_trc", ""), SRGB),
    )


def sound_start(path: Path) -> Fraction | None:
    """The time of the first sample on the file's own clock, or None if it has no sound."""
    log = _log_of([*input_of(path), "-map", "0:a:0", "-af", "ashowinfo", "-frames:a", "1"])
    found = re.search(r"(?m)^\[Parsed_ashowinfo.* n:0 pts:(-?\d+) .* rate:(\d+)", log)
    return Fraction(int(found[1]), int(found[2])) if found else None
