"""A model's answers for the rows of a table, as a table."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab.classifiers.costs import cost_matrix, least_cost
from bnlab.data.spelling import find_name, split_names
from bnlab.data.variables import ContinuousVariable, DiscreteVariable
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError, collecting_warnings, listing
from bnlab.formats.tables.cells import spelled
from bnlab.formats.tables.expected import expected_columns
from bnlab.formats.tables.raw import Declared, Kind
from bnlab.network.evidence import find_discrete, find_node, find_state
from bnlab.network.network import Network
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier


Answer = Callable[[pd.DataFrame], list[pd.Series]]  # From a chunk of rows to columns of answers.


def columns_to_read(model: BayesClassifier | Network, keep: Sequence[str]) -> dict[str, Declared]:
    """The model's columns, and as text any others that are to be kept."""
    expected = expected_columns(model)
    wanted = (name for given in keep for name in (given, *given.split(",")))
    extra = [name for name in wanted if find_name(name, expected) is None]
    return expected | dict.fromkeys(extra, Declared(Kind.TEXT))


def answered(
    chunks: Iterable[pd.DataFrame], answer: Answer, keep: Sequence[str]
) -> Iterator[pd.DataFrame]:
    """For each chunk, the columns to ``keep`` and then the answers."""
    for chunk in chunks:
        names = [name for given in keep for name in split_names(given, list(chunk))]
        columns = [_kept(chunk, name) for name in names]
        with _positions_from(chunk.index[0]):
            columns += answer(chunk)
        yield pd.concat([column.reset_index(drop=True) for column in columns], axis=1)


def ranked(answers: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """All the rows by their last column, highest first. Each says which ``row`` it was, from 1."""
    together = pd.concat(answers, ignore_index=True)
    order = np.argsort(-together.iloc[:, -1].to_numpy(), kind="stable")
    together.insert(0, "row", together.index + 1, allow_duplicates=True)
    return together.iloc[order]


def is_number(model: BayesClassifier | Network, target: str | None) -> bool:
    if not isinstance(model, Network) or target is None:
        return False
    return isinstance(find_node(model.variables, target), ContinuousVariable)


def log_likelihoods(network: Network, chunk: pd.DataFrame) -> list[pd.Series]:
    return [network.log_likelihood(chunk)]


def imputations(network: Network, chunk: pd.DataFrame) -> list[pd.Series]:
    """The network's columns, with their missing values filled."""
    filled = network.impute(chunk)
    return [_kept(filled, name) for name in filled if find_name(name, network.variables)]


def as_classifier(
    model: BayesClassifier | Network, target: str | None, hidden: Sequence[str] = ()
) -> BayesClassifier:
    """A classifier itself, or one of a network's ``target`` that reads all but the ``hidden``."""
    from bnlab.classifiers.models.given_graph import NetworkClassifier

    name = _classes(model, target).name
    if isinstance(model, Network):
        unread = [node for given in hidden for node in split_names(given, model.nodes)]
        return NetworkClassifier.from_network(model, name, unread)
    if hidden:
        raise BnlabError("A classifier knows which of its nodes are hidden. Leave out --hidden.")
    return model


class Predictor:
    """Answers ``prediction`` and ``P(class)``, of a classifier or of a network's ``target``.

    With ``costs``, or else the classifier's own, the prediction has the least expected cost. So
    many ``reasons`` for it follow, and with ``rank`` the ``log_odds`` of that class. Where the
    table has the class, ``right`` of ``labelled`` predictions match it, and with costs their errors
    come to ``cost``.
    """

    def __init__(
        self,
        model: BayesClassifier | Network,
        target: str | None,
        rank: str | None,
        costs: str | None,
        reasons: int = 0,
        method: str = "exact",
    ) -> None:
        self._reasons, self._method = reasons, method
        self._model, self._classes = model, _classes(model, target)
        self._rank = None if rank is None else find_state(self._classes, rank)
        self._has_own_predict = costs is None and _has_own_predict(model)
        costs = getattr(model, "costs", None) if costs is None else costs
        self._costs = None if costs is None else cost_matrix(costs, self._classes.states)
        self._among = True if isinstance(model, Network) else model._has_rows()
        self.labelled = self.right = 0
        self.cost = None if costs is None else 0.0

    def __call__(self, chunk: pd.DataFrame) -> list[pd.Series]:
        model: Any = self._model
        labels = self._classes.states
        if isinstance(model, Network):
            posterior = model.predict_proba(
                chunk, self._classes.name, method=self._method
            ).to_numpy()
        else:
            posterior = model.predict_proba(chunk)
        if self._has_own_predict:
            best = pd.Index(model.classes_).get_indexer(model.predict(chunk))
        elif self._costs is None:
            best = posterior.argmax(1)
        else:
            best = least_cost(posterior, self._costs, self._among)
        self._score(chunk, best)
        columns = [pd.Series(pd.Categorical.from_codes(best, labels), name="prediction")]
        for label, probabilities in zip(labels, posterior.T, strict=True):
            columns.append(pd.Series(probabilities, name=f"P({spelled(label)})"))
        if self._reasons:
            columns += self._main_reasons(chunk, best)
        if self._rank is None:
            return columns
        if isinstance(model, Network):
            others = np.delete(posterior, self._rank, axis=1).sum(axis=1)
            odds = safe_log(posterior[:, self._rank]) - safe_log(others)
        else:
            odds = model.log_odds(chunk, labels[self._rank])
        return [*columns, pd.Series(odds, name="log_odds")]

    def _main_reasons(self, chunk: pd.DataFrame, best: Array) -> list[pd.Series]:
        from bnlab.formats.tables.reasons import main_reasons

        model = self._model
        if isinstance(model, Network):
            absent = [node for node in model.nodes if find_name(node, list(chunk)) is None]
            model = as_classifier(model, self._classes.name, absent)
            best = pd.Index(model.classes_).get_indexer(self._classes.labels)[best]
        with collecting_warnings():  # They would repeat those of the prediction.
            return main_reasons(model, chunk, best, self._reasons)

    def _score(self, chunk: pd.DataFrame, best: np.ndarray) -> None:
        if self._classes.cuts is None and (name := find_name(self._classes.name, list(chunk))):
            codes, labels = pd.factorize(chunk[name])
            truth = np.array([*map(self._classes.find, labels), None], float)[codes]
            noted = chunk.get(chunk.attrs.get("weights"))
            weights = np.ones(len(chunk)) if noted is None else noted.fillna(0).to_numpy(float)
            self.labelled += weights[codes >= 0].sum()
            self.right += weights[truth == best].sum()
            if self._costs is not None:
                known = ~np.isnan(truth)
                self.cost += weights[known] @ self._costs[truth[known].astype(int), best[known]]


def _has_own_predict(model: BayesClassifier | Network) -> bool:
    """Whether a user's class decides in a way of its own, and not from its probabilities."""
    if isinstance(model, Network):
        return False
    from bnlab.classifiers.base import BayesClassifier

    return type(model).predict is not BayesClassifier.predict


def _kept(chunk: pd.DataFrame, name: str) -> pd.Series:
    found = find_name(name, list(chunk))
    if found is None:
        raise BnlabError(f"There is no column {name!r} to keep. `bnlab describe` lists them.")
    return chunk[found].astype(object)  # Numbers then keep every digit.


def _classes(model: BayesClassifier | Network, target: str | None) -> DiscreteVariable:
    if isinstance(model, Network):
        if target is None:
            raise BnlabError(
                f"A network has no class. Choose among {listing(model.nodes)} with --target."
            )
        return find_discrete(model.variables, target)
    if target is not None and find_name(target, [model.target_]) is None:
        raise BnlabError(
            f"This classifier predicts {model.target_!r}. Leave out --target, or fit one for "
            f"{target!r}."
        )
    return DiscreteVariable(model.target_, tuple(pd.Series(model.classes_)))


@contextmanager
def _positions_from(start: int) -> Iterator[None]:
    """A model counts positions within the chunk that it is given, so say where that begins."""
    with collecting_warnings() as caught:
        yield
    for warning in caught:
        message = str(warning.message)
        if "at position" in message:
            message += f" Position 0 is row {start + 1} of the table."
        warnings.warn(message, warning.category, stacklevel=1)
