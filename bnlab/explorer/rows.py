"""The rows of a table that are most worth trying: those on which the models disagree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_number
from bnlab.data.reading import reading_of
from bnlab.data.spelling import match_columns
from bnlab.data.variables import MISSING_STATE, Variable
from bnlab.errors import BnlabError
from bnlab.explorer.models import PageModel
from bnlab.types import Record

MAX_ROWS = 200


def disputed_rows(models: Sequence[PageModel], frame: pd.DataFrame, asked: str) -> Record:
    """``Rows`` of web/types.d.ts. With one model, it is the truth that it disagrees with."""
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise BnlabError("rows is a DataFrame with one row or more, or a table file.")
    variables: dict[str, list[Variable]] = {}
    for model in models:
        for name, variable in model.variables.items():
            variables.setdefault(name, []).append(variable)
    for model in models:
        frame = reading_of(model.model).blanked(frame)
    columns = match_columns(dict(frame.items()), list(variables))
    truths = columns.pop(asked, pd.Series([None] * len(frame)))
    truth = np.array([_as_typed(value, variables[asked]) for value in truths])
    answers = [_posteriors(model, frame, asked) for model in models]
    best = np.array([answer.round(12).idxmax(axis=1) for answer in answers])
    if len(models) > 1:
        differ = (best != best[0]).any(axis=0)
        gap = sum(a.sub(answers[0], fill_value=0).abs().sum(axis=1).to_numpy() for a in answers)
    else:
        differ = (best[0] != truth) & (truth != MISSING_STATE)
        gap = np.where(differ, 1, -1) * answers[0].max(axis=1).to_numpy()
    shown = [
        {
            "number": row + 1,
            "values": [_as_typed(cells.iloc[row], variables[n]) for n, cells in columns.items()],
            "truth": None if truth[row] == MISSING_STATE else truth[row],
            "answers": [
                {"state": states[row], "share": answer.iloc[row].max()}
                for states, answer in zip(best, answers, strict=True)
            ],
        }
        for row in np.lexsort((-gap, ~differ))[:MAX_ROWS].tolist()
    ]
    counts = {"total": len(frame), "disagreements": int(differ.sum())}
    return counts | {"columns": list(columns), "shown": shown}


def _posteriors(model: PageModel, frame: pd.DataFrame, asked: str) -> pd.DataFrame:
    if model.target == asked:
        classes = pd.Series(model.model.classes_)
        answer = pd.DataFrame(model.model.predict_proba(frame), columns=list(map(str, classes)))
    elif model.target is None:
        answer = model.model.predict_proba(frame, asked)
    else:
        raise BnlabError(f"Rows are judged on {asked!r}, but a model predicts {model.target!r}.")
    return answer.reset_index(drop=True).rename(columns=str)


def _as_typed(value: Any, variables: Sequence[Any]) -> str:
    """A cell as evidence: a number if any model takes one there, or else the name of its state."""
    if pd.isna(value):
        return MISSING_STATE
    number = as_number(value)
    if number is not None and any(getattr(v, "cuts", ()) is not None for v in variables):
        return repr(number).removesuffix(".0")
    for variable in variables:
        if hasattr(variable, "states") and (state := variable.find(value)) is not None:
            return str(variable.states[state])
    return str(value)
