"""The classifiers that the workbench offers: their names in words, and fitting one to a table."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from bnlab import registry
from bnlab.errors import BnlabError, unknown
from bnlab.experiments.models.candidates import make_candidate
from bnlab.experiments.models.estimators import fit_copy, is_network_classifier
from bnlab.workbench.tables import Rows
from bnlab.workbench.work import Model, Table, Work, versions

BINNED_NB = "nb:numeric=mdl,smoothing=auto"  # It differs from TAN in its graph alone.
RIVALS = ("logistic", "decision-tree", "random-forest", "gradient-boosting")
_WORDS = {
    "nb": "Naive Bayes",
    BINNED_NB: "Binned naive Bayes",
    "tan": "Tree-augmented (TAN)",
    "kdb": "k-dependence (KDB)",
    "aode": "Averaged one-dependence (AODE)",
    "auto": "One network, chosen for you",
    "ensemble": "Ensemble of networks",
    "bn": "Any graph, by search",
    "ban": "Augmented by search (BAN)",
    "fan": "Forest-augmented (FAN)",
    "skdb": "Selective KDB",
    "snb": "Selective naive Bayes",
    "wanbia": "Weighted naive Bayes",
    "multinet": "Chow-Liu multinet",
    "hnb": "Hidden naive Bayes",
    "jnb": "Joined naive Bayes",
    "a2de": "Averaged two-dependence (A2DE)",
    "waode": "Weighted AODE",
    "aodesr": "AODE with subsumption",
    "oner": "One rule (OneR)",
    "majority": "The commonest class",
    "logistic": "Logistic regression",
    "decision-tree": "Decision tree",
    "random-forest": "Random forest",
    "gradient-boosting": "Gradient boosting",
}


def offered() -> dict[str, str]:
    """Words for each model, the usual ones first. A plugin's goes by its registered name."""
    others = [name for name in registry.names("classifier") if name not in (*_WORDS, "network")]
    return _WORDS | {name: name for name in others}


def words_for(spec: str) -> str:
    """A request only chooses among what is offered, so it cannot name a file or code."""
    if spec not in offered():
        raise unknown("model", spec, offered())
    return offered()[spec]


def fit_model(work: Work, table: Table, spec: str) -> Model:
    """On all the rows, and just as a comparison fits it."""
    fitted, rows = _fitted(work.only([table.id]), spec), Rows.of(table, work.store)
    facts: dict[str, Any] = {"target": rows.labelled.target, "attributes": list(rows.labelled.X)}
    if is_network_classifier(fitted):
        with suppress(BnlabError):  # A plugin's classifier may hold what no file can.
            facts = facts_of(fitted) | {"file": work.store.save_model(fitted)}
    return Model(
        name=words_for(spec), sources=versions(table), spec=spec, fitted_on=table.version, **facts
    )


def facts_of(model: Any) -> dict[str, Any]:
    """The fields of a `Model` that its classifier tells."""
    return {
        "target": model.target_,
        "attributes": list(model.header_.names),
        "holds_rows": model.holds_rows(),
        "is_network": model._is_its_network(),
    }


def classifier_of(work: Work, model: Model) -> Any:
    if model.file:
        return work.store.load_model(model.file)
    return _fitted_again(work.only(model.sources), model.spec)


def _fitted(of_table: Work, spec: str) -> Any:
    (key,) = of_table.items
    X, y, weights, *_ = Rows.of(of_table.get(key, Table), of_table.store).labelled
    candidate = make_candidate(words_for(spec), spec, {}, 0)
    encode = candidate.needs_encoding(X)
    try:
        return fit_copy(candidate.estimator, X, y, weights, bool(encode))
    except (ValueError, TypeError):
        if encode is not None:
            raise
        return fit_copy(candidate.estimator, X, y, weights, True)


_fitted_again = lru_cache(maxsize=2)(_fitted)
