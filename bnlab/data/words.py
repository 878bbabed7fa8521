"""Turning a text column into word counts."""

from __future__ import annotations

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variables import TextVariable
from bnlab.errors import BnlabError
from bnlab.types import Array

# Thai, Lao, Myanmar, Khmer, Japanese and Chinese are written without spaces between words.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f]+"
)


@dataclass(frozen=True)
class Words:
    """A sparse matrix of counts, a row a document. ``present`` is false where a text is missing."""

    counts: Any
    vocabulary: tuple[str, ...] | range
    present: Array

    @classmethod
    def from_texts(cls, texts: Iterable[Any]) -> Words:
        from scipy.sparse import csr_matrix

        texts = np.asarray(texts, dtype=object)
        present, split = ~pd.isna(texts), _tokeniser()
        numbers: defaultdict[str, int] = defaultdict(lambda: len(numbers))
        tokens, ends = array("i"), [0]
        for text, is_present in zip(texts, present, strict=True):
            if is_present:
                tokens.extend(map(numbers.__getitem__, split(str(text))))
            ends.append(len(tokens))
        vocabulary = sorted(numbers)
        alphabetical = np.argsort([numbers[word] for word in vocabulary]).astype(np.int32)
        columns = alphabetical[np.frombuffer(tokens, np.int32)]
        counts = csr_matrix((np.ones(len(columns)), columns, ends), (len(texts), len(vocabulary)))
        counts.sum_duplicates()
        return cls(counts, tuple(vocabulary), present)

    @classmethod
    def from_matrix(cls, matrix: Any) -> Words:
        from scipy.sparse import csr_matrix

        counts = csr_matrix(matrix, dtype=np.float64)
        if counts.nnz and not 0 <= counts.data.min() <= counts.data.max() < np.inf:
            raise BnlabError(
                "Negative values in data, NaN or infinity: a sparse matrix is read as word counts. "
                "Pass other numbers as an array or a DataFrame."
            )
        return cls(counts, range(counts.shape[1]), np.ones(counts.shape[0], bool))

    @classmethod
    def joined(cls, parts: list[Words]) -> Words:
        """The documents of several parts over one vocabulary."""
        from scipy.sparse import vstack

        counts = vstack([part.counts for part in parts], "csr")
        return cls(counts, parts[0].vocabulary, np.concatenate([part.present for part in parts]))

    def __len__(self) -> int:
        return len(self.present)

    def __getitem__(self, rows: Array | slice) -> Words:
        if isinstance(rows, slice) and rows.indices(len(self)) == (0, len(self), 1):
            return self
        return Words(self.counts[rows], self.vocabulary, self.present[rows])

    def without_unused_words(self) -> Words:
        if isinstance(self.vocabulary, range):
            return self
        used = np.unique(self.counts.indices).tolist()
        return Words(self.counts[:, used], tuple(self.vocabulary[i] for i in used), self.present)

    def occurrences(self) -> Any:
        """The matrix with a one for each word that a document holds."""
        return (self.counts > 0).astype(np.float64)

    def spelled_as(self, variable: TextVariable) -> Words:
        """The counts over a variable's vocabulary. Words that it lacks are dropped."""
        from scipy.sparse import csr_matrix

        if self.vocabulary == variable.vocabulary:
            return self
        places = pd.Index(variable.vocabulary).get_indexer(pd.Index(self.vocabulary))
        known = np.flatnonzero(places >= 0)
        shape = (len(self.vocabulary), len(variable.vocabulary))
        renumber = csr_matrix((np.ones(len(known)), (known, places[known])), shape)
        return Words(self.counts @ renumber, variable.vocabulary, self.present)


def _tokeniser() -> Callable[[str], list[str]]:
    from sklearn.feature_extraction.text import CountVectorizer

    words: Callable[[str], list[str]] = CountVectorizer().build_analyzer()
    characters = CountVectorizer(analyzer="char", ngram_range=(1, 2)).build_analyzer()

    def split(text: str) -> list[str]:
        if text.isascii():
            return words(text)
        grams = [gram for run in _UNSPACED.findall(text) for gram in characters(run)]
        return words(_UNSPACED.sub(" ", text)) + grams

    return split
