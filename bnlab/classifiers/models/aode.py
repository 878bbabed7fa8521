"""Averaged n-dependence estimators: AODE, its weighted form, and A2DE."""

import math
from itertools import combinations

from bnlab.checks import check_whole
from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.training import Training
from bnlab.distributions.base import MAX_TABLE_CELLS
from bnlab.distributions.smoothing import proportions
from bnlab.errors import BnlabError
from bnlab.graph.dag import DAG
from bnlab.graph.spanning import TIE_DECIMALS
from bnlab.registry import register

MAX_ATTRIBUTES = 500

MAX_TABLES = 200_000


@register("aode")
class AODE(GraphClassifier):
    """Averaged one-dependence estimators (Webb, Boughton and Wang 2005).

    It is the mean of several networks. In each, one attribute, the super-parent, is a second parent
    of all the others. There is no search, so nothing is lost to a wrong choice of arcs. A
    super-parent that is missing is summed out.

    Examples
    --------
    >>> import bnlab
    >>> model = bnlab.AODE().fit(bnlab.load_dataset("weather"), "play")
    >>> len(model.networks_)
    4
    """

    depends_on = "pairs"

    def graphs(self, training: Training) -> list[DAG]:
        linked = training.linkable
        check_size(training, linked)
        graphs = []
        for parent in linked:
            children = [
                n for n in linked if n != parent and training.schema.can_have_arc(parent, n)
            ]
            if children:
                graphs.append(training.augmented({child: [parent] for child in children}))
        return graphs or [training.augmented()]


def check_size(training: Training, linked: list[str]) -> None:
    states = [getattr(training.schema.variables[name], "n_states", 2) for name in linked]
    cells = training.class_variable.n_states * (
        sum(states) ** 2 - sum(count**2 for count in states)
    )
    if len(linked) > MAX_ATTRIBUTES or cells > MAX_TABLE_CELLS:
        raise BnlabError(
            f"AODE keeps a table for each pair of attributes: here {len(linked):,} attributes and "
            f"{cells:,} cells. The limits are {MAX_ATTRIBUTES} and {MAX_TABLE_CELLS:,}. "
            "Use TAN or KDB, or fewer columns."
        )


@register("waode")
class WeightedAODE(AODE):
    """AODE with a weight for each network (Jiang and Zhang 2006).

    Attributes
    ----------
    network_weights_ : list of float
        In proportion to each super-parent's mutual information with the class.

    Notes
    -----
    Given Weka's smoothing as a function, it gives the posteriors of Weka's WAODE.

    Examples
    --------
    >>> import bnlab
    >>> model = bnlab.WeightedAODE().fit(bnlab.load_dataset("weather"), "play")
    >>> [round(weight, 2) for weight in model.network_weights_]
    [0.52, 0.06, 0.32, 0.1]
    """

    depends_on = "pairs"

    def graphs(self, training: Training) -> list[DAG]:
        """AODE's graphs. It also sets their weights."""
        graphs, nats = super().graphs(training), training.class_information()
        merits = nats.reindex([super_parent(dag, training.target) for dag in graphs], fill_value=0)
        self.network_weights_: list[float] = proportions(merits.to_numpy()).tolist()
        return graphs


def super_parent(dag: DAG, target: str) -> str | None:
    """The attribute that is a parent of the others in one of AODE's graphs, if there is one."""
    return next((parent for parent, _ in dag.arcs if parent != target), None)


@register("a2de")
class A2DE(GraphClassifier):
    """Averaged two-dependence estimators (Webb and others 2012).

    It is the mean of many networks. In each, two discrete attributes are parents of all the others.
    It has less bias than AODE and needs more rows. A super-parent that is missing is summed out.
    With fewer than two discrete attributes it is AODE.

    Parameters
    ----------
    n_super_parents : int
        Pair only this many attributes, those most informative about the class. By default all are
        paired, and the tables grow with the cube of their number.

    Examples
    --------
    >>> import bnlab
    >>> len(bnlab.A2DE().fit(bnlab.load_dataset("weather"), "play").networks_)
    6
    """

    depends_on = "counts"

    n_super_parents: int | None = None

    def check_options(self) -> None:
        """``n_super_parents`` is None, or two or more."""
        if self.n_super_parents is not None:
            check_whole("n_super_parents", self.n_super_parents, 2)

    def graphs(self, training: Training) -> list[DAG]:
        """A graph for each pair. The one that says more about the class is the first parent."""
        linked, nats = training.linkable, training.class_information().round(TIE_DECIMALS)
        discrete = [name for name in linked if training.schema.is_discrete(name)]
        ranked = sorted(discrete, key=lambda name: -nats[name])[: self.n_super_parents]
        _check_triples(training, ranked, linked)
        return [
            training.augmented({n: [a, b] for n in linked if n not in (a, b)} | {b: [a]})
            for a, b in combinations(ranked, 2)
        ] or AODE().graphs(training)


def _check_triples(training: Training, parents: list[str], children: list[str]) -> None:
    sizes = [len(training.states(name)) for name in parents]
    cpt_rows = (
        training.class_variable.n_states * (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2
    )
    widths = (getattr(training.schema.variables[name], "n_states", 2) for name in children)
    tables, cells = math.comb(len(parents), 2) * len(children), cpt_rows * sum(widths)
    if tables > MAX_TABLES or cells > MAX_TABLE_CELLS:
        raise BnlabError(
            f"A2DE keeps a table for each attribute and pair of parents: here {tables:,} tables "
            f"and up to {cells:,} cells. The limits are {MAX_TABLES:,} and {MAX_TABLE_CELLS:,}. "
            f"Set n_super_parents well below {len(parents)}, or use KDB."
        )
