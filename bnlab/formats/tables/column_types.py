"""Choosing each column's type, from what the user, a model, the file and its cells say."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.data.reading import Reading
from bnlab.data.spelling import find_name, match_columns, refuse_near_misses, split_names, trimmed
from bnlab.data.variables import MAX_STATES
from bnlab.errors import BnlabError, listing, unknown
from bnlab.formats.tables.cells import (
    ALWAYS_MISSING,
    PLAIN_NUMBER,
    Readings,
    is_code,
    is_date,
    means_no_number,
    read_number,
    section_twins,
)
from bnlab.formats.tables.columns import Categories, Column, Days, Numbers, Texts, group_spellings
from bnlab.formats.tables.options import ReadOptions, as_list
from bnlab.formats.tables.raw import Cells, Chunk, Coded, Declared, Kind, RawTable, coded
from bnlab.formats.tables.source import Origin

_HOW_TO_KEEP = {
    Kind.IDENTIFIER: "; it looks like an identifier. To keep it, pass --categorical, --numeric or "
    "--text with its name.",
    Kind.DATE: ". To keep it, pass --numeric (as days) or --categorical with its name.",
    Kind.NESTED: ".",
}
_SUSPICIOUSLY_MANY_STATES = 100
_PERHAPS_MISSING = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "*")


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


class ColumnTypes:
    """The types of one raw table's columns. ``expected`` are a fitted model's variables."""

    def __init__(
        self,
        origin: Origin,
        raw: RawTable,
        options: ReadOptions,
        expected: Mapping[str, Declared] | None,
    ) -> None:
        self._origin, self._raw, self._options, self._expected = origin, raw, options, expected
        markers = [each for given in as_list(options.missing_values) for each in given.split(",")]
        remembered = next((column.reading for column in (expected or {}).values()), Reading())
        self.reading = Reading(
            tuple(dict.fromkeys([*remembered.missing_values, *map(trimmed, markers)])),
            options.keep_spellings or remembered.keep_spellings,
            options.decimal or remembered.decimal,
        )
        self._missing = {*self.reading.missing_values, *raw.missing}
        self._missing |= set() if raw.literal else ALWAYS_MISSING
        chosen = self._kinds_from_options()
        self._given = self._kinds_from_model(chosen) | chosen
        declared = {**(raw.declared if raw.literal else {}), **chosen}
        self.numeric = [name for name, given in declared.items() if given.kind is Kind.NUMERIC]
        """The columns that the user or the file calls numeric, and not just their cells."""
        self.verbatim = {n for n, given in self._given.items() if given.kind is not Kind.NUMERIC}
        self.left_out = {
            n: "ignored" for n, given in self._given.items() if given.kind == "ignored"
        }
        """The columns that are dropped, each with the reason."""

    def _kinds_from_options(self) -> dict[str, Declared]:
        options, names = self._options, self._raw.names
        kinds: dict[str, Declared] = {}
        for kind, lists in [
            (Kind.CATEGORICAL, options.categorical),
            (Kind.NUMERIC, options.numeric),
            (Kind.TEXT, options.text),
            (Kind.IGNORED, options.ignore),
        ]:
            for typed in (each for given in as_list(lists) for each in split_names(given, names)):
                name = find_name(typed, names)
                if name is None:
                    raise unknown(f"column in {self._origin.name}", typed, names)
                if kinds.setdefault(name, Declared(kind)).kind is not kind:
                    raise BnlabError(f"{name!r} cannot be both {kinds[name].kind} and {kind}.")
        return kinds

    def _kinds_from_model(self, chosen: Iterable[str]) -> dict[str, Declared]:
        if self._expected is None:
            return {}
        found = match_columns({name: name for name in self._raw.names}, self._expected)
        needed = [name for name, declared in self._expected.items() if declared.needed]
        refuse_near_misses(self._raw.names, needed, [*self._expected, *chosen])
        if not found:
            raise self._origin.error(
                f"none of its columns ({listing(self._raw.names)}) is one of the model's "
                f"({listing(self._expected)}). The first row must name the columns."
            )
        kinds = {column: self._expected[name] for name, column in found.items()}
        weights = {self._raw.weights: Declared(Kind.NUMERIC)} if self._raw.weights else {}
        return dict.fromkeys(self._raw.names, Declared(Kind.IGNORED)) | weights | kinds

    def choose(self, chunks: Iterable[Chunk]) -> dict[str, Column]:
        """Go through the raw chunks, and return the columns to keep."""
        profiles = self._profiles(chunks)
        names = [name for name in profiles if name != self._raw.weights]
        guesses = {name: self._kind(name, profile, names) for name, profile in profiles.items()}
        marks = {n: profiles[n].decimal_marks() for n in guesses if guesses[n].kind is Kind.NUMERIC}
        table_decimal = _commoner(sum(marks.values(), Counter()))
        columns: dict[str, Column] = {}
        for name, (kind, reason) in guesses.items():
            if kind in _HOW_TO_KEEP:
                self.left_out[name] = f"{kind}: {reason}"
                self._origin.notice(f"left out {name!r}: {reason}{_HOW_TO_KEEP[kind]}")
                continue
            if reason:
                other = "--categorical" if kind is Kind.TEXT else "--numeric"
                self._origin.notice(
                    f"{name!r} is taken as {kind}: {reason}. {other} overrides that."
                )
            if kind is Kind.NUMERIC:
                columns[name] = self._numeric(name, profiles[name], table_decimal)
            elif kind is Kind.TEXT:
                columns[name] = Texts(self._missing)
            else:
                columns[name] = self._categorical(name, profiles[name])
        if not columns:
            raise self._origin.error("every column is left out, so there is nothing to learn from.")
        # In a file that is not plainly European, "1,2" might be a list instead.
        commas = [name for name in marks if _commoner(marks[name]) == ","]
        if commas and self._raw.usual_decimal and not self._options.decimal:
            self._origin.notice(
                f"read {listing(commas, 4)} with decimal commas. --decimal and --categorical "
                "override that."
            )
        return columns

    def _profiles(self, chunks: Iterable[Chunk]) -> dict[str, Profile]:
        raw, is_empty = self._raw, True
        profiles = {
            name: Profile(self._missing, "," if name in raw.decimal_commas else ".")
            for name in raw.names
            if name not in self.left_out
        }
        for columns, _ in chunks:
            is_empty = False
            for name, profile in profiles.items():
                profile.add(coded(columns[name]) if name in self.verbatim else columns[name])
        if is_empty:
            names = listing(raw.names, 4)
            raise self._origin.error(f"there are column names ({names}) but no rows of data.")
        # Trailing separators make columns that have neither a name nor a value.
        unnamed = [name for name in profiles if name in raw.unnamed and name not in self._given]
        heads = {name: profiles.pop(name).head for name in unnamed if profiles[name].is_empty}
        if marked := [n for n, head in heads.items() if any(map(trimmed, coded(head).spellings))]:
            self._origin.notice(f"left out {listing(marked, 4)}: every value there is missing.")
        return profiles

    def _kind(self, name: str, profile: Profile, names: list[str]) -> Guess:
        raw = self._raw
        if name in self._given:
            # Rows sampled from a network hold the names of a binned variable's intervals.
            kind, states, *_ = self._given[name]
            return Guess(Kind.CATEGORICAL if profile.rows_with(states) else kind)
        if name == raw.weights:
            return Guess(Kind.NUMERIC)
        is_first = name == raw.names[0] and len(names) > 2
        # pandas and R leave their row labels without a name.
        is_index = is_first and name in raw.unnamed and len(raw.unnamed) < len(raw.names)
        declared = raw.declared[name].kind if name in raw.declared else None
        title = "index" if is_index and not profile.words else name
        return guess_kind(title, profile, declared, is_first=is_first, is_last=name == names[-1])

    def _numeric(self, name: str, profile: Profile, table_decimal: str | None) -> Column:
        if profile.holds_dates:
            if not any(trimmed(spelling)[:4].isdecimal() for spelling in profile.counts):
                raise self._origin.error(
                    f"to count {name!r} in days, write its dates year first, as in 2024-01-31: "
                    f"{next(iter(profile.counts))!r} could be read in more than one way."
                )
            return Days()
        if profile.words and not (profile.numbers or profile.has_stored_numbers or self._expected):
            raise self._origin.error(
                f"{name!r} cannot be numeric: it holds {listing(profile.words, 3)} and no number."
            )
        given, usual = self._options.decimal, self._raw.usual_decimal
        decimal = given or _commoner(profile.decimal_marks())
        if decimal is None and (decimal := table_decimal):
            thousands = "," if decimal == "." else "."
            grouped = (s for s, read in profile.numbers.items() if read.is_ambiguous)
            if example := next((s for s in grouped if thousands in s), None):
                self._origin.notice(
                    f"{example!r} in {name!r} is read with a thousands separator, since other "
                    f"columns have {decimal!r} as the decimal mark. --decimal overrides that."
                )
        # What this file shows of its own mark comes before what a model remembers.
        return Numbers(self._missing, decimal or self.reading.decimal, usual, given is not None)

    def _categorical(self, name: str, profile: Profile) -> Column:
        exact = self.reading.keep_spellings
        if self._expected is not None:
            return Categories(self._given[name].states, self._missing, exact=exact)
        if profile.overflowed:
            raise self._origin.error(
                f"{name!r} has more than {MAX_STATES:,} different values, the limit for a "
                "categorical column. Group its rare values, or leave it out with --ignore."
            )
        declared = self._raw.declared.get(name)
        if declared and declared.states:
            states = [s for s in (*declared.states, *profile.counts) if s not in self._missing]
            return Categories(dict.fromkeys(states), self._missing, exact=True)
        groups = {s: [s] for s in profile.counts} if exact else group_spellings(profile.counts)
        self._report_states(name, groups)
        states = (
            sorted(groups, key=float) if all(map(PLAIN_NUMBER.fullmatch, groups)) else [*groups]
        )
        return Categories(states, self._missing, exact=exact)

    def _report_states(self, name: str, groups: dict[str, list[str]]) -> None:
        merged = [
            f"{listing(s for s in spellings if s != state)} as {state!r}"
            for state, spellings in groups.items()
            if len(spellings) > 1
        ]
        if merged:
            more = f" and {len(merged) - 4:,} more" * (len(merged) > 4)
            self._origin.notice(
                f"in {name!r}, read {'; '.join(merged[:4])}{more}. "
                "To keep such spellings apart, pass --keep-spellings."
            )
        for marker in filter(groups.__contains__, _PERHAPS_MISSING):
            self._origin.notice(
                f"{marker!r} is kept as a state in categorical columns. "
                f"If it means missing, pass --missing-values {shlex.quote(marker)}."
            )
        # Such as measurements with their unit, "170 cm".
        like_numbers = sum(state[:1].isdecimal() for state in groups) > MANY_NUMBERS
        if (like_numbers or len(groups) > _SUSPICIOUSLY_MANY_STATES) and name not in self._given:
            self._origin.notice(
                f"{name!r} has {len(groups):,} states, such as {listing(list(groups)[:3])}. "
                "If that is not meant, pass --numeric, --text or --ignore."
            )


def _commoner(marks: Counter[str]) -> str | None:
    return None if marks["."] == marks[","] else max(".,", key=marks.__getitem__)
