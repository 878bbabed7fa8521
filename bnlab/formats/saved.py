"""bnlab's own model files: records in versioned JSON. See docs/saved-models.md."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bnlab import __version__
from bnlab.data.reading import Reading, reading_of
from bnlab.docstrings import documented
from bnlab.errors import BnlabError, warn
from bnlab.formats.opening import read_bytes, usual_model, write_bytes
from bnlab.network.network import Network
from bnlab.network.records import networks_record, read_networks
from bnlab.types import FilePath, Record

if TYPE_CHECKING:
    from bnlab.classifiers.base import BayesClassifier

FORMAT_VERSION = 3
MAX_MODEL_BYTES = 2**31

_DAMAGE = (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)


def save_network(network: Any, path: FilePath) -> None:
    if isinstance(network, Network):
        content = networks_record(network.variables.values(), [network])
    else:
        content = network._record()
    _write(path, content, reading_of(network))


def save_classifier(model: BayesClassifier, path: FilePath, more: Record | None = None) -> None:
    if not str(path).casefold().removesuffix(".gz").endswith(".json") and Path(path).suffix:
        raise BnlabError(
            f"A classifier is saved as .json, not as {path}. For its network in another format, "
            "save model.network_ or use bnlab convert."
        )
    from bnlab.classifiers.records import classifier_record

    networks, variables = model.saved_networks(), {**model.variables_}
    variables[model.target_] = model.class_variable_
    for network in networks:
        variables |= network.variables  # Hidden nodes too.
    _write(
        path,
        {
            "classifier": classifier_record(model),
            **(more or {}),
            **networks_record(variables.values(), networks),
        },
        reading_of(model),
    )


@documented
def load_classifier(path: FilePath) -> BayesClassifier:
    """Open a classifier that was written by its ``save`` method or by ``bnlab fit``.

    The file runs no code, so a classifier or a kind of node of your own must be registered first.

    Parameters
    ----------
    path : str or path-like
        The JSON file.

    Returns
    -------
    BayesClassifier
        It gives the posteriors that it gave when it was saved.
    """
    model: BayesClassifier | Network = usual_model(load_model(path), path, ["SequenceClassifier"])
    if isinstance(model, Network):
        raise BnlabError(f"{path} holds a network with no class. Open it with Network.load.")
    return model


def network_of(model: Network | BayesClassifier, path: FilePath) -> Network:
    """The network in a file, which may be a classifier's."""
    if isinstance(model, Network):
        return model
    if len(model.networks_) > 1:
        raise BnlabError(
            f"{path} holds a classifier of {len(model.networks_)} networks, not one. "
            "Open it with load_classifier, and choose from its networks_."
        )
    if not model._is_its_network():
        warn(
            f"{path} holds a {type(model).__name__}, which does more than ask its network, so this "
            "network is not the classifier: its posteriors differ. For the classifier's own, use "
            "load_classifier or bnlab predict."
        )
    return model.network_


def load_model(path: FilePath) -> Any:
    """The classifier or the network that a file holds."""
    document = _parse(path)
    if not isinstance(document, dict) or document.pop("format", None) != "bnlab":
        raise BnlabError(f"{path} is not a bnlab model. Make one with bnlab fit, or model.save.")
    version, writer = document.pop("version", None), document.pop("written_by", "another release")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise BnlabError(
            f"{path} is in format version {version}, from {writer}, which is newer than this "
            f"release reads ({FORMAT_VERSION}). Upgrade bnlab."
        )
    is_intact = document.pop("checksum", None) == _checksum(document)
    try:
        model = _read(_migrated(document, version))
        if not is_intact:
            raise BnlabError("its contents do not match its checksum.")
    except (*_DAMAGE, RecursionError) as error:
        is_named = isinstance(error, BnlabError)
        cause = error if is_named else f"an entry is absent or wrong ({error})."
        if is_intact:
            raise BnlabError(f"Cannot open {path}: {cause}") from error
        raise BnlabError(
            f"{path} is damaged or was edited: {cause} Restore it from a copy, or fit it again."
        ) from error
    return model


def _migrated(document: Record, version: Any) -> Record:
    """A document of any released version, as the current one would have it."""
    if version not in range(1, FORMAT_VERSION + 1):
        raise BnlabError("it has no valid format version.")
    if version == 1 and "classifier" in document:
        document["classifier"]["columns"]["blank"] = []
    return document


def _read(document: Record) -> Any:
    variables, networks = read_networks(document)
    reading = Reading.read(document.get("reading", {}))
    for network in networks:
        network._reading = reading
    if "dynamic" in document:
        from bnlab.dynamic.network import DynamicNetwork

        return DynamicNetwork._read(networks, document["dynamic"])
    if "classifier" not in document:
        (network,) = networks
        return network

    from bnlab.classifiers.records import read_classifier

    model = read_classifier(document["classifier"], variables, networks, reading)
    if "sequences" not in document:
        return model
    from bnlab.classifiers.sequences import SequenceClassifier

    return SequenceClassifier._read(model, document["sequences"])


def _checksum(content: Record) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _write(path: FilePath, content: Record, reading: Reading) -> None:
    content |= {"reading": reading.record()} if reading.record() else {}
    head = {"format": "bnlab", "version": FORMAT_VERSION, "written_by": f"bnlab {__version__}"}
    document = {**head, "checksum": _checksum(content), **content}
    entries = []
    for key, value in document.items():  # A line for each variable and node, for people and diffs.
        lines = ",\n".join(map(json.dumps, value)) if isinstance(value, list) else None
        entries.append(f'"{key}": ' + (json.dumps(value) if lines is None else f"[\n{lines}\n]"))
    write_bytes(path, ("{\n" + ",\n".join(entries) + "\n}\n").encode())


def _parse(path: FilePath) -> Any:
    content = read_bytes(path, MAX_MODEL_BYTES, "a model")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise BnlabError(
            f"{path} is not a bnlab model, or it is cut short or damaged ({error}). "
            "Restore it from a copy, or fit it again."
        ) from error
