"""The machine's NVIDIA cards, and the CUDA releases that they and their driver can run.

The build imports this before anything is installed, so it uses only the standard library.
"""

from ctypes import byref, c_int
from typing import NamedTuple

from lightstudio.core.errors import DeviceError
from lightstudio.native.driver import DriverError, card_at, check, count_gpus, load_driver

# The oldest compute capability that each CUDA release compiles for: Maxwell, and Turing.
OLDEST_CARD = {12: 50, 13: 75}
_MAJOR, _MINOR = 75, 76  # the driver's numbers for the two halves of a compute capability


class Cards(NamedTuple):
    capabilities: tuple[int, ...] = ()  # 86 for 8.6
    driver: tuple[int, int] = 0, 0  # the newest CUDA that the driver knows

    def can_run(self, release: int) -> bool:
        """Machine code runs on any driver of the same CUDA release, or of a later one."""
        oldest = OLDEST_CARD.get(release, max(OLDEST_CARD.values()))
        return all(card >= oldest and release <= self.driver[0] for card in self.capabilities)

    def effects_extra(self) -> str:
        """The extra whose NVRTC compiles effects for these cards."""
        return "cuda" if self.can_run(13) else "cuda12"


def _capability(ordinal: int) -> int:
    major, minor = c_int(), c_int()
    for value, attribute in (major, _MAJOR), (minor, _MINOR):
        check(load_driver().cuDeviceGetAttribute(byref(value), attribute, card_at(ordinal)))
    return 10 * major.value + minor.value


def find_cards() -> Cards:
    """There are none if the driver is missing, or does not start."""
    try:
        found = sorted({_capability(ordinal) for ordinal in range(count_gpus())})
        check(load_driver().cuDriverGetVersion(byref(version := c_int())))
    except (DeviceError, DriverError):
        return Cards()
    return Cards(tuple(found), (version.value // 1000, version.value % 1000 // 10))
