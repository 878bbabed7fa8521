"""The bench over HTTP, for one browser on this computer."""

import io
import json
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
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
from bnlab.explorer.document import POLICY, document
from bnlab.text import visible
from bnlab.workbench.actions import ACTIONS
from bnlab.workbench.bench import Bench, ChangedElsewhereError, Job
from bnlab.workbench.downloads import download
from bnlab.workbench.messages import noting
from bnlab.workbench.predictions import page_of_rows
from bnlab.workbench.script import script
from bnlab.workbench.sheets import sheet_record
from bnlab.workbench.views import shown_record
from bnlab.workbench.work import Drawn, Predictions, Report, Work
from bnlab.workbench.worker import failure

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
    """It holds its port from the start, so that ``address`` can be given out before `run`."""

    def __init__(self, bench: Bench, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((HOST, port))
        except (OSError, OverflowError) as error:
            raise BnlabError(f"Cannot listen on port {port}: {error}. Try another.") from error
        port, self._token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.address = f"http://{HOST}:{port}/?token={self._token}"
        self._hosts, self._bench = own_hosts(port), bench
        self._reading = threading.Lock()  # Warnings can be gathered in only one thread at a time.
        routes = [
            Route("/", self._front),
            Route("/status", self._status),
            Route("/work", self._work),
            Route("/shown", self._shown),
            Route("/sheet", self._sheet),
            Route("/measures", self._measures),
            Route("/predicted", self._predicted),
            Route("/report", self._report),
            Route("/script", self._script),
            Route("/download", self._download),
            Route("/upload", self._upload, methods=["POST"]),
            Route("/cancel", self._cancel, methods=["POST"]),
            Route("/look", self._look, methods=["POST"]),
            Route("/do/{action}", self._do, methods=["POST"]),
        ]
        guard = Middleware(BaseHTTPMiddleware, dispatch=self._guard)
        app = Starlette(routes=routes, middleware=[guard])
        config = uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=2)
        self._uvicorn = uvicorn.Server(config)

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
        except Exception as error:  # Whatever it was, the user must hear and go on.
            status = 409 if isinstance(error, ChangedElsewhereError) else 400
            response = PlainTextResponse(visible(self._bench.worded(failure(error))), status)
        response.headers.update(_HEADERS)
        return response

    def _front(self, request: Request) -> Response:
        allowing = "connect-src 'self'; frame-src 'self'"
        limits = {"upload": MAX_UPLOAD_BYTES}
        styles = ["workbench", "canvas"]
        return HTMLResponse(document("bnlab", "workbench/main.js", limits, styles, allowing))

    def _status(self, request: Request) -> Response:
        return _json(self._bench.status())

    def _work(self, request: Request) -> Response:
        return _json(self._bench.record())

    def _shown(self, request: Request) -> Response:
        with self._looking(request) as work:
            shown = shown_record(work, _items(request))
        return _json(shown | {"problem": self._bench.worded(shown["problem"])})

    def _sheet(self, request: Request) -> Response:
        with self._looking(request) as work:
            item, node = work.current(_items(request)[0], Drawn), request.query_params["node"]
            found = work.store.load_model(item.file)._distribution(node)
            return _json(sheet_record(found, item.unfinished.get(node, {})))

    def _measures(self, request: Request) -> Response:
        return _json(self._bench.measures(_items(request)[0]))

    def _predicted(self, request: Request) -> Response:
        asked = request.query_params
        with self._looking(request) as work:
            item = work.current(_items(request)[0], Predictions)
            return _json(
                page_of_rows(work, item, asked.get("order", ""), int(asked.get("start", 0)))
            )

    def _report(self, request: Request) -> Response:
        work = self._bench.work
        page = work.store.path(work.current(_items(request)[0], Report).file).read_bytes()
        # Saved work may come from anyone, so a report can run its explorer and reach nothing.
        return HTMLResponse(
            page, headers={"Content-Security-Policy": f"sandbox allow-scripts; {POLICY}"}
        )

    def _script(self, request: Request) -> Response:
        with self._looking(request) as work:
            return _json(script(work))

    def _download(self, request: Request) -> Response:
        asked, bench = request.query_params, self._bench
        with self._looking(request) as work, noting() as notices:
            keys, suffix = asked.getlist("item"), asked.get("format", "")
            content = download(work, bench.views, keys, suffix, rows="rows" in asked)
        said = {"X-Notices": json.dumps(list(map(bench.worded, notices)))}
        return Response(content, 200, said, "application/octet-stream")

    def _cancel(self, request: Request) -> Response:
        self._bench.cancel()
        return self._status(request)

    async def _look(self, request: Request) -> Response:
        view = _object(await _body(request, MAX_REQUEST_BYTES))
        await run_in_threadpool(self._bench.look, _items(request)[0], view)
        return _json(None)

    async def _do(self, request: Request) -> Response:
        name, revision = request.path_params["action"], _revision(request)
        if name in ("undo", "redo"):
            await run_in_threadpool(self._bench.undo, revision, again=name == "redo")
            return self._status(request)
        if name not in ACTIONS:
            raise unknown("action", name, ACTIONS)
        task = partial(ACTIONS[name], **_object(await _body(request, MAX_REQUEST_BYTES)))
        return await self._awaited(request, partial(self._bench.start, revision, task))

    async def _upload(self, request: Request) -> Response:
        asked, content = request.query_params, await _body(request, MAX_UPLOAD_BYTES)
        name, model = asked.get("name", "upload"), asked.get("model", "")
        opening = partial(self._bench.open, _revision(request), name, io.BytesIO(content), model)
        return await self._awaited(request, opening)

    async def _awaited(self, request: Request, start: Callable[[], Job]) -> Response:
        await run_in_threadpool(lambda: start().ended.wait(_QUICK_SECONDS))
        return self._status(request)

    @contextmanager
    def _looking(self, request: Request) -> Iterator[Work]:
        """The work as the asker's screen has it."""
        with self._reading, noting():
            yield self._bench.seen(_revision(request))


def own_hosts(port: int) -> list[str]:
    """A browser leaves out the port if that is HTTP's own."""
    endings = [f":{port}", *[""] * (port == 80)]
    return [name + ending for name in (HOST, "localhost") for ending in endings]


def _items(request: Request) -> list[str]:
    return request.query_params.getlist("item") or [""]


def _revision(request: Request) -> int:
    given = request.query_params.get("revision", "")
    return int(given) if given.isdecimal() else -1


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
