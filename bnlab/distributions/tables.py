"""A conditional probability table, held in full."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.backing_off import backed_off_table
from bnlab.distributions.base import (
    check_table_size,
)
from bnlab.distributions.categorical import Categorical, checked_lines, full_counts
from bnlab.distributions.labelled import typed_array
from bnlab.distributions.smoothing import (
    Backoff,
    Smoothing,
    imaginary_counts,
    proportions,
    smoothed,
)
from bnlab.distributions.sparse_table import SparseTable
from bnlab.distributions.stored import Stored
from bnlab.kernels.compiler import Array
from bnlab.registry import register
from bnlab.statistics.counts import (
    Counts,
    slot_shape,
)
from bnlab.statistics.families import Family


@register("table")
class DenseTable(Categorical):
    """A full table. Where that would be too large, `estimate` and `read` give a `SparseTable`."""

    @classmethod
    def typed(
        cls, node: DiscreteVariable, parents: Sequence[DiscreteVariable], values: Any
    ) -> DenseTable:
        """A table given by hand or by a file: nested by parent, or a line a configuration."""
        family = Family(node, tuple(parents), "table")
        check_table_size(family, node.n_states)
        table = typed_array(values, family.discrete, f"The table of {node.name!r}")
        lines = checked_lines(node.name, table.reshape(-1, node.n_states), parents)
        return cls(family, lines.reshape(table.shape))

    @classmethod
    def estimate(cls, family: Family, counts: Any, smoothing: Smoothing) -> Categorical:
        if not family.is_dense_table and callable(smoothing):
            # A function may have its own line for every context, seen or not.
            return cls(family, smoothed(full_counts(counts), smoothing, family.node))
        if not family.is_dense_table:
            return SparseTable.estimate(family, counts, smoothing)
        if isinstance(smoothing, Backoff):
            lines = backed_off_table(counts, smoothing)
        else:
            lines = smoothed(counts.observed, smoothing, family.node)
        return cls(family, lines, counts).smoothed_by(smoothing, lines.shape[-1])

    def dense(self) -> Array:
        return self.probabilities

    def maximised(self, expected: Any, smoothing: Smoothing) -> Categorical:
        """A configuration that no row reaches keeps its last line."""
        if callable(smoothing) or isinstance(smoothing, Backoff) or not self.family.is_dense_table:
            return self.estimate(self.family, expected, smoothing)
        imaginary = imaginary_counts(smoothing, self.node.n_states, self.n_contexts, self.node)
        table = DenseTable(
            self.family, proportions(expected.observed + imaginary, self.probabilities)
        )
        table.imaginary_rows = float(imaginary.sum())
        return table

    def summary(self) -> pd.DataFrame:
        """The counts beside the probabilities."""
        frame = self.to_frame()
        if self.statistic is None:
            return frame
        counts = pd.DataFrame(
            self.statistic.observed.reshape(frame.shape), frame.index, frame.columns
        )
        if not self.axes:
            return pd.DataFrame({"count": counts.iloc[0], "probability": frame.iloc[0]})
        if len(self.axes) == 1:
            return pd.concat([counts.T.add_prefix("count | "), frame.T.add_prefix("P | ")], axis=1)
        return pd.concat(
            [counts.add_prefix("count "), frame.rename(columns="P({})".format)], axis=1
        )

    @classmethod
    def read(cls, family: Family, stored: Stored) -> Categorical:
        if stored.part("contexts"):
            return SparseTable.read(family, stored)
        axes, counted = family.discrete, stored.part("statistic")
        shape = [axis.n_states for axis in axes]
        lines = stored.array("probabilities", math.prod(shape[:-1]), shape[-1])
        counts = counted and Counts(axes, counted.array("values", *slot_shape(axes)))
        return cls(family, checked_lines(stored.node, lines, axes[:-1]).reshape(shape), counts)
