"""Finds what estimating needs: the packages of the `depth` extra, and a model's ONNX graph, in a
file or a folder or downloaded once from Hugging Face."""

import errno
import importlib
import logging
import os
import re
from pathlib import Path
from types import ModuleType

from lightstudio.core.errors import InputError, LightstudioError, OutputError, reason
from lightstudio.core.extras import add_extra
from lightstudio.formats.depth.estimation import DEFAULT_MODEL, GRAPH
from lightstudio.formats.depth.estimation.preprocessing import CONFIG_NAMES

log = logging.getLogger(__name__)

# Large graphs keep their weights in other files.
COMPANIONS = [*CONFIG_NAMES.values(), f"{GRAPH}?data*"]
DISK_FULL = errno.ENOSPC, errno.EDQUOT


def import_extra(name: str) -> ModuleType:
    # Unless this is set before it loads, ONNX Runtime reports its use to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise LightstudioError(
            f"estimating depth needs {name}, which cannot be imported ({reason(error)}): "
            f"{add_extra('depth')}"
        ) from None


def locate_graph(model: str) -> Path:
    path = Path(model)
    if path.is_dir():
        return _graph_in(path)
    if path.exists():
        return path
    if model == DEFAULT_MODEL or _is_hub_name(model):
        return _download(model)
    raise InputError(
        f"{model}: there is no such file or folder: check the path, "
        f"or give a hub name such as {DEFAULT_MODEL}"
    )


def _is_hub_name(model: str) -> bool:
    """A mistyped path can have the form owner/name too, and should not be sent to the hub."""
    path = Path(model)
    has_the_form = re.fullmatch(r"\w+([.-]\w+)*/\w+([.-]\w+)*", model, re.ASCII) is not None
    return has_the_form and path.suffix.lower() != ".onnx" and not path.parent.is_dir()


def _graph_in(folder: Path) -> Path:
    for usual in folder / GRAPH, folder / "model.onnx":
        if usual.is_file():
            return usual
    graphs = [*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]
    if len(graphs) != 1:
        raise InputError(
            f"{folder}: it holds {len(graphs)} .onnx files, and no {GRAPH}: "
            "give --model the file itself"
        )
    return graphs[0]


def _download(name: str) -> Path:
    hub = import_extra("huggingface_hub")
    try:
        if isinstance(cached := hub.try_to_load_from_cache(name, GRAPH), str):
            return Path(cached)
        log.info(f"downloading {name} from the Hugging Face hub; later runs use the saved copy")
        if name != DEFAULT_MODEL:
            log.warning(
                f"check the licence of {name}: of Depth Anything V2, only Small is Apache-2.0, "
                "and the larger models are for non-commercial use"
            )
        if not log.isEnabledFor(logging.INFO):
            import_extra("huggingface_hub.utils").disable_progress_bars()
        snapshot = Path(hub.snapshot_download(name, allow_patterns=COMPANIONS))
        # The graph comes last, so a cache that has it has everything.
        return Path(hub.hf_hub_download(name, GRAPH, revision=snapshot.name))
    except Exception as error:  # the client's failures share no base, and vary with its version
        raise _explain(name, error) from None


def _explain(name: str, error: BaseException) -> LightstudioError:
    # The client reports some refusals as a failed connection, with the answer as its cause.
    cause = error.__cause__ or error
    status = getattr(getattr(cause, "response", None), "status_code", None)
    if status in (401, 403, 404):
        return InputError(
            f"{name}: the hub has no such model with an {GRAPH}, or refuses it (HTTP {status}): "
            "check the name and your access, or give --model an .onnx file"
        )
    if isinstance(error, OSError) and (error.filename or error.errno in DISK_FULL):
        return OutputError(
            f"{name}: the download cannot be saved: {reason(error)}: "
            "set HF_HOME to a folder that you can write to and that has room"
        )
    return LightstudioError(
        f"{name}: cannot be downloaded ({f'HTTP {status}' if status else cause}): "
        "check the network and try again, or give --model an .onnx file"
    )
