"""Drawing rows from a network: forwards, or exactly from the posterior given evidence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab.checks import check_whole, generator
from bnlab.data.dataset import Dataset, code_type, with_numbers
from bnlab.data.variables import DiscreteVariable, TextVariable
from bnlab.distributions.base import Distribution
from bnlab.distributions.density import DensityGroup, connected, group_of
from bnlab.errors import BnlabError, listing, warn
from bnlab.kernels.threads import blocks
from bnlab.network.evidence import Case, Given
from bnlab.network.inference.exact import ExactInference
from bnlab.network.inference.numeric import range_in, standardised, truncated_shares
from bnlab.types import Array, RandomState

if TYPE_CHECKING:
    from bnlab.network.network import Network


MAX_SAMPLE_CELLS = 2_000_000_000

_BLOCK_ROWS = 32_768

Drawn = dict[str, Array]  # By node: codes of states, numbers, or texts.

_POSTERIOR_BLOCK_ROWS = 8192


def forward_samples(
    nodes: Sequence[Distribution],
    n_rows: int,
    rng: np.random.Generator,
    held: Mapping[str, Any] | None = None,
) -> Iterator[Drawn]:
    """Blocks of rows, from nodes given parents first. A node in ``held`` keeps the value there."""
    for block in blocks(n_rows, _BLOCK_ROWS) or [slice(0, 0)]:
        size, drawn = block.stop - block.start, Drawn()
        for node in nodes:
            if held and node.name in held:
                drawn[node.name] = np.full(size, held[node.name])
            else:
                drawn[node.name] = node.sample(drawn, size, rng)
        yield drawn


def sample(
    network: Network, n_rows: int, evidence: Given, random_state: RandomState
) -> pd.DataFrame:
    check_whole("The number of rows", n_rows, 0)
    if n_rows * len(network.nodes) > MAX_SAMPLE_CELLS:
        raise BnlabError(
            f"{n_rows:,} rows of {len(network.nodes):,} nodes pass the limit of "
            f"{MAX_SAMPLE_CELLS:,} cells. Sample in parts, or write to a file with `bnlab sample`."
        )
    nodes, blocks_of_rows = _samples(network, n_rows, evidence, random_state)
    parts = list(blocks_of_rows)
    drawn = {node.name: np.concatenate([part.pop(node.name) for part in parts]) for node in nodes}
    return _as_frame(nodes, network.nodes, drawn)


def sample_in_parts(
    network: Network, n_rows: int, evidence: Given, random_state: RandomState
) -> Iterator[pd.DataFrame]:
    """The rows that `sample` gives, a block at a time."""
    check_whole("The number of rows", n_rows, 0)
    nodes, parts = _samples(network, n_rows, evidence, random_state)
    return (_as_frame(nodes, network.nodes, drawn) for drawn in parts)


def _samples(
    network: Network, n_rows: int, evidence: Given, random_state: RandomState
) -> tuple[list[Distribution], Iterator[Drawn]]:
    case, rng = network._case(evidence), generator(random_state)
    nodes = [n for n in network.inference.nodes if n.can_be_sampled or n.name in case.data.words]
    if lengthless := sorted(set(network.nodes).difference(node.name for node in nodes)):
        warn(f"{listing(lengthless)} is left out: only Bernoulli text nodes can be sampled.")
    if case.findings:
        return nodes, _given(nodes, case, n_rows, rng)
    return nodes, forward_samples(nodes, n_rows, rng)


def _given(
    nodes: Sequence[Distribution], case: Case, n_rows: int, rng: np.random.Generator
) -> Iterator[Drawn]:
    """Evidence changes only its ancestors' distributions, so the other nodes are drawn forwards."""
    for drawn, size in posterior_samples(ExactInference(case.bearing_on(nodes)), case, n_rows, rng):
        for node in nodes:
            if node.name not in drawn:
                drawn[node.name] = node.sample(drawn, size, rng)
        yield drawn


def _as_frame(nodes: Sequence[Distribution], columns: Sequence[str], drawn: Drawn) -> pd.DataFrame:
    """Rows as a table would hold them: where "missing" is a state, it is an empty cell again."""
    values: dict[str, Any] = dict(drawn)
    for node in nodes:
        variable = node.family.node
        if isinstance(variable, DiscreteVariable) and variable.flags in drawn:
            values[variable.flags] = np.where(values.pop(node.name), np.nan, drawn[variable.flags])
        elif isinstance(variable, DiscreteVariable):
            values[node.name] = as_categorical(variable, drawn[node.name])
    frame = pd.DataFrame({name: values[name] for name in columns if name in values}, copy=False)
    if texts := [node.name for node in nodes if isinstance(node.family.node, TextVariable)]:
        frame.attrs["text"] = texts
    return frame


def as_categorical(variable: DiscreteVariable, codes: Array) -> pd.Categorical:
    n_shown = variable.n_states - variable.missing_is_state
    signed = codes.astype(np.min_scalar_type(-variable.n_states - 1))
    if variable.missing_is_state:
        signed[signed == n_shown] = -1
    return pd.Categorical.from_codes(signed, variable.labels[:n_shown].rename(None), validate=False)


def posterior_samples(
    inference: ExactInference, case: Case, n_rows: int, rng: np.random.Generator
) -> Iterator[tuple[dict[str, Array], int]]:
    """Blocks of rows, and the size of each."""
    propagation = inference.propagate(case.data, case.soft)
    if propagation.log_evidence == -np.inf:
        raise case.impossible()
    tilts = [g for g in inference._tilted(case.data, case.soft, None) if g.children and g.unknown]
    for batch in blocks(n_rows, _POSTERIOR_BLOCK_ROWS) or [slice(0, 0)]:
        size = batch.stop - batch.start
        codes, rows = propagation.sample(size, rng), case.data.take(np.zeros(size, int))
        drawn = {
            table.name: codes[inference.number[table.name]].astype(code_type([table.node]))
            for table in inference.tables
        }
        for tilted in (own for own in tilts if size):
            rows = with_numbers(rows, tilted.sample(rows, drawn, rng))
        for group in connected(inference.densities):
            if group[0].name in case.data.words:
                drawn[group[0].name] = np.full(size, case.findings[group[0].name], object)
            else:
                block = group_of(inference.densities, [node.name for node in group])
                drawn |= block.filled(_within_range(block, case, rows, drawn, rng), drawn, rng)
        yield drawn, size


def _within_range(
    block: DensityGroup,
    case: Case,
    rows: Dataset,
    states: dict[str, Array],
    rng: np.random.Generator,
) -> Dataset:
    """The rows, with a draw of the block's member that has a range."""
    name = range_in(block, case)
    if name is None or name in rows.numbers or not rows.n_rows:
        return rows
    from scipy.stats import truncnorm

    parts = block.components(name, rows, states)
    # Each row's shares sum to one, so a running total past the row's number picks within it.
    running = truncated_shares(parts, case.ranges[name]).cumsum()
    numbers = np.arange(rows.n_rows)
    first, last = parts.rows.searchsorted(numbers), parts.rows.searchsorted(numbers, "right") - 1
    chosen = running.searchsorted(numbers + rng.random(rows.n_rows)).clip(first, last)
    low, high = (bound[chosen] for bound in standardised(parts, case.ranges[name]))
    values = truncnorm.rvs(
        low, high, parts.means[chosen], parts.deviations[chosen], random_state=rng
    )
    return with_numbers(rows, {name: np.clip(np.atleast_1d(values), *case.ranges[name])})
