"""Methods by name. bnlab's own come in by `register`, as a user's do."""

import functools
import importlib
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from bnlab.docstrings import documented
from bnlab.errors import BnlabError, listing, unknown
from bnlab.output import note_input
from bnlab.types import FilePath

Method = TypeVar("Method")
Entries = Mapping[tuple[str, str], Any]  # By kind and name.

ENTRY_POINTS = "bnlab.plugins"

# For each kind of method: the modules, or whole folders, in which bnlab registers its own.
_BUILT_IN = {
    "classifier": ["classifiers.models", "classifiers.auto", "classifiers.ensemble"],
    "discretiser": ["statistics.cuts"],
    "inference": ["network.inference"],
    "metric": ["experiments.metrics.standard"],
    "node": ["distributions"],
    "score": ["learning.scores", "learning.bayesian_scores"],
    "search": ["learning.searches"],
    "smoothing": ["distributions.smoothing"],
    "test": ["learning.independence"],
}
# What a function may declare about itself, as a class would in its attributes.
TRAITS = {
    "metric": ["label", "higher_is_better", "bounds", "percentage", "reads", "excess"],
    "search": [
        "ignores",
        "takes_missing",
        "max_nodes",
        "is_optimal",
        "default_score",
        "is_checked",
    ],
    "test": ["label", "takes"],
}

_entries: dict[tuple[str, str], Any] = {}
_built_in_keys: set[tuple[str, str]] = set()


class NotRegisteredError(BnlabError):
    """A name that the user's code may yet register."""


@documented
def register(name: str, kind: str | None = None, **traits: Any) -> Callable[[Method], Method]:
    """Name a method of your own, for options, commands, studies and saved files.

    Parameters
    ----------
    name : str
        Letters, digits, - and _, in any letter case. A name that is taken is refused, unless by
        the same definition run again, as in a notebook.
    kind : str
        "classifier", "discretiser", "inference", "metric", "node", "score", "search", "smoothing"
        or "test". It may be left out for a class that extends one of bnlab's, and for a
        scikit-learn classifier.
    **traits
        What a function declares about itself. A search has those of `SearchProblem`, and a test
        those of `Hypothesis`. A metric has ``label``, ``higher_is_better``, ``bounds`` and
        ``percentage``.

    Returns
    -------
    callable
        A decorator, which gives back the class, function or estimator that it is given.

    Examples
    --------
    >>> import bnlab
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> _ = bnlab.register("neighbours")(KNeighborsClassifier)
    >>> bnlab.make_classifier("neighbours:n_neighbors=3")
    KNeighborsClassifier(n_neighbors=3)
    """
    if not isinstance(name, str) or not name.replace("-", "").replace("_", "").isalnum():
        raise BnlabError(
            f'Give register a name of letters, digits, - and _, as in @register("mine"); '
            f"got {name!r}."
        )
    is_built_in = sys._getframe(1).f_globals.get("__name__", "").startswith("bnlab.")

    def add(method: Method) -> Method:
        usual = "classifier" if hasattr(method, "fit") and hasattr(method, "predict") else None
        own_kind = kind or getattr(method, "_registered_as", usual)
        if own_kind not in _BUILT_IN:
            raise BnlabError(
                f"Say what {name!r} is, as in register({name!r}, 'score'). "
                f"The kinds are {listing(_BUILT_IN, 20)}."
            )
        key = (own_kind, name.casefold())
        if is_built_in:
            _built_in_keys.add(key)
        else:
            _import_built_in(own_kind)
            if key in _built_in_keys or _origin(_entries.get(key, method)) != _origin(method):
                raise BnlabError(
                    f"The {own_kind} name {name!r} is taken by {_origin(_entries[key])}, so "
                    f"{_origin(method)} cannot have it. Choose another name."
                )
        for trait, value in traits.items():
            if trait not in TRAITS.get(own_kind, ()):
                raise unknown(f"trait of a {own_kind}", trait, TRAITS.get(own_kind, ()))
            setattr(method, trait, value)
        _entries[key] = method
        return method

    return add


def lookup(kind: str, name: str) -> Any:
    """What has this name, or None. Installed plugins are loaded only if nothing else has it."""
    key = (kind, name.casefold())
    if key not in _entries:
        _import_built_in(kind)
    if key not in _entries:
        _load_entry_points()
    return _entries.get(key)


def find(kind: str, name: str) -> Any:
    """What has this name. The error for a missing one says how to bring it in."""
    method = lookup(kind, name)
    if method is None:
        raise missing(kind, name)
    return method


def missing(
    kind: str, name: object, called: str | None = None, others: Iterable[str] = ()
) -> BnlabError:
    """The error for a name that is neither registered nor among ``others``.

    ``called`` is the user's word for the kind.
    """
    return NotRegisteredError(
        f"{unknown(called or kind, name, [*names(kind), *others])} If it is your own, first import "
        "the code that registers it, or pass --plugin FILE.py."
    )


def title_of(method: Any) -> str:
    """What messages call a function or a class: its registered name, or else its own."""
    return name_of(method) or getattr(method, "__name__", type(method).__name__)


def names(kind: str) -> list[str]:
    """Every name of one kind, sorted."""
    _import_built_in(kind)
    _load_entry_points()
    return sorted(name for own_kind, name in _entries if own_kind == kind)


def name_of(method: object) -> str | None:
    """The name under which just this class or function is registered, if any."""
    return next((name for (_, name), entry in _entries.items() if entry is method), None)


def users_entries() -> Entries:
    """What users have registered, to be sent to another process for `adopt`."""
    return {key: method for key, method in _entries.items() if key not in _built_in_keys}


def adopt(entries: Entries) -> None:
    """Take over another process's `users_entries`."""
    _entries.update(entries)


@documented
def load_plugin(path: FilePath) -> None:
    """Run a Python file of your own, so that what it registers can be named.

    Parameters
    ----------
    path : str or path-like
        The file.
    """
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
def _import_built_in(kind: str) -> None:
    for name in _BUILT_IN[kind]:
        module = importlib.import_module(f"bnlab.{name}")
        for found in pkgutil.iter_modules(getattr(module, "__path__", ())):
            importlib.import_module(f"{module.__name__}.{found.name}")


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
