"""The command that adds an optional feature's packages to the Python that is running.

It names the packages and not `lightstudio[extra]`, which an index may lack or may have given to
someone else. It names the interpreter, whose environment need not be the active one.
"""

import shlex
import sys
from importlib.util import find_spec

# A test holds these to pyproject.toml.
EXTRAS = {
    "cluster": ["cryptography>=42", "dask[distributed]>=2025.4"],
    "cuda": [
        "cuda-bindings>=13.4.1,<14",
        "cuda-pathfinder>=1.4.2",
        "lupa>=2.4",
        "nvidia-cuda-nvrtc>=13,<14",
        "nvidia-cuda-runtime>=13,<14",
    ],
    "cuda12": [
        "cuda-bindings>=12.9.8,<13",
        "cuda-pathfinder>=1.4.2",
        "lupa>=2.4",
        "nvidia-cuda-nvrtc-cu12>=12.9,<13",
        "nvidia-cuda-runtime-cu12>=12.9,<13",
    ],
    "depth": ["huggingface_hub>=0.26", "onnxruntime>=1.19"],
    "effects": ["lupa>=2.4"],
    "heic": ["pillow-heif>=0.22"],
    "poses": ["pycolmap>=4.2.1,<5"],
}
# Packages that would be loaded in place of an extra's own.
IN_THE_WAY = {"cuda12": ["nvidia-cuda-nvrtc", "nvidia-cuda-runtime"]}


def install_command(extra: str) -> str:
    from importlib.metadata import distributions  # slow to import

    python = sys.executable
    pip, steps = [python, "-m", "pip"], []
    install, uninstall = [*pip, "install"], [*pip, "uninstall", "--yes"]
    if not find_spec("pip"):
        if any((one.read_text("INSTALLER") or "").strip() == "uv" for one in distributions()):
            install, uninstall = (
                ["uv", "pip", verb, "--python", python] for verb in ("install", "uninstall")
            )
        else:
            steps.append([python, "-m", "ensurepip"])
    if others := [name for name in IN_THE_WAY.get(extra, ()) if any(distributions(name=name))]:
        steps.append([*uninstall, *others])
    steps.append([*install, *EXTRAS[extra]])
    return " && ".join(map(shlex.join, steps))


def add_extra(extra: str) -> str:
    """The fix, as an error words it."""
    return f"add the {extra} extra with `{install_command(extra)}`"
