"""Parameters that many functions share: each is described once here, and shown on all of them."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Documented = TypeVar("Documented")
Entries = dict[str, tuple[str, str]]  # By name: the type, and the indented description.

_SHARED = """
X : DataFrame, array, sparse matrix or Dask DataFrame
    The rows. Columns are matched by name, or by position if they have no names. A sparse matrix
    holds word counts.
y : array-like or str
    Each row's class, or the name of the class column in ``X``.
sample_weight : array-like or str
    Each row's weight, or the name of a column of weights. A weight of 2 is the row written twice.
    Weights that total 1 or less are shares of the rows.
interventions : str or array-like
    The name of a column that says which node an experiment set in each row, or such a column. A
    cell is empty, or names one node, or several with commas between them. A row does not count for
    the nodes that were set in it.
data : DataFrame
    The table, with a column for each node.
dag : DAG, mapping or Network
    The graph: a `DAG`, a mapping from each node to its parents, or a network whose graph is taken.
sequence : str
    The column that says which sequence each row is of. By default the rows are one sequence.
time : str
    A column of numbers or dates, by which the rows are sorted. A gap in it is missing steps, and a
    repeat is refused. By default the rows are the steps, in order.
interval : float or str
    The time from one step to the next, as in 1, "1 day" or "3 months". By default it is the least
    that the training rows show, or else the rows that are asked about.
static : str or list of str
    The nodes that keep one value through a sequence.
node : str
    The name of a node.
do : mapping
    Nodes to set from outside first, as `Network.do` takes them.
evidence : mapping
    What is known, as ``{node: value}``. A value is a state, a number or a text; a list of states,
    one of which holds; a range ``(low, high)`` of a number, with None for an open end; or a mapping
    from each state to its likelihood (soft evidence).
smoothing : float, str, MEstimate, BDeu, Backoff or callable
    How counts become probabilities. A number is a pseudo-count added to every cell, so 1 is
    Laplace's rule. The names are "backoff", "bdeu(10)", "m-estimate(2)" and "auto", which is
    ``Backoff("auto")``. A function turns ``counts[parent configuration, state]`` into
    probabilities.
numeric : str, callable, list or mapping
    How to treat numeric columns. "gaussian" keeps them as numbers. "quantile" cuts them into
    intervals of equal counts, and "uniform" of equal width. It may also be a registered
    discretiser, a function that gives cut points, the cut points, or a mapping of these by column.
bins : int
    How many intervals "quantile" and "uniform" make.
missing : {"skip", "category"}
    With "skip", a missing value is summed out. With "category", it is a state of its own.
categorical : str, int or list
    Columns to take as categories even if they hold numbers, by name or position.
text : str, int or list
    Columns of prose to take as bags of words, by name or position.
text_model : {"multinomial", "bernoulli", "complement"}
    The model of a text column: word counts, the presence of words, or complement naive Bayes.
kinds : mapping
    A registered kind of node for some columns, such as ``{"fever": "noisy-or"}``. The others are
    full tables or follow ``numeric``.
restarts : int
    How many random starting points EM tries, where some node is hidden.
max_iter : int
    The most iterations of EM.
tol : float
    EM stops when an iteration raises the log-likelihood by less than this for each row.
score : str, callable or Score
    What to maximise: "sparse-bd", "sparse-bic", "bic", "aic", "loglik", "k2", "bdeu", "bge", a
    registered name, a `Score`, or a function of ``counts[parent configuration, state]``. The first
    five take numeric columns too, as conditional linear Gaussian nodes, and "bge" takes no others.
equivalent_sample_size : float
    The total pseudo-count of the score "bdeu", which is otherwise 1. ``score="bdeu(10)"`` also
    sets it.
random_state : int, numpy.random.Generator or None
    The seed. The same seed gives the same result.
progress : callable
    Called as ``progress(done, total)`` after each step of the work.
path : str or path-like
    The file. Its suffix names the format.
include_rows : bool
    Whether the output may hold training rows, as the ensemble and kernel densities do. Without
    this, such a model is refused.
models : str or list of str
    The models to show. By default they all are.
ax : matplotlib.axes.Axes
    The axes to draw on. By default they are those of a new figure.
"""

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\*{0,2}\w+)(?: : (.*?))?(?:, default=.*)?$((?:\n +.*)*)", re.MULTILINE)
_ORDER = ("Parameters", "Attributes", "Returns", "Yields", "Raises", "See Also", "Notes")


def documented(thing: Documented) -> Documented:
    """Complete the numpydoc docstring of a function, or those of a class and its public methods.

    Each parameter gets its default from the signature. One that the docstring leaves out gets its
    description from the base classes, or else from the shared ones above. A class with
    neither parameters nor bases is a result, which users do not construct.
    """
    if not isinstance(thing, type):
        _complete(thing, thing, [])
        return thing
    bases = [base for base in thing.__mro__[1:] if base.__module__.startswith("bnlab.")]
    is_result = not bases and "Parameters\n" not in (thing.__doc__ or "")
    _complete(thing, (lambda: None) if is_result else thing.__init__, bases)  # type: ignore[misc]
    for name, member in vars(thing).items():
        method = getattr(member, "__func__", member)
        if inspect.isfunction(method) and not name.startswith("_"):
            _complete(method, method, [vars(base)[name] for base in bases if name in vars(base)])
    return thing


def documented_like(*others: Any) -> Callable[[Documented], Documented]:
    """As `documented`, for a function that shares parameters with these others."""

    def complete(function: Documented) -> Documented:
        _complete(function, function, others)
        return function

    return complete


def _complete(thing: Any, function: Any, others: Iterable[Any]) -> None:
    if not thing.__doc__:
        return
    summary, sections = _sections(thing.__doc__)
    inherited = [_sections(other.__doc__ or "")[1] for other in others]
    known = dict(_SHARED_ENTRIES)
    for each in (*reversed(inherited), sections):
        known |= _entries(each.get("Parameters", ""))
    listed = []
    for name, parameter in inspect.signature(function).parameters.items():
        stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(parameter.kind.name, "")
        if stars + name in known or (name not in ("self", "cls") and name[0] != "_" and not stars):
            kind, description = known.get(stars + name, ("object", ""))
            default = (
                ""
                if parameter.default is parameter.empty
                else f", default={_shown(parameter.default)}"
            )
            listed.append(f"{stars}{name}{f' : {kind}{default}' * bool(kind)}{description}")
    sections["Parameters"] = "\n".join(listed)
    attributes: Entries = {}
    for each in (*reversed(inherited), sections):
        attributes |= _entries(each.get("Attributes", ""))
        sections["Returns"] = sections.get("Returns") or each.get("Returns", "")
    sections["Attributes"] = "\n".join(f"{n} : {k}{text}" for n, (k, text) in attributes.items())
    titles = [title for title in dict.fromkeys([*_ORDER, *sections]) if sections.get(title)]
    parts = [f"{title}\n{'-' * len(title)}\n{sections[title]}" for title in titles]
    thing.__doc__ = "\n\n".join([summary, *parts]) + "\n" * bool(parts)


def _sections(docstring: str) -> tuple[str, dict[str, str]]:
    summary, *parts = (part.strip("\n") for part in _HEADING.split(inspect.cleandoc(docstring)))
    return summary, dict(zip(parts[::2], parts[1::2], strict=True))


def _entries(section: str) -> Entries:
    return {name: (kind, description) for name, kind, description in _ENTRY.findall(section)}


def _shown(default: object) -> str:
    shown = f'"{default}"' if isinstance(default, str) else repr(default)
    return shown.replace("<factory>", "empty")


_SHARED_ENTRIES = _entries(_SHARED)
