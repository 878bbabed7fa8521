"""Numbers, lists, tables and records as plain text."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# Control characters, what XML forbids, and the marks that reverse the text after them.
_INVISIBLE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_NUMBER = re.compile(r"[-+−<>]?\s?[\d.,]+(e[-+]?\d+)?\s?(%|s|ms)?|[-–]?")


class Cells(NamedTuple):
    """A table as `aligned_table` takes it."""

    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    n_labels: int | None = None


def format_log(log_value: float) -> str:
    """A number given by its logarithm, even one that is too small or too large for a float."""
    if log_value == -math.inf:
        return "0"
    exponent = math.floor(log_value / math.log(10))
    if -100 < exponent < 100:
        return f"{math.exp(log_value):.4g}"
    return f"{math.exp(log_value - exponent * math.log(10)):.3f}e{exponent:+d}"


def visible(text: object) -> str:
    """Spell out the characters that a terminal would obey or XML forbids. Line breaks are kept."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def one_line(text: object) -> str:
    """As `visible`, with line breaks spelled out too."""
    return visible(text).replace("\n", "\\n")


def aligned_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], n_labels: int | None = None
) -> str:
    """Columns padded to one width. Numbers go to the right, or all after ``n_labels`` columns."""
    from rich.cells import cell_len

    columns: list[list[str]] = []
    for heading, *cells in zip(*(map(one_line, row) for row in (header, *rows)), strict=True):
        width, are_numbers = max(map(cell_len, (heading, *cells))), map(_NUMBER.fullmatch, cells)
        to_right = all(are_numbers) if n_labels is None else len(columns) >= n_labels
        column = []
        for cell in (heading, "-" * width, *cells):
            padding = " " * (width - cell_len(cell))
            column.append(padding + cell if to_right else cell + padding)
        columns.append(column)
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def in_words(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def as_json(record: object) -> str:
    """Strict JSON for people to read. An undefined number is null, and any odd value its text."""
    with_nulls = json.loads(json.dumps(record, default=str), parse_constant=lambda _: None)
    return json.dumps(with_nulls, indent=2)


def shortened(text: object, most: int = 40) -> str:
    """One visible line. The middle goes, since long names tend to differ at their ends."""
    line = visible(text).replace("\n", " ")
    return line if len(line) <= most else f"{line[: most // 2]}…{line[1 - (most + 1) // 2 :]}"


def without_controls(text: str) -> str:
    """With a space for each line break and other control character."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)
