"""The bench over HTTP, for one browser on this computer."""

import json
import re
import secrets
import socket
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from bnlab.errors import BnlabError, unknown
from bnlab.explorer.document import document
from bnlab.workbench.actions import ACTIONS, open_file
from bnlab.workbench.bench import Bench, noting
from bnlab.workbench.downloads import download
from bnlab.workbench.work import Work

HOST = "127.0.0.1"
MAX_UPLOAD_BYTES = 200 * 10**6
MAX_REQUEST_BYTES = 5 * 10**6

_QUICK_SECONDS = 0.5  # A job that ends this soon is answered without the browser's asking again.
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
}


class Server:
    """It holds its port from the start, so that ``address`` can be given out before `run`.

    Uploads are kept in ``folder``.
    """

    def __init__(self, work: Work, folder: Path, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((HOST, port))
        except (OSError, OverflowError) as error:
            raise BnlabError(f"Cannot listen on port {port}: {error}. Try another.") from error
        port, self._token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.address = f"http://{HOST}:{port}/?token={self._token}"
        self._hosts = (f"{HOST}:{port}", f"localhost:{port}")
        self._folder, self._numbers = folder, count()
        self._uploads: dict[str, str] = {}
        self._bench = Bench(work, self._with_users_names)
        routes = [
            Route("/", self._front),
            Route("/status", self._status),
            Route("/work", self._work),
            Route("/page/{which}", self._page),
            Route("/report", self._report),
            Route("/download", self._download),
            Route("/upload", self._upload, methods=["POST"]),
            Route("/cancel", self._cancel, methods=["POST"]),
            Route("/do/{action}", self._do, methods=["POST"]),
        ]
        guard = Middleware(BaseHTTPMiddleware, dispatch=self._guard)
        app = Starlette(routes=routes, middleware=[guard])
        self._uvicorn = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none"))

    def run(self) -> None:
        """Serve until interrupted or stopped."""
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    async def _guard(
        self, request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        # The Host stops a site whose name points here, and the Origin one that posts here.
        host, token = request.headers.get("host"), request.query_params.get("token", "")
        if host not in self._hosts or request.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("The workbench answers only its own page.", 403)
        if not secrets.compare_digest(token.encode(), self._token.encode()):
            return PlainTextResponse("Open the whole address that bnlab explore printed.", 403)
        try:
            response = await answer(request)
        except BnlabError as error:
            response = PlainTextResponse(str(error), 400)
        response.headers.update(_HEADERS)
        return response

    def _front(self, request: Request) -> Response:
        allowing = "connect-src 'self'; frame-src 'self'"
        limits = {"upload": MAX_UPLOAD_BYTES}
        styles = ["workbench"]
        return HTMLResponse(document("bnlab", "workbench/main.js", limits, styles, allowing))

    def _status(self, request: Request) -> Response:
        return _json(self._bench.status())

    def _work(self, request: Request) -> Response:
        return _json(self._bench.record())

    def _page(self, request: Request) -> Response:
        work = self._bench.work
        holders = {"shown": work.shown, "draft": work.versions[-1] if work.versions else None}
        holder = holders.get(request.path_params["which"])
        return _json(holder and holder.page._content)

    def _report(self, request: Request) -> Response:
        if (compared := self._bench.work.compared) is None:
            raise BnlabError("No models have been compared yet.")
        return HTMLResponse(
            compared.report, headers={"Content-Security-Policy": "sandbox allow-scripts"}
        )

    def _download(self, request: Request) -> Response:
        asked = request.query_params
        model, suffix = asked.get("model", ""), asked.get("format", "")
        with noting() as notices:
            content = download(self._bench.work, model, suffix, rows="rows" in asked)
        return Response(
            content, 200, {"X-Notices": json.dumps(notices)}, "application/octet-stream"
        )

    def _cancel(self, request: Request) -> Response:
        self._bench.cancel()
        return self._status(request)

    async def _do(self, request: Request) -> Response:
        if (name := request.path_params["action"]) not in ACTIONS:
            raise unknown("action", name, ACTIONS)
        arguments = _object(await _body(request, MAX_REQUEST_BYTES))
        return await self._started(request, partial(ACTIONS[name], **arguments))

    async def _upload(self, request: Request) -> Response:
        name = request.query_params.get("name", "upload")
        options = _object(request.query_params.get("options", "{}"))
        # Of the name, only the suffixes that tell the format are used on disk.
        suffixes = re.search(r"(\.[a-zA-Z0-9]{1,8}(\.gz)?)?\Z", name)
        path = self._folder / f"upload-{next(self._numbers)}-file{suffixes[0] if suffixes else ''}"
        content = await _body(request, MAX_UPLOAD_BYTES)
        try:
            path.write_bytes(content)
        except OSError as error:
            raise BnlabError(f"Cannot keep the upload: {error.strerror}.") from error
        self._uploads |= {str(path): name, path.name: name}
        task = partial(open_file, name=name, source=path, options=options)
        return await self._started(request, task)

    async def _started(self, request: Request, task: Callable[..., Work]) -> Response:
        await run_in_threadpool(self._bench.start(task).ended.wait, _QUICK_SECONDS)
        return self._status(request)

    def _with_users_names(self, message: str) -> str:
        for path, name in list(self._uploads.items()):
            message = message.replace(path, name)
        return message


async def _body(request: Request, most: int) -> bytearray:
    too_large = BnlabError(
        f"The limit is {most / 1e6:g} MB. Name a larger file when you start: bnlab explore FILE."
    )
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise too_large
    return body


def _object(text: str | bytearray) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError, RecursionError) as error:
        raise BnlabError("The request is not a JSON object.") from error


def _json(content: object) -> Response:
    """In ASCII, since a name may hold what UTF-8 cannot."""
    return Response(json.dumps(content, allow_nan=False), media_type="application/json")
