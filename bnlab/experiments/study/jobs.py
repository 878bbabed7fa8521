"""What a cell of a study works out: one method on one table. Each job gives an outcome."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import pandas as pd

from bnlab.errors import noting_warnings
from bnlab.experiments.cross_validation import cross_validate
from bnlab.experiments.decomposition import decompose, on_halves_of_a_pool
from bnlab.experiments.evaluation import Evaluation
from bnlab.experiments.models.candidates import Candidate
from bnlab.experiments.recovery import score_recovery
from bnlab.experiments.study.result import Outcome
from bnlab.experiments.sweeps import SWEEPS
from bnlab.experiments.task import Task
from bnlab.graph.dag import DAG
from bnlab.kernels.compiler import working_seconds
from bnlab.network.network import Network

Learner = Callable[[pd.DataFrame], DAG | Network]


class Sample(NamedTuple):
    rows: pd.DataFrame
    network: Network


def outcome_of(evaluation: Evaluation, noisy: Sequence[str]) -> Outcome:
    """With what the tables' standard errors and tests need, for the ``noisy`` metrics."""
    task, noise = evaluation.task, {}
    for name in noisy:
        scores = [evaluation.with_noise(name)]
        if task.copied.any():
            others = evaluation.without_copies
            scores.append(replace(others.with_noise(name), has_own_splits=others.task is not task))
        noise[name] = list(map(asdict, scores))
    on_others = task.metrics if task.has_many_copies else ()
    return replace(
        _scores_of(evaluation),
        fold_scores={metric: evaluation.fold_scores(metric).tolist() for metric in task.metrics},
        without_copies={metric: evaluation.without_copies.score(metric) for metric in on_others},
        noise=noise,
    )


def _scores_of(evaluation: Evaluation) -> Outcome:
    return Outcome(
        scores={metric: evaluation.score(metric) for metric in evaluation.task.metrics},
        parameters=evaluation.n_parameters,
        seconds=evaluation.fit_seconds + evaluation.predict_seconds,
        notes=evaluation.notes,
        encoded=evaluation.encoded,
    )


def score_model(task: Task, candidate: Candidate, noisy: Sequence[str]) -> Outcome:
    return outcome_of(cross_validate(task, candidate), noisy)


def score_swept(
    task: Task, candidate: Candidate, noisy: Sequence[str], sweep: str, value: float
) -> Outcome:
    found = cross_validate(SWEEPS[sweep].vary(task, value), candidate)
    return replace(_scores_of(found), intervals={name: [*found.interval(name)] for name in noisy})


def split_error(task: Task, candidate: Candidate, rows: int, repeats: int) -> Outcome:
    parts, notes, encoded = decompose(on_halves_of_a_pool(task, rows, repeats), candidate)
    return Outcome(parts, notes=notes, encoded=encoded)


def recover_network(sample: Sample, learner: Learner) -> Outcome:
    notes: list[str] = []
    with noting_warnings(notes):
        started = working_seconds()
        learned = learner(sample.rows.copy())
        seconds = working_seconds() - started
        network = learned if isinstance(learned, Network) else Network.fit(learned, sample.rows)
        scores = score_recovery(sample.network, network).to_dict()
    return Outcome(scores, parameters=network.n_parameters, seconds=seconds, notes=notes)
