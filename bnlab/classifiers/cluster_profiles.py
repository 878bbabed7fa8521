"""What sets each cluster apart, as a table and in words."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable
from bnlab.distributions.base import Distribution
from bnlab.elimination.normalising import safe_log
from bnlab.kernels.compiler import Array

_TRAITS = 4
_WORDS = 8
_ABOVE_THE_FLOOR = 1.5
_TELLING = 0.02  # In nats: a column that differs less from the whole table is not mentioned.


class _Trait(NamedTuple):
    divergence: float
    words: str


def profile_table(columns: list[Distribution], shares: Array) -> pd.DataFrame:
    """A row for each state's probability, mean and deviation; a column a cluster, then all."""
    lines: dict[tuple[str, object], list[float]] = {("(share of rows)", ""): [*shares, 1.0]}
    for node in columns:
        for label, by_cluster, overall in _lines(node, shares):
            lines[node.name, label] = [*by_cluster, overall]
    index = pd.MultiIndex.from_tuples(list(lines), names=["column", "value"])
    return pd.DataFrame(list(lines.values()), index, [*range(len(shares)), "all"])


def describe_clusters(columns: list[Distribution], shares: Array) -> list[str]:
    lines = []
    for cluster, share in enumerate(shares):
        traits = sorted((_trait(node, shares, cluster) for node in columns), key=lambda t: -t[0])
        telling = [trait.words for trait in traits[:_TRAITS] if trait.divergence > _TELLING]
        lines += ["", f"Cluster {cluster}: {share:.1%} of the rows"]
        lines += [f"  {words}" for words in telling or ["much like the whole table"]]
    return lines


def _lines(node: Distribution, shares: Array) -> Iterator[tuple[object, Array, float]]:
    variable = node.family.node
    if isinstance(variable, DiscreteVariable):
        yield from zip(variable.states, node.dense().T, shares @ node.dense(), strict=True)
    elif isinstance(variable, ContinuousVariable):
        means, variances, mean, variance = _moments(node, shares)
        yield "mean", means, mean
        yield "deviation", np.sqrt(variances), variance**0.5


def _trait(node: Any, shares: Array, cluster: int) -> _Trait:
    """How far a column in this cluster is from the same column overall, and in what way."""
    variable = node.family.node
    if isinstance(variable, ContinuousVariable):
        means, variances, mean, variance = _moments(node, shares)
        own, ratio = means[cluster], variances[cluster] / variance
        return _Trait(
            ((own - mean) ** 2 / variance + ratio - 1 - np.log(ratio)) / 2,
            f"{node.name} is {_measured(own, variances[cluster])} "
            f"(overall {_measured(mean, variance)})",
        )
    line, usual = node.probabilities[cluster], shares @ node.probabilities
    surprise = line * safe_log(
        np.divide(line, usual, out=np.ones_like(line), where=line * usual > 0)
    )
    if isinstance(variable, TextVariable):
        # Smoothing gives every word that the cluster never used its least probability.
        typical = np.flatnonzero((surprise > 0) & (line > _ABOVE_THE_FLOOR * line.min()))
        typical = typical[np.argsort(-surprise[typical], kind="stable")[:_WORDS]]
        words = ", ".join(str(variable.vocabulary[at]) for at in typical)
        return _Trait(surprise.sum() * bool(words), f"{node.name} often has {words}")
    code = int(surprise.argmax())
    return _Trait(
        surprise.sum(),
        f"{node.name} is {variable.states[code]} in {line[code]:.0%} (overall {usual[code]:.0%})",
    )


def _moments(node: Distribution, shares: Array) -> tuple[Array, Array, float, float]:
    """The means and variances by cluster, and then over all."""
    means, variances = node.densities[0].moments()
    variances = np.maximum(variances, np.finfo(float).tiny)
    mean = float(shares @ means)
    return means, variances, mean, float(shares @ (variances + (means - mean) ** 2))


def _measured(mean: float, variance: float) -> str:
    """Mean ± deviation, to the deviation's second digit."""
    decimals = max(0, 1 - int(np.floor(np.log10(variance) / 2)))
    return f"{mean:.{decimals}f} ± {variance**0.5:.{decimals}f}"
