"""The logarithms of a network's factors, as expressions over a row."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnlab.distributions.base import Distribution
from bnlab.distributions.gaussian import Gaussian
from bnlab.elimination.normalising import safe_log
from bnlab.formats.sql.dialects import Dialect, joined
from bnlab.formats.sql.steps import Steps, check_width
from bnlab.network.inference.exact import temper
from bnlab.types import Array

_HALF_LOG_TAU = math.log(math.tau) / 2


class Values(NamedTuple):
    """By node, the expression of its value, or for the class perhaps a constant code.

    A discrete node that is left out of a row has the code past its last state as its ``own``.
    """

    as_parent: Mapping[str, str | int]
    own: Mapping[str, str | int]


def log_factor(dialect: Dialect, node: Distribution, power: float, values: Values) -> str:
    """It is 0 where the node is missing. No parent may be."""
    if isinstance(node, Gaussian):
        residual = _residual(dialect, node, values, lambda name: str(values.own[name]))
        peak = _parameter(dialect, node, power * _log_peak(node), values)
        curvature = _parameter(dialect, node, power / 2 / node.variance, values)
        return f"COALESCE({peak} - {curvature} * POWER({residual}, 2), 0)"
    logs = temper(safe_log(node.dense()), power)
    padded = np.concatenate([logs, np.zeros_like(logs[..., :1])], axis=-1)
    places = [*(values.as_parent[axis.name] for axis in node.axes), values.own[node.name]]
    return _entry(dialect, padded, places)


def integrated(
    steps: Steps, members: Sequence[Gaussian], values: Values, keys: Mapping[str, str], source: str
) -> str:
    """A step with the ``keys`` and ``w``: the log density of Gaussians that may lack parents.

    As in `GaussianGroup`, that is a least-squares problem. Modified Gram-Schmidt solves it,
    children first, and leaves alone the column of each value that the row has.
    """
    dialect, place = steps.dialect, {node.name: at for at, node in enumerate(members)}
    parents = sorted({place[name] for node in members for name in node.inputs}, reverse=True)
    guesses: dict[str, float] = {}
    for node in members:
        guesses[node.name] = float(
            np.mean(node.intercept + node.slopes @ [*map(guesses.get, node.inputs)])
        )

    def filled(name: str) -> str:
        return f"COALESCE({values.own[name]}, {dialect.number(guesses[name])})"

    # Column -1 has the standardised residuals, and each other their slopes by one parent.
    matrix: dict[int, dict[int, str]] = {column: {} for column in (-1, *parents)}
    peaks = []
    for row, node in enumerate(members):
        scale = 1 / np.sqrt(node.variance)
        unit = _parameter(dialect, node, scale, values)
        entries = {-1: f"{unit} * ({_residual(dialect, node, values, filled)})"}
        for name, slopes in zip(node.inputs, node.slopes.T, strict=True):
            entries[place[name]] = _parameter(dialect, node, -slopes * scale, values)
        absent = f"CASE WHEN {values.own[node.name]} IS NULL THEN 0 ELSE "
        before, after = ("", "") if row in parents else (absent, " END")
        for column, entry in (entries | {row: unit} if row in parents else entries).items():
            matrix[column][row] = before + entry + after
        peaks.append(before + _parameter(dialect, node, _log_peak(node), values) + after)

    def cell(row: int, column: int) -> str:
        return f"r{row}" if column < 0 else f"g{row}_{column}"

    def listed() -> list[str]:
        """The matrix for the next step to read, after which its entries are plain columns."""
        columns = []
        for column, entries in matrix.items():
            for row, entry in entries.items():
                entries[row] = name = cell(row, column)
                columns.append(name if entry == name else f"{entry} AS {name}")
        return columns

    columns = [f"{expression} AS {key}" for key, expression in keys.items()]
    columns += [f"{values.own[members[at].name]} AS v{at}" for at in parents]
    step = steps.add("residuals", [*columns, f"{joined(peaks, ' + ')} AS w", *listed()], source)
    for turn, at in enumerate(parents, 1):
        pivot = matrix.pop(at)
        touched = [column for column, entries in matrix.items() if entries.keys() & pivot.keys()]
        norm = joined((f"{entry} * {entry}" for entry in pivot.values()), " + ")
        columns = ["*", f"{norm} AS norm"]
        for column in touched:
            products = (
                f"{pivot[r]} * {entry}" for r, entry in matrix[column].items() if r in pivot
            )
            dot = joined(products, " + ")
            columns.append(f"CASE WHEN v{at} IS NULL THEN {dot} ELSE 0 END AS dot{column + 1}")
            for row, entry in pivot.items():
                matrix[column][row] = (
                    f"{matrix[column].get(row, '0')} - {entry} * dot{column + 1} / norm"
                )
        check_width(len(keys) + 2 * len(members) + len(pivot) + sum(map(len, matrix.values())))
        volume = f"{dialect.number(_HALF_LOG_TAU)} - LN(norm) / 2"
        rest = [*keys, *(f"v{other}" for other in parents[turn:])]
        rest.append(f"w + CASE WHEN v{at} IS NULL THEN {volume} ELSE 0 END AS w")
        step = steps.add("projected", [*rest, *listed()], steps.add("products", columns, step))
    squares = joined((f"{entry} * {entry}" for entry in matrix[-1].values()), " + ")
    return steps.add("density", [*keys, f"w - ({squares}) / 2 AS w"], step, shared=True)


def _log_peak(node: Gaussian) -> Array:
    return np.asarray(-np.log(node.variance) / 2 - _HALF_LOG_TAU)


def _residual(
    dialect: Dialect, node: Gaussian, values: Values, number: Callable[[str], str]
) -> str:
    parts = [number(node.name), _parameter(dialect, node, node.intercept, values)]
    for name, slopes in zip(node.inputs, node.slopes.T, strict=True):
        parts.append(f"{_parameter(dialect, node, slopes, values)} * {number(name)}")
    return " - ".join(parts)


def _parameter(dialect: Dialect, node: Gaussian, by_configuration: Array, values: Values) -> str:
    shaped = by_configuration.reshape([axis.n_states for axis in node.axes])
    return _entry(dialect, shaped, [values.as_parent[axis.name] for axis in node.axes])


def _entry(dialect: Dialect, table: Array, places: Sequence[str | int]) -> str:
    """A cell of a table, with an expression or a constant for each axis."""
    table = np.asarray(table[tuple(at if isinstance(at, int) else slice(None) for at in places)])
    if table.min() == table.max():
        return dialect.number(float(table.min()))
    varying = [at for at in places if isinstance(at, str)]
    strides = [math.prod(table.shape[axis + 1 :]) for axis in range(table.ndim)]
    offsets = (at if by == 1 else f"{at} * {by}" for at, by in zip(varying, strides, strict=True))
    return dialect.entry(table.ravel().tolist(), " + ".join(offsets))
