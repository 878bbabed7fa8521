"""Gathering the library's messages, and wording them with controls in place of flags."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from bnlab.errors import BnlabWarning, collecting_warnings

_CONTROLS = {
    "--categorical": "“Taken as: categories”",
    "--numeric": "“Taken as: numbers”",
    "--text": "“Taken as: text”",
    "--ignore": "“Taken as: left out”",
    "--target": "“The class to predict”",
    "--missing-values": "“Also missing”",
    "--keep-spellings": "“Keep spellings apart”",
    "--header": "“First row: names”",
    "--no-header": "“First row: data”",
    "--skip-rows": "“Lines above the table”",
    "--separator": "“Separator”",
    "--quote": "“Quotes”",
    "--decimal": "“Decimal mark”",
    "--encoding": "“Encoding”",
    "--sheet": "“Sheet”",
}
_WORDS = {
    "--decimal . or --decimal ,": "--decimal.",
    "name them in categorical= (--categorical)": "pass --categorical",
    " with its name": "",
    " -> ": " → ",
    "XMLBIF (.bifxml)": "“Weka (.xml)”",
    "NET (.net)": "“Hugin (.net)”",
    "Rename it or,": "Rename it in the file or,",
}
_QUOTED = re.compile(r"""(?<![\w=])('(?:[^'\\]|\\.)*'|"[^"]*")(?!\w)""")
_FLAG = re.compile(r"(\b[Pp]ass )?(?<![\w-])(--[a-z][a-z-]*)")
_FOR_PROGRAMS = re.compile(r"`|(?<![\w-])--[a-z]|\b[a-z_]+=['\"{A-Z]|\b[a-z]+_[a-z_]+=|\bTMPDIR\b")


def on_screen(message: str, names: Mapping[str, str] | None = None) -> str:
    """Advice that no control can follow is left out. ``names`` are the user's, by path."""
    quoted: list[str] = []

    def set_aside(text: str) -> str:
        quoted.append(text)
        return f"\0{len(quoted) - 1}\0"

    message = message.replace("\0", "")
    for path, name in (names or {}).items():
        message = message.replace(path, set_aside(name)) if path in message else message
    message = _QUOTED.sub(lambda found: set_aside(found[0]), message)
    for old, new in _WORDS.items():
        message = message.replace(old, new)
    message = re.sub(r"^This [A-Z]\w+ has learned", "This model has learned", message)
    first, *others = re.split(r"(?<=\.) (?=[A-Z`“\0])", _FLAG.sub(_control, message))
    message = " ".join([first, *(text for text in others if not _FOR_PROGRAMS.search(text))])
    for place, text in reversed(list(enumerate(quoted))):
        message = message.replace(f"\0{place}\0", text)
    return message


def _control(found: re.Match[str]) -> str:
    verb = {"pass ": "use ", "Pass ": "Use "}.get(found[1], "")
    return verb + _CONTROLS[found[2]] if found[2] in _CONTROLS else found[0]


@contextmanager
def noting() -> Iterator[list[str]]:
    """A list that, after the block, holds each of bnlab's warnings in it once."""
    notices: list[str] = []
    with collecting_warnings() as caught:
        yield notices
    notices += dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, BnlabWarning))
