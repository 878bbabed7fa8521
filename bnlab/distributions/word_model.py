"""A text node: the words of a document, independent given the parents."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset
from bnlab.data.variables import TextVariable
from bnlab.data.words import Words
from bnlab.distributions.base import Columns, check_table_size, context_index
from bnlab.distributions.density import Density
from bnlab.distributions.fractions import equations, fractions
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
from bnlab.text import format_log
from bnlab.types import Array

TEXT_MODELS = ("multinomial", "bernoulli", "complement")

_NEARLY = 1e-15  # Where a form divides by a probability, it is kept this far from 0 and 1.
_TYPICAL_WORDS = 10
_MOST_WORKED = 4  # Configurations, whose fractions stand side by side.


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
        counts = _cpt_counts(family, statistic)
        if family.form == "bernoulli" and not callable(smoothing):
            cpt_rows = proportions(counts + pseudo_counts_of(smoothing, 2, len(counts)))
        else:
            cpt_rows = smoothed(counts, smoothing, family.node)
        node = cls(family, cpt_rows[..., 0] if family.form == "bernoulli" else cpt_rows, statistic)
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

    def terms_of_words(self, words: Words) -> Array:
        """``[entry, configuration]``: what each stored count adds to its text's log likelihood."""
        times = 1 if self.family.form == "bernoulli" else words.counts.data[:, None]
        return np.asarray(self._terms[0][words.counts.indices] * times)

    def word_terms(self, data: Dataset) -> pd.DataFrame:
        """For the first row: what each of its words adds to each configuration's log likelihood."""
        first = data.words[self.name][:1]
        names = pd.Index([self.vocabulary[word] for word in first.counts.indices], name=self.name)
        return pd.DataFrame(self.terms_of_words(first), names, context_index(self.axes))

    def word_workings(self, case: Dataset) -> pd.DataFrame:
        """A word that comes several times has a power. Bernoulli's absent words share a row."""
        form, document = self.family.form, case.words[self.name].counts[0]
        words = document.indices
        powers = np.ones(len(words)) if form == "bernoulli" else document.data
        powers = -powers if form == "complement" else powers
        names = [str(self.vocabulary[word]) for word in words]
        logs = self._terms[0][words] * np.abs(powers)[:, None]
        if form == "bernoulli":
            present = safe_log(self.probabilities[:, words].T)
            odds = np.subtract(logs, present, np.zeros_like(logs), where=present > -np.inf)
            logs = np.vstack([present, self._terms[1] + odds.sum(axis=0)])
            names.append(f"({len(self.vocabulary) - len(words):,} absent words)")
        columns = []
        for context, own in enumerate(logs.T):
            worked = zip(self._fractions(context, words), powers, strict=True)
            raised = [f"({w})^{power:g}" if w and power != 1 else w for w, power in worked]
            raised += [""] * (len(own) - len(raised))
            columns.append(equations(raised, map(format_log, own)))
        index = pd.Index(names, name=self.name)
        return pd.DataFrame(columns, context_index(self.axes), index).T

    def to_frame(self) -> pd.DataFrame:
        words = pd.Index(self.vocabulary, name=self.name)
        return pd.DataFrame(self.probabilities, context_index(self.axes), words, copy=True)

    def summary(self) -> pd.DataFrame:
        """For each configuration, the words that do most to set it apart from the average."""
        words = [
            ", ".join(str(self.vocabulary[word]) for word in own) for own in self._typical_words()
        ]
        title = f"most typical of {len(self.vocabulary):,} words"
        return pd.DataFrame({title: words}, context_index(self.axes))

    def worked_summary(self) -> pd.DataFrame | None:
        """Every word of a small vocabulary, as in a textbook, or else the most typical."""
        if self.statistic is None or len(self.axes) != 1 or self.n_contexts > _MOST_WORKED:
            return None
        words, title = np.arange(len(self.vocabulary)), "word"
        if len(words) > _TYPICAL_WORDS * self.n_contexts:
            words = np.array(list(dict.fromkeys(chain(*self._typical_words()))), int)
            title = f"most typical of {len(self.vocabulary):,} words"
        given = "P | not" if self.family.form == "complement" else "P |"
        columns = {
            f"{given} {state}": equations(
                self._fractions(at, words), map("{:.4g}".format, row[words])
            )
            for at, (state, row) in enumerate(
                zip(self.axes[0].states, self.probabilities, strict=True)
            )
        }
        return pd.DataFrame(
            columns, pd.Index([self.vocabulary[word] for word in words], name=title)
        )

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

    def _typical_words(self) -> list[Array]:
        own, usual = self.probabilities, self.probabilities.mean(axis=0)
        if self.family.form == "complement":
            own, usual = np.broadcast_to(usual, own.shape), own
        surprise = own * (np.log(np.maximum(own, 1e-300)) - np.log(np.maximum(usual, 1e-300)))
        is_typical = surprise >= 0
        if self.statistic is not None:
            # In a small class, smoothing alone can raise a word's probability.
            is_typical &= self.statistic.counts[observed_slots(self.axes)] > 0
        ranked = np.argsort(np.where(is_typical, -surprise, np.inf), axis=1, kind="stable")
        first = zip(ranked[:, :_TYPICAL_WORDS], is_typical, strict=True)
        return [best[typical[best]] for best, typical in first]

    def _fractions(self, context: int, words: Array) -> list[str]:
        if self.statistic is None:
            return [""] * len(words)
        counts, own = _cpt_counts(self.family, self.statistic)[context], self.probabilities[context]
        if self.family.form != "bernoulli":
            return fractions(counts, own, self.pseudo_total, words)
        both = np.column_stack([own, 1 - own])
        return [fractions(counts[word], both[word], self.pseudo_total, [0])[0] for word in words]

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


def _cpt_counts(family: Family, statistic: WordCounts) -> Array:
    """``[configuration, word]``. Bernoulli's has a last axis for texts with and without it."""
    seen = observed_slots(statistic.axes)
    counts = statistic.counts[seen]
    if family.form == "bernoulli":
        return np.stack([counts, np.maximum(statistic.documents[seen, None] - counts, 0)], axis=-1)
    return np.maximum(counts.sum(axis=0) - counts, 0) if family.form == "complement" else counts
