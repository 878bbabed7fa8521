"""Where each row of a task stands in its sequence."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bnlab.data.times import Interval, Timeline, read_times
from bnlab.errors import BnlabError
from bnlab.experiments.splits.resampling import Resampling
from bnlab.types import Array

_STEP = "the order of the rows"


@dataclass(frozen=True, eq=False)
class Order:
    """The sequence and the time of the training rows, and of the tested ones.

    A row always has a time, so that one which a fold or a missing class takes away leaves a gap.
    """

    training: pd.DataFrame
    tested: pd.DataFrame
    sequence: str | None
    time: str
    interval: Interval | None

    @classmethod
    def of(
        cls,
        kept: Array,
        sequences: pd.Series | None,
        times: pd.Series | None,
        interval: Interval | None = None,
    ) -> Order:
        """The columns are of a whole table, of which ``kept`` marks the rows in use."""
        columns = [each.reset_index(drop=True) for each in (sequences, times) if each is not None]
        if times is None:
            own = pd.Series(0, range(len(kept))) if sequences is None else columns[0]
            columns.append(own.groupby(own, observed=True).cumcount().rename(_STEP))
        frame = pd.concat(columns, axis=1).rename(columns=str)
        sequence, time = None if sequences is None else frame.columns[0], frame.columns[-1]
        interval = Timeline.of(frame, sequence, time, interval).interval
        frame = frame.assign(**{time: read_times(frame[time])})[kept]
        return cls(frame, frame, sequence, time, interval)

    @property
    def has_times(self) -> bool:
        """Whether the user's table has them."""
        return self.time != _STEP

    def tested_on(self, kept: Array, sequences: pd.Series | None, times: pd.Series | None) -> Order:
        tested = Order.of(kept, sequences, times, self.interval).tested
        return replace(self, tested=tested.set_axis(self.training.columns, axis=1))

    def shuffled(self, rows: Array, random: np.random.Generator) -> Array:
        """Training rows by sequence, in random order, and the latest first: neighbours stay so."""
        own = self.training.iloc[rows]
        codes = pd.factorize(own[self.sequence])[0] if self.sequence else np.zeros(len(own), int)
        turns = random.permutation(codes.max() + 1)[codes]
        return np.asarray(rows[np.lexsort((-own[self.time].rank().to_numpy(), turns))])

    def check_whole(self, resampling: Resampling) -> None:
        if self.sequence is None:
            return
        codes = pd.factorize(self.training[self.sequence])[0]
        for split in resampling.splits:
            if np.isin(codes[split.test], codes[split.training_rows(len(codes))]).any():
                raise BnlabError(
                    f"These folds train on one part of a sequence of {self.sequence!r} and test "
                    "on another. Give a number of folds, or groups that hold whole sequences."
                )


def with_order(X: pd.DataFrame, order: pd.DataFrame) -> pd.DataFrame:
    return X.assign(**{str(name): column.array for name, column in order.items()})
