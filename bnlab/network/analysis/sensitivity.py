"""Sensitivity analysis: which parameters an answer hangs on.

The probability of any evidence is linear in one row of one table, so a posterior is a ratio of two
linear functions of a parameter (Coupé and van der Gaag 2002). Two passes give both, for them all.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab.distributions.base import Distribution
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import BnlabError, listing, warn
from bnlab.network.evidence import Given, SoftEvidence, find_discrete, find_state
from bnlab.network.inference.exact import ExactInference, Propagation
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.network.network import Network


@dataclass(frozen=True, eq=False)
class ParameterList:
    """Every probability that a network's discrete nodes are made from, in their tables' order."""

    nodes: list[Distribution]
    labels: pd.DataFrame
    values: Array
    cpt_row: Array  # By parameter.

    @classmethod
    def of(cls, network: Network) -> ParameterList:
        nodes, labels, values, widths = [], [], [np.zeros(0)], []
        for node in network.distributions.values():
            parameters = node.parameter_rows()
            if parameters is not None:
                nodes.append(node)
                labels += [
                    (node.name, given, state, node.parameter_name(given, state))
                    for given in parameters.given
                    for state in parameters.states
                ]
                values.append(parameters.probabilities.ravel())
                widths += [len(parameters.states)] * len(parameters.given)
        frame = pd.DataFrame(
            labels, columns=["node", "parents", "state", "parameter"], dtype=object
        )
        return cls(nodes, frame, np.concatenate(values), np.repeat(np.arange(len(widths)), widths))

    def slopes(self, inference: ExactInference, propagation: Propagation) -> Array:
        """Of log P(evidence) by each parameter, the rest of its row being scaled in proportion.

        Where the rest is all zeros, it shares the change evenly.
        """

        def by_cell(table: Distribution) -> Array:
            is_in = table.name in inference.number
            return propagation.derivative(table.name) if is_in else np.zeros_like(table.dense())

        by_node = (
            node.parameter_gradient([by_cell(table) for table in node.tables])
            for node in self.nodes
        )
        alone = np.concatenate([np.zeros(0), *(gradient.ravel() for gradient in by_node)])

        def of_others(terms: Array) -> Array:
            return np.asarray(np.bincount(self.cpt_row, terms)[self.cpt_row] - terms)

        rest, n_others = of_others(self.values), of_others(np.ones(len(alone)))
        evenly = np.divide(of_others(alone), n_others, out=alone.copy(), where=n_others > 0)
        return np.asarray(
            alone - np.divide(of_others(alone * self.values), rest, out=evenly, where=rest > 1e-12)
        )


def sensitivities(
    network: Network, target: str, state: Any, evidence: Given, spread: float
) -> pd.DataFrame:
    if not isinstance(spread, Real) or not 0 < spread <= 1:
        raise BnlabError(f"spread must be above 0 and at most 1; got {spread!r}.")
    variable, case = find_discrete(network.variables, target), network._case(evidence)
    code, parameters = find_state(variable, state), network._parameter_list
    if numeric := [node.name for node in network.inference.densities if node.n_parameters]:
        warn(f"The parameters of {listing(numeric)} are left out: they are not probabilities.")

    inference = network.inference
    try:
        whole = inference.propagate(case.data, case.soft)
    except TooCostlyError:  # The nodes that bear on the answer may fit; the rest have no slope.
        inference = ExactInference(case.bearing_on(inference.nodes, [variable.name]))
        whole = inference.propagate(case.data, case.soft)
    if whole.log_evidence == -math.inf:
        raise case.impossible()
    posterior = float(whole.marginals()[inference.number[variable.name]][code])
    of_evidence = parameters.slopes(inference, whole)
    # An impossible state has no logarithm, so then the other states are asked about.
    codes = [code] if posterior else [other for other in range(variable.n_states) if other != code]
    part = replace(case, soft=[*case.soft, SoftEvidence.among(variable, codes)])
    gap = parameters.slopes(inference, inference.propagate(part.data, part.soft)) - of_evidence
    derivative = gap * (posterior or -1)

    def moved(step: Array) -> Array:
        scale = 1 + step * of_evidence  # Zero where the change would make the evidence impossible.
        change = np.divide(step * derivative, scale, out=np.zeros_like(step), where=scale > 1e-12)
        return np.asarray((posterior + change).clip(0, 1))

    order = np.argsort(-np.abs(derivative).round(13), kind="stable")
    columns = {name: column.to_numpy()[order] for name, column in parameters.labels.items()}
    names = columns.pop("parameter")
    frame = pd.DataFrame(columns, dtype=object).assign(
        derivative=derivative[order],
        probability=parameters.values[order],
        low=moved(-np.minimum(spread, parameters.values))[order],
        high=moved(np.minimum(spread, 1 - parameters.values))[order],
        parameter=names,
    )
    frame.attrs = {
        "target": variable.name,
        "state": variable.states[code],
        "posterior": posterior,
        "spread": spread,
    }
    return frame
