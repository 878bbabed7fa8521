"""A model's answer for each row of a table, with its reasons."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.labelled import free_name
from bnlab.data.spelling import find_name, match_columns
from bnlab.data.variables import DiscreteVariable
from bnlab.errors import BnlabError, collecting_warnings, listing, warn
from bnlab.experiments.models.estimators import decisions, is_network_classifier, log_posteriors
from bnlab.formats.tables.expected import expected_columns
from bnlab.formats.tables.options import ReadOptions
from bnlab.formats.tables.raw import Declared, Kind
from bnlab.formats.tables.reader import find_table
from bnlab.formats.tables.reasons import NEGLIGIBLE
from bnlab.network.network import Network
from bnlab.types import Array, Progress, Record
from bnlab.workbench.drafts import Draft
from bnlab.workbench.models import classifier_of
from bnlab.workbench.reasons import reasons
from bnlab.workbench.store import Store
from bnlab.workbench.tables import KINDS, Rows, source_of
from bnlab.workbench.work import Drawn, Model, Predictions, Table, Work, versions

ROWS_A_PAGE = 100
N_REASONS = 3
_ROWS_TO_JUDGE = 1000
_CERTAIN = 1e300  # JSON has no infinity.


def predict(work: Work, progress: Progress, source: Model | Drawn, table: Table) -> Predictions:
    model, training = _model(work, source), work.table_of(source)
    target, classes = str(source.target), np.asarray(model.classes_)
    if training is None or is_network_classifier(model):
        frame, cells, marks = _read(table, work.store, expected_columns(model))
        X = frame
    else:
        known = Rows.of(training, work.store)
        expected = expected_columns(known.frame)
        expected[target] = expected[target]._replace(needed=False)
        frame, cells, marks = _read(table, work.store, expected)
        X = _aligned(frame, known.labelled.X)
    logs = log_posteriors(model, X, classes)
    best = decisions(model, X, logs, classes, None, True)
    others = np.nan_to_num(logs)
    others[np.arange(len(X)), best] = -np.inf
    rival = others.argmax(axis=1)
    with collecting_warnings():  # Each step would repeat what has been said of the rows.
        weights, said = reasons(model, X, best, rival, progress)
    truth = _truth(frame, DiscreteVariable(target, tuple(classes.tolist())))
    parts = {
        "cell": cells.astype("string"),
        "class": pd.DataFrame({"best": best, "rival": rival, "true": truth}),
        "probability": pd.DataFrame(np.exp(logs)),
        "finding": said,
        "weight": weights,
    }
    numbered = {
        name: part.set_axis(map(str, range(part.shape[1])), axis=1) for name, part in parts.items()
    }
    stored = pd.concat(numbered, axis=1)
    stored.attrs = {}
    return Predictions(
        name=f"Predictions for {table.name}",
        sources=versions(source, table),
        file=work.store.write("predictions.parquet", stored.to_parquet),
        target=target,
        classes=list(map(str, classes.tolist())),
        counts=np.bincount(best, minlength=len(classes)).tolist(),
        columns=list(cells),
        marks=marks,
        labelled=int((truth >= 0).sum()),
        right=int((truth == best).sum()),
    )


def page_of_rows(work: Work, item: Predictions, order: str, start: int) -> list[Record]:
    """``Predicted`` rows of web/workbench/types.d.ts."""
    stored = _stored(work.store.path(item.file))
    best, _, truth = stored["class"].to_numpy().T
    chances = stored["probability"].to_numpy()
    sureness = chances[np.arange(len(best)), best]
    keys = {"unsure": sureness, "mistakes": -sureness * ((truth >= 0) & (truth != best))}
    keys |= {f"class {code}": -chances[:, code] for code in range(len(item.classes))}
    rows = np.argsort(keys[order], kind="stable") if order in keys else np.arange(len(best))
    shown = stored.iloc[rows[start : start + ROWS_A_PAGE]]
    cells = shown["cell"].astype(object).where(shown["cell"].notna(), None).to_numpy().tolist()
    weights = np.nan_to_num(shown["weight"].to_numpy(), posinf=_CERTAIN, neginf=-_CERTAIN)
    fields = {
        "number": (shown.index + 1).tolist(),
        "cells": cells,
        "chances": shown["probability"].to_numpy().tolist(),
        "reasons": _reasons(shown).tolist(),
        "findings": _findings(shown).tolist(),
        "weights": weights.tolist(),
    }
    fields |= zip(("best", "rival", "truth"), shown["class"].to_numpy().T.tolist(), strict=True)
    return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]


def as_table(work: Work, item: Predictions) -> pd.DataFrame:
    """The file's own columns as they were typed, and then the answers."""
    stored = _stored(work.store.path(item.file))
    best = pd.Series(np.array(item.classes, object)[stored["class", "0"]], name="prediction")
    main = pd.DataFrame(_reasons(stored)).replace("", None).reindex(columns=range(N_REASONS))
    parts = [
        stored["cell"].set_axis(item.columns, axis=1),
        best,
        stored["probability"].set_axis([f"P({label})" for label in item.classes], axis=1),
        main.rename(columns=lambda place: f"reason {place + 1}"),
    ]
    own, answers = parts[0], pd.concat(parts[1:], axis=1)
    return pd.concat([own, answers.rename(columns=lambda n: free_name(n, item.columns))], axis=1)


def _model(work: Work, source: Model | Drawn) -> Any:
    if isinstance(source, Model):
        return classifier_of(work, source)
    if isinstance(model := Draft.of(work, source).finished(), Network):
        raise BnlabError(f"{source.name} has no class to predict. Choose its “Class” first.")
    return model


def _read(
    table: Table, store: Store, expected: dict[str, Declared]
) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """The model's columns as the model takes them, every column as text, and the file's marks."""
    source = source_of(table, store)
    options = ReadOptions(**{k: v for k, v in table.options.items() if k not in KINDS[:-1]})
    stream = find_table(source, options, expected)
    frame, as_text = stream.read(), dict.fromkeys(stream.column_names, Declared(Kind.TEXT))
    with collecting_warnings():
        cells = find_table(source, replace(options, ignore=(), missing_values=()), as_text).read()
    if len(cells) != len(frame):
        raise BnlabError(f"It is unclear where the rows of {table.name} begin. Set “First row”.")
    first = cells.head(_ROWS_TO_JUDGE).stack().astype(str)
    commas, points = (first.str.fullmatch(rf"-?\d+[{mark}]\d+").sum() for mark in ",.")
    # Where semicolons part the cells, a spreadsheet expects decimal commas.
    is_comma = commas + (stream.separator == ";") > points and stream.separator != ","
    decimal = options.decimal or ("," if is_comma else ".")
    usual = ";" if decimal == "," else ","
    return frame, cells, (stream.separator if stream.separator in (";", "\t") else usual) + decimal


def _aligned(frame: pd.DataFrame, training: pd.DataFrame) -> pd.DataFrame:
    """Another library's model takes its columns by position."""
    found = match_columns(dict(frame.items()), list(training))
    if absent := [name for name in training if name not in found]:
        warn(f"No column for {listing(absent)}: taken as missing in every row.")
    return pd.DataFrame(found, frame.index).reindex(columns=training.columns)


def _truth(frame: pd.DataFrame, classes: DiscreteVariable) -> Array:
    """Each row's class: -1 if it has none, and past the last if the model does not know it."""
    name = find_name(classes.name, list(frame))
    codes, labels = pd.factorize(frame[name]) if name else (np.full(len(frame), -1), [])
    found = (classes.find(label) for label in labels)
    return np.asarray(np.array([*(classes.n_states if c is None else c for c in found), -1])[codes])


def _findings(stored: pd.DataFrame) -> Array:
    """A model that reads no column has none."""
    return np.asarray(stored.loc[:, stored.columns.get_level_values(0) == "finding"], object)


def _reasons(stored: pd.DataFrame) -> Array:
    """``[row, reason]``: the findings that speak most for the prediction, with their weights."""
    weights = np.nan_to_num(stored["weight"].to_numpy()[:, 1:], posinf=np.inf, neginf=-np.inf)
    places = np.argsort(-weights, axis=1, kind="stable")[:, :N_REASONS]
    top, said = (np.take_along_axis(a, places, 1) for a in (weights, _findings(stored)))
    figures = np.char.mod(" (%+.2f)", top).astype(object)
    return np.asarray(np.where(top > NEGLIGIBLE, said + figures, ""))


@lru_cache(maxsize=2)
def _stored(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path)
