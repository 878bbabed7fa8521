"""The one error and the one warning that bnlab raises, and help in wording and gathering them."""

import difflib
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

_MOST_NOTICES = 12

ESTIMATE_IT = 'query, marginals, most_probable, predict and fit_em take method="approximate".'


class BnlabError(ValueError):
    """Something the user can put right. The message names the cause and what to do."""


class BnlabWarning(UserWarning):
    """A result was produced, under a reading of the input that the user should know about."""


def warn(message: str) -> None:
    warnings.warn(message, BnlabWarning, stacklevel=3)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message: ``'a', 'b' and 5 more``."""
    items = list(items)
    shown = ", ".join(repr(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def unknown(kind: str, name: object, choices: Iterable[object]) -> BnlabError:
    """The error for a name that is not among the choices, with the nearest one suggested."""
    choices = list(choices)
    by_spelling = {str(choice).casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).casefold(), by_spelling, n=1)
    hint = f" Did you mean {by_spelling[nearest[0]]!r}?" if nearest else ""
    return BnlabError(f"Unknown {kind}: {name!r}.{hint} Choose from {listing(choices, 20)}.")


@contextmanager
def collecting_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """A list that gets the warnings of the block, every time that they are raised, unshown."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield caught


@contextmanager
def noting_warnings(messages: list[str]) -> Iterator[None]:
    """Add the first line of each warning to ``messages``, once, instead of showing it."""
    with collecting_warnings() as caught:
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
