"""What one cell may be: missing, a number in one of its spellings, or a date."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from bnlab.data.spelling import trimmed

ALWAYS_MISSING = frozenset(
    ["", "?", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"]
)
# In a categorical column these are states: NA may be North America.
_NO_NUMBER = re.compile(
    r"n[./]?a\.?|<na>|-?nan|null|\\n|missing|[-–—.?*]+|#[\w/¡¿ ]+[!?]?|#+|err:\d+", re.IGNORECASE
)

PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
# A sign on its own, as the classes + and - are, is no formula.
_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)


def _number_pattern(mark: str, grouping: str) -> re.Pattern[str]:
    # Digits in threes, or in the Indian manner: 1,00,000.
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping}'’ ]\d{{3}})+"
    grouped += rf"|[1-9]\d?(?:[{grouping}]\d\d)+[{grouping}]\d{{3}}"
    return re.compile(rf"(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


_WITH_POINT = _number_pattern(".", ",")
_WITH_COMMA = _number_pattern(",", ".")
_DRESSED = re.compile(r"([-+]?) ?(?:(?:US|R)?[$€£¥₹] ?)?([-+]?)(.*?) ?[$€£¥₹%]?")
_SECTION = re.compile(r"\d+(\.(0|[1-9]\d*))?")
_UNIT = re.compile(r"R\$|[$€£¥₹%]")
_SIGNS = str.maketrans("−–－＋．，％￥\xa0\u202f\u2009", "---+.,%¥   ")
_LONGEST_NUMBER = 400

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|[a-z]{3}|[-+]\d\d:?\d\d)?"
_DAY = rf"""
    \d{{4}} ([-/.]) \d\d? \1 \d\d? | \d\d? ([-/.]) \d\d? \2 \d{{4}} | \d\d?/\d\d?/\d\d
  | [0-3]\d ([-.]) [0-3]\d \3 \d\d | \d{{4}} [-/] (?:0[1-9]|1[0-2]) | \d{{4}}年\d\d?月\d\d?日
  | \d\d?(?:st|nd|rd|th)? [-\ ] {_MONTH} [-\ ,]+ \d{{2,4}}
  | {_MONTH} \ \d\d?(?:st|nd|rd|th)? ,? \ \d{{4}}
"""
_DATE = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?x:{_DAY})(?:[T ,]+{_TIME})?|\d\d?:\d\d:\d\d(?:\.\d+)?", re.IGNORECASE
)


class Readings(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma."""

    point: float | None
    comma: float | None

    @property
    def is_number(self) -> bool:
        return self != _NOT_A_NUMBER

    @property
    def is_ambiguous(self) -> bool:
        return None not in self and self.point != self.comma


_NOT_A_NUMBER = Readings(None, None)


def read_number(cell: str) -> Readings:
    """Read 1.5, 1,5, 1,234.5, 1 234,5, −3, (3), $3 and 3% (as 3)."""
    if len(cell) > _LONGEST_NUMBER:
        return _NOT_A_NUMBER
    if PLAIN_NUMBER.fullmatch(cell) and cell[-4:-3] != ".":
        value = float(cell)
        return Readings(value, None if "." in cell else value)
    text = trimmed(cell).translate(_SIGNS)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-") and not text[:-1].isdecimal():
        text = "-" + text[:-1]  # Ledgers write 3.50-, but 3- is a grade or an open range.
    dressed = _DRESSED.fullmatch(text)
    if not dressed or (dressed[1] and dressed[2]):
        return _NOT_A_NUMBER
    sign, digits = dressed[1] + dressed[2], dressed[3]
    bare = sign + re.sub("['’ ]", "", digits)
    return Readings(
        float(bare.replace(",", "")) if _WITH_POINT.fullmatch(digits) else None,
        float(bare.replace(".", "").replace(",", ".")) if _WITH_COMMA.fullmatch(digits) else None,
    )


def unit_of(number: str) -> str:
    """The sign of a currency, or %, or nothing."""
    return "".join(_UNIT.findall(number if number.isascii() else number.translate(_SIGNS)))


def is_code(cell: str) -> bool:
    """Whether digits would lose something as a float: a leading zero, or their last places."""
    return cell.isascii() and cell.isdecimal() and f"{float(cell):.0f}" != cell


def section_twins(numbers: Collection[str]) -> list[str]:
    """Each 1.1 that has a 1.10 beside it, if all the numbers could be those of sections."""
    if not all(map(_SECTION.fullmatch, numbers)):
        return []
    twins = [each for each in numbers if "." in each and each[-1] != "0" and f"{each}0" in numbers]
    # Prices have 1.5 and 1.50 too, but not the sections before the fiftieth.
    sizes = Counter(each.partition(".")[0] for each in numbers)
    return [
        each for each in twins if 10 * int(each.split(".")[1]) <= 10 + sizes[each.split(".")[0]]
    ]


def means_no_number(cell: str) -> bool:
    """Whether a cell of a numeric column is one of the usual ways to write "missing"."""
    text = trimmed(cell)
    return text in ALWAYS_MISSING or bool(_NO_NUMBER.fullmatch(text))


def is_date(cell: str) -> bool:
    return len(cell) < 60 and bool(_DATE.fullmatch(trimmed(cell)))


def looks_like_formula(cell: str) -> bool:
    return bool(_FORMULA.match(cell)) and not PLAIN_NUMBER.fullmatch(cell)


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running a cell such as ``+ve``."""
    return cell[1:] if cell[:1] == "'" and looks_like_formula(cell[1:]) else cell


def spelled(cell: object) -> str:
    """A typed cell as a person would write it: 3 and not 3.0."""
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell)).removesuffix(".0")
    return "" if cell is None else str(cell)
