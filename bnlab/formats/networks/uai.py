"""The format of the UAI inference competitions, which numbers nodes and states."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from bnlab.data.variables import MAX_STATES, DiscreteVariable
from bnlab.errors import BnlabError, warn
from bnlab.formats.networks.declared import (
    MAX_FILE_CELLS,
    MAX_PARENTS,
    DeclaredNode,
    as_agrum_means_it,
    check_matched,
    network_of,
)
from bnlab.formats.networks.writing import full_tables, spelled_rows
from bnlab.network.network import Network

_AGRUM_SCOPE = re.compile(r"(?m)^(?:[0-9]++ )++  # \S")  # It names the node after each scope.


def parse(text: str) -> Network:
    words = iter(re.sub(r"(?m)#.*|^c\b.*", "", text).split())
    if (kind := next(words, "")).upper() != "BAYES":
        raise BnlabError(f"A Bayesian network's file begins with BAYES, not {kind[:40]!r}.")
    n_nodes = _whole(words, "the number of nodes", MAX_FILE_CELLS)
    sizes = [_whole(words, "a number of states", MAX_STATES) for _ in range(n_nodes)]
    scopes = [
        [
            _whole(words, "a node's number", n_nodes - 1)
            for _ in range(_whole(words, "the size of a scope", MAX_PARENTS + 1, least=1))
        ]
        for _ in range(_whole(words, "the number of tables", n_nodes))
    ]
    check_matched(map(_name, range(n_nodes)), [_name(scope[-1]) for scope in scopes])
    shapes = {_name(scope[-1]): [sizes[node] for node in scope] for scope in scopes}
    nodes = {}
    for *parents, node in scopes:
        cells = list(islice(words, _whole(words, "the size of a table", MAX_FILE_CELLS)))
        variable = DiscreteVariable(_name(node), tuple(range(sizes[node])))
        nodes[node] = DeclaredNode(variable, list(map(_name, parents)), cells)
    if extra := next(words, ""):
        raise BnlabError(
            f"Expected the end of the file after the last table, found {extra[:40]!r}."
        )
    declared = [nodes[node] for node in range(n_nodes)]
    if len(_AGRUM_SCOPE.findall(text)) == n_nodes:
        return network_of(as_agrum_means_it(declared))
    try:
        return network_of(declared)
    except BnlabError as error:
        return _as_pgmpy_writes_it(declared, shapes, error)


def write(network: Network) -> str:
    tables = full_tables(network.distributions.values(), "UAI")
    if any(
        (table.name, table.node.states) != (_name(place), tuple(range(table.node.n_states)))
        for place, table in enumerate(tables)
    ):
        warn(
            "UAI holds no names: nodes and states are numbered from 0, in the network's order. "
            "A .bif or .json file keeps the names."
        )
    number = {table.name: place for place, table in enumerate(tables)}
    sizes = " ".join(str(table.node.n_states) for table in tables)
    lines = ["BAYES", str(len(tables)), sizes, str(len(tables))]
    for table in tables:
        scope = [number[name] for name in table.family.names]
        lines.append(" ".join(map(str, [len(scope), *scope])))
    for table in tables:
        lines += ["", str(table.n_contexts * table.node.n_states), *spelled_rows(table)]
    return "\n".join(lines) + "\n"


def _as_pgmpy_writes_it(
    nodes: list[DeclaredNode], shapes: dict[str, list[int]], error: BnlabError
) -> Network:
    """pgmpy 1.1 lists each table with its axes reversed, so that its rows do not sum to 1."""
    try:
        network = network_of(
            [n._replace(cells=np.reshape(n.cells, shapes[n.variable.name][::-1]).T) for n in nodes]
        )
    except ValueError:
        raise error from None
    warn("The tables sum to 1 only with their axes reversed, as pgmpy writes UAI; read that way.")
    return network


def _name(node: int) -> str:
    return f"var_{node}"


def _whole(words: Iterator[str], what: str, most: int, least: int = 0) -> int:
    word = next(words, "")
    if not re.fullmatch("[0-9]{1,12}", word) or not least <= int(word) <= most:
        found = repr(word[:40]) if word else "the end of the file"
        raise BnlabError(f"Expected {what}, from {least} to {most:,}; found {found}.")
    return int(word)
