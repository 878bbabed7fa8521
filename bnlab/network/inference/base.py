"""What every method of inference supplies, and the factors that it starts from."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from bnlab import registry
from bnlab.data.dataset import Dataset, by_pattern, code_type
from bnlab.distributions.base import Distribution
from bnlab.distributions.density import Density, connected, group_of
from bnlab.distributions.softmax import SoftmaxNode
from bnlab.distributions.tilted import PRECISE, Integration, TiltedGroup, tilted_groups
from bnlab.docstrings import documented
from bnlab.elimination.cliques import Potential
from bnlab.elimination.engine import Beliefs
from bnlab.elimination.factors import Scope
from bnlab.elimination.normalising import log_sum, safe_log
from bnlab.errors import BnlabError
from bnlab.kernels.threads import blocks
from bnlab.network.evidence import SoftEvidence
from bnlab.progress import reporter
from bnlab.statistics.counts import Axes
from bnlab.types import Array

_BLOCK_CELLS = 2**23
_FEW_CONFIGURATIONS = 64


class Likelihood(Protocol):
    """Evidence about some discrete nodes that differs from row to row, such as a density's."""

    @property
    def axes(self) -> Axes: ...

    @property
    def n_contexts(self) -> int: ...

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None: ...


class Posteriors(NamedTuple):
    """Flat arrays of probabilities. Estimates have standard errors too, and a method's name."""

    values: Sequence[Array]
    standard_errors: Sequence[Array] | None = None
    method: str = ""


@documented
class Inference(ABC):
    """A method of inference. A subclass writes `log_joint`, and the other answers follow from it.

    Pass the class, or the name that `register` gives it, as ``method=`` to `Network.query`,
    `Network.marginals` or `fit_em`. A method sees only discrete variables, numbered from 0:
    numbers, texts, ranges and soft evidence reach it as further `factors` over those.

    Parameters
    ----------
    nodes : sequence
        The network's distributions, parents first.

    Attributes
    ----------
    nodes : sequence
        As given.
    tables : list
        The conditional probability table of each variable. A noisy node is a chain of several.
        A softmax node has a flat one, and the rest of it comes among the `factors`.
    densities : list
        The nodes that are not discrete.
    number : dict
        The number of each variable, by name.
    n_states : list of int
        How many states each variable has.

    Examples
    --------
    >>> import bnlab, numpy as np
    >>> from scipy.special import logsumexp
    >>> class Enumeration(bnlab.Inference):
    ...     def log_joint(self, rows, targets=(), likelihoods=(), **hints):
    ...         states, kept, joints = np.indices(self.n_states), self.scope(targets), []
    ...         for factors in self.factors(rows, targets, likelihoods):
    ...             joint = sum(logs[tuple(states[v] for v in scope)] for scope, logs in factors)
    ...             joint = np.moveaxis(joint, kept, range(len(kept)))
    ...             joints.append(logsumexp(joint, tuple(range(len(kept), joint.ndim))).ravel())
    ...         return np.array(joints)
    >>> net = bnlab.Network.fit({"windy": ["play"]}, bnlab.load_dataset("weather"))
    >>> net.query("play", {"windy": "true"}, method=Enumeration).round(3).to_dict()
    {'yes': 0.515, 'no': 0.485}
    """

    _registered_as = "inference"
    _integration = PRECISE

    def __init__(self, nodes: Sequence[Distribution]) -> None:
        self.nodes = nodes
        self.tables = [table for node in nodes for table in node.tables]
        self.densities: list[Density] = [part for node in nodes for part in node.densities]
        self.number = {table.name: place for place, table in enumerate(self.tables)}
        self.n_states = [table.node.n_states for table in self.tables]
        self._softmaxes = [node for node in nodes if isinstance(node, SoftmaxNode)]

    @abstractmethod
    def log_joint(
        self,
        rows: Dataset,
        targets: Sequence[str] = (),
        likelihoods: Sequence[Likelihood] = (),
        *,
        proportional: bool = False,
        once: bool = False,
    ) -> Array:
        """Compute log P(targets, row) for each row and each configuration of the targets.

        Parameters
        ----------
        rows : Dataset
            The evidence. What a row lacks is summed out.
        targets : sequence of str
            Discrete nodes. Any values that the rows give them are ignored.
        likelihoods : sequence
            Soft evidence, to be handed to `factors`.
        proportional : bool
            A hint that each row's answers may all be off by one constant.
        once : bool
            A hint that the question will not come again, so that a cache would not pay.

        Returns
        -------
        ndarray of shape (rows, configurations)
            The last target varies fastest. With no targets, the one column is log P(row).
        """

    def marginals(
        self, case: Dataset, likelihoods: Sequence[Likelihood] = ()
    ) -> dict[str, Array] | None:
        """Compute the posterior of every discrete node. By default that takes a query for each.

        Parameters
        ----------
        case : Dataset
            The evidence, as one row.
        likelihoods : sequence
            Soft evidence, to be handed to `factors`.

        Returns
        -------
        dict or None
            Each node's probabilities by its name, or None if the evidence is impossible.
        """
        nodes = [node.tables[-1].node for node in self.nodes if node.tables]
        found = one_at_a_time(self, case, [(node,) for node in nodes], likelihoods)
        return found and {node.name: own for node, own in zip(nodes, found.values, strict=True)}

    def posteriors(
        self, case: Dataset, groups: Sequence[Axes], likelihoods: Sequence[Likelihood] = ()
    ) -> Posteriors | None:
        """Answer a query. A method that has standard errors to give writes this too.

        Parameters
        ----------
        case : Dataset
            The evidence, as one row.
        groups : sequence of tuple
            Discrete nodes, each with a ``name``: one group of any size, or several of one node.
        likelihoods : sequence
            Soft evidence, to be handed to `factors`.

        Returns
        -------
        tuple or None
            A list of each group's flat joint posterior, a list of their standard errors or None,
            and the method's name. It is None if the evidence is impossible.
        """
        if len(groups) == 1:
            return one_at_a_time(self, case, groups, likelihoods)
        found = self.marginals(case, likelihoods)
        return None if found is None else Posteriors([found[node.name] for (node,) in groups])

    def family_beliefs(self, rows: Dataset) -> Beliefs:
        """Compute the expected counts that EM needs. By default that takes a query for each table.

        Parameters
        ----------
        rows : Dataset
            The evidence, with any row weights.

        Returns
        -------
        log_evidence : ndarray of shape (rows,)
            log P(row).
        families : list of ndarray
            For each of ``tables``: P(parents, node | row) summed over the weighted rows, with an
            axis for each parent and then one for the node.
        """
        families = []
        for table in self.tables:
            counts = np.zeros([axis.n_states for axis in table.family.discrete])
            for found in completions(self, rows, table.family.discrete):
                weights = rows.row_weights[found.block][found.rows]
                np.add.at(counts.reshape(-1), found.contexts, found.shares * weights)
            families.append(counts)
        return Beliefs(checked_logs(self.log_joint(rows), (rows.n_rows, 1), self)[:, 0], families)

    def factors(
        self, rows: Dataset, targets: Sequence[str] = (), likelihoods: Sequence[Likelihood] = ()
    ) -> Iterator[list[Potential]]:
        """Give each row's factor graph: the tables, and a factor for each piece of evidence.

        Parameters
        ----------
        rows : Dataset
            The evidence.
        targets : sequence of str
            Nodes whose values in the rows are to be ignored.
        likelihoods : sequence
            Soft evidence, as `log_joint` was given it.

        Yields
        ------
        list of (scope, log values)
            A scope is a tuple of variables, and the array has an axis for each. The factors sum to
            log P(all discrete variables, row), but for softmax nodes that bear on neither the rows
            nor the targets.
        """
        rows = rows.without(targets)
        tables = [Potential(self.scope(t.family.names), safe_log(t.dense())) for t in self.tables]
        terms = self._terms_by_scope(rows, likelihoods, targets)
        for row in range(rows.n_rows):
            observed = [
                Potential((variable,), safe_log(np.eye(1, self.n_states[variable], code)[0]))
                for variable, code in self._observed(rows, row).items()
            ]
            yield [*tables, *observed, *self._potentials(terms, rows, row)]

    def scope(self, names: Sequence[str]) -> Scope:
        """Number some discrete nodes as `factors` does.

        Parameters
        ----------
        names : sequence of str
            The nodes.

        Returns
        -------
        tuple of int
            Their numbers.
        """
        return tuple(self.number[name] for name in names)

    def _observed(self, rows: Dataset, row: int) -> dict[int, int]:
        return {
            self.number[variable.name]: code
            for variable, code in zip(rows.discrete, rows.codes[:, row].tolist(), strict=True)
            if variable.name in self.number and code < variable.n_states
        }

    def _potentials(
        self, terms: dict[Scope, list[Likelihood]], rows: Dataset, row: int
    ) -> list[Potential]:
        potentials = []
        for scope, own in terms.items():
            total = np.zeros((own[0].n_contexts, 1))
            for term in own:
                term.add_log_likelihood(rows, slice(row, row + 1), total)
            potentials.append(Potential(scope, total.reshape([self.n_states[v] for v in scope])))
        return potentials

    def _terms_by_scope(
        self, rows: Dataset, likelihoods: Sequence[Likelihood], wanted: Sequence[str] | None = None
    ) -> dict[Scope, list[Likelihood]]:
        """Enough for the posterior of the nodes that are ``wanted``, or else of all."""
        by_scope: dict[Scope, list[Likelihood]] = {}
        tilted = self._tilted(rows, likelihoods, wanted) if self._softmaxes else []
        for term in (*self._density_terms(rows), *(g for g in tilted if g.children), *likelihoods):
            by_scope.setdefault(self.scope([axis.name for axis in term.axes]), []).append(term)
        return by_scope

    def _tilted(
        self, rows: Dataset, likelihoods: Sequence[Likelihood], wanted: Sequence[str] | None
    ) -> Iterator[TiltedGroup]:
        ranges = {n: ends for own in likelihoods for n, ends in getattr(own, "ranges", {}).items()}
        if wanted is not None:
            wanted = [*wanted, *(axis.name for own in likelihoods for axis in own.axes)]
        return tilted_groups(self.nodes, rows, wanted, ranges, self._integration)

    def _groups_of(
        self, numbers: Sequence[str], rows: Dataset, likelihoods: Sequence[Likelihood] = ()
    ) -> list[TiltedGroup]:
        """Those in which some of these numbers are unknown."""
        groups = self._tilted(rows, likelihoods, numbers)
        return [group for group in groups if not {*numbers}.isdisjoint(group.unknown)]

    def _alike(self, rows: Dataset) -> list[Array]:
        """The rows in parts that lack much the same, so that no softmax's factor is too wide."""
        lacking = [name for name in self._around_softmaxes if name in rows.variables]
        if rows.n_rows < 2 or not (lacking := [n for n in lacking if rows.is_missing(n).any()]):
            return [np.arange(rows.n_rows)]
        axes = [axis for axis in rows.discrete if axis.name in lacking]
        if math.prod(axis.n_states for axis in axes) > _FEW_CONFIGURATIONS:
            return by_pattern(rows, [axis.name for axis in axes])
        is_whole = ~np.any([rows.is_missing(name) for name in lacking], axis=0)
        return [part for part in map(np.flatnonzero, (is_whole, ~is_whole)) if len(part)]

    @cached_property
    def _around_softmaxes(self) -> list[str]:
        acting = (node for node in self.nodes if self._softmaxes and node.takes_numeric_parents)
        return list(dict.fromkeys(name for node in acting for name in node.family.names))

    def _integrating(self, integration: Integration) -> Self:
        """The same method, with other rules for its softmax nodes' integrals."""
        other = copy.copy(self)
        other._integration = integration
        return other

    def _density_terms(self, rows: Dataset) -> Iterator[Likelihood]:
        """Densities stand alone unless a numeric parent is missing, and must be integrated out."""
        for group in connected(self.densities):
            present = [node for node in group if node.name in rows.variables]
            inputs = {name for node in present for name in node.family.continuous_parents}
            if any(name not in rows.numbers or rows.is_missing(name).any() for name in inputs):
                yield group_of(self.densities, [node.name for node in present])
            else:
                yield from present


InferenceMethod = Callable[[Sequence[Distribution]], Inference]


def find_method(method: str | InferenceMethod) -> InferenceMethod:
    """The class that an option names, or the one that it is."""
    found = registry.lookup("inference", method) if isinstance(method, str) else method
    if not callable(found):
        raise registry.missing("inference", method, "method of inference")
    return found


def checked_logs(found: Any, shape: tuple[int, int], owner: object) -> Array:
    """What the hook ``log_joint`` of a method of inference or of a classifier gave, as an array."""
    logs = np.ascontiguousarray(found, np.float64)
    is_valid = logs.shape == shape and logs.max(initial=0) < np.inf
    if not is_valid or (logs.size and 0 < logs[0, 0] < 1 and np.allclose(logs.sum(1), 1, 1e-9)):
        raise BnlabError(
            f"The log_joint of {type(owner).__name__} must give logarithms of probabilities, and "
            f"no NaN, in the shape {shape}. It gave {found!r:.80}."
        )
    return logs if logs.flags.writeable else logs.copy()


def joint_posterior(
    inference: Inference, axes: Axes, case: Dataset, likelihoods: Sequence[Likelihood]
) -> Array | None:
    """The flat posterior of some discrete nodes, or None if the case is impossible."""
    names, likelihoods = [axis.name for axis in axes], with_observed(axes, case, likelihoods)
    found = inference.log_joint(case, names, likelihoods, proportional=True, once=True)
    logs = checked_logs(found, (1, math.prod(axis.n_states for axis in axes)), inference)[0]
    if (peak := logs.max()) == -math.inf:
        return None
    joint = np.exp(logs - peak)
    return np.asarray(joint / joint.cumsum()[-1])  # In the order of `normalise`, for its bits.


def one_at_a_time(
    inference: Inference, case: Dataset, groups: Sequence[Axes], likelihoods: Sequence[Likelihood]
) -> Posteriors | None:
    """Each group's posterior by a query of its own, or None if the case is impossible."""
    values, report = list[Array](), reporter() if len(groups) > 1 else None
    for axes in groups:
        if values and len(axes) == 1 and axes[0].name in case.column:
            values.append(np.eye(1, axes[0].n_states, int(case.states(axes[0].name)[0]))[0])
        elif (found := joint_posterior(inference, axes, case, likelihoods)) is not None:
            values.append(found)
        else:
            return None
        if report:
            report(f"Answered for {len(values):,} of {len(groups):,} nodes.")
    return Posteriors(values)


def with_observed(
    targets: Axes, case: Dataset, likelihoods: Sequence[Likelihood]
) -> list[Likelihood]:
    """A target's own value is ignored, so an observed one goes in as a likelihood of 1 or 0."""
    observed = (axis for axis in targets if axis.name in case.column)
    return [*likelihoods, *(SoftEvidence.among(a, case.states(a.name).tolist()) for a in observed)]


@dataclass(frozen=True, eq=False)
class Completions:
    """For a block of rows: entries that pair a row with a configuration of some discrete nodes."""

    block: slice
    log_evidence: Array  # by row of the block
    rows: Array  # by entry: its row in the block
    contexts: Array  # by entry
    shares: Array  # by entry: the configuration's posterior


def completions(
    inference: Inference, data: Dataset, axes: Axes, cells_per_entry: int = 1
) -> Iterator[Completions]:
    """Complete each row in every way that it allows, weighted by the posterior.

    Blocks are sized so that the caller can afford ``cells_per_entry`` for each entry.
    """
    shape = [axis.n_states for axis in axes]
    size = max(1, _BLOCK_CELLS // (math.prod(shape) * cells_per_entry))
    for block in blocks(data.n_rows, size):
        part = data if size >= data.n_rows else data.take(block)
        found = inference.log_joint(part, [axis.name for axis in axes])
        joint = checked_logs(found, (part.n_rows, math.prod(shape)), inference)
        by_axis = joint.reshape(-1, *shape)
        for place, axis in enumerate(axes):
            if axis.name in part.column:
                seen = part.states(axis.name)[:, None]
                ruled_out = (seen < axis.n_states) & (seen != np.arange(axis.n_states))
                np.moveaxis(by_axis, place + 1, 1)[ruled_out] = -math.inf
        log_evidence = log_sum(joint)
        shares = np.exp(joint - np.where(log_evidence > -math.inf, log_evidence, 0)[:, None])
        rows, contexts = np.nonzero(shares)
        yield Completions(block, log_evidence, rows, contexts, shares[rows, contexts])


def completed(data: Dataset, axes: Axes, entries: Completions) -> Dataset:
    """A weighted row for each entry, in which ``axes`` are observed."""
    rows = entries.block.start + entries.rows
    rest = data.without([axis.name for axis in axes]).take(rows)
    states = np.unravel_index(entries.contexts, [a.n_states for a in axes]) if axes else ()
    variables = [*rest.variables.values(), *axes]
    codes = np.vstack([rest.codes, *states], dtype=code_type(variables), casting="unsafe")
    weights = entries.shares if rest.weights is None else entries.shares * rest.weights
    return Dataset(variables, codes, rest.numbers, rest.words, weights)
