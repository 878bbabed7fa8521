"""Saying how far long work has come. Commands print what the logger "bnlab" is told."""

import logging
from collections.abc import Callable

from bnlab.kernels.compiler import working_seconds

INTERVAL = 3.0  # In seconds. Shorter work is silent.

log = logging.getLogger("bnlab.progress")


def reporter() -> Callable[[str], None]:
    """A function that logs the message that it is given, if it is time for one."""
    last = working_seconds()

    def report(message: str) -> None:
        nonlocal last
        if working_seconds() - last >= INTERVAL:
            last = working_seconds()
            log.info(message)

    return report
