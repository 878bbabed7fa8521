"""What all classifiers share: their options, the steps of a fit, and their record."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np

from bnlab import registry
from bnlab.classifiers.costs import Costs
from bnlab.classifiers.explanation import Explanation, completed, explain_case, one_row
from bnlab.classifiers.importance import drawn_rows, importances
from bnlab.classifiers.options import ClassPrior, Options
from bnlab.classifiers.predictor import Predictor
from bnlab.classifiers.summary import Summary, completed_summary, summarise
from bnlab.classifiers.training import Training
from bnlab.classifiers.training_set import given_prior
from bnlab.classifiers.values import read_value, stand_in, value_record
from bnlab.data.columns import MATRIX_COLUMN, ColumnChoice
from bnlab.data.dataset import Dataset
from bnlab.data.encoding import column_name
from bnlab.data.header import Header
from bnlab.data.labelled import Labelled
from bnlab.data.labels import label_record, read_label
from bnlab.data.survey import Survey
from bnlab.data.table import TableLike
from bnlab.data.variables import Variable
from bnlab.distributions.smoothing import Smoothing
from bnlab.distributions.stored import Record
from bnlab.errors import BnlabError, listing, warn
from bnlab.kernels.compiler import Array
from bnlab.network.network import Network
from bnlab.network.schema import Numeric, settle_schema
from bnlab.output import FilePath, check_no_rows

# The fitted attributes that every record holds, and scikit-learn's own settings.
_RECORDED = {"header_", "variables_", "target_", "class_variable_", "classes_", "_class_order"}
_RECORDED |= {"networks_", "arc_strengths_", "_encoder", "_importances", "_metadata_request"}
_RECORDED |= {"_all_classes"}


class BayesClassifier(Predictor, ABC):
    """A classifier made of Bayesian networks.

    Parameters
    ----------
    smoothing
        A number added to every count, or `MEstimate`, `BDeu` or `Backoff`, or one of their names.
        "auto" is ``Backoff("auto")``. A function turns ``counts[parent configuration, state]``
        into probabilities.
    numeric
        A kind of node ("gaussian", "kernel"), a discretiser ("mdl", "quantile", "uniform"), a
        function ``(values, classes)`` that gives cut points, the cut points themselves, or a
        mapping of these by column.
    bins
        How many intervals "quantile" and "uniform" make.
    missing
        "skip": not counted, and summed out. "category": a state of its own.
    class_prior
        None to learn it, "uniform", or {class: probability}.
    categorical, text
        Columns to take as such, by name or position.
    text_model
        "multinomial", "bernoulli" or "complement".
    kinds
        {column: a registered kind of node}, for columns that are to be no plain table.
    costs
        {true class: {predicted class: cost}}, where other errors cost 1. `predict` then takes the
        least expected cost, and the probabilities stay as they are.
    unseen_classes
        A class that is declared, as a category, but that no row has is never predicted. "keep"
        leaves it in ``classes_``, with probability zero, and "drop" leaves it out.

    Attributes
    ----------
    classes_
        The classes, sorted. See ``unseen_classes``.
    networks_
        The fitted networks; also ``network_`` where there is just one.
    target_, variables_
        The name of the class node, and the variable of each attribute that the model reads.
    arc_strengths_
        For each arc between attributes, their mutual information given the class, in nats.
    """

    registered_as: ClassVar[str] = "classifier"
    _transient: ClassVar[tuple[str, ...]] = ()  # Fitted attributes that no answer depends on.

    smoothing: Smoothing | str = "auto"
    numeric: Numeric = "mdl"
    bins: int = 10
    missing: str = "skip"
    class_prior: ClassPrior = None
    categorical: ColumnChoice = None
    text: ColumnChoice = None
    text_model: str = "multinomial"
    kinds: Mapping[str, str] | None = None
    unseen_classes: str = "keep"
    costs: Costs = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a DataFrame, an array, a sparse matrix of word counts or a Dask DataFrame.

        ``y`` holds the classes, or names their column in ``X``. A weight of 2 is a row twice, but
        weights that total one are shares of the rows. Both go by position, and a Series that has
        the row labels of ``X`` in another order is refused.
        """
        options, labelled = self.settled_options(), Labelled.of(X, y, sample_weight)
        header = labelled.header()
        target, only = self._columns(labelled, header)
        table = labelled._replace(target=target).table(options.categorical, options.text, only)
        survey = table.survey()
        with self._all_or_nothing():
            self._fit_table(table, survey, header, target, options)
            self.cost_matrix()
        if unseen := self.classes_[~self.has_rows()].tolist():
            warn(
                f"No row has the declared class(es) {listing(unseen)}. They stay in classes_ with "
                "probability zero, which scikit-learn's scorers may refuse. To leave them out, "
                "pass unseen_classes='drop'."
            )
        self._warn_of_idle_fit()
        return self

    def explain(self, row: Any) -> Explanation:
        """The arithmetic of one prediction, for a Series, a mapping or a table of one row."""
        case = one_row(self.fitted(), row)
        return completed(self.arithmetic(case), self, case, self.notes())

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of what the columns together tell about the class. They sum to 1.

        It is the column's Shapley value of the mutual information with the class, estimated on
        rows that are drawn from the model with a fixed seed. Two copies of a column share its
        credit, and columns that tell only together both get some.
        """
        if self.fitted()._importances is None:
            self._importances = importances(self, self.typical_rows)
        return np.array(self._importances)

    def summary(self) -> Summary:
        """The model in words and tables. Print it, or read its ``tables``."""
        return completed_summary(self, self.fitted().overview())

    def save(self, path: FilePath, *, include_rows: bool = False) -> None:
        """Write the model as JSON, for `bnlab.load_classifier`. Its class must be registered.

        Parameters
        ----------
        path : the file.
        include_rows : whether it may hold training rows, as the ensemble and kernel densities do.
        """
        from bnlab.formats.saved import save_classifier

        check_no_rows(self.fitted(), include_rows)
        save_classifier(self, path)

    # What a kind of classifier supplies.

    def holds_rows(self) -> bool:
        """Whether training rows could be read back from the model, once it is fitted."""
        if hasattr(self, "classes_"):
            return any(network.holds_rows() for network in self.saved_networks())
        return self.settled_options().columns.hold_rows()

    def check_options(self) -> None:
        """Raise a `BnlabError` if one of a subclass's own options is wrong."""

    def settled_options(self) -> Options:
        """Internal: the shared options, checked, as one value."""
        self.check_options()
        return Options.of(self)

    @abstractmethod
    def learn(self, training: Training) -> None:
        """Internal: set ``networks_``, and ``arc_strengths_`` if there are any."""

    def notes(self) -> list[str]:
        """Sentences on what was learned, for `summary`, `explain` and `draw`."""
        return []

    def learned(self) -> Record:
        """What a saved file needs beyond the networks and the options, as JSON values.

        By default that is every attribute that a subclass has added.
        """
        known = {*_RECORDED, *self._transient, *self.get_params(deep=False)}
        own = {name: value for name, value in vars(self).items() if name not in known}

        def refuse(value: Any) -> None:
            raise BnlabError(
                f"This {type(self).__name__} holds a {type(value).__name__}, which a file cannot. "
                "Override learned and restore, to turn it into plain values and back."
            )

        # A subclass's own __init__ may hand on shared options without listing them.
        return {
            n: value_record(v, stand_in if n in self._declared else refuse) for n, v in own.items()
        }

    def typical_rows(self, n_rows: int, rng: np.random.Generator) -> Dataset:
        """Internal: rows such as the model expects to meet."""
        return drawn_rows(self.saved_networks(), n_rows, rng, self.network_shares())

    def overview(self) -> Summary:
        """Internal: the part of the summary that depends on the kind of classifier."""
        return summarise(self, self.notes())

    def arithmetic(self, case: Dataset) -> Explanation:
        """Internal: the prior and the factors for one encoded row."""
        return explain_case(self, case)

    def restore(self, networks: tuple[Network, ...], learned: Record) -> None:
        """The reverse of `learned`. The options, classes and ``variables_`` are already set."""
        self.networks_ = networks
        if type(self).learned is BayesClassifier.learned:
            plain = (name for name in learned if not callable(getattr(self, name, None)))
            self.__dict__.update({name: read_value(learned[name]) for name in plain})

    def _columns(self, labelled: Labelled, header: Header) -> tuple[str, Sequence[str] | None]:
        """The class node's name, and the columns to read, or None for all."""
        return labelled.target, None

    def _saved_options(self) -> dict[str, Any]:
        return dict(self.get_params(deep=False))

    # The shared steps.

    def record(self) -> Record:
        """Internal: all of the model but its variables and `saved_networks`, as JSON values."""
        unseen = list(compress(self._all_classes.states, ~self.has_rows()))
        return {
            "model": model_name(self),
            "options": {k: value_record(v, stand_in) for k, v in self._saved_options().items()},
            "target": self.target_,
            "columns": asdict(self.header_),
            "arc_strengths": [[*arc, nats] for arc, nats in self.arc_strengths_.items()],
            "learned": json.loads(json.dumps(self.learned())),  # As it will be read back.
        } | ({"unseen_classes": list(map(label_record, unseen))} if unseen else {})

    @staticmethod
    def read(
        record: Record, variables: Mapping[str, Variable], networks: tuple[Network, ...]
    ) -> BayesClassifier:
        """Internal: the reverse of `record`."""
        options = {name: read_value(value) for name, value in record["options"].items()}
        model: BayesClassifier = registry.find("classifier", record["model"])(**options)
        names, width, named, blank = map(
            record["columns"].get, ("names", "width", "named", "blank")
        )
        header = Header(tuple(names), int(width), bool(named), tuple(blank))
        target, unseen = record["target"], map(read_label, record.get("unseen_classes", ()))
        model._adopt(header, target, _with_columns(variables, header, target), unseen)
        model.arc_strengths_ = {(a, b): float(nats) for a, b, nats in record["arc_strengths"]}
        model.restore(networks, record["learned"])
        return model

    def _fit_table(
        self, table: TableLike, survey: Survey, header: Header, target: str, options: Options
    ) -> None:
        declared = options.declared_classes(survey, target)
        survey = survey.without_unseen_classes(target)
        schema = settle_schema(table, survey, options.columns, target)
        training = Training(table, survey, schema, target, options.smoothing, options.class_prior)
        if options.class_prior is not None:
            given_prior(training.classes, options.class_prior)
        self.arc_strengths_: dict[tuple[str, str], float] = {}
        self.learn(training)
        nodes = {n: v for network in self.saved_networks() for n, v in network.variables.items()}
        used = {n: v for n, v in (schema.variables | nodes).items() if n in nodes or not nodes}
        header = replace(header, blank=tuple(name for name in header.names if name in survey.blank))
        self._adopt(header, target, _with_columns(used, header, target), declared)

    def _warn_of_idle_fit(self) -> None:
        if self.header_.names and self.unused_attributes_ == self.header_.names:
            warn(
                f"This {type(self).__name__} has learned nothing from the attributes, and gives "
                "every row the same answer. None has both a use in the graph and two states: for "
                "numbers, try numeric='quantile' or 'gaussian', or more rows."
            )


def model_name(model: BayesClassifier) -> str:
    """The name under which a model's own class is registered, which a saved file needs."""
    if name := registry.name_of(type(model)):
        return name
    title = type(model).__name__
    raise BnlabError(
        f"{title} has no registered name, so a file could not bring it back. "
        f'Write @bnlab.register("{title.lower()}") above the class.'
    )


def _with_columns(
    variables: Mapping[str, Variable], header: Header, target: str
) -> dict[str, Variable]:
    """The variables that read a column, which a hidden node does not."""
    columns = {*(header.names or [MATRIX_COLUMN]), target}
    return {name: v for name, v in variables.items() if column_name(v) in columns}
