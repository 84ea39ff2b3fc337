"""The trace cache changes speed alone, whatever happens to its folder."""

import errno
import os
import pwd
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import platformdirs
import pytest
from PIL import Image
from platformdirs.macos import MacOS
from platformdirs.unix import Unix
from support import captures
from support.helpers import (
    COMMAND,
    SAMPLES,
    noise_picture,
    pixels_of,
    save_picture,
    small_score,
    timeline_of,
    write_score,
)
from support.stores import FOLDER, kept

import lightstudio
from lightstudio.core.cache import cache_folder, chosen_store, uncached
from lightstudio.core.store import Store
from lightstudio.formats.text.font import BUNDLED
from lightstudio.loading import load_timeline
from lightstudio.render.gaussians.survey import survey
from lightstudio.render.renderer import Renderer
from lightstudio.sources import picture as picture_source

FILM = "film.size = '96x54'\n[[shot]]\npoints = 3000\n"
PICTURE = "source = 'noise.png'\n"
SHOTS = {
    "light": PICTURE,
    "photo": f"{PICTURE}look.style = 'photo'",
    "depth": f"{PICTURE}depth = 'ramp.png'",
    "mask": f"{PICTURE}mask = 'ramp.png'",
    "words": "text = 'Glow'",
}
STILL = "still", "film.toml", "--device", "cpu", "-o", "frame.png"


def with_budget(source, **changes):
    return replace(source, budget=source.budget._replace(**changes))


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("LIGHTSTUDIO_CACHE_SIZE")
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_DIR", str(tmp_path / FOLDER))


@pytest.fixture
def traces(monkeypatch):
    """Gets an item for each call of the tracer."""
    calls, trace = [], picture_source.trace_picture
    monkeypatch.setattr(
        picture_source, "trace_picture", lambda *args: calls.append(1) or trace(*args)
    )
    return calls


@pytest.fixture
def still(cli):
    def render():
        status, printed = cli(*STILL)
        assert status == 0, printed
        return Path("frame.png").read_bytes(), printed

    return render


def film_of(shot):
    if not Path("noise.png").exists():
        noise_picture()
        save_picture("ramp.png", np.tile(np.arange(0, 256, 4, np.uint8), (48, 1)))
    return timeline_of(FILM + shot)


def bytes_of(device, source):
    model = source.load(device)
    clouds = [
        (device.download(cloud.planes).tobytes(), cloud.count, cloud.viewpoint)
        for cloud in (model.body, model.stars)
    ]
    return clouds, vars(model.subject) | {"sample": model.subject.sample.position.tobytes()}


def test_a_second_still_does_not_trace(still, traces):
    small_score()
    assert still() == still()
    assert len(traces) == 1


@pytest.mark.parametrize("shot", SHOTS)
def test_warm_cold_and_off_give_the_same_bytes(device, traces, monkeypatch, shot):
    film = film_of(SHOTS[shot])

    def made():
        return bytes_of(device, film.sources[0]), Renderer(device).rgb(film.describe(9)).tobytes()

    cold, warm = made(), made()
    assert len(traces) == 1
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_SIZE", "off")
    assert cold == warm == made()
    assert len(traces) == 3


def test_an_entry_serves_either_device(cpu, cuda, traces):
    for writer, reader, shot in (cpu, cuda, "light"), (cuda, cpu, "photo"):
        [source] = film_of(SHOTS[shot]).sources
        assert bytes_of(writer, source) == bytes_of(reader, source)
    assert len(traces) == 2


def test_notes_are_printed_warm_too(still, traces):
    small_score(shot="depth = 'flat.png'")
    save_picture("flat.png", np.full((48, 64), 99, np.uint8))
    (_, cold), (_, warm) = still(), still()
    assert (warm, len(traces)) == (cold, 1)
    assert "the same depth everywhere" in warm


def test_all_that_decides_the_points_is_in_the_key(cpu, traces):
    words = ["size = 0.2", "color = '#f00'", "weight = 300", "tracking = 0.1"]
    pictures = ["density = 'even'", "mask = 'ramp.png'\ninvert_mask = true"]
    pictures += [f"depth = 'ramp.png'\n{key}" for key in ("invert_depth = true", "keep_near = 0.5")]
    shots = [SHOTS[name] for name in ("light", "depth", "mask", "words")] + ["text = 'Flow'"]
    shots += [PICTURE + key for key in pictures] + [f"text = 'Glow'\n{key}" for key in words]
    variants = [film_of(shot).sources[0] for shot in shots]
    picture, text = variants[0], variants[3]
    variants += [with_budget(picture, points=3001), with_budget(picture, thinning=4)]
    variants += [replace(text, aspect=text.aspect / 2)]
    for source in variants:
        source.load(cpu)
    assert len(traces) == len(variants) == len(kept())


def test_new_pixels_under_the_same_name_size_and_time_are_traced(still, traces):
    write_score(f"{FILM}source = 'noise.bmp'")
    before = noise_picture("noise.bmp").stat()
    first = still()
    os.utime(noise_picture("noise.bmp", seed=1), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Path("noise.bmp").stat().st_size == before.st_size
    assert (still() != first, len(traces)) == (True, 2)


def test_a_font_counts_by_its_outlines(cpu, traces):
    for name in "one.ttf", "two.ttf":
        shutil.copy(SAMPLES / "NotoSansArabic.ttf", name)
        [source] = film_of(f"text = 'نور'\nfont = '{name}'").sources
        source.load(cpu)
    assert len(traces) == 1
    shutil.copy(BUNDLED, "two.ttf")
    source.load(cpu)
    assert len(traces) == 2


def test_the_same_pixels_in_another_file_are_not_traced(still, traces):
    small_score()
    first = still()
    Image.fromarray(pixels_of("noise.png")).save("other.bmp")
    write_score(Path("film.toml").read_text().replace("noise.png", "other.bmp"))
    assert (still(), len(traces)) == (first, 1)


def test_a_traced_file_is_not_cached(cpu):
    lightstudio.save_points(lightstudio.trace(noise_picture(), points=99, device="cpu"), "a.ply")
    assert load_timeline(Path("a.ply")).sources[0].load(cpu).body.count == 99
    assert not FOLDER.exists()


def test_an_entry_serves_only_its_own_revision(still, traces, monkeypatch):
    small_score()
    for revision in "old", "new", None, None, "old":
        monkeypatch.setattr(
            "lightstudio.render.points.trace_cache.code_revision", lambda r=revision: r
        )
        still()
    assert (len(traces), len(kept())) == (4, 2)


def test_the_variable_sets_the_bound(cpu, monkeypatch):
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_SIZE", "0.5 MB")
    [source] = film_of(PICTURE).sources
    for points in range(3000, 3004):
        with_budget(source, points=points).load(cpu)
    assert 250_000 < sum(path.stat().st_size for path in FOLDER.iterdir()) <= 500_000


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def test_a_damaged_entry_is_traced_again_and_replaced(cpu, traces):
    [source] = film_of(PICTURE).sources
    source = with_budget(source, points=6000)
    with_budget(source, points=5999).load(cpu)
    [entry] = FOLDER.iterdir()
    another = entry.rename("another").read_bytes()
    right = bytes_of(cpu, source)
    [entry] = FOLDER.iterdir()
    whole = entry.read_bytes()
    damaged = [b"", whole[:4], whole[:100_000], whole[:-1], whole + b"\0", bytes(len(whole))]
    damaged += [another, *(flipped(whole, at) for at in (0, 300_000, len(whole) - 20))]
    for count, data in enumerate(damaged, 3):
        entry.write_bytes(data)
        assert bytes_of(cpu, source) == right
        assert (len(traces), entry.read_bytes()) == (count, whole)


def test_the_folder_can_be_deleted_between_runs_or_during_a_write(still, traces, monkeypatch):
    small_score()
    first, move = still(), Path.replace
    shutil.rmtree(FOLDER)
    assert (still(), len(kept())) == (first, 1)

    def delete_then_move(path, target):
        shutil.rmtree(FOLDER, ignore_errors=True)
        return move(path, target)

    shutil.rmtree(FOLDER)
    monkeypatch.setattr(Path, "replace", delete_then_move)
    assert (still(), len(traces)) == (first, 3)


def test_a_folder_that_cannot_be_made_fails_no_render(cli, still, traces, monkeypatch):
    small_score()
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_DIR", "film.toml/cache")
    assert (still() == still(), len(traces)) == (True, 2)
    status, printed = cli("doctor")
    assert (status, "cannot be written: to keep traces, set" in printed) == (0, True)


def test_a_read_only_cache_still_serves(still, traces, monkeypatch):
    small_score()
    first, open_file = still(), Path.open

    # Permissions would not stop the superuser.
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    def open_to_read(path, mode="r", *args, **options):
        if path.parent.name == FOLDER.name and mode != "rb":
            refuse()
        return open_file(path, mode, *args, **options)

    monkeypatch.setattr(os, "utime", refuse)
    monkeypatch.setattr(Path, "open", open_to_read)
    assert (still(), len(traces)) == (first, 1)
    noise_picture(seed=1)
    assert (still() != first, len(kept())) == (True, 1)


def test_a_write_that_runs_out_of_room_fails_no_render_and_leaves_nothing():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    small_score()
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    subprocess.run([*COMMAND, *STILL], preexec_fn=limit, env=environment, check=True)
    assert (pixels_of("frame.png").any(), kept()) == (True, [])


def test_threads_that_load_evict_and_delete_at_once_get_the_right_points(cpu, monkeypatch):
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_SIZE", "500kB")
    wanted = [film_of(SHOTS[name]).sources[0] for name in ("light", "mask", "words")]
    with uncached():
        right = [bytes_of(cpu, source) for source in wanted]

    def load(turn):
        if turn % 7 == 6:
            shutil.rmtree(FOLDER, ignore_errors=True)
        return bytes_of(cpu, wanted[turn // 2 % 3]) == right[turn // 2 % 3]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(load, range(24)))
    assert sum(file.size for file in chosen_store().files()) <= 500_000


def test_processes_share_one_cache(still, traces):
    small_score()
    names = "a.png", "b.png", "c.png"
    running = [subprocess.Popen([*COMMAND, *STILL[:-1], name]) for name in names]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert {Path(name).read_bytes() for name in names} == {still()[0]}
    assert (traces, len(kept())) == ([], 1)


def test_verify_and_doctor_really_trace(cli, still, traces, monkeypatch):
    small_score()
    still()
    [entry] = FOLDER.iterdir()
    for method in "read", "write":
        monkeypatch.delattr(Store, method)
    assert [cli("verify", "film.toml", *more)[0] for more in (["--update"], [])] == [0, 0]
    assert len(traces) == 3
    status, printed = cli("doctor")
    assert (status, len(traces) > 3) == (0, True)
    size = entry.stat().st_size / 1e6
    assert f"cache: {FOLDER.absolute()} holds {size:.1f} MB of at most 1,000.0 MB\n" in printed


def test_a_thread_with_a_copy_of_the_context_is_uncached_too():
    with ThreadPoolExecutor(1) as pool:
        with uncached():
            assert pool.submit(copy_context().run, chosen_store).result() is None
        assert pool.submit(copy_context().run, chosen_store).result() is not None


@pytest.mark.parametrize(
    ("platform", "xdg", "folder"),
    [
        ("linux", "", "/home/ada/.cache"),
        ("linux", "relative", "/home/ada/.cache"),
        ("linux", "/fast", "/fast"),
        ("darwin", "", "/home/ada/Library/Caches"),
        ("darwin", "/fast", "/fast"),
    ],
)
def test_the_usual_folder(monkeypatch, platform, xdg, folder):
    monkeypatch.delenv("LIGHTSTUDIO_CACHE_DIR")
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.setenv("XDG_CACHE_HOME", xdg)
    monkeypatch.setattr(platformdirs, "PlatformDirs", MacOS if platform == "darwin" else Unix)
    assert chosen_store() == Store(Path(folder, "lightstudio"), 10**9)


def test_a_user_with_no_home_has_no_cache(monkeypatch):
    for name in "LIGHTSTUDIO_CACHE_DIR", "HOME", "XDG_CACHE_HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert chosen_store() is None


@pytest.mark.parametrize("size", ["off", "OFF", "0", "0GB"])
def test_turned_off_it_makes_no_folder(still, monkeypatch, size):
    small_score()
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_SIZE", size)
    still()
    assert not FOLDER.exists()


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        *(("SIZE", value, "set it to 500MB, 2GB or off") for value in ("big", "500", "-1GB")),
        ("DIR", "film.toml", "is not a folder: name one"),
    ],
)
def test_a_bad_variable_is_named_with_its_fix(cli, monkeypatch, name, value, fix):
    small_score()
    monkeypatch.setenv(variable := f"LIGHTSTUDIO_CACHE_{name}", value)
    status, printed = cli(*STILL)
    assert (status, f'{variable}="{value}"' in printed, fix in printed) == (2, True, True)


def test_a_folder_that_is_deleted_while_it_is_checked_is_no_mistake(monkeypatch):
    folder, look = Path("going").absolute(), os.stat
    folder.mkdir()
    monkeypatch.setenv("LIGHTSTUDIO_CACHE_DIR", str(folder))

    def look_and_delete(path, **options):
        status = look(path, **options)
        folder.rmdir()
        return status

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", look_and_delete)
        assert cache_folder() == folder
    assert not folder.exists()


def test_a_captures_survey_is_kept_for_its_contents_and_its_camera(cpu, monkeypatch, caplog):
    surveys = Mock(side_effect=survey)
    monkeypatch.setattr("lightstudio.sources.capture.model.survey", surveys)
    monkeypatch.setattr("lightstudio.render.gaussians.survey.PROGRESS_EVERY", -1)
    caplog.set_level("INFO", "lightstudio")

    def drawn(capture, keys=""):
        settings = f"{captures.LIGHT}duration = 1\ncamera.up = 'y'\n{keys}"
        return captures.picture_of(cpu, capture, settings)

    tree = captures.tree()
    cold, warm = drawn(tree), drawn(tree)
    assert np.array_equal(cold, warm)
    assert surveys.call_count == 1
    assert "placing a capture's points of light: 0%" in caplog.text
    assert not np.array_equal(drawn(tree, "camera.angle = 90"), cold)
    tree.harmonics[0, 0] = 0
    assert not np.array_equal(drawn(tree), cold)
    assert surveys.call_count == 3
