"""Real Chromium, and the servers that its pages come from."""

import base64
import http.client
import io
import json
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from lightstudio.loading import load_timeline
from lightstudio.score.overrides import Overrides
from lightstudio.web.preview.server import PreviewServer
from lightstudio.web.preview.session import PreviewSession
from support.helpers import pixels_of, write_score

NAMES = "chromium", "chromium-browser", "google-chrome"
MARKUP = "</title></script><img src=x onerror=alert(1)>&amp;'$x"
LIGHT = "document.querySelector('light-studio')"
# A page's timeouts then pass only when a test calls timePasses(), however slow the machine is.
HOLD_LONG_TIMERS = """
const [set, clear, held] = [setTimeout, clearTimeout, new Map()];
setTimeout = (call, delay) => {
  const id = set(delay >= 2000 ? () => {} : call, delay);
  if (delay >= 2000) held.set(id, call);
  return id;
};
clearTimeout = (id) => (held.delete(id), clear(id));
window.timePasses = () => [...held].forEach(([id, call]) => (held.delete(id), call()));
"""
FLAGS = [
    # WebGL in software, so that any machine draws the same.
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-gpu-compositing",
    "--disable-quic",
    "--force-color-profile=srgb",
]


def find_chromium():
    return next(filter(None, map(shutil.which, NAMES)), None)


def previewing(device, score="film.toml", port=0, **overrides):
    path = Path(score).absolute()
    load = partial(load_timeline, path, Overrides(**overrides))
    return PreviewServer(PreviewSession(path, load, device), port)


class PlainFiles(SimpleHTTPRequestHandler):
    """The least that a static server can be: no ranges, and no compression."""

    def log_message(self, *_):
        pass


@contextmanager
def static_site(folder, handler=PlainFiles):
    files = partial(handler, directory=Path(folder).absolute())
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def screenshot(target):
    return np.asarray(Image.open(io.BytesIO(target.screenshot())).convert("RGB"), int)


def softened(picture, deviation=1.5):
    return gaussian_filter(np.asarray(picture, float), (deviation, deviation, 0))


def logo_source(name="logo.svg", extra=""):
    """A crimson square, a black one and a blue dot, whose ink is 300 by 100."""
    Path(name).write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-20 -50 400 200">'
        '<path d="M0 0h100v100H0z" fill="#ce1e5b"/><path d="M130 0h100v100H130z"/>'
        f'<circle cx="292" cy="8" r="8" fill="#1e90ff"/>{extra}</svg>'
    )
    return f"source = {json.dumps(name)}"


def exported(cli, shot, film="", folder="site", points=8000, size="320x180"):
    """Gives the lines to paste."""
    score = write_score(f'[film]\nsize = "{size}"\n{film}\n[[shot]]\npoints = {points}\n{shot}')
    status, said = cli("export", score, "-o", folder, "--quiet")
    assert status == 0
    return "\n".join(line for line in said.splitlines() if line.startswith("<"))


def frames_pass(page, count=2):
    page.evaluate(
        "async (count) => { while (count--) await new Promise(requestAnimationFrame) }", count
    )


def held_at(page, seconds, points=8000):
    page.add_style_tag(content="light-studio::part(controls) { display: none }")
    page.evaluate(f"{LIGHT}.paused = true; {LIGHT}.currentTime = {seconds}")
    page.wait_for_function(f"() => {LIGHT}.points == {points}")
    frames_pass(page)
    return screenshot(page)


def picture(page):
    """The preview's picture, once no frame is on its way."""
    page.wait_for_selector("#picture[aria-busy=false]")
    address = page.eval_on_selector("#picture", "canvas => canvas.toDataURL()")
    return pixels_of(io.BytesIO(base64.b64decode(address.split(",")[1])))[..., :3]


def number_of(page):
    return int(page.get_attribute("#timeline", "aria-valuenow"))


def save(page, text):
    with page.expect_response(
        lambda response: "/frame?" in response.url and "height" not in response.url
    ):
        write_score(text)


def copied(page):
    picture(page)
    page.click("#copy")
    page.wait_for_function("() => toast.textContent.startsWith('Copied')")
    return page.evaluate("navigator.clipboard.readText()")


def get(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection(*server.server_address)
    connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def state_of(server):
    return json.loads(get(server, "/state").body)


def frame_of(server, number=3):
    state_of(server)
    return pixels_of(io.BytesIO(get(server, f"/frame?number={number}").body))
