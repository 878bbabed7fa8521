"""What a modeller writes beside a node. None of it changes an answer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bnlab.errors import BnlabError


@dataclass(frozen=True)
class Annotation:
    """A node's ``title`` for pictures, a ``comment``, and its centre's ``position`` (x, y).

    y grows downwards. ``size`` is the (width, height) of its box in the program that drew it.
    ``extras`` has, by file format, the rest of what that program wrote, to be written back.
    """

    title: str = ""
    comment: str = ""
    position: tuple[float, float] | None = None
    size: tuple[float, float] | None = None
    extras: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.title, str) or not isinstance(self.comment, str):
            raise BnlabError(f"A title and a comment are texts; got {self.title, self.comment}.")
        if not all(isinstance(text, str) for text in dict(self.extras).values()):
            raise BnlabError("An annotation's extras are texts, by the name of their format.")
        for name in ("position", "size"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, _pair(name, given))


def _pair(name: str, given: Any) -> tuple[float, float]:
    try:
        x, y = map(float, given)
    except (TypeError, ValueError):
        x = y = math.nan
    if not math.isfinite(x + y):
        raise BnlabError(f"A {name} is two numbers, such as (120, 40); got {given!r}.")
    return x, y
