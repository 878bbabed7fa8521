"""From the options ``folds``, ``repeats``, ``groups`` and ``time`` to the splits of a table."""

import copy
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from bnlab.classifiers.specs import split_spec
from bnlab.data.labelled import Labelled
from bnlab.errors import BnlabError, unknown
from bnlab.experiments import resampling
from bnlab.experiments.folds import (
    MAX_REPEATS,
    Folds,
    assign_folds,
    describe_folds,
    fold_count,
    grouped_folds,
)
from bnlab.experiments.predictions import Integers
from bnlab.experiments.resampling import Resampling
from bnlab.network.schema import check_whole

LEAVE_ONE_OUT = ("loo", "leave-one-out")


def choose_splits(
    rows: Labelled,
    truth: Integers,
    folds: Folds,
    repeats: int,
    groups: pd.Series | None,
    times: pd.Series | None,
    random_state: int,
) -> Resampling:
    """``groups`` and ``times`` have a value for each of the rows."""
    check_whole("The number of repeats", repeats, 1, MAX_REPEATS)
    folds = _named_splitter(folds) or folds
    if times is not None:
        if groups is not None or repeats > 1 or not _is_count(folds):
            raise BnlabError("Time order takes a number of folds, and no groups or repeats.")
        n_folds = fold_count(folds, len(truth) - 1, least=1)
        return resampling.in_time_order(_time_ranks(times), n_folds, str(times.name))
    if groups is not None:
        groups = pd.Series(pd.factorize(_complete(groups))[0], name=groups.name)
    found = _held_out_in_turn(rows, truth, folds, repeats, groups, random_state)
    if groups is not None and found.units is None:
        found = replace(found, units=groups.to_numpy(), unit_name="groups")
    return resampling.rebalanced(found, truth, random_state)


def _held_out_in_turn(
    rows: Labelled,
    truth: Integers,
    folds: Folds,
    repeats: int,
    groups: pd.Series | None,
    random_state: int,
) -> Resampling:
    numbered = None if groups is None else groups.to_numpy()
    is_loo = isinstance(folds, str) and folds.casefold() in LEAVE_ONE_OUT
    if is_loo or _is_splitter(folds):
        if repeats > 1:
            raise BnlabError("These splits are the same every time. Leave out repeats.")
        if not is_loo:
            return _by_splitter(folds, rows, truth, numbered, random_state)
        if numbered is None:
            return resampling.leave_one_out(len(truth))
        folds = int(numbered.max()) + 1
    if groups is None or numbered is None:
        assignment = assign_folds(folds, repeats, truth, rows.kept, random_state)
        return resampling.cross_validation(assignment, describe_folds(folds))
    if not _is_count(folds):
        raise BnlabError("Give each row's fold or its group, not both.")
    if not numbered.any():
        raise BnlabError(f"All rows are in one group of {groups.name!r}, so none can be held out.")
    n_folds = fold_count(folds, int(numbered.max()) + 1, "groups")
    assignment = grouped_folds(truth, numbered, n_folds, repeats, random_state)
    kind = f"cross-validation by groups of {groups.name}"
    return resampling.cross_validation(assignment, "the seed, by groups", kind)


def _is_count(folds: Folds) -> bool:
    return folds is None or (np.isscalar(folds) and not isinstance(folds, str))


def names_a_method(folds: Any) -> bool:
    """Whether it is text that names a way to split, and not a file."""
    is_text = isinstance(folds, str)
    return is_text and (folds.casefold() in LEAVE_ONE_OUT or folds.startswith("sklearn."))


def _is_splitter(folds: Any) -> bool:
    """Whether it is a scikit-learn splitter, or the (train, test) pairs that one makes."""
    if isinstance(folds, str | os.PathLike):
        return False
    is_listed = isinstance(folds, Sequence) and len(folds) > 0 and isinstance(folds[0], Sequence)
    has_pairs = is_listed and np.ndim(folds[0][0]) == 1
    return has_pairs or hasattr(folds, "split") or hasattr(folds, "__next__")


def _named_splitter(folds: Any) -> Any:
    """The splitter for ``sklearn.ShuffleSplit:n_splits=20``, from scikit-learn's own list."""
    if not names_a_method(folds) or folds.casefold() in LEAVE_ONE_OUT:
        return None
    from sklearn import model_selection

    path, options = split_spec(folds)
    name = path.rpartition(".")[2]
    known = {n: kind for n, kind in vars(model_selection).items() if hasattr(kind, "get_n_splits")}
    if name not in known:
        raise unknown("scikit-learn splitter", name, known)
    try:
        return known[name](**options)
    except (TypeError, ValueError) as error:
        raise BnlabError(f"In {folds!r}: {error}") from error


def _by_splitter(
    splitter: Any, rows: Labelled, truth: Integers, groups: Integers | None, random_state: int
) -> Resampling:
    if not hasattr(splitter, "split"):
        if not rows.kept.all():
            raise BnlabError("Some rows were left out, so given positions no longer fit them.")
        return resampling.from_pairs(splitter, len(truth), "a given list")
    name, splitter = type(splitter).__name__, copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = random_state
    try:
        return resampling.from_pairs(splitter.split(rows.X, truth, groups), len(truth), name)
    except (TypeError, ValueError) as error:
        raise BnlabError(f"{name} cannot split this table: {error}") from error


def _complete(column: pd.Series) -> pd.Series:
    if holes := int(column.isna().sum()):
        raise BnlabError(f"{holes:,} row(s) have no value in {column.name!r}. Each needs one.")
    return column


def _time_ranks(column: pd.Series) -> Integers:
    """Each row's place among the times, which are numbers, dates, or either of them as text."""
    times = _complete(column)
    is_ordered = times.dtype == "category" and times.cat.ordered
    if not is_ordered and pd.api.types.infer_dtype(times.astype(object)) == "string":
        texts = times.astype(str).str.strip()
        times = pd.to_numeric(texts, errors="coerce")
        if times.isna().any():
            return _date_ranks(texts)
    return np.asarray(pd.factorize(times if is_ordered else times.to_numpy(), sort=True)[0])


def _date_ranks(texts: pd.Series) -> Integers:
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on the order that it tries.
        forms = [guess_datetime_format(texts.iloc[0], first) for first in (False, True)]
    orders = []
    for form in ["ISO8601"] if texts.iloc[0][:4].isdigit() else filter(None, forms):
        dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
        if dates.notna().all():
            orders.append(pd.factorize(dates, sort=True)[0])
    if not orders or not np.array_equal(orders[0], orders[-1]):
        cause = (
            "could have the day or the month first" if orders else "are not all dates or numbers"
        )
        raise BnlabError(
            f"The times in {texts.name!r}, such as {texts.iloc[0]!r}, {cause}. "
            "Write them as numbers, or as 2024-12-31."
        )
    return np.asarray(orders[0])
