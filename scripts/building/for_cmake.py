"""Prints a CMake list of the nvcc and its targets, or nothing to build for the CPU alone.

The arguments are the settings, as NAME=VALUE.
"""

import sys

from .commands import BuildError, errors_reported, say
from .toolkits import Settings, choose, every_card, gencode_flags, local_toolkits, why_none


def nvcc_and_flags(settings: Settings) -> list[str]:
    if not settings.wants_cuda(cards := every_card()):
        return []
    if choice := choose(settings, cards, local_toolkits(settings.nvcc)):
        return [str(choice.toolkit.nvcc), *gencode_flags(choice.targets)]
    if settings.cuda == "ON":
        raise BuildError(f"LIGHTSTUDIO_CUDA is on, but {why_none(settings, cards)}")
    say(f"warning: {why_none(settings, cards)}")
    return []


if __name__ == "__main__":
    with errors_reported():
        given = dict(argument.split("=", 1) for argument in sys.argv[1:])
        print(*nvcc_and_flags(Settings.read(given)), sep=";", end="")
