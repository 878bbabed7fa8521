"""When kernels are compiled: not until the work is large enough to pay for the wait.

A kernel is a plain function. numba is imported when the first one needs machine code.
"""

import functools
import threading
import time
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from bnlab.types import Array

Function = TypeVar("Function", bound=Callable[..., Any])

PATIENCE = 0.25  # The seconds that a kernel may run uncompiled, over all its calls.

# A kernel that is called again and again takes its machine code sooner, if that is on disk.
_HABITUAL_CALLS, _HABITUAL_SECONDS = 50, 0.005

_inner_kernels: list[tuple[Callable[..., Any], bool]] = []
_lock = threading.Lock()


class Kernel:
    """A function that runs as machine code, or without it for as long as that is quicker."""

    clock: ClassVar[Callable[[], float] | None] = None  # Set once numba is loaded.
    forms_habits: ClassVar[bool] = True

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        functools.update_wrapper(self, function)
        self.function = self.uncompiled = function
        self.seconds: Callable[..., float] | None = None
        self._allocates, self._calls, self._spent = allocates, 0, 0.0

    def __call__(self, *arguments: Any) -> Any:
        if self.seconds and self._spent < PATIENCE and not self._is_at_hand():
            self._calls, self._spent = self._calls + 1, self._spent + self.seconds(*arguments)
            if self._spent < PATIENCE:
                with np.errstate(all="ignore"):
                    return self.uncompiled(*arguments)
        return self.compiled(*arguments)

    @functools.cached_property
    def compiled(self) -> Any:
        with _lock:
            started = time.perf_counter()
            from bnlab.kernels import machine_code

            if not Kernel.clock:
                Kernel.clock = machine_code.start(Kernel, popcount, time.perf_counter() - started)
            while _inner_kernels:
                machine_code.add_inner(*_inner_kernels.pop())
            return machine_code.dispatcher(self.function, self._allocates)

    def _is_at_hand(self) -> bool:
        is_habit = self._calls >= _HABITUAL_CALLS and self._spent >= _HABITUAL_SECONDS
        return bool(
            ((is_habit and Kernel.forms_habits) or Kernel.clock) and self.compiled.is_on_disk
        )


def kernel(function: Function) -> Function:
    """Compile a function on first use. Threads come from `bnlab.kernels.threads`."""
    return cast(Function, Kernel(function, allocates=True))


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so can skip counting references to its arrays."""
    return cast(Function, Kernel(function, allocates=False))


def inner_kernel(function: Function) -> Function:
    """A lean kernel for other kernels alone. With no way in from Python, it compiles faster."""
    _inner_kernels.append((function, False))
    return function


def inlined_kernel(function: Function) -> Function:
    """An inner kernel whose work is too short to be worth a call, with all its arguments."""
    _inner_kernels.append((function, True))
    return function


def unless_small(
    seconds: Callable[..., float], in_numpy: Callable[..., Any] | None = None
) -> Callable[[Function], Function]:
    """Let a kernel do small work uncompiled: as the Python that it is, or by ``in_numpy``.

    ``seconds`` takes the kernel's arguments and says roughly how long that would take. Which way
    a call goes depends on the calls before it, so both must give the same bits.
    """

    def allow(function: Function) -> Function:
        small = cast(Kernel, function)
        small.seconds, small.uncompiled = seconds, in_numpy or small.function
        return function

    return allow


def is_ready(*kernels: Callable[..., Any]) -> bool:
    """Whether calling these kernels means no wait: numba is loaded, and their code is on disk."""
    return bool(Kernel.clock) and all(cast(Kernel, each).compiled.is_on_disk for each in kernels)


def expect_one_job() -> None:
    """Say that this process will soon end, so that small work is never worth loading numba for."""
    Kernel.forms_habits = False


def working_seconds() -> float:
    """A clock like `time.perf_counter` that stands still while kernels are compiled or loaded."""
    return time.perf_counter() - (Kernel.clock() if Kernel.clock else 0.0)


def read_only(array: Array) -> Array:
    """A view that cannot be written. Kernels compile once per flag, so all inputs carry this."""
    view = array.view()
    view.flags.writeable = False
    return view


def popcount(word: np.uint64) -> int:
    """The bits that are set. Compiled, it is the best instruction that the processor has."""
    return int(word).bit_count()
