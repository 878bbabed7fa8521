"""`draw`, and the finished picture of graphs that it gives, in each of its formats."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bnlab.docstrings import documented
from bnlab.drawing.classes import sketch_against_truth
from bnlab.drawing.differences import pick_out_differences, sketch_difference
from bnlab.drawing.layers import DIRECTIONS
from bnlab.drawing.models import neighbourhood, sketch_model
from bnlab.drawing.page import compose
from bnlab.drawing.placement import LAYOUTS
from bnlab.drawing.shapes import Scene
from bnlab.drawing.sketch import Sketch
from bnlab.drawing.svg import to_svg
from bnlab.errors import BnlabError, unknown
from bnlab.output import replacing
from bnlab.types import FilePath

SUFFIXES = (".svg", ".png", ".pdf", ".dot", ".gv")
MAX_NODES = 3_000
MAX_ARCS = 10_000
MAX_PIXELS = 40_000_000
MAX_PIXELS_A_SIDE = 30_000
_MOST_TREES = 6  # A multinet with more classes is drawn as one picture of all its arcs.
_DOTS_PER_INCH = 192


def picture_format(path: FilePath) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise BnlabError(f"Cannot draw to {path}: its name must end in .svg, .png, .pdf or .dot.")
    return "dot" if suffix == ".gv" else suffix[1:]


def check_size(n_nodes: int, n_arcs: int) -> None:
    if n_nodes > MAX_NODES or n_arcs > MAX_ARCS:
        raise BnlabError(
            f"The picture has {n_nodes:,} nodes and {n_arcs:,} arcs, and the limits are "
            f"{MAX_NODES:,} and {MAX_ARCS:,}. Draw the part around a node, or a .dot file."
        )


@documented
class Drawing:
    """What `draw` returns. It shows itself in a notebook, and is laid out when first needed."""

    def __init__(self, sketches: Sequence[Sketch], title: str = "", layout: str = "auto") -> None:
        self._sketches, self._title, self._layout = tuple(sketches), title, layout

    @property
    def dot(self) -> str:
        """The DOT source. That of a single graph reads back as a DAG."""
        from bnlab.drawing.dot import to_dot

        return to_dot(self._sketches, self._title, DIRECTIONS.get(self._layout, "TB"))

    @cached_property
    def svg(self) -> str:
        """An ``<svg>`` element, for a file or a page. Its text stays text."""
        return to_svg(self._scene)

    def save(self, path: FilePath) -> None:
        """Write the picture.

        Parameters
        ----------
        path : str or path-like
            The file, ending in .svg, .png, .pdf or .dot.
        """
        kind = picture_format(path)
        if kind in ("dot", "svg"):
            content = (self.dot if kind == "dot" else self.svg).encode()
        else:
            from bnlab.drawing.painter import paint

            width, height = self._scene.width, self._scene.height
            scale = min(
                math.sqrt(MAX_PIXELS / (width * height)), MAX_PIXELS_A_SIDE / max(width, height)
            )
            content = paint(self._scene, kind, min(_DOTS_PER_INCH, 72 * scale))
        with replacing(path) as draft:
            draft.write_bytes(content)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return "<Drawing of {:,} nodes and {:,} arcs>".format(*self._counts)

    @property
    def _counts(self) -> tuple[int, int]:
        return sum(len(s.nodes) for s in self._sketches), sum(len(s.arcs) for s in self._sketches)

    @cached_property
    def _scene(self) -> Scene:
        check_size(*self._counts)
        return compose(self._sketches, self._title, self._layout)


@documented
def draw(
    models: Any,
    path: FilePath | None = None,
    *,
    title: str = "",
    target: str | None = None,
    evidence: Mapping[str, Any] | None = None,
    do: Mapping[str, Any] | None = None,
    difference: bool = False,
    truth: Any = None,
    around: str | Sequence[str] | None = None,
    layout: str = "auto",
    min_frequency: float | None = None,
) -> Drawing:
    """Draw a graph, a network or a fitted classifier, or several side by side.

    Parameters
    ----------
    models : DAG, CPDAG, ArcConfidence, Network, classifier, list or mapping
        What to draw. A mapping gives each panel its name. An edge whose direction is open has no
        arrowhead.
    path : str or path-like
        A file to save the picture to, ending in .svg, .png, .pdf or .dot.
    title : str
        A heading.
    target : str
        The node to show as the class. A classifier knows its own.
    evidence : mapping
        Show each node's posterior given this, as bars. An empty mapping shows the priors.
    difference : bool
        Lay two models over each other, instead of side by side.
    truth : DAG, CPDAG or Network
        Draw each model's CPDAG against this graph, with the arcs that `compare_arcs` finds missing,
        extra and reversed.
    around : str or list of str
        Show only these nodes and their Markov blankets.
    layout : {"auto", "down", "right", "column"}
        "down" and "right" are layers. "column" suits dense graphs.
    min_frequency : float
        Of a bootstrap, or a model with many networks, show the arcs that are in at least this share
        of the graphs.

    Returns
    -------
    Drawing
        It shows itself in a notebook.

    Notes
    -----
    With evidence, a numeric node shows its mean and deviation, and past eight states the least
    likely share a bar. A .dot file gives the posteriors as numbers.

    Graphviz, compiled to WebAssembly, places the layers. bnlab writes the SVG, and matplotlib
    paints PNG and PDF. The first layout on a machine takes a second or two more, while wasmtime
    fills its cache. Past 600 arcs they are drawn straight. A PNG has 192 dots per inch, or fewer to
    stay within 40 million pixels.

    An SVG keeps every script as text. PNG and PDF show Latin, Greek and Cyrillic anywhere, take
    other scripts from an installed font, and warn of letters that no font has.

    Examples
    --------
    >>> import bnlab
    >>> bnlab.draw(bnlab.DAG({"wet": ["rain", "sprinkler"]}))
    <Drawing of 3 nodes and 2 arcs>
    """
    if path is not None:
        picture_format(path)
    if layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    if min_frequency is not None and not 0 <= min_frequency <= 1:
        raise BnlabError(f"min_frequency is a share from 0 to 1, not {min_frequency!r}.")
    if difference and evidence is not None:
        raise BnlabError("A difference shows arcs alone. Draw the posteriors side by side.")
    if truth is not None and (difference or evidence is not None):
        raise BnlabError(
            "A picture against the truth has no room for a difference or for evidence."
        )
    sketches = []
    is_plain = evidence is None and truth is None and min_frequency is None and not difference
    for name, given in named_models(models):
        model = given if do is None else _after(given, do)
        if is_plain and len(getattr(model, "trees_", ())) in range(1, _MOST_TREES + 1):
            for label, tree in model.trees_.items():
                title_of_tree = f"{name}{name and ', '}{model.target_} = {label}"
                sketch = sketch_model(tree, target=target or model.target_)
                sketches.append(replace(sketch, title=title_of_tree))
            continue
        if truth is None:
            sketch = sketch_model(model, target=target, min_frequency=min_frequency)
        else:
            sketch = sketch_against_truth(getattr(model, "network_", model), truth, min_frequency)
        sketch = replace(sketch, title=name)
        if evidence is not None:
            from bnlab.drawing.posteriors import with_posteriors

            sketch = with_posteriors(sketch, model, evidence)
        sketches.append(sketch)
    sketches = [sketch_difference(sketches)] if difference else pick_out_differences(sketches)
    if truth is not None and len(sketches) > 1:  # The page has one key, so each counts its own.
        plain = {colour: words.partition(" (")[0] for colour, words in sketches[0].key.items()}
        sketches = [replace(s, subtitle=", ".join(s.key.values()), key=plain) for s in sketches]
    if around is not None:
        centres = [around] if isinstance(around, str) else list(around)
        sketches = [neighbourhood(sketch, centres) for sketch in sketches]
    if title and difference:
        sketches = [replace(sketches[0], title="")]
    drawing = Drawing(sketches, str(title), layout)
    if path is not None:
        drawing.save(path)
    return drawing


def named_models(models: Any) -> list[tuple[str, Any]]:
    """One model, or a list or a mapping of them, as (name, model). A lone one has no name."""
    if not isinstance(models, Mapping | list | tuple):
        return [("", models)]
    if not models:
        raise BnlabError("There is no model to show.")
    if isinstance(models, Mapping):
        return [(str(name), model) for name, model in models.items()]
    if len(models) == 1:
        return [("", models[0])]
    kinds = [type(model).__name__ for model in models]
    counts = Counter(kinds)
    return [
        (kind if counts[kind] == 1 else f"{kind} {number}", model)
        for number, (kind, model) in enumerate(zip(kinds, models, strict=True), start=1)
    ]


def _after(model: Any, settings: Mapping[str, Any]) -> Any:
    from bnlab.drawing.posteriors import network_of

    return network_of(model).do(settings)
