"""The model of a sequence."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from bnlab.checks import as_mapping, check_whole, generator
from bnlab.data.columns import ColumnChoice, as_table, named_columns
from bnlab.data.dataset import code_type
from bnlab.data.encoding import encode_evidence
from bnlab.data.reading import Reading
from bnlab.data.spelling import find_name
from bnlab.data.table import Table, require_rows
from bnlab.data.times import Interval, Timeline
from bnlab.data.variables import ContinuousVariable, DiscreteVariable, Variable
from bnlab.distributions.base import Distribution
from bnlab.distributions.smoothing import Smoothing, checked_smoothing
from bnlab.docstrings import documented
from bnlab.drawable import Drawable
from bnlab.dynamic.fitting import Fitting, learned_graph, planned, unchanging
from bnlab.dynamic.inference import SequenceInference, filtered
from bnlab.dynamic.slices import (
    MAX_LAG,
    Slice,
    ancestors,
    as_of,
    checked_graph,
    longest_lag,
    parents_at,
    split_lag,
    with_stand_ins,
)
from bnlab.dynamic.steps import Steps
from bnlab.dynamic.tracking import Tracker, answer_frame, check_possible, checked_target
from bnlab.elimination.workspace import MAX_NODES
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.graph.dag import DAG
from bnlab.learning.encoding import scored_forms
from bnlab.learning.structure import Search
from bnlab.network.edits import relabelled_node, typed_node, variable_of
from bnlab.network.evidence import find_discrete, find_node
from bnlab.network.fit_em import hidden_variables
from bnlab.network.fitting.em import EMSettings
from bnlab.network.fitting.schema import (
    ColumnOptions,
    Numeric,
    Schema,
    settle_schema,
    warn_of_codes,
)
from bnlab.network.inference.sampling import MAX_SAMPLE_CELLS, as_categorical
from bnlab.network.network import Annotation, Network, by_node
from bnlab.network.records import networks_record
from bnlab.output import check_no_rows
from bnlab.progress import reporter
from bnlab.types import Array, FilePath, RandomState, Record, State

Graph = DAG | Mapping[str, Iterable[str]]


@documented
class DynamicNetwork(Drawable):
    """A Bayesian network through time: one slice of nodes, repeated, with arcs from earlier steps.

    Write one with `from_tables`, learn one with `fit` or `learn`, or `load` one. It is immutable.

    Attributes
    ----------
    static : tuple of str
        The nodes that keep one value through a sequence.
    log_likelihoods : tuple of float
        If EM fitted it: that of the rows before each iteration.

    Examples
    --------
    >>> import bnlab, pandas as pd
    >>> world = bnlab.DynamicNetwork.from_tables(
    ...     {"rain": [bnlab.Lag("rain", 1)], "umbrella": ["rain"]},
    ...     {"rain": ["yes", "no"], "umbrella": ["yes", "no"]},
    ...     {"rain": [[0.7, 0.3], [0.3, 0.7]], "umbrella": [[0.9, 0.1], [0.2, 0.8]]},
    ...     first={"rain": [0.5, 0.5]},
    ... )
    >>> world.filter(pd.DataFrame({"umbrella": ["yes", "yes"]}), "rain")["yes"].round(3).tolist()
    [0.818, 0.883]
    """

    _reading = Reading()
    log_likelihoods: tuple[float, ...] = ()

    def __init__(
        self, *, _networks: Sequence[Network], _static: Sequence[str], _interval: Interval | None
    ) -> None:
        # A network for each early step and one for the rest, with roots in place of lagged parents.
        self._networks, self._interval = tuple(_networks), _interval
        self._dag, _, self.static = checked_graph(_networks[-1].dag, _static)
        self._variables = dict(_networks[0].variables)
        order = [name for name in self._dag.topological_order if name in self._variables]
        self._slices: list[Slice] = [
            {n: own.distributions[n] for n in order if not place or n not in self.static}
            for place, own in enumerate(_networks)
        ]

    @classmethod
    def from_tables(
        cls,
        dag: Graph,
        states: Mapping[str, Sequence[State] | None],
        tables: Mapping[str, Any],
        *,
        first: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        static: str | Iterable[str] = (),
        interval: Any = None,
    ) -> DynamicNetwork:
        """Write a dynamic network by hand.

        Parameters
        ----------
        dag : DAG or mapping
            Each node's parents, of which any may be a `Lag`.
        states : mapping
            Each node's states, or None for a Gaussian node.
        tables : mapping
            Each node's table given all of its parents, as `Network.from_tables` takes it.
        first : mapping or list of mapping
            For each node with a lagged parent, its table at the first step, given its other
            parents. That holds until all of its parents exist. A list has a mapping for each early
            step, where a node's table is given the parents that exist by then.

        Returns
        -------
        DynamicNetwork
            The network.
        """
        dag, nodes, static = checked_graph(dag, static)
        states, tables = by_node(nodes, "states", states), by_node(nodes, "tables", tables)
        variables = {name: variable_of(name, states[name]) for name in dag if name in nodes}

        def written(name: str, position: int, table: Any) -> Distribution:
            parents = [as_of(variables, parent) for parent in parents_at(dag, name, position)]
            return typed_node(variables[name], parents, table)

        early = list(first) if isinstance(first, list | tuple) else [first]
        usual = {name: written(name, MAX_LAG, tables[name]) for name in variables}
        slices: list[Slice] = []
        for position in range(max(longest_lag(dag), len(early), 1) + 1):
            given = {
                str(n): t for n, t in as_mapping("first", (early[position:] or [{}])[0]).items()
            }
            waiting = [name for name in variables if longest_lag(dag.parents(name)) > position]
            for name in given.keys() - {*waiting}:
                raise unknown(f"node that lacks a parent at step {position}", name, waiting)
            if not position and (lacking := [name for name in waiting if name not in given]):
                raise BnlabError(
                    f"The first step has no earlier one, so {listing(lacking)} needs a table for "
                    f"it, as in first={{{lacking[0]!r}: ...}}."
                )
            held = {name: slices[-1][name] for name in waiting if name not in given}
            slices.append(
                usual | held | {n: written(n, position, table) for n, table in given.items()}
            )
        return cls._of(slices[: max(longest_lag(dag), 1) + 1], static, Interval.of(interval))

    @classmethod
    def fit(
        cls,
        dag: Graph | DynamicNetwork,
        data: pd.DataFrame,
        *,
        sequence: Any = None,
        time: Any = None,
        interval: Any = None,
        hidden: Mapping[str, int | Sequence[State] | None] | None = None,
        static: str | Iterable[str] = (),
        smoothing: Smoothing | str = 1.0,
        numeric: Numeric = "gaussian",
        bins: int = 10,
        categorical: ColumnChoice = None,
        text: ColumnChoice = None,
        text_model: str = "multinomial",
        kinds: Mapping[str, str] | None = None,
        restarts: int = 10,
        max_iter: int = 500,
        tol: float = 1e-6,
        random_state: RandomState = 0,
    ) -> DynamicNetwork:
        """Estimate the tables that all steps share: by counting, or with unknown parents by EM.

        Parameters
        ----------
        dag : DAG, mapping or DynamicNetwork
            Each node's parents, of which any may be a `Lag`. EM starts from a network's own tables,
            and takes as hidden each node that has no column.
        data : DataFrame
            A row for each step of each sequence.
        hidden : mapping
            For each node that has no column: its states, their number, or None for a Gaussian node.
        restarts : int
            How many guesses at the hidden nodes to try.
        max_iter : int
            The most iterations of EM.
        tol : float
            EM stops once an iteration changes the log likelihood of a step by less than this.

        Returns
        -------
        DynamicNetwork
            The fitted network.
        """
        smoothing, frame = checked_smoothing(smoothing), _frame(data)
        settings = partial(EMSettings, smoothing, restarts, max_iter, tol)
        if isinstance(dag, DynamicNetwork):
            if hidden or kinds or static:
                raise BnlabError(
                    "A network knows its nodes, so leave out hidden, kinds and static."
                )
            steps, timeline = dag._steps(frame, sequence, time, Interval.of(interval))
            require_rows(len(steps))
            plan = [{name: node.family for name, node in own.items()} for own in dag._slices]
            static, notes = dag.static, dag._networks[0]
            slices, scores = Fitting(plan, static, steps).continued(dag._slices, settings())
        else:
            dag, nodes, static = checked_graph(dag, static)
            given, forms = as_mapping("hidden", hidden), dict(as_mapping("kinds", kinds))
            unseen = hidden_variables(nodes, given, named_columns(frame), allows_numbers=True)
            own = {
                n: forms.pop(n, "table" if hasattr(v, "states") else "gaussian")
                for n, v in unseen.items()
            }
            options = ColumnOptions(numeric, bins, "skip", text_model, kinds=forms)
            table = Table.of(
                frame,
                categorical=categorical,
                text=text,
                only=[n for n in nodes if n not in unseen],
            )
            seen, timeline = (
                _schema(table, options),
                Timeline.of(frame, sequence, time, Interval.of(interval)),
            )
            schema = Schema(seen.variables | unseen, seen.forms | own)
            steps = Steps.of(
                schema.variables, table.encoded(seen.variables.values()), timeline, static
            )
            fitting, notes = Fitting(planned(dag, nodes, static, schema), static, steps), None
            slices, scores = fitting.fit(smoothing, settings, generator(random_state))
        network = cls._of(slices, static, timeline.interval, notes)
        network.log_likelihoods, network._reading = tuple(scores), Reading.of(data)
        return network

    @classmethod
    def learn(
        cls,
        data: pd.DataFrame,
        *,
        sequence: Any = None,
        time: Any = None,
        interval: Any = None,
        max_lag: int = 1,
        static: str | Iterable[str] | None = None,
        smoothing: Smoothing | str = 1.0,
        numeric: Numeric = "gaussian",
        bins: int = 10,
        categorical: ColumnChoice = None,
        **options: Any,
    ) -> DynamicNetwork:
        """Learn the arcs within a step and from earlier steps, and fit their tables.

        Parameters
        ----------
        data : DataFrame
            A row for each step of each sequence. Every other column becomes a node.
        max_lag : int
            How many steps back an arc may reach.
        static : str or list of str
            The nodes that keep one value through a sequence. By default they are the columns that
            differ between sequences and never change within one.
        **options
            Those of the search, as `learn_structure` takes them. Their arcs may name a `Lag`.

        Returns
        -------
        DynamicNetwork
            The fitted network.
        """
        check_whole("max_lag", max_lag, 1, MAX_LAG)
        known = [*inspect.signature(Search.of).parameters][2:-2]
        for option in options.keys() - {*known}:
            raise unknown("option", option, known)
        frame = _frame(data)
        timeline = Timeline.of(frame, sequence, time, Interval.of(interval))
        aside = {
            find_name(name, list(frame.columns)) for name in (sequence, time) if name is not None
        }
        only = [str(name) for name in frame.columns if name not in aside]
        table = Table.of(frame, categorical=categorical, only=only)
        schema = _schema(table, ColumnOptions(numeric, bins))
        rows = table.encoded(schema.variables.values())
        if rows.words:
            warn(f"Text has no place in a learned graph, so {listing(rows.words)} is left out.")
        if static is None:
            static = unchanging(Steps.of(schema.variables, rows, timeline, ()))
        static = checked_graph(dict.fromkeys(only, ()), static)[2]
        steps, is_row = (
            Steps.of(schema.variables, rows, timeline, static),
            np.zeros(len(timeline.positions), bool),
        )
        is_row[slice(None) if timeline.steps is None else timeline.steps] = True
        dag = learned_graph(steps, static, max_lag, scored_forms(schema), is_row, options)
        dag, nodes, _ = checked_graph(dag, static)
        smoothing = checked_smoothing(smoothing)
        fitting = Fitting(planned(dag, nodes, static, schema), static, steps)
        slices, _ = fitting.fit(
            smoothing, partial(EMSettings, smoothing, 1, 500, 1e-5), generator(0)
        )
        network = cls._of(slices, static, timeline.interval)
        network._reading = Reading.of(data)
        return network

    @classmethod
    def load(cls, path: FilePath) -> DynamicNetwork:
        """Read a dynamic network from bnlab's JSON or from GeNIe's XDSL.

        Parameters
        ----------
        path : str or path-like
            The file.

        Returns
        -------
        DynamicNetwork
            The network.
        """
        from bnlab.formats.networks.files import load_as

        return load_as(cls, path)

    @property
    def dag(self) -> DAG:
        """The graph of one step, in which each lagged parent is a root such as "rain[t-1]"."""
        return self._dag

    @property
    def nodes(self) -> tuple[str, ...]:
        """The names of the nodes of one step."""
        return tuple(self._variables)

    @property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        """Every (parent, child) pair. A parent may equal a `Lag`."""
        return self._dag.arcs

    @property
    def variables(self) -> Mapping[str, Variable]:
        """By node: its states and any cut points, or that it is numeric or text."""
        return MappingProxyType(self._variables)

    @property
    def max_lag(self) -> int:
        """How many steps back the longest arc reaches."""
        return longest_lag(self._dag)

    @property
    def n_parameters(self) -> int:
        """How many numbers are free to vary, with those of the first steps."""
        return sum(node.n_parameters for node in {n for own in self._slices for n in own.values()})

    def states(self, node: str) -> tuple[State, ...]:
        """List a discrete node's states.

        Parameters
        ----------
        node : str
            The node.

        Returns
        -------
        tuple
            In the order of its tables.
        """
        return find_discrete(self._variables, node).states

    def table(self, node: str, step: int | None = None) -> pd.DataFrame:
        """Show a node's parameters.

        Parameters
        ----------
        node : str
            The node.
        step : int
            An early step, from 0. By default it is a step at which all of its parents exist.

        Returns
        -------
        DataFrame
            As `Network.table` gives it.
        """
        name = find_node(self._variables, node).name
        check_whole("step", step or 0, 0)
        return self._node_at(name, len(self._slices) if step is None else step).to_frame()

    def filter(
        self, data: pd.DataFrame, target: str, *, sequence: Any = None, time: Any = None
    ) -> pd.DataFrame:
        """Compute a node's posterior at each step, given that step and those before it.

        Parameters
        ----------
        data : DataFrame
            The evidence. Missing values and absent columns are summed out.
        target : str
            The node. Where a row gives its value, that is the answer.

        Returns
        -------
        DataFrame
            The rows of ``data``, with a column for each state, or a number's mean and deviation.
        """
        return self._posteriors(data, target, sequence, time, smooths=False)

    def smooth(
        self, data: pd.DataFrame, target: str, *, sequence: Any = None, time: Any = None
    ) -> pd.DataFrame:
        """Compute a node's posterior at each step, given the whole of its sequence.

        Parameters
        ----------
        data : DataFrame
            The evidence, as for `filter`.
        target : str
            The node.

        Returns
        -------
        DataFrame
            As `filter` gives it.
        """
        return self._posteriors(data, target, sequence, time, smooths=True)

    def forecast(
        self,
        data: pd.DataFrame,
        target: str,
        steps: int = 1,
        *,
        sequence: Any = None,
        time: Any = None,
    ) -> pd.DataFrame:
        """Compute a node's posterior at the steps that follow each sequence.

        Parameters
        ----------
        data : DataFrame
            The evidence, as for `filter`. With no rows, the forecast is of the first steps.
        target : str
            The node.
        steps : int
            How many steps to look ahead.

        Returns
        -------
        DataFrame
            A row for each of those steps, labelled by any sequence and by its time, or else from 1.
        """
        variable, frame = checked_target(self._variables, target), _frame(data)
        check_whole("steps", steps, 1)
        own, timeline = self._steps(frame, sequence, time, extra=steps)
        places = ((timeline.ends - steps)[:, None] + np.arange(steps)).ravel()
        ahead = np.isin(np.arange(len(own)), places)
        own = replace(
            own, ahead=ahead, matter=ancestors(self._slices, [variable.name, *self.static])
        )
        answers, logs = SequenceInference(self._slices, self.static, own, variable.name).posteriors(
            smooths=False
        )
        check_possible(logs, timeline)
        return answer_frame(variable, answers[places], timeline.future(steps))

    def most_probable(
        self, data: pd.DataFrame, *, sequence: Any = None, time: Any = None
    ) -> pd.DataFrame:
        """Find the jointly most probable states of all that is unobserved (the Viterbi path).

        Parameters
        ----------
        data : DataFrame
            The evidence, as for `filter`.

        Returns
        -------
        DataFrame
            With the rows of ``data``, and a column for each discrete node. Numbers are integrated
            out, and those of a Kalman filter have a column of their modes. ``attrs["log_joint"]``
            is the log probability of the states together with the evidence.
        """
        frame = _frame(data)
        steps, timeline = self._steps(frame, sequence, time)
        found, logs = SequenceInference(
            self._slices, self.static, steps, prunes=False
        ).most_probable()
        check_possible(logs, timeline)
        found = {name: steps.data.states(name) for name in steps.data.column} | found
        path = self._as_frame(
            {name: timeline.by_row(values) for name, values in found.items()}, frame.index
        )
        path.attrs["log_joint"] = float(logs.sum())
        return path

    def log_likelihood(
        self, data: pd.DataFrame, *, sequence: Any = None, time: Any = None, per: str | None = None
    ) -> Any:
        """Compute the log probability of the sequences.

        Parameters
        ----------
        data : DataFrame
            The evidence, as for `filter`.
        per : {"sequence", "step"}
            Split it up. A step's is given the earlier steps, so a low one is a surprise.

        Returns
        -------
        float or Series
            In nats. It is minus infinity for what is impossible.
        """
        if per not in (None, "sequence", "step"):
            raise unknown("part of a likelihood", per, ["sequence", "step"])
        frame = _frame(data)
        steps, timeline = self._steps(frame, sequence, time)
        steps = steps if per == "step" else replace(steps, is_late={})
        _, logs = filtered(self._slices, self.static, steps, None)
        if per == "sequence":
            return pd.Series(
                np.add.reduceat(logs, timeline.starts), timeline.names, name="log_likelihood"
            )
        return (
            pd.Series(timeline.by_row(logs), frame.index, name="log_likelihood")
            if per
            else logs.sum()
        )

    def tracker(self, target: str) -> Tracker:
        """Start to filter one sequence whose rows arrive a few at a time.

        Parameters
        ----------
        target : str
            The node to follow.

        Returns
        -------
        Tracker
            Give each new row to its ``update``.
        """
        return Tracker(self, checked_target(self._variables, target))

    def sample(
        self, n: int, *, sequences: int | None = None, random_state: RandomState = None
    ) -> pd.DataFrame:
        """Draw one sequence, or several.

        Parameters
        ----------
        n : int
            The number of steps.
        sequences : int
            How many to draw. The table then starts with the columns "sequence" and "time".

        Returns
        -------
        DataFrame
            A row for each step, and a column for each node.
        """
        check_whole("The number of steps", n, 0)
        check_whole("sequences", size := 1 if sequences is None else sequences, 1)
        check_whole("The number of cells", n * size * len(self._variables), 0, MAX_SAMPLE_CELLS)
        if sequences and (taken := {"sequence", "time"} & self._variables.keys()):
            raise BnlabError(
                f"A node is named {listing(taken)}, which the sequences' own columns need."
            )
        rng, report = generator(random_state), reporter()
        nodes = [name for name, node in self._slices[0].items() if node.can_be_sampled]
        drawn = {name: np.zeros((n, size), _storage(self._variables[name])) for name in nodes}
        # Only what acts on later steps must be drawn a step at a time.
        acting = ancestors(self._slices, [node for node, lag in map(split_lag, self._dag) if lag])
        early = range(min(len(self._slices) - 1, n))
        parts = [(slice(t, t + 1), nodes) for t in early]
        stepwise = [name for name in nodes if name in acting and name not in self.static]
        parts += [(slice(t, t + 1), stepwise) for t in range(len(early), n if stepwise else 0)]
        parts.append(
            (slice(len(early), n), [n for n in nodes if n not in stepwise and n not in self.static])
        )
        parents = {name: (name, *split_lag(name)) for name in self._dag}
        for steps, names in parts:
            for name in names:
                node, count = self._node_at(name, steps.start), (steps.stop - steps.start) * size
                columns = {
                    parent: drawn[own][steps.start - lag : steps.stop - lag].ravel()
                    for parent, own, lag in map(
                        parents.__getitem__, node.family.names[:-1] if count else ()
                    )
                }
                if count and not (steps.start and name in self.static):
                    values = node.sample(columns, count, rng).reshape(-1, size)
                    drawn[name][slice(None) if name in self.static else steps] = values
            if not steps.start % 4096:
                report(f"Drew {steps.stop:,} of {n:,} steps.")
        frame = self._as_frame({name: values.T.ravel() for name, values in drawn.items()}, None)
        if sequences:
            frame.insert(0, "time", np.tile(np.arange(n), size))
            frame.insert(0, "sequence", np.arange(size).repeat(n))
        return frame

    def unroll(self, n: int) -> Network:
        """Write some steps out as an ordinary network.

        Parameters
        ----------
        n : int
            The number of steps.

        Returns
        -------
        Network
            Its nodes are "rain[0]", "rain[1]" and so on. A static node keeps its name.
        """
        check_whole("The number of steps", n, 1, MAX_NODES // len(self._variables))
        nodes, notes = [], {}
        for step in range(n):
            own = {}
            for name in self._dag:
                node, lag = split_lag(name)
                own[name] = replace(
                    self._variables[node],
                    name=node if node in self.static else f"{node}[{step - lag}]",
                )
            for name, each in self._slices[min(step, len(self._slices) - 1)].items():
                nodes.append(relabelled_node(each, own))
                note = self._networks[0].annotations[name]
                title = note.title and own[name].name.replace(name, note.title, 1)
                notes[own[name].name] = Annotation(title, note.comment)
        return Network(nodes, notes)

    def save(self, path: FilePath, *, include_rows: bool = False) -> None:
        """Write the network as .json or as GeNIe's .xdsl.

        Parameters
        ----------
        path : str or path-like
            The file.
        """
        from bnlab.formats.networks.files import save_network

        check_no_rows(self, include_rows)
        save_network(self, path)

    def holds_rows(self) -> bool:
        """Tell whether training values could be read back, as from a kernel density.

        Returns
        -------
        bool
            If so, `save` needs ``include_rows``.
        """
        return any(network.holds_rows() for network in self._networks)

    @classmethod
    def _of(
        cls,
        slices: Sequence[Slice],
        static: Sequence[str],
        interval: Interval | None,
        notes: Network | None = None,
    ) -> DynamicNetwork:
        """``notes`` is a network whose annotations the nodes take."""
        fixed = {name: slices[0][name] for name in static}
        first = Network(slices[0].values())
        if notes is not None:
            first = Network._with_annotations(
                slices[0].values(), notes._annotations, notes._annotation
            )
        later = (
            Network(with_stand_ins(list((fixed | dict(own)).values()), as_factors=False))
            for own in slices[1:]
        )
        return cls(_networks=[first, *later], _static=static, _interval=interval)

    def _record(self) -> Record:
        variables = {name: v for own in self._networks for name, v in own.variables.items()}
        own = {"static": self.static, "interval": self._interval}
        return {"dynamic": own, **networks_record(variables.values(), self._networks)}

    @classmethod
    def _read(cls, networks: Sequence[Network], record: Record) -> DynamicNetwork:
        interval = record["interval"] and Interval(*record["interval"])
        network = cls(_networks=networks, _static=record["static"], _interval=interval)
        network._reading = networks[0]._reading
        return network

    def _node_at(self, name: str, step: int) -> Distribution:
        return self._networks[min(step, len(self._networks) - 1)].distributions[name]

    def _steps(
        self,
        frame: pd.DataFrame,
        sequence: Any,
        time: Any,
        interval: Interval | None = None,
        extra: int = 0,
    ) -> tuple[Steps, Timeline]:
        timeline = Timeline.of(frame, sequence, time, interval or self._interval, extra)
        aside = [
            str(name)
            for name in (sequence, time)
            if name is not None and name not in self._variables
        ]
        columns = self._reading.blanked(
            frame.drop(columns=aside, errors="ignore") if aside else frame
        )
        rows = encode_evidence(columns, self._variables.values())
        return Steps.of(self._variables, rows, timeline, self.static), timeline

    def _posteriors(
        self, data: Any, target: str, sequence: Any, time: Any, *, smooths: bool
    ) -> pd.DataFrame:
        variable, frame = checked_target(self._variables, target), _frame(data)
        steps, timeline = self._steps(frame, sequence, time)
        asked = self._slices, self.static, steps, variable.name
        answers, logs = (
            SequenceInference(*asked).posteriors(smooths=True) if smooths else filtered(*asked)
        )
        check_possible(logs, timeline)
        return answer_frame(variable, timeline.by_row(answers), frame.index)

    def _as_frame(self, values: Mapping[str, Array], index: pd.Index | None) -> pd.DataFrame:
        columns = {
            name: as_categorical(v, values[name])
            if isinstance(v, DiscreteVariable)
            else values[name]
            for name, v in self._variables.items()
            if name in values
        }
        return pd.DataFrame(columns, index, copy=False)

    def __repr__(self) -> str:
        n_lagged = sum(bool(split_lag(parent)[1]) for parent, _ in self.arcs)
        return (
            f"<DynamicNetwork of {len(self._variables)} nodes and {len(self.arcs)} arcs, "
            f"{n_lagged} of them from earlier steps>"
        )


def _frame(data: Any) -> pd.DataFrame:
    frame = pd.DataFrame(data) if isinstance(data, dict | list) else as_table(data)
    if not isinstance(frame, pd.DataFrame):
        raise BnlabError(
            f"Give the steps as a DataFrame in memory, not as a {type(data).__name__}."
        )
    return frame


def _schema(table: Table, options: ColumnOptions) -> Schema:
    if table.weights is not None:
        raise BnlabError("The steps of a sequence take no weights. Leave that column out.")
    schema = settle_schema(table, table.survey(), options)
    warn_of_codes(table, schema, options.numeric)
    return schema


def _storage(variable: Variable) -> Any:
    if isinstance(variable, DiscreteVariable):
        return code_type([variable])
    return float if isinstance(variable, ContinuousVariable) else object
