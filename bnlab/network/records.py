"""Networks as plain records, which JSON can hold."""

import math
from collections.abc import Iterable, Mapping

from bnlab import registry
from bnlab.data.variables import (
    ContinuousVariable,
    DiscreteVariable,
    TextVariable,
    Variable,
    label_record,
    read_label,
)
from bnlab.distributions.base import HISTORY, Distribution, check_parents
from bnlab.distributions.stored import Stored
from bnlab.network.network import Annotation, Network
from bnlab.statistics.families import Family
from bnlab.types import Record


def networks_record(variables: Iterable[Variable], networks: Iterable[Network]) -> Record:
    """Networks list their nodes by number, so that one that several share is written once."""
    networks = list(networks)
    nodes = dict.fromkeys(node for net in networks for node in net.distributions.values())
    number = {node: place for place, node in enumerate(nodes)}
    notes = [_annotations_record(network) for network in networks]
    return {
        **({"annotations": notes} if any(notes) else {}),
        "variables": [variable_record(variable) for variable in variables],
        "nodes": [node_record(node) for node in nodes],
        "networks": [[number[node] for node in net.distributions.values()] for net in networks],
    }


def read_networks(record: Record) -> tuple[dict[str, Variable], tuple[Network, ...]]:
    """The reverse of `networks_record`."""
    variables = {variable.name: variable for variable in map(read_variable, record["variables"])}
    nodes = [read_node(node, variables) for node in record["nodes"]]
    notes = record.get("annotations") or [{}] * len(record["networks"])
    networks = []
    for places, own in zip(record["networks"], notes, strict=True):
        by_node = {name: Annotation(**note) for name, note in own.get("nodes", {}).items()}
        whole = Annotation(
            own.get("title", ""), own.get("comment", ""), extras=own.get("extras", {})
        )
        networks.append(
            Network._with_annotations((nodes[place] for place in places), by_node, whole)
        )
    return variables, tuple(networks)


def _annotations_record(network: Network) -> Record:
    nodes = {name: said for name, note in network.annotations.items() if (said := _said(note))}
    return _said(network._annotation) | ({"nodes": nodes} if nodes else {})


def _said(annotation: Annotation) -> Record:
    return {key: value for key, value in vars(annotation).items() if value}


def variable_record(variable: Variable) -> Record:
    if isinstance(variable, ContinuousVariable):
        return {"name": variable.name, "kind": "continuous"}
    if isinstance(variable, TextVariable):
        words = variable.vocabulary
        vocabulary = len(words) if isinstance(words, range) else words
        return {"name": variable.name, "kind": "text", "vocabulary": vocabulary}
    states = [label_record(state) for state in variable.states]
    record: Record = {"name": variable.name, "kind": "discrete", "states": states}
    if variable.cuts is not None:
        record["cuts"] = variable.cuts
    if variable.bounds != (-math.inf, math.inf):
        record["bounds"] = [end if math.isfinite(end) else None for end in variable.bounds]
    extras = {"missing_is_state": variable.missing_is_state, "flags": variable.flags}
    return record | {key: value for key, value in extras.items() if value}


def read_variable(record: Record) -> Variable:
    name, kind = record["name"], record["kind"]
    require = Stored(record, name).require
    require(isinstance(name, str) and kind in ("continuous", "text", "discrete"), "kind")
    if kind == "continuous":
        return ContinuousVariable(name)
    if kind == "text":
        words = record["vocabulary"]
        return TextVariable(name, range(words) if isinstance(words, int) else tuple(words))
    states = tuple(map(read_label, record["states"]))
    cuts, flags = record.get("cuts"), record.get("flags")
    require(flags is None or len(states) == 2, "states")
    cuts = None if cuts is None else tuple(map(float, cuts))
    low, high = record.get("bounds", (None, None))
    bounds = -math.inf if low is None else float(low), math.inf if high is None else float(high)
    return DiscreteVariable(name, states, cuts, bool(record.get("missing_is_state")), flags, bounds)


def node_record(node: Distribution) -> Record:
    family = node.family
    registry.find("node", family.form)  # What could not be read back is not written.
    record = {"name": node.name, "parents": family.names[:-1], "form": family.form, **node.record()}
    return record | {
        key: [float(value)]
        for key, name in HISTORY.items()
        if (value := getattr(node, name)) != getattr(Distribution, name)
    }


def read_node(record: Record, variables: Mapping[str, Variable]) -> Distribution:
    parents = tuple(variables[parent] for parent in record["parents"])
    family = Family(variables[record["name"]], parents, record["form"])
    check_parents(family)
    stored = Stored(record, family.node.name)
    node = family.kind.read(family, stored)
    for key in filter(stored.part, HISTORY):
        setattr(node, HISTORY[key], float(stored.array(key, least=0)))
    return node
