"""Scoring the nodes of a network that are neither full tables nor Gaussians, such as noisy-ORs."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace

from bnlab.data.dataset import Dataset
from bnlab.errors import BnlabError, BnlabWarning
from bnlab.learning.independence import IndependenceTest, likelihood_ratio_test
from bnlab.learning.observed import complete_rows
from bnlab.learning.scorer import node_names
from bnlab.learning.scores.base import Score
from bnlab.network.fitting import fit_families
from bnlab.network.inference import Inference
from bnlab.statistics.families import Family


def own_kinds(model: object, data: Dataset) -> dict[str, Family]:
    """By node, the families of a network that a search would score as another kind.

    A graph has none, and nor has a network whose columns were read in another way than its own.
    """
    families = (node.family for node in getattr(model, "distributions", {}).values())
    return {
        family.node.name: family
        for family in families
        if family.form not in ("table", "gaussian")
        and all(data.variables.get(each.name) == each for each in (family.node, *family.parents))
    }


def family_score(family: Family, data: Dataset, score: Score) -> float:
    """The penalised log-likelihood of a node of its own kind, on the rows that observe it."""
    rows = _observing(family, data)
    log_likelihood, size = _fit(family, rows, score)
    return log_likelihood - score.price(rows.total_weight) * size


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
        yield parent.name, gain - score.price(rows.total_weight) * (size - fewer), test


def _observing(family: Family, data: Dataset) -> Dataset:
    rows = complete_rows(data, sorted(map(node_names(data).index, family.names)))
    if not rows.n_rows:
        raise BnlabError(f"No row has values for {family.node.name!r} and all of its parents.")
    return rows


def _fit(family: Family, rows: Dataset, score: Score) -> tuple[float, int]:
    """The maximised log-likelihood of the node given its parents, and its free parameters."""
    if not score.is_likelihood:
        raise BnlabError(
            f"The score {score.name!r} is for full tables, and {family.node.name!r} is a "
            f"{family.form} node. Use the score 'bic', or pass the network's dag."
        )
    roots = [Family(parent, (), "table") for parent in family.parents]
    with warnings.catch_warnings(action="ignore", category=BnlabWarning):
        *parents, node = fit_families(rows, [*roots, family], 0.0)
    by_row = Inference([*parents, node]).log_joint(rows)[:, 0]
    if parents:
        by_row = by_row - Inference(parents).log_joint(rows)[:, 0]
    total = by_row.sum() if rows.weights is None else (by_row * rows.weights).sum()
    return float(total), node.n_parameters
