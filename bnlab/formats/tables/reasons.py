"""The reasons for predictions in words, such as "age = 37", with their weights of evidence."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bnlab.classifiers.explaining.contributions import (
    contributing_columns,
    runners_up,
    weights_of_evidence,
)
from bnlab.data.dataset import Dataset
from bnlab.data.spelling import match_columns
from bnlab.data.words import Words
from bnlab.distributions.word_model import WordModel
from bnlab.formats.tables.cells import spelled
from bnlab.text import shortened
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier

NEGLIGIBLE = 0.005  # Nats. It would be printed as 0.00.

_WORDS_NAMED = 3


def main_reasons(
    model: BayesClassifier, X: pd.DataFrame, best: Array, count: int
) -> list[pd.Series]:
    """The class that each prediction is set ``against``, and the findings that speak most for it.

    ``best`` has each row's place in ``classes_``. A finding that speaks against it is no reason.
    """
    data, names = model.encode(X), contributing_columns(model)
    log_joint, pairs = model._log_scores(data), np.empty((2, len(X)), np.int32)
    pairs[0] = np.take(model._class_order, best)
    pairs[1] = runners_up(log_joint, pairs[0])
    weights = weights_of_evidence(model, data, pairs, model._revealing_orders())
    weights[:, log_joint.max(axis=1) == -np.inf] = 0  # Such a row gets the prior.
    rivals = pd.Categorical.from_codes(pairs[1], model.class_variable_.labels)
    columns, rows = (
        [pd.Series(rivals, name="against")] * (len(model.classes_) > 2),
        np.arange(len(X)),
    )
    findings, by_row = Findings(X, names, model, data, pairs), np.ascontiguousarray(weights.T)
    for turn in range(1, min(count, len(names)) + 1):
        places = by_row.argmax(axis=1)
        top, by_row[rows, places] = by_row[rows, places], -np.inf
        places[~(top > NEGLIGIBLE)] = len(names)
        order = np.argsort(places.astype(np.min_scalar_type(len(names))), kind="stable")
        *parts, none = np.split(order, np.bincount(places, minlength=len(names) + 1).cumsum()[:-1])
        said = [*map(findings.of, names, parts), pa.nulls(len(none), pa.large_string())]
        positions = np.empty_like(order)
        positions[order] = rows
        words = pd.arrays.ArrowExtensionArray(pa.concat_arrays(said).take(positions))
        columns.append(pd.Series(words, name=f"reason {turn}"))
        columns.append(pd.Series(np.where(top > NEGLIGIBLE, top, np.nan), name=f"weight {turn}"))
    return columns


class Findings:
    """Rows' values in words. A model's text is named by the words that favour ``pairs[0]`` most."""

    def __init__(
        self,
        X: pd.DataFrame,
        names: list[str],
        model: Any = None,
        data: Dataset | None = None,
        pairs: Array | None = None,
    ) -> None:
        self._cells = match_columns(dict(X.items()), names)
        self._texts: dict[str, tuple[WordModel, Words, Array]] = {}
        if data is not None and pairs is not None:
            for name, words in data.words.items():
                node = model.networks_[0].distributions.get(name)
                if isinstance(node, WordModel) and node.family.names[:-1] == (model.target_,):
                    self._texts[name] = node, words, pairs

    def of(self, name: str, rows: Array) -> Any:
        """An Arrow array of strings, for these rows of one column."""
        cells = self._cells[name].iloc[rows] if name in self._cells else pd.Series(np.nan, rows)
        if cells.dtype.kind == "f":
            values = pa.array(cells, from_pandas=True).cast(pa.large_string())
        else:
            codes, distinct = pd.factorize(cells)
            spellings = pa.array([shortened(spelled(v)) for v in distinct], pa.large_string())
            values = spellings.take(pa.array(codes, mask=codes < 0))
        said = _after(f"{name} = ", values)
        if name in self._texts:
            node, words, pairs = self._texts[name]
            said = pc.coalesce(
                _after(f"{name} has ", _telling(node, words[rows], pairs[:, rows])), said
            )
        return said.fill_null(f"{name} is missing")


def _after(opening: str, values: Any) -> Any:
    first, between = pa.array([opening, ""], pa.large_string())
    return pc.binary_join_element_wise(first, values, between)


def _telling(node: WordModel, words: Words, pairs: Array) -> Any:
    """For each text: a few words with commas between them, or null if none favours the class."""
    counts = words.counts.tocoo()
    terms = node.terms_of_words(words)
    gaps = np.nan_to_num(terms[np.arange(counts.nnz), pairs[:, counts.row]])
    gaps = gaps[0] / 2 - gaps[1] / 2
    order = np.lexsort((-gaps, counts.row))
    turns = np.arange(counts.nnz) - words.counts.indptr[counts.row]
    chosen = order[(turns < _WORDS_NAMED) & (gaps[order] > 0)]
    spellings = pa.array(map(str, words.vocabulary), pa.large_string()).take(counts.col[chosen])
    sizes = np.bincount(counts.row[chosen], minlength=counts.shape[0])
    lists = pa.LargeListArray.from_arrays(
        np.append(0, sizes.cumsum()), spellings, mask=pa.array(sizes == 0)
    )
    return pc.binary_join(lists, pa.scalar(", ", pa.large_string()))
