"""What layers, logos, ink and deep outputs add to a frame."""

import statistics

from benchmarks import tables
from benchmarks.clock import Replay, wall_time
from benchmarks.gpu import peak_megabytes
from benchmarks.workload import SAMPLES, bike, cup, quoted, timeline_of
from lightstudio.native.abi import Packing
from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import Device
from lightstudio.render.renderer import Renderer

FRAME, ROUNDS = 30, 5
LOGO = f"[[layer]]\nsource = {quoted(SAMPLES / 'logo.svg')}\n"
CORNER = f"{LOGO}position = 'top-right'\nscale = 0.2\n"
GATHER = "transition = 'gather'\n"
TAGLINE = "[[layer]]\ntext = 'Films from points of light'\nsize = 0.05\nposition = 'bottom'\n"
PICTURE = cup().replace("[[shot]]", "[[layer]]")
CASES = {
    "One shot": "",
    "with a logo in the corner": CORNER,
    "with that logo gathering": CORNER + GATHER,
    "with a tagline": TAGLINE,
    "with that tagline and its shadow": f"{TAGLINE}shadow = 0.6\n",
    "with a full-size layer of light": PICTURE,
    "with a photo behind it": f"{PICTURE}order = -1\n",
    "One shot in ink": "look.style = 'ink'\n",
}
DEPTHS = {"One shot in 10 bits": Packing.YUV420P10, "One shot as linear planes": Packing.LINEAR}
# All fill the frame, cast shadows and fly, which takes the most memory.
EIGHT = "".join(
    f"{layer}shadow = 0.5\n{GATHER}exit = 'disperse'\n"
    for layer in (
        f"{PICTURE}order = -1\n",
        PICTURE,
        f"{PICTURE}look.style = 'ink'\n",
        bike().replace("[[shot]]", "[[layer]]") + "look.style = 'photo'\n",
        f"[[layer]]\nsource = {quoted(SAMPLES / 'blossom.spz')}\n",
        "[[layer]]\ntext = 'Eight'\n",
        f"{LOGO}fit = 'contain'\n",
        f"{LOGO}camera.move = 'glide'\n",
    )
)


def _times(device: Device, size: str) -> dict[str, float]:
    def replay(layers: str, packing: Packing = Packing.YUV420) -> Replay:
        frame = timeline_of(bike() + layers, size).describe(FRAME)
        return Replay(Renderer(device), frame, packing)

    replays = {name: replay(layers) for name, layers in CASES.items()}
    replays |= {name: replay("", packing) for name, packing in DEPTHS.items()}
    timed = Replay.whole if isinstance(device, CudaDevice) else wall_time
    # They take turns, since a machine's pace drifts.
    rounds = [{name: timed(one) for name, one in replays.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(times[name] for times in rounds) for name in replays}


def layers(device: Device) -> None:
    sizes = ["1080p", "4k"] if isinstance(device, CudaDevice) else ["1080p"]
    times = [_times(device, size) for size in sizes]
    tables.header("ms per frame", *sizes)
    for name in times[0]:
        tables.row(name, *(one[name] for one in times))


def memory(device: CudaDevice) -> None:
    shots = f"{bike(seconds=2)}{cup()}duration = 2\ntransition = 'morph'\n"
    tables.header("MB of device memory beyond the context", "8 bits", "16 bits", "EXR")
    for name, film in ("eight layers", ""), ("and shutter 180", "film.shutter = 180\n"):
        timeline = timeline_of(film + shots + EIGHT, "4k")
        packings = Packing.YUV420, Packing.RGB16, Packing.LINEAR
        tables.row(f"4k morph, {name}", *(peak_megabytes(device, timeline, p) for p in packings))
