"""Exact inference over the discrete variables that carry a sequence's past: a hidden Markov chain.

A step *follows* the variables that later steps depend on and that it does not observe. Steps that
follow the same ones are of one *kind*, and share a plan.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat, starmap
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.data.variables import DiscreteVariable
from bnlab.dynamic.factors import StepFactor, step_factors
from bnlab.dynamic.slices import Slice, as_of, depths, lagged, split_lag
from bnlab.dynamic.steps import Steps
from bnlab.elimination.factors import starts
from bnlab.elimination.normalising import safe_log
from bnlab.elimination.steps import MAX_STEP_CELLS, Names, Operation, labels_of, plan_step
from bnlab.kernels.codes import distinct_rows
from bnlab.kernels.gather import subtract_row_maximum
from bnlab.kernels.recursion import BEST, LOGS, PLAIN, Recursion, backward, forward, trace_back
from bnlab.kernels.threads import ahead, blocks
from bnlab.progress import reporter
from bnlab.types import Array

Answer = TypeVar("Answer")

# Up to so many cells, one kind of step is quicker than one for each pattern of missing values.
_ALWAYS_FOLLOWED = 256
_BLOCK_CELLS, _BLOCK_STEPS, _KEPT_CELLS = 2**21, 2**16, 160 * 2**20
# Plain products are safe if every state can follow every other, so that what underflows is soon
# outweighed; or else if nothing comes near underflowing. The first two are in nats.
_MIXING, _NARROW = 350, 400
_FAINTEST, _LEAST_SCALE = 1e-117, 1e-100
_CELLS_WORTH_THREADS, _FEW_KINDS = 2**17, 8
_NOTHING, _NO_ANSWERS = np.zeros(0), np.zeros((0, 0))


class _UnderflowError(Exception):
    """The work must be done again in logarithms."""


@dataclass(eq=False)
class _Kind:
    factors: list[StepFactor]
    operations: list[Operation]
    labels: Array
    inputs: Names
    is_silent: bool  # Whether nothing is asked.

    @cached_property
    def n_outputs(self) -> int:
        return sum(operation.n_outputs for operation in self.operations)

    @cached_property
    def cells(self) -> int:
        """That each step adds to a block."""
        return self.n_outputs + sum(factor.cells for factor in self.factors if not factor.is_listed)

    @cached_property
    def n_markov_states(self) -> int:
        """If it is a square matrix and then a vector, of the variable that is asked about."""
        if len(self.operations) != 2 or len(self.inputs) != 1:
            return 0
        (matrix, vector), size = self.operations, len(self.labels)
        each = np.arange(size)
        expected = (matrix.reads, each * size), (vector.reads, each), (vector.writes, each)
        is_plain = (
            size > 1
            and matrix.width == matrix.n_outputs == size
            and all(starmap(np.array_equal, expected))
        )
        return size * (is_plain and (self.is_silent or np.array_equal(self.labels, each)))


class _Use(NamedTuple):
    """One factor in the steps of one kind in a block. Its tables are a span of the values."""

    factor: StepFactor
    layout: Names
    place: int
    steps: Array | slice
    rows: Dataset
    span: slice
    is_markov_vector: bool

    def shaped(self, names: Names) -> list[int]:
        return [self.factor.axes[self.factor.names.index(name)].n_states for name in names]

    def turned(self, tables: Array, old: Names, new: Names) -> Array:
        order = [0, *(1 + old.index(name) for name in new)]
        own = tables.reshape(-1, *self.shaped(old)).transpose(order)
        return np.ascontiguousarray(own).reshape(-1, self.factor.cells)


@dataclass(eq=False)
class _Block:
    """Some steps, each with its number among some kinds. The rest is filled in as it is run."""

    steps: slice
    numbers: Array
    kinds: list[_Kind]
    message: Array = field(default_factory=lambda: _NOTHING)  # The one that it starts from.
    recursion: Any = None
    uses: list[_Use] = field(default_factory=list)
    spreads: Any = (0, 0)  # In nats: of the factors of the message, and of all.
    tape: Array = field(default_factory=lambda: _NOTHING)
    scales: Array = field(default_factory=lambda: _NOTHING)


class Chain:
    """The recursion over some slices, which keeps its plans from one call to the next.

    Its answers are about the variables that are ``asked``. ``evidence[node][step, state]`` are
    further log likelihoods.
    """

    def __init__(
        self,
        slices: Sequence[Slice],
        static: Collection[str],
        asked: Names = (),
        most_cells: int = MAX_STEP_CELLS,
    ) -> None:
        self._slices, self._static = slices, static
        self._asked, self._most_cells = asked, most_cells
        self.depths = depths(slices)
        for node, lag in map(split_lag, asked):
            self.depths[node] = max(self.depths.get(node, 0), lag + 1)
        parents = (name for node in slices[-1].values() for name in node.family.names[:-1])
        self.depths |= {name: 1 for name in parents if name in static}
        self.longest = max([len(slices) - 1, *self.depths.values()])
        self._kinds: dict[Any, _Kind] = {}

    def filtered(
        self, steps: Steps, evidence: Mapping[str, Array] | None = None
    ) -> tuple[Array, Array]:
        """``[step, configuration asked]`` given the past; and each step's log probability.

        If something is asked, those logarithms say only whether each step is possible.
        """
        return self._safely(
            lambda run: run.forwards(filters=True),
            steps,
            evidence=evidence,
            measures=not self._asked,
        )

    def resumed(self, steps: Steps, message: Array) -> tuple[Array, Array, Array]:
        """As `filtered`, from the last message of the steps before, and with the next one."""
        run = _Run(self, steps, LOGS, message=message)
        return *run.forwards(filters=True), run.message

    def smoothed(
        self, steps: Steps, evidence: Mapping[str, Array] | None = None
    ) -> tuple[Array, Array]:
        """As `filtered`, but given each whole sequence."""

        def work(run: _Run) -> tuple[Array, Array]:
            answers, logs = run.forwards(keeps=True)
            for block, later in run.backwards(logs):
                backward(
                    run.mode,
                    block.recursion,
                    block.tape,
                    block.scales,
                    answers[block.steps],
                    later,
                    _NOTHING,
                )
            return answers, logs

        return self._safely(work, steps, evidence=evidence, measures=False)

    def expected(
        self, steps: Steps, take: Callable[[StepFactor, Dataset], Any]
    ) -> tuple[list[Any], Array]:
        """What ``take`` makes of each factor's rows, as they are expected to be; and the logs."""

        def work(run: _Run) -> tuple[list[Any], Array]:
            (_, logs), taken = run.forwards(keeps=True), []
            listed: dict[StepFactor, tuple[Dataset, Array]] = {}
            for block, later in run.backwards(logs):
                counts = np.zeros(len(block.recursion.values))
                backward(
                    run.mode, block.recursion, block.tape, block.scales, _NO_ANSWERS, later, counts
                )
                for use in (use for use in block.uses if use.factor.nodes):
                    if run.mode == PLAIN and not use.is_markov_vector:
                        counts[use.span] *= block.recursion.values[use.span]
                    own = use.turned(counts[use.span], use.layout, use.factor.names)
                    if use.factor.is_listed:
                        listed[use.factor] = use.rows, own + listed.get(use.factor, (0, 0))[1]
                    else:
                        taken += [
                            take(use.factor, rows) for rows in use.factor.completed(use.rows, own)
                        ]
            for factor, (every, total) in listed.items():
                taken += [take(factor, rows) for rows in factor.completed(every, total)]
            return taken, logs

        return self._safely(work, steps)

    def most_probable(self, steps: Steps) -> tuple[dict[str, Array], Array]:
        """Each discrete node's states on the best path, and the path's log probability by step."""
        run, best = _Run(self, steps, BEST), np.array([-1])
        (_, logs), states = run.forwards(keeps=True), {}
        for name in run.followed:
            is_read = name in steps.data.column
            states[name] = (
                steps.data.states(name).astype(np.int32)
                if is_read
                else np.zeros(len(steps), np.int32)
            )
        for block, _ in run.backwards(logs):
            chosen = np.zeros(block.recursion.factors.shape, np.uint64)
            trace_back(BEST, block.recursion, block.tape, best, chosen)
            for use in block.uses:
                codes = np.indices(use.shaped(use.layout), np.int32).reshape(
                    len(use.layout), use.factor.cells
                )
                for node in (node for node in use.factor.nodes if node.name in use.layout):
                    own = codes[use.layout.index(node.name)]
                    states[node.name][block.steps][use.steps] = own[
                        chosen[use.steps, use.place].view(np.int64)
                    ]
        firsts = np.arange(len(steps)) - steps.positions if self._static else 0
        return states | {
            name: states[name][firsts] for name in self._static if name in states
        }, logs

    def _safely(self, work: Callable[[_Run], Answer], steps: Steps, **options: Any) -> Answer:
        try:
            return work(_Run(self, steps, PLAIN, **options))
        except _UnderflowError:
            return work(_Run(self, steps, LOGS, **options))

    def _kind(
        self, steps: Steps, stage: int, is_ahead: bool, names: Names, unknown: frozenset[str]
    ) -> _Kind:
        """Of a step that follows the variables ``names``, among them those that it is handed."""
        key = stage, is_ahead, names, unknown, tuple(steps.data.variables)
        if key not in self._kinds:
            own = self._slices[min(stage, len(self._slices) - 1)].values()
            nodes = [node for node in own if not is_ahead or node.name in steps.matter]
            read = {
                n
                for node in nodes
                for n in node.family.names
                if split_lag(n)[0] in steps.data.variables
            }
            variables: dict[str, Any] = {
                name: as_of(steps.variables, name) for name in (*names, *self._asked)
            }
            factors = step_factors(nodes, {name: variables[name] for name in names}, unknown, read)
            inputs = tuple(n for n in names if split_lag(n)[1] or (stage and n in self._static))
            outputs = tuple(
                n for n in names if split_lag(n)[1] < self.depths.get(split_lag(n)[0], 0)
            )
            n_states = {name: variable.n_states for name, variable in variables.items()}
            operations = plan_step(
                n_states, inputs, [f.names for f in factors], outputs, self._most_cells
            )
            self._kinds[key] = _Kind(
                factors,
                operations,
                labels_of(n_states, outputs, self._asked),
                inputs,
                not self._asked,
            )
        return self._kinds[key]


class _Run:
    """One pass over some steps, a block at a time. Blocks past a budget are not kept."""

    def __init__(
        self,
        chain: Chain,
        steps: Steps,
        mode: int,
        evidence: Mapping[str, Array] | None = None,
        message: Array | None = None,
        measures: bool = True,
    ) -> None:
        """Unless it ``measures``, its logarithms say only whether each step is possible."""
        self._measures = measures or mode != PLAIN
        self._chain, self._steps, self.mode, self._evidence = chain, steps, mode, evidence or {}
        self.message = np.zeros(1) if message is None else message
        self._blocks: list[_Block] = []
        self._mixes: bool | None = None
        nodes = chain._slices[0]
        self._unknown = frozenset(
            n for n in nodes if n not in steps.data.words and steps.lacks(n).any()
        )
        discrete = [
            n for n, v in steps.variables.items() if isinstance(v, DiscreteVariable) and n in nodes
        ]
        # A carried state is followed where it is unknown. A carried number lacks only last values.
        self._summed = self._unknown.difference(name for name in discrete if name in chain.depths)
        asked = {split_lag(name)[0] for name in chain._asked}
        needed = (n for n in discrete if mode == BEST or n in chain.depths)
        names = [name for name in needed if name in self._unknown or name in asked]
        self._cells = math.prod(
            nodes[n].family.discrete[-1].n_states ** chain.depths.get(n, 0) for n in names
        )
        is_small = self._cells <= _ALWAYS_FOLLOWED and message is None
        # By node: the steps that follow it, or None for all.
        self.followed: dict[str, Array | None] = {}
        for name in names:
            is_always = is_small or name in asked or name not in chain.depths
            marks = (
                steps.where_it_matters(name, np.ones(len(steps), bool))
                if is_always
                else steps.lacks(name)
            )
            if name in chain._static and name not in chain.depths:
                marks = steps.positions == 0
            self.followed[name] = None if marks.all() else marks

    def forwards(self, *, filters: bool = False, keeps: bool = False) -> tuple[Array, Array]:
        steps, chain, report, kept = self._steps, self._chain, reporter(), 0
        axes: Any = [as_of(steps.variables, name) for name in chain._asked]
        answers = np.zeros((len(steps) * bool(axes), math.prod(axis.n_states for axis in axes)))
        logs, is_long = np.zeros(len(steps)), len(steps) * self._cells > _CELLS_WORTH_THREADS

        def prepare(block: _Block) -> Any:
            self._prepare(block, logs[block.steps] if self._measures else None)

        cut = self._cut()
        for block, _ in ahead(prepare, cut) if is_long else ((own, prepare(own)) for own in cut):
            block.message = self.message
            self.message = self._run(block, answers[block.steps] if filters else _NO_ANSWERS)
            if self._measures or not block.scales.all():
                logs[block.steps] += safe_log(block.scales) if self.mode == PLAIN else block.scales
            kept += len(block.tape) + len(block.recursion.values)
            if keeps:
                bare = _Block(block.steps, block.numbers, block.kinds, block.message)
                self._blocks.append(block if kept < _KEPT_CELLS else bare)
            report(f"Went through {block.steps.stop:,} of {len(steps):,} steps.")
        return answers, logs

    def backwards(self, logs: Array) -> Iterator[tuple[_Block, Array]]:
        """Each block from the last, with the derivatives that `backward` hands on."""
        operations = (
            op for block in self._blocks for kind in block.kinds for op in kind.operations
        )
        widest, report = max((op.n_outputs for op in operations), default=1), reporter()
        square = max(
            (kind.n_markov_states**2 for block in self._blocks for kind in block.kinds), default=0
        )
        later = np.append(np.full(2 * widest + square, 1.0 if self.mode == PLAIN else 0.0), widest)

        def prepare(block: _Block) -> None:
            if block.recursion is None:
                self._prepare(block, None)

        popped = (
            self._blocks.pop()
            for _ in range(len(self._blocks) * bool(logs.min(initial=0) > -math.inf))
        )
        is_kept = not self._blocks or self._blocks[-1].recursion is not None
        for block, _ in zip(popped, repeat(None)) if is_kept else ahead(prepare, popped):
            if not len(block.tape):
                self._run(block, _NO_ANSWERS)
            yield block, later
            report(f"Went back to step {block.steps.start:,} of {len(logs):,}.")

    def _cut(self) -> Iterator[_Block]:
        first = self._steps.n_past
        for stretch in blocks(len(self._steps) - first, _BLOCK_STEPS):
            start = first + stretch.start
            numbers, kinds = self._kinds_of(slice(start, first + stretch.stop))
            for part in blocks(
                len(numbers), max(1, _BLOCK_CELLS // max(kind.cells for kind in kinds))
            ):
                yield _Block(slice(start + part.start, start + part.stop), numbers[part], kinds)

    def _prepare(self, block: _Block, logs: Array | None) -> None:
        """Work out a block's factors, each scaled to a peak of one. Any ``logs`` get the scales."""
        numbers, kinds = block.numbers, block.kinds
        factors = np.zeros((len(numbers), max(len(kind.operations) for kind in kinds)), np.uint64)
        values, spreads = [np.zeros(1)], np.zeros((len(kinds), 2))
        n_values, n_terms = 1, 0
        for kind, spread, own in zip(kinds, spreads, _positions(numbers, len(kinds)), strict=True):
            size = len(numbers) if isinstance(own, slice) else len(own)
            steps = block.steps if isinstance(own, slice) else block.steps.start + own
            n_terms += size * sum(len(op.reads) * op.width for op in kind.operations)
            for place, operation in enumerate(kind.operations if size else ()):
                if operation.factor is None:
                    continue
                factor = kind.factors[operation.factor]
                rows, places, tables = self._tables(factor, steps)
                use = _Use(
                    factor,
                    operation.layout,
                    place,
                    own,
                    rows,
                    slice(n_values, n_values + tables.size),
                    bool(place and kind.n_markov_states),
                )
                tables, peaks = use.turned(tables, factor.names, use.layout), np.empty(len(tables))
                subtract_row_maximum(tables, peaks)
                if logs is not None:
                    logs[own] += peaks if places is None else peaks[places]
                firsts = np.arange(n_values, n_values + tables.size, factor.cells, dtype=np.uint64)
                factors[own, place] = firsts if places is None else firsts[places]
                if self.mode == PLAIN and not set(kind.inputs).isdisjoint(factor.names):
                    spread[0] -= tables.min(initial=0, where=peaks[:, None] > -math.inf)
                block.uses.append(use)
                values.append(tables.ravel())
                n_values += tables.size
        joined, block.spreads = np.concatenate(values), [spreads[:, 0].max(), 0]
        if self.mode == PLAIN:
            if not self._is_mixing(block):
                block.spreads[1] = -factors.shape[1] * joined.min(
                    initial=0, where=joined > -math.inf
                )
            np.exp(joined, out=joined)
        operations = [operation for kind in kinds for operation in kind.operations]
        shapes = np.array([(len(op.reads), op.width, op.n_outputs) for op in operations])
        block.recursion = Recursion(
            numbers,
            starts([len(kind.operations) for kind in kinds]).view(np.uint64),
            np.column_stack([shapes, starts(shapes[:, 0])[:-1]]).astype(np.uint64),
            np.concatenate([operation.reads for operation in operations]),
            np.concatenate([operation.writes for operation in operations]),
            np.concatenate([kind.labels for kind in kinds]),
            starts([len(kind.labels) for kind in kinds]).view(np.uint64),
            np.array([kind.n_markov_states * (self.mode != LOGS) for kind in kinds], np.uint64),
            factors,
            joined,
            n_terms,
        )

    def _run(self, block: _Block, answers: Array) -> Array:
        """Go forwards over a block, and give its last message."""
        lengths, first = np.array([kind.n_outputs for kind in block.kinds]), 1 + len(block.message)
        lengths -= block.recursion.markov.view(np.int64)
        size = (
            lengths[0] * len(block.numbers) if len(lengths) == 1 else lengths[block.numbers].sum()
        )
        block.tape, block.scales = np.empty(first + size), np.empty(len(block.numbers))
        block.tape[0], block.tape[1:first] = len(block.message), block.message
        forward(self.mode, block.recursion, block.tape, block.scales, answers)
        if self.mode == PLAIN:
            self._check_range(block)
        return block.tape[-len(block.kinds[block.numbers[-1]].labels) :].copy()

    def _tables(
        self, factor: StepFactor, steps: slice | Array
    ) -> tuple[Dataset, Array | None, Array]:
        window = self._steps.window([variable.name for variable in factor.columns], steps)
        rows, places = factor.rows_for(window)
        tables = factor.logs(rows)
        if len(factor.names) == 1 and factor.names[0] in self._evidence:
            tables = tables if places is None else tables[places]
            return rows, None, tables + self._evidence[factor.names[0]][steps]
        return rows, places, tables

    def _is_mixing(self, block: _Block) -> bool:
        has_static = not self.followed.keys().isdisjoint(self._chain._static)
        return not has_static and block.spreads[0] * self._chain.longest <= _MIXING

    def _check_range(self, block: _Block) -> None:
        """A run is safe for one of the two reasons throughout."""
        mixes = self._is_mixing(block)
        self._mixes = mixes if self._mixes is None else self._mixes
        if mixes:
            is_safe = block.scales.min() > _LEAST_SCALE
        else:
            faintest = block.tape.min(initial=1, where=block.tape > 0)
            is_safe = block.spreads[1] <= _NARROW and faintest > _FAINTEST
        if not is_safe or mixes != self._mixes:
            raise _UnderflowError

    def _kinds_of(self, block: slice) -> tuple[Array, list[_Kind]]:
        """Each step's number among some kinds."""
        chain, steps = self._chain, self._steps
        stages = np.minimum(steps.positions[block], chain.longest)
        is_ahead = np.zeros(len(stages), bool) if steps.ahead is None else steps.ahead[block]
        marks: dict[str, Array | None] = {}
        for name, follows in self.followed.items():
            for lag in range(1 if name in chain._static else chain.depths.get(name, 0) + 1):
                earlier = (
                    (np.arange(block.start, block.stop) - lag).clip(0) if follows is not None else 0
                )
                marks[lagged(name, lag)] = (
                    None if follows is None else follows[earlier] & (stages >= lag)
                )
        keys = [own.view(np.uint8) for own in marks.values() if own is not None]
        if keys or steps.ahead is not None:
            examples, numbers = distinct_rows([stages, is_ahead.view(np.uint8), *keys], len(stages))
        elif stages.min() == chain.longest:
            examples, numbers = np.zeros(1, int), np.zeros(len(stages), np.uint32)
        else:
            present = np.flatnonzero(np.bincount(stages))
            examples = np.array([(stages == stage).argmax() for stage in present])
            numbers = present.searchsorted(np.arange(chain.longest + 1))[stages]
        kinds = []
        for step in examples.tolist():
            stage = int(stages[step])
            names = tuple(
                n
                for n, own in marks.items()
                if split_lag(n)[1] <= stage and (own is None or own[step])
            )
            kinds.append(chain._kind(steps, stage, bool(is_ahead[step]), names, self._summed))
        return numbers.astype(np.uint32, copy=False), kinds


def _positions(numbers: Array, count: int) -> list[Array | slice]:
    """Of each number."""
    if count == 1 or numbers.min() == numbers.max():
        return [slice(None) if own == numbers[0] else np.zeros(0, int) for own in range(count)]
    if count < _FEW_KINDS:
        return [np.flatnonzero(numbers == own) for own in range(count)]
    ends = np.bincount(numbers, minlength=count).cumsum()
    return list(np.split(numbers.argsort(kind="stable"), ends[:-1]))
