"""The machine's NVIDIA cards, and the CUDA releases that they and their driver can run.

The build imports this before anything is installed, so it uses only the standard library.
"""

import ctypes
from ctypes import byref, c_int
from typing import NamedTuple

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


def find_cards() -> Cards:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return Cards()
    count, version, card, major, minor = (c_int() for _ in range(5))
    if driver.cuInit(0) or driver.cuDeviceGetCount(byref(count)):
        return Cards()
    driver.cuDriverGetVersion(byref(version))
    found = set()
    for ordinal in range(count.value):
        if not (
            driver.cuDeviceGet(byref(card), ordinal)
            or driver.cuDeviceGetAttribute(byref(major), _MAJOR, card)
            or driver.cuDeviceGetAttribute(byref(minor), _MINOR, card)
        ):
            found.add(10 * major.value + minor.value)
    return Cards(tuple(sorted(found)), (version.value // 1000, version.value % 1000 // 10))
