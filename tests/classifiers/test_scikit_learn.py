import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bnlab
from bnlab import make_classifier, registry
from tests.classifiers.tables import mixed_table

QUICK = {"ensemble": "ensemble:n_members=2"}
SPECS = [
    *(QUICK.get(name, name) for name in registry.names("classifier")),
    *("nb:numeric=kernel", "nb:numeric=quantile", "tan:numeric=gaussian", "snb:selection=cfs"),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("spec", SPECS)
def test_estimator_checks(spec):
    model = make_classifier(spec)
    results = check_estimator(model, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 40
    assert not failed


def test_grid_search_on_strings_categories_and_numbers():
    grid = {"k": [0, 1], "smoothing": [1, bnlab.Backoff(2)]}
    search = GridSearchCV(bnlab.KDB(), grid, cv=3, scoring="neg_log_loss", error_score="raise")
    assert search.fit(*mixed_table(400)).best_score_ > -0.7  # The prior alone scores -1.1.


def test_pipeline_that_hands_over_an_array_of_objects():
    scale = make_column_transformer((StandardScaler(), ["v"]), remainder="passthrough")
    pipeline = make_pipeline(scale, bnlab.TAN())
    X, y = mixed_table(400)
    assert (
        cross_val_score(pipeline, X.drop(columns="note"), y, cv=3, error_score="raise").mean() > 0.7
    )
