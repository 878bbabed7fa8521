"""From a user's table and options to a task. Everything is checked before any model runs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.classifiers.costs import cost_matrix
from bnlab.data.columns import as_table, by_row_labels
from bnlab.data.labelled import Labelled
from bnlab.data.spelling import find_name, match_columns
from bnlab.data.target import find_column, split_target
from bnlab.data.times import Interval
from bnlab.errors import BnlabError, listing, warn
from bnlab.experiments.metrics.standard import METRICS, Metric, find_metric
from bnlab.experiments.models.estimators import class_positions
from bnlab.experiments.splits.copies import are_counts
from bnlab.experiments.splits.resampling import Folds, choose_splits, names_a_method, on_test_table
from bnlab.experiments.splits.sequences import Order
from bnlab.experiments.task import Task, find_class
from bnlab.formats.tables.expected import expected_columns
from bnlab.formats.tables.options import ReadOptions, as_list
from bnlab.formats.tables.reader import find_table

# Every model keeps a probability for each row, class and repeat.
MAX_PROBABILITIES = 500_000_000
MAX_CELLS_OF_CASES = 100_000_000


def make_task(
    data: Any,
    name: str | None = None,
    *,
    target: str | None = None,
    weights: str | None = None,
    positive: object = None,
    costs: Any = None,
    folds: Folds = None,
    repeats: int = 1,
    test: Any = None,
    groups: Any = None,
    time: Any = None,
    sequence: Any = None,
    interval: Any = None,
    metrics: Iterable[Metric] = (),
    random_state: int = 0,
    reading: Mapping[str, Any] | None = None,
) -> Task:
    """The options are those of `compare`, and ``reading`` has those of `read_table`.

    Rows with no class, or with weight 0, are left out.
    """
    if isinstance(target, Iterable) and not isinstance(target, str | tuple):
        raise BnlabError("target is the name of a column. For X and y, pass X.assign(y=y).")
    reading = dict(reading or {})
    is_sequential = sequence is not None and sequence is not False
    roles = {"groups": groups, "time": time, "sequence": None if sequence is True else sequence}
    if is_sequential and time is True:
        roles["time"] = None
    frame, aside = _set_aside(_read(data, _keeping(reading, roles)), roles)
    if isinstance(folds, pd.Series):
        folds = by_row_labels(folds, frame, "folds")
    elif isinstance(folds, pd.DataFrame):
        folds = np.column_stack([by_row_labels(each, frame, "folds") for _, each in folds.items()])
    rows = tested = split_target(frame, target, weights=weights)
    _check_classes(rows)
    is_drawn = folds is None or isinstance(folds, Real) or names_a_method(folds)
    is_drawn |= hasattr(folds, "get_n_splits")
    order, (group_column, time_column) = None, (aside["groups"], aside["time"])
    if is_sequential:
        order = Order.of(rows.kept, aside["sequence"], time_column, Interval.of(interval))
        # Several sequences are held out whole, and a single one is tested on its later periods.
        if test is None and order.sequence is None:
            time_column = _in_order(frame) if time_column is None else time_column
        else:
            time_column = None
            group_column = (
                aside["sequence"] if group_column is None and test is None else group_column
            )
    if is_drawn and test is None and group_column is None and time_column is None:
        rows = tested = _as_cases(rows, str(weights or frame.attrs.get("weights")))
    if test is not None:
        if repeats != 1 or any(each is not None for each in (folds, group_column, time_column)):
            raise BnlabError("A test table takes the place of folds, repeats, groups and time.")
        like = frame.assign(**{str(rows.target): rows.y})
        table, own = _set_aside(_read(test, _keeping(reading, roles), like), roles)
        tested = _test_rows(table, rows, weights)
        order = order and order.tested_on(tested.kept, own["sequence"], own["time"])
    classes = _sorted_classes(rows, tested)
    truth = class_positions(tested.y.cat.categories, classes)[tested.y.cat.codes.to_numpy()]
    check_size(len(truth), len(classes), repeats)
    if test is None:
        kept = [None if each is None else each[rows.kept] for each in (group_column, time_column)]
        splits = choose_splits(rows, truth, folds, repeats, kept[0], kept[1], random_state)
        if order:
            order.check_whole(splits)
    else:
        splits = on_test_table(len(rows.X), len(truth), _name_of(test, "a test table"))
    check_size(len(truth), len(classes), splits.repeats)
    if costs is not None:
        costs = cost_matrix(costs, list(classes))
        metrics = [*metrics, replace(find_metric("cost"), bounds=(0.0, float(costs.max())))]
    task = Task(
        name=name or _name_of(data, "table"),
        target=rows.target,
        X=rows.X,
        y=rows.y,
        weights=rows.weights,
        tested=tested,
        classes=classes,
        truth=truth,
        resampling=splits,
        positive=_find_positive(positive, classes, rows),
        costs=costs,
        metrics=METRICS | {metric.name: metric for metric in metrics},
        left_out=dict(frame.attrs.get("left_out", {})),
        random_state=random_state,
        order=order,
    )
    _try_metrics(task)
    _note_rare_classes(task)
    return task


def _as_cases(rows: Labelled, column: str) -> Labelled:
    """A row for each case that a table counts. Held out together, none would be learned."""
    if rows.weights is None or not are_counts(rows, column):
        return rows
    if (total := rows.weights.sum()) * (rows.X.shape[1] + 1) > MAX_CELLS_OF_CASES:
        raise BnlabError(
            f"{column!r} counts {total:,.0f} cases, which are too many to deal into folds. Compare "
            "on a sample of them, or with a test table."
        )
    warn(f"{column!r} is taken to count cases, so each of the {total:,.0f} is a row of its own.")
    places = np.arange(len(rows.X)).repeat(rows.weights.astype(int))
    X, y = (each.take(places).reset_index(drop=True) for each in (rows.X, rows.y))
    return rows._replace(X=X, y=y, weights=None, kept=np.ones(len(y), bool))


def _name_of(data: Any, otherwise: str) -> str:
    if not isinstance(data, str | os.PathLike):
        return otherwise
    return "standard input" if data == "-" else Path(data).name


def _read(data: Any, reading: Mapping[str, Any], like: pd.DataFrame | None = None) -> pd.DataFrame:
    """A file, a built-in table or any library's frame. A file's columns may follow another's."""
    if isinstance(data, str | os.PathLike):
        expected = None if like is None else expected_columns(like)
        return find_table(data, ReadOptions(**reading), expected).read()
    frame = as_table(data)
    if not isinstance(frame, pd.DataFrame):
        kind = f"{type(data).__module__.partition('.')[0]}'s {type(data).__name__}"
        raise BnlabError(f"Give a table in memory that includes the class column, not {kind}.")
    return frame


def _keeping(reading: Mapping[str, Any], roles: Mapping[str, Any]) -> dict[str, Any]:
    """The reader leaves out identifiers and dates, unless it is told their kind."""
    found = dict(reading)
    for role, name in roles.items():
        told = [n for kind in ("categorical", "numeric") for n in as_list(found.get(kind, ()))]
        if isinstance(name, str) and name not in told:
            kind = "text" if role == "time" else "categorical"
            found[kind] = [*as_list(found.get(kind, ())), name]
    return found


def _set_aside(
    frame: pd.DataFrame, roles: Mapping[str, Any]
) -> tuple[pd.DataFrame, dict[str, pd.Series | None]]:
    """The column that each option names, which is then no attribute, or the values it gives."""
    found: dict[str, pd.Series | None] = dict.fromkeys(roles)
    named = []
    for role, given in roles.items():
        if given is True:
            found[role] = _in_order(frame)
        elif given is not False and np.isscalar(given):
            named.append(find_column(frame, role, given))  # type: ignore[arg-type]
            found[role] = frame[named[-1]]
        elif given is not False and given is not None:
            found[role] = values = pd.Series(
                by_row_labels(given, frame, role), name=f"the given {role}"
            )
            if len(values) != len(frame):
                raise BnlabError(
                    f"The table has {len(frame):,} rows, but {role} has {len(values):,}."
                )
    return frame.drop(columns=named) if named else frame, found


def _in_order(frame: pd.DataFrame) -> pd.Series:
    return pd.Series(range(len(frame)), name="the order of the rows")


def _test_rows(table: pd.DataFrame, rows: Labelled, weights: str | None) -> Labelled:
    """The test table, with the training table's columns and its spelling of the classes."""
    wanted = [*rows.X.columns, rows.target]
    found = match_columns({name: name for name in table.columns}, wanted)
    if lacking := [name for name in wanted if name not in found]:
        raise BnlabError(f"The test table lacks the column(s) {listing(lacking)}.")
    table = table.rename(columns={theirs: ours for ours, theirs in found.items()})
    is_weighted = weights is not None and find_name(weights, list(table.columns))
    tested = split_target(table, rows.target, weights=weights if is_weighted else None)
    if rows.weights is not None and tested.weights is None:
        warn("The test table has no row weights, so each of its rows counts once.")
    X = tested.X[rows.X.columns]
    X.attrs = rows.X.attrs
    known = {str(label): label for label in rows.y.cat.categories}
    respelled = {
        label: known.get(find_name(str(label), known) or "", label)
        for label in tested.y.cat.categories
    }
    y = tested.y.astype(object).map(respelled).astype("category")
    if new := [label for label in y.cat.categories if str(label) not in known]:
        warn(f"The test table has the class(es) {listing(new)}, which no model can have learned.")
    return tested._replace(X=X, y=y)


def _check_classes(rows: Labelled) -> None:
    labels = rows.y.cat.categories[np.flatnonzero(np.bincount(rows.y.cat.codes))]
    if len(labels) < 2:
        raise BnlabError(
            f"The target {rows.target!r} needs at least two classes, but has "
            f"{f'only {listing(labels.tolist())}' if len(labels) else 'none'}. "
            "Name the class column with --target."
        )
    if len(labels) == len(rows.y) > 2:
        raise BnlabError(
            f"Every row has a different value of the target {rows.target!r}, so none can be "
            "predicted from the others. Name the class column with --target."
        )


def _sorted_classes(rows: Labelled, tested: Labelled) -> NDArray[Any]:
    labels = rows.y.cat.categories.append(tested.y.cat.categories)
    try:
        return np.unique(labels.to_numpy(object if labels.dtype.kind in "Mm" else None))
    except TypeError as error:
        raise BnlabError(
            f"The target {rows.target!r} mixes text with numbers. Convert it with .astype(str)."
        ) from error


def check_size(n_rows: int, n_classes: int, repeats: Any) -> None:
    if isinstance(repeats, int) and n_rows * n_classes * repeats > MAX_PROBABILITIES:
        raise BnlabError(
            f"{n_rows:,} rows, {n_classes:,} classes and {repeats:,} repeats make more than "
            f"{MAX_PROBABILITIES:,} probabilities a model. Use fewer rows or repeats."
        )


def _find_positive(positive: object, classes: NDArray[Any], rows: Labelled) -> int | None:
    positions = class_positions(rows.y.cat.categories, classes)[rows.y.cat.codes.to_numpy()]
    sizes = np.bincount(positions, rows.weights, len(classes))
    if positive is not None:
        return find_class("positive class", positive, classes, sizes)
    first, second, *more = np.flatnonzero(sizes).tolist()
    # The rarer of two classes is the one that people search for.
    return None if more else int(second if sizes[second] <= sizes[first] else first)


def _try_metrics(task: Task) -> None:
    """Find a mistake in a user's metric before the work, on answers that are all right."""
    for name in [name for name in task.metrics if name not in METRICS]:
        try:
            float(task.metrics[name].measure(task.blank_predictions()))
        except (ValueError, TypeError, AttributeError) as error:
            raise BnlabError(f"The metric {name} failed on this table: {error}") from error


def _note_rare_classes(task: Task) -> None:
    sizes = task.class_sizes
    rare, single = sizes.index[sizes < task.n_folds].tolist(), sizes.index[sizes == 1].tolist()
    if not rare or task.resampling.design != "folds":
        return
    message = (
        f"{'Class' if len(rare) == 1 else 'Classes'} {listing(rare, 4)} "
        f"{'has' if len(rare) == 1 else 'have'} fewer rows than the {task.n_folds} folds, "
        "so not every fold tests every class."
    )
    if single:
        message += (
            f" A class of one row ({listing(single, 4)}) is never in training when it is tested."
        )
    warn(message)
