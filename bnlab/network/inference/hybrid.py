"""Queries whose softmax nodes ask too much of a grid, answered by an approximate method."""

import copy
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variables import ContinuousVariable, Variable
from bnlab.distributions.tilted import Integration
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import warn
from bnlab.network.answers import JointMixture, Mixture, estimated
from bnlab.network.evidence import Case
from bnlab.network.inference import queries
from bnlab.network.inference.base import Inference
from bnlab.network.inference.monte_carlo import MonteCarlo
from bnlab.network.inference.queries import Nodes, Posterior
from bnlab.network.inference.weighting import MAX_SAMPLES, likelihood_weighting
from bnlab.progress import reporter

_RUNS = 16
_STUDENT = 1.07  # So that two errors from sixteen runs cover as often as two known ones.
_SCORES_A_SECOND, _CELLS_A_SECOND = 2e7, 1e7
_LEAST_ERROR = 1e-7  # That of a grid.


def posterior(
    inference: Inference, nodes: Nodes, targets: Sequence[Variable], case: Case
) -> Posterior:
    if not (inference._softmaxes and isinstance(inference, MonteCarlo)):
        return queries.posterior(inference, nodes, targets, case)
    seconds = inference.budget.seconds or 1
    precise = inference._integrating(Integration(2 * seconds * _SCORES_A_SECOND))
    with suppress(TooCostlyError):
        return queries.posterior(precise, nodes, targets, case)
    try:
        return _by_runs(inference, nodes, targets, case)
    except TooCostlyError:
        if len(targets) > 1 and isinstance(targets[0], ContinuousVariable):
            raise
    return _by_weighting(inference, targets, case)


def marginals(
    inference: Inference, nodes: Nodes, targets: Sequence[Variable], case: Case
) -> dict[str, Posterior]:
    if not (inference._softmaxes and isinstance(inference, MonteCarlo)):
        return queries.marginals(inference, nodes, targets, case)
    seconds = inference.budget._seconds / max(len(targets), 1)
    precise = inference._integrating(Integration(2 * min(seconds, 1) * _SCORES_A_SECOND))
    with suppress(TooCostlyError):
        return queries.marginals(precise, nodes, targets, case)
    each = copy.copy(inference)
    each.budget = replace(inference.budget, seconds=seconds)
    return {target.name: posterior(each, nodes, [target], case) for target in targets}


def _by_runs(
    inference: MonteCarlo, nodes: Nodes, targets: Sequence[Variable], case: Case
) -> Posterior:
    """The mean of independent runs, each with its own draws in place of the grids."""
    budget, answers, report = inference.budget, list[Any](), reporter()
    seconds = min(budget._seconds, 1) / _RUNS
    most = max(_RUNS, round(budget._seconds / seconds))
    for seed in np.random.default_rng(budget.random_state).integers(2**62, size=most).tolist():
        run = inference._integrating(Integration(seconds * _SCORES_A_SECOND, seed))
        run.budget = replace(budget, seconds=seconds, error=None, random_state=seed)
        answers.append(queries.posterior(run, nodes, targets, case))
        report(f"Made {len(answers):,} of at most {most:,} runs.")
        if budget.error and not len(answers) % _RUNS and _errors(answers).max() <= budget.error:
            break
    errors, first = _errors(answers), answers[0]
    if budget.error and errors.max() > budget.error:
        warn(f"The time ran out at a standard error of {errors.max():.2g}.")
    if isinstance(first, Mixture | JointMixture):
        return first._pooled(answers, errors)
    mean = pd.Series(np.mean(answers, axis=0), first.index, name=first.name)
    return estimated(mean, errors, "importance")


def _errors(answers: Sequence[Any]) -> Any:
    values = [np.atleast_1d(a if isinstance(a, pd.Series) else a.mean) for a in answers]
    errors = np.std(values, axis=0, ddof=1) * _STUDENT / math.sqrt(len(answers))
    return np.maximum(errors, _LEAST_ERROR * (errors > 0))


def _by_weighting(inference: MonteCarlo, targets: Sequence[Variable], case: Case) -> Posterior:
    """Where softmax nodes tie too many discrete nodes together for any one factor."""
    budget = inference.budget
    plain = replace(case, soft=[soft for soft in case.soft if not soft.ranges])
    most = int(
        np.clip(budget._seconds * _CELLS_A_SECOND / len(inference.nodes), 20_000, MAX_SAMPLES)
    )
    n = min(most, 100_000) if budget.error else most
    while True:
        found = likelihood_weighting(inference.nodes, targets, plain, n, budget.random_state)
        if (error := found.standard_error.max()) <= (budget.error or math.inf):
            break
        if n == most:
            warn(f"The time ran out at a standard error of {error:.2g}.")
            break
        n = min(most, int(1.5 * n * (error / (budget.error or 1)) ** 2))
    if not isinstance(targets[0], ContinuousVariable):
        return estimated(found.posterior, found.standard_error.to_numpy(), "importance")
    components = pd.DataFrame({"weight": 1.0, **found.posterior}, [""])
    return Mixture(targets[0].name, components, None, float(found.standard_error["mean"]))
