"""The estimator: it runs the race, fits the winner on all the rows, and says what happened."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bnlab.classifiers.auto.candidates import Candidate, Marking, candidates
from bnlab.classifiers.auto.fold import FittedNetwork, Fold, marks, unmarked
from bnlab.classifiers.auto.race import COLUMNS, Race, standings
from bnlab.classifiers.auto.teaching import taught
from bnlab.classifiers.base import BayesClassifier
from bnlab.classifiers.explaining.overview import overview
from bnlab.classifiers.explaining.summary import Summary
from bnlab.classifiers.options import Options
from bnlab.classifiers.training import Training, given_prior
from bnlab.data.columns import chosen_columns
from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.tables import DenseTable
from bnlab.kernels.threads import one_blas_thread
from bnlab.network.network import Network
from bnlab.registry import register
from bnlab.statistics.held_out import merge_equal_rows
from bnlab.types import Array

_BINS_BY_CUBE_ROOT, _FEWEST_AND_MOST_BINS = 1.6, (10, 32)
_TEACHERS = 4
_SIGNIFICANCE, _PERMUTATIONS = 0.05, 1999
_MOST_CASES = 1e8  # The limit of numpy's hypergeometric sampler.


@register("auto")
class AutoNetwork(BayesClassifier):
    """One ordinary network, of the family that best predicts held-out training rows.

    It tries naive Bayes, TAN, Gaussian networks, and logistic regression alone and in mixtures.
    Between families that are level, it takes the simpler. A regression has no tables, so it teaches
    a network with a hidden node, whose tables are also held to the frequencies in the rows.

    Parameters
    ----------
    numeric : str, callable, list or mapping
        "auto" lets each family cut numbers or keep them. Any other choice of `BayesClassifier`
        holds for all families.
    bins : int or "auto"
        How many quantiles a regression cuts a number at, besides MDL's cuts. "auto" is 10 to 32, by
        the number of rows. Neighbouring intervals that say the same are then merged.
    missing : {"auto", "skip", "category"}
        "auto" sums missing values out, unless the chosen family predicts better with them as a
        state in those columns where they tell of the class.
    text_model : {"bernoulli", "multinomial", "complement"}
        Words enter a regression only as "bernoulli", and are otherwise counted.

    Attributes
    ----------
    choice_ : str
        The chosen family, in words.
    brier_score_ : float
        Its Brier score on held-out training rows. For a taught network, it is the teacher's.
    tried_ : DataFrame
        A row for each family: by how much its Brier score lost, that gap's standard error, how many
        rows it was judged on, and the outcome.

    Notes
    -----
    The families race over five folds, by Brier score.

    - After each fold, whatever is 0.75 standard errors behind the leader drops out, and at most 8,
      4, 3 and then 2 go on, with the simplest that is level. ``tried_`` gives each gap on the rows
      that both met.
    - A family is level within 0.375 standard errors of the leader, 1% of its score, or half of one
      wrong row. Of those, the one with the fewest parents for an attribute wins, and then the one
      with the fewest hidden states.
    - The winner's variations then race too: sparser Gaussian graphs, and fewer or more subclasses.
    - The folds end once 1,500 rows have been judged. A long table races on a sample of 4,000 to
      20,000 rows, fewer with more classes, and the winner is fitted on all of them.

    A gap's standard error is twice that of the paired rows, since fits also vary with their
    training rows and the winner is partly lucky.

    Examples
    --------
    >>> import bnlab
    >>> model = bnlab.AutoNetwork().fit(bnlab.load_dataset("iris"), "species")
    >>> model.tried_.loc[model.choice_, "outcome"]
    'chosen'
    """

    numeric = "auto"
    bins = "auto"  # type: ignore[assignment]
    missing = "auto"
    text_model = "bernoulli"

    def _checked_options(self) -> Options:
        """With "auto", numbers and missing values stay as they are until `learn` decides."""
        self.check_options()
        open_ended = {"numeric": {}, "bins": 10, "missing": "category"}
        return Options.of(self, **{n: way for n, way in open_ended.items() if self._chooses(n)})

    def learn(self, training: Training) -> None:
        """Choose a family, and fit it on all the rows."""
        rows, case_weights = merge_equal_rows(training.encoded)
        assert rows.weights is not None
        # The penalties are in rows, so one case must weigh about one whatever the weights' scale.
        unit = rows.total_weight / (rows.weights / case_weights).sum()
        rows = rows.weighted(rows.weights / unit)
        if self._chooses("missing"):
            rows = with_informative_missing_only(rows, training.target, case_weights / unit)
        suitable = np.clip(_BINS_BY_CUBE_ROOT * rows.n_rows ** (1 / 3), *_FEWEST_AND_MOST_BINS)
        bins = int(suitable if self._chooses("bins") else self.bins)
        whole = Fold(training, rows, rows.take(slice(0)), self._cuttable(training), bins)
        with one_blas_thread():
            race, whole = Race(whole, case_weights / unit), whole.screened()
            (winner, temperature), *others = self._choose(whole, race)
            if not winner.is_teacher and isinstance(fitted := winner.fit(whole), FittedNetwork):
                found, self.arc_strengths_ = fitted.nodes(temperature), fitted.arc_strengths()
            else:
                found = taught(whole, [(winner, temperature), *others])
        nodes = {node.name: node for node in found}
        if training.class_prior is not None:
            prior = given_prior(training.class_variable, training.class_prior)
            nodes[training.target] = DenseTable(nodes[training.target].family, prior)
        above = [name for name in nodes if name not in training.attributes]
        order = above + [name for name in training.attributes if name in nodes]
        self.networks_ = (Network(nodes[name] for name in order),)

    def notes(self) -> list[str]:
        """What was chosen, and which node is hidden."""
        hidden = set(self.network_.nodes) - {self.target_, *self.variables_}
        return [f"Chosen: {self.choice_}."] + [
            f"The hidden node {name!r} splits each class into kinds of case." for name in hidden
        ]

    def holds_rows(self) -> bool:
        """Tell whether its network does. All that it stores besides is the record of its choice."""
        return self.network_.holds_rows() if hasattr(self, "classes_") else super().holds_rows()

    def summary(self) -> Summary:
        """Show what matters most and what each hidden state stands for, and then the tables."""
        summary = super().summary()
        return replace(summary, tables=overview(self) | summary.tables)

    def _chooses(self, option: str) -> bool:
        return isinstance(way := getattr(self, option), str) and way == "auto"

    def _cuttable(self, training: Training) -> set[str]:
        """The columns that ``numeric`` says nothing about."""
        names = training._survey.variables
        if isinstance(self.numeric, Mapping | pd.Series):
            return names.keys() - chosen_columns(list(self.numeric.keys()), names)
        return set(names) if self._chooses("numeric") else set()

    def _choose(self, whole: Fold, race: Race) -> list[tuple[Candidate, float]]:
        """The winner and its nearest rivals, each with its temperature."""
        entrants = list(candidates(whole))
        if not race.n_folds:
            self.choice_, self.brier_score_ = entrants[0].family, None
            self.tried_ = pd.DataFrame(columns=COLUMNS)
            return [(entrants[0], 1.0)]
        if self._chooses("missing") and marks(whole.rows):
            entrants = [Marking(entrant, False) for entrant in candidates(whole.unmarked)]
        race.run(entrants)
        race.run(race.winner(race.n_folds).variations(whole))
        if isinstance(winner := race.winner(race.n_folds), Marking):
            race.run([replace(winner, marks=True)])
        winner = race.winner(race.n_folds)
        self.choice_, self.brier_score_ = winner.family, race.score(winner, race.n_folds)
        self.tried_ = standings(race, winner)
        return [(finalist, race.temperature(finalist)) for finalist in race.finalists()[:_TEACHERS]]


def with_informative_missing_only(rows: Dataset, target: str, case_weights: Array) -> Dataset:
    """Drop each state or flag for "missing" that tells nothing of the class."""
    idle = [
        variable for variable in marks(rows) if not _tells(rows, variable, target, case_weights)
    ]
    return unmarked(rows, idle)


def _tells(rows: Dataset, variable: DiscreteVariable, target: str, case_weights: Array) -> bool:
    """Whether being in the last state depends on the class, by a permutation test of G².

    Missing values are often few, and the χ² distribution then rejects too often.
    """
    from scipy.special import xlogy

    assert rows.weights is not None
    classes = np.unique(rows.states(target), return_inverse=True)[1]
    is_missing = rows.states(variable.name) == variable.n_states - 1
    total, missing, squares = (
        np.bincount(classes, rows.weights * by) for by in (1, is_missing, case_weights)
    )
    # Kish's effective size, since cases of uneven weight tell less than so many even ones.
    scale = total / squares * min(1, _MOST_CASES / (total**2 / squares).sum())
    counts = np.rint([total * scale, missing * scale]).astype(np.int64)
    sizes, seen = counts[:, np.lexsort(counts)]  # So that the classes' names do not matter.
    dealt = np.random.default_rng(0).multivariate_hypergeometric(sizes, seen.sum(), _PERMUTATIONS)
    tables = np.vstack([seen, dealt])
    fits = (xlogy(tables, tables) + xlogy(sizes - tables, sizes - tables)).sum(axis=1)
    return bool(np.mean(fits >= fits[0] * (1 - 1e-12)) <= _SIGNIFICANCE)
