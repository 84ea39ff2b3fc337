"""Brings .venv up to date for scripts/setup. The arguments are its fingerprint, and the extras."""

import fcntl
import os
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from lightstudio.core.extras import IN_THE_WAY
from lightstudio.native.cards import Cards

from .commands import ROOT, BuildError, errors_reported, lines_of, pip_install, run, say
from .fetching import cuda_variables
from .toolkits import Settings, every_card

BUILD_EDITABLE = """import sys, scikit_build_core.build as backend
backend.build_editable(sys.argv[1], {"build-dir": sys.argv[2]})"""
CPU_INFO = Path("/proc/cpuinfo")


def extras_for(asked: list[str], cards: Cards) -> set[str]:
    """On a GPU, effects need the NVRTC that suits it. The tests use one even without a GPU."""
    extras = set(asked)
    for_effects = "effects" in extras and bool(cards.capabilities)
    for_tests = "dev" in extras and sys.platform == "linux"
    if "cuda" in extras or for_effects or for_tests:
        return extras - {"cuda"} | {"cuda12" if "cuda12" in extras else cards.effects_extra()}
    return extras


def vectors_of(cpu_info: Path) -> str:
    """The widest that this CPU has, as kernels/cpu/simd.h will find them."""
    flags = {flag for line in lines_of(cpu_info) for flag in line.split()}
    if {"avx512vl", "avx512bw", "avx512dq"} <= flags:
        return "AVX512"
    return "AVX2" if "avx2" in flags else "all"


class Environment:
    def __init__(self, root: Path) -> None:
        self._root, self._folder = root, root / ".venv"
        self._python = self._folder / "bin" / "python"
        self._pyproject = tomllib.loads((root / "pyproject.toml").read_text())
        # scripts/setup reads these two. The first holds the fingerprint, and then the extras.
        self._built_from, self._warning = self._folder / "built-from", self._folder / "warning"
        self._for_tests = self._folder / "for-tests"

    def update(self, fingerprint: str, asked: list[str]) -> None:
        optional = self._pyproject["project"]["optional-dependencies"]
        if unknown := [name for name in asked if name not in optional]:
            raise BuildError(f'there is no extra "{unknown[0]}": use one of {", ".join(optional)}')
        with self._locked():
            self._create()
            record = lines_of(self._built_from)
            is_built = record[:1] == [fingerprint]
            present = record[1:] if is_built else []
            if is_built and set(asked) <= set(present):
                return
            cards = every_card()
            extras = extras_for(asked, cards)
            packages = [one for name in sorted(extras) for one in optional[name]]
            self._remove([one for name in extras for one in IN_THE_WAY.get(name, ())])
            # The tests compare every kind of vector, so from then on all are compiled.
            if "dev" in asked and not self._for_tests.exists():
                is_built = False
                self._built_from.unlink(missing_ok=True)
                self._for_tests.touch()
            if is_built:
                self._add(packages, ", ".join(sorted(extras)))
            else:
                self._build(cards, [*self._pyproject["project"]["dependencies"], *packages])
            self._built_from.write_text("\n".join([fingerprint, *present, *asked, ""]))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        (self._root / "build").mkdir(exist_ok=True)
        with (self._root / "build" / "setup.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say("Waiting for another scripts/setup to finish")
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _create(self) -> None:
        try:
            run(self._python, "-c", "import pip")
        except BuildError:
            say("Making .venv")
            run(sys.executable, "-m", "venv", "--clear", self._folder)

    def _add(self, packages: list[str], title: str) -> None:
        """pip takes a second or two to find that it has nothing to do."""
        had = lines_of(record := self._folder / "installed")
        if not set(packages) <= set(had):
            say(f"Installing {title}")
            pip_install(self._python, *packages)
            record.write_text("\n".join(dict.fromkeys([*had, *packages])))

    def _remove(self, names: list[str]) -> None:
        if present := [name for name in names if any(self._folder.glob(_metadata_of(name)))]:
            run(self._python, "-m", "pip", "uninstall", "--yes", *present)
            (self._folder / "installed").unlink(missing_ok=True)

    def _cuda(self, cards: Cards) -> dict[str, str]:
        self._warning.unlink(missing_ok=True)
        if (settings := Settings.read(os.environ)).wants_cuda(cards):
            try:
                return cuda_variables(settings, cards, self._python)
            except BuildError as error:
                if settings.cuda == "ON":
                    raise
                self._warning.write_text(
                    f"warning: lightstudio is built for the CPU alone, because {error}\n"
                    "To try again, run `LIGHTSTUDIO_CUDA=ON scripts/setup`. "
                    "To do without the GPU, set LIGHTSTUDIO_CUDA=OFF.\n"
                )
        return {"LIGHTSTUDIO_CUDA": "OFF"}

    def _vectors(self) -> str:
        usual = "all" if self._for_tests.exists() else vectors_of(CPU_INFO)
        return os.getenv("LIGHTSTUDIO_VECTORS") or usual

    def _kept_build(self) -> Path:
        """CMake reads these variables only when it first meets a folder."""
        folder = self._folder / "cmake"
        compiler = [f"{name}={os.getenv(name, '')}" for name in ("CXX", "CXXFLAGS", "LDFLAGS")]
        if lines_of(record := folder / "compiler") != compiler:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            record.write_text("\n".join(compiler))
        return folder

    def _build(self, cards: Cards, packages: list[str]) -> None:
        self._built_from.unlink(missing_ok=True)
        # pip's isolated tools would be in a new place each time, and so compile everything again.
        self._add([*self._pyproject["build-system"]["requires"], "cmake", "ninja"], "build tools")
        with ThreadPoolExecutor() as pool, tempfile.TemporaryDirectory() as wheels:
            variables = self._cuda(cards) | {"LIGHTSTUDIO_VECTORS": self._vectors()}
            adding = pool.submit(self._add, packages, "packages")
            targets = variables.get("LIGHTSTUDIO_CUDA_ARCH")
            say(f"Building lightstudio for the CPU{f' and CUDA ({targets})' if targets else ''}")
            run(self._python, "-P", "-c", BUILD_EDITABLE, wheels, self._kept_build(), **variables)
            adding.result()
            wheel = next(Path(wheels).glob("*.whl"))
            pip_install(self._python, "--no-deps", "--no-index", "--force-reinstall", wheel)
        # Editors and linters do not look in .venv for the generated ABI.
        shutil.copy(self._folder / "cmake" / "abi.py", self._root / "lightstudio" / "native")
        say("lightstudio is built")


def _metadata_of(package: str) -> str:
    return f"lib/*/site-packages/{package.replace('-', '_')}-*.dist-info"


if __name__ == "__main__":
    with errors_reported():
        Environment(ROOT).update(sys.argv[1], sys.argv[2:])
