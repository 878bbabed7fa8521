"""Shapley values: each attribute's part in an answer, averaged over the orders of revealing them.

An attribute that is not yet revealed is summed out exactly, so the values depend on the model's
distribution and not on its graph.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bnlab.checks import check_whole, generator
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import column_name
from bnlab.data.words import Words
from bnlab.elimination.normalising import log_sum
from bnlab.errors import BnlabError, unknown, warn
from bnlab.kernels.threads import blocks
from bnlab.progress import reporter
from bnlab.types import Array, RandomState

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier


MOST_EXACT = 16  # Exact values take every subset of this many attributes.

_ROWS_TO_SPEND = 2**16
_FEWEST_ORDERS = 16
_MOST_ANSWERS = 2**25
_SCALES = ("probability", "log-odds")
_CELLS_AT_ONCE, _QUESTIONS_AT_ONCE = 2**22, 2**13


@dataclass(frozen=True, eq=False)
class Revealing:
    """A model's posteriors for some rows, given only some of the ``columns`` of each."""

    model: BayesClassifier
    data: Dataset
    columns: Sequence[str]

    def log_posteriors(self, rows: Array, ranks: Array, steps: Array) -> Array:
        """``[order, step, class state]``: each order's row, with the columns ranked before."""
        n_steps, parts, report = len(steps), [], reporter()
        size = np.clip(_CELLS_AT_ONCE // (len(self.data.variables) + 1), 1, _QUESTIONS_AT_ONCE)
        for block in blocks(len(ranks) * n_steps, int(size)):
            order, step = np.divmod(np.arange(block.start, block.stop), n_steps)
            by_column = dict(zip(self.columns, steps[step] > ranks[order].T, strict=True))
            by_node = {n: by_column.get(column_name(v)) for n, v in self.data.variables.items()}
            asked = masked(self.data.take(rows[order]), by_node)
            parts.append(self.model._log_scores(asked))
            report(f"Shapley values: {block.stop / len(ranks) / n_steps:.0%} done.")
        log_joint = np.concatenate(parts)
        return np.reshape(log_joint - log_sum(log_joint)[:, None], (len(ranks), n_steps, -1))

    def along(self, row: int | Array, ranks: Array) -> Array:
        """The same at every step, from no column to all."""
        steps = np.arange(len(self.columns) + 1)
        return self.log_posteriors(np.broadcast_to(row, len(ranks)), ranks, steps)


def values(
    case: Revealing, place: int, scale: str, samples: int | None, random_state: RandomState
) -> tuple[Array, Array]:
    """By column, the values for the class state at ``place``, and their standard errors."""
    if scale not in _SCALES:
        raise unknown("scale", scale, _SCALES)

    def worth(log_posteriors: Array) -> Array:
        own = log_posteriors[..., place]
        if scale == "probability":
            return np.asarray(np.exp(own))
        odds = own - np.logaddexp.reduce(np.delete(log_posteriors, place, axis=-1), axis=-1)
        if not np.isfinite(odds).all():
            raise BnlabError("A probability is 0 or 1, so use the scale 'probability'.")
        return np.asarray(odds)

    width = len(case.columns)
    if not width or (samples is None and width <= MOST_EXACT):
        return _exact_values(case, worth), np.zeros(width)
    n_orders = usual_orders(width) if samples is None else samples
    check_whole("samples", n_orders, 4, _MOST_ANSWERS // (width + 1))
    n_orders = max(n_orders, _FEWEST_ORDERS)  # Fewer orders give no usable standard error.
    found, errors = _sampled_values(case, worth, n_orders, generator(random_state))
    if samples is None:
        warn(
            f"{width} attributes are too many for exact Shapley values, so {n_orders:,} orders "
            f"were sampled. The largest standard error is {errors.max():.2g}."
        )
    return found, errors


def _exact_values(case: Revealing, worth: Callable[[Array], Array]) -> Array:
    """By column, from every subset. ``worth`` turns log posteriors into what is shared out."""
    width = len(case.columns)
    subsets = np.arange(2**width)
    shown = (subsets[:, None] >> np.arange(width) & 1).astype(bool)
    # A subset is the first step of an order that ranks its members 0, and the others 1.
    worths = worth(case.log_posteriors(np.zeros_like(subsets), ~shown, np.array([1]))[:, 0])
    sizes = shown.sum(axis=1)
    chance = np.array([1 / (width * math.comb(width - 1, size)) for size in range(width)])
    values = np.empty(width)
    for place in range(width):
        before = subsets[~shown[:, place]]
        gains = worths[before | 1 << place] - worths[before]
        values[place] = (chance[sizes[before]] * gains).sum()
    return values


def _sampled_values(
    case: Revealing, worth: Callable[[Array], Array], n_orders: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """By column, the estimates and their standard errors. The estimates still add up exactly."""
    from scipy.special import ndtr, stdtrit

    ranks = random_ranks(n_orders, len(case.columns), rng)
    gains = np.take_along_axis(np.diff(worth(case.along(0, ranks)), axis=1), ranks, axis=1)
    by_pair = gains.reshape(2, -1, len(case.columns)).mean(axis=0)
    means, n_pairs = by_pair.mean(axis=0), len(by_pair)
    # Gains are skewed, and a column's rare large one may not have been drawn. So each column's
    # variance counts the largest deviation of any column once, and is widened by Student's t.
    squares = (by_pair - means) ** 2
    variances = (squares.sum(axis=0) + squares.max()) / (n_pairs - 1)
    return means, np.sqrt(variances / n_pairs) * stdtrit(n_pairs - 1, ndtr(2)) / 2


def usual_orders(width: int) -> int:
    return max(_ROWS_TO_SPEND // (width + 1) // 2 * 2, _FEWEST_ORDERS)


def random_ranks(n_orders: int, width: int, rng: np.random.Generator) -> Array:
    """Random orders and then their reverses, whose errors partly cancel."""
    ranks = rng.random((-(-n_orders // 2), width)).argsort(axis=1)
    return np.vstack([ranks, width - 1 - ranks])


def masked(data: Dataset, shown: Mapping[str, Array | None]) -> Dataset:
    """The rows with each node observed only where its mask is true. None leaves it as it is."""
    masks = {name: mask for name, mask in shown.items() if mask is not None}
    codes, numbers, words = data.codes.copy(), dict(data.numbers), dict(data.words)
    for name, mask in masks.items():
        if name in data.column:
            codes[data.column[name], ~mask] = data.slots[data.column[name]] - 1
        elif name in numbers:
            numbers[name] = np.where(mask, numbers[name], np.nan)
        else:
            text = words[name]
            counts = text.counts.multiply(mask[:, None]).tocsr()
            counts.eliminate_zeros()
            words[name] = Words(counts, text.vocabulary, text.present & mask)
    return Dataset(data.variables.values(), codes, numbers, words)
