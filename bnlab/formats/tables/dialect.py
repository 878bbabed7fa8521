"""How a delimited file separates and quotes its cells: the first way that gives an even table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from bnlab.errors import BnlabError
from bnlab.formats.tables.source import MAX_LINE_LENGTH

# On a tie the earlier wins: commas turn up inside cells more often than the others do.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_BY_NAME = {name: separator for separator, name in _SEPARATORS.items()} | {"\\t": "\t"}
_DECLARED = re.compile(r'"?sep=(.)', re.IGNORECASE)
_QUOTED = r'"(?:[^"\\]++|\\.|"")*+"?'
_BEFORE_BAR = re.compile(rf"((?:{_QUOTED}|[^|])*+).*", re.DOTALL)
_R_CONSTANT = re.compile(r"NA|NaN|-?Inf|TRUE|FALSE|[-+.,:\de ]*")
_LINES_COMPARED = 200


@dataclass(frozen=True)
class Dialect:
    """The marks between and around cells, and three customs.

    Attributes
    ----------
    padded : spaces follow each separator.
    c45 : a row may close with a full stop and a comment after a bar, as in C4.5's files.
    bare_na : words are quoted, so NA without quotes is a missing value, as R writes it.
    """

    separator: str
    quote: str | None = '"'
    escape: str | None = None
    padded: bool = False
    c45: bool = False
    bare_na: bool = False

    def __str__(self) -> str:
        name = _SEPARATORS.get(self.separator)
        return f"text separated by {f'{name}s' if name else repr(self.separator)}"

    def records(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        """A ``csv.reader`` of the lines."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
        if self.separator == " ":  # Any run of spaces and tabs.
            lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
        if self.c45:
            rows = (_BEFORE_BAR.sub(r"\1", line, count=1) for line in lines)
            lines = (row.rstrip().removesuffix(".") + "\n" for row in rows)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=self.padded,
            strict=strict,
        )

    def with_na_marked(self, text: str) -> str:
        """The text with ``?`` for each bare NA, since the csv module forgets what was quoted."""
        edge = rf"[^{re.escape(self.separator)}\n]"
        return re.sub(f"({_QUOTED})|(?<!{edge}) *NA(?!{edge})", lambda found: found[1] or "?", text)

    def quotes_all_words(self, lines: list[str]) -> bool:
        text = "".join(line for line in lines[:_LINES_COMPARED] if line[0] != "#")
        if self.quote != '"' or '"' not in text:
            return False
        cells = re.sub(_QUOTED, "", text).replace("\n", self.separator).split(self.separator)
        return all(_R_CONSTANT.fullmatch(cell.strip()) for cell in set(cells))


def find_dialect(lines: list[str], separator: str | None, quote: str | None) -> Dialect:
    """The dialect of a file with these first lines, under what the user has said of it."""
    if separator is None and lines and (declared := _DECLARED.match(lines[0])):
        separator = declared[1]
    filled = [line for line in lines if line.strip()][:_LINES_COMPARED]
    filled = [line for line in filled if not line.startswith("// ")] or filled
    if separator is not None:
        separator = _BY_NAME.get(separator.lower(), separator)
        if len(separator) != 1 or not separator.isascii() or separator in "\"'\\\r\n\0":
            raise BnlabError(
                f"{separator!r} cannot separate cells. Give --separator one ASCII character, "
                "or the word tab or space."
            )
    if separator in (None, ",") and "|" in "".join(filled) and _has_c45_comments(filled):
        return replace(_quoting(",", filled), c45=True)
    dialect = _quoting(separator, filled) if separator else _most_even(filled)
    if quote == "none" or (quote is None and _quotes_are_text(dialect, lines)):
        return replace(dialect, quote=None, escape=None)
    return replace(dialect, quote=quote or dialect.quote)


def _most_even(lines: list[str]) -> Dialect:
    *marks, spaces = (_quoting(separator, lines) for separator in _SEPARATORS)
    even = {dialect: _share_even(dialect, lines) for dialect in marks}
    # R's quoted header has no name above its row names.
    even[spaces] = _share_even(spaces, lines[lines[0][0] == '"' :]) if len(lines) > 2 else 0
    best = max(marks, key=even.__getitem__)
    # Columns that were lined up by eye mix tabs with runs of spaces, or double a tab.
    is_lined_up = all("  " in line.strip() for line in lines) or (
        even[best] < 1 and any("\t\t" in line for line in lines)
    )
    if best.separator == "\t" and even[spaces] == 1 and is_lined_up:
        return spaces
    if even[best] < 0.5 and even[spaces] > 0.875:
        return spaces
    return best if even[best] else marks[-1]


def _share_even(dialect: Dialect, lines: list[str]) -> float:
    """The share of rows that have the commonest number of cells, if that is more than one."""
    widths = Counter(map(len, dialect.records(lines)))
    return max((n for width, n in widths.items() if width > 1), default=0) / (widths.total() or 1)


def _quoting(separator: str, lines: list[str]) -> Dialect:
    text, mark = "".join(lines), re.escape(separator)
    double, single = (
        sign in text
        and len(
            re.findall(rf"(?m)(?:^|{mark}) ?{sign}(?:[^{sign}\\\n]|\\.)*+{sign}(?={mark}|$)", text)
        )
        for sign in "\"'"
    )
    # Weka writes CSV with single quotes, and with backslashes as some databases do.
    quote = "'" if single > 1 and not double else '"'
    escapes = re.search(rf"(?m)\\{quote}(?!{mark}|$)", text)
    doubles = re.search(rf"[^\\{mark}\n]{quote}{quote}", text)
    padded = separator == " " or bool(re.search(rf"{mark} +{quote}", text))
    padded |= text.count(separator) == text.count(separator + " ")
    return Dialect(separator, quote, "\\" if escapes and not doubles else None, padded)


def _quotes_are_text(dialect: Dialect, lines: list[str]) -> bool:
    """TSV often has no quoting. Then its lines split evenly, and its quotes do not pair up."""
    if dialect.separator != "\t" or len({line.count("\t") for line in lines if line.strip()}) != 1:
        return False
    try:
        return len(list(dialect.records(lines, strict=True))) != len(lines)
    except csv.Error:
        return True


def _has_c45_comments(lines: list[str]) -> bool:
    """Commas cut every line evenly up to a bar, which follows a full stop or ends every row."""
    rows = [re.sub(_QUOTED, "", line).partition("|") for line in lines if line[0] != "|"]
    commas = {cells.count(",") for cells, _, _ in rows}
    commented = [cells.rstrip() for cells, bar, _ in rows if bar]
    if not commented or len(commas) > 1 or 0 in commas:
        return False
    if all(cells.endswith(".") for cells in commented):
        return True
    return min(commas) > 1 and all(line.count("|") == 1 for line in lines)
