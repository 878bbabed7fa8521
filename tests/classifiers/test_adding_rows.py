"""Statistics add: batches, weights, chunks and Dask partitions all give the one-fit model."""

import os
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import BnlabError, LatentClass, NaiveBayes, Network, NetworkClassifier, make_classifier
from bnlab.classifiers import graph_classifier
from bnlab.data import encoding
from bnlab.data.partitions import Chunks
from tests.classifiers.tables import dependent_table, mixed_table


def assert_same_model(ours, theirs, X):
    assert [net.dag for net in ours.networks_] == [net.dag for net in theirs.networks_]
    assert ours.variables_ == theirs.variables_
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


def in_batches(model, X, y, bounds):
    for start, stop in pairwise(bounds):
        model.partial_fit(X[start:stop], y[start:stop])
    return model


@pytest.mark.parametrize("spec", ["nb", "tan", "fan", "aode", "majority", "tan:missing=category"])
def test_batches_equal_one_fit_even_from_a_single_row(spec):
    X, y = dependent_table(400, holes=0.2)
    X.iloc[0, 1] = None
    batched = in_batches(make_classifier(spec), X, y, [0, 1, 3, 10, 200, 400])
    assert_same_model(batched, make_classifier(spec).fit(X, y), X)


@pytest.mark.parametrize("spec", ["nb", "nb:numeric=kernel", "nb:text_model=bernoulli"])
def test_batches_of_numbers_and_new_words(spec):
    X, y = mixed_table(1500)
    batched = in_batches(make_classifier(spec), X, y, [0, 2, 30, 900, 1500])
    assert_same_model(batched, make_classifier(spec).fit(X, y), X)


def test_a_searched_graph_and_cut_points_stay_while_the_counts_grow():
    X, y = dependent_table(400, holes=0.1)
    model = make_classifier("kdb").fit(X[:6], y[:6])
    first = model.network_.dag
    assert_same_model(model.partial_fit(X[6:], y[6:]), NetworkClassifier(first).fit(X, y), X)
    X, y = mixed_table(400)
    model = make_classifier("tan").fit(X[:200], y[:200])
    cuts = model.variables_["u"].cuts
    assert model.partial_fit(X[200:], y[200:]).variables_["u"].cuts == cuts


def numbers_by_class(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 4, n_rows)
    return pd.DataFrame(rng.normal(size=(n_rows, 3)) + 3 * y[:, None]).add_prefix("x"), y


@pytest.mark.filterwarnings("ignore:The batch was added")
@pytest.mark.parametrize("size", [50, 1000])
def test_kept_cut_points_take_shuffled_batches_and_refuse_sorted_ones(monkeypatch, size):
    monkeypatch.setattr(graph_classifier, "MAX_HELD_CELLS", 4000)
    X, y = numbers_by_class(4000)
    bounds = [0, *range(1000, 4001, size)]
    assert in_batches(make_classifier("tan"), X, y, bounds).score(X, y) > 0.97
    for order in np.argsort(y), np.argsort(X["x0"].to_numpy()):
        with pytest.raises(BnlabError, match="would not suit the new ones"):
            in_batches(make_classifier("tan"), X.iloc[order], y[order], bounds)


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
@pytest.mark.parametrize("spec", ["kdb:k=1", "snb", "oner", "jnb"])
def test_a_kept_graph_is_refused_once_later_rows_show_it_wrong(spec):
    rng = np.random.default_rng(0)
    y, X = rng.integers(0, 2, 2000), pd.DataFrame(rng.integers(0, 2, (2000, 8))).add_prefix("x")
    X["x7"] = y if spec in ("snb", "oner") else y ^ X["x6"]
    X.loc[:19, "x0"], X.loc[:19, "x6"], X.loc[:19, "x7"] = y[:20], X["x1"][:20], X["x2"][:20]
    model = make_classifier(spec).fit(X[:20], y[:20])
    with pytest.raises(BnlabError, match=r"graph cannot be renewed.* more of the latest rows"):
        in_batches(model, X, y, range(20, 2001, 60))


def test_weights_of_a_later_batch_are_counts_whatever_their_total():
    weather = bnlab.load_dataset("weather")
    many = NaiveBayes().fit(weather, "play").partial_fit(weather.loc[[0] * 100], "play", None, 0.01)
    assert_same_model(many, NaiveBayes().fit(weather.loc[[*range(14), 0]], "play"), weather)


def test_a_promised_class_is_predicted_only_once_it_has_rows():
    X, y = numbers_by_class(200)
    prior = dict.fromkeys(range(4), 0.25)
    model = NaiveBayes(class_prior=prior).partial_fit(X[y < 3], y[y < 3], classes=range(4))
    assert not model.predict_proba(X)[:, 3].any()
    assert (model.log_odds(X, 3) == -np.inf).all()
    model.partial_fit(X[y == 3], y[y == 3])
    assert_same_model(model, NaiveBayes(class_prior=prior).fit(X, y), X)


def test_classes_can_be_declared_and_a_bad_batch_loses_nothing():
    X, y = dependent_table(40)
    model = NaiveBayes().partial_fit(X, y, classes=["p", "q", "r", "s"])
    before = model.predict_proba(X)
    assert before.shape == (40, 4)
    with pytest.raises(BnlabError, match="lack the column"):
        model.partial_fit(X.drop(columns="b"), y)
    np.testing.assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize(
    "spec", ["nb", "tan", "kdb", "aode", "oner", "nb:numeric=kernel", "tan:numeric=gaussian"]
)
def test_weights_equal_repeated_rows(spec):
    X, y = mixed_table(200)
    repeats = np.random.default_rng(0).integers(0, 4, 200)
    rows = X.index.repeat(repeats)
    repeated = make_classifier(spec).fit(X.loc[rows], y.loc[rows])
    assert_same_model(make_classifier(spec).fit(X, y, repeats), repeated, X)


@pytest.mark.parametrize("spec", ["nb", "tan", "kdb:k=3", "aode", "kdb:numeric=gaussian"])
def test_chunks_equal_one_fit(spec):
    X, y = mixed_table(600)
    frame = X.assign(label=y)
    chunks = Chunks(lambda: (frame[a:b] for a, b in pairwise([0, 2, 2, 100, 600])))
    assert_same_model(
        make_classifier(spec).fit(chunks, "label"), make_classifier(spec).fit(X, y), X
    )


@pytest.mark.parametrize("spec", ["nb", "tan", "kdb", "aode"])
def test_dask_partitions_equal_one_fit(spec):
    dd = pytest.importorskip("dask.dataframe")
    X, y = mixed_table(300)
    spread = dd.from_pandas(X.assign(label=y), npartitions=10)
    model = make_classifier(spec, text="note").fit(spread.drop(columns="label"), spread["label"])
    assert_same_model(model, make_classifier(spec).fit(X, y), X)
    np.testing.assert_allclose(model.predict_proba(spread).compute(), model.predict_proba(X))
    assert model.predict(spread).compute().tolist() == model.predict(X).tolist()
    dag = {"b": ["a"], "v": ["u", "b"]}
    pd.testing.assert_frame_equal(
        Network.fit(dag, spread).table("v"), Network.fit(dag, X).table("v")
    )


def test_every_answer_for_a_dask_frame_is_that_of_the_model_that_was_asked():
    dd = pytest.importorskip("dask.dataframe")
    X, y = numbers_by_class(60)
    spread = dd.from_pandas(X, npartitions=3)
    model, clusters, cutter = NaiveBayes(), LatentClass(2), bnlab.Discretiser()
    asks = [model.predict, model.predict_proba, model.predict_log_proba, cutter.transform]
    asks += [clusters.predict, clusters.predict_proba, clusters.score_samples]
    asks += [lambda rows: model.log_odds(rows, 2)]
    for each in model, clusters, cutter:
        each.fit(X, y)
    assert model.score(spread.assign(c=dd.from_pandas(pd.Series(y), 3)), "c") == model.score(X, y)
    assert clusters.score(spread) == pytest.approx(clusters.score(X))
    assert str(model.explain(spread.loc[:0])) == str(model.explain(X[:1]))
    answers = [(ask(spread), ask(X)) for ask in asks]
    for each in model, clusters, cutter:
        each.fit(-X, y)
    for lazy, expected in answers:
        np.testing.assert_array_equal(lazy.compute(), expected)
    with pytest.warns(bnlab.BnlabWarning, match="No column for 'x0'"):
        model.predict(spread.drop(columns="x0"))


def test_a_cluster_that_loses_a_worker_fits_the_same_models_and_passes_notices_on(tmp_path):
    distributed = pytest.importorskip("distributed")
    import dask.dataframe as dd

    X, y = mixed_table(400)
    X, killed = X.drop(columns="note"), tmp_path / "killed"

    def kill_the_first_worker_here(part):
        if 200 in part.index and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), 9)
        return part

    spread = dd.from_pandas(X.assign(label=y), npartitions=8)
    spread = spread.map_partitions(kill_the_first_worker_here, meta=spread._meta)
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster),
    ):
        for spec in "tan", "nb", "kdb", "aode":
            model = make_classifier(spec).fit(spread, "label")
            assert killed.exists()
            assert_same_model(model, make_classifier(spec).fit(X, y), X)
        np.testing.assert_allclose(model.predict_proba(spread).compute(), model.predict_proba(X))
        strange = dd.from_pandas(X.assign(a="mauve", label=y.mask(y.index < 3)), npartitions=2)
        for _ in range(2):  # A worker would say a thing only once.
            with pytest.warns(bnlab.BnlabWarning, match="'a' holds 'mauve'"):
                model.predict(strange).compute()
        with pytest.warns(bnlab.BnlabWarning, match="Left out 3 row"):
            model.fit(strange, "label")


def test_a_long_table_is_answered_in_slices(monkeypatch):
    X, y = mixed_table(100)
    X.index = X.index[::-1]
    model, clusters = make_classifier("tan").fit(X, y.to_numpy()), LatentClass(2).fit(X)
    asks = model.predict_proba, model.network_.log_likelihood, clusters.predict_proba
    whole = [ask(X) for ask in asks]
    monkeypatch.setattr(encoding, "CELLS_AT_ONCE", 7 * 30)
    with patch.object(
        encoding.Encoder, "evidence", autospec=True, side_effect=encoding.Encoder.evidence
    ) as encode:
        for ask, expected in zip(asks, whole, strict=True):
            np.testing.assert_allclose(ask(X), expected, rtol=1e-12)
    assert [call.args[2] for call in encode.call_args_list] == [30, 30, 30, 10] * 3
