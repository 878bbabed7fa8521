"""Fitting a network to a table with missing values, or with no column at all for some nodes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from bnlab.checks import as_mapping, check_whole, generator
from bnlab.data.columns import ColumnChoice, named_columns
from bnlab.data.dataset import merged_rows
from bnlab.data.partitions import is_partitioned
from bnlab.data.reading import Reading
from bnlab.data.table import Table, require_rows, share_factor
from bnlab.data.variables import MAX_STATES, ContinuousVariable, Variable
from bnlab.distributions.labelled import typed_variable
from bnlab.distributions.smoothing import Smoothing, checked_smoothing
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.graph.dag import DAG, graph_of
from bnlab.network.fitting.em import (
    EMRun,
    EMSettings,
    best_run,
    check_families,
    em_rows,
    variance_floors,
    weighted_rows,
)
from bnlab.network.fitting.schema import (
    ColumnOptions,
    Numeric,
    Schema,
    settle_schema,
    warn_of_codes,
)
from bnlab.network.inference.base import InferenceMethod, find_method
from bnlab.network.network import Network
from bnlab.types import Array, RandomState, State

Hidden = Mapping[str, int | Sequence[State]]


@documented
@dataclass(frozen=True, eq=False)
class EMResult:
    """What `fit_em` found.

    Parameters
    ----------
    network : Network
        The fitted network. It remembers its expected counts, so `Network.updated` goes on from
        them.
    log_likelihoods : ndarray
        At the start and after each iteration. Without smoothing they never fall.
    objectives : ndarray
        The log-likelihoods plus the log prior of the pseudo-counts. They never fall.
    converged : bool
        Whether the run stopped before ``max_iter``.
    """

    network: Network
    log_likelihoods: Array
    objectives: Array
    converged: bool

    @property
    def n_iter(self) -> int:
        """How many iterations were made."""
        return len(self.objectives) - 1

    def __repr__(self) -> str:
        ending = "converged" if self.converged else "stopped"
        return (
            f"<EM {ending} after {self.n_iter} iteration(s), "
            f"at a log likelihood of {self.log_likelihoods[-1]:,.3f}>"
        )


@documented
def fit_em(
    model: DAG | Mapping[str, Iterable[str]] | Network,
    data: Any,
    *,
    hidden: Hidden | None = None,
    smoothing: Smoothing = 0.0,
    numeric: Numeric = "gaussian",
    bins: int = 10,
    categorical: ColumnChoice = None,
    text: ColumnChoice = None,
    text_model: str = "multinomial",
    kinds: Mapping[str, str] | None = None,
    sample_weight: Any = None,
    restarts: int = 10,
    max_iter: int = 500,
    tol: float = 1e-6,
    method: str | InferenceMethod = "exact",
    random_state: RandomState = 0,
) -> EMResult:
    """Fit a network by expectation maximisation (EM), even where some nodes have no column.

    Parameters
    ----------
    model : DAG, mapping or Network
        A graph, or a network whose tables are the starting point. A network's nodes that have no
        column are hidden.
    hidden : mapping
        For each node of a graph that has no column: its number of states, or a list of them.
    method : str or Inference subclass
        The method of inference for the E-step, as for `Network.query`.

    Returns
    -------
    EMResult
        The network, and the score after each iteration.

    Notes
    -----
    Each restart runs 15 iterations on at most 5,000 rows, and the best goes on to the end. The
    maximum is local, and a hidden node's states come in no particular order. Values are assumed to
    be missing at random.

    Back-off smoothing, kernel densities and complement text maximise no likelihood, and are
    refused. Variances divide by n. A table may have 262,144 cells, counting one extra state on each
    axis.

    With no smoothing, the log-likelihood never falls. With smoothing, it is the objective that
    never falls: the log-likelihood plus the log prior that the pseudo-counts stand for. The network
    remembers its expected counts, so `Network.updated` goes on from them.

    Examples
    --------
    >>> import bnlab
    >>> iris = bnlab.load_dataset("iris")
    >>> result = bnlab.fit_em({"petal_length": ["kind"]}, iris, hidden={"kind": 2})
    >>> sorted(result.network.table("petal_length")["mean"].round(1))
    [1.5, 4.9]
    """
    settings = EMSettings(
        checked_smoothing(smoothing), restarts, max_iter, tol, find_method(method)
    )
    refuse_parts(data)
    if isinstance(model, Network):
        if hidden or kinds:
            raise BnlabError(
                "A network knows its nodes' states, so leave out `hidden` and `kinds`."
            )
        run = _continued(model, model._reading.blanked(data), sample_weight, settings)
    else:
        dag = graph_of(model)
        unseen = hidden_variables(dag, as_mapping("hidden", hidden), named_columns(data))
        only = [node for node in dag if node not in unseen]
        table = Table.of(data, categorical=categorical, text=text, weights=sample_weight, only=only)
        forms = {str(node): kind for node, kind in as_mapping("kinds", kinds).items()}
        hidden_forms = {name: forms.pop(name, "table") for name in unseen}
        options = ColumnOptions(numeric, bins, "skip", text_model, kinds=forms)
        seen = settle_schema(table, table.survey(), options)
        warn_of_codes(table, seen, numeric)
        schema = Schema(seen.variables | unseen, seen.forms | hidden_forms)
        families = [schema.family(node, dag.parents(node)) for node in dag.topological_order]
        rows = merged_rows(table.encoded(seen.variables.values()))
        run = best_run(rows, families, settings, generator(random_state))
        model = network_of(run, dag)
        model._reading = Reading.of(data)
    warn_if_unfinished(run)
    scores = np.array(run.log_likelihoods), np.array(run.objectives)
    return EMResult(model._replacing(run.remembering()), *scores, run.converged)


def network_of(run: EMRun, order: Iterable[str]) -> Network:
    """The network that a run has reached, with its nodes in this order."""
    nodes = {node.name: node for node in run.remembering()}
    return Network(nodes[name] for name in order)


def warn_if_unfinished(run: EMRun) -> None:
    if not run.converged:
        warn(
            f"EM was still improving after {len(run.objectives) - 1} iteration(s). Raise max_iter."
        )


def refuse_parts(data: Any) -> None:
    if is_partitioned(data):
        raise BnlabError("EM reads its rows many times, so it needs the table in memory.")


def hidden_variables(
    dag: Collection[str],
    hidden: Mapping[str, Any],
    columns: Mapping[str, Any],
    *,
    allows_numbers: bool = False,
) -> dict[str, Variable]:
    variables: dict[str, Variable] = {}
    for name, states in zip(map(str, hidden), hidden.values(), strict=True):
        if name not in dag:
            raise unknown("hidden node", name, dag)
        if name in columns:
            warn(f"{name!r} is hidden, so the table's column of that name is not used.")
        if states is None and allows_numbers:
            variables[name] = ContinuousVariable(name)
            continue
        if isinstance(states, Integral | str) or not isinstance(states, Iterable):
            check_whole(f"The number of states of {name!r}", states, 1, MAX_STATES)
            states = range(int(states))
        variables[name] = typed_variable(name, states)
    if absent := [node for node in dag if node not in columns and node not in variables]:
        raise BnlabError(
            f"The table has no column for {listing(absent)}. Check the spelling, or declare it "
            f"hidden with its number of states: hidden={{{absent[0]!r}: 2}}."
        )
    if len(variables) == len(dag):
        raise BnlabError("Every node is hidden, so there is nothing to learn from.")
    return variables


def _continued(network: Network, table: Any, weights: Any, settings: EMSettings) -> EMRun:
    nodes = network.inference.nodes
    families = [node.family for node in nodes]
    check_families(families, settings.smoothing)
    data = weighted_rows(network.variables, table, weights)
    require_rows(data.total_weight > 0)
    if data.weights is not None:
        data = data.weighted(data.weights * share_factor(data.total_weight, data.n_rows))
    ruled_out = settings.method(nodes).log_joint(data)[:, 0] == -np.inf
    impossible = np.flatnonzero(ruled_out if data.weights is None else ruled_out * data.weights)
    if len(impossible):
        raise BnlabError(
            f"The network gives probability zero to the row(s) at position "
            f"{listing(impossible.tolist())}, so EM cannot start from it. Pass its graph instead."
        )
    unseen = [name for name in network.nodes if name not in data.variables]
    data = em_rows(network.variables, data)
    floors = variance_floors(data, families, unseen)
    for node in network.inference.densities:
        if floors[
            node.name
        ]:  # A variance floor above the starting value would lower the likelihood.
            floors[node.name] = min(floors[node.name], float(node.moments()[1].min()))
    return EMRun.on_rows(nodes, data, settings, floors).until(settings.max_iter)
