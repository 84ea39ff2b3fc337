"""Made-up clips, most of which carry each frame's number as black and white bars."""

import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np

from lightstudio.formats.ffmpeg import find_ffmpeg

BITS, WIDTH, HEIGHT = 8, 128, 72
BT709 = "-colorspace bt709 -color_primaries bt709 -color_trc bt709"
CODECS = {
    "h264.mp4": "-c:v libx264 -preset veryfast -bf 3 -g 12 -x264-params scenecut=0:open-gop=1",
    "hevc.mov": "-c:v libx265 -preset ultrafast -x265-params keyint=12:scenecut=0:log-level=none",
    "vp9.webm": "-c:v libvpx-vp9 -deadline realtime -g 12",
    "prores.mov": "-c:v prores_ks -pix_fmt yuv422p10le",
}


def ffmpeg(*arguments, data=None):
    command = [find_ffmpeg(), "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def numbered(count):
    """The top half has the number's bits, and the bottom half their opposites."""
    bits = (np.arange(count)[:, None] >> np.arange(BITS) & 1).repeat(WIDTH // BITS, axis=1)
    halves = np.stack([bits, 1 - bits], axis=1).repeat(HEIGHT // 2, axis=1)
    return np.repeat(halves[..., None] * np.uint8(255), 3, axis=3).astype(np.uint8)


def number_in(pixels):
    """Of a frame that fills them."""
    grey = np.asarray(pixels, float).reshape(*pixels.shape[:2], -1).mean(axis=2)
    cells = grey.reshape(2, 3, grey.shape[0] // 6, BITS, 4, -1)[:, 1, :, :, 1:3].mean(
        axis=(1, 3, 4)
    )
    return int(((cells[0] > cells[1]) << np.arange(BITS)).sum())


def write_clip(name, frames, options="-c:v libx264 -crf 10", rate=25, filters="null"):
    """`options` come after yuv420p, and so may name another format."""
    (height, width, channels) = frames.shape[1:]
    source = f"-f rawvideo -pix_fmt {'rgba' if channels == 4 else 'rgb24'} -s {width}x{height}"
    output = f"-fps_mode passthrough -threads 1 -pix_fmt yuv420p {options}"
    arguments = *source.split(), "-r", rate, "-i", "-", "-vf", filters, *output.split(), name
    ffmpeg(*arguments, data=frames.tobytes())
    return Path(name)


def uneven_starts(count):
    """In seconds: whole ms, with gaps of 13 to 93."""
    return [Fraction(53 * n + 20 * (n * n % 3) + 20 * (n * n % 5 == 4), 1000) for n in range(count)]


def write_numbered(name, count, rate):
    """Gives each frame's start. The rate may be "uneven"."""
    codec = CODECS.get(name, "-c:v libx264 -g 12")
    if rate != "uneven":
        write_clip(name, numbered(count), codec, rate)
        return [n / Fraction(rate) for n in range(count)]
    starts = "settb=1/1000,setpts='53*N+20*mod(N*N,3)+20*eq(mod(N*N,5),4)'"
    write_clip(name, numbered(count), f"{codec} -enc_time_base 1/1000", filters=starts)
    return uneven_starts(count)


def clip_score(source, shot="", film="", style="photo", size=f"{WIDTH}x{HEIGHT}"):
    return (
        f"[film]\nsize = '{size}'\n{film}\n[look]\nstyle = '{style}'\n"
        f"[[shot]]\nsource = '{source}'\nfit = 'contain'\npoints = 6000\n{shot}\n"
    )
