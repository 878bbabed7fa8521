"""All that touches numba. Kernels are serial, free of the GIL, and cached on disk if possible.

numba's private parts only make this quicker. Where one has changed, kernels are compiled plainly.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event
from numba.extending import lower_builtin, register_jitable, type_callable, typeof_impl

log = logging.getLogger("bnlab.compiler")


class _OptionalCache:
    """numba's cache, whose faults, such as a full disk or a damaged file, only cost compiling."""

    def __init__(self, function: Callable[..., Any]) -> None:
        from numba.core.caching import FunctionCache

        self._cache = FunctionCache(function)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, signature: Any, context: Any) -> Any:
        def load() -> Any:
            from numba.core.runtime import rtsys

            # numba would first import all that it needs for compiling: five times as long.
            rtsys.initialize(context)
            return self._cache._load_overload(signature, context)

        return self._attempt(load)

    def save_overload(self, *arguments: Any) -> None:
        self._attempt(lambda: self._cache.save_overload(*arguments))

    def is_filled(self) -> bool:
        return bool(self._attempt(lambda: self._cache._cache_file._load_index()))

    def _attempt(self, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except Exception as error:
            log.debug("Doing without %r: %s", self._cache, error)
            with suppress(Exception):
                self._cache.flush()  # The index is written first, and may now point to older code.
            return None


class _CompilingNotice(event.Listener):
    """Logs once that kernels are being compiled, so that a command can explain the wait."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].__module__.startswith("bnlab."):
            self.said = True
            log.info("Compiling for this computer. This happens once and takes a few seconds.")

    def on_end(self, ended: Any) -> None:
        pass


def start(kernel: type, popcount: Callable[..., int], import_seconds: float) -> Callable[[], float]:
    """Prepare numba, and return a clock of the seconds that it has taken."""
    typeof_impl.register(kernel)(lambda called, _: numba.typeof(called.compiled))
    type_callable(popcount)(lambda _: lambda word: numba.int64)
    lower_builtin(popcount, numba.uint64)(lambda _, builder, __, words: builder.ctpop(words[0]))
    event.register("numba:compile", _CompilingNotice())
    event.register("numba:compiler_lock", timer := event.TimingListener())
    return lambda: import_seconds + (timer.duration if timer.done else 0.0)


def add_inner(function: Callable[..., Any], is_inlined: bool) -> None:
    register_jitable(error_model="numpy", **_known(_nrt=False, forceinline=is_inlined))(function)


def dispatcher(function: Callable[..., Any], allocates: bool) -> Any:
    """The function as numba runs it, compiled for each new set of argument types."""
    options = _known(no_cfunc_wrapper=True, _nrt=allocates)
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    compiled.is_on_disk = False
    with suppress(Exception):  # Such as that no folder is writable.
        compiled._cache = _OptionalCache(function)
        compiled.is_on_disk = compiled._cache.is_filled()
    return compiled


def _known(**options: bool) -> dict[str, bool]:
    """Those of some undocumented options that this numba has."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {name: value for name, value in options.items() if hasattr(CPUTargetOptions, name)}
