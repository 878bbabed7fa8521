"""Hugin's NET language: discrete and continuous chance nodes, decisions and utilities."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from bnlab.checks import as_number
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.distributions.gaussian import Gaussian
from bnlab.errors import BnlabError, unknown
from bnlab.formats.networks.blocks import (
    Block,
    between_edges,
    edges_of,
    kept_block,
    parse_blocks,
    quoted,
    quoted_values,
)
from bnlab.formats.networks.declared import (
    DeclaredNode,
    as_decision,
    as_utility,
    full_table,
    network_of,
    not_a_chance_node,
    numbers,
    shape_of,
    warn_of_blank_tables,
)
from bnlab.formats.networks.notes import note_of, noted_variable
from bnlab.formats.networks.positions import Point, point, upside_down, with_stand_ins
from bnlab.formats.networks.text import excerpt
from bnlab.formats.networks.writing import (
    ANYTHING,
    IDENTIFIER,
    check_names,
    experience_of,
    full_tables,
    nested,
    spelled_rows,
    spelled_utilities,
    warn_of_odd_names,
    with_identifiers,
    with_two_states,
)
from bnlab.network.network import Annotation, Network
from bnlab.statistics.families import Family

_NODE = re.compile(r"(?:(discrete|continuous)\s++)?(\w++)\s++([\w.-]++)(.*)", re.S)
_POTENTIAL = re.compile(r"potential\s*+\(\s*+([\w.-]++)\s*+(?:\|([^()|]*+))?\)")
_NORMAL = re.compile(r"normal\s*+\(([^(),]++),([^(),]++)\)", re.I)
_TERM = re.compile(r"([-+]*+)(?:((?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+)(?:\*(\w++))?|(\w++))")
_READ = {"states", "subtype", "state_values", "label", "position", "HR_Desc", "bnlab"}
_READ |= {"inputs", "outputs"}  # Of a class, which is written as a plain network.
_KEYWORDS = (
    "net|node|potential|data|class|instance|discrete|continuous|decision|utility|function|temporal"
)
_NAME = rf"(?!(?:{_KEYWORDS})\Z){IDENTIFIER}"
_LEAST_VARIANCE = 1e-12  # Stands for Hugin's variance of zero, as a share of the squared mean.


def parse(text: str) -> Network:
    outermost = parse_blocks(text, r"(?:%|//)[^\n]*+")
    about, nodes, potentials = Block("net", text, 0), [], {}
    if len(outermost) == 1 and outermost[0].heading.split()[:1] == ["class"]:
        about, outermost = outermost[0], outermost[0].blocks
    for block in outermost:
        if block.heading == "net":
            about = block
        elif family := _POTENTIAL.fullmatch(block.heading):
            if family[1] in potentials:
                raise block.error(f"{family[1]!r} has a second potential.")
            potentials[family[1]] = (family[2] or "").replace(",", " ").split(), block
        elif not (node := _NODE.fullmatch(block.heading)):
            raise block.error(f"Expected a node or a potential, found {excerpt(block.heading)}.")
        elif node[2] not in ("node", "decision", "utility") or node[4]:
            raise block.error(not_a_chance_node(node[3], node[2] if node[2] != "node" else node[4]))
        else:
            nodes.append((node[3], node[1] if node[1] == "continuous" else node[2], block))
    for name in sorted(potentials.keys() - {name for name, _, _ in nodes}):
        raise potentials[name][1].error(f"{name!r} has a potential, but is not declared as a node.")

    positions = upside_down({n: p for n, _, b in nodes if (p := point(b.values.get("position")))})
    declared = []
    for name, kind, block in nodes:
        is_number = kind in ("continuous", "utility")
        variable = ContinuousVariable(name) if is_number else _variable(name, block)
        parents, potential = potentials.get(name, ([], Block(name, text, block.start)))
        declared.append(
            _declared(kind, variable, parents, potential)._replace(
                annotation=replace(_annotation(block, potential), position=positions.get(name)),
                note=block.text("bnlab"),
                experience=potential.words("experience"),
            )
        )
    network = network_of(declared, _annotation(about, about))
    warn_of_blank_tables([node.variable.name for node in declared if node.cells is None], "Hugin")
    return network


def _annotation(block: Block, potential: Block) -> Annotation:
    extras = {}
    if others := [key for key in block.values if key not in _READ]:
        extras["NET"] = block.only(["states", *others]).written()
    if "experience" in potential.values:
        extras["NET experience"] = "kept"
    return Annotation(block.text("label"), block.text("HR_Desc"), extras=extras)


def _variable(name: str, block: Block) -> DiscreteVariable:
    labels, subtype = block.words("states"), block.text("subtype")
    if ";" in (written := block.values.get("states", "")) and '"' not in written:
        labels = written[1:-1].split()  # aGrUM's intervals, such as [0;1[, have no quotes.
    if "bnlab" not in block.values and subtype == "interval":
        return between_edges(name, labels, block.numbers("state_values"))
    if not labels:
        raise block.error(f"{name!r} needs one `states = (...);`.")
    if not all(labels) and subtype == "number":
        values = block.numbers("state_values")
        return DiscreteVariable(name, tuple(int(v) if v.is_integer() else v for v in values))
    if len(labels) > 1 and not any(labels):
        return DiscreteVariable(
            name, (False, True) if subtype == "boolean" else tuple(range(len(labels)))
        )
    return noted_variable(name, labels, block.text("bnlab"))


def _declared(kind: str, variable: Variable, parents: list[str], potential: Block) -> DeclaredNode:
    if kind == "decision":
        return as_decision(DeclaredNode(variable, parents, None))
    name, has_model = variable.name, bool(potential.words("model_data"))
    cells = potential.words("data") if "data" in potential.values else None
    # Until Hugin has generated the table of an expression, it holds ones.
    is_blank = cells is None or (has_model and {*map(as_number, cells)} == {1})
    if is_blank and (has_model or kind == "continuous"):
        raise potential.error(
            f"The potential of {name!r} needs one `data = (...);` with its numbers. bnlab does not "
            "work out expressions, so have Hugin generate the table, and save that."
        )
    if kind == "utility":
        return as_utility(DeclaredNode(variable, parents, None), cells)
    if kind == "continuous":
        return DeclaredNode(variable, parents, potential, build=_gaussian, form="gaussian")
    return DeclaredNode(variable, parents, cells, build=_scaled_table)


def _scaled_table(family: Family, cells: Any) -> Distribution:
    if cells is not None:
        cells = numbers(family.node.name, cells, shape_of(family))
        totals = cells.sum(axis=-1, keepdims=True)
        cells /= np.where((totals > 0) & (totals < np.inf) & (abs(totals - 1) > 1e-12), totals, 1)
    return full_table(family, cells)


def _gaussian(family: Family, potential: Block) -> Gaussian:
    """From ``normal(mean, variance)`` for each configuration of the discrete parents."""
    name, data = family.node.name, potential.values["data"]
    normals, n_contexts = _NORMAL.findall(data), int(np.prod(shape_of(family)))
    if len(normals) != n_contexts or _NORMAL.sub("", data).strip("(), \t\n"):
        raise potential.error(f"{name!r} needs `normal(mean, variance)` {n_contexts:,} time(s).")
    try:
        lines = np.array([_linear(mean, family.continuous_parents) for mean, _ in normals])
        variance = numbers(name, [variance for _, variance in normals], [n_contexts])
    except BnlabError as error:
        raise potential.error(error) from None
    if not np.isfinite([*lines.flat, *variance]).all() or variance.min() < 0:
        raise potential.error(f"{name!r} needs finite numbers, and no variance below zero.")
    least = _LEAST_VARIANCE * np.maximum(lines[:, 0] ** 2, 1)
    return Gaussian(family, lines[:, 0], lines[:, 1:], np.where(variance > 0, variance, least))


def _linear(mean: str, inputs: tuple[str, ...]) -> list[float]:
    """The intercept and the slopes in a sum such as ``2.5 - 4 * a``."""
    packed, position = re.sub(r"\s*([-+*])\s*", r"\1", mean.strip()), 0
    coefficients = dict.fromkeys(["", *inputs], 0.0)
    while position < len(packed):
        term = _TERM.match(packed, position)
        if not term or (position and not term[1]):
            raise BnlabError(f"A mean is a sum such as 2 + 3 * parent; found {excerpt(mean)}.")
        if (parent := term[3] or term[4] or "") not in coefficients:
            raise unknown("continuous parent", parent, inputs)
        coefficients[parent] += (-1) ** term[1].count("-") * float(term[2] or 1)
        position = term.end()
    return list(coefficients.values())


def write(network: Network) -> str:
    check_names(network, "NET", ANYTHING, r"[^\x00-\x1f]+")
    network, names = with_identifiers(network, _NAME)
    network = with_two_states(network)
    nodes = network.distributions.values()
    tables = {
        t.name: t
        for t in full_tables((n for n in nodes if n.tables or not n.takes_numeric_parents), "NET")
    }
    warn_of_odd_names(
        network,
        IDENTIFIER,
        r'[^%)"\\\x7f-\U0010ffff]*',
        "bnlab reads this NET file, but pgmpy, pyAgrum or bnlearn misreads states such as {}. "
        "Rename them, or save XMLBIF (.bifxml) for Python and Weka.",
    )
    positions = upside_down(with_stand_ins(network.dag, network.annotations))
    about = kept_block(network._annotation, "NET", "net").values
    blocks = [_block("net", quoted_values(label=network.title, HR_Desc=network.comment) | about)]
    blocks += [_node(network, name, positions[name], names.get(name)) for name in network.nodes]
    for node in nodes:
        if not node.is_chance:
            values = {} if node.tables else {"data": spelled_utilities(node, " ")}
        elif node.name in tables:
            lines = [f"({line})" for line in spelled_rows(tables[node.name])]
            values = {"data": nested(lines, node, "\n    ")}
        else:
            values = {"data": nested(_normals(node), node, "\n    ")}
        parents = "".join(f" {parent}" for parent in node.family.names[:-1])
        heading = f"potential ({node.name}{parents and ' |'}{parents})"
        # Some readers fail on experience, so it goes only into files that came with it.
        if "NET experience" in network.annotations[node.name].extras and node.statistic is not None:
            rows = experience_of(node, " ")
            values |= {"experience": rows if node.axes else f"({rows})"} if rows else {}
        blocks.append(_block(heading, values))
    return "".join(blocks)


def _node(network: Network, name: str, position: Point, own_name: str | None) -> str:
    variable, annotation = network.variables[name], network.annotations[name]
    values = {}
    if isinstance(variable, DiscreteVariable):
        values["states"] = f"({' '.join(map(quoted, variable.states))})"
        # pyAgrum cannot read an infinite edge, and bnlab's own bins have two.
        if (edges := edges_of(variable)) and np.isfinite(variable.bounds).any():
            spelled = " ".join(repr(edge).replace("inf", "infinity") for edge in edges)
            values |= {"subtype": "interval", "state_values": f"({spelled})"}
    values |= quoted_values(bnlab=note_of(variable, own_name))
    values["position"] = "({:.0f} {:.0f})".format(*position)
    values |= quoted_values(label=annotation.title, HR_Desc=annotation.comment)
    kept = kept_block(annotation, "NET", "node")
    has_same_states = kept.words("states") == Block("", values=values).words("states")
    for key, value in kept.values.items():
        if key not in _READ and (has_same_states or not key.startswith("HR_State_")):
            values[key] = value
    node = network.distributions[name]
    kind = "node" if "states" in values else "continuous node"
    return _block(f"{kind if node.is_chance else node.family.form} {name}", values)


def _normals(node: Any) -> list[str]:
    lines = zip(node.intercept.tolist(), node.slopes.tolist(), node.variance.tolist(), strict=True)
    normals = []
    for intercept, slopes, variance in lines:
        pairs = zip(slopes, node.inputs, strict=True)
        terms = "".join(f" {'-' if s < 0 else '+'} {abs(s)!r} * {parent}" for s, parent in pairs)
        normals.append(f"normal ({intercept!r}{terms}, {variance!r})")
    return normals


def _block(heading: str, values: dict[str, str]) -> str:
    return f"{heading}\n{{\n" + "".join(f"  {k} = {v};\n" for k, v in values.items()) + "}\n"
