"""Fitting a network to a table with holes, or with no column at all for some nodes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from bnlab.data.columns import ColumnChoice, named_columns
from bnlab.data.labels import State
from bnlab.data.partitions import is_partitioned
from bnlab.data.table import Table, require_rows
from bnlab.data.variables import MAX_STATES, DiscreteVariable
from bnlab.data.weights import share_factor
from bnlab.distributions.labelled import typed_variable
from bnlab.distributions.smoothing import Smoothing, checked_smoothing
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.graph.dag import DAG, graph_of
from bnlab.kernels.compiler import Array
from bnlab.network.em_loop import (
    Climb,
    Settings,
    best_climb,
    check_families,
    em_rows,
    weighted_rows,
)
from bnlab.network.em_starts import variance_floors
from bnlab.network.evidence import as_mapping
from bnlab.network.holes import merged_rows
from bnlab.network.network import Network
from bnlab.network.sampling import RandomState, generator
from bnlab.network.schema import (
    ColumnOptions,
    Numeric,
    Schema,
    check_whole,
    settle_schema,
    warn_of_codes,
)

Hidden = Mapping[str, int | Sequence[State]]


@dataclass(frozen=True, eq=False)
class EMResult:
    """The fitted network, and the scores at the start and after each iteration.

    ``objectives`` never fall. They are the ``log_likelihoods`` plus the log likelihood of
    smoothing's imaginary rows, so without smoothing the two are the same.
    """

    network: Network
    log_likelihoods: Array
    objectives: Array
    converged: bool

    @classmethod
    def of(cls, climb: Climb, order: Iterable[str]) -> EMResult:
        """Internal: the result of a run, with its nodes in this order."""
        nodes = {node.name: node for node in climb.nodes}
        scores = np.array(climb.log_likelihoods), np.array(climb.objectives)
        return cls(Network(nodes[name] for name in order), *scores, climb.converged)

    @property
    def n_iter(self) -> int:
        """How many iterations were made."""
        return len(self.objectives) - 1

    def warn_if_unfinished(self) -> None:
        """Internal: say so if the run stopped before it converged."""
        if not self.converged:
            warn(f"EM was still improving after {self.n_iter} iteration(s). Raise max_iter.")

    def __repr__(self) -> str:
        ending = "converged" if self.converged else "stopped"
        return (
            f"<EM {ending} after {self.n_iter} iteration(s), "
            f"at a log likelihood of {self.log_likelihoods[-1]:,.3f}>"
        )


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
    random_state: RandomState = 0,
) -> EMResult:
    """Fit by expectation maximisation, which uses all of every row, whatever it lacks.

    ``model`` is a graph, in which ``hidden`` gives the nodes that have no column a number of
    states or a list of them. Or it is a `Network` to start from, whose nodes with no column are
    hidden. EM stops when an iteration gains less than ``tol`` for each row.
    """
    settings = Settings(checked_smoothing(smoothing), restarts, max_iter, tol)
    refuse_parts(data)
    if isinstance(model, Network):
        if hidden or kinds:
            raise BnlabError(
                "A network knows its nodes' states, so leave out `hidden` and `kinds`."
            )
        climb = _continued(model, data, sample_weight, settings)
        result = replace(EMResult.of(climb, model.nodes), network=model)
    else:
        dag = graph_of(model)
        unseen = _hidden_variables(dag, as_mapping("hidden", hidden), named_columns(data))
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
        climb = best_climb(rows, families, settings, generator(random_state))
        result = EMResult.of(climb, dag)
    result.warn_if_unfinished()
    return replace(result, network=result.network.replacing(climb.remembering()))


def refuse_parts(data: Any) -> None:
    if is_partitioned(data):
        raise BnlabError("EM reads its rows many times, so it needs the table in memory.")


def _hidden_variables(
    dag: DAG, hidden: Hidden, columns: Mapping[str, Any]
) -> dict[str, DiscreteVariable]:
    variables = {}
    for name, states in zip(map(str, hidden), hidden.values(), strict=True):
        if name not in dag:
            raise unknown("hidden node", name, dag)
        if name in columns:
            warn(f"{name!r} is hidden, so the table's column of that name is not used.")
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


def _continued(network: Network, table: Any, weights: Any, settings: Settings) -> Climb:
    nodes = network.inference.nodes
    families = [node.family for node in nodes]
    check_families(families, settings.smoothing)
    data = weighted_rows(network.variables, table, weights)
    require_rows(data.total_weight > 0)
    if data.weights is not None:
        data = data.weighted(data.weights * share_factor(data.total_weight, data.n_rows))
    ruled_out = network.inference.log_joint(data)[:, 0] == -np.inf
    vetoed = np.flatnonzero(ruled_out if data.weights is None else ruled_out * data.weights)
    if len(vetoed):
        raise BnlabError(
            f"The network gives probability zero to the row(s) at position "
            f"{listing(vetoed.tolist())}, so EM cannot start from it. Pass its graph instead."
        )
    unseen = [name for name in network.nodes if name not in data.variables]
    data = em_rows(network.variables, data)
    floors = variance_floors(data, families, unseen)
    for node in network.inference.densities:
        if floors[node.name]:  # A floor above the start would force a step down.
            floors[node.name] = min(floors[node.name], float(node.moments()[1].min()))
    return Climb(nodes, data, settings, floors).run(settings.max_iter)
