"""A tiny film, made from nothing, that shows whether a device and ffmpeg work."""

import tempfile
from pathlib import Path

import numpy as np

from lightstudio.native.device import Device
from lightstudio.output.pipeline import render_into
from lightstudio.output.sinks import Encoding, HashList, Mp4, encode_png
from lightstudio.render.film import Renderer
from lightstudio.score.load import Overrides, load_timeline


def render_test_film(device: Device, encode: bool = False) -> str:
    """The hashes of its frames."""
    rows, columns = np.mgrid[:64, :96]
    pattern = np.dstack([rows * 4, columns * 2, (rows ^ columns) * 2]).astype(np.uint8)
    with tempfile.TemporaryDirectory() as name:
        picture, hashes = Path(name, "pattern.png"), HashList(Path(name, "hashes"))
        picture.write_bytes(encode_png(pattern))
        timeline = load_timeline(picture, Overrides(size=(640, 360), draft=True))
        video = Mp4(Path(name, "test.mp4"), Encoding(timeline.size, timeline.fps))
        render_into(timeline, Renderer(device), range(3), [hashes, video] if encode else [hashes])
        return hashes.path.read_text()
