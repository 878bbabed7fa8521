"""Options: each is declared once, on its class, and all are settled once into one value."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, make_dataclass
from typing import Any, ClassVar, dataclass_transform

from bnlab.data.columns import ColumnChoice
from bnlab.data.labels import State
from bnlab.data.survey import Survey
from bnlab.distributions.smoothing import Smoothing, checked_smoothing
from bnlab.errors import unknown
from bnlab.network.evidence import find_discrete
from bnlab.network.schema import ColumnOptions

ClassPrior = str | Mapping[Any, float] | None


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
class DeclaresOptions:
    """Writes a subclass's ``__init__`` from its annotated defaults and those of its parents.

    ``window: int = 2`` in the class body adds a keyword argument, and ``smoothing = 1.0`` changes
    an inherited default. ``field(default=2, kw_only=False)`` also lets one be passed by position.
    A class that writes its own ``__init__`` keeps it.
    """

    _declared: ClassVar[dict[str, tuple[Any, bool]]] = {}  # Each one's type, and if keyword-only.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        declared = {
            name: entry
            for parent in reversed(cls.__bases__)
            for name, entry in getattr(parent, "_declared", {}).items()
        }
        for name, kind in inspect.get_annotations(cls).items():
            if name in vars(cls) and name == name.strip("_") and "ClassVar" not in str(kind):
                declared[name] = (kind, declared.get(name, (kind, True))[1])
                if isinstance(default := vars(cls)[name], Field):
                    declared[name] = (kind, bool(default.kw_only))
                    setattr(cls, name, default.default)
        cls._declared = declared
        if "__init__" not in vars(cls) and declared.keys() & vars(cls):
            listed = [
                (name, kind, field(default=inspect.getattr_static(cls, name), kw_only=kw_only))
                for name, (kind, kw_only) in declared.items()
            ]
            written = make_dataclass(cls.__name__, listed, repr=False, eq=False)
            cls.__init__ = written.__init__  # type: ignore[misc, method-assign]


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
