"""Renders frames into sinks, which write on their own threads while the next frames are drawn."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing

from lightstudio.core.files import FileVersions
from lightstudio.encode.sinks import Sink
from lightstudio.render.renderer import Packed, Renderer
from lightstudio.score.source import Source
from lightstudio.score.timeline import FrameSource

# Frames that wait to be written keep an encoder busy while the host prepares a shot or the music.
BYTES_IN_FLIGHT, FEWEST_IN_FLIGHT, MOST_IN_FLIGHT = 128 << 20, 8, 40


def read_ahead(
    sources: list[Source], versions: FileVersions, stack: ExitStack
) -> Callable[[], None]:
    """Reads the sources on another thread, so that a bad one stops the film early without a good
    one delaying its start. The function that it returns raises any error found so far."""

    def read(source: Source) -> None:
        with versions.reading(source.files):
            source.read()

    reader = ThreadPoolExecutor(1)
    stack.callback(reader.shutdown, wait=False, cancel_futures=True)
    reads = deque(reader.submit(read, source) for source in sources)

    def raise_if_unreadable() -> None:
        while reads and reads[0].done():
            reads.popleft().result()

    return raise_if_unreadable


def render_into(
    frame_source: FrameSource,
    renderer: Renderer,
    numbers: range,
    sinks: Sequence[Sink],
    on_frame: Callable[[], None] = lambda: None,
    on_written: Callable[[], None] = lambda: None,
) -> None:
    def checked_frames() -> Generator[Packed, None, None]:
        frames = renderer.stream(frame_source, numbers, {sink.packing for sink in sinks})
        with closing(frames), ExitStack() as stack:
            for number, packed in zip(numbers, frames, strict=True):
                if number == numbers.start:
                    later = frame_source.sources_in(numbers)[1:]
                    raise_if_unreadable = read_ahead(later, renderer.versions, stack)
                raise_if_unreadable()
                yield packed

    write_frames(checked_frames(), numbers, sinks, on_frame, on_written)


def write_frames(
    frames: Generator[Packed, None, None],
    numbers: range,
    sinks: Sequence[Sink],
    on_frame: Callable[[], None] = lambda: None,
    on_written: Callable[[], None] = lambda: None,
) -> None:
    """Either every sink's output appears whole, or none does. `on_written` is called once no frame
    will be read again, while encoders may still be at work."""
    in_flight: deque[list[Future[None]]] = deque()

    def drain(leaving: int) -> None:
        while in_flight and (len(in_flight) > leaving or all(w.done() for w in in_flight[0])):
            for write in in_flight.popleft():
                write.result()
            on_frame()

    with ExitStack() as stack:
        for sink in sinks:
            sink.open(stack)
        pools = [ThreadPoolExecutor(sink.writers) for sink in sinks]
        for sink, pool in zip(sinks, pools, strict=True):
            stack.callback(pool.shutdown, cancel_futures=True)
            stack.callback(sink.abandon)
        for number, packed in zip(numbers, stack.enter_context(closing(frames)), strict=True):
            in_flight.append(
                [
                    pool.submit(sink.write, number, packed[sink.packing])
                    for sink, pool in zip(sinks, pools, strict=True)
                ]
            )
            fitting = BYTES_IN_FLIGHT // sum(pixels.nbytes for pixels in packed.values())
            drain(leaving=min(max(fitting, FEWEST_IN_FLIGHT), MOST_IN_FLIGHT) - 1)
        drain(leaving=0)
        on_written()
        for sink in sinks:
            sink.finish()
