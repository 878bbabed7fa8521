"""Putting a ranking over many tables into sentences: plain ones, and the tests behind them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bnlab.experiments.metrics.standard import Metric
from bnlab.experiments.significance.paired import Contrast
from bnlab.experiments.significance.ranking import Ranking, tables_needed
from bnlab.experiments.significance.tests import ROUNDING, quote_p
from bnlab.experiments.verdict import Causes, with_name, word_causes
from bnlab.learning.null_distributions import holm
from bnlab.text import in_words


def word_advice(
    ranking: Ranking,
    metric: Metric,
    baseline: str,
    titles: Mapping[str, str],
    controls: Mapping[str, str],
    without_copies: Ranking | None = None,
) -> str:
    """Which model to use, by how much it wins, and why. ``controls`` are by richer graph.

    A lead must also hold in the ranking ``without_copies`` of training rows, if there is one.
    """
    (first, *level), means = tied_for_first(ranking.mean_ranks), ranking.scores.mean()
    test = _lead(ranking, first, baseline)
    rival, record = test.against, ranking.pairs.loc[first, test.against]
    is_clear = test.outcome == "better"
    how = "is more than noise" if is_clear else "could be noise"
    on_others = _step(without_copies or ranking, first, rival, baseline)
    if is_clear and on_others.outcome != "better":
        is_clear, how = False, "could be the memory of copies"
    named = [with_name(titles, model) for model in (first, *level)]
    ranks = f"{'share the first rank' if level else 'ranks first'} over {ranking.n_tables} tables"
    sentences = [
        f"Use {' or '.join(named)}: {'they' if level else 'it'} {ranks}."
        if is_clear
        else f"No model is shown to be the best, though {in_words(named)} {ranks}.",
        f"Against {titles[rival]}, {titles[first] if level else 'it'} has a mean {metric.label} of "
        f"{metric.format(means[first])} to {metric.format(means[rival])}, and wins on "
        f"{record.wins:.0f}, ties on {record.ties:.0f} and loses on {record.losses:.0f}, "
        f"which {how}.",
    ]
    if shortage := word_shortage(ranking, baseline):
        return " ".join([*sentences, shortage])
    ranked = ranking.mean_ranks.index
    graphs = [(m, controls[m]) for m in ranked if controls.get(m) in ranked and baseline in ranked]
    for model, control in graphs[:1]:
        options = None if control == baseline else _step(ranking, control, baseline, baseline)
        p_value = holm([ranking.pairs.loc[pair, "unadjusted_p_value"] for pair in graphs])[0]
        graph = _contrast(ranking, model, control, p_value)
        graph = graph if options else _step(ranking, model, baseline, baseline)
        sentences.append(word_causes(Causes(model, options, graph), titles, metric))
    return " ".join(sentences)


def word_tests(ranking: Ranking, baseline: str = "") -> str:
    first, *level = tied_for_first(ranking.mean_ranks)
    sentences = [
        f"{in_words([first, *level])} {'share' if level else 'has'} the best mean rank: "
        f"{ranking.mean_ranks.iloc[0]:.2f} among {len(ranking.mean_ranks)} models, with a critical "
        f"difference of {ranking.critical_difference:.2f}."
    ]
    if not np.isnan(p_value := ranking.friedman_p_value):
        finds = "finds that" if p_value < ranking.alpha else "does not show that"
        sentences.append(f"Friedman's test {finds} the models differ ({quote_p(p_value)}).")
    test = _lead(ranking, first, baseline)
    family = f"the tests against {baseline}" if baseline in ranking.mean_ranks else "all pairs"
    sentences.append(
        f"For {first} against {test.against}, Wilcoxon's test gives {quote_p(test.p_value)}, with "
        f"Holm's adjustment over {family}."
    )
    return " ".join(sentences)


def tied_for_first(losses: pd.Series) -> list[str]:
    """All that have the least of a mean rank, or of anything else where less is better."""
    return list(map(str, losses.index[losses <= losses.min() + ROUNDING]))


def _lead(ranking: Ranking, first: str, baseline: str) -> Contrast:
    """The first model against the baseline or, failing that, against the next."""
    others = [name for name in ranking.mean_ranks.index if name != first]
    return _step(ranking, first, baseline if baseline in others else others[0], baseline)


def _step(ranking: Ranking, model: str, against: str, baseline: str) -> Contrast:
    """A pair with the baseline in it is one of the tests against that, and not one of all pairs."""
    p_value = ranking.pairs.loc[(model, against), "p_value"]
    if baseline in (model, against):
        p_value = ranking.against(baseline).loc[against if model == baseline else model, "p_value"]
    return _contrast(ranking, model, against, p_value)


def _contrast(ranking: Ranking, model: str, against: str, p_value: float) -> Contrast:
    pair = ranking.pairs.loc[model, against]
    direction = "better" if pair.wins > pair.losses else "worse"
    outcome = direction if p_value < ranking.alpha else "unclear"
    tests = (float(pair.unadjusted_p_value), float(p_value))
    return Contrast(model, against, float(pair.difference), np.nan, np.nan, *tests, outcome)


def word_shortage(ranking: Ranking, baseline: str = "") -> str:
    """A sentence if no outcome at all could be more than noise, and otherwise nothing."""
    n_models = len(ranking.mean_ranks)
    n_tests = n_models - 1 if baseline in ranking.mean_ranks else len(ranking.pairs) // 2
    if ranking.n_tables >= (needed := tables_needed(n_tests, ranking.alpha)):
        return ""
    return (
        f"{ranking.n_tables} tables are too few for any result: with {n_models} models, even "
        f"winning them all is more than noise only on {needed} tables or more."
    )
