"""A long table's rows as sequences of evenly spaced steps."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from bnlab.checks import as_number
from bnlab.data.target import find_column
from bnlab.errors import BnlabError
from bnlab.types import Array

MAX_ADDED_STEPS = 10_000_000

_UNEVEN = 1e-6  # of an interval
_DAY = 86_400
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


class Interval(NamedTuple):
    """The time from one step to the next: a plain number, or so many "seconds" or "months"."""

    size: float
    unit: str = ""

    @classmethod
    def of(cls, given: Any) -> Interval | None:
        if given is None or isinstance(given, Interval):
            return given
        size, unit = as_number(given), ""
        if size is None and (named := re.fullmatch(r"(\d*) *(month|quarter|year)s?", str(given))):
            size, unit = int(named[1] or 1) * _MONTHS[named[2]], "months"
        elif size is None:
            size, unit = (
                pd.to_timedelta([given], errors="coerce")[0] / pd.Timedelta(1, "s"),
                "seconds",
            )
        if not size > 0:
            raise BnlabError(
                f"interval is a number above 0, or a length of time such as '1 day' or '3 months'; "
                f"got {given!r}."
            )
        return cls(float(size), unit)

    def __str__(self) -> str:
        is_long = self.unit == "seconds" and self.size >= 60
        return (
            str(pd.Timedelta(seconds=self.size))
            if is_long
            else f"{self.size:g} {self.unit}".strip()
        )


@dataclass(frozen=True, eq=False)
class Timeline:
    """Steps in order, sequence after sequence. A gap is steps that no row has."""

    positions: Array  # by step: how many come before it in its sequence
    steps: Array | None  # by row: its step, unless the rows are the steps
    starts: Array  # by sequence
    names: pd.Index | None  # by sequence
    times: pd.Series | None  # by row
    interval: Interval | None

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        sequence: Any,
        time: Any,
        interval: Interval | None,
        extra: int = 0,
    ) -> Timeline:
        """The names are of columns or of index levels. ``extra`` steps follow each sequence."""
        if extra and not len(frame):
            return cls(np.arange(extra), np.zeros(0, int), np.zeros(1, int), None, None, interval)
        codes, names, order, times = np.zeros(len(frame), np.int8), None, None, None
        if sequence is not None:
            column = _column(frame, "sequence", sequence)
            codes, names = pd.factorize(column)
            names = pd.Index(names, name=column.name)
        if time is not None:
            times = read_times(_column(frame, "time", time))
            ticks, unit = _ticks(times, interval)
            if (
                not ((np.diff(ticks) > 0) | (np.diff(codes) > 0)).all()
                or (np.diff(codes) < 0).any()
            ):
                order = np.lexsort((ticks, codes))
        elif sequence is not None and (codes[1:] < codes[:-1]).any():
            order = np.argsort(codes, kind="stable")
        in_order = slice(None) if order is None else order
        firsts = np.flatnonzero(np.r_[len(frame) > 0, np.diff(codes[in_order]) != 0])
        n_rows, strides = np.diff(firsts, append=len(frame)), None
        if times is not None:
            labels = None if names is None else names[codes[in_order]]
            strides, interval = _strides(
                times.iloc[in_order], ticks[in_order], firsts, labels, interval, unit
            )
        if order is None and not extra and (strides is None or strides.max(initial=1) == 1):
            positions = np.arange(len(frame))
            positions -= firsts.repeat(n_rows) if len(firsts) > 1 else 0
            return cls(positions, None, firsts, names, times, interval)
        strides = np.ones(len(frame), int) if strides is None else strides
        strides[firsts[1:]] += extra
        steps = strides.cumsum() - 1
        starts, n_steps = steps[firsts], strides.sum() + extra
        positions = np.arange(n_steps) - starts.repeat(np.diff(starts, append=n_steps))
        steps[in_order] = steps.copy()
        return cls(positions, steps, starts, names, times, interval)

    @property
    def ends(self) -> Array:
        """By sequence: one past its last step."""
        return np.append(self.starts[1:], len(self.positions))[: len(self.starts)]

    def by_row(self, by_step: Array) -> Array:
        return by_step if self.steps is None else by_step[self.steps]

    def future(self, n_steps: int) -> pd.Index:
        """Labels for some steps after each sequence: their times, or how far ahead they are."""
        ahead = np.tile(np.arange(1, n_steps + 1), len(self.starts))
        labels = pd.Index(ahead, name="step")
        if self.times is not None and self.interval is not None:
            (size, unit), steps = self.interval, self.by_row(np.arange(len(self.positions)))
            rows = pd.Index(steps).get_indexer(self.ends - n_steps - 1)
            last = pd.Index(self.times.iloc[rows].repeat(n_steps))
            if unit == "months" and self.times.dt.is_month_end.all():
                later = [
                    t + pd.offsets.MonthEnd(int(size * k)) for t, k in zip(last, ahead, strict=True)
                ]
            elif unit == "months" or (getattr(last, "tz", None) and not size % _DAY):
                # By the calendar, so that a change of the clocks moves nothing.
                word, size = ("months", size) if unit == "months" else ("days", size / _DAY)
                later = [
                    t + pd.DateOffset(**{word: int(size * k)})
                    for t, k in zip(last, ahead, strict=True)
                ]
            else:
                spans = ahead * (int(size) if size.is_integer() else size)
                later = last + (pd.to_timedelta(spans, "s") if unit else spans)
            labels = pd.Index(later, name=last.name)
        if self.names is None:
            return labels
        return pd.MultiIndex.from_arrays([self.names.repeat(n_steps), labels])


def _column(frame: pd.DataFrame, role: str, name: Any) -> pd.Series:
    if not pd.api.types.is_hashable(name):
        raise BnlabError(f"{role}= takes the name of one column, not a {type(name).__name__}.")
    if name not in frame.columns and name in frame.index.names:
        column = pd.Series(frame.index.get_level_values(name))
    else:
        column = frame[find_column(frame, role, name)]
    if column.hasnans:
        raise BnlabError(f"Row {column.isna().argmax() + 1:,} has no {role} in {column.name!r}.")
    return column


def read_times(column: pd.Series) -> pd.Series:
    """Numbers or dates, which may have come as text. Ordered categories give their ranks."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time
    if column.dtype.kind in "iufMm":
        return column
    values = column.astype(object)
    if (numbers := pd.to_numeric(values.astype(str).str.strip(), errors="coerce")).notna().all():
        return numbers
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        return column.cat.codes.rename(column.name)
    texts = values.astype(str).str.strip()
    # Days that begin at one time on the wall stay evenly spaced when the clocks change.
    if (clock := texts.str.extract(r"[ T](\d\d:[\d:.]+)[-+]\d\d:?\d\d$")[0]).nunique(False) == 1:
        texts = (
            texts.str.replace(r"[-+]\d\d:?\d\d$", "", regex=True) if clock.notna().all() else texts
        )
    with warnings.catch_warnings(action="ignore"):
        forms = [guess_datetime_format(texts.iloc[0], first) for first in (False, True)]
    readings = []
    for form in ["ISO8601"] if texts.iloc[0][:4].isdigit() else filter(None, forms):
        dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.tz_localize(None)
        readings += [dates] * bool(dates.notna().all())
    if not readings or not readings[0].equals(readings[-1]):
        cause = (
            "could have the day or the month first" if readings else "are not all dates or numbers"
        )
        raise BnlabError(
            f"The times in {texts.name!r}, such as {texts.iloc[0]!r}, {cause}. Write them as "
            "numbers, or as 2024-12-31."
        )
    return readings[0]


def _ticks(times: pd.Series, interval: Interval | None) -> tuple[Array, str]:
    """The times as numbers of a unit, in which months and calendar days are evenly spaced."""
    if times.dtype.kind not in "Mm":
        if not np.isfinite(
            ticks := times.to_numpy(int if times.dtype.kind in "iu" else float)
        ).all():
            raise BnlabError(f"The times in {times.name!r} must be finite.")
        return ticks, ""
    if times.dtype.kind == "M":
        wall = times.dt.tz_localize(None)
        if (wall - wall.dt.normalize()).nunique() == 1:
            times, is_monthly = wall, wall.dt.is_month_end.all() or wall.dt.day.nunique() == 1
            if is_monthly if interval is None else interval.unit == "months":
                return (12 * wall.dt.year + wall.dt.month).to_numpy(int), "months"
    return (times - times.min()).dt.total_seconds().to_numpy(), "seconds"


def _strides(
    times: pd.Series,
    ticks: Array,
    firsts: Array,
    names: pd.Index | None,
    interval: Interval | None,
    unit: str,
) -> tuple[Array, Interval | None]:
    """For rows in order: how many steps each is after the last, or 1 where a sequence starts."""
    gaps, is_later = np.diff(ticks, prepend=ticks[:1]), np.ones(len(ticks), bool)
    is_later[firsts] = False

    def where(row: Any) -> str:
        within = "" if names is None else f" of the sequence {names[row]}"
        return f"The time {times.iloc[row]} in {times.name!r}{within}"

    if len(repeated := np.flatnonzero(is_later & (gaps == 0))):
        advice = " If the table has several sequences, name their column in sequence=." * (
            names is None
        )
        is_same = times.iloc[repeated[0]] == times.iloc[repeated[0] - 1]
        fault = "comes more than once" if is_same else "is in the month of another"
        raise BnlabError(f"{where(repeated[0])} {fault}. A step has one row.{advice}")
    if interval is not None and interval.unit != unit:
        raise BnlabError(
            f"The steps are {interval} apart, which does not suit the times in {times.name!r}."
        )
    if not is_later.any():
        return np.ones(len(ticks), int), interval
    # Floats far from zero are no more evenly spaced than their last digit allows.
    noise = 2 * float(np.spacing(times.abs().max())) if times.dtype.kind == "f" else 0
    least = gaps[is_later].min()
    rounded = (float(f"{least:.{digits}g}") for digits in range(1, 18))
    close = (size for size in rounded if abs(size - least) <= max(noise, 1e-12 * least))
    interval = interval or Interval(next(close), unit)
    slack = min(_UNEVEN + noise / interval.size, 0.1)
    counts = np.where(is_later, gaps / interval.size, 1)
    strides = np.maximum(counts.round(), 1)
    if len(uneven := np.flatnonzero(np.abs(counts - strides) > slack * strides)):
        raise BnlabError(
            f"{where(uneven[0])} is {counts[uneven[0]]:.6g} steps of {interval} after the one "
            "before, and steps are evenly spaced. Fit with the true interval=, round the times, or "
            "sort the rows and leave out time= to take each as the next step."
        )
    if (added := strides.sum() - len(strides)) > MAX_ADDED_STEPS:
        raise BnlabError(
            f"{where(strides.argmax())} is {strides.max():,.0f} steps of {interval} after the one "
            f"before. The gaps have {added:,.0f} steps in all; the limit is {MAX_ADDED_STEPS:,}."
        )
    return strides.astype(int), interval
