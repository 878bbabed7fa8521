"""Choosing a format by a file's suffix."""

from __future__ import annotations

import importlib
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from bnlab.errors import BnlabError, BnlabWarning
from bnlab.formats import opening
from bnlab.formats.opening import usual_model
from bnlab.graph.dag import DAG, graph_of
from bnlab.text import in_words
from bnlab.types import FilePath

if TYPE_CHECKING:
    from bnlab.network.network import Network

Model = TypeVar("Model")

MAX_FILE_BYTES = 2**28

GRAPH_SUFFIXES = {".dot": "DOT", ".gv": "DOT", ".txt": "model string"}
NETWORK_SUFFIXES = {
    ".bif": "BIF",
    ".json": "JSON",
    ".xmlbif": "XMLBIF",
    ".bifxml": "XMLBIF",
    ".xml": "XMLBIF",
    ".net": "NET",
    ".hugin": "NET",
    ".xdsl": "XDSL",
    ".dne": "DNE",
    ".dnet": "DNE",
    ".uai": "UAI",
}
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*?\sencoding\s*=\s*["']([\w.:-]+)""")
_BINARY_SUFFIXES = {".neta": ".dne", ".hkb": ".net"}
_SPECIAL = {  # What a kind of network has that needs a place, and the formats that have one.
    "DynamicNetwork": ("arcs through time", ["XDSL"]),
    "InfluenceDiagram": ("decisions and utilities", ["XDSL", "NET", "DNE"]),
}
_MODULES = {  # Each has `parse` and `write`, and is imported when a file needs it.
    "BIF": "bif",
    "XMLBIF": "xmlbif",
    "NET": "hugin",
    "XDSL": "xdsl_dynamic",
    "DNE": "netica",
    "UAI": "uai",
    "DOT": "dot",
    "model string": "model_string",
}


def format_of(path: FilePath) -> str:
    """The format that a suffix names, with any .gz set aside."""
    found = (NETWORK_SUFFIXES | GRAPH_SUFFIXES).get(_suffix(path))
    if found is None and (instead := _BINARY_SUFFIXES.get(_suffix(path))):
        raise BnlabError(f"{path}: This is a binary format. In its program, save it as {instead}.")
    if found is None:
        raise BnlabError(
            f"{path}: Cannot tell the format from the name. A network's file ends in "
            f"{', '.join(NETWORK_SUFFIXES)}, and a graph's in {', '.join(GRAPH_SUFFIXES)}."
        )
    return found


def holds_only_a_graph(path: FilePath) -> bool:
    return format_of(path) in GRAPH_SUFFIXES.values()


def load_any(path: FilePath, *also: str) -> Any:
    """A file's classifier, network or graph, or its model of a class that is named in ``also``."""
    return load_dag(path) if _suffix(path) in GRAPH_SUFFIXES else load_probabilities(path, *also)


def load_probabilities(path: FilePath, *also: str) -> Any:
    """A classifier or a network. A classifier's file need not have a suffix."""
    if _suffix(path) in ("", ".json"):
        from bnlab.formats import saved

        return _usual(saved.load_model(path), path, also)
    return _usual(_parsed(path), path, also)


def load_network(path: FilePath) -> Network:
    if format_of(path) == "JSON":
        from bnlab.formats import saved

        return saved.network_of(_usual(saved.load_model(path), path), path)
    if holds_only_a_graph(path) and Path(path).expanduser().exists():
        raise BnlabError(
            f"{path}: This format holds a graph, with no probabilities. Fit it to a table with "
            "`bnlab learn DATA --graph FILE -o NET`, or with DAG.load and Network.fit."
        )
    return cast("Network", _usual(_parsed(path), path))


def load_as(kind: type[Model], path: FilePath) -> Model:
    if not isinstance(found := load_any(path, kind.__name__), kind):
        raise BnlabError(
            f"{path} holds a {type(found).__name__}, with no {_SPECIAL[kind.__name__][0]}. "
            "Open it as that."
        )
    return found


def save_network(network: Any, path: FilePath) -> None:
    """Of any kind of network, in a format that has a place for it."""
    kind, (special, holders) = format_of(path), _SPECIAL.get(type(network).__name__, ("", []))
    network = getattr(network, "_network", network)  # A diagram's nodes say what they are.
    if kind == "JSON":
        from bnlab.formats import saved

        saved.save_network(network, path)
    elif holders and kind not in holders and not holds_only_a_graph(path):
        raise BnlabError(
            f"{path}: {kind} cannot hold {special}. {in_words(['JSON', *holders])} can."
        )
    else:
        opening.write_bytes(path, _content(network, path))


def load_dag(path: FilePath) -> DAG:
    found = _parsed(path) if holds_only_a_graph(path) else load_probabilities(path, *_SPECIAL)
    return graph_of(load_network(path) if hasattr(found, "classes_") else found)


def save_dag(dag: DAG, path: FilePath) -> None:
    if not holds_only_a_graph(path):
        raise BnlabError(
            f"{path}: {format_of(path)} holds probabilities, and a graph has none. Save it as "
            ".dot, or fit it to a table first."
        )
    opening.write_bytes(path, _content(dag, path))


def check_holds(path: FilePath, model: Network | DAG) -> None:
    """Refuse what saving would refuse, and write nothing."""
    if format_of(path) != "JSON":
        with warnings.catch_warnings(action="ignore", category=BnlabWarning):
            _content(model, path)


def _usual(model: Any, path: FilePath, also: Collection[str] = ()) -> Any:
    from bnlab.decisions.diagram import as_meant

    return usual_model(as_meant(model), path, also)


def _parsed(path: FilePath) -> Network | DAG:
    kind, content = format_of(path), opening.read_bytes(path, MAX_FILE_BYTES, "a network file")
    with _naming(path):
        text = _decoded(content)
        if kind == "BIF" and text.lstrip().startswith("<"):
            kind = "XMLBIF"  # Weka gives it the same suffix.
        if not text.strip():
            raise BnlabError("The file is empty.")
        return cast("Network | DAG", _module(kind).parse(text))


def _decoded(content: bytes) -> str:
    """XML names its own encoding. Python's codecs know more of them than its XML parser does."""
    if not (declared := _XML_ENCODING.match(content)):
        return opening.decode(content)
    try:
        return content.decode(declared[1].decode())
    except (LookupError, UnicodeError) as error:
        raise BnlabError(f"The file is not in the encoding that it declares: {error}.") from error


def _content(model: Network | DAG, path: FilePath) -> bytes:
    with _naming(path):
        text: str = _module(format_of(path)).write(
            graph_of(model) if holds_only_a_graph(path) else model
        )
        try:
            content = text.removesuffix("\n").encode() + b"\n"
        except UnicodeError as error:
            raise BnlabError("A name holds half a Unicode character. Rename it.") from error
    opening.check_size(path, len(content), MAX_FILE_BYTES, "a network file")
    return content


def _module(kind: str) -> Any:
    return importlib.import_module(f"bnlab.formats.networks.{_MODULES[kind]}")


def _suffix(path: FilePath) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    try:
        yield
    except BnlabError as error:
        joint = "," if str(error).startswith("line ") else ":"
        raise BnlabError(f"{path}{joint} {error}") from error.__cause__
