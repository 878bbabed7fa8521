"""Which rows of a grid are not data: titles, the header, gaps, totals and footnotes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bnlab.data.spelling import SPACES, folded, trimmed
from bnlab.formats.tables.cells import ALWAYS_MISSING, is_date, means_no_number, read_number
from bnlab.formats.tables.options import ReadOptions
from bnlab.formats.tables.raw import check_size
from bnlab.formats.tables.source import Source

Row = Sequence[str]

SAMPLE_ROWS = 1000

_MOST_TITLES = 100
_COMPARED = 200  # Rows, and columns.
_COMMENT_SIGNS = ("# ", "//", "% ")
_RULE = re.compile(r":?[-=]{3}[-=+]*:?|:-+:?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|合计|总计")


class Header(NamedTuple):
    names: list[str]
    unnamed: frozenset[str]
    cells: Row | None
    """The header as it is written, if there is one."""
    start: int
    """How many of the grid's rows stand above the data."""
    needed: int
    """How many cells a row must have. Any further columns may be mere trailing separators."""


class _Likeness(NamedTuple):
    """How many of a row's cells are of each sort, beside the columns below them."""

    labels: int = 0  # Words above numbers, and "class": these can only be names.
    new: int = 0  # Words that are not among their column's recurring states.
    numbers: int = 0  # Numbers, dates and signs for a missing value.
    states: int = 0  # Words that recur below.

    @property
    def mostly_names(self) -> bool:
        return self.labels + self.new > self.numbers + self.states


def find_header(
    source: Source, rows: Sequence[Row], options: ReadOptions, known: Collection[str]
) -> Header:
    """Judge from a grid's first rows. ``known`` are names that columns are expected to have."""
    places = [place for place, row in enumerate(rows) if _extent(row)][: _MOST_TITLES + _COMPARED]
    if not places:
        raise source.error("the table is empty.")
    check_size(source.name, 0, max(map(len, rows)))
    trim = cache(trimmed)
    filled = [list(map(trim, rows[place])) for place in places]
    titles = 0
    if options.skip_rows is None:
        titles = _count_titles(filled)
        titles += _is_wide_title(rows[places[titles] :], filled[titles + 1 :])
    if any(not row[0].lower().startswith("sep=") for row in filled[:titles]):
        source.notice(
            f"skipped {titles} line{'s' * (titles > 1)} above the table, starting "
            f"{next(filter(None, filled[0]))[:40]!r}. To choose how many, pass --skip-rows."
        )
    (first, *rest), start = filled[titles:], places[titles]
    has_names = _has_names(source, first, rest, known) if options.header is None else options.header
    if not has_names:
        names = _distinct_names(source, [""] * len(first))
        return Header(
            names, frozenset(names), None, start, min(len(first), max(map(_extent, rows)))
        )
    body = [row for row in rest if row != first]
    if body and _is_subheading(rest[0], body[1:]):
        start = places[titles + 1]
        source.notice(f"skipped the row under the header ({_shown(rest[0])}): it is not data.")
    written = ["", *first] if _has_row_names(first, body) else first
    if written is not first:
        source.notice("the header is one name short, so the first column is taken as row names.")
    names = _distinct_names(source, written)
    unnamed = frozenset(name for name, cell in zip(names, written, strict=True) if not cell)
    return Header(names, unnamed, first, start + 1, _extent(written))


def _has_names(source: Source, first: Row, rest: Sequence[Row], known: Collection[str]) -> bool:
    expected = set(map(folded, known))
    if sum(folded(cell) in expected for cell in first) > min(len(first), len(expected)) / 2:
        return True
    # Joined files repeat their header now and then. A row that repeats often is data.
    body = [row for row in rest if row != first]
    like = _likeness(first, body)
    if 3 * (len(rest) - len(body)) > len(body) and not like.labels:
        like = _likeness(first, rest)
    if like.labels < like.numbers <= 2 * like.labels and not like.mostly_names:
        raise source.error(
            f"the first row ({_shown(first)}) could hold names or data. "
            "Say which with --header or --no-header."
        )
    # Most files have a header, unless the model to be applied was fitted on one without.
    by_default = not (like.numbers or like.states or expected & {"column1", "column2"})
    has_names = by_default or like.mostly_names or like.labels >= max(like.numbers, 1)
    if not has_names:
        source.notice(
            f"the first row ({_shown(first)}) looks like data, so the columns are named column1 to "
            f"column{_extent(first)}. If it holds names, pass --header."
        )
    elif (like.states and not like.labels) or any(read_number(c).is_number for c in first):
        source.notice(
            f"took the first row ({_shown(first)}) as names. If it is data, pass --no-header."
        )
    return has_names


def _likeness(row: Row, body: Sequence[Row]) -> _Likeness:
    sorts: Counter[str] = Counter()
    numbers = [cell for cell in row[:_COMPARED] if read_number(cell).is_number]
    sorts["numbers"] = 0 if _are_numbered_names(numbers) else len(numbers)
    for position, cell in enumerate(row[:_COMPARED]):
        if not cell or cell in numbers:
            continue
        below = _values_below(body, position)
        if cell in ALWAYS_MISSING or is_date(cell):
            sorts["numbers"] += 1
        elif folded(cell) in below:
            sorts["states"] += 1
        elif below and not means_no_number(cell):
            is_label = _are_numbers(below) or folded(cell) in ("class", "label", "target")
            sorts["labels" if is_label else "new"] += is_label or 4 * len(set(below)) < 3 * len(
                below
            )
    return _Likeness(**sorts)


def _are_numbered_names(cells: list[str]) -> bool:
    """Years, doses and column numbers can be names, and they rise evenly."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    rise_evenly = len(numbers) == len(cells) and len(steps) == 1 and min(steps) > 0
    return rise_evenly and (len(numbers) > 3 or 1900 <= numbers[0] <= 2100)


def _values_below(body: Sequence[Row], position: int) -> list[str]:
    cells = [row[position] for row in body[:_COMPARED] if position < len(row)]
    keys = {cell: folded(cell) for cell in set(cells) if not means_no_number(cell)}
    return [keys[cell] for cell in cells if cell in keys]


def _are_numbers(values: list[str]) -> bool:
    counts = Counter(values)
    return sum(counts[value] for value in counts if read_number(value).is_number) > 0.8 * len(
        values
    )


def _extent(row: Row) -> int:
    """The number of cells up to the last that is not blank."""
    return next((i for i in range(len(row), 0, -1) if trimmed(row[i - 1])), 0)


def _count_titles(rows: Sequence[Row]) -> int:
    """A lone cell is a title. Comments and other short rows are, if they stand above a header."""
    extents = Counter(map(_extent, rows))
    width = max(extents, key=lambda extent: (extents[extent] * (extent > 1), extent))
    top = rows[: min(_MOST_TITLES, len(rows) - 1)]
    for count, row in enumerate(top):
        if _extent(row) >= width and not row[0].startswith(_COMMENT_SIGNS):
            if count and _likeness(row, rows[count + 1 :]).mostly_names:
                return count
            break
    is_lone = [sum(map(bool, row)) == 1 and _extent(row) < width for row in top]
    return [*is_lone, False].index(False)


def _is_wide_title(untrimmed: Sequence[Row], below: Sequence[Row]) -> bool:
    """A title whose commas happen to fit the table is set apart, by a gap or by its spacing."""
    if len(below) < 3:
        return False
    first, second, third = untrimmed[:3]
    is_spaced = [any(cell.startswith(" ") for cell in row) for row in (first, second)]
    if is_spaced != [True, False] and (_extent(second) or not _extent(third)):
        return False
    like = _likeness(below[0], below[1:])
    is_whole = all(below[0][: _extent(below[0])])
    return is_whole and like.mostly_names and not (like.numbers or like.states)


def _is_subheading(row: Row, body: Sequence[Row]) -> bool:
    """A ruled line, or units: nothing but words over the numeric columns, and no real states."""
    if all(_RULE.fullmatch(cell) for cell in row if cell):
        return True
    units = 0
    for position, cell in enumerate(row):
        is_unit = cell == "-" or not (means_no_number(cell) or read_number(cell).is_number)
        if _are_numbers(_values_below(body, position)):
            if cell and not is_unit:
                return False
            units += is_unit
        elif cell not in ("", "-") and cell[0] + cell[-1] not in ("()", "[]"):
            return False
    return units > 1


def _has_row_names(header: Row, body: Sequence[Row]) -> bool:
    """R writes a name before each row, but nothing above those names."""
    return (
        len({row[0] for row in body}) == len(body) > 1
        and all(len(row) == len(header) + 1 for row in body)
        and any(row[-1] for row in body)
        and (body[0][0] == "1" or not read_number(body[0][0]).is_number)
    )


def _distinct_names(source: Source, cells: Row) -> list[str]:
    names = [
        unicodedata.normalize("NFC", cell).replace("\n", " ") or f"column{position}"
        for position, cell in enumerate(cells, start=1)
    ]
    taken, copies = set(names), Counter[str]()
    for position, name in enumerate(names):
        copies[name] += 1
        if copies[name] > 1:
            new = f"{name}_{copies[name]}"
            while new in taken:
                new += "_"
            taken.add(new)
            names[position] = new
            if copies[name] == 2:
                source.notice(f"more than one column is named {name!r}; the second is {new!r}.")
    return names


def _shown(row: Row) -> str:
    cells = [cell[:20] for cell in row if cell]
    return ", ".join(cells[:4]) + ", ..." * (len(cells) > 4)


def find_data(
    columns: Sequence[Any], header: Sequence[str] | None
) -> tuple[NDArray[np.intp], dict[int, str]]:
    """The positions of the data in Arrow columns of text, and the first cells of other rows."""
    first, *others = columns
    lone = _matching(others, [""] * len(others), np.arange(len(first)))
    is_data = np.ones(len(first), bool)
    is_data[_matching([first], [""], lone)] = False
    remarks = []
    if header is not None and len(header) == len(columns):  # Joined files repeat their header.
        remarks = _matching(columns, header, np.flatnonzero(is_data)).tolist()
        is_data[remarks] = False

    def is_unique(row: int) -> bool:
        return bool(pc.sum(pc.equal(first.cast(pa.string()), first[row].as_py())).as_py() == 1)

    for row in lone[is_data[lone] & (lone > 0)].tolist() if len(columns) > 2 else ():
        if not is_data[row - 1] and is_unique(row):  # A footnote, below a gap.
            remarks.append(row)
            is_data[row] = False
    for row in np.flatnonzero(is_data)[-1:].tolist():
        if _TOTAL.fullmatch(folded(first[row].as_py() or "")) and is_unique(row):
            sums = [column[row].as_py() or "" for column in others]
            if all(means_no_number(cell) or read_number(cell).is_number for cell in sums):
                remarks.append(row)
                is_data[row] = False
    return np.flatnonzero(is_data), {row: first[row].as_py() for row in remarks}


def report_remarks(source: Source, remarks: Mapping[int, str], first_row: int) -> None:
    if remarks:
        first = min(remarks)
        others = f" and {len(remarks) - 1:,} more like it" * (len(remarks) > 1)
        source.notice(
            f"skipped row {first_row + first} ({remarks[first][:40]!r}){others}: a remark, total "
            "or heading, not data."
        )


def _matching(columns: Sequence[Any], cells: Sequence[str], rows: NDArray[np.intp]) -> NDArray[Any]:
    """Those of the rows that hold just these cells, outer spaces aside."""
    for column, cell in zip(reversed(columns), reversed(cells), strict=True):
        if not len(rows):
            break
        found = pc.utf8_trim(column.take(rows).cast(pa.string()), SPACES)
        rows = rows[pc.equal(found, cell).fill_null(False).to_numpy(zero_copy_only=False)]
    return rows
