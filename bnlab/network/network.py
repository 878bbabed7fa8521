"""The fitted model."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_mapping
from bnlab.data.columns import ColumnChoice, is_dask
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import by_chunk, encode_evidence
from bnlab.data.partitions import by_partition
from bnlab.data.reading import Reading
from bnlab.data.variables import (
    ContinuousVariable,
    DiscreteVariable,
    TextVariable,
    Variable,
    as_state,
)
from bnlab.distributions.base import Distribution, check_parents
from bnlab.distributions.labelled import typed_variable
from bnlab.distributions.smoothing import Smoothing, checked_smoothing
from bnlab.docstrings import documented
from bnlab.drawable import Drawable
from bnlab.elimination.normalising import normalise
from bnlab.errors import BnlabError, listing
from bnlab.graph.dag import DAG, graph_of
from bnlab.network.analysis.findings import Findings, conflict_of, explain_findings
from bnlab.network.analysis.information import information_values
from bnlab.network.analysis.sensitivity import ParameterList, sensitivities
from bnlab.network.answers import Assignment, EliminationPlan, Estimate
from bnlab.network.edits import (
    as_typed,
    averaged_over_parent,
    check_no_cycle,
    intervene,
    relabelled_node,
    reversed_pair,
    table_with_row,
    typed_node,
    variable_of,
    with_parent,
    with_variable,
)
from bnlab.network.evidence import (
    Case,
    Given,
    Targets,
    find_discrete,
    find_node,
    find_nodes,
    find_state,
    only_discrete,
)
from bnlab.network.fitting.graph import fit_graph
from bnlab.network.fitting.schema import ColumnOptions, Numeric
from bnlab.network.fitting.updating import updated_nodes
from bnlab.network.inference import hybrid, queries
from bnlab.network.inference.base import Inference, InferenceMethod, find_method
from bnlab.network.inference.exact import ExactInference
from bnlab.network.inference.most_probable import most_probable
from bnlab.network.inference.numeric import with_range_likelihoods
from bnlab.network.inference.queries import prior_joint
from bnlab.network.inference.rows import impute, number_moments, warn_of_impossible_rows
from bnlab.network.inference.sampling import sample
from bnlab.network.inference.weighting import likelihood_weighting
from bnlab.output import check_no_rows
from bnlab.types import Array, FilePath, RandomState, State


@documented
@dataclass(frozen=True)
class Annotation:
    """What a modeller writes beside a node. None of it changes an answer.

    Parameters
    ----------
    title : str
        The node's name in pictures.
    comment : str
        Any remark.
    position : tuple of float
        The centre (x, y) of its box. y grows downwards.
    size : tuple of float
        The (width, height) of its box in the program that drew it.
    extras : mapping
        By file format, the rest of what that program wrote, to be written back.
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


_BLANK = Annotation()


@documented
class Network(Drawable):
    """A Bayesian network: a DAG, and each node's distribution given its parents.

    Make one with `fit`, `from_tables`, `from_pgmpy` or `load`. It is immutable, so `with_table` and
    the other edits give changed copies. It carries its cut points, so it takes raw numbers.

    Parameters
    ----------
    distributions : iterable
        Each node's distribution, such as the values of another network's `distributions`.
    annotations : mapping
        An `Annotation` for some of the nodes.
    title : str
        The network's title.
    comment : str
        A remark on the whole network.

    Examples
    --------
    >>> import bnlab
    >>> net = bnlab.Network.fit({"outlook": ["play"]}, bnlab.load_dataset("weather"))
    >>> net.query("play", {"outlook": "overcast"}).round(2).to_dict()
    {'yes': 0.85, 'no': 0.15}
    """

    _reading = Reading()  # Of the table that it was fitted on.

    def __init__(
        self,
        distributions: Iterable[Distribution],
        annotations: Mapping[str, Annotation] | None = None,
        title: str = "",
        comment: str = "",
    ) -> None:
        self._annotations, self._annotation = dict(annotations or {}), Annotation(title, comment)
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
                self._distributions[name].check_child(node.name)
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
        interventions: Any = None,
    ) -> Network:
        """Estimate each node's distribution from a table.

        Every value is used: where a parent is missing, EM fills it in. A numeric column is a
        Gaussian whose mean is linear in its numeric parents, and it can be the parent of a discrete
        node only once it is cut into intervals. A column of 0 and 1 is a category.

        Parameters
        ----------
        data : DataFrame, Dask DataFrame or Chunks
            The table, with a column for each node.

        Returns
        -------
        Network
            It remembers its counts, so `updated` can go on from them.

        See Also
        --------
        fit_em : Also fits nodes that have no column.

        Notes
        -----
        A declared state that no row has gets probability 0 if its node is the parent of a number or
        a text. A linear relation that holds exactly gets a millionth of the column's deviation. A
        row that lacks too many values to be summed out within the memory limit is refused.

        With ``kinds``, the likelihood chooses the order of a noisy node's levels, and the state of
        each cause that does nothing. The states' own order, and a name such as "no" or "absent",
        stand unless the rows are more than 2 nats against them. To fix the order, write a
        `NoisyMax` and update it.

        ``numeric`` also takes "kernel", and the name of a registered `NumericNode`.
        """
        options = ColumnOptions(numeric, bins, missing, text_model, kinds=kinds)
        dag, smoothing = graph_of(dag), checked_smoothing(smoothing)
        network = cls(
            fit_graph(
                dag, data, smoothing, options, categorical, text, sample_weight, interventions
            )
        )
        network._reading = Reading.of(data)
        return network

    @classmethod
    def from_tables(
        cls,
        dag: DAG | Mapping[str, Iterable[str]] | Network,
        states: Mapping[str, Sequence[State] | None],
        tables: Mapping[str, Any],
    ) -> Network:
        """Write a network by hand.

        Parameters
        ----------
        states : mapping
            Each node's list of states, or None for a Gaussian. States that name intervals, such as
            ``["<= 18", "> 18"]``, take numbers.
        tables : mapping
            Each node's table: a row of probabilities for each configuration of its parents, the
            last varying fastest, or nested by parent. A mapping, Series or DataFrame is read by its
            labels. A `NoisyOr`, `NoisyMax` or `Deterministic` can stand for a table. A Gaussian's
            row has its ``mean`` and ``deviation`` or, with numeric parents, its ``intercept``, a
            slope ``× parent`` for each, and its ``deviation``.

        Returns
        -------
        Network
            The network.

        Examples
        --------
        >>> lawn = Network.from_tables(
        ...     {"wet": ["rain"]},
        ...     {"rain": ["yes", "no"], "wet": ["yes", "no"]},
        ...     {"rain": {"no": 0.8, "yes": 0.2}, "wet": [[0.9, 0.1], [0.1, 0.9]]},
        ... )
        >>> round(lawn.probability({"wet": "yes"}), 2)
        0.26
        """
        dag = graph_of(dag)
        states, tables = by_node(dag, "states", states), by_node(dag, "tables", tables)
        nodes = {name: variable_of(name, states[name]) for name in dag}
        return cls(
            typed_node(nodes[name], [nodes[p] for p in dag.parents(name)], tables[name])
            for name in dag
        )

    @classmethod
    def from_pgmpy(cls, model: Any) -> Network:
        """Convert a pgmpy model.

        Parameters
        ----------
        model : DiscreteBayesianNetwork or LinearGaussianBayesianNetwork
            A model with all of its distributions.

        Returns
        -------
        Network
            The same distribution.
        """
        from bnlab.formats.networks.pgmpy_models import from_pgmpy

        return from_pgmpy(model)

    @classmethod
    def load(cls, path: FilePath) -> Network:
        """Read a network from bnlab's JSON, or from BIF, XMLBIF, NET, XDSL, DNE or UAI.

        Returns
        -------
        Network
            The network, with any titles, comments and positions.
        """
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
        return self._annotation.title

    @property
    def comment(self) -> str:
        """The comment on the whole network, or an empty text."""
        return self._annotation.comment

    @property
    def n_parameters(self) -> int:
        """How many numbers are free to vary, over all the nodes."""
        return sum(node.n_parameters for node in self._distributions.values())

    def states(self, node: str) -> tuple[State, ...]:
        """List a discrete node's states.

        Returns
        -------
        tuple
            The states, in the order of the node's table.
        """
        return self._discrete(node).states

    def table(self, node: str) -> pd.DataFrame:
        """Show a node's parameters.

        Returns
        -------
        DataFrame
            A row for each configuration of the node's discrete parents. A noisy node has one for
            each state of each cause, and one for the leak.
        """
        return self._distribution(node).to_frame()

    def query(
        self,
        target: Targets,
        evidence: Given = None,
        *,
        do: Given = None,
        method: str | InferenceMethod = "exact",
    ) -> Any:
        """Compute the posterior of a node, or of several jointly.

        Parameters
        ----------
        target : str or list of str
            The node, or several that are all discrete or all numeric.
        method : str, Approximate or Inference subclass
            The method of inference: "exact"; "approximate", "importance", "gibbs" or "loopy", to
            which `Approximate` gives a budget; or a method of your own.

        Returns
        -------
        Series, Mixture or JointMixture
            The probabilities, indexed by state. A numeric node gives a `Mixture`, and several give
            a `JointMixture`. An estimate has ``attrs["standard_error"]``, by state, and
            ``attrs["method"]``.

        Raises
        ------
        ImpossibleEvidenceError
            If the evidence has probability zero.
        BnlabError
            If the exact answer would need more than 2 GiB. `plan` tells beforehand.

        Notes
        -----
        A range of states that are numbers holds both of its ends. For a node that is cut into
        intervals, the ends must be cut points. A range is exact for Gaussian and kernel nodes, one
        among the numbers that arcs join; for more, use `likelihood_weighting`.

        Examples
        --------
        >>> import bnlab
        >>> net = bnlab.Network.fit({"petal_width": ["species"]}, bnlab.load_dataset("iris"))
        >>> net.query("species", {"petal_width": (2, None)}).idxmax()
        'virginica'
        >>> round(net.query("petal_width", {"species": "setosa"}).mean, 3)
        0.246
        """
        if do is not None:
            return self.do(do).query(target, evidence, method=method)
        inference = self._inference_by(method)
        return hybrid.posterior(inference, self._distributions, *self._asked(target, evidence))

    def marginals(
        self,
        evidence: Given = None,
        *,
        nodes: Targets | None = None,
        do: Given = None,
        method: str | InferenceMethod = "exact",
    ) -> dict[str, Any]:
        """Compute the posterior of every node but text, in one pass through the network and back.

        Parameters
        ----------
        nodes : str or list of str
            These alone. In a wide network, each finding that is left out saves a pass.
        method : str, Approximate or Inference subclass
            The method of inference, as for `query`.

        Returns
        -------
        dict
            What `query` would give, by node.
        """
        if do is not None:
            return self.do(do).marginals(evidence, nodes=nodes, method=method)
        if nodes is None:
            nodes = [name for name, v in self._variables.items() if not isinstance(v, TextVariable)]
        targets = find_nodes(self._variables, nodes) if nodes else []
        inference = self._inference_by(method)
        return hybrid.marginals(inference, self._distributions, targets, self._case(evidence))

    def probability(self, evidence: Given, *, do: Given = None) -> float:
        """Compute the probability of the evidence.

        Returns
        -------
        float
            A probability, or a density if some of the evidence is numeric.
        """
        return float(np.exp(self.log_probability(evidence, do=do)))

    def log_probability(self, evidence: Given, *, do: Given = None) -> float:
        """Compute the natural logarithm of `probability`, which does not underflow.

        Returns
        -------
        float
            Minus infinity if the evidence is impossible.
        """
        if do is not None:
            return self.do(do).log_probability(evidence)
        return queries.log_probability(self.inference, self._case(evidence))

    def most_probable(
        self,
        evidence: Given = None,
        *,
        nodes: Targets | None = None,
        do: Given = None,
        method: str | InferenceMethod = "exact",
    ) -> Assignment:
        """Find the jointly most probable states of the unobserved discrete nodes (the MPE).

        Numbers are integrated out. Where only numbers are left or named, the answer is their mode,
        provided that their posterior is one Gaussian.

        Parameters
        ----------
        nodes : str or list of str
            Maximise over these alone, and sum the others out (marginal MAP).
        method : str or Approximate
            "exact", or "approximate" for a search. That may miss the best states, and its
            probability is a rough estimate.

        Returns
        -------
        Assignment
            The states by node, and their probability given the evidence.
        """
        if do is not None:
            return self.do(do).most_probable(evidence, nodes=nodes, method=method)
        inference, case = self._inference_by(method), self._case(evidence)
        if nodes is None:
            left = [v for name, v in self._variables.items() if name not in case.data.variables]
            targets: list[Variable] = [v for v in left if isinstance(v, DiscreteVariable)]
            targets = targets or [v for v in left if isinstance(v, ContinuousVariable)]
        else:
            targets = find_nodes(self._variables, nodes)
        if not targets or any(isinstance(variable, DiscreteVariable) for variable in targets):
            axes = only_discrete(targets, "Ask about states and about numbers apart.")
            return most_probable(inference, axes, case)
        values = queries.mode(self.inference, self._distributions, targets, case)
        joint = self.log_probability(case.findings | values)
        return Assignment(values, joint - self.log_probability(evidence))

    def plan(self, target: Targets, evidence: Given = None, *, do: Given = None) -> EliminationPlan:
        """Show the variable elimination that `query` would run, without running it.

        Parameters
        ----------
        target : str or list of str
            The node or nodes to be asked about.

        Returns
        -------
        EliminationPlan
            Its order, its tables and its cost.
        """
        if do is not None:
            return self.do(do).plan(target, evidence)
        return queries.plan(self.inference, self._distributions, *self._asked(target, evidence))

    def likelihood_weighting(
        self,
        target: Targets,
        evidence: Given = None,
        *,
        do: Given = None,
        n: int = 100_000,
        random_state: RandomState = None,
    ) -> Estimate:
        """Estimate a posterior from weighted samples, where `query` would cost too much.

        Parameters
        ----------
        target : str or list of str
            A node, or several discrete ones.
        n : int
            The number of samples.

        Returns
        -------
        Estimate
            The posterior, with its standard errors.

        Notes
        -----
        A rare cause may explain the evidence better than all that is usually drawn. So about every
        other sample draws one ancestor of the evidence uniformly, and is weighted for that. The
        effective sample size is (Σw)² / Σw². Below 20 the standard errors would not hold, and the
        estimate is refused.
        """
        network = self._after(do)
        targets, case = (
            find_nodes(network._variables, target),
            Case.of(network._variables, evidence),
        )
        return likelihood_weighting(network.inference.nodes, targets, case, n, random_state)

    def do(self, settings: Mapping[str, Any]) -> Network:
        """Intervene: set some nodes from outside, and cut the arcs into them.

        Parameters
        ----------
        settings : mapping
            By node: a state, a number, or a distribution, which is ``{state: probability}`` or, for
            a number, ``{"mean": ..., "deviation": ...}``. A number that is set stays a number, of
            deviation zero.

        Returns
        -------
        Network
            The network after the intervention.
        """
        nodes = intervene(self._distributions, as_mapping("An intervention", settings))
        return self._edited(nodes, self._annotations, self._annotation)

    def predict_proba(
        self,
        data: pd.DataFrame,
        target: str,
        *,
        do: Given = None,
        method: str | InferenceMethod = "exact",
    ) -> pd.DataFrame:
        """Compute one node's posterior for each row of a table.

        Parameters
        ----------
        data : DataFrame or Dask DataFrame
            The evidence. Missing values and absent columns are summed out. The columns of the
            target and of nodes that are set are not read.
        target : str
            A discrete node.
        method : str, Approximate or Inference subclass
            The method of inference, as for `query`. The rows share its budget.

        Returns
        -------
        DataFrame
            A row for each row and a column for each state. It is lazy for a Dask DataFrame.
        """
        network, unread = self._predicting(target, do)
        variable = find_discrete(self._variables, target, "predict gives a number's mean.")
        if is_dask(data):
            answer = partial(self.predict_proba, target=target, do=do, method=method)
            return by_partition(data, answer, list(variable.states), float)
        log_joint = partial(
            network._inference_by(method).log_joint, targets=unread[:1], proportional=True
        )
        posterior = network._by_rows(log_joint, data, unread)
        if len(impossible := normalise(posterior)):
            posterior[impossible] = network.query(target, method=method).to_numpy()
            warn_of_impossible_rows(impossible.tolist())
        return pd.DataFrame(posterior, _row_labels(data), variable.labels, copy=False)

    def predict(
        self,
        data: pd.DataFrame,
        target: str,
        *,
        do: Given = None,
        method: str | InferenceMethod = "exact",
    ) -> pd.Series:
        """Predict one node for each row of a table: its most probable state, or a number's mean.

        Parameters
        ----------
        data : DataFrame or Dask DataFrame
            The evidence, as for `predict_proba`.
        target : str
            A discrete or numeric node.
        method : str, Approximate or Inference subclass
            The method of inference, as for `query`. The rows share its budget.

        Returns
        -------
        Series
            It is lazy for a Dask DataFrame.

        Examples
        --------
        >>> import bnlab
        >>> iris = bnlab.load_dataset("iris")
        >>> net = bnlab.Network.fit({"petal_width": ["species", "petal_length"]}, iris)
        >>> net.predict(iris, "petal_width").round(2).tolist()[:3]
        [0.23, 0.23, 0.21]
        """
        network, unread = self._predicting(target, do)
        variable = find_node(self._variables, target)
        if is_dask(data):
            answer = partial(self.predict, target=target, do=do, method=method)
            return data.map_partitions(answer, meta=answer(data._meta))
        if isinstance(variable, ContinuousVariable):
            inference, name = network._inference_by(method), variable.name
            values = network._by_rows(
                lambda rows: number_moments(inference, rows, [name])[name][0], data, unread
            )
            if len(impossible := np.flatnonzero(np.isnan(values))):
                values[impossible] = network.query(name, method=method).mean
                warn_of_impossible_rows(impossible.tolist())
            return pd.Series(values, _row_labels(data), name=name)
        posterior = self.predict_proba(data, target, do=do, method=method)
        states = posterior.columns.rename(None).take(posterior.to_numpy().argmax(axis=1))
        return pd.Series(states, posterior.index, name=variable.name)

    def log_likelihood(self, data: pd.DataFrame, *, do: Given = None) -> pd.Series:
        """Compute the log probability of each row of a table.

        Parameters
        ----------
        data : DataFrame or Dask DataFrame
            The rows. Missing values and absent columns are summed out.

        Returns
        -------
        Series
            In nats. It is lazy for a Dask DataFrame.
        """
        if do is not None:
            return self.do(do).log_likelihood(data)
        if is_dask(data):
            return by_partition(data, self._log_joint, ["log_likelihood"], float)["log_likelihood"]
        return pd.Series(self._log_joint(data)[:, 0], _row_labels(data), name="log_likelihood")

    def impute(self, data: pd.DataFrame, *, do: Given = None) -> pd.DataFrame:
        """Fill each row's missing values with their jointly most probable states.

        A missing number gets its posterior mean, and one that is cut into intervals gets its
        interval's name.

        Parameters
        ----------
        data : DataFrame or Dask DataFrame
            The rows. Nodes that have no column are summed out.

        Returns
        -------
        DataFrame
            A filled copy. It is lazy for a Dask DataFrame.
        """
        if do is not None:
            return self.do(do).impute(data)
        if is_dask(data):
            return data.map_partitions(self.impute, meta=data)
        return impute(self.inference, self._variables, self._reading.blanked(data))

    def sample(
        self, n: int, evidence: Given = None, *, do: Given = None, random_state: RandomState = None
    ) -> pd.DataFrame:
        """Draw independent rows, exactly from the posterior if there is evidence.

        Parameters
        ----------
        n : int
            The number of rows.

        Returns
        -------
        DataFrame
            A column for each node, categorical for the discrete ones. Of text nodes, only Bernoulli
            ones are drawn.
        """
        return sample(self._after(do), n, evidence, random_state)

    def explain(self, target: str, evidence: Given = None, *, do: Given = None) -> Findings:
        """Show what each finding did to a posterior, alone and after all the others.

        Parameters
        ----------
        target : str
            A discrete node.

        Returns
        -------
        Findings
            Print it to see them, the most informative first.
        """
        return explain_findings(self._after(do), target, evidence)

    def conflict(self, evidence: Given, *, do: Given = None) -> float:
        """Measure how far the findings disagree, after Jensen and others (1990).

        Returns
        -------
        float
            log (P(e₁) × P(e₂) × ... / P(e)). Findings that the network expects together give less
            than zero. More points to a wrong finding, a rare case, or a case that the network does
            not cover.
        """
        return conflict_of(self._after(do), evidence)

    def value_of_information(
        self,
        target: str,
        evidence: Given = None,
        *,
        do: Given = None,
        candidates: Targets | None = None,
    ) -> pd.Series:
        """Rank the unobserved nodes by how much each would tell about a target.

        Parameters
        ----------
        target : str
            A discrete or numeric node.
        candidates : str or list of str
            The nodes to rank, in place of all. Any that is observed is left out.

        Returns
        -------
        Series
            By node but text, largest first: its mutual information with the target given the
            evidence, in nats. That is how far the target's entropy is expected to fall.
        """
        return information_values(self._after(do), target, evidence, candidates)

    def sensitivity(
        self,
        target: str,
        state: State,
        evidence: Given = None,
        *,
        do: Given = None,
        spread: float = 0.1,
    ) -> pd.DataFrame:
        """Find how a posterior moves with each probability in each table.

        Parameters
        ----------
        target : str
            A discrete node.
        state : hashable
            The state of the target whose probability is followed.
        spread : float
            How far each parameter is lowered and raised, within 0 and 1.

        Returns
        -------
        DataFrame
            A row for each parameter, the most influential first. ``node``, ``parents`` and
            ``state`` locate it, ``parameter`` names it, and ``probability`` is its value. The
            ``derivative`` has the rest of that row of the table scaled in proportion. ``low`` and
            ``high`` are the exact posteriors with it moved by ``spread``. `bnlab.plots.tornado`
            draws them.
        """
        return sensitivities(self._after(do), target, state, evidence, spread)

    def with_table(self, node: str, table: Any, *, given: Given = None) -> Network:
        """Give a node another table.

        Parameters
        ----------
        table : array-like, mapping, DataFrame, NoisyOr, NoisyMax or Deterministic
            Written as for `from_tables`, or with the rows and columns that `table` shows.
        given : mapping
            States of some parents. ``table`` is then one row, for the configurations that match.

        Returns
        -------
        Network
            A changed copy.
        """
        old = self._distribution(node)
        if given is not None:
            table = table_with_row(old, table, as_mapping("given", given))
        new = old.with_parameters(table) or typed_node(old.family.node, old.family.parents, table)
        return self._replacing([new])

    def with_node(
        self,
        node: str,
        states: Sequence[State] | None,
        table: Any = None,
        *,
        parents: Iterable[str] = (),
    ) -> Network:
        """Add a node.

        Parameters
        ----------
        states : list or None
            Its states, or None for a Gaussian.
        table : array-like, mapping, DataFrame, NoisyOr, NoisyMax or Deterministic
            Written as for `from_tables`. By default every state is equally likely.
        parents : list of str
            Its parents.

        Returns
        -------
        Network
            A changed copy.
        """
        if str(node) in self.variables:
            raise BnlabError(f"The network already has a node {str(node)!r}.")
        variable = variable_of(str(node), states)
        listed = [parents] if isinstance(parents, str) else [*parents]
        above = find_nodes(self.variables, listed) if listed else []
        return self._replacing([typed_node(variable, above, table)])

    def without_node(self, node: str) -> Network:
        """Remove a node. Each of its children averages it out, as for `without_arc`.

        Returns
        -------
        Network
            A changed copy.
        """
        name = self._distribution(node).name
        flags = [n for n, v in self.variables.items() if getattr(v, "flags", None) == name]
        children = [averaged_over_parent(self, child, name) for child in self.dag.children(name)]
        return self._replacing(children, without=[name, *flags])

    def with_arc(self, parent: str, child: str) -> Network:
        """Add an arc, which changes no answer until the child's table is changed.

        Parameters
        ----------
        parent : str
            The new parent, which comes last among the child's.
        child : str
            The node that it points to. A cycle is refused.

        Returns
        -------
        Network
            A changed copy.
        """
        above, node = find_node(self.variables, parent), self._distribution(child)
        if above in node.family.parents:
            raise BnlabError(f"The network already has the arc {above.name!r} -> {node.name!r}.")
        # Report a cycle before any other fault.
        self._distributions[above.name].check_child(node.name)
        check_no_cycle(self.arcs, above.name, node.name)
        return self._replacing([with_parent(node, above, partial(prior_joint, self.inference))])

    def without_arc(self, parent: str, child: str) -> Network:
        """Remove an arc. The child's table becomes its distribution given its other parents.

        That is the average of its rows, each weighted by the probability of the parent's state
        given the others. A Gaussian keeps the mean and variance that this gives. A noisy node's
        leak takes the cause in or, if that depends on the other causes, the node becomes a table.

        Parameters
        ----------
        parent : str
            The node that the arc leaves.
        child : str
            The node that it points to.

        Returns
        -------
        Network
            A changed copy.
        """
        above, below = self._ends(parent, child)
        return self._replacing([averaged_over_parent(self, below.name, above.name)])

    def with_arc_reversed(self, parent: str, child: str) -> Network:
        """Turn an arc round by Bayes' rule, so that the joint distribution stays the same.

        Each of the two nodes gains the other's parents (Shachter 1986). Both are discrete, and
        become plain tables, or both are Gaussian.

        Parameters
        ----------
        parent : str
            The node that the arc leaves.
        child : str
            The node that it points to. Another path to it would become a cycle, and is refused.

        Returns
        -------
        Network
            A changed copy.

        Examples
        --------
        >>> import bnlab
        >>> network = bnlab.Network.from_tables(
        ...     {"ill": [], "test": ["ill"]},
        ...     {"ill": ["yes", "no"], "test": ["+", "-"]},
        ...     {"ill": [0.1, 0.9], "test": [[0.9, 0.1], [0.1, 0.9]]},
        ... )
        >>> network.with_arc_reversed("ill", "test").table("ill").loc["+"].round(9).tolist()
        [0.5, 0.5]
        """
        above, below = self._ends(parent, child)
        arc = above.name, below.name
        if not (above.is_chance and below.is_chance):
            raise BnlabError("Only an arc between chance nodes can be reversed. Remove it instead.")
        check_no_cycle([other for other in self.arcs if other != arc], below.name, above.name)
        return self._replacing(reversed_pair(above, below, partial(prior_joint, self.inference)))

    def with_states(self, node: str, states: Sequence[State]) -> Network:
        """Add, remove or reorder a node's states. To rename one, use `renamed`.

        A new state has probability zero until the table is changed, and children give it the
        average of their rows. The probability of a state that goes is shared out in proportion.
        Another order alone keeps every node's kind, parameters and counts.

        Parameters
        ----------
        states : list
            The states that it is to have, in order. Intervals stay in rising order.

        Returns
        -------
        Network
            A changed copy.
        """
        old = self._discrete(node)
        new = typed_variable(old.name, states)
        if old.missing_is_state or old.flags or old.cuts not in (None, as_typed(old).cuts):
            raise BnlabError(f"The states of {old.name!r} come from its column, so fit it again.")
        if old.cuts is not None and new.cuts is None and {*new.states} == {*old.states}:
            raise BnlabError(
                f"The states of {old.name!r} are intervals, so they stay in rising order."
            )
        return with_variable(self, new, partial(prior_joint, self.inference))

    def renamed(
        self,
        nodes: Mapping[str, str] | None = None,
        *,
        states: Mapping[str, Mapping[State, State]] | None = None,
    ) -> Network:
        """Rename nodes and states.

        Parameters
        ----------
        nodes : mapping
            ``{old name: new name}``.
        states : mapping
            ``{node: {old state: new state}}``, by each node's old name.

        Returns
        -------
        Network
            A changed copy.
        """
        names = {name: name for name in self.nodes}
        names |= {
            self._distribution(old).name: str(new)
            for old, new in as_mapping("nodes", nodes).items()
        }
        if taken := [
            new for new in dict.fromkeys(names.values()) if [*names.values()].count(new) > 1
        ]:
            raise BnlabError(f"More than one node would be named {listing(taken)}.")
        variables: dict[str, Variable] = dict(self.variables)
        for name, changes in as_mapping("states", states).items():
            variable = find_discrete(self.variables, name)
            labels = list(variable.states)
            for old, new in as_mapping(f"The new states of {name!r}", changes).items():
                labels[find_state(variable, old)] = as_state(new)
            relabelled = replace(variable, states=tuple(labels))
            # New names that are intervals say where the cut points are.
            is_cut = relabelled != variable and as_typed(relabelled).cuts is not None
            variables[variable.name] = as_typed(relabelled) if is_cut else relabelled
        for name, kept in variables.items():
            if isinstance(kept, DiscreteVariable) and kept.flags:
                kept = replace(kept, flags=names[kept.flags])
            variables[name] = replace(kept, name=names[name])
        notes = {names[name]: note for name, note in self.annotations.items()}
        changed = (relabelled_node(node, variables) for node in self.distributions.values())
        return self._edited(changed, notes, self._annotation)

    def annotated(
        self,
        node: str | None = None,
        *,
        title: str | None = None,
        comment: str | None = None,
        position: tuple[float, float] | None = None,
    ) -> Network:
        """Set a node's title, comment or position. What is not given stays.

        Parameters
        ----------
        node : str
            The node, or None for the network itself.
        title : str
            Its name in pictures.
        comment : str
            Any remark.
        position : tuple of float
            The centre (x, y) of its box. y grows downwards.

        Returns
        -------
        Network
            A changed copy.
        """
        given: dict[str, Any] = {"title": title, "comment": comment, "position": position}
        changes = {key: value for key, value in given.items() if value is not None}
        notes, own = dict(self.annotations), self._annotation
        if node is not None:
            name = self._distribution(node).name
            notes[name] = replace(notes[name], **changes)
        elif position is None:
            own = replace(own, **changes)
        else:
            raise BnlabError("Name the node that has this position.")
        return self._edited(self.distributions.values(), notes, own)

    def updated(
        self,
        data: Any,
        *,
        prior_rows: float | Mapping[str, float] | None = None,
        sample_weight: Any = None,
    ) -> Network:
        """Learn from more rows, with the present tables as the prior.

        Two updates in turn equal one of both batches, where the rows are complete.

        Parameters
        ----------
        data : DataFrame or Dask DataFrame
            The new rows. Missing values and absent columns are filled in by EM.
        prior_rows : float or mapping
            How many rows of data each row of a table is worth: one number, or one for each node. A
            network that was fitted or updated remembers its counts, and by default goes on from
            them.

        Returns
        -------
        Network
            A changed copy.

        Notes
        -----
        Tables, noisy nodes and Gaussians are updated, and a deterministic node stays as it is.
        Text, kernel densities and your own numeric kinds go on from their counts; one that has none
        stays, with a warning.
        """
        data = self._reading.blanked(data)
        return self._replacing(updated_nodes(self, data, prior_rows, sample_weight))

    def to_pgmpy(self) -> Any:
        """Convert to pgmpy. The nodes must be all discrete, or all Gaussian.

        Returns
        -------
        DiscreteBayesianNetwork or LinearGaussianBayesianNetwork
            The same distribution.
        """
        from bnlab.formats.networks.pgmpy_models import to_pgmpy

        return to_pgmpy(self)

    def save(self, path: FilePath, *, include_rows: bool = False) -> None:
        """Write the network as .json, .bif, .bifxml, .net, .xdsl, .dne or .uai."""
        from bnlab.formats.networks.files import check_holds, save_network

        if self.holds_rows():
            check_holds(path, self)
            check_no_rows(self, include_rows)
        save_network(self, path)

    def holds_rows(self) -> bool:
        """Tell whether training values could be read back, as from a kernel density.

        Returns
        -------
        bool
            If True, `save` needs ``include_rows``.
        """
        return any(node.holds_rows for node in self._distributions.values())

    @cached_property
    def inference(self) -> ExactInference:
        """The exact `Inference` for this network, whose ``log_joint`` takes a classifier's rows."""
        return ExactInference([self._distributions[node] for node in self._dag.topological_order])

    @cached_property
    def _parameter_list(self) -> ParameterList:
        """Every probability of every table, labelled."""
        return ParameterList.of(self)

    def _after(self, do: Given) -> Network:
        return self if do is None else self.do(do)

    def _case(self, evidence: Given) -> Case:
        """The evidence as the methods of inference take it."""
        given = self._reading.blanked_case(as_mapping("The evidence", evidence))
        case = Case.of(self._variables, given, self.log_probability)
        return with_range_likelihoods(self.inference, case)

    def _replacing(self, nodes: Iterable[Distribution], without: Iterable[str] = ()) -> Network:
        """A copy with these nodes, in place of any of the same names."""
        kept = self._distributions | {node.name: node for node in nodes}
        notes = dict(self._annotations)
        for name in without:
            del kept[name]
            notes.pop(name, None)
        return self._edited(kept.values(), notes, self._annotation)

    def _edited(
        self, nodes: Iterable[Distribution], annotations: Mapping[str, Annotation], own: Annotation
    ) -> Network:
        network = self._with_annotations(nodes, annotations, own)
        network._reading = self._reading
        return network

    @classmethod
    def _with_annotations(
        cls, nodes: Iterable[Distribution], annotations: Mapping[str, Annotation], own: Annotation
    ) -> Network:
        """A network that keeps all of its own annotation, and not just a title and a comment."""
        network = cls(nodes, annotations)
        network._annotation = own
        return network

    def _log_joint(
        self, data: Any, targets: Sequence[str] = (), *, proportional: bool = False
    ) -> Array:
        log_joint = partial(self.inference.log_joint, targets=targets, proportional=proportional)
        return self._by_rows(log_joint, data, targets)

    def _by_rows(
        self, answer: Callable[[Dataset], Array], data: Any, unread: Sequence[str]
    ) -> Array:
        others = [variable for name, variable in self._variables.items() if name not in unread]

        def of_rows(rows: Any) -> Array:
            return answer(encode_evidence(self._reading.blanked(rows), others, unread=unread))

        with queries.advising():
            return by_chunk(of_rows, data)

    def _predicting(self, target: str, do: Given) -> tuple[Network, list[str]]:
        """The network to ask, and the columns to leave unread: the target's first."""
        names = [find_node(self._variables, n).name for n in (target, *as_mapping("do", do))]
        flags = [n for n, v in self._variables.items() if getattr(v, "flags", None) in names]
        return self._after(do), [*names, *flags]

    def _asked(self, target: Targets, evidence: Given) -> tuple[list[Variable], Case]:
        return find_nodes(self._variables, target), self._case(evidence)

    def _distribution(self, name: Any) -> Distribution:
        return self._distributions[find_node(self._variables, name).name]

    def _discrete(self, name: Any) -> DiscreteVariable:
        if (node := self._distribution(name)).family.form == "utility":
            raise BnlabError(f"{node.name!r} is a utility, so it has no states.")
        return find_discrete(self._variables, name)

    def _ends(self, parent: Any, child: Any) -> tuple[Distribution, Distribution]:
        """Of an arc, which must be there."""
        above, below = self._distribution(parent), self._distribution(child)
        if above.name not in (parents := self.dag.parents(below.name)):
            raise BnlabError(
                f"There is no arc {above.name!r} -> {below.name!r}. "
                f"The parents of {below.name!r} are {listing(parents) or 'none'}."
            )
        return above, below

    def _inference_by(self, method: str | InferenceMethod) -> Inference:
        """Each method is made once, so that it can keep what it has worked out."""
        make = ExactInference if method == "exact" else find_method(method)
        if make is ExactInference:
            return self.inference
        made: dict[InferenceMethod, Inference] = vars(self).setdefault("_by_method", {})
        if make not in made:
            made[make] = make(self.inference.nodes)
        return made[make]

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: value
            for key, value in vars(self).items()
            if key not in ("inference", "_parameter_list", "_by_method")
        }

    def __repr__(self) -> str:
        return f"<Network of {len(self._dag)} nodes and {len(self._dag.arcs)} arcs>"


def by_node(dag: Iterable[str], what: str, given: Any) -> dict[str, Any]:
    named = {str(node): value for node, value in as_mapping(f"Each of the {what}", given).items()}
    if odd := sorted(set(dag).symmetric_difference(named)):
        raise BnlabError(f"The graph and the {what} disagree about {listing(odd)}.")
    return named


def _row_labels(data: Any) -> pd.Index | None:
    return data.index if isinstance(data, pd.DataFrame) else None
