"""Fetches compilers into build/toolkits: nvcc 13 from PyPI, and nvcc 12 and GCC from conda-forge.

PyPI's package of nvcc 12 holds the assembler, and not nvcc itself.
"""

import platform
import shutil
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from lightstudio.native.cards import Cards

from .commands import ROOT, BuildError, lines_of, pip_install, run, say
from .toolkits import Choice, Settings, Toolkit, choose, local_toolkits, why_none

FOLDER = ROOT / "build" / "toolkits"
GCC = "gxx=12"  # the one for which CI checks that the vector loops are inlined
GLIBC = "2.28"  # what conda-forge's GCC builds for, whatever this machine has
_BOTH_KNOW = frozenset({75, 80, 86, 87, 89, 90, 100, 103, 120, 121})
NVCC_13 = Toolkit((13, 0), _BOTH_KNOW | {88, 110})
NVCC_12 = Toolkit((12, 9), _BOTH_KNOW | {50, 52, 53, 60, 61, 62, 70, 72, 101})
# That GCC's C++ runtime may be newer than the one that Python has loaded.
OWN_RUNTIME = "-static-libstdc++", "-static-libgcc"
NVCC_OWN_RUNTIME = {"NVCC_APPEND_FLAGS": f"-Xcompiler={','.join(OWN_RUNTIME)}"}


def _fetched(name: str, packages: list[str], install: Callable[[Path], object]) -> Path:
    folder = FOLDER / name
    wanted = [str(folder), *packages]  # conda's programs do not survive a move
    if lines_of(record := folder / "fetched") != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        install(folder)
        record.write_text("\n".join(wanted))
    return folder


def _from_conda(name: str, title: str, *more: str) -> Path:
    subdir = "linux-aarch64" if platform.machine() == "aarch64" else "linux-64"
    packages = [GCC, f"sysroot_{subdir}={GLIBC}", *more]

    def install(folder: Path) -> None:
        if not (conda := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)):
            raise BuildError(
                f"{title} comes from conda-forge: put micromamba on the PATH, which is one file "
                "(https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html)"
            )
        say(f"Fetching {title} from conda-forge")
        channel = "--override-channels", "--channel", "conda-forge"
        run(conda, "create", "--yes", "--quiet", "--prefix", folder, *channel, *packages)

    return _fetched(name, packages, install) / "bin"


def fetch_gcc() -> Path:
    """The folder of its programs."""
    return _from_conda("gcc", "GCC")


def fetch_nvcc_12() -> Path:
    """It refuses the newest GCC and glibc, so it comes with its own, which it finds beside it."""
    parts = (f"cuda-{part}=12.9" for part in ("nvcc-impl", "cudart-static", "cccl"))
    return _from_conda("cuda-12", "nvcc 12.9", *parts) / "nvcc"


def fetch_nvcc_13(python: Path) -> Path:
    package = "cuda-toolkit[nvcc,cccl,cudart,nvvm,crt]==13.0.2"

    def install(folder: Path) -> None:
        say("Fetching nvcc 13.0 from PyPI")
        pip_install(python, "--target", folder, package)

    return _fetched("cuda-13", [package], install) / "nvidia" / "cu13" / "bin" / "nvcc"


def cuda_variables(settings: Settings, cards: Cards, python: Path) -> dict[str, str]:
    """The build's environment for a toolkit that suits, which is fetched if none here does."""
    fetchable = () if settings.nvcc else (NVCC_13, NVCC_12)
    if not (choice := choose(settings, cards, chain(local_toolkits(settings.nvcc), fetchable))):
        raise BuildError(why_none(settings, cards))
    try:
        return _variables_for(choice, python)
    except BuildError as error:
        raise BuildError(f"{why_none(settings, cards)}. It cannot be fetched: {error}") from None


def _variables_for(choice: Choice, python: Path) -> dict[str, str]:
    toolkit, is_conda = choice.toolkit, choice.toolkit == NVCC_12
    return {
        "LIGHTSTUDIO_CUDA": "ON",
        "LIGHTSTUDIO_CUDA_ARCH": ",".join(map(str, choice.targets)),
        "LIGHTSTUDIO_NVCC": str(
            toolkit.nvcc or (fetch_nvcc_12() if is_conda else fetch_nvcc_13(python))
        ),
        **(NVCC_OWN_RUNTIME if is_conda else {}),
    }
