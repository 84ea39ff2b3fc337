"""Real Chromium, and the servers that its pages come from."""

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
from helpers import pixels_of
from PIL import Image

from lightstudio.score.load import Overrides, load_timeline
from lightstudio.web.preview.server import open_server
from lightstudio.web.preview.studio import Studio

NAMES = "chromium", "chromium-browser", "google-chrome"
MARKUP = "</title></script><img src=x onerror=alert(1)>&amp;'$x"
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


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


def previewing(device, score="film.toml", port=0, **overrides):
    path = Path(score).absolute()
    load = partial(load_timeline, path, Overrides(**overrides))
    return serving(open_server(Studio(path, load, device), port))


class PlainFiles(SimpleHTTPRequestHandler):
    """The least that a static server can be: no ranges, and no compression."""

    def log_message(self, *_):
        pass


@contextmanager
def static_site(folder, handler=PlainFiles):
    files = partial(handler, directory=Path(folder).absolute())
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), files)) as server:
        yield f"http://127.0.0.1:{server.server_port}/"


def screenshot(target):
    return np.asarray(Image.open(io.BytesIO(target.screenshot())).convert("RGB"), int)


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
