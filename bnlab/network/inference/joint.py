"""The joint posterior of several numbers."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from bnlab.distributions.base import Distribution, context_index
from bnlab.network.answers import JointMixture, Mixture
from bnlab.network.evidence import Case
from bnlab.network.inference.base import Inference
from bnlab.network.inference.numeric import configured, mixture, mixture_axes
from bnlab.statistics.counts import Axes
from bnlab.types import Array


def joint_axes(inference: Inference, nodes: Sequence[Distribution], case: Case) -> Axes:
    """The unobserved discrete nodes whose joint posterior weighs the components."""
    groups = inference._groups_of([node.name for node in nodes], case.data, case.soft)
    grouped = {name for group in groups for name in group.unknown}
    alone = (mixture_axes(inference, node, case) for node in nodes if node.name not in grouped)
    return tuple(dict.fromkeys(a for axes in (*(g.axes for g in groups), *alone) for a in axes))


def joint_mixture(
    inference: Inference, nodes: Sequence[Distribution], case: Case, free: Axes, weights: Array
) -> JointMixture:
    """From the posterior ``weights`` of ``free``. Given those, only Gaussian nodes covary."""
    names, contexts = [node.name for node in nodes], np.flatnonzero(weights)
    rows, states = configured(case, free, contexts)
    means, covariances = (
        np.zeros((len(contexts), len(names))),
        np.zeros((len(contexts), len(names), len(names))),
    )
    densities: dict[tuple[int, ...], Callable[[Array], Array]] = {}
    for group in inference._groups_of(names, case.data, case.soft):
        own = [name for name in names if name in group.unknown]
        places, inner = tuple(map(names.index, own)), list(map(group.unknown.index, own))
        found = group.posterior(rows, states, rows.n_rows)
        means[:, places] = found.mean[:, inner]
        covariances[:, np.c_[list(places)], places] = found.covariance[:, np.c_[inner], inner]
        densities[places] = partial(group.densities, own, rows, states, found.log_mass)
    for place in sorted(set(range(len(names))).difference(*densities)):
        alone = mixture(inference, nodes[place], case, free, 1.0 * (weights > 0))
        shares, centres, deviations = alone._arrays
        belongs = pd.factorize(alone.components.index)[0]
        means[:, place] = mean = np.bincount(belongs, shares * centres)
        spread = deviations**2 + (centres - mean[belongs]) ** 2
        covariances[:, place, place] = np.bincount(belongs, shares * spread)
        densities[place,] = partial(_by_configuration, alone, belongs)

    def density(points: Array) -> Array:
        return np.asarray(np.prod([own(points[:, at]) for at, own in densities.items()], axis=0))

    index = context_index(free)[contexts]
    return JointMixture(
        pd.Series(weights[contexts], index, name="weight"),
        pd.DataFrame(means, index, names),
        covariances,
        density,
    )


def _by_configuration(alone: Mixture, belongs: Array, points: Array) -> Array:
    total = np.zeros((belongs.max() + 1, len(points)))
    np.add.at(total, belongs, alone._arrays[0, :, None] * alone._densities(points[:, 0]))
    return total
