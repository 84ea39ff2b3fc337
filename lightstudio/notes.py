"""Collects the library's warnings, for those who show them somewhere other than the terminal."""

import logging
from typing import Self


class Notes(logging.Handler):
    """Listens within a `with` block, and keeps each warning once."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.said: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self.said[record.getMessage()] = None

    def __enter__(self) -> Self:
        logging.getLogger("lightstudio").addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("lightstudio").removeHandler(self)
