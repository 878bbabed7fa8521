"""Choosing what each column becomes: its states, its cut points and its kind of node."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd

from bnlab import registry
from bnlab.checks import check_whole
from bnlab.data.columns import chosen_columns
from bnlab.data.dataset import Dataset
from bnlab.data.spelling import find_name
from bnlab.data.survey import Survey
from bnlab.data.table import TableLike
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, TextVariable, Variable
from bnlab.distributions.word_model import TEXT_MODELS
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.graph.dag import DAG
from bnlab.kernels.threads import blocks, in_threads
from bnlab.statistics.counts import Axes
from bnlab.statistics.cuts import DISTINCT_VALUES, MAX_BINS, FindCuts, checked_cuts, cuts_from
from bnlab.statistics.families import Family, default_family
from bnlab.statistics.histogram import Histogram, take_histogram

Numeric = Any  # A name, a discretiser or cut points, or a mapping of these by column.
Treatment = str | FindCuts | tuple[float, ...]  # A kind of node, a discretiser, or cut points.

MISSING_METHODS = ("skip", "category")

_ROWS_A_CODE = 5
_COLUMNS_PER_PASS = 64
_ROWS_WORTH_THREADS = 20_000


@dataclass(frozen=True)
class Schema:
    variables: dict[str, Variable]
    forms: dict[str, str]

    def family(self, node: str, parents: Iterable[str]) -> Family:
        above = tuple(self.variables[parent] for parent in parents)
        for parent in above:
            if isinstance(parent, ContinuousVariable) and not self.can_be_parent(parent.name):
                raise BnlabError(
                    f"The {self.forms[parent.name]} density {parent.name!r} cannot be a parent of "
                    f"{node!r}. Make it Gaussian, or discretise it."
                )
        return default_family(self.variables[node], above, self.forms[node])

    def is_discrete(self, name: str) -> bool:
        return isinstance(self.variables[name], DiscreteVariable)

    def can_be_parent(self, name: str) -> bool:
        return bool(registry.find("node", self.forms[name]).can_be_parent)

    def takes_numeric_parents(self, name: str) -> bool:
        return bool(registry.find("node", self.forms[name]).takes_numeric_parents)

    def can_have_arc(self, parent: str, child: str) -> bool:
        """Whether a classifier may choose it. Those keep to arcs whose sums have closed forms."""
        return self.is_discrete(parent) or (
            self.can_be_parent(parent) and self.takes_numeric_parents(child)
        )

    def families(self, dag: DAG) -> list[Family]:
        return [self.family(node, dag.parents(node)) for node in dag]


@dataclass(frozen=True)
class ColumnOptions:
    """The options ``numeric``, ``bins``, ``missing``, ``text_model`` and ``kinds``, checked."""

    numeric: Numeric = "gaussian"
    bins: int = 10
    missing: str = "skip"
    text_model: str = "multinomial"
    otherwise: str = "gaussian"  # For numeric columns that a mapping leaves out.
    kinds: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        self.treatments  # noqa: B018
        if self.missing not in MISSING_METHODS:
            raise unknown("way to treat missing values", self.missing, MISSING_METHODS)
        if self.text_model not in TEXT_MODELS:
            raise unknown("text model", self.text_model, TEXT_MODELS)
        if not isinstance(self.kinds, Mapping | pd.Series | None):
            raise BnlabError(f"kinds is given as {{column: kind of node}}; got {self.kinds!r}.")
        check_whole("bins", self.bins, 2, MAX_BINS)

    @cached_property
    def treatments(self) -> dict[Any, Treatment]:
        """By column as it was named, and under None for all the others."""
        by_column = isinstance(self.numeric, Mapping | pd.Series)
        given = {None: self.otherwise, **dict(self.numeric)} if by_column else {None: self.numeric}
        return {column: _treatment(way, column) for column, way in given.items()}

    def hold_rows(self) -> bool:
        """Whether they ask for a kind of node that is made of its training values."""
        named = (
            *self.treatments.values(),
            *dict(() if self.kinds is None else self.kinds).values(),
        )
        kinds = (registry.lookup("node", kind) if isinstance(kind, str) else kind for kind in named)
        return any(getattr(kind, "holds_rows", False) for kind in kinds)

    def learns_cuts(self, name: str, names: Iterable[str]) -> bool:
        """Whether one of these columns has its cut points found, and not given."""
        return callable(self._named(names).get(name, self.treatments[None]))

    def numeric_treatments(self, survey: Survey) -> dict[str, Treatment]:
        """What becomes of each numeric column, but for those of 0 and 1 that no option names."""
        variables = survey.variables
        numeric = [name for name, v in variables.items() if isinstance(v, ContinuousVariable)]
        named = self._named(survey.columns or variables)
        if strays := [n for n in named if n in variables.keys() - survey.blank - {*numeric}]:
            raise BnlabError(
                f"The option numeric names {strays[0]!r}, which is not a numeric column."
            )
        named |= {n: k for n, k in self.chosen_kinds(survey).items() if _is_numeric_kind(k)}
        binary = survey.binary - named.keys()
        return {n: named.get(n, self.treatments[None]) for n in numeric if n not in binary}

    def chosen_kinds(self, survey: Survey) -> dict[str, str]:
        """The kind of node of each column that ``kinds`` names, and that is read."""
        columns, chosen = survey.columns or survey.variables, {}
        for column, kind in () if self.kinds is None else self.kinds.items():
            name = find_name(column, columns) or chosen_columns([column], columns)[0]
            chosen[name] = registry.name_of(kind) or str(kind).casefold()
        return {name: kind for name, kind in chosen.items() if name in survey.variables}

    def _named(self, names: Iterable[str]) -> dict[str, Treatment]:
        _, *columns = self.treatments
        chosen = zip(chosen_columns(columns, names), columns, strict=True)
        return {name: self.treatments[column] for name, column in chosen}


def _treatment(given: Any, column: Any) -> Treatment:
    if getattr(given, "_registered_as", None) == "node":
        given = registry.name_of(given) or given.__name__
    if isinstance(given, str):
        name, given = given, registry.lookup("discretiser", given)
        if given is None and _is_numeric_kind(name):
            return name.casefold()
        if given is None:
            kinds = filter(_is_numeric_kind, registry.names("node"))
            raise registry.missing("discretiser", name, "numeric method", kinds)
    if callable(given):
        return given() if isinstance(given, type) else given  # type: ignore[no-any-return]
    if not isinstance(given, Iterable):
        raise BnlabError(f"numeric takes a name, a function or a list of cuts; got {given!r}.")
    return checked_cuts(given, column or "each column")


def _is_numeric_kind(name: str) -> bool:
    kind = registry.lookup("node", name)
    return kind is not None and kind.variable_type is ContinuousVariable and kind.is_chance


def settle_schema(
    table: TableLike, survey: Survey, options: ColumnOptions, target: str | None = None
) -> Schema:
    """Learn cut points from the table, and give each column its variable and form."""
    methods = options.numeric_treatments(survey)
    cuts = _learned_cuts(table, survey, methods, options.bins, target)
    cuts |= {name: way for name, way in methods.items() if isinstance(way, tuple)}
    variables = {n: v if n in methods else survey.settled(n) for n, v in survey.variables.items()}
    variables |= {name: DiscreteVariable.binned(name, points) for name, points in cuts.items()}
    if options.missing == "category":
        variables = with_missing_states(variables, survey.with_missing - {target})
    forms = {
        name: options.text_model
        if isinstance(variable, TextVariable)
        else str(methods[name])
        if isinstance(variable, ContinuousVariable)
        else "table"
        for name, variable in variables.items()
    }
    return Schema(variables, forms | options.chosen_kinds(survey))


def with_missing_states(
    variables: Mapping[str, Variable], with_missing: frozenset[str]
) -> dict[str, Variable]:
    """Give "missing" a state. A density has no states, so it gets a companion node for that."""
    widened: dict[str, Variable] = {}
    for name, variable in variables.items():
        widened[name] = variable
        if name in with_missing and isinstance(variable, DiscreteVariable):
            widened[name] = variable.with_missing_state()
        elif name in with_missing and isinstance(variable, ContinuousVariable):
            companion = DiscreteVariable(f"{name} is missing", (False, True), flags=name)
            widened[companion.name] = companion
    return widened


def _learned_cuts(
    table: TableLike, survey: Survey, methods: dict[str, Treatment], bins: int, target: str | None
) -> dict[str, tuple[float, ...]]:
    classes = survey.variables.get(target or "")
    axes = (classes,) if isinstance(classes, DiscreteVariable) else ()
    finders = {name: way for name, way in methods.items() if callable(way)}
    names, cuts = list(finders), {}
    for batch in blocks(len(names), _COLUMNS_PER_PASS):
        source = table.encoded([*axes, *(survey.variables[name] for name in names[batch])])
        for histogram in source.total(partial(_histograms, axes=axes)):
            cuts[histogram.name] = cuts_from(histogram, finders[histogram.name], bins)
    return cuts


def _histograms(data: Dataset, axes: Axes) -> list[Histogram]:
    return in_threads(
        lambda name: take_histogram(data, axes, name, DISTINCT_VALUES),
        data.numbers,
        worthwhile=data.n_rows >= _ROWS_WORTH_THREADS,
    )


def warn_of_codes(table: TableLike, schema: Schema, numeric: Any) -> None:
    """Say which Gaussian columns look like categories, unless ``numeric`` names them."""
    survey = table.survey()
    by_column = (
        [c for c in dict(numeric) if c is not None]
        if isinstance(numeric, Mapping | pd.Series)
        else None
    )
    named = {*chosen_columns(by_column, survey.columns or survey.variables), *survey.binary}
    coded = [
        name
        for name, numbers in survey.codes.items()
        if schema.forms.get(name) in ("gaussian", "shared-variance") and name not in named
        if 1 < len(numbers) <= max(survey.n_rows, survey.weight) / _ROWS_A_CODE
    ]
    if coded:
        warn(
            f"Only a few whole numbers are in {listing(coded)}, yet each is taken as a Gaussian "
            "node. If they are categories, name them in categorical= (--categorical)."
        )
