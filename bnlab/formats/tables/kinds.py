"""What a column's cells say of its kind, where neither the user nor the file has said."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.data.spelling import trimmed
from bnlab.data.variables import MAX_STATES
from bnlab.errors import listing
from bnlab.formats.tables.cells import (
    Readings,
    is_code,
    is_date,
    means_no_number,
    read_number,
    section_twins,
)
from bnlab.formats.tables.columns import Numbers
from bnlab.formats.tables.raw import Cells, Coded, Kind

# More different numbers than this are measurements, even with a few words among them.
MANY_NUMBERS = 20

_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|(row|case|record|serial|sl|sr|s)[\W_]*(no|num|number|id)\.?"
    r"|idnum|index|idx|row|no\.?|nr\.?|#|unnamed: ?0|序号|编号)|.*[a-z](Id|ID)"
)
_DATE_NAME = re.compile(r"(?i:(\b|_)(date|datum|timestamp|when|dob)(\b|_))|[a-z]Date$|日期")
_DATE_RANGES = [(10_000, 75_000), (19_000_000, 21_000_000), (1e8, 1e13)]
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
# With fewer rows than this, all-different values are no surprise.
_ROWS_TO_JUDGE = 10
_WORDS_IN_TEXT = 5
_HEAD_ROWS = 400


class Profile:
    """What has been seen of a column so far, in bounded memory.

    ``counts`` has its spellings in order of appearance, up to ``MAX_STATES`` of them. Numbers that
    came as such, written with the decimal ``mark``, are not among them.
    """

    def __init__(self, missing: Collection[str], mark: str) -> None:
        self._missing, self._mark = missing, mark
        self.counts: Counter[str] = Counter()
        self.overflowed = self.has_stored_numbers = self._has_stored_fractions = False
        self.head: Any = None  # The first cells.

    def add(self, cells: Cells) -> None:
        if not isinstance(cells, Coded):
            self.head = cells[:_HEAD_ROWS].copy() if self.head is None else self.head
            if not self._has_stored_fractions:
                numbers = cells[np.isfinite(cells)]
                self.has_stored_numbers |= len(numbers) > 0
                self._has_stored_fractions = bool((numbers != np.rint(numbers)).any())
            return
        if self.head is None:
            codes = cells.codes[:_HEAD_ROWS].copy()
            self.head = Coded(codes, cells.spellings[: int(codes.max()) + 1])
        for spelling, count in () if self.overflowed else cells.counts():
            if count and trimmed(spelling) not in self._missing:
                if len(self.counts) == MAX_STATES and spelling not in self.counts:
                    self.overflowed = True
                    break
                self.counts[spelling] += count

    @property
    def is_empty(self) -> bool:
        return not (self.counts or self.has_stored_numbers)

    @cached_property
    def numbers(self) -> dict[str, Readings]:
        """The spellings that are numbers."""
        readings = {spelling: read_number(spelling) for spelling in self.counts}
        return {spelling: read for spelling, read in readings.items() if read.is_number}

    @cached_property
    def words(self) -> list[str]:
        """The spellings that are neither numbers nor a way to say that a number is missing."""
        return [s for s in self.counts if s not in self.numbers and not means_no_number(s)]

    @cached_property
    def holds_dates(self) -> bool:
        return sum(map(is_date, self.words)) > 0.8 * (len(self.words) + len(self.numbers))

    def rows_with(self, spellings: Collection[str]) -> int:
        return sum(self.counts[spelling] for spelling in spellings)

    def decimal_marks(self) -> Counter[str]:
        """How many spellings make sense only with a decimal point, and only with a comma."""
        certain = (read for read in self.numbers.values() if None in read)
        marks = Counter("." if read.comma is None else "," for read in certain)
        marks[self._mark] += self._has_stored_fractions
        return marks


class Guess(NamedTuple):
    kind: Kind
    reason: str = ""
    """Why, where the user should be told."""


def guess_kind(
    name: str, profile: Profile, declared: Kind | None, *, is_first: bool, is_last: bool
) -> Guess:
    if declared is Kind.DATE or (declared is None and profile.holds_dates):
        return Guess(Kind.DATE, "it holds dates or times")
    if declared is Kind.NESTED:
        return Guess(Kind.NESTED, "it holds lists or binary values")
    are_codes = declared in (None, Kind.NUMERIC) and _why_codes(profile, is_last=is_last)
    if not are_codes and (declared is Kind.NUMERIC or (not declared and _holds_numbers(profile))):
        return _guess_numbers(name, Numbers().values(profile.head), is_first=is_first)

    distinct, filled = len(profile.counts), profile.counts.total()
    is_unique = distinct >= 0.9 * filled or (distinct > 100 and distinct > filled / 2)
    words = _mean_words(profile)
    if (
        declared is None
        and words >= _WORDS_IN_TEXT
        and ((is_unique and filled > 4) or distinct > 100)
    ):
        return Guess(Kind.TEXT, "its cells are long and varied, so their words are counted")
    # The last column is most likely the class, even in a few rows that all differ.
    enough_rows = (
        3 if _IDENTIFIER_NAME.fullmatch(name[:100]) else 100 if is_last else _ROWS_TO_JUDGE
    )
    identifies = is_unique and filled >= enough_rows
    if declared is Kind.TEXT and (words > 1 or not identifies):
        return Guess(Kind.TEXT)
    if profile.overflowed:
        return Guess(Kind.IDENTIFIER, f"it has more than {MAX_STATES:,} values")
    if identifies:
        return Guess(Kind.IDENTIFIER, f"it has {distinct:,} values in {filled:,} rows")
    if are_codes:
        return Guess(Kind.CATEGORICAL, are_codes)
    word_rows, number_rows = profile.rows_with(profile.words), profile.rows_with(profile.numbers)
    if declared is None and 0 < word_rows <= 0.2 * number_rows:
        return Guess(Kind.CATEGORICAL, f"it holds {listing(profile.words, 3)} beside a few numbers")
    return Guess(Kind.CATEGORICAL)


def _why_codes(profile: Profile, *, is_last: bool) -> str:
    """What reading the cells as numbers would lose, if they look like codes."""
    numbers = [s.strip() for s in profile.numbers]
    if profile.has_stored_numbers:
        return ""
    if all(map(str.isdecimal, numbers)) and (code := next(filter(is_code, numbers), None)):
        return f"{code!r} has {'a leading zero' if code[0] == '0' else 'many digits'}, like a code"
    for twin in section_twins(dict.fromkeys(numbers)):
        # A measurement may be typed once with a closing zero.
        if is_last or min(profile.counts[twin], profile.counts[f"{twin}0"]) > 1:
            return f"it has both {twin!r} and '{twin}0', like numbered sections"
    return ""


def _guess_numbers(name: str, head: NDArray[np.float64], *, is_first: bool) -> Guess:
    """Whether a column's first numbers measure anything, or label the rows or date them."""
    known = head[np.isfinite(head)]
    if len(known) == len(head) >= 3 and (head % 1 == 0).all():
        counts_rows = head[0] in (0, 1) and len(head) >= _ROWS_TO_JUDGE and all(np.diff(head) == 1)
        is_unique = len(np.unique(head)) >= 0.9 * len(head)
        if is_unique if _IDENTIFIER_NAME.fullmatch(name[:100]) else is_first and counts_rows:
            return Guess(Kind.IDENTIFIER, "it gives each row a number of its own")
    # Spreadsheets count days from 1900, and databases write 20240131. The name must agree.
    in_range = (low < known.min() and known.max() < high for low, high in _DATE_RANGES)
    if len(known) and _DATE_NAME.search(name) and any(in_range):
        return Guess(Kind.DATE, "it holds dates written as numbers")
    return Guess(Kind.NUMERIC)


def _holds_numbers(profile: Profile) -> bool:
    """Tell measurements with stray words from states such as 2, 3, 4 and "more"."""
    if not profile.words:
        # A column of nothing but signs, such as - and ., is categorical.
        return bool(profile.numbers) or len(profile.counts) < 2
    numbers, number_rows = len(profile.numbers), profile.rows_with(profile.numbers)
    word_rows = profile.rows_with(profile.words)
    has_fractions = any(read.point != read.comma for read in profile.numbers.values())
    if numbers > MANY_NUMBERS and len(profile.words) <= max(10, numbers / 10):
        return True
    if numbers > MANY_NUMBERS and has_fractions:
        return word_rows < number_rows
    words_are_rare = all(profile.counts[word] <= 2 for word in profile.words)
    if (
        numbers > MANY_NUMBERS
        or (numbers >= 8 and words_are_rare)
        or (numbers >= 3 and has_fractions)
    ):
        return word_rows <= 0.2 * number_rows
    return words_are_rare and 50 * word_rows <= number_rows


def _mean_words(profile: Profile) -> float:
    """Words to a cell, counting two characters as one in scripts written without spaces."""
    text = " ".join(spelling[:200] for spelling in profile.counts)
    words = len(text.split()) + len(_UNSPACED_SCRIPT.findall(text)) / 2
    return words / max(len(profile.counts), 1)
