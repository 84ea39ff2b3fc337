"""A clip's frames on a device: their colours, their depth and cover, and their surveys."""

import math
from typing import NamedTuple

import numpy as np

from lightstudio.core.vectors import Size
from lightstudio.formats.footage.clip import Clip
from lightstudio.formats.footage.footage import Footage
from lightstudio.formats.footage.maps import MapClip
from lightstudio.formats.footage.planes import Layout, Planes
from lightstudio.formats.footage.reader import AHEAD, ClipReader
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.render.footage.decoding import Decoder
from lightstudio.render.points.survey import empty_findings

CELLS = 768 * 432  # of the maps: about one for each point of the usual number


class Surveying(NamedTuple):
    finds_backdrop: bool = True
    drops_backdrop: bool = False
    noise: float | None = None  # as a deviation. With None, no neighbouring frame is read


def map_size(aspect: float) -> Size:
    height = min(math.sqrt(CELLS / aspect), abi.MAP_SIDE, abi.MAP_SIDE / aspect)
    across, down = (max(round(side / abi.COARSE), 2) for side in (height * aspect, height))
    return across * abi.COARSE, down * abi.COARSE


class FrameSurvey:
    """The maps of one frame."""

    def __init__(self, device: Device, size: Size) -> None:
        self.size, self.is_complete = size, False
        self.findings, self._cells = empty_findings(device, size)
        patches = device.empty(abi.PATCH_FLOATS, np.float32)
        self.native = abi.FrameMaps(findings=self.findings, patches=patches)

    def map(self, name: int) -> Buffer:
        cells = math.prod(self.size)
        return self._cells.rows(name * cells, (name + 1) * cells)


class DeviceFrames:
    """It keeps the last few frames, so frames that are asked for in order are each decoded once."""

    def __init__(
        self, device: Device, footage: Footage, how: Surveying, ahead: int = AHEAD
    ) -> None:
        self.device, self.footage, self._how, self._ahead = device, footage, how, ahead
        self.size, self._decoder = map_size(footage.colours.aspect), Decoder(device)
        self._reader = ClipReader(footage.colours, ahead)
        # Colours are read ahead of their maps, so the two never share a reader.
        self._map_readers: dict[Clip, ClipReader] = {}
        self._tables = {one: device.upload(one.table) for one in footage.maps}
        self._colours: dict[int, Buffer] = {}
        self._surveys: dict[int, FrameSurvey] = {}

    def close(self) -> None:
        for reader in self._reader, *self._map_readers.values():
            reader.close()

    def planes(self, number: int) -> Planes:
        return self._reader.frame(number)

    def colours(self, numbers: range) -> list[Buffer]:
        self._colours = {n: colours for n, colours in self._colours.items() if n in numbers}
        for number in numbers:
            if number not in self._colours:
                how = self.planes(number), self.size, self.footage.keeps_alpha
                self._colours[number] = self._decoder.colours(*how)
        return [self._colours[number] for number in numbers]

    def _map(self, which: MapClip, number: int, size: Size, times: Buffer | None = None) -> Buffer:
        if which.clip not in self._map_readers:
            self._map_readers[which.clip] = ClipReader(which.clip, self._ahead)
        planes = self._map_readers[which.clip].frame(which.number_for(number))
        stored = self.device.upload(planes.samples), planes.layout, which.plane_of(planes)
        return self._decoder.map(*stored, self._tables[which], size, times)

    def _cover(self, number: int, size: Size) -> Buffer | None:
        cover = None
        for mask in self.footage.masks:
            cover = self._map(mask, number, size, cover)
        return cover

    def _around(self, number: int, count: int) -> range:
        """That many frames, with this one as near to their middle as the clip's ends allow."""
        count, last = 1 if self._how.noise is None else count, self.footage.colours.count
        first = max(min(number - count // 2, last - count), 0)
        return range(first, min(first + count, last))

    def _mapped(self, number: int, survey: FrameSurvey) -> FrameSurvey:
        colours = self.colours(numbers := self._around(number, abi.NOISE_FRAMES))
        own, depth = colours.pop(numbers.index(number)), self.footage.depth
        args = abi.MapFrameArgs(colours=(own, *colours), frame=survey.native)
        args.noise, args.finds_backdrop = self._how.noise or 0, self._how.finds_backdrop
        args.cover = self._cover(number, self.size)
        args.depth = self._map(depth, number, self.size) if depth else None
        self.device.run("map_frame", args)
        survey.is_complete = False
        return survey

    def survey(self, number: int, sums: tuple[Buffer, Buffer] | None = None) -> FrameSurvey:
        """It holds until another frame is surveyed. `sums` are for its blocks and its summary, and
        ask for a survey that is whole and that the caller may keep."""
        numbers, kept = self._around(number, abi.BACKDROP_FRAMES), self._surveys
        spare = [kept.pop(other) for other in list(kept) if other not in numbers]
        for other in numbers:
            if other not in kept:
                reused = spare.pop() if spare else FrameSurvey(self.device, self.size)
                kept[other] = self._mapped(other, reused)
        if not kept[number].is_complete:
            order = [number, *(other for other in numbers if other != number)]
            args = abi.SurveyFrameArgs(frames=tuple(kept[other].native for other in order))
            args.shares = tuple(max(abi.BACKDROP_FRAMES - abs(n - number), 1) for n in order)
            args.blocks, args.summary = sums or (None, None)
            args.has_depth, args.drops_backdrop = bool(self.footage.depth), self._how.drops_backdrop
            self.device.run("survey_frame", args)
            kept[number].is_complete = True
        return kept.pop(number) if sums else kept[number]

    def texture(self, number: int, size: Size) -> tuple[abi.Texture, Buffer]:
        """And its texels."""
        if self._how.drops_backdrop:
            left = self.survey(number).map(abi.MAP_COVER), Layout(self.size, "grey", 16), 0
            cover: Buffer | None = self._decoder.map(*left, None, size)
        else:
            cover = self._cover(number, size)
        alpha = self.footage.keeps_alpha and not self._how.drops_backdrop
        return self._decoder.texture(self.planes(number), size, alpha, cover)
