"""GeNIe's dynamic networks: a first slice, and for each node a table for each lag of its parents.

Such a table is over the node's ordinary parents, and then those of each lag up to its own.
"""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from bnlab.distributions.base import Distribution
from bnlab.dynamic.network import DynamicNetwork
from bnlab.dynamic.slices import MAX_LAG, as_of, lagged, split_lag
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.formats.networks import xdsl
from bnlab.formats.networks.declared import check_cells, full_table
from bnlab.formats.networks.writing import full_tables, identifiers
from bnlab.formats.networks.xml_syntax import add_text, document, only, root_of, texts
from bnlab.network.network import Network
from bnlab.statistics.families import Family

_SLICES_SHOWN = 10


def parse(text: str) -> Network | DynamicNetwork:
    root = root_of(text, "smile")
    if root.find("nodes/*[@dynamic]") is None:
        return xdsl.network_in(root)
    kinds = {element.get("id", ""): element.get("dynamic") for element in root.iterfind("nodes/*")}
    if odd := [name for name, kind in kinds.items() if kind not in (None, "plate")]:
        raise BnlabError(
            f"{listing(odd)} is joined to the first or the last step alone, and bnlab has no such "
            "node. Move it onto the temporal plate or off it, or unroll the network in GeNIe."
        )
    tables = root.findall("dynamic/*")
    for section in root.findall("dynamic"):
        del section[:]
    first = xdsl.network_in(root)
    if others := [name for name, node in first.distributions.items() if not node.is_chance]:
        raise BnlabError(f"A dynamic network has no decision or utility, such as {others[0]!r}.")
    names = dict(zip(kinds, first.nodes, strict=True))
    by_lag: dict[int, dict[str, Distribution]] = {}
    latest = dict(first.distributions)
    for lag, element in sorted(
        ((_lag(element), element) for element in tables), key=lambda pair: pair[0]
    ):
        named = [element.get("id", ""), *" ".join(texts(element, "parents")).split()]
        for own in (own for own in named if not kinds.get(own)):
            raise unknown("node on the temporal plate", own, [n for n in kinds if kinds[n]])
        name, *parents = map(names.__getitem__, named)
        if element.tag != "cpt":
            raise BnlabError(f"{name!r} has temporal arcs, so bnlab needs it to be a chance node.")
        earlier = (as_of(first.variables, lagged(parent, lag)) for parent in parents)
        family = Family(first.variables[name], (*latest[name].family.parents, *earlier), "table")
        check_cells([family])
        latest[name] = by_lag.setdefault(lag, {})[name] = full_table(
            family, only(element, "probabilities").split()
        )
    static = [names[own] for own, kind in kinds.items() if not kind]
    slices = [dict(first.distributions)]
    for lag in range(1, max(by_lag, default=1) + 1):
        slices.append(
            {n: node for n, node in slices[-1].items() if n not in static} | by_lag.get(lag, {})
        )
    return DynamicNetwork._of(slices, static, None, first)


def _lag(element: Element) -> int:
    if not (order := element.get("order", "")).isdecimal() or not 0 < int(order) <= MAX_LAG:
        raise BnlabError(f"The order of a temporal table is from 1 to {MAX_LAG:,}, not {order!r}.")
    return int(order)


def write(network: Network | DynamicNetwork) -> str:
    if isinstance(network, Network):
        return xdsl.write(network)
    if network._interval not in (None, (1, "")):
        warn(f"XDSL does not keep that steps are {network._interval} apart. JSON does.")
    first, timed = (
        network._networks[0],
        {n for arc in network.arcs if split_lag(arc[0])[1] for n in arc},
    )
    # A noisy node may be written with its states in another order than a temporal table's.
    near = {split_lag(n)[0] for name in timed for n in (name, *network.dag.parents(name))}
    spelled = full_tables(
        (first.distributions[name] for name in first.nodes if name in near), "XDSL"
    )
    if single := [table.name for table in spelled if table.node.n_states == 1]:
        raise BnlabError(
            f"GeNIe needs two states, and {listing(single)} has one. Save it as .json."
        )
    root = root_of(xdsl.write(first._replacing(spelled)), "smile")
    ids = dict(zip(first.nodes, identifiers(first.nodes, xdsl.NAME), strict=True))
    changing = {ids[name] for name in first.nodes if name not in network.static}
    for element in root.iterfind("nodes/*"):
        element.attrib |= {"dynamic": "plate"} if element.get("id") in changing else {}
    if (section := root.find("dynamic")) is None:
        section = Element("dynamic", numslices=str(max(_SLICES_SHOWN, network.max_lag + 1)))
        root.insert([part.tag for part in root].index("nodes") + 1, section)
    for name in first.dag.topological_order:
        lags = {parent: split_lag(parent)[1] for parent in network.dag.parents(name)}
        for step in range(1, len(network._networks)):
            node = network._node_at(name, step)
            if step in lags.values():
                parents = [
                    *first.dag.parents(name),
                    *sorted((p for p in lags if 0 < lags[p] <= step), key=lags.__getitem__),
                ]
                element = SubElement(section, "cpt", id=ids[name], order=str(step))
                add_text(
                    element,
                    "parents",
                    " ".join(ids[split_lag(p)[0]] for p in parents if lags[p] == step),
                )
                add_text(element, "probabilities", xdsl.spelled(_over(network, node, parents)))
            elif node.record() != network._node_at(name, step - 1).record():
                raise BnlabError(
                    f"XDSL has no place for the table of {name!r} at step {step}. Save it as .json."
                )
    return document(root)


def _over(network: DynamicNetwork, node: Distribution, parents: Sequence[str]) -> np.ndarray:
    """Its full table, with these parents, of which it may lack some."""
    (table,) = full_tables([node], "XDSL")
    return table.with_parents([as_of(network.variables, name) for name in parents], None).dense()  # type: ignore[arg-type]
