"""The marginal likelihood of tables of counts, averaged over several Dirichlet priors."""

import math

from bnlab.kernels.compiler import inner_kernel, lean_kernel
from bnlab.types import Array


@inner_kernel
def _add_terms(counts: Array, start: int, stop: int, table: Array, sign: int, sums: Array) -> None:
    for row in range(len(counts)):
        for slot in range(start, stop):
            count = counts[row, slot]
            if count == 0:
                continue
            if count < len(table) and count == int(count):
                for prior in range(len(sums)):
                    sums[prior] += sign * table[int(count), prior]
            else:
                for prior in range(len(sums)):
                    pseudo_count = table[0, prior]
                    rising = math.lgamma(count + pseudo_count) - math.lgamma(pseudo_count)
                    sums[prior] += sign * rising


@lean_kernel
def log_marginal_likelihoods(
    cells: Array,
    contexts: Array,
    starts: Array,
    of_cells: Array,
    of_contexts: Array,
    sums: Array,
    scores: Array,
) -> None:
    """Score each family of an `Extensions`. ``sums`` is scratch, with an entry for each prior.

    ``of_cells[0]`` has each prior's pseudo-count a, and row n its log Γ(n + a) − log Γ(a).
    """
    for family in range(len(starts)):
        for prior in range(len(sums)):
            sums[prior] = 0.0
        start = starts[family]
        stop = starts[family + 1] if family + 1 < len(starts) else cells.shape[1]
        _add_terms(cells, start, stop, of_cells, 1, sums)
        _add_terms(contexts, start, stop, of_contexts, -1, sums)
        largest, total = -math.inf, 0.0
        for value in sums:
            largest = max(largest, value)
        for value in sums:
            total += math.exp(value - largest)
        scores[family] = largest + math.log(total / len(sums))
