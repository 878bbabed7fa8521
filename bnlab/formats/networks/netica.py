"""Netica's DNET-1 text format: nodes with states or intervals, decisions and utilities."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bnlab.checks import as_number
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, check_state_count
from bnlab.distributions.base import Distribution
from bnlab.distributions.tables import DenseTable
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.formats.networks.blocks import (
    Block,
    between_edges,
    edges_of,
    kept_block,
    parse_blocks,
    quoted,
    quoted_values,
    unquoted,
)
from bnlab.formats.networks.declared import (
    DeclaredNode,
    as_decision,
    as_utility,
    deterministic,
    full_table,
    network_of,
    not_a_chance_node,
    numbers,
    shape_of,
    warn_of_blank_tables,
)
from bnlab.formats.networks.notes import StandIn, entries_of, note_of, noted_variable
from bnlab.formats.networks.positions import point, with_stand_ins
from bnlab.formats.networks.writing import (
    ANYTHING,
    check_names,
    experience_of,
    full_tables,
    nested,
    spelled_rows,
    spelled_utilities,
    with_identifiers,
)
from bnlab.network.network import Annotation, Network
from bnlab.statistics.families import Family

_NAME = r"[A-Za-z][A-Za-z0-9_]{0,29}"
_NODE = re.compile(r"(define\s++)?(?:node|param)\s++(\w++)\s*+(?:\(\s*+(\w*+)\s*+\))?")
_ENTRY = re.compile(r'[(,]\s*+("(?:[^"\\]|\\.)*+"|[^\s,()"]*+)', re.S)  # It may be empty.
_UNDEFINED = ("@undef", "*")
_IMPOSSIBLE = "@imposs"
_BY_STATE = ("statetitles", "statecomments", "levels")  # Kept while the states stay as they are.


def parse(text: str) -> Network:
    outermost = parse_blocks(text, r"//[^\n]*+|/\*.*?\*/")
    nets = [block for block in outermost if block.heading.split()[:1] == ["bnet"]]
    if len(nets) != 1:
        raise BnlabError(f"Expected one `bnet`, found {len(nets)}.")
    nodes = _nodes([*outermost, *nets[0].blocks])
    constants = {name for name, block in nodes if block.text("kind") == "CONSTANT"}
    declared = [_declared(name, block, constants) for name, block in nodes if name not in constants]
    # Constants serve as text boxes, which Netica calls documentation nodes.
    boxes = [
        replace(b, heading=f"node {n}")
        for n, b in nodes
        if n in constants and not b.words("parents")
    ]
    network = network_of(declared, _annotation(nets[0], ["autoupdate"], boxes))
    tabled = (node for node in declared if node.form not in ("decision", "utility"))
    blank = [n.variable.name for n in tabled if {*(n.cells or ["*"])} & {*_UNDEFINED}]
    warn_of_blank_tables(blank, "Netica")
    observed = [name for name, block in nodes if {"evidence", "value"} & block.values.keys()]
    if findings := [name for name in observed if name not in constants]:
        warn(f"The file's findings for {listing(findings)} are left out. Give them as evidence.")
    return network


def _nodes(blocks: list[Block]) -> list[tuple[str, Block]]:
    """Each node, with the values that it inherits from a ``define``."""
    classes: dict[str, dict[str, str]] = {"": {}}
    nodes = []
    for block in blocks:
        if not re.match(r"(define\s+)?(node|param)\b", block.heading):
            continue
        if not (found := _NODE.fullmatch(block.heading)) or (found[3] or "") not in classes:
            raise block.error("A node has a name, and inherits from at most one earlier class.")
        block.values = classes[found[3] or ""] | block.values
        if found[1]:
            classes[found[2]] = block.values
        else:
            nodes.append((found[2], block))
    return nodes


def _declared(name: str, block: Block, constants: set[str]) -> DeclaredNode:
    if (kind := block.text("kind") or "NATURE") not in ("NATURE", "DECISION", "UTILITY"):
        raise block.error(not_a_chance_node(name, kind.lower()))
    if any(as_number(delay) for delay in block.words("delays")):
        raise block.error("This is a dynamic network. Expand it in Netica, and save that.")
    if "equation" in block.values and not {"probs", "functable"} & block.values.keys():
        raise block.error(f"{name!r} has only an equation. Use Netica's Equation to Table first.")
    variable = ContinuousVariable(name) if kind == "UTILITY" else _variable(name, block)
    parents = block.words("parents")
    node = DeclaredNode(
        variable,
        [parent for parent in parents if parent not in constants],
        block.words("probs") or None,
        _annotation(block, ["states", "units", *_BY_STATE]),
        _table,
        note=_note(block),
        experience=block.words("numcases"),
    )
    if isinstance(variable, ContinuousVariable):
        words = ["0" if word == _IMPOSSIBLE else word for word in block.words("functable")]
        if not words or {*words} & {*_UNDEFINED}:
            raise block.error(f"The utility {name!r} lacks some numbers. Give them in Netica.")
        return as_utility(node, words)
    if kind == "DECISION":  # Its table is the policy that Netica last found.
        return as_decision(node)
    if "probs" in block.values or "functable" not in block.values:
        return node
    codes = [_code(variable, block, word) for word in block.words("functable")]
    if None not in codes:
        return node._replace(cells=codes, build=deterministic, form="deterministic")
    states = range(variable.n_states)
    cells = [_UNDEFINED[0] if code is None else int(code == s) for code in codes for s in states]
    return node._replace(cells=cells)


def _annotation(block: Block, keys: list[str], boxes: Sequence[Block] = ()) -> Annotation:
    """Its extras are these values, its looks and its user's fields. Paths of links are left out."""
    inner = [
        own.only(
            (key for key in own.values if key != "bnlab"),
            (part for part in own.blocks if not part.heading.startswith("link")),
        )
        for own in block.blocks
        if own.heading.startswith(("visual", "user"))
    ]
    centre = next(filter(None, (point(own.values.get("center")) for own in inner)), None)
    kept = block.only(keys, [*(own for own in inner if own.values or own.blocks), *boxes])
    extras = {"DNE": kept.written(";")}
    return Annotation(block.text("title"), block.text("comment"), centre, extras=extras)


def _note(block: Block) -> str:
    return "".join(inner.text("bnlab") for inner in block.blocks)


def _variable(name: str, block: Block) -> DiscreteVariable:
    labels, levels = block.words("states"), block.numbers("levels")
    titles = [unquoted(title) for title in _ENTRY.findall(block.values.get("statetitles", ""))]
    if not labels and all(titles) and len(set(titles)) == len(titles):
        labels = titles
    note = _note(block)
    if block.text("discrete") == "FALSE" and not entries_of(note).keys() - {"name"}:
        if not levels:
            raise block.error(not_a_chance_node(name, "continuous, with no intervals"))
        return between_edges(name, labels, levels)
    if labels:
        return noted_variable(name, labels, note)
    if levels:
        return DiscreteVariable(name, tuple(int(v) if v.is_integer() else v for v in levels))
    size = int(as_number(block.text("numstates")) or len(titles))
    check_state_count(name, size)
    return DiscreteVariable(name, tuple(range(size)))


def _code(variable: DiscreteVariable, block: Block, word: str) -> int | None:
    """The state in a ``functable``, given by its name, by # and its place, or by its value."""
    if word in (*_UNDEFINED, _IMPOSSIBLE):
        return None
    if re.fullmatch(r"#[0-9]{1,5}", word) and int(word[1:]) < variable.n_states:
        return int(word[1:])
    meant = variable.meant if isinstance(variable, StandIn) else variable
    if (code := meant.find(word)) is not None:
        return variable.states.index(meant.states[code])
    if meant.cuts is None and as_number(word) is not None:
        values = block.numbers("levels")[: variable.n_states] or range(variable.n_states)
        code = next((place for place, value in enumerate(values) if value == float(word)), None)
    if code is None:
        raise block.error(unknown(f"state of {variable.name!r}", word, variable.states))
    return code


def _table(family: Family, cells: Any) -> Distribution:
    """A row is uniform if it is undefined, or if its parents' states cannot occur together."""
    if cells is not None:
        marks = dict.fromkeys(_UNDEFINED, np.nan) | {_IMPOSSIBLE: np.nan}
        cells = numbers(family.node.name, [marks.get(c, c) for c in cells], shape_of(family))
        cells[np.isnan(cells).all(axis=-1)] = 1 / cells.shape[-1]
        cells[np.isnan(cells)] = 0
    return full_table(family, cells)


def write(network: Network) -> str:
    check_names(network, "DNE", ANYTHING, r"[^\x00-\x1f]+")
    network, names = with_identifiers(network, _NAME)
    tables = {table.name: table for table in full_tables(network.distributions.values(), "DNE")}
    positions = with_stand_ins(network.dag, network.annotations)
    net = kept_block(network._annotation, "DNE", "bnet network")
    net.values |= quoted_values(title=network.title, comment=network.comment)
    net.blocks = [b for b in net.blocks if b.heading.removeprefix("node ") not in network.variables]
    looks = _inner(net, "visual V1")
    looks.values.setdefault("defdispform", "BELIEFBARS")
    for group in (group for group in looks.blocks if "Nodes" in group.values):
        members = (name for name in group.words("Nodes") if name in network.variables)
        group.values["Nodes"] = f"({', '.join(members)})"
    for name in network.dag.topological_order:
        own = network.distributions[name]
        node = _node(own, tables.get(name), network.annotations[name])
        if note := note_of(own.family.node, names.get(name)):
            _inner(node, "user U1").values["bnlab"] = quoted(note)
        _inner(node, looks.heading).values["center"] = "({:.0f}, {:.0f})".format(*positions[name])
        net.blocks.append(node)
    return f"// ~->[DNET-1]->~\n\n{net.written(';')}\n"


def _node(node: Distribution, table: DenseTable | None, annotation: Annotation) -> Block:
    kept = kept_block(annotation, "DNE", "node")
    values = {"kind": "NATURE" if node.is_chance else node.family.form.upper()}
    values |= {"discrete": "FALSE"} if table is None else _states(table.node, kept)
    values["chance"] = "CHANCE" if node.is_chance else "DETERMIN"
    values["parents"] = f"({', '.join(axis.name for axis in node.axes)})"
    if table is None:
        values["functable"] = spelled_utilities(node, ", ")
    elif node.is_chance:
        rows = [f"({line})" for line in spelled_rows(table, ", ")]
        values["probs"] = nested(rows, table, ",\n\t\t\t")
        values |= {"numcases": cases} if (cases := experience_of(node, ", ")) else {}
    values |= quoted_values(title=annotation.title, comment=annotation.comment)
    return Block(f"node {node.name}", values=values, blocks=kept.blocks)


def _states(variable: DiscreteVariable, kept: Block) -> dict[str, str]:
    labels, edges = list(map(str, variable.states)), edges_of(variable)
    values = {"discrete": "FALSE" if edges else "TRUE"}
    if all(re.fullmatch(_NAME, label) for label in labels):
        values["states"] = f"({', '.join(labels)})"
    else:
        values |= {
            "numstates": str(len(labels)),
            "statetitles": f"({', '.join(map(quoted, labels))})",
        }
    values |= kept.only(["units", *(_BY_STATE if kept.words("states") == labels else ())]).values
    if edges:
        values["levels"] = f"({', '.join(repr(edge).replace('inf', 'INFINITY') for edge in edges)})"
    return values


def _inner(block: Block, heading: str) -> Block:
    """The first inner block of this heading's kind, which is added if there is none."""
    kind = heading.split()[0]
    if not any(own.heading.startswith(kind) for own in block.blocks):
        block.blocks.append(Block(heading))
    return next(own for own in block.blocks if own.heading.startswith(kind))
