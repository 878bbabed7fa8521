"""Which classifier is better on a table, and is the difference more than noise?"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.docstrings import documented
from bnlab.errors import BnlabError, pass_on, warn
from bnlab.experiments.comparison import Comparison
from bnlab.experiments.cross_validation import ModelFailure, counting, cross_validate
from bnlab.experiments.decomposition import DRAWS, decompose_all, on_halves_of_a_pool
from bnlab.experiments.metrics.standard import MetricChoice, find_metrics, metrics_with_noise
from bnlab.experiments.models.candidates import (
    Candidate,
    Encode,
    Models,
    choose_baseline,
    resolve_models,
)
from bnlab.experiments.models.twins import asked_order, with_twins
from bnlab.experiments.preparation import make_task
from bnlab.experiments.splits.resampling import Folds
from bnlab.experiments.sweeps import interval_columns, training_sizes, with_fewer_rows
from bnlab.experiments.task import Task
from bnlab.types import FilePath, Progress

MAX_ATTRIBUTES_FOR_DEFAULT_AODE = 100


@documented
def compare(
    data: pd.DataFrame | FilePath,
    target: str | None = None,
    models: Models | None = None,
    *,
    folds: Folds = None,
    repeats: int = 1,
    test: pd.DataFrame | FilePath | None = None,
    groups: Any = None,
    time: Any = None,
    sequence: Any = None,
    metric: MetricChoice | Iterable[MetricChoice] | None = None,
    costs: Any = None,
    baseline: str | None = None,
    positive: object = None,
    weights: str | None = None,
    learning_curves: bool | Iterable[int] = False,
    bias_variance: bool = False,
    encode: Encode = None,
    reading: Mapping[str, Any] | None = None,
    name: str | None = None,
    random_state: int = 0,
    progress: Progress | None = None,
) -> Comparison:
    """Score classifiers on the same rows, and test each against a baseline.

    Parameters
    ----------
    data : DataFrame, str or path-like
        The table, its file, or the name of a built-in table.
    target : str
        The class column. By default it is the last.
    models : list or mapping
        Names with options ("kdb:k=3"), structure files or scikit-learn classifiers, in a list or by
        name in a mapping. By default they are the baselines, textbook naive Bayes, naive Bayes with
        TAN's options, TAN, KDB and AODE.
    folds : int, str, splitter, array-like or path-like
        The number of stratified folds, which is 10 by default; "leave-one-out"; a scikit-learn
        splitter; or each row's fold, as a sequence or a file, where several columns are repeats.
    repeats : int
        How many times to draw the folds.
    test : DataFrame, str or path-like
        A table to test on, in place of folds.
    groups : str or array-like
        A column, or a value for each row. Rows that share one stay in the same fold.
    time : str, array-like or True
        A column of numbers or dates, or True for the order of the rows. Each period is tested after
        training on those before it. With ``sequence`` it is the order within each.
    sequence : str, array-like or True
        The column that tells sequences apart, or True if the table is one. Each of bnlab's models
        is then also run as a `SequenceClassifier`, and the verdict says whether time helps.
    metric : str, callable or list
        What the tests and the verdict are about: a name such as "f1" or "log_loss", a function, or
        a scikit-learn scorer. Of a list, the first decides and the others are measured too. By
        default it is accuracy, or cost if there are costs.
    costs : mapping, DataFrame, square array or str
        ``{true class: {predicted class: cost}}``, where other errors cost 1. Every model with
        probabilities then predicts the class of least expected cost.
    baseline : str
        The model to test the others against. By default it is naive Bayes, or else the first.
    positive : hashable
        The class that metrics such as F1 and AUC are about. By default it is the rarer of two
        classes; with more, they are averaged over the classes.
    weights : str
        A column of row weights, for training and for scoring.
    learning_curves : bool or list of int
        True, or the numbers of rows, to score smaller training sets too.
    bias_variance : bool
        Whether to split each error rate too, as `bnlab.bias_variance` does.
    encode : bool or list of str
        Which models get the table as numbers: True for those of other libraries, False for none, or
        a list of names. By default, an estimator that can take the table gets it as it is.
    reading : mapping
        Options of `read_table`, for the files.
    name : str
        What to call the table in the report.
    random_state : int
        The seed of the folds, and of any model that has not been given its own.

    Returns
    -------
    Comparison
        The scores, the tests and the verdict.

    Notes
    -----
    **Models.** A default model that cannot be fitted on the table is left out with a notice, as is
    AODE past 100 attributes. A model that you name must run. A classifier without probabilities has
    only the metrics of predicted classes, and one that takes no weights is trained on rows repeated
    in proportion to them. An ARFF file's weights are used unless ``weights`` names others.

    **Encoding** gives one-hot states (missing is a state; at most 1,000 a column), mean-imputed and
    scaled numbers, and tf-idf words. By default:

    - bnlab's models get the table as it is, and so does a pipeline or search that holds one, an
      encoder, a vectoriser, a ``ColumnTransformer`` or a ``FunctionTransformer``;
    - a scikit-learn classifier that is given by name is always encoded for, and so is one that
      takes only numbers if the table has states;
    - any other estimator gets the table as it is or, if that fails, encoded, with a notice of the
      cause.

    **Folds** differ by at most one row in size and in each class. Groups are stratified as far as
    they allow. A class that is absent from a training set gets probability 0. Rows with no class or
    with weight 0 are left out. A file of folds has a line for each row, holding a whole number for
    each repeat. A splitter can be named, as in "sklearn.ShuffleSplit:n_splits=20", or given as its
    (train, test) pairs; one that shuffles and has no seed gets the comparison's. Leave-one-out with
    ``groups`` leaves out each group. For learning curves, each training set draws its own nested,
    stratified subsets.

    **Groups and times** are not attributes, and may not be missing. There are ``folds`` + 1
    periods. Rows of the same time stay together, and dates that could have either the day or the
    month first are refused. A test table's columns are found by name and read as the training
    table's are.

    **Sequences** are held out whole, and a single one is tested on its later periods. If you name
    any `SequenceClassifier`, only those are run in time, each beside its plain model, and they may
    name the columns.

    **In a table of counts**, each case becomes a row of its own before folds are drawn, and a
    notice says so. Whole weights are counts if their column has a name such as "n", "count", "freq"
    or "NumCases", or if no two rows are equal although chance would give several such pairs. Other
    weights stay with their rows.

    Examples
    --------
    >>> result = compare("iris", models=["majority", "nb"])
    >>> result.best
    'nb'
    """
    metrics = find_metrics(metric, has_costs=costs is not None)
    candidates = resolve_models(models, random_state, encode)
    sequence, time, interval = asked_order(candidates, sequence, time)
    task = make_task(
        data,
        name,
        target=target,
        weights=weights,
        positive=positive,
        costs=costs,
        folds=folds,
        repeats=repeats,
        test=test,
        groups=groups,
        time=time,
        sequence=sequence,
        interval=interval,
        metrics=metrics,
        random_state=random_state,
        reading=reading,
    )
    is_wide = task.X.shape[1] > MAX_ATTRIBUTES_FOR_DEFAULT_AODE
    if models is None and baseline != "aode" and is_wide:
        del candidates["aode"]
        warn(
            f"Left out the model 'aode', which is slow past {MAX_ATTRIBUTES_FOR_DEFAULT_AODE} "
            "attributes. Name it among the models to run it."
        )
    if task.order:
        candidates = with_twins(candidates, task.order, random_state)
    baseline = choose_baseline(baseline, candidates)
    optional = [name for name in candidates if models is None and name != baseline]
    sizes = training_sizes(task, learning_curves)
    pooled = on_halves_of_a_pool(task) if bias_variance else None
    fits = task.n_folds * task.repeats * (1 + len(sizes)) + (DRAWS if pooled else 0)
    after_fit = counting(progress, len(candidates) * fits)
    evaluations, refusals = {}, []
    for model, candidate in candidates.items():
        try:
            evaluations[model] = cross_validate(task, candidate, after_fit)
        except ModelFailure as failure:
            if model not in optional:
                raise
            refusals.append(f"Left out the model {model!r}: {failure.__cause__}")
    for refusal in refusals:  # Not before the end, when the table itself might yet be refused.
        warn(refusal)
    pass_on({model: evaluation.notes for model, evaluation in evaluations.items()})
    ran = {name: Candidate(name, each.model, each.encoded) for name, each in evaluations.items()}
    curves = (
        _learning_curves(task, ran, sizes, metrics_with_noise(metrics), after_fit)
        if sizes
        else None
    )
    parts = decompose_all(pooled, ran, after_fit) if pooled else None
    return Comparison(task, evaluations, metrics[0].name, baseline, random_state, curves, parts)


def _learning_curves(
    task: Task,
    models: Mapping[str, Candidate],
    sizes: list[int],
    banded: Sequence[str],
    after_fit: Callable[[], None],
) -> pd.DataFrame:
    smaller, rows = {size: with_fewer_rows(task, size) for size in sizes}, []
    for name, candidate in models.items():
        for size in sizes:
            try:
                evaluation = cross_validate(smaller[size], candidate, after_fit)
                scores = {metric: evaluation.score(metric) for metric in task.metrics}
                scores |= interval_columns({name: evaluation.interval(name) for name in banded})
            except BnlabError as error:
                warn(f"A learning curve has no point at {size:,} rows. {error}")
                scores = dict.fromkeys(task.metrics, np.nan)
            rows.append({"model": name, "rows": size, **scores})
    return pd.DataFrame(rows)
