"""A clip with its depth and its masks, opened and ready to trace."""

from dataclasses import replace
from pathlib import Path

from lightstudio.core.errors import InputError
from lightstudio.core.records import identity_record
from lightstudio.formats.footage.clip import Clip
from lightstudio.formats.footage.maps import MapClip, near_mask, read_depth_clip, read_mask_clip
from lightstudio.formats.footage.opening import open_clip
from lightstudio.formats.pictures.picture import PictureOptions

Files = tuple[Path, ...]  # one, or those of a sequence


@identity_record
class Footage:
    colours: Clip
    samples: tuple[int, ...]  # the frames that stand for all that are shown
    depth: MapClip | None = None
    masks: tuple[MapClip, ...] = ()
    keeps_alpha: bool = True  # a mask replaces it

    @property
    def maps(self) -> tuple[MapClip, ...]:
        return (self.depth, *self.masks) if self.depth else self.masks

    def files_at(self, number: int) -> list[Path]:
        own = self.colours.file_of(number)
        return [own, *(one.clip.file_of(one.number_for(number)) for one in self.maps)]


def read_footage(
    colours: Files, depth: Files, mask: Files, samples: tuple[int, ...], options: PictureOptions
) -> Footage:
    clip = open_clip(colours)
    footage = Footage(clip, samples)
    if mask or options.invert_mask:
        read = read_mask_clip(mask or colours, clip, samples)
        if not (mask or read.is_alpha or len(colours) > 1):
            raise InputError(f"{clip.path}: there is no mask or alpha to invert: name a mask")
        read = replace(read, table=1 - read.table) if options.invert_mask else read
        footage = replace(footage, masks=(read,), keeps_alpha=False)
    if depth:
        nearness, seen = read_depth_clip(depth, clip, samples, options.invert_depth)
        near = [near_mask(nearness, seen, options.keep_near)] if options.keep_near else []
        return replace(footage, depth=nearness, masks=(*footage.masks, *near))
    if options.keep_near is not None:
        raise InputError(
            f"{clip.path}: keeping its near part needs its depth: `lightstudio depth` makes that"
        )
    return footage
