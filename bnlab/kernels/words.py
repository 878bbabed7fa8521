"""Loops over a sparse matrix of word counts, held as compressed rows."""

import numpy as np

from bnlab.kernels.compiler import lean_kernel, unless_small
from bnlab.types import Array


@unless_small(lambda _, words, *rest: 1e-6 * len(words))
@lean_kernel
def count_words(
    row_start: Array, words: Array, repeats: Array, groups: Array, weights: Array, counts: Array
) -> None:
    """Add each document's words to ``counts[group, word]``."""
    for row in range(len(groups)):
        line, weight = counts[groups[row]], weights[row]
        for entry in range(row_start[row], row_start[row + 1]):
            line[words[entry]] += weight * repeats[entry]


@unless_small(lambda first, end, *rest: 2e-6 * (end - first + 1).sum() * len(rest[-1]))
@lean_kernel
def add_word_terms(
    first: Array, end: Array, words: Array, repeats: Array, terms: Array, total: Array
) -> None:
    """Add ``terms[word, context]`` to ``total[context, row]`` for each of a document's words."""
    for row in range(len(first)):
        own_words, own_repeats = words[first[row] : end[row]], repeats[first[row] : end[row]]
        # Two sums at a time, so that one need not wait for the other.
        for context in range(0, len(total), 2):
            following, one, other = min(context + 1, len(total) - 1), 0.0, 0.0
            for entry in range(len(own_words)):
                if own_repeats[entry]:  # A stored zero must not meet an impossible word.
                    line = terms[np.uint32(own_words[entry])]
                    one += own_repeats[entry] * line[np.uint32(context)]
                    other += own_repeats[entry] * line[np.uint32(following)]
            total[context, row] += one
            if following > context:
                total[following, row] += other
