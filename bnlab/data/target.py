"""The one rule for which column of a table is the class, and which holds the row weights."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bnlab.data.columns import as_table
from bnlab.data.labelled import Labelled
from bnlab.data.spelling import find_name
from bnlab.errors import BnlabError, unknown, warn

MAX_NUMERIC_CLASSES = 100


def split_target(
    frame: pd.DataFrame, target: str | None = None, *, weights: str | None = None
) -> Labelled:
    """Take ``target``, by default the last column, as the class.

    ``weights`` names a column of row weights, in place of any that the frame's ``attrs`` name.
    Rows with no class or with weight 0 are left out, and ``kept`` marks the others.
    """
    frame, is_named = as_table(frame), target is not None
    target, weights = _choose_columns(frame, target, weights)
    _check_labels(frame[target], frame[target].count(), len(frame), is_named=is_named)
    kept = _counted(frame, target, weights)
    if not kept.all():
        frame = frame[kept]
    spare = [target, weights, frame.attrs.get("weights")]
    attributes = frame.drop(columns=[name for name in spare if name in frame.columns])
    attributes.attrs = {
        kind: [name for name in frame.attrs.get(kind, ()) if name in attributes]
        for kind in ("text", "numeric")
    }
    attributes.attrs |= {"reading": frame.attrs["reading"]} if "reading" in frame.attrs else {}
    classes = frame[target].astype(_class_type(frame[target], len(frame)))
    row_weights = None if weights is None else frame[weights].to_numpy(dtype=np.float64)
    return Labelled(attributes, classes, row_weights, target, kept)


def with_weights(frame: pd.DataFrame, weights: str | None) -> pd.DataFrame:
    """A frame whose ``attrs`` name this column as the row weights, in place of any other."""
    if weights is None:
        return frame
    weights, noted = _weights_column(frame, weights), frame.attrs.get("weights")
    frame = frame.drop(columns=[noted] if noted not in (None, weights) else [])
    frame.attrs["weights"] = weights
    return frame


class LabelledChunks:
    """What `split_target` does, for chunks that can be read again. The class stays a column."""

    def __init__(
        self, chunks: Iterable[pd.DataFrame], target: str | None, *, weights: str | None = None
    ) -> None:
        self._chunks = chunks
        labels, rows, labelled, self.rows = None, 0, 0, 0
        for chunk in chunks:
            self.target, self.weights = _choose_columns(chunk, target, weights)
            known = chunk[self.target].dropna()
            rows, labelled = rows + len(chunk), labelled + len(known)
            self.rows += int(_counted(chunk, self.target, self.weights).sum())
            labels = pd.concat([labels, known]).drop_duplicates()
            if len(labels) > MAX_NUMERIC_CLASSES and labels.dtype.kind == "f":
                break
        self._class_type = _class_type(labels, self.rows)
        _check_labels(labels, labelled, rows, is_named=target is not None)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for chunk in self._chunks:
            chunk[self.target] = chunk[self.target].astype(self._class_type)
            kept = _counted(chunk, self.target, self.weights)
            yield chunk if kept.all() else chunk[kept]


def _counted(frame: pd.DataFrame, target: str, weights: str | None) -> NDArray[np.bool_]:
    kept = np.asarray(frame[target].notna())
    return kept if weights is None else kept & (frame[weights].to_numpy(np.float64) > 0)


def _choose_columns(
    frame: pd.DataFrame, target: str | None, weights: str | None
) -> tuple[str, str | None]:
    """The names of the class and of the row weights, once they are known to fit their parts."""
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise BnlabError(f"Two columns are named {repeated!r}. Rename one of them.")
    noted = frame.attrs.get("weights") if frame.attrs.get("weights") in frame.columns else None
    weights = noted if weights is None else weights
    weights = None if weights is None else _weights_column(frame, weights)
    names = [name for name in frame.columns if name not in (weights, noted)]
    if target is not None:
        target = find_column(frame, "target", target)
        if target not in names:
            raise BnlabError(f"{target!r} cannot be both the target and the row weights.")
    if len(names) < 2:
        raise BnlabError(
            "A classifier needs a class column and at least one more, but the table has "
            f"{f'only {names[0]!r}' if names else 'none'}. `bnlab describe` shows how it was read."
        )
    target = names[-1] if target is None else target
    if target in frame.attrs.get("text", ()):
        raise BnlabError(
            f"The target {target!r} is a text column. Name the class with --target, or pass "
            "--categorical if this is the class."
        )
    return target, weights


def _weights_column(frame: pd.DataFrame, name: str) -> str:
    name = find_column(frame, "weights", name)
    cells = frame[name] if frame[name].dtype.kind in "iuf" else frame[name].astype(object)
    values = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64)
    for row in np.flatnonzero(~np.isfinite(values) | (values < 0))[:1]:
        # A chunk's index counts the rows of the whole table.
        start = frame.index.start if isinstance(frame.index, pd.RangeIndex) else 0
        raise BnlabError(
            f"Row {start + row + 1} has the weight {cells.iloc[row]} in {name!r}. "
            "Weights must be numbers, 0 or more."
        )
    return name


def find_column(frame: pd.DataFrame, role: str, name: str) -> str:
    """The column that a user named for a role, such as "target"."""
    found = find_name(name, list(frame.columns))
    if found is not None:
        return found
    left_out = frame.attrs.get("left_out", {})
    if dropped := find_name(name, left_out):
        raise BnlabError(
            f"The {role} column {dropped!r} was left out of the table ({left_out[dropped]}). "
            "Choose another, or keep it with --categorical or --numeric."
        )
    raise unknown(f"{role} column", name, frame.columns)


def _check_labels(labels: pd.Series, labelled: int, rows: int, *, is_named: bool) -> None:
    target = labels.name
    if not labelled:
        raise BnlabError(f"No row has a value for the target {target!r}. Choose one with --target.")
    # Such as a column of remarks, or of the year, that was added to the right of the class.
    if not is_named and rows > 1 and labels.nunique() == 1:
        raise BnlabError(
            f"The last column, {target!r}, has only one value, so it is unlikely to be the class. "
            "Name the class with --target, even if it is this column."
        )
    if labelled < rows:
        warn(f"Left out {rows - labelled:,} of {rows:,} rows, which have no class in {target!r}.")


def _class_type(labels: pd.Series, rows: int) -> pd.CategoricalDtype:
    """The categories of the class. Numbers can be classes, but measurements cannot."""
    if labels.dtype.kind not in "iuf":
        return labels.astype("category").dtype
    distinct = np.unique(labels.to_numpy())
    whole = bool((np.abs(distinct) < 2**53).all() and (distinct % 1 == 0).all())
    rarely_repeated = len(distinct) > max(10, rows / 2)
    if len(distinct) > MAX_NUMERIC_CLASSES or (rarely_repeated and not whole):
        raise BnlabError(
            f"The target {labels.name!r} is numeric, with {len(distinct):,} different values, "
            "and a classifier predicts a class. Name the class column with --target, bin "
            "this one first, or pass --categorical if each number really is a class."
        )
    return pd.CategoricalDtype(distinct.astype(np.int64) if whole else distinct)
