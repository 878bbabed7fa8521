"""Scoring a given graph or network: with missing values, and with nodes of any kind."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bnlab.data.columns import ColumnChoice
from bnlab.data.dataset import Dataset, merged_rows, not_set, with_interventions
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, BnlabWarning, warn
from bnlab.graph.dag import GraphLike, graph_of
from bnlab.learning.encoding import encode_for
from bnlab.learning.independence import IndependenceTest, likelihood_ratio_test
from bnlab.learning.problem import numbered, parents_first
from bnlab.learning.scorer import (
    NO_FORMS,
    Forms,
    Graph,
    Parents,
    Scorer,
    check_scorable,
    complete_rows,
    has_missing,
    node_names,
    without_parent,
)
from bnlab.learning.scores import Score, ScoreLike, make_score
from bnlab.network.fitting.counting import fit_families
from bnlab.network.fitting.em import EMSettings, best_run
from bnlab.network.fitting.schema import ColumnOptions, Numeric
from bnlab.network.inference.exact import ExactInference
from bnlab.statistics.families import Family, default_family

_EM = EMSettings(smoothing=0.0, restarts=1, max_iter=1000, tol=1e-8)


def scorer_of(data: Dataset, score: Score, nodes: list[int], forms: Forms) -> Scorer | None:
    """For some nodes, numbered by their places, on the rows that observe them all, if any do."""
    rows = complete_rows(data, nodes)
    if not rows.n_rows:
        return None
    scorer = Scorer(rows, score, forms=forms)
    scorer.arc_penalty = score.arc_penalty(len(data.variables))
    return scorer


def arc_gains(
    data: Dataset, score: Score, child: int, parents: Parents, forms: Forms = NO_FORMS
) -> dict[int, float]:
    """By parent: what the score would lose without it, on the rows that observe the family."""
    nodes = sorted((*parents, child))
    if (scorer := scorer_of(data, score, nodes, forms)) is None:
        return dict.fromkeys(parents, 0.0)
    own, above = nodes.index(child), tuple(map(nodes.index, parents))
    whole = scorer.family(own, above)
    return {p: whole - scorer.family(own, without_parent(above, nodes.index(p))) for p in parents}


def score_incomplete(
    graph: Graph, data: Dataset, score: Score, kinds: Mapping[str, Family]
) -> float:
    """A score that is comparable between graphs. ``kinds`` replace some tables and Gaussians."""
    check_scorable(data, score)
    if score._is_likelihood and not data.interventions:
        chosen = [kinds.get(family.node.name, family) for family in families(graph, data)]
        run = best_run(merged_rows(data), chosen, _EM, np.random.default_rng(0))
        size = sum(node.n_parameters for node in run.nodes)
        prior = score.arc_penalty(len(graph)) * sum(map(len, graph))
        return float(run.log_likelihoods[-1] - score.price(data.total_weight) * size - prior)
    rows = complete_rows(data, range(len(graph)))
    if not rows.n_rows:
        raise BnlabError(
            f"The score {score._name!r} needs rows with no missing value, and there are none. "
            "Use the score 'bic' with no interventions, or missing='category'."
        )
    advice = "" if data.interventions else " The score 'bic' uses them all."
    warn(
        f"The score {score._name!r} is counted on the {rows.n_rows:,} of {data.n_rows:,} rows that "
        f"have no missing value.{advice}"
    )
    return _total(graph, rows, score, kinds)


def _total(graph: Graph, data: Dataset, score: Score, kinds: Mapping[str, Family]) -> float:
    scorer = Scorer(data, score)
    return math.fsum(
        family_score(kinds[name], data, score) if name in kinds else scorer.family(node, parents)
        for node, (name, parents) in enumerate(zip(node_names(data), graph, strict=True))
    )


def families(graph: Graph, data: Dataset, forms: Forms = NO_FORMS) -> list[Family]:
    """A graph's families, parents first, ready to be fitted."""
    variables = [data.variables[name] for name in node_names(data)]
    return [
        default_family(
            variables[node],
            tuple(variables[parent] for parent in graph[node]),
            "table" if node < len(data.discrete) else forms.get(variables[node].name, "gaussian"),
        )
        for node in parents_first(graph)
    ]


def own_kinds(model: object, data: Dataset, forms: Forms) -> dict[str, Family]:
    """By node, the families that are not as a search would make them: a network's, or by ``forms``.

    A network whose columns were read in another way than its own has none of its own.
    """
    dag, variables = graph_of(model), data.variables
    found = [node.family for node in getattr(model, "distributions", {}).values()]
    for name, form in forms.items():
        found.append(
            Family(variables[name], tuple(map(variables.__getitem__, dag.parents(name))), form)
        )
    return {
        family.node.name: family
        for family in found
        if family.form not in ("table", "gaussian")
        and not (family.form == "softmax" and family.continuous_parents)
        and all(variables.get(each.name) == each for each in (family.node, *family.parents))
    }


def family_score(family: Family, data: Dataset, score: Score) -> float:
    """The penalised log-likelihood of a node of its own kind, on the rows that observe it."""
    rows = _observing(family, data)
    log_likelihood, size = _fit(family, rows, score)
    prior = score.arc_penalty(len(data.variables)) * len(family.parents)
    return log_likelihood - score.price(rows.total_weight) * size - prior


def arcs_into(
    family: Family, data: Dataset, score: Score
) -> Iterator[tuple[str, float, IndependenceTest]]:
    """By parent: what the score would lose without it, and the likelihood-ratio test of that."""
    rows = _observing(family, data)
    log_likelihood, size = _fit(family, rows, score)
    for parent in family.parents:
        others = tuple(other for other in family.parents if other is not parent)
        without, fewer = _fit(replace(family, parents=others), rows, score)
        # A deterministic node has no parameters, and without a cause its rows may be impossible.
        gain = log_likelihood - without if log_likelihood > -math.inf else 0.0
        test = likelihood_ratio_test(gain, max(size - fewer, 1), rows.total_weight)
        penalty = score.price(rows.total_weight) * (size - fewer)
        yield parent.name, gain - penalty - score.arc_penalty(len(data.variables)), test


def _observing(family: Family, data: Dataset) -> Dataset:
    nodes = sorted(map(node_names(data).index, family.names))
    rows = with_interventions(complete_rows(not_set(data, family.node.name), nodes), {})
    if not rows.n_rows:
        raise BnlabError(f"No row has values for {family.node.name!r} and all of its parents.")
    return rows


def _fit(family: Family, rows: Dataset, score: Score) -> tuple[float, int]:
    """The maximised log-likelihood of the node given its parents, and its free parameters."""
    if not (
        score._is_likelihood or (score._penalises_gaussians and family.node.name in rows.numbers)
    ):
        raise BnlabError(
            f"The score {score._name!r} is for full tables, and {family.node.name!r} is a "
            f"{family.form} node. Use the score 'bic', or pass the network's dag."
        )
    roots = [
        Family(p, (), "table" if p.name in rows.column else "gaussian") for p in family.parents
    ]
    with warnings.catch_warnings(action="ignore", category=BnlabWarning):
        *parents, node = fit_families(rows, [*roots, family], 0.0)
    by_row = ExactInference([*parents, node]).log_joint(rows)[:, 0]
    if parents:
        by_row = by_row - ExactInference(parents).log_joint(rows)[:, 0]
    total = by_row.sum() if rows.weights is None else (by_row * rows.weights).sum()
    return float(total), node.n_parameters


@documented
def score_structure(
    dag: GraphLike,
    data: Any,
    *,
    score: ScoreLike = "bic",
    equivalent_sample_size: float | None = None,
    numeric: Numeric = "gaussian",
    bins: int = 10,
    missing: str = "skip",
    categorical: ColumnChoice = None,
    sample_weight: Any = None,
    interventions: Any = None,
) -> float:
    """Score a graph on a table.

    Parameters
    ----------
    dag : DAG, mapping or Network
        The graph. A network reads the table with its own states and cut points, and each of its
        nodes is scored as the kind that it is.
    data : DataFrame
        The table. Columns that are not in the graph are ignored.

    Returns
    -------
    float
        In natural logarithms, and higher is better. With missing values, the likelihood is that of
        the observed cells, maximised by EM. Marginal likelihoods, and tables with
        interventions, are counted on the complete rows.
    """
    measure = make_score(score, equivalent_sample_size)
    options = ColumnOptions(numeric, bins, missing)
    rows, forms = encode_for(dag, data, options, categorical, sample_weight, interventions)
    graph, kinds = numbered(graph_of(dag), rows, forms), own_kinds(dag, rows, forms)
    return (score_incomplete if has_missing(rows) else _total)(graph, rows, measure, kinds)
