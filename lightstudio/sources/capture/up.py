"""Guesses which way is up in a capture. Few files say, and many break their format's convention."""

import numpy as np

from lightstudio.core.exact import cos_degrees
from lightstudio.core.records import record
from lightstudio.core.vectors import Vector, add, direction, dot
from lightstudio.formats.captures.gaussians import Gaussians, PointCloud, UpHint
from lightstudio.sources.capture.up_cues import Cues, cues_both_ways
from lightstudio.sources.capture.up_lines import Lines
from lightstudio.sources.capture.up_planes import plane_normals
from lightstudio.sources.capture.up_sample import Sample, along, sample_of

_AXES: tuple[Vector, ...] = (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (1.0, 0.0, 0.0)
_SAME_COSINE, _SIMILAR_COSINE, _HAND_HELD_COSINE = cos_degrees(3), cos_degrees(15), cos_degrees(50)
_CONVENTION_WEIGHT = 0.3  # the score added for agreeing with the format's convention
_SURE_MARGIN = 0.6  # over the runner-up; more than the convention alone can give
_STRONG_EVIDENCE = 1  # more evidence than any one cue can give
_CLEAR_GROUND = 0.3
_THIN = 0.3  # of the mean radius
_LINED_UP, _FULLY_LINED_UP = 3, 10  # times more than by chance
_LINE_WEIGHT = 1.5  # the score added for the strongest line
_TILTED_WEIGHT = 1  # a frame that no program has levelled still has its first camera's up


@record
class Up:
    axis: Vector  # of length 1
    sure: bool


def guess_up(capture: Gaussians | PointCloud) -> Up:
    hint = capture.up_hint
    convention = direction(hint.axis) if hint else None
    if hint and convention and hint.stated:
        return Up(convention, sure=True)
    sample = sample_of(capture)
    if sample is None:
        return Up(convention or _AXES[0], sure=False)

    guess, evidence = _from_shape(sample, hint)
    if guess.sure or not isinstance(capture, Gaussians):
        return guess
    lines = Lines.of(capture)
    strengths = {_snapped(line): lines.concentration(line) for line in lines.strongest()}
    if is_wall := evidence is None:
        strengths = {line: n for line, n in strengths.items() if not _is_flat(sample, line)}
    if max(strengths.values(), default=0) < _LINED_UP:
        return guess
    # An object may lean, so a good guess that is near its strongest line stands.
    strongest = max(strengths, key=lambda line: strengths[line])
    if (evidence or 0) > _STRONG_EVIDENCE and abs(dot(strongest, guess.axis)) > _SIMILAR_COSINE:
        return guess
    if all(abs(dot(line, guess.axis)) < _SIMILAR_COSINE for line in strengths):
        strengths[guess.axis] = lines.concentration(guess.axis)
    plumb = _from_lines(strengths, sample, hint)
    return Up(plumb.axis, plumb.sure and not is_wall)


def _from_lines(strengths: dict[Vector, float], sample: Sample, hint: UpHint | None) -> Up:
    most = max(*strengths.values(), _FULLY_LINED_UP)
    scores = {}
    for line, strength in strengths.items():
        ways = line, add((0, 0, 0), line, -1)
        for up, cues in zip(ways, cues_both_ways(sample, line), strict=True):
            weight = _CONVENTION_WEIGHT + _TILTED_WEIGHT * (not _is_axis(up))
            prior = weight * _agreement(up, hint) - 0.5 * (not _is_plausible(up, hint))
            scores[up] = cues.evidence + _LINE_WEIGHT * strength / most + prior
    best, second, *_ = sorted(scores, key=lambda up: -scores[up])
    return Up(best, sure=scores[best] - scores[second] > _SURE_MARGIN)


def _snapped(line: Vector) -> Vector:
    return next((axis for axis in _AXES if abs(dot(axis, line)) > _SAME_COSINE), line)


def _from_shape(sample: Sample, hint: UpHint | None) -> tuple[Up, float | None]:
    """The guess, and its evidence. That is None where the capture seems to be a wall."""
    convention = direction(hint.axis) if hint else None
    cues = _candidates(sample)
    scores = {up: cues[up].evidence + _CONVENTION_WEIGHT * _agreement(up, hint) for up in cues}
    credible = [a for a in cues if cues[a].evidence > _STRONG_EVIDENCE or _is_plausible(a, hint)]
    best = max(credible, key=lambda axis: scores[axis])
    similar = [axis for axis in cues if dot(axis, best) > _SIMILAR_COSINE]
    margin = scores[best] - max(score for axis, score in scores.items() if axis not in similar)
    # The cues barely change over a few degrees, so prefer the ground plane's precise normal.
    grounds = (axis for axis in similar if cues[axis].ground > _CLEAR_GROUND)
    best = next(grounds, best)
    if convention and abs(dot(best, convention)) < _HAND_HELD_COSINE and _is_flat(sample, best):
        # A poster or a wall looks just like a ground with nothing on it.
        return Up(convention, sure=False), None
    # A slanted wall can match the convention by chance, so a tilted axis is judged on cues alone.
    support = scores[best] if _is_axis(best) else cues[best].evidence
    return Up(best, sure=margin > _SURE_MARGIN and support > _STRONG_EVIDENCE), cues[best].evidence


def _is_flat(sample: Sample, normal: Vector) -> bool:
    heights = np.sort(along(sample.position, normal))
    return bool(heights[-len(heights) // 10] - heights[len(heights) // 10] < _THIN)


def _is_axis(up: Vector) -> bool:
    return max(map(abs, up)) == 1


def _agreement(up: Vector, convention: UpHint | None) -> float:
    if convention is None:
        return 0
    cosine = dot(up, direction(convention.axis))
    return abs(cosine) if convention.either_way else max(cosine, 0)


def _is_plausible(up: Vector, convention: UpHint | None) -> bool:
    """A capture is usually aligned with an axis, or has the tilt of a hand-held camera."""
    return convention is None or _is_axis(up) or _agreement(up, convention) > _HAND_HELD_COSINE


def _candidates(sample: Sample) -> dict[Vector, Cues]:
    """Both normals of each large plane, largest first, and then both directions of each axis."""
    cues: dict[Vector, Cues] = {}
    for normal in *plane_normals(sample.position), *_AXES:
        line = _snapped(normal)
        if not any(dot(line, other) > _SAME_COSINE for other in cues):
            cues[line], cues[add((0, 0, 0), line, -1)] = cues_both_ways(sample, line)
    return cues
