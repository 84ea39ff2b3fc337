"""Finishes a frame that has effects: HDR effects, tone mapping, then LDR effects."""

from collections.abc import Callable
from pathlib import Path

from lightstudio.core.errors import InputError
from lightstudio.core.files import FileVersions
from lightstudio.effects.backend import Storage
from lightstudio.effects.chain import Chain
from lightstudio.effects.replay import Replay
from lightstudio.effects.shipped import ShippedEffects, hdr_pass_over
from lightstudio.native.device import Device
from lightstudio.render.finishing import Finishing
from lightstudio.score.description import Effect, EffectCode, Frame, ShippedCode

Draw = Callable[[Frame], Finishing]


def _files_of(effect: Effect) -> list[Path]:
    if isinstance(effect.code, ShippedCode):
        return []
    assets = [value for _, value in effect.values if isinstance(value, Path)]
    return [effect.code.kernel, effect.code.script, *assets]


class PostEffects:
    def __init__(self, device: Device) -> None:
        self._device, self._chain, self._replay = device, Chain(device), Replay()
        self._shipped = ShippedEffects(device, (0, 0))
        self.run_scripts_ahead = self._chain.run_scripts_ahead
        self._files: set[Path] = set()  # of the effects that are running
        self.tone_mapper: Path | None = None  # the script of an effect that has done its own

    def finish(
        self, frame: Frame, draw: Draw, versions: FileVersions
    ) -> tuple[Finishing, Storage | None]:
        """Also returns the image that replaces the canvas's pixels, if there is one."""
        files = {file for effect in frame.effects for file in _files_of(effect)}
        # An effect reads its files when it starts, so only then are they checked.
        new, self._files = files - self._files, set()
        try:
            with versions.reading(new):
                for step, clear_memory in self._replay.steps(frame):
                    # Compile before drawing, so that a kernel's error shows before a slow trace.
                    self._chain.begin(step, clear_memory)
                    if self._shipped.size != step.size:
                        self._shipped = ShippedEffects(self._device, step.size)
                    self._shipped.begin(step, clear_memory)
                    finishing = draw(step)
                    image = self._apply(step, finishing)
        except BaseException:
            # A script and its node may now disagree about what has been sent.
            self._chain.reset_nodes()
            raise
        self._files = files
        return finishing, image

    def _apply(self, frame: Frame, finishing: Finishing) -> Storage | None:
        chain, canvas, image = self._chain, finishing.canvas, None
        if hdr_effects := [effect for effect in frame.effects if effect.code.stage == "hdr"]:
            image = self._apply_hdr(hdr_effects, finishing)
        else:
            finishing.finish()
        for effect in frame.effects[len(hdr_effects) :]:
            if isinstance(effect.code, EffectCode):
                image = chain.apply(effect, image or chain.wrap("ldr", canvas.pixels))
            else:
                source = chain.as_stage("ldr", image).image() if image else canvas.image
                self._shipped.grain(effect, source, canvas.pixels)
                image = None
        return image

    def _apply_hdr(self, effects: list[Effect], finishing: Finishing) -> Storage | None:
        """Fills the canvas's pixels, unless the last effect does its own tone mapping."""
        chain, size = self._chain, finishing.canvas.size
        pending = finishing.merge()
        image: Storage | None = None  # holds the frame in place of the pass, after a kernel
        for effect in effects:
            code = effect.code
            if image and image.is_tone_mapped:
                name = code.kernel.stem if isinstance(code, EffectCode) else code.name
                raise InputError(
                    f"{self.tone_mapper}: it gives 8 bits, which are past tone, "
                    f"so the hdr effect {name} cannot follow: put that first"
                )
            if isinstance(code, EffectCode):
                image = chain.apply(effect, image or chain.wrap("hdr", finishing.store(pending)))
                if image.is_tone_mapped:
                    self.tone_mapper = code.script
            else:
                if image:
                    pending = hdr_pass_over(chain.as_stage("hdr", image).image(), size)
                pending, image = self._shipped.add(code.name, effect, pending), None
        if image and image.is_tone_mapped:
            return image
        if image:
            pending = hdr_pass_over(chain.as_stage("hdr", image).image(), size)
        finishing.tone_map(pending)
        return None
