"""The undistorted photos. They wait in a file, and as many as fit stay on the device."""

import hashlib
import os
import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lightstudio.core.atomic_writes import writing
from lightstudio.core.vectors import Size
from lightstudio.formats.datasets.dataset import Lens, PhotoPixels, PosedPhoto
from lightstudio.formats.datasets.pixels import read_photo
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device, usable_cores
from lightstudio.train.views import TrainingView, intrinsics_of, is_distorted, resized

THUMBNAIL_SIDE = 96
MOST_READERS = 8  # each holds a whole decoded photo


class StoredPhoto(NamedTuple):
    offset: int
    size: Size
    thumbnail: NDArray[np.uint8]  # rows, columns, and the four bytes of a texel
    up: tuple[int, int]
    is_ignored: bool  # all of it


def texels_of(pixels: PhotoPixels, size: Size) -> NDArray[np.uint32]:
    """As ls_photo has them. Pillow's cubic filter is in integers, and the same everywhere."""

    def fitted(array: NDArray[np.uint8], how: Image.Resampling) -> NDArray[np.uint8]:
        return np.asarray(Image.fromarray(array).resize(size, how))

    rgb, texels = pixels.rgb, np.full((size[1], size[0], 4), abi.OPAQUE, np.uint8)
    if pixels.alpha is not None:
        rgb = ((rgb.astype(np.uint16) * pixels.alpha[..., None] + 127) // 255).astype(np.uint8)
        alpha = fitted(pixels.alpha, Image.Resampling.BICUBIC).astype(np.uint16)
        texels[..., 3] = (alpha * abi.OPAQUE + 127) // 255
    texels[..., :3] = fitted(rgb, Image.Resampling.BICUBIC)
    if pixels.ignored is not None:
        ignored = fitted(pixels.ignored * np.uint8(255), Image.Resampling.BILINEAR) > 0
        texels[ignored] = 0, 0, 0, abi.IGNORED
    return texels.view(np.uint32)[..., 0]


def native_photo(texels: Buffer) -> abi.Photo:
    return abi.Photo(texels=texels, width=texels.shape[1], height=texels.shape[0])


def undistorted(device: Device, texels: Buffer, lens: Lens, pinhole: Lens) -> Buffer:
    target = device.empty(pinhole.size[::-1], np.uint32)
    args = abi.UndistortArgs(source=native_photo(texels), target=native_photo(target))
    args.source_lens, args.target_lens = intrinsics_of(lens), intrinsics_of(pinhole)
    args.radial, args.tangential = lens.radial, lens.tangential
    device.run("undistort", args)
    return target


def reduced(device: Device, texels: Buffer, factor: int) -> Buffer:
    if factor == 1:
        return texels
    target = device.empty(tuple(side // factor for side in texels.shape), np.uint32)
    source = native_photo(texels)
    device.run("reduce", abi.ReduceArgs(source=source, target=native_photo(target), factor=factor))
    return target


class PhotoStore:
    def __init__(self, device: Device, folder: Path, cache_bytes: int) -> None:
        """The file has no name. It is in `folder`, since the system's may be held in memory."""
        self._device, self._folder, self._cache_bytes = device, folder, cache_bytes
        self._cached: dict[int, abi.Photo] = {}
        self._factor = self._used = 0
        self.stored: list[StoredPhoto] = []
        self.digest = hashlib.sha256()

    def __enter__(self) -> Self:
        with writing(self._folder):
            self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def read(
        self,
        photos: Sequence[PosedPhoto],
        views: Sequence[TrainingView],
        advance: Callable[[], None],
    ) -> None:
        def decode(photo: PosedPhoto, size: Size) -> tuple[NDArray[np.uint32], tuple[int, int]]:
            pixels = read_photo(photo, max(size))
            return texels_of(pixels, size), pixels.up

        readers = min(usable_cores(), MOST_READERS)
        with ThreadPoolExecutor(readers) as pool:
            waiting = deque(zip(photos, views, strict=True))
            started = deque[Future[tuple[NDArray[np.uint32], tuple[int, int]]]]()
            for photo, view in zip(photos, views, strict=True):
                while waiting and len(started) <= readers:
                    ahead, its_view = waiting.popleft()
                    started.append(pool.submit(decode, ahead, its_view.lens.size))
                self._add(*started.popleft().result(), photo.lens, view.lens)
                advance()

    def _add(
        self, texels: NDArray[np.uint32], up: tuple[int, int], lens: Lens, pinhole: Lens
    ) -> None:
        device, size = self._device, pinhole.size
        on_device = device.upload(texels)
        if is_distorted(lens):
            on_device = undistorted(device, on_device, resized(lens, size), pinhole)
            texels = device.download(on_device)
        factor = min(-(-max(size) // THUMBNAIL_SIDE), *size)
        small = np.array(device.download(reduced(device, on_device, factor)))
        is_ignored = bool(texels.min() >> 24 == abi.IGNORED)
        self.stored.append(
            StoredPhoto(self._file.tell(), size, small[..., None].view(np.uint8), up, is_ignored)
        )
        self.digest.update(texels.data)
        with writing(self._folder):
            texels.tofile(self._file)

    def texels(self, index: int) -> NDArray[np.uint32]:
        width, height = self.stored[index].size
        texels = np.empty((height, width), np.uint32)
        os.preadv(self._file.fileno(), [texels.data], self.stored[index].offset)
        return texels

    @cached_property
    def _memory(self) -> tuple[Buffer, Buffer, Buffer]:
        """For a streamed photo, whole and reduced, and for the cache. It is allocated only once,
        since a GPU's pool would keep the photos of every earlier resolution."""
        pixels = [one.size[0] * one.size[1] for one in self.stored]
        counts = max(pixels), max(pixels) // 4, min(sum(pixels), self._cache_bytes // 4)
        whole, small, cache = (self._device.empty(count, np.uint32) for count in counts)
        return whole, small, cache

    def on_device(self, index: int, factor: int) -> abi.Photo:
        """The photo may be overwritten by the next call."""
        if factor != self._factor:
            self._cached, self._factor, self._used = {}, factor, 0
        if photo := self._cached.get(index):
            return photo
        (whole, small, cache), (width, height) = self._memory, self.stored[index].size
        photo = abi.Photo(width=width // factor, height=height // factor)
        end, target = self._used + photo.width * photo.height, whole if factor == 1 else small
        # Every photo is used once in each round, so none is worth evicting for another.
        if end <= cache.shape[0]:
            target, self._used, self._cached[index] = cache.rows(self._used, end), end, photo
        photo.texels = target
        source = (target if factor == 1 else whole).rows(0, width * height)
        self._device.fill(source, self.texels(index))
        if factor > 1:
            full = abi.Photo(texels=source, width=width, height=height)
            self._device.run("reduce", abi.ReduceArgs(source=full, target=photo, factor=factor))
        return photo
