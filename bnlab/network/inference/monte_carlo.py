"""Importance sampling and Gibbs sampling as methods of inference, and the choice between them.

Each makes several independent runs, whose spread gives the standard errors. Only the ancestors of
the evidence are sampled so. The other nodes are then drawn forwards.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from bnlab.approximation.gibbs import Gibbs
from bnlab.approximation.importance import Importance
from bnlab.approximation.tallies import N_RUNS, Tallies, effective_size
from bnlab.elimination.factors import Scope
from bnlab.elimination.normalising import log_sum, softmax
from bnlab.errors import BnlabError, warn
from bnlab.kernels.threads import Result, blocks, in_threads
from bnlab.network.inference.base import Posteriors
from bnlab.network.inference.estimating import IMPOSSIBLE, Approximate, Estimates, Estimator
from bnlab.network.inference.reduction import Findings, Reducer, Whole
from bnlab.progress import reporter
from bnlab.registry import register
from bnlab.types import Array

STEPS_A_SECOND = 5e8

_PROPOSAL_CELLS_A_SECOND = 1.2e7
_MOST_SECONDS_OF_SETTING_UP = 10
_PILOT, _BURN_IN = 0.08, 0.3  # as shares of the time
_POWERS = np.geomspace(0.3, 1.3, 12).clip(max=1).tolist()
_LEAST_DRAWS = 16  # in each run
_MOST_DRAWS_A_SECOND = 5e5
_ROUND_STEPS, _ROUND_CELLS = 1.5e8, 2**23
_FORWARD_STEPS, _TALLY_STEPS = 16, 8  # for each table drawn forwards; for each variable counted
# Weights that leave fewer effective draws than these, and a smaller share, may hide heavier ones.
_FEWEST_AT_FIRST, _FEWEST_EFFECTIVE, _USABLE_SHARE = 25, 100, 0.1


class Sampler:
    """Weighted draws of the findings' ancestors and of ``wanted``, within a budget."""

    def __init__(
        self,
        reducer: Reducer,
        findings: Findings,
        wanted: Iterable[int],
        budget: Approximate,
        whole: Whole,
    ) -> None:
        self._reducer, self._budget = reducer, budget
        self.graph = reducer.graph(findings, (), whole)
        self.is_possible = self.graph.log_scale > -math.inf
        # With an error to reach, the time is only a limit.
        self._first_seconds = min(budget._seconds, 1 if budget.error else math.inf)
        if self.is_possible:
            seconds = min(self._first_seconds, _MOST_SECONDS_OF_SETTING_UP)
            self._importance = Importance(self.graph, seconds * _PROPOSAL_CELLS_A_SECOND)
            self.is_possible = self._importance.is_possible
        drawn = {*self.graph.variables, *self.graph.known}
        others = (node for node in reducer.ancestors(wanted) if node not in drawn)
        self._forwards = [variable for node in others for variable in reducer.chain(node)]
        self._rngs = np.random.default_rng(budget.random_state).spawn(N_RUNS + 1)

    @cached_property
    def pilot(self) -> tuple[Array, Array]:
        """A first batch of importance samples: ``[run, draw, variable]``, and their log weights."""
        work = _PILOT * self._first_seconds * STEPS_A_SECOND
        n = int(np.clip(work / self._importance.work / N_RUNS, _LEAST_DRAWS, 1024))
        while not np.isfinite((found := self._weighted(n))[1]).any(axis=1).all():
            if (n := 4 * n) * N_RUNS * self._importance.work > max(work / _PILOT, _ROUND_STEPS):
                raise BnlabError(
                    "Too few samples fit the evidence. It is impossible, or so rare that it "
                    "needs more seconds."
                )
        return found

    @property
    def log_evidence(self) -> float:
        return float(log_sum(self.pilot[1].ravel())) - math.log(self.pilot[1].size)

    def starts(self) -> Array:
        """``[run, variable]``: one of each run's first samples, chosen by weight."""
        runs = zip(self._rngs, *self.pilot, strict=False)
        return np.array(
            [states[rng.choice(len(logs), p=softmax(logs))] for rng, states, logs in runs]
        )

    def importance_rounds(self, tallying: int) -> Iterator[tuple[Array, Array]]:
        yield self.pilot
        for n in self._rounds(self._importance.work + tallying, 1 - _PILOT):
            yield self._weighted(n)

    def gibbs_rounds(self, tallying: int) -> Iterator[tuple[Array, Array]]:
        gibbs, last = Gibbs(self._importance), self.starts()

        def run(n: int, power: float = 1.0) -> Array:
            states = np.array(
                self._in_each_run(
                    lambda k: gibbs.run(last[k], n, self._rngs[k], power), n * gibbs.work
                )
            )
            last[:] = states[:, -1]
            return states

        # The proposal may have missed an explanation. Cooled from a flatter posterior, the chains
        # can each find another, and then they disagree, which shows in the errors.
        share = _BURN_IN * self._first_seconds / self._budget._seconds / len(_POWERS)
        for power in () if self._importance.is_exact else _POWERS:
            for n in self._rounds(gibbs.work, share, 0, 1):
                run(n, power)
        for n in self._rounds(gibbs.work + tallying, 1 - _PILOT - _BURN_IN):
            yield run(n), np.zeros((N_RUNS, n))

    def completed(self, states: Array) -> dict[int, Array]:
        """From ``[draw, variable]``, the draws of each variable of the network that is wanted."""
        reducer, size = self._reducer, len(states)
        drawn = dict(zip(self.graph.variables, np.ascontiguousarray(states.T), strict=True))
        drawn |= {v: np.broadcast_to(code, size) for v, code in self.graph.known.items()}
        for variable in self._forwards:
            table = reducer.tables[variable]
            parents = {axis.name: drawn[reducer.number[axis.name]] for axis in table.axes}
            drawn[variable] = table.sample(parents, size, self._rngs[-1])
        return drawn

    def _weighted(self, n: int) -> tuple[Array, Array]:
        draw, work = self._importance.draw, n * self._importance.work
        states, logs = zip(*self._in_each_run(lambda k: draw(n, self._rngs[k]), work), strict=True)
        return np.array(states), np.array(logs)

    def _in_each_run(self, work: Callable[[int], Result], steps: int) -> list[Result]:
        return in_threads(work, range(N_RUNS), worthwhile=steps > 200_000)

    def _rounds(
        self,
        work: int,
        share: float,
        forward_steps: int = _FORWARD_STEPS,
        least: int = _LEAST_DRAWS,
    ) -> Iterator[int]:
        """The draws of each run in each round, for a share of the time."""
        work += forward_steps * len(self._forwards)
        a_second = min(STEPS_A_SECOND / work, _MOST_DRAWS_A_SECOND)
        total = max(least, int(share * self._budget._seconds * a_second / N_RUNS))
        width = len(self.graph.variables) + len(self._forwards) // 4 + 1
        most = min(a_second * _ROUND_STEPS / STEPS_A_SECOND, _ROUND_CELLS / width)
        report = reporter()
        for block in blocks(total, max(_LEAST_DRAWS, int(most / N_RUNS))):
            yield block.stop - block.start
            report(f"Drew {N_RUNS * block.stop:,} of at most {N_RUNS * total:,} samples.")


class MonteCarlo(Estimator):
    """By importance sampling if its weights are even enough, and by Gibbs sampling if not."""

    may_weigh, may_chain = True, True

    def estimate(
        self, findings: Findings, scopes: Sequence[Scope], budget: Approximate, whole: Whole
    ) -> Estimates:
        wanted = {variable for scope in scopes for variable in scope}
        sampler = Sampler(self.reducer, findings, wanted, budget, whole)
        if not sampler.is_possible:
            return IMPOSSIBLE

        def tallied(are_chains: bool) -> Tallies:
            tallies = Tallies(self.n_states, scopes, sampler.graph.known, are_chains=are_chains)
            rounds = sampler.gibbs_rounds if are_chains else sampler.importance_rounds
            for turn, (states, logs) in enumerate(rounds(_TALLY_STEPS * sum(map(len, scopes)))):
                tallies.add(sampler.completed(states.reshape(logs.size, -1)), logs)
                if turn and budget.error and tallies.largest_error() <= budget.error:
                    return tallies
            if budget.error:
                warn(f"The time ran out at a standard error of {tallies.largest_error():.2g}.")
            return tallies

        first = sampler.pilot[1]
        is_promising = effective_size(first) >= min(_FEWEST_AT_FIRST, _USABLE_SHARE * first.size)
        # Even weights can hide a rival explanation of noisy findings, which chains would show.
        is_promising &= not (sampler.graph.noisy and scopes)
        if self.may_weigh and (is_promising or not self.may_chain):
            found = tallied(are_chains=False)
            if found.effective_size >= min(_FEWEST_EFFECTIVE, _USABLE_SHARE * found.n_draws):
                return Estimates(
                    found.log_mean_weight, Posteriors(*found.estimates(), "importance")
                )
            if not self.may_chain:
                raise BnlabError(
                    f"The {found.n_draws:,} weighted samples count as only "
                    f"{found.effective_size:.1f}, which is too few for an estimate or its error. "
                    'Allow more seconds, or pass method="approximate".'
                )
        # A chain's draws say nothing of how probable the evidence is.
        return Estimates(
            sampler.log_evidence, Posteriors(*tallied(are_chains=True).estimates(), "gibbs")
        )


@register("importance")
class ImportanceInference(MonteCarlo):
    """Independent draws from a proposal that is adapted to the evidence."""

    may_chain = False


@register("gibbs")
class GibbsInference(MonteCarlo):
    """Markov chains that draw tied variables together."""

    may_weigh = False
