"""The composite modes of COLRv1, which are those of the W3C's Compositing and Blending."""

from collections.abc import Callable

import numpy as np

from lightstudio.formats.text.gradients import Floats

_TINY = 1e-9

# The shares of the source and of the backdrop, from their alphas.
_PORTER_DUFF: dict[str, Callable[[Floats, Floats], tuple[Floats | int, Floats | int]]] = {
    "CLEAR": lambda source, back: (0, 0),
    "SRC": lambda source, back: (1, 0),
    "DEST": lambda source, back: (0, 1),
    "SRC_OVER": lambda source, back: (1, 1 - source),
    "DEST_OVER": lambda source, back: (1 - back, 1),
    "SRC_IN": lambda source, back: (back, 0),
    "DEST_IN": lambda source, back: (0, source),
    "SRC_OUT": lambda source, back: (1 - back, 0),
    "DEST_OUT": lambda source, back: (0, 1 - source),
    "SRC_ATOP": lambda source, back: (back, 1 - source),
    "DEST_ATOP": lambda source, back: (1 - back, source),
    "XOR": lambda source, back: (1 - back, 1 - source),
    "PLUS": lambda source, back: (1, 1),
}


def _hard_light(source: Floats, back: Floats) -> Floats:
    return np.where(source <= 0.5, 2 * source * back, 1 - 2 * (1 - source) * (1 - back))


def _soft_light(source: Floats, back: Floats) -> Floats:
    raised = np.where(back <= 0.25, ((16 * back - 12) * back + 4) * back, np.sqrt(back))
    return back + (2 * source - 1) * np.where(source <= 0.5, back * (1 - back), raised - back)


def _luminosity(colour: Floats) -> Floats:
    return 0.3 * colour[..., :1] + 0.59 * colour[..., 1:2] + 0.11 * colour[..., 2:]


def _with_luminosity(colour: Floats, of: Floats) -> Floats:
    level, chroma = _luminosity(of), colour - _luminosity(colour)
    below = level / np.maximum(-chroma.min(-1, keepdims=True), _TINY)
    above = (1 - level) / np.maximum(chroma.max(-1, keepdims=True), _TINY)
    return np.asarray(level + chroma * np.minimum(np.minimum(below, above), 1))


def _with_saturation(colour: Floats, of: Floats) -> Floats:
    own, wanted = (np.ptp(one, -1, keepdims=True) for one in (colour, of))
    return np.asarray((colour - colour.min(-1, keepdims=True)) * wanted / np.maximum(own, _TINY))


# Of colours that are not premultiplied.
_BLENDS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "SCREEN": lambda source, back: source + back - source * back,
    "OVERLAY": lambda source, back: _hard_light(back, source),
    "DARKEN": np.minimum,
    "LIGHTEN": np.maximum,
    "COLOR_DODGE": lambda source, back: np.minimum(back / np.maximum(1 - source, _TINY), 1),
    "COLOR_BURN": lambda source, back: 1 - np.minimum((1 - back) / np.maximum(source, _TINY), 1),
    "HARD_LIGHT": _hard_light,
    "SOFT_LIGHT": _soft_light,
    "DIFFERENCE": lambda source, back: np.abs(source - back),
    "EXCLUSION": lambda source, back: source + back - 2 * source * back,
    "MULTIPLY": np.multiply,
    "HSL_HUE": lambda source, back: _with_luminosity(_with_saturation(source, back), back),
    "HSL_SATURATION": lambda source, back: _with_luminosity(_with_saturation(back, source), back),
    "HSL_COLOR": _with_luminosity,
    "HSL_LUMINOSITY": lambda source, back: _with_luminosity(back, source),
}


def unpremultiplied(rgba: Floats) -> Floats:
    return np.clip(rgba[..., :3] / np.maximum(rgba[..., 3:], _TINY), 0, 1)


def composite(source: Floats, back: Floats, mode: str = "SRC_OVER") -> Floats:
    """All three are premultiplied RGBA, from 0 to 1. The modes have HarfBuzz's names."""
    own, behind = source[..., 3:], back[..., 3:]
    if mode in _PORTER_DUFF:
        first, second = _PORTER_DUFF[mode](own, behind)
        return np.minimum(source * first + back * second, 1)
    result, both = source * (1 - behind) + back * (1 - own), own * behind
    result[..., :3] += both * _BLENDS[mode](unpremultiplied(source), unpremultiplied(back))
    result[..., 3:] += both
    return result
