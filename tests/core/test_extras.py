"""The command that an error gives for a missing extra."""

import re
import shlex
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from support.helpers import ROOT

from lightstudio.core import extras
from lightstudio.core.extras import EXTRAS, install_command


def test_the_extras_are_those_of_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    del project["optional-dependencies"]["dev"]
    assert project["optional-dependencies"] == EXTRAS


def test_every_error_takes_its_command_from_one_place():
    sources = {file: file.read_text() for file in (ROOT / "lightstudio").rglob("*.py")}
    assert [file for file, text in sources.items() if "pip install" in text] == []
    named = set(re.findall(r"add_extra\(['\"](\w+)", "".join(sources.values())))
    assert named == EXTRAS.keys() - {"cuda", "cuda12"}  # the card chooses between those


def test_the_command_works_in_an_environment_that_is_not_active_and_has_no_pip():
    venv.create(folder := Path("my env").absolute())
    with zipfile.ZipFile("lupa-99-py3-none-any.whl", "w") as wheel:
        wheel.writestr("lupa.py", "print('a stand-in')")
        wheel.writestr("lupa-99.dist-info/RECORD", "")
        wheel.writestr("lupa-99.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(
            "lupa-99.dist-info/METADATA", "Metadata-Version: 2.1\nName: lupa\nVersion: 99"
        )

    def python(program):
        command = [folder / "bin" / "python", "-B", "-c", program]
        return subprocess.check_output(command, env={"PYTHONPATH": str(ROOT)}, text=True)

    command = python("from lightstudio.core.extras import *; print(install_command('effects'))")
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ".", "PATH": ""}
    subprocess.run(command, shell=True, check=True, env=offline, capture_output=True)
    assert python("import lupa") == "a stand-in\n"


@pytest.fixture
def installed(monkeypatch):
    """Makes the named packages the only ones."""

    def install(*names, by="pip"):
        for name in names:
            (folder := Path(f"{name.replace('-', '_')}-1.dist-info")).mkdir()
            (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1")
            (folder / "INSTALLER").write_text(f"{by}\n")
        monkeypatch.setattr(extras, "find_spec", lambda name: by == "pip")
        with monkeypatch.context() as patch:
            patch.setattr(sys, "path", [str(Path.cwd())])
            return [shlex.split(step) for step in install_command("cuda12").split(" && ")]

    return install


def test_an_environment_of_uvs_is_given_uv(installed):
    steps = installed("lightstudio", by="uv")
    assert steps == [["uv", "pip", "install", "--python", sys.executable, *EXTRAS["cuda12"]]]


def test_the_nvrtc_that_would_be_loaded_first_is_removed(installed):
    pip = [sys.executable, "-m", "pip"]
    assert installed("nvidia-cuda-nvrtc") == [
        [*pip, "uninstall", "--yes", "nvidia-cuda-nvrtc"],
        [*pip, "install", *EXTRAS["cuda12"]],
    ]
