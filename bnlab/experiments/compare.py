"""Which classifier is better on a table, and is the difference more than noise?"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnlab.errors import BnlabError, warn
from bnlab.experiments.candidates import Candidate, Encode, Models, choose_baseline, resolve_models
from bnlab.experiments.comparison import Comparison
from bnlab.experiments.cross_validation import ModelFailure, Progress, counting, cross_validate
from bnlab.experiments.decomposition import DRAWS, decompose_all, on_halves_of_a_pool
from bnlab.experiments.folds import Folds
from bnlab.experiments.metrics import MetricChoice, find_metrics
from bnlab.experiments.notices import pass_on
from bnlab.experiments.preparation import make_task
from bnlab.experiments.sweeps import training_sizes, with_fewer_rows
from bnlab.experiments.task import Task
from bnlab.output import FilePath

MAX_ATTRIBUTES_FOR_DEFAULT_AODE = 100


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
    data : a DataFrame, a table file or the name of a built-in table.
    target : the class column; by default the last.
    models : names with options (``"kdb:k=3"``), structure files or scikit-learn classifiers, in
        a list or by name in a mapping. By default the baselines, textbook naive Bayes, naive
        Bayes with TAN's options, TAN, KDB and AODE.
    folds : the number of stratified folds (10 by default); "leave-one-out"; a scikit-learn
        splitter; or each row's fold, as a sequence or a file, where several columns are repeats.
    repeats : how many times to draw the folds.
    test : a table to test on, in place of folds.
    groups : a column, or a value for each row. Rows that share one stay in the same fold.
    time : a column of numbers or dates, or True for the order of the rows. Each period is tested
        after training on those before it.
    metric : what the tests and the verdict are about; by default accuracy, or cost if there are
        costs. A name such as "f1" or "log_loss", a function, or a scikit-learn scorer. Of a list,
        the first decides and the others are measured too.
    costs : ``{true class: {predicted class: cost}}``, where other errors cost 1. Every model with
        probabilities then predicts the class of least expected cost.
    baseline : the model to test the others against; by default ``nb``, or else the first.
    positive : the class that metrics such as F1 and AUC are about. By default it is the rarer of
        two classes; with more, they are averaged over the classes.
    weights : a column of row weights, for training and for scoring.
    learning_curves : True, or a list of row counts, to score smaller training sets too.
    bias_variance : also split each error rate, as `bnlab.bias_variance` does.
    encode : who gets the table as numbers: True for other libraries' models, False for none, or
        a list of names. By default, an estimator that can take the table gets it as it is.
    reading : options of `read_table`, for the files.
    name : what to call the table in the report.
    random_state : the seed of the folds, and of any model that has not been given its own.
    progress : called with the number of fits done and the total, after each fit.

    Examples
    --------
    >>> result = compare("iris", models=["majority", "nb"])
    >>> result.best
    'nb'
    """
    metrics = find_metrics(metric, has_costs=costs is not None)
    candidates = resolve_models(models, random_state, encode)
    baseline = choose_baseline(baseline, candidates)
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
        metrics=metrics,
        random_state=random_state,
        reading=reading,
    )
    optional = [name for name in candidates if models is None and name != baseline]
    if "aode" in optional and task.X.shape[1] > MAX_ATTRIBUTES_FOR_DEFAULT_AODE:
        del candidates["aode"]
        warn(
            f"Left out the model 'aode', which is slow past {MAX_ATTRIBUTES_FOR_DEFAULT_AODE} "
            "attributes. Name it among the models to run it."
        )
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
    curves = _learning_curves(task, ran, sizes, after_fit) if sizes else None
    parts = decompose_all(pooled, ran, after_fit) if pooled else None
    return Comparison(task, evaluations, metrics[0].name, baseline, random_state, curves, parts)


def _learning_curves(
    task: Task, models: Mapping[str, Candidate], sizes: list[int], after_fit: Callable[[], None]
) -> pd.DataFrame:
    smaller, rows = {size: with_fewer_rows(task, size) for size in sizes}, []
    for name, candidate in models.items():
        for size in sizes:
            try:
                evaluation = cross_validate(smaller[size], candidate, after_fit)
                scores = {metric: evaluation.score(metric) for metric in task.metrics}
            except BnlabError as error:
                warn(f"A learning curve has no point at {size:,} rows. {error}")
                scores = dict.fromkeys(task.metrics, np.nan)
            rows.append({"model": name, "rows": size, **scores})
    return pd.DataFrame(rows)
