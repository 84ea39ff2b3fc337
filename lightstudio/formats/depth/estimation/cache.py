"""Looks for the default model in the Hugging Face cache, and never downloads it."""

import os
from pathlib import Path

from lightstudio.core.errors import LightstudioError
from lightstudio.formats.depth.estimation import DEFAULT_MODEL, GRAPH


def cache_folder() -> Path:
    """By the client's own rules, because importing it to ask would slow every render."""
    caches = os.getenv("XDG_CACHE_HOME", "~/.cache")
    home = os.getenv("HF_HOME", f"{caches}/huggingface")
    older = os.getenv("HUGGINGFACE_HUB_CACHE", f"{home}/hub")
    return Path(os.path.expandvars(Path(os.getenv("HF_HUB_CACHE", older)).expanduser()))


def may_be_cached() -> bool:
    """A quick look, which imports nothing."""
    repository = f"models--{DEFAULT_MODEL.replace('/', '--')}"
    try:
        return any(cache_folder().glob(f"{repository}/snapshots/*/{GRAPH}"))
    except (OSError, RuntimeError):  # the second is for a user with no home folder
        return False


def cached_graph() -> Path | None:
    """The graph that `lightstudio depth` would run, if both it and the extra are here."""
    from lightstudio.formats.depth.estimation.locating import import_extra

    try:
        import_extra("onnxruntime")
        hub = import_extra("huggingface_hub")
        found = hub.try_to_load_from_cache(DEFAULT_MODEL, GRAPH, cache_dir=cache_folder())
    # The client imports its own dependencies only when it is first used.
    except (LightstudioError, ImportError, OSError, ValueError):
        return None
    return Path(found) if isinstance(found, str) else None
