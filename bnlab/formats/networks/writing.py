"""What writing any format begins with: whether it can hold the nodes and their names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any

from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.distributions.tables import DenseTable
from bnlab.errors import BnlabError, listing, warn
from bnlab.formats.networks.declared import check_cells
from bnlab.formats.networks.notes import TYPE_LETTERS, padded, stem_of, with_listed_states
from bnlab.network.network import Network

IDENTIFIER = "[A-Za-z_][A-Za-z0-9_]*"
ANYTHING = "(?s:.*)"


def full_tables(nodes: Iterable[Distribution], holder: str) -> list[DenseTable]:
    """Discrete nodes of any kind, spelled out. A decision's is never written."""
    nodes = [node for node in nodes if node.family.form != "utility"]
    if others := [node.name for node in nodes if node.inputs or not node.tables]:
        raise BnlabError(
            f"{holder} cannot hold {listing(others)}, as it has no such kind of node. Save the "
            "network as .json, cut numbers into bins (numeric='quantile', or --bins 3), or mark "
            "them as categorical."
        )
    advice = "Save the network as .json; .xdsl also holds a noisy-MAX node as it is."
    check_cells((node.family for node in nodes), advice)
    return [DenseTable(replace(node.family, form="table"), node.dense()) for node in nodes]


def spelled_utilities(node: Any, separator: str) -> str:
    """In a pair of brackets for each parent."""
    written = nested(list(map(repr, node.utilities.tolist())), node, separator)
    return written if node.axes else f"({written})"


def identifiers(names: Sequence[str], valid: str) -> list[str]:
    """Each name if it fits the pattern, and otherwise one like it that does, and is not taken."""
    taken, found = {name for name in names if re.fullmatch(valid, name)}, []
    for name in names:
        if not re.fullmatch(valid, name):
            stem = stem_of(name)
            tries = chain([stem], (f"{stem}_{number}" for number in count(1)))
            name = next(new for new in tries if new not in taken and re.fullmatch(valid, new))
            taken.add(name)
        found.append(name)
    return found


def with_identifiers(network: Network, valid: str) -> tuple[Network, dict[str, str]]:
    """The network with valid names; and by each new one, the old, which is also its title."""
    pairs = zip(identifiers(network.nodes, valid), network.nodes, strict=True)
    names = {new: old for new, old in pairs if new != old}
    if not names:
        return network, names
    titles = {n: replace(a, title=a.title or n) for n, a in network.annotations.items()}
    notes = {**network.annotations, **{old: titles[old] for old in names.values()}}
    titled = Network._with_annotations(network.distributions.values(), notes, network._annotation)
    return titled.renamed({old: new for new, old in names.items()}), names


def with_two_states(network: Network) -> Network:
    """GeNIe and pyAgrum reject a node of one state."""
    for variable in network.variables.values():
        if isinstance(variable, DiscreteVariable) and variable.n_states == 1:
            network = with_listed_states(network, padded(variable))
    return network


def check_names(network: Network, holder: str, names: str, states: str) -> None:
    """Refuse names and states that, as text, do not fit these patterns or cannot be told apart."""
    advice = "Rename it, or save the network as .bif or .json, which hold any name."
    untyped = []
    for name, variable in network.variables.items():
        if not re.fullmatch(names, name):
            raise BnlabError(f"{holder} cannot hold the node name {name!r}. {advice}")
        labels = _labels(variable)
        if len(set(labels)) < len(labels):
            raise BnlabError(
                f"{holder} cannot tell the states {listing(network.states(name))} of {name!r} "
                "apart. Save the network as .json."
            )
        if odd := [label for label in labels if not re.fullmatch(states, label)]:
            raise BnlabError(f"{holder} cannot hold the state {odd[0]!r} of {name!r}. {advice}")
        if labels and not TYPE_LETTERS.keys() >= set(map(type, network.states(name))):
            untyped.append(name)
    if untyped:
        warn(f"The states of {listing(untyped)} will load from {holder} as text. .json keeps them.")


def warn_of_odd_names(network: Network, names: str, states: str, message: str) -> None:
    """Warn of names and states that do not fit the patterns. They take the place of ``{}``."""
    labels = (label for variable in network.variables.values() for label in _labels(variable))
    odd = [name for name in network.nodes if not re.fullmatch(names, name)]
    odd += [label for label in dict.fromkeys(labels) if not re.fullmatch(states, label)]
    if odd:
        warn(message.format(listing(odd, 3)))


def experience_of(node: Any, separator: str) -> str:
    """Each configuration's count, in brackets by parent; or nothing if the node has no counts."""
    if node.statistic is None or node.family.form != "table":
        return ""
    return nested(list(map(repr, node.experience.ravel().tolist())), node, separator)


def spelled_rows(table: DenseTable, separator: str = " ") -> list[str]:
    """Each row of probabilities, with all the digits that it needs to reload exactly."""
    cpt_rows = table.probabilities.reshape(-1, table.node.n_states).tolist()
    return [separator.join(map(repr, cpt_row)) for cpt_row in cpt_rows]


def nested(cpt_rows: list[str], node: Distribution, separator: str) -> str:
    """A CPT row for each configuration, in a pair of brackets for each discrete parent."""
    for size in reversed([axis.n_states for axis in node.axes]):
        starts = range(0, len(cpt_rows), size)
        cpt_rows = [f"({separator.join(cpt_rows[start : start + size])})" for start in starts]
    return cpt_rows[0]


def _labels(variable: Variable) -> list[str]:
    return list(map(str, variable.states)) if isinstance(variable, DiscreteVariable) else []
