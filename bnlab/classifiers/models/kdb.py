"""The k-dependence classifier (Sahami 1996), and its selective form (Martínez and others 2016)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import Any

import numpy as np

from bnlab.checks import check_whole
from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.training import Dependence, Training, class_information
from bnlab.data.dataset import Dataset
from bnlab.data.variables import TextVariable
from bnlab.distributions.on_demand import for_densities, held_out_log_likelihoods
from bnlab.elimination.normalising import normalise
from bnlab.graph.dag import DAG
from bnlab.graph.spanning import TIE_DECIMALS
from bnlab.network.fitting.counting import fit_families
from bnlab.network.network import Network
from bnlab.registry import register
from bnlab.statistics.held_out import Instances, deal, merge_equal_rows, sample_size
from bnlab.types import Array

_FOLDS = 5
_LOG_FLOOR = -1e4


@register("kdb")
class KDB(GraphClassifier):
    """The k-dependence classifier: each attribute depends on up to k others (Sahami 1996).

    Attributes are ranked by their mutual information with the class. Each takes as parents those
    before it on which it depends most.

    Parameters
    ----------
    k : int
        The most parents of an attribute, besides the class.

    Examples
    --------
    >>> import bnlab
    >>> model = bnlab.KDB(k=1).fit(bnlab.load_dataset("weather"), "play")
    >>> model.network_.dag.parents("humidity")
    ('play', 'outlook')
    """

    depends_on = "counts"

    k: int = field(default=2, kw_only=False)

    def check_options(self) -> None:
        check_whole("k", self.k, 0)

    def graphs(self, training: Training) -> list[DAG]:
        return [training.augmented(k_dependence(training, self.k) if self.k else {})]


def k_dependence(training: Training, k: int) -> dict[str, list[str]]:
    """The attributes, most informative first, each with its parents, strongest first."""
    dependence = Dependence.of(training)
    names = dependence.names
    order = np.argsort(-class_information(training, names).round(TIE_DECIMALS), kind="stable")
    parents = {}
    for rank, child in enumerate(order):
        earlier = np.sort(order[:rank])
        nats = dependence.nats[earlier, child].round(TIE_DECIMALS)
        strongest = np.argsort(-nats, kind="stable")[:k]
        parents[names[child]] = [names[earlier[i]] for i in strongest if nats[i] > -np.inf]
    return parents


@register("skdb")
class SelectiveKDB(KDB):
    """KDB with as many parents, and as many attributes, as predict best.

    Every smaller KDB lies inside the full one, so one pass scores them all by leave-one-out Brier
    score (Martínez and others 2016). A tie goes to the smaller model. Densities and text have no
    counts to take a row from, and are scored by cross-validation.

    Parameters
    ----------
    k : int
        The most parents that are tried, besides the class.

    Attributes
    ----------
    k_ : int
        The number of parents that was chosen.
    selected_ : tuple of str
        The attributes that were kept, the most informative first.
    """

    depends_on = "counts"

    k: int = field(default=5, kw_only=False)

    def graphs(self, training: Training) -> list[DAG]:
        variables = training.schema.variables
        texts = [name for name in training.attributes if isinstance(variables[name], TextVariable)]
        parents = {name: list[str]() for name in texts} | k_dependence(training, self.k)
        parents = parents or {name: [] for name in training.attributes}
        if callable(training.smoothing):  # It is given whole tables, so they must be small.
            parents = {name: _dense_part(training, name, parents[name]) for name in parents}
        losses = nested_losses(training, parents).round(TIE_DECIMALS)
        self.k_, last = map(int, np.unravel_index(losses.argmin(), losses.shape))
        self.selected_ = tuple(parents)[: last + 1]
        kept = {name: parents[name][: self.k_] for name in self.selected_}
        return [training.augmented(kept, (name for name in training.attributes if name in kept))]

    def notes(self) -> list[str]:
        note = f"Leave-one-out chose k={self.k_} and {len(self.selected_)} attribute(s)."
        return [note, *super().notes()]

    def learned(self) -> dict[str, Any]:
        return {"k": self.k_, "selected": self.selected_}

    def restore(self, networks: tuple[Network, ...], learned: dict[str, Any]) -> None:
        super().restore(networks, learned)
        self.k_, self.selected_ = int(learned["k"]), tuple(learned["selected"])


def _dense_part(training: Training, name: str, parents: list[str]) -> list[str]:
    family = training.schema.family(name, [training.target, *parents])
    too_large = parents and training.schema.is_discrete(name) and not family.is_dense_table
    return _dense_part(training, name, parents[:-1]) if too_large else parents


def nested_losses(training: Training, parents: Mapping[str, Sequence[str]]) -> Array:
    """``[k, i]``: the held-out Brier score with k parents, and the attributes up to the i-th."""
    data, own = merge_equal_rows(training.encoded)
    n_classes, n_depths = training.class_variable.n_states, max(map(len, parents.values())) + 1
    counted, sample = Instances.of(data, training.target), slice(sample_size(n_classes))
    queries, weights = replace(counted, weights=own)[sample], counted.weights[sample]

    truth = np.eye(n_classes)[queries.classes]
    log_joint = np.tile(np.log(counted.totals_without(queries) + 1), (n_depths, 1, 1))
    discrete = [(training.target, name, *parents[name]) for name in parents if name in data.column]
    tables = held_out_log_likelihoods(data, queries, discrete, training.smoothing)
    losses = np.empty((n_depths, len(parents)))
    for place, name in enumerate(parents):
        if name in data.column:
            factors = next(tables)
        else:
            factors = np.array([*_out_of_fold(training, data.take(sample), name, parents[name])])
        log_joint += factors[np.minimum(np.arange(n_depths), len(factors) - 1)]
        posterior = log_joint.reshape(-1, n_classes).copy()
        normalise(posterior)
        errors = ((posterior.reshape(log_joint.shape) - truth) ** 2).sum(axis=2)
        losses[:, place] = (errors * weights).sum(axis=1) / weights.sum()
    return losses


def _out_of_fold(
    training: Training, data: Dataset, name: str, parents: Sequence[str]
) -> Iterator[Array]:
    """For each number of parents, a density's log factors ``[row, class]``, out of fold."""
    schema, target = training.schema, training.target
    data = data.without(set(data.variables) - {target, name, *parents})
    folds = deal(data.states(target), _FOLDS)
    held_out = [folds == fold for fold in range(min(_FOLDS, data.n_rows))]
    smoothing = for_densities(training.smoothing)
    for depth in range(len(parents) + 1):
        above = [target, *parents[:depth]]
        families = [*(schema.family(root, ()) for root in above), schema.family(name, above)]
        factors = np.empty((data.n_rows, training.class_variable.n_states))
        for held in held_out:
            rest = data.take(np.flatnonzero(~held | (data.n_rows == 1)))
            nodes = fit_families(rest, families, smoothing)
            rows = data.take(np.flatnonzero(held))
            joint = Network(nodes).inference.log_joint(rows, [target], proportional=True)
            roots = Network(nodes[:1]).inference.log_joint(rows, [target], proportional=True)
            factors[held] = np.maximum(joint, _LOG_FLOOR) - np.maximum(roots, _LOG_FLOOR)
        yield factors
