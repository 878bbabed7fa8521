"""Discrete nodes. Elimination sees only their tables."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution, context_index
from bnlab.distributions.reparenting import places_in
from bnlab.distributions.smoothing import proportions
from bnlab.kernels.compiler import Array
from bnlab.statistics.families import Family


class Discrete(Distribution):
    """A node with states."""

    variable_type = DiscreteVariable

    def __init__(self, family: Family, statistic: Any = None) -> None:
        super().__init__(family, statistic)
        self.node = family.discrete[-1]

    @abstractmethod
    def dense(self) -> Array: ...

    def with_states(self, node: DiscreteVariable) -> Distribution:
        table = np.insert(self.dense(), self.node.n_states, 0, axis=-1)
        family = Family(node, self.family.parents, "table")
        return family.kind(family, proportions(table.take(places_in(self.node, node), axis=-1)))

    def to_frame(self) -> pd.DataFrame:
        lines = self.dense().reshape(-1, self.node.n_states)
        return pd.DataFrame(lines, context_index(self.axes), self.node.labels, copy=True)
