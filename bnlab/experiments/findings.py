"""The tests that a verdict rests on: of the best model, the next, and what makes the difference."""

from collections.abc import Mapping

import pandas as pd

from bnlab.classifiers.baselines import MajorityClass
from bnlab.experiments.candidates import Candidate
from bnlab.experiments.contrasts import Contrast, contrast
from bnlab.experiments.controls import control_of, find_controls, has_richer_graph, is_naive_bayes
from bnlab.experiments.cross_validation import ModelFailure, cross_validate
from bnlab.experiments.evaluation import Evaluation
from bnlab.experiments.titles import model_titles
from bnlab.experiments.verdict import Causes, Copied, Findings

_CONTROL = "naive Bayes with its options"


def gather_findings(
    evaluations: Mapping[str, Evaluation],
    ranked: pd.Series,
    metric: str,
    baseline: str,
    tests: Mapping[str, Contrast],
    graph_effects: Mapping[str, Contrast],
) -> Findings:
    """``ranked`` has the scores by model, best first, and ``tests`` are against the baseline."""
    task, names = evaluations[baseline].task, list(ranked.dropna().index) or [baseline]
    models = {name: each.model for name, each in evaluations.items()}
    winners = [name for name in names if name in tests and tests[name].outcome == "better"]
    leader = (winners or names)[0]
    others = [name for name in names if name != leader]
    lead = runner_up = causes = None
    if others and baseline in names:
        lead = tests[others[0] if leader == baseline else leader]
    if leader != baseline and (remaining := [name for name in others if name != baseline]):
        runner_up = _against_the_leader(evaluations, leader, remaining, metric, graph_effects)
    richer = [name for name in names if has_richer_graph(models[name])]
    if richer and is_naive_bayes(models[baseline]):
        control = find_controls(models, task.has_numbers).get(richer[0])
        if control is None:
            causes = _with_own_control(evaluations, richer[0], baseline, metric)
        else:
            causes = Causes(richer[0], tests.get(control), graph_effects[richer[0]])
    against_majority = _unbeaten_majority(evaluations, names, metric, tests)
    # A model of unknown size, such as a forest, is not taken to be the smaller.
    is_smaller = evaluations[leader].n_parameters <= evaluations[baseline].n_parameters
    return Findings(
        metric=task.metrics[metric],
        titles=model_titles(models, has_numbers=task.has_numbers),
        scores=ranked.to_dict(),
        simpler=None if is_smaller or leader == baseline else baseline,
        leader=leader,
        lead=lead,
        runner_up=runner_up,
        causes=causes,
        against_majority=against_majority,
        copies=_copies(evaluations, against_majority or lead, metric),
        choices={name: e.fold_choices for name, e in evaluations.items() if e.fold_choices},
    )


def _against_the_leader(
    evaluations: Mapping[str, Evaluation],
    leader: str,
    remaining: list[str],
    metric: str,
    graph_effects: Mapping[str, Contrast],
) -> Contrast:
    """The next model is picked by its score, so its test allows for all that might have been."""
    for test in graph_effects.values():
        if {test.model, test.against} == {leader, remaining[0]}:
            return test  # One pair is never given two p-values.
    return contrast(evaluations, [(name, leader) for name in remaining], metric)[remaining[0]]


def _unbeaten_majority(
    evaluations: Mapping[str, Evaluation],
    ranked: list[str],
    metric: str,
    tests: Mapping[str, Contrast],
) -> Contrast | None:
    """The best other model against the majority class, if that ran and none is clearly ahead."""
    constant = [name for name in ranked if isinstance(evaluations[name].model, MajorityClass)]
    others = [name for name in ranked if name not in constant]
    if not constant or not others:
        return None
    if constant[0] in tests and tests[constant[0]].outcome == "worse":
        return None
    found = contrast(evaluations, [(name, constant[0]) for name in others], metric)
    return None if any(test.outcome == "better" for test in found.values()) else found[others[0]]


def _copies(
    evaluations: Mapping[str, Evaluation], test: Contrast | None, metric: str
) -> Copied | None:
    task = next(iter(evaluations.values())).task
    if not task.has_many_copies:
        return None
    count, tested = (round(rows.sum() / task.repeats) for rows in (task.copied, task.folds >= 0))
    names = (test.model, test.against) if test else tuple(evaluations)[:1]
    others = {name: evaluations[name].without_copies for name in names}
    are_apart = all(each.ignored is None for each in others.values())
    return Copied(count, tested, {n: each.score(metric) for n, each in others.items()}, are_apart)


def _with_own_control(
    evaluations: Mapping[str, Evaluation], model: str, baseline: str, metric: str
) -> Causes | None:
    """The control was not among the models, so it is scored now: naive Bayes is quick."""
    ours = evaluations[model]
    try:
        control = cross_validate(ours.task, Candidate(_CONTROL, control_of(ours.model)))
    except ModelFailure:
        return None
    both, pairs = {**evaluations, _CONTROL: control}, [(_CONTROL, baseline), (model, _CONTROL)]
    steps = contrast(both, pairs, metric)
    return Causes(model, steps[_CONTROL], steps[model])
