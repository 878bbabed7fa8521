"""CSV that is safe to open in a spreadsheet."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bnlab.formats.tables.cells import looks_like_formula, spelled
from bnlab.kernels.threads import blocks, in_threads, thread_count

_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')
_MAY_CHANGE = rf"{_NEEDS_QUOTES.pattern}|^[^\pL\pN]"  # What `csv_cell` may not leave alone.
_CELLS_AT_ONCE = 100_000
_DIGITS = 10
_EXPONENTS = range(-290, 290)  # Within these, a number can be scaled to its digits.
_SUFFIXES = pa.array(["" if -4 <= e < _DIGITS else f"e{e:+03d}" for e in _EXPONENTS])
_POWERS = np.array([float(f"1e{e}") for e in range(-300, 301)])


def csv_text(
    chunks: Iterable[pd.DataFrame], separator: str = ",", decimal: str = "."
) -> Iterator[str]:
    """The header and then the rows, a piece of text at a time. Numbers keep ten digits."""
    for count, chunk in enumerate(chunks):
        if count == 0:
            yield separator.join(map(csv_cell, chunk.columns)) + "\n"
        size = max(_CELLS_AT_ONCE // chunk.shape[1], 500)
        parts = [chunk.iloc[rows] for rows in blocks(len(chunk), size)]
        for batch in blocks(len(parts), 2 * thread_count()):
            yield from in_threads(
                partial(_lines, separator=separator, decimal=decimal), parts[batch]
            )


def csv_cell(value: object) -> str:
    """A value as a cell. What a spreadsheet would run as a formula gets a leading apostrophe."""
    text = spelled(value)
    if looks_like_formula(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _lines(rows: pd.DataFrame, separator: str, decimal: str) -> str:
    columns = [_cells(column, decimal).cast(pa.large_string()) for _, column in rows.items()]
    between, newline = pa.array([separator, "\n"], pa.large_string())
    lines = pc.binary_join_element_wise(*columns, between, null_handling="replace")
    together = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    return f"{pc.binary_join(together, newline)[0].as_py()}\n"


def _cells(column: pd.Series, decimal: str) -> Any:
    if column.dtype.kind == "f":
        numbers = _numbers(column.to_numpy(np.float64))
        return numbers if decimal == "." else pc.replace_substring(numbers, ".", decimal)
    if column.dtype.kind in "iu":
        return pa.array(column)
    if column.dtype == pd.ArrowDtype(pa.large_string()):
        cells = pa.array(column)
        if not pc.any(pc.match_substring_regex(cells, _MAY_CHANGE)).as_py():
            return cells
    codes, distinct = pd.factorize(column)
    cells = pa.array(map(csv_cell, distinct.tolist()), pa.large_string())
    return cells.take(pa.array(codes, mask=codes < 0))


def _numbers(numbers: NDArray[np.float64]) -> Any:
    """As the format ``.10g``. Arrow prints the fewest digits that it can, so they are rounded."""
    size = np.where(numbers == 0, 1, np.abs(numbers))
    is_usual = (size > 1e-289) & (size < 1e289)
    usual = np.where(is_usual, numbers, 0)
    # The factor carries a number that rounds up to a power of ten into that power.
    exponents = np.floor(np.log10(np.where(is_usual, size, 1) * (1 + 5e-11))).astype(np.intp)
    digits = np.rint(usual * _POWERS[300 + _DIGITS - 1 - exponents])
    shown = np.where((exponents >= -4) & (exponents < _DIGITS), exponents, 0)
    cells = pa.array(digits / _POWERS[300 + _DIGITS - 1 - shown]).cast(pa.string())
    cells = pc.binary_join_element_wise(cells, _SUFFIXES.take(exponents - _EXPONENTS.start), "")
    others = ["" if each != each else f"{each:.10g}" for each in numbers[~is_usual].tolist()]
    return pc.replace_with_mask(cells, pa.array(~is_usual), pa.array(others, pa.string()))
