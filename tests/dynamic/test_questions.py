"""A sequence's posteriors, against the unrolled network, hmmlearn and closed forms."""

import copy

import numpy as np
import pandas as pd
import pytest

import bnlab
from bnlab import BnlabError, DynamicNetwork, Lag
from bnlab.dynamic import chain
from tests.sequences import (
    as_evidence,
    coupled_chains,
    hidden_markov,
    peer_of,
    random_discrete,
    umbrella_world,
    unrolled_name,
    with_random_tables,
)

MIXED = {
    "a regime with a trend": ({"z": [Lag("z")], "x": ["z", Lag("x")], "w": ["x", "z"]}, "zw"),
    "numbers within a step": (
        {"z": [Lag("z"), Lag("z", 2)], "x": ["z"], "w": ["x", Lag("z")]},
        "zxw",
    ),
    "a softmax": ({"z": [Lag("z"), "x"], "x": [], "y": ["z", "w"], "w": [Lag("z")]}, "zxyw"),
    "a Kalman filter": (
        {"x": [Lag("x"), Lag("w", 2), "y"], "w": ["x"], "v": ["w"], "y": []},
        "xwv",
    ),
    "one beside a chain": ({"x": [Lag("x")], "w": ["x"], "z": [Lag("z")], "y": ["z"]}, "xwzy"),
    "a static number": ({"s": [], "x": ["s", Lag("x")], "w": ["x", "s"]}, "sxw"),
}


def flat(posterior):
    is_number = not isinstance(posterior, pd.Series)
    return [posterior.mean, posterior.deviation] if is_number else posterior.tolist()


def with_holes(network, rng, names, n_steps=5):
    """Each of some columns is absent, or lacks values."""
    rows = network.sample(n_steps, random_state=rng)
    for name in names:
        if rng.random() < 0.3 or name in network.static:
            rows = rows.drop(columns=[name] * (rng.random() < 0.7))
        else:
            rows[name] = rows[name].mask(rng.random(n_steps) < 0.5)
    return rows


def assert_as_unrolled(network, rows, ahead=(), within=1e-9):
    unrolled, evidence = network.unroll(len(rows) + 2), as_evidence(network, rows)
    close = {"abs": within, "rel": 0}
    assert network.log_likelihood(rows) == pytest.approx(
        unrolled.log_probability(evidence), **close
    )
    for name in network.nodes:
        filtered, smoothed = network.filter(rows, name), network.smooth(rows, name)
        for step in range(len(rows)):
            own, past = unrolled_name(network, name, step), as_evidence(network, rows[: step + 1])
            assert filtered.iloc[step].tolist() == pytest.approx(
                flat(unrolled.query(own, past)), **close
            )
            assert smoothed.iloc[step].tolist() == pytest.approx(
                flat(unrolled.query(own, evidence)), **close
            )
        for step, found in enumerate(
            network.forecast(rows, name, 2).to_numpy() if name in ahead else ()
        ):
            own = unrolled_name(network, name, len(rows) + step)
            assert found == pytest.approx(flat(unrolled.query(own, evidence)), **close)


def assert_tracked(network, rows, name):
    tracker = network.tracker(name)
    found = [tracker.update(rows.iloc[0].dropna().to_dict()), *tracker.update(rows[1:3]).to_numpy()]
    found += [tracker.update(rows.iloc[step]) for step in range(3, len(rows))]
    assert np.array(found) == pytest.approx(network.filter(rows, name).to_numpy(), abs=1e-7)
    assert tracker.log_likelihood == pytest.approx(network.log_likelihood(rows), abs=1e-6)


def test_the_umbrella_world():
    world, days = umbrella_world(), pd.DataFrame({"umbrella": ["yes", "yes"]})
    assert world.filter(days, "rain")["yes"].round(3).tolist() == [0.818, 0.883]
    assert world.smooth(days, "rain")["yes"].round(3).tolist() == [0.883, 0.883]
    days = pd.DataFrame({"umbrella": ["yes", "yes", "no", "yes", "yes"]})
    assert world.most_probable(days)["rain"].tolist() == days["umbrella"].tolist()
    assert world.forecast(days[:0], "rain", 2)["yes"].tolist() == pytest.approx([0.5, 0.5])
    assert world.smooth(days[:0], "rain").shape == (0, 2)


@pytest.mark.parametrize("seed", range(16))
def test_random_discrete_networks(seed, monkeypatch):
    monkeypatch.setattr(chain, "_ALWAYS_FOLLOWED", [0, 10**6][seed % 2])
    if seed % 4 > 1:  # A block of two steps, of which none is kept.
        monkeypatch.setattr(chain, "_BLOCK_STEPS", 2)
        monkeypatch.setattr(chain, "_KEPT_CELLS", 0)
    if seed >= 12:  # In logarithms.
        monkeypatch.setattr(chain, "_MIXING", -1)
        monkeypatch.setattr(chain, "_NARROW", -1)
    network = random_discrete(rng := np.random.default_rng(seed))
    rows = with_holes(network, rng, network.nodes)
    assert_as_unrolled(network, rows, network.nodes)
    assert_tracked(network, rows, "abcds"[seed % 5])
    unrolled, path = network.unroll(len(rows)), network.most_probable(rows)
    best = unrolled.most_probable(evidence := as_evidence(network, rows))
    expected = pytest.approx(best.log_probability + unrolled.log_probability(evidence))
    assert unrolled.log_probability(as_evidence(network, path)) == expected
    assert path.attrs["log_joint"] == expected


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", MIXED)
def test_networks_with_numbers(name, seed):
    (graph, holes), rng = MIXED[name], np.random.default_rng(seed)
    sizes = {node: {"z": 3, "y": 2}.get(node) for node in graph}
    network = with_random_tables(rng, graph, sizes, {"s"} & graph.keys())
    rows = with_holes(network, rng, holes, 4)
    ahead = {"a regime with a trend": "z", "a Kalman filter": "y"}.get(name, network.nodes)
    assert_as_unrolled(network, rows, ahead, 1e-6 if name == "a softmax" else 1e-9)
    for node in "xw":
        assert_tracked(network, rows, node)


@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
def test_fitted_kinds_of_node_work_in_it():
    rng = np.random.default_rng(0)
    z = (np.arange(200) // 7) % 2
    words = [
        " ".join(rng.choice(["up", "down", "flat"], 3, p=[[0.6, 0.1, 0.3], [0.1, 0.6, 0.3]][k]))
        for k in z
    ]
    rows = pd.DataFrame(
        {"z": z > 0, "x": rng.gamma(2 + 3 * z), "t": words, "n": rng.random(200) < 0.1 + z / 2}
    )
    graph = {"z": [Lag("z")], "x": ["z"], "t": ["z"], "n": ["z", Lag("z")]}
    network = DynamicNetwork.fit(graph, rows, text="t", kinds={"x": "kernel", "n": "noisy-or"})
    seen = rows[5:9].drop(columns="z").mask(np.eye(4, 3, dtype=bool))
    unrolled, found = network.unroll(4), network.smooth(seen, "z").to_numpy()
    for step in range(4):
        assert found[step] == pytest.approx(
            unrolled.query(f"z[{step}]", as_evidence(network, seen))
        )
    assert_tracked(network, seen, "z")


def test_coupled_chains():
    network = coupled_chains(np.random.default_rng(0), 4)
    assert_as_unrolled(network, network.sample(3, random_state=0).filter(like="x"))


@pytest.mark.parametrize(("n_states", "n_symbols"), [(2, 5), (7, 3), (3, None), (13, None)])
def test_hmmlearns_answers(n_states, n_symbols):
    network = hidden_markov(rng := np.random.default_rng(n_states), n_states, n_symbols)
    rows = network.sample(400, sequences=12, random_state=0).drop(columns="z")
    rows = rows[rows["time"] < 1 + rows["sequence"] ** 2 * 3]
    X, lengths = (
        rows[["x"]].astype(int if n_symbols else float).to_numpy(),
        rows["sequence"].value_counts(sort=False).to_numpy(),
    )
    peer, shuffled = peer_of(network), rows.sample(frac=1, random_state=rng)
    by = {"sequence": "sequence", "time": "time"}
    found = network.smooth(shuffled, "z", **by).loc[rows.index]
    assert found.to_numpy() == pytest.approx(peer.predict_proba(X, lengths), abs=1e-9)
    assert network.log_likelihood(shuffled, **by) == pytest.approx(
        peer.score(X, lengths), rel=1e-12
    )
    path = network.most_probable(rows, sequence="sequence")
    assert path.attrs["log_joint"] == pytest.approx(peer.decode(X, lengths)[0], rel=1e-12)
    stepped, peer = (
        DynamicNetwork.fit(network, shuffled, smoothing=0, max_iter=1, **by),
        peer.fit(X, lengths),
    )
    ours = peer_of(stepped)
    for name in (
        "startprob_",
        "transmat_",
        *(["emissionprob_"] if n_symbols else ["means_", "covars_"]),
    ):
        assert getattr(ours, name) == pytest.approx(getattr(peer, name), abs=1e-9)


def test_a_local_level_has_the_textbooks_recursion():
    level = DynamicNetwork.from_tables(
        {"level": [Lag("level")], "y": ["level"]},
        {"level": None, "y": None},
        {"level": [0, 1, 0.5], "y": [0, 1, 2]},
        first={"level": [10, 3]},
    )
    rows = level.sample(3000, random_state=0)[["y"]]
    mean, variance, expected = 10, 9, []
    for y in rows["y"]:
        gain = variance / (variance + 4)
        expected.append(
            [mean := mean + gain * (y - mean), (variance := (1 - gain) * variance) ** 0.5]
        )
        variance += 0.25
    assert level.filter(rows, "level").to_numpy() == pytest.approx(np.array(expected))
    assert level.forecast(rows, "y", 3).iloc[2].tolist() == pytest.approx(
        [mean, (variance + 4.5) ** 0.5]
    )
    assert level.most_probable(rows)["level"].equals(level.smooth(rows, "level")["mean"])


def test_a_belief_that_would_underflow_comes_back():
    """A coin is fair or bent for good. Early throws put fair at 1e-500, and the rest undo that."""
    coin = DynamicNetwork.from_tables(
        {"throw": ["kind"]},
        {"kind": ["fair", "bent"], "throw": ["heads", "tails"]},
        {"kind": [0.5, 0.5], "throw": [[0.5, 0.5], [0.9, 0.1]]},
        static="kind",
    )
    rows = pd.DataFrame({"throw": ["heads"] * 2000 + ["tails"] * 730})
    odds = 2000 * np.log(0.5 / 0.9) + 730 * np.log(5)
    assert coin.smooth(rows, "kind")["fair"].to_numpy() == pytest.approx(1 / (1 + np.exp(-odds)))


def test_far_outliers_keep_their_likelihood():
    network = hidden_markov(np.random.default_rng(0), 3)
    assert_as_unrolled(network, pd.DataFrame({"x": [0.0, 300.0, -200.0, 1.0]}))


def test_what_cannot_be_exact_is_refused_by_name():
    rng, graph = np.random.default_rng(0), MIXED["a regime with a trend"][0]
    network = with_random_tables(rng, graph, {"z": 2, "x": None, "w": None})
    with pytest.raises(BnlabError, match=r"unknown values of 'x', and the state of 'z'"):
        network.filter(pd.DataFrame({"w": [1.0, 2.0]}), "z")
    with pytest.raises(BnlabError, match="unknown together"):
        coupled_chains(rng, 17).filter(pd.DataFrame({f"x{k}": [0, 1] for k in range(17)}), "z0")


def test_an_impossible_step_is_named_and_a_tracker_goes_on():
    stuck = DynamicNetwork.from_tables(
        {"x": [Lag("x")]}, {"x": ["a", "b"]}, {"x": np.eye(2)}, first={"x": [0.5, 0.5]}
    )
    rows = pd.DataFrame({"id": [7, 7, 8, 8, 8], "x": list("aabba")})
    with pytest.raises(bnlab.ImpossibleEvidenceError, match="Step 2 of the sequence 8"):
        stuck.smooth(rows, "x", sequence="id")
    by_sequence = stuck.log_likelihood(rows, sequence="id", per="sequence")
    assert by_sequence.to_dict() == {7: pytest.approx(np.log(0.5)), 8: -np.inf}
    tracker = stuck.tracker("x")
    tracker.update({"x": "a"})
    with pytest.raises(bnlab.ImpossibleEvidenceError, match="Step 1"):
        tracker.update({"x": "b"})
    assert tracker.update({})["a"] == 1


@pytest.mark.parametrize(
    ("times", "next_time"),
    [
        ([10, 15, 30], 35),
        ([0.1, 0.2, 0.5], pytest.approx(0.6)),
        (pd.to_datetime(["2024-01-31", "2024-02-29", "2024-05-31"]), pd.Timestamp("2024-06-30")),
        (["2020-01-01", "2021-01-01", "2024-01-01"], pd.Timestamp("2025-01-01")),
        (
            pd.to_datetime(["2024-03-29", "2024-03-30", "2024-04-02"]).tz_localize("Europe/Paris"),
            pd.Timestamp("2024-04-03", tz="Europe/Paris"),
        ),
    ],
)
def test_a_gap_is_missing_steps(times, next_time):
    world = umbrella_world()
    rows = pd.DataFrame({"day": times, "umbrella": ["yes", "no", "yes"]})[::-1]
    whole = pd.DataFrame({"umbrella": ["yes", "no", None, None, "yes"]})
    found = world.smooth(rows, "rain", time="day")
    assert found.index.equals(rows.index)
    assert found.to_numpy() == pytest.approx(world.smooth(whole, "rain").to_numpy()[[4, 1, 0]])
    assert world.forecast(rows, "rain", time="day").index[0] == next_time


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([1, 2, 2], "time 2 in 'day' comes more than once"),
        ([1, 3, 6], "1.5 steps of 2 after"),
        ([1, None, 3], "Row 2 has no time"),
        ([1, 2, 10**9], "the limit is"),
        (["1/2/2024", "1/3/2024", "1/4/2024"], "day or the month first"),
    ],
)
def test_bad_times_are_refused(times, message):
    with pytest.raises(BnlabError, match=message):
        umbrella_world().filter(pd.DataFrame({"day": times, "umbrella": "yes"}), "rain", time="day")


def test_forecasts_of_several_sequences():
    world = umbrella_world()
    rows = pd.DataFrame(
        {"id": list("baab"), "t": [4, 2, 1, 5], "umbrella": ["no", "yes", "yes", "no"]}
    )
    found = world.forecast(rows, "rain", 2, sequence="id", time="t")
    assert found.index.tolist() == [("b", 6), ("b", 7), ("a", 3), ("a", 4)]
    assert found.loc["a"].to_numpy() == pytest.approx(
        world.forecast(rows[1:3], "rain", 2).to_numpy()
    )


@pytest.mark.parametrize("vague", [1e4, 1e9])
@pytest.mark.parametrize("n_blank", [0, 1])
def test_a_vague_start_loses_no_digits(vague, n_blank):
    graph = {"l": [Lag("l")], "g": ["l"]}
    tables = {"l": [0, 1, 0.1], "g": [0, 1, 0.5]}
    network = DynamicNetwork.from_tables(
        graph, dict.fromkeys(graph), tables, first={"l": [10, vague]}
    )
    found = network.smooth(pd.DataFrame({"g": [np.nan] * n_blank + [9, 11]}), "l").iloc[0]
    variance = 1 / (1 / 0.25 + 1 / 0.26)
    expected = [variance * (9 / 0.25 + 11 / 0.26), (variance + 0.01 * n_blank) ** 0.5]
    assert found.tolist() == pytest.approx(expected, 1e-6)


def test_a_static_value_is_not_known_before_its_row():
    graph = {"s": [], "w": [], "x": ["s", "w", Lag("x")], "y": ["x", "s"]}
    sizes = {"s": 2, "w": 3, "x": 3, "y": 2}
    network = with_random_tables(np.random.default_rng(0), graph, sizes, ["s", "w"])
    rows = network.sample(5, sequences=8, random_state=0).drop(columns="x")
    for name, period in (("s", 3), ("w", 7)):
        rows[name] = rows[name].where(rows.index % period == 2)
    where = {"sequence": "sequence", "time": "time"}
    found, logs = (
        network.filter(rows, "x", **where),
        network.log_likelihood(rows, per="step", **where),
    )
    for step in range(5):
        past = rows[rows["time"] <= step]
        expected = network.smooth(past, "x", **where)[past["time"] == step]
        pd.testing.assert_frame_equal(found[rows["time"] == step], expected)
        assert logs[past.index].sum() == pytest.approx(network.log_likelihood(past, **where))


@pytest.mark.parametrize(
    ("times", "later"),
    [
        (1.7e9 + np.arange(9) * 0.1, pytest.approx(1.7e9 + 0.9, abs=1e-5)),
        ((np.arange(900) * 0.1).astype("float32"), pytest.approx(90)),
        (pd.to_datetime(["2023-01-28", "2023-02-28"]), pd.Timestamp("2023-03-28")),
        (
            pd.date_range("2024-03-29", periods=3, tz="Europe/London"),
            pd.Timestamp("2024-04-01", tz="Europe/London"),
        ),
        (
            pd.date_range("2024-03-30", periods=4, tz="Europe/London").astype(str),
            pd.Timestamp("2024-04-03"),
        ),
    ],
)
def test_times_as_people_have_them(times, later):
    world, rows = umbrella_world(), pd.DataFrame({"t": times, "umbrella": "yes"})
    found = world.forecast(rows[::-1], "rain", time="t")
    assert found.index[0] == later
    assert found.to_numpy() == pytest.approx(world.forecast(rows[["umbrella"]], "rain").to_numpy())


def test_a_tracker_can_be_copied():
    tracker = umbrella_world().tracker("rain")
    tracker.update({"umbrella": "yes"})
    assert copy.deepcopy(tracker).update({"umbrella": "yes"})["yes"] == pytest.approx(
        0.883, abs=5e-4
    )


def test_a_softmax_is_forecast_one_step():
    graph, tables = (
        {"l": [Lag("l")], "k": ["l"]},
        {"l": [0, 1, 0.1], "k": bnlab.Softmax({1: {"l": 1}})},
    )
    network = DynamicNetwork.from_tables(
        graph, {"l": None, "k": [0, 1]}, tables, first={"l": [0, 5]}
    )
    expected = network.unroll(3).query("k[2]", {"l[1]": 0.1})
    assert network.forecast(pd.DataFrame({"l": [0, 0.1]}), "k").iloc[0].tolist() == pytest.approx(
        expected.tolist()
    )


def test_a_number_that_lacks_only_its_last_value():
    graph = {"z": [Lag("z")], "l": [Lag("l"), "z"], "g": ["l"]}
    network = with_random_tables(np.random.default_rng(0), graph, {"z": 2, "l": None, "g": None})
    rows = network.sample(3, random_state=0).drop(columns="z")
    rows.loc[2, "l"] = np.nan
    unrolled, evidence = network.unroll(3), as_evidence(network, rows)
    assert network.log_likelihood(rows) == pytest.approx(unrolled.log_probability(evidence))
    assert network.smooth(rows, "z").iloc[2].tolist() == pytest.approx(
        unrolled.query("z[2]", evidence).tolist()
    )
