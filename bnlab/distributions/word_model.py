"""A text node: the words of a document, independent given the parents."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset
from bnlab.data.variables import TextVariable
from bnlab.distributions.base import Columns, check_table_size, context_index
from bnlab.distributions.density import Density
from bnlab.distributions.smoothing import (
    Backoff,
    Smoothing,
    log_dirichlet_prior,
    proportions,
    pseudo_counts_of,
    smoothed,
    tilted,
)
from bnlab.distributions.stored import Stored
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import read_only
from bnlab.kernels.words import add_word_terms
from bnlab.registry import register
from bnlab.statistics.counts import WordCounts, slot_shape, take_word_counts
from bnlab.statistics.families import Family, spread_slots
from bnlab.statistics.moments import observed_slots
from bnlab.types import Array

TEXT_MODELS = ("multinomial", "bernoulli", "complement")

_NEARLY = 1e-15  # Where a form divides by a probability, it is kept this far from 0 and 1.
_TYPICAL_WORDS = 10


@register("multinomial")
@register("bernoulli")
@register("complement")
class WordModel(Density):
    """``probabilities[configuration, word]``, read according to the family's form.

    multinomial: each token is a draw from the vocabulary (McCallum and Nigam 1998).
    bernoulli: each word of the vocabulary is there or not, and its absence is evidence too.
    complement: tokens count against a class as they are likely in the others (Rennie et al. 2003).
    """

    variable_type = TextVariable
    saved_arrays = ("probabilities",)

    def __init__(
        self, family: Family, probabilities: Array, counts: WordCounts | None = None
    ) -> None:
        super().__init__(family, counts)
        self.vocabulary = _text(family).vocabulary
        self.probabilities = read_only(probabilities)

    @classmethod
    def check(cls, family: Family, smoothing: Smoothing) -> None:
        check_table_size(family, len(_text(family).vocabulary))

    @classmethod
    def check_em(cls, family: Family) -> None:
        if family.form == "complement":
            raise BnlabError(
                f"EM cannot fit {family.node.name!r}: the form 'complement' maximises no "
                "likelihood. Use multinomial or Bernoulli text."
            )

    @classmethod
    def take_statistic(cls, data: Dataset, family: Family) -> WordCounts:
        once = family.form == "bernoulli"
        return take_word_counts(data, family.discrete_parents, _text(family), once)

    @classmethod
    def widened(cls, statistic: WordCounts, family: Family) -> WordCounts:
        old, axes, node = statistic, family.discrete_parents, _text(family)
        counts = np.zeros((math.prod(slot_shape(axes)), len(node.vocabulary)))
        words = pd.Index(node.vocabulary).get_indexer(pd.Index(old.variable.vocabulary))
        counts[:, words] = spread_slots(old.axes, axes, old.counts)
        return WordCounts(axes, node, counts, spread_slots(old.axes, axes, old.documents))

    @classmethod
    def estimate(cls, family: Family, statistic: WordCounts, smoothing: Smoothing) -> WordModel:
        seen = observed_slots(statistic.axes)
        counts = statistic.counts[seen]
        if family.form == "bernoulli":
            absent = np.maximum(statistic.documents[seen, None] - counts, 0)
            both = np.stack([counts, absent], axis=-1)
            if callable(smoothing):
                cpt_rows = smoothed(both, smoothing, family.node)
            else:
                cpt_rows = proportions(both + pseudo_counts_of(smoothing, 2, len(seen)))
            node = cls(family, cpt_rows[..., 0], statistic)
        else:
            if family.form == "complement":
                counts = np.maximum(counts.sum(axis=0) - counts, 0)
            cpt_rows = smoothed(counts, smoothing, family.node)
            node = cls(family, cpt_rows, statistic)
        # Words have no parents to back off from, so back-off adds one to each count.
        return node.smoothed_by(
            1.0 if isinstance(smoothing, Backoff) else smoothing, cpt_rows.shape[-1]
        )

    def log_prior(self, smoothing: Smoothing) -> float:
        cpt_rows = self.probabilities
        if self.family.form == "bernoulli":
            cpt_rows = np.stack([cpt_rows, 1 - cpt_rows], axis=-1)
        return log_dirichlet_prior(cpt_rows, smoothing, self.n_contexts, self.family.node)

    @property
    def support(self) -> Array:
        fixed = self.statistic is None or self.family.form == "complement"
        return np.zeros(0) if fixed else self.statistic.counts[observed_slots(self.axes)].ravel()

    def shifted(self, step: Array) -> tuple[WordModel, Callable[[WordCounts], Array]]:
        seen = observed_slots(self.axes)
        if self.family.form == "multinomial":
            cpt_rows, gradient = tilted(self.probabilities, step)
            return WordModel(self.family, cpt_rows), lambda words: gradient(words.counts[seen])
        odds = self.probabilities * np.exp(step.reshape(self.probabilities.shape))
        cpt_rows = odds / (odds + 1 - self.probabilities)
        return WordModel(self.family, cpt_rows), lambda words: (
            words.counts[seen] - words.documents[seen, None] * cpt_rows
        ).ravel()

    @property
    def can_be_sampled(self) -> bool:
        """The other forms do not model a text's length, and a matrix's words have no spelling."""
        return self.family.form == "bernoulli" and not isinstance(self.vocabulary, range)

    def sample(self, columns: Columns, size: int, rng: np.random.Generator) -> Array:
        words = np.array(self.vocabulary, object)
        configurations = self.configurations(columns, size)
        texts = [
            " ".join(words[rng.random(len(words)) < self.probabilities[k]]) for k in configurations
        ]
        return np.array(texts, object)

    @property
    def n_parameters(self) -> int:
        return self.probabilities.size - (self.family.form != "bernoulli") * self.n_contexts

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None:
        words, (by_word, for_no_words) = data.words[self.name], self._terms
        total += for_no_words[:, None] * words.present[rows]
        counts = words.counts
        if self.family.form == "bernoulli":
            counts, rows = words[rows].occurrences(), slice(None)
        first, end = counts.indptr[:-1][rows], counts.indptr[1:][rows]
        add_word_terms(first, end, counts.indices, counts.data, by_word, total)

    def word_terms(self, data: Dataset) -> pd.DataFrame:
        """For the first row: what each of its words adds to each configuration's log likelihood."""
        words = data.words[self.name]
        document = (words.occurrences() if self.family.form == "bernoulli" else words.counts)[0]
        terms = self._terms[0][document.indices] * document.data[:, None]
        names = [self.vocabulary[word] for word in document.indices]
        return pd.DataFrame(terms, pd.Index(names, name=self.name), context_index(self.axes))

    def to_frame(self) -> pd.DataFrame:
        words = pd.Index(self.vocabulary, name=self.name)
        return pd.DataFrame(self.probabilities, context_index(self.axes), words, copy=True)

    def summary(self) -> pd.DataFrame:
        """For each configuration, the words that do most to set it apart from the average."""
        own, usual = self.probabilities, self.probabilities.mean(axis=0)
        if self.family.form == "complement":
            own, usual = np.broadcast_to(usual, own.shape), own
        surprise = own * (np.log(np.maximum(own, 1e-300)) - np.log(np.maximum(usual, 1e-300)))
        is_typical = surprise >= 0
        if self.statistic is not None:
            # In a small class, smoothing alone can raise a word's probability.
            is_typical &= self.statistic.counts[observed_slots(self.axes)] > 0
        ranked = np.argsort(np.where(is_typical, -surprise, np.inf), axis=1, kind="stable")
        words = [
            ", ".join(str(self.vocabulary[word]) for word in best if typical[word])
            for best, typical in zip(ranked[:, :_TYPICAL_WORDS], is_typical, strict=True)
        ]
        title = f"most typical of {len(self.vocabulary):,} words"
        return pd.DataFrame({title: words}, context_index(self.axes))

    @classmethod
    def read(cls, family: Family, stored: Stored) -> WordModel:
        axes, node, counted = family.discrete_parents, _text(family), stored.part("statistic")
        n_contexts, n_slots = math.prod(a.n_states for a in axes), math.prod(slot_shape(axes))
        n_words = len(node.vocabulary)
        counts = counted and WordCounts(
            axes,
            node,
            counted.array("counts", n_slots, n_words),
            counted.array("documents", n_slots),
        )
        return cls(
            family, stored.array("probabilities", n_contexts, n_words, least=0, most=1), counts
        )

    @cached_property
    def _terms(self) -> tuple[Array, Array]:
        """``[word, configuration]`` for each occurrence, and an empty text's log likelihood."""
        by_word, for_no_words = safe_log(self.probabilities), np.zeros(self.n_contexts)
        if self.family.form == "complement":
            by_word = -np.log(np.maximum(self.probabilities, _NEARLY))
        elif self.family.form == "bernoulli":
            absent = np.log(np.maximum(1 - self.probabilities, _NEARLY))
            by_word, for_no_words = by_word - absent, absent.sum(axis=1)
        # A word that no configuration allows is as good as unknown.
        by_word[:, ~self.probabilities.any(axis=0)] = 0
        return np.ascontiguousarray(by_word.T), for_no_words


def _text(family: Family) -> TextVariable:
    assert isinstance(family.node, TextVariable)
    return family.node
