"""Runs COLMAP in a process of its own, which can be stopped at once, and whose log and crashes stay
off the terminal."""

import json
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from lightstudio.core.atomic_writes import writing
from lightstudio.core.errors import InputError, LightstudioError
from lightstudio.core.extras import add_extra

log = logging.getLogger(__name__)

JOB, OUTCOME = "job.json", "outcome.json"
FEWEST_PHOTOS = 3


class Copy(NamedTuple):
    name: str
    camera: int
    parameters: str  # of a SIMPLE_RADIAL camera, or empty if the focal length is not known


def require_pycolmap(source: Path) -> None:
    if not find_spec("pycolmap"):
        raise InputError(
            f"{source}: it has no poses, and finding them needs pycolmap: {add_extra('poses')}"
        )


def run_colmap(
    source: Path, copies: Sequence[Copy], project: Path, scratch: Path, threads: int
) -> list[str | None]:
    """Makes sparse/0 from the project's images. Returns why each was not placed, or None."""
    with writing(scratch):
        job = {"copies": copies, "project": str(project), "threads": threads}
        (scratch / JOB).write_text(json.dumps(job))
        messages = (scratch / "log.txt").open("w+", errors="replace")
    command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(scratch)]
    # COLMAP has its own threads. With more beneath them, sums would depend on the number of cores.
    single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    with (
        messages,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,  # the worker ends when this closes, even if we are killed
            stdout=subprocess.PIPE,
            stderr=messages,
            env=os.environ | single,
            text=True,
            start_new_session=True,
        ) as worker,
    ):
        try:
            for stage in worker.stdout or ():
                log.info(stage.rstrip())
            status = worker.wait()
        finally:
            worker.kill()
            worker.wait()
        if status:
            messages.seek(0)
            ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            cause = (
                f"{source}: COLMAP failed ({ending}): check that memory and the disk have room, "
                f"or {add_extra('poses')}"
            )
            raise LightstudioError("\n    ".join([cause, *messages.read().splitlines()[-6:]]))
    return list(json.loads((scratch / OUTCOME).read_text()))
