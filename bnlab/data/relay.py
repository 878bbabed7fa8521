"""Bringing notices from the workers of a Dask cluster to whoever asked."""

import os
import pickle
import socket
import sys
import warnings
from collections.abc import Callable
from typing import Any

from bnlab.errors import BnlabWarning


class Relayed:
    """A function whose notices reach the client, if it is called in a worker's process."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function, self._caller = function, _process()

    def __call__(self, part: Any) -> Any:
        # Not undone afterwards, since the worker's other threads share these settings.
        if _worker() and self._caller != _process() and warnings.showwarning is not _send:
            warnings.simplefilter("always", BnlabWarning)
            warnings.showwarning = _send
        return self._function(part)


def _process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


def _worker() -> Any:
    try:
        return sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return None


def _send(
    message: Any, category: Any, filename: str, lineno: int, file: Any = None, line: Any = None
) -> None:
    if issubclass(category, BnlabWarning) and (worker := _worker()):
        # As distributed.warn does, but that would also warn here again.
        event = {"message": pickle.dumps(str(message)), "category": pickle.dumps(category)}
        worker.log_event("warn", event)
    else:
        (file or sys.stderr).write(
            warnings.formatwarning(message, category, filename, lineno, line)
        )
