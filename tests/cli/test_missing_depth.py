"""The maps that render and init estimate by themselves, with a small graph in a mock cache."""

import errno
import io
import os
import shutil
import socket
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
import tomli
from PIL import Image, PngImagePlugin
from support.artwork import save_raster, save_svg
from support.depth_models import extra_or_skip, write_model
from support.helpers import BARE, COMMAND, SAMPLES, noise_picture, small_score, write_score

from lightstudio.formats.depth.estimation import DEFAULT_MODEL, GRAPH
from lightstudio.formats.depth.estimation.cache import cache_folder, may_be_cached
from lightstudio.formats.depth.estimation.network import Network
from lightstudio.formats.depth.maps import PICTURE_SUFFIX, depth_beside
from lightstudio.formats.depth.portraits import GDEPTH
from lightstudio.loading import load_timeline

pytestmark = pytest.mark.usefixtures("kept_traces")

SMALL = "--size", "96x54", "--draft", "--device", "cpu"
ONE_FRAME = *SMALL, "--frames", "70", "--hashes", "hashes.txt"
MAP = Path("noise.depth.png")


@pytest.fixture
def model(tmp_path_factory, monkeypatch):
    """The default model's graph, in a cache of the test's own. Any connection fails the test."""
    extra_or_skip("huggingface_hub")
    cache = tmp_path_factory.mktemp("home") / "hub"
    repository = cache / f"models--{DEFAULT_MODEL.replace('/', '--')}"
    graph = write_model(repository / "snapshots" / ("0" * 40) / GRAPH)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("0" * 40)
    monkeypatch.setenv("HF_HOME", str(cache.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    for owner, name in (socket, "getaddrinfo"), (socket.socket, "connect"):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("it used the network"))
    return graph


@pytest.fixture
def render(cli):
    """Gives a frame's hash, and what was printed."""

    def call(source, *more):
        status, printed = cli("render", source, *ONE_FRAME, *more)
        assert status == 0, printed
        return Path("hashes.txt").read_text(), printed

    return call


def maps():
    return sorted(str(path) for path in Path().rglob("*.depth.png"))


def depths_in_score(name="film.toml"):
    return [shot.get("depth") for shot in tomli.loads(Path(name).read_text())["shot"]]


def score_without_depth():
    return write_score('[[shot]]\nsource = "noise.png"\n')


def test_render_saves_the_map_that_depth_would_and_repeats_without_the_model(cli, render, model):
    first, printed = render(noise_picture())
    assert printed.count(f"wrote {MAP}") == 1
    assert "gentle relief" not in printed
    assert cli("depth", "noise.png", "-o", "asked.png")[0] == 0
    assert MAP.read_bytes() == Path("asked.png").read_bytes()
    assert render(score_without_depth())[0] != first
    model.unlink()
    assert render("noise.png")[0] == first


def test_a_render_by_segments_uses_the_new_map(render, model, store):
    assert render(noise_picture(), "--resume")[0] == render("noise.png")[0]
    assert maps() == [str(MAP)]


def test_init_names_the_maps_that_it_saves(cli, model):
    Path("in").mkdir()
    pictures = noise_picture("in/a.jpg"), noise_picture("b.png"), Path("in/a.jpg")
    status, printed = cli("init", *pictures, "-o", "out/film.toml")
    assert (status, printed.count("the estimated depth"), "no depth map" in printed) == (0, 2, 0)
    expected = ["../in/a.depth.png", "../b.depth.png", "../in/a.depth.png"]
    assert depths_in_score("out/film.toml") == expected


def portrait():
    """In Google's format."""
    depth = io.BytesIO()
    Image.linear_gradient("L").resize((64, 48)).save(depth, "PNG")
    xmp = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:d="{GDEPTH}/" d:Data="{b64encode(depth.getvalue()).decode()}"/>'
        "</rdf:RDF></x:xmpmeta>"
    )
    data, body = noise_picture("a.jpg").read_bytes(), f"http://ns.adobe.com/xap/1.0/\0{xmp}"
    segment = b"\xff\xe1" + (len(body) + 2).to_bytes(2) + body.encode()
    Path("a.jpg").write_bytes(data[:2] + segment + data[2:])
    return "a.jpg"


def render_with_depth_pass():
    """It is not clear which way this depth runs."""
    random = np.random.default_rng(0)
    depth = 1 + np.linspace(0, 1.5, 64)[:, None] + random.random((64, 48))
    passes = {"RGB": random.random((64, 48, 3)), "Z": depth}
    OpenEXR.File({}, {name: one.astype("f4") for name, one in passes.items()}).write("a.exr")
    return "a.exr"


@pytest.mark.parametrize(
    "make",
    [
        save_svg,
        save_raster,
        portrait,
        lambda: shutil.copy(SAMPLES / "blossom.spz", "."),
        lambda: noise_picture("old.depth.png"),
    ],
    ids=["svg", "logo", "depth inside", "capture", "a map"],
)
def test_only_a_picture_without_depth_gets_a_map(cli, render, model, make):
    source = make()
    before = maps()
    render(source)
    assert (cli("init", source)[0], maps()) == (0, before)


def test_depth_that_is_unclear_still_counts(cli, model):
    assert (cli("init", render_with_depth_pass())[0], maps()) == (0, [])


def test_nothing_else_saves_a_map(cli, render, model):
    score = small_score()
    for command in [
        ("check", "noise.png"),
        ("info", "noise.png"),
        ("still", "noise.png", *SMALL, "-o", "still.png"),
        ("sheet", "noise.png", *SMALL, "--count", 1, "-o", "sheet.png"),
        ("trace", "noise.png", "--points", 2000),
        ("verify", score, "--update"),
        ("render", score),
        ("render", "noise.ply", *ONE_FRAME),
        ("init", "noise.png", "--invert-depth", "--force"),
    ]:
        assert (cli(*command)[0], maps()) == (0, []), command
    assert load_timeline(Path("noise.png")).files == {Path("noise.png")}


@pytest.mark.parametrize(
    "command",
    [
        ("render", "noise.png"),  # noise.mp4 is in the way
        ("render", "noise.png", "-o", "a.mp4", "--frames", "9999"),
        ("render", "noise.png", "-o", "a.mp4", "--device", "abacus"),
        ("render", "noise.png", "-o", "a.mp4", "--up", "y"),
        ("render", "noise.png", "-o", MAP, "--frames", "0"),
        ("render", "noise.png", "-o", "a.xyz"),
        ("init", "noise.png"),  # and so is film.toml
        ("init", "noise.png", "absent.png", "--force"),
        ("init", "noise.png", "--music", "noise.mp4", "--force"),
    ],
)
def test_a_refused_command_estimates_nothing(cli, model, command):
    small_score(), Path("noise.mp4").write_text("mine")
    assert (cli(*command)[0], maps()) == (2, [])


def test_a_name_too_long_for_a_map_still_renders(render, model):
    assert "File name too long" in render(noise_picture("a" * 250 + ".png"))[1]


def test_a_map_is_never_replaced(render, model):
    Image.linear_gradient("L").resize((64, 48)).save(MAP)
    mine = MAP.read_bytes()
    render(noise_picture(), "--force")
    assert MAP.read_bytes() == mine


def test_a_map_that_appears_during_the_estimate_is_kept_and_used(render, model, monkeypatch):
    Image.linear_gradient("L").resize((64, 48)).save("theirs.png")
    predict = Network.predict

    def overtaken(network, picture):
        shutil.copy("theirs.png", MAP)
        return predict(network, picture)

    monkeypatch.setattr(Network, "predict", overtaken)
    first, printed = render(noise_picture())
    assert MAP.read_bytes() == Path("theirs.png").read_bytes()
    assert (render("noise.png")[0], "no depth map" in printed) == (first, False)


def test_namesakes_do_not_share_a_map(cli, render, model):
    render(noise_picture("a.jpg"))
    saved = Path("a.depth.png").read_bytes()
    hashes, printed = render(noise_picture("a.png", seed=1))
    assert "a.depth.png is the map of a.jpg" in printed
    assert hashes == render(write_score(f'[[shot]]\n{BARE}source = "a.png"\n'))[0]
    assert Path("a.depth.png").read_bytes() == saved
    # With the first gone, the second is taken for a conversion of it.
    Path("a.jpg").unlink()
    assert depth_beside(Path("a.png")) == Path("a.depth.png")


def test_init_gives_a_shared_name_to_the_first_picture(cli, model):
    assert cli("init", noise_picture("a.png"), noise_picture("a.jpg", seed=1))[0] == 0
    assert depths_in_score() == ["a.depth.png", None]


@pytest.mark.parametrize("suffix", ["/../other.png", ".\0", "." + "x" * 300])
def test_a_map_with_a_damaged_suffix_is_still_used(suffix):
    text = PngImagePlugin.PngInfo()
    text.add_text(PICTURE_SUFFIX, suffix)
    Image.linear_gradient("L").save(MAP, pnginfo=text)
    assert depth_beside(noise_picture()) == MAP


@pytest.mark.parametrize("fault", ["damaged", "no finite depth", "read-only", "dead link"])
def test_a_failure_is_one_note_and_the_guessed_relief(cli, render, model, monkeypatch, fault):
    Path("in").mkdir()
    pictures = noise_picture("in/a.png"), noise_picture("in/b.png")
    if fault == "damaged":
        model.write_text("junk")
    elif fault == "no finite depth":
        write_model(model, gain=np.nan)
    elif fault == "dead link":
        for name in "ab":
            Path(f"in/{name}.depth.png").symlink_to("absent.png")
    else:
        mkdir = os.mkdir

        def refusing(path, *more, **named):  # a folder's mode would not stop root
            if Path(path).parent.name == "in":
                raise OSError(errno.EROFS, "Read-only file system")
            mkdir(path, *more, **named)

        monkeypatch.setattr(os, "mkdir", refusing)
    before = set(Path("in").iterdir())
    hashes, printed = render(pictures[0])
    assert (printed.count("note:"), "no depth map was made for in/a.png: " in printed) == (1, True)
    assert hashes == render(write_score(f'[[shot]]\n{BARE}source = "in/a.png"\n'))[0]
    status, printed = cli("init", *pictures, "--force")
    assert (status, printed.count("note:"), "and 1 other picture: " in printed) == (0, 1, True)
    assert (depths_in_score(), set(Path("in").iterdir())) == ([None, None], before)


@pytest.mark.parametrize("absent", ["onnxruntime", "huggingface_hub", "graph", "revision"])
def test_with_a_part_absent_nothing_is_said_or_fetched(cli, model, monkeypatch, absent):
    if absent == "graph":
        model.unlink()
    elif absent == "revision":
        (model.parents[3] / "refs" / "main").write_text("1" * 40)
    else:
        monkeypatch.setitem(sys.modules, absent, None)
    status, printed = cli("init", noise_picture())
    assert (status, "note:" in printed, maps()) == (0, False, [])


def test_without_the_model_the_extra_is_not_imported():
    assert not may_be_cached()
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "init", noise_picture()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert imported & {"numpy", "onnxruntime", "huggingface_hub"} == {"numpy"}


@pytest.mark.parametrize("count", range(5))
def test_the_cache_is_where_the_client_keeps_it(monkeypatch, count):
    extra_or_skip("huggingface_hub")
    for index, name in enumerate(
        ["XDG_CACHE_HOME", "HF_HOME", "HUGGINGFACE_HUB_CACHE", "HF_HUB_CACHE"]
    ):
        monkeypatch.delenv(name, raising=False)
        if index < count:
            monkeypatch.setenv(name, f"~/$HOME/{name}")
    program = "from huggingface_hub.constants import HF_HUB_CACHE; print(HF_HUB_CACHE)"
    theirs = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert cache_folder() == Path(theirs.strip())
