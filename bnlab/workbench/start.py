"""What the workbench opens with: the work that was left in this folder, and the files named."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bnlab.errors import BnlabError, warn
from bnlab.formats.opening import opened
from bnlab.formats.tables.builtin import DATASET_NAMES
from bnlab.workbench import actions, work_files
from bnlab.workbench.bench import Bench, Job
from bnlab.workbench.work import Drawn, Item, Table

_EXAMPLE = "iris"
_FIRST_MODELS = ("nb", "tan")
_UNWATCHED = Job().progress


def open_inputs(bench: Bench, inputs: Sequence[str], target: str | None = None) -> None:
    """Show the models that are named; or else, on a new table, naive Bayes beside TAN."""
    before, items = set(bench.work.items), []
    names = inputs or ([] if before else [_EXAMPLE])
    # A graph needs its table to be there.
    for name in sorted(
        names, key=lambda name: Path(name).is_file() and actions.is_model_file(name)
    ):
        if name.lower().endswith(work_files.SUFFIX):
            bench.add_work(Path(name).expanduser(), name)
        else:
            items.append(_open(bench, name))
    tables = [item for item in items if isinstance(item, Table)]
    shown = [item.id for item in items if not isinstance(item, Table)]
    if target is not None:
        _choose_class(bench, [*tables[:1], *(i for i in items if isinstance(i, Drawn))], target)
    if tables and not shown and tables[0].id not in before:
        try:
            for spec in _FIRST_MODELS:
                bench.commit(actions.fit(bench.work, _UNWATCHED, tables[0].id, spec))
                shown.append(bench.work.focus)
        except BnlabError as error:
            warn(f"No model is shown yet. {error}")
    if shown:
        bench.look(shown[0], {"beside": shown[1:]})
        bench.commit(replace(bench.work, focus=shown[0]))


def _open(bench: Bench, name: str) -> Item:
    """A file that is in the work already, just as it is, is not added again."""
    work, file = bench.work, ""
    if name not in DATASET_NAMES or Path(name).is_file():
        with opened(name, unpack=False) as stream:
            file = bench.store.copy(name, stream)
    for item in work.items.values():
        if item.opened == name and item.opened_file == file:
            return item
    try:
        work = (
            actions.open_file(work, _UNWATCHED, name, file)
            if file
            else actions.open_built_in(work, _UNWATCHED, name)
        )
    except BnlabError as error:
        raise BnlabError(str(error).replace(str(bench.store.path(file)), name)) from error
    bench.commit(work)
    return work.items[work.focus]


def _choose_class(bench: Bench, items: Sequence[Item], target: str) -> None:
    if not items:
        raise BnlabError("--target names the class of a table or a network. Name one of those too.")
    key, work = items[0].id, bench.work
    if isinstance(items[0], Table):
        bench.commit(actions.choose_class(work, _UNWATCHED, key, target))
    else:
        bench.commit(actions.edit(work, _UNWATCHED, key, "set_class", node=target))
