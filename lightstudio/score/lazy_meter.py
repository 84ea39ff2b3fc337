"""The meter of a recording, which is looked for only when a time needs it."""

from collections.abc import Callable
from fractions import Fraction

from lightstudio.core.errors import InputError
from lightstudio.formats.music.meter import Meter


class LazyMeter:
    """It is true once it has been found, so that what only displays bars starts no search."""

    def __init__(self, find: Callable[[], Meter]) -> None:
        self._find = find
        self._outcome: Meter | str | None = None

    def __bool__(self) -> bool:
        return isinstance(self._outcome, Meter)

    def found(self) -> Meter:
        """Raises ValueError, as a wrong time does, if there is none."""
        if self._outcome is None:
            try:
                self._outcome = self._find()
            except InputError as error:
                self._outcome = str(error)
        if isinstance(self._outcome, str):
            raise ValueError(self._outcome)
        return self._outcome

    def time_of_bar(self, bars: Fraction) -> Fraction:
        return self.found().time_of_bar(bars)
