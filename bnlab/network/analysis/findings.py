"""What each finding did to a posterior, and whether the findings agree."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from bnlab.docstrings import documented
from bnlab.network.evidence import Given, find_discrete, spelled

if TYPE_CHECKING:
    from bnlab.network.network import Network


@documented
@dataclass(frozen=True, eq=False)
class Findings:
    """What each finding did to a posterior. Print it to see them, the most informative first.

    Parameters
    ----------
    evidence : dict
        The findings, by node.
    prior : Series
        The target's distribution with no evidence.
    posterior : Series
        Its distribution given all the findings.
    alone : DataFrame
        The posterior given each finding by itself: a row for a finding, and a column for a state.
    without : DataFrame
        The posterior given all the other findings, likewise.
    conflict : float
        `Network.conflict` of the evidence.
    """

    evidence: dict[str, Any]
    prior: pd.Series
    posterior: pd.Series
    alone: pd.DataFrame
    without: pd.DataFrame
    conflict: float

    @property
    def effects(self) -> pd.DataFrame:
        """By how much each finding, coming last, moved each state's probability."""
        return self.posterior - self.without

    def __repr__(self) -> str:
        gains = self.posterior - self.prior
        state = gains.idxmax() if len(gains) > 2 else gains.index[0]
        heading = (
            f"P({self.posterior.name} = {state}) goes from {self.prior.loc[state]:.4f} "
            f"to {self.posterior.loc[state]:.4f}."
        )
        if not self.evidence:
            return heading
        columns = {"alone": self.alone, "without it": self.without, "its effect": self.effects}
        table = pd.DataFrame({title: frame[state] for title, frame in columns.items()})
        table.index = [spelled({name: self.evidence[name]}) for name in table.index]
        shown = table.to_string(
            float_format="{:.4f}".format, formatters={"its effect": "{:+.4f}".format}
        )
        return f"{heading}\n\n{shown}\n\n{conflict_in_words(self.conflict)}"


def conflict_in_words(nats: float) -> str:
    if nats <= 1e-9:
        return f"The findings do not conflict ({nats:.2f} nats)."
    times = math.exp(min(nats, 700))
    return (
        f"The findings conflict by {nats:.2f} nats: together they are {times:,.3g} times as rare "
        "as if they were unrelated."
    )


def explain_findings(network: Network, target: str, evidence: Given = None) -> Findings:
    variable, given = find_discrete(network.variables, target), network._case(evidence).findings
    posterior = network.query(variable.name, given)

    def posteriors(cases: list[dict[str, Any]]) -> pd.DataFrame:
        rows = [network.query(variable.name, case).to_numpy() for case in cases]
        return pd.DataFrame(rows, pd.Index(given, name="finding"), variable.labels, float)

    alone = posteriors([{name: value} for name, value in given.items()])
    without = posteriors([{n: v for n, v in given.items() if n != name} for name in given])
    sizes = (posterior - without).abs().max(axis=1).round(12)
    order = sizes.sort_values(ascending=False, kind="stable").index
    prior, clash = network.query(variable.name), conflict_of(network, given)
    return Findings(given, prior, posterior, alone.loc[order], without.loc[order], clash)


def conflict_of(network: Network, evidence: Given) -> float:
    case = network._case(evidence)
    together = network.log_probability(case.findings)
    if together == -math.inf:
        raise case.impossible()
    return sum(network.log_probability({n: value}) for n, value in case.findings.items()) - together
