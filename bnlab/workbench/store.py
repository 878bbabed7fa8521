"""The folder that holds the work's files. Each is named by its content, and so never changes."""

import hashlib
import re
import shutil
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from bnlab.errors import BnlabError
from bnlab.formats.saved import load_model

_SUFFIXES = r"(\.[a-z0-9]{1,8}(\.gz)?)?"
FILE_NAME = re.compile(rf"[0-9a-f]{{32}}{_SUFFIXES}")


@dataclass(frozen=True)
class Store:
    folder: Path

    def path(self, file: str) -> Path:
        if not FILE_NAME.fullmatch(file):
            raise BnlabError("The work names a file that is not its own.")
        return self.folder / file

    def write(self, name: str, write: Callable[[Path], object]) -> str:
        """Keep what ``write`` puts at a path. Of the name, only the format's suffixes are used."""
        found = re.search(rf"{_SUFFIXES}\Z", name.lower())
        draft = self.folder / f"{uuid.uuid4().hex}{found[0] if found else ''}"
        try:
            write(draft)
            with draft.open("rb") as written:
                file = hashlib.file_digest(written, "sha256").hexdigest()[:32] + draft.name[32:]
            draft.replace(self.path(file))
        except OSError as error:
            raise BnlabError(f"Cannot keep the work on this computer: {error.strerror}.") from error
        finally:
            draft.unlink(missing_ok=True)
        return file

    def copy(self, name: str, stream: IO[bytes]) -> str:
        def write(path: Path) -> None:
            with path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)

        return self.write(name, write)

    def save_model(self, model: Any) -> str:
        return self.write("model.json", lambda path: model.save(path, include_rows=True))

    def load_model(self, file: str) -> Any:
        return _load_model(self.path(file))

    def keep_only(self, files: Collection[str]) -> None:
        for path in self.folder.iterdir():
            if FILE_NAME.fullmatch(path.name) and path.name not in files:
                path.unlink(missing_ok=True)


_load_model = lru_cache(maxsize=16)(load_model)
