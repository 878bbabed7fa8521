"""What Hugin's and Netica's files share: nested blocks of ``name = value;``, and intervals."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.intervals import covering, just_above, just_below
from bnlab.errors import BnlabError
from bnlab.formats.networks.notes import StandIn
from bnlab.formats.networks.text import error_at, excerpt
from bnlab.network.network import Annotation

_STRING = r'"(?:[^"\\]|\\.)*+"'
_STRINGS = re.compile(_STRING, re.S)
_ATTRIBUTE = re.compile(r"\s*+([\w.-]++)\s*+=")
_UP_TO_SEMICOLON = re.compile(rf'(?:[^;"]++|{_STRING})*+;', re.S)
_HEADING = re.compile(rf'\s*+((?:[^{{}}"(;=]++|\([^(){{}}]*+\)|{_STRING})++)\{{', re.S)
_CLOSING = re.compile(r"\s*+\}(?:\s*+;)*+")
_WORD = re.compile(rf'{_STRING}|[^\s(),"]++', re.S)
_ESCAPE = re.compile(r'\\(\n[ \t]*+|["\\nrt])')
_ESCAPED = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_UNESCAPED = {written[1]: character for character, written in _ESCAPED.items()}
_DEEPEST = 50


@dataclass
class Block:
    """What stands between a pair of braces, and the heading before them. Values are as written."""

    heading: str
    source: str = field(default="", repr=False)
    start: int = 0
    values: dict[str, str] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)

    def words(self, key: str) -> list[str]:
        """The strings, names or numbers in a value, however deep its brackets."""
        return [unquoted(word) for word in _WORD.findall(self.values.get(key, ""))]

    def text(self, key: str) -> str:
        return "".join(self.words(key))

    def numbers(self, key: str) -> list[float]:
        try:
            return [float(word) for word in self.words(key)]
        except ValueError:
            raise self.error(f"`{key}` in {excerpt(self.heading)} must be numbers.") from None

    def only(self, keys: Iterable[str], blocks: Iterable[Block] = ()) -> Block:
        """A copy with just these values and inner blocks."""
        values = {key: self.values[key] for key in keys if key in self.values}
        return replace(self, values=values, blocks=list(blocks))

    def written(self, ending: str = "", depth: int = 0) -> str:
        """As text that `parse_blocks` reads. ``ending`` follows each closing brace."""
        if depth > _DEEPEST:
            raise self.error(f"Blocks are nested more than {_DEEPEST} deep.")
        inside = "\t" * (depth + 1)
        lines = [f"{inside}{key} = {value};" for key, value in self.values.items()]
        lines += [block.written(ending, depth + 1) for block in self.blocks]
        return "\n".join([f"{inside[1:]}{self.heading} {{", *lines, f"{inside[1:]}}}{ending}"])

    def error(self, problem: object) -> BnlabError:
        return error_at(self.source, self.start, problem)


def parse_blocks(text: str, comment: str) -> list[Block]:
    """The outermost blocks. ``comment`` is the pattern of the format's comments."""
    text = re.sub(
        rf"(?s)({_STRING})|{comment}",
        lambda found: found[1] or " " + "\n" * found[0].count("\n"),
        text,
    )
    unclosed, position = [Block("", text, 0)], 0
    while True:
        block = unclosed[-1]
        if unclosed[1:] and (found := _CLOSING.match(text, position)):
            position = found.end()
            unclosed.pop()
        elif unclosed[1:] and (found := _ATTRIBUTE.match(text, position)):
            end = _end_of_value(text, found.end())
            value = text[found.end() : end - 1].strip()
            if block.values.setdefault(found[1], value) != value:
                raise error_at(text, position, f"`{found[1]}` is given twice.")
            position = end
        elif found := _HEADING.match(text, position):
            unclosed.append(Block(found[1].strip(), text, position))
            block.blocks.append(unclosed[-1])
            position = found.end()
        elif text[position:].strip():
            wanted = "`name = value;` or }" if unclosed[1:] else "a block such as `node a { ... }`"
            raise error_at(text, position, f"Expected {wanted}, found {excerpt(text[position:])}.")
        elif unclosed[1:]:
            raise block.error(f"{excerpt(block.heading)} is never closed with }}.")
        else:
            return block.blocks


def kept_block(annotation: Annotation, holder: str, heading: str) -> Block:
    """What a file of this format said beyond what bnlab reads, or else an empty block."""
    return next(iter(parse_blocks(annotation.extras.get(holder, ""), "(?!)")), Block(heading))


def quoted(text: object) -> str:
    return f'"{str(text).translate(str.maketrans(_ESCAPED))}"'


def unquoted(word: str) -> str:
    if not word.startswith('"'):
        return word
    return _ESCAPE.sub(lambda found: _UNESCAPED.get(found[1], ""), word[1:-1])


def _end_of_value(text: str, start: int) -> int:
    """After the first semicolon that is in no brackets."""
    position, depth = start, 0
    while found := _UP_TO_SEMICOLON.match(text, position):
        bare, position = _STRINGS.sub("", found[0]), found.end()
        depth += bare.count("(") + bare.count("{") - bare.count(")") - bare.count("}")
        if depth <= 0:
            break
    if depth or not found:
        raise error_at(text, start, "This value lacks its semicolon, a bracket or a quote.")
    return position


def between_edges(name: str, labels: Sequence[str], edges: Sequence[float]) -> DiscreteVariable:
    """Intervals as Hugin and Netica have them: each holds its lower edge, and the last both.

    Two equal edges make a point. Without distinct ``labels``, the states are named by the edges.
    """
    if len(edges) < 2 or len(labels) not in (0, len(edges) - 1):
        raise BnlabError(f"{name!r} needs one more edge than it has states, not {len(edges)}.")
    if edges[0] > edges[-1]:  # Cut points rise, so the states are turned round once they are read.
        rising = between_edges(name, labels[::-1], edges[::-1])
        return StandIn(name, rising.states[::-1], meant=rising)
    states, highs = [], list[float]()
    for place, (low, high) in enumerate(pairwise(edges), start=2):
        is_closed = low == high or place == len(edges)
        opening = "(" if low == -math.inf or highs[-1:] == [low] else "["
        states.append(
            f"{opening}{low:.15g}, {high:.15g}{']' if is_closed and high < math.inf else ')'}"
        )
        highs.append(high if is_closed else just_below(high))
    if labels and all(labels) and len(set(labels)) == len(labels):
        states = list(labels)
    if edges[0] > highs[0] or not all(low < high for low, high in pairwise(highs)):
        return DiscreteVariable(name, tuple(states))  # Edges in no order give only names.
    return covering(name, states, edges[0], highs)


def edges_of(variable: DiscreteVariable) -> list[float] | None:
    """The reverse of `between_edges`, or None if the states are not all intervals."""
    if variable.cuts is None or variable.missing_is_state:
        return None
    least, greatest = variable.bounds
    return [least, *map(just_above, variable.cuts), greatest]


def quoted_values(**texts: str) -> dict[str, str]:
    return {key: quoted(text) for key, text in texts.items() if text}
