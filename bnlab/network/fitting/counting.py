"""Counting the statistics of families, and estimating their distributions."""

from collections.abc import Callable, Sequence
from functools import partial

from bnlab.data.dataset import Source
from bnlab.distributions.base import Distribution, check_parents
from bnlab.distributions.smoothing import MEstimate, Smoothing
from bnlab.errors import unknown
from bnlab.statistics.families import Family, Statistic, take_statistics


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
