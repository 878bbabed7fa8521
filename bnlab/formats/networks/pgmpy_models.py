"""To and from pgmpy's discrete and linear Gaussian networks."""

from typing import Any

import numpy as np

from bnlab.data.variables import ContinuousVariable
from bnlab.distributions.gaussian import Gaussian
from bnlab.distributions.labelled import typed_variable
from bnlab.errors import BnlabError, listing, warn
from bnlab.formats.networks.declared import DeclaredNode, check_matched, network_of
from bnlab.formats.networks.writing import full_tables
from bnlab.network.network import Network
from bnlab.statistics.families import Family


def to_pgmpy(network: Network) -> Any:
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    gaussians: list[Any] = [n for n in network.distributions.values() if isinstance(n, Gaussian)]
    if len(gaussians) == len(network.nodes):
        model = LinearGaussianBayesianNetwork()
        cpds = [
            LinearGaussianCPD(
                node.name,
                [node.intercept[0], *node.slopes[0]],
                float(np.sqrt(node.variance[0])),
                list(node.inputs),
            )
            for node in gaussians
        ]
    else:
        model = DiscreteBayesianNetwork()
        tables = full_tables(network.distributions.values(), "pgmpy's discrete network")
        if lost := [t.name for t in tables if t.node.cuts is not None or t.node.missing_is_state]:
            warn(
                f"pgmpy has no place for the cut points or the missing state of {listing(lost)}: "
                "they become ordinary states."
            )
        cpds = [
            TabularCPD(
                table.name,
                table.node.n_states,
                table.dense().reshape(-1, table.node.n_states).T.copy(),
                [axis.name for axis in table.axes] or None,
                [axis.n_states for axis in table.axes] or None,
                {axis.name: list(axis.states) for axis in (table.node, *table.axes)},
            )
            for table in tables
        ]
    model.add_nodes_from(network.nodes)
    model.add_edges_from(network.arcs)
    model.add_cpds(*cpds)
    return model


def from_pgmpy(model: Any) -> Network:
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    is_discrete = isinstance(model, DiscreteBayesianNetwork) and all(
        hasattr(cpd, "state_names") for cpd in model.cpds
    )
    if not (is_discrete or isinstance(model, LinearGaussianBayesianNetwork)):
        raise BnlabError(
            "from_pgmpy takes a DiscreteBayesianNetwork or a LinearGaussianBayesianNetwork, "
            f"not a {type(model).__name__}."
        )
    check_matched(map(str, model.nodes), [str(cpd.variable) for cpd in model.cpds])
    by_node = {cpd.variable: cpd for cpd in model.cpds}
    cpds = [by_node[node] for node in model.nodes]
    for cpd in cpds:
        if set(cpd.variables[1:]) != set(model.predecessors(cpd.variable)):
            raise BnlabError(f"The arcs into {cpd.variable!r} are not the parents in its table.")
    if isinstance(model, LinearGaussianBayesianNetwork):
        return Network(map(_gaussian, cpds))
    return network_of([_declared(cpd, by_node) for cpd in cpds])


def _declared(cpd: Any, by_node: dict[Any, Any]) -> DeclaredNode:
    """Each pgmpy table has its own list of a parent's states, which may be in another order."""
    values = np.moveaxis(np.asarray(cpd.values), 0, -1)
    for axis, parent in enumerate(cpd.variables[1:]):
        here, there = list(cpd.state_names[parent]), list(by_node[parent].state_names[parent])
        if set(here) != set(there):
            raise BnlabError(
                f"The table of {cpd.variable!r} gives {parent!r} the states {listing(here)}, "
                f"but its own has {listing(there)}."
            )
        values = values.take([here.index(state) for state in there], axis)
    variable = typed_variable(str(cpd.variable), cpd.state_names[cpd.variable])
    return DeclaredNode(variable, list(map(str, cpd.variables[1:])), values)


def _gaussian(cpd: Any) -> Gaussian:
    node, *parents = (ContinuousVariable(str(name)) for name in cpd.variables)
    beta, deviation = np.array(cpd.beta, np.float64), np.array([cpd.std], np.float64)
    if beta.shape != (len(parents) + 1,) or not np.isfinite([*beta, *deviation]).all():
        raise BnlabError(f"{node.name!r} needs a finite intercept, and a slope for each parent.")
    if deviation[0] <= 0:
        raise BnlabError(f"The deviation of {node.name!r} must be above zero.")
    return Gaussian(
        Family(node, tuple(parents), "gaussian"), beta[:1], beta[None, 1:], deviation**2
    )
