"""A kind of node in one file: the Poisson distribution, for counts.

Import this file, or pass it to any command as ``--plugin``, and "poisson" is a choice of
``numeric``. Run it to see the node fit, stream, predict with missing values, run in EM, draw and
save.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import poisson

import bnlab


@bnlab.register("poisson")
class Poisson(bnlab.NumericNode):
    @staticmethod
    def terms(values):
        if (values < 0).any() or (values % 1).any():
            raise ValueError("a count is a whole number, zero or more.")
        return [values]

    @staticmethod
    def fit(rows, total):
        # With a rate of zero, one event would rule a class out for good.
        return {"rate": np.maximum(total, 1e-3) / rows}

    @staticmethod
    def log_density(values, rate):
        return poisson.logpmf(values, rate)

    @staticmethod
    def random(rng, rate):
        return rng.poisson(rate)

    @staticmethod
    def mean_and_variance(rate):
        return rate, rate


if __name__ == "__main__":
    out = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
    out.mkdir(parents=True, exist_ok=True)

    rng = np.random.default_rng(0)
    rainy = rng.random(3000) < 0.3
    days = pd.DataFrame(
        {
            "crashes": rng.poisson(np.where(rainy, 4.0, 1.0)),
            "cyclists": rng.poisson(np.where(rainy, 3.0, 9.0)),
            "weather": np.where(rainy, "rain", "dry"),
        }
    )

    model = bnlab.NaiveBayes(numeric="poisson")
    for first in range(0, len(days), 1000):
        model.partial_fit(days[first : first + 1000], "weather")
    print(model.summary(), end="\n\n")
    print(model.explain({"crashes": 3, "cyclists": None}), end="\n\n")

    model.draw(out / "poisson_node.png")
    model.save(out / "poisson_node.json")
    network = bnlab.Network.load(out / "poisson_node.json")
    print(network.query("cyclists", {"crashes": 5}), end="\n\n")
    print(network.sample(3, random_state=0), end="\n\n")

    # With no weather column at all, EM finds the two kinds of day.
    counts = days.drop(columns="weather")
    found = bnlab.fit_em(network.dag, counts, hidden={"weather": 2}, numeric="poisson")
    print(found.network.table("crashes"))
