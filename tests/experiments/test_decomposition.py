import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bnlab
from bnlab.experiments.decomposition import decompose
from bnlab.experiments.models.candidates import Candidate


def java_shuffler(seed):
    """Shuffles in place as Weka does, by the generator that java.util.Random specifies."""
    state = seed ^ 0x5DEECE66D

    def shuffle(items):
        nonlocal state
        for last in range(len(items) - 1, 0, -1):
            state = (state * 0x5DEECE66D + 11) % 2**48
            bits, bound = state >> 17, last + 1
            other = bits % bound if bound & last else bits * bound >> 31
            items[last], items[other] = items[other], items[last]
        return list(items)

    return shuffle


# From Weka 3.6.14: BVDecompose -c last -T 100 -x 20 -s 1 -W weka.classifiers.bayes.NaiveBayes
@pytest.mark.filterwarnings("ignore::bnlab.BnlabWarning")
@pytest.mark.parametrize(
    ("name", "weka"), [("vote", [0.0912, 0.0837, 0.0071]), ("soybean", [0.302, 0.1578, 0.1369])]
)
def test_on_wekas_own_draws_the_parts_are_wekas(shared, name, weka):
    table, shuffle = bnlab.read_table(shared / f"data/uci/{name}.arff"), java_shuffler(1)
    rows = shuffle(list(range(len(table))))
    pool, test = rows[:100], rows[100:]
    splits = [(shuffle(pool)[:50], test) for _ in range(20)]
    task = bnlab.compare(table, models="nb", folds=splits).task
    ours = decompose(task, Candidate("nb", bnlab.NaiveBayes())).parts
    # Weka corrects the bias for the finite number of draws, but not the variance.
    # It also breaks ties in the declared order of the classes, which tells in a few rows.
    assert [ours["error"], ours["bias"], ours["variance"] * 19 / 20] == pytest.approx(
        weka, abs=3e-4
    )


def test_naive_bayes_keeps_its_bias_while_tan_sheds_its_variance():
    random = np.random.default_rng(0)
    a, b, *others = random.integers(3, size=(6, 2000))
    y = np.where(random.random(2000) < 0.8, (a + b) % 3 == 0, a == 0)
    table = pd.DataFrame([a, b, *others, y]).T.add_prefix("c").astype(str)
    parts = bnlab.bias_variance(table, models=["nb", "tan"], rows=[30, 600], repeats=8)
    np.testing.assert_allclose(parts["bias"] + parts["variance"], parts["error"])
    assert parts.loc[("tan", 600), "variance"] < parts.loc[("tan", 30), "variance"] / 4
    assert parts.loc[("nb", 600), "bias"] > parts.loc[("tan", 600), "bias"] + 0.1
    ax = bnlab.plots.bias_variance(parts, ax=Figure().subplots())
    widths = [bar.get_width() for bar in ax.patches]
    assert widths == pytest.approx([*parts["bias"], *parts["variance"]])


def test_a_pool_must_leave_rows_to_test():
    with pytest.raises(bnlab.BnlabError, match="from 1 to 74; got 75"):
        bnlab.bias_variance("iris", models="nb", rows=75)
