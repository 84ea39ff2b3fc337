"""The programs that decide a segment's bytes."""

import hashlib
import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from lightstudio.media.ffmpeg import ffmpeg_version
from lightstudio.media.text.font import BUNDLED

PACKAGE = Path(__file__).parents[1]
HEIC_DECODER = "pillow-heif"
DECODERS = {"pillow": "PIL", "uharfbuzz": "uharfbuzz", HEIC_DECODER: "pillow_heif"}


def _installed(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return "none"


@cache
def _lightstudio() -> str:
    """The built libraries differ from machine to machine, so the render revision in the Python
    stands for them."""
    digest = hashlib.sha256(BUNDLED.read_bytes())
    for file in sorted([*PACKAGE.rglob("[!.]*.py"), *PACKAGE.rglob("[!.]*.lua")]):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return f"{_installed('lightstudio')} (code {digest.hexdigest()[:12]})"


def versions() -> dict[str, str]:
    # What is loaded stays, whatever is installed under a running worker.
    decoders = {
        name: getattr(sys.modules.get(module), "__version__", None) or _installed(name)
        for name, module in DECODERS.items()
    }
    return {"lightstudio": _lightstudio(), "ffmpeg": ffmpeg_version(), **decoders}
