"""The options that all classifiers share, checked once into one value."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from bnlab.data.columns import ColumnChoice
from bnlab.data.survey import Survey
from bnlab.distributions.smoothing import Smoothing, checked_smoothing
from bnlab.errors import unknown
from bnlab.network.evidence import find_discrete
from bnlab.network.fitting.schema import ColumnOptions
from bnlab.types import State

ClassPrior = str | Mapping[Any, float] | None


def is_counted(class_prior: ClassPrior) -> bool:
    return isinstance(class_prior, str) and class_prior == "counted"


@dataclass(frozen=True)
class Options:
    """The options that all classifiers share, checked, with names turned into what they name."""

    columns: ColumnOptions
    smoothing: Smoothing
    class_prior: ClassPrior = None
    categorical: ColumnChoice = None
    text: ColumnChoice = None
    unseen_classes: str = "keep"

    def __post_init__(self) -> None:
        if self.unseen_classes not in ("keep", "drop"):
            raise unknown("way to treat unseen classes", self.unseen_classes, ["keep", "drop"])

    def declared_classes(self, survey: Survey, target: str) -> tuple[State, ...]:
        """The classes that stay in ``classes_`` whether or not they have rows."""
        keeps = self.unseen_classes == "keep"
        return find_discrete(survey.variables, target).states if keeps else ()

    @classmethod
    def of(cls, model: Any, **replaced: Any) -> Options:
        """Settle an estimator's options, with any that are ``replaced``."""
        given = {name: getattr(model, name) for name in model._declared} | replaced
        usual = "mdl" if str(type(model).numeric) == "mdl" else "gaussian"
        columns = {
            name: given[name] for name in ("numeric", "bins", "missing", "text_model", "kinds")
        }
        plain = {option.name: given[option.name] for option in fields(cls)[2:]}
        smoothing = checked_smoothing(given["smoothing"])
        return cls(ColumnOptions(**columns, otherwise=usual), smoothing, **plain)
