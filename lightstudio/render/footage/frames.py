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


class DeviceFrames:
    """It keeps the last few frames, so frames that are asked for in order are each decoded once."""

    def __init__(self, device: Device, footage: Footage, ahead: int = AHEAD) -> None:
        self.device, self.footage, self._ahead = device, footage, ahead
        self.size = map_size(footage.colours.aspect)
        self.findings, self._maps = empty_findings(device, self.size)
        coarse = self.findings.coarse
        self.cells = device.empty((coarse.height, coarse.width, abi.FRAME_FLOATS), np.float32)
        self._decoder = Decoder(device)
        # Colours are read ahead of their maps, so the two never share a reader.
        self._reader, self._map_readers = (
            ClipReader(footage.colours, ahead),
            dict[Clip, ClipReader](),
        )
        maps = filter(None, (footage.depth, *footage.masks))
        self._tables = {one: device.upload(one.table) for one in maps}
        self._colours: dict[int, Buffer] = {}
        self._surveyed: tuple[int, Surveying] | None = None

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

    def map(self, name: int) -> Buffer:
        """One of the last survey's."""
        cells = math.prod(self.size)
        return self._maps.rows(name * cells, (name + 1) * cells)

    def window(self, number: int) -> range:
        """The frames whose noise averages out that one's."""
        count = self.footage.colours.count
        first = max(min(number - abi.WINDOW // 2, count - abi.WINDOW), 0)
        return range(first, min(first + abi.WINDOW, count))

    def survey_args(self, number: int, how: Surveying) -> abi.SurveyFrameArgs:
        numbers = range(number, number + 1) if how.noise is None else self.window(number)
        window = self.colours(numbers)
        own, depth = window.pop(numbers.index(number)), self.footage.depth
        return abi.SurveyFrameArgs(
            window=(own, *window),
            noise=how.noise or 0,
            cover=self._cover(number, self.size),
            depth=self._map(depth, number, self.size) if depth else None,
            findings=self.findings,
            cells=self.cells,
            finds_backdrop=how.finds_backdrop,
            drops_backdrop=how.drops_backdrop,
        )

    def survey(self, number: int, how: Surveying) -> None:
        if self._surveyed != (number, how):
            self._surveyed = None
            self.device.run("survey_frame", self.survey_args(number, how))
            self._surveyed = number, how

    def texture(self, number: int, size: Size, as_surveyed: bool) -> tuple[abi.Texture, Buffer]:
        """`as_surveyed` takes its alpha from the last survey, which may have dropped a backdrop."""
        if as_surveyed:
            surveyed = self.map(abi.MAP_COVER), Layout(self.size, "grey", 16), 0
            cover: Buffer | None = self._decoder.map(*surveyed, None, size)
        else:
            cover = self._cover(number, size)
        alpha = self.footage.keeps_alpha and not as_surveyed
        return self._decoder.texture(self.planes(number), size, alpha, cover)
