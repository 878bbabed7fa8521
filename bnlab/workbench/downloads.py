"""What can be saved from the bench."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bnlab.classifiers.models.given_graph import NetworkClassifier
from bnlab.drawing.drawing import draw
from bnlab.errors import BnlabError, unknown
from bnlab.explorer.page import explore
from bnlab.network.network import Network
from bnlab.workbench.work import YOURS, Work

PICTURES = ("svg", "png", "pdf")
MODELS = ("json", "bif", "xdsl", "net", "xml")


def download(work: Work, model: str, suffix: str, *, rows: bool) -> bytes:
    """A file of one model or, if none is named, of all that are side by side."""
    if suffix not in (suffixes := ("html", *PICTURES, *MODELS)):
        raise unknown("format", suffix, suffixes)
    models, target = _chosen(work, model)
    if suffix in ("html", "json") and not rows and any(m.holds_rows() for m in models.values()):
        raise BnlabError(
            "A kernel density is made of its training rows, which anyone with the file could read "
            "back. If they may, use the button that says 'with rows'."
        )
    if suffix == "html" and rows and not model and work.shown:
        return work.shown.page.html.encode()
    if suffix == "html":
        return explore(models, target=target, include_rows=rows).html.encode()
    with TemporaryDirectory() as folder:
        path = Path(folder, f"model.{suffix}")
        if suffix in PICTURES:
            draw(models[model] if model else models, path, target=target)
        elif not model:
            raise BnlabError("A model file holds one model. Choose which.")
        elif suffix == "json":
            saved = _as_classifier(work) if model == YOURS else models[model]
            saved.save(path, include_rows=rows)
        else:
            _network(model, models[model]).save(path)
        return path.read_bytes()


def made_of_rows(work: Work) -> list[str]:
    """The models that are saved only with their rows."""
    models = _chosen(work, "")[0] | (_chosen(work, YOURS)[0] if work.versions else {})
    return [name for name, model in models.items() if model.holds_rows()]


def _chosen(work: Work, model: str) -> tuple[dict[str, Any], str | None]:
    if model == YOURS:
        draft = work.need_draft()
        return {YOURS: draft.network}, None if draft.table is None else draft.table.class_name
    shown = {name: made.model for name, made in work.shown.models.items()} if work.shown else {}
    if model and model not in shown:
        raise unknown("model", model, shown)
    return {model: shown[model]} if model else shown, None


def _as_classifier(work: Work) -> Any:
    """Where the draft is just a graph fitted on the table, so that `bnlab predict` takes it."""
    draft = work.need_draft()
    if draft.table is None or draft.table.class_name is None or draft.by_hand:
        return draft.network
    return draft.table.fit(NetworkClassifier(draft.network.dag))


def _network(name: str, model: Any) -> Network:
    if isinstance(model, Network):
        return model
    if not model._is_its_network():
        raise BnlabError(f"{name} is more than one network's tables, so only JSON can hold it.")
    network: Network = model.network_
    return network
