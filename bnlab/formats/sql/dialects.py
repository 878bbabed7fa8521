"""What databases write differently: literals, arrays and the reading of numbers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from bnlab.errors import BnlabError, unknown
from bnlab.kernels.threads import blocks

RUN = 25  # SQLite limits a function's arguments, and the depth of an expression.
SPACES = " \t\r\n\N{NO-BREAK SPACE}"

_REFUSAL = "a numeric column holds "


class Dialect(ABC):
    """A probability of zero has NULL for its logarithm, which every sum passes on."""

    has_booleans = True
    largest, least, character = "GREATEST", "LEAST", "CHR"
    longest_name = math.inf  # In bytes.
    # Ends a subquery, so that its expressions are not copied into each place that uses them.
    fence = ""
    deepest = math.inf  # How deeply the expressions of a chain of subqueries may nest.

    def name(self, name: str) -> str:
        return _quoted(name, '"')

    def text(self, text: str) -> str:
        return _quoted(text, "'")

    def number(self, number: float) -> str:
        if number == -math.inf:
            return "CAST(NULL AS DOUBLE PRECISION)"
        return f"({self._digits(number)})" if number < 0 else self._digits(abs(number))

    def trimmed(self, cell: str) -> str:
        """As text, without the spaces, tabs and line ends around it."""
        spaces = " || ".join(f"{self.character}({ord(space)})" for space in SPACES)
        return f"TRIM(CAST({cell} AS TEXT), {spaces})"

    def refusal(self, cell: str) -> str:
        """An expression that stops the query with an error, which quotes the cell."""
        return f"CAST('{_REFUSAL}' || {cell} AS DOUBLE PRECISION)"

    def best(self, expressions: Sequence[str], function: str) -> str:
        if len(expressions) == 1:
            return expressions[0]
        parts = [", ".join(expressions[part]) for part in blocks(len(expressions), RUN)]
        whole = [f"{function}({part}, {expressions[0]})" for part in parts]
        return self.best(whole, function) if parts[1:] else f"{function}({parts[0]})"

    @abstractmethod
    def entry(self, numbers: Sequence[float], place: str) -> str:
        """One of some constants, counted from 0, in a time that does not grow with their number."""

    @abstractmethod
    def number_if_any(self, cell: str) -> str:
        """The number that a cell of any type is or spells, or else NULL."""

    def as_number(self, cell: str) -> str:
        """A numeric column's cell. NaN is missing, and a word is an error."""
        return f"NULLIF(CAST({cell} AS DOUBLE PRECISION), CAST('NaN' AS DOUBLE PRECISION))"

    def _digits(self, number: float) -> str:
        return repr(float(number))


class DuckDB(Dialect):
    def entry(self, numbers: Sequence[float], place: str) -> str:
        return f"CAST('[{', '.join(_listed(numbers))}]' AS DOUBLE[])[{place} + 1]"

    def number_if_any(self, cell: str) -> str:
        return f"TRY_CAST(CAST({cell} AS TEXT) AS DOUBLE)"

    def _digits(self, number: float) -> str:
        digits = super()._digits(number)
        return digits if "e" in digits else f"{digits}e0"  # Without an exponent it is a DECIMAL.


class PostgreSQL(Dialect):
    fence, longest_name = "OFFSET 0", 63

    def text(self, text: str) -> str:
        # What a backslash means in a plain string depends on the server's settings.
        return (
            "E" + super().text(text.replace("\\", "\\\\")) if "\\" in text else super().text(text)
        )

    def entry(self, numbers: Sequence[float], place: str) -> str:
        return f"('{{{', '.join(_listed(numbers))}}}'::float8[])[{place} + 1]"

    def number_if_any(self, cell: str) -> str:
        text, digits = f"CAST({cell} AS TEXT)", "[0-9]{1,99}"
        pattern = f"[-+]?({digits}[.]?|({digits})?[.]{digits})([eE][-+]?[0-9][0-9]?)?"
        return f"CASE WHEN {text} ~ '^[[:space:]]*{pattern}[[:space:]]*$' THEN {text}::float8 END"

    def _digits(self, number: float) -> str:
        return f"{super()._digits(number)}::float8"


class SQLite(Dialect):
    has_booleans = False
    largest, least, character = "MAX", "MIN", "CHAR"
    fence = "LIMIT -1 OFFSET 0"
    deepest = 600

    _FEW, _WIDTH = 16, 24

    def entry(self, numbers: Sequence[float], place: str) -> str:
        listed = _listed(numbers)
        if len(listed) <= self._FEW:
            cases = " ".join(f"WHEN {at} THEN {number}" for at, number in enumerate(listed))
            return f"CASE {place} {cases} END"
        # There are no arrays, so the numbers stand at even steps in a string of bytes.
        packed = "".join(number.ljust(self._WIDTH) for number in listed)
        found = f"SUBSTR(CAST('{packed}' AS BLOB), ({place}) * {self._WIDTH} + 1, {self._WIDTH})"
        if "NULL" in listed:
            found = f"NULLIF({found}, CAST('{'NULL'.ljust(self._WIDTH)}' AS BLOB))"
        return f"CAST({found} AS REAL)"

    def number_if_any(self, cell: str) -> str:
        return f"CASE WHEN CAST({cell} AS REAL) = {cell} THEN CAST({cell} AS REAL) END"

    def refusal(self, cell: str) -> str:
        # A cast would make 0 of a word. A bad JSON path is the one error that can quote it.
        return f"JSON_EXTRACT('0', '{_REFUSAL}' || {cell})"

    def as_number(self, cell: str) -> str:
        word = f"CASE WHEN TRIM({cell}) <> '' THEN {self.refusal(cell)} END"
        return f"COALESCE({self.number_if_any(cell)}, {word})"


DIALECTS = {"duckdb": DuckDB(), "postgresql": PostgreSQL(), "sqlite": SQLite()}


def find_dialect(name: str) -> Dialect:
    key = str(name).casefold()
    if (found := DIALECTS.get("postgresql" if key == "postgres" else key)) is None:
        raise unknown("SQL dialect", name, DIALECTS)
    return found


def joined(parts: Iterable[str], sign: str, empty: str = "") -> str:
    """Parts with an operator between them. A long chain is bracketed in runs."""
    parts = list(parts)
    if len(parts) > RUN:
        return joined((f"({sign.join(parts[run])})" for run in blocks(len(parts), RUN)), sign)
    return sign.join(parts) or empty


def _listed(numbers: Sequence[float]) -> list[str]:
    return ["NULL" if number == -math.inf else repr(number) for number in numbers]


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise BnlabError(f"SQL cannot hold {text!r}, which has a NUL character. Rename it.")
    return mark + text.replace(mark, 2 * mark) + mark
