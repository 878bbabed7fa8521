"""What a kind of node supplies. Nothing else in bnlab knows one kind from another."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from bnlab.data.dataset import Dataset
from bnlab.data.labels import State
from bnlab.data.variables import DiscreteVariable, TextVariable, Variable
from bnlab.distributions.reparenting import averaging, places_in
from bnlab.distributions.smoothing import Smoothing, imaginary_rows
from bnlab.distributions.stored import Record, Stored, flat_list, statistic_record
from bnlab.errors import BnlabError
from bnlab.kernels.compiler import Array
from bnlab.statistics.counts import Axes
from bnlab.statistics.families import Family

if TYPE_CHECKING:
    from bnlab.distributions.categorical import Categorical

MAX_TABLE_CELLS = 100_000_000
ROWS_WORTH_THREADS = 50_000
HISTORY = ("prior_rows", "imaginary_rows", "is_intervention")  # How a node came about.

Columns = Mapping[str, Array]  # By node: each row's code of a state, number or text.


class Configuration(dict[str, Any]):
    """{parent: state}. It can be hashed, so that a frame's rows can be grouped by it."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __str__(self) -> str:
        return ", ".join(f"{parent}={state}" for parent, state in self.items())


class Parameters(NamedTuple):
    """The lines of probabilities that a discrete node is made from, and what each is given."""

    given: Sequence[Configuration]
    states: Sequence[State]
    probabilities: Array


class Distribution(ABC):
    """One node given its parents, and the statistic that it was estimated from, if any.

    A subclass is a kind of node, registered under its *form*. A statistic is any value that adds:
    the sum over two batches of rows is the statistic of both.
    """

    registered_as = "node"

    variable_type: ClassVar[type[Variable]]
    has_numeric_arcs: ClassVar[bool] = False  # Whether it can have, and be, a numeric parent.
    holds_rows: ClassVar[bool] = False  # Whether its parameters are the training values.
    saved_arrays: ClassVar[tuple[str, ...]] = ()  # Its parameters, as the constructor takes them.

    prior_rows: float | None = None  # The strength of the prior that `statistic` includes.
    imaginary_rows = 0.0  # What smoothing added to each line of `statistic`.
    is_intervention = False  # Whether `do` set it.
    is_constant = False  # Whether it is a number with one value, and so has no density.

    def __init__(self, family: Family, statistic: Any = None) -> None:
        self.family, self.statistic = family, statistic
        self.name = family.node.name
        self.axes, self.inputs = family.discrete_parents, family.continuous_parents
        self.n_contexts = math.prod(axis.n_states for axis in self.axes)

    # Learning.

    @classmethod
    def check(cls, family: Family, smoothing: Smoothing) -> None:
        """Refuse a family that cannot be fitted, before anything is counted."""
        check_table_size(family, 100)

    @classmethod
    @abstractmethod
    def take_statistics(cls, data: Dataset, families: Sequence[Family]) -> list[Any]:
        """All that `estimate` needs of the rows, for each of some families of this kind."""

    @classmethod
    @abstractmethod
    def widened(cls, statistic: Any, family: Family) -> Any:
        """A statistic laid out for a family whose variables have since gained states or words."""

    @classmethod
    @abstractmethod
    def estimate(cls, family: Family, statistic: Any, smoothing: Smoothing) -> Distribution:
        """The node that the statistic speaks for."""

    # EM.

    @classmethod
    def check_em(cls, family: Family) -> None:
        """Refuse a family that EM cannot fit."""
        return

    @classmethod
    def variance_floor(cls, data: Dataset, family: Family, hidden: Collection[str]) -> float:
        """The least variance that keeps the likelihood bounded."""
        return 0.0

    def floored(self, floor: float) -> Distribution:
        """This node with no variance below the floor."""
        return self

    def expected(self, counts: Sequence[Array]) -> Any:
        """A discrete node's statistic, from the expected counts of each of its `tables`."""
        raise NotImplementedError

    def maximised(self, expected: Any, smoothing: Smoothing) -> Distribution:
        """The M-step: the node that makes an expected statistic, and its prior, most likely."""
        return self.estimate(self.family, expected, smoothing)

    def refitted(self, statistic: Any, smoothing: Smoothing) -> Distribution:
        """The node that an ordinary fit would give, from a statistic that EM may have made."""
        return self.maximised(statistic, smoothing).remembering(statistic)

    def log_prior(self, smoothing: Smoothing) -> float:
        """The log likelihood of the imaginary rows that smoothing stands for."""
        return 0.0

    @property
    def floor(self) -> float:
        """A variance far below the node's own, which keeps an update from a spike."""
        return 0.0

    def imaginary_statistic(self, rows: float) -> Any:
        """The statistic of so many rows for each configuration, as the node expects, or None."""
        return None

    def remembered_statistic(self) -> Any:
        """The statistic, with any imaginary rows, that `maximised` would turn into this node."""
        return self.statistic

    def smoothed_by(self, smoothing: Smoothing, width: int) -> Self:
        """Note, on a node just made, the smoothing of its lines of ``width`` counts."""
        self.imaginary_rows = imaginary_rows(smoothing, width, self.n_contexts)
        return self

    def remembering(self, statistic: Any) -> Self:
        """A copy that an update will take to be estimated from this statistic."""
        node = copy.copy(self)
        node.statistic = statistic
        return node

    # Following a gradient. A kind that leaves these two alone stays as it was estimated.

    @property
    def support(self) -> Array:
        """For each coordinate that `shifted` takes, about how many rows bear on it."""
        return np.zeros(0)

    def shifted(self, step: Array) -> tuple[Distribution, Callable[[Any], Array]]:
        """The node after a step in unbounded coordinates, whose unit is a marked change.

        With it comes the gradient there of the log likelihood, as a function of a statistic.
        """
        return self, lambda statistic: step

    # Inference and sampling.

    @property
    def tables(self) -> Sequence[Categorical]:
        """A discrete node's factors, parents first and its own last. A density has none."""
        return ()

    @property
    def densities(self) -> Sequence[Any]:
        """The node itself if its factor differs from row to row, as a `Density`'s does."""
        return ()

    def dense(self) -> Array:
        """A discrete node's full table: an axis for each parent, then one for the node."""
        raise BnlabError(f"{self.name!r} is not discrete, so it has no table of probabilities.")

    def lines(self, columns: Columns, size: int) -> Array:
        """For each row, the line of the node's parameters that its discrete parents choose."""
        lines = np.zeros(size, np.intp)
        for axis in self.axes:
            lines *= axis.n_states
            lines += columns[axis.name]
        return lines

    @property
    def can_be_sampled(self) -> bool:
        """Whether the model says all that is needed to draw a value."""
        return True

    @abstractmethod
    def sample(self, columns: Columns, size: int, rng: np.random.Generator) -> Array:
        """A value for each row, given its parents' values."""

    @abstractmethod
    def log_likelihood(self, case: Dataset, columns: Columns, size: int) -> Array:
        """Of this node's value in one case, for each row of its parents' values."""

    def parameter_lines(self) -> Parameters | None:
        """For sensitivity analysis: the probabilities that can be varied, if any."""
        return None

    def parameter_name(self, given: Configuration, state: State) -> str:
        """What to call one of `parameter_lines`."""
        return f"P({self.name}={state} | {given})" if given else f"P({self.name}={state})"

    def parameter_gradient(self, by_cell: Sequence[Array]) -> Array:
        """A derivative by each cell of each of `tables`, as one by each of `parameter_lines`."""
        return by_cell[0]

    # Editing.

    def mapped(self, family: Family, move: Callable[[Array], Array]) -> Distribution:
        """The node for other discrete parents. ``move`` takes an array by configuration there."""
        return type(self)(family, *(move(getattr(self, name)) for name in self.saved_arrays))

    def with_lines(self, family: Family, lines: Array) -> Distribution:
        """The node for other discrete parents, each configuration taking one of today's lines."""
        return self.mapped(family, lambda array: array[lines])

    def with_parents(
        self, parents: Sequence[Variable], joint: Callable[[Axes], Array]
    ) -> Distribution:
        """The nearest node with these parents. ``joint`` gives the old parents' distribution."""
        family = replace(self.family, parents=tuple(parents))
        check_table_size(family, family.discrete[-1].n_states if self.tables else 1)
        return self.mapped(family, averaging(self.axes, family.discrete_parents, joint))

    def with_states(self, node: DiscreteVariable) -> Distribution:
        """A discrete node with states added, of probability zero, or taken away."""
        raise NotImplementedError

    def reordered(self, family: Family) -> Distribution:
        """The same node and statistic, for a family whose variables list their states otherwise."""
        contexts = np.arange(self.n_contexts).reshape([axis.n_states for axis in self.axes])
        lines = contexts[np.ix_(*map(places_in, self.axes, family.discrete_parents))].ravel()
        statistic = self.statistic and self.widened(self.statistic, family)
        return self.with_lines(family, lines).with_history_of(self, statistic)

    def with_history_of(self, old: Distribution, statistic: Any) -> Self:
        """A copy that stands for ``old``, with its statistic in this node's layout."""
        node = self.remembering(statistic)
        vars(node).update({key: getattr(old, key) for key in HISTORY})
        return node

    def with_parameters(self, values: Any) -> Distribution | None:
        """The node with other values for `to_frame`, or None if they are not in that form."""
        return None

    # Showing and saving.

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """How many numbers are free to vary."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The parameters, with a row for each configuration of the discrete parents."""

    def summary(self) -> pd.DataFrame:
        """What a reader wants to see of the node: by default, its parameters."""
        return self.to_frame()

    def word_terms(self, case: Dataset) -> pd.DataFrame | None:
        """For a text: what each word of a case adds to each configuration's log likelihood."""
        return None

    def record(self) -> Record:
        """The parameters and the statistic as JSON values."""
        record: Record = {name: flat_list(getattr(self, name)) for name in self.saved_arrays}
        if self.statistic is not None:
            record["statistic"] = statistic_record(self.statistic)
        return record

    @classmethod
    @abstractmethod
    def read(cls, family: Family, stored: Stored) -> Distribution:
        """The reverse of `record`."""


def context_index(axes: Sequence[DiscreteVariable]) -> pd.Index:
    """Labels for the configurations of some variables, the last varying fastest."""
    if len(axes) > 1:
        return pd.MultiIndex.from_product([axis.labels for axis in axes])
    return axes[0].labels if axes else pd.Index([""])


def context_states(axes: Sequence[DiscreteVariable], contexts: Array) -> dict[str, Array]:
    """Each variable's code in each of some configurations."""
    codes = np.unravel_index(contexts, [axis.n_states for axis in axes]) if axes else ()
    return {axis.name: code for axis, code in zip(axes, codes, strict=True)}


def check_table_size(family: Family, width: int, advice: str = "Give it fewer parents.") -> None:
    cells = width * math.prod(axis.n_states for axis in family.discrete_parents)
    if cells > MAX_TABLE_CELLS:
        raise BnlabError(
            f"The table of {family.node.name!r}, with {len(family.parents)} parents, would have "
            f"{cells:,} cells; the limit is {MAX_TABLE_CELLS:,}. {advice}"
        )


def check_parents(family: Family) -> None:
    """Refuse a node that its form does not suit, and an arc that exact inference cannot follow."""
    name = family.node.name
    if not isinstance(family.node, family.kind.variable_type):
        raise BnlabError(f"The form {family.form!r} does not suit the values of {name!r}.")
    for parent in family.parents:
        if isinstance(parent, TextVariable):
            raise BnlabError(
                f"The text column {parent.name!r} cannot be a parent of {name!r}. "
                "Turn the arc round, or remove it."
            )
    if family.continuous_parents and not family.kind.has_numeric_arcs:
        raise BnlabError(
            f"The numeric column {family.continuous_parents[0]!r} can be a parent of Gaussian "
            f"nodes only, and {name!r} is not one. Turn the arc round, discretise the column "
            "(numeric='quantile'), or mark it as categorical."
        )
