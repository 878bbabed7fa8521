"""A query under construction: named subqueries, each of which reads earlier ones."""

from collections.abc import Iterable

from bnlab.errors import BnlabError
from bnlab.formats.sql.dialects import RUN, Dialect, joined

MAX_COLUMNS = 1_600  # PostgreSQL's limit, which is the lowest.
MAX_CHARACTERS = 100_000_000

_USUAL_DEPTH = 8  # Of a step's expressions, apart from their sums.


class Steps:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._steps: dict[str, str] = {}
        self._length = self._depth = 0
        self._milestones: list[str] = []

    def add(self, role: str, columns: Iterable[str], source: str, *, shared: bool = False) -> str:
        """Add a step and give its name. A ``shared`` one is worked out once for all its readers."""
        columns = list(columns)
        self._depth += _USUAL_DEPTH + min(max(each.count(" + ") for each in columns), 2 * RUN)
        is_milestone = self._depth > self.dialect.deepest
        body, shared = select(columns, source), shared or is_milestone
        name = self.define(
            role, body if shared else f"{body}\n{self.dialect.fence}".rstrip(), shared
        )
        if is_milestone:
            self._milestones.append(name)
            self._depth = 0
        return name

    def after_milestones(self, source: str) -> str:
        """SQLite adds up the depths along a chain of steps, but not past one that it has met."""
        counts = joined((f"(SELECT COUNT(*) FROM {name})" for name in self._milestones), " + ")
        return f"(SELECT 1 WHERE {counts} >= 0) AS begun, {source}" if counts else source

    def define(self, role: str, body: str, shared: bool = False, columns: str = "") -> str:
        self._length += len(body)
        if self._length > MAX_CHARACTERS:
            raise too_long()
        name = f"bnlab_{len(self._steps) + 1}_{role}"
        self._steps[name] = f"{name}{columns} AS {'MATERIALIZED ' * shared}(\n{body}\n)"
        return name

    def query(self, columns: Iterable[str], source: str) -> str:
        steps = ",\n".join(self._steps.values())
        return f"WITH\n{steps}\n{select(columns, source)}\n"


def select(columns: Iterable[str], source: str) -> str:
    columns = list(columns)
    check_width(len(columns))
    between = "\n  " if sum(map(len, columns)) > 80 else " "
    return f"SELECT{between}{f',{between}'.join(columns)}\nFROM {source}"


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise BnlabError(
            f"This model's SQL would need {n_columns:,} columns in one step, and the limit is "
            f"{MAX_COLUMNS:,}. Use fewer attributes, or fewer arcs between numbers."
        )


def too_long() -> BnlabError:
    return BnlabError(
        f"This model's tables would take over {MAX_CHARACTERS:,} characters of SQL, which is the "
        "limit. Use a model with fewer parents."
    )
