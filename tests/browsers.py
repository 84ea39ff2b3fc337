"""Real Chromium, and the servers that its pages come from."""

import io
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from PIL import Image

from lightstudio.score.load import load_timeline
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


def previewing(device, score="film.toml", port=0):
    path = Path(score).absolute()
    return serving(open_server(Studio(path, partial(load_timeline, path), device), port))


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
