"""The networks that are tried: families, and a few settings of each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from bnlab.classifiers.auto.fold import TEMPERATURES, Fitted, FittedNetwork, Fold
from bnlab.classifiers.auto.log_linear import Design, LogLinear
from bnlab.classifiers.auto.mixtures import MOST_COLUMNS, ROWS_A_SUBCLASS, Mixture, Numbers
from bnlab.classifiers.auto.terms import TERMS_BY_FORM
from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.models.naive_bayes import NaiveBayes
from bnlab.classifiers.models.tan import TAN
from bnlab.classifiers.training import arc_strengths
from bnlab.distributions.base import Distribution
from bnlab.elimination.normalising import normalise
from bnlab.network.network import Network
from bnlab.types import Arc, Array

# Without a hidden node, then with one.
_RIDGES, _RIDGES_ON_NUMBERS = ((10, 1, 0.03), (1, 0.1)), ((3, 0.05), (0.2,))
_SHRINKAGES, _MIXTURE_SIZES, _SPARSE_PARENTS = (2, 0.25), (4, 16), (0, 1, 2, 4)
_FEW_CLASSES, _ROWS_TO_SPLIT, _ROWS_FOR_DETAIL = 8, 20, 1000
# Past these a family would take too long, or make a network too large to hand on.
_MOST_LINKED_STATES, _TYPICAL_CUTS = 1000, 5
_MOST_SCORES, _MOST_SCORES_WITH_SUBCLASSES, _MOST_COVARIANCE_CELLS = 2**22, 2**17, 2**21


class Candidate(ABC):
    """One way to fit a network."""

    @property
    @abstractmethod
    def family(self) -> str:
        """Its name in plain words, which it shares with those that differ only in a penalty."""

    @property
    @abstractmethod
    def complexity(self) -> tuple[int, ...]:
        """Lower is simpler. It starts with an attribute's most parents besides the class."""

    @property
    def is_teacher(self) -> bool:
        """Whether it gives only scores, which a network has then to be taught."""
        return False

    @abstractmethod
    def fit(self, fold: Fold) -> Fitted: ...

    def variations(self, fold: Fold) -> list[Candidate]:
        """The same with other arcs or states, which are worth trying only if this one wins."""
        return []


@dataclass(frozen=True)
class Counted(Candidate):
    """One of the ordinary classifiers."""

    title: str
    make: Callable[[], GraphClassifier]
    most_parents: int

    @property
    def family(self) -> str:
        return self.title

    @property
    def complexity(self) -> tuple[int, ...]:
        return self.most_parents, 0

    def fit(self, fold: Fold) -> FittedNetwork:
        training = fold.coarse.training
        return _CountedFit(fold.coarse, *training.networks(self.make().graphs(training)))


@dataclass(frozen=True, eq=False)
class _CountedFit:
    fold: Fold
    network: Network

    def held_posteriors(self, temperatures: Sequence[float] = TEMPERATURES) -> Array:
        target = [self.fold.classes.name]
        posterior = self.network.inference.log_joint(self.fold.held, target, proportional=True)
        posterior[normalise(posterior)] = self.fold.class_shares
        return np.asarray(posterior[None])

    def nodes(self, temperature: float) -> list[Distribution]:
        return list(self.network.distributions.values())

    def arc_strengths(self) -> dict[Arc, float]:
        return arc_strengths(self.fold.training, [self.network.dag])


@dataclass(frozen=True)
class Regression(Candidate):
    """Logistic regression, or a mixture of them, with numbers as they are or in intervals."""

    gaussian: bool
    n_subclasses: int
    ridge: float

    @property
    def family(self) -> str:
        kind = "a Gaussian network" if self.gaussian else "a network"
        if self.n_subclasses == 1:
            return f"{kind} taught by logistic regression"
        return f"{kind} taught by a mixture of {self.n_subclasses} logistic regressions"

    @property
    def complexity(self) -> tuple[int, ...]:
        return self.n_subclasses > 1, self.n_subclasses, 2 - self.gaussian

    @property
    def is_teacher(self) -> bool:
        return True

    def fit(self, fold: Fold) -> Fitted:
        view = fold.uncut if self.gaussian else fold.fine
        if not any(map(view.attributes, TERMS_BY_FORM)):
            return NAIVE.fit(fold)
        return LogLinear.fit(view.shared(Design), self.n_subclasses, self.ridge)

    def variations(self, fold: Fold) -> list[Candidate]:
        counts = [3] if self.n_subclasses > 4 else []
        # A light ridge wins where there is little noise, and so more detail to be found.
        if self.n_subclasses > 1 and self.ridge < 1 and fold.rows.n_rows >= _ROWS_FOR_DETAIL:
            counts.append(2 * self.n_subclasses)
        return [replace(self, n_subclasses=count) for count in counts]


@dataclass(frozen=True)
class Gaussians(Candidate):
    """A Gaussian network over the numbers, beside naive Bayes over the other columns.

    ``shrinkage`` and ``most_parents`` are as `Mixture.fit` takes them.
    """

    n_subclasses: int
    shrinkage: float | None
    n_columns: int
    most_parents: int

    @property
    def family(self) -> str:
        spread = "variances" if self.most_parents == 0 else "correlations"
        spread = f" with shared {spread}" if self.shrinkage is None else f" with {spread} by class"
        kind = _with_subclasses(self.n_subclasses) or spread
        if self.most_parents == 0:
            return f"Gaussian naive Bayes{kind}"
        if self.most_parents == self.n_columns - 1:
            return f"a full Gaussian network{kind}"
        if self.most_parents == 1:
            return f"a Gaussian tree{kind}"
        return f"a sparse Gaussian network ({self.most_parents} numeric parents each){kind}"

    @property
    def complexity(self) -> tuple[int, ...]:
        hidden = self.n_subclasses > 1
        return self.most_parents + hidden, self.n_subclasses, 0, self.shrinkage is not None

    def fit(self, fold: Fold) -> Fitted:
        if not fold.uncut.units:
            return NAIVE.fit(fold)
        numbers = fold.uncut.shared(Numbers)
        return Mixture.fit(numbers, self.n_subclasses, self.shrinkage, self.most_parents)

    def variations(self, fold: Fold) -> list[Candidate]:
        return [replace(self, most_parents=n) for n in _SPARSE_PARENTS if n < self.most_parents]


@dataclass(frozen=True)
class Marking(Candidate):
    """Another, which takes a missing value as a state if it ``marks``, and else sums it out."""

    inner: Candidate
    marks: bool

    @property
    def family(self) -> str:
        return self.inner.family + ", with missing values as states" * self.marks

    @property
    def complexity(self) -> tuple[int, ...]:
        return self.marks, *self.inner.complexity

    @property
    def is_teacher(self) -> bool:
        return self.inner.is_teacher

    def fit(self, fold: Fold) -> Fitted:
        return self.inner.fit(fold if self.marks else fold.unmarked)

    def variations(self, fold: Fold) -> list[Candidate]:
        return [replace(self, inner=other) for other in self.inner.variations(fold)]


NAIVE = Counted("naive Bayes", NaiveBayes, 0)


def candidates(fold: Fold) -> Iterator[Candidate]:
    """Those that suit the table's kinds of column and its size, the plainest first."""
    yield NAIVE
    n_states = fold.rows.slots.sum() + _TYPICAL_CUTS * len(fold.rows.numbers)
    if len(fold.training.linkable) > 1 and n_states <= _MOST_LINKED_STATES:
        yield Counted("tree-augmented naive Bayes", TAN, 1)
    if any(map(fold.attributes, TERMS_BY_FORM)):
        yield from _regressions(fold)
    yield from _gaussian(fold)


def _regressions(fold: Fold) -> Iterator[Candidate]:
    rows, n_classes = fold.rows, fold.classes.n_states
    n_words = sum(len(words.vocabulary) for words in rows.words.values())
    n_scores = n_classes * (rows.slots.sum() + n_words + fold.bins * len(rows.numbers))
    n_subclasses = 8 if n_classes <= _FEW_CLASSES else 4
    can_be_split = fold.class_weights.max() >= _ROWS_TO_SPLIT
    for gaussian in (False, True) if fold.uncut.units.keys() & fold.cuttable else (False,):
        plain, with_subclasses = _RIDGES_ON_NUMBERS if gaussian else _RIDGES
        if n_scores <= _MOST_SCORES:
            yield from (Regression(gaussian, 1, ridge) for ridge in plain)
        if can_be_split and n_scores * n_subclasses <= _MOST_SCORES_WITH_SUBCLASSES:
            yield from (Regression(gaussian, n_subclasses, ridge) for ridge in with_subclasses)


def _gaussian(fold: Fold) -> Iterator[Candidate]:
    width, n_classes = min(len(fold.uncut.units), MOST_COLUMNS), fold.classes.n_states
    room = int(np.bincount(fold.truth).max()) // ROWS_A_SUBCLASS
    if width and n_classes * width**2 <= _MOST_SCORES:
        yield Gaussians(1, _SHRINKAGES[-1], width, 0)
        yield Gaussians(1, None, width, width - 1)
        counts = [1, *(min(count, room) for count in _MIXTURE_SIZES if count <= 2 * room)]
        for count, shrinkage in product(counts, _SHRINKAGES):
            if n_classes * count * width**2 <= _MOST_COVARIANCE_CELLS:
                yield Gaussians(count, shrinkage, width, width - 1)


def _with_subclasses(count: int) -> str:
    return f" with {count} hidden subclasses" if count > 1 else ""
