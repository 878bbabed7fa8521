"""Methods by name. bnlab's own come in by `register`, as a user's do."""

import functools
import importlib
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from bnlab.errors import BnlabError, listing, unknown
from bnlab.output import FilePath, note_input

Method = TypeVar("Method")
Entries = Mapping[tuple[str, str], Any]  # By kind and name.

ENTRY_POINTS = "bnlab.plugins"

# For each kind of method, the module whose import registers bnlab's own.
_BUILT_IN = {
    "classifier": "bnlab.classifiers.catalogue",
    "discretiser": "bnlab.statistics.cuts",
    "metric": "bnlab.experiments.metrics",
    "node": "bnlab.distributions.catalogue",
    "score": "bnlab.learning.scores.catalogue",
    "smoothing": "bnlab.distributions.smoothing",
}

_entries: dict[tuple[str, str], Any] = {}


class NotRegisteredError(BnlabError):
    """A name that the user's code may yet register."""


def register(name: str, kind: str | None = None) -> Callable[[Method], Method]:
    """A decorator that names a class or a function, for commands, studies and saved files.

    ``kind`` is "classifier", "node", "score", "smoothing", "discretiser" or "metric". It may be
    left out for a class that extends one of bnlab's. Letter case does not matter in a name. A name
    that is taken is refused, unless by the same definition run again, as in a notebook.
    """
    if not isinstance(name, str) or not name.replace("-", "").replace("_", "").isalnum():
        raise BnlabError(
            f'Give register a name of letters, digits, - and _, as in @register("mine"); '
            f"got {name!r}."
        )

    def add(method: Method) -> Method:
        own_kind = kind or getattr(method, "registered_as", None)
        if own_kind not in _BUILT_IN:
            raise BnlabError(
                f"Say what {name!r} is, as in register({name!r}, 'score'). "
                f"The kinds are {listing(_BUILT_IN)}."
            )
        if not _is_built_in(method):
            importlib.import_module(_BUILT_IN[own_kind])
        key = (own_kind, name.casefold())
        if key in _entries and _origin(_entries[key]) != _origin(method):
            raise BnlabError(
                f"The {own_kind} name {name!r} is taken by {_origin(_entries[key])}, so "
                f"{_origin(method)} cannot have it. Choose another name."
            )
        _entries[key] = method
        return method

    return add


def lookup(kind: str, name: str) -> Any:
    """What has this name, or None. Installed plugins are loaded only if nothing else has it."""
    key = (kind, name.casefold())
    if key not in _entries:
        importlib.import_module(_BUILT_IN[kind])
    if key not in _entries:
        _load_entry_points()
    return _entries.get(key)


def find(kind: str, name: str) -> Any:
    """What has this name. The error for a missing one says how to bring it in."""
    method = lookup(kind, name)
    if method is None:
        raise missing(kind, name)
    return method


def missing(kind: str, name: object, called: str | None = None) -> BnlabError:
    """The error for a name that is not registered. ``called`` is the user's word for the kind."""
    return NotRegisteredError(
        f"{unknown(called or kind, name, names(kind))} If it is your own, first import the code "
        "that registers it, or pass --plugin FILE.py."
    )


def names(kind: str) -> list[str]:
    """Every name of one kind, sorted."""
    importlib.import_module(_BUILT_IN[kind])
    _load_entry_points()
    return sorted(name for own_kind, name in _entries if own_kind == kind)


def name_of(method: object) -> str | None:
    """The name under which just this class or function is registered, if any."""
    return next((name for (_, name), entry in _entries.items() if entry is method), None)


def users_entries() -> Entries:
    """What users have registered, to be sent to another process for `adopt`."""
    return {key: method for key, method in _entries.items() if not _is_built_in(method)}


def adopt(entries: Entries) -> None:
    """Take over another process's `users_entries`."""
    _entries.update(entries)


def load_plugin(path: FilePath) -> None:
    """Run a Python file of the user's choosing, so that what it registers can be named."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise BnlabError(f"There is no plugin file {path}.")
    note_input(path)
    module = ModuleType(f"plugin {path.resolve()}")
    module.__file__ = str(path)
    # Left out of sys.modules afterwards, its classes travel to workers whole and not by name.
    sys.modules[module.__name__] = module
    try:
        with blaming([str(path)], always=True):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        del sys.modules[module.__name__]


@functools.cache
def _load_entry_points() -> None:
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.value):
        with blaming([entry.value], always=True):
            entry.load()


@contextmanager
def blaming(plugins: Sequence[str], *, always: bool = False) -> Iterator[None]:
    """Turn an error raised from the code of these plugin files into one that says where."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in plugins]
        if not always and (not frames or isinstance(error, BnlabError)):
            raise
        where = f"{frames[-1].filename} failed at line {frames[-1].lineno}" if frames else ""
        cause = error if isinstance(error, BnlabError) else f"{type(error).__name__}: {error}"
        raise BnlabError(f"The plugin {where or plugins[0] + ' failed'}. {cause}") from error


def _origin(method: Any) -> str:
    defined = method if hasattr(method, "__qualname__") else type(method)
    name = defined.__qualname__
    if name.endswith("<lambda>"):
        name += f" of line {defined.__code__.co_firstlineno}"
    return f"{name} in {defined.__module__}"


def _is_built_in(method: Any) -> bool:
    return str(method.__module__).startswith("bnlab.")
