"""What the commands that question a network share: a network, nodes and evidence, as typed."""

from __future__ import annotations

import argparse
import glob
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from bnlab.cli.arguments import NETWORK_HELP, assignments
from bnlab.errors import BnlabError

if TYPE_CHECKING:
    from bnlab.network.network import Network


def add_question(parser: argparse.ArgumentParser, terms: str, meaning: str) -> None:
    add = parser.add_argument
    add("network", metavar="NET", help=NETWORK_HELP)
    add(
        "terms",
        nargs="*",
        default=[],
        metavar=terms,
        help=f"{meaning}. A value may be several states (old,middle) or a range (2..5, 2..)",
    )
    add_do(parser)
    add(
        "--likelihood",
        action="append",
        default=[],
        metavar="NAME=L1,L2",
        help="uncertain evidence: a likelihood for each of the node's states, in order",
    )


def add_do(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--do",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="set a node from outside, to a value or to a probability for each state (0.3,0.7)",
    )


def typed_settings(network: Network, pairs: list[str]) -> dict[str, Any]:
    settings = typed_evidence(network, pairs).items()
    return {n: _by_state(network, n, v) if isinstance(v, list) else v for n, v in settings}


def question(args: argparse.Namespace) -> tuple[Network, list[str], dict[str, Any]]:
    """NET after the interventions of --do, the nodes that are named, and the evidence."""
    from bnlab.formats.networks.files import load_network

    network = load_network(args.network)
    if args.do:
        network = network.do(typed_settings(network, args.do))
    nodes = network.nodes
    pairs = [term for term in args.terms if "=" in term and term not in nodes]
    named = (term for term in args.terms if term not in pairs)
    targets = named_nodes(network, named)
    evidence = typed_evidence(network, pairs)
    for name, listed in assignments(args.likelihood, nodes).items():
        if name in evidence:
            raise BnlabError(f"Give {name!r} either a state or likelihoods.")
        evidence[name] = _by_state(network, name, listed.split(","))
    return network, targets, evidence


def named_nodes(network: Network, terms: Iterable[str]) -> list[str]:
    """Each term is a node, or several with commas between. In a name, * stands for any text."""
    nodes, found = network.nodes, list[str]()
    for name in (name for term in terms for name in ([term] if term in nodes else term.split(","))):
        pattern = "*".join(map(glob.escape, name.split("*")))
        found += (
            [name]
            if name in nodes
            else [node for node in nodes if fnmatchcase(node, pattern)] or [name]
        )
    return found


def one_target(targets: list[str], usage: str) -> str:
    if len(targets) != 1:
        raise BnlabError(f"Name one node to ask about: bnlab {usage}")
    return targets[0]


def conditions(args: argparse.Namespace) -> str:
    """The interventions and the evidence, as a heading."""
    said = [*(f"do({setting})" for setting in args.do), *(t for t in args.terms if "=" in t)]
    said += [f"likelihood {report}" for report in args.likelihood]
    return f"Given {', '.join(said)}" if said else "With no evidence"


def typed_evidence(network: Network, pairs: list[str]) -> dict[str, Any]:
    """Each value as a cell of a file would be read, or as a list of states, or as a range."""
    from bnlab.formats.tables.expected import expected_columns, typed_values
    from bnlab.network.evidence import find_node

    expected, values = expected_columns(network), dict[str, Any]()
    for name, text in assignments(pairs, network.nodes).items():
        variable: Any = find_node(network.variables, name)
        has_states = hasattr(variable, "states")
        takes_numbers = getattr(variable, "cuts", ()) is not None and not hasattr(
            variable, "vocabulary"
        )
        is_state = has_states and text in map(str, variable.states)
        if takes_numbers and ".." in text and not is_state:
            ends = text.split("..", 1)
            values[name] = tuple(typed_values({name: end}, expected)[name] for end in ends)
        elif has_states and not is_state and (span := _span(text)):
            values[name] = span
        elif has_states and not takes_numbers and "," in text and variable.find(text) is None:
            values[name] = [state.strip() for state in text.split(",")]
        else:
            values |= typed_values({name: text}, expected)
    return values


def _span(text: str) -> tuple[float | None, ...] | None:
    """The ends of a range such as 2..4 or 2.., if the text is one."""
    try:
        ends = tuple(float(end) if end else None for end in text.split(".."))
    except ValueError:
        return None
    return ends if len(ends) == 2 else None


def _by_state(network: Network, name: str, numbers: list[str]) -> dict[Any, str]:
    states = network.states(name)
    if len(numbers) != len(states):
        raise BnlabError(
            f"Give {name!r} either a state or {len(states)} likelihoods or probabilities, one for "
            f"each of {', '.join(map(str, states))}."
        )
    return dict(zip(states, numbers, strict=True))
