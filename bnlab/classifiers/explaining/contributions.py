"""Weights of evidence for many rows: what each attribute does to the log-odds of two classes.

As in an explanation, the attributes are revealed one by one. Where a node's parents are known,
the change that it makes is a cell of its table. Only elsewhere is the model asked again.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bnlab.classifiers.costs import least_cost
from bnlab.classifiers.explaining.explanation import revealing_order
from bnlab.data.dataset import Dataset, with_empty_columns
from bnlab.data.encoding import column_name
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution, context_states
from bnlab.elimination.factors import Factor
from bnlab.elimination.lookups import Lookups, make_lookups
from bnlab.elimination.normalising import log_ratio, log_sum, safe_log, softmax
from bnlab.errors import BnlabError
from bnlab.kernels.gather import best_other, pick_by_row, pick_cells
from bnlab.kernels.threads import blocks, in_threads
from bnlab.network.evidence import encode_case, find_state
from bnlab.network.inference.exact import temper
from bnlab.network.inference.rows import warn_of_impossible_rows
from bnlab.progress import reporter
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier

_BLOCK_CELLS = 2**16
_FEWEST_ROWS = 2**12
_MOST_HIDDEN = 256  # Configurations of the hidden nodes that are carried along with each row.


def contributing_columns(model: BayesClassifier) -> list[str]:
    return list(dict.fromkeys(map(column_name, model.variables_.values())))


def contribute(model: BayesClassifier, data: Dataset, label: Any, against: Any) -> Array:
    """``[row, column]``, for the classes that `Explanation.weights_of_evidence` would take."""
    ours, theirs = (None if c is None else _code(model, c) for c in (label, against))
    log_joint = model._log_scores(data)
    pairs = np.empty((2, data.n_rows), np.int32)
    costs = model._cost_matrix()
    if costs is not None:
        places = np.argsort(model._class_order, kind="stable")[: log_joint.shape[1]]
        costs = costs[np.ix_(places, places)]

    def choose(rows: slice) -> None:
        own, (first, second) = log_joint[rows], pairs[:, rows]
        if ours is not None:
            first[:] = ours
        elif costs is not None:
            first[:] = least_cost(softmax(own), costs)
        else:
            first[:] = runners_up(own, np.full(len(own), -1, np.int32))
        second[:] = runners_up(own, first) if theirs is None else theirs

    in_threads(choose, blocks(data.n_rows, _BLOCK_CELLS))
    weights = weights_of_evidence(model, data, pairs, model._revealing_orders())
    if log_joint.min(initial=0) == -np.inf:
        impossible = np.flatnonzero(log_joint.max(axis=1) == -np.inf)
        if len(impossible):
            warn_of_impossible_rows(impossible.tolist())
            weights[:, impossible] = 0
    return weights.T


def runners_up(log_joint: Array, codes: Array) -> Array:
    """For each row, the most probable class but the one with this code."""
    found = np.empty(len(codes), np.int32)
    best_other(log_joint, codes, found)
    return found


def weights_of_evidence(
    model: BayesClassifier, data: Dataset, pairs: Array, orders: Sequence[Sequence[str]]
) -> Array:
    """``[column, row]``, for the class codes ``pairs[:, row]``, as a mean over some ``orders``."""
    absent = [v for name, v in model.variables_.items() if name not in data.variables]
    absent = [v for v in absent if not hasattr(v, "vocabulary")]
    data = with_empty_columns(data, absent) if absent else data
    columns = {name: place for place, name in enumerate(contributing_columns(model))}
    cells, weights = _Cells(model, data), np.empty((len(columns), data.n_rows))
    places = {name: columns[column_name(variable)] for name, variable in model.variables_.items()}
    # A question costs less for each row when it is about many, and only some rows need one.
    size = cells.block_rows * (4 if cells.lack_parents(data) else 1)
    parts, report = blocks(data.n_rows, size), reporter()

    def weigh(rows: slice) -> None:
        part, own, found = data.take(rows), np.ascontiguousarray(pairs[:, rows]), weights[:, rows]
        if len(places) == len(columns) and cells.read_alone(part, own, found):
            return
        found[:] = 0
        for order in orders:
            walk = _Walk(model, cells, part, own)
            for name in (name for name in order if name in part.variables):
                found[places[name]] += walk.reveal(name)
                report(f"Weights of evidence: {rows.start / data.n_rows:.0%} of the rows done.")

    # A rule of a classifier's own may not be safe to run on two threads at once.
    in_threads(weigh, parts, worthwhile=bool(cells.nodes))
    return weights / len(orders) if len(orders) > 1 else weights


def _code(model: BayesClassifier, label: Any) -> int:
    code = model._class_order[find_state(model._all_classes, label)]
    if code == model.class_variable_.n_states:
        raise BnlabError(f"No training row had the class {label!r}, so it has no odds.")
    return int(code)


class _Cells:
    """The factors of the attributes whose tables can be read, by class and hidden configuration."""

    def __init__(self, model: BayesClassifier, data: Dataset) -> None:
        self.target, self.dag = model.target_, revealing_order(model)[0]
        self.nodes: dict[str, Distribution] = {}
        self.hidden: list[DiscreteVariable] = []
        self.prior = model._log_scores(encode_case({}, {}), proportional=False).T
        self._powers = getattr(model, "attribute_weights_", {}) if model.weighs_attributes else {}
        self._lookups: dict[str, Lookups] = {}
        self._positive: set[str] = set()
        self._parents = [name for name in model.variables_ if self.dag.children(name)]
        self.block_rows = _BLOCK_CELLS
        if (model.weighs_attributes or not model._has_own_rule()) and len(model.networks_) == 1:
            self._adopt(model, data)

    def _adopt(self, model: BayesClassifier, data: Dataset) -> None:
        network = model.networks_[0]
        if network.inference._softmaxes:  # Such a node's factor is no cell of a table.
            return
        latent = [name for name in network.nodes if name not in model.variables_]
        hidden: list[Any] = [network.variables[name] for name in latent if name != self.target]
        above = set(latent)
        for name in reversed(network.dag.topological_order):
            above.update(network.dag.parents(name) if name in above else ())
        above.difference_update(latent)
        size = math.prod(getattr(variable, "n_states", math.inf) for variable in hidden)
        if hidden and (above or size > _MOST_HIDDEN or model._exchanges_prior()):
            return
        names = [self.target, *(variable.name for variable in hidden)]
        if hidden:
            prior = network.inference.log_joint(encode_case({}, {}), names)
            self.hidden, self.prior = hidden, prior.reshape(len(self.prior), -1)
        # The class tells of its own ancestors, so their factors are no cells of their tables.
        for name in (name for name in model.variables_ if name not in above):
            node = network.distributions[name]
            if len(node.tables) <= 1:
                self.nodes[name] = node
                self._prepare(node, [network.variables[name] for name in names], data)
        widest = max((n.n_contexts for n in self.nodes.values() if not n.tables), default=1)
        self.block_rows = max(_BLOCK_CELLS // max(2 * int(size), widest // 4), _FEWEST_ROWS)

    def _prepare(self, node: Distribution, latent: Sequence[Any], data: Dataset) -> None:
        if not node.tables or node.tables[0].trie:
            return
        axes = list(dict.fromkeys([*latent, *node.family.discrete]))
        scope = tuple(map(axes.index, node.family.discrete))
        lookups = make_lookups(
            [axis.n_states for axis in axes],
            [Factor(scope, safe_log(node.tables[0].probabilities), None)],
            tuple(range(len(latent))),
            [data.column.get(axis.name, -1) for axis in axes],
            np.ones(len(axes), bool),
        )
        if lookups.covers_all:
            self._lookups[node.name] = lookups
            self._positive.update([node.name] * bool(lookups.values.min() > -np.inf))

    def lack_parents(self, data: Dataset) -> bool:
        return any(data.is_missing(name).any() for name in self._parents)

    def read_alone(self, data: Dataset, pairs: Array, weights: Array) -> bool:
        """Fill ``weights[attribute, row]`` if no row needs more than its cells, and say whether."""
        if self.hidden or len(self.nodes) < len(weights) or self.prior.min() == -np.inf:
            return False
        if not self.nodes.keys() <= data.variables.keys() or self.lack_parents(data):
            return False
        with np.errstate(invalid="ignore"):  # A zero shows in the sum, and is left to the walk.
            for name, own in zip(self.nodes, weights, strict=True):
                ours, theirs = self.log_factors(name, data, pairs)[:, 0]
                np.subtract(ours, theirs, own)
                if name not in self._positive and not np.isfinite(own.sum()):
                    return False
        return True

    def log_factors(self, name: str, data: Dataset, pairs: Array) -> Array:
        """``[2, hidden configuration, row]``. It means nothing in a row that lacks a parent."""
        node, shape = self.nodes[name], (2, self.prior.shape[1], data.n_rows)
        if lookups := self._lookups.get(name):
            logs = np.empty(shape)
            pick_cells(
                data.codes, lookups.columns[0], lookups.strides[0], lookups.values, pairs, logs
            )
            return temper(logs, self._powers.get(name, 1))
        latent = context_states(self.hidden, np.arange(shape[1])[:, None])
        latent[self.target] = pairs[:, None]
        observed = (axis for axis in node.family.discrete if axis.name not in latent)
        states = {axis.name: data.states(axis.name) % axis.n_states for axis in observed} | latent
        if node.tables:
            table = node.tables[0]
            cpt_rows = table.probabilities.reshape(-1, table.node.n_states)
            logs = safe_log(cpt_rows[table.configurations(states, shape), states[name]])
            logs[..., data.is_missing(name)] = 0
        else:
            by_context = np.zeros((node.n_contexts, data.n_rows))
            node.densities[0].add_log_likelihood(data, slice(0, data.n_rows), by_context)
            logs = np.empty(shape)
            if [axis.name for axis in node.axes] == [self.target, *(v.name for v in self.hidden)]:
                contexts = pairs[:, None] * shape[1] + np.arange(shape[1], dtype=np.int32)[:, None]
            else:
                contexts = node.configurations(states, shape).astype(np.int32)
            pick_by_row(
                by_context, contexts.reshape(-1, data.n_rows), logs.reshape(-1, data.n_rows)
            )
        return temper(logs, self._powers.get(name, 1))


class _Walk:
    """Some rows while their attributes are revealed, with the log joint of two classes so far."""

    def __init__(self, model: BayesClassifier, cells: _Cells, data: Dataset, pairs: Array) -> None:
        self._model, self._cells, self._data, self._pairs = model, cells, data, pairs
        self._revealed: list[str] = []
        self._by_hidden = cells.prior.take(pairs, axis=0).swapaxes(1, 2).copy()
        self._so_far = log_sum(cells.prior).take(pairs)
        self._lost = np.zeros(data.n_rows, bool)  # Rows for which `_by_hidden` no longer holds.

    def reveal(self, name: str) -> Array:
        """The weight of evidence of one more attribute."""
        cells, before = self._cells, self._so_far
        parents = [parent for parent in cells.dag.parents(name) if parent in self._data.variables]
        if name in cells.nodes:
            changes, after, unread = self._read(name, parents)
        else:
            changes, after = np.zeros_like(before), before.copy()
            unread = self._lost = np.ones_like(self._lost)
        self._revealed.append(name)
        if unread is not None and len(rows := self._having(name, unread)):
            after[:, rows] = self._ask(self._revealed, rows, proportional=True)
            changes[:, rows] = _changes(before[:, rows], after[:, rows])
        self._so_far = after
        is_plain = name in cells.nodes and not (parents or cells.hidden)
        if before.min(initial=0) == -np.inf and not (is_plain and cells.prior.min() > -np.inf):
            self._behind_a_zero(name, parents, before, changes)
        return log_ratio(*changes)

    def _read(self, name: str, parents: Sequence[str]) -> tuple[Array, Array, Array | None]:
        """The changes by the node's table, the log joints then, and the rows where they fail."""
        data, logs = self._data, self._cells.log_factors(name, self._data, self._pairs)
        lacking = [data.is_missing(parent) for parent in parents]
        unread = np.logical_or.reduce(lacking) if lacking else None
        if unread is not None and unread.any():
            logs[..., unread] = 0
        if not self._cells.hidden:
            return logs[:, 0], self._so_far + logs[:, 0], unread
        if unread is not None:
            self._lost[self._having(name, unread)] = True
        self._by_hidden += logs
        after = np.where(self._lost, self._so_far, log_sum(self._by_hidden, axis=1))
        return _changes(self._so_far, after), after, self._lost

    def _behind_a_zero(
        self, name: str, parents: Sequence[str], before: Array, changes: Array
    ) -> None:
        """A zero hides all later factors in the running product, so compute each on its own."""
        rows = self._having(name, before.min(axis=0) == -np.inf)
        alone = _changes(self._ask(parents, rows), self._ask([*parents, name], rows))
        joined = _changes(self._ask(self._revealed[:-1], rows), self._ask(self._revealed, rows))
        changes[:, rows] = np.where(before[:, rows] == -np.inf, alone, joined)

    def _having(self, name: str, among: Array) -> Array:
        data = self._data
        if not among.any():
            return np.empty(0, np.intp)
        is_there = data.words[name].present if name in data.words else ~data.is_missing(name)
        return np.flatnonzero(among & is_there)

    def _ask(self, names: Sequence[str], rows: Array, *, proportional: bool = False) -> Array:
        """``[2, row]``: the log joint of the two classes with these attributes alone."""
        known = self._data.without(self._data.variables.keys() - names)
        known = known if len(rows) == known.n_rows else known.take(rows)
        log_joint = self._model._log_scores(known, proportional=proportional)
        return np.take_along_axis(log_joint.T, self._pairs[:, rows], axis=0)


def _changes(before: Array, after: Array) -> Array:
    return np.asarray(np.subtract(after, before, np.zeros_like(after), where=before > -np.inf))
