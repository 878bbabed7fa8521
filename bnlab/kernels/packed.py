"""The flat arrays that the planning and elimination kernels share."""

from typing import NamedTuple

from bnlab.types import Array

# What becomes of a variable in one row. A wanted one is summed, but never pruned.
OBSERVED, SUMMED, WANTED, MAXIMISED, KEPT = range(5)

# Where a factor's values are: one table for all rows, a trie of contexts, or a table per row.
DENSE, SPARSE, PER_ROW = 0, 1, 2


class Factors(NamedTuple):
    """Log factors over numbered variables, children before their parents."""

    n_states: Array  # by variable
    scope_start: Array  # factor f is over scope[scope_start[f] : scope_start[f + 1]]
    scope: Array
    stride: Array  # beside scope
    storage: Array  # by factor: DENSE, SPARSE or PER_ROW
    offset: Array  # by factor: its first value
    child: Array  # by factor: the variable over which it sums to one, or -1
    has_zeros: Array  # by factor: whether it may hold a zero probability
    trie_root: Array  # by factor: its first context
    trie_children: Array  # context c has the children trie_children[c] to trie_children[c + 1]
    trie_state: Array  # by context: the parent's state that leads to it
    values: Array


class Plan(NamedTuple):
    """The steps for one pattern of observed variables, and the scratch space to find them.

    A *table* is a factor cut down to its unobserved variables, or the result of a step. A step
    adds up the tables in its bucket and eliminates one variable; the last step eliminates none.
    """

    sizes: Array  # indexed by the constants below
    role: Array  # by variable
    state: Array  # by variable: its observed or best state
    needed: Array  # by variable
    position: Array  # by variable: its place in the order
    order: Array  # variables, in the order of elimination, then the kept ones
    bucket: Array  # by step: its first table, or -1
    source: Array  # by table: the factor it is cut from
    next_in_bucket: Array  # by table
    table_start: Array  # by table: its first cell in the arena
    axes_start: Array  # table t is over axes[axes_start[t] : axes_start[t + 1]]
    axes: Array
    stride: Array  # by variable: scratch, all zeros between uses
    neighbours: Array  # scratch
    cost: Array  # scratch
    linked: Array  # scratch: the adjacency matrix of the unobserved variables
    bias: Array  # by variable: scales its cost. Empty for the first, quickest way to plan
    size_power: float  # with a bias: how much the size of a table counts in the cost


# WORK is the cells of all the steps; TOO_WIDE, if not zero, the variables of one that is too wide.
N_FACTORS, N_STEPS, N_KEPT, LARGEST, ARENA, WORK, TOO_WIDE = range(7)

# No step spans more variables than this; the limit on cells is met long before.
MAX_AXES = 48
