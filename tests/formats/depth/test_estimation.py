"""The depth command, on small ONNX graphs with Depth Anything's input and output."""

import errno
import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from support.depth_models import extra_or_skip, write_model
from support.helpers import DISPARITY, PHOTO, noise_picture, pixels_of, save_picture

from lightstudio.core.extras import install_command
from lightstudio.formats.depth.estimation import DEFAULT_MODEL
from lightstudio.formats.depth.estimation.locating import import_extra
from lightstudio.formats.depth.estimation.network import Network
from lightstudio.formats.depth.estimation.preprocessing import Preprocessing
from lightstudio.formats.depth.estimation.upsampling import upsample
from lightstudio.formats.depth.maps import read_depth
from lightstudio.formats.pictures.picture import read_picture

COMMIT = "0" * 40


def write_repository(folder):
    write_model(f"{folder}/onnx/model.onnx", save_as_external_data=True, location="model.onnx_data")
    config = {"size": {"height": 64, "width": 64}, "ensure_multiple_of": 32, "resample": 3}
    config |= {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    Path(folder, "preprocessor_config.json").write_text(json.dumps(config))


def ramp(name="photo.png"):
    """Red rises to the right, while green and blue fall."""
    red = np.tile(np.linspace(0, 255, 60), (40, 1))
    return save_picture(name, np.dstack([red, 255 - red, 255 - red]).astype(np.uint8))


def bilinear(coarse, size):
    return np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BILINEAR))


@pytest.fixture
def depth(cli):
    """Runs the command on a ramp, with a model on the disk."""
    return lambda *more, **model: cli("depth", ramp(), "--model", write_model(**model), *more)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The real client with a cache of its own, whose downloads are made up on the spot."""
    extra_or_skip("onnxruntime")
    client = extra_or_skip("huggingface_hub")
    state = SimpleNamespace(downloads=[], failure=None)

    def snapshot(name):
        return tmp_path / "cache" / f"models--{name.replace('/', '--')}" / "snapshots" / COMMIT

    def companions(name, allow_patterns):
        state.downloads.append(name)
        (refs := snapshot(name).parents[1] / "refs").mkdir(parents=True, exist_ok=True)
        (refs / "main").write_text(COMMIT)
        return str(snapshot(name))

    def graph(name, file, revision):
        if state.failure:
            raise state.failure
        write_repository(snapshot(name))
        return str(snapshot(name).with_name(revision) / file)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(client, "snapshot_download", companions)
    monkeypatch.setattr(client, "hf_hub_download", graph)
    return state


@pytest.mark.parametrize(
    "model",
    [{}, {"kind": np.float16}, {"shape": [1, 3, 28, 70]}, {"squeeze": False}],
    ids=["dynamic", "float16", "fixed", "channel axis"],
)
def test_the_map_is_16_bit_grey_with_larger_nearer(depth, model):
    assert depth(**model) == (0, "wrote photo.depth.png\n")
    levels = pixels_of("photo.depth.png")
    assert (levels.dtype, levels.shape) == (np.uint16, (40, 60))
    assert np.abs(levels - np.linspace(1, 65535, 60)).max() < 1000
    assert read_picture(Path("photo.png"), Path("photo.depth.png")).depth is not None


def test_a_map_is_marked_as_ours_and_never_doubted(cli):
    sky = np.tile(np.linspace(255, 0, 40)[:, None, None], (60, 3)).astype(np.uint8)
    assert cli("depth", save_picture("a.png", sky), "--model", write_model(), "-o", "m.png")[0] == 0
    with Image.open("m.png") as image:
        assert image.info["Software"] == "lightstudio"
    found = read_picture(Path("a.png"), Path("m.png")).depth
    assert found[0, 0] > 60_000 > 5000 > found[-1, 0]


def test_a_metric_model_gives_a_map_of_nearness_too(cli):
    Path("config.json").write_text('{"depth_estimation_type": "metric"}')
    assert cli("depth", ramp(), "--model", write_model(last="Exp"))[0] == 0
    levels = pixels_of("photo.depth.png")
    assert levels[0, 0] > 60_000 > 5000 > levels[0, -1]


def test_the_levels_run_from_1_to_65535(cli):
    save_picture("halves.png", np.repeat(np.uint8([[0, 255]]), 20, axis=1))
    cli("depth", "halves.png", "--model", write_model(shape=[1, 3, 1, 40]))
    assert np.unique(pixels_of("halves.depth.png")).tolist() == [1, 65535]


@pytest.mark.parametrize(
    ("picture", "wanted"),
    [
        ((640, 480), (686, 518)),
        ((1080, 1920), (518, 924)),
        ((1, 1), (518, 518)),
        ((20000, 2000), (1554, 154)),
        ((1, 5000), (14, 1554)),
    ],
)
def test_the_input_keeps_its_proportions_in_whole_patches(picture, wanted):
    assert Preprocessing().input_size(*picture) == wanted


def test_the_input_is_rgb_by_imagenet_mean_and_deviation():
    tensor = Preprocessing().tensor(Image.new("RGB", (5, 5), (255, 0, 51)), (28, 14))
    assert tensor.shape == (1, 3, 14, 28)
    assert tensor[0, :, 7, 7] == pytest.approx([2.2489, -2.0357, -0.9156], abs=1e-4)


@pytest.mark.parametrize("model", ["saved", "saved/onnx", "saved/onnx/model.onnx"])
def test_a_repository_brings_its_config_and_external_weights(model):
    write_repository("saved")
    predicted = Network(model).predict(Image.new("RGB", (30, 20), "red"))
    assert predicted == pytest.approx(np.full((64, 96), 2.0))


@pytest.mark.parametrize(
    ("shape", "wanted"), [((1, 1), (1, 1)), ((300, 4096), (150, 2048)), ((9000, 2), (4500, 1))]
)
def test_any_picture_gets_a_map_of_its_shape(cli, shape, wanted):
    assert cli("depth", noise_picture(shape=shape), "--model", write_model())[0] == 0
    assert read_picture(Path("noise.png"), Path("noise.depth.png")).depth.shape == wanted


def test_a_step_snaps_to_the_pictures_edge():
    rows, columns = np.mgrid[:160, :160]
    inside = np.hypot(rows - 77, columns - 83) < 45
    # Red on a green of the same brightness.
    guide = Image.fromarray(np.where(inside[..., None], [200, 0, 0], [0, 102, 0]).astype(np.uint8))
    coarse = inside.reshape(20, 8, 20, 8).mean(axis=(1, 3), dtype=np.float32)
    error = np.abs(upsample(coarse, guide) - inside).mean()
    assert error < np.abs(bilinear(coarse, guide.size) - inside).mean() / 4


def test_texture_does_not_leak_into_flat_or_sloping_depth():
    guide = Image.fromarray(pixels_of(noise_picture(shape=(80, 400))))
    coarse = np.tile(np.float32([*[1] * 20, *np.linspace(0, 0.5, 80)]), (20, 1))
    leak = np.ptp(upsample(coarse, guide), axis=0)
    assert np.delete(leak, np.s_[64:96]).max() < 1e-6


def test_measured_depth_comes_back_closer_than_by_bilinear():
    guide = Image.fromarray(read_picture(PHOTO).rgb)
    truth = np.float32(read_depth(DISPARITY).nearness / 65535)
    coarse = np.asarray(Image.fromarray(truth).resize((185, 125), Image.Resampling.BOX))
    error = np.abs(upsample(coarse, guide) - truth).mean()
    assert error < 0.75 * np.abs(bilinear(coarse, guide.size) - truth).mean()


def test_a_strip_thinner_than_the_models_output_stays_finite():
    coarse = np.tile(np.float32([0] * 20 + [1] * 30)[:, None], 10)
    assert np.isfinite(upsample(coarse, Image.new("RGB", (40, 1)))).all()


def test_upsampling_takes_little_memory_even_with_steps_everywhere():
    coarse = np.random.default_rng(0).random((100, 100), np.float32)
    tracemalloc.start()
    try:
        upsample(coarse, Image.new("RGB", (800, 800)))
        assert tracemalloc.get_traced_memory()[1] < 50 * 800 * 800
    finally:
        tracemalloc.stop()


def test_gaps_join_the_background(depth):
    status, printed = depth(last="Sqrt")  # not a number in the darker half
    levels = pixels_of("photo.depth.png")
    assert (status, "left gaps" in printed) == (0, True)
    assert (levels[:, :25] == 1).all()
    assert (levels[:, 35:] > 10000).all()


def test_constant_depth_gives_a_flat_map(depth):
    status, printed = depth("--quiet", gain=0)
    assert (status, printed.count("\n"), "flat" in printed) == (0, 1, True)
    assert (pixels_of("photo.depth.png") == 32768).all()


@pytest.mark.parametrize(
    ("model", "status", "cause"),
    [
        ({"gain": np.nan, "squeeze": False}, 1, "no finite depth"),
        ({"takes": "input_ids"}, 2, "it turns input_ids"),
        ({"gives": "logits"}, 2, "into logits"),
        ({"shape": [2, 3, 14, 14]}, 2, "[2, 3, 14, 14]"),
        ({"channels": 2, "squeeze": False}, 2, "[1, 2, 518, 784]"),
    ],
)
def test_an_unfit_model_is_named_and_nothing_is_written(depth, model, status, cause):
    code, printed = depth(**model)
    assert (code, printed.startswith("error: model.onnx: "), cause in printed) == (status, 1, 1)
    assert sorted(path.name for path in Path().iterdir()) == ["model.onnx", "photo.png"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("modle.onnx", "modle.onnx: there is no such file"),
        ("modles/small.onnx", "modles/small.onnx: there is no such file"),
        ("empty/small", "empty/small: there is no such file"),
        ("empty", "empty: it holds 0 .onnx files"),
        ("photo.png", "photo.png: cannot be loaded as an ONNX model"),
        ("no_data", "model.onnx_data"),
        ("bad_config", "preprocessor_config.json: image_std: "),
    ],
)
def test_a_wrong_model_path_is_explained_without_the_hub(cli, hub, model, message):
    Path("empty").mkdir()
    write_repository("no_data")
    Path("no_data/onnx/model.onnx_data").unlink()
    write_model("bad_config/small.onnx")
    Path("bad_config/preprocessor_config.json").write_text('{"image_std": [0, 0, 0]}')
    status, printed = cli("depth", ramp(), "--model", model)
    assert (status, message in printed, hub.downloads) == (2, True, [])


def test_maps_go_beside_their_pictures(cli):
    Path("trip").mkdir()
    pictures = ramp(), ramp("trip/day.1.jpg"), "trip/../photo.png"
    status, printed = cli("depth", *pictures, "--model", write_model())
    assert (status, printed) == (0, "wrote photo.depth.png\nwrote trip/day.1.depth.png\n")
    assert Path("trip/day.1.depth.png").exists()


def test_only_force_replaces_a_map(depth):
    Path("map.png").write_text("mine")
    status, printed = depth("-o", "map.png")
    assert (status, "--force" in printed, Path("map.png").read_text()) == (2, True, "mine")
    assert depth("-o", "map.png", "--force", "--quiet") == (0, "")
    assert pixels_of("map.png").shape == (40, 60)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "photo.png"], "would overwrite an input"),
        (["photo.depth.png"], "would overwrite an input"),
        (["photo.jpg"], "the map of both photo.png and photo.jpg"),
        (["photo.jpg", "-o", "map.png"], "-o names one file"),
        (["-o", "map.jpg"], "end its name with .png"),
        (["absent.png"], "absent.png: cannot be read"),
    ],
)
def test_names_are_checked_before_the_model_is_sought(cli, arguments, message):
    ramp("photo.jpg"), ramp("photo.depth.png")
    status, printed = cli("depth", ramp(), *arguments, "--force", "--model", "absent.onnx")
    assert (status, message in printed) == (2, True)


def test_the_default_model_is_downloaded_once(cli, hub):
    status, printed = cli("depth", ramp())
    assert (status, f"downloading {DEFAULT_MODEL}" in printed, "licence" in printed) == (0, 1, 0)
    assert cli("depth", "photo.png", "--force") == (0, "wrote photo.depth.png\n")
    assert hub.downloads == [DEFAULT_MODEL]


def test_another_model_comes_with_a_licence_warning(cli, hub):
    status, printed = cli("depth", ramp(), "--model", "someone/large", "--quiet")
    assert (status, "non-commercial" in printed, hub.downloads) == (0, True, ["someone/large"])


def answer(status, wrapped=False):
    error = OSError("an answer")
    error.response = SimpleNamespace(status_code=status)
    wrapper = FileNotFoundError("check your connection")
    wrapper.__cause__ = error
    return wrapper if wrapped else error


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (answer(404), 2, "(HTTP 404): check the name"),
        (answer(403, wrapped=True), 2, "(HTTP 403): check the name"),
        (answer(503, wrapped=True), 1, "(HTTP 503): check the network"),
        (ConnectionError("no route"), 1, "(no route): check the network"),
        (OSError(errno.ENOSPC, "No space left"), 1, "No space left: set HF_HOME"),
    ],
)
def test_a_failed_download_is_explained_and_tried_again(cli, hub, failure, status, message):
    hub.failure = failure
    code, printed = cli("depth", ramp())
    assert (code, f"error: {DEFAULT_MODEL}: " in printed, message in printed) == (status, 1, 1)
    hub.failure = None
    assert cli("depth", "photo.png")[0] == 0


@pytest.mark.parametrize("package", ["onnxruntime", "huggingface_hub"])
def test_a_missing_extra_says_what_to_install(cli, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    status, printed = cli("depth", ramp())
    assert (status, install_command("depth") in printed) == (1, True)


def test_telemetry_is_off_before_a_package_loads(monkeypatch, tmp_path):
    Path("witness.py").write_text("import os\nseen = os.environ.get('ORT_DISABLE_TELEMETRY')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(os, "environ", {})
    assert import_extra("witness").seen == "1"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "lightstudio", "depth", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert imported & {"click", "numpy", "onnxruntime", "huggingface_hub"} == {"click"}
