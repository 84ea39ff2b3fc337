"""Where a film is cut into segments."""

from collections.abc import Iterator
from itertools import pairwise

from lightstudio.score.timeline import Timeline

SECONDS = 2
FEWEST_FRAMES, MOST_FRAMES = 8, 240


def cut(timeline: Timeline, numbers: range) -> Iterator[range]:
    """Each shot is counted from its own start, so one that moves by whole frames keeps its
    segments. A range keeps the whole film's cuts, and so shares all but its ends with it."""
    length = min(max(round(SECONDS * timeline.fps), FEWEST_FRAMES), MOST_FRAMES)
    shortest, starts = length // 4, [0]
    for shot in timeline.shots:
        if shot.span.frames.start >= starts[-1] + shortest:
            starts.append(shot.span.frames.start)
    cuts = (
        number
        for start, stop in pairwise([*starts, timeline.frame_count])
        for number in range(start, max(stop - shortest, start) + 1, length)
        if numbers.start < number < numbers.stop
    )
    return (range(*ends) for ends in pairwise([numbers.start, *cuts, numbers.stop]))
