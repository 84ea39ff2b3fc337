"""Chooses an nvcc, and the architectures that it compiles for."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from lightstudio.native.cards import OLDEST_CARD, Cards, find_cards

from .commands import BuildError

# Maxwell to Blackwell. Machine code also runs on the later cards of the same major number.
ALL = 50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 110, 120
OLDEST_RELEASE = min(OLDEST_CARD)
USUAL_FOLDER = Path("/usr/local")


class Toolkit(NamedTuple):
    version: tuple[int, int]
    known: frozenset[int]  # compute capabilities
    nvcc: Path | None = None  # None until it is fetched


class Target(NamedTuple):
    capability: int
    ptx_only: bool = False

    def __str__(self) -> str:
        return f"{self.capability}{'-virtual' * self.ptx_only}"


class Choice(NamedTuple):
    toolkit: Toolkit
    targets: list[Target]


class Settings(NamedTuple):
    cuda: str = "AUTO"
    arch: str = ""
    nvcc: str = ""

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> "Settings":
        cuda, arch, nvcc = (
            variables.get(f"LIGHTSTUDIO_{name}", "") for name in ("CUDA", "CUDA_ARCH", "NVCC")
        )
        if (cuda := cuda.upper() or "AUTO") != "AUTO":
            cuda = "OFF" if cuda in ("OFF", "0", "NO", "N", "FALSE") else "ON"  # as CMake reads it
        return cls(cuda, arch, nvcc)

    def wants_cuda(self, cards: Cards) -> bool:
        asked_for = self.cuda == "ON" or bool(self.arch or self.nvcc)
        return self.cuda != "OFF" and (asked_for or bool(cards.capabilities))


def every_card() -> Cards:
    """Those that the shell happens to hide count too, since the build outlasts it."""
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    return find_cards()


def toolkit_at(nvcc: Path) -> Toolkit | None:
    try:
        banner, codes = (
            subprocess.check_output([nvcc, option], text=True, stderr=subprocess.DEVNULL)
            for option in ("--version", "--list-gpu-code")
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    if not (release := re.search(r"release (\d+)\.(\d+)", banner)):
        return None
    known = frozenset(map(int, re.findall(r"sm_(\d+)", codes)))
    return Toolkit((int(release[1]), int(release[2])), known, nvcc)


def local_toolkits(named: str) -> Iterator[Toolkit]:
    homes = [os.environ.get("CUDA_HOME"), *sorted(USUAL_FOLDER.glob("cuda*"))]
    names = [named] if named else ["nvcc", *(f"{home}/bin/nvcc" for home in homes if home)]
    for program in filter(None, map(shutil.which, names)):
        if toolkit := toolkit_at(Path(program).absolute()):
            yield toolkit


def _named_targets(arch: str) -> list[Target]:
    targets = set()
    for word in re.split("[,;]", arch):
        if not (match := re.fullmatch(r"(\d+)(-virtual)?", word.strip())):
            raise BuildError(
                f'LIGHTSTUDIO_CUDA_ARCH is "{arch}": use all, or compute capabilities such as '
                "86, 75,89 or 52-virtual"
            )
        targets.add(Target(int(match[1]), bool(match[2])))
    return sorted(targets)


def _target_for(card: int, driver: tuple[int, int], toolkit: Toolkit) -> Target | None:
    nearest = max((known for known in toolkit.known if known <= card), default=0)
    if nearest // 10 == card // 10:
        return Target(nearest)
    # The driver compiles PTX for a card that nvcc does not know, but not the PTX of a newer nvcc.
    return Target(nearest, ptx_only=True) if nearest and driver >= toolkit.version else None


def _targets(settings: Settings, cards: Cards, toolkit: Toolkit) -> list[Target]:
    """Empty if the toolkit does not suit."""
    named = [] if settings.arch in ("", "all") else _named_targets(settings.arch)
    # With both named, the build may be meant for another machine.
    must_run_here = not (settings.nvcc and settings.arch)
    release = toolkit.version[0]
    if release < OLDEST_RELEASE or (must_run_here and not cards.can_run(release)):
        return []
    if named:
        return named if all(target.capability in toolkit.known for target in named) else []
    if settings.arch or not cards.capabilities:
        return [Target(capability) for capability in ALL if capability in toolkit.known]
    own = {_target_for(card, cards.driver, toolkit) for card in cards.capabilities}
    return [] if None in own else sorted(filter(None, own))


def choose(settings: Settings, cards: Cards, toolkits: Iterable[Toolkit]) -> Choice | None:
    """The first toolkit that suits."""
    # A card that is too old for every toolkit must not keep a newer one from being used.
    if usable := tuple(card for card in cards.capabilities if card >= min(ALL)):
        cards = cards._replace(capabilities=usable)
    for toolkit in toolkits:
        if targets := _targets(settings, cards, toolkit):
            return Choice(toolkit, targets)
    return None


def why_none(settings: Settings, cards: Cards) -> str:
    """What is needed, when no toolkit suits."""
    if cards.capabilities and max(cards.capabilities) < min(ALL):
        return "the GPU is too old: lightstudio needs Maxwell (GTX 900) or newer"
    if cards.capabilities and cards.driver[0] < OLDEST_RELEASE:
        return "the NVIDIA driver is too old: install version 525 or later"
    if max(cards.capabilities, default=0) // 10 > max(ALL) // 10:
        return "the GPU is newer than nvcc: install a newer driver, or a newer CUDA Toolkit"
    nvcc = "nvcc 12 or later" if cards.can_run(13) else "nvcc 12"
    needed = f"{nvcc} that knows {settings.arch}" if settings.arch not in ("", "all") else nvcc
    if settings.nvcc:
        return f"{settings.nvcc} does not suit: set LIGHTSTUDIO_NVCC to an {needed}"
    return f"there is no {needed}: install NVIDIA's CUDA Toolkit, and name it in LIGHTSTUDIO_NVCC"


def gencode_flags(targets: list[Target]) -> list[str]:
    """The newest gets PTX too, which the driver compiles for a card that is newer still."""
    codes = [(one.capability, "compute" if one.ptx_only else "sm") for one in targets]
    codes.append((targets[-1].capability, "compute"))
    return [f"-gencode=arch=compute_{n},code={kind}_{n}" for n, kind in dict.fromkeys(codes)]
