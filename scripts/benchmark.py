"""Prints the tables of docs/speed.md. gsplat is timed too, if it and PyTorch are installed."""

import argparse
from pathlib import Path

from benchmarks import (
    browser,
    captures,
    commands,
    cpu,
    cpu_captures,
    effects,
    encoding,
    features,
    footage,
    gpu,
    growth,
    layers,
    segments,
    training,
)

from lightstudio.core.cache import uncached
from lightstudio.native.choice import open_device
from lightstudio.native.cuda import CudaDevice

GPU_SECTIONS = {
    "memory": gpu.memory,
    "gpu": gpu.frames,
    "api": gpu.api,
    "layer-memory": layers.memory,
    "capture-memory": captures.memory,
    "capture-gpu": captures.on_gpu,
    "training-memory": training.memory,
    "training-gpu": training.on_gpu,
}
SECTIONS = GPU_SECTIONS | {
    "cpu": cpu.frames,
    "capture-cpu": cpu_captures.on_cpu,
    "capture-camera": captures.default_camera,
    "training-cpu": training.on_cpu,
    "layers": layers.layers,
    "features": features.features,
    "effects": effects.effects,
    "tracing": features.tracing,
    "growth": growth.growth,
    "starting": commands.starting,
    "rendering": encoding.rendering,
    "encoder": encoding.encoder,
    "footage": footage.footage,
    "resuming": segments.resuming,
    "overhead": segments.overhead,
    "scaling": segments.scaling,
    "browser": browser.browser,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--captures", nargs="+", type=Path, default=captures.FILES)
    parser.add_argument("--places", nargs="+", type=Path, default=[], help="captures of places")
    parser.add_argument("--dataset", type=Path, help="photos with poses, to train on")
    parser.add_argument("--photo", type=Path, help="to time the start-up with")
    parser.add_argument(
        "--against",
        action="append",
        default=[],
        metavar="COMMAND",
        help="another lightstudio, for `starting` and `rendering` to time as well",
    )
    options = parser.parse_args()
    commands.PHOTO, commands.OTHER_PROGRAMS = options.photo, options.against
    training.DATASET = options.dataset and options.dataset.absolute()
    captures.FILES = [path.absolute() for path in options.captures]
    captures.PLACES = [path.absolute() for path in options.places]
    device = open_device(options.device)
    print(device.name)
    for name in options.only:
        if name in GPU_SECTIONS and not isinstance(device, CudaDevice):
            print(f"\nThe {name} section needs a GPU.")
            continue
        with uncached():
            SECTIONS[name](device)


if __name__ == "__main__":
    main()
