"""How much attributes say about each other once the class is known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlab.classifiers.training_set import TrainingSet
from bnlab.data.labelled import Labelled
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable
from bnlab.graph.dag import DAG
from bnlab.kernels.compiler import Array
from bnlab.network.fitting import count_families
from bnlab.network.schema import ColumnOptions, settle_schema
from bnlab.statistics.families import Family
from bnlab.statistics.information import (
    discrete_information,
    information_matrices,
    mean_log_deviation,
)

Arc = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Dependence:
    """Matrices ``[parent, child]`` over the attributes that can take part in an arc.

    ``nats`` is the mutual information given the class, or -inf for an arc that is not possible.
    ``rows`` is the weight of the rows in which both are present.
    """

    names: list[str]
    nats: Array
    rows: Array

    @classmethod
    def of(cls, training: TrainingSet) -> Dependence:
        is_discrete, forms = training.schema.is_discrete, training.schema.forms
        names = [name for name in training.attributes if can_link(training, name)]
        discrete = [place for place, name in enumerate(names) if is_discrete(name)]
        among = _among_discrete(training, [names[place] for place in discrete])
        if len(discrete) == len(names):
            np.fill_diagonal(among[0], -np.inf)
            return cls(names, *among)
        nats, rows = np.full((len(names), len(names)), -np.inf), np.zeros((len(names), len(names)))
        block = np.ix_(discrete, discrete)
        nats[block], rows[block] = among
        numeric_arcs = {
            n for n in names if not is_discrete(n) and training.schema.has_numeric_arcs(n)
        }
        places = [
            (parent, child)
            for child, name in enumerate(names)
            if not is_discrete(name)
            for parent, other in enumerate(names)
            if is_discrete(other) or (parent < child and {other, name} <= numeric_arcs)
        ]
        if places:
            parents, children = np.transpose(places)
            found = arc_information(training, [(names[i], names[j]) for i, j in places])
            nats[parents, children], rows[parents, children] = found
            kinds = np.array([forms[name] for name in names])
            either_way = kinds[parents] == kinds[children]
            for matrix, values in zip((nats, rows), found, strict=True):
                matrix[children[either_way], parents[either_way]] = values[either_way]
        np.fill_diagonal(nats, -np.inf)
        return cls(names, nats, rows)


def _among_discrete(training: TrainingSet, names: Sequence[str]) -> tuple[Array, Array]:
    pairs = training.count_pairs()
    if not pairs:
        return information_matrices(training.source, names, training.target)
    counted = {variable.name: place for place, variable in enumerate(pairs.variables)}
    chosen = [counted[name] for name in names]
    nats, rows = (matrix.take(chosen, 0).take(chosen, 1) for matrix in pairs.information)
    return nats, rows


def can_link(training: TrainingSet, name: str) -> bool:
    """Text, and a column with one state or no values, get no arcs to or from other attributes."""
    variable = training.schema.variables[name]
    if isinstance(variable, DiscreteVariable):
        return variable.n_states > 1
    return isinstance(variable, ContinuousVariable) and name not in training.survey.blank


def arc_information(
    training: TrainingSet, arcs: Sequence[Arc], *, given_class: bool = True
) -> tuple[Array, Array]:
    """Each arc's mutual information in nats, and its rows. Numeric children count as Gaussian."""
    variables = training.schema.variables
    is_discrete = np.array(
        [isinstance(variables[child], DiscreteVariable) for _, child in arcs], bool
    )
    nats, rows = np.zeros(len(arcs)), np.zeros(len(arcs))
    discrete = [arcs[place] for place in np.flatnonzero(is_discrete).tolist()]
    given = training.target if given_class else None
    nats[is_discrete], rows[is_discrete] = discrete_information(training.source, discrete, given)

    numeric = np.flatnonzero(~is_discrete).tolist()
    above = (training.classes,) if given_class else ()
    families = {}
    for parent, child in (arcs[place] for place in numeric):
        families[parent, child] = Family(variables[child], (*above, variables[parent]), "gaussian")
        families[child, child] = Family(variables[child], above, "gaussian")
    statistics = count_families(training.source, list(families.values()))
    spread = dict(zip(families, map(mean_log_deviation, statistics), strict=True))
    for place in numeric:
        (with_parent, rows[place]), child = spread[arcs[place]], arcs[place][1]
        nats[place] = max(spread[child, child][0] - with_parent, 0) if rows[place] else 0
    return nats, rows


def class_information(training: TrainingSet, names: Sequence[str]) -> Array:
    """Each attribute's mutual information with the class, in nats."""
    tables = [training.pairs and training.pairs.table([name, training.target]) for name in names]
    if tables and all(tables):
        return np.array([table.information() for table in tables if table])
    return arc_information(training, [(training.target, n) for n in names], given_class=False)[0]


def arc_strengths(training: TrainingSet, graphs: Sequence[DAG]) -> dict[Arc, float]:
    """For each arc between attributes, their mutual information given the class."""
    variables = training.schema.variables
    arcs = [
        arc
        for arc in dict.fromkeys(arc for dag in graphs for arc in dag.arcs)
        if training.target not in arc and not isinstance(variables[arc[1]], TextVariable)
    ]
    strengths = dict.fromkeys(arcs, 0.0)
    if training.pairs and arcs:
        place = {variable.name: i for i, variable in enumerate(training.pairs.variables)}
        nats = training.pairs.information[0]
        strengths |= {(a, b): float(nats[place[a], place[b]]) for a, b in arcs if b in place}
        arcs = [arc for arc in arcs if arc[1] not in place]
    if arcs:
        strengths |= zip(arcs, arc_information(training, arcs)[0].tolist(), strict=True)
    return strengths


def conditional_dependence(
    X: Any, y: Any, sample_weight: Any = None, *, beyond_chance: bool = False
) -> pd.DataFrame:
    """I(a; b | class) in nats for each pair of attributes, as TAN sees them.

    Parameters
    ----------
    X, y, sample_weight : as for a classifier's ``fit``.
    beyond_chance : whether to take off what independent attributes with as many states would show
        on these rows (Miller and Madow's correction).

    Returns
    -------
    A square frame, with 0 on the diagonal.
    """
    labelled = Labelled.of(X, y, sample_weight)
    table = labelled.table()
    survey = table.survey()
    schema = settle_schema(table, survey, ColumnOptions("mdl"), labelled.target)
    training = TrainingSet(table, survey, schema, labelled.target, 0.0, None)
    found = Dependence.of(training)
    nats = found.nats
    if beyond_chance and found.names:
        families = [schema.family(name, [labelled.target]) for name in found.names]
        counted = count_families(training.source, families)
        free = np.array([np.count_nonzero(each.observed, axis=-1) for each in counted]).clip(1) - 1
        nats = nats - free @ free.T / (2 * np.maximum(found.rows, 1))
    return pd.DataFrame(np.maximum(nats, 0), found.names, found.names)
