"""Friedman, Geiger and Goldszmidt (1997): python friedman_1997.py [FOLDER] [FOLDER OF TABLES]"""

import sys
from pathlib import Path

from matplotlib import pyplot

import bnlab

out = Path(sys.argv[1] if len(sys.argv) > 1 else "out")


def towards_the_marginal(counts):
    """Five rows more in each context, spread as the attribute is over all the rows."""
    seen = counts.sum(axis=0) + 1e-9  # A column may be empty.
    return (counts + 5 * seen / seen.sum()) / (counts.sum(axis=1, keepdims=True) + 5)


models = {
    "NB": bnlab.NaiveBayes(numeric="mdl"),
    "BN": bnlab.UnrestrictedNetwork(smoothing=1),  # Any graph, by the MDL score.
    "raw TAN": bnlab.TAN(smoothing=0),
    "TAN": bnlab.TAN(smoothing=towards_the_marginal),
    "multinet": bnlab.Multinet(smoothing=towards_the_marginal),
    "tree": {"model": "decision-tree", "criterion": "entropy", "min_samples_leaf": 2},
}  # Add a column of your own here.
tables = sys.argv[2:] or ["iris", "wine", "digits"]
design = {"tables": tables, "models": models, "folds": 5, "metric": "error_rate", "baseline": "NB"}
study = bnlab.run_study(design, output=out / "friedman_1997")  # tables.tex is written here.
print(study)

pairs = [("NB", "BN"), ("NB", "TAN"), ("raw TAN", "TAN"), ("multinet", "TAN"), ("tree", "TAN")]
figure, axes = pyplot.subplots(2, 3, figsize=(13, 9), layout="constrained")
for (x, y), ax in zip([*pairs, ("NB", "raw TAN")], axes.flat, strict=True):
    bnlab.plots.scatter(study, x, y, ax=ax)
print(study.ranking.pairs.loc[pairs, ["wins", "ties", "losses", "unadjusted_p_value"]])
bnlab.plots.save(axes[0, 0], out / "friedman_1997.png")
