"""A table's cells as a model reads them: numbers, and the codes of states."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from bnlab.checks import as_number
from bnlab.data.columns import MAX_MAGNITUDE
from bnlab.data.encoding import column_name
from bnlab.data.variables import DiscreteVariable, Variable, loose_key
from bnlab.formats.sql.dialects import SPACES, Dialect
from bnlab.formats.sql.steps import Steps
from bnlab.types import State

_TRUTHS = {"false": 0.0, "true": 1.0}


def read_cells(
    steps: Steps,
    table: str,
    variables: Mapping[str, Variable],
    markers: Sequence[str],
    keep: Mapping[str, str],
) -> tuple[str, list[str]]:
    """A step over the table, and the columns that encode its rows, one for each of ``variables``.

    ``variables`` and ``keep`` are by their names in the query. ``markers`` mean missing.
    """
    dialect = steps.dialect
    cleaned = [f"given.{dialect.name(column)} AS {alias}" for alias, column in keep.items()]
    encoded = list(keep)
    for alias, variable in variables.items():
        cell = _unmarked(dialect, f"given.{dialect.name(column_name(variable))}", markers)
        if isinstance(variable, DiscreteVariable) and variable.cuts is None and not variable.flags:
            forms, code = _labelled(dialect, variable, cell, alias)
        else:
            forms, code = {alias: dialect.as_number(cell)}, _numbered(dialect, variable, alias)
        cleaned += [f"{expression} AS {name}" for name, expression in forms.items()]
        encoded.append(f"{code} AS {alias}")
    return steps.add("cells", cleaned or ["1 AS one"], f"{table} AS given"), encoded or ["one"]


def _unmarked(dialect: Dialect, cell: str, markers: Sequence[str]) -> str:
    if not markers:
        return cell
    tests = [f"{dialect.trimmed(cell)} IN ({', '.join(map(dialect.text, markers))})"]
    if numbers := [dialect.number(n) for n in map(as_number, markers) if n is not None]:
        tests.append(f"{dialect.number_if_any(cell)} IN ({', '.join(numbers)})")
    return f"CASE WHEN {' OR '.join(tests)} THEN NULL ELSE {cell} END"


def _numbered(dialect: Dialect, variable: Variable, number: str) -> str:
    """The number itself, its interval, or whether it is missing."""
    if not isinstance(variable, DiscreteVariable):
        # PostgreSQL takes the underflow of a square for an error.
        large, small = (f"ABS({number}) {test}" for test in (f"> {MAX_MAGNITUDE}", "< 1e-150"))
        refusal = dialect.refusal(number)
        return f"CASE WHEN {large} THEN {refusal} WHEN {small} THEN 0 ELSE {number} END"
    if variable.cuts is None:
        return f"CASE WHEN {number} IS NULL THEN 1 ELSE 0 END"
    tests = [(f"{number} IS NULL", variable.missing_code)]
    for sign, bound in zip("<>", variable.bounds, strict=True):
        if as_number(bound) is not None:
            tests.append((f"{number} {sign} {dialect.number(bound)}", variable.n_states))
    tests += [(f"{number} <= {dialect.number(cut)}", at) for at, cut in enumerate(variable.cuts)]
    return _case(tests, len(variable.cuts))


def _labelled(
    dialect: Dialect, variable: DiscreteVariable, cell: str, alias: str
) -> tuple[dict[str, str], str]:
    """The forms of a cell that are compared with the states, and its code.

    As in `DiscreteVariable.find`, the type, letter case and outer spaces are forgiven unless two
    states differ only by those. The column's type is not known, so it is read as text.
    """
    text = f"CAST({cell} AS TEXT)"
    forms = {
        "text": text,
        "folded": f"LOWER({dialect.trimmed(cell)})",
        "number": dialect.number_if_any(cell),
    }
    states = variable.states[: variable.missing_code]
    uses, tests, used = Counter(map(loose_key, states)), [], {"folded": None}
    for code, state in enumerate(states):
        for form, literal in _spellings(dialect, state, uses):
            used[form] = None
            tests.append((f"{alias}_{form} = {literal}", code))
    if variable.missing_is_state:
        is_nan = f" OR {alias}_folded = 'nan'" * ("number" in used and "nan" not in uses)
        tests.append((f"{alias}_folded IS NULL{is_nan}", variable.missing_code))
    return {f"{alias}_{form}": forms[form] for form in used}, _case(tests, variable.n_states)


def _spellings(
    dialect: Dialect, state: State, uses: Mapping[str | float, int]
) -> Iterator[tuple[str, str]]:
    key, text = loose_key(state), str(state)
    if uses[key] > 1:
        yield "text", dialect.text(text)
    elif isinstance(key, float):
        yield "number", dialect.number(key)
        for word, number in _TRUTHS.items():
            if number == key and not isinstance(state, str) and word not in uses:
                yield "folded", dialect.text(word)
    else:
        # Only the database knows how it lowers the letters beyond ASCII.
        plain = dialect.text(text.strip(SPACES).lower() if text.isascii() else text.strip(SPACES))
        yield "folded", plain if text.isascii() else f"LOWER({plain})"
        is_truth = isinstance(state, bool) or not dialect.has_booleans
        if is_truth and key in _TRUTHS and _TRUTHS[key] not in uses:
            yield "number", dialect.number(_TRUTHS[key])


def _case(tests: Sequence[tuple[str, int]], otherwise: int) -> str:
    branches = " ".join(f"WHEN {test} THEN {code}" for test, code in tests)
    return f"CASE {branches} ELSE {otherwise} END" if tests else str(otherwise)
