"""Running serial kernels side by side.

numba's own ``parallel=True`` breaks after a fork and inside other thread pools; this does not.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_IN_HAND = 2
_BLAS_LOCK, _blas_limits = threading.Lock(), list[Any]()
_POOL_NAME = "bnlab-kernel"

_thread_pools = cache(ThreadpoolController)


@cache
def thread_count() -> int:
    """One thread a core, or what the environment variable ``NUMBA_NUM_THREADS`` says."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, int(asked) if asked.isdecimal() else cores or 1)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    # Keyed by process, because threads do not survive a fork.
    return ThreadPoolExecutor(thread_count(), thread_name_prefix=_POOL_NAME)


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], *, worthwhile: bool = True
) -> list[Result]:
    """``[work(item) for item in items]``, on the pool if the work is worth the hand-over."""
    items = list(items)
    nested = threading.current_thread().name.startswith(_POOL_NAME)
    if nested or not worthwhile or len(items) < 2 or thread_count() == 1:
        return [work(item) for item in items]
    return list(_pool(os.getpid()).map(work, items))


def blocks(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most ``size`` that cover ``range(length)``."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small matrices, in work that already shares the cores.

    BLAS threads would only compete, and would let the number of cores show in the last digits.
    The limit is the whole process's, so the first thread in sets it and the last one out lifts it.
    """
    with _BLAS_LOCK:
        first = (
            _blas_limits[0] if _blas_limits else _thread_pools().limit(limits=1, user_api="blas")
        )
        _blas_limits.append(first)
    try:
        yield
    finally:
        with _BLAS_LOCK:
            _blas_limits.pop()
            if not _blas_limits:
                first.restore_original_limits()


def ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
    """Each item with ``work(item)``, in order. Only a few are in memory at a time."""
    begun: deque[tuple[Item, Future[Result]]] = deque()
    with ThreadPoolExecutor(_IN_HAND) as pool:
        for item in items:
            begun.append((item, pool.submit(work, item)))
            if len(begun) == _IN_HAND:
                item, future = begun.popleft()
                yield item, future.result()
        for item, future in begun:
            yield item, future.result()
