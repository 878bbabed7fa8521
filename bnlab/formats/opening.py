"""The one way in to a user's file: gzip, limits on size, and bytes to text."""

import gzip
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from bnlab.errors import BnlabError
from bnlab.output import note_input, replacing
from bnlab.types import FilePath

_GZIP = b"\x1f\x8b"


@contextmanager
def opened(path: FilePath, name: str | None = None, *, unpack: bool = True) -> Iterator[IO[bytes]]:
    """A file's bytes, unpacked if they are gzipped. Errors call the file ``name``, or its path."""
    note_input(path)
    try:
        with Path(path).expanduser().open("rb") as stored:
            is_packed = unpack and stored.peek(2).startswith(_GZIP)
            yield cast("IO[bytes]", gzip.GzipFile(fileobj=stored)) if is_packed else stored
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        problem = f"the gzip file is damaged or cut short ({error})"
        raise BnlabError(f"{name or path}: {problem}.") from error
    except OSError as error:
        raise BnlabError(f"Cannot read {name or path}: {error.strerror or error}.") from error


SPECIAL_MODELS = {
    "DynamicNetwork": "a dynamic network. Open it with DynamicNetwork.load, bnlab draw or bnlab "
    "explore -o. bnlab convert --unroll makes an ordinary network of it.",
    "InfluenceDiagram": "an influence diagram. Open it with InfluenceDiagram.load, bnlab decide or "
    "bnlab explore.",
    "SequenceClassifier": "a classifier of sequences. Open it in Python, with load_classifier.",
}


def unpacked_size(path: FilePath, limit: int, name: str | None = None) -> int:
    """How many bytes a file holds. A gzip file is measured only until it passes ``limit``."""
    size = 0
    with opened(path, name) as stream:
        if not isinstance(stream, gzip.GzipFile):
            return Path(path).expanduser().stat().st_size
        while size <= limit and (block := stream.read(2**20)):
            size += len(block)
    check_size(name or path, size, limit, "a compressed file")
    return size


def check_size(name: FilePath, size: int, limit: int, what: str) -> None:
    """Refuse ``size`` bytes if they are past the ``limit`` for ``what``, such as "a model"."""
    if size > limit:
        most = f"{limit >> 20:,} MiB" if limit >> 20 else f"{limit:,} bytes"
        raise BnlabError(f"{name} is larger than the limit for {what}: {most}, unpacked.")


def read_bytes(path: FilePath, limit: int, what: str) -> bytes:
    """All of a file or a pipe, unpacked. More than ``limit`` bytes are refused, for ``what``."""
    if Path(path).expanduser().is_file():
        check_size(path, Path(path).expanduser().stat().st_size, limit, what)
    content = bytearray()
    with opened(path) as stream:
        while block := stream.read(2**22):
            content += block
            check_size(path, len(content), limit, what)
    return bytes(content)


def read_text(path: FilePath, limit: int, what: str) -> str:
    """What `read_bytes` gives, as text."""
    content = read_bytes(path, limit, what)
    try:
        return decode(content)
    except BnlabError as error:
        raise BnlabError(f"{path}: {error}") from error


def decode(content: bytes) -> str:
    """The text, with every kind of line end turned into a newline."""
    try:
        text = content.decode("ascii" if is_plain(content) else find_encoding(content) or "utf-8")
    except UnicodeError as error:
        raise BnlabError("This is not text in a known encoding. Save it as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_plain(content: bytes) -> bool:
    """Whether the bytes are ASCII text already, so that there is nothing to decode."""
    return content.isascii() and b"\0" not in content


def find_encoding(content: bytes) -> str | None:
    """The encoding of some text, or None if it is no text."""
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(content, max_bytes=len(content), encoding_era=era, prefer_superset=True)
    return found["encoding"]


def write_bytes(path: FilePath, content: bytes) -> None:
    """Write a file whole or not at all, gzipped if its name ends in .gz."""
    if Path(path).suffix.casefold() == ".gz":
        content = gzip.compress(content, compresslevel=6, mtime=0)
    with replacing(path) as draft:
        draft.write_bytes(content)


def usual_model(model: Any, path: FilePath, also: Collection[str] = ()) -> Any:
    """Refuse a model that most commands have no use for, unless its class is named in ``also``."""
    if (kind := type(model).__name__) in SPECIAL_MODELS and kind not in also:
        raise BnlabError(f"{path} holds {SPECIAL_MODELS[kind]}")
    return model
