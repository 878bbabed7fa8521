import numpy as np
import pandas as pd
import pytest

from bnlab import Discretiser


@pytest.mark.parametrize("bins", [3, 7, 10, 30])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_value_on_an_even_step_falls_in_the_bin_below(bins, kind):
    steps = np.arange(bins + 1)
    for values in steps / 10, steps * 0.1, steps / 3, steps * 0.7 - 2.1:
        found = Discretiser("uniform", bins=bins).fit_transform(values.astype(kind)[:, None])
        assert found.ravel().tolist() == [0, *range(bins)]


@pytest.mark.parametrize("numeric", ["uniform", "quantile", "mdl", lambda v, c: [v.mean()]])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_an_interval_holds_what_its_name_says(numeric, offset):
    values = np.sort(np.random.default_rng(0).normal(size=200)) + offset
    cutter = Discretiser(numeric).fit(pd.DataFrame({"x": values}), np.arange(200) // 50)
    names = cutter.transform(pd.DataFrame({"x": values}))["x"].cat.categories
    edges = np.array([float(name.split()[-1].rstrip("]")) for name in names[:-1]])
    tried = np.concatenate([values, edges, np.nextafter(edges, np.inf)])
    found = cutter.transform(pd.DataFrame({"x": tried}))["x"].cat.codes
    assert found.tolist() == (tried[:, None] > edges).sum(axis=1).tolist()


def test_a_cut_between_two_decimals_is_the_decimal_between_them():
    assert Discretiser("quantile", bins=2).fit([[0.1], [0.7]]).cuts_["x0"] == (0.4,)
