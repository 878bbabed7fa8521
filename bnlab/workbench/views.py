"""The work as the browser is shown it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import pandas as pd

from bnlab.errors import BnlabError
from bnlab.explorer.models import PageModel
from bnlab.explorer.page import Explorer, page_of
from bnlab.types import Record
from bnlab.workbench import graphs, sheets
from bnlab.workbench.drafts import Draft
from bnlab.workbench.tables import Rows
from bnlab.workbench.work import Drawn, Item, LearnedGraph, Model, Table, Work


def item_record(work: Work, item: Item) -> Record:
    """An ``Item`` of web/workbench/types.d.ts."""
    record = {k: v for k, v in asdict(item).items() if k not in ("corners", "learned_arcs")}
    about = {"kind": item.kind, "version": item.version, "origin": work.origin(item)}
    return record | about | {"stale": work.staleness(item), "sources": list(item.sources)}


def shown_record(work: Work, keys: Sequence[str]) -> Record:
    """A ``Shown`` of web/workbench/types.d.ts: the page of some models, or why there is none."""
    for key in keys:
        work.current(key, Model, Drawn, LearnedGraph)
    first, nodes = work.items[keys[0]], {}
    if isinstance(first, Drawn):
        nodes = _nodes(work, first)
    if len(keys) == 1 and isinstance(first, Drawn) and not nodes:
        return {"page": _BLANK, "nodes": {}, "problem": ""}
    try:
        page = explorer_of(work, keys, with_rows=isinstance(first, Model))
    except BnlabError as error:
        return {"page": None, "nodes": nodes, "problem": str(error)}
    return {"page": page._content, "nodes": nodes, "problem": ""}


def explorer_of(work: Work, keys: Sequence[str], *, with_rows: bool) -> Explorer:
    """It has rows if they are asked for and the models share a table."""
    table = shared_table(work, keys) if with_rows else None
    part = work.only([*keys, table.id] if table else keys)
    return _explorer(part, tuple(keys), table.id if table else "")


def shared_table(work: Work, keys: Sequence[str]) -> Table | None:
    """The table whose rows all these models can be tried on."""
    items: list[Any] = [work.items[key] for key in keys]
    for table in reversed(work.items.values()):
        if isinstance(table, Table) and table.target and all(_suits(work, i, table) for i in items):
            return table
    return None


def named_models(work: Work, keys: Sequence[str]) -> dict[str, Any]:
    """The models to draw, each under a name of its own."""
    items: list[Any] = [work.current(key, Model, Drawn, LearnedGraph) for key in keys]
    uses, named = Counter(item.name for item in items), dict[str, Any]()
    for item in items:
        if not item.file:
            raise BnlabError(f"{item.name} is no Bayesian network, so it has no graph.")
        is_graph = isinstance(item, LearnedGraph)
        model: Any = (
            graphs.load(item.file, work.store) if is_graph else work.store.load_model(item.file)
        )
        name = item.name if uses[item.name] == 1 else f"{item.name} {work.origin(item)}"
        placed = Draft(item, model, work.store).placed() if isinstance(item, Drawn) else model
        named[name + " again" * (name in named)] = placed
    return named


@lru_cache(maxsize=8)
def _explorer(work: Work, keys: tuple[str, ...], table: str) -> Explorer:
    named, first = named_models(work, keys), work.items[keys[0]]
    for name, model in named.items():
        try:
            PageModel(model)
        except BnlabError as error:
            raise BnlabError(
                f"{name} cannot be drawn. {str(error).partition('. ')[0].removesuffix('.')}."
            ) from error
    rows: pd.DataFrame | None = Rows.of(work.get(table, Table), work.store).frame if table else None
    corners = first.corners if isinstance(first, Drawn) and len(keys) == 1 else None
    return page_of(list(named.items()), rows, getattr(first, "target", None), "", True, corners)


def _suits(work: Work, item: Model | Drawn | LearnedGraph, table: Table) -> bool:
    if isinstance(item, LearnedGraph):
        return False
    if item.sources:
        return table.id in item.sources and item.target == table.target
    needed = item.attributes if isinstance(item, Model) else item.corners
    columns = {column["name"] for column in table.columns if column["kind"] != "ignore"}
    return item.target == table.target and columns.issuperset(needed)


def _nodes(work: Work, item: Drawn) -> Record:
    """By name, ``NodeRecord`` of web/workbench/types.d.ts."""
    network, table = work.store.load_model(item.file), work.table_of(item)
    columns = (
        {c["name"] for c in table.columns if c["kind"] not in ("ignore", "text")}
        if table
        else set()
    )
    return {
        name: {
            "kind": sheets.kind_of(node),
            "title": network.annotations[name].title,
            "isColumn": name in columns,
            "canLearn": columns.issuperset(node.family.names),
            "levels": [str(network.states(name)[code]) for code in getattr(node, "order", ())],
        }
        for name, node in network.distributions.items()
    }


_NO_NODES: Record = {
    "nodes": [],
    "names": [],
    "sizes": [],
    "factors": [],
    "blocks": [],
    "order": [],
}
_NO_MODEL: Record = {"name": "", "target": None, "notes": [], "variables": [], "arcs": []}
_BLANK: Record = {"title": "", "asked": "", "nodes": [], "rows": None}
_BLANK["models"] = [_NO_MODEL | {"networks": [_NO_NODES | {"weight": 1}]}]
