"""The preview's delays and the exported page's sizes, through Chromium."""

import gzip
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.tables import header, row
from lightstudio.loading import load_timeline
from lightstudio.render.renderer import Renderer
from lightstudio.web.export.clip import chosen_shot
from lightstudio.web.export.site import write_site

ROOT = Path(__file__).parents[2]
SAVES, PLAYED = 7, 8  # the second is in seconds


def _preview(device, page, score):
    from support.browsers import previewing

    def rest():
        page.wait_for_selector("#picture[aria-busy=false]")

    text, delays, asked = score.read_text(), [], []
    with previewing(device, score) as server:
        page.goto(f"{server.url}#170f")
        for save in range(SAVES):
            rest()
            page.wait_for_timeout(3000 if save == 0 else 1000)
            started = time.perf_counter()
            with page.expect_response("**/frame?number=170"):
                score.write_text(text.replace("exposure = -0.3", f"exposure = 0.{save}"))
            rest()
            delays.append(time.perf_counter() - started)
        page.on("request", lambda request: asked.append(request.url))
        page.keyboard.press("Space")
        page.wait_for_timeout(1000 * PLAYED)
        played = (url for url in asked if "height=" in url and "thumbnail" not in url)
        rows = [int(url.split("height=")[1]) for url in played]
        page.goto("about:blank")
    return [
        ["From a saved exposure to the full frame", f"{statistics.median(delays):.2f} s"],
        ["Playback", f"{len(rows) / PLAYED:.0f} fps, at {statistics.median(rows):.0f} rows"],
    ]


def _export(device, page, score):
    from support.browsers import screenshot, static_site

    timeline, renderer, folder = load_timeline(score), Renderer(device), score.parent / "site"
    clip = chosen_shot(timeline, 2, None)
    site = write_site(clip, renderer, folder)
    page.set_viewport_size(dict(zip(("width", "height"), timeline.size, strict=True)))
    with static_site(folder) as address:
        page.goto(address)
        page.add_style_tag(content="light-studio::part(controls) { display: none }")
        light, seconds = "document.querySelector('light-studio')", float(clip.time(70))
        page.evaluate(f"{light}.paused = true; {light}.currentTime = {seconds}")
        page.wait_for_load_state("networkidle")
        shown = screenshot(page)
    rows = []
    for points in site.points, clip.timeline.shots[1].source.budget.points:
        own = score.read_text().replace('at = "bar 2"', f'at = "bar 2"\npoints = {points}')
        (same := score.with_name("same.toml")).write_text(own)
        frame = renderer.rgb(load_timeline(same).describe(clip.frames.start + 70))
        likeness = 10 * np.log10(255**2 / np.mean((shown - frame) ** 2))
        rows.append([f"The page against the film at {points:,} points", f"{likeness:.1f} dB"])
    player = len(gzip.compress((folder / "light.js").read_bytes(), 6))
    return [
        [f"{site.points:,} points", f"{(folder / 'points.bin').stat().st_size / 1e6:.1f} MB"],
        ["The player, gzipped", f"{player / 1e3:.1f} KB"],
        *rows,
    ]


def browser(device):
    sys.path.append(str(ROOT / "tests"))
    from support.browsers import FLAGS, find_chromium

    if not (program := find_chromium()):
        print("\nThe browser section needs Chromium.")
        return
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        score = Path(shutil.copytree(ROOT / "scores", f"{folder}/scores"), "showcase.toml")
        chromium = driver.chromium.launch(executable_path=program, args=FLAGS)
        page = chromium.new_page(viewport={"width": 1440, "height": 900})
        rows = _preview(device, page, score) + _export(device, page, score)
    header("In the browser", "Result")
    for cells in rows:
        row(*cells)
