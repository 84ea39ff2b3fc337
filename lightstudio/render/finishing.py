"""One frame, from its plan to its packed pixels."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.vectors import Vector
from lightstudio.effects.shipped import hdr_pass_over
from lightstudio.formats.points import nearest_levels
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Download
from lightstudio.render.canvas import Canvas
from lightstudio.render.compositor import Composite, Compositor, disjoint
from lightstudio.render.packings import OF_BYTES, packed_shape
from lightstudio.render.planning import FramePlan
from lightstudio.render.pyramids import BLACK, backdrop_of
from lightstudio.render.resources import Stencil

MOST_PATCHED = 0.6  # of the frame. Past that, it is quicker to composite all of it


class Finishing:
    """The fused stages and the compositor give the same bits, so it takes whichever is quicker.
    With `is_deep`, it keeps the whole frame's composite, for outputs of over 8 bits."""

    def __init__(
        self,
        canvas: Canvas,
        compositor: Compositor,
        plan: FramePlan,
        background: Vector | None,
        is_deep: bool,
    ) -> None:
        self.canvas, self._compositor, self._device = canvas, compositor, canvas.device
        self._plan, self._background, self._is_deep = plan, background, is_deep
        self._whole: Composite | None = None
        self._deep: Buffer | None = None
        self._combined: abi.HdrPassArgs | None = None  # its source is the canvas's `merged`

    def _whole_frame(self) -> Composite:
        self._whole = self._whole or self._compositor.whole_frame(self._plan, self._background)
        return self._whole

    def _develop(self, composite: Composite, pixels: Buffer | None, deep: Buffer | None) -> None:
        args = abi.DevelopArgs(composite=composite.native, pixels=pixels, deep=deep)
        args.background, args.transparent = self._background or BLACK, self._background is None
        args.stride = self.canvas.stride
        self._device.run("develop", args)

    def finish(self, packed: Buffer | None = None, packing: abi.Packing = abi.Packing.RGB) -> None:
        """Fills the canvas's pixels, and `packed` if it is given."""
        canvas, plan, background = self.canvas, self._plan, self._background
        rects = disjoint(layer.viewport.rect for layer in (*plan.behind, *plan.over))
        is_small = sum(rect.area for rect in rects) <= MOST_PATCHED * math.prod(canvas.size)
        composites: Iterable[Composite]
        if is_small and canvas.can_finish(plan.shots) and not (self._is_deep or self._whole):
            canvas.draw(*plan.shots, background=background)
            canvas.finish(background, packed, packing)
            composites = (self._compositor.patch(rect, plan, background) for rect in rects)
        else:
            composites = [self._whole_frame()]
        for composite in composites:
            self._develop(composite, canvas.pixels, None)
            if packed:
                canvas.pack(packed, packing, composite.rect)

    def merge(self) -> abi.HdrPassArgs:
        """A pass that reads the frame as one linear image, for `store` or `tone_map` to run."""
        canvas, plan = self.canvas, self._plan
        if canvas.can_merge(plan.shots) and not (plan.behind or plan.over or self._is_deep):
            canvas.draw(*plan.shots, background=self._background)
            return canvas.merge()
        self._device.run("combine", self._combine_args(image := self._merged_image()))
        self._combined = hdr_pass_over(image, canvas.size)
        return self._combined

    def store(self, pending: abi.HdrPassArgs) -> Buffer:
        """Runs the pass into floats, four to a pixel."""
        if pending is not self._combined or pending.effect != abi.HdrEffect.NO_EFFECT:
            pending.target = self._merged_image()
            self._device.run("hdr_pass", pending)
        return self.canvas.merged

    def tone_map(self, pending: abi.HdrPassArgs) -> None:
        if not self._whole:
            return self.canvas.tone_map(pending, self._background)
        linear = pending.source.image
        if pending.effect != abi.HdrEffect.NO_EFFECT:
            self.store(pending)
            linear = pending.target
        self._device.run("split", self._combine_args(linear))
        return self.finish()

    def _merged_image(self) -> abi.Image:
        canvas = self.canvas
        return abi.Image(rows=canvas.merged, stride=canvas.stride, format=abi.Format.FLOATS)

    def _combine_args(self, image: abi.Image) -> abi.CombineArgs:
        whole = self._whole_frame()
        args = abi.CombineArgs(composite=whole.native, image=image, width=self.canvas.size[0])
        args.has_surface, args.has_light = whole.has_surface, whole.has_light
        return args

    def deepen(self, after_effects: bool) -> None:
        """Makes the pixels of 16 bits. Call it before any title is painted."""
        self._deep = self._device.empty(self.canvas.pixels.shape, np.uint64)
        self._develop(
            self._whole_frame(), self.canvas.pixels if after_effects else None, self._deep
        )

    def paint(
        self, stencil: Stencil, colour: Vector, opacity: float, packings: Collection[abi.Packing]
    ) -> None:
        """On whatever those packings are made from."""
        red, green, blue = nearest_levels(colour).tolist()
        args = abi.TitleArgs(deep=self._deep, stride=self.canvas.stride)
        if not OF_BYTES.isdisjoint(packings):
            args.pixels = self.canvas.pixels
        if abi.Packing.LINEAR in packings:
            args.composite, args.backdrop = (
                self._whole_frame().native,
                backdrop_of(self._background),
            )
        args.left, args.top, args.width, args.height = stencil.rectangle
        args.coverage, args.colour = stencil.coverage, red | green << 8 | blue << 16
        args.opacity = round(opacity * abi.FULL_OPACITY)
        self._device.run("title", args)

    def read_deep(self, packing: abi.Packing) -> Download:
        words = self._device.empty(packed_shape(packing, self.canvas.size), np.uint16)
        args = abi.PackDeepArgs(deep=self._deep, words=words, packing=packing)
        args.width, args.height = self.canvas.size
        self._device.run("pack_deep", args)
        return self._device.hand_over(words)

    def read_linear(self, depth: FramePlan) -> Download:
        """Call it last, since depth takes the composite's memory."""
        halves = self._device.empty(packed_shape(abi.Packing.LINEAR, self.canvas.size), np.uint16)
        args = abi.PackLinearArgs(composite=self._whole_frame().native, halves=halves)
        args.background, args.transparent = self._background or BLACK, self._background is None
        args.width = self.canvas.size[0]
        self._device.run("pack_linear", args)
        args.composite, args.is_depth = self._compositor.whole_frame(depth, BLACK).native, True
        self._device.run("pack_linear", args)
        download = self._device.hand_over(halves)

        def as_halves() -> NDArray[Any]:
            return download().view(np.float16)

        return as_halves
