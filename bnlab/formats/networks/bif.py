"""The Bayesian Interchange Format (Cozman's version 0.15), read and written."""

import itertools
import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from bnlab.checks import as_number
from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.categorical import checked_cpt
from bnlab.distributions.tables import DenseTable
from bnlab.errors import BnlabError, listing, unknown
from bnlab.formats.networks.declared import annotated, check_cells
from bnlab.formats.networks.notes import (
    annotation_of,
    noted_variable,
    other_properties,
    properties_of,
)
from bnlab.formats.networks.text import error_at, excerpt
from bnlab.formats.networks.writing import (
    ANYTHING,
    IDENTIFIER,
    check_names,
    full_tables,
    spelled_rows,
    warn_of_odd_names,
    with_two_states,
)
from bnlab.network.network import Annotation, Network
from bnlab.statistics.families import Family
from bnlab.types import Array

_TYPE = re.compile(
    r"\s*+type\s++discrete\s*+\[\s*+([0-9]{1,9})\s*+\]\s*+=?\s*+\{([^{}]*+)\}[\s;]*+", re.I
)
_KEYWORDS = "network|variable|probability|property|type|discrete|default|table"
_KEYWORD = re.compile(r"(table|default)(?![a-z])", re.I)
_PORTABLE_NAME = rf"(?!(?:{_KEYWORDS})\Z)[0-9]*{IDENTIFIER}"
_PORTABLE_STATE = rf"{_PORTABLE_NAME}[A-Za-z0-9_.%-]*|-?[0-9]+"

Variables = dict[str, DiscreteVariable]


# A NUL cannot be in the file, so it can mark the places where strings were lifted out.
_STRING, _NOTE = "\0s", "\0p"
_NOTES = re.compile(f"{_NOTE}[0-9]+;")

_SPECIAL = re.compile(r'"|//|/\*|property\s')
_QUOTED = re.compile(r'"((?:[^"\\\n]|\\.)*+)"')
_PROPERTY = re.compile(
    r'property\s(?:"(?:[^"\\\n]|\\.)*+"|"[^"\n]*+"|[^;\n]|\n(?!\s*(?:\}|type\s|table\s)))*+;'
)
_KEY_AND_VALUE = re.compile(r'property\s++("?)(\w++)\s*+=\s*+(.*?)\1\s*+;', re.S)
_BEFORE_PROPERTY = re.compile(r"(?:;|\}|[^\]\s]\s*\{)\s*\Z")
_ESCAPE = re.compile(r'\\(?:["\\]|u[0-9a-fA-F]{4})')
_NEEDS_ESCAPE = re.compile(r'[";\\\x00-\x1f\x7f-\x9f\ud800-\udfff]')
_BLOCK = re.compile(
    r"\s*+(network|variable|probability)\b([^{};]*+)\{((?:[^{}]++|\{[^{}]*+\})*+)\}\s*+;?", re.I
)
_BARE = re.compile(r"[\w.+<>=%&~@-]+(/[\w.+-]+)*")


class Declaration(NamedTuple):
    kind: str
    heading: str
    body: str
    start: int
    body_start: int


class Document:
    """A BIF file with its comments gone, and its strings and properties swapped for markers.

    What is left can be cut up with ``str.split``, which is what makes the reader fast. Line
    breaks stay, so a position still gives the line.
    """

    def __init__(self, source: str) -> None:
        if "\0" in source:
            raise error_at(source, source.index("\0"), "This is not a text file.")
        self._strings: dict[str, str] = {}
        self.text = self._simplified(source)

    def blocks(self) -> Iterator[Declaration]:
        position = 0
        while found := _BLOCK.match(self.text, position):
            yield Declaration(found[1].lower(), found[2], found[3], position, found.start(3))
            position = found.end()
        if rest := self.text[position:].strip():
            raise self.error(
                position,
                "Expected a whole network, variable or probability block, with its { and }; "
                f"found {self.shown(rest)}.",
            )

    def name(self, written: str) -> str:
        written = written.strip()
        return self._strings.get(written, written)

    def names(self, written: str, fit: Callable[[list[str]], bool]) -> list[str]:
        """Names between commas, which may hold spaces; or, if those don't fit, between spaces."""
        names = [self.name(part) for part in written.split(",") if part.strip()]
        if fit(names) and all(len(p.split()) == 1 for p in written.split(",") if _STRING in p):
            return names
        spaced = [self.name(part) for part in written.replace(",", " ").split()]
        return spaced if fit(spaced) or _STRING in written else names

    def properties(self, body: str) -> tuple[str, dict[str, str]]:
        """A block's body with its properties blanked out, and what those say."""
        said = dict(self._strings[marker].split("=", 1) for marker in _NOTES.findall(body))
        return _NOTES.sub(lambda found: " " * len(found[0]), body), said

    def shown(self, written: str) -> str:
        return excerpt(re.sub(f" ?{_STRING}[0-9]+ ?", lambda m: f'"{self.name(m[0])}"', written))

    def error(self, position: int, problem: object) -> BnlabError:
        return error_at(self.text, position, problem)

    def _simplified(self, source: str) -> str:
        parts, position, recent = [], 0, ""
        while special := _SPECIAL.search(source, position):
            start, before = special.start(), source[position : special.start()]
            recent = (recent + before).rstrip()[-200:]
            position, stand_in = self._lift(source, start, special[0], recent)
            parts += [before, stand_in, "\n" * source.count("\n", start, position)]
            recent += stand_in
        return "".join([*parts, source[position:]])

    def _lift(self, source: str, start: int, opening: str, recent: str) -> tuple[int, str]:
        """Where the string, comment or property at ``start`` ends, and what takes its place."""
        if opening == "//":
            end = source.find("\n", start)
            return len(source) if end < 0 else end, " "
        if opening == "/*":
            if (end := source.find("*/", start + 2)) < 0:
                raise error_at(source, start, "This comment is never closed with */.")
            return end + 2, " "
        if opening == '"':
            if not (string := _QUOTED.match(source, start)):
                raise error_at(source, start, "This line has a quote that is never closed.")
            return string.end(), f" {self._marker(_STRING, '', _unescaped(string[1]))} "
        if not _BEFORE_PROPERTY.search(recent):
            return start + len("property"), "property"  # Just a name.
        if not (found := _PROPERTY.match(source, start)):
            raise error_at(source, start, "This property does not end with a semicolon.")
        if not (pair := _KEY_AND_VALUE.fullmatch(found[0])):
            return found.end(), " "
        value = _unescaped(inside[1]) if (inside := _QUOTED.fullmatch(pair[3])) else pair[3]
        return found.end(), self._marker(_NOTE, ";", f"{pair[2]}={value}")

    def _marker(self, kind: str, ending: str, text: str) -> str:
        marker = f"{kind}{len(self._strings)}{ending}"
        self._strings[marker] = text
        return marker


def spelled(name: object) -> str:
    """A name as BIF writes it: bare where other programs expect that, and otherwise quoted."""
    text = str(name)
    if _BARE.fullmatch(text) and not re.fullmatch(_KEYWORDS, text.lower()):
        return text
    return quoted(text)


def quoted(text: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(
        lambda found: f"\\{found[0]}" if found[0] in '"\\' else f"\\u{ord(found[0]):04x}", text
    )
    return f'"{escaped}"'


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), text)


def parse(text: str) -> Network:
    document = Document(text)
    blocks = list(document.blocks())
    variables: Variables = {}
    declared_at: dict[str, int] = {}
    annotations = []
    for block in (block for block in blocks if block.kind == "variable"):
        with _located(document, block.start):
            variable, annotation = _variable(document, block)
            if variables.setdefault(variable.name, variable) is not variable:
                raise BnlabError(f"The variable {variable.name!r} is declared twice.")
        declared_at[variable.name] = block.start
        annotations.append(annotation)
    if not variables:
        raise BnlabError("The file declares no variables.")

    readers: dict[str, _TableReader] = {}
    for block in (block for block in blocks if block.kind == "probability"):
        with _located(document, block.start):
            node, *parents = _family(document, block, variables)
            if node.name in readers:
                raise BnlabError(f"{node.name!r} has a second probability block.")
        readers[node.name] = _TableReader(document, block, node, parents)
    for name, position in declared_at.items():
        if name not in readers:
            raise document.error(position, f"The variable {name!r} has no probability block.")
    check_cells(reader.family for reader in readers.values())
    about = document.properties("".join(b.body for b in blocks if b.kind == "network"))[1]
    nodes = [readers[name].read() for name in variables]
    return annotated(nodes, annotations, annotation_of(about))


def write(network: Network) -> str:
    check_names(network, "BIF", ANYTHING, ANYTHING)
    network = with_two_states(network)
    tables = full_tables(network.distributions.values(), "BIF")
    is_net = all(re.fullmatch(IDENTIFIER, table.name) for table in tables)
    warn_of_odd_names(
        network,
        _PORTABLE_NAME,
        _PORTABLE_STATE,
        "bnlab reads this BIF file, but pgmpy, pyAgrum or bnlearn cannot read names such as {}. "
        "Save XMLBIF (.bifxml) for Python and Weka, and NET (.net) for R"
        + ("." if is_net else ", with only letters, digits and _ in the nodes' names."),
    )
    about = _property_lines(
        {"description": network.title, "comment": network.comment}
        | other_properties(network._annotation)
    )
    declarations = [_declaration(t.node, network.annotations[t.name]) for t in tables]
    blocks = [f"network unknown {{\n{about}}}\n", *declarations, *map(_probability_block, tables)]
    return "".join(blocks)


@contextmanager
def _located(document: Document, position: int) -> Iterator[None]:
    try:
        yield
    except BnlabError as error:
        raise document.error(position, error) from None


def _variable(document: Document, block: Declaration) -> tuple[DiscreteVariable, Annotation]:
    name = document.name(block.heading)
    body, properties = document.properties(block.body)
    declared = _TYPE.fullmatch(body)
    if not declared or not block.heading.strip():
        raise BnlabError(
            "A variable is declared as `variable name { type discrete [ 2 ] { yes, no }; }`, "
            f"but {name!r} has {document.shown(body)}."
        )
    count = int(declared[1])
    states = document.names(declared[2], lambda names: len(names) == count)
    if len(states) != count:
        raise BnlabError(f"{name!r} declares {count} states, but lists {listing(states) or 0}.")
    if "\0" in block.heading + declared[2]:
        _check_quoting(document, [block.heading], declared[2])
    return noted_variable(name, states, properties.get("bnlab")), annotation_of(properties)


def _check_quoting(document: Document, headings: list[str], states: str) -> None:
    for written in (*headings, *states.replace(",", " ").split()):
        if "\0" in written and document.name(written) == written.strip():
            raise BnlabError(f"Put the whole of the name {document.shown(written)} in quotes.")


def _family(document: Document, block: Declaration, variables: Variables) -> list[DiscreteVariable]:
    """The node, then its parents, from ``( a | b, c )`` or the older ``( a b c )``."""
    heading = block.heading.strip()
    names = []
    if heading.startswith("(") and heading.endswith(")"):
        names = document.names(
            heading[1:-1].replace("|", ","), lambda names: all(n in variables for n in names)
        )
    if not names or "," in heading.rpartition("|")[0]:
        raise BnlabError(f"Expected `( node | parent, parent )`, found {document.shown(heading)}.")
    for name in names:
        if name not in variables:
            raise unknown("variable", name, variables)
    if len(set(names)) < len(names):
        raise BnlabError(f"This probability block names a variable twice: {listing(names)}.")
    return [variables[name] for name in names]


class _TableReader:
    """The entries of one probability block: labelled rows, a ``default`` or a whole ``table``."""

    def __init__(
        self,
        document: Document,
        block: Declaration,
        node: DiscreteVariable,
        parents: list[DiscreteVariable],
    ) -> None:
        self._document, self._block, self._node, self._parents = document, block, node, parents
        self.family = Family(node, tuple(parents), "table")
        self._shape = [axis.n_states for axis in (*parents, node)]
        self._codes = [{str(s): code for code, s in enumerate(p.states)} for p in parents]

    def read(self) -> DenseTable:
        try:
            return self._table(careful=False)
        except ValueError:
            # Checking each entry as it comes is slower, and finds the line that is wrong.
            return self._table(careful=True)

    def _table(self, *, careful: bool) -> DenseTable:
        width, n_rows = self._node.n_states, math.prod(self._shape[:-1])
        rows: dict[int, list[str]] = {}
        whole: dict[str, Array] = {}
        position = self._block.body_start
        try:
            for entry in self._document.properties(self._block.body)[0].split(";"):
                label, bracket, numbers = entry.partition(")")
                if bracket:
                    row, cells = self._row(label), numbers.replace(",", " ").split()
                    if careful or len(cells) != width:
                        self._cpt_rows(cells, 1)
                    if rows.setdefault(row, cells) is not cells:
                        raise BnlabError(f"The row ({self._label(row)}) is given twice.")
                elif entry.strip():
                    self._add_unlabelled(entry.strip(), whole, n_rows)
                position += len(entry) + 1
            position = self._block.start
            return DenseTable.typed(self._node, self._parents, self._filled(rows, whole, n_rows))
        except BnlabError as error:
            raise self._document.error(position, error) from None

    def _row(self, label: str) -> int:
        before, bracket, inside = label.partition("(")
        names = [name.strip() for name in inside.split(",")]
        if "\0" in inside or len(names) != len(self._codes):
            names = self._document.names(inside, lambda names: len(names) == len(self._codes))
        if before.strip() or not bracket or len(names) != len(self._codes):
            raise BnlabError(
                f"A row of {self._node.name!r} begins with {len(self._codes)} state(s) of its "
                "parents in brackets, after a semicolon; "
                f"found {self._document.shown(label + ')')}."
            )
        row = 0
        for parent, codes, name in zip(self._parents, self._codes, names, strict=True):
            if name not in codes:
                raise unknown(f"state of {parent.name!r}", name, codes)
            row = row * len(codes) + codes[name]
        return row

    def _add_unlabelled(self, entry: str, whole: dict[str, Array], n_rows: int) -> None:
        keyword = _KEYWORD.match(entry)
        if not keyword and (self._parents or entry[0] not in "0123456789."):
            shown = self._document.shown(entry)
            raise BnlabError(f"Expected `table`, `default` or a row in brackets, found {shown}.")
        kind = keyword[1].lower() if keyword else "table"
        if kind in whole:
            raise BnlabError(f"{self._node.name!r} has a second `{kind}` entry.")
        cells = entry[keyword.end() if keyword else 0 :].replace(",", " ").split()
        whole[kind] = self._cpt_rows(cells, n_rows if kind == "table" else 1)

    def _cpt_rows(self, cells: list[str], n_rows: int) -> Array:
        """Checked rows, from cells in which the node's own state varies slowest."""
        name, width = self._node.name, self._node.n_states
        for cell in cells:
            if as_number(cell) is None:
                shown = self._document.shown(cell)
                raise BnlabError(f"Expected a probability or a semicolon, found {shown}.")
        if len(cells) != n_rows * width:
            raise BnlabError(
                f"This entry of {name!r} needs {n_rows * width} numbers, but has {len(cells)}."
            )
        cpt_rows = np.array(cells, np.float64).reshape(width, n_rows).T
        return checked_cpt(name, cpt_rows, self._parents if n_rows > 1 else ())

    def _filled(self, rows: dict[int, list[str]], whole: dict[str, Array], n_rows: int) -> Array:
        if "table" in whole and rows:
            raise BnlabError(f"{self._node.name!r} has both a `table` and rows. Keep one of them.")
        if not whole and len(rows) < n_rows:
            lacking = next(row for row in range(n_rows) if row not in rows)
            raise BnlabError(
                f"The table of {self._node.name!r} lacks the row ({self._label(lacking)}). "
                "Add it, or a `default` entry."
            )
        cpt_rows = np.empty((n_rows, self._node.n_states))
        cpt_rows[:] = whole.get("table", whole.get("default", 0))
        if rows:
            cpt_rows[list(rows)] = np.array(list(rows.values()), np.float64)
        return cpt_rows

    def _label(self, row: int) -> str:
        codes = np.unravel_index(row, self._shape[:-1]) if self._parents else ()
        return ", ".join(str(p.states[code]) for p, code in zip(self._parents, codes, strict=True))


def _declaration(variable: DiscreteVariable, annotation: Annotation) -> str:
    states = ", ".join(map(spelled, variable.states))
    return (
        f"variable {spelled(variable.name)} {{\n"
        f"  type discrete [ {variable.n_states} ] {{ {states} }};\n"
        f"{_property_lines(properties_of(variable, annotation))}}}\n"
    )


def _property_lines(properties: dict[str, str]) -> str:
    return "".join(f"  property {k} = {quoted(text)};\n" for k, text in properties.items() if text)


def _probability_block(table: DenseTable) -> str:
    cpt_rows = spelled_rows(table, ", ")
    heading, labels = spelled(table.name), ["table"]
    if table.axes:
        heading += f" | {', '.join(spelled(axis.name) for axis in table.axes)}"
        contexts = itertools.product(*(map(spelled, axis.states) for axis in table.axes))
        labels = [f"({', '.join(context)})" for context in contexts]
    rows = (f"  {label} {cpt_row};\n" for label, cpt_row in zip(labels, cpt_rows, strict=True))
    return f"probability ( {heading} ) {{\n{''.join(rows)}}}\n"
