"""The fixed list of names that the preview serves."""

import asyncio
import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from lightstudio.core.errors import LightstudioError
from lightstudio.formats.text.font import BUNDLED
from lightstudio.score.units import parse_number
from lightstudio.web.preview.manual_camera import ManualCamera
from lightstudio.web.preview.outline import mistakes_in
from lightstudio.web.preview.session import FrameRequest, PreviewSession
from lightstudio.web.preview.sound import Wav, waveform_of
from lightstudio.web.preview.watcher import POLL_INTERVAL

LONG_POLL = 20.0  # seconds that a request for the next state stays open
PAGE = Path(__file__).with_name("page")
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".ttf": "font/ttf",
}


def _json(value: object) -> Response:
    """JSONResponse would fail on a message that names a file whose name is not UTF-8."""
    return Response(json.dumps(value), media_type="application/json")


def _field(request: Request, name: str, parse: Callable[[str], Any], needed: bool = True) -> Any:
    query = request.query_params
    try:
        return parse(query[name]) if needed or name in query else None
    except (KeyError, ValueError, TypeError, RecursionError):
        raise HTTPException(400, f"{name} is missing or wrong") from None


def _integer(text: str) -> int:
    return int(parse_number(text))


def _frame_request(request: Request) -> FrameRequest:
    number, height = _field(request, "number", _integer), _field(request, "height", _integer, False)
    camera = _field(request, "camera", lambda text: ManualCamera.parse(json.loads(text)), False)
    return FrameRequest(number, height, camera, "thumbnail" in request.query_params)


def _static(name: str, file: Path) -> Route:
    return Route(name, lambda _: Response(file.read_bytes(), media_type=MEDIA_TYPES[file.suffix]))


def _ranged(wav: Wav, request: Request) -> Response:
    """A browser needs byte ranges to seek. Starlette serves them only from a file on disk."""
    part, headers = range(wav.size), {"Accept-Ranges": "bytes"}
    if asked := re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", request.headers.get("Range", "")):
        if not (part := part[int(asked[1]) : int(asked[2] or wav.size) + 1]):
            raise HTTPException(416, "The sound is shorter")
        headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{wav.size}"
    headers["Content-Length"] = str(len(part))
    return StreamingResponse(wav.read(part), 206 if asked else 200, headers, "audio/wav")


def preview_app(session: PreviewSession, is_stopping: Callable[[], bool]) -> ASGIApp:
    async def state(request: Request) -> Response:
        """A long poll, which waits for a state other than the one that the page knows."""
        known, deadline = _field(request, "known", json.loads, False), time.monotonic() + LONG_POLL
        while (current := await run_in_threadpool(session.state))["edition"] == known:
            if time.monotonic() > deadline or is_stopping() or await request.is_disconnected():
                break
            await asyncio.sleep(POLL_INTERVAL)
        return _json(current)

    def frame(request: Request) -> Response:
        data, media_type, facts = session.picture(_frame_request(request))
        return Response(data, 200, {"Lightstudio-Frame": json.dumps(facts)}, media_type)

    def camera(request: Request) -> Response:
        return _json(session.camera(_frame_request(request)))

    def surface(request: Request) -> Response:
        x, y = (_field(request, axis, parse_number) for axis in "xy")
        return _json({"surface": session.surface(_frame_request(request), (x, y))})

    def waveform(request: Request) -> Response:
        track = session.soundtrack()
        return _json({"peaks": waveform_of(track) if track else []})

    def sound(request: Request) -> Response:
        if not (track := session.soundtrack()):
            raise HTTPException(404)
        return _ranged(Wav(track), request)

    def show_error(request: Request, error: Exception) -> Response:
        """The request was valid, so the page gets the error as an answer to show."""
        return _json({"mistakes": mistakes_in(str(error), session.path)})

    files = BUNDLED, *(file for file in PAGE.iterdir() if file.suffix in MEDIA_TYPES)
    routes = [
        Route("/state", state),
        Route("/frame", frame),
        Route("/camera", camera),
        Route("/surface", surface),
        Route("/waveform", waveform),
        Route("/sound.wav", sound),
        _static("/", PAGE / "index.html"),
        *(_static(f"/{file.name}", file) for file in files),
    ]
    app = Starlette(routes=routes, exception_handlers={LightstudioError: show_error})
    app.router.redirect_slashes = False
    return app
