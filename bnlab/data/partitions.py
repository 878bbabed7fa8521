"""Tables that do not fit in memory: each statistic is taken part by part, and added."""

from __future__ import annotations

import operator
import os
import pickle
import socket
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any

import pandas as pd

from bnlab.data.columns import is_dask
from bnlab.data.dataset import Dataset, Total
from bnlab.data.survey import Survey
from bnlab.data.table import Table, require_rows, share_factor, warn_of_small_weights
from bnlab.data.variables import Variable
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, BnlabWarning

_FAN_IN = 8


@documented
@dataclass(frozen=True)
class Chunks:
    """A table that is too large for memory, as a stream of DataFrames.

    Parameters
    ----------
    read : callable
        A function of no arguments that starts the stream afresh. It is called for each pass.

    Examples
    --------
    >>> import bnlab
    >>> iris = bnlab.load_dataset("iris")
    >>> chunks = bnlab.Chunks(lambda: (iris[start : start + 50] for start in (0, 50, 100)))
    >>> len(bnlab.TAN().fit(chunks, "species").classes_)
    3
    """

    read: Callable[[], Iterable[pd.DataFrame]]


def is_partitioned(table: Any) -> bool:
    return isinstance(table, Chunks) or is_dask(table)


def column_of_weights(weights: Any) -> str | None:
    if weights is not None and not isinstance(weights, str):
        raise BnlabError(
            "For a table in parts, give the weights as the name of one of its columns."
        )
    return weights


@dataclass(frozen=True)
class PartitionedTable:
    """`Chunks` or a Dask DataFrame, and the way to understand one of its parts."""

    parts: Any
    understand: Callable[[pd.DataFrame], Table]

    def survey(self) -> Survey:
        return self._survey

    def encoded(self, variables: Iterable[Variable]) -> PartitionedDataset:
        factor = share_factor(self._survey.weight, self._survey.n_rows)
        return PartitionedDataset(self, {variable.name: variable for variable in variables}, factor)

    @cached_property
    def _survey(self) -> Survey:
        survey = self.total(Table.survey)
        warn_of_small_weights(survey.weight, survey.n_rows)
        return survey

    def total(self, statistic: Callable[[Table], Total]) -> Total:
        understand = self.understand  # Workers are sent this alone, not the whole table.

        def of_part(frame: pd.DataFrame) -> Total | None:
            table = replace(understand(frame), is_part=True)
            return statistic(table) if table.n_rows else None

        if isinstance(self.parts, Chunks):
            total = _add_all(map(of_part, self.parts.read()))
        else:
            import dask

            level = list(map(dask.delayed(Relayed(of_part)), self.parts.to_delayed()))
            while len(level) > 1:
                groups = (level[first : first + _FAN_IN] for first in range(0, len(level), _FAN_IN))
                level = [dask.delayed(_add_all)(group) for group in groups]
            total = level[0].compute()
        require_rows(total is not None)
        return total  # type: ignore[no-any-return]


@dataclass(frozen=True)
class PartitionedDataset:
    table: PartitionedTable
    variables: dict[str, Variable]
    weight_factor: float

    def total(self, statistic: Callable[[Dataset], Total]) -> Total:
        variables, factor = list(self.variables.values()), self.weight_factor

        def of_part(part: Table) -> Total:
            data = part.encoded(variables)
            return statistic(data if data.weights is None else data.weighted(data.weights * factor))

        return self.table.total(of_part)


def by_partition(X: Any, answer: Callable[[Any], Any], columns: list[Any], dtype: Any) -> Any:
    """A Dask DataFrame of the answers to each partition's rows.

    ``answer`` is called only on ``compute``, so it must not belong to a model that can change.
    """
    import dask

    # Sent to each worker once, and not hashed for a name.
    delayed = dask.delayed(Relayed(answer), traverse=False, pure=False)
    of_partition = partial(_answer_partition, columns=columns, dtype=dtype)
    return X.map_partitions(of_partition, delayed, meta=pd.DataFrame(columns=columns, dtype=dtype))


def _answer_partition(part: pd.DataFrame, answer: Any, columns: Any, dtype: Any) -> pd.DataFrame:
    return pd.DataFrame(answer(part), part.index, columns, dtype)


def _add_all(totals: Iterable[Any]) -> Any:
    return reduce(_add, totals, None)


def _add(ours: Any, theirs: Any) -> Any:
    if ours is None or theirs is None:
        return theirs if ours is None else ours
    return list(map(operator.add, ours, theirs)) if isinstance(ours, list) else ours + theirs


class Relayed:
    """A function whose notices reach the client, if it is called in a worker's process."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function, self._caller = function, _process()

    def __call__(self, part: Any) -> Any:
        # Not undone afterwards, since the worker's other threads share these settings.
        if _worker() and self._caller != _process() and warnings.showwarning is not _send:
            warnings.simplefilter("always", BnlabWarning)
            warnings.showwarning = _send
        return self._function(part)


def _process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


def _worker() -> Any:
    try:
        return sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return None


def _send(
    message: Any, category: Any, filename: str, lineno: int, file: Any = None, line: Any = None
) -> None:
    if issubclass(category, BnlabWarning) and (worker := _worker()):
        # As distributed.warn does, but that would also warn here again.
        event = {"message": pickle.dumps(str(message)), "category": pickle.dumps(category)}
        worker.log_event("warn", event)
    else:
        (file or sys.stderr).write(
            warnings.formatwarning(message, category, filename, lineno, line)
        )
