"""A node's parameters as a sheet of numbers to type in, and its change from one kind to another."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.variables import DiscreteVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.decisions import DecisionNode
from bnlab.distributions.deterministic import DeterministicNode
from bnlab.distributions.gaussian import Gaussian
from bnlab.distributions.noisy import NOISY_FORMS, NoisyMaxNode
from bnlab.distributions.noisy_fitting import absent_state
from bnlab.distributions.softmax import SoftmaxNode
from bnlab.errors import BnlabError
from bnlab.explorer.labels import state_labels
from bnlab.network.edits import typed_node
from bnlab.types import Array, Record

MAX_CELLS = 20_000
_ROUNDING = 1e-9  # web/workbench/sheet.js marks the rows by this too.

Unfinished = Mapping[str, list[float]]


def kind_of(node: Distribution) -> str:
    if isinstance(node, Gaussian):
        return "gaussian"
    return "noisy" if node.family.form in NOISY_FORMS else node.family.form


def shape_of(node: Distribution) -> tuple[object, ...]:
    """What decides which cell of its sheet is which."""
    return kind_of(node), node.family.node, node.family.parents


def sheet_record(node: Distribution, unfinished: Unfinished) -> Record:
    """A ``SheetRecord`` of web/workbench/types.d.ts."""
    frame, kind = _frame(node), kind_of(node)
    labels = [state_labels(axis) or [] for axis in node.axes]
    if kind == "softmax":
        labels = [list(frame.index)]
    given, rows = [axis.name for axis in node.axes], list(map(list, product(*labels)))
    if kind == "softmax":
        given = ["Term"]
    elif kind == "noisy":
        causes = [[name, state] for name, own in zip(given, labels, strict=True) for state in own]
        given, rows = ["Cause", "alone, when"], [*causes, ["(leak)", "no cause acts"]]
    return {
        "kind": kind,
        "given": given,
        "rows": rows,
        "columns": state_labels(node.family.node) or list(frame.columns),
        "values": _values(frame, unfinished).tolist(),
    }


def with_cells(
    node: Distribution, unfinished: Unfinished, cells: Iterable[Sequence[float]]
) -> tuple[Distribution, dict[str, list[float]]]:
    """The node with each (row, column, value) typed in, and the rows that it cannot yet take."""
    frame, kind = _frame(node), kind_of(node)
    values, touched = _values(frame, unfinished), set(map(int, unfinished))
    for row, column, value in cells:
        if not (0 <= row < len(values) and 0 <= column < values.shape[1] and abs(value) <= 1e100):
            raise BnlabError(f"The table of {node.name!r} cannot take that number there.")
        values[int(row), int(column)] = value
        touched.add(int(row))
    waiting = [row for row in sorted(touched) if not _is_finished(values[row], kind)]
    typed = {str(row): values[row].tolist() for row in waiting}
    values[waiting] = frame.to_numpy()[waiting]
    changed = node.with_parameters(pd.DataFrame(values, frame.index, frame.columns))
    return changed or as_kind(
        typed_node(node.family.node, node.family.parents, values), kind
    ), typed


def as_kind(node: Distribution, kind: str) -> Distribution:
    """The nearest discrete node of this kind."""
    if kind == kind_of(node):
        return node
    if kind == "decision":
        return DecisionNode.of(node.family.node, node.family.parents)
    table = node.dense()
    if kind == "softmax":
        return SoftmaxNode.nearest(node, np.ones(table.shape[:-1]))
    if kind == "deterministic":
        return DeterministicNode.of(replace(node.family, form=kind), table.argmax(axis=-1))
    if kind == "noisy":
        return _as_noisy(node, table)
    return typed_node(node.family.node, node.family.parents, table)


def without_cause(node: NoisyMaxNode, cause: str) -> NoisyMaxNode:
    """The other links and the leak stay as they were typed."""
    links = {
        axis: link for axis, link in zip(node.axes, node.links, strict=True) if axis.name != cause
    }
    family = replace(node.family, parents=tuple(links))
    return NoisyMaxNode(family, node.order, list(links.values()), node.leak)


def without_level(node: NoisyMaxNode, code: int) -> Distribution:
    """What led to a level now leads to the one below, so that the level can go."""
    frame, order = node.to_frame(), node.order.tolist()
    frame.iloc[:, order[abs(order.index(code) - 1)]] += frame.iloc[:, code]
    frame.iloc[:, code] = 0.0
    return node.with_parameters(frame) or node


def with_levels(node: NoisyMaxNode, order: Sequence[int]) -> NoisyMaxNode:
    """The same links, for the states at other levels. ``order`` has the lowest first."""
    return NoisyMaxNode(node.family, np.array(order), node.links, node.leak)


def levels_from(variable: DiscreteVariable, lowest: int) -> list[int]:
    """The states' codes by level. If the lowest is listed last, they are listed downwards."""
    others = [code for code in range(variable.n_states) if code != lowest]
    return [lowest, *(others[::-1] if lowest == variable.n_states - 1 else others)]


def _as_noisy(node: Distribution, table: Array) -> NoisyMaxNode:
    """From the rows in which at most one cause is on. It is exact if the table was noisy."""
    *causes, own = node.family.discrete
    order = np.array(levels_from(own, _off(own)))
    at_most, quiet = table[..., order].cumsum(axis=-1), tuple(map(_off, causes))
    links = []
    for place in range(len(causes)):
        cells: Any = (*quiet[:place], slice(None), *quiet[place + 1 :])
        alone = at_most[cells]
        ratio = np.divide(alone, at_most[quiet], np.ones_like(alone), where=at_most[quiet] > 0)
        rising = np.maximum.accumulate(ratio.clip(0, 1).round(12), axis=-1)
        links.append(np.diff(rising, prepend=0).round(12))
    family = replace(node.family, form="noisy-or" if own.n_states == 2 else "noisy-max")
    return NoisyMaxNode(family, order, links, table[quiet][order])


def _off(variable: DiscreteVariable) -> int:
    return absent_state(variable) or 0


def _frame(node: Distribution) -> pd.DataFrame:
    kind = kind_of(node)
    if not node.tables and kind not in ("gaussian", "utility"):
        raise BnlabError(f"{node.name!r} is a {kind} node, whose numbers cannot be typed.")
    width = getattr(node.family.node, "n_states", len(node.inputs) + 2)
    if kind not in ("noisy", "softmax") and (cells := node.n_contexts * width) > MAX_CELLS:
        raise BnlabError(
            f"The table of {node.name!r} has {cells:,} cells, and up to {MAX_CELLS:,} can be "
            "typed. Give it fewer parents, or make it noisy."
        )
    return node.to_frame()


def _values(frame: pd.DataFrame, unfinished: Unfinished) -> Array:
    values = frame.to_numpy(float, copy=True)
    for row, typed in unfinished.items():
        values[int(row)] = typed
    return np.asarray(values)


def _is_finished(row: Array, kind: str) -> bool:
    if kind in ("gaussian", "softmax", "utility"):
        return bool(kind != "gaussian" or row[-1] > 1e-100)
    is_certain = kind != "deterministic" or row.max() == 1
    return bool(row.min() >= 0 and abs(math.fsum(row) - 1) <= _ROUNDING and is_certain)
