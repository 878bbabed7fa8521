"""The work, and the one job at a time that may replace it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bnlab.errors import BnlabError, BnlabWarning, collecting_warnings
from bnlab.formats.tables.builtin import DATASET_NAMES
from bnlab.types import Progress, Record
from bnlab.workbench import actions
from bnlab.workbench.downloads import made_of_rows
from bnlab.workbench.work import Work


@contextmanager
def noting() -> Iterator[list[str]]:
    """A list that, after the block, holds each of bnlab's warnings in it once."""
    notices: list[str] = []
    with collecting_warnings() as caught:
        yield notices
    notices += dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, BnlabWarning))


class Cancelled(BaseException):
    """Not an Exception, so that code which skips a failed model does not catch it."""


@dataclass(eq=False)
class Job:
    done: int = 0
    total: int = 0
    ended: threading.Event = field(default_factory=threading.Event)

    def progress(self, done: int, total: int) -> None:
        if self.ended.is_set():
            raise Cancelled
        self.done, self.total = int(done), int(total)


class Bench:
    """``reworded`` is applied to each message, to put the user's names for the paths of uploads."""

    def __init__(self, work: Work, reworded: Callable[[str], str] = str) -> None:
        self.work, self._reworded = work, reworded
        self._job: Job | None = None
        self._lock = threading.Lock()
        self._revision, self._error, self._notices = 0, "", list[str]()

    def start(self, task: Callable[[Work, Progress], Work]) -> Job:
        with self._lock:
            if self._job is not None:
                raise BnlabError("Another job is running. Wait for it, or cancel it.")
            job = self._job = Job()
            self._error, self._notices = "", []
        threading.Thread(target=self._run, args=(job, task, self.work), daemon=True).start()
        return job

    def cancel(self) -> None:
        """Free the bench at once. The job stops when it next reports, and has no effect."""
        if (job := self._job) is not None:
            self._end(job, self.work, "", ["Cancelled. Nothing has changed."])

    def _run(self, job: Job, task: Callable[[Work, Progress], Work], work: Work) -> None:
        error = ""
        with noting() as notices:
            try:
                work = task(work, job.progress)
            except Cancelled:
                return
            except BnlabError as refusal:
                error = str(refusal)
            except Exception as failure:  # Whatever it was, the user must hear and go on.
                error = f"That failed, with {type(failure).__name__}: {failure}"
        self._end(job, work, error, notices)

    def _end(self, job: Job, work: Work, error: str, notices: list[str]) -> None:
        with self._lock:
            if self._job is job:
                self._revision += work is not self.work
                self.work, self._job = work, None
                self._error = self._reworded(error)
                self._notices = list(map(self._reworded, notices))
            job.ended.set()

    def status(self) -> Record:
        """A ``Status`` of web/workbench/types.d.ts. The revision counts changes to the work."""
        with self._lock:
            job = self._job and {"done": self._job.done, "total": self._job.total}
            said = {"error": self._error, "notices": self._notices}
            return {"revision": self._revision, "job": job, **said}

    def record(self) -> Record:
        """A ``Work`` of web/workbench/types.d.ts."""
        work = self.work
        compared, shown = work.compared, work.shown
        return {
            "builtIn": DATASET_NAMES,
            "classifiers": actions.classifier_names(),
            "rivals": actions.RIVALS,
            "metrics": actions.METRICS,
            "table": work.table and work.table.record(),
            "opened": list(work.opened),
            "fitting": [name for name in work.opened if work.fits_table(name)],
            "shown": list(shown.models) if shown else [],
            "madeOfRows": made_of_rows(work),
            "shownTable": shown
            and next((m.table.name for m in shown.models.values() if m.table), None),
            "behind": work.shown_is_behind,
            "compared": compared and {"table": compared.table.name, "models": compared.models},
            "draft": _draft(work) if work.versions else None,
            "script": work.script,
        }


def _draft(work: Work) -> Record:
    draft = work.need_draft()
    columns = [] if draft.table is None else draft.table.columns
    return {
        "table": draft.table and draft.table.name,
        "spare": [column for column in columns if column not in draft.network.dag],
        "byHand": draft.by_hand,
        "history": [{"words": v.draft.words, "measures": v.measures} for v in work.versions],
        "canRedo": bool(work.undone),
    }
