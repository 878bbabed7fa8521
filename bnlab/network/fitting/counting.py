"""Counting the statistics of families, and estimating their distributions."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from bnlab.data.dataset import Dataset, Source, with_interventions
from bnlab.distributions.base import Distribution, check_parents
from bnlab.distributions.smoothing import MEstimate, Smoothing
from bnlab.errors import unknown
from bnlab.kernels.codes import distinct_rows
from bnlab.statistics.families import Family, Statistic, take_statistics
from bnlab.types import Array


def count_families(source: Source, families: Sequence[Family]) -> list[Statistic]:
    """One pass over the rows for all the families."""
    return source.total(partial(take_statistics, families=families)) if families else []


def fit_families(
    source: Source,
    families: Sequence[Family],
    smoothing: Smoothing,
    count: Callable[[Source, Sequence[Family]], list[Statistic]] = count_families,
) -> list[Distribution]:
    """Check every family, count them all, then smooth."""
    check_estimable(source, families, smoothing)
    statistics = count(source, families)
    return [f.kind.estimate(f, s, smoothing) for f, s in zip(families, statistics, strict=True)]


def check_estimable(source: Source, families: Sequence[Family], smoothing: Smoothing) -> None:
    for name in (isinstance(smoothing, MEstimate) and smoothing.priors) or ():
        if name not in source.variables:
            raise unknown("node in MEstimate's priors", name, source.variables)
    for family in families:
        check_parents(family)
        family.kind.check(family, smoothing)


def by_experiment(
    data: Dataset, nodes: Sequence[Distribution]
) -> Iterator[tuple[Array, Sequence[Distribution]]]:
    """The rows in which the same nodes were set, and the network with no arcs into those."""
    if not data.interventions:
        yield np.arange(data.n_rows), nodes
        return
    plain = with_interventions(data, {})
    roots = [
        Family(data.variables[name], (), "table" if name in data.column else "gaussian")
        for name in data.interventions
    ]
    cut = dict(zip(data.interventions, fit_families(plain, roots, 1.0), strict=True))
    masks = [rows.view(np.uint8) for rows in data.interventions.values()]
    examples, places = distinct_rows(masks, data.n_rows)
    for place, example in enumerate(examples):
        own = {name: cut[name] for name, rows in data.interventions.items() if rows[example]}
        yield np.flatnonzero(places == place), [own.get(node.name, node) for node in nodes]
