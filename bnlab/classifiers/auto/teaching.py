"""From regressions, which have only scores, to a network whose tables are true to the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import entr

from bnlab.classifiers.auto.candidates import NAIVE, Candidate
from bnlab.classifiers.auto.causes import as_causes
from bnlab.classifiers.auto.cells import Cells
from bnlab.classifiers.auto.families import ATTRIBUTES_BY_FORM
from bnlab.classifiers.auto.fold import Fold
from bnlab.classifiers.auto.log_linear import LogLinear
from bnlab.classifiers.auto.simplifying import simplified
from bnlab.classifiers.auto.student import Course, Student
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import column_name
from bnlab.data.words import Words
from bnlab.distributions.base import Distribution
from bnlab.types import Array

_MOST_REAL_ROWS, _BLENDS, _MOST_BLENDED_CELLS = 60_000, (6000, 20_000), 2**21
PLAIN = Course(
    blends=1.5,
    hidden_cells=0.3,
    joint=1.2,
    frequencies=3,
    prior_rows=1,
    arc_cost=0.3,
    steps=250,
    rate=0.05,
)
# A sharp boundary needs more subclasses, and tables that can come close to zero.
SHARP = Course(
    blends=3,
    hidden_cells=0.6,
    joint=0.2,
    frequencies=3,
    prior_rows=0.1,
    arc_cost=0,
    steps=550,
    rate=0.03,
)
# Together, how far from the teacher is near enough: for each row, in all, and of its own doubt.
_EXCESS, _NATS, _SHARE_OF_ENTROPY = 0.006, 4, 0.05
_UNTRUE = 0.02  # In nats. It is a gap of about 0.1 in a probability.
_WORTH_MORE_SUBCLASSES = 0.7
_MOST_PARAMETERS, _ROWS_A_GROUP, _WIDTHS = 12_000, 8, (2, 16)


def taught(fold: Fold, teachers: Sequence[tuple[Candidate, float]]) -> list[Distribution]:
    """A network that classifies as the mean of some candidates does, each at its temperature.

    The first of them is a regression, whose columns and intervals the network starts from.
    """
    fold, n_real = with_blends(fold)
    fits = [(candidate.fit(fold), temperature) for candidate, temperature in teachers]
    first, temperature = fits[0]
    if not isinstance(first, LogLinear):  # No attribute varies.
        return NAIVE.fit(fold).nodes(1)
    posteriors = np.mean([fit.held_posteriors([own])[0] for fit, own in fits], axis=0)
    return _students_nodes(first, temperature, posteriors, n_real)


def _students_nodes(
    first: LogLinear, temperature: float, posteriors: Array, n_real: int
) -> list[Distribution]:
    doubts = 1 - (posteriors[:n_real] ** 2).sum(axis=1)
    view, scores, intercepts = simplified(
        first.design.fold, *first.by_attribute(temperature), doubts
    )
    if not any(map(view.attributes, ATTRIBUTES_BY_FORM)):
        return NAIVE.fit(view).nodes(1)
    cells = Cells(view, n_real)
    width = max(cells.subclasses_needed(), 2)
    student = Student.from_clusters(cells, width).learn(posteriors, PLAIN)
    excess = student.excess(posteriors)
    near = _EXCESS + (_NATS + _SHARE_OF_ENTROPY * entr(posteriors[:n_real]).sum()) / n_real
    if excess <= near:
        return student.nodes()
    n_groups = min(_MOST_PARAMETERS / len(cells.owners), view.weights.sum() / _ROWS_A_GROUP)
    width = int(np.clip(n_groups / cells.n_classes, *_WIDTHS))
    if view.attributes("gaussian"):
        other = Student.from_clusters(cells, width)
    else:
        other = Student.from_teacher(cells, scores, intercepts, width)
    other = other.learn(posteriors, SHARP)
    less = other.excess(posteriors)
    if (less > near or other.untruth() > _UNTRUE) and (
        nodes := as_causes(cells, scores, intercepts)
    ):
        return nodes
    return (other if less < _WORTH_MORE_SUBCLASSES * excess else student).nodes()


def with_blends(fold: Fold) -> tuple[Fold, int]:
    """The fold with rows to teach on as its held ones, and how many of those are its own rows.

    Each of the others has some of its columns, or of its words, from a second row.
    """
    rows, rng = fold.rows, np.random.default_rng(0)
    n_real = min(rows.n_rows, _MOST_REAL_ROWS)
    width = len(rows.variables) + sum(text.counts.nnz for text in rows.words.values()) / rows.n_rows
    n_blends = int(min(np.clip(2 * n_real, *_BLENDS), max(_MOST_BLENDED_CELLS / width, 1000)))
    pairs = rng.choice(rows.n_rows, (2, n_blends), p=fold.weights / fold.weights.sum())
    first, second = np.hstack([np.tile(np.arange(n_real), (2, 1)), pairs])
    share = rng.uniform(0, 0.5, len(first))
    columns = dict.fromkeys(map(column_name, rows.variables.values()))
    source = {name: np.where(rng.random(len(first)) < share, second, first) for name in columns}
    codes = [rows.states(v.name)[source[column_name(v)]] for v in rows.discrete]
    numbers = {name: values[source[name]] for name, values in rows.numbers.items()}
    words = {}
    for name, text in rows.words.items():
        one, other = text.counts[first], text.counts[second]
        for counts, chance in (one, 1 - share), (other, share):
            chance[:n_real] = counts is one
            counts.data = counts.data * (
                rng.random(counts.nnz) < chance.repeat(np.diff(counts.indptr))
            )
        words[name] = Words(
            one + other, text.vocabulary, text.present[first] | text.present[second]
        )
    held = Dataset(rows.variables.values(), np.array(codes), numbers, words)
    return replace(fold, held=held), n_real
