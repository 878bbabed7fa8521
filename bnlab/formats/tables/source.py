"""Where a table comes from: a file as bytes or as UTF-8 text, to be read more than once."""

import codecs
import io
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

from bnlab.errors import BnlabError, listing, warn
from bnlab.formats.opening import find_encoding, is_plain, opened, unpacked_size
from bnlab.output import note_input
from bnlab.types import FilePath

MAX_UNPACKED_BYTES = 2**31
MAX_LINE_LENGTH = 2**24

_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")
_NOT_TEXT = (
    "this is not a text file. bnlab reads CSV, TSV, ARFF, Excel, Parquet and JSON Lines; if it is "
    "one of those, give its --encoding."
)


class Origin:
    """A table's name, which begins every message about it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._said: set[str] = set()

    def notice(self, message: str) -> None:
        """Tell the user something about the table, once however often it is read."""
        if message not in self._said:
            self._said.add(message)
            warn(f"{self.name}: {message}")

    def error(self, message: str) -> BnlabError:
        return BnlabError(f"{self.name}: {message}")


class Source(Origin):
    """A file, gzipped or not. Standard input (``-``) and pipes are copied to a scratch file."""

    def __init__(self, path: FilePath, encoding: str | None = None) -> None:
        super().__init__("standard input" if path == "-" else str(path))
        self._path, self._encoding = Path(path).expanduser(), encoding
        if path == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise BnlabError("Nothing is piped to standard input. Name a file instead.")
            note_input("/dev/stdin")
            self._keep_copy(sys.stdin.buffer)
        elif not self._path.is_file():
            with opened(path, unpack=False) as pipe:
                self._keep_copy(pipe)
        self.size = unpacked_size(self._path, MAX_UNPACKED_BYTES, self.name)

    def binary(self) -> AbstractContextManager[IO[bytes]]:
        return opened(self._path, self.name)

    def lines(self) -> Iterator[str]:
        for block in self.blocks(2**20):
            yield from lines_of(block)

    def blocks(self, size: int) -> Iterator[bytes]:
        """The text as UTF-8, in blocks of whole lines of about ``size`` bytes."""
        rest = b""
        for piece in self._as_utf8(size):
            end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
            if end:
                yield b"".join([rest, memoryview(piece)[:end]]).removeprefix(codecs.BOM_UTF8)
            rest = piece[end:] if end else rest + piece
            if len(rest) >= MAX_LINE_LENGTH:
                raise self.error(
                    f"a line is longer than the limit of {MAX_LINE_LENGTH:,} bytes. "
                    "A table has one row to a line."
                )
        if rest:
            yield rest.removeprefix(codecs.BOM_UTF8) + b"\n"

    def _as_utf8(self, size: int) -> Iterator[bytes]:
        decoder = None
        try:
            with self.binary() as stream:
                while piece := stream.read(size):
                    if self._encoding or not is_plain(piece):
                        piece += stream.readline(size)  # So that no character is cut in two.
                        decoder = decoder or self._decoder(piece)
                        piece = decoder.decode(piece, final=len(piece) < size).encode()
                        if b"\0" in piece:
                            raise self._nul_error()
                    yield piece
        except UnicodeError as error:
            raise self.error(
                f"the text is not valid {self._encoding}. Give the right --encoding, such as "
                "utf-8, utf-16, cp1252 or gbk."
            ) from error

    def _decoder(self, piece: bytes) -> codecs.IncrementalDecoder:
        if self._encoding is None:
            self._encoding = find_encoding(piece)
            if self._encoding is None:
                raise self.error(_NOT_TEXT)
            text = piece.decode(self._encoding, "replace")
            if not self._encoding.lower().startswith("utf") and (odd := _BEYOND_ASCII.search(text)):
                around = text[max(odd.start() - 10, 0) : odd.end() + 10]
                words = re.findall(r"\w*[^\x00-\x7f]\w*", around)
                self.notice(
                    f"read as {self._encoding}, which gives {listing(words[:1])}. If that looks "
                    "wrong, give the right --encoding, such as cp1252 or gbk."
                )
        try:
            "text".encode(self._encoding)
        except LookupError:
            raise BnlabError(
                f"Unknown encoding: {self._encoding!r}. Try utf-8, utf-16, cp1252 or gbk."
            ) from None
        return codecs.getincrementaldecoder(self._encoding)()

    def _nul_error(self) -> BnlabError:
        with self.binary() as stream:
            lines = enumerate(io.TextIOWrapper(stream, self._encoding, "replace"), start=1)
            number = next(number for number, line in lines if "\0" in line)
        return self.error(f"line {number} holds a NUL character, so {_NOT_TEXT}")

    def _keep_copy(self, stream: IO[bytes]) -> None:
        with tempfile.NamedTemporaryFile(prefix="bnlab-", delete=False) as copy:
            self._path = Path(copy.name)
            weakref.finalize(self, self._path.unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)


def lines_of(block: bytes) -> Iterator[str]:
    """A block's lines, with every kind of line end turned into a newline."""
    return io.TextIOWrapper(io.BytesIO(block), "utf-8")
