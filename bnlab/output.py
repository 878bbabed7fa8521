"""Writing files: each is complete or untouched, and takes the place of nothing that is needed."""

import hashlib
import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bnlab.errors import BnlabError
from bnlab.types import FilePath

# The files that have been read, for each command or study that is under way.
_inputs: list[set[Path]] = []


@contextmanager
def keeping_inputs() -> Iterator[None]:
    """In this block, no file that has been read is replaced or removed."""
    _inputs.append(set())
    try:
        yield
    finally:
        _inputs.pop()


def note_input(path: FilePath) -> None:
    for read in _inputs:
        read.add(Path(path).expanduser().absolute())


def check_output(path: FilePath, *inputs: FilePath) -> None:
    """Refuse a path that must not be written. ``inputs`` are files that are yet to be read."""
    output = Path(path).expanduser().resolve()
    if not output.parent.is_dir():
        raise BnlabError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
    if not output.exists() and not os.access(output.parent, os.W_OK):
        raise BnlabError(f"Cannot write {path}: its folder is not writable.")
    if output.is_dir():
        raise BnlabError(f"Cannot write {path}: it is a folder. Name a file.")
    if not output.is_file():
        return
    for given in set(inputs).union(*_inputs):
        with suppress(OSError):
            if output.samefile(Path(given).expanduser()):
                raise BnlabError(f"Writing {path} would replace an input. Choose another name.")
    # A rename asks only the folder's leave, and the superuser may write to anything.
    if not os.access(output, os.W_OK) or not output.stat().st_mode & 0o222:
        raise BnlabError(f"Cannot write {path}: it is write-protected. Choose another name.")


def check_no_rows(model: Any, include_rows: bool = False) -> None:
    """Refuse to write out a model that is made of its training rows, unless that was asked for."""
    if not include_rows and model.holds_rows():
        raise BnlabError(
            "This model is made of its training rows, which anyone with its file could read back. "
            "If they may, pass include_rows=True, or --include-rows to a command."
        )


@contextmanager
def ending_tidily() -> Iterator[None]:
    """In this block, a request to end the process is a SystemExit, so that scratch files go."""

    def end(number: int, _frame: object) -> None:
        raise SystemExit(128 + number)

    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in known if is_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, end)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of ``path`` only if the block succeeds."""
    path = Path(path).expanduser()
    try:
        check_output(path)
        if path.exists() and not path.is_file():
            yield path  # A device or a pipe must be written to, never replaced.
            return
        final = path.resolve()
        draft = final.with_name(f".{uuid.uuid4().hex[:12]}{''.join(path.suffixes[-2:])}")
        with ending_tidily():
            try:
                draft.touch(exist_ok=False)
                if final.exists():
                    shutil.copymode(final, draft)
                yield draft
                draft.replace(final)
            finally:
                draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BnlabError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


class OutputFolder:
    """A folder in which bnlab chooses the files' names, and so may meet a user's own files.

    A hidden ``record`` lists the checksum of all that bnlab wrote here. Nothing else is replaced.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).expanduser()
        self.record = self.path / ".bnlab-written"
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BnlabError(f"Cannot make the folder {self.path}: {error.strerror}.") from error

    def check(self, names: Iterable[str]) -> None:
        """Refuse to go on if any of these files could not be written."""
        ours = self._checksums()
        for path in (self.path / name for name in names):
            if path.is_file() and _checksum(path) not in ours:
                raise BnlabError(
                    f"{path} would be replaced, and bnlab did not write it, or it has been changed "
                    "since. Move it, or choose another folder."
                )
            check_output(path)

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """Yield a draft to write, as `replacing` does."""
        self.check([name])
        with replacing(self.path / name) as draft:
            yield draft
            self.adopt([draft])

    def remove(self, name: str) -> None:
        self.check([name])
        (self.path / name).unlink(missing_ok=True)

    def adopt(self, files: Iterable[Path]) -> None:
        """Record these as written by bnlab."""
        new = {_checksum(file) for file in files if file.is_file()} - self._checksums()
        with self.record.open("a", encoding="ascii") as record:
            record.writelines(f"{checksum}\n" for checksum in sorted(new))

    def _checksums(self) -> set[str]:
        return set(self.record.read_text("latin-1").split() if self.record.is_file() else ())


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
