"""What the approximate methods share: a budget, and one case's estimates as the source of all."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import NamedTuple

import numpy as np

from bnlab.checks import as_number, check_whole
from bnlab.data.dataset import Dataset
from bnlab.distributions.base import Distribution
from bnlab.distributions.tilted import Integration
from bnlab.docstrings import documented
from bnlab.elimination.engine import Beliefs
from bnlab.elimination.factors import Scope
from bnlab.elimination.normalising import safe_log
from bnlab.errors import BnlabError, listing
from bnlab.network.inference.base import Inference, Likelihood, Posteriors, find_method
from bnlab.network.inference.reduction import Findings, Reducer, Whole
from bnlab.progress import reporter
from bnlab.statistics.counts import Axes
from bnlab.types import Array

MAX_SECONDS = 86_400
MAX_ANSWER_CELLS = 1_000_000

_SECONDS_FOR_AN_ERROR = 600
_SCORES_A_ROW = 1e6


@documented
@dataclass(frozen=True)
class Approximate:
    """An approximate method of inference with a budget, to be passed as ``method=``.

    Parameters
    ----------
    method : str
        "approximate", which chooses; or "importance", "gibbs" or "loopy".
    seconds : float
        About how long to work: 1 by default, or at most 600 if ``error`` is given. It is counted in
        steps and not by the clock, so that every machine gives the same answer.
    error : float
        Stop once no standard error is above this.
    random_state : int
        The seed.

    Examples
    --------
    >>> import bnlab
    >>> net = bnlab.Network.fit({"windy": ["play"]}, bnlab.load_dataset("weather"))
    >>> method = bnlab.Approximate("gibbs", error=0.002)
    >>> answer = net.query("play", {"windy": "true"}, method=method)
    >>> bool(answer.attrs["standard_error"].max() <= 0.002)
    True
    """

    method: str = "approximate"
    _: KW_ONLY
    seconds: float | None = None
    error: float | None = None
    random_state: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.method, str):
            raise BnlabError('Call Approximate with a name, as in method=Approximate("gibbs").')
        for name, most in (("seconds", MAX_SECONDS), ("error", 1)):
            if (given := getattr(self, name)) is not None:
                if (number := as_number(given)) is None or not 0 < number <= most:
                    raise BnlabError(f"{name} must be above 0 and at most {most:,}; got {given!r}.")
                object.__setattr__(self, name, number)
        check_whole("The seed (random_state)", self.random_state, 0)

    def __call__(self, nodes: Sequence[Distribution]) -> Inference:
        make = find_method(self.method)
        if not (isinstance(make, type) and issubclass(make, Estimator)):
            raise BnlabError(
                f"The method {self.method!r} takes no budget. Those that do are 'approximate', "
                "'importance', 'gibbs' and 'loopy'."
            )
        return make(nodes, self)

    @property
    def _seconds(self) -> float:
        return self.seconds or (_SECONDS_FOR_AN_ERROR if self.error else 1)


class Estimates(NamedTuple):
    """Of one case. If it is impossible, ``log_evidence`` is minus infinity."""

    log_evidence: float
    posteriors: Posteriors


IMPOSSIBLE = Estimates(-math.inf, Posteriors([]))


class Estimator(Inference):
    """A method that answers one case at a time. The rows of a table share the budget."""

    def __init__(self, nodes: Sequence[Distribution], budget: Approximate | None = None) -> None:
        super().__init__(nodes)
        self.budget, self.reducer = budget or Approximate(), Reducer(self)
        self._integration = Integration(_SCORES_A_ROW, self.budget.random_state)

    @abstractmethod
    def estimate(
        self, findings: Findings, scopes: Sequence[Scope], budget: Approximate, whole: Whole
    ) -> Estimates:
        """The flat joint posterior of each scope."""

    def posteriors(
        self, case: Dataset, groups: Sequence[Axes], likelihoods: Sequence[Likelihood] = ()
    ) -> Posteriors | None:
        scopes = [self._checked_scope([axis.name for axis in axes]) for axes in groups]
        (findings,) = Findings.of_rows(self, case, likelihoods, self._names(scopes))
        found = self.estimate(findings, scopes, self.budget, "observed")
        return found.posteriors if found.log_evidence > -math.inf else None

    def log_joint(
        self,
        rows: Dataset,
        targets: Sequence[str] = (),
        likelihoods: Sequence[Likelihood] = (),
        *,
        proportional: bool = False,
        once: bool = False,
    ) -> Array:
        scope = self._checked_scope(targets)
        logs = np.full((rows.n_rows, math.prod(self.n_states[v] for v in scope)), -math.inf)
        for row, found in self._by_row(rows.without(targets), likelihoods, [scope], "observed"):
            logs[row] = found.log_evidence + safe_log(found.posteriors.values[0])
        return logs

    def family_beliefs(self, rows: Dataset) -> Beliefs:
        scopes = [self._checked_scope(table.family.names) for table in self.tables]
        families = [np.zeros([self.n_states[variable] for variable in scope]) for scope in scopes]
        log_evidence = np.full(rows.n_rows, -math.inf)
        for row, found in self._by_row(rows, (), scopes, "none"):
            log_evidence[row] = found.log_evidence
            for counts, values in zip(families, found.posteriors.values, strict=True):
                counts += rows.row_weights[row] * values.reshape(counts.shape)
        return Beliefs(log_evidence, families)

    def _by_row(
        self, rows: Dataset, likelihoods: Sequence[Likelihood], scopes: list[Scope], whole: Whole
    ) -> Iterator[tuple[int, Estimates]]:
        """The rows that are possible. Each has a seed of its own, so that their errors cancel."""
        report, seconds = reporter(), self.budget._seconds / max(rows.n_rows, 1)
        for row, findings in enumerate(
            Findings.of_rows(self, rows, likelihoods, self._names(scopes))
        ):
            seed = self.budget.random_state * rows.n_rows + row
            budget = replace(self.budget, seconds=seconds, random_state=seed)
            if (found := self.estimate(findings, scopes, budget, whole)).log_evidence > -math.inf:
                yield row, found
            report(f"Estimated {row + 1:,} of {rows.n_rows:,} rows.")

    def _names(self, scopes: Sequence[Scope]) -> list[str]:
        return [self.tables[variable].name for scope in scopes for variable in scope]

    def _checked_scope(self, names: Sequence[str]) -> Scope:
        scope = self.scope(names)
        if (cells := math.prod(self.n_states[v] for v in scope)) > MAX_ANSWER_CELLS:
            raise BnlabError(
                f"An estimate of {listing(names)} together would have {cells:,} cells; the limit "
                f"is {MAX_ANSWER_CELLS:,}. Ask about fewer nodes at once."
            )
        return scope
