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
from bnlab.data.variables import DiscreteVariable, TextVariable, Variable
from bnlab.distributions.smoothing import Smoothing, pseudo_total
from bnlab.distributions.stored import Stored, flat_list, statistic_record
from bnlab.errors import BnlabError
from bnlab.statistics.counts import Axes
from bnlab.statistics.families import Family
from bnlab.types import Array, Record, State

if TYPE_CHECKING:
    from bnlab.distributions.categorical import Categorical


MAX_TABLE_CELLS = 100_000_000
ROWS_WORTH_THREADS = 50_000
# How a node came about: by key in a saved file, the attribute that says so.
HISTORY = {
    "prior_rows": "prior_rows",
    "imaginary_rows": "pseudo_total",
    "is_intervention": "is_intervention",
}

Columns = Mapping[str, Array]  # By node: each row's code of a state, number or text.

_UNREACHED = 1e-100  # Configurations that cannot occur are averaged evenly.


class Configuration(dict[str, Any]):
    """{parent: state}. It can be hashed, so that a frame's rows can be grouped by it."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __str__(self) -> str:
        return ", ".join(f"{parent}={state}" for parent, state in self.items())


class Parameters(NamedTuple):
    """The rows of probabilities that a discrete node is made from, and what each is given."""

    given: Sequence[Configuration]
    states: Sequence[State]
    probabilities: Array


class Distribution(ABC):
    """One node given its parents, and the statistic that it was estimated from, if any.

    A subclass is a kind of node, registered under its *form*. A statistic is any value that adds:
    the sum over two batches of rows is the statistic of both.
    """

    _registered_as = "node"

    variable_type: ClassVar[type[Variable]]
    takes_numeric_parents: ClassVar[bool] = False
    can_be_parent: ClassVar[bool] = False
    is_chance: ClassVar[bool] = True  # A decision and a utility are not.
    holds_rows: ClassVar[bool] = False  # Whether its parameters are the training values.
    saved_arrays: ClassVar[tuple[str, ...]] = ()  # Its parameters, as the constructor takes them.

    prior_rows: float | None = None  # The strength of the prior that `statistic` includes.
    pseudo_total = 0.0  # What smoothing added to each CPT row of `statistic`.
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

    def check_child(self, child: str) -> None:
        """Refuse an arc from this node, if its kind can have none."""
        if not self.can_be_parent:
            raise BnlabError(
                f"{self.name!r} has the form {self.family.form!r}, so it cannot be a parent of "
                f"{child!r}. Make it Gaussian, or discretise it."
            )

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
        """The log likelihood of the pseudo-counts that smoothing stands for."""
        return 0.0

    @property
    def floor(self) -> float:
        """A variance far below the node's own, which keeps an update from a spike."""
        return 0.0

    def prior_statistic(self, rows: float) -> Any:
        """The statistic of so many rows for each configuration, as the node expects, or None."""
        return None

    def remembered_statistic(self) -> Any:
        """The statistic, with any pseudo-counts, that `maximised` would turn into this node."""
        return self.statistic

    def smoothed_by(self, smoothing: Smoothing, width: int) -> Self:
        """Note, on a node just made, the smoothing of its CPT rows of ``width`` counts."""
        self.pseudo_total = pseudo_total(smoothing, width, self.n_contexts)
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

    def configurations(self, columns: Columns, size: int | tuple[int, ...]) -> Array:
        """For each row, the CPT row of the node's parameters that its discrete parents choose."""
        configurations = np.zeros(size, np.intp)
        for axis in self.axes:
            configurations *= axis.n_states
            configurations += columns[axis.name]
        return configurations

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

    def parameter_rows(self) -> Parameters | None:
        """For sensitivity analysis: the probabilities that can be varied, if any."""
        return None

    def parameter_name(self, given: Configuration, state: State) -> str:
        """What to call one of `parameter_rows`."""
        return f"P({self.name}={state} | {given})" if given else f"P({self.name}={state})"

    def parameter_gradient(self, by_cell: Sequence[Array]) -> Array:
        """A derivative by each cell of each of `tables`, as one by each of `parameter_rows`."""
        return by_cell[0]

    # Editing.

    def mapped(self, family: Family, move: Callable[[Array], Array]) -> Distribution:
        """The node for other discrete parents. ``move`` takes an array by configuration there."""
        return type(self)(family, *(move(getattr(self, name)) for name in self.saved_arrays))

    def with_cpt_rows(self, family: Family, configurations: Array) -> Distribution:
        """The node for other discrete parents, each configuration taking one of its CPT rows."""
        return self.mapped(family, lambda array: array[configurations])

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

    def reversed_with(self, child: Any, family: Family) -> list[Distribution]:
        """Bayes' rule: the child without this node, and this node in a ``family`` with the child.

        The child is of this kind. Its parents are this node's, and then this node.
        """
        raise BnlabError(f"An arc from {self.name!r} cannot be reversed, as it is of its own kind.")

    def reordered(self, family: Family) -> Distribution:
        """The same node and statistic, for a family whose variables list their states otherwise."""
        contexts = np.arange(self.n_contexts).reshape([axis.n_states for axis in self.axes])
        cpt_rows = contexts[np.ix_(*map(places_in, self.axes, family.discrete_parents))].ravel()
        statistic = self.statistic and self.widened(self.statistic, family)
        return self.with_cpt_rows(family, cpt_rows).with_history_of(self, statistic)

    def with_history_of(self, old: Distribution, statistic: Any) -> Self:
        """A copy that stands for ``old``, with its statistic in this node's layout."""
        node = self.remembering(statistic)
        vars(node).update({name: getattr(old, name) for name in HISTORY.values()})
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

    def worked_summary(self) -> pd.DataFrame | None:
        """What to print in place of `summary`, if the arithmetic of its numbers can be shown."""
        return None

    def workings(self, columns: Columns, size: int) -> list[tuple[str, float]]:
        """For rows of the family's values: how the factor comes about, as in "2/9", and its log."""
        return []

    def word_terms(self, case: Dataset) -> pd.DataFrame | None:
        """For a text: what each word of a case adds to each configuration's log likelihood."""
        return None

    def word_workings(self, case: Dataset) -> pd.DataFrame | None:
        """For a text: each word's factor with its arithmetic, by configuration."""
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
    if family.continuous_parents and not family.kind.takes_numeric_parents:
        raise BnlabError(
            f"The number {family.continuous_parents[0]!r} can be a parent of Gaussian and softmax "
            f"nodes only, and {name!r} is a {family.form} node. Turn the arc round, discretise the "
            "column (numeric='quantile'), or mark it as categorical."
        )


def places_in(old: DiscreteVariable, new: DiscreteVariable) -> list[int]:
    """The old code of each of the new states, or -1."""
    code = {state: code for code, state in enumerate(old.states)}
    return [code.get(state, -1) for state in new.states]


def averaging(old: Axes, new: Axes, joint: Callable[[Axes], Array]) -> Callable[[Array], Array]:
    """A function from an array by old configuration to one by new configuration.

    A new parent repeats the CPT rows. A parent that goes is averaged out, by its probability given
    the others, and a parent's new state takes that same average.
    """
    after = {axis.name: axis for axis in new}
    only_repeats = all(
        axis.name in after and {*after[axis.name].states} <= {*axis.states} for axis in old
    )
    shape = [axis.n_states for axis in old]
    weights = np.ones(shape) if only_repeats else joint(old) + _UNREACHED

    def summed(array: Array) -> Array:
        for place, axis in enumerate(old):
            total = array.sum(axis=place, keepdims=True)
            if axis.name in after:
                codes = places_in(axis, after[axis.name])
                total = np.concatenate([array, total], axis=place).take(codes, axis=place)
            array = total
        places = {axis.name: place for place, axis in enumerate(old)}
        kept = [places[axis.name] for axis in new if axis.name in places]
        array = np.moveaxis(array, kept, range(len(kept)))
        sizes = [axis.n_states if axis.name in places else 1 for axis in new]
        full = [axis.n_states for axis in new]
        return np.broadcast_to(array.reshape(*sizes, -1), (*full, array.shape[-1]))

    def move(cpt_rows: Array) -> Array:
        if not cpt_rows.size:
            return np.zeros((int(np.prod([axis.n_states for axis in new])), *cpt_rows.shape[1:]))
        means = summed(cpt_rows.reshape(*shape, -1) * weights[..., None]) / summed(
            weights[..., None]
        )
        return np.asarray(means.reshape(-1, *cpt_rows.shape[1:]))

    return move


class CumulativeRows:
    """A CPT as cumulative probabilities, searched by bisection for every draw at once."""

    def __init__(self, probabilities: Array) -> None:
        n_values = probabilities.shape[-1]
        self._n_halvings = (n_values - 1).bit_length()
        running = probabilities.reshape(-1, n_values).cumsum(axis=1)
        # Ending on exactly 1 means that rounding never lets a value of probability zero be drawn.
        padded = np.ones((len(running), 1 << self._n_halvings))
        padded[:, :n_values] = running / running[:, -1:]
        self._cumulative = padded.ravel()

    def sample(self, configurations: Array, rng: np.random.Generator) -> Array:
        height, place = rng.random(len(configurations)), configurations << self._n_halvings
        for power in reversed(range(self._n_halvings)):
            step = 1 << power
            place += (self._cumulative[step - 1 :].take(place) <= height) * step
        return np.asarray(place & ((1 << self._n_halvings) - 1))
