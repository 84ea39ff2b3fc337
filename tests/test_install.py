"""Each way of installing renders the same frame, far from the checkout and with no compiler.

The builds use this environment's tools and dependencies, so they need no network.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support.helpers import ROOT, small_score

import lightstudio
from lightstudio.encode.sinks import frame_hash

pytestmark = pytest.mark.install
SOURCES = ["pyproject.toml", "CMakeLists.txt", "README.md", "LICENSE", ".gitignore"]
OPTIONAL = "cuda dask distributed huggingface_hub lupa onnxruntime pillow_heif pycolmap scipy"

# Optimising the library takes most of a build, and must change no byte.
HASTY = """#!/bin/sh
case "$*" in *kernels/cpu/*.cpp) exec "$@" -Og ;; *) exec "$@" ;; esac
"""


def call(*command, **environment):
    tools = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}"
    # Inside a git hook, GIT_ variables would point git at the real repository.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    full = {**inherited, "PATH": tools, "LIGHTSTUDIO_CUDA": "OFF", **environment}
    done = subprocess.run(command, env=full, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel():
    """Built from the sdist, which tests that too."""
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", "copy")
    return next(Path("dist").glob("*.whl"))


def git_url():
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]:
        call("git", "-C", "copy", *identity, *command)
    return f"git+{Path('copy').absolute().as_uri()}"


def without_extras():
    """A folder that hides this environment's optional packages."""
    (folder := Path("hidden").absolute()).mkdir()
    for name in OPTIONAL.split():
        (folder / f"{name}.py").write_text("raise ImportError('not installed')")
    return str(folder)


@pytest.mark.parametrize("way", [wheel, git_url])
def test_an_installed_package_renders_with_no_compiler(way, monkeypatch):
    (launcher := Path("hasty").absolute()).write_text(HASTY)
    launcher.chmod(0o755)
    monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", str(launcher))
    monkeypatch.setenv("LIGHTSTUDIO_VECTORS", "AVX2")
    monkeypatch.delenv("LIGHTSTUDIO_STRICT", raising=False)  # it requires an optimised library
    for folder in "lightstudio", "kernels", "cmake", "scripts/building":
        shutil.copytree(
            ROOT / folder, Path("copy", folder), ignore=shutil.ignore_patterns("__pyc*", "abi.py")
        )
    for name in SOURCES:
        shutil.copy(ROOT / name, "copy")
    options = (
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--no-cache-dir",
        "--target",
        "site",
    )
    call(sys.executable, "-m", "pip", "install", *options, way())
    sources = (file for file in Path("copy/lightstudio").rglob("*") if file.is_file())
    assert [file for file in sources if not Path("site", *file.parts[1:]).exists()] == []
    shutil.rmtree("copy")

    # -S turns off the hook through which the checkout's own install would be found first.
    search = os.pathsep.join([str(Path("site").absolute()), *sys.path])
    where = "from lightstudio.native.library import *; print(find_built('ranking.bin'))"
    assert Path(call(sys.executable, "-S", "-c", where, PYTHONPATH=search).strip()).is_relative_to(
        Path.cwd()
    )
    score = small_score(shot='[[effect]]\nuse = "trail"\n[[effect]]\nuse = "grain"')
    render = "render", score, "-o", "film.mp4", "--hashes", "sums"
    monkeypatch.delenv("CXX", raising=False)
    bare = {"PYTHONPATH": os.pathsep.join([without_extras(), search]), "PATH": "site/bin"}
    call(sys.executable, "-S", "site/bin/lightstudio", *render, **bare)
    expected = frame_hash(lightstudio.load("film.toml").frame(9))
    assert Path("sums").read_text().split()[-1] == expected
    assert Path("film.mp4").stat().st_size > 1000
    # As on a CPU that it was not built for.
    call(sys.executable, "-S", "site/bin/lightstudio", *render, LIGHTSTUDIO_PORTABLE="1", **bare)
    assert Path("sums").read_text().split()[-1] == expected
