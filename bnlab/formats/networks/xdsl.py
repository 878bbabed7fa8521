"""XDSL, of GeNIe and SMILE: tables, deterministic and noisy-MAX nodes, decisions and utilities."""

from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from bnlab.checks import as_number
from bnlab.data.variables import ContinuousVariable, DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.categorical import checked_cpt
from bnlab.distributions.decisions import UtilityNode
from bnlab.distributions.noisy import NOISY_FORMS, NoisyMaxNode
from bnlab.errors import BnlabError, unknown
from bnlab.formats.networks.declared import (
    DeclaredNode,
    as_agrum_means_it,
    as_decision,
    as_utility,
    deterministic,
    network_of,
    not_a_chance_node,
    numbers,
    shape_of,
)
from bnlab.formats.networks.notes import StandIn, entries_of, note_of, noted_variable
from bnlab.formats.networks.positions import Point, with_stand_ins
from bnlab.formats.networks.writing import (
    ANYTHING,
    check_names,
    full_tables,
    identifiers,
    with_identifiers,
    with_two_states,
)
from bnlab.formats.networks.xml_syntax import (
    TEXT,
    add_text,
    as_text,
    cleaned,
    document,
    only,
    root_of,
    texts,
)
from bnlab.network.network import Annotation, Network
from bnlab.statistics.families import Family
from bnlab.types import Array

NAME, _STATE = r"[^\W\d_]\w*", r"\w+"  # GeNIe's identifiers.
_LOOKS = {
    "interior": {"color": "e5f6f7"},
    "outline": {"color": "000080"},
    "font": {"color": "000000", "name": "Arial", "size": "8"},
}
_BOX = (90, 50)


def network_in(root: Element) -> Network:
    genie = next(root.iterfind("extensions/genie"), Element("genie"))
    icons: dict[str | None, tuple[Element, Element]] = {}
    for sheet in [genie, *genie.iter("submodel")]:
        icons |= {icon.get("id"): (icon, sheet) for icon in sheet.findall("node")}
        sheet[:] = [part for part in sheet if part.tag != "node"]
    weights, blank = _weights(root.findall("nodes/mau")), (Element("node"), genie)
    nodes = [
        _declared(element, _annotation(element, *icons.get(element.get("id"), blank)), weights)
        for element in root.iterfind("nodes/*")
        if element.tag != "mau"
    ]
    if genie.get("app", "").startswith("aGrUM"):
        nodes = as_agrum_means_it(nodes)
    for body in root.findall("nodes"):
        body.clear()
    comment = "".join(texts(genie, "comment"))
    return network_of(
        nodes, Annotation(genie.get("name", ""), comment, extras={"XDSL": as_text(root)})
    )


def _weights(sums: list[Element]) -> dict[str, float]:
    """Of the utilities that GeNIe's weighted sums take in. Its files list parents first."""
    found: dict[str, float] = {}
    for element in reversed(sums):
        name, parents = _identifier(element), " ".join(texts(element, "parents")).split()
        weights = " ".join(texts(element, "weights")).split()
        if len(weights) != len(parents) or element.find("expression") is not None:
            raise BnlabError(f"{name!r} must be a plain weighted sum of utilities.")
        for parent, weight in zip(parents, numbers(name, weights, [len(parents)]), strict=True):
            found[parent] = found.get(parent, 0) + weight * found.get(name, 1)
    return found


def _declared(element: Element, annotation: Annotation, weights: dict[str, float]) -> DeclaredNode:
    name, parents = _identifier(element), " ".join(texts(element, "parents")).split()
    states, note = element.findall("state"), element.findtext("property[@id='bnlab']")
    if element.tag == "utility":
        node = DeclaredNode(ContinuousVariable(name), parents, None, annotation, note=note)
        return as_utility(node, only(element, "utilities").split(), weights.get(name, 1))
    if element.tag not in ("cpt", "deterministic", "noisymax", "decision"):
        raise not_a_chance_node(name, element.tag)
    if name in weights:
        raise BnlabError(f"{name!r} is a parent of a sum of utilities, but is no utility.")
    ids = labels = [_identifier(state) for state in states]
    if "states" in entries_of(note):
        labels = [state.get("label", own) for state, own in zip(states, ids, strict=True)]
    node = DeclaredNode(noted_variable(name, labels, note), parents, None, annotation, note=note)
    if element.tag == "decision":
        return as_decision(node)
    if element.tag == "cpt":
        return node._replace(cells=only(element, "probabilities").split())
    if element.tag == "noisymax":
        cells = " ".join(texts(element, "strengths")).split(), only(element, "parameters").split()
        return node._replace(cells=cells, build=_noisy_max, form="noisy-max")
    results, code = only(element, "resultingstates").split(), {s: c for c, s in enumerate(ids)}
    if strays := sorted(set(results).difference(ids)):
        raise unknown(f"state of {name!r}", strays[0], ids)
    codes = [code[result] for result in results]
    return node._replace(cells=codes, build=deterministic, form="deterministic")


def _noisy_max(family: Family, cells: tuple[list[str], list[str]]) -> Distribution:
    """The node's first state is the most severe. ``strengths`` lists each parent's states in the
    order of their rows of ``parameters``, which are of that cause alone. The last row is the leak.
    With no ``strengths``, the rows follow the states.
    """
    name, (*sizes, width), (strengths, parameters) = family.node.name, shape_of(family), cells
    rows = checked_cpt(name, numbers(name, parameters, [sum(sizes) + 1, width]))[:, ::-1]
    strengths = strengths or [str(code) for size in sizes for code in range(size)]
    links, start = [], 0
    for parent, size in zip(family.parents, sizes, strict=True):
        order = strengths[start : start + size]
        if len(strengths) != sum(sizes) or set(order) != set(map(str, range(size))):
            raise BnlabError(
                f"The <strengths> of {name!r} must number each state of {parent.name!r} once."
            )
        links.append(rows[start + np.argsort(list(map(int, order)))])
        start += size
    return NoisyMaxNode(family, np.arange(width)[::-1], links, rows[-1])


def _annotation(element: Element, icon: Element, sheet: Element) -> Annotation:
    """Its extras are its icon, the sheet that this is on, and its attributes and properties."""
    kept = Element("kept", sheet=sheet.get("id", "") if sheet.tag == "submodel" else "")
    SubElement(kept, "model", element.attrib).extend(
        [
            *element.findall("state"),
            *(p for p in element.findall("property") if p.get("id") != "bnlab"),
        ]
    )
    kept.append(icon)
    title, comment = ("".join(texts(icon, tag)) for tag in ("name", "comment"))
    annotation = Annotation(title, comment, extras={"XDSL": as_text(kept)})
    # A submodel is a sheet of its own, so the positions on it mean nothing on the main one.
    match [as_number(word) for word in icon.findtext("position", "").split()]:
        case [float(left), float(top), float(right), float(bottom)] if sheet.tag != "submodel":
            centre = (left + right) / 2, (top + bottom) / 2
            return replace(annotation, position=centre, size=(right - left, bottom - top))
    return annotation


def _identifier(element: Element) -> str:
    if not element.get("id"):
        raise BnlabError(f"A <{element.tag}> has no id.")
    return element.attrib["id"]


def write(network: Network) -> str:
    check_names(network, "XDSL", ANYTHING, TEXT)
    network, names = with_identifiers(network, NAME)
    network = with_two_states(network)
    nodes = network.distributions
    noisy: dict[str, Any] = {name: node for name, node in nodes.items() if _is_noisy_max(node)}
    tables = {t.name: t for t in full_tables((nodes[n] for n in nodes if n not in noisy), "XDSL")}
    # Each node's codes in the file's order, where a noisy-MAX must begin with its severest state.
    listed = {name: np.arange(table.node.n_states) for name, table in tables.items()}
    listed |= {name: np.array(node.order)[::-1] for name, node in noisy.items()}

    root = root_of(network._annotation.extras.get("XDSL", "<smile/>"), "smile")
    root.attrib = {"version": "1.0", "id": "unknown"} | root.attrib
    _drop_stale(root, network)
    body, genie = _child(root, "nodes"), _child(_child(root, "extensions"), "genie")
    genie.attrib |= {"version": "1.0", "app": "bnlab", "name": cleaned(network.title) or "unknown"}
    others = [p for p in genie if p.tag != "comment"]
    sheets = {s.get("id"): s for s in genie.iter("submodel")}
    del genie[:]
    add_text(genie, "comment", network.comment)
    positions = with_stand_ins(network.dag, network.annotations)
    for name in network.dag.topological_order:  # SMILE needs parents first.
        family = nodes[name].family
        variable, orders = family.node, [listed[n] for n in family.names if n in listed]
        if isinstance(variable, DiscreteVariable):
            variable = replace(variable, states=tuple(variable.states[code] for code in orders[-1]))
        labels = list(map(str, getattr(variable, "states", ())))
        ids = identifiers(labels, _STATE)
        if isinstance(node := nodes[name], UtilityNode):
            table = node.utilities.reshape(shape_of(family))[np.ix_(*orders)]
            tag, entries = "utility", {"utilities": spelled(table)}
        elif family.form == "decision":
            tag, entries = "decision", {}
        elif name in noisy:
            tag, entries = "noisymax", _noisy_entries(noisy[name], orders)
        else:
            table = tables[name].probabilities[np.ix_(*orders)]
            tag, entries = _table_entries(table, ids, family.form)
        annotation = network.annotations[name]
        kept = root_of(annotation.extras.get("XDSL", "<kept/>"), "kept")
        model = _child(kept, "model")
        element = SubElement(body, tag, model.attrib, id=name)
        marks = {state.get("id"): state.attrib for state in model.findall("state")}
        for state, label in zip(ids, labels, strict=True):
            SubElement(element, "state", marks.get(state, {}), id=state)
            element[-1].attrib |= {} if ids == labels else {"label": label}
        for key, text in {"parents": " ".join(family.names[:-1]), **entries}.items():
            add_text(element, key, text)
        note = f"{note_of(variable, names.get(name))}{'' if ids == labels else ' states:labels'}"
        add_text(element, "property", note.strip(), id="bnlab")
        element.extend(model.findall("property"))
        sheet = genie if annotation.position else sheets.get(kept.get("sheet"), genie)
        centre = positions[name] if sheet is genie else None
        sheet.append(_icon(name, ids, annotation, centre, _child(kept, "node")))
    genie.extend(others)
    return document(root)


def _child(parent: Element, tag: str) -> Element:
    """The first child with this tag, which is added if there is none."""
    found = parent.find(tag)
    return SubElement(parent, tag) if found is None else found


def _drop_stale(root: Element, network: Network) -> None:
    """Remove what was said of a node, a state or an arc that has since gone."""
    arcs = set(network.arcs)

    def is_stale(part: Element) -> bool:
        if part.tag == "arccomment":
            return (part.get("parent"), part.get("child")) not in arcs
        name = part.get("id") if part.tag == "node" else part.get("node")
        if name not in network.variables:
            return name is not None
        return part.get("state") not in (None, *map(str, network.states(str(name))))

    for parent in list(root.iter()):
        parent[:] = [part for part in parent if not is_stale(part)]


def _is_noisy_max(node: Any) -> bool:
    """GeNIe's needs each parent to have a state with no effect. Intervals cannot be reordered."""
    if node.family.form not in NOISY_FORMS:
        return False
    own = node.family.node
    is_fixed = own.cuts is not None or own.missing_is_state or isinstance(own, StandIn)
    can_be_listed = not is_fixed or bool(np.all(np.diff(node.order) < 0))
    return can_be_listed and all((link[:, 0] == 1).any() for link in node.links)


def _noisy_entries(node: Any, orders: list[Array]) -> dict[str, str]:
    links = [link[order] for link, order in zip(node.links, orders[:-1], strict=True)]
    strengths = [np.argsort(link[:, 0] == 1, kind="stable") for link in links]
    rows = np.vstack([*(link[by] for link, by in zip(links, strengths, strict=True)), node.leak])
    return {"strengths": " ".join(map(spelled, strengths)), "parameters": spelled(rows[:, ::-1])}


def _table_entries(table: Array, labels: list[str], form: str) -> tuple[str, dict[str, str]]:
    if form == "deterministic":
        results = " ".join(labels[code] for code in table.argmax(axis=-1).flat)
        return "deterministic", {"resultingstates": results}
    return "cpt", {"probabilities": spelled(table)}


def spelled(values: Array) -> str:
    return " ".join(map(repr, values.ravel().tolist()))


def _icon(
    name: str, states: list[str], annotation: Annotation, centre: Point | None, old: Element
) -> Element:
    """With no ``centre``, it stays where the ``old`` one was."""
    icon, half = Element("node", old.attrib, id=name), np.divide(annotation.size or _BOX, 2)
    add_text(icon, "name", annotation.title or name)
    for tag, looks in _LOOKS.items():
        SubElement(icon, tag, _child(old, tag).attrib or looks)
    position = old.findtext("position", "")
    if centre is not None:
        position = spelled(np.rint([centre - half, centre + half]).astype(int))
    add_text(icon, "position", position)
    add_text(icon, "comment", annotation.comment)
    others = (part for part in old if part.tag not in (*_LOOKS, "name", "position", "comment"))
    icon.extend([part for part in others if part.tag != "state" or part.get("id") in states])
    return icon
