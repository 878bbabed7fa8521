"""What a network says of its subject, on one screen."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from bnlab.data.variables import MISSING_STATE, DiscreteVariable, Variable
from bnlab.statistics.cuts import roundest
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier


_ATTRIBUTES, _SIGNS, _TRAITS = 8, 2, 3
_LEAST_SUBCLASS, _LEAST_NATS = 0.005, 0.02
_LEAST_MOVE, _LEAST_SIGN = 0.02, 0.003
_CUTS = -2, -1, 0, 1, 2  # In deviations.
_LITTLE = "little, but it tells together with others"
_IN_ITS_TABLE = "by its words, which are in their own table"


def overview(model: BayesClassifier) -> dict[str, pd.DataFrame]:
    """The attributes that matter most, and what each hidden state stands for, by title."""
    network, target = model.network_, model.target_
    prior = network.query(target)
    prior = prior[prior > 0]
    by_class = {label: network.marginals({target: label}) for label in prior.index}
    tables = {"What matters most, and what each says on its own": _leaders(model, prior, by_class)}
    for hidden in (name for name in network.nodes if name not in {target, *model.variables_}):
        title = f"What each {hidden} stands for, beside its class as a whole"
        tables[title] = _subclasses(model, hidden, by_class)
    return {title: table for title, table in tables.items() if len(table)}


def _leaders(model: BayesClassifier, prior: pd.Series, by_class: Mapping[Any, Any]) -> pd.DataFrame:
    names = model.header_.names
    shares = pd.Series(model.feature_importances_ if names else (), names, float)
    rows = {}
    for name, share in shares[shares > 0].nlargest(_ATTRIBUTES).items():
        if name not in by_class[prior.index[0]]:
            says = _IN_ITS_TABLE
        else:
            variable, chances = _in_states(model.variables_, name, list(by_class.values()))
            says = "; ".join(_signs(variable, chances * prior.to_numpy(), prior)) or _LITTLE
        rows[name] = f"{share:.0%}", says
    header = ["share", "how it moves the chance of a class"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="attribute"), header)


def _in_states(
    variables: Mapping[str, Variable], name: str, by_class: Sequence[Mapping[str, Any]]
) -> tuple[DiscreteVariable, Array]:
    """An attribute and its chances ``[state, class]``. A number is cut around each class's mean."""
    answers = [own[name] for own in by_class]
    if isinstance(variable := variables[name], DiscreteVariable):
        return variable, np.transpose(answers)
    cuts = sorted(
        {
            roundest(own.mean + k * own.deviation, own.deviation / 4)
            for own in answers
            for k in _CUTS
        }
    )
    binned = DiscreteVariable.binned(name, cuts)
    chances = np.diff([own.cdf(cuts) for own in answers], prepend=0, append=1).T.clip(0)
    for flag in (other for other, v in variables.items() if getattr(v, "flags", None) == name):
        there, missing = np.transpose([own[flag] for own in by_class])
        binned, chances = binned.with_missing_state(), np.vstack([chances * there, missing])
    return binned, chances


def _signs(variable: DiscreteVariable, joint: Array, prior: pd.Series) -> list[str]:
    """The states that move belief most, each towards another class. ``joint`` is by state first."""

    def gains(own: Array) -> Array:
        return np.asarray(rel_entr(own, own.sum(axis=-1, keepdims=True) * prior.to_numpy()))

    best: dict[int, tuple[float, int, str]] = {}
    for place, (name, own) in enumerate(_runs(variable, joint, gains(joint).argmax(axis=1))):
        label, nats = int(gains(own).argmax()), float(gains(own).sum())
        before, after = prior.iloc[label], own[label] / (own.sum() or 1)
        if after - before >= _LEAST_MOVE and nats > best.get(label, (_LEAST_SIGN,))[0]:
            name = "present" if variable.cuts is not None and name == "any" else name
            move = f"P({prior.index[label]}) {before:.0%} to {after:.0%}"
            best[label] = nats, place, f"if {name}, {move}"
    strongest = sorted(best.values(), reverse=True)[:_SIGNS]
    return [words for _, _, words in sorted(strongest, key=lambda sign: sign[1])]


def _subclasses(model: BayesClassifier, hidden: str, by_class: Mapping[Any, Any]) -> pd.DataFrame:
    rows = []
    for label, usual in by_class.items():
        for state, share in usual[hidden][usual[hidden] >= _LEAST_SUBCLASS].items():
            own = model.network_.marginals({model.target_: label, hidden: state})
            traits = [_trait(v, own[n], usual[n]) for n, v in model.variables_.items() if n in own]
            marked = [words for nats, words in sorted(traits, reverse=True) if nats > _LEAST_NATS]
            if len(own) <= 2:  # There is only text, besides the class and the subclass.
                marked = [_IN_ITS_TABLE]
            rows.append((label, state, f"{share:.0%}", "; ".join(marked[:_TRAITS]) or "typical"))
    table = pd.DataFrame(rows, columns=["class", "state", "share", "what marks it out"])
    return table.set_index(["class", "state"]).rename_axis([model.target_, hidden])


def _trait(variable: Variable, own: Any, usual: Any) -> tuple[float, str]:
    """How far an attribute in a subclass is from its class, in nats and in words."""
    if not isinstance(variable, DiscreteVariable):
        gap = (own.mean - usual.mean) / usual.deviation
        mean = roundest(own.mean, usual.deviation / 50)
        return gap**2 / 2, f"{variable.name} {'high' if gap > 0 else 'low'} (mean {mean:.15g})"
    runs = _runs(variable, np.column_stack([own, usual]), (own > usual).to_numpy())
    name, (share, before) = max(runs, key=lambda run: run[1][0] - run[1][1])
    nats = rel_entr([share, max(1 - share, 0)], np.maximum([before, 1 - before], 1e-12)).sum()
    if variable.cuts is None or name == MISSING_STATE:
        name = "is missing" if name == MISSING_STATE else f"= {name}"
    elif not variable.cuts or name.startswith("("):
        name = f"in {name}" if variable.cuts else "is present"
    return float(nats), f"{variable.name} {name} ({share:.0%})"


def _runs(variable: DiscreteVariable, values: Array, keys: Array) -> Iterator[tuple[str, Array]]:
    """Each state with its values, where neighbouring intervals that have one key are one."""
    cuts, n_intervals = variable.cuts or (), len(variable.cuts) + 1 if variable.cuts else 0
    for _, group in groupby(range(n_intervals), key=lambda place: keys[place]):
        first, last = (places := list(group))[0], places[-1]
        below = cuts[max(first - 1, 0) : first]
        merged = DiscreteVariable.binned(variable.name, (*below, *cuts[last : last + 1]))
        yield str(merged.states[len(below)]), values[places].sum(axis=0)
    for place in range(n_intervals, variable.n_states):
        yield str(variable.states[place]), values[place]
