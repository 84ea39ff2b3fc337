"""Compiles the old cards' code paths for scripts/check-oldest-card."""

import os

from lightstudio.native.cards import Cards

from .commands import ROOT, BuildError, errors_reported, run, say
from .fetching import cuda_variables
from .toolkits import Settings

PROGRAMS = ROOT / ".venv" / "bin"
FOLDER = ROOT / "build" / "oldest-card"


def _variables_for(arch: str) -> dict[str, str]:
    settings = Settings("ON", arch, os.environ.get("LIGHTSTUDIO_NVCC", ""))
    return cuda_variables(settings, Cards(), PROGRAMS / "python")


def compile_oldest() -> None:
    try:
        variables = _variables_for("52")
    except BuildError as error:
        say(f"warning: compiling for Turing and not Maxwell, because {error}")
        variables = _variables_for("75")
    variables["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    options = [f"-D{name}={value}" for name, value in variables.items() if "LIGHTSTUDIO" in name]
    options += ["-DLIGHTSTUDIO_STRICT=ON", f"-DPython_EXECUTABLE={PROGRAMS / 'python'}"]
    run(PROGRAMS / "cmake", "-S", ROOT, "-B", FOLDER, "-G", "Ninja", *options, **variables)
    run(PROGRAMS / "cmake", "--build", FOLDER, "--target", "lightstudio_cuda", **variables)
    say(f"The CUDA library compiles for sm_{variables['LIGHTSTUDIO_CUDA_ARCH']}")


if __name__ == "__main__":
    with errors_reported():
        compile_oldest()
