"""Graphs in Graphviz's DOT language. A node's parents come in the order of their arcs."""

import html
import re
from collections import Counter
from itertools import pairwise, product
from typing import NamedTuple
from urllib.parse import unquote

from bnlab.errors import BnlabError, listing
from bnlab.formats.networks.text import error_at, excerpt
from bnlab.graph.dag import DAG

MAX_NESTING = 50
MAX_ARCS = 2_000_000

_WORD = r"[A-Za-z_\x80-\U0010ffff][0-9A-Za-z_\x80-\U0010ffff]*+"
_TOKEN = re.compile(
    rf"""(?P<blank>\s++|//[^\n]*+|\#[^\n]*+|/\*.*?\*/)
    |(?P<quoted>"(?:[^"\\]|\\.)*+")
    |(?P<sign>->|--|[{{}}\[\];,=:+])
    |(?P<word>(?:{_WORD}|-?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?+))(?![\w.]|-\w))""",
    re.S | re.X,
)
_ANGLE = re.compile("[<>]")
_ESCAPES = {'"': '"', "\\": "\\", "\n": "", "n": "\n"}
_KEYWORDS = {"strict", "graph", "digraph", "subgraph", "node", "edge"}
_NUMBERED = re.compile(r"(n|node)?_?[0-9]+")

Attributes = dict[str, str]


class _Token(NamedTuple):
    kind: str  # "name", "end", a keyword or a sign
    text: str
    position: int


def parse(text: str) -> DAG:
    parser = _Parser(text)
    parser.graph()
    if parser.settings.get("bnlab_merged") == "true":
        raise BnlabError("This is a picture of several graphs merged. Save one of them instead.")
    names = {node: _node_name(node, attributes) for node, attributes in parser.nodes.items()}
    if not names:
        raise BnlabError("The graph has no nodes.")
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise BnlabError(
            f"More than one node is named {listing(repeated)}. Keep one graph to a file."
        )
    return DAG.from_arcs([(names[a], names[b]) for a, b in parser.arcs], names.values())


def write(dag: DAG) -> str:
    lines = [_spelled(node) for node in dag]
    lines += [f"{_spelled(parent)} -> {_spelled(child)}" for parent, child in dag.arcs]
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _spelled(name: str) -> str:
    if name.isascii() and name.isidentifier() and name.lower() not in _KEYWORDS:
        return name
    if re.search(r"[\x00-\x08\x0b-\x1f]", name):
        raise BnlabError(f"DOT cannot hold the control character in {name!r}. Rename the node.")
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _node_name(node: str, attributes: Attributes) -> str:
    """A node goes by its id, unless that is a serial number and the name is elsewhere."""
    if "bnlab_name" in attributes:
        return unquote(attributes["bnlab_name"])
    if _NUMBERED.fullmatch(node) and attributes.get("label", "\\N") != "\\N":
        return html.unescape(attributes["label"])
    return node


def _tokens(text: str) -> list[_Token]:
    tokens, position = [], 0
    while position < len(text):
        if text[position] == "<" and not text.startswith("<-", position):
            end = _end_of_html(text, position)
            tokens.append(
                _Token("name", re.sub("<[^<>]*>", "", text[position + 1 : end]), position)
            )
            position = end + 1
            continue
        found = _TOKEN.match(text, position)
        if not found:
            raise error_at(
                text,
                position,
                f"Cannot read {excerpt(text[position:])}. Arcs are written a -> b, and a name "
                'with anything but letters, digits and _ goes in "quotes".',
            )
        word = found[0]
        if found.lastgroup == "quoted":
            name = re.sub(r"(?s)\\(.)", lambda pair: _ESCAPES.get(pair[1], pair[0]), word[1:-1])
            tokens.append(_Token("name", name, position))
        elif found.lastgroup != "blank":
            is_name = found.lastgroup == "word" and word.lower() not in _KEYWORDS
            tokens.append(_Token("name" if is_name else word.lower(), word, position))
        position = found.end()
    return [*tokens, _Token("end", "", len(text.rstrip()))]


def _end_of_html(text: str, start: int) -> int:
    depth = 0
    for angle in _ANGLE.finditer(text, start):
        depth += 1 if angle[0] == "<" else -1
        if not depth:
            return angle.start()
    raise error_at(text, start, "This < is never closed.")


class _Parser:
    """Follows the grammar at graphviz.org/doc/info/lang.html."""

    def __init__(self, text: str) -> None:
        self._text, self._left = text, _tokens(text)[::-1]
        self.settings: Attributes = {}
        self.nodes: dict[str, Attributes] = {}
        self.arcs: list[tuple[str, str]] = []

    def graph(self) -> None:
        self._take("strict")
        self._expect("digraph", "`digraph {`, as the arcs of a network have a direction")
        self._take("name")
        self._body({}, 0)
        self._take(";")
        self._expect("end", "the end of the file")

    def _body(self, arc_defaults: Attributes, depth: int) -> list[str]:
        """Read ``{ ... }``, and return the nodes in it."""
        opening = self._expect("{", "{")
        if depth > MAX_NESTING:
            raise self._error(opening, f"Subgraphs may be nested {MAX_NESTING} deep, not more.")
        arc_defaults, members = dict(arc_defaults), list[str]()
        while not self._take("}"):
            if self._take("edge"):
                arc_defaults |= self._attributes()
            elif self._take("node"):
                self._attributes()
            elif self._take("graph"):
                self.settings |= self._attributes()
            elif self._left[-1].kind == "name" and self._left[-2].kind == "=":
                self.settings |= self._setting()
            elif not self._take(";"):
                members += self._chain(arc_defaults, depth)
        return list(dict.fromkeys(members))

    def _chain(self, arc_defaults: Attributes, depth: int) -> list[str]:
        first = self._left[-1]
        ends = [self._end(arc_defaults, depth)]
        while self._take("->"):
            ends.append(self._end(arc_defaults, depth))
        attributes = self._attributes()
        if len(ends) == 1 and first.kind == "name":
            for node in ends[0]:
                self.nodes[node] |= attributes
        attributes = arc_defaults | attributes
        direction = attributes.get("bnlab_dir") or attributes.get("dir", "forward")
        is_drawn = not attributes.get("style", "").startswith("invis")
        if self._take("--") or (ends[1:] and is_drawn and direction in ("none", "both")):
            raise self._error(first, "This edge has no direction. Give it one: a -> b.")
        for tails, heads in pairwise(ends[::-1] if direction == "back" else ends):
            if len(self.arcs) + len(tails) * len(heads) > MAX_ARCS:
                raise self._error(first, f"A graph may have {MAX_ARCS:,} arcs, not more.")
            self.arcs += product(tails, heads) if is_drawn else ()
        return [node for end in ends for node in end]

    def _end(self, arc_defaults: Attributes, depth: int) -> list[str]:
        if self._take("subgraph"):
            self._take("name")
        if self._left[-1].kind == "{":
            return self._body(arc_defaults, depth + 1)
        nodes: list[str] = []
        while not nodes or self._take(","):
            nodes.append(self._name("a node's name or }"))
            self.nodes.setdefault(nodes[-1], {})
            while self._take(":"):
                self._name("a port")
        return nodes

    def _attributes(self) -> Attributes:
        attributes: Attributes = {}
        while self._take("["):
            while not self._take("]"):
                if not (self._take(",") or self._take(";")):
                    attributes |= self._setting()
        return attributes

    def _setting(self) -> Attributes:
        key = self._name("an attribute or ]")
        self._expect("=", "=")
        return {key: self._name("a value")}

    def _name(self, what: str) -> str:
        name = self._expect("name", what).text
        while self._take("+"):
            name += self._expect("name", "a string").text
        return name

    def _take(self, kind: str) -> _Token | None:
        return self._left.pop() if self._left[-1].kind == kind else None

    def _expect(self, kind: str, what: str) -> _Token:
        token = self._take(kind)
        if token is None:
            found = self._left[-1]
            shown = "the end of the file" if found.kind == "end" else excerpt(found.text)
            raise self._error(found, f"Expected {what}; found {shown}.")
        return token

    def _error(self, token: _Token, problem: str) -> BnlabError:
        return error_at(self._text, token.position, problem)
