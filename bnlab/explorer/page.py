"""`explore`: a page on which to set evidence and watch every posterior move."""

import html
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from bnlab.decisions.diagram import as_meant, is_diagram
from bnlab.docstrings import documented
from bnlab.drawing.drawing import check_size, named_models
from bnlab.errors import BnlabError, listing
from bnlab.explorer.document import document
from bnlab.explorer.layout import Corners, lay_out
from bnlab.explorer.models import MAX_NUMBERS, PageModel
from bnlab.explorer.rows import disputed_rows
from bnlab.formats.tables.reader import open_table
from bnlab.network.evidence import find_node
from bnlab.output import check_no_rows, write_text
from bnlab.types import FilePath, Record

MAX_MODELS = 8

_STEPS_SHOWN = 5


@documented
class Explorer:
    """What `explore` returns. It shows itself in a notebook."""

    def __init__(self, content: Record) -> None:
        self._content = content

    @cached_property
    def html(self) -> str:
        """The whole page, which needs neither Python nor a network connection."""
        names = ", ".join(model["name"] for model in self._content["models"])
        return document(self._content["title"] or names, "page.js", self._content)

    def frame(self, height: int = 680) -> str:
        """The page as an ``<iframe>``, to put in another page.

        Parameters
        ----------
        height : int
            In pixels.

        Returns
        -------
        str
            The element, which holds the whole page.
        """
        return (
            '<iframe title="Explorer" sandbox="allow-scripts" style="box-sizing: border-box; '
            f'width: 100%; height: {height:d}px; border: 1px solid #d5dce4; border-radius: 8px" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )

    def save(self, path: FilePath) -> None:
        """Write the page.

        Parameters
        ----------
        path : str or path-like
            The file, ending in .html.
        """
        check_page_name(path)
        write_text(path, self.html)

    def _repr_html_(self) -> str:
        return self.frame()

    def __repr__(self) -> str:
        names = listing(model["name"] for model in self._content["models"])
        return f"<Explorer of {names}>"


@documented
def explore(
    *models: Any,
    path: FilePath | None = None,
    rows: pd.DataFrame | FilePath | None = None,
    target: str | None = None,
    title: str = "",
    include_rows: bool = False,
) -> Explorer:
    """Make a page that shows models side by side, and answers exactly as the evidence is changed.

    A model that the page cannot run exactly is refused, with the reason.

    Parameters
    ----------
    *models : Network, classifier, DAG, CPDAG or ArcConfidence
        Up to eight fitted models, or one list or mapping by name of them. The page of graphs has no
        probabilities, but each node's edges and their strengths.
    path : str or path-like
        A file to save the page to, ending in .html.
    rows : DataFrame or path
        A table. The page then holds up to 200 of its rows, those on which the models disagree.
    target : str
        The node that the page first asks about. A classifier knows its own.
    title : str
        A heading.

    Returns
    -------
    Explorer
        It shows itself in a notebook.

    Examples
    --------
    >>> import bnlab
    >>> bnlab.explore(bnlab.TAN().fit(bnlab.load_dataset("weather"), "play"))
    <Explorer of 'TAN'>
    """
    if path is not None:
        check_page_name(path)
    named = [
        (name, _unrolled(model))
        for name, model in named_models(models[0] if len(models) == 1 else models)
    ]
    rows = open_table(rows) if isinstance(rows, str | os.PathLike) else rows
    explorer = page_of(named, rows, target, title, include_rows)
    if path is not None:
        explorer.save(path)
    return explorer


def _unrolled(model: Any) -> Any:
    """A model of sequences is shown over a few steps."""
    inner = getattr(model, "network_", model) if hasattr(model, "transitions_") else model
    if not hasattr(inner, "unroll"):
        return model
    return inner.unroll(max(_STEPS_SHOWN, inner.max_lag + 2))


def page_of(
    named: Sequence[tuple[str, Any]],
    rows: pd.DataFrame | None,
    target: str | None,
    title: str = "",
    include_rows: bool = False,
    corners: Corners | None = None,
) -> Explorer:
    """As `explore`. Given their ``corners``, the cards stand just there."""
    if len(named) > MAX_MODELS:
        raise BnlabError(f"A page holds up to {MAX_MODELS} models, not {len(named)}.")
    taken = {
        name or type(model).__name__: _taken(name, model, include_rows) for name, model in named
    }
    runnable = list(taken.values())
    is_bare = any(model.is_graph for model in runnable)
    if is_bare and (rows is not None or not all(model.is_graph for model in runnable)):
        raise BnlabError(
            "A graph has no probabilities, so it cannot share a page with models or rows. Fit it "
            "with Network.fit, or give it a page of its own."
        )
    check_size(
        sum(len(model.variables) for model in runnable),
        sum(len(model.networks[0].arcs) for model in runnable),
    )
    if rows is not None and any(is_diagram(model.model) for model in runnable):
        raise BnlabError("An influence diagram cannot be tried on rows. Leave them out.")
    asked = _asked(runnable, target)
    places, arcs = lay_out(runnable, None if target is None else asked, corners)
    records = [
        {"name": name, "arcs": own, **model.record()}
        for (name, model), own in zip(taken.items(), arcs, strict=True)
    ]
    tried = None if rows is None else disputed_rows(runnable, rows, asked)
    content = {
        "title": str(title),
        "asked": asked,
        "nodes": places,
        "models": records,
        "rows": tried,
        "isBare": is_bare,
    }
    return Explorer(content)


def explorable(
    models: Mapping[str, Any], most_numbers: int = MAX_NUMBERS
) -> tuple[dict[str, Any], dict[str, str]]:
    """The models that one page can run, and for each of the others the reason."""
    taken: dict[str, Any] = {}
    refused = {}
    for name, model in models.items():
        try:
            if len(taken) == MAX_MODELS:
                raise BnlabError(f"A page holds up to {MAX_MODELS} models.")
            PageModel(model, most_numbers)
            taken[name] = model
        except BnlabError as error:
            refused[name] = str(error)
    return taken, refused


def check_page_name(path: FilePath) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise BnlabError(f"Cannot write the page to {path}: its name must end in .html.")


def _taken(name: str, model: Any, include_rows: bool) -> PageModel:
    try:
        taken = PageModel(model)
        if not taken.is_graph:
            check_no_rows(taken.model, include_rows)
        return taken
    except BnlabError as error:
        raise BnlabError(f"Cannot explore {name or 'this model'}. {error}") from error


def _asked(models: list[PageModel], target: str | None) -> str:
    """The class; or else the best-connected node that has children, as a diagnosis would be."""
    if target is not None:
        return find_node({n: v for m in models for n, v in m.variables.items()}, target).name
    if classes := [model.target for model in models if model.target is not None]:
        return classes[0]
    dag = models[0].networks[0].dag
    if is_diagram(models[0].model) and (decisions := as_meant(models[0].model).decisions):
        return str(decisions[0])
    if not len(dag):
        raise BnlabError("This network has no nodes to explore.")
    return max(dag, key=lambda node: 2 * len(dag.children(node)) + len(dag.parents(node)))
