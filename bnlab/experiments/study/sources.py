"""The tables of a study: frames, files, folders, globs, built-in names and samples of networks."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from bnlab.checks import check_whole
from bnlab.classifiers.costs import least_cost
from bnlab.errors import BnlabError, noting_warnings, pass_on, unknown
from bnlab.experiments.evaluation import Evaluation
from bnlab.experiments.metrics.standard import Metric
from bnlab.experiments.preparation import make_task
from bnlab.experiments.splits.resampling import names_a_method
from bnlab.experiments.study.jobs import Sample
from bnlab.experiments.study.sections import Section
from bnlab.experiments.task import Task
from bnlab.formats.tables.builtin import DATASET_NAMES
from bnlab.formats.tables.options import ReadOptions
from bnlab.network.network import Network

# The top of a study may set these for all its tables.
INHERITED_KEYS = ("folds", "repeats", "target", "positive", "costs", "weights", "groups", "time")

_READING_KEYS = tuple(field.name for field in fields(ReadOptions))
_READING_KINDS = {"keep_spellings": bool, "header": bool, "skip_rows": int}
_READING_LISTS = ("categorical", "numeric", "text", "ignore", "missing_values")
_TABLE_ENDINGS = (".csv", ".tsv", ".arff", ".data", ".xlsx", ".xls", ".ods", ".parquet", ".jsonl")


@dataclass(frozen=True, eq=False)
class StudyTable:
    """A task for the models, and the notices of reading it.

    If the rows are a ``sample`` of a network, learners can be scored on it, it needs no class and
    so no task, and ``floor`` is how well the true network predicts.
    """

    name: str
    task: Task | None
    notes: list[str]
    sample: Sample | None = None
    floor: Evaluation | None = None


def load_tables(
    study: Section, seed: int, metrics: list[Metric], *, has_models: bool
) -> list[StudyTable]:
    """Read and check every table."""
    tables: dict[str, StudyTable] = {}
    for number, entry in enumerate(study.entries("tables", "data"), start=1):
        options = _task_options(entry, study) | {"metrics": metrics, "random_state": seed}
        if "network" in entry.values:
            found = _sampled(entry, options, has_models)
        elif has_models:
            found = _read(entry, options, f"table {number}")
        else:
            raise entry.mistake("", "Learners are scored on samples of a network. Add models.")
        for table in found:
            if table.name in tables:
                problem = f"Two tables are called {table.name!r}. Give one another name."
                raise entry.mistake("", problem)
            tables[table.name] = table
    pass_on({name: table.notes for name, table in tables.items()})
    return list(tables.values())


def _task_options(entry: Section, study: Section) -> dict[str, Any]:
    has_own_splits = "test" in entry.values or "folds_file" in entry.values
    options = {}
    for section in (study, entry):
        for key in INHERITED_KEYS:
            is_overruled = section is study and has_own_splits and key in ("folds", "repeats")
            if key in section.values and not is_overruled:
                options[key] = section.get(key, int if key == "repeats" else object)
        folds = section.get("folds", object)
        if np.isscalar(folds) and not names_a_method(folds):
            with section.blaming("folds"):
                least = 1 if "time" in entry.values or "time" in study.values else 2
                check_whole("The number of folds", section.get("folds", int), least)
    return options


def _read(entry: Section, options: dict[str, Any], unnamed: str) -> Iterator[StudyTable]:
    entry.allow(("data", "network", "name", *INHERITED_KEYS, "folds_file", "test", *_READING_KEYS))
    if "folds_file" in entry.values and "folds" in entry.values:
        raise entry.mistake("folds", "Give either folds or folds_file, not both.")
    reading = _reading_options(entry)
    for source in _sources(entry):
        is_file = isinstance(source, str | Path)
        stem = Path(Path(source).name.removesuffix(".gz")).stem if is_file else unnamed
        files = {
            option: entry.path(key, stem)
            for key, option in (("folds_file", "folds"), ("test", "test"))
            if key in entry.values
        }
        name = entry.get("name", str, stem).replace("{name}", stem)
        yield StudyTable(name, *_task(entry, source, name, options | files | {"reading": reading}))


def _sampled(entry: Section, options: dict[str, Any], has_models: bool) -> Iterator[StudyTable]:
    entry.allow(("network", "name", *INHERITED_KEYS, "rows", "seed"))
    if has_models and "target" not in options:
        entry.require("target", str)
    sizes, seeds = entry.several("rows", int), entry.several("seed", int)
    if not sizes:
        raise entry.mistake("rows", "This key is missing. It says how many rows to sample.")
    given = entry.path("network")
    with entry.blaming("network"):
        network = given if isinstance(given, Network) else Network.load(given)
    if has_models and options["target"] not in network.dag.nodes:
        raise entry.mistake("target", unknown("node", options["target"], network.dag.nodes))
    stem = entry.get("name", str, "network" if given is network else given.name.partition(".")[0])
    for size, seed in product(sizes, seeds or [options["random_state"]]):
        with entry.blaming("seed"):
            check_whole("The seed", seed, 0)
        with entry.blaming("rows"):
            check_whole("The number of rows", size, 2)
            sample = Sample(network.sample(size, random_state=seed), network)
        name = f"{stem}-{size}{f'-seed{seed}' if seeds else ''}"
        if not has_models:
            yield StudyTable(name, None, [], sample)
            continue
        task, notes = _task(entry, sample.rows, name, options)
        with entry.blaming("network"):
            floor = _true_answers(network, task)
        yield StudyTable(name, task, notes, sample, floor)


def _true_answers(network: Network, task: Task) -> Evaluation:
    posteriors = network.predict_proba(task.X, task.target)[list(task.classes)].to_numpy()
    floor = Evaluation.blank(task, network, encoded=False)
    with np.errstate(divide="ignore"):
        floor.log_probabilities[:] = np.log(posteriors)
    costs = task.costs
    floor.predicted[:] = posteriors.argmax(1) if costs is None else least_cost(posteriors, costs)
    floor.fit_seconds = np.nan
    return floor


def _sources(entry: Section) -> list[Any]:
    data, path = entry.require("data", object), entry.path("data")
    if not isinstance(path, Path) or data in DATASET_NAMES:
        return [data]
    if path.is_file():
        return [path]
    if path.is_dir():
        endings = tuple(ending + packed for ending in _TABLE_ENDINGS for packed in ("", ".gz"))
        found = [file for file in path.glob("[!.~]*") if file.name.casefold().endswith(endings)]
    else:  # Path.glob takes no absolute pattern.
        pattern = str(Path(data).expanduser())
        names = glob.glob(pattern, root_dir=entry.folder, recursive=True)  # noqa: PTH207
        found = [entry.folder / name for name in names]
    if files := sorted(filter(Path.is_file, found), key=str):
        return files
    raise entry.mistake(
        "data",
        f"No file matches {str(path)!r}, and it is not a built-in table "
        f"({', '.join(DATASET_NAMES)}). Paths start from the study file's folder.",
    )


def _reading_options(entry: Section) -> dict[str, Any]:
    return {
        key: entry.several(key, str)
        if key in _READING_LISTS
        else entry.get(key, _READING_KINDS.get(key, str))
        for key in _READING_KEYS
        if key in entry.values
    }


def _task(entry: Section, data: Any, name: str, options: dict[str, Any]) -> tuple[Task, list[str]]:
    notes: list[str] = []
    try:
        with noting_warnings(notes):
            return make_task(data, name, **options), notes
    except BnlabError as error:
        raise entry.mistake("", f"In the table {name!r}: {error}") from error
