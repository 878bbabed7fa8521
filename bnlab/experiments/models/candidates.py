"""From what a user calls a model to an estimator, and back."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier

from bnlab import registry
from bnlab.checks import check_whole
from bnlab.classifiers.specs import make_classifier, split_spec
from bnlab.errors import BnlabError, unknown
from bnlab.experiments.models.controls import is_naive_bayes
from bnlab.experiments.models.estimators import is_network_classifier
from bnlab.experiments.splits.resampling import MAX_SEED
from bnlab.types import FilePath

Model: TypeAlias = FilePath | BaseEstimator
Models: TypeAlias = Model | Iterable[Model] | Mapping[str, Model]
Encode: TypeAlias = bool | Collection[str] | None

DEFAULT_MODELS = ("majority", "oner", "nb", "nb:numeric=mdl,smoothing=auto", "tan", "kdb", "aode")

_SCIKIT_LEARN: dict[str, tuple[str, dict[str, Any]]] = {
    "logistic": ("LogisticRegression", {"max_iter": 1000}),
    "decision-tree": ("DecisionTreeClassifier", {}),
    "random-forest": ("RandomForestClassifier", {}),
    "gradient-boosting": ("HistGradientBoostingClassifier", {"early_stopping": False}),
}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A named, unfitted model. ``encode`` gives it the table as numbers, or never does."""

    name: str
    estimator: Any
    encode: bool | None = None

    def needs_encoding(self, X: pd.DataFrame) -> bool | None:
        """Whether it must get this table as numbers, or None if only a trial can tell."""
        if self.encode is not None:
            return self.encode
        parts = [self.estimator, *self.estimator.get_params().values()]
        if any(map(is_network_classifier, parts)):
            return False
        from bnlab.experiments.models.scikit_learn import reads_tables

        if any(map(reads_tables, parts)):
            return False
        # scikit-learn would read states such as "1" and "2" as measurements, without complaint.
        wants_numbers = all(
            type(part).__module__.startswith("sklearn.")
            and not hasattr(part, "categorical_features")
            for part in parts
            if isinstance(part, BaseEstimator)
        )
        has_states = any(dtype.kind not in "biuf" for dtype in X.dtypes)
        return (wants_numbers and has_states) or None


def resolve_models(
    models: Models | None, random_state: int, encode: Encode = None
) -> dict[str, Candidate]:
    """Candidates by name, in the order given."""
    check_whole("The seed", random_state, 0, MAX_SEED)
    found: dict[str, Candidate] = {}
    for name, model in _named(DEFAULT_MODELS if models is None else models):
        if name in found:
            raise BnlabError(f"The model {name!r} is listed twice. Remove one.")
        found[name] = make_candidate(name, model, {}, random_state)
    if not found:
        raise BnlabError("Give at least one model, such as 'nb' or 'tan'.")
    return switch_encoding(found, encode)


def make_candidate(
    name: str, model: Model, options: Mapping[str, Any], random_state: int, folder: Path = Path()
) -> Candidate:
    """From an estimator, or from its name. A structure file is sought from ``folder``."""
    if not isinstance(model, str | os.PathLike):
        for option in options.keys() - _checked(model).get_params():
            raise unknown(f"option of {type(model).__name__}", option, model.get_params())
        return Candidate(name, seeded(clone(_checked(model)).set_params(**options), random_state))
    spec, written = split_spec(os.fspath(model))
    options = written | dict(options)
    kind = spec.partition(":")[0].casefold()
    is_registered = registry.lookup("classifier", kind) is not None
    if not is_registered and (kind in _SCIKIT_LEARN or kind.startswith("sklearn.")):
        from bnlab.experiments.models.scikit_learn import make_estimator

        if ":" in spec:
            raise BnlabError(f"In {model!r}, options are written as name=value, such as kdb:k=3.")
        path, defaults = _SCIKIT_LEARN.get(kind, (spec, {}))
        # A name stands for the classifier with its preprocessing, which a command cannot build.
        return Candidate(name, seeded(make_estimator(path, defaults | options), random_state), True)
    if not is_registered and not spec.startswith("["):
        file = folder / Path(spec).expanduser()
        if not Path(spec).suffix and not file.is_file():
            raise registry.missing("classifier", spec, "model", _SCIKIT_LEARN)
        spec = str(file)
    return Candidate(name, seeded(make_classifier(spec, **options), random_state))


def switch_encoding(models: dict[str, Candidate], encode: Encode) -> dict[str, Candidate]:
    """Encode for the models named and no others, or for all of other libraries, or for none."""
    if encode is None:
        return models
    if isinstance(encode, bool):
        encode = [n for n, m in models.items() if encode and not is_network_classifier(m.estimator)]
    chosen = [encode] if isinstance(encode, str) else encode
    for name in chosen:
        if name not in models:
            raise unknown("model to encode", name, models)
    return {name: replace(model, encode=name in chosen) for name, model in models.items()}


def choose_baseline(baseline: str | None, models: Mapping[str, Candidate]) -> str:
    """The model to test against: the one asked for, naive Bayes, or else the first."""
    if baseline is not None:
        if baseline not in models:
            raise unknown("baseline", baseline, models)
        return baseline
    textbook = (name for name, m in models.items() if is_naive_bayes(m.estimator, textbook=True))
    return "nb" if "nb" in models else next(textbook, next(iter(models)))


def describe_model(model: BaseEstimator) -> str:
    """The Python that builds the model, on one line."""
    return " ".join(model.__repr__(N_CHAR_MAX=10_000).split())


def _named(models: Models) -> list[tuple[str, Any]]:
    if isinstance(models, Mapping):
        return [(str(name), model) for name, model in models.items()]
    # Pipelines and forests can be iterated too, but each is one model.
    if isinstance(models, str | BaseEstimator) or not isinstance(models, Iterable):
        models = [models]
    listed = list(models)
    kinds = [type(model) for model in listed]
    return [(_name_of(model, kinds.count(type(model)) > 1), model) for model in listed]


def _name_of(model: Any, with_options: bool) -> str:
    if isinstance(model, str | os.PathLike):
        return str(os.fspath(model)).strip()
    return describe_model(_checked(model)) if with_options else type(model).__name__


def _checked(model: Any) -> Any:
    if isinstance(model, type):
        raise BnlabError(f"Pass a classifier, not its class: write {model.__name__}().")
    if not isinstance(model, BaseEstimator) or not is_classifier(model):
        raise BnlabError(
            f"{model!r} is not a classifier. Give a name such as 'tan', a structure file or a "
            "scikit-learn classifier."
        )
    return model


def seeded(model: Any, random_state: int) -> Any:
    """Give the seed to the model, and to its parts, wherever there is none."""
    unseeded = [
        option
        for option, value in model.get_params().items()
        if option.rpartition("__")[2] == "random_state" and value is None
    ]
    return model.set_params(**dict.fromkeys(unseeded, random_state))
