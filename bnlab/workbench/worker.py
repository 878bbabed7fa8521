"""A process that does the computing, since only a process can be stopped in the middle of a fit."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from joblib import wrap_non_picklable_objects

from bnlab import registry
from bnlab.errors import BnlabError
from bnlab.types import Progress
from bnlab.workbench.messages import noting

_POLL_SECONDS = 0.05


class Cancelled(Exception):
    """The job was no longer wanted."""


class Worker:
    """It runs one job at a time, and keeps the tables and models that it has read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Any = None

    def start(self) -> None:
        """Importing takes seconds, so it is best done before the first job."""
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        entries = wrap_non_picklable_objects(registry.users_entries(), keep_wrapper=False)
        self._process = context.Process(target=_serve, args=(theirs, entries), daemon=True)
        self._process.start()
        theirs.close()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.join()

    def run(
        self, job: Callable[[Progress], Any], progress: Progress, wanted: Callable[[], bool]
    ) -> tuple[Any, list[str]]:
        """A job's result and its notices. The process is killed as soon as it is not ``wanted``."""
        with self._lock:
            if self._process is None or not self._process.is_alive():
                self.start()
            try:
                self._pipe.send(job)
                while wanted():
                    if not self._pipe.poll(_POLL_SECONDS):
                        continue
                    kind, *values = self._pipe.recv()
                    if kind == "done":
                        return values[0], values[1]
                    if kind == "failed":
                        raise BnlabError(*values)
                    progress(*values)
            except (EOFError, OSError) as error:
                self.stop()
                raise BnlabError("The computation died, perhaps for lack of memory.") from error
            self.stop()
            raise Cancelled


def _serve(pipe: Any, entries: registry.Entries) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to answer.
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    registry.adopt(entries)
    import_module("bnlab.workbench.actions")
    with suppress(EOFError, OSError):
        while True:
            job = pipe.recv()
            try:
                with noting() as notices:
                    result = job(lambda done, total: pipe.send(("progress", int(done), int(total))))
                pipe.send(("done", result, notices))
            except Exception as error:  # Whatever it was, the user must hear and go on.
                pipe.send(("failed", failure(error)))


def failure(error: Exception) -> str:
    is_named = isinstance(error, BnlabError)
    return str(error) if is_named else f"That failed, with {type(error).__name__}: {error}"


def _end_with_the_server() -> None:
    """A server that is killed cannot stop its worker."""
    if (server := multiprocessing.parent_process()) is not None:
        server.join()
        os._exit(1)
