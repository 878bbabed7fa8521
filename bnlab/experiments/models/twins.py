"""Fair comparisons of time: a model whose class remembers, beside the same model without."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import clone

from bnlab.classifiers.sequences import SequenceClassifier
from bnlab.errors import BnlabError, listing
from bnlab.experiments.models.candidates import Candidate, describe_model, seeded
from bnlab.experiments.models.controls import is_simple_baseline
from bnlab.experiments.models.estimators import is_network_classifier
from bnlab.experiments.models.titles import IN_TIME
from bnlab.experiments.splits.sequences import Order


def asked_order(models: Mapping[str, Candidate], sequence: Any, time: Any) -> tuple[Any, Any, Any]:
    """The sequence, time and interval, which a `SequenceClassifier` among the models may name."""
    own = [m.estimator for m in models.values() if isinstance(m.estimator, SequenceClassifier)]
    found = []
    for option, given in (("sequence", sequence), ("time", time), ("interval", None)):
        values = [given, *(getattr(model, option) for model in own)]
        values = [value for value in values if value is not None and value is not False]
        if len(names := dict.fromkeys(map(str, values))) > 1:
            raise BnlabError(f"A comparison has one {option}, but this one has {listing(names)}.")
        found.append(values[0] if values else None)
    return (True if own and found[0] is None else found[0]), found[1], found[2]


def with_twins(models: Mapping[str, Candidate], order: Order, seed: int) -> dict[str, Candidate]:
    """A sequence classifier gets its plain model. If there is none, the plain ones get theirs."""
    where: dict[str, Any] = {
        "sequence": order.sequence,
        "time": order.time,
        "interval": order.interval,
    }
    is_chosen = any(isinstance(m.estimator, SequenceClassifier) for m in models.values())
    known, found = {describe_model(m.estimator) for m in models.values()}, []
    for name, each in models.items():
        model = each.estimator
        if isinstance(model, SequenceClassifier):
            plain = seeded(clone(model._of_one_step()), seed)
            if describe_model(plain) not in known:
                known.add(describe_model(plain))
                found.append(Candidate(f"{name} without time", plain))
            found.append(Candidate(name, clone(model).set_params(estimator=plain, **where), False))
            continue
        found.append(each)
        if is_network_classifier(model) and not (is_chosen or is_simple_baseline(model)):
            found.append(Candidate(name + IN_TIME, SequenceClassifier(model, **where), False))
    if len(by_name := {each.name: each for each in found}) < len(found):
        raise BnlabError('The names that end "in time" or "without time" are taken. Use others.')
    return by_name


def find_twins(models: Mapping[str, Any]) -> dict[str, str]:
    """For each sequence classifier whose plain model is among the models, that one's name."""
    names = {describe_model(model): name for name, model in reversed([*models.items()])}
    return {
        name: names[own]
        for name, model in models.items()
        if isinstance(model, SequenceClassifier)
        and (own := describe_model(model.estimator)) in names
    }
