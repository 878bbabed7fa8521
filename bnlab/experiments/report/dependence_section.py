"""The part of a report that says why naive Bayes wins or loses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnlab.classifiers.dependence import conditional_dependence
from bnlab.drawing import heat_maps
from bnlab.errors import BnlabError
from bnlab.experiments.comparison import Comparison
from bnlab.experiments.report.blocks import Chart, HtmlTable
from bnlab.experiments.titles import in_words

_PAIRS = 10


@dataclass(frozen=True)
class DependenceSection:
    reading: str
    chart: Chart | None = None
    pairs: HtmlTable | None = None


def dependence_section(result: Comparison) -> DependenceSection:
    task = result.task
    try:
        matrix = conditional_dependence(task.X, task.y, task.weights, beyond_chance=True)
    except BnlabError as error:
        return DependenceSection(f"The dependence between attributes was not measured. {error}")
    if len(matrix) < 2:
        return DependenceSection(
            "Dependence is measured between attributes that vary and are not text, and this "
            "table has fewer than two."
        )
    firsts, seconds = np.triu_indices(len(matrix), 1)
    nats = matrix.to_numpy()[firsts, seconds]
    top = np.argsort(-nats, kind="stable")[:_PAIRS]
    names = [matrix.index[firsts[top]], matrix.index[seconds[top]]]
    pairs = pd.DataFrame(
        {"nats": [f"{value:.3f}" for value in nats[top]]},
        pd.MultiIndex.from_arrays(names, names=["attribute", "with"]),
    )
    sentences = [
        f"Here the most redundant pair is {names[0][0]} and {names[1][0]}, at {nats.max():.3f} "
        f"nats; the median pair has {np.median(nats):.3f}.",
        *_what_arcs_bring(result),
    ]
    if len(matrix) > heat_maps.MAX_ATTRIBUTES:
        sentences.append(
            f"The map shows the {heat_maps.MAX_ATTRIBUTES} most dependent of {len(matrix):,} "
            "attributes."
        )
    side = heat_maps.heat_map_inches(matrix.index[: heat_maps.MAX_ATTRIBUTES])
    chart = Chart(lambda ax: heat_maps.dependence(matrix, ax=ax), (side + 0.8, side))
    return DependenceSection(
        " ".join(sentences), chart, HtmlTable.of(pairs, "The most redundant pairs")
    )


def _what_arcs_bring(result: Comparison) -> list[str]:
    effects, metric = result.graph_effects.values(), result.task.metrics[result.metric].label
    sentences = []
    if better := [effect.model for effect in effects if effect.outcome == "better"]:
        sentences.append(
            f"Modelling the dependence pays: under equal options, naive Bayes is beaten on "
            f"{metric} by {in_words(better)}."
        )
    if worse := [effect.model for effect in effects if effect.outcome == "worse"]:
        sentences.append(
            f"Arcs also cost parameters: under equal options, naive Bayes beats {in_words(worse)}."
        )
    if effects and not sentences:
        sentences.append(
            f"Under equal options, no richer graph differs from naive Bayes in {metric} by more "
            "than noise."
        )
    return sentences
