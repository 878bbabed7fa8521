"""Small cases in which a comparison or a study could conclude what is not so."""

import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import bnlab
from bnlab.experiments.sweeps import with_fewer_rows

pytestmark = pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")


def table(rows, columns=3, shift=0.0, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % 2)
    values = random.normal(shift * y[:, None], size=(rows, columns))
    return pd.DataFrame(values).add_prefix("x").assign(y=np.array(["a", "b"])[y])


def test_each_split_of_a_learning_curve_draws_its_own_rows():
    task = bnlab.compare(table(768), models="nb", repeats=2).task
    trained = [split.train for split in with_fewer_rows(task, 8).resampling.splits]
    assert [len(rows) for rows in trained] == [8] * 20
    assert len(np.unique(trained[:10])) > 70
    assert len(np.unique(trained)) > 130


@pytest.mark.parametrize("folds", [10, "leave-one-out", np.arange(57) % 4])
def test_a_model_that_ranks_nothing_has_an_auc_of_a_half(folds):
    summary = bnlab.compare(table(57), models="majority", folds=folds, positive="b").summary
    assert summary["auc"].item() == 0.5
    assert summary["average_precision"].item() == pytest.approx(28 / 57)


def test_auc_is_the_mean_over_the_folds():
    result = bnlab.compare(table(90, shift=0.5), models="nb", folds=3)
    y, scores, folds = result.task.y, result.probabilities("nb")["b"], result.task.folds[0]
    expected = [roc_auc_score(y[folds == fold], scores[folds == fold]) for fold in range(3)]
    assert result.summary["auc"].item() == pytest.approx(np.mean(expected))


def test_leaving_a_row_out_does_not_tilt_the_prior_against_it():
    result = bnlab.compare(table(60), models=["nb", "majority"], folds="leave-one-out")
    assert result.summary.loc["majority", "accuracy"] == 0.5
    assert result.verdict.startswith("No model is shown to beat the majority class")


@pytest.mark.parametrize("rows", [np.arange(200).repeat(3), np.r_[0:200, 0:100, 0:100]])
def test_a_lead_that_rests_on_copies_is_not_more_than_noise(rows):
    models = {"nb": "nb", "memory": KNeighborsClassifier(1)}
    results = [bnlab.compare(table(200, seed=seed).iloc[rows], models=models) for seed in range(8)]
    assert sum(result.tests["memory"].outcome != "unclear" for result in results) <= 1
    result = results[0]
    assert result.summary.loc["memory", "accuracy"] > 0.8
    folds = result.task.folds[0]
    copied = sum(
        ((rows == row) & (folds != fold)).any() for row, fold in zip(rows, folds, strict=True)
    )
    assert f"{copied} of the {len(rows)} tested rows have a copy" in result.verdict


def states(columns, share, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(0, 3, (200, columns)).astype(str)).add_prefix("x")
    return frame.assign(y=random.random(200) < share)


@pytest.mark.parametrize("how", ["oversampled", "partly repeated"])
def test_repeated_rows_of_noise_give_no_winner(how):
    wins = 0
    for seed in range(8):
        frame = states(10, 0.2, seed) if how == "oversampled" else states(6, 0.5, seed)
        more = [frame[frame["y"]]] * 3 if how == "oversampled" else [frame[:150]] * 2
        result = bnlab.compare(pd.concat([frame, *more]), models=["nb", "kdb"])
        assert "with copies kept apart" in result.verdict
        wins += result.tests["kdb"].outcome != "unclear"
    assert wins <= 1


def test_a_real_signal_is_found_where_every_row_has_a_copy():
    iris = bnlab.load_dataset("iris")
    result = bnlab.compare(pd.concat([iris] * 3), models=["nb", "majority"])
    assert result.verdict.startswith("Use naive Bayes")
    result = bnlab.compare(iris, test=iris[::2], models=["nb", "majority"])
    assert result.tests["majority"].outcome == "worse"


@pytest.mark.parametrize("column", ["n", "people"])
def test_a_table_of_counts_is_compared_as_its_cases(column):
    frame = table(3000, 4, shift=1)
    cases = (frame.iloc[:, :4] > 0.5).assign(y=frame["y"])
    counts = cases.value_counts().rename(column).reset_index()
    ours = bnlab.compare(counts, "y", ["nb", "tan"], weights=column).summary["accuracy"]
    theirs = bnlab.compare(cases, "y", ["nb", "tan"]).summary["accuracy"]
    assert ours.tolist() == pytest.approx(theirs.tolist(), abs=0.02)
    survey = cases[:200].assign(people=np.arange(200) + 1000)
    assert len(bnlab.compare(survey, "y", "nb", weights="people").task.X) == 200


def test_a_real_lead_outlives_copies_and_common_cases_are_not_copies():
    frame = table(200, shift=2).iloc[np.r_[0:200, 0:40]]
    assert bnlab.compare(frame, models=["nb", "majority"]).tests["majority"].outcome == "worse"
    frame = table(300, shift=2)
    frame = (frame.iloc[:, :3] > 1).assign(y=frame["y"])
    assert "copy" not in bnlab.compare(frame, models=["nb", "majority"]).verdict


def test_a_model_of_unknown_size_needs_a_clear_lead():
    forest = RandomForestClassifier(10)
    for seed in range(20):
        result = bnlab.compare(table(40, seed=seed), models={"nb": "nb", "forest": forest}, folds=3)
        if result.best == "forest" and result.tests["forest"].outcome == "unclear":
            break
    assert result.best == "forest"
    assert result.verdict.startswith("Use naive Bayes (nb), the simpler")


def test_the_causes_name_the_model_that_they_are_about(shared):
    rows, costs = shared / "data/uci/credit.g.arff", {"bad": {"good": 5}}
    result = bnlab.compare(rows, models=["nb", "tan", "aode"], costs=costs)
    richer = result.summary["cost"].drop("nb").idxmin()
    title = {"tan": "tree-augmented naive Bayes", "aode": "averaged one-dependence"}[richer]
    assert title in result.verdict.rpartition("For ")[2]


def test_a_study_tests_against_its_baseline_and_knows_when_tables_are_too_few():
    random = np.random.default_rng(0)
    scores = pd.DataFrame(random.normal(0.5, 0.01, (9, 7)), columns=[*"abcdefg"])
    ranking = bnlab.rank_models(scores.assign(g=scores["g"] + 0.45))
    # Nine wins of nine have a chance of 2 in 512, and six models are tested.
    assert ranking.against("a").loc["g", "p_value"] == pytest.approx(6 * 2 / 512)
    tables = {f"t{seed}": table(40, shift=3, seed=seed) for seed in range(6)}
    models = {"majority": "majority", "nb": "nb", "twin": "nb:smoothing=2"}
    study = {"tables": tables, "models": models, "baseline": "majority", "folds": 2}
    verdict = bnlab.run_study(study, jobs=1).verdict
    assert "6 tables are too few for any result" in verdict
    assert "(nb) and twin share the first rank" in verdict


def test_no_cost_makes_a_model_predict_a_class_that_has_no_rows():
    frame = table(40, shift=1).astype({"y": pd.CategoricalDtype(["a", "b", "never"])})
    costs = {true: {"never": 0} for true in "ab"}
    result = bnlab.compare(frame, models=["nb", "logistic"], costs=costs, folds=2)
    assert {*result.predictions("nb"), *result.predictions("logistic")} == {"a", "b"}


def test_weights_give_the_same_with_metadata_routing():
    frame = table(60, shift=1).assign(w=np.arange(60) % 3 + 1)

    def scores():
        models = ["logistic", LogisticRegression(C=0.1), "nb"]
        result = bnlab.compare(frame, "y", models, weights="w", folds=2, metric="jaccard_macro")
        return result.summary.drop(columns="seconds")

    with sklearn.config_context(enable_metadata_routing=True):
        routed = scores()
    pd.testing.assert_frame_equal(routed, scores())


def test_bias_and_variance_keep_only_the_votes():
    frame, peaks = table(2000).assign(y=(np.arange(2000) % 100).astype(str)), []
    for repeats in 2, 2, 20:
        tracemalloc.start()
        bnlab.bias_variance(frame, models="majority", repeats=repeats)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_many_states_do_not_pass_for_dependence():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, [10, 10, 2], (1000, 3)), columns=["wide", "wider", "a"])
    X, y = X.assign(b=X["a"] ^ (random.random(1000) < 0.38)).astype(str), np.arange(1000) % 2
    plain, fair = (bnlab.conditional_dependence(X, y, beyond_chance=x) for x in (False, True))
    assert plain.loc["wide", "wider"] > plain.loc["a", "b"]
    assert (plain - fair).loc["wide", "wider"] == pytest.approx(2 * 81 / 2000, abs=0.01)
    assert fair.loc["wide", "wider"] < fair.loc["a", "b"]


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
def test_with_uneven_classes_the_verdict_counts_the_rare_rows_found():
    rng = np.random.default_rng(0)
    y = np.where(np.arange(400) < 40, "fraud", "fair")
    table = pd.DataFrame({"u": rng.normal(size=400) + 2 * (y == "fraud"), "y": y})
    result = bnlab.compare(table, models=["majority", "nb", "tan"])
    assert "always answering fair is right on 90.0% of rows" in result.verdict
    found = re.search(
        r"Of the 40 rows of fraud, (\w+) finds (\d+) and (\w+) (\d+)\.$", result.verdict
    )
    for model, count in found.group(1, 2), found.group(3, 4):
        assert (result.predictions(model)[:40] == "fraud").sum() == int(count)
    costly = bnlab.compare(table, models=["nb"], costs={"fraud": {"fair": 5}})
    assert "always answering fair costs 0.500 a row" in costly.verdict
    assert "right on 90.0%" in bnlab.compare(table, models=["nb"], metric="auc").verdict
    three = table.assign(y=np.where(np.arange(400) < 10, "odd", y))
    assert "Of the 40 rows of the 2 rare classes" in bnlab.compare(three, models=["nb"]).verdict
    assert "uneven" not in bnlab.compare(table[:100], models=["nb"]).verdict
