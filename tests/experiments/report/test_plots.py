import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import metrics

import bnlab
from bnlab import BnlabError, plots
from tests.hostile import NAMES, hostile_table


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def binary():
    random = np.random.default_rng(0)
    truth = random.random(400) < 0.3
    table = pd.DataFrame({"a": random.normal(truth), "b": random.normal(truth)})
    table = table.assign(w=random.integers(1, 4, 400), y=np.where(truth, "yes", "no"))
    return bnlab.compare(table, "y", ["nb", "tan"], folds=3, weights="w", learning_curves=[30, 90])


@pytest.fixture(scope="module")
def hostile():
    models = {NAMES[4]: "nb", NAMES[8]: "tan"}
    return bnlab.compare(hostile_table(), None, models, folds=3, repeats=2, learning_curves=[30])


def curve(ax):
    """The one line that is not a dotted guide."""
    (line,) = (line for line in ax.lines if line.get_linestyle() != ":")
    return line.get_xdata(), line.get_ydata()


@pytest.mark.parametrize("label", [None, "no"])
def test_roc_matches_scikit_learn(binary, label, ax):
    assert plots.roc(binary, models="nb", label=label, ax=ax) is ax
    task, label = binary.task, label or "yes"
    scores = binary.probabilities("nb")[label]
    x, y, _ = metrics.roc_curve(
        task.y == label, scores, sample_weight=task.weights, drop_intermediate=False
    )
    # Read along the diagonal, a staircase is a function, wherever its points are listed.
    ours_x, ours_y = curve(ax)
    along = np.union1d(x + y, ours_x + ours_y)
    np.testing.assert_allclose(
        np.interp(along, ours_x + ours_y, ours_y), np.interp(along, x + y, y), atol=1e-12
    )
    by_fold = [
        metrics.roc_auc_score(task.y[rows] == label, scores[rows], sample_weight=task.weights[rows])
        for rows in task.folds[0] == np.arange(3)[:, None]
    ]
    assert ax.get_legend().get_texts()[0].get_text() == f"nb ({np.mean(by_fold):.3f})"


def test_precision_and_recall_match_scikit_learn(binary, ax):
    recall, precision = curve(plots.precision_recall(binary, models=["nb"], ax=ax))
    expected = metrics.precision_recall_curve(
        binary.task.y == "yes", binary.probabilities("nb")["yes"], sample_weight=binary.task.weights
    )
    ours = pd.Series(precision[1:]).groupby(recall[1:].round(12)).first()
    theirs = pd.Series(expected[0]).groupby(expected[1].round(12)).last()
    pd.testing.assert_series_equal(ours.loc[1e-9:], theirs.loc[1e-9:])


@pytest.mark.parametrize(
    ("plot", "key"), [(plots.roc, "auc"), (plots.precision_recall, "average_precision")]
)
def test_the_mean_over_classes_and_repeats_has_the_reported_area(hostile, plot, key, ax):
    x, y = curve(plot(hostile, models=NAMES[4], ax=ax))
    assert np.trapezoid(y, x) == pytest.approx(hostile.summary.loc[NAMES[4], key], abs=2e-3)


def test_calibration_points_keep_the_weighted_totals(binary, ax):
    said, observed = curve(plots.calibration(binary, models="nb", ax=ax))
    shares, task = (ax.collections[0].get_sizes() - 8) / 130, binary.task
    probabilities, truth = binary.probabilities("nb")["yes"], task.y == "yes"
    assert shares @ said == pytest.approx(np.average(probabilities, weights=task.weights))
    assert shares @ observed == pytest.approx(np.average(truth, weights=task.weights))
    lowest = (probabilities < 0.1).to_numpy()
    assert observed[0] == pytest.approx(np.average(truth[lowest], weights=task.weights[lowest]))


def test_gain_lift_and_cost_follow_from_sorting_the_rows():
    table = bnlab.load_dataset("breast-cancer").iloc[:, [1, 4, -1]]
    result = bnlab.compare(table, models="nb", folds=3, costs={"malignant": {"benign": 4}})
    chances, ill = result.probabilities("nb")["malignant"], result.task.y == "malignant"
    found = ill[chances.nlargest(200).index].sum() / ill.sum()
    gain, lift, cost = Figure().subplots(1, 3)
    assert np.interp(200 / 569, *curve(plots.cumulative_gain(result, ax=gain))) == pytest.approx(
        found
    )
    lifted = np.interp(200 / 569, *curve(plots.lift(result, ax=lift)))
    assert lifted == pytest.approx(found / (200 / 569), abs=0.02)
    thresholds, costs = curve(plots.cost_by_threshold(result, ax=cost))
    for threshold, ours in zip(thresholds[::50], costs[::50], strict=True):
        flagged = chances >= threshold
        assert ours == pytest.approx((4 * (ill & ~flagged) + (~ill & flagged)).mean())
    assert cost.lines[0].get_xdata()[0] == pytest.approx(1 / 5)
    assert np.interp(1 / 5, thresholds, costs) == pytest.approx(result.summary.cost.item())


def test_every_figure_saves_alone(tmp_path):
    result = bnlab.compare("weather", models={"../a/b": "nb"}, folds=2)
    paths = result.save_figures(tmp_path / "new")
    assert sorted(paths) == sorted((tmp_path / "new").glob("[!.]*"))
    assert {"roc", "lift", "graphs", "confusion-..-a-b"} <= {path.stem for path in paths}
    assert all(path.read_bytes()[:4] == b"%PDF" for path in paths)
    assert not any(b"/Type3" in path.read_bytes() for path in paths)


def test_confusion_has_a_row_for_each_true_class(binary, ax):
    predicted = binary.probabilities("tan").idxmax(axis=1)
    expected = metrics.confusion_matrix(binary.task.y, predicted, sample_weight=binary.task.weights)
    cells = {
        text.get_position()[::-1]: text.get_text()
        for text in plots.confusion(binary, "tan", ax=ax).texts
    }
    assert cells == {cell: f"{count:.0f}" for cell, count in np.ndenumerate(expected)}


def test_learning_curves_and_intervals_show_the_results(binary):
    left, right = Figure().subplots(1, 2)
    rows, loss = curve(plots.learning_curves(binary, models="tan", metric="log loss", ax=left))
    assert list(rows) == [30, 90]
    assert list(loss) == binary.learning_curves.query("model == 'tan'")["log_loss"].tolist()
    plots.intervals(binary, models="tan", ax=right)
    assert tuple(right.lines[1].get_xdata()) == binary.evaluations["tan"].interval("accuracy")


def test_the_critical_difference_diagram_joins_what_does_not_differ(ax):
    scores = pd.DataFrame([[4, 3, 2, 1]] * 10, columns=NAMES[:4])
    plots.critical_difference(scores, ax=ax)
    bars = [line.get_xdata().round().tolist() for line in ax.lines if line.get_linewidth() > 3]
    assert bars == [[1, 2], [2, 3], [3, 4]]  # The critical difference is 2.569 × √(20/60) = 1.48.
    assert "critical difference 1.48" in [text.get_text() for text in ax.texts]


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    "name", ["roc", "precision_recall", "calibration", "learning_curves", "intervals", "confusion"]
)
def test_names_stay_text(hostile, name, ax):
    getattr(plots, name)(hostile, ax=ax)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    words = "".join(ElementTree.fromstring(svg.getvalue()).itertext())
    assert NAMES[4] in words
    assert NAMES[0 if name == "confusion" else 8] in words


def test_mistakes_are_named(binary, ax):
    with pytest.raises(BnlabError, match="Did you mean 'tan'"):
        plots.roc(binary, models="tann", ax=ax)
    with pytest.raises(BnlabError, match="Unknown class"):
        plots.calibration(binary, label="maybe", ax=ax)
    with pytest.raises(BnlabError, match="learning_curves=True"):
        plots.learning_curves(bnlab.compare("iris", models=["nb"], folds=2), ax=ax)
    for plot in (plots.critical_difference, plots.gains):
        with pytest.raises(BnlabError, match="study"):
            plot(binary, ax=ax)
