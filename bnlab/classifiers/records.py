"""A classifier as JSON values. An option or attribute is itself, a list, or ``{type: parts}``."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab import registry
from bnlab.data.columns import MATRIX_COLUMN
from bnlab.data.encoding import column_name
from bnlab.data.header import Header
from bnlab.data.reading import Reading
from bnlab.data.variables import Variable, has_record, label_record, read_label
from bnlab.distributions.smoothing import Backoff, BDeu, MEstimate
from bnlab.errors import BnlabError
from bnlab.graph.dag import DAG
from bnlab.network.network import Network
from bnlab.types import Record

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier

_COLUMNS = ("names", "width", "named", "blank")


def classifier_record(model: "BayesClassifier") -> Record:
    """All of the model but its variables and `saved_networks`."""
    unseen = list(compress(model._all_classes.states, ~model._has_rows()))
    counts = model._class_counts
    return {
        "model": model_name(model),
        "options": {k: value_record(v, stand_in) for k, v in model._saved_options().items()},
        "target": model.target_,
        "columns": {key: getattr(model.header_, key) for key in _COLUMNS},
        "arc_strengths": [[*arc, nats] for arc, nats in model.arc_strengths_.items()],
        "learned": json.loads(json.dumps(model.learned())),  # As it will be read back.
        **({"unseen_classes": list(map(label_record, unseen))} if unseen else {}),
        **({"class_counts": [counts[s] for s in model.class_variable_.states]} if counts else {}),
        **({"holds_rows": True} if model._keeps_rows else {}),
    }


def read_classifier(
    record: Record,
    variables: Mapping[str, Variable],
    networks: tuple[Network, ...],
    reading: Reading,
) -> "BayesClassifier":
    """The reverse of `classifier_record`."""
    options = {name: read_value(value) for name, value in record["options"].items()}
    kind = registry.find("classifier", record["model"])
    if not isinstance(kind, type) or not hasattr(kind, "restore"):
        raise BnlabError(f"the name {record['model']!r} is now registered for another classifier.")
    model: BayesClassifier = kind(**options)
    names, width, named, blank = map(record["columns"].get, _COLUMNS)
    header = Header(tuple(names), int(width), bool(named), tuple(blank), reading)
    target, unseen = record["target"], map(read_label, record.get("unseen_classes", ()))
    model._adopt(header, target, with_columns(variables, header, target), unseen)
    model.arc_strengths_ = {(a, b): float(nats) for a, b, nats in record["arc_strengths"]}
    model._keeps_rows = bool(record.get("holds_rows"))
    if counts := record.get("class_counts"):
        model._class_counts = dict(
            zip(model.class_variable_.states, map(float, counts), strict=True)
        )
    model.restore(networks, record["learned"])
    return model


def model_name(model: "BayesClassifier") -> str:
    """The name under which a model's own class is registered, which a saved file needs."""
    if name := registry.name_of(type(model)):
        return name
    title = type(model).__name__
    raise BnlabError(
        f"{title} has no registered name, so a file could not bring it back. "
        f'Write @bnlab.register("{title.lower()}") above the class.'
    )


def with_columns(
    variables: Mapping[str, Variable], header: Header, target: str
) -> dict[str, Variable]:
    """The variables that read a column, which a hidden node does not."""
    columns = {*(header.names or [MATRIX_COLUMN]), target}
    return {name: v for name, v in variables.items() if column_name(v) in columns}


@dataclass(frozen=True)
class Unsaved:
    """Stands for a function or an object that a model was fitted with. A file holds no code."""

    name: str

    def __call__(self, *_: Any, **__: Any) -> Any:
        raise BnlabError(
            f"This model was fitted with {self.name}, which its file does not hold. "
            "Hand it over again with set_params."
        )


def _fields(value: Any) -> list[Any]:
    return [getattr(value, field.name) for field in fields(value)]


# By their name in a file: the type, the parts that are written, and what is made of their list.
_WRITTEN: dict[str, tuple[Any, Callable[[Any], Iterable[Any]], Callable[[Any], Any]]] = {
    "DAG": (DAG, lambda dag: ([n, list(dag.parents(n))] for n in dag), lambda p: DAG(dict(p))),
    "mapping": (Mapping, lambda mapping: map(list, mapping.items()), dict),
    "tuple": (tuple, list, tuple),
    "set": (set | frozenset, lambda members: sorted(members, key=str), set),
    "array": (np.ndarray | pd.Index | range, lambda array: np.asarray(array).tolist(), np.array),
    "series": (pd.Series, lambda s: (s.tolist(), s.index.tolist()), lambda p: pd.Series(*p)),
    "frame": (
        pd.DataFrame,
        lambda frame: (frame.to_numpy().tolist(), frame.index.tolist(), frame.columns.tolist()),
        lambda parts: pd.DataFrame(*parts),
    ),
    "Backoff": (Backoff, _fields, lambda parts: Backoff(*parts)),
    "BDeu": (BDeu, _fields, lambda parts: BDeu(*parts)),
    "MEstimate": (MEstimate, _fields, lambda parts: MEstimate(*parts)),
    "unsaved": (Unsaved, _fields, lambda parts: Unsaved(*parts)),
}


def value_record(value: Any, otherwise: Callable[[Any], Any]) -> Any:
    """``otherwise`` gives what to write in place of a value that a file cannot hold."""
    if isinstance(value, list):
        return [value_record(item, otherwise) for item in value]
    for name, (kind, parts, _) in _WRITTEN.items():
        if isinstance(value, kind):
            return {name: value_record(list(parts(value)), otherwise)}
    return label_record(value) if has_record(value) else value_record(otherwise(value), otherwise)


def read_value(record: Any) -> Any:
    if isinstance(record, list):
        return [read_value(item) for item in record]
    if isinstance(record, dict) and record.keys() <= _WRITTEN.keys():
        ((name, parts),) = record.items()
        return _WRITTEN[name][2](read_value(parts))
    return read_label(record)


def stand_in(option: Any) -> Any:
    """What is saved of an option that is no plain value. It has done its work by then."""
    if isinstance(option, np.random.RandomState | np.random.Generator):
        return None
    if isinstance(option, os.PathLike):
        return os.fspath(option)
    return registry.name_of(option) or Unsaved(getattr(option, "__name__", type(option).__name__))
