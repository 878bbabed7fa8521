"""Ng and Jordan (2002): python ng_jordan_2002.py [FOLDER] [FOLDER OF TABLES]"""

import math
import sys
from pathlib import Path

from matplotlib import pyplot

import bnlab

out = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
models = {
    # With one variance for all classes, its log-odds are linear, as logistic regression's are.
    "naive Bayes": bnlab.NaiveBayes(numeric="shared-variance"),
    "logistic": {"model": "logistic", "C": 1e4},  # With next to no penalty.
}  # Add a curve of your own here.
design = {
    "tables": sys.argv[2:] or ["wine", "breast-cancer"],
    "models": models,
    "metric": "error_rate",
    "repeats": 5 if sys.argv[2:] else 1,  # Each of the ten folds draws its own training rows.
    "sweep": {"rows": [10, 20, 40, 80, 160, 320, 640]},
}
study = bnlab.run_study(design, output=out / "ng_jordan_2002")

errors = study.sweeps.pivot(index="table", columns=["value", "model"], values="error_rate")
gaps = errors.xs("logistic", axis=1, level=1) - errors.xs("naive Bayes", axis=1, level=1)
gaps["all"] = study.scores()["logistic"] - study.scores()["naive Bayes"]
print("Points of error by which naive Bayes is ahead, by training rows:", (100 * gaps).round(1))

across = min(len(gaps), 4)
down = math.ceil(len(gaps) / across)
figure = pyplot.figure(figsize=(4.2 * across, 3.2 * down), layout="constrained")
for place, table in enumerate(gaps.index, 1):
    ax = bnlab.plots.learning_curves(study, table=table, ax=figure.add_subplot(down, across, place))
bnlab.plots.save(ax, out / "ng_jordan_2002.png")
