"""Which nvcc builds for which card and driver."""

import subprocess
import sys
from pathlib import Path

import pytest
from building import fetching, for_cmake, toolkits
from building.commands import BuildError
from building.fetching import NVCC_12, NVCC_13, cuda_variables
from building.toolkits import Settings
from support.helpers import ROOT

from lightstudio.native.cards import Cards

ADA = {50, 52, 60, 61, 70, 75, 80, 86, 89, 90}
KNOWN = {"11.8": ADA | {35}, "12.0": ADA, "12.9": NVCC_12.known, "13.0": NVCC_13.known}
DRIVERS = {470: (11, 4), 525: (12, 0), 550: (12, 4), 570: (12, 8), 580: (13, 0)}
TURING_ON = "75,80,86,89,90,100"


def nvcc(version):
    """A program that answers as that nvcc does."""
    codes = " ".join(f"sm_{known}" for known in KNOWN[version])
    (program := Path(version, "nvcc").absolute()).parent.mkdir()
    program.write_text(
        f'#!/bin/sh\n[ $1 = --version ] && echo "tools, release {version}, V1" || echo {codes}\n'
    )
    program.chmod(0o755)
    return str(program)


@pytest.fixture
def machine(monkeypatch):
    """Gives its cards. Nothing is really fetched."""

    def machine(cards=(), driver=580, local=None):
        monkeypatch.setenv("PATH", str(Path(nvcc(local)).parent) if local else "")
        found = Cards(tuple(cards), DRIVERS[driver]) if cards else Cards()
        monkeypatch.setattr(for_cmake, "every_card", lambda: found)
        return found

    monkeypatch.delenv("CUDA_HOME", raising=False)
    monkeypatch.setattr(toolkits, "USUAL_FOLDER", Path.cwd())
    monkeypatch.setattr(fetching, "fetch_nvcc_12", lambda: Path("conda/nvcc"))
    monkeypatch.setattr(fetching, "fetch_nvcc_13", lambda python: Path("pypi/nvcc"))
    return machine


def chosen(cards, **settings):
    variables = cuda_variables(Settings(**settings), cards, Path("python"))
    return Path(variables["LIGHTSTUDIO_NVCC"]).parent.name, variables["LIGHTSTUDIO_CUDA_ARCH"]


@pytest.mark.parametrize(
    ("cards", "driver", "local", "toolkit", "targets", "extra"),
    [
        ([90], 580, "13.0", "13.0", "90", "cuda"),
        ([90], 580, "12.0", "12.0", "90", "cuda"),
        ([90], 580, None, "pypi", "90", "cuda"),
        ([86], 580, "11.8", "pypi", "86", "cuda"),
        ([86], 550, "13.0", "conda", "86", "cuda12"),
        ([86], 525, "12.9", "12.9", "86", "cuda12"),
        ([75], 570, None, "conda", "75", "cuda12"),
        ([70], 580, None, "conda", "70", "cuda12"),
        ([61], 580, "13.0", "conda", "61", "cuda12"),
        ([52], 550, "12.0", "12.0", "52", "cuda12"),
        ([61, 120], 580, "13.0", "conda", "61,120", "cuda12"),
        ([35, 86], 580, "13.0", "13.0", "86", "cuda12"),
        ([87], 550, "12.0", "12.0", "86", "cuda12"),
        ([110], 580, None, "pypi", "110", "cuda"),
        ([110], 580, "12.9", "12.9", "103-virtual", "cuda"),
        ([120], 570, "12.0", "12.0", "90-virtual", "cuda12"),
        ([130], 580, "13.0", "13.0", "121-virtual", "cuda"),
    ],
)
def test_the_toolkit_suits_the_card(machine, cards, driver, local, toolkit, targets, extra):
    found = machine(cards, driver, local)
    assert (*chosen(found), found.effects_extra()) == (toolkit, targets, extra)


@pytest.mark.parametrize(
    ("local", "arch", "toolkit", "targets"),
    [
        ("13.0", "all", "13.0", f"{TURING_ON},110,120"),
        ("13.0", "", "13.0", f"{TURING_ON},110,120"),
        ("12.9", "all", "12.9", f"50,52,60,61,70,{TURING_ON},120"),
        ("13.0", "120,75", "13.0", "75,120"),
        ("13.0", "52-virtual", "conda", "52-virtual"),
        ("12.0", "110", "pypi", "110"),
    ],
)
def test_named_architectures_choose_the_toolkit(machine, local, arch, toolkit, targets):
    assert chosen(machine(local=local), cuda="ON", arch=arch) == (toolkit, targets)


def test_a_second_toolkit_of_the_machines_is_used_before_one_is_fetched(machine):
    Path("cuda-12").mkdir()
    Path(nvcc("12.9")).parent.rename("cuda-12/bin")
    assert chosen(machine([61], 580, "13.0")) == ("bin", "61")


@pytest.mark.parametrize(
    ("cards", "driver", "settings", "words"),
    [
        ([35], 470, {}, "the GPU is too old"),
        ([61], 470, {}, "install version 525"),
        ([130], 570, {}, "install a newer driver"),
        ([61], 580, {"nvcc": "13.0/nvcc"}, "set LIGHTSTUDIO_NVCC to an nvcc 12$"),
        ([], 580, {"nvcc": "missing"}, "missing does not suit"),
        ([], 580, {"arch": "35"}, "that knows 35"),
        ([], 580, {"arch": "sm_86"}, "such as 86"),
    ],
)
def test_where_nothing_suits_it_says_what_would(machine, cards, driver, settings, words):
    with pytest.raises(BuildError, match=words):
        chosen(machine(cards, driver, "13.0"), **settings)


def test_a_build_for_another_machine_ignores_this_ones_card(machine):
    assert chosen(machine([61], 550, "13.0"), nvcc="13.0/nvcc", arch="90") == ("13.0", "90")


@pytest.mark.parametrize(
    ("cards", "settings", "codes"),
    [
        ([], {}, []),
        ([86], {"LIGHTSTUDIO_CUDA": "off"}, []),
        ([86], {}, ["sm_86", "compute_86"]),
        ([], {"LIGHTSTUDIO_CUDA_ARCH": "52,90"}, ["sm_52", "sm_90", "compute_90"]),
        ([90], {"LIGHTSTUDIO_CUDA_ARCH": "52-virtual"}, ["compute_52"]),
    ],
)
def test_pip_builds_cuda_where_there_is_a_card_or_a_setting(machine, cards, settings, codes):
    machine(cards, 580, "12.9")
    flags = for_cmake.nvcc_and_flags(Settings.read(settings))[1:]
    assert flags == [f"-gencode=arch=compute_{code.split('_')[1]},code={code}" for code in codes]


def test_pip_does_without_an_nvcc_that_does_not_suit_unless_cuda_is_on(machine, capsys):
    machine([61], 580, "13.0")
    assert for_cmake.nvcc_and_flags(Settings()) == []
    assert "there is no nvcc 12:" in capsys.readouterr().err
    with pytest.raises(BuildError, match="LIGHTSTUDIO_CUDA is on"):
        for_cmake.nvcc_and_flags(Settings("ON"))


def test_cmake_is_answered_with_no_package_installed():
    settings = f"LIGHTSTUDIO_NVCC={(program := nvcc('12.9'))}", "LIGHTSTUDIO_CUDA_ARCH=61-virtual"
    command = [sys.executable, "-B", "-E", "-S", "-m", "scripts.building.for_cmake", *settings]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    assert printed == f"{program};-gencode=arch=compute_61,code=compute_61"
