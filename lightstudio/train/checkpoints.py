"""A trainer's state in a file, from which a run goes on to the same bytes."""

import logging
import zipfile
from pathlib import Path
from typing import Self

import numpy as np

from lightstudio.core.atomic_writes import StagedFile, writing
from lightstudio.core.errors import InputError, OutputError, reason
from lightstudio.core.files import read_prefix
from lightstudio.train.trainer import TrainerState

_MARK = "lightstudio-checkpoint-1"  # the name of the file's first array, which holds the key
_START_AGAIN = "to start again, leave out --resume and add --force"

log = logging.getLogger(__name__)


def is_checkpoint(path: Path) -> bool:
    return path.is_file() and _MARK.encode() in read_prefix(path, 64)


class Checkpoint:
    """It is deleted when the block ends well, and so outlives a failure to write the result."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.key = ""  # a digest of all else that the result depends on
        self._step: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if not failure and is_checkpoint(self.path):
            self.path.unlink()
        elif failure and self._step is not None:
            log.warning(
                f"the work up to step {self._step:,} is kept: "
                "to go on, give the same command with --resume"
            )

    def save(self, state: TrainerState) -> None:
        staged = StagedFile(self.path, lambda _: None)
        try:
            with staged, writing(self.path), staged.file.open("wb") as file:
                np.savez(file, **{_MARK: self.key, **state._asdict()})
        except OutputError as error:
            log.warning(str(error))  # stopping would lose the very work that it is to keep
        else:
            self._step = state.step

    def load(self) -> TrainerState:
        try:
            with np.load(self.path) as arrays:
                key = arrays[_MARK]
                state = TrainerState(int(arrays["step"]), arrays["planes"], arrays["gains"])
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{self.path}: the checkpoint is damaged ({reason(error)}): {_START_AGAIN}"
            ) from None
        if key != self.key:
            raise InputError(
                f"{self.path}: this checkpoint is of other photos or options: "
                f"give the same ones or, {_START_AGAIN}"
            )
        self._step = state.step
        return state
