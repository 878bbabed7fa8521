"""Every metric, bnlab's and scikit-learn's, by every way of naming the positive class."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import bnlab
from bnlab.experiments.metrics.standard import METRICS

LABELS = [("bad", "good"), (1, 2), (0, 1), (False, True), ("a", "b", "c"), (3, 1, 2)]
ON_CLASSES = [metrics.precision_score, metrics.recall_score, metrics.f1_score]
ON_CLASSES += [metrics.jaccard_score]
ON_SCORES = [metrics.average_precision_score, metrics.roc_auc_score]
CASES = [(labels, positive) for labels in LABELS for positive in labels]


def comparer(labels):
    """With a test table, so that pooled scores and means over folds are the same."""
    random = np.random.default_rng(len(labels))
    codes = random.choice(
        len(labels), 160, p=np.arange(2, len(labels) + 2) / {2: 5, 3: 9}[len(labels)]
    )
    frame = pd.DataFrame({"x": random.normal(codes), "y": np.array(labels)[codes]})
    frame["w"] = random.integers(1, 4, 160)
    return partial(bnlab.compare, frame[:80], "y", "nb", test=frame[80:], weights="w")


def score(result):
    return result.summary[result.metric].item()


def by_hand(function, result, positive):
    truth, weights = result.task.tested.y == positive, result.task.tested.weights
    said = result.predictions("nb") == positive
    said = result.probabilities("nb").T.loc[positive] if function in ON_SCORES else said
    return function(truth, said, sample_weight=weights)


@pytest.mark.parametrize(("labels", "positive"), CASES)
def test_scikit_learns_metrics_are_about_the_class_that_is_named(labels, positive):
    compare = comparer(labels)
    plain = compare()
    for function in ON_CLASSES + ON_SCORES:
        expected = by_hand(function, plain, positive)
        name = function.__name__.removesuffix("_score")
        how = {"response_method": "predict_proba"} if function in ON_SCORES else {}
        ways = [function, f"sklearn.{name}", metrics.make_scorer(function, **how)]
        ways += [name.removeprefix("roc_")]
        found = [compare(metric=way, positive=positive) for way in ways]
        found.append(compare(metric=function, positive=str(positive)))
        if function is not metrics.roc_auc_score:
            other = next(label for label in labels if label != positive)
            own = [partial(function, pos_label=positive)]
            own.append(metrics.make_scorer(function, pos_label=positive, **how))
            found += [compare(metric=way, positive=p) for way in own for p in (None, other)]
        assert list(map(score, found)) == pytest.approx([expected] * len(found)), name


@pytest.mark.parametrize(("labels", "positive"), CASES)
def test_no_metric_depends_on_what_the_classes_are_called(labels, positive):
    plain = tuple("xyz"[: len(labels)])
    ours = comparer(labels)(positive=positive).summary
    theirs = comparer(plain)(positive=plain[labels.index(positive)]).summary
    names = [name for name in METRICS if name != "cost"]
    pd.testing.assert_frame_equal(ours[names], theirs[names])


@pytest.mark.parametrize(("labels", "positive"), CASES)
def test_scikit_learns_metrics_of_all_classes_are_bnlabs(labels, positive):
    pairs = {
        "log_loss": metrics.log_loss,
        "accuracy": metrics.accuracy_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "mcc": metrics.matthews_corrcoef,
        "kappa": metrics.cohen_kappa_score,
        "brier": partial(metrics.brier_score_loss, scale_by_half=False),
    }
    for name, function in pairs.items():
        result = comparer(labels)(metric=function, positive=positive)
        assert score(result) == pytest.approx(result.summary[name].item()), name
