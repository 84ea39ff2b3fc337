"""Makes a manylinux wheel for scripts/make-wheel. conda-forge's GCC builds for an old glibc, so
this needs no container."""

import os
import platform
import shutil
import sys
from pathlib import Path

from .commands import ROOT, BuildError, errors_reported, pip_install, run, say
from .fetching import GLIBC, NVCC_OWN_RUNTIME, OWN_RUNTIME, fetch_gcc, fetch_nvcc_12
from .toolkits import Settings

FOLDER = ROOT / "build" / "wheel"
TOOLS = FOLDER / "tools" / "bin"
MOST_BYTES = 100_000_000  # PyPI takes no larger file


def _only_wheel(folder: Path) -> Path:
    (wheel,) = folder.glob("*.whl")
    return wheel


def _build(settings: Settings) -> Path:
    is_off = settings.cuda == "OFF"
    nvcc = None if is_off or settings.nvcc else fetch_nvcc_12()
    compilers = nvcc.parent if nvcc else fetch_gcc()
    variables = NVCC_OWN_RUNTIME | {
        "PATH": f"{compilers}{os.pathsep}{os.environ['PATH']}",
        "CXX": str(compilers / "g++"),
        "CXXFLAGS": "",  # those of this machine may name its own CPU
        "LDFLAGS": " ".join([*OWN_RUNTIME, "-Wl,--exclude-libs,ALL"]),
        "LIGHTSTUDIO_CUDA": "OFF" if is_off else "ON",
        "LIGHTSTUDIO_CUDA_ARCH": settings.arch or "all",
        "LIGHTSTUDIO_NVCC": str(nvcc or settings.nvcc),
    }
    say("Building the wheel")
    run(TOOLS / "python", "-P", "-m", "build", "--outdir", FOLDER / "built", ROOT, **variables)
    return _only_wheel(FOLDER / "built")


def _without_search_paths(wheel: Path) -> Path:
    """conda-forge's GCC makes each library search the folder that GCC was in."""
    run(TOOLS / "wheel", "unpack", "--dest", FOLDER / "unpacked", wheel)
    (unpacked,) = (FOLDER / "unpacked").iterdir()
    run(TOOLS / "patchelf", "--remove-rpath", *unpacked.rglob("*.so"))
    run(TOOLS / "wheel", "pack", "--dest-dir", FOLDER, unpacked)
    return _only_wheel(FOLDER)


def _audited(wheel: Path) -> Path:
    tag = f"manylinux_{GLIBC.replace('.', '_')}_{platform.machine()}"
    options = "--plat", tag, "--only-plat", "--wheel-dir", FOLDER / "audited"
    path = f"{TOOLS}{os.pathsep}{os.environ['PATH']}"
    run(TOOLS / "auditwheel", "repair", *options, wheel, PATH=path)
    return _only_wheel(FOLDER / "audited")


def _try(wheel: Path) -> None:
    programs = FOLDER / "trial" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    pip_install(programs / "python", wheel)
    say(run(programs / "lightstudio", "doctor", PATH=str(programs), PYTHONPATH="").rstrip())


def make_wheel() -> None:
    if sys.platform != "linux":
        raise BuildError("this makes Linux wheels: for macOS, run cibuildwheel")
    shutil.rmtree(FOLDER, ignore_errors=True)
    run(sys.executable, "-m", "venv", TOOLS.parent)
    pip_install(TOOLS / "python", "auditwheel>=6", "build", "patchelf", "wheel")
    wheel = _audited(_without_search_paths(_build(Settings.read(os.environ))))
    if (size := wheel.stat().st_size) > MOST_BYTES:
        raise BuildError(f"{wheel} is too large for PyPI: name fewer in LIGHTSTUDIO_CUDA_ARCH")
    _try(wheel)
    (dist := ROOT / "dist").mkdir(exist_ok=True)
    print(shutil.copy(wheel, dist))
    say(f"The wheel passes auditwheel, and takes {size / 1e6:.1f} MB")


if __name__ == "__main__":
    with errors_reported():
        make_wheel()
