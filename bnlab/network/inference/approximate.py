"""The method that chooses: exact if that fits the budget, and otherwise by sampling."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.elimination.engine import Beliefs
from bnlab.elimination.junction import junction_tree
from bnlab.elimination.quickscore import Quickscore
from bnlab.elimination.workspace import TooCostlyError
from bnlab.network.inference.base import Likelihood, Posteriors
from bnlab.network.inference.exact import ExactInference
from bnlab.network.inference.monte_carlo import MonteCarlo
from bnlab.network.inference.reduction import Findings
from bnlab.registry import register
from bnlab.statistics.counts import Axes
from bnlab.types import Array

_CELLS_A_SECOND = 4e7  # of a junction tree
_QUICKSCORE_BYTES_A_SECOND, _SECONDS_A_VARIABLE = 2e8, 2e-4
_MOST_PLANNED = 2000  # tables
_ROUNDING = 1e-12  # The error of an exact answer.


@register("approximate")
class ApproximateInference(MonteCarlo):
    """It never gives loopy propagation's answer, whose error is not known."""

    def exact(self, n_rows: int = 1) -> ExactInference | None:
        """The exact method, if the whole network's junction tree is small enough."""
        # Sampling has to set up for each row, so it cannot beat a small tree at any budget.
        cells = max(self.budget._seconds * _CELLS_A_SECOND / max(n_rows, 1), 1e6)
        return self._exact if self._cells <= cells else None

    def posteriors(
        self, case: Dataset, groups: Sequence[Axes], likelihoods: Sequence[Likelihood] = ()
    ) -> Posteriors | None:
        if self.exact() or self._suits_quickscore(case, groups, likelihoods):
            with suppress(TooCostlyError):
                if (found := self._exact.posteriors(case, groups, likelihoods)) is None:
                    return None
                errors = [np.full(len(values), _ROUNDING) for values in found.values]
                return Posteriors(found.values, errors, "exact")
        return super().posteriors(case, groups, likelihoods)

    def log_joint(
        self,
        rows: Dataset,
        targets: Sequence[str] = (),
        likelihoods: Sequence[Likelihood] = (),
        *,
        proportional: bool = False,
        once: bool = False,
    ) -> Array:
        if exact := self.exact(rows.n_rows):
            with suppress(TooCostlyError):
                return exact.log_joint(rows, targets, likelihoods)
        return super().log_joint(rows, targets, likelihoods)

    def family_beliefs(self, rows: Dataset) -> Beliefs:
        if exact := self.exact(rows.n_rows):
            with suppress(TooCostlyError):
                return exact.family_beliefs(rows)
        return super().family_beliefs(rows)

    def _suits_quickscore(
        self, case: Dataset, groups: Sequence[Axes], likelihoods: Sequence[Likelihood]
    ) -> bool:
        """Whether the causes of a few noisy findings can be summed over in the time."""
        reducer = self.reducer
        if not reducer.noisy or any(len(axes) != 1 for axes in groups):
            return False
        (findings,) = Findings.of_rows(self, case, likelihoods, [node.name for (node,) in groups])
        graph = reducer.graph(findings)
        asked = {*self.scope([node.name for (node,) in groups])} - {*graph.variables, *graph.known}
        passes = 1 + sum(bool(reducer.parents[node]) for node in asked)
        seconds = self.budget._seconds / passes - _SECONDS_A_VARIABLE * len(graph.variables)
        return seconds > 0 and Quickscore(graph).n_bytes <= seconds * _QUICKSCORE_BYTES_A_SECOND

    @property
    def _exact(self) -> ExactInference:
        return self._plain._integrating(self._integration) if self._softmaxes else self._plain

    @cached_property
    def _plain(self) -> ExactInference:
        return ExactInference(self.nodes)

    @cached_property
    def _cells(self) -> float:
        if len(self.tables) <= _MOST_PLANNED:
            with suppress(TooCostlyError):
                scopes = [self.scope(table.family.names) for table in self.tables]
                return junction_tree(self.n_states, scopes).cells
        return math.inf
