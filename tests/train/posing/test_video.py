import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.helpers import real_input

from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.formats.pictures.picture import read_colours
from lightstudio.train.posing.video import FEWEST_FRAMES, MOST_FRAMES, save_frames, sharp_frames


def video(frames, *options):
    _, height, width = frames.shape
    source = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", f"{width}x{height}", "-i", "-"]
    command = [find_ffmpeg(), "-loglevel", "error", *source, *options, "-c:v", "ffv1", "clip.mkv"]
    subprocess.run(command, input=frames.astype(np.uint8).tobytes(), check=True)
    return Path("clip.mkv")


def test_the_sharpest_frame_of_each_stretch_is_taken():
    random = np.random.default_rng(0)
    frames = random.integers(0, 256, (2 * FEWEST_FRAMES, 16, 16))
    sharp = 2 * np.arange(FEWEST_FRAMES) + random.integers(0, 2, FEWEST_FRAMES)
    shaken = (frames + np.roll(frames, 1, axis=2) + np.roll(frames, 2, axis=2)) // 3
    shaken[sharp] = frames[sharp]
    assert sharp_frames(video(shaken)) == sharp.tolist()


def test_the_chosen_frames_are_saved_with_square_pixels():
    frames = np.broadcast_to(np.arange(256)[:, None, None], (256, 16, 16))
    numbers = list(range(256))[-MOST_FRAMES:]
    saved = save_frames(video(frames, "-vf", "setsar=2"), numbers, 8, Path())
    assert read_colours(saved[0]).shape == (4, 8, 3)
    assert [read_colours(path)[0, 0, 0] for path in saved] == numbers


def test_hlg_is_tone_mapped():
    tags = "format=yuv420p10,setparams=color_primaries=bt2020:color_trc=arib-std-b67"
    clip = video(np.full((1, 16, 16), 64), "-vf", f"{tags}:colorspace=bt2020nc")
    light = ((64 / 255) ** 2 / 3) ** 1.2 * 1000 / 203
    level = 255 * (1.055 * light ** (1 / 2.4) - 0.055)
    assert read_colours(*save_frames(clip, [0], 16, Path())) == pytest.approx(level, abs=1)


def test_a_phones_clip_is_upright():
    clip = real_input("video/dolbyVision-hdr.MOV")
    (frame,) = save_frames(clip, sharp_frames(clip)[-1:], 320, Path())
    assert read_colours(frame).shape == (320, 180, 3)
