"""Running cells, each one method on one table: here, in worker processes or on a cluster."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import Any

import psutil
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from bnlab import registry
from bnlab.errors import BnlabError
from bnlab.experiments.study.cells import Cell
from bnlab.experiments.study.result import Outcome

_CONNECT_SECONDS = 10
_CRASHED = Outcome(error="The process that ran it died, perhaps for lack of memory.")

Finished = Iterator[tuple[str, Outcome]]


def run_cell(cell: Cell, table: Any, registered: registry.Entries) -> tuple[str, Outcome]:
    registry.adopt(registered)
    try:
        # BLAS rounds differently with more threads, and their number follows that of workers.
        with threadpool_limits(1):
            return cell.key, cell.job(table, *cell.arguments)
    except BnlabError as error:
        return cell.key, Outcome(error=str(error))
    except Exception as error:  # One cell's failure, of whatever kind, must not end the study.
        return cell.key, Outcome(error=f"{type(error).__name__}: {error}")


def run_locally(cells: list[Cell], jobs: int, code: str = "") -> Finished:
    """Yield each cell's key and outcome as soon as it is finished.

    Workers are kept for the next study, unless the digest ``code`` says that a model was edited.
    """
    waiting = {cell.key: cell for cell in cells}
    while waiting:
        try:
            for key, outcome in _in_workers(list(waiting.values()), jobs, code):
                del waiting[key]
                yield key, outcome
        except BrokenProcessPool:
            # Any of the cells under way may have killed its worker, so try each of them alone.
            for key in list(waiting)[:jobs]:
                try:
                    yield from _in_workers([waiting.pop(key)], jobs, code)
                except BrokenProcessPool:
                    yield key, _CRASHED


def run_on_cluster(cells: list[Cell], address: str) -> Finished:
    """The same through a Dask scheduler, which hands a lost worker's cells to the others."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise BnlabError("--scheduler needs Dask: pip install 'bnlab[dask]'.") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BnlabError(
            f"Cannot reach a Dask scheduler at {address}: {error}. "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error
    with client:
        # A table is sent once, as a job of its own: scattered data would die with its worker.
        tables = {id(cell.table): cell.table for cell in cells}
        sent = {
            at: client.submit(partial(_unchanged, table), pure=False)
            for at, table in tables.items()
        }
        run = partial(run_cell, registered=registry.users_entries())
        keys = {
            client.submit(
                partial(run, cell._replace(table=None)), sent[id(cell.table)], pure=False
            ): cell.key
            for cell in cells
        }
        for future in as_completed(keys, loop=client.loop):
            try:
                yield future.result()
            except KilledWorker:
                yield keys[future], _CRASHED
            except Exception as error:
                raise BnlabError(
                    f"The cluster at {address} failed ({type(error).__name__}: {error}). Check "
                    "that it is up and has bnlab installed, then run the study again to resume."
                ) from error


def _in_workers(cells: list[Cell], jobs: int, code: str) -> Finished:
    guard = {"initializer": _end_with, "initargs": (os.getpid(), code)}
    pool = Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None, **guard)
    registered = registry.users_entries()
    finished: Finished = pool(delayed(run_cell)(cell, cell.table, registered) for cell in cells)
    return finished


def _end_with(parent: int, _code: str) -> None:
    """A parent that is killed cannot stop its workers, so each watches for its end."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _unchanged(table: Any) -> Any:
    return table
