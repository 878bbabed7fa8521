"""Running a study: every method on every table, resuming where an earlier run stopped."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import cpu_count

from bnlab.checks import check_whole
from bnlab.docstrings import documented
from bnlab.errors import pass_on
from bnlab.experiments.metrics.standard import METRICS, metrics_with_noise
from bnlab.experiments.models.candidates import describe_model
from bnlab.experiments.models.controls import find_controls, is_naive_bayes
from bnlab.experiments.models.titles import model_titles
from bnlab.experiments.study.cells import Store, lay_out_cells
from bnlab.experiments.study.design import StudyDesign, read_design
from bnlab.experiments.study.digests import digest
from bnlab.experiments.study.export import results_folder, write_tables
from bnlab.experiments.study.jobs import outcome_of
from bnlab.experiments.study.result import SCORES, TRUE_NETWORK, Outcome, Place, StudyResult
from bnlab.experiments.study.sources import StudyTable
from bnlab.experiments.study.workers import run_locally, run_on_cluster
from bnlab.output import keeping_inputs
from bnlab.types import FilePath, Progress


@documented
def run_study(
    path: FilePath | Mapping[str, Any],
    *,
    output: FilePath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> StudyResult:
    """Run every model on every table, and write the CSV, Markdown and LaTeX tables.

    Parameters
    ----------
    path : str, path-like or mapping
        A TOML file, or a mapping with the same keys, which may also hold DataFrames, networks,
        estimators and functions.
    output : str or path-like
        The folder for results. Each finished cell is stored there at once, and reused while its
        data, options and code are the same. By default it is ``STUDY-results`` beside
        ``STUDY.toml``; for a mapping, nothing is written unless it is given. A study is refused if
        it would replace a file that it reads, or that bnlab did not write.
    jobs : int
        The number of worker processes; by default, or for -1, one for each core. The results do not
        depend on it.
    scheduler : str
        The address of a Dask scheduler to run the cells on instead.

    Returns
    -------
    StudyResult
        Print it for the verdict and the means.

    Notes
    -----
    A cell is stored under a key made of the table's content, the splits, the model's options and
    code, bnlab's source, and the versions of Python and the numerical libraries. Your code is
    followed through the functions, classes and values that it refers to, and the registered methods
    that its options name; comments do not count. A file that it reads is not watched: delete
    ``cells/`` to start afresh.

    Means and ranks cover the tables on which every model has a score, leaving out any model that
    has none. All the tables are held in memory. Workers get what you have registered, and end when
    their parent does.

    A cluster needs the same bnlab on its workers, but no shared disk. Code from a plugin, a script
    or a notebook is sent along; a module that you import must be installed there. The cells of a
    lost worker go to the others.

    Examples
    --------
    >>> import bnlab
    >>> study = {"tables": ["iris", "wine"], "models": ["majority", "nb"], "folds": 3}
    >>> list(bnlab.run_study(study, jobs=1).ranking.mean_ranks.index)
    ['nb', 'majority']
    """
    jobs = cpu_count() if jobs is None or jobs == -1 else jobs
    check_whole("The number of jobs", jobs, 1)
    where = Path(output) if output else default_folder(path)
    with keeping_inputs():
        design = read_design(path)
        folder = results_folder(where) if where else None
    store = Store(folder.path / "cells") if folder else None
    cells = lay_out_cells(design)
    distinct = {cell.key: cell for cell in cells.values()}
    known = {key: outcome for key in distinct if store and (outcome := store.load(key))}
    reused = sum(cell.key in known for cell in cells.values())
    # Large tables go first, so that no worker is left with one at the end.
    waiting = sorted((c for key, c in distinct.items() if key not in known), key=lambda c: -c.size)
    if scheduler is None:
        code = digest([type(model.estimator) for model in design.models.values()])
        finished = run_locally(waiting, min(jobs, len(cells)), code)
    else:
        finished = run_on_cluster(waiting, scheduler)
    for key, outcome in finished:
        known[key] = outcome
        if store and outcome.error is None:  # A failure may pass, so it is tried again next time.
            store.save(key, outcome)
        if progress:
            progress(len(known), len(distinct))
    result = _gather(design, {place: known[cell.key] for place, cell in cells.items()}, reused)
    pass_on(result.cell_notes)
    if folder:
        write_tables(result, folder)
    return result


def default_folder(study: FilePath | Mapping[str, Any]) -> Path | None:
    if isinstance(study, Mapping):
        return None
    path = Path(study).expanduser()
    return path.with_name(f"{path.stem}-results")


def _gather(design: StudyDesign, found: dict[Place, Outcome], reused: int) -> StudyResult:
    outcomes: dict[tuple[str, str], Outcome] = {}
    for table in design.tables:
        for model in design.models if table.task else ():
            outcomes[table.name, model] = found[Place(table.name, model)]
        if table.floor is not None:
            outcomes[table.name, TRUE_NETWORK] = outcome_of(
                table.floor, metrics_with_noise(design.metrics)
            )
    models = {name: model.estimator for name, model in design.models.items()}
    has_numbers = any(table.task.has_numbers for table in design.tables if table.task)
    descriptions = {table.name: _describe(table) for table in design.tables}
    starts_naive = is_naive_bayes(models.get(design.baseline))
    return StudyResult(
        title=design.title,
        source=design.source,
        metric=design.metrics[0].name,
        baseline=design.baseline,
        rope=design.rope,
        random_state=design.random_state,
        tables=pd.DataFrame.from_dict(descriptions, orient="index").rename_axis("table"),
        models={name: describe_model(model) for name, model in models.items()},
        outcomes=outcomes,
        table_notes={table.name: table.notes for table in design.tables},
        reused=reused,
        metrics=METRICS | {metric.name: metric for metric in design.metrics},
        further={place: outcome for place, outcome in found.items() if place.part != SCORES},
        titles=model_titles(models, has_numbers=has_numbers),
        controls=find_controls(models, has_numbers) if starts_naive else {},
    )


def _describe(table: StudyTable) -> dict[str, Any]:
    if (task := table.task) is None:
        assert table.sample is not None
        return dict(zip(("rows", "attributes"), table.sample.rows.shape, strict=True))
    return {
        "target": task.target,
        "rows": len(task.X),
        "attributes": task.X.shape[1],
        "classes": len(task.class_sizes),
        "folds": task.n_folds,
        "repeats": task.repeats,
        "evaluation": task.resampling.description,
    }
