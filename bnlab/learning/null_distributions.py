"""What G² does under independence where the χ² distribution is a poor guide to it.

That is so with rare states, with small groups of numbers, and with numbers that have heavy tails.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bnlab.data.dataset import Dataset
from bnlab.kernels.independence import expected_terms
from bnlab.kernels.threads import one_blas_thread
from bnlab.statistics.counts import group_rows
from bnlab.types import Array

# An error in the mean of less than this many deviations moves a 5% test by under half a point.
_NEGLIGIBLE_SHIFT = 0.05
_ROWS_FOR_CURVES, _CURVED = 20, 0.02
_ROWS_FOR_SHAPE = 5000


def p_values(statistic: Any, freedom: Any, mean: Any, variance: Any = 0.0) -> Array:
    """By χ², scaled to a statistic's true ``mean`` and ``variance`` where those are larger.

    With only the mean, this is Bartlett's correction; with both, Satterthwaite's approximation.
    """
    from scipy.special import chdtrc

    with np.errstate(all="ignore"):
        is_off = mean - freedom >= _NEGLIGIBLE_SHIFT * np.sqrt(2 * freedom)
        scale = np.where(
            is_off, np.maximum(np.divide(mean, freedom), np.divide(variance, 2 * mean)), 1
        )
        found = chdtrc(np.where(is_off, mean / scale, freedom), statistic / scale)
    return np.where((statistic <= 0) | (freedom <= 0), 1.0, found)


def p_value(statistic: float, freedom: float, mean: float, variance: float = 0.0) -> float:
    return float(p_values(statistic, freedom, mean, variance))


def contexts_of(data: Dataset, columns: Sequence[int]) -> Array:
    """Each row's place among the configurations of these discrete columns that occur."""
    return group_rows(data.codes, data.slots, columns)[1]


def expected_g_squared(data: Dataset, one: int, other: int, given: Sequence[int]) -> float:
    """The exact mean of G² over the tables with these margins, whose cells are hypergeometric."""
    contexts = contexts_of(data, given)
    (ours, rows, n_rows), (theirs, columns, n_columns) = (
        _margins(data, contexts, column) for column in (one, other)
    )
    # Every row total meets every column total of its context.
    first, count = theirs.searchsorted(ours), np.bincount(theirs)[ours]
    row = np.repeat(np.arange(len(ours)), count)
    column = np.arange(count.sum()) + np.repeat(first - (count.cumsum() - count), count)
    sizes = np.maximum(np.bincount(ours, rows * n_rows), np.bincount(theirs, columns * n_columns))
    terms = np.empty(len(row))
    expected_terms(rows[row], columns[column], sizes[ours[row]], terms)
    return float((terms * n_rows[row] * n_columns[column]).sum())


def _margins(data: Dataset, contexts: Array, column: int) -> tuple[Array, Array, Array]:
    """The distinct totals of a column's states: each one's context, size, and number of states."""
    keys = contexts * data.slots[column] + data.codes[column]
    if keys.max() < 4 * len(keys):
        cells = np.flatnonzero(totals := np.bincount(keys, data.weights))
        totals = totals[cells]
    else:
        cells, places = np.unique(keys, return_inverse=True)
        totals = np.bincount(places, data.weights)
    totals = np.maximum(totals.round(), 1)
    distinct, counts = np.unique(cells // data.slots[column] + 1j * totals, return_counts=True)
    return distinct.real.astype(np.intp), distinct.imag, counts


def regression_moments(sizes: Array, n_coefficients: int) -> Array:
    """What regressions in groups of these sizes add to the freedom, mean and variance of G².

    Each residual sum of squares is χ², and the logarithm of that has known moments (Box 1949).
    """
    from scipy.special import digamma, polygamma

    half = (sizes - n_coefficients) / 2
    mean = n_coefficients - sizes * (digamma(half) - np.log(half))
    variance = sizes**2 * polygamma(1, half) - 2 * sizes
    return np.array([len(sizes) * (n_coefficients + 1), mean.sum(), variance.sum()])


def is_curved(data: Dataset, name: str, groups: Array, inputs: Sequence[str]) -> bool:
    """Whether curves in the inputs explain more of a number than a line in each group does."""
    if not inputs or data.n_rows < _ROWS_FOR_CURVES * len(inputs):
        return False
    numbers, weights = [data.numbers[each] for each in inputs], data.row_weights
    left = np.column_stack([data.numbers[name], *_curves(numbers)])
    for rows in _rows_by_context(groups):
        left[rows] = _unexplained(left[rows], [x[rows] for x in numbers], weights[rows])
    after = _unexplained(left[:, :1], list(left[:, 1:].T.round(12)), weights)[:, 0]
    gain = np.log((weights @ left[:, 0] ** 2 or 1) / (weights @ after**2 or 1e-300))
    return p_value(weights.sum() * gain, 6 * len(inputs), 0) < _CURVED


def residuals(
    data: Dataset, name: str, contexts: Array, inputs: Sequence[str], *, curves: bool
) -> Array:
    """What lines or curves in the inputs leave of a number in each context, in deviations."""
    left, weights = np.zeros(data.n_rows), data.row_weights
    for rows in _rows_by_context(contexts):
        basis = [data.numbers[each][rows] for each in inputs]
        basis = _curves(basis) if curves else basis
        own = _unexplained(data.numbers[name][rows, None], basis, weights[rows])[:, 0]
        left[rows] = own / (np.sqrt(weights[rows] @ own**2 / weights[rows].sum()) or 1)
    return left


def _curves(numbers: Sequence[Array]) -> list[Array]:
    """Polynomials in each number, which follow its tails, and in its rank, for the rest."""
    ranks = [np.sort(x).searchsorted(x) / len(x) - 0.5 for x in numbers]
    centred = [(x - x.mean()) / (np.ptp(x) or 1) for x in numbers]
    cubics = [power for x in (*centred, *ranks) for power in (x, x * x, x * x * x)]
    return [*cubics, *((x * x) ** 2 for x in centred)]


def plain_columns(data: Dataset) -> Array:
    """By numeric column: whether it looks Gaussian, and is no curve in any other.

    The textbook's test of two numbers is exact if either is such a one. The first check is that of
    Shapiro and Francia, in Royston's (1993) approximation, on at most a few thousand rows.
    """
    from scipy.special import ndtri

    if not data.numbers:
        return np.zeros(0, bool)
    values = np.array([x[:: -(-data.n_rows // _ROWS_FOR_SHAPE)] for x in data.numbers.values()])
    size = values.shape[-1]
    if size < _ROWS_FOR_CURVES or np.isnan(values).any():
        return np.zeros(len(values), bool)

    def standardised(rows: Array) -> Array:
        rows = rows - rows.mean(axis=-1, keepdims=True)
        return np.asarray(rows / np.sqrt(np.einsum("...i,...i", rows, rows) + 1e-300)[..., None])

    values = standardised(values - values[:, :1])
    quantiles = standardised(ndtri((np.arange(size) + 0.625) / (size + 0.25)))
    u, v = np.log(size), np.log(np.log(size))
    limit = 1.0521 * (v - u) - 1.2725 + ndtri(1 - _CURVED) * (1.0308 - 0.26758 * (v + 2 / u))
    with one_blas_thread():
        is_plain = 1 - (np.sort(values) @ quantiles) ** 2 < np.exp(limit)
        unexplained = 1 - (values @ values.T) ** 2
        for power in values * values, values * values * values:
            curves = standardised(power - values * np.einsum("ji,ji->j", power, values)[:, None])
            bends = size * (values @ curves.T) ** 2
            is_plain &= (bends <= ndtri(_CURVED / 4 / len(values)) ** 2 * unexplained + 1e-9).all(1)
    return np.asarray(is_plain)


def has_heavy_tails(data: Dataset, standardised: Array) -> bool:
    """Whether the kurtosis is a standard error above a Gaussian's."""
    kurtosis = np.average(standardised**4, weights=data.weights)
    return bool(kurtosis - 3 > np.sqrt(24 / data.total_weight))


def normal_scores(data: Dataset, values: Array, contexts: Array, blur: float, seed: int) -> Array:
    """Gaussian quantiles in the values' order, within each context.

    Values that tie, or that are within about ``blur`` of each other, are ordered at random.
    """
    from scipy.special import ndtri

    scores, weights = np.empty(data.n_rows), data.row_weights
    noise = np.random.default_rng(seed).normal(size=data.n_rows)
    values = values + blur * noise
    for rows in _rows_by_context(contexts):
        rows = rows[np.lexsort((noise[rows], values[rows]))]
        scores[rows] = ndtri((weights[rows].cumsum() - weights[rows] / 2) / weights[rows].sum())
    return scores


def p_value_of_residuals(data: Dataset, pair: Sequence[int], contexts: Array) -> float:
    """Whether two categories still covary once smooth curves in the numbers are taken from each.

    It assumes nothing of how the numbers are distributed (after Shah and Peters 2020).
    """
    statistic = freedom = mean = 0.0
    weights = data.row_weights
    for rows in _rows_by_context(contexts):
        numbers, root = [x[rows] for x in data.numbers.values()], np.sqrt(weights[rows, None])
        basis, spans = _curves(numbers), []
        for codes in data.codes[np.ix_(np.array(pair), rows)]:
            indicators = (codes[:, None] == np.unique(codes)).astype(float)
            left = root * _unexplained(indicators, basis, weights[rows])
            directions, lengths, _ = np.linalg.svd(left, full_matrices=False)
            spans.append(directions[:, lengths > 1e-6 * root.max()])
        size = max(weights[rows].sum() - len(basis) - 1, 0)
        leverages = [(span**2).sum(axis=1) for span in spans]
        statistic += size * ((spans[0].T @ spans[1]) ** 2).sum()
        freedom += spans[0].shape[1] * spans[1].shape[1]
        mean += size * (leverages[0] * leverages[1] / weights[rows]).sum()
    return p_value(statistic, freedom, mean)


def _rows_by_context(contexts: Array) -> Iterator[Array]:
    yield from np.split(contexts.argsort(kind="stable"), np.bincount(contexts).cumsum()[:-1])


def _unexplained(values: Array, inputs: Sequence[Array], weights: Array) -> Array:
    """The residuals of each column of ``values`` in a weighted regression on the inputs."""
    scaled = ((each - each[0]) / (np.ptp(each) or 1) for each in inputs)
    design, root = np.column_stack([np.ones(len(values)), *scaled]), np.sqrt(weights)[:, None]
    values = values - values[0]
    return np.asarray(values - design @ np.linalg.lstsq(root * design, root * values)[0])


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) step-down adjustment for several tests. Undefined tests do not count."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw)[: np.count_nonzero(~np.isnan(raw))]
    adjusted = raw.copy()
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return [float(p_value) for p_value in adjusted]
