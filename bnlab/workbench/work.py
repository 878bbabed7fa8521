"""The work: items that each know what they were made from.

It is a small value that is never changed, so undoing is going back to an earlier one, and a
failure can lose nothing. What is large is in files of the store, which the screen and every
download are both made from.
"""

from __future__ import annotations

import hashlib
import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import ClassVar, TypeVar

from bnlab.errors import BnlabError
from bnlab.types import Record
from bnlab.workbench.store import Store


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class Item:
    kind: ClassVar[str]
    #: The fields that say what it is. A change in them leaves all that was made from it stale.
    essence: ClassVar[tuple[str, ...]] = ("file",)

    name: str
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    file: str = ""
    #: By id, the version that each source had when this was made.
    sources: dict[str, str] = field(default_factory=dict)
    #: The name of the file that it was opened from, and the name that its content has in a store.
    opened: str = ""
    opened_file: str = ""
    #: Where it came from, in words, if that is nothing in the work.
    origin: str = ""

    @property
    def version(self) -> str:
        return digest([getattr(self, name) for name in self.essence])

    @property
    def files(self) -> list[str]:
        return [self.file] if self.file else []


@dataclass(frozen=True, kw_only=True)
class Table(Item):
    """With no file, it is the built-in table that ``opened`` names."""

    kind = "table"
    essence = ("file", "opened", "options", "target")

    options: Record = field(default_factory=dict)
    target: str | None = None
    rows: int = 0
    columns: list[Record] = field(default_factory=list)
    head: list[list[str | None]] = field(default_factory=list)
    #: Why it cannot be read, or has no class.
    problem: str = ""


@dataclass(frozen=True, kw_only=True)
class Model(Item):
    """A classifier. One that no file can hold is fitted again from its table, when it is used."""

    kind = "model"
    essence = ("file", "spec", "fitted_on")

    target: str
    attributes: list[str]
    spec: str = ""
    fitted_on: str = ""  # The table's version.
    holds_rows: bool = False
    is_network: bool = False  # Whether one network gives its answers.


@dataclass(frozen=True, kw_only=True)
class Drawn(Item):
    """A network on the canvas. With a table as its source, it learns what was not typed."""

    kind = "network"
    essence = ("distributions", "target", "fitted_on", "typed", "learner", "unfinished")

    distributions: str = ""  # A digest of the file, but for its titles and comments.
    fitted_on: str = ""  # The table's version.
    target: str | None = None
    holds_rows: bool = False
    corners: dict[str, list[float]] = field(default_factory=dict)
    typed: list[str] = field(default_factory=list)
    learned: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)  # The nodes that are the table's.
    #: What chose the first arcs: "search", or the file of a classifier.
    learner: str = ""
    learned_arcs: list[list[str]] = field(default_factory=list)
    #: By node and row, typed numbers that are not yet a distribution.
    unfinished: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    #: Each edit in words, and the version that it led to.
    edits: list[list[str]] = field(default_factory=list)

    @property
    def files(self) -> list[str]:
        return [self.file, *{self.learner} - {"", "search"}]


@dataclass(frozen=True, kw_only=True)
class Report(Item):
    """A comparison. Its sources are the table, and then the drawn networks that took part."""

    kind = "comparison"

    specs: list[str]
    folds: int
    metric: str
    include_rows: bool
    #: Each model's name and score, those of ``specs`` first.
    scores: list[list[str]]
    advised: int


@dataclass(frozen=True, kw_only=True)
class LearnedGraph(Item):
    """What the rows of a table show of its graph. The file holds a CPDAG."""

    kind = "graph"

    #: Options of `learn_structure`, and the number of resamples if there was a bootstrap.
    options: Record
    resamples: int


@dataclass(frozen=True, kw_only=True)
class Predictions(Item):
    """Its sources are a model and a table."""

    kind = "predictions"

    target: str
    classes: list[str]
    counts: list[int]
    columns: list[str]
    labelled: int
    right: int
    #: The separator and the decimal mark of the table's file, which the download has too.
    marks: str = ",."


KINDS: dict[str, type[Item]] = {
    k.kind: k for k in (Table, Model, Drawn, Report, LearnedGraph, Predictions)
}
Kind = TypeVar("Kind", bound=Item)


@dataclass(frozen=True)
class Work:
    """``step`` says what was last done, and ``focus`` is the item that it was done to."""

    store: Store
    items: dict[str, Item] = field(default_factory=dict)
    step: str = ""
    focus: str = ""

    def __hash__(self) -> int:
        return hash(tuple(self.items))

    def get(self, key: str, *kinds: type[Kind]) -> Kind:
        item = self.items.get(key)
        if not isinstance(item, kinds):
            raise BnlabError("That is not in the work. Choose from the list on the left.")
        return item

    def current(self, key: str, *kinds: type[Kind]) -> Kind:
        """An item to use, show or save, which therefore must not be stale."""
        item = self.get(key, *kinds)
        if why := self.staleness(item):
            raise BnlabError(f"{item.name} is out of date: {why}. Bring it up to date first.")
        return item

    def staleness(self, item: Item) -> str:
        """Why an item is not what its sources would now give, or nothing."""
        for key, version in item.sources.items():
            if (source := self.items.get(key)) is None:
                return "what it was made from has changed, and been removed"
            if source.version != version:
                return f"{source.name} has changed since it was made"
            if self.staleness(source):
                return f"it was made from {source.name}, which is out of date"
        return ""

    def table_of(self, item: Item) -> Table | None:
        sources = map(self.items.get, item.sources)
        return next((source for source in sources if isinstance(source, Table)), None)

    def origin(self, item: Item) -> str:
        names = [self.items[key].name for key in item.sources if key in self.items]
        if isinstance(item, Predictions) and len(names) == 2:
            return f"by {names[0]}, for {names[1]}"
        return f"from {names[0]}" if names else item.origin

    def with_item(self, item: Item, step: str) -> Work:
        """Add an item, or put it in the place of the one with its id."""
        return replace(self, items=self.items | {item.id: item}, step=step, focus=item.id)

    def with_new(self, item: Item, verb: str) -> Work:
        """Add an item under a name that no other of the same sources has."""
        taken = {o.name for o in self.items.values() if o.sources.keys() == item.sources.keys()}
        names = (f"{item.name} ({number})" if number > 1 else item.name for number in count(1))
        name = next(name for name in names if name not in taken)
        return self.with_item(replace(item, name=name), f"{verb} {name}")

    def only(self, keys: Iterable[str]) -> Work:
        """Some items, and all that they were made from."""
        wanted = list(keys)
        for key in wanted:
            wanted += self.get(key, Item).sources.keys() & self.items.keys()
        return Work(self.store, {key: item for key, item in self.items.items() if key in wanted})

    @property
    def files(self) -> set[str]:
        return {file for item in self.items.values() for file in item.files}


def versions(*sources: Item) -> dict[str, str]:
    return {source.id: source.version for source in sources}
