"""A solved diagram: its policies as tables and in words, and the network that follows them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlab.decisions.problem import Choices, Problem
from bnlab.distributions.base import Distribution, context_index
from bnlab.distributions.decisions import UtilityNode
from bnlab.distributions.deterministic import DeterministicNode
from bnlab.docstrings import documented
from bnlab.errors import BnlabError
from bnlab.network.evidence import find_discrete
from bnlab.network.network import Network
from bnlab.statistics.families import Family
from bnlab.text import in_words

_MOST_EXCEPTIONS = 4
_SLIPPED = -700  # A situation that is less probable than this is never met under the policy.


@documented
class Solution:
    """What `InfluenceDiagram.solve` found. Printing it gives the policy in words.

    Attributes
    ----------
    expected_utility : float
        Of the best policy, given the evidence.
    decisions : tuple of str
        Those that the evidence left open, in the order in which they are made.
    """

    def __init__(self, _problem: Problem) -> None:
        self._problem, self.decisions = _problem, tuple(_problem.order)
        self.expected_utility, self._policy = _problem.solve()
        self._options: dict[str, tuple[Any, Any]] = {}

    def policy(self, decision: str) -> pd.DataFrame:
        """Show what to do in each situation, and what each option is worth there.

        Parameters
        ----------
        decision : str
            An open decision.

        Returns
        -------
        DataFrame
            A row for each possible configuration of what is known and can matter. The columns are
            each option's expected total utility; the ``best`` option, which is the first of any
            that tie; and the ``probability`` of the situation under the best policy. Those
            two names end in "_" if an option or a known node has them.
        """
        name = self._problem.open_decision(decision)
        (context, codes), (logs, utilities) = self._policy[name], self._valued(name)
        *axes, own = self._family(name, context).discrete
        frame = pd.DataFrame(utilities, context_index(axes), own.labels.rename(None).astype(object))
        for column, values in (("best", own.labels[codes.ravel()]), ("probability", np.exp(logs))):
            frame[column + "_" * (column in frame or column in context)] = np.asarray(values)
        return frame[logs > -np.inf]

    @property
    def advice(self) -> str:
        """The policy in plain words, for the situations that it can lead to."""
        rules = [self._in_words(name) for name in self.decisions]
        openings = ["For", *["Then for"] * len(rules)]
        return " ".join(map(" ".join, zip(openings, rules, strict=False)))

    @cached_property
    def network(self) -> Network:
        """The diagram with each decision following its policy. Give it the evidence again.

        An option that the policy never takes is impossible there. To take it, solve again.
        A utility is a node whose states are its values, unless it has thousands of them.
        """
        diagram, nodes = self._problem.network, list[Distribution]()
        taken = {name: Choices((), np.array(code)) for name, code in self._problem.taken.items()}
        for name, node in diagram.distributions.items():
            if isinstance(node, UtilityNode):
                with suppress(BnlabError):
                    nodes.append(node.as_outcomes())
            elif own := self._policy.get(name) or taken.get(name):
                nodes.append(DeterministicNode.of(self._family(name, own.context), own.codes))
            else:
                nodes.append(node)
        notes = {node.name: diagram.annotations[node.name] for node in nodes}
        return diagram._edited(nodes, notes, diagram._annotation)

    def _valued(self, name: str) -> tuple[Any, Any]:
        if name not in self._options:
            self._options[name] = self._problem.options(self._policy, name)
        return self._options[name]

    def _family(self, name: str, context: Sequence[str]) -> Family:
        variables = self._problem.network.variables
        return Family(variables[name], tuple(variables[n] for n in context), "deterministic")

    def _in_words(self, name: str) -> str:
        variables, (context, codes) = self._problem.network.variables, self._policy[name]
        met = np.flatnonzero(self._valued(name)[0] > _SLIPPED)
        chosen = pd.Series(codes.ravel()[met])
        states = np.unravel_index(met, codes.shape) if context else ()
        situations = pd.DataFrame(dict(zip(context, states, strict=True)), chosen.index)
        for node in context:  # Drop what the choice does not hang on.
            others = [column for _, column in situations.drop(columns=node).items()]
            if chosen.groupby(others or np.zeros(len(met))).nunique().max() == 1:
                situations = situations.drop(columns=node)
        chosen = chosen[~situations.duplicated()] if situations.size else chosen[:1]
        options, usual = find_discrete(variables, name).states, np.bincount(chosen).argmax()
        if len(exceptions := chosen[chosen != usual]) > _MOST_EXCEPTIONS:
            return f"{name}, go by {in_words(list(situations))}, as its table says."
        clauses = []
        for option, own in situations.loc[exceptions.index].groupby(exceptions):
            cases = (
                " and ".join(
                    f"{n} is {find_discrete(variables, n).states[c]}" for n, c in row.items()
                )
                for row in own.to_dict("records")
            )
            clauses.append(f"{', or '.join(cases)} (then {options[option]})")
        return (
            f"{name}, choose {options[usual]}{' unless ' * bool(clauses)}{', or '.join(clauses)}."
        )

    def __repr__(self) -> str:
        return f"{self.advice} The expected utility is {self.expected_utility + 0:,.8g}.".lstrip()
