"""Writes a capture in the format that its name asks for."""

from pathlib import Path

from lightstudio.core.atomic_writes import Check, StagedFile, writing
from lightstudio.core.errors import InputError
from lightstudio.formats.captures.gaussians import Gaussians
from lightstudio.formats.captures.inria import write_ply
from lightstudio.formats.captures.spz_writer import write_spz


class StagedCapture(StagedFile):
    def __init__(self, target: Path, check: Check) -> None:
        if target.suffix.lower() not in (".ply", ".spz"):
            raise InputError(
                f"{target}: a capture is written as PLY or SPZ: end its name with .ply or .spz"
            )
        super().__init__(target, check)

    def write_capture(self, gaussians: Gaussians) -> None:
        with writing(self._shown_as), self.file.open("wb") as file:
            if self._shown_as.suffix.lower() == ".spz":
                write_spz(gaussians, file, self._shown_as)
            else:
                write_ply(gaussians, file)
