"""Unobserved Gaussian nodes whose posterior is tilted by softmax children, or cut by a range."""

from __future__ import annotations

import copy
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bnlab.data.columns import MAX_MAGNITUDE
from bnlab.data.dataset import Dataset, with_numbers
from bnlab.distributions.base import Columns, Distribution, context_states
from bnlab.distributions.gaussian import MAX_BLOCK_CONTEXTS, Gaussian, GaussianGroup, allowed_in
from bnlab.distributions.softmax import SoftmaxNode
from bnlab.elimination.workspace import TooCostlyError
from bnlab.errors import listing
from bnlab.kernels.threads import blocks, one_blas_thread
from bnlab.statistics.families import Family
from bnlab.statistics.tilts import MOST_POINTS, Integrals, Tilts
from bnlab.types import Array

Ranges = Mapping[str, tuple[float, float]]

_BATCH_CELLS = 2**20
_FEWEST_DRAWS, _MOST_DRAWS = 64, 2**18
_COST_OF_A_DRAW = 4  # in points of a grid
_MOST_TRIES = 2**20
_NO_DENSITY = -750  # as a logarithm
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(6)


class Integration(NamedTuple):
    """How many scores one row's integrals may compute. Past that, they are refused or drawn."""

    work: float = 2e8
    seed: int | None = None  # Of the draws, if they are allowed.


PRECISE = Integration()
GOOD_ENOUGH_TO_LEARN = Integration(1e4, seed=0)


class TiltedGroup:
    """Softmax nodes, and the Gaussian nodes that bear on the ``unknown`` numbers that they share.

    As a likelihood it is P(the softmax nodes' states | their discrete parents, what is known of
    the numbers). Its ``axes`` are just the discrete nodes that some of the rows lack.
    """

    def __init__(
        self,
        nodes: Sequence[Distribution],
        unknown: Collection[str],
        given: Mapping[str, Any],
        rows: Dataset,
        ranges: Ranges,
        integration: Integration,
    ) -> None:
        self.children = [node for node in nodes if isinstance(node, SoftmaxNode)]
        self.members = [node for node in nodes if isinstance(node, Gaussian)]
        self.unknown = [node.name for node in self.members if node.name in unknown]
        self.ranges = {name: ranges[name] for name in self.unknown if name in ranges}
        self._given, self._integration = given, integration
        self.nodes = nodes
        every = {axis.name: axis for node in nodes for axis in node.family.discrete}
        self._known = [
            n for n in every if n in rows.column and not rows.has_missing[rows.column[n]]
        ]
        self.axes = tuple(axis for name, axis in every.items() if name not in self._known)

    @cached_property
    def n_contexts(self) -> int:
        if (count := math.prod(axis.n_states for axis in self.axes)) > MAX_BLOCK_CONTEXTS:
            raise TooCostlyError(
                f"An exact answer sums over {count:,} configurations of "
                f"{listing(axis.name for axis in self.axes)}, which softmax nodes tie together; "
                f"the limit is {MAX_BLOCK_CONTEXTS:,}."
            )
        return count

    def add_log_likelihood(self, data: Dataset, rows: slice, total: Array) -> None:
        part = data.take(rows)
        # Each softmax node's flat table has divided by its number of states.
        total += sum(math.log(node.node.n_states) for node in self.children)
        if not self.unknown:
            total += self._with_numbers_known(part)
            return
        contexts, places = np.nonzero(allowed_in(self.axes, part))
        shared = self._shared_by(np.bincount(places).max(initial=1))
        for batch in self._batches(len(places)):
            states = context_states(self.axes, contexts[batch])
            tilts = self._tilts(part.take(places[batch]), states)[2]
            logs = self._integrals(tilts, shared, moments=False).log_mass
            if self.ranges:  # The range has a likelihood of its own.
                alone = Tilts(tilts.offsets[:, :0], tilts.loadings[:, :0], (), tilts.bounds)
                logs -= np.maximum(alone.on_grids(moments=False).log_mass, -1e300)
            total[contexts[batch], places[batch]] += logs

    def posterior(self, data: Dataset, states: Columns, n_sharing: int = 1) -> Integrals:
        """For rows and the states of their ``axes``, of which ``n_sharing`` are of one case.

        The mass is that of the children's states and of the range. The moments are those of the
        ``unknown`` numbers.
        """
        parts = []
        for batch in self._batches(data.n_rows):
            mean, loadings, tilts = self._tilts(data.take(batch), _at(states, batch))
            found = self._integrals(tilts, self._shared_by(n_sharing), moments=True)
            mean = mean + np.einsum("enc,ec->en", loadings, found.mean)
            parts.append((found.log_mass, mean, loadings @ found.covariance @ loadings.mT))
        return Integrals(*map(np.concatenate, zip(*parts, strict=True)))

    def densities(
        self, names: Sequence[str], data: Dataset, states: Columns, log_mass: Array, points: Array
    ) -> Array:
        """``[row, point]``: the posterior density of some unknown numbers, by Bayes' rule.

        ``points`` is ``[point, name]``, or that for each row. ``log_mass`` is the `posterior`'s.
        """
        mean, loadings = self._gaussians.given(data, self._columns(data, states), names)
        points = np.broadcast_to(points, (data.n_rows, *points.shape[-2:]))
        is_possible = np.asarray((np.abs(points) < MAX_MAGNITUDE).all(axis=2))
        for name in self.ranges.keys() & names:
            (low, high), own = self.ranges[name], points[..., names.index(name)]
            is_possible &= (low <= own) & (own <= high)
        triangle = np.linalg.qr(loadings.mT).R.mT
        gaps = np.where(is_possible[..., None], points - mean[:, None], 0)
        squares = (np.linalg.solve(triangle, gaps.mT) ** 2).sum(axis=1)
        volume = np.log(np.abs(np.einsum("rii->ri", triangle)) * math.sqrt(math.tau)).sum(axis=1)
        logs = np.where(is_possible, -squares / 2 - (volume + log_mass)[:, None], -np.inf)
        rows, places = np.nonzero(logs > _NO_DENSITY)
        given = copy.copy(self)
        given.ranges = {name: ends for name, ends in self.ranges.items() if name not in names}
        observed = with_numbers(
            data.take(rows), dict(zip(names, points[rows, places].T, strict=True))
        )
        logs[rows, places] += given.posterior(observed, _at(states, rows), data.n_rows).log_mass
        return np.asarray(np.exp(logs))

    def cdf(self, name: str, data: Dataset, states: Columns, found: Integrals, at: Array) -> Array:
        """``[row, value]``: an unknown number's `densities`, summed over Gauss-Legendre panels."""
        place, (_, loadings, tilts) = self.unknown.index(name), self._tilts(data, states)
        own = loadings[:, place]
        variance = (own**2).sum(axis=1)
        steepness = np.linalg.norm(np.einsum("esc,ec->es", tilts.loadings, own), axis=1) / variance
        reach = np.minimum(20 * np.sqrt(found.covariance[:, place, place]), 8 * np.sqrt(variance))
        ends = found.mean[:, place] + np.outer([-1, 1], reach)
        low, high = ends.clip(*self.ranges.get(name, (-np.inf, np.inf)))
        n_panels = int(np.clip(((high - low) * steepness / 2).max(), 40, 4000))
        step = ((high - low) / n_panels)[:, None]
        at = np.clip(at, low[:, None], high[:, None])
        n_below = np.nan_to_num((at - low[:, None]) // step).astype(int)
        starts = low[:, None] + step * np.hstack(
            [np.tile(np.arange(n_panels), (len(low), 1)), n_below]
        )
        widths = np.hstack([np.tile(step, n_panels), at - starts[:, n_panels:]])
        points = (starts[..., None] + widths[..., None] * (1 + _POINTS) / 2).reshape(
            len(low), -1, 1
        )
        heights = self.densities([name], data, states, found.log_mass, points)
        areas = heights.reshape(*widths.shape, -1) @ _WEIGHTS * widths / 2
        running = np.pad(areas[:, :n_panels].cumsum(axis=1), ((0, 0), (1, 0)))
        below = np.take_along_axis(running, n_below, 1) + areas[:, n_panels:]
        return np.asarray(below / running[:, -1:])

    def moments(self, data: Dataset, states: Columns) -> tuple[Array, Array]:
        """``[unknown number, row]``: the posterior means and variances."""
        if self.children:
            found = self.posterior(data, states)
            return found.mean.T, np.einsum("rii->ir", found.covariance)
        columns = {name: data.states(name) for name in self._known} | dict(states)
        means, variances = np.empty((2, len(self.unknown), data.n_rows))
        for batch in self._batches(data.n_rows):
            mean, loadings = self._gaussians.given(
                data.take(batch), _at(columns, batch), self.unknown
            )
            means[:, batch], variances[:, batch] = mean.T, (loadings**2).sum(axis=2).T
        return means, variances

    def draws(
        self, data: Dataset, states: Columns, n: int, rng: np.random.Generator
    ) -> tuple[Columns, Array]:
        """The unknown numbers ``[row, draw]``, and the draws' shares of their rows."""
        mean, loadings, tilts = self._tilts(data, states)
        with one_blas_thread():
            _, z, logs = zip(*tilts.draws(n, rng), strict=True)
        values, shares = mean[..., None] + loadings @ np.concatenate(z), np.concatenate(logs)
        shares = np.exp(shares - shares.max(axis=1, keepdims=True))
        columns = dict(zip(self.unknown, values.swapaxes(0, 1), strict=True))
        return columns, shares / shares.sum(axis=1, keepdims=True)

    def sample(self, data: Dataset, states: Columns, rng: np.random.Generator) -> Columns:
        """An exact draw of each row's unknown numbers."""
        mean, loadings, tilts = self._tilts(data, states)
        if (z := tilts.sample(rng, _MOST_TRIES)) is None:
            raise TooCostlyError(
                f"The states of {listing(node.name for node in self.children)} confine "
                f"{listing(self.unknown)} too narrowly for exact samples. Observe more of these."
            )
        drawn = dict(
            zip(self.unknown, (mean + np.einsum("enc,ec->en", loadings, z)).T, strict=True)
        )
        return drawn | {name: drawn[name].clip(*ends) for name, ends in self.ranges.items()}

    @cached_property
    def _gaussians(self) -> GaussianGroup:
        """A parent that is known needs no distribution, so a plain root stands in for it."""
        own = {node.name for node in self.members}
        outside = dict.fromkeys(n for node in self.members for n in node.inputs if n not in own)
        roots = [
            node
            if node.is_constant
            else Gaussian.standard(Family(node.family.node, (), "gaussian"))
            for node in map(self._given.__getitem__, outside)
        ]
        return GaussianGroup([*roots, *self.members])

    def _batches(self, n_rows: int) -> Sequence[slice]:
        width = len(self._gaussians.members) + sum(node.node.n_states for node in self.children)
        return blocks(n_rows, max(1, _BATCH_CELLS // (width * len(self.unknown)))) or [slice(0)]

    def _shared_by(self, n_entries: int) -> Integration:
        return self._integration._replace(work=self._integration.work / n_entries)

    def _columns(self, data: Dataset, states: Columns) -> dict[str, Any]:
        inputs = (self._given[name] for node in self.children for name in node.inputs)
        constants = {node.name: node.intercept[0] for node in inputs if node.is_constant}
        return {n: data.states(n) for n in self._known} | dict(states) | data.numbers | constants

    def _with_numbers_known(self, data: Dataset) -> Array:
        """``[configuration, row]`` of one softmax node, whose own axis is the last."""
        (node,), size = self.children, data.n_rows
        above = [axis for axis in self.axes if axis.name != node.name]
        columns = self._columns(data, {axis.name: np.zeros(size, int) for axis in above})
        scores = node.scores(columns, size)[None]
        for axis in above:
            effects = node.effects[node.axes.index(axis)].T
            scores = (scores[:, None] + (effects - effects[0])[..., None]).reshape(
                -1, *scores.shape[1:]
            )
        scores -= scores.max(axis=1, keepdims=True)
        scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True))
        if node.name in self._known:
            return np.asarray(scores[:, columns[node.name], np.arange(size)])
        return scores.reshape(-1, size)

    def _tilts(self, data: Dataset, states: Columns) -> tuple[Array, Array, Tilts]:
        """The unknown numbers as mean + loadings × z, for a standard Gaussian z; and z's tilts."""
        if len(self.ranges) > 1:
            raise TooCostlyError(
                f"There is no exact answer with a range for each of {listing(self.ranges)}, which "
                "arcs join."
            )
        columns, rows, bounds = self._columns(data, states), np.arange(data.n_rows), None
        mean, loadings = self._gaussians.given(data, columns, self.unknown)
        if not data.n_rows:  # The shapes must still allow for a range.
            loadings = np.zeros((0, len(self.unknown), 1))
        for name, ends in self.ranges.items():
            # The coordinates are turned so that the first is this number, in standard units.
            place = self.unknown.index(name)
            turn, length = np.linalg.qr(loadings[:, place, :, None], mode="complete")
            loadings = loadings @ turn * np.sign(length[:, :1])
            bounds = (np.array(ends)[:, None] - mean[:, place]) / loadings[:, place, 0]
        columns |= dict(zip(self.unknown, mean.T, strict=True))
        offsets, slopes = [np.zeros((len(rows), 0))], [loadings[:, :0]]
        for node in self.children:
            by_input = dict(zip(node.inputs, node.slopes.T, strict=True))
            none = np.zeros(node.node.n_states)
            own = np.column_stack([by_input.get(name, none) for name in self.unknown]) @ loadings
            scores, state = node.scores(columns, len(rows)).T, columns[node.name]
            offsets.append(scores - scores[rows, state, None])
            slopes.append(own - own[rows, state, None])
        marks = tuple(np.cumsum([node.node.n_states for node in self.children]).tolist())
        return mean, loadings, Tilts(np.hstack(offsets), np.hstack(slopes), marks, bounds)

    def _integrals(self, tilts: Tilts, integration: Integration, *, moments: bool) -> Integrals:
        tilts, turn = tilts.principal()
        affordable = min(integration.work / max(tilts.offsets.shape[1], 1), MOST_POINTS)
        is_large = tilts.n_points > max(affordable, _COST_OF_A_DRAW * _FEWEST_DRAWS)
        if is_large.any() and integration.seed is None:
            raise TooCostlyError(
                f"Integrating {listing(self.unknown)} out of "
                f"{listing(node.name for node in self.children)} takes too many points: too many "
                "of these are unobserved, or their effects are too steep."
            )
        with one_blas_thread():
            found = tilts.take(~is_large).on_grids(moments=moments)
            if is_large.any():
                n = int(np.clip(affordable / _COST_OF_A_DRAW, _FEWEST_DRAWS, _MOST_DRAWS))
                rng = np.random.default_rng(integration.seed)
                drawn = tilts.take(is_large).on_draws(n, rng, moments=moments)
                order = np.argsort(is_large, kind="stable").argsort()
                found = Integrals(
                    *(np.concatenate(both)[order] for both in zip(found, drawn, strict=True))
                )
        if not moments:
            return found
        mean = np.einsum("eab,eb->ea", turn, found.mean)
        return Integrals(found.log_mass, mean, turn @ found.covariance @ turn.mT)


def _at(columns: Columns, rows: Array | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def tilted_groups(
    nodes: Sequence[Distribution],
    rows: Dataset,
    wanted: Collection[str] | None,
    ranges: Ranges,
    integration: Integration,
) -> Iterator[TiltedGroup]:
    """Of nodes given parents first, those that bear on the rows and on ``wanted``, or else all.

    Two unknown numbers are in one group if one node's family has both.
    """
    named = {node.name: node for node in nodes}
    needed = {*(named if wanted is None else wanted), *rows.variables, *ranges}
    for node in reversed(nodes):
        if node.name in needed:
            needed.update(node.family.names)
    acting = [
        n for n in nodes if n.name in needed and n.takes_numeric_parents and not n.is_constant
    ]
    unknown = {
        node.name
        for node in acting
        if not node.tables and (node.name not in rows.numbers or rows.is_missing(node.name).any())
    }
    groups: dict[str, list[Distribution]] = {}
    leader = {name: name for name in unknown}
    for node in acting:
        joined = list(dict.fromkeys(leader[n] for n in node.family.names if n in unknown))
        if joined or node.tables:
            groups[node.name] = [*(n for old in joined for n in groups.pop(old, ())), node]
            leader |= {n.name: node.name for n in groups[node.name] if n.name in unknown}
    for group in groups.values():
        yield TiltedGroup(group, unknown, named, rows, ranges, integration)
