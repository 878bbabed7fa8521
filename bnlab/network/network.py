"""The fitted model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.columns import ColumnChoice, is_dask
from bnlab.data.encoding import by_chunk, encode_evidence
from bnlab.data.labels import State
from bnlab.data.partitions import by_partition
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, Variable
from bnlab.distributions.base import Distribution, check_parents
from bnlab.distributions.smoothing import Smoothing, checked_smoothing
from bnlab.drawable import Drawable
from bnlab.elimination.normalising import normalise
from bnlab.errors import BnlabError, listing
from bnlab.graph.dag import DAG, graph_of
from bnlab.kernels.compiler import Array
from bnlab.network import edits, findings, information_value, queries, sensitivity, updating
from bnlab.network.annotations import Annotation
from bnlab.network.answers import Assignment, EliminationPlan, Estimate
from bnlab.network.by_hand import typed_node, variable_of
from bnlab.network.evidence import (
    Case,
    Given,
    Targets,
    as_mapping,
    find_discrete,
    find_node,
    find_nodes,
    only_discrete,
)
from bnlab.network.fitting import fit_graph
from bnlab.network.inference import Inference
from bnlab.network.interventions import intervene
from bnlab.network.ranges import with_range_likelihoods
from bnlab.network.rows import impute, warn_of_impossible_rows
from bnlab.network.sampling import RandomState, sample
from bnlab.network.schema import ColumnOptions, Numeric
from bnlab.network.sensitivity import ParameterList
from bnlab.network.weighting import likelihood_weighting
from bnlab.output import FilePath, check_no_rows

_BLANK = Annotation()


class Network(Drawable):
    """A Bayesian network: a DAG, and each node's distribution given its parents.

    It is immutable and valid from construction. Make one with `fit`, `from_tables`, `from_pgmpy`
    or `load`; `with_table` and its like give changed copies. It carries its cut points, so it
    takes raw values.
    """

    def __init__(
        self,
        distributions: Iterable[Distribution],
        annotations: Mapping[str, Annotation] | None = None,
        title: str = "",
        comment: str = "",
    ) -> None:
        self._annotations, self._own = dict(annotations or {}), Annotation(title, comment)
        nodes = list(distributions)
        self._distributions = {node.name: node for node in nodes}
        self._variables = {node.name: node.family.node for node in nodes}
        if len(self._variables) < len(nodes):
            raise BnlabError("A node has more than one distribution.")
        for node in nodes:
            check_parents(node.family)
            for parent in node.family.parents:
                own = self._variables.get(parent.name)
                if own is not parent and own != parent:
                    raise BnlabError(
                        f"{node.name!r} has the parent {parent.name!r}, "
                        "which has no distribution or has other states."
                    )
            for name in node.inputs:
                if not self._distributions[name].has_numeric_arcs:
                    raise BnlabError(
                        f"{name!r} has the form {self._distributions[name].family.form!r}, so it "
                        f"cannot be a parent of {node.name!r}. Make it Gaussian, or discretise it."
                    )
        self._dag = DAG({node.name: node.family.names[:-1] for node in nodes})

    @classmethod
    def fit(
        cls,
        dag: DAG | Mapping[str, Iterable[str]] | Network,
        data: Any,
        *,
        smoothing: Smoothing | str = 1.0,
        numeric: Numeric = "gaussian",
        bins: int = 10,
        missing: str = "skip",
        categorical: ColumnChoice = None,
        text: ColumnChoice = None,
        text_model: str = "multinomial",
        kinds: Mapping[str, str] | None = None,
        sample_weight: Any = None,
    ) -> Network:
        """Estimate each node's distribution from a DataFrame, or a Dask DataFrame.

        Of a network, ``dag`` takes the graph. The options mean what they do for the classifiers.
        Where a parent has holes, EM uses all of every row. ``kinds`` gives some nodes another
        kind, as {"fever": "noisy-or"}.
        """
        options = ColumnOptions(numeric, bins, missing, text_model, kinds=kinds)
        dag, smoothing = graph_of(dag), checked_smoothing(smoothing)
        return cls(fit_graph(dag, data, smoothing, options, categorical, text, sample_weight))

    @classmethod
    def from_tables(
        cls,
        dag: DAG | Mapping[str, Iterable[str]] | Network,
        states: Mapping[str, Sequence[State] | None],
        tables: Mapping[str, Any],
    ) -> Network:
        """Write a network by hand.

        ``states`` lists each node's states. A table has a row of probabilities for each
        configuration of the node's parents, the last parent varying fastest; or it is nested, with
        one level for each parent. A mapping, Series or DataFrame is read by its labels. A
        `NoisyOr`, `NoisyMax` or `Deterministic` can stand for a table. A node whose states are None
        is a Gaussian, and each row has its mean, any slopes on numeric parents, and its deviation.

        >>> lawn = Network.from_tables(
        ...     {"wet": ["rain"]},
        ...     {"rain": ["yes", "no"], "wet": ["yes", "no"]},
        ...     {"rain": {"no": 0.8, "yes": 0.2}, "wet": [[0.9, 0.1], [0.1, 0.9]]},
        ... )
        >>> round(lawn.probability({"wet": "yes"}), 2)
        0.26
        """
        dag = graph_of(dag)
        states, tables = _by_node(dag, "states", states), _by_node(dag, "tables", tables)
        nodes = {name: variable_of(name, states[name]) for name in dag}
        return cls(
            typed_node(nodes[name], [nodes[p] for p in dag.parents(name)], tables[name])
            for name in dag
        )

    @classmethod
    def from_pgmpy(cls, model: Any) -> Network:
        """The network of a pgmpy model, discrete or linear Gaussian."""
        from bnlab.formats.networks.pgmpy_models import from_pgmpy

        return from_pgmpy(model)

    @classmethod
    def load(cls, path: FilePath) -> Network:
        """Read a network in the format that the file's suffix names."""
        from bnlab.formats.networks.files import load_network

        return load_network(path)

    @property
    def dag(self) -> DAG:
        """The graph."""
        return self._dag

    @property
    def nodes(self) -> tuple[str, ...]:
        """The names of the nodes."""
        return self._dag.nodes

    @property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        """Every (parent, child) pair."""
        return self._dag.arcs

    @property
    def variables(self) -> Mapping[str, Variable]:
        """By node: its states and any cut points, or that it is numeric or text."""
        return MappingProxyType(self._variables)

    @property
    def distributions(self) -> Mapping[str, Distribution]:
        """By node: its distribution given its parents."""
        return MappingProxyType(self._distributions)

    @property
    def annotations(self) -> Mapping[str, Annotation]:
        """By node: its title, comment and position. `annotated` sets them."""
        return MappingProxyType({n: self._annotations.get(n, _BLANK) for n in self._variables})

    @property
    def title(self) -> str:
        """The network's own title, or an empty text."""
        return self._own.title

    @property
    def comment(self) -> str:
        """The comment on the whole network, or an empty text."""
        return self._own.comment

    @property
    def n_parameters(self) -> int:
        """How many numbers are free to vary, over all the nodes."""
        return sum(node.n_parameters for node in self._distributions.values())

    def states(self, node: str) -> tuple[State, ...]:
        """A discrete node's states, in the order of its table."""
        return find_discrete(self._variables, node).states

    def table(self, node: str) -> pd.DataFrame:
        """A node's parameters, with a row for each configuration of its discrete parents."""
        return self._distributions[find_node(self._variables, node).name].to_frame()

    def query(self, target: Targets, evidence: Given = None, *, do: Given = None) -> Any:
        """The posterior of a node, or of several jointly, as a Series indexed by state.

        A numeric node gives a `Mixture`. Here and below, a value in ``evidence`` is a
        state, a number or a text; a list of states, of which one holds; a range (low, high) of a
        number; or a mapping from each state to a likelihood. ``do`` is as for `do`.
        """
        if do is not None:
            return self.do(do).query(target, evidence)
        return queries.posterior(
            self.inference, self._distributions, *self._asked(target, evidence)
        )

    def marginals(self, evidence: Given = None) -> dict[str, Any]:
        """The posterior of every node but text, from one pass through the network and back."""
        case = self.case(evidence)
        return queries.marginals(self.inference, self._distributions, case)

    def probability(self, evidence: Given) -> float:
        """The probability of the evidence; a density, if some of it is numeric."""
        return float(np.exp(self.log_probability(evidence)))

    def log_probability(self, evidence: Given) -> float:
        """The natural logarithm of `probability`, which does not underflow."""
        return queries.log_probability(self.inference, self.case(evidence))

    def most_probable(self, evidence: Given = None, *, nodes: Targets | None = None) -> Assignment:
        """The jointly most probable states of every unobserved discrete node (the MPE).

        With ``nodes``, of those alone, the others being summed out (marginal MAP). Numbers are
        integrated out. Where only numbers are left or named, the answer is their mode.
        """
        case = self.case(evidence)
        if nodes is None:
            left = [v for name, v in self._variables.items() if name not in case.data.variables]
            targets: list[Variable] = [v for v in left if isinstance(v, DiscreteVariable)]
            targets = targets or [v for v in left if isinstance(v, ContinuousVariable)]
        else:
            targets = find_nodes(self._variables, nodes)
        if not targets or any(isinstance(variable, DiscreteVariable) for variable in targets):
            axes = only_discrete(targets, "Ask about states and about numbers apart.")
            return queries.most_probable(self.inference, axes, case)
        values = queries.mode(self.inference, self._distributions, targets, case)
        joint = self.log_probability(case.findings | values)
        return Assignment(values, joint - self.log_probability(evidence))

    def plan(self, target: Targets, evidence: Given = None) -> EliminationPlan:
        """The elimination that `query` would run: its order, its tables and its cost."""
        return queries.plan(self.inference, self._distributions, *self._asked(target, evidence))

    def likelihood_weighting(
        self,
        target: Targets,
        evidence: Given = None,
        *,
        n: int = 100_000,
        random_state: RandomState = None,
    ) -> Estimate:
        """Estimate a posterior from ``n`` weighted samples, where `query` would cost too much."""
        targets, case = find_nodes(self._variables, target), Case.of(self._variables, evidence)
        return likelihood_weighting(self.inference.nodes, targets, case, n, random_state)

    def do(self, settings: Mapping[str, Any]) -> Network:
        """The network after an intervention: these nodes are set, and lose their parents.

        A value is a state, a number, or a distribution: {state: probability}, or for a number
        {"mean": ..., "deviation": ...}.
        """
        nodes = intervene(self._distributions, as_mapping("An intervention", settings))
        return self.of(nodes, self._annotations, self._own)

    def predict_proba(self, data: pd.DataFrame, target: str) -> pd.DataFrame:
        """The target's posterior for each row. Holes and absent columns are summed out.

        Here and below, a Dask DataFrame gives a lazy answer of its own kind.
        """
        variable = find_discrete(
            self._variables, target, "For one case, query gives its posterior."
        )
        if is_dask(data):
            answer = partial(self.predict_proba, target=target)
            return by_partition(data, answer, list(variable.states), float)
        posterior = self._log_joint(data, [variable.name], proportional=True)
        if len(vetoed := normalise(posterior)):
            posterior[vetoed] = self.query(target).to_numpy()
            warn_of_impossible_rows(vetoed.tolist())
        return pd.DataFrame(posterior, _row_labels(data), variable.labels, copy=False)

    def log_likelihood(self, data: pd.DataFrame) -> pd.Series:
        """Each row's log probability. Holes and absent columns are summed out."""
        if is_dask(data):
            return by_partition(data, self._log_joint, ["log_likelihood"], float)["log_likelihood"]
        return pd.Series(self._log_joint(data)[:, 0], _row_labels(data), name="log_likelihood")

    def impute(self, data: pd.DataFrame) -> pd.DataFrame:
        """A copy in which each row's holes hold their jointly most probable states.

        A missing number gets its posterior mean. Nodes with no column are summed out.
        """
        if is_dask(data):
            return data.map_partitions(self.impute, meta=data)
        return impute(self.inference, self._variables, data)

    def sample(
        self, n: int, evidence: Given = None, *, random_state: RandomState = None
    ) -> pd.DataFrame:
        """Draw ``n`` independent rows, exactly from the posterior if there is evidence.

        Discrete nodes come as categorical columns.
        """
        return sample(self, n, evidence, random_state)

    explain = findings.explain
    conflict = findings.conflict
    value_of_information = information_value.value_of_information
    sensitivity = sensitivity.sensitivity

    with_table = edits.with_table
    with_node = edits.with_node
    without_node = edits.without_node
    with_arc = edits.with_arc
    without_arc = edits.without_arc
    with_states = edits.with_states
    renamed = edits.renamed
    annotated = edits.annotated
    updated = updating.updated

    def to_pgmpy(self) -> Any:
        """The same network as a pgmpy model. Its nodes must be all discrete, or all Gaussian."""
        from bnlab.formats.networks.pgmpy_models import to_pgmpy

        return to_pgmpy(self)

    def save(self, path: FilePath, *, include_rows: bool = False) -> None:
        """Write the network in the format that the file's suffix names.

        Parameters
        ----------
        path : the file.
        include_rows : whether it may hold training values, as a kernel density does.
        """
        from bnlab.formats.networks.files import check_holds, save_network

        if self.holds_rows():
            check_holds(path, self)
            check_no_rows(self, include_rows)
        save_network(self, path)

    def holds_rows(self) -> bool:
        """Internal: whether training values could be read back from it."""
        return any(node.holds_rows for node in self._distributions.values())

    @cached_property
    def inference(self) -> Inference:
        """Internal: the engine's view of the network."""
        return Inference([self._distributions[node] for node in self._dag.topological_order])

    @cached_property
    def parameter_list(self) -> ParameterList:
        """Internal: every probability of every table, labelled."""
        return ParameterList.of(self)

    def case(self, evidence: Given) -> Case:
        """Internal: evidence as the engine takes it."""
        case = Case.of(self._variables, evidence, self.log_probability)
        return with_range_likelihoods(self.inference, case)

    def replacing(self, nodes: Iterable[Distribution], without: Iterable[str] = ()) -> Network:
        """Internal: a copy with these nodes, in place of any of the same names."""
        kept = self._distributions | {node.name: node for node in nodes}
        notes = dict(self._annotations)
        for name in without:
            del kept[name]
            notes.pop(name, None)
        return self.of(kept.values(), notes, self._own)

    @property
    def own_annotation(self) -> Annotation:
        """Internal: what is written beside the whole network."""
        return self._own

    @classmethod
    def of(
        cls, nodes: Iterable[Distribution], annotations: Mapping[str, Annotation], own: Annotation
    ) -> Network:
        """Internal: a network with all of its own annotation."""
        network = cls(nodes, annotations)
        network._own = own
        return network

    def _log_joint(
        self, data: Any, targets: Sequence[str] = (), *, proportional: bool = False
    ) -> Array:
        others = [variable for name, variable in self._variables.items() if name not in targets]

        def of_rows(rows: Any) -> Array:
            encoded = encode_evidence(rows, others, unread=targets)
            return self.inference.log_joint(encoded, targets, proportional=proportional)

        return by_chunk(of_rows, data)

    def _asked(self, target: Targets, evidence: Given) -> tuple[list[Variable], Case]:
        return find_nodes(self._variables, target), self.case(evidence)

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: value
            for key, value in vars(self).items()
            if key not in ("inference", "parameter_list")
        }

    def __repr__(self) -> str:
        return f"<Network of {len(self._dag)} nodes and {len(self._dag.arcs)} arcs>"


def _by_node(dag: DAG, what: str, given: Any) -> dict[str, Any]:
    named = {str(node): value for node, value in as_mapping(f"Each of the {what}", given).items()}
    if odd := sorted(set(dag).symmetric_difference(named)):
        raise BnlabError(f"The graph and the {what} disagree about {listing(odd)}.")
    return named


def _row_labels(data: Any) -> pd.Index | None:
    return data.index if isinstance(data, pd.DataFrame) else None
