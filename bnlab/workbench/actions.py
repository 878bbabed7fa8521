"""What the user can do. Each action takes the work so far, and returns the work after it.

A request only ever chooses among names that are listed here, so it cannot name a file or code.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bnlab import registry
from bnlab.classifiers.models.given_graph import NetworkClassifier
from bnlab.classifiers.specs import make_network_classifier
from bnlab.data.target import split_target
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.experiments.compare import compare
from bnlab.explorer.page import explorable, explore
from bnlab.formats.networks.files import GRAPH_SUFFIXES, NETWORK_SUFFIXES, load_any
from bnlab.formats.opening import opened
from bnlab.formats.tables.builtin import DATASET_NAMES
from bnlab.graph.dag import DAG
from bnlab.network.network import Network
from bnlab.types import Progress
from bnlab.workbench.drafts import Draft, graph_chosen_by
from bnlab.workbench.measures import measure
from bnlab.workbench.tables import OpenTable
from bnlab.workbench.work import YOURS, Compared, Made, Shown, Version, Work

RIVALS = ("logistic", "decision-tree", "random-forest", "gradient-boosting")
METRICS = ("accuracy", "log_loss", "brier", "auc", "f1")
MAX_UNDO = 100

_BINNED_NB = "nb:numeric=mdl,smoothing=auto"  # It differs from TAN in its graph alone.
_SAVED_MODEL = re.compile(rb'"format"\s*:\s*"bnlab')
_EDITS = {
    edit.__name__: edit
    for edit in (
        Draft.with_arc,
        Draft.without_arc,
        Draft.with_arc_reversed,
        Draft.with_table,
        Draft.with_node,
        Draft.without_node,
        Draft.with_states,
        Draft.renamed,
    )
}
_EXAMPLE = "iris"
_FIRST_MODELS = ("nb", "tan")


def classifier_names() -> list[str]:
    return [_BINNED_NB, *(name for name in registry.names("classifier") if name != "network")]


def is_model_file(path: str | Path) -> bool:
    """Whether it holds a model or a graph. A table too may end in .txt or .json."""
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix == ".json":
        with opened(path) as stream:
            return _SAVED_MODEL.search(stream.read(200)) is not None
    return suffix != ".txt" and suffix in NETWORK_SUFFIXES | GRAPH_SUFFIXES


def open_file(
    work: Work, progress: Progress, name: str, source: str | Path, options: Mapping[str, Any]
) -> Work:
    """A table, a model or a graph. No request reaches this but with a file that it sent."""
    if not is_model_file(source):
        return replace(work, table=OpenTable.read(name, source, options))
    model = load_any(source)
    if isinstance(model, DAG):
        table = work.need_table()
        code = f"bnlab.NetworkClassifier(bnlab.DAG.load({name!r})).{table.fit_code}"
        made = Made(table.fit(NetworkClassifier(model)), code, table)
    else:
        loader = "Network.load" if isinstance(model, Network) else "load_classifier"
        made = Made(model, f"bnlab.{loader}({name!r})")
    return show(replace(work, opened={**work.opened, name: made}), progress, [name])


def open_built_in(work: Work, progress: Progress, name: str) -> Work:
    _check("built-in table", [name], DATASET_NAMES)
    return replace(work, table=OpenTable.read(name, name, {}))


def read_again(work: Work, progress: Progress, options: Mapping[str, Any]) -> Work:
    old = work.need_table()
    table = OpenTable.read(old.name, old.source, options)
    return replace(
        work, table=replace(table, target=old.target if old.target in table.frame else None)
    )


def choose_class(work: Work, progress: Progress, column: str) -> Work:
    table = work.need_table()
    return replace(work, table=replace(table, target=split_target(table.frame, column).target))


def show(work: Work, progress: Progress, models: Sequence[str]) -> Work:
    """Put models side by side: opened ones, the draft, and classifiers fitted on the table."""
    _check("model", models, [*work.opened, YOURS, *classifier_names()])
    made: dict[str, Made] = {}
    for name in models:
        progress(len(made), len(models))
        made[name] = _made(work, name)
    taken, refused = explorable({name: one.model for name, one in made.items()})
    problems = " ".join(f"Cannot explore {name}. {why}" for name, why in refused.items())
    if not taken:
        raise BnlabError(problems or "Choose a model to show.")
    if problems:
        warn(problems)
    made = {name: made[name] for name in taken}
    table = work.table
    of_table = (
        one.table is table or (name in work.opened and work.fits_table(name))
        for name, one in made.items()
    )
    if table is None or table.class_name is None or not all(of_table):
        return replace(work, shown=Shown(made, explore(taken, include_rows=True)))
    page = explore(taken, rows=table.frame, target=table.class_name, include_rows=True)
    return replace(work, shown=Shown(made, page))


def compare_models(
    work: Work, progress: Progress, models: Sequence[str], folds: int, metric: str
) -> Work:
    _check("model", models, [YOURS, *classifier_names(), *RIVALS])
    _check("metric", [metric], METRICS)
    if not isinstance(folds, int):
        raise BnlabError("The number of folds is a whole number.")
    table = work.need_table()
    chosen: dict[str, Any] = {name: name for name in models}
    written = {name: repr(name) for name in models}
    if YOURS in chosen:
        dag = work.need_draft().network.dag
        chosen[YOURS] = NetworkClassifier(dag)
        written[YOURS] = f"bnlab.NetworkClassifier(bnlab.{dag!r})"
        warn("Your network is compared by its arcs, with all its tables learned in each fold.")
    target = table.labelled.target
    result = compare(
        table.frame, target, chosen, folds=folds, metric=metric, name=table.name, progress=progress
    )
    with TemporaryDirectory() as folder:
        result.report(path := Path(folder, "report.html"))
        report = path.read_text("utf-8")
    listed = ", ".join(f"{name!r}: {code}" for name, code in written.items())
    code = f"bnlab.compare(table, {target!r}, {{{listed}}}, folds={folds}, metric={metric!r})"
    return replace(work, compared=Compared(table, list(models), code, report))


def start_blank(work: Work, progress: Progress) -> Work:
    return _with_version(work, progress, Draft.blank())


def start_learned(work: Work, progress: Progress, learner: str | None) -> Work:
    return _with_version(work, progress, Draft.learned(work.need_table(), learner))


def start_opened(work: Work, progress: Progress, name: str, *, refit: bool = False) -> Work:
    """From an opened model as it is or, with ``refit``, from its arcs and the table."""
    _check("opened model", [name], list(work.opened))
    made = work.opened[name]
    network, code, learner = made.model, made.code, None
    if not isinstance(network, Network):
        learner = partial(graph_chosen_by, network)
        if len(network.networks_) > 1:
            raise BnlabError(f"{name} has several networks, and only one can be edited.")
        network, code = network.network_, f"{code}.network_"
    if refit:
        words = f"The arcs of {name}"
        draft = Draft.on_graph(work.need_table(), network.dag, f"{code}.dag", words, learner)
    else:
        draft = Draft(network, name, (f"network = {code}",), origin=made.table)
    return _with_version(work, progress, draft)


def edit(work: Work, progress: Progress, change: str, values: Sequence[Any]) -> Work:
    _check("edit", [change], list(_EDITS))
    method: Callable[..., Draft] = _EDITS[change]
    return _with_version(work, progress, method(work.need_draft(), *values))


def undo(work: Work, progress: Progress) -> Work:
    if len(work.versions) < 2:
        raise BnlabError("There is nothing to undo.")
    return replace(work, versions=work.versions[:-1], undone=(*work.undone, work.versions[-1]))


def redo(work: Work, progress: Progress) -> Work:
    if not work.undone:
        raise BnlabError("There is nothing to redo.")
    return replace(work, versions=(*work.versions, work.undone[-1]), undone=work.undone[:-1])


ACTIONS: dict[str, Callable[..., Work]] = {
    action.__name__: action
    for action in (
        *(open_built_in, read_again, choose_class, show, compare_models),
        *(start_blank, start_learned, start_opened, edit, undo, redo),
    )
}


def _made(work: Work, name: str) -> Made:
    if name in work.opened:
        return work.opened[name]
    if name == YOURS:
        return Made(work.need_draft().network, "network", work.need_draft().table)
    table = work.need_table()
    code = f"bnlab.make_classifier({name!r}).{table.fit_code}"
    return Made(table.fit(make_network_classifier(name)), code, table)


def _with_version(work: Work, progress: Progress, draft: Draft) -> Work:
    target = None if draft.table is None else draft.table.class_name
    page = explore({YOURS: draft.network}, target=target, include_rows=True)
    version = Version(draft, page, measure(draft, progress))
    return replace(work, versions=(*work.versions[-MAX_UNDO:], version), undone=())


def _check(kind: str, names: Sequence[str], choices: Sequence[str]) -> None:
    for name in names:
        if name not in choices:
            raise unknown(kind, name, choices)


def first_work(inputs: Sequence[str], target: str | None = None) -> Work:
    """The models that are named; or else naive Bayes beside TAN, on the table or an example."""
    models = [path for path in inputs if is_model_file(path)]
    tables = [path for path in inputs if path not in models] if inputs else [_EXAMPLE]
    if len(tables) > 1:
        raise BnlabError(f"The workbench has one table at a time, not {listing(tables)}.")
    if target is not None and not tables:
        raise BnlabError("Here --target names a table's class. Choose the node in the workbench.")
    work = Work()
    for path in (*tables, *models):
        work = open_file(work, _unwatched, path, path, {})
        if target is not None and path in tables:
            work = choose_class(work, _unwatched, target)
    if len(models) == 1:
        return work
    try:
        return show(work, _unwatched, models or _FIRST_MODELS)
    except BnlabError as error:
        warn(f"No model is shown yet. {error}")
        return work


def _unwatched(done: int, total: int) -> None:
    pass
