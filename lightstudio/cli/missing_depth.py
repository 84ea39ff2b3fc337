"""Saves maps for the pictures that `render` and `init` are given, if the model is already here."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from lightstudio.cli.console import counted, log
from lightstudio.core.atomic_writes import StagedFile
from lightstudio.core.errors import LightstudioError, OutputError, reason
from lightstudio.formats.depth.direction import UnclearDepthError
from lightstudio.formats.depth.estimation.cache import cached_graph, may_be_cached
from lightstudio.formats.depth.maps import depth_path, has_map_beside
from lightstudio.formats.pictures.picture import read_picture
from lightstudio.loading import is_score, source_file
from lightstudio.sources import kind_for
from lightstudio.sources.picture import PictureSource

FAILURES = LightstudioError, OSError, MemoryError


def estimate_missing_depth(
    sources: Iterable[Path], invert_depth: bool | None, tell: Callable[[str], None]
) -> bool:
    """Whether there are new maps. Callers read them from the disk, as every later run will."""
    # --invert-depth describes the user's own maps, and would turn an estimate inside out.
    if invert_depth or not may_be_cached():
        return False
    pictures = [path for path in map(source_file, sources) if _lacks_depth(path)]
    if not pictures or not (graph := cached_graph()):
        return False
    failures = _save_maps(pictures, graph, tell)
    # Another command may have saved the same map meanwhile, which is as good.
    if left := [picture for picture in failures if not has_map_beside(picture)]:
        others = f" and {counted(len(left) - 1, 'other picture')}" * (len(left) > 1)
        log.warning(f"no depth map was made for {left[0]}{others}: {failures[left[0]]}")
    return any(map(has_map_beside, pictures))


def _lacks_depth(path: Path) -> bool:
    # A pattern such as *.png takes in the maps of an earlier run.
    if path.name.endswith(".depth.png") or has_map_beside(path):
        return False
    if is_score(path) or kind_for(path) is not PictureSource:
        return False
    try:
        return read_picture(path).depth is None
    except UnclearDepthError:
        return False


def _save_maps(pictures: list[Path], graph: Path, tell: Callable[[str], None]) -> dict[Path, str]:
    """Returns why each picture that got no map did not."""
    from lightstudio.formats.depth.estimation.depth_map import depth_png
    from lightstudio.formats.depth.estimation.network import Network

    try:
        network = Network(str(graph))
    except FAILURES as error:
        return dict.fromkeys(pictures, reason(error))
    failures = {}
    for picture in pictures:
        target = depth_path(picture)
        try:
            # Staged first, so that a read-only folder costs no estimate.
            with StagedFile(target, _require_free) as staged:
                staged.write_bytes(depth_png(picture, network))
        except FAILURES as error:
            failures[picture] = reason(error)
        else:
            tell(f"wrote {target}: the estimated depth of {picture}")
    return failures


def _require_free(target: Path) -> None:
    if os.path.lexists(target):
        raise OutputError(f"{target} is in the way, and is not a depth map: move it")
