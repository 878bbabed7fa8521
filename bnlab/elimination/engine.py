"""Variable elimination for a batch of rows. A single query is a batch of one."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnlab.elimination.factors import Evidence, Factor, Scope, pack
from bnlab.elimination.lookups import Lookups, make_lookups
from bnlab.elimination.stacked import eliminate_stacked, stacked_factors
from bnlab.elimination.workspace import MAX_PLAN_BYTES, Step, Workspace, check_cost
from bnlab.kernels import packed
from bnlab.kernels.codes import distinct_rows
from bnlab.kernels.compiler import read_only
from bnlab.kernels.elimination import Question, eliminate_rows, spread_beliefs, trace_best_states
from bnlab.kernels.threads import blocks, in_threads
from bnlab.types import Array

_BLOCK_ROWS = 16_384
_SLOW_BLOCK_ROWS = 1024
_BLOCK_CELLS = 2**21
_STACKED_ROWS, _STACKED_CELLS = 1024, 2**20
_CACHED_LOOKUPS = 8


class Beliefs(NamedTuple):
    """Posteriors summed over rows, each row times its weight."""

    log_evidence: Array  # by row
    families: list[Array]  # by dense factor


class Engine:
    """Answers questions about log factors, given children first, and factors that vary by row."""

    def __init__(
        self,
        n_states: Sequence[int],
        factors: Sequence[Factor],
        row_scopes: Sequence[Scope] = (),
        names: Sequence[str] = (),
    ) -> None:
        self._n_states, self._factors, self._row_scopes = n_states, factors, row_scopes
        self._packed = pack(n_states, factors, row_scopes)
        self._names = names
        self._is_leaf = np.bincount(self._packed.scope, minlength=len(n_states)) == 1
        self._row_cells = sum(map(self._cells, row_scopes))
        self._nothing_gathered = np.zeros(len(self._packed.child), bool)
        self._lookups: dict[tuple[Scope, bytes], Lookups] = {}
        self._spare: list[Workspace] = []

    def log_joint(
        self, evidence: Evidence, kept: Scope, *, proportional: bool = False, once: bool = False
    ) -> Array:
        """``[row, cell]``: log P(the kept variables' states, the row's evidence).

        A ``proportional`` answer may lack a constant for each row, which allows more pruning.
        ``once`` says that the question will not come again, so lookup tables would not pay.
        """
        n_cells = self._cells(kept)
        check_cost(16 * n_cells, n_cells, kept, self._names, "ask about fewer of those nodes")
        answers = np.zeros((evidence.n_rows, n_cells))
        if once:
            with self._workspace() as workspace:
                question = self._question(evidence, slice(0, evidence.n_rows), kept)
                self._eliminate(question, 0, proportional, workspace, answers)
            return answers
        lookups = self._lookups_for(kept, evidence.column)
        if 1 < evidence.n_rows <= _STACKED_ROWS and self._stack(evidence, kept, lookups, answers):
            return answers
        if lookups.covers_all or evidence.likelihoods:
            self._answer(evidence, kept, proportional, lookups, answers)
            return answers
        # Every row needs real elimination, which makes it worth finding the repeated ones.
        observed = evidence.column[evidence.column >= 0]
        positions, inverse = distinct_rows((evidence.codes[c] for c in observed), evidence.n_rows)
        distinct = replace(evidence, codes=read_only(np.take(evidence.codes, positions, axis=1)))
        self._answer(distinct, kept, proportional, lookups, answers[: len(positions)])
        return np.asarray(answers[inverse])

    def best_states(self, evidence: Evidence, maximised: Scope) -> tuple[Array, Array]:
        """``[row, variable]``: the jointly most probable states, and each row's log joint."""
        states = np.zeros((evidence.n_rows, len(maximised)), int)
        log_joint = np.zeros(evidence.n_rows)
        for row, workspace in self._each_row(evidence, maximised, packed.MAXIMISED, log_joint):
            trace_best_states(self._packed.n_states, workspace.plan, workspace.space)
            states[row] = workspace.plan.state[list(maximised)]
        return states, log_joint

    def beliefs(self, evidence: Evidence, weights: Array | None = None) -> Beliefs:
        """Every family's posterior, from one pass there and back for each row."""
        log_evidence = np.zeros(evidence.n_rows)
        expected, scratch = np.zeros(len(self._packed.values)), np.empty(0)
        everything = tuple(range(len(self._n_states)))
        for row, workspace in self._each_row(evidence, everything, packed.WANTED, log_evidence):
            plan, space = workspace.plan, workspace.space
            if len(scratch) < len(space.arena):
                scratch = np.empty_like(space.arena)
            weight = 1.0 if weights is None else float(weights[row])
            spread_beliefs(self._packed, weight, plan, space, scratch, expected)
        offsets = self._packed.offset[len(self._row_scopes) :]
        tables = [
            expected[offset : offset + factor.values.size].reshape(factor.values.shape)
            for offset, factor in zip(offsets, self._factors, strict=True)
        ]
        return Beliefs(log_evidence, tables)

    def plan(self, observed: Scope, kept: Scope) -> tuple[list[Step], int, int]:
        """The steps of a query, unrun; the cells of its largest table, and its bytes in all.

        If it is too wide to plan, there are no steps, and the sizes are those of one table.
        """
        if 16 * (cells := self._cells(kept)) > MAX_PLAN_BYTES:
            return [], cells, 16 * cells
        with self._workspace() as workspace:
            workspace.plan.role[:] = self._roles(kept, packed.KEPT)
            workspace.plan.role[list(observed)] = packed.OBSERVED
            workspace.make_plan(kept, proportional=True)
            if scope := workspace.too_wide:
                cells = 2 ** len(scope)
                return [], cells, 16 * cells
            workspace.settle_order()
            return workspace.steps(), workspace.largest, workspace.n_bytes

    def _stack(self, evidence: Evidence, kept: Scope, lookups: Lookups, answers: Array) -> bool:
        """Answer a small batch by one plan, unless lookups will do or that plan is too costly."""
        observed = np.flatnonzero(evidence.column >= 0)
        codes = evidence.codes[evidence.column[observed]]
        incomplete = observed[codes.max(axis=1) >= self._packed.n_states[observed]].tolist()
        uncertain = [variable for variable in incomplete if not self._is_leaf[variable]]
        looked_up = lookups.covers_all and all(scope == kept for scope in self._row_scopes)
        if (looked_up and not uncertain) or len(self._packed.trie_state):
            return False
        with self._workspace() as workspace:
            role = workspace.plan.role
            role[:] = self._roles(kept, packed.KEPT)
            role[observed], role[uncertain] = packed.OBSERVED, packed.WANTED
            workspace.make_plan(kept)
            if workspace.work * len(answers) > _STACKED_CELLS:
                return False
            steps, needed = workspace.steps(), workspace.needed_factors()
        leaves = set(incomplete).difference(uncertain)
        factors = stacked_factors(self._n_states, self._row_scopes, self._factors, evidence, leaves)
        factors = [factors[f] for f in needed]
        by_variable = dict(zip(observed.tolist(), codes, strict=True))
        joint = eliminate_stacked(self._n_states, factors, steps, kept, by_variable)
        shape = [self._n_states[variable] for variable in kept]
        answers.reshape(len(answers), *shape)[...] = np.moveaxis(joint, -1, 0)
        return True

    def _answer(
        self, evidence: Evidence, kept: Scope, proportional: bool, lookups: Lookups, answers: Array
    ) -> None:
        direct = [scope == kept for scope in self._row_scopes]
        all_gathered = lookups.covers_all and all(direct)

        def answer(block: slice) -> None:
            lookups.add_to(answers[block], evidence.codes, block.start)
            is_done = all_gathered and not lookups.meets_missing(evidence.codes[:, block])
            if is_done and not direct:
                return
            gathered = np.concatenate([np.array(direct, bool), lookups.covered])
            question = self._question(evidence, block, kept)._replace(gathered=gathered)
            for offset in self._packed.offset[np.flatnonzero(direct)]:
                answers[block] += question.likelihoods[:, offset : offset + answers.shape[1]]
            if not is_done:
                with self._workspace() as workspace:
                    self._eliminate(question, block.start, proportional, workspace, answers[block])

        size = self._block_rows(_BLOCK_ROWS if all_gathered else _SLOW_BLOCK_ROWS)
        in_threads(answer, blocks(evidence.n_rows, size))

    def _each_row(
        self, evidence: Evidence, chosen: Scope, role: int, log_joint: Array
    ) -> Iterator[tuple[int, Workspace]]:
        """Eliminate everything for one possible row at a time, and yield the finished work."""
        roles = self._roles(chosen, role)
        with self._workspace() as workspace:
            for block in blocks(evidence.n_rows, self._block_rows(_SLOW_BLOCK_ROWS)):
                question = self._question(evidence, block, ())._replace(role=roles)
                for row in range(block.start, block.stop):
                    one = question._replace(likelihoods=question.likelihoods[row - block.start :])
                    self._eliminate(one, row, False, workspace, log_joint[row : row + 1, None])
                    if log_joint[row] > -math.inf:
                        yield row, workspace

    def _eliminate(
        self,
        question: Question,
        start: int,
        proportional: bool,
        workspace: Workspace,
        answers: Array,
    ) -> None:
        done = 0
        while True:
            plan, space = workspace.plan, workspace.space
            done = eliminate_rows(
                self._packed, question, start, done, proportional, plan, space, answers
            )
            if done == len(answers):
                return
            workspace.grow(question.gathered, question.kept, proportional)

    def _question(self, evidence: Evidence, block: slice, kept: Scope) -> Question:
        likelihoods = evidence.likelihoods_of(block)
        roles, axes = self._roles(kept, packed.KEPT), np.array(kept, np.int64)
        return Question(
            evidence.codes, evidence.column, likelihoods, roles, axes, self._nothing_gathered
        )

    def _roles(self, chosen: Scope, role: int) -> Array:
        roles = np.full(len(self._n_states), packed.SUMMED)
        roles[list(chosen)] = role
        return roles

    def _lookups_for(self, kept: Scope, column: Array) -> Lookups:
        key = (kept, column.tobytes())
        lookups = self._lookups.get(key)
        if lookups is None:
            if len(self._lookups) >= _CACHED_LOOKUPS:
                self._lookups.clear()
            lookups = make_lookups(
                self._n_states, self._factors, kept, column.tolist(), self._is_leaf
            )
            self._lookups[key] = lookups
        return lookups

    def _cells(self, scope: Scope) -> int:
        return math.prod(self._n_states[variable] for variable in scope)

    def _block_rows(self, most: int) -> int:
        return max(1, min(most, _BLOCK_CELLS // max(self._row_cells, 1)))

    @contextmanager
    def _workspace(self) -> Iterator[Workspace]:
        try:
            workspace = self._spare.pop()
        except IndexError:
            workspace = Workspace(self._packed, self._names)
        yield workspace
        workspace.reset()
        self._spare.append(workspace)
