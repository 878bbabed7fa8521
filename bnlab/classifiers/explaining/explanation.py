"""The arithmetic of one prediction."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cmp_to_key
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnlab import notebook
from bnlab.classifiers.costs import least_cost
from bnlab.classifiers.explaining import shapley
from bnlab.classifiers.explaining.shapley import Revealing, masked
from bnlab.data.columns import is_dask
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import column_name
from bnlab.data.variables import DiscreteVariable, name_key, sorted_states
from bnlab.distributions.base import Distribution
from bnlab.distributions.fractions import equations
from bnlab.docstrings import documented
from bnlab.elimination.normalising import log_ratio, log_sum
from bnlab.errors import BnlabError
from bnlab.graph.dag import DAG
from bnlab.kernels.gather import TIE
from bnlab.network.evidence import encode_case, find_state, impossible
from bnlab.text import Cells, aligned_table, format_log, one_line
from bnlab.types import Array, RandomState, State

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier


_WORDS_SHOWN = 20
_WORKED_CLASSES = 3
_NAMED_PARENTS = 3
_DENSITY = "N(x; mean, deviation) is the Gaussian density at x."
_TIED = "A factor here is the change that an attribute makes after those before it in the graph."


@documented
@dataclass(frozen=True, eq=False)
class Explanation:
    """The arithmetic of one prediction: a prior times a factor for each attribute. Print it.

    A factor is the probability, or density, of the attribute's value given the class and the
    attributes before it in the graph. Where its parents are observed, that is a cell of its table.
    A missing attribute has the factor 1. Classes are in the order of ``classes_``, without any that
    had no rows.

    Parameters
    ----------
    target : str
        The name of the class node.
    values : dict
        Each attribute's value as the model read it, or None if it is missing.
    log_prior : Series
        The logarithm of `prior`.
    log_factors : DataFrame
        The logarithm of `factors`.
    words : DataFrame
        For a text: each word's part of its log factor, by class.
    given : mapping
        Each attribute's parents among the attributes.
    notes : sequence of str
        What the model says of itself.
    unused : sequence of str
        The attributes that cannot change an answer.
    costs : DataFrame
        The model's costs, with a row for each true class, if it has any.
    workings : DataFrame
        How the prior, in the first row, and each factor come about: a fraction of counts such as
        "(2 + 1)/(9 + 3)", or a Gaussian density "N(value; mean, deviation)". It is empty for a
        factor that is no single cell of a counted table.
    word_workings : DataFrame
        For a text: each word's fraction and factor, by class.
    """

    target: str
    values: dict[str, Any]  # As the model understood them; None where missing.
    log_prior: pd.Series
    log_factors: pd.DataFrame  # attribute × class
    words: pd.DataFrame | None = None  # word × class: each word's part of its text's log factor
    given: Mapping[str, Sequence[str]] | None = None  # Each attribute's other parents.
    notes: Sequence[str] = ()  # What the model says of itself.
    unused: Sequence[str] = ()  # The attributes that cannot change an answer.
    costs: pd.DataFrame | None = None  # true class × predicted class
    workings: pd.DataFrame | None = None
    word_workings: pd.DataFrame | None = None
    _queries: Revealing | None = None

    @property
    def prior(self) -> pd.Series:
        """Each class's probability before any attribute is known."""
        return np.exp(self.log_prior)

    @property
    def factors(self) -> pd.DataFrame:
        """A row for each attribute, and a column for each class."""
        return np.exp(self.log_factors)

    @property
    def log_joint(self) -> pd.Series:
        """The logarithm of `joint`."""
        return self.log_prior + self.log_factors.sum()

    @property
    def joint(self) -> pd.Series:
        """For each class, the prior times all the factors."""
        return np.exp(self.log_joint)

    @property
    def posterior(self) -> pd.Series:
        """The joint, scaled to sum to 1."""
        return np.exp(self.log_joint - log_sum(self.log_joint.to_numpy()))

    @property
    def prediction(self) -> State:
        """The most probable class or, with costs, the one of least expected cost."""
        if self.costs is None:
            return self._ranked()[0]
        states = self.log_prior.index.tolist()
        places = [states.index(label) for label in sorted_states(states)]
        costs, posterior = self.costs.to_numpy()[:, places], self.posterior.to_numpy()
        return states[places[least_cost(posterior[None], costs)[0]]]

    @property
    def expected_costs(self) -> pd.Series:
        """For each class, the mean cost of predicting it. With no costs, an error costs 1."""
        if self.costs is None:
            return (1 - self.posterior).rename("expected cost")
        expected = self.posterior.to_numpy() @ self.costs.to_numpy()
        return pd.Series(expected, self.log_prior.index, name="expected cost")

    def shapley_values(
        self,
        label: Any = None,
        *,
        scale: str = "probability",
        samples: int | None = None,
        random_state: RandomState = 0,
    ) -> pd.Series:
        """Share out among the attributes the move of one class from its prior to its posterior.

        An attribute's value is the mean change that revealing it makes, over all orders, with the
        others summed out. So two graphs of one distribution give the same values.

        Parameters
        ----------
        label : hashable
            The class. By default it is the prediction.
        scale : {"probability", "log-odds"}
            What the values add up in.
        samples : int
            How many orders to draw, but at least 16. By default the values are exact for up to 16
            known attributes, and sampled for more, with a warning.

        Returns
        -------
        Series
            A value for each attribute. ``attrs["standard_error"]`` has the error of each.

        Examples
        --------
        >>> import bnlab
        >>> model = bnlab.NaiveBayes().fit(bnlab.load_dataset("weather"), "play")
        >>> model.explain({"outlook": "overcast"}).shapley_values().round(2).to_dict()
        {'outlook': 0.22, 'temperature': 0.0, 'humidity': 0.0, 'windy': 0.0}
        """
        if self._queries is None:
            raise BnlabError("Shapley values need the model. Get the explanation from explain.")
        place = self._rivals(label, None)[0]
        values, errors = shapley.values(self._queries, place, scale, samples, random_state)
        columns = list(dict.fromkeys(map(column_name, self._queries.model.variables_.values())))
        series = pd.Series(values, self._queries.columns, float, self.log_prior.index[place])
        series = series.reindex(columns, fill_value=0.0)
        by_column = dict(zip(self._queries.columns, errors.tolist(), strict=True))
        series.attrs["standard_error"] = dict.fromkeys(columns, 0.0) | by_column
        return series

    def weights_of_evidence(self, label: Any = None, against: Any = None) -> pd.Series:
        """Split the log-odds of one class against another into the prior's and each attribute's.

        Parameters
        ----------
        label : hashable
            The class. By default it is the prediction.
        against : hashable
            The other class. By default it is the runner-up.

        Returns
        -------
        Series
            In nats: the prior, and then each attribute.
        """
        ours, theirs = self._rivals(label, against)
        terms = np.vstack([self.log_prior.to_numpy(), self.log_factors.to_numpy()])
        gaps = log_ratio(terms[:, ours], terms[:, theirs])
        labels = self.log_prior.index
        name = f"{labels[ours]} against {labels[theirs]}"
        return pd.Series(gaps, ["prior", *self.log_factors.index], name=name)

    def __str__(self) -> str:
        blocks: list[str] = []
        for part in self._parts():
            is_table = isinstance(part, Cells)
            blocks.append(aligned_table(*part) if is_table else "\n".join(map(one_line, part)))
        return "\n\n".join(blocks)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from bnlab.drawing.waterfall import waterfall_svg

        parts = [
            notebook.table(*part) if isinstance(part, Cells) else notebook.paragraph(" ".join(part))
            for part in self._parts()
        ]
        chart = waterfall_svg(self) if len(self.log_prior) > 1 else None
        return notebook.together([*parts, notebook.picture(chart, "The weights of evidence")])

    def _parts(self) -> Iterator[Cells | list[str]]:
        """The tables, and the sentences between them."""
        yield self._arithmetic()
        lines = []
        if self.costs is not None:
            yield self._cost_table(self.costs)
            lines.append("The prediction is the class of least expected cost.")
        chance = self.posterior.iloc[self._rivals(None, None)[0]]
        yield [
            *lines,
            f"Prediction: {self.prediction}, with probability {chance:.4f}.",
            *self.notes,
        ]
        if self.words is not None and not self.words.empty:
            yield self._weightiest_words(self.words)
            if (others := len(self.words) - _WORDS_SHOWN) > 0:
                yield [f"... and {others:,} more words"]

    def _worked_classes(self) -> list[int]:
        """With many classes, only the likeliest have room for their fractions."""
        states = self.log_prior.index.tolist()
        likeliest = dict.fromkeys([self.prediction, *self._ranked()])
        return sorted(map(states.index, list(likeliest)[:_WORKED_CLASSES]))

    def _arithmetic(self) -> Cells:
        titles = ["prior"]
        for name, value in self.values.items():
            parents = (self.given or {}).get(name, ())
            parents = parents if len(parents) <= _NAMED_PARENTS else [f"{len(parents)} others"]
            unknown = f"{name}: unknown" if name.endswith(" is missing") else f"{name} is missing"
            title = unknown if value is None else f"{name} = {value}"
            title += f" | {', '.join(parents)}" if parents and value is not None else ""
            titles.append(f"× {name} is unused" if name in self.unused else f"× {title}")
        logs = np.vstack([self.log_prior, self.log_factors.loc[list(self.values)], self.log_joint])
        columns, worked = [[*titles, "= joint", "posterior"]], self._worked_classes()
        for place, chance in enumerate(self.posterior):
            numbers = [*map(format_log, logs[:, place]), f"{chance:.6f}"]
            if self.workings is not None and place in worked:
                numbers = equations([*self.workings.iloc[:, place], "", ""], numbers)
            columns.append(numbers)
        header = [self.target, *map(str, self.log_prior.index)]
        return Cells(header, list(zip(*columns, strict=True)), 1)

    def _cost_table(self, costs: pd.DataFrame) -> Cells:
        rows = []
        for place, label in enumerate(self.log_prior.index):
            terms = zip(costs.iloc[:, place], self.posterior, costs.index, strict=True)
            parts = [f"{cost:g} × {p:.4f} ({true})" for cost, p, true in terms if cost]
            total = f"{self.expected_costs.iloc[place]:.4f}"
            rows.append([str(label), " + ".join(parts) or "0", total])
        return Cells(["predict", "cost × P(true class)", "expected cost"], rows, 2)

    def _weightiest_words(self, words: pd.DataFrame) -> Cells:
        ours, theirs = self._rivals(None, None)
        odds = (words.iloc[:, ours] - words.iloc[:, theirs]).to_numpy()
        places = np.argsort(-np.abs(odds), kind="stable")[:_WORDS_SHOWN].tolist()
        shown = words.iloc[:, :0]
        if self.word_workings is not None:
            shown = self.word_workings.iloc[:, self._worked_classes()]
        rows = [
            [shown.index[at], *shown.iloc[at], f"{odds[at]:+.2f}" if at < len(odds) else ""]
            for at in (*places, *range(len(words), len(shown)))
        ]
        labels = self.log_prior.index
        against = f"log-odds of {labels[ours]} against {labels[theirs]}"
        return Cells(["Weightiest words", *shown.columns, against], rows, 1)

    def _ranked(self) -> list[State]:
        """The classes, likeliest first. A tie goes to the first, as in `predict`."""
        log_joint = dict(zip(self.log_prior.index.tolist(), self.log_joint, strict=True))

        def gap(ours: State, theirs: State) -> int:
            first, second = log_joint[ours], log_joint[theirs]
            return int(second > first + TIE) - int(first > second + TIE)

        return sorted(sorted_states(log_joint), key=cmp_to_key(gap))

    def _rivals(self, label: Any, against: Any) -> tuple[int, int]:
        classes = DiscreteVariable(self.target, tuple(self.log_prior.index.tolist()))
        ranked = [find_state(classes, state) for state in self._ranked()]
        ours = find_state(classes, self.prediction if label is None else label)
        runner_up = next((place for place in ranked if place != ours), ours)
        return ours, runner_up if against is None else find_state(classes, against)


def explain_case(model: BayesClassifier, case: Dataset) -> Explanation:
    """Reveal the attributes one by one, parents first. Each one's factor is the change it makes."""
    names = list(model.variables_)
    dag, order = revealing_order(model)
    values = {name: shown_value(case, name) for name in names}

    def log_joints(revealed: Sequence[Sequence[str]]) -> Array:
        return model._log_scores(revealing(case, revealed), proportional=False)

    running = log_joints([order[:count] for count in range(len(order) + 1)])
    if running[-1].max() == -np.inf:
        raise impossible({name: value for name, value in values.items() if value is not None})
    before, after = running[:-1], running[1:]
    # A rule of a classifier's own may be off by a constant.
    log_prior = running[0] - (log_sum(running[0]) if model._has_own_rule() else 0)
    if running.min() == -np.inf:
        # A zero hides all later factors in the running product, so compute each on its own.
        ruled_out = before == -np.inf
        before = np.where(ruled_out, log_joints([dag.parents(n) for n in order]), before)
        after = np.where(ruled_out, log_joints([(*dag.parents(n), n) for n in order]), after)
    changes = np.subtract(after, before, np.zeros_like(after), where=before > -np.inf)
    changes[[values[name] is None for name in order]] = 0

    parents = {name: [p for p in dag.parents(name) if p != model.target_] for name in names}
    tied = any(p not in values for own in parents.values() for p in own) or (
        model.target_ in dag and dag.parents(model.target_)
    )
    labels = model.class_variable_.labels
    log_factors = pd.DataFrame(changes, order, labels).loc[names]
    texts = [
        (node, terms)
        for network in (model.networks_[:1] if case.words else ())
        for node in network.distributions.values()
        if node.name in case.words and node.family.names[:-1] == (model.target_,)
        if (terms := node.word_terms(case)) is not None
    ]
    workings = _workings(model, case, np.vstack([log_prior, log_factors]))
    has_densities = any(own.startswith("N(") for own in workings.to_numpy().flat)
    return Explanation(
        model.target_,
        values,
        pd.Series(log_prior, labels, name="prior"),
        log_factors,
        pd.concat([terms for _, terms in texts]) if texts else None,
        {name: [p for p in own if p in values] for name, own in parents.items()},
        [_TIED] * bool(tied) + [_DENSITY] * has_densities,
        workings=workings,
        word_workings=None if model._has_own_rule() else _word_workings(case, texts),
    )


def _workings(model: BayesClassifier, case: Dataset, logs: Array) -> pd.DataFrame:
    """``logs`` has the prior and then the factors. Only one that is a node's own gets a working."""
    classes, names = model.class_variable_, [model.target_, *model.variables_]
    workings, size = np.full(logs.shape, "", object), classes.n_states
    known = [name for name in case.variables if shown_value(case, name) is not None]
    cells = {name: case.states(name) for name in case.column} | case.numbers
    columns = {name: np.repeat(cells[name], size) for name in known if name in cells}
    columns[model.target_] = np.arange(size)
    nodes = model.networks_[0].distributions if len(model.networks_) == 1 else {}
    for place, node in enumerate(map(nodes.get, names)):
        if node is None or not columns.keys() >= set(node.family.names):
            continue
        for label, (working, log_value) in enumerate(node.workings(columns, size)):
            if np.isclose(log_value, logs[place, label], 1e-9, 1e-9):
                workings[place, label] = working
    return pd.DataFrame(workings, ["prior", *names[1:]], classes.labels)


def _word_workings(
    case: Dataset, texts: Sequence[tuple[Distribution, pd.DataFrame]]
) -> pd.DataFrame | None:
    """A row for each row of the texts' terms, and then any that are about no one word."""
    words, others = [], []
    for node, terms in texts:
        if (worked := node.word_workings(case)) is None:
            return None
        words.append(worked.iloc[: len(terms)])
        others += [worked.iloc[len(terms) :]] * bool(case.words[node.name].present[0])
    return pd.concat(words + others) if words else None


def revealing_order(model: BayesClassifier) -> tuple[DAG, list[str]]:
    """The graph that an explanation follows, and the attributes in it, parents first."""
    names = list(model.variables_)
    dag = model.networks_[0].dag
    if len(model.networks_) > 1 or not all(name in dag for name in names):
        dag = DAG(dict.fromkeys(names, ()))
    order = [name for name in dag.topological_order if name in model.variables_]
    return dag, order


def completed(arithmetic: Explanation, model: BayesClassifier, case: Dataset) -> Explanation:
    """With what any classifier adds: its notes and costs, and the means to Shapley values."""
    unused, costs, table = model.unused_attributes_, model._cost_matrix(), None
    if costs is not None:
        labels = model.class_variable_.labels
        classes = DiscreteVariable(model.target_, tuple(model.classes_))
        places = [find_state(classes, label) for label in labels]
        table = pd.DataFrame(costs[np.ix_(places, places)], labels, labels.rename("predicted"))
    known = (column_name(v) for n, v in case.variables.items() if shown_value(case, n) is not None)
    columns = [name for name in dict.fromkeys(known) if name not in unused]
    queries = Revealing(model, case, columns)
    notes = [*model.notes(), *arithmetic.notes]
    return replace(arithmetic, notes=notes, unused=unused, costs=table, _queries=queries)


def one_row(model: BayesClassifier, row: Any) -> Dataset:
    if isinstance(row, Mapping):
        row = model.header_.reading.blanked_case(row)
        # Typed by hand: a slip is an error, and attributes may be left out.
        unused = {name_key(name) for name in (*model.header_.names, model.target_)}
        unused -= set(map(name_key, model.variables_))
        typed = {name: value for name, value in row.items() if name_key(name) not in unused}
        for name, variable in model.variables_.items():
            flagged = getattr(variable, "flags", None)
            if flagged in typed:
                typed[name] = bool(pd.isna(typed[flagged]))
            elif getattr(variable, "missing_is_state", False) and pd.isna(typed.get(name, "")):
                typed[name] = variable.states[-1]  # type: ignore[union-attr]
        return encode_case(model.variables_, typed)
    row = row.compute() if is_dask(row) else row
    if isinstance(row, pd.Series):
        row = row.to_frame().T
    elif not hasattr(row, "tocsr") and np.ndim(row) == 1:
        row = [list(row)]
    case = model.encode(row)
    if case.n_rows != 1:
        raise BnlabError(f"explain takes one row, not {case.n_rows:,}. Pass X.iloc[0], say.")
    return case


def revealing(case: Dataset, revealed: Sequence[Sequence[str]]) -> Dataset:
    """Copies of a row, each with only some nodes observed."""
    sets = [set(names) for names in revealed]
    shown = {name: np.array([name in names for names in sets], bool) for name in case.variables}
    return masked(case.take(np.zeros(len(sets), int)), shown)


def shown_value(case: Dataset, name: str) -> Any:
    if name in case.column:
        variable, code = case.discrete[case.column[name]], case.states(name)[0]
        return variable.states[code] if code < variable.n_states else None
    if name in case.numbers:
        number = float(case.numbers[name][0])
        return None if np.isnan(number) else int(number) if number.is_integer() else number
    if name in case.words and case.words[name].present[0]:
        return f"{case.words[name].counts.sum():g} known words"
    return None
