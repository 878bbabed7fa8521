"""How time and memory grow with the table: python benchmarks/speed/scale.py [--data FOLDER]"""

from functools import partial

import cases
from measuring import in_a_child, measure

import bnlab

LINE = "{:10}{:>20}{:>12}{:>10}{:>10}{:>12}{:>12}"
TABLES = [
    *((model, n_rows, 36) for model in ("nb", "tan") for n_rows in (10**6, 10**7)),
    ("ensemble", 10**6, 36),
    ("ensemble", 10**4, 1000),
]


def run(model: str, n_rows: int, n_columns: int) -> str:
    case = cases.alarm(n_rows) if n_columns == 36 else cases.chain(n_rows, n_columns, 3, 3, model)
    classifier = bnlab.make_classifier(model)
    enough = slice(2000 if model == "ensemble" else 1_000_000)  # Rows that load the kernels.
    for _ in range(2):
        classifier.fit(case.X[enough], case.y[enough]).predict_proba(case.X[enough])
    fit = measure(lambda: classifier.fit(case.X, case.y))
    predict = measure(lambda: classifier.predict_proba(case.X))
    return LINE.format(
        model,
        f"{n_rows:,} × {n_columns:,}",
        f"{n_rows * (n_columns + 1) / 2**20:.0f}",
        *(f"{fit.seconds:.3f}", f"{fit.megabytes:.0f}"),
        *(f"{predict.seconds:.3f}", f"{predict.megabytes:.0f}"),
    )


if __name__ == "__main__":
    print(LINE.format("Model", "Table", "Encoded MB", "Fit s", "Fit MB", "Predict s", "Predict MB"))
    for table in TABLES:
        print(in_a_child(partial(run, *table)), flush=True)
