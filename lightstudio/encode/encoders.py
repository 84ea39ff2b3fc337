"""A video encoder, how frames reach it, and the choice of one that works."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lightstudio.core.errors import OutputError
from lightstudio.core.records import record
from lightstudio.encode.encoding import Encoding
from lightstudio.encode.sinks import Pixels, empty_frame
from lightstudio.encode.yuv import SUBSAMPLING, yuv_planes
from lightstudio.formats.ffmpeg import VARIABLE, Ffmpeg, find_ffmpeg, list_encoders
from lightstudio.native.abi import Packing

RAW_PIXELS = {
    Packing.RGB: "rgb24",
    Packing.RGBA: "rgba",
    Packing.YUV420: "yuv420p",
    Packing.RGB16: "rgb48le",
    Packing.RGBA16: "rgba64le",
    Packing.YUV420P10: "yuv420p10le",
}
SRGB_TAGS = "-color_primaries bt709 -color_trc iec61966-2-1"
YUV_TAGS, RGB_TAGS = "-color_range tv -colorspace bt709", "-color_range pc -colorspace rgb"
ACCURATE = "accurate_rnd+full_chroma_int+full_chroma_inp+bitexact"

# Patterns in ffmpeg's output after a failed test encode, each with its cause and fix. The first
# match is used.
FAILURE_CAUSES = {
    r"Cannot load lib(cuda|nvidia-encode)": "NVIDIA's video driver was not found: install it "
    "(in a container, add `video` to NVIDIA_DRIVER_CAPABILITIES)",
    r"minimum required Nvidia driver|required nvenc API": "NVIDIA's driver is too old for this "
    "ffmpeg: update it",
    r"(Width|Height) \d+ exceeds|Frame Dimension": "the GPU cannot encode this size: change --size",
    r"out of memory|incompatible client key": "the GPU has no encoding session or memory to "
    "spare: stop other programs that use it",
    r"10 bit encode not supported": "the GPU cannot encode 10 bits: use --bits 8",
    r"pixel format .*10le": "it was built without this layout of 10 bits: use --bits 8",
    r"No capable devices|unsupported device|Codec not supported|NO_DEVICE": "no GPU here has "
    "NVENC for this codec: use one that has",
}


@record
class Feed:
    """How frames go down the pipe to ffmpeg."""

    packing: Packing
    pixels: str  # ffmpeg's name for what it gets

    def data(self, frame: Pixels) -> memoryview:
        is_ready = self.pixels == RAW_PIXELS[self.packing]
        return (frame if is_ready else yuv_planes(frame, self.pixels)).data


@record
class Encoder:
    name: str  # ffmpeg's
    options: str  # {crf} stands for the quality
    final: str = ""
    draft: str = ""
    pixels: str = "yuv420p"
    alpha_pixels: str | None = None
    deep_pixels: str = "yuv420p10le"  # these two are for more than 8 bits
    deep_alpha_pixels: str | None = None
    needs_trial: bool = False  # ffmpeg may list it although it cannot encode this film
    last_when_deep: bool = False  # for over 8 bits, any other encoder is tried first
    reordering: int = 0  # the most frames by which decoding runs ahead of display

    def arguments(self, encoding: Encoding) -> str:
        speed = self.draft if encoding.draft else self.final
        rare = " -strict experimental" * (self._pixels(encoding) == "yuva420p10le")
        return f"-c:v {self.name} {speed} {self.options.format(crf=encoding.crf)}{rare}"

    def _pixels(self, encoding: Encoding) -> str:
        if not encoding.is_deep:
            return (encoding.transparent and self.alpha_pixels) or self.pixels
        pixels = (encoding.transparent and self.deep_alpha_pixels) or self.deep_pixels
        # ffmpeg's ProRes 422 loses the chroma of an odd width's last column.
        return pixels.replace("422", "444") if encoding.size[0] % 2 else pixels

    def feed(self, encoding: Encoding) -> Feed:
        """The renderer packs 4:2:0 faster than ffmpeg, but needs even sides and no alpha."""
        # p010le holds the same values, with its chroma interleaved.
        pixels = self._pixels(encoding).replace("p010le", "yuv420p10le")
        for packing in Packing.YUV420, Packing.YUV420P10:
            if pixels == RAW_PIXELS[packing] and not any(side % 2 for side in encoding.size):
                return Feed(packing, pixels)
        packing = encoding.packing
        return Feed(packing, pixels if pixels in SUBSAMPLING else RAW_PIXELS[packing])

    def frame_arguments(self, encoding: Encoding) -> tuple[str, str]:
        """ffmpeg's arguments for reading the frames, and for converting them to `pixels`."""
        fed, pixels = self.feed(encoding).pixels, self._pixels(encoding)
        width, height = encoding.size
        source = (
            f"-f rawvideo -pixel_format {fed} -video_size {width}x{height} "
            f"-framerate {encoding.fps} {SRGB_TAGS}"
        )
        if fed.startswith("yuv"):
            # Tags on the input reach the file, and tell ffmpeg that there is nothing to convert.
            source = f"{source} {YUV_TAGS} -chroma_sample_location center -i pipe:0"
            # With the +, an encoder that lacks the depth fails, and does not fall back to 8 bits.
            return source, f"-pix_fmt {'+' * (fed == pixels)}{pixels}" * encoding.is_deep
        source = f"{source} {RGB_TAGS} -i pipe:0"
        if not pixels.startswith("yuv"):
            return source, f"-pix_fmt {pixels}"
        # By default, ffmpeg would use the BT.601 matrix.
        scale = f"scale=out_color_matrix=bt709:out_range=tv:flags=area+{ACCURATE}"
        return source, f"-vf {scale},format={pixels} {YUV_TAGS}"

    def try_one_frame(self, encoding: Encoding) -> str | None:
        """Encodes one blank frame of the film's size. Returns ffmpeg's error, or None."""
        source, conversion = self.frame_arguments(encoding)
        # NVENC gives some of its reasons as warnings.
        arguments = f"-loglevel warning {source} {conversion} {self.arguments(encoding)} -f null -"
        feed = self.feed(encoding)
        with Ffmpeg(arguments.split()) as ffmpeg:
            with suppress(OSError):
                ffmpeg.pipe.write(feed.data(empty_frame(feed.packing, encoding.size)))
            return ffmpeg.wait()


def require_encoder(path: Path, *names: str) -> None:
    if list_encoders().isdisjoint(names):
        raise OutputError(
            f"{path}: {find_ffmpeg()} has no {' or '.join(names)} encoder: name an ffmpeg that has "
            f"one in {VARIABLE}, or choose a format that `lightstudio doctor` lists"
        )


def choose_encoder(path: Path, encoders: Sequence[Encoder], encoding: Encoding) -> Encoder:
    require_encoder(path, *(encoder.name for encoder in encoders))
    encoders = sorted(encoders, key=lambda each: each.last_when_deep and encoding.is_deep)
    for encoder in (each for each in encoders if each.name in list_encoders()):
        # In many encoders, 10 bits are an option of the build.
        is_in_doubt = encoder.needs_trial or encoding.bits == 10
        if not is_in_doubt or not (problem := encoder.try_one_frame(encoding)):
            return encoder
    known = (cause for words, cause in FAILURE_CAUSES.items() if re.search(words, str(problem)))
    cause = next(known, "a trial frame failed: change --size or --fps")
    raise OutputError(
        f"{path}: {encoder.name} cannot be used: {cause}, or choose another --codec\n    {problem}"
    )
