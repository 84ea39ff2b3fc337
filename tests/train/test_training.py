"""Whole runs on a made-up scene: what they learn, and that they repeat themselves."""

import errno
import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from scipy.special import expit
from support import made_up_scene as scene
from support.captures import path_of
from support.helpers import psnr, real_input
from support.training import Stages, view_at

import lightstudio
from lightstudio.cli import console
from lightstudio.core.errors import OutputError
from lightstudio.encode.trained_files import default_output, train_files
from lightstudio.formats.captures.formats import read_capture
from lightstudio.formats.captures.inria import write_ply
from lightstudio.native.device import CpuDevice
from lightstudio.render.gaussians.rasteriser import entry_capacity
from lightstudio.train import memory
from lightstudio.train.schedule import Schedule
from lightstudio.train.settings import Settings
from lightstudio.train.trainer import Trainer

SHORT = Settings(steps=260, max_gaussians=2000)
SHORT_OPTIONS = "--steps", "260", "--max-gaussians", "2000", "--device", "cpu"
UNSEEN = view_at((1.9, -1.2, -2), scene.SIZE, scene.FOCAL)


def trained(device, source, settings=SHORT, name="out.ply"):
    return train_files(source, Path(name), settings, device)


def drawn(device, gaussians, view=UNSEEN):
    whole = gaussians.only(np.arange(len(gaussians)) < len(gaussians) // 32 * 32)
    return np.moveaxis(device.download(Stages(device, whole, view).image), 0, 2)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return scene.colmap_project(tmp_path_factory.mktemp("made-up") / "scene")


@pytest.fixture(scope="module")
def short_bytes(cpu, project):
    return trained(cpu, project, name=project.with_name("short.ply")).capture.read_bytes()


def test_a_made_up_scene_reaches_32_db_on_unseen_views(device, project):
    made = trained(device, project, Settings(steps=1500, max_gaussians=5000, holdout=8))
    assert (made.scored, made.held_out) == (4, True)
    assert made.psnr > 32
    gaussians = read_capture(made.capture)
    assert len(gaussians) == made.gaussians > 4500
    image = drawn(device, gaussians)
    assert psnr(255 * image[..., :3], 255 * scene.photo(UNSEEN)) > 31
    assert image[..., 3].mean() < 0.01
    # The sky lies far away, and nothing hangs near the cameras.
    radii = np.linalg.norm(gaussians.position, axis=0)
    above = (gaussians.position[1] < -0.8) & (radii < 3.5)
    assert expit(gaussians.logit[above]).sum() < 0.005 * expit(gaussians.logit).sum()
    assert np.allclose(gaussians.up_hint.axis, (0, -1, 0), atol=0.01)


@pytest.mark.parametrize(("threads", "vectors"), [(1, "portable"), (3, "AVX2"), (5, "AVX-512")])
def test_every_thread_count_and_vector_path_gives_the_same_bytes(
    project, short_bytes, threads, vectors
):
    assert trained(CpuDevice(threads, vectors), project).capture.read_bytes() == short_bytes


def test_photos_that_are_streamed_give_the_same_bytes_on_every_device(
    cpu, device, project, monkeypatch
):
    monkeypatch.setattr("lightstudio.train.schedule.COARSEST_SIDE", 16)
    wanted = trained(cpu, project).capture.read_bytes()
    for cache in "CPU_CACHE_BYTES", "GPU_CACHE_BYTES":
        monkeypatch.setattr(memory, cache, 100_000)
    assert trained(device, project).capture.read_bytes() == wanted


def test_all_that_a_run_ever_allocates_is_within_its_estimate(monkeypatch):
    """So the estimate holds even if a pool of memory reuses nothing."""
    taken, device, cache = [], CpuDevice(), 200_000
    upload, start = device.upload, Trainer.__init__
    monkeypatch.setattr(device, "upload", lambda one: taken.append(one.nbytes) or upload(one))
    monkeypatch.setattr(Trainer, "__init__", lambda *given: taken.clear() or start(*given))
    monkeypatch.setattr(Trainer, "gaussians", lambda _: sys.exit(sum(taken)))
    monkeypatch.setattr(memory, "CPU_CACHE_BYTES", cache)
    monkeypatch.setattr("lightstudio.train.schedule.COARSEST_SIDE", 16)
    with pytest.raises(SystemExit) as total:
        trained(device, scene.colmap_project())
    estimate = memory.GAUSSIAN_BYTES * 2000 + memory.PIXEL_BYTES * 96 * 72 + cache
    assert 0.8 < (total.value.code - 4 * entry_capacity(0)) / estimate <= 1


def test_real_photos_give_the_same_bytes_on_a_gpu(cpu, cuda):
    photos, settings = real_input("multiview/plush"), Settings(steps=600, max_gaussians=60_000)
    own, wanted = (trained(one, photos, settings).capture.read_bytes() for one in (cuda, cpu))
    assert own == wanted
    assert len(own) > 50_000 * 62 * 4


STOPPING = """
import os, sys
from lightstudio.cli.main import main
from lightstudio.train import loop, trainer
from lightstudio.native.device import Device

loop.CHECKPOINT_EVERY, number = float(sys.argv.pop()), int(sys.argv.pop())
run, losses = Device.run, []

def run_and_stop(self, stage, args):
    run(self, stage, args)
    losses.extend([1] * (stage == "loss"))
    if stage == "loss" and len(losses) == 130:
        os.kill(os.getpid(), number)

Device.run = run_and_stop
main()
"""


@pytest.mark.parametrize(
    ("number", "every", "status"), [(signal.SIGKILL, 0, -9), (signal.SIGINT, 99, 130)]
)
def test_a_run_that_is_stopped_within_a_step_resumes_to_the_same_bytes(
    cli, project, short_bytes, number, every, status
):
    command = "train", str(project), *SHORT_OPTIONS
    stopped = subprocess.run(
        [sys.executable, "-c", STOPPING, *command, str(int(number)), str(every)],
        capture_output=True,
        text=True,
    )
    assert stopped.returncode == status
    assert ("up to step 130 is kept" in stopped.stderr) == (number == signal.SIGINT)
    assert not Path("scene.ply").exists()
    kept = Path("scene.checkpoint").read_bytes()
    assert np.load("scene.checkpoint")["step"] == 129 + (number == signal.SIGINT)

    status, said = cli(*command)
    assert (status, "add --resume" in said) == (2, True)
    status, said = cli(*command, "--resume", "--steps", 300)
    assert (status, "other photos or options" in said) == (2, True)
    assert Path("scene.checkpoint").read_bytes() == kept
    Path("scene.checkpoint").write_bytes(kept[:5000] + b"damage" + kept[5006:])
    status, said = cli(*command, "--resume")
    assert (status, "damaged" in said) == (2, True)

    Path("scene.checkpoint").write_bytes(kept)
    assert cli(*command, "--resume")[0] == 0
    assert Path("scene.ply").read_bytes() == short_bytes
    assert {path.name for path in Path().glob("[!.]*")} == {
        "scene.ply",
        "scene.cameras.json",
        "scene.sheet.png",
    }


@pytest.mark.parametrize("failure", [OutputError("the disk is full"), KeyboardInterrupt()])
def test_a_finished_run_outlives_a_failure_to_write_it(
    cpu, project, short_bytes, monkeypatch, caplog, failure
):
    monkeypatch.setattr("lightstudio.formats.captures.writing.write_ply", Mock(side_effect=failure))
    with pytest.raises(type(failure)):
        trained(cpu, project)
    assert "up to step 260 is kept" in caplog.text
    monkeypatch.setattr("lightstudio.formats.captures.writing.write_ply", write_ply)
    monkeypatch.delattr(Trainer, "advance")
    made = train_files(project, Path("out.ply"), SHORT, cpu, resume=True)
    assert made.capture.read_bytes() == short_bytes
    assert not Path("out.checkpoint").exists()


def test_an_spz_has_the_coordinates_and_cameras_of_the_ply(cpu, project):
    made = [trained(cpu, project, Settings(steps=1), name) for name in ("a.ply", "b.spz")]
    exact, packed = (read_capture(one.capture) for one in made)
    assert packed.file_format == "SPZ version 2"
    assert np.abs(packed.position - exact.position).max() <= 2**-13
    assert packed.up_hint == exact.up_hint
    assert made[0].cameras.read_bytes() == made[1].cameras.read_bytes()


def test_a_checkpoint_that_cannot_be_saved_does_not_stop_the_run(cpu, project, monkeypatch, caplog):
    monkeypatch.setattr(np, "savez", Mock(side_effect=OSError(errno.ENOSPC, "No space left")))
    assert trained(cpu, project, Settings(steps=1)).capture.exists()
    assert "free some space" in caplog.text


def test_stray_cameras_and_points_change_no_byte(cpu, project, short_bytes, caplog):
    source = shutil.copytree(project, Path("strays"))
    shutil.copy(source / "images/00.png", source / "images/99.png")
    with (source / "sparse/0/images.txt").open("a") as file:
        file.write("99 1 0 0 0 0 0 10000 1 99.png\n\n")
    with (source / "sparse/0/points3D.txt").open("a") as file:
        file.writelines(f"{9000 + n} 1e12 {n} 0 9 9 9 0.5\n" for n in range(50))
    assert trained(cpu, source).capture.read_bytes() == short_bytes
    assert "99.png: left out" in caplog.text


def test_a_photo_that_is_all_masked_is_not_scored(cpu):
    source, settings = scene.colmap_project(views=scene.views_round(4)), Settings(1, holdout=2)
    for number, wanted in (0, (1, True)), (2, (2, False)), (1, (1, False)), (3, None):
        scene.save(source / f"masks/{number:02}.png", np.zeros(scene.SIZE[::-1]))
        if wanted:
            made = trained(cpu, source, settings)
            assert (made.scored, made.held_out, made.psnr < 25) == (*wanted, True)
    with pytest.raises(lightstudio.InputError, match="the masks leave nothing"):
        trained(cpu, source, settings)


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("scans/20240512", "20240512.ply"),
        ("a.b/images", "a.b.ply"),
        ("toy/sparse/0", "toy.ply"),
        ("toy/colmap/sparse/0/cameras.bin", "toy.ply"),
        ("fox/transforms.json", "fox.ply"),
        ("walk.mp4", "walk.capture.ply"),
    ],
)
def test_the_default_name_tells_datasets_apart_and_spares_a_video(given, name):
    source = Path(given)
    (source.parent if source.suffix else source).mkdir(parents=True, exist_ok=True)
    source.touch()
    assert default_output(source) == Path(name)


def test_a_crop_is_framed_wherever_the_photos_looked(short_bytes):
    Path("a.ply").write_bytes(short_bytes)
    crop = "{ min = [-0.3, 0.4, 0.9], max = [0.3, 0.8, 1.5] }"
    Path("a.toml").write_text(f"[[shot]]\nsource = 'a.ply'\nduration = 12\ncrop = {crop}")
    film = lightstudio.load("a.toml", size="96x72", fps=1, device="cpu")
    assert all(frame[24:48, 32:64].mean() > 30 for frame in film.frames())


def test_alpha_is_empty_space_and_no_points_are_needed(cpu):
    made = trained(cpu, scene.cut_out_transforms(), Settings(steps=700, max_gaussians=4000))
    image, wanted = drawn(cpu, read_capture(made.capture)), scene.photo(UNSEEN, with_alpha=True)
    assert np.abs(1 - image[..., 3] - wanted[..., 3]).mean() < 0.02
    assert psnr(255 * image[..., :3], 255 * wanted[..., :3] * wanted[..., 3:]) > 28


def test_what_a_mask_ignores_changes_no_byte(cpu):
    mask, made = np.ones(scene.SIZE[::-1]), []
    mask[20:50, 30:60] = 0
    for level in 0, 1:
        source = scene.colmap_project(
            f"scene{level}",
            scene.views_round(8),
            spoil=lambda n, rgb, to=level: np.where(mask[..., None] + n % 2, rgb, to),
        )
        for number in range(0, 8, 2):
            scene.save(source / "masks" / f"{number:02}.png.png", mask)
        made.append(trained(cpu, source).capture.read_bytes())
    assert made[0] == made[1]


def test_changing_exposure_is_taken_out(cpu, monkeypatch):
    gains = 1 + 0.2 * np.sin(np.arange(32)[:, None] * [2.1, 2.1, 2.2])
    source = scene.colmap_project(spoil=lambda n, rgb: 0.95 * rgb * gains[n])
    views = scene.views_round(7)
    wanted = 0.95 * np.array([scene.photo(view) for view in views])

    def renders():
        made = trained(cpu, source, Settings(steps=700, max_gaussians=3000))
        return np.array([drawn(cpu, read_capture(made.capture), view)[..., :3] for view in views])

    fitted = renders()
    monkeypatch.setattr("lightstudio.train.schedule.EXPOSURE_RATE", 0)
    assert psnr(255 * fitted, 255 * wanted) > psnr(255 * renders(), 255 * wanted) + 1.5
    assert fitted.mean() == pytest.approx(wanted.mean(), rel=0.02)


def test_the_result_is_in_the_datasets_coordinates_however_far_out(cpu):
    offset = np.array([4_500_000.0, -300, 620_000])
    made = trained(cpu, scene.colmap_project(offset=offset))
    places = read_capture(made.capture).position - offset[:, None]
    on_ball = places[:, (places[1] < 0.4) & (np.linalg.norm(places, axis=0) < 1)]
    assert np.median(np.abs(np.linalg.norm(on_ball, axis=0) - scene.BALL)) < 0.04
    cameras, views = json.loads(made.cameras.read_text()), scene.views_round()
    assert [camera["img_name"] for camera in cameras] == [view.name for view in views]
    for camera, view in zip(cameras, views, strict=True):
        assert camera["position"] - offset == pytest.approx(view.position, abs=1e-6)
        assert np.transpose(camera["rotation"]) == pytest.approx(np.array(view.axes), abs=1e-9)
        assert (camera["width"], camera["height"], camera["fy"]) == (*scene.SIZE, view.lens.fy)
    frame = lightstudio.load(made.capture, size="96x72", device="cpu").frame(0)
    assert frame.std() > 25


@pytest.mark.parametrize(("degrees", "passed"), [(360, 18), (100, 14)])
def test_the_film_stays_near_the_photos(cpu, degrees, passed):
    views = scene.views_round(24, degrees)
    lightstudio.train_capture(
        scene.colmap_project(views=views), "out.ply", steps=400, max_gaussians=2500, device="cpu"
    )
    photos = np.array([view.position for view in views])
    gaps = np.linalg.norm(path_of(cpu, "out.ply")[0][:, None] - photos, axis=2)
    assert gaps.min(axis=1).max() < 0.6
    assert np.ptp(gaps.argmin(axis=1)) >= passed


def test_the_command_reports_and_its_outputs_are_of_use(cli, project):
    status, said = cli("train", project, *SHORT_OPTIONS, "--holdout", 8)
    assert status == 0
    assert "dB on 4 photos that it did not train on: see scene.sheet.png" in said
    sheet = np.asarray(Image.open("scene.sheet.png"))
    assert np.array_equal(sheet[12:84, 12:108], np.asarray(Image.open(project / "images/00.png")))
    assert psnr(sheet[12:84, 12:108], sheet[12:84, 224:320]) > 24
    assert cli("still", "scene.ply", "--cameras", "scene.cameras.json", "-o", "a.png")[0] == 0
    Path("few.json").write_text(json.dumps(json.loads(Path("scene.cameras.json").read_text())[:9]))
    assert cli("prune", "scene.ply", "--cameras", "few.json", "-o", "few.ply")[0] == 0
    assert read_capture(Path("few.ply")).up_hint.axis == pytest.approx((0, -1, 0), abs=1e-3)
    status, said = cli("train", project, "--steps", 1)
    assert (status, "scene.ply is there already" in said) == (2, True)
    assert cli("train", project, "--steps", 1, "-o", "scene.ply")[0] == 0


@pytest.mark.parametrize(
    "name", ["scene.ply", "scene.cameras.json", "scene.sheet.png", "scene.checkpoint"]
)
def test_a_file_of_the_users_is_not_lost(cli, project, name):
    Path(name).write_text("mine")
    status, said = cli("train", project, "--steps", 1)
    assert (status, f"{name} is there already" in said) == (2, True)
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--steps 0", "--steps cannot be 0"),
        ("--holdout 1", "--holdout cannot be 1"),
        ("--max-gaussians 99000000", "from 256 to 20,000,000"),
        ("--max-side 4000", "from 32 to 3,072"),
        ("-o out.sog", "end its name with .ply or .spz"),
    ],
)
def test_bad_options_are_refused_at_once(cli, project, options, message):
    status, said = cli("train", project, *options.split())
    assert (status, message in said, list(Path().iterdir())) == (2, True, [])


def test_a_budget_that_the_card_cannot_hold_is_refused_with_one_that_it_can(project):
    class SmallCard(CpuDevice):
        def free_memory(self):
            return 500_000_000

    with pytest.raises(lightstudio.InputError, match=r"0\.5 GB free.* --max-gaussians 280000,"):
        trained(SmallCard(), project, Settings(max_gaussians=1_000_000))
    assert trained(SmallCard(), project, Settings(steps=1, max_gaussians=280_000)).gaussians


def test_the_time_left_allows_for_the_later_steps_being_slower(capsys, monkeypatch):
    now, costs = [0.0], list(Schedule(400, 10, 1000, 64_000).costs(100, 16_000))
    assert costs[-1] > 8 * costs[0]
    monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(console.log, "isEnabledFor", lambda _: True)
    with console.progress("cpu", 400, "steps", done=100, costs=costs) as advance:
        for cost in costs[:20]:
            now[0] += cost / 500
            advance()
    minutes, seconds = re.findall(r"120/400 steps  (\d+):(\d+) left", capsys.readouterr().err)[0]
    assert 60 * int(minutes) + int(seconds) == pytest.approx(sum(costs[20:]) / 500, abs=1)
