"""What a network says of its subject, on one screen."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from bnlab.data.variables import DiscreteVariable, Variable
from bnlab.types import Array

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier


_ATTRIBUTES, _SIGNS, _TRAITS = 8, 2, 3
_LEAST_SUBCLASS, _LEAST_NATS = 0.005, 0.02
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
        elif isinstance(variable := model.variables_[name], DiscreteVariable):
            joint = np.array([own[name] for own in by_class.values()]).T * prior.to_numpy()
            says = "; ".join(_signs(variable, joint, prior)) or "nothing"
        else:
            means = pd.Series([own[name].mean for own in by_class.values()], prior.index)
            ends = ("low", means.idxmin()), ("high", means.idxmax())
            says = "; ".join(f"{end} for {label} (mean {means[label]:.4g})" for end, label in ends)
        rows[name] = f"{share:.0%}", says
    header = ["share", "how it moves the chance of a class"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="attribute"), header)


def _signs(variable: DiscreteVariable, joint: Array, prior: pd.Series) -> list[str]:
    """The states that move belief most, each towards another class. ``joint`` is by state first."""

    def gains(own: Array) -> Array:
        return np.asarray(rel_entr(own, own.sum(axis=-1, keepdims=True) * prior.to_numpy()))

    best: dict[int, tuple[float, int, str]] = {}
    for place, (name, own) in enumerate(_runs(variable, joint, gains(joint).argmax(axis=1))):
        label, nats = int(gains(own).argmax()), float(gains(own).sum())
        if nats > best.get(label, (1e-6,))[0]:
            move = f"{prior.iloc[label]:.0%} to {own[label] / own.sum():.0%}"
            best[label] = nats, place, f"{name}: {prior.index[label]} {move}"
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
        return gap**2 / 2, f"{variable.name} {'high' if gap > 0 else 'low'} (mean {own.mean:.4g})"
    runs = _runs(variable, np.column_stack([own, usual]), (own > usual).to_numpy())
    name, (share, before) = max(runs, key=lambda run: run[1][0] - run[1][1])
    nats = rel_entr([share, max(1 - share, 0)], np.maximum([before, 1 - before], 1e-12)).sum()
    name = name if name[:1] in "<>" else f"{'in' if name[:1] == '(' else '='} {name}"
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
