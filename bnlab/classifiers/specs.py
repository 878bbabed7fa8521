"""Classifiers written as text, as on the command line and in study files."""

import re
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier

from bnlab import registry
from bnlab.classifiers.base import BayesClassifier
from bnlab.classifiers.models.given_graph import NetworkClassifier, as_dag
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, unknown

_ALIASES = {"score": "criterion", "seed": "random_state"}  # An estimator's `score` is a method.
_LISTS = ("categorical", "text")
_WORDS = {"none": None, "true": True, "false": False}
_OPTIONS = re.compile(r":(?=\s*[\w-]+\s*=)")


@documented
def make_classifier(spec: str, **options: Any) -> Any:
    """Make a classifier from text, as the command line does.

    Parameters
    ----------
    spec : str
        A registered name or a structure file, with any options after a colon:
        "kdb:k=3,smoothing=1". Several columns are joined with +. ``score`` is another name for
        ``criterion``, and ``seed`` for ``random_state``.
    **options
        More options, which take the place of those in ``spec``.

    Returns
    -------
    BayesClassifier or other estimator
        Not yet fitted.

    Examples
    --------
    >>> make_classifier("kdb:k=3,smoothing=backoff(5)")
    KDB(k=3, smoothing='backoff(5)')
    """
    name, written = split_spec(spec)
    options = written | options
    if (kind := registry.lookup("classifier", name)) is not None:
        model = clone(kind) if isinstance(kind, BaseEstimator) else kind()
        if not isinstance(model, BaseEstimator) or not is_classifier(model):
            raise BnlabError(f"What is registered as {name!r} is not a scikit-learn classifier.")
    elif registry.lookup("classifier", name.partition(":")[0]) is not None:
        raise BnlabError(f"In {spec!r}, options are written as name=value, such as kdb:k=3.")
    elif Path(name).suffix or name.startswith("[") or Path(name).is_file():
        model = NetworkClassifier(as_dag(name))
    else:
        raise registry.missing("classifier", name, "model")
    known = model.get_params()
    options = {
        key if key in known else _ALIASES.get(key, key): value for key, value in options.items()
    }
    for option in options:
        if option not in known:
            raise unknown(f"option of {name}", option, known)
    model.set_params(**options)
    if isinstance(model, BayesClassifier):
        model._checked_options()
    return model


def make_network_classifier(spec: str, **options: Any) -> BayesClassifier:
    """As `make_classifier`, for a model that is to be saved or drawn."""
    if not isinstance(model := make_classifier(spec), BayesClassifier):
        raise BnlabError(
            f"{spec!r} is a {type(model).__name__}, which is not made of Bayesian networks. It can "
            "be compared, but bnlab cannot save or draw it."
        )
    return make_classifier(spec, **options) if options else model


def split_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """The name before the colon, and the options after it."""
    name, *rest = _OPTIONS.split(spec.strip(), maxsplit=1)
    return name, _parse_options(spec, rest[0]) if rest else {}


def _parse_options(spec: str, text: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for entry in text.split(","):
        option, equals, value = (part.strip() for part in entry.partition("="))
        option = option.replace("-", "_")
        if not equals or not value or option in options:
            raise BnlabError(
                f"In {spec!r}, each option is written once, as name=value, with commas between. "
                "Join several columns with +."
            )
        options[option] = value.split("+") if option in _LISTS else _parse_value(option, value)
    return options


def _parse_value(option: str, text: str) -> Any:
    if option == "root":
        return text
    if re.fullmatch(r"[+-]?\d+", text):
        return int(text)
    try:
        return float(text)
    except ValueError:
        return _WORDS.get(text.casefold(), text)
