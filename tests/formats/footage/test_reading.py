"""Any frame of a clip is the same however it is reached, and a bad clip says what is wrong."""

import time
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.clips import CODECS, ffmpeg, number_in, numbered, write_clip, write_numbered
from support.helpers import noise_picture, real_input

from lightstudio import InputError
from lightstudio.formats import ffmpeg as running
from lightstudio.formats.footage.opening import is_clip, open_clip
from lightstudio.formats.footage.reader import AHEAD, ClipReader
from lightstudio.formats.footage.sequence import files_of
from lightstudio.formats.footage.times import FrameTimes


def opened(name):
    return open_clip(files_of(Path(name).absolute()))


def numbers_from(clip, first, count=None):
    return [number_in(planes.plane(0)) for planes in islice(clip.frames(first), count)]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("no-stamps.avi", "-c:v libx264 -bf 2 -g 12"),
        ("old.mpg", "-c:v mpeg2video -q 2 -bf 2 -g 12"),
        ("interlaced.mkv", "-c:v libx264 -g 12 -flags +ildct -vf setfield=tff"),
        ("late.mkv", "-c:v libx264 -g 12 -output_ts_offset 7"),
    ],
)
def test_every_way_in_gives_the_same_frames(name, options):
    clip = opened(write_clip(name, numbered(60), options))
    assert (clip.count, clip.size, clip.times.rate) == (60, (128, 72), 25)
    assert numbers_from(clip, 0) == list(range(60))
    for first in 11, 48, 59:
        assert numbers_from(clip, first, 3) == list(range(60))[first : first + 3]


@pytest.mark.parametrize("name", ["h264.mp4", "hevc.mov"])
def test_what_an_edit_list_leaves_out_does_not_show(name):
    write_numbered(name, 60, 25)
    ffmpeg("-ss", 0.68, "-i", name, "-c", "copy", "trimmed.mp4")
    clip = opened("trimmed.mp4")
    assert numbers_from(clip, 0) == list(range(17, 60))
    assert [numbers_from(clip, first, 1) for first in (1, 6, 30)] == [[18], [23], [47]]


def test_a_decoder_gives_the_same_samples_without_vector_code():
    noise = np.random.default_rng(0).integers(0, 256, (3, 48, 64, 3), np.uint8)
    for name, options in ("a.mov", CODECS["prores.mov"]), ("b.avi", "-c:v mpeg4"):
        ours = b"".join(
            one.samples.tobytes() for one in opened(write_clip(name, noise, options)).frames(0)
        )
        assert ours == ffmpeg("-cpuflags", 0, "-i", name, "-f", "rawvideo", "-")


def test_a_reader_decodes_a_few_frames_ahead_and_seeks_only_where_that_saves_work(monkeypatch):
    write_numbered("h264.mp4", 100, 25)
    clip, starts, decoded = opened("h264.mp4"), [], []
    frames = clip.frames

    def watched(first):
        starts.append(first)
        for planes in frames(first):
            decoded.append(number_in(planes.plane(0)))
            yield planes

    monkeypatch.setattr(clip, "frames", watched)
    reader = ClipReader(clip)
    for number in 0, 0, 1, 14:
        assert number_in(reader.frame(number).plane(0)) == number
    assert max(decoded) <= 14 + AHEAD
    for number in 90, 91, 20:
        assert number_in(reader.frame(number).plane(0)) == number
    assert starts == [0, 90, 20]


def test_ffmpeg_ends_with_its_reader(monkeypatch):
    clip, processes = opened(write_clip("a.mp4", numbered(250))), []
    start = running.subprocess.Popen
    monkeypatch.setattr(
        running.subprocess,
        "Popen",
        lambda *a, **k: processes.append(start(*a, **k)) or processes[-1],
    )
    reader = ClipReader(clip)
    reader.frame(0)
    assert processes[-1].poll() is None  # its pipe is full
    del reader
    for _ in range(2000):
        if processes[-1].returncode is not None:
            return
        time.sleep(0.01)
    pytest.fail("it is still running")


def test_jitter_round_a_usual_rate_is_evened_out_and_a_real_gap_is_kept():
    starts = np.arange(101) * 3000 + np.random.default_rng(0).integers(-60, 60, 101)
    times = FrameTimes.of(starts, Fraction(1, 90000))
    assert [times.number_at(Fraction(n, 30)) for n in range(100)] == list(range(100))
    held = FrameTimes.of(np.array([0, 1, 2, 3, 9, 10, 11]) * 3000, Fraction(1, 90000))
    assert [held.number_at(Fraction(n, 30)) for n in range(11)] == [0, 1, 2, *[3] * 6, 4, 5]
    assert held.rate == 30


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_an_animation_keeps_its_own_durations(name):
    first, *rest = map(Image.fromarray, numbered(4))
    first.save(name, save_all=True, append_images=rest, duration=[40, 200, 10, 60], lossless=True)
    assert is_clip(Path(name))
    clip = opened(name)
    # Browsers show a frame of 10 ms for 100.
    assert [clip.times.time_of(n) * 1000 for n in range(5)] == [0, 40, 240, 340, 400]
    assert numbers_from(clip, 2) == [2, 3]
    first.save(name)
    assert not is_clip(Path(name))


def test_a_sequence_starts_at_its_lowest_number_and_has_no_gaps():
    for number, frame in enumerate(numbered(6)):
        Image.fromarray(frame).save(f"take {number + 98:02}.png")
    noise_picture("take 0100.png")
    assert numbers_from(opened("take %02d.png"), 1) == [1, 2, 3, 4, 5]
    noise_picture("take 102.png")
    with pytest.raises(InputError, match=r"take 102.png: it is 64x48, and take 98.png is 128x72"):
        numbers_from(opened("take %02d.png"), 0)
    Path("take 100.png").unlink()
    with pytest.raises(InputError, match=r"number 100 is missing after take 99.png"):
        opened("take %02d.png")


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", ""), ("b.mp4", "-movflags +faststart"), ("c.mkv", "")]
)
def test_a_video_that_is_cut_short_is_refused_before_any_frame(name, options):
    noise = np.random.default_rng(0).integers(0, 256, (20, 48, 64, 3), np.uint8)
    path = write_clip(name, noise, f"-c:v libx264 {options}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=f"{name}: this video is damaged or cut short .export it"):
        opened(name)


def test_damage_within_a_video_is_an_error_and_not_a_smear():
    noise = np.random.default_rng(0).integers(0, 256, (30, 48, 64, 3), np.uint8)
    path = write_clip("a.mp4", noise, "-c:v libx264 -g 10")
    data, middle = bytearray(path.read_bytes()), path.stat().st_size // 2
    data[middle : middle + 3000] = bytes(3000)
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"a.mp4: this video is damaged"):
        list(opened(path).frames(0))


def test_a_song_or_a_playlist_is_no_clip():
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", "song.mp4")
    with pytest.raises(InputError, match=r"it has no pictures: if it is a song"):
        opened("song.mp4")
    write_clip("private.mkv", numbered(3))
    Path("list.mp4").write_text("ffconcat version 1.0\nfile private.mkv\n")
    with pytest.raises(InputError, match=r"list.mp4: this video is damaged"):
        opened("list.mp4")


@pytest.mark.parametrize(
    ("name", "count", "size"),
    [
        ("bt601.mov", 30, (640, 428)),
        ("dolbyVision-hdr.MOV", 4, (720, 1280)),
        ("hlg10-color-test.mp4", 9, (1920, 1080)),
    ],
)
def test_real_clips_open_upright(name, count, size):
    clip = opened(real_input(f"video/{name}"))
    whole = [planes.samples for planes in clip.frames(0)]
    assert (len(whole), clip.size) == (count, size)
    assert np.array_equal(next(clip.frames(count - 2)).samples, whole[-2])


def test_frames_that_a_cut_left_without_their_keyframe_are_left_out():
    write_numbered("h264.mp4", 60, 25)
    ffmpeg("-ss", 0.7, "-i", "h264.mp4", "-c", "copy", "cut.mkv")
    assert numbers_from(opened("cut.mkv"), 0) == list(range(12, 60))
