"""What can be saved from the work. Nothing that is stale can."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bnlab.decisions.diagram import InfluenceDiagram
from bnlab.drawing.drawing import draw
from bnlab.errors import BnlabError, unknown, warn
from bnlab.formats.tables.writer import csv_text
from bnlab.network.network import Network
from bnlab.types import Record
from bnlab.workbench.drafts import Draft
from bnlab.workbench.predictions import as_table
from bnlab.workbench.views import explorer_of, named_models, shared_table
from bnlab.workbench.work import Drawn, Item, LearnedGraph, Model, Predictions, Report, Work
from bnlab.workbench.work_files import write_work

PICTURES = ("svg", "png", "pdf")
MODELS = ("json", "bif", "xdsl", "net", "dne", "xml")
FORMATS = ("bnlab", "csv", "html", *PICTURES, *MODELS)


def download(work: Work, views: Record, keys: Sequence[str], suffix: str, *, rows: bool) -> bytes:
    """A file of some items or, if none is named, of the whole work."""
    if suffix not in FORMATS:
        raise unknown("format", suffix, FORMATS)
    items = [work.current(key, Item) for key in keys]
    if suffix == "bnlab" or not items:
        write_work(
            replace(work.only(keys), focus=keys[0]) if keys else work, views, stream := io.BytesIO()
        )
        return stream.getvalue()
    if suffix == "csv":
        answers = work.get(keys[0], Predictions)
        return "".join(csv_text([as_table(work, answers)], *answers.marks)).encode(
            "utf-8-sig"
        )  # Excel needs the mark.
    if isinstance(items[0], Report):
        return work.store.path(items[0].file).read_bytes()
    if isinstance(items[0], LearnedGraph) and suffix not in ("html", *PICTURES):
        raise BnlabError("A graph has no tables. Save a picture, or make a network of it.")
    drawn = [work.get(key, Model, Drawn, LearnedGraph) for key in keys]
    models = [_model(work, item) for item in drawn if not isinstance(item, LearnedGraph)]
    if suffix in ("html", "json") and not rows and any(model.holds_rows() for model in models):
        raise BnlabError(
            "This model is made of its training rows, which anyone with the file could read back. "
            "If they may, choose the entry that says “with rows”."
        )
    if suffix == "html":
        if rows and shared_table(work, keys) is None:
            warn(
                "The page has no rows to try, since no one table in the work suits all its models."
            )
        return explorer_of(work, keys, with_rows=rows).html.encode()
    with TemporaryDirectory() as folder:
        path = Path(folder, f"model.{suffix}")
        try:
            _write(work, keys, next(iter(models), None), path)
        except BnlabError as error:
            raise BnlabError(str(error).replace(f"{path}: ", "")) from error
        return path.read_bytes()


def _model(work: Work, item: Any) -> Any:
    if not item.file:
        raise BnlabError(f"{item.name} can be saved only as work, with its table.")
    model = work.store.load_model(item.file)
    return Draft(item, model, work.store).finished() if isinstance(item, Drawn) else model


def _write(work: Work, keys: Sequence[str], model: Any, path: Path) -> None:
    if path.suffix[1:] in PICTURES:
        named = named_models(work, keys)
        target = getattr(model, "target_", None) if len(keys) == 1 else None
        draw(named if len(keys) > 1 else next(iter(named.values())), path, target=target)
    elif path.suffix == ".json":
        model.save(path, include_rows=True)
    elif isinstance(model, Network | InfluenceDiagram) or model._is_its_network():
        getattr(model, "network_", model).save(path)
    else:
        raise BnlabError("It is more than one network's tables, so only bnlab's file can hold it.")
