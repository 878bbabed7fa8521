"""Each row's log joint with each class, by variable elimination inside the database.

Where nothing is to be summed out, that is one sum for each class. Elsewhere a step of the plan
gives a row a line for each configuration of what it lacks, and adds those lines up.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.density import connected
from bnlab.elimination.junction import junction_tree
from bnlab.formats.sql.dialects import joined
from bnlab.formats.sql.steps import Steps, select
from bnlab.formats.sql.terms import Values, integrated, log_factor

MAX_CONFIGURATIONS = 1_000_000  # Of one row in one step. A row that needs more is not answered.
LEAST_EXPONENT = -600  # PostgreSQL takes an underflow for an error.

_PLUS = "\n    + "


class _Factor(NamedTuple):
    """A node's own term, or a step with ``w`` for each row, class and configuration of a scope."""

    scope: tuple[str, ...]
    source: Distribution | str


class Joints:
    """``nodes`` come parents first, and ``columns`` names each one's column in the query."""

    def __init__(
        self,
        steps: Steps,
        nodes: Sequence[Distribution],
        target: str,
        columns: Mapping[str, str],
        powers: Mapping[str, float],
    ) -> None:
        self._steps, self._nodes, self._target = steps, nodes, target
        self._columns, self._powers = columns, powers
        self._variables: dict[str, Any] = {node.name: node.family.node for node in nodes}
        self._alias = {name: f"s{place}" for place, name in enumerate(self._variables, 1)}
        self._listed: dict[tuple[int, bool], str] = {}
        self._classes = range(self._variables[target].n_states)
        above = {parent for node in nodes for parent in node.family.names[:-1]}
        self._parents = [name for name in columns if name in above]
        discrete = (name for name, v in self._variables.items() if isinstance(v, DiscreteVariable))
        self._hidden = [name for name in discrete if name not in {target, *columns}]

    @property
    def is_one_pass(self) -> bool:
        """Whether no row can have anything to sum out."""
        return not (self._parents or self._hidden)

    def direct(self) -> list[str]:
        """The columns ``w1``, ``w2`` and so on, of a row that has nothing to sum out."""
        columns = []
        for code in self._classes:
            known: dict[str, str | int] = {**self._columns, self._target: code}
            terms = (self._term(node, Values(known, known)) for node in self._nodes)
            columns.append(f"{joined(terms, _PLUS)} AS w{code + 1}")
        return columns

    def of(self, rows: str) -> str:
        """A step with ``n`` and those columns, for each of some numbered rows that is answered."""
        is_lacking = joined(map(self._is_missing, self._parents), " OR ", "1 = 0")
        whole = f"{rows} WHERE NOT ({is_lacking})"
        if self._hidden:
            whole = self._steps.add("complete", ["*"], whole, shared=True)
            parts = [
                self._eliminated(whole, self._factors(self._nodes, self._hidden), self._hidden)
            ]
        else:
            parts = [select(["n", *self.direct()], whole)]
        if self._parents:
            parts.append(self._of_incomplete(f"{rows} WHERE {is_lacking}"))
        return self._steps.define("joints", "\nUNION ALL\n".join(parts))

    def _of_incomplete(self, source: str) -> str:
        absent = [
            name for name in self._parents if isinstance(self._variables[name], DiscreteVariable)
        ]
        summed = [*absent, *self._hidden]
        groups = connected([part for node in self._nodes for part in node.densities])
        groups = [group for group in groups if len(group) > 1]
        grouped = {node.name for group in groups for node in group}
        factors = self._factors([node for node in self._nodes if node.name not in grouped], summed)
        scopes = [
            self._scope((a.name for node in own for a in node.axes), summed) for own in groups
        ]
        rows = self._incomplete_rows(source, absent, summed, [*(f.scope for f in factors), *scopes])
        for members, scope in zip(groups, scopes, strict=True):
            values, keys, expanded = self._expanded(rows, scope)
            gaussians: Any = members
            factors.append(
                _Factor(scope, integrated(self._steps, gaussians, values, keys, expanded))
            )
        return self._eliminated(rows, factors, summed)

    def _incomplete_rows(
        self,
        source: str,
        absent: Sequence[str],
        summed: Sequence[str],
        scopes: list[tuple[str, ...]],
    ) -> str:
        """A missing node with no observed descendant sums to 1. The others get the next code."""
        columns = ["n"]
        for name, column in self._columns.items():
            if name in absent:
                below = self._descendants[name]
                unread = (self._is_missing(other) for other in self._columns if other in below)
                is_idle = "1 = 0" if self._target in below else joined(unread, " AND ", "1 = 1")
                needed = f"{self._is_missing(name)} AND NOT ({is_idle})"
                column = f"{column} + CASE WHEN {needed} THEN 1 ELSE 0 END AS {column}"
            columns.append(column)
        marked, limits = self._steps.add("marked", columns, source), []
        for _, clique in self._plan(scopes, summed):
            sizes = {name: self._variables[name].n_states for name in clique}
            if math.prod(sizes.values()) > MAX_CONFIGURATIONS:
                lines = (
                    f"CASE WHEN {self._columns[name]} > {size} THEN {size}e0 ELSE 1e0 END"
                    if name in self._columns
                    else f"{size}e0"
                    for name, size in sizes.items()
                )
                limits.append(f"{' * '.join(lines)} <= {MAX_CONFIGURATIONS}")
        within = f"{marked} WHERE {joined(limits, ' AND ')}" if limits else marked
        return self._steps.add("incomplete", ["*"], within, shared=True)

    def _eliminated(self, rows: str, factors: list[_Factor], summed: Sequence[str]) -> str:
        """A SELECT of ``n`` and the log joints."""
        plan = self._plan([factor.scope for factor in factors], summed) or [("", ())]
        for variable, clique in plan:
            # What has no variable left joins the next step.
            bucket = [f for f in factors if variable in f.scope or not f.scope]
            factors = [f for f in factors if f not in bucket]
            left = tuple(name for name in clique if name != variable)
            factors.append(_Factor(left, self._summed_out(rows, bucket, clique, left)))
        by_class = f"MAX(CASE WHEN {self._alias[self._target]} = {{}} THEN w END) AS w{{}}"
        columns = [by_class.format(code, code + 1) for code in self._classes]
        return select(["n", *columns], f"{factors[0].source} GROUP BY n")

    def _summed_out(
        self, rows: str, bucket: Sequence[_Factor], clique: Sequence[str], left: Sequence[str]
    ) -> str:
        (values, keys, source), terms = self._expanded(rows, clique), []
        for place, (scope, factor) in enumerate(bucket):
            if isinstance(factor, str):
                shared = ["n", *(self._alias[name] for name in (self._target, *scope))]
                same = " AND ".join(f"m{place}.{key} = {keys[key]}" for key in shared)
                source += f"\nLEFT JOIN {factor} AS m{place} ON {same}"
            terms.append(f"m{place}.w" if isinstance(factor, str) else self._term(factor, values))
        kept = ["n", *(self._alias[name] for name in (self._target, *left))]
        columns = [*(f"{keys[key]} AS {key}" for key in kept), f"{joined(terms, _PLUS)} AS w"]
        lines, by = self._steps.add("lines", columns, source), ", ".join(kept)
        peaks = self._steps.add("peaks", ["*", f"MAX(w) OVER (PARTITION BY {by}) AS peak"], lines)
        total = f"SUM(CASE WHEN w - peak > {LEAST_EXPONENT} THEN EXP(w - peak) END)"
        summed = [*kept, f"MAX(peak) + LN({total}) AS w"]
        return self._steps.add("summed", summed, f"{peaks} GROUP BY {by}", shared=True)

    def _expanded(self, rows: str, clique: Sequence[str]) -> tuple[Values, dict[str, str], str]:
        """The rows with a line for each class and each configuration that they allow."""
        own: dict[str, str | int] = {name: f"r.{column}" for name, column in self._columns.items()}
        as_parent, keys, source = dict(own), {"n": "r.n"}, f"{rows} AS r"
        for name in (*clique, self._target):
            alias, size = self._alias[name], self._variables[name].n_states
            as_parent[name] = keys[alias] = f"{alias}.state"
            states = self._states(size, name in self._columns)
            if name in self._columns:
                # After an inner join a planner may expect a single row, and loop over the rest.
                source += f"\nLEFT JOIN {states} AS {alias} ON {alias}.code = {own[name]}"
                own[name] = f"CASE WHEN {own[name]} = {size} THEN {size} ELSE {alias}.state END"
            else:
                source += f"\nCROSS JOIN {states} AS {alias}"
                own[name] = f"{alias}.state"
        return Values(as_parent, own), keys, source

    def _states(self, size: int, has_column: bool) -> str:
        """A table of all states or, by code: a row's own, any one, or all."""
        if (size, has_column) not in self._listed:
            pairs = [(size + 1, state) for state in range(size)]
            pairs += [(code, code % size) for code in range(size + 1)] * has_column
            body = f"VALUES {', '.join(map(str, pairs))}"
            self._listed[size, has_column] = self._steps.define(
                "states", body, True, "(code, state)"
            )
        return self._listed[size, has_column]

    def _plan(
        self, scopes: Sequence[tuple[str, ...]], summed: Sequence[str]
    ) -> list[tuple[str, tuple[str, ...]]]:
        """Each variable in its turn, with those that it is joined to by then."""
        if not summed:
            return []
        numbered = [tuple(map(summed.index, scope)) for scope in scopes if scope]
        # Most rows have most of these variables, so only their number counts.
        order = junction_tree([2] * len(summed), numbered, summed).order
        plan, waiting = [], list(map(set, scopes))
        for variable in (summed[place] for place in order):
            clique = {variable}.union(*(scope for scope in waiting if variable in scope))
            waiting = [*(scope for scope in waiting if variable not in scope), clique - {variable}]
            plan.append((variable, self._scope(clique, summed)))
        return plan

    def _factors(self, nodes: Iterable[Distribution], summed: Sequence[str]) -> list[_Factor]:
        return [_Factor(self._scope(node.family.names, summed), node) for node in nodes]

    def _scope(self, names: Iterable[str], summed: Sequence[str]) -> tuple[str, ...]:
        return tuple(filter(set(names).__contains__, summed))

    def _term(self, node: Distribution, values: Values) -> str:
        return log_factor(self._steps.dialect, node, self._powers.get(node.name, 1), values)

    def _is_missing(self, name: str) -> str:
        size = getattr(self._variables[name], "n_states", None)
        return f"{self._columns[name]} {'IS NULL' if size is None else f'= {size}'}"

    @cached_property
    def _descendants(self) -> dict[str, set[str]]:
        below: dict[str, set[str]] = {name: set() for name in self._variables}
        for node in reversed(self._nodes):
            for parent in node.family.names[:-1]:
                below[parent] |= below[node.name] | {node.name}
        return below
