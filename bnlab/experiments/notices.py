"""Warnings raised while models run, which would otherwise be repeated for every fold."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from bnlab.errors import warn

_MOST_NOTICES = 12


@contextmanager
def collecting_warnings(messages: list[str]) -> Iterator[None]:
    """Add the first line of each warning to ``messages``, once, instead of showing it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for warning in caught:
        message = str(warning.message).strip().partition("\n")[0]
        if _gist(message) not in map(_gist, messages):
            messages.append(message)


def _gist(message: str) -> str:
    """Folds may differ in how a list of names goes on."""
    return re.sub(r"(, '[^']*')+( and [\d,]+ more)?", "", message)


def by_message(messages_by_source: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """For each message, all who raised it."""
    sources: dict[str, list[str]] = {}
    for source, messages in messages_by_source.items():
        for message in messages:
            sources.setdefault(message, []).append(source)
    return sources


def pass_on(messages_by_source: dict[str, list[str]]) -> None:
    """Warn once for each of the first few messages, naming all who raised it."""
    sources = by_message(messages_by_source)
    for message, names in list(sources.items())[:_MOST_NOTICES]:
        who = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
        warn(f"{who}: {message}")
    if len(sources) > _MOST_NOTICES:
        warn(f"{len(sources) - _MOST_NOTICES:,} more notices are not shown.")
