"""kernels/lightstudio.h in ctypes. The fields are explained there."""

from ctypes import Structure, c_float, c_int32, c_uint32, c_void_p
from enum import IntEnum
from typing import Any

VERSION = 1
RANKS = 1 << 20
MAX_STARS = 1024
MAX_LEVELS = 13
PAD = 8
BLOCK = 16
ERAS = 4
PLANES = 14
MAPS = 10 + ERAS
STYLES = {"light": 0, "photo": 1}
CHANNELS = {"light": 3, "photo": 4}
UNIT_POWER = 1 << 14  # of a white point of average weight
STAMP_SUM = 1 << 16  # of a stamp's weights


class Packing(IntEnum):
    RGB = 0
    YUV420 = 1


def _fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class Options(Structure):
    _fields_ = _fields((c_void_p, "stream"), (c_int32, "ordinal threads portable"))


class Cloud(Structure):
    _fields_ = _fields((c_void_p, "planes"), (c_int32, "count"))


class Picture(Structure):
    _fields_ = _fields(
        (c_void_p, "rgb mask depth decode"), (c_int32, "width height depth_width depth_height")
    )


class Maps(Structure):
    _fields_ = _fields((c_void_p, "cells"), (c_int32, "width height"))


class SurveyArgs(Structure):
    _fields_ = _fields((Picture, "picture"), (Maps, "maps"), (c_void_p, "blocks"))


class WeighArgs(Structure):
    _fields_ = _fields(
        (Maps, "maps"),
        (c_void_p, "blocks"),
        (c_float, "subject typical_edge depth_trust"),
        (c_int32, "feather even"),
    )


class Tiling(Structure):
    _fields_ = _fields(
        (c_void_p, "ranking tiles"),
        (c_int32, "tile_count tile_side"),
        (c_float * ERAS, "era_end era_rate"),
    )


class SampleArgs(Structure):
    _fields_ = _fields(
        (Picture, "picture"),
        (Maps, "maps"),
        (Tiling, "tiling"),
        (c_void_p, "keys found"),
        (c_int32, "capacity most_ranks"),
        (c_float, "horizon"),
    )


class SortArgs(Structure):
    _fields_ = _fields((c_void_p, "keys spare"), (c_int32, "count"))


class PlaceArgs(Structure):
    _fields_ = _fields(
        (Picture, "picture"),
        (Maps, "maps"),
        (Tiling, "tiling"),
        (c_void_p, "keys"),
        (Cloud, "cloud"),
        (c_float, "eye nearest farthest"),
    )


class ArrangeArgs(Structure):
    _fields_ = _fields((Cloud, "source arranged"), (c_void_p, "keys spare"))


class Level(Structure):
    _fields_ = _fields((c_int32, "width height stride origin"))


class Pyramid(Structure):
    _fields_ = _fields((Level * MAX_LEVELS, "level"), (c_int32, "levels cells style"))


class Camera(Structure):
    _fields_ = _fields(
        (c_float * 3, "position right down forward"),
        (c_float * 2, "centre"),
        (c_float, "focal focus aperture"),
    )


class Lamp(Structure):
    _fields_ = _fields((c_float * 3, "position colour ambient"))


class DrawArgs(Structure):
    _fields_ = _fields(
        (Cloud, "cloud"),
        (Camera, "camera"),
        (Lamp, "lamp"),
        (Pyramid, "pyramid"),
        (c_void_p, "sums"),
        (c_uint32, "seed"),
        (c_float, "time eye variance sparkle twinkle star_power dust occlusion"),
    )


class CollapseArgs(Structure):
    _fields_ = _fields(
        (Pyramid, "pyramid"), (c_void_p, "sums light glow"), (c_float * MAX_LEVELS, "keep bloom")
    )


class Layer(Structure):
    _fields_ = _fields((Pyramid, "pyramid"), (c_void_p, "light"), (c_float, "keep gain exposure"))


class FlattenArgs(Structure):
    _fields_ = _fields((Layer, "layer"), (c_void_p, "rgba"))


class FinishArgs(Structure):
    _fields_ = _fields((Layer, "layer"), (c_float * 3, "background"), (c_void_p, "pixels"))


class PackArgs(Structure):
    _fields_ = _fields((c_void_p, "pixels bytes"), (c_int32, "width height packing"))


# Every call is `status ls_NAME(context, const ARGS*)`.
CALLS: dict[str, type[Structure]] = {
    "open": Options,
    "survey": SurveyArgs,
    "weigh": WeighArgs,
    "sample": SampleArgs,
    "sort": SortArgs,
    "place": PlaceArgs,
    "arrange": ArrangeArgs,
    "splat": DrawArgs,
    "discs": DrawArgs,
    "collapse": CollapseArgs,
    "flatten": FlattenArgs,
    "finish": FinishArgs,
    "pack": PackArgs,
}
