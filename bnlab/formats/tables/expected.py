"""What a fitted model expects of the columns of a table that it is asked about."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bnlab.data.reading import Reading, reading_of
from bnlab.data.spelling import find_name, trimmed
from bnlab.data.variables import DiscreteVariable, TextVariable, Variable
from bnlab.errors import BnlabError
from bnlab.formats.tables.cells import ALWAYS_MISSING, means_no_number, read_number, spelled
from bnlab.formats.tables.raw import Declared, Kind


def expected_columns(model: Any) -> dict[str, Declared]:
    """The columns of a fitted classifier, its class among them, of a network or of a frame."""
    if isinstance(model, pd.DataFrame):
        text = model.attrs.get("text", ())
        reading = Reading.of(model)
        return {
            str(name): _stored(column, name in text)._replace(reading=reading)
            for name, column in model.items()
        }
    variables = getattr(model, "variables_", getattr(model, "variables", None))
    if not isinstance(variables, Mapping):
        raise BnlabError(f"like takes a fitted classifier, a network or a table, not {model!r}.")
    expected = {name: _declared(variable) for name, variable in variables.items()}
    if not expected:  # The majority class reads no column, but there must be rows to count.
        expected = dict.fromkeys(getattr(model, "feature_names_in_", ()), Declared(Kind.TEXT))
    if hasattr(model, "target_"):
        classes = tuple(map(spelled, model.class_variable_.states))
        expected[model.target_] = Declared(Kind.CATEGORICAL, classes, needed=False)
    return {name: column._replace(reading=reading_of(model)) for name, column in expected.items()}


def typed_values(values: Mapping[str, str], expected: Mapping[str, Declared]) -> dict[str, Any]:
    """Values typed by hand, read as the same cells of a file would be."""
    return {
        name: _typed(name, value, expected[column])
        if (column := find_name(name, expected))
        else value
        for name, value in values.items()
    }


def _typed(name: str, value: str, column: Declared) -> str | float | None:
    if value in column.states:
        return value
    if trimmed(value) in ALWAYS_MISSING or column.reading.means_missing(value):
        return None
    if column.kind is not Kind.NUMERIC:
        return value
    if means_no_number(value):
        return None
    read = read_number(value)
    if read.is_ambiguous and "," in value:
        raise BnlabError(f"{name}={value} could be {read.point:g} or {read.comma:g}. Type either.")
    return next((number for number in read if number is not None), value)


def _stored(column: pd.Series, is_text: bool) -> Declared:
    if is_text or column.dtype.kind in "iuf":
        return Declared(Kind.TEXT if is_text else Kind.NUMERIC)
    states = column.astype("category").cat.categories.tolist()
    return Declared(Kind.CATEGORICAL, tuple(dict.fromkeys(map(spelled, states))))


def _declared(variable: Variable) -> Declared:
    if isinstance(variable, TextVariable):
        return Declared(Kind.TEXT)
    if not isinstance(variable, DiscreteVariable):
        return Declared(Kind.NUMERIC)
    states = tuple(dict.fromkeys(map(spelled, variable.states)))
    return Declared(Kind.CATEGORICAL if variable.cuts is None else Kind.NUMERIC, states)
