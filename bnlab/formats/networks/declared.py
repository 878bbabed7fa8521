"""What reading any format comes to: nodes as the file declares them, made into a network."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bnlab.checks import as_number
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.distributions.decisions import DecisionNode, UtilityNode, childless
from bnlab.distributions.deterministic import DeterministicNode
from bnlab.distributions.tables import DenseTable
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.formats.networks.notes import StandIn, noted_name, with_listed_states
from bnlab.formats.networks.positions import without_stand_ins
from bnlab.graph.dag import DAG
from bnlab.network.network import Annotation, Network
from bnlab.statistics.families import Family
from bnlab.types import Array

MAX_FILE_CELLS = 20_000_000
MAX_PARENTS = 60  # numpy allows an array 64 axes.


def full_table(family: Family, cells: Any) -> DenseTable:
    """In ``cells`` the node's state varies fastest, then its last parent. None means uniform."""
    *parents, node = family.discrete
    shape = shape_of(family)
    if cells is None:
        return DenseTable(family, np.full(shape, 1 / node.n_states))
    return DenseTable.typed(node, parents, numbers(node.name, cells, shape))


def deterministic(family: Family, codes: Sequence[int]) -> Distribution:
    """From the code of the node's state in each configuration of its parents."""
    if len(codes) != (size := math.prod(shape_of(family)[:-1])):
        name = family.node.name
        raise BnlabError(f"{name!r} needs {size:,} resulting states, but has {len(codes):,}.")
    return DeterministicNode.of(family, np.array(codes))


class DeclaredNode(NamedTuple):
    """A node as a file gives it. Once its parents are known, ``build`` makes it from ``cells``."""

    variable: Variable
    parents: Sequence[str]
    cells: Any
    annotation: Annotation = Annotation()
    build: Callable[[Family, Any], Distribution] = full_table
    form: str = "table"
    note: str | None = None  # The property bnlab.
    experience: Sequence[str] = ()  # The count of each configuration, or one for all.


def as_decision(node: DeclaredNode) -> DeclaredNode:
    def build(family: Family, _: Any) -> Distribution:
        return DecisionNode.of(family.node, family.parents)

    return node._replace(cells=(), build=build, form="decision")


def as_utility(node: DeclaredNode, cells: Any, weight: float = 1) -> DeclaredNode:
    """In ``cells`` the last parent varies fastest. None is zero throughout."""

    def build(family: Family, _: Any) -> Distribution:
        name, size = family.node.name, math.prod(shape_of(family))
        values = None if cells is None else weight * numbers(name, cells, [size])
        return UtilityNode.of(name, family.parents, values)

    variable = ContinuousVariable(node.variable.name)
    return node._replace(variable=variable, cells=(), build=build, form="utility")


def network_of(nodes: Sequence[DeclaredNode], own: Annotation | None = None) -> Network:
    if not nodes:
        raise BnlabError("The file declares no nodes.")
    check_once("node", (node.variable.name for node in nodes))
    variables = {node.variable.name: node.variable for node in nodes}
    utilities, families = {node.variable.name for node in nodes if node.form == "utility"}, []
    for node in nodes:
        name = node.variable.name
        for parent in node.parents:
            if parent not in variables:
                raise unknown(f"parent of {name!r}", parent, variables)
            if parent in utilities:
                raise childless(parent, name)
        families.append(
            Family(node.variable, tuple(map(variables.__getitem__, node.parents)), node.form)
        )
        if isinstance(node.variable, DiscreteVariable) and families[-1].continuous_parents:
            raise BnlabError(f"The discrete node {name!r} cannot have a continuous parent.")
    check_cells(family for family in families if family.form != "noisy-max")
    built = [
        _with_experience(node.build(family, node.cells), node.experience)
        for node, family in zip(nodes, families, strict=True)
    ]
    names = [noted_name(node.variable.name, node.note) for node in nodes]
    return annotated(built, [node.annotation for node in nodes], own or Annotation(), names)


def _with_experience(node: Distribution, words: Sequence[str]) -> Distribution:
    """A word that is no number is no experience. In Hugin, one below 0 turns learning off."""
    rows = np.array([as_number(word) or 0 for word in words], float)
    is_learned = node.is_chance and node.n_parameters and node.family.is_dense_table
    if not rows.any() or rows.min() < 0 or not is_learned:
        return node
    if len(rows) not in (1, node.n_contexts):
        raise BnlabError(
            f"The experience of {node.name!r} needs {node.n_contexts:,} numbers, not {len(rows):,}."
        )
    cpt_rows = node.dense().reshape(node.n_contexts, -1) * rows[:, None]
    return node.remembering(node.expected([cpt_rows.reshape(node.dense().shape)]))


def annotated(
    nodes: Sequence[Distribution],
    annotations: Sequence[Annotation],
    own: Annotation,
    names: Sequence[str] = (),
) -> Network:
    """The network as it is meant, without what programs put in for lack of a title or a layout.

    ``names`` are the nodes' own, where the file may have others.
    """
    meant = dict(zip([node.name for node in nodes], names or [n.name for n in nodes], strict=True))
    by_name = {
        name: replace(annotation, title="") if annotation.title == meant[name] else annotation
        for name, annotation in zip(meant, annotations, strict=True)
    }
    if all(annotation.position for annotation in annotations):
        by_name = without_stand_ins(DAG({n.name: n.family.names[:-1] for n in nodes}), by_name)
    if own.title in ("unknown", "anonymousBN", "unnamedBN"):
        own = replace(own, title="")
    network = Network._with_annotations(nodes, by_name, own)
    for variable in network.variables.values():
        if isinstance(variable, StandIn):
            network = with_listed_states(network, variable.meant)
    changed = {name: new for name, new in meant.items() if new != name}
    return network.renamed(changed) if changed else network


def not_a_chance_node(name: str, kind: str) -> BnlabError:
    return BnlabError(
        f"{name!r} is a node of the kind {kind!r}, which bnlab does not read. Remove it, or make "
        "it a chance node with a table, in the program that wrote the file."
    )


def warn_of_blank_tables(names: Sequence[str], program: str) -> None:
    if names:
        warn(f"Probabilities of {listing(names)} are not given: taken as uniform, as in {program}.")


def as_agrum_means_it(nodes: list[DeclaredNode]) -> list[DeclaredNode]:
    """aGrUM 3.3 writes XDSL and UAI with the first parent varying fastest, against both formats."""
    if any(len(node.parents) > 1 for node in nodes):
        warn(
            "This file is from aGrUM, so it is read with the first parent varying fastest, as "
            "aGrUM 3.3 writes it. BIF is the safer way to exchange networks with aGrUM."
        )
    return [node._replace(parents=node.parents[::-1]) for node in nodes]


def check_once(kind: str, names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BnlabError(f"The {kind} {listing(repeated)} is given more than once.")


def check_matched(declared: Iterable[str], with_tables: Sequence[str]) -> None:
    check_once("table of", with_tables)
    if odd := sorted(set(declared).symmetric_difference(with_tables)):
        raise BnlabError(f"Every node needs its states and its table; {listing(odd)} lacks one.")


def shape_of(family: Family) -> list[int]:
    """The numbers of states of the discrete parents, and then of the node if it has any."""
    discrete = (v for v in (*family.parents, family.node) if isinstance(v, DiscreteVariable))
    return [variable.n_states for variable in discrete]


def check_cells(families: Iterable[Family], advice: str = "Give it fewer parents.") -> None:
    """Refuse full tables that are too large together."""
    total = 0
    for family in families:
        name, shape = family.node.name, shape_of(family)
        total += math.prod(shape) * (family.form != "decision")
        if total > MAX_FILE_CELLS:
            raise BnlabError(
                f"The table of {name!r} has {math.prod(shape):,} cells, and a file's tables may "
                f"have {MAX_FILE_CELLS:,} in all. {advice}"
            )
        if len(shape) > MAX_PARENTS + 1:
            raise BnlabError(f"{name!r} has {len(shape) - 1} parents; the limit is {MAX_PARENTS}.")


def numbers(name: str, cells: Any, shape: Sequence[int]) -> Array:
    try:
        values = np.array(cells, np.float64)
    except ValueError as error:
        raise BnlabError(f"The table of {name!r} must hold only numbers: {error}.") from None
    if values.size != math.prod(shape):
        raise BnlabError(
            f"The table of {name!r} needs {math.prod(shape):,} numbers, but has {values.size:,}."
        )
    return values.reshape(shape)
