"""A hidden node under the class, which lets each class be a mixture of several kinds of case."""

import numpy as np

from bnlab.classifiers.training import Training
from bnlab.data.dataset import merged_rows, with_empty_columns
from bnlab.data.labelled import free_name
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.smoothing import Backoff
from bnlab.errors import warn
from bnlab.graph.dag import DAG
from bnlab.kernels.threads import one_blas_thread
from bnlab.network.fitting.em import EMSettings, best_run, variance_floors
from bnlab.network.fitting.expectation import expect
from bnlab.network.fitting.schema import Schema
from bnlab.network.network import Network

MAX_HIDDEN_STATES = 254

_RESTARTS, _MOST_STEPS, _SETTLED = 3, 100, 1e-3


def hidden_variable(training: Training, n_states: int) -> DiscreteVariable:
    name = free_name("subclass", tuple(training._survey.variables))
    return DiscreteVariable(name, tuple(range(1, n_states + 1)))


def fit_with_hidden_node(training: Training, dag: DAG, n_states: int) -> Network:
    """The graph with a new child of the class above all its other children, fitted by EM."""
    target, hidden = training.target, hidden_variable(training, n_states)
    if not dag.children(target):
        warn("The class has no children in this graph, so its hidden node changes nothing.")
    parents = {node: list(dag.parents(node)) for node in dag} | {hidden.name: [target]}
    for child in dag.children(target):
        parents[child].insert(parents[child].index(target) + 1, hidden.name)
    schema = Schema(
        training.schema.variables | {hidden.name: hidden},
        training.schema.forms | {hidden.name: "table"},
    )
    graph = DAG(parents)
    families = [schema.family(node, graph.parents(node)) for node in graph.topological_order]
    rows = training.encoded
    rows = with_empty_columns(merged_rows(rows.without(rows.variables.keys() - set(dag))), [hidden])

    # Back-off maximises no objective, so EM adds one, and only the last estimate backs off.
    smoothing = 1.0 if isinstance(training.smoothing, Backoff) else training.smoothing
    settings = EMSettings(smoothing, _RESTARTS, _MOST_STEPS, _SETTLED)
    with one_blas_thread():
        run = best_run(rows.without([hidden.name]), families, settings, np.random.default_rng(0))
        statistics = expect(run.nodes, rows).statistics
    floors = variance_floors(rows, families, [hidden.name])
    nodes = {
        name: family.kind.estimate(family, statistics[name], training.smoothing).floored(floor)
        for family, (name, floor) in zip(families, floors.items(), strict=True)
    }
    order = dict.fromkeys([target, hidden.name, *dag])
    return Network(training._with_class_prior(nodes[name]) for name in order)
