"""Clips as sources: which frame shows when, and how their points behave."""

import gc
from bisect import bisect_right
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.clips import (
    CODECS,
    HEIGHT,
    WIDTH,
    clip_score,
    number_in,
    numbered,
    write_clip,
    write_numbered,
)
from support.helpers import SAMPLES, mistakes_in, pixels_of, save_picture, step, timeline_of

from lightstudio import InputError
from lightstudio.native import abi
from lightstudio.render.renderer import Renderer

HELD = "camera.move = 'still'"


def frames(device, text, numbers=None):
    timeline, renderer = timeline_of(text), Renderer(device)
    renderer.begin(timeline)
    numbers = range(timeline.frame_count) if numbers is None else numbers
    return np.array([renderer.rgb(timeline.describe(number)) for number in numbers], int)


def shown(text):
    timeline = timeline_of(text)
    return [timeline.describe(n).layers[0].clip_frame for n in range(timeline.frame_count)]


def moving_square(count=12):
    """Orange on dark blue. Its left side is at 8 + 8 n."""
    clip = np.full((count, HEIGHT, WIDTH, 3), (10, 20, 60), np.uint8)
    for number, frame in enumerate(clip):
        frame[24:48, 8 + 8 * number :][:, :24] = 250, 140, 30
    return clip


@pytest.mark.parametrize("rate", ["24000/1001", 25, "uneven"])
@pytest.mark.parametrize("name", CODECS)
def test_every_frame_shows_the_right_one_alone_and_in_order(cpu, device, name, rate):
    starts = write_numbered(name, 40, rate)
    score = clip_score(name, "start = '0.1s'\nduration = 1.4", "fps = 30")
    wanted = [bisect_right(starts, Fraction(3 + n, 30)) - 1 for n in range(42)]
    in_order = frames(device, score)
    assert list(map(number_in, in_order)) == wanted
    alone = [41, 26, 25, 12] if device is cpu else list(range(42))[::-1]
    assert np.array_equal(frames(cpu, score, alone), in_order[alone])


@pytest.mark.parametrize("style", ["light", "ink"])
def test_points_show_the_right_frame_whatever_came_before(cpu, device, style):
    write_numbered("h264.mp4", 40, 25)
    film = "fps = 25\nbackground = '#fff'" if style == "ink" else "fps = 25"
    score = clip_score("h264.mp4", f"start = 0.8\nbackdrop = 'keep'\n{HELD}", film, style)
    in_order = frames(device, score)
    assert list(map(number_in, in_order)) == list(range(20, 40))
    assert np.array_equal(frames(cpu, score, [19, 4, 0]), in_order[[19, 4, 0]])


def test_start_speed_and_looping():
    write_clip("a.mp4", numbered(10), rate=10)

    def playing(keys):
        return shown(clip_score("a.mp4", keys, "fps = 10"))

    assert playing("") == list(range(10))
    assert playing("start = 0.6\nspeed = 0.5") == [6, 6, 7, 7, 8, 8, 9, 9]
    assert playing("start = '4f'\nspeed = 2\nduration = 0.6") == [4, 6, 8, 0, 2, 4]
    assert playing("start = 0.7\nduration = 0.5\nloop = false") == [7, 8, 9, 9, 9]
    assert playing("start = 0.3\nspeed = 0\nduration = 0.3") == [3, 3, 3]
    # A clip that just fills its shot does not jump back during the next one's transition.
    following = "[[shot]]\ntext = 'a'\nduration = 1\ntransition = 'fade'"
    assert playing(following)[8:13] == [8, 9, 9, 9, 9]


def test_a_sequence_has_the_films_rate_and_an_animation_its_own(cpu):
    Path("frames").mkdir()
    pictures = [Image.fromarray(frame) for frame in numbered(5)]
    for number, picture in enumerate(pictures):
        picture.save(f"frames/{number + 1:04}.png")
    score = clip_score("frames/%04d.png", film="fps = 7")
    assert np.array_equal(frames(cpu, score), numbered(5))
    assert Path("frames/0003.png") in timeline_of(score).files
    pictures[0].save("a.gif", save_all=True, append_images=pictures[1:], duration=200)
    assert shown(clip_score("a.gif", film="fps = 5")) == list(range(5)) * 5


def test_mistakes_name_their_cause():
    write_clip("a.mp4", numbered(10))
    Path("b.mp4").write_bytes(b"no video")
    assert "a.mp4 ends at 0:00.40, before this" in mistakes_in(clip_score("a.mp4", "start = 3"))[0]
    [mistake] = mistakes_in(clip_score("b.mp4"))
    assert "film.toml:7: b.mp4: this video is damaged" in mistake
    assert "there is no file" in mistakes_in(clip_score("%03d.png"))[0]
    [mistake] = mistakes_in(clip_score(SAMPLES / "coffee.png", "speed = 2"))
    assert "speed is for a clip, not a picture" in mistake


def test_a_point_keeps_its_place_and_its_rank_while_its_light_follows_the_picture(device):
    write_clip("a.mp4", moving_square())
    timeline, renderer = timeline_of(clip_score("a.mp4", "", "fps = 25", "light")), Renderer(device)
    seen = []
    for number in 1, 9:
        model = renderer.still_model(timeline.describe(number).layers[0])
        seen.append([device.download(cloud.planes) for cloud in (model.body, model.stars)])
        body = seen[-1][0]
        light = body[abi.RED] * body[abi.EMPHASIS] * body[abi.WEIGHT]
        assert np.average(body[abi.U], weights=light) * WIDTH == pytest.approx(
            20 + 8 * number, abs=3
        )
    kept = [abi.X, abi.Y, abi.Z, abi.U, abi.V, abi.WEIGHT, abi.RANK]
    for early, late in zip(*seen, strict=True):
        assert np.array_equal(early[kept], late[kept])


@pytest.mark.parametrize("look", ["", "look = { twinkle = 0, drift = 0, light.strength = 0 }"])
def test_noise_does_not_make_a_still_region_boil(cpu, look):
    picture = pixels_of(SAMPLES / "coffee.png")[:338]
    noise = np.random.default_rng(0).normal(0, 8, (10, *picture.shape))
    noisy = (picture + noise).clip(0, 255).astype(np.uint8)
    for number, frame in enumerate(noisy):
        frame[:60, 20 * number :][:, :60] = 255
    write_clip("a.mp4", noisy, "-c:v libx264 -preset ultrafast -crf 14", 30)
    shot = f"duration = '10f'\n{HELD}\n{look}"
    changes = []
    for name in "a.mp4", save_picture("a.png", picture):
        film = frames(
            cpu, clip_score(name, shot, style="light", size="480x270").replace("6000", "60000")
        )
        changes.append(step(film[3:7, 100:], film[4:8, 100:]))
    assert changes[0] <= changes[1] + 1


def test_a_plain_backdrop_steps_back_or_is_dropped(device):
    clip = moving_square()
    clip[(clip == (10, 20, 60)).all(axis=3)] = 235
    write_clip("a.mp4", clip)

    def outside_over_inside(keys, style="light"):
        [frame] = frames(device, clip_score("a.mp4", f"{keys}\n{HELD}", "fps = 25", style), [5])
        return frame[28:44, 90:110].mean() / frame[28:44, 52:68].mean()

    assert outside_over_inside("") < 0.1
    assert outside_over_inside("backdrop = 'keep'") > 0.3
    assert outside_over_inside("backdrop = 'drop'", "photo") == 0


@pytest.mark.parametrize("style", ["light", "photo"])
def test_a_mask_or_a_near_part_may_be_a_clip(device, style):
    write_clip("a.mp4", np.full((12, HEIGHT, WIDTH, 3), (200, 120, 60), np.uint8))
    square = (moving_square()[..., :1] > 100).repeat(3, axis=3) * np.uint8(255)
    write_clip("mask.mp4", square)
    write_clip("half.mp4", square[::2, ::2, ::2], rate="25/2")
    for keys in "mask = 'mask.mp4'", "depth = 'half.mp4'\nkeep_near = 'auto'":
        shot = f"{keys}\n{HELD}\nbackdrop = 'keep'\nlook = {{ bloom = 0, stars = 0 }}"
        film = frames(device, clip_score("a.mp4", shot, "fps = 25", style), [2, 8])
        for frame, left in zip(film, (24, 72), strict=True):
            assert frame[26:46, left + 2 : left + 22].mean() > 50
            frame[20:52, left - 4 : left + 28] = 0
            assert frame.mean() < 0.5


def test_depth_as_a_clip_moves_the_points_that_it_covers(cpu, device):
    write_clip("a.mp4", moving_square())
    nearness = np.where(moving_square()[..., 0] > 100, 60000, 20000).astype(np.uint16)
    for number, frame in enumerate(nearness):
        save_picture(f"{number}.png", frame)
    text = clip_score("a.mp4", "depth = '%d.png'", "fps = 25", "light")
    timeline, renderer = timeline_of(text), Renderer(device)
    for number in 2, 9:
        body = device.download(
            renderer.still_model(timeline.describe(number).layers[0]).body.planes
        )
        near = body[abi.Z] > (body[abi.Z].min() + body[abi.Z].max()) / 2
        assert np.mean(body[abi.U][near]) * WIDTH == pytest.approx(20 + 8 * number, abs=3)
    photo = clip_score("a.mp4", "depth = '%d.png'\ncamera.move = 'orbit'", "fps = 25")
    assert np.array_equal(frames(device, photo, [8, 9])[1], frames(cpu, photo, [9])[0])


def test_a_map_that_does_not_fit_its_clip_is_refused(cpu):
    write_clip("a.mp4", moving_square())
    write_clip("short.mp4", numbered(6))
    write_clip("square.mp4", numbered(12)[:, :, :72])
    for keys, message in {
        "mask = 'short.mp4'": "it ends after 6 frames, before a.mp4 does after 12",
        "depth = 'square.mp4'": "it is 72x72, which is not the shape",
        "depth = 'a.mp4'": "this depth map is in colour",
        "invert_mask = true": "there is no mask or alpha to invert",
    }.items():
        with pytest.raises(InputError, match=message):
            frames(cpu, clip_score("a.mp4", keys), [0])


def test_one_clip_may_show_twice_in_a_frame(device):
    write_clip("a.mp4", numbered(20), rate=10)
    layer = "[[layer]]\nsource = 'a.mp4'\nfit = 'contain'\npoints = 6000\nscale = 0.5\nspeed = 0\n"
    text = clip_score(
        "a.mp4", f"speed = 0.2\nduration = 1\n{layer}position = 'top-left'", "fps = 10"
    )
    timeline = timeline_of(text)
    assert timeline.shots[0].source == timeline.layers[0].source
    [frame] = frames(device, text, [7])
    assert number_in(frame[:36, :64]) == 0
    assert np.abs(frame[40:] - numbered(2)[1, 40:]).mean() < 1


@pytest.mark.parametrize("style", ["light", "photo"])
@pytest.mark.parametrize("kind", ["fade", "morph", "sweep"])
def test_clips_play_on_through_a_transition(cpu, device, style, kind):
    write_clip("a.mp4", moving_square(), rate=10)
    second = f"[[shot]]\nsource = 'a.mp4'\npoints = 6000\nstart = 0.5\ntransition = '{kind}'"
    score = clip_score("a.mp4", f"duration = 0.4\n{second}", "fps = 10\nshutter = 180", style)
    film = frames(device, score, range(3, 8))
    assert all(step(*pair) > 0.3 for pair in pairwise(film))
    assert np.array_equal(frames(cpu, score, [5]), film[2:3])


@pytest.mark.parametrize("style", ["light", "photo"])
def test_playing_keeps_no_more_buffers_as_it_goes(cpu, style):
    write_clip("a.mp4", numbered(40))
    layer = "[[layer]]\nsource = 'a.mp4'\npoints = 3000\nscale = 0.5"
    timeline, renderer = timeline_of(clip_score("a.mp4", layer, "fps = 25", style)), Renderer(cpu)
    counts = []
    gc.collect()
    gc.disable()  # a GPU would run out before the cycles were collected
    try:
        for number in range(30):
            renderer.rgb(timeline.describe(number))
            if number in (12, 29):
                counts.append(sum(type(one).__name__ == "_Memory" for one in gc.get_objects()))
    finally:
        gc.enable()
    assert 0 < counts[1] <= counts[0]


def test_a_clip_that_changes_during_a_render_stops_it(cpu):
    write_clip("a.mp4", numbered(10))
    timeline, renderer = timeline_of(clip_score("a.mp4")), Renderer(cpu)
    renderer.begin(timeline)
    renderer.rgb(timeline.describe(0))
    write_clip("a.mp4", numbered(11))
    with pytest.raises(InputError, match="changed during the render"):
        renderer.rgb(timeline.describe(1))


def test_an_animation_that_does_not_loop_lasts_one_lap():
    first, *rest = map(Image.fromarray, numbered(4))
    first.save("a.gif", save_all=True, append_images=rest, duration=200)
    assert shown(clip_score("a.gif", "loop = false", "fps = 5")) == [0, 1, 2, 3]


@pytest.mark.parametrize("alpha", [0, 255])
def test_what_the_samples_miss_shows_whole_and_an_empty_frame_has_no_dust(cpu, alpha):
    clip = np.full((20, HEIGHT, WIDTH, 4), (0, 0, 0, alpha), np.uint8)
    clip[1:4, 24:48, 8:32] = 60, 110, 200, 255
    write_clip("a.mov", clip, "-c:v qtrle -pix_fmt argb -g 20", rate=10)
    text = clip_score("a.mov", HELD, "fps = 10", "light").replace("fit = 'contain'", "")
    assert not {1, 2, 3} & set(timeline_of(text).shots[0].source.samples)
    shown, empty = frames(cpu, text, [2, 12])
    red, _, blue = shown[30:42, 14:26].mean(axis=(0, 1))
    assert 20 < red < 0.7 * blue
    assert empty.max() <= 1


def test_a_line_that_moves_over_paper_has_no_ghosts(cpu):
    clip = np.full((8, 216, 384, 3), 255, np.uint8)
    for number, frame in enumerate(clip):
        frame[50:170, 180 + number :][:, :3] = 0
    write_clip("a.mov", clip, "-c:v qtrle -pix_fmt rgb24")
    shot = f"{HELD}\nlook = {{ bloom = 0, stars = 0, drift = 0 }}"
    text = clip_score("a.mov", shot, "fps = 25", "light", "384x216").replace("6000", "30000")
    for number, frame in enumerate(frames(cpu, text)):
        columns = frame[60:160].mean(axis=(0, 2))
        assert columns[181 + number] > 100
        assert np.delete(columns, range(178 + number, 185 + number)).max() < 5
