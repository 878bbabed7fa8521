"""How much each attribute tells about the class, according to the model itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bnlab.classifiers.explaining.shapley import Revealing, random_ranks, usual_orders
from bnlab.data.columns import MATRIX_COLUMN
from bnlab.data.dataset import Dataset, code_type
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable
from bnlab.data.words import Words
from bnlab.network.inference.sampling import Drawn, forward_samples
from bnlab.network.network import Network
from bnlab.statistics.counts import information_terms
from bnlab.statistics.moments import observed_slots
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier


_MOST_ORDERS, _FEWEST_ORDERS = 4096, 512
_USUAL_STATES = 256
_USUAL_LENGTH = 20  # Of a document, in tokens, where a node has kept no counts to say.
_NEGLIGIBLE = 1e-12  # In nats.


def importances(
    model: BayesClassifier, draw_rows: Callable[[int, np.random.Generator], Dataset]
) -> Array:
    """Each column's Shapley share of the mutual information between the columns and the class.

    A column that is revealed gains the divergence of the posterior after it from the one before.
    """
    if not model.header_.names:
        nats = _of_words(model)
    else:
        unused, rng = set(model.unused_attributes_), np.random.default_rng(0)
        used = [name for name in model.header_.names if name not in unused]
        ranks = random_ranks(_n_orders(model, len(used)), len(used), rng)
        data = draw_rows(len(ranks) // 2, rng)
        data = data.without(data.variables.keys() - model.variables_)
        paths = Revealing(model, data, used).along(np.arange(len(ranks)) % data.n_rows, ranks)
        before, after = paths[:, :-1], paths[:, 1:]
        moves = np.subtract(after, before, np.zeros_like(after), where=after > -np.inf)
        gains = np.take_along_axis((np.exp(after) * moves).sum(axis=2), ranks, axis=1)
        by_name = dict(zip(used, gains.mean(axis=0), strict=True))
        nats = np.array([by_name.get(name, 0.0) for name in model.header_.names])
    nats = np.where(nats > _NEGLIGIBLE, nats, 0)
    return np.asarray(nats / (nats.sum() or 1))


def _n_orders(model: BayesClassifier, width: int) -> int:
    """Fewer where a parent has very many states, since each answer sums over them all."""
    parents = {parent for network in model.saved_networks() for parent, _ in network.dag.arcs}
    states = [getattr(v, "n_states", 1) for name, v in model.variables_.items() if name in parents]
    usual = min(usual_orders(width), _MOST_ORDERS)
    return min(usual, max(usual * _USUAL_STATES // max(states, default=1), _FEWEST_ORDERS))


def drawn_rows(
    networks: Sequence[Network], n_rows: int, rng: np.random.Generator, shares: Any = (1,)
) -> Dataset:
    """Rows from a mixture of networks over the same variables."""
    parts: list[Drawn] = []
    for network, size in zip(networks, rng.multinomial(n_rows, shares), strict=True):
        nodes = [n for n in network.inference.nodes if not isinstance(n.family.node, TextVariable)]
        parts += forward_samples(nodes, size, rng) if size else ()
    drawn = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    variables = networks[0].variables
    discrete = [v for v in variables.values() if isinstance(v, DiscreteVariable)]
    codes = np.array([drawn[variable.name] for variable in discrete], code_type(discrete))
    numbers = {n: drawn[n] for n, v in variables.items() if isinstance(v, ContinuousVariable)}
    for variable in discrete:
        if variable.flags in numbers:
            numbers[variable.flags] = np.where(drawn[variable.name], np.nan, drawn[variable.flags])
    texts = [networks[0].distributions[name] for name in variables if name not in drawn]
    words = {
        node.name: _drawn_words(node, node.configurations(drawn, n_rows), rng) for node in texts
    }
    return Dataset(variables.values(), codes, numbers, words)


def _word_rates(node: Any) -> tuple[Array, Array]:
    """``[configuration, word]``: a word's mean count in a document; and the documents of each."""
    if node.statistic is None:
        length = 1 if node.family.form == "bernoulli" else _USUAL_LENGTH
        return node.probabilities * length, np.ones(node.n_contexts)
    seen = observed_slots(node.axes)
    documents = node.statistic.documents[seen]
    return node.statistic.counts[seen] / np.where(documents, documents, 1)[:, None], documents


def _drawn_words(node: Any, configurations: Array, rng: np.random.Generator) -> Words:
    """A document for each of some configurations of a text node's parents."""
    from scipy.sparse import csr_matrix

    rates, rows, tokens = _word_rates(node)[0], [], []
    for configuration in np.unique(configurations):
        running = np.cumsum(np.append(0, rates[configuration]))
        own = np.flatnonzero(configurations == configuration)
        rows.append(own.repeat(rng.poisson(running[-1], len(own))))
        tokens.append(np.searchsorted(running, rng.uniform(0, running[-1], len(rows[-1])), "right"))
    cells = np.concatenate(rows), np.concatenate(tokens) - 1
    counts = csr_matrix((np.ones(len(cells[0])), cells), (len(configurations), rates.shape[1]))
    return Words(counts, node.vocabulary, np.ones(len(configurations), bool))


def _of_words(model: BayesClassifier) -> Array:
    """A sparse matrix is one node, so each word gets its part of what one token tells."""
    if not model.variables_:
        return np.zeros(model.n_features_in_)
    rates, documents = _word_rates(model.saved_networks()[0].distributions[MATRIX_COLUMN])
    joint = rates * documents[:, None]
    return information_terms(joint / (joint.sum() or 1))
