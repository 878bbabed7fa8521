"""A fitted classifier's answers. Every prediction derives from one log joint."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import ClassifierMixin

from bnlab.classifiers.costs import cost_matrix, least_cost
from bnlab.classifiers.estimator import NetworkEstimator
from bnlab.classifiers.training_set import given_prior
from bnlab.data.columns import by_row_labels, is_dask
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import by_chunk, column_name
from bnlab.data.header import Header
from bnlab.data.labelled import class_column
from bnlab.data.labels import State, label_array, sorted_states
from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.data.weights import as_weights
from bnlab.elimination.normalising import log_sum, normalise, safe_log
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import Array
from bnlab.network.evidence import encode_case, find_discrete, find_state
from bnlab.network.network import Network
from bnlab.network.rows import warn_of_impossible_rows


class Predictor(ClassifierMixin, NetworkEstimator):
    """The half of `BayesClassifier` that answers, from ``networks_`` or from its own log joint."""

    if TYPE_CHECKING:
        class_prior: Any = None
        costs: Any = None
        networks_: tuple[Network, ...] = ()

    def predict_proba(self, X: Any) -> Any:
        """Each row's posterior, of shape (rows, classes), in the order of ``classes_``."""
        if is_dask(X):
            return self._lazily(X, "predict_proba", self.fitted().classes_, float)
        posterior = self._class_log_joint(X, check=False)
        if len(vetoed := normalise(posterior)):
            posterior[vetoed] = np.exp(self._log_prior_for(vetoed))
        return posterior

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`, exact even where that rounds to 0."""
        if is_dask(X):
            return self._lazily(X, "predict_log_proba", self.fitted().classes_, float)
        log_joint = self._class_log_joint(X)
        log_joint -= log_joint.max(axis=1, keepdims=True)
        return log_joint - log_sum(log_joint)[:, None]

    def predict(self, X: Any) -> Any:
        """Each row's most probable class or, with ``costs``, the one of least expected cost.

        A tie goes to the first in ``classes_``. A class that had no rows is never predicted.
        """
        if is_dask(X):
            return self._lazily(X, "predict", "prediction", self.fitted().classes_.dtype)
        if (costs := self.fitted().cost_matrix()) is not None:
            return self.classes_[least_cost(self.predict_proba(X), costs, self.has_rows())]
        return self.classes_[self._class_log_joint(X).argmax(axis=1)]

    def log_odds(self, X: Any, label: Any) -> Any:
        """log P(label) − log P(any other class): it ranks rows whose probabilities round to 1."""
        place = find_state(self.fitted()._all_classes, label)
        if is_dask(X):
            return self._lazily(X, "log_odds", "log_odds", float, label=label)
        log_joint = self._class_log_joint(X)
        return np.asarray(log_joint[:, place] - log_sum(np.delete(log_joint, place, axis=1)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The weighted share of the rows whose class is predicted. Arguments are as for `fit`."""
        predicted, find = self.predict(X), self.class_variable_.find
        y, sample_weight = (X[v] if isinstance(v, str) else v for v in (y, sample_weight))
        if is_dask(X):
            import dask

            predicted, y, sample_weight = dask.compute(predicted, y, sample_weight)
            X = predicted.to_frame()
        truth = class_column(by_row_labels(y, X, "classes"))
        if len(truth) != len(predicted):
            raise BnlabError(f"There are {len(predicted):,} rows but {len(truth):,} class labels.")
        weights = as_weights(by_row_labels(sample_weight, X, "weights"), len(truth))
        known = truth.notna().to_numpy()
        right = [find(a) == find(b) for a, b in zip(truth, predicted, strict=True)]
        return float(np.average(right, weights=known if weights is None else known * weights))

    def log_joint(self, data: Dataset, *, proportional: bool = False) -> Array:
        """Internal: ``[row, class state]``, log P(class, row), or that plus a constant a row."""
        first, *others = self.networks_
        total = first.inference.log_joint(
            data, [self.target_], proportional=proportional and not others
        )
        if others:
            logs = safe_log(self.network_shares())
            total += logs[0]
            for network, log_weight in zip(others, logs[1:], strict=True):
                own = network.inference.log_joint(data, [self.target_])
                np.logaddexp(total, np.add(own, log_weight, out=own), out=total)
        if self._exchanges_prior():
            learned = np.maximum(first.query(self.target_).to_numpy(), np.finfo(float).tiny)
            total += safe_log(given_prior(self.class_variable_, self.class_prior) / learned)
        return total

    def cost_matrix(self) -> Array | None:
        """Internal: ``[true, predicted]`` in the order of ``classes_``, if there are costs."""
        if self.costs is None:
            return None
        return cost_matrix(self.costs, self._all_classes.states)

    def has_rows(self) -> Array:
        """Internal: a mask of the ``classes_`` that had rows, which the class node has."""
        return np.less(self._class_order, self.class_variable_.n_states)

    def saved_networks(self) -> tuple[Network, ...]:
        """Internal: the networks that a file holds."""
        return self.networks_

    def network_shares(self) -> Array:
        """Internal: each network's share of the mean. They are equal, or ``network_weights_``."""
        weights = getattr(self, "network_weights_", np.ones(len(self.saved_networks())))
        return np.asarray(np.divide(weights, np.sum(weights)))

    def has_own_rule(self) -> bool:
        """Internal: whether the class does more than ask its networks."""
        usual = Predictor.log_joint, Predictor.predict_proba
        return (type(self).log_joint, type(self).predict_proba) != usual

    def is_its_network(self) -> bool:
        """Internal: whether ``network_`` alone gives the classifier's posteriors."""
        return not self.has_own_rule() and len(self.networks_) == 1 and not self._exchanges_prior()

    @property
    def network_(self) -> Network:
        """The fitted network, where there is just one."""
        if len(self.fitted().networks_) > 1:
            raise AttributeError(f"This {type(self).__name__} has several networks: see networks_.")
        return self.networks_[0]

    @property
    def n_parameters_(self) -> int:
        """How many numbers were free to vary."""
        nodes = (node for net in self.fitted().networks_ for node in net.distributions.values())
        return sum(node.n_parameters for node in dict.fromkeys(nodes))

    @property
    def arc_frequencies_(self) -> dict[tuple[str, str], float]:
        """For each arc that does not leave the class, the share of the graphs that have it."""
        graphs = [network.dag for network in self.fitted().networks_]
        counts = Counter(arc for dag in graphs for arc in dag.arcs if arc[0] != self.target_)
        return {arc: count / len(graphs) for arc, count in counts.most_common()}

    @property
    def unused_attributes_(self) -> tuple[str, ...]:
        """The columns that cannot change an answer.

        They were left out, have no path to the class, or have no values or only one state, as
        where no cut point was worth making.
        """
        variables = self.fitted().variables_
        connected = (variables[name] for name in variables.keys() & self._connected_to_class())
        used = {column_name(v) for v in connected if getattr(v, "n_states", 2) > 1}
        used.difference_update(self.header_.blank)
        return tuple(name for name in self.header_.names if name not in used)

    def _connected_to_class(self) -> set[str]:
        if not (networks := vars(self).get("networks_")):
            return set(self.variables_)
        neighbours: dict[str, set[str]] = {}
        for parent, child in {arc for network in networks for arc in network.dag.arcs}:
            neighbours.setdefault(parent, set()).add(child)
            neighbours.setdefault(child, set()).add(parent)
        found, frontier = set[str](), {self.target_}
        while frontier:
            found |= frontier
            frontier = {far for near in frontier for far in neighbours.get(near, ())} - found
        return found

    def _adopt(
        self,
        header: Header,
        target: str,
        variables: Mapping[str, Variable],
        declared: Iterable[State],
    ) -> None:
        """The ``declared`` classes that had no rows are in ``classes_``, but in no network."""
        self.target_ = target
        self.class_variable_: DiscreteVariable = find_discrete(variables, target)
        codes = {state: code for code, state in enumerate(self.class_variable_.states)}
        labels = sorted_states(dict.fromkeys([*codes, *declared]))
        self._all_classes, self.classes_ = DiscreteVariable(target, labels), label_array(labels)
        self._class_order = [codes.get(label, len(codes)) for label in labels]
        self._importances: Array | None = None
        self._adopt_columns(header, {n: v for n, v in variables.items() if n != target})

    def _exchanges_prior(self) -> bool:
        # A class with parents has no table of its own to replace, so its marginal is exchanged.
        return self.class_prior is not None and bool(self.networks_[0].dag.parents(self.target_))

    def _class_log_joint(self, X: Any, *, check: bool = True) -> Array:
        """In the order of ``classes_``. With ``check``, an impossible row gets the prior."""

        def of_rows(rows: Any) -> Array:
            return self._by_class(self.log_joint(self.encode(rows), proportional=True))

        log_joint = by_chunk(of_rows, X)
        if check and log_joint.min(initial=0) == -np.inf:
            vetoed = np.flatnonzero(log_joint.max(axis=1) == -np.inf)
            if len(vetoed):
                log_joint[vetoed] = self._log_prior_for(vetoed)
        return log_joint

    def _by_class(self, log_joint: Array) -> Array:
        """From the order of the class node's states to that of ``classes_``."""
        if self._class_order == list(range(log_joint.shape[1])):
            return log_joint
        padded = np.column_stack([log_joint, np.full(len(log_joint), -np.inf)])
        return np.take(padded, self._class_order, axis=1)

    def _log_prior_for(self, vetoed: Array) -> Array:
        warn_of_impossible_rows(vetoed.tolist())
        log_prior = self._by_class(self.log_joint(encode_case({}, {}), proportional=True))[0]
        return np.asarray(log_prior - log_sum(log_prior))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
