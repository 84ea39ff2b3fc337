"""How `render` makes its frames: in one go or by segments, here or on a cluster. And the command
that lists the segments."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from lightstudio.cli.console import Advance, counted, log, progress, report, say
from lightstudio.cli.options import heat_guard, heat_option, open_renderer, together
from lightstudio.core.errors import InputError
from lightstudio.native.driver import MAX_TEMP

if TYPE_CHECKING:
    from lightstudio.encode.encoding import Encoding
    from lightstudio.encode.hashes import HashList
    from lightstudio.encode.sinks import Sink
    from lightstudio.native.heat import HeatGuard
    from lightstudio.render.renderer import Renderer
    from lightstudio.score.timeline import Timeline
    from lightstudio.segments.rendering import Job

Options = Mapping[str, Any]

long_film_options = together(
    click.option("--resume", is_flag=True, help="Keep short segments, and make only the missing."),
    click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler, such as tcp://host:8786."),
    click.option(
        "--workers",
        type=click.IntRange(1, 256),
        metavar="N",
        help="Start a cluster on this machine.",
    ),
    heat_option,
)


def is_segmented(options: Options) -> bool:
    if options["cluster"] is not None and options["workers"]:
        raise InputError(
            "--workers starts a cluster, and --cluster joins one: use one or the other"
        )
    return bool(options["resume"] or options["workers"]) or options["cluster"] is not None


@contextmanager
def drawing_here(
    timeline: "Timeline", options: Options, frames: int, transparent: bool
) -> Iterator[tuple["Renderer", Callable[[], None]]]:
    """A renderer, and what to call after each frame: it shows progress, and pauses for heat."""
    renderer = open_renderer(options, transparent)
    renderer.begin(timeline)
    with ExitStack() as stack:

        @cache
        def watchers() -> tuple["HeatGuard", Advance]:
            """Both are slow to start, so they wait until the encoder has a frame to work on."""
            guard = heat_guard(renderer.device, options["max_temp"])
            meter = progress(renderer.device.name, frames, status=guard.status)
            return guard, stack.enter_context(meter)

        def on_frame() -> None:
            guard, advance = watchers()
            advance(1)
            guard.check(while_paused=lambda: advance(0))

        yield renderer, on_frame


def _render_on_cluster(job: "Job", frames: int, address: str | None, options: Options) -> None:
    from lightstudio.native.choice import devices_for
    from lightstudio.native.device import CpuDevice, usable_cores
    from lightstudio.render.renderer import Renderer
    from lightstudio.segments.cluster.connecting import local_client, remote_client
    from lightstudio.segments.cluster.dispatch import Dispatcher
    from lightstudio.segments.cluster.messages import WorkerSettings

    # Shots and layers that never show are refused here, since a worker sees only a few frames.
    timeline = job.timeline
    numbers = {number for one in job.missing for number in one.numbers}
    every = enumerate(timeline.shots_and_layers)
    shown = [index for index, shot in every if not numbers.isdisjoint(shot.span.frames)]
    Renderer(CpuDevice(), job.encoding.transparent).try_shots(timeline, shown)
    count = min(options["workers"] or 1, len(job.missing))
    devices = [options["device"]] if address else devices_for(options["device"], count)
    settings = [
        WorkerSettings(one, options["threads"], options["max_temp"] or MAX_TEMP) for one in devices
    ]
    threads = max(usable_cores() // count, 1)
    with remote_client(address) if address else local_client(count, threads, job.folder) as client:
        dispatcher = Dispatcher(client, job, settings)
        name = address or counted(count, "worker")
        with progress(name, frames, status=dispatcher.status) as advance:
            dispatcher.run(advance)
    for worker, share in sorted(dispatcher.shares.items()):
        log.info(f"{worker}: {counted(share, 'segment')}")


def render_by_segments(
    timeline: "Timeline",
    encoding: "Encoding",
    film: "Sink | None",
    hashes: "HashList | None",
    options: Options,
) -> None:
    from lightstudio.native.choice import require_known_device
    from lightstudio.segments import workspace
    from lightstudio.segments.cluster.connecting import reachable, require_dask
    from lightstudio.segments.rendering import Job

    require_known_device(options["device"], options["threads"])
    if distributed := options["cluster"] is not None or options["workers"]:
        require_dask()
    address = None if options["cluster"] is None else reachable(options["cluster"])
    output = film or hashes
    assert output
    store = workspace.segment_store() if options["resume"] else None
    place = workspace.inside(store) if store else workspace.beside(output.path, output.folder)
    with place as folder:
        job = Job(timeline, encoding, film, hashes, folder, store)
        frames = sum(len(segment.numbers) for segment in job.missing)
        if store:
            log.info(f"reused {job.reused:,} of {counted(len(job.segments), 'segment')}")
        if frames and distributed:
            _render_on_cluster(job, frames, address, options)
        elif frames:
            local = drawing_here(timeline, options, frames, encoding.transparent)
            with local as (renderer, on_frame):
                job.render_locally(renderer, on_frame)
        job.join()
        if store and job.size > store.bound:
            log.warning(
                f"this film's {job.size / 1e6:,.1f} MB of segments do not all fit the store: "
                f"to keep them for the next render, raise {workspace.SIZE_VARIABLE}"
            )


@click.command()
@click.option("--clear", is_flag=True, help="Delete them, apart from those of a running render.")
def segments(clear: bool) -> None:
    """List or clear the segments that `render --resume` keeps."""
    from lightstudio.segments.workspace import remove_dead_workspaces, segment_store

    store = segment_store()
    if clear:
        before = sum(entry.size for entry in store.files())
        remove_dead_workspaces(store)
        replace(store, bound=0).trim()
        left = store.files()
        say(f"freed {(before - sum(entry.size for entry in left)) / 1e6:,.1f} MB")
        if left:
            say("the rest are in use by a render, have hard links elsewhere, or are read-only")
    films, entries = defaultdict(list), store.files()
    for entry in reversed(entries):
        films[entry.label, entry.path.suffix].append(entry)
    row = "{:16}  {:>8}  {:>10}  {}".format
    if films:
        report(row("last used", "segments", "MB", "film"))
    for (film, kind), own in films.items():
        used = time.strftime("%Y-%m-%d %H:%M", time.localtime(own[0].last_used))
        size = sum(entry.size for entry in own) / 1e6
        report(row(used, f"{len(own):,}", f"{size:,.1f}", film + kind))
    total = sum(entry.size for entry in entries) / 1e6
    report(f"{store.folder} holds {total:,.1f} MB of at most {store.bound / 1e6:,.1f} MB")
