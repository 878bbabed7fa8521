"""Class counts in the contexts that some rows ask about, one parent deeper at a time.

No table is built. The query rows number their contexts, and the counted rows are dropped as soon
as they match none, so memory follows the query rows and not the product of the state counts.
Context 0 stands for a missing value on the query side, and for no match on the counted side.

``own[row]`` is the weight that an queries row itself has among the counted ones, under the class
``own_class[row]``. It is subtracted, which gives the answer of a model fitted without it.
"""

import math

import numpy as np

from bnlab.kernels.compiler import kernel, lean_kernel
from bnlab.types import Array

SMALLEST_FACTOR = 1e-35  # Eight of these multiply without underflow.
FACTORS_PER_PRODUCT = 8

_HASH_MULTIPLIER = 0x61C8864680B583EB
_ROWS_PER_LOGARITHM = 32
_OUTLIER_ALLOWANCE = 0.02  # Keeps a few hopeless rows from deciding which parent is best.
_FAILURES_ALLOWED = 2


def new_index(n_queries: int) -> Array:
    """Scratch space for numbering contexts: rows of numbers, of keys, and of the slots in use."""
    return np.zeros((3, 1 << (8 * n_queries + 256).bit_length()), np.int64)


@lean_kernel
def _hashed_slot(index: Array, key: int) -> int:
    mask = index.shape[1] - 1
    slot = (key * _HASH_MULTIPLIER >> 32) & mask
    while index[0, slot] and index[1, slot] != key:
        slot = (slot + 1) & mask
    return int(slot)


@lean_kernel
def _number(
    contexts: Array, states: Array, slots: int, direct: bool, index: Array, longer: Array
) -> int:
    """Number the query rows' contexts once extended by a column, and return how many there are."""
    count = 0
    for row in range(len(contexts)):
        number = 0
        if contexts[row] and states[row] != slots - 1:
            key = contexts[row] * slots + states[row]
            slot = key if direct else _hashed_slot(index, key)
            number = index[0, np.uint64(slot)]
            if not number:
                index[2, count] = slot
                number = count = count + 1
                index[0, slot], index[1, slot] = number, key
        longer[row] = number
    return count


@lean_kernel
def _forget(index: Array, count: int) -> None:
    for place in range(count):
        index[0, index[2, place]] = 0


@lean_kernel
def _extend(
    contexts: Array,
    n_contexts: int,
    queries: Array,
    counted: Array,
    slots: int,
    live: Array,
    n_live: int,
    classes: Array,
    weights: Array,
    index: Array,
    longer: Array,
    still_live: Array,
    counts: Array,
) -> tuple[int, int]:
    """Extend both sides by a column and count by class. ``live[i]`` is a row and its context."""
    direct = (n_contexts + 1) * slots <= index.shape[1]
    count = _number(contexts, queries, slots, direct, index, longer)
    for context in range(count + 1):
        for label in range(counts.shape[1]):
            counts[context, label] = 0.0
    kept = 0
    for place in range(n_live):
        row = live[place, 0]
        key = live[place, 1] * slots + counted[row]
        number = index[0, np.uint64(key if direct else _hashed_slot(index, key))]
        counts[np.uint64(number), classes[row]] += weights[row]
        still_live[np.uint64(kept), 0], still_live[np.uint64(kept), 1] = row, number
        kept += number != 0
    _forget(index, count)
    return count, kept


@kernel
def multiply_likelihoods(
    counted: Array,
    classes: Array,
    weights: Array,
    queries: Array,
    own_class: Array,
    own: Array,
    slots: Array,
    families: Array,
    backs_off: bool,
    prior: Array,
    strength: Array,
    index: Array,
    product: Array,
) -> None:
    """Multiply ``product[depth, row, class]`` by P(node | class, its first ``depth`` parents).

    A row of ``families`` is the node's column, then its parents', padded with -1. An estimate is
    (count + s × base) / (total + s) with s = ``strength[family, depth]``. The base is the last
    estimate if it ``backs_off``, and otherwise ``prior[family, state]``. A missing value in the
    node gives no factor, and a missing value in a parent ends the list of parents there.
    """
    n_depths, n_queries, n_classes = product.shape
    live, in_cell = np.empty((len(classes), 2), np.uint32), np.empty((len(classes), 2), np.uint32)
    contexts, cells = np.empty(n_queries, np.uint32), np.empty(n_queries, np.uint32)
    totals, counts = np.empty((n_queries + 2, n_classes)), np.empty((n_queries + 2, n_classes))
    estimate, base = np.empty((n_queries, n_classes)), np.empty(n_queries)
    for family in range(len(families)):
        node = families[family, 0]
        missing_code, n_live, n_contexts = slots[node] - 1, int(np.int64(0)), int(np.int64(1))
        for label in range(n_classes):
            totals[1, label] = 0.0
        for row in range(len(classes)):
            if counted[node, row] != missing_code:
                live[n_live, 0], live[n_live, 1] = row, 1
                totals[1, classes[row]] += weights[row]
                n_live += 1
        for row in range(n_queries):
            contexts[row] = queries[node, row] != missing_code
        for depth in range(n_depths):
            column = families[family, depth]
            if column >= 0:
                if depth:
                    n_contexts, n_live = _extend(
                        contexts, n_contexts, queries[column], counted[column], slots[column],
                        live, n_live, classes, weights, index, contexts, live, totals,
                    )  # fmt: skip
                _extend(
                    contexts, n_contexts, queries[node], counted[node], slots[node],
                    live, n_live, classes, weights, index, cells, in_cell, counts,
                )  # fmt: skip
            if not depth:
                seen = 0.0
                for label in range(n_classes):
                    seen += totals[1, label]
                for row in range(n_queries):
                    base[row] = prior[family, queries[node, row]] if contexts[row] else 1.0
                    if backs_off and contexts[row]:
                        same = 1.0 - own[row]
                        for label in range(n_classes):
                            same += counts[cells[row], label]
                        base[row] = same / (seen - own[row] + missing_code)
                    for label in range(n_classes):
                        estimate[row, label] = base[row]
            if column >= 0:
                _smooth(
                    contexts, cells, totals, counts, own_class, own,
                    strength[family, depth], backs_off, base, estimate,
                )  # fmt: skip
            factors, running = estimate.reshape(-1), product[depth].reshape(-1)
            for cell in range(len(factors)):
                running[cell] *= factors[cell] + SMALLEST_FACTOR


@lean_kernel
def _smooth(
    contexts: Array,
    cells: Array,
    totals: Array,
    counts: Array,
    own_class: Array,
    own: Array,
    strength: float,
    backs_off: bool,
    base: Array,
    estimate: Array,
) -> None:
    strength += SMALLEST_FACTOR  # With no smoothing, an empty context gives the base and not 0/0.
    for row in range(len(contexts)):
        context, cell, mine = contexts[row], cells[row], own_class[row]
        if context:
            if not backs_off:
                for label in range(estimate.shape[1]):
                    estimate[row, label] = base[row]
            without = (max(counts[cell, mine] - own[row], 0.0) + strength * estimate[row, mine]) / (
                max(totals[context, mine] - own[row], 0.0) + strength
            )
            for label in range(estimate.shape[1]):
                estimate[row, label] = (counts[cell, label] + strength * estimate[row, label]) / (
                    totals[context, label] + strength
                )
            estimate[row, mine] = without


@kernel
def refine_posteriors(
    counted: Array,
    classes: Array,
    weights: Array,
    queries: Array,
    own_class: Array,
    own: Array,
    slots: Array,
    parents: Array,
    strength: float,
    index: Array,
    posterior: Array,
) -> None:
    """Take ``posterior[row, class]`` from the marginal to P(class | parents), backing off."""
    n_queries, n_classes = posterior.shape
    live, contexts = np.empty((len(classes), 2), np.uint32), np.empty(n_queries, np.uint32)
    counts = np.empty((n_queries + 2, n_classes))
    for row in range(len(classes)):
        live[row, 0], live[row, 1] = row, 1
    for row in range(n_queries):
        contexts[row] = 1
    n_contexts, n_live = int(np.int64(1)), len(classes)
    for column in parents:
        n_contexts, n_live = _extend(
            contexts, n_contexts, queries[column], counted[column], slots[column],
            live, n_live, classes, weights, index, contexts, live, counts,
        )  # fmt: skip
        for row in range(n_queries):
            if contexts[row]:
                total = strength - own[row]
                for label in range(n_classes):
                    count = counts[contexts[row], label]
                    total += count
                    posterior[row, label] = count + strength * posterior[row, label]
                posterior[row, own_class[row]] -= own[row]
                for label in range(n_classes):
                    posterior[row, label] = max(posterior[row, label] / total, SMALLEST_FACTOR)


@kernel
def choose_class_parents(
    codes: Array,
    classes: Array,
    weights: Array,
    own: Array,
    slots: Array,
    offers: Array,
    n_offered: int,
    strength: float,
    likelihood: Array,
    index: Array,
    counts: Array,
    parents: Array,
) -> int:
    """Add parents to the class while its leave-one-out likelihood grows, and return how many.

    Each step takes the best of the first ``n_offered`` unused columns in its row of ``offers``.
    ``likelihood[row]`` starts as the prior of the row's class. ``counts[row + 1, class + 1]`` is
    zeroed scratch space.
    """
    n_rows, total = len(classes), counts.shape[1] - 1
    contexts, cells = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    for row in range(n_rows):
        contexts[row] = 1
    n_contexts, n_parents, failures, reached = 1, 0, 0, -math.inf
    for step in range(len(offers)):
        best, tried = -1, 0
        # The pass after the last offer applies the best one.
        for place in range(offers.shape[1] + 1):
            applying = tried == n_offered or place == offers.shape[1]
            column = best if applying else offers[step, place]
            for parent in range(n_parents):
                column = -1 if parents[parent] == column else column
            if column >= 0:
                direct = (n_contexts + 1) * slots[column] <= index.shape[1]
                count = _number(contexts, codes[column], slots[column], direct, index, cells)
                _forget(index, count)
                for row in range(n_rows):
                    counts[cells[row], classes[row]] += weights[row]
                    counts[cells[row], total] += weights[row]
                score, running = 0.0, 1.0
                for row in range(n_rows):
                    cell, chance = cells[row], likelihood[row]
                    if cell:
                        chance = (counts[cell, classes[row]] - own[row] + strength * chance) / (
                            counts[cell, total] - own[row] + strength
                        )
                    if applying:
                        likelihood[row], contexts[row] = chance, cell
                    elif weights[row] == 1:
                        running *= chance + _OUTLIER_ALLOWANCE
                    else:
                        score += weights[row] * math.log(chance + _OUTLIER_ALLOWANCE)
                    if row % _ROWS_PER_LOGARITHM == 0 or row == n_rows - 1:
                        score, running = score + math.log(running), 1.0
                for row in range(n_rows):
                    counts[cells[row], classes[row]] = counts[cells[row], total] = 0.0
                tried += 1
                if applying:
                    parents[n_parents], n_contexts = column, count
                    n_parents += 1
                elif score > reached + 1e-9:
                    best, reached = column, score
            if applying:
                break
        failures += best < 0
        if failures == _FAILURES_ALLOWED:
            break
    return n_parents
