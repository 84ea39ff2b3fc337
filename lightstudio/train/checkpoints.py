"""A trainer's state in a file, from which a run goes on to the same bytes."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lightstudio.core.atomic_writes import StagedFile, writing
from lightstudio.core.errors import InputError, reason
from lightstudio.core.files import read_prefix
from lightstudio.train.trainer import TrainerState

_MARK = "lightstudio-checkpoint-1"  # the name of the file's first array, which holds the key
_START_AGAIN = "to start again, leave out --resume and add --force"


def is_checkpoint(path: Path) -> bool:
    return path.is_file() and _MARK.encode() in read_prefix(path, 64)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    key: str  # a digest of all else that the result depends on

    def save(self, state: TrainerState) -> None:
        staged = StagedFile(self.path, lambda _: None)
        with staged, writing(self.path), staged.file.open("wb") as file:
            arrays = {_MARK: self.key, **state._asdict()}
            np.savez(file, **arrays)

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
        return state
