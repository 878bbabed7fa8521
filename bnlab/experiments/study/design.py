"""From a study file or a mapping to a design: all is read and checked before any model runs."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from bnlab.checks import check_whole
from bnlab.errors import BnlabError, noting_warnings
from bnlab.experiments.decomposition import DRAWS
from bnlab.experiments.metrics.standard import Metric, find_metrics
from bnlab.experiments.models.candidates import (
    Candidate,
    choose_baseline,
    describe_model,
    make_candidate,
    switch_encoding,
)
from bnlab.experiments.splits.resampling import MAX_REPEATS, MAX_SEED
from bnlab.experiments.study.jobs import Learner
from bnlab.experiments.study.result import TRUE_NETWORK
from bnlab.experiments.study.sections import Section
from bnlab.experiments.study.sources import INHERITED_KEYS, StudyTable, load_tables
from bnlab.experiments.sweeps import SWEEPS, check_sweep_value
from bnlab.formats.opening import read_text
from bnlab.learning.structure import learn_structure
from bnlab.types import FilePath

MAX_GRID = 1_000
MAX_STUDY_BYTES = 2**24
DEFAULT_ROPE = 0.01

_KEYS = (
    *("title", "tables", "models", "learners", "seed", "metric", "baseline", "rope", "encode"),
    *("sweep", "bias_variance", *INHERITED_KEYS),
)


@dataclass(frozen=True, eq=False)
class StudyDesign:
    """``bias_variance`` lists (training rows, repeats), where None stands for a table's usual."""

    title: str
    source: str
    tables: list[StudyTable]
    models: dict[str, Candidate]
    learners: dict[str, Learner]
    metrics: list[Metric]
    sweeps: dict[str, list[Any]]
    bias_variance: list[tuple[int | None, int]]
    baseline: str
    rope: float
    random_state: int


def read_design(given: FilePath | Mapping[str, Any]) -> StudyDesign:
    if isinstance(given, Mapping):
        source, title, study = "", "A study", Section("The study", Path(), "", given)
    else:
        path = Path(given).expanduser()
        source, title = read_text(path, MAX_STUDY_BYTES, "a study file"), path.stem
        try:
            study = Section(str(path), path.parent, "", tomllib.loads(source))
        except (ValueError, RecursionError) as error:
            raise BnlabError(f"The study file {path} is not valid TOML: {error}.") from error
    study.allow(_KEYS)
    with study.blaming("seed"):
        check_whole("The seed", seed := study.get("seed", int, 0), 0, MAX_SEED)
    with study.blaming("repeats"):
        check_whole("The number of repeats", study.get("repeats", int, 1), 1, MAX_REPEATS)
    metrics, learners = _metrics(study), _make_learners(study, seed)
    rope = study.get("rope", float, DEFAULT_ROPE)
    if not 0 <= rope < (1 if metrics[0].percentage else math.inf):
        raise study.mistake("rope", f"Expected a small difference, not {rope}. 0.01 is 1%.")
    models = _make_models(study, seed) if "models" in study.values or not learners else {}
    with study.blaming("baseline"):
        baseline = choose_baseline(study.get("baseline", str), models) if models else ""
    sweeps, sizes = _sweeps(study), _bias_variance(study)
    if not models and (sweeps or sizes):
        raise study.mistake("models", "Sweeps, and bias and variance, need models.")
    tables = load_tables(study, seed, metrics, has_models=bool(models))
    if learners and not any(table.sample for table in tables):
        raise study.mistake(
            "learners", 'They need a table such as {network = "a.bif", rows = 500}.'
        )
    title = study.get("title", str, title)
    return StudyDesign(
        title, source, tables, models, learners, metrics, sweeps, sizes, baseline, rope, seed
    )


def _metrics(study: Section) -> list[Metric]:
    has_costs = any("costs" in each.values for each in (study, *study.entries("tables", "data")))
    with study.blaming("metric"):
        metrics = find_metrics(study.get("metric", object), has_costs=has_costs)
    return metrics + (find_metrics("cost", has_costs=True) if has_costs else [])


def _sweeps(study: Section) -> dict[str, list[Any]]:
    sweep = replace(study, place="sweep", values=study.get("sweep", Mapping, {}))
    sweep.allow(SWEEPS)
    for name in sweep.values:
        for value in sweep.several(name):
            with sweep.blaming(name):
                check_sweep_value(name, value)
    return {name: sorted(set(sweep.several(name))) for name in sweep.values}


def _bias_variance(study: Section) -> list[tuple[int | None, int]]:
    """It is true, or numbers of rows, or the keys ``rows`` and ``repeats``."""
    if (wanted := study.values.get("bias_variance", False)) is False:
        return []
    values = wanted if isinstance(wanted, Mapping) else {} if wanted is True else {"rows": wanted}
    section = replace(study, place="bias_variance", values=values)
    section.allow(("rows", "repeats"))
    sizes, repeats = sorted(set(section.several("rows", int))), section.get("repeats", int, DRAWS)
    with section.blaming():
        check_whole("A number of training rows", min(sizes, default=1), 1)
        check_whole("The number of repeats", repeats, 2, MAX_REPEATS)
    return [(size, repeats) for size in sizes or [None]]


def _make_models(study: Section, seed: int) -> dict[str, Candidate]:
    models = {}
    for entry in study.entries("models", "model"):
        spec = entry.require("model", object)
        with entry.blaming("model"):
            make_candidate("", spec, {}, seed, study.folder)
        for name, options in _grid(entry, "model", ("name", "encode")):
            if name in models or name == TRUE_NETWORK:
                raise entry.mistake("", f"The name {name!r} is taken. Give this model another.")
            try:
                model = make_candidate(name, spec, options, seed, study.folder)
            except BnlabError as error:
                for key, value in options.items():
                    with entry.blaming(key):
                        make_candidate(name, spec, {key: value}, seed, study.folder)
                raise entry.mistake("", error) from error
            model = switch_encoding({name: model}, study.get("encode", bool))[name]
            models[name] = replace(model, encode=entry.get("encode", bool, model.encode))
    return models


def _make_learners(study: Section, seed: int) -> dict[str, Learner]:
    learners: dict[str, Learner] = {}
    for entry in study.entries("learners", "method") if "learners" in study.values else ():
        method = entry.require("method", object)
        for name, options in _grid(entry, "method", ("name",)):
            if name in learners:
                raise entry.mistake("", f"The name {name!r} is taken. Give this learner another.")
            if callable(method):
                learners[name] = partial(method, **options)
                continue
            options = {"method": method, "random_state": seed} | options
            learners[name] = partial(learn_structure, **options)
            _try_learner(entry, options)
    return learners


def _try_learner(entry: Section, options: dict[str, Any]) -> None:
    """Find a wrong option on a tiny table. Those that name columns have to wait for a real one."""
    of_columns = ("required", "forbidden", "start", "categorical", "numeric", "interventions")
    tiny, errors = pd.DataFrame({"a": [0.1, 0.2, 0.1, 0.2], "b": [0.1, 0.1, 0.2, 0.2]}), []
    for table in tiny.astype(str), tiny:  # Some scores and tests take only one kind of column.
        try:
            with noting_warnings([]):
                learn_structure(table, **{k: v for k, v in options.items() if k not in of_columns})
            return
        except (BnlabError, TypeError) as error:
            errors.append(error)
    raise entry.mistake("", errors[0]) from errors[0]


def _grid(entry: Section, head: str, others: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Each point's name and options. An entry's own name takes only the options that vary."""
    grid = {key: entry.several(key) for key in entry.values if key not in (head, *others)}
    size = math.prod(map(len, grid.values()))
    if size > MAX_GRID:
        raise entry.mistake("", f"The grid has {size:,} points; the limit is {MAX_GRID:,}.")
    method = entry.values[head]
    plain = getattr(method, "__name__", None) or str(method)
    if hasattr(method, "get_params"):
        plain = describe_model(method).removesuffix("()")
    name = entry.get("name", str, plain)
    for values in product(*grid.values()):
        options = dict(zip(grid, values, strict=True))
        shown = [
            f"{key}={getattr(value, '__name__', value)}"
            for key, value in options.items()
            if "name" not in entry.values or len(grid[key]) > 1
        ]
        yield f"{name}{',' if ':' in name else ':'}{','.join(shown)}" if shown else name, options
