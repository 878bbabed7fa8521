"""Naive Bayes over joined attributes (Pazzani 1996)."""

from collections.abc import Iterator
from dataclasses import field
from functools import cache
from itertools import combinations

import numpy as np

from bnlab.classifiers.fitting.naive_terms import NaiveTerms, with_flagged
from bnlab.classifiers.graph_classifier import GraphClassifier
from bnlab.classifiers.training import Training
from bnlab.errors import BnlabError, unknown
from bnlab.graph.dag import DAG
from bnlab.graph.spanning import TIE_DECIMALS
from bnlab.progress import reporter
from bnlab.registry import register
from bnlab.types import Array

MAX_ATTRIBUTES = 100
SEARCHES = ("backward", "forward")

# With these, a search among up to 15 attributes scores every move at every step.
_PARTNERS, _SHORTLIST = 14, 120

Group = tuple[str, ...]
Move = tuple[tuple[Group, ...], Group]  # The groups that go, and the one that comes, or ().


@register("jnb")
class JoinedNaiveBayes(GraphClassifier):
    """Naive Bayes in which dependent attributes are joined into one (Pazzani 1996).

    A joined attribute is a complete graph under the class: each member has the earlier ones as
    parents. The search makes the best move while the leave-one-out Brier score falls. With more
    than 15 attributes, each is tried only with the 14 on which it depends most, and a move that did
    badly is scored again only when the better ones have run out. Text and densities are never
    joined.

    Parameters
    ----------
    search : {"backward", "forward"}
        "backward" (Pazzani's BSEJ) starts from naive Bayes, and joins two groups or drops one.
        "forward" (FSSJ) starts from nothing, and adds an attribute, alone or to a group.

    Attributes
    ----------
    groups_ : list of tuple
        The attributes that were kept, as a tuple for each joined one.
    """

    depends_on = "counts"

    search: str = field(default="backward", kw_only=False)

    def check_options(self) -> None:
        """``search`` is one of the two."""
        if self.search not in SEARCHES:
            raise unknown("search", self.search, SEARCHES)

    def graphs(self, training: Training) -> list[DAG]:
        """The one graph that the search ends on."""
        if (count := len(training.attributes)) > MAX_ATTRIBUTES:
            raise BnlabError(
                f"Joining takes at most {MAX_ATTRIBUTES} attributes; there are {count:,}. "
                "Use TAN or skdb, or fewer columns."
            )
        self.groups_ = _search(training, forward=self.search == "forward")
        parents = {name: group[:at] for group in self.groups_ for at, name in enumerate(group)}
        return [training.augmented(parents, with_flagged(training, parents))]

    def notes(self) -> list[str]:
        """Which attributes were joined."""
        joined = [" × ".join(group) for group in self.groups_ if len(group) > 1]
        note = f"Joined: {'; '.join(joined)}." if joined else "No attributes were joined."
        return [note, *super().notes()]


def _search(training: Training, *, forward: bool) -> list[Group]:
    count = len(training.attributes)
    terms = NaiveTerms.of(training, n_terms=count * (count + 1) // 2)

    @cache
    def term(group: Group) -> Array | float:
        return term(group[:-1]) + terms.given(group[-1], group[:-1]) if group else 0.0

    def change(move: Move) -> Array | float:
        return term(move[1]) - sum(map(term, move[0]))

    nats = training.conditional_information().round(TIE_DECIMALS)
    partners = {name: {*nats[name].drop(name).nlargest(_PARTNERS).index} for name in terms.names}

    @cache
    def is_worth_trying(move: Move) -> bool:
        old, new = move
        ours, theirs = (old[0], new[len(old[0]) :]) if old else ((), ())
        linked = (a in partners[b] or b in partners[a] for a in ours for b in theirs)
        return not theirs or (any(linked) and _fits(training, new))

    groups: list[Group] = [] if forward else [(name,) for name in terms.names]
    log_joint, report = terms.prior + sum(map(term, groups)), reporter()
    gains: dict[Move, float] = {}  # As each was last scored.
    while moves := list(filter(is_worth_trying, _moves(terms.names, groups, forward))):
        loss, scored = terms.brier(log_joint), dict[Move, float]()
        for move in sorted(moves, key=lambda move: -gains.get(move, np.inf)):
            if len(scored) >= _SHORTLIST and move in gains and max(scored.values()) > 0:
                break
            scored[move] = loss - terms.brier(log_joint + change(move))
            report(f"Joining: {len(groups)} groups so far, with a Brier score of {loss:.4f}.")
        gains |= scored
        old, new = best = max(moves, key=lambda move: scored.get(move, -np.inf))
        if scored[best] <= 0:
            break
        groups = [group for group in [*groups, new] if group and group not in old]
        log_joint = log_joint + change(best)
    return groups


def _moves(names: list[str], groups: list[Group], forward: bool) -> Iterator[Move]:
    if forward:
        for name in (name for name in names if not any(name in group for group in groups)):
            yield (), (name,)
            yield from (((group,), (*group, name)) for group in groups)
    else:
        yield from (((group,), ()) for group in groups if len(groups) > 1)
        yield from (((a, b), a + b) for a, b in combinations(groups, 2))


def _fits(training: Training, group: Group) -> bool:
    """Whether the attributes can be joined: they are discrete, and their table is not too large."""
    if len(group) < 2:
        return True
    discrete = all(training.schema.is_discrete(name) for name in group)
    return (
        discrete
        and training.schema.family(group[-1], [training.target, *group[:-1]]).is_dense_table
    )
