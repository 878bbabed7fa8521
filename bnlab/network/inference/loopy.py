"""Loopy belief propagation as a method of inference."""

import math
from collections.abc import Sequence

import numpy as np

from bnlab.approximation.loopy import Loopy
from bnlab.elimination.factor_graph import agreeing
from bnlab.elimination.factors import Scope
from bnlab.errors import warn
from bnlab.network.inference.base import Posteriors
from bnlab.network.inference.estimating import IMPOSSIBLE, Approximate, Estimates, Estimator
from bnlab.network.inference.reduction import Findings, Whole
from bnlab.registry import register


@register("loopy")
class LoopyInference(Estimator):
    """Quick, and exact where the graph has no loop. Its error is not known, and is given as NaN."""

    def estimate(
        self, findings: Findings, scopes: Sequence[Scope], budget: Approximate, whole: Whole
    ) -> Estimates:
        wanted = {variable for scope in scopes for variable in scope}
        graph = self.reducer.graph(findings, wanted, whole, merges=False)
        if graph.log_scale == -math.inf or not (loopy := Loopy(graph)).is_possible:
            return IMPOSSIBLE
        if not loopy.has_settled:
            warn(
                "Loopy propagation did not settle, so its answer may be far off. "
                'method="approximate" gives one with a standard error.'
            )
        place, values = {variable: own for own, variable in enumerate(graph.variables)}, []
        for scope in scopes:
            joint = np.zeros([self.n_states[variable] for variable in scope])
            belief = loopy.belief(tuple(place[v] for v in scope if v in place))
            joint[agreeing(scope, graph.known)] = belief
            values.append(joint.ravel())
        errors = [np.full(len(own), math.nan) for own in values]
        return Estimates(loopy.log_total, Posteriors(values, errors, "loopy"))
