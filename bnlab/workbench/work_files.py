"""The work as a file: a ZIP archive of work.json and the store's files. See docs/workbench.md."""

import json
import secrets
import zipfile
import zlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO

from bnlab.errors import BnlabError
from bnlab.formats.opening import check_size
from bnlab.types import Record
from bnlab.workbench.store import Store
from bnlab.workbench.work import KINDS, Work, digest

SUFFIX = ".bnlab"
INDEX = "work.json"
FORMAT_VERSION = 1
MAX_BYTES = 2**31
_FORMAT = "bnlab work"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
)


def index_text(work: Work, views: Record) -> str:
    """``views`` has, by item, how it was last looked at."""
    items = [{"kind": item.kind, **asdict(item)} for item in work.items.values()]
    seen = {key: view for key, view in views.items() if key in work.items}
    head = {"format": _FORMAT, "version": FORMAT_VERSION, "checksum": digest(items)}
    return json.dumps(head | {"focus": work.focus, "views": seen, "items": items}, allow_nan=False)


def read_index(text: str | bytes, store: Store) -> tuple[Work, Record]:
    """The reverse of `index_text`. Damage raises a ValueError, LookupError or TypeError."""
    index = json.loads(text)
    if index["format"] == _FORMAT and index["version"] > FORMAT_VERSION:
        raise BnlabError("it is from a newer release. Upgrade bnlab")
    if index["checksum"] != digest(index["items"]):
        raise BnlabError("it is damaged, or was edited")
    items = (KINDS[record.pop("kind")](**record) for record in index["items"])
    work = Work(store, {item.id: item for item in items}, focus=str(index["focus"]))
    for item in work.items.values():
        work.staleness(item)  # Refuses sources that go round in a circle.
    return work, dict(index["views"])


def write_work(work: Work, views: Record, stream: IO[bytes]) -> None:
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(INDEX, index_text(work, views))
        for file in sorted(work.files):
            archive.write(work.store.path(file), file)


def read_work(path: Path, name: str, store: Store) -> tuple[Work, Record]:
    """The work in a file, with its files put into the store."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            check_size("it", size, MAX_BYTES, "saved work")
            work, views = read_index(archive.read(INDEX), store)
            for file in work.files:
                with archive.open(file) as stream:
                    if store.copy(file, stream) != file:
                        raise BnlabError("it is damaged, or was edited")
    except _DAMAGE as error:
        cause = error if isinstance(error, BnlabError) else "it is not saved work, or is damaged"
        raise BnlabError(f"Cannot open {name}: {str(cause).removesuffix('.')}.") from error
    return work, views


def merged(work: Work, other: Work) -> tuple[Work, dict[str, str]]:
    """With the other's items added, and the id that each has now. Nothing is replaced."""
    keys = {
        key: secrets.token_hex(4)
        if key in work.items and other.only([key]).items != work.only([key]).items
        else key
        for key in other.items
    }
    for key, item in other.items.items():
        sources = {keys.get(source, source): seen for source, seen in item.sources.items()}
        if keys[key] not in work.items:
            work = work.with_new(replace(item, id=keys[key], sources=sources), "Opened")
    return replace(work, focus=keys.get(other.focus, work.focus)), keys
