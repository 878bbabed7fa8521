"""What the user can do. Each action takes the work so far, and returns the work after it.

A request only ever chooses among names that are listed here, so it cannot name a file or code.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from bnlab.classifiers.records import model_name
from bnlab.classifiers.specs import make_network_classifier
from bnlab.data.target import split_target
from bnlab.decisions.diagram import unwrapped
from bnlab.errors import BnlabError, listing, unknown, warn
from bnlab.experiments.compare import compare
from bnlab.explorer.models import PageModel
from bnlab.formats.networks.files import GRAPH_SUFFIXES, NETWORK_SUFFIXES, load_any
from bnlab.formats.opening import opened
from bnlab.graph.dag import DAG
from bnlab.network.network import Network
from bnlab.types import Progress
from bnlab.workbench import graphs, learning, models, predictions, tables
from bnlab.workbench.drafts import EDITS, Draft
from bnlab.workbench.measures import can_be_compared, estimator_of
from bnlab.workbench.messages import noting, on_screen
from bnlab.workbench.tables import Rows
from bnlab.workbench.work import Drawn, Item, LearnedGraph, Model, Report, Table, Work, versions

METRICS = ("accuracy", "log_loss", "brier", "auc", "f1")
#: The classifiers that are a graph and its counted tables, so that an edit can learn them alike.
LEARNERS = ("nb", models.BINNED_NB, "tan", "kdb", "fan", "ban", "bn")
_MANY_CLASSES = 20
_SAVED_MODEL = re.compile(rb'"format"\s*:\s*"bnlab')


def is_model_file(path: str | Path) -> bool:
    """Whether it holds a model or a graph. A table too may end in .txt or .json."""
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    if suffix == ".json":
        with opened(path) as stream:
            return _SAVED_MODEL.search(stream.read(200)) is not None
    return suffix != ".txt" and suffix in NETWORK_SUFFIXES | GRAPH_SUFFIXES


def open_file(work: Work, progress: Progress, name: str, file: str, model: str = "") -> Work:
    """A table, a model or a graph, from a file of the store. A ``model`` is applied to it."""
    path, title = work.store.path(file), Path(name).name
    about: dict[str, Any] = {"name": title, "opened": name, "opened_file": file}
    about["origin"] = f"from the file {title}"
    if not is_model_file(path):
        return _open_table(work, progress, Table(file=file, **about), model)
    found = unwrapped(load_any(path, "InfluenceDiagram"))
    if isinstance(found, DAG):
        draft = _fitted_graph(work, _table_with(work, found, title), found, Drawn(**about))
    elif isinstance(found, Network):
        draft = Draft(Drawn(**about), found, work.store)
    else:
        return work.with_new(Model(file=file, **about, **models.facts_of(found)), "Opened")
    return _started(work, draft, "Opened")


def open_built_in(work: Work, progress: Progress, name: str) -> Work:
    table = Table(name=name, opened=name, origin="built in")
    return work.with_new(tables.read(table, work.store, {}), "Opened")


def read_again(work: Work, progress: Progress, item: str, options: Mapping[str, Any]) -> Work:
    """``options`` are changes. A column's kind and the class belong to one sheet's columns."""
    table = work.get(item, Table)
    changed = table.options | dict(options)
    plain = {key: value for key, value in changed.items() if key not in tables.KINDS}
    if any(table.options.get(kind) for kind in tables.KINDS):
        names = tables.column_names(table, work.store, plain)
        changed |= {k: [n for n in changed.get(k, ()) if n in names] for k in tables.KINDS}
    return work.with_item(tables.read(table, work.store, changed), f"Read {table.name} again")


def take_as(work: Work, progress: Progress, item: str, column: str, kind: str) -> Work:
    _check("kind of column", kind, tables.KINDS)
    table = work.get(item, Table)
    lists = {k: [name for name in table.options.get(k, ()) if name != column] for k in tables.KINDS}
    lists[kind].append(column)
    table = tables.read(table, work.store, table.options | lists)
    return work.with_item(table, f"Changed how {column} is taken")


def choose_class(work: Work, progress: Progress, item: str, column: str | None) -> Work:
    table = work.get(item, Table)
    frame = Rows.of(table, work.store).frame
    target = column and split_target(frame, column).target
    if (
        target
        and frame[target].dtype.kind in "iuf"
        and (n := frame[target].nunique()) > _MANY_CLASSES
    ):
        warn(f"{target!r} looks like a measurement, and each of its {n} values would be a class.")
    return work.with_item(replace(table, target=target, problem=""), "Chose the class")


def fit(work: Work, progress: Progress, table: str, spec: str) -> Work:
    source = work.get(table, Table)
    for other in work.items.values():
        if isinstance(other, Model) and (other.spec, other.sources) == (spec, versions(source)):
            return replace(work, focus=other.id)
    return work.with_new(models.fit_model(work, source, spec), "Fitted")


def compare_models(
    work: Work,
    progress: Progress,
    table: str,
    specs: Sequence[str],
    networks: Sequence[str] = (),
    folds: int = 10,
    metric: str = "accuracy",
    include_rows: bool = False,
) -> Work:
    _check("metric", metric, METRICS)
    if not isinstance(folds, int):
        raise BnlabError("The number of folds is a whole number.")
    source, drawn = work.get(table, Table), [work.current(key, Drawn) for key in networks]
    chosen: dict[str, Any] = {models.words_for(spec): spec for spec in specs}
    for item in drawn:
        draft = Draft.of(work, item)
        draft.finished()
        if table not in item.sources or not can_be_compared(draft):
            raise BnlabError(f"{item.name} must learn from {source.name}, and hold its class.")
        chosen[item.name + ", drawn" * (item.name in chosen)] = estimator_of(draft)
    if not chosen:
        raise BnlabError("Tick a model or more.")
    rows = Rows.of(source, work.store)
    options: dict[str, Any] = {"folds": folds, "metric": metric, "name": source.name}
    result = compare(rows.frame, rows.labelled.target, chosen, progress=progress, **options)
    shown = result.task.metrics[metric].format
    report = Report(
        name=f"Comparison on {rows.target}",
        sources=versions(source, *drawn),
        file=work.store.write(
            "report.html", lambda path: result.report(path, include_rows=include_rows)
        ),
        specs=list(specs),
        folds=folds,
        metric=metric,
        include_rows=bool(include_rows),
        scores=[[name, shown(result.evaluations[name].score(metric))] for name in chosen],
        advised=list(chosen).index(result.advised),
    )
    return work.with_new(report, "Made")


def learn_graph(
    work: Work, progress: Progress, table: str, options: Mapping[str, Any], resamples: int = 0
) -> Work:
    source, chosen = work.get(table, Table), dict(options)
    found = graphs.learn(Rows.of(source, work.store), chosen, resamples, progress)
    about = [*map(str, chosen.values()), *[f"{resamples} resamples"] * bool(resamples)]
    graph = LearnedGraph(
        name=", ".join(["Graph", *about]),
        sources=versions(source),
        file=graphs.save(found, work.store),
        options=chosen,
        resamples=resamples,
    )
    return work.with_new(graph, "Learned")


def fit_graph(work: Work, progress: Progress, item: str) -> Work:
    """A network to edit and question, on one graph of a learned class."""
    graph = work.current(item, LearnedGraph)
    table = work.table_of(graph)
    if table is None or graph.options.keys() & {"interventions", "numeric"}:
        raise BnlabError("The canvas learns from a table as it is, with no interventions or bins.")
    rows = Rows.of(table, work.store)
    if rows.target is not None and not rows.labelled.kept.all():
        raise BnlabError(
            f"A network learns only from the rows that have the class, {rows.target!r}, and the "
            f"graph is of them all. Choose None as the class of {table.name} first."
        )
    dag, drawn = graphs.load(graph.file, work.store).to_dag(), Drawn(name="Your network")
    return _started(work, _fitted_graph(work, table, dag, drawn), "Started")


def predict(work: Work, progress: Progress, model: str, table: str) -> Work:
    source: Any = work.current(model, Model, Drawn)
    return work.with_new(
        predictions.predict(work, progress, source, work.get(table, Table)), "Made"
    )


def start_network(work: Work, progress: Progress, table: str = "", learner: str = "") -> Work:
    """From nothing, or from a table's columns and the arcs that a learner chooses."""
    item = Drawn(name="Your network", origin="drawn by hand")
    if not table:
        return _started(work, Draft(item, Network([]), work.store), "Started")
    _check("way to start", learner, ("", "search", *LEARNERS))
    source = work.get(table, Table)
    rows = Rows.of(source, work.store)
    if texts := rows.frame.attrs.get("text"):
        warn(f"Text cannot be a node here, so the network leaves out {listing(texts)}.")
    if learner not in ("", "search"):
        plain = Rows(rows.frame.drop(columns=texts or []), rows.target)
        learner = work.store.save_model(plain.fit(make_network_classifier(learner)))
    dag = (
        learning.chosen_graph(learner, rows, work.store)
        if learner
        else DAG(dict.fromkeys(rows.columns, ()))
    )
    item = replace(item, learner=learner, learned_arcs=list(map(list, dag.arcs)))
    return _started(work, _fitted_graph(work, source, dag, item), "Started")


def edit_a_copy(work: Work, progress: Progress, item: str) -> Work:
    model = work.current(item, Model)
    if not model.is_network:
        raise BnlabError(f"{model.name} is more than one network's tables, so it cannot be edited.")
    classifier = work.store.load_model(model.file)
    network, table = classifier.network_, work.table_of(model)
    copy = Drawn(
        name=f"{model.name}, edited", origin=f"a copy of {model.name}", target=model.target
    )
    if model_name(classifier) in LEARNERS:
        copy = replace(copy, learner=model.file, learned_arcs=list(map(list, network.arcs)))
    rows = None
    if table is not None and model.spec in LEARNERS:
        rows = Rows.of(table, work.store)
        copy = replace(copy, sources=versions(table), fitted_on=table.version)
    PageModel(network)
    return _started(work, Draft(copy, network, work.store, rows)._settled("", network), "Started")


def edit(work: Work, progress: Progress, item: str, change: str, **values: Any) -> Work:
    _check("edit", change, list(EDITS))
    before = Draft.of(work, work.current(item, Drawn))
    method: Callable[..., Draft] = EDITS[change]
    draft = method(before, **values)
    if draft.network is before.network and draft.item.version == before.item.version:
        return work.with_item(draft.item, draft.words)
    PageModel(draft.network)  # The canvas must be able to show it.
    return work.with_item(draft.saved(), draft.words)


def learn_from(work: Work, progress: Progress, item: str, table: str = "") -> Work:
    """Tie a drawn network to a table or, with none, keep its tables as they are."""
    old = work.get(item, Drawn)
    draft = Draft(old, work.store.load_model(old.file), work.store)
    if table:
        draft = draft.tied(work.get(table, Table))
    else:
        draft = draft.untied(f"once learned {work.origin(old) or 'from a table'}")
    return work.with_item(draft.saved(), draft.words)


def bring_up_to_date(work: Work, progress: Progress, item: str) -> Work:
    """Make it again from its sources, after bringing those up to date."""
    old = work.get(item, Item)
    if not work.staleness(old):
        return work
    if not old.sources.keys() <= work.items.keys():
        raise BnlabError(f"What {old.name} was made from has been removed. Undo brings it back.")
    for source in old.sources:
        work = bring_up_to_date(work, progress, source)
    first, *others = old.sources
    if isinstance(old, Drawn):
        new = learn_from(work, progress, item, first).items[item]
    elif isinstance(old, Model):
        new = models.fit_model(work, work.get(first, Table), old.spec)
    elif isinstance(old, LearnedGraph):
        made = learn_graph(work, progress, first, old.options, old.resamples)
        new = made.items[made.focus]
    else:
        made = (
            compare_models(
                work, progress, first, old.specs, others, old.folds, old.metric, old.include_rows
            )
            if isinstance(old, Report)
            else predict(work, progress, first, *others)
        )
        new = made.items[made.focus]
    is_ours = isinstance(old, Report) and old.name.startswith("Comparison on ")
    name = new.name.removesuffix(" (2)") if is_ours else old.name
    return work.with_item(replace(new, id=item, name=name), f"Brought {old.name} up to date")


def rename(work: Work, progress: Progress, item: str, name: str) -> Work:
    old = work.get(item, Item)
    if not name.strip():
        raise BnlabError("Give it a name.")
    return work.with_item(replace(old, name=name.strip()), f"Renamed {old.name}")


def remove(work: Work, progress: Progress, item: str) -> Work:
    """What was made from it stays, if that can stand alone."""
    old, items = work.get(item, Item), dict(work.items)
    del items[item]
    leaning = [other for other in items.values() if item in other.sources]
    for other in leaning:
        left = replace(other, origin=f"{work.origin(other)}, before {old.name} was removed")
        if not work.staleness(other):
            left = replace(left, sources={})
        items[other.id] = replace(left, learned=[]) if isinstance(left, Drawn) else left
    work = replace(work, items=items)
    for other in leaning:
        if not other.file:
            warn(f"{other.name} is fitted again whenever it is used, so it went with its table.")
            work = remove(work, progress, other.id)
    return replace(work, step=f"Removed {old.name}", focus=next(iter(old.sources), ""))


def start_afresh(work: Work, progress: Progress) -> Work:
    return Work(work.store, step="Removed everything")


ACTIONS: dict[str, Callable[..., Work]] = {
    action.__name__: action
    for action in (
        *(open_built_in, read_again, take_as, choose_class, fit, compare_models, predict),
        *(learn_graph, fit_graph, start_network, edit_a_copy, edit, learn_from),
        *(bring_up_to_date, rename, remove, start_afresh),
    )
}


def _table_with(work: Work, dag: DAG, name: str) -> Table:
    for table in reversed(work.items.values()):
        if isinstance(table, Table) and set(dag) <= {column["name"] for column in table.columns}:
            return table
    raise BnlabError(
        f"{name} is a graph with no probabilities. First open a table to learn them from, with the "
        f"columns {listing(dag)}."
    )


def _open_table(work: Work, progress: Progress, table: Table, model: str) -> Work:
    """A file that fails is kept all the same, so that other ways to read it can be tried."""
    for other in work.items.values() if model else ():
        if isinstance(other, Table) and (other.file, other.opened) == (table.file, table.opened):
            return predict(work, progress, model, other.id)
    # A model says what the columns are, so the reader's guesses are then of no interest.
    with noting() if model else nullcontext():
        try:
            table = tables.read(table, work.store, {})
        except BnlabError as error:
            names = {str(work.store.path(table.file)): table.name}
            table = replace(table, problem=on_screen(str(error), names))
    work = work.with_new(table, "Opened")
    try:
        return predict(work, progress, model, table.id) if model else work
    except BnlabError as error:
        warn(f"Nothing was predicted. {error}")
        return work


def _fitted_graph(work: Work, table: Table, dag: DAG, item: Drawn) -> Draft:
    rows = Rows.of(table, work.store)
    graph = learning.parents_in(dag)
    if rows.target is not None:
        graph.setdefault(rows.target, [])
    network = learning.fitted(graph, {}, rows)
    item = replace(item, sources=versions(table), fitted_on=table.version)
    return Draft(item, network, work.store, rows)._settled("", network)


def _started(work: Work, draft: Draft, verb: str) -> Work:
    with suppress(BnlabError):  # One that is too large to draw can still predict and be saved.
        draft = draft.tidy(afresh=False)
    return work.with_new(replace(draft, words=verb).saved(), verb)


def _check(kind: str, name: str, choices: Sequence[str]) -> None:
    if name not in choices:
        raise unknown(kind, name, choices)
