"""What scripts/setup does to .venv, with stand-ins for pip and the compilers."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from building import fetching, setup, toolkits
from building.commands import BuildError
from support.helpers import ROOT

from lightstudio.native.cards import Cards

PASCAL, HOPPER = Cards((61,), (13, 0)), Cards((90,), (13, 0))


@pytest.fixture
def checkout(monkeypatch):
    def run(python, *arguments, **variables):
        if setup.BUILD_EDITABLE in arguments:
            done.builds.append(variables)
            done.while_building()
            wheels, kept = arguments[-2:]
            Path(wheels, "lightstudio.whl").touch()
            (kept / "abi.py").touch()

    def update(*extras, fingerprint="first"):
        setup.Environment(Path.cwd()).update(fingerprint, list(extras))

    done = SimpleNamespace(builds=[], packages=[], while_building=lambda: None, update=update)
    shutil.copy(ROOT / "pyproject.toml", ".")
    for folder in ".venv", "lightstudio/native":
        Path(folder).mkdir(parents=True)
    Path("cpuinfo").write_text("flags\t\t: fpu sse2 avx avx2 avx512f\n")
    monkeypatch.setattr(setup, "CPU_INFO", Path("cpuinfo"))
    for name in "CUDA", "CUDA_ARCH", "NVCC", "VECTORS":
        monkeypatch.delenv(f"LIGHTSTUDIO_{name}", raising=False)
    monkeypatch.setattr(setup, "run", run)
    monkeypatch.setattr(setup, "pip_install", lambda _, *names: done.packages.extend(names))
    monkeypatch.setattr(setup, "every_card", Cards)
    return done


def test_an_extra_adds_its_packages_and_compiles_nothing(checkout):
    checkout.update()
    assert "numpy>=2.0" in checkout.packages
    assert not {"pytest", "lupa", "lupa>=2.4"} & set(checkout.packages)
    checkout.update("effects")
    assert "lupa>=2.4" in checkout.packages
    assert checkout.builds == [{"LIGHTSTUDIO_CUDA": "OFF", "LIGHTSTUDIO_VECTORS": "AVX2"}]


def test_only_this_cpus_vectors_are_compiled_until_the_tests_need_them_all(checkout, monkeypatch):
    checkout.update()
    checkout.update("dev")
    assert "pytest" in checkout.packages
    checkout.update()
    checkout.update(fingerprint="second")
    checkout.update("dev", fingerprint="second")
    monkeypatch.setenv("LIGHTSTUDIO_VECTORS", "AVX512")
    checkout.update(fingerprint="third")
    built = [variables["LIGHTSTUDIO_VECTORS"] for variables in checkout.builds]
    assert built == ["AVX2", "all", "all", "AVX512"]


@pytest.mark.parametrize(
    ("flags", "vectors"),
    [("avx2 avx512bw avx512dq avx512vl", "AVX512"), ("avx2 avx512f", "AVX2"), ("asimd", "all")],
)
def test_a_cpus_vectors_are_read_from_its_flags(flags, vectors):
    Path("cpuinfo").write_text(f"flags\t: fp {flags}\n")
    assert setup.vectors_of(Path("cpuinfo")) == vectors
    assert setup.vectors_of(Path("missing")) == "all"


def test_a_changed_kernel_keeps_the_build_folder_and_another_compiler_does_not(
    checkout, monkeypatch
):
    checkout.update("dev")
    (compiled := Path(".venv/cmake/library.o")).touch()
    checkout.packages.clear()
    checkout.update("dev", fingerprint="second")
    assert (len(checkout.builds), compiled.exists()) == (2, True)
    assert "pytest" not in checkout.packages
    monkeypatch.setenv("CXX", "another")
    checkout.update(fingerprint="third")
    assert not compiled.exists()


def test_a_failed_build_is_tried_again_even_if_the_change_is_undone(checkout):
    def fail():
        raise BuildError("a mistake in a kernel")

    checkout.update()
    checkout.while_building = fail
    for fingerprint in "second", "first":
        with pytest.raises(BuildError, match="a mistake"):
            checkout.update(fingerprint=fingerprint)


def test_two_started_together_build_once(checkout, monkeypatch):
    met = threading.Event()
    monkeypatch.setattr(setup, "say", lambda text: text.startswith("Waiting") and met.set())
    checkout.while_building = lambda: met.wait(60)
    with ThreadPoolExecutor() as pool:
        for one in [pool.submit(checkout.update, "effects") for _ in range(2)]:
            one.result()
    assert (met.is_set(), len(checkout.builds)) == (True, 1)


def test_where_no_toolkit_can_be_fetched_it_builds_for_the_cpu_and_says_why(checkout, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CUDA_HOME", raising=False)
    monkeypatch.setattr(toolkits, "USUAL_FOLDER", Path.cwd())
    monkeypatch.setattr(fetching, "FOLDER", Path("toolkits"))
    monkeypatch.setattr(setup, "every_card", lambda: PASCAL)
    checkout.update()
    assert [variables["LIGHTSTUDIO_CUDA"] for variables in checkout.builds] == ["OFF"]
    assert "put micromamba on the PATH" in Path(".venv/warning").read_text()
    monkeypatch.setenv("LIGHTSTUDIO_CUDA", "ON")
    with pytest.raises(BuildError, match="micromamba"):
        checkout.update(fingerprint="second")


@pytest.mark.parametrize(
    ("asked", "cards", "extras"),
    [
        ([], HOPPER, set()),
        (["effects"], Cards(), {"effects"}),
        (["effects"], HOPPER, {"effects", "cuda"}),
        (["dev"], PASCAL, {"dev", "cuda12"}),
        (["cuda"], PASCAL, {"cuda12"}),
        (["dev", "cuda12"], HOPPER, {"dev", "cuda12"}),
    ],
)
def test_effects_get_the_nvrtc_that_suits_the_card(asked, cards, extras):
    assert setup.extras_for(asked, cards) == extras


def test_an_unknown_extra_is_refused(checkout):
    with pytest.raises(BuildError, match=r'no extra "efects": use one of .*effects'):
        checkout.update("efects")
