"""The sound that is cut for a clip, and its place in each container."""

import resource
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from support.helpers import packet_times

from lightstudio import OutputError
from lightstudio.encode import soundtrack as cutting
from lightstudio.encode.encoding import Encoding
from lightstudio.encode.formats import sink_for
from lightstudio.encode.soundtrack import Soundtrack
from lightstudio.formats.music.audio import Sound, read_audio
from lightstudio.render.packings import packed_shape
from lightstudio.verify.difference import read_frames

pytestmark = pytest.mark.usefixtures("kept_traces")
SIDE, FRAMES, FLASH = 32, 40, 25
NTSC = Fraction(30000, 1001)


def cut(*arguments):
    return np.concatenate(list(Soundtrack(*arguments).blocks()))[:, 0]


def noise_track():
    samples = np.random.default_rng(0).integers(-9000, 9000, (44100, 2), np.int16)
    return Soundtrack(Sound(samples, 44100), Fraction(0), Fraction(FRAMES, 24), Fraction(1))


def write_film(name, soundtrack, fps=Fraction(24), before_finish=lambda: None):
    """Black, but for one white frame."""
    sink = sink_for(Path(name), Encoding((SIDE, SIDE), fps, range(FRAMES), FRAMES))
    assert sink.attach_sound(lambda: soundtrack)
    with ExitStack() as stack:
        sink.open(stack)
        for number in range(FRAMES):
            planes = np.full(packed_shape(sink.packing, (SIDE, SIDE)), 128, np.uint8)
            planes[:SIDE] = 235 if number == FLASH else 16
            sink.write(number, planes)
        before_finish()
        sink.finish()
    return Path(name)


@pytest.mark.parametrize("start", [-30, -12, -3, 0, 4, 15, 25])
def test_the_slice_is_exact_and_padded_with_silence(start, monkeypatch):
    monkeypatch.setattr(cutting, "BLOCK", 5)
    sound = Sound(np.arange(1, 21, dtype=np.int16)[:, None], 10)
    expected = [n + 1 if 0 <= n < 20 else 0 for n in range(start, start + 22)]
    assert cut(sound, Fraction(start, 10), Fraction(22, 10)).tolist() == expected


def test_the_fade_is_smooth_and_the_same_in_a_shorter_clip(monkeypatch):
    monkeypatch.setattr(cutting, "BLOCK", 700)
    sound = Sound(np.full((5000, 1), 10000, np.int16), 1000)
    wave = cut(sound, Fraction(0), Fraction(3), Fraction(1))
    assert (wave[:2000] == 10000).all()
    assert (wave[2499], wave[-1]) == (5000, 0)
    assert -16 <= np.diff(wave).min() <= np.diff(wave).max() <= 0
    assert np.array_equal(cut(sound, Fraction(5, 2), Fraction(1, 2), Fraction(1)), wave[2500:])
    early = cut(sound, Fraction(3, 2), Fraction(1), Fraction(1), Fraction(1, 2))
    assert np.array_equal(early, wave[1500:2500])


@pytest.mark.parametrize(
    ("fps", "start", "rate", "channels"),
    [
        *((fps, start, 44100, 2) for fps in (24, NTSC) for start in (0, 1.3, -0.4)),
        *((NTSC, 0, rate, 1) for rate in (8000, 22050, 37801, 48000, 96000)),
    ],
)
def test_a_click_meets_its_flash_and_both_streams_end_together(fps, start, rate, channels):
    fps, start = Fraction(fps), Fraction(start)
    samples = np.zeros((round(2.5 * rate), channels), np.int16)
    samples[round((start + FLASH / fps) * rate)] = 25000
    path = write_film("film.mp4", Soundtrack(Sound(samples, rate), start, FRAMES / fps), fps)
    pictures, heard = packet_times(path, "0:v"), read_audio(path)
    flash = pictures[np.argmax([frame.mean() for frame in read_frames(path)])][0]
    assert flash == FLASH / fps
    assert abs(Fraction(int(heard.samples[:, 0].argmax()), heard.rate) - flash) < 0.0002
    assert pictures[-1][1] == FRAMES / fps
    assert abs(packet_times(path, "0:a")[-1][1] - FRAMES / fps) < 0.001
    assert heard.samples.shape[1] == channels


@pytest.mark.parametrize(("start", "rate"), [(0, 44100), (1.3, 22050), (-0.4, 48000)])
@pytest.mark.parametrize("name", ["film.webm", "film.mov", "film.mkv"])
def test_the_other_containers_keep_the_sound_in_step(name, start, rate):
    samples, start = np.zeros((round(2.5 * rate), 2), np.int16), Fraction(start)
    samples[round((start + FLASH / NTSC) * rate)] = 25000
    soundtrack = Soundtrack(Sound(samples, rate), start, FRAMES / NTSC)
    path = write_film(name, soundtrack, NTSC)
    pictures, heard = packet_times(path, "0:v"), read_audio(path)
    flash = pictures[np.argmax([frame.mean() for frame in read_frames(path)])][0]
    # Matroska counts in milliseconds.
    assert abs(flash - FLASH / NTSC) < 0.001
    assert abs(Fraction(int(heard.samples[:, 0].argmax()), heard.rate) - flash) < 0.001
    assert abs(heard.length - FRAMES / NTSC) < 0.001
    assert name == "film.webm" or np.array_equal(heard.samples, np.vstack([*soundtrack.blocks()]))
    assert write_film(f"again/{name}", soundtrack, NTSC).read_bytes() == path.read_bytes()


def test_the_file_repeats_and_sound_changes_no_picture():
    first, second = (write_film(name, noise_track()) for name in ("new/a:1.mp4", "-b.mp4"))
    data = first.read_bytes()
    assert data == second.read_bytes()
    assert data.index(b"moov") < data.index(b"mp4a") < data.index(b"mdat")
    silent = write_film("c.mp4", None)
    assert b"mp4a" not in silent.read_bytes()
    assert np.array_equal(list(read_frames(first)), list(read_frames(silent)))
    assert set(Path().rglob("*")) == {first, first.parent, second, silent}


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("failure", ["interruption", "no ffmpeg", "full disk"])
def test_a_failure_leaves_nothing_and_spares_an_earlier_film(failure, monkeypatch):
    Path("film.mp4").write_bytes(b"earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    expected = pytest.raises(KeyboardInterrupt)
    if failure == "no ffmpeg":
        monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", "./absent")
        expected = pytest.raises(OutputError, match="name a working ffmpeg")
    elif failure == "full disk":
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
        expected = pytest.raises(OutputError, match=r"film\.mp4.*free some space")
    try:
        with expected:
            write_film("film.mp4", noise_track(), before_finish=interrupt)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(Path().rglob("*")) == [Path("film.mp4")]
    assert Path("film.mp4").read_bytes() == b"earlier"
