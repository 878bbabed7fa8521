"""Arrays in a saved pool. The kernels trust their input, so every shape and range is checked."""

import base64
import math
import zlib
from typing import Any

import numpy as np

from bnlab.errors import BnlabError
from bnlab.types import Array, Record

_TYPES = ("uint8", "uint16", "uint32", "float32", "float64")


def packed(array: Array, kind: str) -> Record:
    """A large array as text: little-endian, last axis fastest, deflated, in Base64."""
    raw = array.astype(np.dtype(kind).newbyteorder("<")).tobytes()
    level = 6 if len(raw) < 2**22 else 1
    return {"type": kind, "zlib": base64.b64encode(zlib.compress(raw, level)).decode()}


def unpacked(record: Record, key: str, *shape: int) -> Array:
    require(record[key]["type"] in _TYPES, key)
    kind = np.dtype(record[key]["type"])
    size = math.prod(shape) * kind.itemsize
    try:
        raw = zlib.decompressobj().decompress(base64.b64decode(record[key]["zlib"]), size + 1)
    except zlib.error as error:
        raise BnlabError(f"the ensemble's entry {key!r} cannot be unpacked.") from error
    require(len(raw) == size, key)
    values = np.frombuffer(raw, kind.newbyteorder("<")).reshape(shape)
    require(np.isfinite(values).all(), key)
    return values


def numbers(record: Record, key: str, *shape: int) -> Array:
    values = np.array(record[key], np.float64)
    require(values.shape == shape and np.isfinite(values).all(), key)
    return values


def positive(record: Record, key: str, *shape: int) -> Array:
    values = numbers(record, key, *shape)
    require((values > 0).all(), key)
    return values


def places(values: list[int], key: str, least: int, bound: int) -> Array:
    require(all(type(value) is int and least <= value < bound for value in values), key)
    return np.array(values, np.int64)


def require(holds: Any, key: str) -> None:
    if not holds:
        raise BnlabError(f"the ensemble's entry {key!r} does not fit.")


def labels_record(classes: Array, weights: Array) -> Record:
    return {
        "count": len(classes),
        "classes": packed(classes, "uint16"),
        "weights": packed(weights, "float64"),
    }


def read_labels(record: Record, n_classes: int) -> tuple[Array, Array]:
    count = int(record["count"])
    require(count > 0, "count")
    classes, weights = unpacked(record, "classes", count), unpacked(record, "weights", count)
    require(classes.dtype.kind == "u" and classes.max() < n_classes, "classes")
    require((weights > 0).all(), "weights")
    return classes.astype(np.uint16), weights.astype(np.float64)


def axes_record(names: tuple[str, ...], centre: Array, unit: Array) -> Record:
    return {"names": names, "centre": centre.tolist(), "unit": unit.tolist()}


def read_axes(record: Record) -> tuple[tuple[str, ...], Array, Array]:
    names = tuple(record["names"])
    require(names, "names")
    return names, numbers(record, "centre", len(names)), positive(record, "unit", len(names))
