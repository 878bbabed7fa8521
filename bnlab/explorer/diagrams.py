"""An influence diagram as the page solves it, whatever the evidence."""

from contextlib import suppress

import pandas as pd

from bnlab.decisions.information import remembered
from bnlab.decisions.problem import Problem, nodes_of
from bnlab.decisions.solution import Solution
from bnlab.distributions.base import check_table_size
from bnlab.distributions.decisions import DecisionNode, UtilityNode
from bnlab.elimination.expectation import Order, Stage
from bnlab.errors import BnlabError
from bnlab.network.network import Network
from bnlab.types import Record

_MOST_ROWS = 1000


class PageDiagram:
    """``network`` has each utility's values as its states.

    A diagram that is being drawn may have no solution yet. ``order`` is then None.
    """

    def __init__(self, diagram: Network) -> None:
        self._diagram, self._decisions = diagram, nodes_of(diagram, DecisionNode)
        self._utilities = nodes_of(diagram, UtilityNode)
        nodes = diagram.distributions.values()
        for node in (node for node in nodes if isinstance(node, DecisionNode)):
            check_table_size(node.family, node.node.n_states)
        outcomes = (node.as_outcomes() for node in nodes if isinstance(node, UtilityNode))
        self.network, self.order, self._problem = diagram._replacing(outcomes), None, ""
        try:
            self.order = self._planned()
        except BnlabError as error:
            self._problem = f"It is not solved, so each decision is taken at random. {error}"

    def record(self) -> Record:
        """What a ``Network`` of web/types.d.ts has besides, if it is solved."""
        if self.order is None:
            return {}
        number = self.network.inference.number
        utilities = [[number[name], self.network.states(name)] for name in self._utilities]
        diagram = {"decisions": [number[name] for name in self._decisions], "utilities": utilities}
        return {"order": self.order.variables, "diagram": diagram}

    def described(self) -> tuple[str, dict[str, pd.DataFrame]]:
        """A note on the policy with no evidence; and its tables, with those of the utilities."""
        tables = {name: self._diagram.table(name) for name in self._utilities}
        with suppress(BnlabError):
            solution = Solution(Problem(self._diagram, None))
            tables |= {name: solution.policy(name).head(_MOST_ROWS) for name in self._decisions}
            return self._problem or f"With no evidence: {solution!r}", tables
        return self._problem, tables

    def _planned(self) -> Order:
        inference, known = (
            self.network.inference,
            remembered(self.network.dag, {*self._decisions}, ()),
        )
        if numbers := [
            node.name for node in inference.nodes if not node.tables or node.takes_numeric_parents
        ]:
            raise BnlabError(
                f"A page cannot solve it with a node such as {numbers[0]!r}. Python can."
            )
        stages = [
            Stage(inference.number[n], {*inference.scope([n, *own])}) for n, own in known.items()
        ]
        scopes = (
            inference.scope([table.name] if table.name in known else table.family.names)
            for table in inference.tables
        )
        return Order(inference.n_states, scopes, inference.owners, stages)
