"""Runs the shipped effects, which are stages of the library, and keeps their memory."""

from typing import Any

import numpy as np

from lightstudio.core.vectors import Size
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.score.description import Effect, Frame

STREAK_COLUMNS = 192


class _TrailMemory:
    def __init__(self, held: abi.Image) -> None:
        self.held, self.has_alpha = held, False


class ShippedEffects:
    """For frames of one size. An hdr effect is added to a pass that has yet to run, so that the
    last of them is fused with the tone curve."""

    def __init__(self, device: Device, size: Size) -> None:
        self._device, self.size = device, size
        self._stride = size[0] + size[0] % 2
        self._trails: dict[object, _TrailMemory] = {}
        self._scratch: dict[object, Buffer] = {}
        self._turn = False

    def begin(self, frame: Frame, clear_memory: bool) -> None:
        """Frees the memory of trails that have ended."""
        if self._trails:
            running = () if clear_memory else [effect.code for effect in frame.effects]
            self._trails = {code: one for code, one in self._trails.items() if code in running}

    def add(self, name: str, effect: Effect, pending: abi.HdrPassArgs) -> abi.HdrPassArgs:
        """A pass takes one effect, so this may run `pending` and return another."""
        # A fringe reads each pixel many times, and only from planes.
        if pending.effect != abi.HdrEffect.NO_EFFECT or name == "fringe":
            pending = self._stored(pending)
        values: dict[str, Any] = dict(effect.values)
        if name == "trail":
            self._add_trail(pending, effect, values)
        elif name == "streak":
            self._add_streak(pending, values)
        else:
            pending.effect, pending.fringe = abi.HdrEffect.FRINGE, values["amount"]
        return pending

    def grain(self, effect: Effect, source: abi.Image, pixels: Buffer) -> None:
        values: dict[str, Any] = dict(effect.values)
        args = abi.GrainArgs(source=source, pixels=pixels, seed=effect.seed, frame=effect.number)
        args.width, args.height = self.size
        args.amount, args.chroma = values["amount"], values["chroma"]
        args.side = values["size"] * min(self.size) / 640
        self._device.run("grain", args)

    def _buffer(self, name: object, *shape: int) -> Buffer:
        if name not in self._scratch:
            self._scratch[name] = self._device.empty(shape, np.float32)
        return self._scratch[name]

    def _planar(self, planes: Buffer) -> abi.Image:
        return abi.Image(rows=planes, stride=self._stride, format=abi.Format.PLANAR)

    def _stored(self, pending: abi.HdrPassArgs) -> abi.HdrPassArgs:
        # Two images take turns, since a fringe cannot work in place.
        self._turn = pending.source.image.format == abi.Format.PLANAR and not self._turn
        pending.target = self._planar(self._buffer(self._turn, 4, self.size[1], self._stride))
        self._device.run("hdr_pass", pending)
        return hdr_pass_over(pending.target, self.size, bool(pending.has_alpha))

    def _add_trail(self, args: abi.HdrPassArgs, effect: Effect, values: dict[str, Any]) -> None:
        if not (memory := self._trails.get(effect.code)):
            held = self._device.zeros((4, self.size[1], self._stride), np.float32)
            memory = self._trails[effect.code] = _TrailMemory(self._planar(held))
        # Alpha stays 0 until a frame brings some, so until then it is left out.
        args.has_alpha = memory.has_alpha = memory.has_alpha or bool(args.has_alpha)
        args.effect, trail = abi.HdrEffect.TRAIL, args.trail
        trail.held, trail.fps = memory.held, values["fps"]
        trail.decay, trail.amount = values["decay"], values["amount"]

    def _add_streak(self, args: abi.HdrPassArgs, values: dict[str, Any]) -> None:
        columns, height = min(self.size[0], STREAK_COLUMNS), self.size[1]
        streaks = self._buffer("streaks", 2, columns, height)
        finding = abi.StreaksArgs(source=args.source, streaks=streaks, columns=columns)
        finding.levels = self._buffer("levels", columns, height)
        finding.highlights = self._buffer("highlights", columns, height)
        finding.radius, finding.threshold = max(min(self.size) / 220, 1), values["threshold"]
        finding.length = 0.06 * columns * values["length"]
        self._device.run("streaks", finding)
        args.effect, streak = abi.HdrEffect.STREAK, args.streak
        streak.streaks, streak.columns = streaks, columns
        streak.amount, streak.colour = values["amount"], values["color"]


def hdr_pass_over(image: abi.Image, size: Size, has_alpha: bool = True) -> abi.HdrPassArgs:
    """A pass that reads an image, and has no effect and no target yet."""
    args = abi.HdrPassArgs(has_alpha=has_alpha)
    source = args.source
    source.image, source.has_alpha = image, has_alpha
    source.width, source.height = size
    return args
