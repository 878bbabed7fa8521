"""Write samples of the current format version: python -m tests.formats.write_samples

Run it once for each new version. The samples of a released version never change.
"""

from pathlib import Path
from unittest.mock import patch

import pandas as pd

import bnlab
from bnlab import registry
from bnlab.formats.saved import FORMAT_VERSION
from bnlab.statistics import families
from tests.classifiers.tables import mixed_table

SPECS = {name: name for name in registry.names("classifier")} | {
    "ensemble": "ensemble:n_members=2",
    "kernel-bernoulli": "nb:numeric=kernel,missing=category,text_model=bernoulli",
    "gaussian-tan": "tan:numeric=gaussian,smoothing=bdeu(4),class_prior=uniform",
    "bins-complement": "kdb:numeric=quantile,bins=3,missing=category,text_model=complement",
    "given-graph": "[label][a|label][b|label:a]",
}


def write(folder):
    X, y = mixed_table(60)
    folder.mkdir(parents=True)
    mixed_table(6, holes=0.2, seed=5)[0].round(3).to_csv(folder / "rows.csv", index=False)
    rows = pd.read_csv(folder / "rows.csv")
    models = {f"{name}.json.gz": bnlab.make_classifier(spec) for name, spec in SPECS.items()}
    models = {name: model.fit(X, y) for name, model in models.items()}
    with patch.object(families, "DENSE_SLOTS", 10):
        models["sparse.json.gz"] = bnlab.KDB().fit(X, y)
    intervals = pd.cut(y.map({"p": 0, "q": 1, "r": 2}), 3)
    by_hand = bnlab.TAN(numeric={"u": [0, 1], "v": lambda values, classes: [values.mean()]})
    models["intervals-and-function.json.gz"] = by_hand.fit(X, intervals)
    models["unseen-class.json.gz"] = bnlab.NaiveBayes().fit(X, pd.Categorical(y), y != "q")
    answers = {name: model.predict_proba(rows) for name, model in models.items()}
    graph = {"a": [], "label": ["a"], "u": ["label"], "v": ["label", "u"]}
    network = models["plain-network.json"] = bnlab.Network.fit(graph, X.assign(label=y))
    answers["plain-network.json"] = network.predict_proba(rows, "label")[list("pqr")].to_numpy()
    grades = {"a": {network.states("a")[1]: {"q": 0.3, "r": 0.2}}}
    models["by-hand.json"] = (
        network.with_table("label", bnlab.NoisyMax(grades, {"q": 0.2, "r": 0.1}, order="pqr"))
        .with_node("is_p", [True, False], bnlab.Deterministic("p".__eq__), parents="label")
        .updated(X.assign(label=y), prior_rows=5)
        .with_node("dose", None, {"mean": 1, "deviation": 2})
        .do({"dose": 3})
        .annotated("label", title="The label", comment="Noisy", position=(10, 20))
    )
    answers["by-hand.json"] = (
        models["by-hand.json"].predict_proba(rows, "label")[[*"pqr"]].to_numpy()
    )
    for name, model in models.items():
        model.save(folder / name, include_rows=True)
    frames = (pd.DataFrame(p, columns=list("pqr")).assign(file=n) for n, p in answers.items())
    pd.concat(frames).to_csv(folder / "posteriors.csv", index=False, float_format="%.12g")


if __name__ == "__main__":
    write(Path(__file__).parent / "saved" / f"version-{FORMAT_VERSION}")
