"""The types of column. Each turns a chunk's raw cells into values, the same way in every chunk."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.data.spelling import folded, trimmed
from bnlab.errors import listing
from bnlab.formats.tables.cells import PLAIN_NUMBER, means_no_number, read_number, unit_of
from bnlab.formats.tables.raw import Cells, Coded, code_type, coded

_POINT_ZERO = re.compile(r"(-?[0-9]+)\.0+")
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1)+")
_MARKS = (
    "may have a decimal mark or a thousands separator. Name the decimal mark with --decimal . or "
    "--decimal ,"
)
_UNITS = "mixes units: {}. Write the column in one unit, or pass --categorical or --ignore."


class AmbiguousNumber(Exception):
    """The position in its chunk of a number that could be read in two ways, and why."""


def state_key(spelling: str) -> str:
    """Spellings with the same key are one state: "Yes", "yes " and "yes."; "1" and "1.0"."""
    key = folded(spelling)
    if key.endswith(".") and key[-2:-1].isalnum():
        return key[:-1]
    whole = _POINT_ZERO.fullmatch(key)
    return whole[1] if whole else key


def group_spellings(counts: Mapping[str, int]) -> dict[str, list[str]]:
    """The spellings of each state, which is named by the most frequent, or on a tie the first."""
    groups: dict[object, list[str]] = defaultdict(list)
    totals: Counter[str] = Counter()
    keys = {spelling: state_key(spelling) for spelling in counts}
    # Letter case matters in genotypes such as AA and Aa, and where nothing else varies.
    genotypes = {spelling for spelling, key in keys.items() if _GENOTYPE.fullmatch(key)}
    has_hybrids = any(not (spelling.isupper() or spelling.islower()) for spelling in genotypes)
    by_case: Collection[str] = genotypes if has_hybrids or len(genotypes) == len(keys) else ()
    if len({*keys.values()}) == 1:
        by_case = keys
    for spelling, count in counts.items():
        groups[keys[spelling], spelling in by_case and _capitals(spelling)].append(spelling)
        totals[trimmed(spelling)] += count
    return {max(map(trimmed, group), key=totals.__getitem__): group for group in groups.values()}


def _capitals(spelling: str) -> tuple[bool, ...]:
    return tuple(letter.isupper() for letter in spelling if letter.isalpha())


class Column:
    """A type of column. In a numeric one's values, infinity stands for a cell that is no number."""

    def values(self, cells: Cells) -> NDArray[Any]:
        raise NotImplementedError

    def for_frame(self, values: NDArray[Any]) -> Any:
        return values


class Categories(Column):
    """Cells find their state by exact spelling or else by key. Any other value is a new state."""

    def __init__(self, states: Iterable[str], missing: Collection[str], *, exact: bool) -> None:
        self._codes = {state: code for code, state in enumerate(states)}
        self._missing, self._exact = missing, exact
        self._by_key: dict[str, list[str]] = defaultdict(list)
        for state in self._codes:
            self._by_key[state_key(state)].append(state)
        self._unseen: dict[str, int] = {}

    def values(self, cells: Cells) -> NDArray[Any]:
        cells = coded(cells)
        found = list(map(self._code, cells.spellings))
        if None in found:
            for place, (spelling, count) in enumerate(cells.counts()):
                if found[place] is None:  # A row that was skipped leaves a spelling with no cell.
                    code = len(self._codes) + len(self._unseen)
                    found[place] = self._unseen.setdefault(spelling, code) if count else -1
        return cells.mapped(found, -1, code_type(len(self._codes) + len(self._unseen)))

    def for_frame(self, values: NDArray[Any]) -> Any:
        """The values since the last call, with the states that were new in them."""
        dtype, self._unseen = _category_type(*self._codes, *self._unseen), {}
        return pd.Categorical.from_codes(values, dtype=dtype, validate=False)

    def _code(self, spelling: str) -> int | None:
        if spelling in self._codes:
            return self._codes[spelling]
        bare = trimmed(spelling)
        if bare in self._missing:
            return -1
        if self._exact:
            return None
        alike = self._by_key.get(state_key(spelling), [])
        if len(alike) > 1:
            alike = [state for state in alike if _capitals(state) == _capitals(spelling)]
        return self._codes.get(bare, self._codes[alike[0]] if len(alike) == 1 else None)


@lru_cache(maxsize=256)  # Columns and chunks share states, and pandas is slow to check them.
def _category_type(*states: str) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(states, dtype=str))


@dataclass
class Texts(Column):
    missing: Collection[str]

    def values(self, cells: Cells) -> NDArray[Any]:
        cells = coded(cells)
        texts = (None if trimmed(text) in self.missing else text for text in cells.spellings)
        return cells.mapped(texts, None, object)


class Days(Column):
    """ISO dates as days since 1970. Other forms do not say which part is the month."""

    def values(self, cells: Cells) -> NDArray[Any]:
        cells = coded(cells)
        dates = pd.to_datetime(cells.spellings, format="ISO8601", errors="coerce", utc=True)
        days = (dates - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)
        is_stray = dates.isna() & [not means_no_number(each) for each in cells.spellings]
        return cells.mapped(np.where(is_stray, np.inf, days), np.nan, np.float64)


@dataclass
class Numbers(Column):
    missing: Collection[str] = ()
    decimal: str | None = "."
    """The mark that decides 1.234 and 1,234, if anything has settled it."""
    usual_decimal: str | None = "."
    only_this_mark: bool = False
    _units: dict[str, str] = field(default_factory=dict)  # A number so far with each.
    _largest: float = 0.0  # Of the numbers so far that had one reading.

    def values(self, cells: Cells) -> NDArray[Any]:
        if isinstance(cells, Coded):
            read = (self._number(cells, *used) for used in cells.counts())
            cells = cells.mapped(read, np.nan, np.float64)
        numbers = np.array(cells, np.float64)
        for marker in filter(PLAIN_NUMBER.fullmatch, self.missing):
            numbers[numbers == float(marker)] = np.nan
        return numbers

    def check_scale(self, cells: Cells, numbers: NDArray[Any]) -> None:
        """Refuse two units, and a thousands separator among numbers that are far smaller."""
        if isinstance(cells, Coded):
            values = np.zeros(len(cells.spellings) + 1)  # The last is for blank cells.
            values[cells.codes] = numbers
            pairs = zip(cells.spellings, np.abs(values).tolist(), strict=False)
            sizes = {spelling: size for spelling, size in pairs if size}
        else:  # They are all plain, so the largest stands for the rest.
            largest = float(np.fmax.reduce(np.abs(numbers), initial=0))
            sizes = {f"{largest:g}": largest}

        def refusal(spelling: str, problem: str) -> AmbiguousNumber:
            if not isinstance(cells, Coded):
                return AmbiguousNumber(np.argmax(np.abs(numbers) == sizes[spelling]), problem)
            return AmbiguousNumber(
                np.argmax(cells.codes == cells.spellings.index(spelling)), problem
            )

        grouped = []
        for spelling, size in sizes.items():
            if not 0 < size < np.inf:
                continue
            self._units.setdefault(unit_of(spelling), spelling)
            if len(self._units) > 1 + ("" in self._units and "%" not in self._units):
                raise refusal(spelling, _UNITS.format(listing(self._units.values())))
            if size >= 1000 and read_number(spelling).is_ambiguous:
                grouped.append(spelling)
            elif size > self._largest:
                self._largest = size
        least = min((sizes[spelling] for spelling in grouped), default=0)
        if not self.only_this_mark and 0 < 10 * self._largest < least:
            raise refusal(grouped[0], _MARKS)

    def _number(self, cells: Coded, spelling: str, count: int) -> float:
        read = read_number(spelling)
        is_settled = self.decimal or (self.usual_decimal and "," not in spelling)
        if count and not is_settled and read.is_ambiguous:
            raise AmbiguousNumber(np.argmax(cells.codes == cells.spellings.index(spelling)), _MARKS)
        number, otherwise = reversed(read) if self.decimal == "," else read
        if number is None and not self.only_this_mark:
            number = otherwise
        if number is not None:
            return number
        return np.nan if means_no_number(spelling) or trimmed(spelling) in self.missing else np.inf
