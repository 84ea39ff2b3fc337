"""The commands for a browser: preview and export."""

import os
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from lightstudio.cli.console import counted, log, say
from lightstudio.cli.options import (
    PATH,
    capture_options,
    device_options,
    film_options,
    force_option,
    invert_option,
    open_renderer,
    open_timeline,
    output_option,
    overrides_of,
    size_option,
)
from lightstudio.core.signals import Stopped


def _open_browser(url: str) -> None:
    import webbrowser

    # With no screen, Python would start a text browser in this very terminal.
    settings = "DISPLAY", "WAYLAND_DISPLAY", "BROWSER"
    if sys.platform == "darwin" or any(map(os.environ.get, settings)):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


@click.command()
@click.argument("source", type=PATH)
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 7400, or the next free."
)
@click.option("--no-browser", is_flag=True, help="Print the address, and do not open it.")
@film_options
@device_options
def preview(source: Path, port: int | None, no_browser: bool, **options: Any) -> None:
    """Watch a film in the browser while you edit its score."""
    from lightstudio.loading import load_timeline, source_file
    from lightstudio.native.choice import open_device
    from lightstudio.web.preview.server import PreviewServer
    from lightstudio.web.preview.session import PreviewSession

    path = source_file(source)
    load = partial(load_timeline, path, overrides_of(options))
    session = PreviewSession(path, load, open_device(options["device"], options["threads"]))
    with PreviewServer(session, port) as server, suppress(Stopped):
        if mistakes := session.watcher.snapshot.mistakes:
            say(f"error: {mistakes}")
        log.info(f"watching {source}: stop with Ctrl-C")
        click.echo(server.url)
        if not no_browser:
            _open_browser(server.url)
        server.wait()


@click.command()
@click.argument("source", type=PATH)
@output_option("The folder to write. Default: SOURCE's name + -site.")
@click.option("--shot", type=int, metavar="N", help="Which shot, from 1. Default: the first.")
@click.option(
    "--points",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help="Default: the shot's, up to 200,000, or 400,000 in the photo style.",
)
@click.option("--title", metavar="TEXT", help="Of index.html. Default: the film's headline.")
@click.option("--alt", metavar="TEXT", help="What a screen reader says.")
@force_option
@size_option
@capture_options
@invert_option
@device_options
def export(
    source: Path,
    output: Path | None,
    shot: int | None,
    points: int | None,
    title: str | None,
    alt: str | None,
    force: bool,
    **options: Any,
) -> None:
    """Write a shot as live light for a web page."""
    import shlex

    from lightstudio.loading import source_name
    from lightstudio.web.export.clip import chosen_shot
    from lightstudio.web.export.page import PageText
    from lightstudio.web.export.site import write_site

    # A page runs no effect, so there is nothing to allow.
    timeline = open_timeline(source, options | {"allow_code": True, "gaussians": False})
    folder = output or Path(f"{source_name(source)}-site")
    renderer = open_renderer(options)
    clip = chosen_shot(timeline, shot, points)
    renderer.try_shots(timeline, [(shot or 1) - 1])
    site = write_site(clip, renderer, folder, PageText(title, alt), force)
    holds = counted(site.points, "point") if site.points else "a photo"
    log.info(f"wrote {folder}: {holds}, {site.size / 1e6:.1f} MB in all")
    serve = f"python3 -m http.server --bind 127.0.0.1 -d {shlex.quote(str(folder))}"
    log.info(f"to see it: {serve}\nto use it, put the folder beside your page, and paste:")
    click.echo(site.lines)
