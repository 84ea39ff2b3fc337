"""Music in a film: notes, levels, beats and bars, and the soundtrack."""

import json
import math
import wave
from fractions import Fraction
from pathlib import Path

import mido
import numpy as np
import pytest
from scipy import ndimage
from support.helpers import (
    BIKE,
    PLAIN,
    centre_of,
    frames_of,
    light_of,
    mistakes_in,
    model_of,
    real_input,
    timeline_of,
    white_points,
    write_midi,
    write_score,
)

from lightstudio.encode.soundtrack import soundtrack_of
from lightstudio.formats.music.audio import read_audio
from lightstudio.verify.difference import read_frames

pytestmark = pytest.mark.usefixtures("kept_traces")
RATE = 44100
SHOT = f"[[shot]]\n{BIKE}\npoints = 20_000\ncamera.move = 'still'\n{PLAIN}\n"


def film_of(music, shot="", fps=30, size="160x90"):
    return timeline_of(f"film = {{ size = '{size}', fps = {fps} }}\n[music]\n{music}\n{SHOT}{shot}")


def write_wav(samples, name="song.wav"):
    with wave.open(name, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.asarray(samples) * 30000).astype("<i2").tobytes())


def clicks(times, seconds):
    samples = np.zeros(round(seconds * RATE))
    for time in times:
        samples[round(time * RATE) :][:40] = 1
    return samples


def added_light(device, film, number):
    frame = film.describe(number)
    model = frame.layers[0].source.load(device)
    return (light_of(device, frame, model) - light_of(device, film.describe(0), model))[..., 0]


@pytest.mark.parametrize(("beat", "first"), [(2, 30), (2.0021, 31), (1.998, 30), (2.0625, 31)])
@pytest.mark.parametrize("shutter", [0, 360])
def test_a_note_first_shows_on_the_first_frame_at_or_after_it(device, beat, first, shutter):
    write_midi("song.mid", ("Lead", [(beat, 60, 40)]))
    text = f"film = {{ size = '160x90', shutter = {shutter} }}\nmusic.midi = 'song.mid'\n{SHOT}"
    silent, played = (
        frames_of(
            device, timeline_of(f"{text}duration = 4\n{react}"), [first - 1, first, first + 60]
        )
        for react in ("", "react = 'notes'")
    )
    assert np.abs(played - silent).max(axis=(1, 2, 3)).clip(0, 20).tolist() == [0, 20, 0]


@pytest.mark.parametrize("fps", [24, 29.97])
def test_every_note_of_clair_de_lune_starts_on_its_frame(fps):
    path = real_input("music/debussy_clair_de_lune.mid")
    film = film_of(f"midi = {json.dumps(str(path))}", "react = 'notes'", fps)
    midi, expected, time, tempo = mido.MidiFile(path), set(), Fraction(0), 500_000
    for message in mido.merge_tracks(midi.tracks):
        time += Fraction(message.time * tempo, midi.ticks_per_beat * 10**6)
        tempo = getattr(message, "tempo", tempo)
        if message.type == "note_on" and message.velocity:
            expected.add((math.ceil(time * film.fps), message.note))
    shown = {
        (number, pulse.salt)
        for number in range(film.frame_count)
        for pulse in film.describe(number).layers[0].pulses
        if pulse.spread == 1
    }
    assert len(expected) > 1400
    assert shown == expected


def test_the_last_notes_of_clair_de_lune_show_in_the_pixels_on_time(device):
    music = f"midi = {json.dumps(str(real_input('music/debussy_clair_de_lune.mid')))}"
    film = film_of(music, "react = 'notes'")
    first = math.ceil(film.music.song.notes[-1].start * 30)
    light = frames_of(device, film, range(first - 2, first + 2)).sum(axis=(1, 2, 3))
    assert first > 7000
    assert (np.diff(light) > 0).tolist() == [False, True, False]


def test_a_note_lights_thousands_of_points(device):
    write_midi("song.mid", ("Lead", [(1, 60, 100)]))
    text = f"film.size = '4k'\nmusic.midi = 'song.mid'\n[[shot]]\n{BIKE}\nreact = 'notes'\n"
    film = timeline_of(f"{text}duration = 1\n{PLAIN}\ncamera = {{ move = 'still', aperture = 0 }}")
    added = added_light(device, film, 15)
    peaks = (added > 1e-3) & (added == ndimage.maximum_filter(added, 3))
    assert 2000 < peaks.sum() < 15_000


def test_notes_go_from_left_to_right_by_pitch_are_as_bright_as_struck_and_die_away(device):
    notes = [(1, 40, 100), (6, 60, 100), (11, 80, 100), (16, 60, 25)]
    write_midi("song.mid", ("Lead", notes))
    film = film_of("midi = 'song.mid'", "duration = 11\nreact = 'notes'")
    low, middle, high, soft, dying = (added_light(device, film, n) for n in (15, 90, 165, 240, 120))
    assert centre_of(low)[0] + 15 < centre_of(middle)[0] < centre_of(high)[0] - 15
    assert soft.sum() == pytest.approx(middle.sum() / 8, rel=0.01)
    assert centre_of(soft) == pytest.approx(centre_of(middle), abs=0.01)
    assert 0 < dying.sum() < 0.6 * middle.sum()


@pytest.mark.parametrize(
    ("tracks", "pitches"), [("'bass'", {40}), ("1", {70}), ("[2, 'Lead']", {40, 70})]
)
def test_tracks_are_chosen_by_name_or_number(tracks, pitches):
    write_midi("song.mid", ("Lead", [(0, 70, 90)]), ("Bass", [(0, 40, 90)]))
    film = film_of("midi = 'song.mid'", f"react = {{ to = 'notes', tracks = {tracks} }}")
    assert {pulse.salt for pulse in film.describe(0).layers[0].pulses} == pitches


def test_a_new_note_is_never_crowded_out(device):
    write_midi("song.mid", ("Lead", [*((0, pitch, 127) for pitch in range(100)), (0.2, 120, 1)]))
    film = film_of("midi = 'song.mid'", "duration = 1\nreact = 'notes'")
    pulses = film.describe(3).layers[0].pulses
    assert (len(pulses), pulses[0].salt) == (48, 120)
    assert frames_of(device, film, [3]).max() == 255


@pytest.mark.parametrize(("band", "pitch"), [("bass", 80), ("mids", 900), ("treble", 7000)])
def test_a_band_answers_its_own_pitch(band, pitch):
    time = np.arange(RATE) / RATE
    write_wav(
        np.concatenate([np.sin(2 * np.pi * f * time) * np.hanning(RATE) for f in (80, 900, 7000)])
    )
    film = film_of("audio = 'song.wav'", f"react = {{ to = '{band}', decay = 0 }}")
    gains = [sum(p.gain for p in film.describe(n).layers[0].pulses) for n in (15, 45, 75)]
    assert [gain > 1 for gain in gains] == [f == pitch for f in (80, 900, 7000)]
    assert sorted(gains)[1] < 0.1


def test_each_drive_does_its_own_thing(device):
    write_wav(clicks([0.5], 1))

    heap = model_of(device, white_points(np.zeros((5000, 3))))

    def change(drive):
        """In the light of a heap of points, and in its width."""
        film = film_of(
            "audio = 'song.wav'", f"react = {{ to = 'onsets', drive = '{drive}' }}", size="360p"
        )
        images = [light_of(device, film.describe(n), heap)[..., 0] for n in (14, 15)]
        widths = [np.cov(range(640), aweights=image.sum(0), ddof=0) ** 0.5 for image in images]
        return images[1].sum() / images[0].sum(), widths[1] / widths[0]

    brightness, size, scatter = map(change, ["brightness", "size", "scatter"])
    assert brightness == pytest.approx((2.5, 1), rel=0.02)
    assert min(size) > 1.2
    assert scatter[0] == pytest.approx(1, abs=0.01)
    assert scatter[1] > 3


@pytest.mark.parametrize(
    ("fps", "offset", "start"), [(24, 0, 0), (29.97, 0, 1.3), (24, -0.4, 0.9), (29.97, 0.25, 0)]
)
def test_a_click_and_its_flash_are_within_a_frame_in_the_mp4(cli, fps, offset, start):
    write_wav(clicks([2.013], 2.5))
    film = f"film = {{ size = '96x54', fps = {fps} }}\n"
    music = f"music = {{ audio = 'song.wav', offset = {offset} }}\n"
    write_score(f"{film}{music}{SHOT}duration = 3\nreact = 'onsets'")
    assert cli("render", "film.toml", "--from", start, "-o", "film.mp4")[0] == 0
    light = [frame.mean() for frame in read_frames(Path("film.mp4"))]
    sound = read_audio(Path("film.mp4"))
    flash = (np.argmax(np.diff(light)) + 1) / fps
    click = np.argmax(sound.samples[:, 0] > 15000) / sound.rate
    assert click == pytest.approx(2.013 + offset - round(start * fps) / fps, abs=0.002)
    assert -0.011 <= flash - click <= 1 / fps
    assert float(sound.length) == pytest.approx(len(light) / fps, abs=0.025)


def test_midi_alone_is_heard_when_its_notes_show(cli):
    write_midi("song.mid", ("Lead", [(1, 69, 100)]))
    write_score(f"film.size = '96x54'\nmusic = {{ midi = 'song.mid', offset = 0.25 }}\n{SHOT}")
    assert cli("render", "film.toml")[0] == 0
    sound = read_audio(Path("film.mp4"))
    assert np.argmax(np.abs(sound.samples[:, 0]) > 1000) / sound.rate == pytest.approx(
        0.75, abs=0.005
    )


def test_only_music_that_is_cut_short_fades_out():
    write_wav(np.ones(2 * RATE))

    def last_sample(music, duration):
        film = film_of(f"audio = 'song.wav'\n{music}", f"duration = {duration}")
        return list(soundtrack_of(film, range(film.frame_count)).blocks())[-1][-1, 0]

    assert [last_sample("", 1), last_sample("", 2), last_sample("fade_out = 0", 1)] == [
        0,
        30000,
        30000,
    ]


def test_shots_with_no_duration_share_the_music():
    write_wav(np.zeros(10 * RATE))
    film = film_of("audio = 'song.wav'\noffset = -1", f"{SHOT}duration = 1\n{SHOT}")
    assert [shot.span.end for shot in film.shots] == [4, 5, 9]
    film = film_of("audio = 'song.wav'", f"{SHOT}at = 3\n{SHOT}at = 11")
    assert [shot.span.end for shot in film.shots] == [3, 11, 16]


@pytest.mark.parametrize(
    ("time", "seconds"),
    [
        ("bar 1", 1),
        ("bar 3", 4),
        ("Bar 2 beat 2.5", 3.25),
        ("beat 5", 3),
        ("2 bars", 4),
        ("1/2 beat", 1.25),
    ],
)
def test_beats_and_bars_count_from_the_musics_start(time, seconds):
    film = film_of("bpm = 120\nbeats_per_bar = 3\noffset = 1", f"at = '{time}'", fps=100)
    assert film.shots[0].span.start == Fraction(seconds)
    assert film.frame_at(time) == 100 * seconds


def test_a_length_in_beats_follows_the_tempo_where_it_is():
    file = mido.MidiFile(ticks_per_beat=100)
    file.add_track().append(mido.MetaMessage("set_tempo", tempo=1_000_000, time=400))
    file.save("song.mid")
    keys = "[{ at = 0, value = 0 }, { at = '2 beats', value = 1 }]"
    second = f"duration = '1 bar'\ncamera.roll.keys = {keys}\n"
    second += "exit = { type = 'fade', duration = '1 beat' }"
    film = film_of(
        "midi = 'song.mid'", f"duration = '3 beats'\n{SHOT}{second}\n{SHOT}duration = 'bar 4'"
    )
    assert [shot.span.end for shot in film.shots] == [1.5, 5, 10]
    assert film.shots[1].rig.lens["roll"].times == (0, 1.5)
    assert film.shots[1].span.exit.frames.start == 120


def test_a_marker_named_like_a_bar_stays_a_marker():
    assert timeline_of(f"markers.'bar 2' = 7\n{SHOT}at = 'bar 2'").shots[0].span.start == 7


@pytest.mark.parametrize(
    ("music", "shot", "words"),
    [
        ("", "react = 'notes'", 'add midi = "song.mid"'),
        ("", "react = 'bass'", 'add audio = "song.wav"'),
        ("audio = 'song.wav'", "react = 'notes'", 'or react to "onsets"'),
        ("audio = 'song.wav'", "react = { to = 'base' }", 'did you mean "bass"?'),
        ("audio = 'song.wav'", "react = { to = 'bass', tracks = 1 }", "only notes have tracks"),
        ("", "duration = '2 bars'", "need a tempo"),
        ("audio = 'song.wav'", "duration = '2 bars'", "song.wav has no steady beat"),
        ("audio = 'song.wav'", "at = '2 bars'", "set bpm and first_beat"),
        ("audio = 'gone.wav'", "duration = '2 bars'", "there is no file"),
        ("bpm = 90\nfirst_beat = 'bar 2'", "", 'write 0.37, or "370ms"'),
        ("bpm = 90", "at = 'bar 0'", "numbered from 1"),
        ("bpm = 90", "at = 'bar 999999999'", "24 hours"),
        ("midi = 'song.mid'", "react = { to = 'notes', tracks = 'Led' }", 'did you mean "Lead"?'),
        ("midi = 'song.wav'", "react = 'notes'\nduration = '1 bar'", "song.wav"),
        ("audio = 'song.mid'", "", "this is MIDI"),
        ("audio = 'gone.wav'", "react = 'bass'", "there is no file"),
        ("bpm = 120\noffset = -30", "at = '2 bars'", "0:26.00 before the film starts"),
        ("offset = 'soon'", "", "neither a time"),
    ],
)
def test_mistakes(music, shot, words):
    write_wav(np.zeros(100))
    write_midi("song.mid", ("Lead", [(0, 60, 90)]))
    [mistake] = mistakes_in(f"[music]\n{music}\n{SHOT}{shot}")
    assert words in mistake


def test_check_lists_the_tracks_and_no_output_replaces_the_music(cli):
    write_midi("song.mp4", ("Lead", [(0, 60, 90)]), ("Bass", [(0, 40, 90), (1, 40, 90)]))
    write_score(f"music.midi = 'song.mp4'\n{SHOT}", "song.toml")
    assert 'track 2 "Bass": 2 notes' in cli("check", "song.toml")[1]
    assert "would overwrite an input" in cli("render", "song.toml")[1]


@pytest.mark.parametrize("signal", ["onsets", "loudness"])
def test_a_flash_is_never_a_whole_frame_after_its_click(signal):
    times = [1 + n + phase for n, phase in enumerate([-0.004, -0.001, 0, 0.003, 0.012, 0.02, 0.03])]
    write_wav(clicks(times, 9))
    film = film_of("audio = 'song.wav'", f"react = '{signal}'")
    lit = np.array([bool(film.describe(n).layers[0].pulses) for n in range(film.frame_count)])
    lags = (np.flatnonzero(lit[1:] & ~lit[:-1]) + 1) / 30 - times
    assert -0.0101 <= lags.min() <= lags.max() < 1 / 30
    assert lags[2] == 0


@pytest.mark.parametrize(
    ("offset", "start"), [("'-2 bars'", -4), ("'bar 3'", -4), ("'1 beat'", 0.5), ("'-3f'", -0.1)]
)
def test_an_offset_can_be_musical(offset, start):
    write_midi("song.mid", ("Lead", [(20, 60, 90)]))
    assert float(film_of(f"midi = 'song.mid'\noffset = {offset}").music.song_start) == start


def test_a_range_has_the_whole_films_fades():
    write_wav(np.ones(3 * RATE))
    film = film_of("audio = 'song.wav'\nfade_in = 1\nfade_out = 1")
    whole, part = (
        np.vstack(list(soundtrack_of(film, r).blocks())) for r in (range(90), range(15, 75))
    )
    assert whole[[0, RATE // 2, RATE, -1], 0].tolist() == [0, 15000, 30000, 0]
    assert np.array_equal(part, whole[RATE // 2 : -RATE // 2])
