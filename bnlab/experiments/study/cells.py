"""The cells of a study, each stored under a key made of everything that decides its outcome."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from bnlab.errors import BnlabError
from bnlab.experiments.comparison import versions
from bnlab.experiments.decomposition import pool_sizes
from bnlab.experiments.metrics.standard import METRICS, metrics_with_noise
from bnlab.experiments.study import jobs
from bnlab.experiments.study.design import StudyDesign
from bnlab.experiments.study.digests import digest
from bnlab.experiments.study.result import BIAS_VARIANCE, SCORES, STRUCTURE, Outcome, Place
from bnlab.experiments.sweeps import most_training_rows
from bnlab.experiments.task import Task
from bnlab.output import write_text


class Cell(NamedTuple):
    """``job(table, *arguments)``. The table stands apart, since many cells share it."""

    key: str
    job: Callable[..., Outcome]
    table: Any
    arguments: tuple[Any, ...]
    size: int = 0


def lay_out_cells(design: StudyDesign) -> dict[Place, Cell]:
    """Names, and a file's place and date, play no part in a key."""
    libraries, cells = versions(), {}
    models = {name: digest((m.estimator, m.encode)) for name, m in design.models.items()}
    learners = {name: digest(learner) for name, learner in design.learners.items()}
    for table in design.tables:
        if task := table.task:
            content = _task_digest(task)
            for part, value, job, options in _parts(design, task):
                for name, model in design.models.items():
                    key = digest((content, models[name], job, options, libraries))
                    cell = Cell(key, job, task, (model, *options), task.X.size)
                    cells[Place(table.name, name, part, value)] = cell
        if (sample := table.sample) and learners:
            content = _sample_digest(sample)
            for name, learner in design.learners.items():
                key = digest((content, learners[name], jobs.recover_network, libraries))
                cell = Cell(key, jobs.recover_network, sample, (learner,), sample.rows.size)
                cells[Place(table.name, name, STRUCTURE, len(sample.rows))] = cell
    return cells


def _parts(design: StudyDesign, task: Task) -> Iterator[tuple[str, Any, Any, tuple[Any, ...]]]:
    """The scores, then each further point for which the table has rows enough."""
    noisy = metrics_with_noise(design.metrics)
    yield SCORES, None, jobs.score_model, (noisy,)
    for sweep, values in design.sweeps.items():
        for value in values:
            if sweep != "rows" or value <= most_training_rows(task):
                yield sweep, value, jobs.score_swept, (noisy, sweep, value)
    usual, most = pool_sizes(task)
    for rows, repeats in design.bias_variance:
        if (rows or usual) <= most:
            yield BIAS_VARIANCE, rows or usual, jobs.split_error, (rows or usual, repeats)


def _task_digest(task: Task) -> str:
    tables = [(task.X, task.y, task.weights), task.tested[:3]]
    return digest(
        (
            [(X.reset_index(drop=True), y.reset_index(drop=True), w) for X, y, w in tables],
            (
                task.X.attrs["text"],
                task.X.attrs.get("numeric"),
                task.positive,
                task.costs,
                task.random_state,
            ),
            task.resampling.splits,
            [(name, m.measure) for name, m in sorted(task.metrics.items()) if name not in METRICS],
        )
    )


def _sample_digest(sample: jobs.Sample) -> str:
    network = sample.network
    return digest((sample.rows, network.dag, [network.table(node) for node in network.nodes]))


class Store:
    """Finished cells on disk, each a small JSON file named by its key."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise BnlabError(
                f"Cannot write in {folder}: {error.strerror}. Choose another with --output."
            ) from error

    def load(self, key: str) -> Outcome | None:
        """The stored outcome. One that is absent or damaged is simply computed again."""
        try:
            stored = json.loads((self.folder / f"{key}.json").read_text(encoding="utf-8"))
            if stored["checksum"] != _checksum(stored["outcome"]):
                return None
            return Outcome(**stored["outcome"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def save(self, key: str, outcome: Outcome) -> None:
        record = asdict(outcome)
        text = json.dumps({"outcome": record, "checksum": _checksum(record)})
        write_text(self.folder / f"{key}.json", text)


def _checksum(record: object) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()[:32]
