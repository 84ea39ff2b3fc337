"""What a command's options may change without editing the score."""

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any, Self, TypeVar

from lightstudio.core.errors import InputError
from lightstudio.core.records import record
from lightstudio.core.vectors import Size, Vector
from lightstudio.score import units

Parsed = TypeVar("Parsed")


@record
class Overrides:
    size: Size | None = None
    fps: Fraction | None = None
    draft: bool = False
    up: Vector | None = None  # this and the next two are for a bare capture
    cameras: Path | None = None
    level: int | None = None
    invert_depth: bool | None = None  # for a bare picture
    gaussians: bool = True  # or else every capture is drawn in the light style
    allow_code: bool = False
    transparent: bool = False  # the background is left out

    @classmethod
    def parse(cls, size: object, fps: object, draft: bool, up: object = None, **rest: Any) -> Self:
        """From the values as a user writes them. The rest need no parsing."""
        size_and_fps = parse_option(units.parse_size, size), parse_option(units.parse_fps, fps)
        return cls(*size_and_fps, draft, parse_up(up), **rest)

    def refuse_capture_options(self, path: Path, why: str) -> None:
        if self.up or self.cameras or self.level is not None:
            option = "--up" if self.up else "--cameras" if self.cameras else "--level"
            raise InputError(f"{path}: {option} is for a bare capture, and {why}")

    def refuse_invert_depth(self, path: Path) -> None:
        if self.invert_depth is not None:
            raise InputError(
                f"{path}: --invert-depth is for a bare picture: in a score, set it in the shot"
            )


def parse_up(up: object) -> Vector | None:
    axis = parse_option(units.parse_axis, list(up) if isinstance(up, tuple) else up)
    if axis and not any(axis):
        raise InputError(f'{up} is no direction: use an axis such as "-y"')
    return axis


def parse_option(parse: Callable[[object], Parsed | None], value: object) -> Parsed | None:
    try:
        return None if value is None else parse(value)
    except ValueError as error:
        raise InputError(str(error)) from None
