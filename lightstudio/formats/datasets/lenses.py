"""COLMAP's camera models, whose names other programs use too."""

from collections.abc import Sequence

from lightstudio.core.errors import InputError
from lightstudio.formats.datasets.dataset import Lens
from lightstudio.formats.datasets.listing import LARGEST

# In the order of their numbers in a binary model.
MODELS = (
    *("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "OPENCV_FISHEYE"),
    *("FULL_OPENCV", "FOV", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE", "THIN_PRISM_FISHEYE"),
    *("RAD_TAN_THIN_PRISM_FISHEYE", "SIMPLE_DIVISION", "DIVISION", "SIMPLE_FISHEYE", "FISHEYE"),
    *("EUCM", "EQUIRECTANGULAR"),
)
_PARAMETERS = {
    "SIMPLE_PINHOLE": "f cx cy",
    "PINHOLE": "fx fy cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "OPENCV": "fx fy cx cy k1 k2 p1 p2",
    "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6",
}
_MOST_PIXELS_A_SIDE = 1 << 20


def parameters_of(model: str, location: str) -> list[str]:
    """Refuses a model that cannot be trained on."""
    if model not in _PARAMETERS:
        raise InputError(
            f"{location}: the camera model is {model:.40}, and only pinhole, radial and OpenCV "
            "lenses can be trained on: make pinhole photos with `colmap image_undistorter`, and "
            "name the folder that it writes"
        )
    return _PARAMETERS[model].split()


def lens_of(model: str, size: Sequence[float], values: Sequence[float], location: str) -> Lens:
    names = parameters_of(model, location)
    named = dict(zip(names, values, strict=False))
    fx, fy = (named.get(name, named.get("f", 0)) for name in ("fx", "fy"))
    if len(values) != len(names) or not all(abs(value) < LARGEST for value in values):
        cause = f"a {model} camera takes {len(names)} finite numbers"
    elif not all(1 <= side <= _MOST_PIXELS_A_SIDE for side in size):
        cause = "the camera's width or height is not a number of pixels"
    elif min(fx, fy) < 1:
        cause = "the camera's focal length is below one pixel"
    else:
        radial = tuple(named.get(f"k{n}", 0.0) for n in range(1, 7))
        tangential = named.get("p1", 0.0), named.get("p2", 0.0)
        width, height = map(round, size)
        return Lens((width, height), fx, fy, named["cx"], named["cy"], radial, tangential)
    raise InputError(f"{location}: {cause}: export the cameras again")
