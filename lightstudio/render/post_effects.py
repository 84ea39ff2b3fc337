"""Finishes a frame that has effects: HDR effects, tone mapping, then LDR effects."""

from collections.abc import Callable
from pathlib import Path

from lightstudio.core.files import FileVersions
from lightstudio.effects.backend import Storage
from lightstudio.effects.chain import Chain
from lightstudio.effects.replay import Replay
from lightstudio.native.device import Device
from lightstudio.render.finishing import Finishing
from lightstudio.score.description import Effect, Frame

Draw = Callable[[Frame], Finishing]


def _files_of(effect: Effect) -> list[Path]:
    assets = [value for _, value in effect.values if isinstance(value, Path)]
    return [effect.code.kernel, effect.code.script, *assets]


class PostEffects:
    def __init__(self, device: Device) -> None:
        self._chain, self._replay = Chain(device), Replay()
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
                    finishing = draw(step)
                    image = self._apply(step, finishing)
        except BaseException:
            # A script and its node may now disagree about what has been sent.
            self._chain.reset_nodes()
            raise
        self._files = files
        return finishing, image

    def _apply(self, frame: Frame, finishing: Finishing) -> Storage | None:
        chain, image = self._chain, None
        if hdr_effects := [effect for effect in frame.effects if effect.code.stage == "hdr"]:
            image = chain.wrap("hdr", finishing.merge())
            for effect in hdr_effects:
                image = chain.apply(effect, image)
            # An effect that gives 8 bits has done its own tone mapping.
            if image.is_tone_mapped:
                self.tone_mapper = hdr_effects[-1].code.script
            else:
                finishing.tone_map(chain.as_stage("hdr", image).image())
                image = None
        else:
            finishing.finish()
        for effect in frame.effects[len(hdr_effects) :]:
            image = chain.apply(effect, image or chain.wrap("ldr", finishing.canvas.pixels))
        return image
