"""The pool as JSON values: docs/saved-models.md describes them.

Deep tables would take far more room than the binned rows that they are counted from, so the rows
are what is saved. Every setting that a prediction depends on is saved too, so that changing a
default never changes what a file answers.
"""

from collections.abc import Mapping

import numpy as np

from bnlab.classifiers.ensemble import entries
from bnlab.classifiers.ensemble.additive import AdditiveMember
from bnlab.classifiers.ensemble.discrete import DEPTH, Draw
from bnlab.classifiers.ensemble.exemplars import ExemplarMember
from bnlab.classifiers.ensemble.fixed import FixedMembers, Member, Term
from bnlab.classifiers.ensemble.gaussian import GaussianMember
from bnlab.classifiers.ensemble.grid import Grid, View, numbered_bins
from bnlab.classifiers.ensemble.pool import Pool, RandomMembers
from bnlab.data.dataset import code_type
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.distributions.gaussian import Gaussian
from bnlab.distributions.smoothing import Backoff, Smoothing, fixed_m
from bnlab.distributions.tables import DenseTable
from bnlab.network.network import Network
from bnlab.statistics.families import Family
from bnlab.statistics.held_out import Instances
from bnlab.types import Record

_MEMBERS: dict[str, type[Member]] = {
    "additive": AdditiveMember,
    "exemplars": ExemplarMember,
    "gaussian": GaussianMember,
}


def pool_record(pool: Pool) -> Record:
    discrete, grid, rows = pool.discrete, pool.discrete.grid, pool.discrete.rows
    return {
        "prior": pool.prior.tolist(),
        "weights": pool.weights.tolist(),
        "backoff": fixed_m(discrete.smoothing) if isinstance(discrete.smoothing, Backoff) else None,
        "temperature": discrete.temperature,
        "doubt": discrete.shrinkage,
        "shares": discrete.n_shares,
        "grid": [
            {"name": v.name} | ({"cuts": v.cuts, "missing": v.missing_is_state} if fine else {})
            for v, fine in zip(grid.variables, grid.fine, strict=True)
        ],
        "rows": entries.labels_record(rows.classes, rows.weights)
        | {"codes": entries.packed(rows.codes, rows.codes.dtype.name)},
        "draws": [
            draw.view.record()
            | {
                "parents": [[p for p in line if p >= 0] for line in draw.families[:, 1:].tolist()],
                "class_parents": draw.class_parents.tolist(),
                "class_backoff": draw.table_m,
            }
            for draw in discrete.draws
        ],
        "members": [
            {"title": entry.title, "doubt": entry.shrinkage} | entry.member.record()
            for entry in pool.fixed.entries
        ],
    }


def read_pool(
    record: Record,
    variables: Mapping[str, Variable],
    target: DiscreteVariable,
    smoothing: Smoothing,
    networks: tuple[Network, ...],
) -> Pool:
    grid, n_classes = _read_grid(record["grid"], variables), target.n_states
    rows = _read_rows(record["rows"], grid, n_classes)
    draws = tuple(_read_draw(entry, grid) for entry in record["draws"])
    entries.require(draws, "draws")
    (n_shares,) = entries.places([record["shares"]], "shares", 1, len(rows) + 1).tolist()
    if record["backoff"] is not None:
        smoothing = Backoff(record["backoff"])
    temperature = float(entries.positive(record, "temperature"))
    discrete = RandomMembers(
        grid, rows, draws, smoothing, n_shares, temperature, _shrinkage(record)
    )
    naive = None
    if networks:
        nodes = networks[0].distributions.values()
        naive = Network(node for node in nodes if node.axes or node.name == target.name)
    terms = tuple(_read_term(entry, grid, variables, n_classes) for entry in record["members"])
    fixed = FixedMembers(terms, naive)
    weights = entries.numbers(
        record, "weights", 1 + len(discrete.term_names()) + len(fixed.term_names())
    )
    return Pool(target, discrete, fixed, entries.positive(record, "prior", n_classes), weights)


def over_all(network: Network, variables: Mapping[str, Variable]) -> Network:
    """The network with an idle node for each other variable, as a saved network must have."""
    nodes: list[Distribution] = list(network.distributions.values())
    for name, variable in variables.items():
        if name in network.variables:
            continue
        assert not isinstance(variable, TextVariable)
        if isinstance(variable, DiscreteVariable):
            first = np.eye(1, variable.n_states)[0]
            nodes.append(DenseTable(Family(variable, (), "table"), first))
        else:
            family = Family(variable, (), "gaussian")
            nodes.append(Gaussian(family, np.zeros(1), np.zeros((1, 0)), np.ones(1)))
    return Network(nodes)


def _read_grid(records: list[Record], variables: Mapping[str, Variable]) -> Grid:
    columns = []
    for entry in records:
        variable = variables[entry["name"]]
        if isinstance(variable, ContinuousVariable):
            entries.require(
                (np.diff(entries.numbers(entry, "cuts", len(entry["cuts"]))) > 0).all(), "cuts"
            )
            variable = numbered_bins(variable.name, entry["cuts"], bool(entry["missing"]))
        assert isinstance(variable, DiscreteVariable)
        columns.append(variable)
    return Grid(columns, [isinstance(variables[v.name], ContinuousVariable) for v in columns])


def _read_rows(record: Record, grid: Grid, n_classes: int) -> Instances:
    classes, weights = entries.read_labels(record, n_classes)
    codes = entries.unpacked(record, "codes", len(grid.slots), len(classes))
    entries.require(codes.dtype.kind == "u" and (codes.max(axis=1) < grid.slots).all(), "codes")
    return Instances(
        codes.astype(code_type(grid.variables)), grid.slots, classes, n_classes, weights
    )


def _read_draw(record: Record, grid: Grid) -> Draw:
    view = View.read(record, grid)
    families = np.full((len(view.columns), DEPTH + 1), -1, np.int64)
    for place, parents in zip(range(len(families)), record["parents"], strict=True):
        families[place, : len(parents) + 1] = [place, *entries.places(parents, "parents", 0, place)]
    class_parents = entries.places(record["class_parents"], "class_parents", 0, len(families))
    return Draw(view, families, class_parents, float(entries.positive(record, "class_backoff")))


def _read_term(
    record: Record, grid: Grid, variables: Mapping[str, Variable], n_classes: int
) -> Term:
    entries.require(record["kind"] in _MEMBERS, "kind")
    numeric = (isinstance(variables[name], ContinuousVariable) for name in record.get("names", ()))
    entries.require(all(numeric), "names")
    member = _MEMBERS[record["kind"]].read(record, grid, n_classes)
    return Term(str(record["title"]), member, _shrinkage(record))


def _shrinkage(record: Record) -> float:
    entries.require(0 < record["doubt"] < 1, "doubt")
    return float(record["doubt"])
