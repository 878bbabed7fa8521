"""A comparison's verdict: the tests that it rests on, and its sentences."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.classifiers.models.baselines import MajorityClass
from bnlab.experiments.cross_validation import ModelFailure, cross_validate
from bnlab.experiments.evaluation import Evaluation, contrast
from bnlab.experiments.metrics.standard import METRICS, Metric
from bnlab.experiments.models.candidates import Candidate
from bnlab.experiments.models.controls import (
    control_of,
    find_controls,
    has_richer_graph,
    is_naive_bayes,
)
from bnlab.experiments.models.titles import model_titles
from bnlab.experiments.significance.paired import Contrast
from bnlab.experiments.significance.tests import ROUNDING, quote_p
from bnlab.text import capitalised, in_words

_MOST_CHOICES = 3
_UNEVEN = 2  # The commonest class has at least this many times the rows of the rarest.

_CONTROL = "naive Bayes with its options"


class Causes(NamedTuple):
    """The two steps from naive Bayes to a richer ``model``. It may have no options to change."""

    model: str
    options: Contrast | None
    graph: Contrast


class Copied(NamedTuple):
    """How many tested rows have a copy in training, and some models' scores on the others."""

    n_copied: int
    n_tested: int
    scores: Mapping[str, float]
    are_apart: bool  # Whether those are of all the rows, under splits that keep copies apart.


class Uneven(NamedTuple):
    """The ``score`` of always answering the commonest class, and the rare rows ``found``."""

    commonest: object
    metric: Metric
    score: float
    rare: object
    n_rare: float
    found: Mapping[str, float]

    def sentence(self) -> str:
        counts = [f"{name} {_rows(count)}" for name, count in self.found.items()]
        counts[:1] = [f"{name} finds {_rows(count)}" for name, count in [*self.found.items()][:1]]
        found = (
            f" Of the {_rows(self.n_rare)} rows of {self.rare}, {in_words(counts)}."
            if counts
            else ""
        )
        always = f"always answering {self.commonest} {_scoring(self.metric, self.score)}"
        return f"The classes are uneven: {always}.{found}"


@dataclass(frozen=True)
class Conclusions:
    """What a verdict is drawn from.

    The ``leader`` is the best model that clearly beats the baseline, or else the best. ``lead``
    sets it against the baseline or, if it is the baseline, against the next. ``runner_up`` sets it
    against the best of the remaining models. ``simpler`` is the baseline, unless the leader is
    known to be no larger. ``against_majority`` is there only if no model clearly beats the majority
    class. ``choices`` has, for each model that chooses its own family, what it chose in each fold.
    ``time`` sets each model of sequences against the same model without time.
    """

    metric: Metric
    titles: Mapping[str, str]
    scores: Mapping[str, float]
    simpler: str | None
    leader: str
    lead: Contrast | None
    runner_up: Contrast | None
    causes: Causes | None
    against_majority: Contrast | None
    copies: Copied | None
    choices: Mapping[str, list[str]]
    uneven: Uneven | None
    time: Mapping[str, Contrast]

    @property
    def advised(self) -> str:
        """The model that the verdict says to use. With no winner, that is the majority class."""
        if self.against_majority:
            return self.against_majority.against
        if self.lead and self.lead.outcome == "unclear" and self.simpler == self._other(self.lead):
            return self._other(self.lead)
        return self.leader

    def verdict(self) -> str:
        """Which model to use, by how much it wins, and why, with no statistics."""
        sentences = [self._judgement(), self._on_time(), self.uneven and self.uneven.sentence()]
        return " ".join(filter(None, sentences))

    def _on_time(self) -> str:
        verbs = {"better": "helps", "worse": "hurts", "unclear": "makes no clear difference to"}
        tests, clauses = [t for t in self.time.values() if np.isfinite(t.difference)], []
        for outcome, verb in verbs.items():
            own = [test for test in tests if test.outcome == outcome]
            sizes = [f"{t.against} by {amount(t.difference, self.metric)}" for t in own]
            names = [test.against for test in own] if outcome == "unclear" else sizes
            clauses += [f"{verb} {in_words(names)}"] if own else []
        return f"Time {'; it '.join(clauses)}." if clauses else ""

    def _judgement(self) -> str:
        if np.isnan(self.scores[self.leader]):
            return f"No model can be advised: {self.metric.label} is undefined on the tested rows."
        on_copies = [self._on_copies(self.copies)] if self.copies else []
        if self.against_majority:
            return " ".join([self._no_winner(self.against_majority), *on_copies])
        if self.lead is None:
            alone = f"{self._opening(self.leader)} {self._score(self.leader)}."
            lacking = f"It cannot be tested, since the {self.metric.label} of another is undefined."
            advice = lacking if len(self.scores) > 1 else "Add a model to compare it with."
            return " ".join([alone, *on_copies, advice])
        sentences = [self._advice(self.lead), *on_copies]
        if self.runner_up:
            sentences.append(self._next_best(self.runner_up))
        if self.causes:
            sentences.append(word_causes(self.causes, self.titles, self.metric))
        for model, choices in list(self.choices.items())[: max(3 - len(sentences), 0)]:
            ((usual, _),) = Counter(choices).most_common(1)
            sentences.append(f"{model} gives one network to draw and query: most often {usual}.")
        return " ".join(sentences)

    def details(self, test_name: str) -> str:
        """The test behind each sentence."""
        steps = {} if self.causes is None or self.against_majority else self.causes._asdict()
        pairs = [self.against_majority] if self.against_majority else [self.lead, self.runner_up]
        tests = {
            f"{t.model} against {t.against}": t for t in pairs if t and t not in steps.values()
        }
        tests |= {
            f"the {step} of {steps['model']} alone": steps[step]
            for step in ("options", "graph")
            if steps.get(step)
        }
        tests |= {f"{t.model} against {t.against}": t for t in self.time.values()}
        show = self.metric.format_difference
        parts = [
            f"{what}, {show(t.difference)} ({quote_p(t.p_value)})" for what, t in tests.items()
        ]
        return (
            f"{capitalised(test_name)}, in {self.metric.unit}: {'; '.join(parts)}." if parts else ""
        )

    def _no_winner(self, test: Contrast) -> str:
        opening = (
            f"No model is shown to beat {self._named(test.against)}, which "
            f"{self._score(test.against)}. Of the others, {self._named(test.model)} does best, at "
            f"{self._shown(test.model)}"
        )
        is_ahead = test.difference * self.metric.sign > ROUNDING
        return f"{opening}, but {self._caveat(test)}." if is_ahead else f"{opening}."

    def _advice(self, test: Contrast) -> str:
        rival, leader = self._other(test), self.leader
        if abs(test.difference) < ROUNDING:
            tie = f"{self.titles[leader]} and {self.titles[rival]} tie, at {self._shown(leader)}"
            return f"Use either: {tie} in {self.metric.label}."
        against = f"{self._score(leader)}, against {self._shown(rival)} for {self.titles[rival]}"
        if test.outcome != "unclear":
            lead = f"a lead of {amount(test.difference, self.metric)} is more than noise here"
            return f"Use {self._named(leader)}: it {against}, and {lead}."
        if self.advised == rival:
            return (
                f"Use {self._named(rival)}, the simpler: {self._named(leader)} {against}, but "
                f"{self._caveat(test)}."
            )
        return f"Use {self._named(leader)}: it {against}, though {self._caveat(test)}."

    def _caveat(self, test: Contrast) -> str:
        lead = f"a lead of {amount(test.difference, self.metric)}"
        if np.isnan(test.p_value):
            return f"the rows are too few to test {lead}"
        return f"{lead} could be noise{', or the memory of copies,' * bool(self.copies)} here"

    def _on_copies(self, copies: Copied) -> str:
        count, tested, scores, are_apart = copies
        found = f"{count:,} of the {tested:,} tested rows have a copy among the training rows"
        shown = [f"{n} scores {self.metric.format(s)}" for n, s in scores.items() if np.isfinite(s)]
        how = "with copies kept apart" if are_apart else f"on the other {tested - count:,}"
        others = f"; {how}, {in_words(shown)}" if shown else ""
        return f"{found}{others}. If copies are one case, remove them or group them."

    def _next_best(self, test: Contrast) -> str:
        rival, leader = self._other(test), self.titles[self.leader]
        is_behind = (self.scores[self.leader] - self.scores[rival]) * self.metric.sign > 0
        side = "clearly behind" if is_behind else "clearly ahead of"
        how = "within noise of" if test.outcome == "unclear" else side
        how = "level with" if abs(test.difference) < ROUNDING else how
        best = f"Of the others, {self._named(rival)} does best, at {self._shown(rival)}"
        return f"{best}: {how} {leader}."

    def _other(self, test: Contrast) -> str:
        return test.against if test.model == self.leader else test.model

    def _named(self, model: str) -> str:
        return with_name(self.titles, model)

    def _opening(self, model: str) -> str:
        return model if self.titles[model] == model else capitalised(self._named(model))

    def _shown(self, model: str) -> str:
        return self.metric.format(self.scores[model])

    def _score(self, model: str) -> str:
        return _scoring(self.metric, self.scores[model])


def _scoring(metric: Metric, score: float) -> str:
    shown = metric.format(score)
    forms = {
        "accuracy": f"is right on {shown} of rows",
        "error_rate": f"is wrong on {shown} of rows",
        "cost": f"costs {shown} a row",
    }
    return forms.get(metric.name, f"scores {shown} in {metric.label}")


def _rows(weight: float) -> str:
    """Weights and repeats make fractions of rows."""
    return f"{weight:,.1f}".removesuffix(".0")


def with_name(titles: Mapping[str, str], model: str) -> str:
    """A model in words, with the name that the tables and commands know it by."""
    return model if titles[model] == model else f"{titles[model]} ({model})"


def amount(difference: float, metric: Metric) -> str:
    size = metric.format_difference(abs(difference)).removeprefix("+")
    size = f"under {size[:-1]}1" if not float(size.replace(",", "")) else size
    return f"{size} points" if metric.percentage else size


def word_causes(causes: Causes, titles: Mapping[str, str], metric: Metric) -> str:
    """Whether a richer model's graph or its options set it apart from naive Bayes."""

    def effect(test: Contrast) -> str:
        if abs(test.difference) < ROUNDING:
            return "change nothing"
        verb = "gain" if test.difference * metric.sign > 0 else "lose"
        return f"{verb} {amount(test.difference, metric)}"

    model, options, graph = titles[causes.model], causes.options, causes.graph
    if options is None:
        is_unclear = graph.outcome == "unclear" and abs(graph.difference) >= ROUNDING
        arcs = f"its arcs {effect(graph)}{', which could be noise' * is_unclear}"
        return f"Only the graph sets {model} apart from naive Bayes: {arcs}."
    cause = {
        (True, True): "both the options and the graph matter",
        (True, False): "the options make a clear difference, and the graph does not",
        (False, True): "the graph makes a clear difference, and the options do not",
        (False, False): "neither the options nor the graph make a clear difference",
    }[options.outcome != "unclear", graph.outcome != "unclear"]
    steps = f"its options alone {effect(options)}, and its arcs then {effect(graph)}"
    return f"For {model}, {cause}: {steps}."


def encoding_note(encoded: list[str]) -> str:
    """Who got the table as numbers, if any did."""
    how = "one-hot states, imputed and scaled numbers"
    return f"The table was encoded for {in_words(encoded)} ({how})." if encoded else ""


def choices_note(model: str, choices: list[str]) -> str:
    """What a model that chooses its own family chose over the folds."""
    counts = Counter(choices).most_common(_MOST_CHOICES)
    parts = [f"{choice} ({count} of {len(choices)})" for choice, count in counts]
    parts += ["others"] if sum(count for _, count in counts) < len(choices) else []
    return f"Over the folds, {model} chose {'; '.join(parts)}." if choices else ""


def draw_conclusions(
    evaluations: Mapping[str, Evaluation],
    ranked: pd.Series,
    metric: str,
    baseline: str,
    tests: Mapping[str, Contrast],
    graph_effects: Mapping[str, Contrast],
    time_effects: Mapping[str, Contrast],
) -> Conclusions:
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
        effects = {**graph_effects, **time_effects}
        runner_up = _against_the_leader(evaluations, leader, remaining, metric, effects)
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
    return Conclusions(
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
        uneven=_uneven(evaluations, list(ranked.index), task.metrics[metric]),
        time=time_effects,
    )


def _against_the_leader(
    evaluations: Mapping[str, Evaluation],
    leader: str,
    remaining: list[str],
    metric: str,
    effects: Mapping[str, Contrast],
) -> Contrast:
    """The next model is picked by its score, so its test allows for all that might have been."""
    for test in effects.values():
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


def _uneven(
    evaluations: Mapping[str, Evaluation], ranked: list[str], metric: Metric
) -> Uneven | None:
    """The rare rows are those of the positive class if it is rare, or else of all that are."""
    first = evaluations[ranked[0]]
    said, sizes = first.predictions[0], first.confusion.sum(axis=1)
    common = int(sizes.argmax())
    if not (rare := np.flatnonzero((sizes > 0) & (_UNEVEN * sizes <= sizes[common])).tolist()):
        return None
    rare = [said.positive] if said.positive in rare else rare
    constant = [
        replace(own, predicted=np.full_like(own.truth, common)) for own in first.predictions
    ]
    # A bare answer has no probabilities to score.
    metric = (
        metric
        if metric.reads == "classes" and metric.name in (*METRICS, "cost")
        else METRICS["accuracy"]
    )
    score = float(np.mean(list(map(metric.measure_part, constant))))
    others = (name for name in ranked if not isinstance(evaluations[name].model, MajorityClass))
    found = {name: evaluations[name].confusion[rare, rare].sum() for name in others}
    named = f"the {len(rare)} rare classes" if rare[1:] else said.classes[rare[0]]
    return Uneven(said.classes[common], metric, score, named, sizes[rare].sum(), found)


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
