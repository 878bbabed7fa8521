"""The work with its past, kept on this computer, and the one job at a time that may change it."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO

import filelock
import platformdirs

from bnlab.errors import BnlabError
from bnlab.formats.tables.builtin import DATASET_NAMES
from bnlab.output import write_text
from bnlab.types import Record
from bnlab.workbench import actions, graphs, models, work_files
from bnlab.workbench.measures import measure
from bnlab.workbench.messages import on_screen
from bnlab.workbench.store import Store
from bnlab.workbench.views import item_record
from bnlab.workbench.work import Drawn, Work
from bnlab.workbench.worker import Cancelled, Worker, failure

MAX_UNDO = 200
_PATIENCE_SECONDS = 2.0  # Measures that are no longer wanted may run this long, as a restart would.


class ChangedElsewhereError(BnlabError):
    """A request came from a view of the work that is no longer current."""


@contextmanager
def own_folder() -> Iterator[Path]:
    """Where the work that was begun in the current folder is kept. Two servers never share one."""
    place = hashlib.sha256(bytes(Path.cwd())).hexdigest()[:16]
    for number in count(1):
        folder = platformdirs.user_state_path("bnlab") / "work" / f"{place}-{number}"
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            lock = filelock.FileLock(folder / "lock").acquire(blocking=False)
        except filelock.Timeout:
            continue
        except OSError as error:
            raise BnlabError(
                f"Cannot keep the work in {folder}: {error.strerror}. Set XDG_STATE_HOME to a "
                "folder that can be written."
            ) from error
        with lock:
            yield folder
        return


@dataclass(eq=False)
class Job:
    done: int = 0
    total: int = 0
    ended: threading.Event = field(default_factory=threading.Event)

    def progress(self, done: int, total: int) -> None:
        self.done, self.total = done, total


class Bench:
    """``views`` has, by item, how it was last looked at. That is kept, but is no step to undo."""

    def __init__(self, folder: Path) -> None:
        self.store, self._index = Store(folder), folder / work_files.INDEX
        self.work, self.views = Work(self.store), dict[str, Record]()
        if self._index.exists():
            self.work, self.views = self._resumed()
        self._past: list[Work] = []
        self._future: list[Work] = []
        self._job: Job | None = None
        self._lock = threading.RLock()
        self._revision, self._error, self._notices = 0, "", list[str]()
        self._worker, self._measurer = Worker(), Worker()
        self._measures: dict[str, Record] = {}
        self._uploads: dict[str, str] = {}

    def close(self) -> None:
        """What only undoing could bring back is deleted."""
        self.cancel()
        self._worker.stop()
        self._measurer.stop()
        self.store.keep_only(self.work.files)

    def warm_up(self) -> None:
        self._worker.start()

    def seen(self, revision: int) -> Work:
        """The work, if it is still as the asker saw it."""
        with self._lock:
            if revision != self._revision:
                raise ChangedElsewhereError(
                    "The work was changed in another tab, so that was not done. "
                    "This is how it now stands."
                )
            return self.work

    def start(self, revision: int, task: Callable[..., Work]) -> Job:
        """Run an action, which is given the work and a function to report progress to."""
        with self._lock:
            work = self._idle(revision)
            job = self._job = Job()
        threading.Thread(target=self._run, args=(job, partial(task, work)), daemon=True).start()
        return job

    def open(self, revision: int, name: str, content: IO[bytes], model: str = "") -> Job:
        """Add a file to the work. A ``model`` is applied to it."""
        with self._lock:
            self._idle(revision)
            file = self.store.copy(name, content)
            self._uploads[file] = Path(name).name
            if not name.lower().endswith(work_files.SUFFIX):
                return self.start(
                    revision, partial(actions.open_file, name=name, file=file, model=model)
                )
            self.add_work(self.store.path(file), name)
        (job := Job()).ended.set()
        return job

    def add_work(self, path: Path, name: str) -> None:
        other, views = work_files.read_work(path, name, self.store)
        work, keys = work_files.merged(self.work, other)
        for key in keys.keys() & views.keys():
            beside = [keys[other] for other in views[key].get("beside", ()) if other in keys]
            self.views.setdefault(keys[key], views[key] | {"beside": beside})
        if work.items == self.work.items:
            self._notices = [f"All that {Path(name).name} holds is in the work already."]
        self.commit(replace(work, step=f"Opened {Path(name).name}"))

    def cancel(self) -> None:
        """The computation is killed, and has no effect."""
        if (job := self._job) is not None:
            self._end(job, None, "", ["Cancelled. Nothing has changed."])

    def undo(self, revision: int, *, again: bool = False) -> None:
        """With ``again``, redo."""
        with self._lock:
            now = self._idle(revision)
            taken, given = (self._future, self._past) if again else (self._past, self._future)
            if not taken:
                raise BnlabError(f"There is nothing to {'redo' if again else 'undo'}.")
            self._become(taken[-1])
            taken.pop()
            given.append(now)

    def commit(self, work: Work) -> None:
        with self._lock:
            old, is_step = self.work, work.items != self.work.items
            self._become(work if is_step else replace(old, focus=work.focus))
            if is_step:
                self._past, self._future = [*self._past[1 - MAX_UNDO :], old], []
            self.store.keep_only(
                set().union(*(each.files for each in (work, *self._past, *self._future)))
            )

    def look(self, key: str, view: Record) -> None:
        with self._lock:
            views = self.views | {key: self.views.get(key, {}) | view}
            write_text(self._index, work_files.index_text(self.work, views))
            self.views = views

    def measures(self, key: str) -> list[Record]:
        """Each edit of a drawn network, with its measures if they were taken. The last's are."""
        work, started = self.work, time.monotonic()
        item = work.current(key, Drawn)

        def wanted() -> bool:
            now = self.work.items.get(key)
            return (
                now and now.version
            ) == item.version or time.monotonic() < started + _PATIENCE_SECONDS

        if item.version not in self._measures and item.sources:
            with suppress(Cancelled):
                job = partial(measure, work.only([key]), item=key)
                self._measures[item.version] = self._measurer.run(job, Job().progress, wanted)[0]
        return [
            {"words": words, "measures": self._measures.get(seen)} for words, seen in item.edits
        ]

    def worded(self, message: str) -> str:
        """As the screen has it, and with the user's names for the store's files."""
        names = {item.file: item.name for item in self.work.items.values() if item.file}
        paths = {str(self.store.path(file)): name for file, name in (self._uploads | names).items()}
        return on_screen(message, paths)

    def status(self) -> Record:
        """A ``Status`` of web/workbench/types.d.ts."""
        with self._lock:
            job = self._job and {"done": self._job.done, "total": self._job.total}
            return {"job": job, "error": self._error, "notices": self._notices}

    def record(self) -> Record:
        """A ``Work`` of web/workbench/types.d.ts. The revision counts its changes."""
        with self._lock:
            work = self.work
            return {
                "revision": self._revision,
                "items": [item_record(work, item) for item in work.items.values()],
                "focus": work.focus,
                "views": self.views,
                "undo": work.step if self._past else "",
                "redo": self._future[-1].step if self._future else "",
                "builtIn": DATASET_NAMES,
                "models": list(models.offered().items()),
                "rivals": models.RIVALS,
                "metrics": actions.METRICS,
                "searching": graphs.choices(),
            }

    def _resumed(self) -> tuple[Work, Record]:
        try:
            return work_files.read_index(self._index.read_bytes(), self.store)
        except (ValueError, LookupError, TypeError) as error:
            raise BnlabError(
                f"Cannot go on with the work in {self.store.folder}: {error}. To start afresh, "
                "move that folder away."
            ) from error

    def _idle(self, revision: int) -> Work:
        if self._job is not None:
            raise BnlabError("Another job is running. Wait for it, or cancel it.")
        self._error, self._notices = "", []
        return self.seen(revision)

    def _become(self, work: Work) -> None:
        """It is on the disk before it is on the screen."""
        write_text(self._index, work_files.index_text(work, self.views))
        self._revision += work.items != self.work.items
        self.work = work

    def _run(self, job: Job, task: Callable[..., Work]) -> None:
        try:
            work, notices = self._worker.run(task, job.progress, lambda: not job.ended.is_set())
            self._end(job, work, "", notices)
        except Cancelled:
            pass
        except Exception as error:
            self._end(job, None, failure(error), [])

    def _end(self, job: Job, work: Work | None, error: str, notices: list[str]) -> None:
        with self._lock:
            if self._job is job:
                if work is not None:
                    self.commit(work)
                self._job, self._error = None, self.worded(error)
                self._notices = list(map(self.worded, notices))
            job.ended.set()
