"""A clip's estimated depth, as a grey video with one frame for each of the clip's."""

from collections.abc import Callable
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from lightstudio.encode.encoders import require_encoder
from lightstudio.encode.video import REPEATABLE, encoding_failure, send_frame
from lightstudio.formats.depth.estimation.network import Network
from lightstudio.formats.depth.estimation.steadying import Steadier
from lightstudio.formats.depth.estimation.upsampling import upsample
from lightstudio.formats.ffmpeg import Ffmpeg
from lightstudio.formats.footage.clip import Clip
from lightstudio.native import abi
from lightstudio.native.device import CpuDevice
from lightstudio.render.footage.decoding import Decoder
from lightstudio.score.units import round_to_even

BLACK, WHITE, GREY = 64, 940, 512  # 8 bits would leave terraces on a slope
SEQUENCE_RATE = Fraction(30)
ENCODER = "-c:v libx264 -preset veryfast -crf 12 -g 30 -color_range tv -movflags +faststart -f mp4"


def write_depth(
    clip: Clip, network: Network, file: Path, name: Path, on_frame: Callable[[], None]
) -> None:
    """`name` is the file's, for messages."""
    require_encoder(name, "libx264")
    scale = min(Fraction(abi.MAP_SIDE, max(clip.size)), Fraction(1))  # no more is ever used
    width, height = (max(round_to_even(side * scale), 2) for side in clip.size)
    rate = clip.times_in(SEQUENCE_RATE).rate.limit_denominator(1001)
    source = f"-f rawvideo -pix_fmt yuv420p10le -s {width}x{height} -r {rate} -i pipe:0"
    decoder, steadier = Decoder(device := CpuDevice()), Steadier()
    chroma = np.full(width * height // 2, GREY, "<u2")
    arguments = [*f"{source} {ENCODER} {REPEATABLE}".split(), f"file:{file}"]
    with Ffmpeg(arguments) as ffmpeg, closing(clip.frames(0)) as frames:
        for planes in frames:
            words = device.download(decoder.colours(planes, (width, height)))[:3]
            frame = Image.fromarray(np.rint(words.transpose(1, 2, 0) / 257).astype(np.uint8))
            nearness = upsample(steadier.next(network.predict(frame), frame), frame).clip(0, 1)
            luma = np.rint(BLACK + (WHITE - BLACK) * nearness).astype("<u2")
            send_frame(ffmpeg, np.concatenate([luma.reshape(-1), chroma]).data, name)
            on_frame()
        if problem := ffmpeg.wait():
            raise encoding_failure(name, problem)
