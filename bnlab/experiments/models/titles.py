"""Models in words, such as "naive Bayes with binned numbers"."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from bnlab import registry
from bnlab.classifiers.sequences import SequenceClassifier
from bnlab.text import in_words

IN_TIME = " in time"
_NAMES = {
    "majority": "the majority class",
    "oner": "the best single attribute",
    "nb": "naive Bayes",
    "snb": "selective naive Bayes",
    "wanbia": "weighted naive Bayes",
    "hnb": "hidden naive Bayes",
    "tan": "tree-augmented naive Bayes",
    "fan": "forest-augmented naive Bayes",
    "multinet": "the Chow-Liu multinet",
    "ban": "network-augmented naive Bayes",
    "kdb": "k-dependence Bayes",
    "skdb": "selective k-dependence Bayes",
    "aode": "averaged one-dependence estimators",
    "waode": "weighted one-dependence estimators",
    "a2de": "averaged two-dependence estimators",
    "bn": "an unrestricted network",
    "auto": "the automatically chosen network",
    "ensemble": "the ensemble of networks",
    "logistic": "logistic regression",
    "LogisticRegression": "logistic regression",
    "decision-tree": "a decision tree",
    "DecisionTreeClassifier": "a decision tree",
    "random-forest": "a random forest",
    "RandomForestClassifier": "a random forest",
    "gradient-boosting": "gradient boosting",
}
_OPTIONS = {
    "numeric=mdl": "binned numbers",
    "numeric=quantile": "numbers in bins of equal counts",
    "numeric=uniform": "numbers in bins of equal widths",
    "numeric=gaussian": "Gaussian numbers",
    "numeric=shared-variance": "Gaussians of shared variance",
    "numeric=kernel": "kernel densities",
    "smoothing=auto": "learned smoothing",
    "smoothing=1": "add-one smoothing",
    "smoothing=0": "no smoothing",
    "missing=category": "missing as a state",
    "class_prior=counted": "an unsmoothed prior",
    "class_prior=uniform": "equal priors",
    "parameters=conditional": "conditional parameters",
}


def model_titles(models: Mapping[str, Any], *, has_numbers: bool = True) -> dict[str, str]:
    """Words for each model by name. A name of the user's own choosing stays as it is."""
    titles = {name: _title(name, model, has_numbers) for name, model in models.items()}
    uses = Counter(titles.values())
    return {name: title if uses[title] == 1 else name for name, title in titles.items()}


def _title(name: str, model: Any, has_numbers: bool) -> str:
    if isinstance(model, SequenceClassifier) and name.endswith(IN_TIME):
        return _title(name.removesuffix(IN_TIME), model.estimator, has_numbers) + IN_TIME
    registered, kind = registry.name_of(type(model)), type(model).__name__
    head, _, typed = name.partition(":")
    if registered in _NAMES and (head.casefold() == registered or name.partition("(")[0] == kind):
        defaults = type(model)().get_params()
        options = [
            f"{option}={value}" if isinstance(value, str | int | float) else f"given {option}"
            for option, value in model.get_params(deep=False).items()
            if repr(value) != repr(defaults[option]) and option not in ("random_state", "costs")
        ]
        head = registered
    elif head in _NAMES and type(model).__module__.startswith("sklearn."):
        options = typed.split(",") if typed else []
    else:
        return name
    words = [_OPTIONS.get(o, o) for o in options if has_numbers or not o.startswith("numeric=")]
    return f"{_NAMES[head]} with {in_words(words)}" if words else _NAMES[head]
