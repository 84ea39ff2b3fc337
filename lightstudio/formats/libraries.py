"""The libraries whose versions can change what a file decodes to, or how text is shaped."""

import sys
from importlib.metadata import PackageNotFoundError, version

HEIC_DECODER = "pillow-heif"
_MODULES = {
    "pillow": "PIL",
    "uharfbuzz": "uharfbuzz",
    "openexr": "OpenEXR",
    "resvg-py": "resvg_py",
    HEIC_DECODER: "pillow_heif",
}


def installed_version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return "none"


def library_versions() -> dict[str, str]:
    # Prefer the loaded module's version, since an upgrade does not affect a running process.
    return {
        name: getattr(sys.modules.get(module), "__version__", None) or installed_version(name)
        for name, module in _MODULES.items()
    }
